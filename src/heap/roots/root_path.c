#include "heap/roots/root_path.h"

#include "ghc/types/layouts.h"
#include "heap/roots/field_path.h"

/* A snapshot stores a root's `number` but not its `field`, so the high half of the number is the
 * field's position in a pre-order traversal of the layout, from 1. */
constexpr unsigned FIELD_NUMBER_SHIFT = 32;

// NOLINTNEXTLINE(misc-no-recursion): a layout is at most HV_MAX_LAYOUT_DEPTH deep.
static void list_fields(const struct hv_constructor_layout *layout, GPtrArray *fields)
{
    for (uint32_t i = 0; layout && i < layout->field_count; i++) {
        const struct hv_field *field = &layout->fields[i];
        g_ptr_array_add(fields, (void *)field);
        for (uint32_t j = 0; j < field->constructor_count; j++)
            list_fields(&field->constructors[j], fields);
    }
}

static uint64_t encode_field(const struct hv_path_value *value)
{
    if (!value->field)
        return 0;
    g_autoptr(GPtrArray) fields = g_ptr_array_new();
    list_fields(hv_info_get_layout(value->closure.info), fields);
    unsigned index = 0;
    g_ptr_array_find(fields, value->field, &index);
    return (uint64_t)(index + 1) << FIELD_NUMBER_SHIFT;
}

static bool load_root(struct hv_reader *reader, const struct hv_root *root,
                      struct hv_path_value *out)
{
    *out = (struct hv_path_value){.type = root->type};
    uint64_t position = root->number >> FIELD_NUMBER_SHIFT;
    if (hv_closure_load(reader, root->addr, &out->closure))
        return false;
    if (!position)
        return true;
    g_autoptr(GPtrArray) fields = g_ptr_array_new();
    list_fields(hv_info_get_layout(out->closure.info), fields);
    if (position > fields->len)
        return false;
    out->field = fields->pdata[position - 1];
    out->type = out->type ?: &out->field->type;
    return out->field->kind != HV_FIELD_POINTER;
}

void hv_root_restore_field(struct hv_reader *reader, struct hv_root *root)
{
    struct hv_path_value value;
    if (root->kind == HV_ROOT_NAMED && load_root(reader, root, &value)) {
        root->field = value.field;
        root->type = value.type;
    }
}

struct root_builder {
    struct hv_root root;
    const uint64_t *payload;
    GArray *results;
};

static void add_pointer_root(void *data, const struct hv_field *field)
{
    struct root_builder *builder = data;
    if (field->kind != HV_FIELD_POINTER)
        return;
    builder->root.addr = hv_untag(builder->payload[field->pointer_index]);
    g_array_append_val(builder->results, builder->root);
}

/* Appends `root`, moved to `value`. False if that is an unpacked field that yields no root. */
static bool add_results(const struct hv_root_path *path, struct hv_root root,
                        const struct hv_path_value *value, GArray *results)
{
    root.number = (uint32_t)root.number;
    if (!value->field || path->accepts_fields) {
        root.addr = value->closure.addr;
        root.number |= encode_field(value);
        root.field = value->field;
        root.type = value->type;
        g_array_append_val(results, root);
        return true;
    }
    unsigned previous_count = results->len;
    struct root_builder builder = {root, hv_closure_get_payload(&value->closure), results};
    const struct hv_constructor_layout *layout =
        hv_field_get_constructor(value->field, builder.payload);
    if (layout)
        hv_constructor_layout_visit_leaves(layout, builder.payload, add_pointer_root, &builder);
    return results->len > previous_count;
}

struct outcome {
    enum hv_step_status status;
    struct hv_path_value value;
    const char *step;
};

static struct outcome follow_steps(struct hv_reader *reader, const struct hv_root *root,
                                   char *const *steps)
{
    struct outcome result = {.step = steps && *steps ? *steps : ""};
    if (!load_root(reader, root, &result.value))
        result.status = HV_STEP_UNREADABLE;
    for (; steps && *steps && !result.status; steps++) {
        result.step = *steps;
        result.status = hv_path_follow_step(reader, &result.value, *steps);
    }
    return result;
}

static char *describe_outcome(const struct outcome *outcome)
{
    if (outcome->status)
        return hv_path_describe_failure(&outcome->value, outcome->step, outcome->status);
    return g_strdup_printf("it is unpacked into %s, and has no closure of its own",
                           outcome->value.closure.info->key);
}

struct hv_error *hv_root_path_follow(struct hv_heap *heap, struct hv_reader *reader,
                                     const struct hv_root_path *path,
                                     struct hv_inspection_status *status)
{
    g_auto(GStrv) steps = path->steps ? hv_path_split(path->steps) : nullptr;
    g_autoptr(GArray) results = g_array_new(false, false, sizeof(struct hv_root));
    g_autofree char *reason = nullptr;
    unsigned base_count = path->roots->len - path->first_index, failure_count = 0;
    const char *base_name = nullptr, *name = nullptr;
    for (unsigned i = 0; i < base_count; i++) {
        struct hv_root root = g_array_index(path->roots, struct hv_root, path->first_index + i);
        struct outcome outcome = follow_steps(reader, &root, steps);
        status->needs_layouts |= outcome.status == HV_STEP_LAYOUT_PENDING;
        if (steps && !path->spec->name) {
            if (root.name != base_name) {
                g_autofree char *text = g_strconcat(root.name, "/", path->steps, nullptr);
                base_name = root.name;
                name = hv_string_intern(text);
            }
            root.name = name;
        }
        if (!outcome.status && add_results(path, root, &outcome.value, results))
            continue;
        if (!failure_count++)
            reason = describe_outcome(&outcome);
        /* A running process can be in the middle of an update. */
        if (outcome.status == HV_STEP_UNREADABLE && heap->program->source->process && !heap->live)
            return hv_error_new(HV_TORN, "%s: %s", path->spec->text, reason);
    }
    g_array_append_vals(g_array_set_size(path->roots, path->first_index), results->data,
                        results->len);
    if (status->needs_layouts || !failure_count)
        return nullptr;
    if (failure_count == base_count)
        return hv_error_new(HV_NOT_FOUND, "%s: %s", path->spec->text, reason);
    hv_monitor_report_note(path->notes, "%s omits %u of the %u values of %s; in the first, %s",
                           path->spec->text, failure_count, base_count, path->spec->base, reason);
    return nullptr;
}
