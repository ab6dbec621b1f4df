#include "ghc/types/types_file.h"

#include "base/mapped_file.h"
#include "ghc/layout.h"

struct hv_error *hv_types_file_read(const char *path, const struct hv_build *build,
                                    const char *identity, struct hv_layout_table **out)
{
    g_autoptr(GBytes) bytes = nullptr;
    HV_TRY(hv_file_map(path, &bytes));
    HV_AUTO(hv_layout_table) table = nullptr;
    HV_TRY(hv_error_prefix(
        hv_layout_table_parse(g_bytes_get_data(bytes, nullptr), g_bytes_get_size(bytes), &table),
        "%s is damaged or unsupported", path));
    if (!hv_layout_table_has_checksum(table))
        return hv_error_new(HV_BAD_DATA, "%s is damaged: it has no checksum", path);
    g_autofree char *version = hv_build_format_version(build);
    if (g_strcmp0(hv_layout_table_find_property(table, "ghc"), version) != 0 ||
        (identity && g_strcmp0(hv_layout_table_find_property(table, "executable"), identity) != 0))
        return hv_error_new(HV_BAD_DATA, "%s was extracted from another program or build", path);
    *out = g_steal_pointer(&table);
    return nullptr;
}

static struct hv_error *write_text(FILE *out, void *text)
{
    fputs(text, out);
    return nullptr;
}

struct hv_error *hv_types_file_write(const char *path, const struct hv_build *build,
                                     const char *identity, const GPtrArray *layouts)
{
    g_autofree char *version = hv_build_format_version(build);
    const struct hv_layout_property properties[] = {{"ghc", version}, {"executable", identity}};
    g_autoptr(GString) text = g_string_new(nullptr);
    hv_layouts_encode_file((const struct hv_constructor_layout *const *)layouts->pdata,
                           layouts->len, properties, G_N_ELEMENTS(properties), text);
    return hv_file_write(path, false, write_text, text->str);
}
