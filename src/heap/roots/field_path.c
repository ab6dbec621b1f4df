#include "heap/roots/field_path.h"

#include "ghc/closure/variable.h"
#include "ghc/names/ghci_linker.h"
#include "ghc/types/layouts.h"

/* Loads the value at `pointer`, through indirections and the lazy references of GHCi's linker. */
static bool load_value(struct hv_reader *reader, uint64_t pointer, struct hv_closure *out)
{
    if (hv_closure_load_value(reader, hv_untag(pointer), out))
        return false;
    if (hv_linker_may_be_reference(out)) {
        g_autoptr(GHashTable) followed = g_hash_table_new(nullptr, nullptr);
        hv_linker_resolve(reader, out, followed);
    }
    return true;
}

static const struct hv_constructor_layout *get_layout(const struct hv_path_value *value)
{
    return value->field
               ? hv_field_get_constructor(value->field, hv_closure_get_payload(&value->closure))
               : hv_info_get_layout(value->closure.info);
}

/* The address of the MutVar#, MVar# or TVar# that `value` is or wraps; otherwise 0. */
static hv_addr find_variable(const struct hv_path_value *value)
{
    const struct hv_info *info = value->closure.info;
    const uint64_t *payload = hv_closure_get_payload(&value->closure);
    if (value->field) {
        const struct hv_constructor_layout *layout = get_layout(value);
        return layout && layout->field_count == 1 && layout->fields[0].kind == HV_FIELD_POINTER &&
                       hv_constructor_is_variable_box(layout->package, layout->name)
                   ? hv_untag(payload[layout->fields[0].pointer_index])
                   : 0;
    }
    if (hv_info_is_variable(info))
        return value->closure.addr;
    return hv_info_is_variable_box(info) ? hv_variable_get_contents(&value->closure) : 0;
}

static const struct hv_type_term *get_last_argument(const struct hv_type_term *type)
{
    return type && type->argument_count ? &type->arguments[type->argument_count - 1] : nullptr;
}

/* Replaces a mutable variable with its contents. A recursive newtype can make a cycle of them. */
static enum hv_step_status dereference_variable(struct hv_reader *reader,
                                                struct hv_path_value *value)
{
    constexpr unsigned MAX_NESTING_DEPTH = 64;
    hv_addr addr;
    for (unsigned depth = 0; depth < MAX_NESTING_DEPTH && (addr = find_variable(value)); depth++) {
        struct hv_closure variable, contents;
        if (hv_closure_load(reader, addr, &variable) || !hv_info_is_variable(variable.info))
            return HV_STEP_UNREADABLE;
        if (!load_value(reader, hv_variable_get_contents(&variable), &contents))
            return HV_STEP_UNREADABLE;
        if (g_strcmp0(contents.info->key, "END_TSO_QUEUE") == 0)
            return HV_STEP_EMPTY_MVAR;
        /* A transaction that is committing locks a TVar with its own record. */
        if (variable.info->record.type == HV_TVAR && contents.info->record.type == HV_MUT_PRIM)
            return HV_STEP_UNREADABLE;
        *value = (struct hv_path_value){contents, .type = get_last_argument(value->type)};
    }
    return HV_STEP_OK;
}

static enum hv_step_status explain_missing_layout(const struct hv_path_value *value)
{
    const struct hv_info *info = value->closure.info;
    if (value->field)
        return value->field->kind == HV_FIELD_SUM ? HV_STEP_UNREADABLE : HV_STEP_NOT_CONSTRUCTOR;
    if (info->class == HV_CLASS_THUNK || info->class == HV_CLASS_INDIRECTION)
        return HV_STEP_UNEVALUATED;
    if (info->class != HV_CLASS_CONSTRUCTOR)
        return HV_STEP_NOT_CONSTRUCTOR;
    return hv_info_is_layout_pending(info) ? HV_STEP_LAYOUT_PENDING : HV_STEP_LAYOUT_UNKNOWN;
}

enum hv_step_status hv_path_dereference(struct hv_reader *reader, struct hv_path_value *value)
{
    struct hv_closure closure;
    if (!value->field && value->closure.info->class != HV_CLASS_CONSTRUCTOR) {
        if (!load_value(reader, value->closure.addr, &closure))
            return HV_STEP_UNREADABLE;
        value->closure = closure;
    }
    return dereference_variable(reader, value);
}

enum hv_step_status hv_path_follow_step(struct hv_reader *reader, struct hv_path_value *value,
                                        const char *step)
{
    enum hv_step_status status = hv_path_dereference(reader, value);
    if (status)
        return status;
    const struct hv_constructor_layout *layout = get_layout(value);
    if (!layout)
        return explain_missing_layout(value);
    const struct hv_field *field = hv_constructor_layout_find_field(layout, step);
    if (!field)
        return HV_STEP_NO_FIELD;

    struct hv_path_value result = {value->closure, field, &field->type};
    if (field->kind == HV_FIELD_POINTER) {
        result.field = nullptr;
        if (!load_value(reader, hv_closure_get_payload(&value->closure)[field->pointer_index],
                        &result.closure))
            return HV_STEP_UNREADABLE;
    }
    if (dereference_variable(reader, &result) == HV_STEP_UNREADABLE)
        return HV_STEP_UNREADABLE;
    *value = result;
    return HV_STEP_OK;
}

static char *describe_missing_field(const struct hv_constructor_layout *layout, const char *step)
{
    GString *text = g_string_new(nullptr);
    g_string_printf(text, "%s.%s has no field '%s'; ", layout->module, layout->name, step);
    if (!layout->field_count) {
        g_string_append(text, "it has no fields");
    } else if (!layout->fields[0].label) {
        g_string_append(text, layout->field_count > 1 ? "its fields are 1" : "its only field is 1");
        if (layout->field_count > 1)
            g_string_append_printf(text, " to %" PRIu32, layout->field_count);
    } else {
        g_string_append(text, layout->field_count > 1 ? "its fields are " : "its only field is ");
        for (uint32_t i = 0; i < layout->field_count; i++)
            g_string_append_printf(text, "%s%s", i ? ", " : "", layout->fields[i].label);
    }
    return g_string_free(text, false);
}

static const char *describe_non_constructor(const struct hv_path_value *value)
{
    if (value->field)
        return "a primitive";
    switch (value->closure.info->class) {
    case HV_CLASS_FUNCTION:
        return "a function";
    case HV_CLASS_ARRAY:
    case HV_CLASS_BYTES:
        return "an array";
    default:
        return hv_type_get_name(value->closure.info->record.type);
    }
}

char *hv_path_describe_failure(const struct hv_path_value *value, const char *step,
                               enum hv_step_status status)
{
    switch (status) {
    case HV_STEP_NO_FIELD:
        return describe_missing_field(get_layout(value), step);
    case HV_STEP_LAYOUT_PENDING:
    case HV_STEP_LAYOUT_UNKNOWN:
        return g_strdup_printf("step '%s' needs the layout of %s, which is unknown; supply types "
                               "with --types PATH or 'heapvis extract-types'",
                               step, value->closure.info->key);
    case HV_STEP_UNEVALUATED:
        return g_strdup_printf("step '%s' applies to a thunk, which has no fields yet", step);
    case HV_STEP_EMPTY_MVAR:
        return g_strdup_printf("step '%s' applies to an empty MVar", step);
    case HV_STEP_NOT_CONSTRUCTOR:
        return g_strdup_printf("step '%s' applies to %s, which has no fields", step,
                               describe_non_constructor(value));
    default:
        return g_strdup_printf("step '%s' reaches a closure that cannot be decoded", step);
    }
}

char **hv_path_split(const char *path)
{
    g_autoptr(GStrvBuilder) steps = g_strv_builder_new();
    for (;; path++) {
        const char *close = *path == '(' ? strchr(path, ')') : nullptr;
        const char *start = close ? path + 1 : path, *end = close ?: strchrnul(path, '/');
        path = close ? close + 1 : end;
        if (start == end || (*path && *path != '/'))
            return nullptr;
        g_autofree char *step = g_strndup(start, end - start);
        g_strv_builder_add(steps, step);
        if (!*path)
            return g_strv_builder_end(steps);
    }
}
