#include "analysis/holders/roles.h"

#include "analysis/common/label.h"
#include "analysis/graph/merge_rules.h"
#include "analysis/graph/record_fields.h"
#include "ghc/closure/variable.h"
#include "ghc/containers/container.h"

/* The fields of a Handle, a buffer or a ForeignPtr mean nothing to the program that has one. */
static bool is_abstract_io_type(const struct hv_info *info)
{
    static const char *const modules[] = {".IO.Handle.Types", ".IO.Buffer", ".IO.Encoding.Types",
                                          ".ForeignPtr"};
    for (size_t i = 0; i < G_N_ELEMENTS(modules); i++)
        if (g_str_has_prefix(info->module, "GHC.") && g_str_has_suffix(info->module, modules[i]))
            return true;
    return false;
}

static enum hv_closure_role get_constructor_role(const struct hv_info *info, bool is_record)
{
    if (!hv_info_has_fields(info))
        return HV_CLOSURE_ROLE_DATA;
    if (hv_info_is_variable_box(info))
        return HV_CLOSURE_ROLE_BOX;
    if (hv_info_is_container(info) || hv_key_is_container_node(info->key))
        return g_str_has_prefix(info->module, "Control.Concurrent.") ? HV_CLOSURE_ROLE_CHANNEL
                                                                     : HV_CLOSURE_ROLE_DATA;
    return is_record && !is_abstract_io_type(info) ? HV_CLOSURE_ROLE_RECORD
                                                   : HV_CLOSURE_ROLE_WRAPPER;
}

static enum hv_closure_role get_role(const struct hv_info *info, bool is_record)
{
    if (hv_info_is_variable(info))
        return HV_CLOSURE_ROLE_VARIABLE;
    switch (info->class) {
    case HV_CLASS_CONSTRUCTOR:
        return get_constructor_role(info, is_record);
    case HV_CLASS_THUNK:
    case HV_CLASS_INDIRECTION:
    case HV_CLASS_ARRAY:
    case HV_CLASS_BYTES:
        return HV_CLOSURE_ROLE_DATA;
    default:
        return HV_CLOSURE_ROLE_CODE;
    }
}

static struct hv_field_step *make_field_steps(const struct hv_info *info)
{
    struct hv_field_step *fields = g_new0(struct hv_field_step, info->record.ptrs);
    for (uint32_t i = 0; i < info->record.ptrs; i++) {
        const char *name = hv_info_get_field_name(info, i);
        if (!name)
            continue;
        g_autofree char *field = hv_referring_field_format((struct hv_referring_field){name, true});
        g_autofree char *step = g_strconcat(info->name, ".", field, nullptr);
        fields[i] = (struct hv_field_step){hv_string_intern(step), name};
    }
    return fields;
}

static void clear_role(void *role)
{
    g_free(((struct hv_info_role *)role)->fields);
}

/* A constructor has several kinds if its allocation sites are recorded. */
static void count_records(const struct hv_kinds *kinds, GArray *roles)
{
    struct hv_counter_table *counters = hv_counter_table_new(1, 0);
    for (uint32_t i = 0; i < kinds->count; i++) {
        const struct hv_kind *kind = &kinds->kinds[i];
        const char *constructor =
            g_array_index(roles, struct hv_info_role, kind->info->index).constructor;
        if (constructor && kind->heap.count)
            hv_counter_table_get(counters, 0, (uintptr_t)constructor)->count += kind->heap.count;
    }
    HV_EACH (struct hv_info_role, role, roles)
        role->record_count =
            hv_counter_table_probe(counters, 0, (uintptr_t)role->constructor)->counter.count;
    hv_counter_table_free(counters, 1);
}

struct hv_error *hv_roles_new(const struct hv_kinds *kinds, GArray **out)
{
    struct hv_record_fields *fields;
    HV_TRY(hv_record_fields_new(kinds->program, &fields));
    GArray *roles = g_array_new(false, false, sizeof(struct hv_info_role));
    g_array_set_clear_func(roles, clear_role);
    for (uint32_t index = 0; index < fields->info_count; index++) {
        const struct hv_info *info = kinds->program->infos->pdata[index];
        struct hv_info_role role = {get_role(info, fields->by_info[index].marks)};
        if (role.role == HV_CLOSURE_ROLE_RECORD) {
            role.constructor = hv_string_intern(info->key);
            role.fields = make_field_steps(info);
        }
        g_array_append_val(roles, role);
    }
    hv_record_fields_free(fields);
    count_records(kinds, roles);
    *out = roles;
    return nullptr;
}
