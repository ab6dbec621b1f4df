#include "analysis/common/build_advice.h"

#include "analysis/common/label.h"

#define DATA_FLAGS "-finfo-table-map -fdistinct-constructor-tables"

static bool supports_info_table_map(const struct hv_program *program)
{
    return program->source->build.version >= 902;
}

/* Returns whether `source` locates any user constructor or, without `for_constructors`, any user
 * code. */
static bool has_source_locations(const struct hv_program *program, enum hv_origin_source source,
                                 bool for_constructors)
{
    for (unsigned i = 0; i < program->infos->len; i++) {
        const struct hv_info *info = program->infos->pdata[i];
        if ((info->class == HV_CLASS_CONSTRUCTOR) != for_constructors)
            continue;
        const struct hv_origin *origin = hv_names_find_origin(program->names, info->record.addr, 0);
        if (hv_origin_is_user_code(origin) && origin->source == source && origin->file)
            return true;
    }
    return false;
}

const char *hv_get_build_advice_for_code(const struct hv_program *program)
{
    if (supports_info_table_map(program))
        return has_source_locations(program, HV_ORIGIN_IPE, false)
                   ? "The program has -finfo-table-map, but libraries need it too, and the "
                     "runtime's own code has no lines."
                   : "For exact names and lines, build with -finfo-table-map.";
    return has_source_locations(program, HV_ORIGIN_DWARF, false)
               ? "The program has -g, but libraries need it too, and the runtime's own code has "
                 "no lines."
               : "For exact names and lines, build with -g and do not strip, or with -prof "
                 "-fprof-auto.";
}

const char *hv_get_build_advice_for_data(const struct hv_program *program)
{
    if (!supports_info_table_map(program))
        return hv_get_build_advice_for_bytes();
    return has_source_locations(program, HV_ORIGIN_IPE, true)
               ? "The program has " DATA_FLAGS ", but libraries need them too."
               : "To learn where data was made, build with " DATA_FLAGS ".";
}

const char *hv_get_build_advice_for_bytes(void)
{
    return "To learn where data was made, build with -prof -fprof-auto.";
}
