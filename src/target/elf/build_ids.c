#include "target/elf/build_ids.h"

#include "base/text_format.h"
#include "target/elf/module.h"

static void append_build_id(struct hv_source *source, const struct hv_region *region,
                            const char *name, GArray *build_ids)
{
    HV_AUTO(hv_module) module = hv_module_open(source, region);
    g_autofree char *hex = module ? hv_elf_get_build_id(module->elf) : nullptr;
    if (hex)
        g_array_append_vals(
            build_ids, &(struct hv_build_id){hv_string_intern(name), hv_string_intern(hex)}, 1);
}

void hv_source_collect_build_ids(struct hv_source *source, GArray *build_ids)
{
    if (source->build_ids)
        g_array_append_vals(build_ids, source->build_ids->data, source->build_ids->len);
    if (!source->methods->open_file)
        return;
    /* Regions are sorted by address, and Linux maps the executable below its libraries. */
    bool is_executable = true;
    for (size_t i = 0; i < source->memory->regions->len; i++) {
        const struct hv_region *region = source->memory->regions->pdata[i];
        if (!hv_region_is_module(region))
            continue;
        const char *base_name = strrchr(region->path, '/') + 1;
        if (is_executable || g_str_has_prefix(base_name, "libHS"))
            append_build_id(source, region, is_executable ? "executable" : base_name, build_ids);
        is_executable = false;
    }
}
