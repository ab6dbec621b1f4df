/* Detects one thunk that keeps a large structure alive, such as the length of a list that is
 * otherwise dead. A computation in progress has such thunks too, so a suspect must be at rest. */
#include "analysis/report/detectors/activity.h"
#include "analysis/report/detectors/holder.h"
#include "analysis/report/detectors/thunk_advice.h"
#include "ghc/closure/builtin_constructors.h"
#include "ghc/types/layouts.h"

/** Most of a suspect is evaluated data: its thunks are at most 1/n of it. */
static constexpr uint64_t THUNK_SIZE_DIVISOR = 2;

/* The tail of a lazy list or of a lazy ByteString or Text holds the input that is still needed. */
static bool is_stream_tail(const struct hv_tree_edge *edge)
{
    const struct hv_info *info = edge->parent.info;
    enum hv_builtin builtin = hv_builtin_classify(info);
    return edge->pointer_index + 1 == info->record.ptrs &&
           (builtin == HV_BUILTIN_CONS || builtin == HV_BUILTIN_BYTESTRING_CHUNK ||
            builtin == HV_BUILTIN_TEXT_CHUNK);
}

/* Returns the declared type of the field of `edge`, or nullptr. */
static const char *get_field_type(const struct hv_tree_edge *edge)
{
    const struct hv_constructor_layout *layout = hv_info_get_layout(edge->parent.info);
    const struct hv_field *field =
        layout ? hv_constructor_layout_find_pointer_field(layout, edge->pointer_index) : nullptr;
    return field && field->type.kind == HV_TYPE_TERM_CONSTRUCTOR ? field->type.name : nullptr;
}

/* A pending update, such as one lazy insertion, keeps no more than its result will. That is known
 * from the field's type, or else assumed if the thunk combines the container with another value. */
static bool is_pending_update(const struct hv_detector_context *context, uint32_t index,
                              const struct hv_tree_edge *edge)
{
    const struct hv_dominator_group *thunks = &context->groups->groups[index], *data = thunks + 1;
    while (data->example.info->class == HV_CLASS_THUNK &&
           data + 1 < context->groups->groups + data->end)
        data++;
    const struct hv_info *thunk = thunks->example.info, *contents = data->example.info;
    if (contents->class != HV_CLASS_CONSTRUCTOR)
        return false;
    const char *type = get_field_type(edge);
    if (type)
        return hv_builtin_classify(contents) == HV_BUILTIN_CONS
                   ? g_str_has_prefix(type, "Data.") && !strstr(type, ".Text.") &&
                         !strstr(type, ".ByteString.")
                   : g_str_has_prefix(type, contents->module);
    bool is_unary =
        thunk->size_words && thunk->record.ptrs + thunk->record.nptrs == 1 && thunks->count == 1;
    return edge->parent.info->class == HV_CLASS_MUTABLE && !is_unary &&
           (hv_builtin_classify(contents) != HV_BUILTIN_CONS || thunks->count > 1);
}

/* Returns the size of the evaluated data below the group that no other suspect includes. */
static uint64_t measure_data(const struct hv_dominator_group *groups, uint32_t index,
                             const bool *explained)
{
    uint64_t bytes = 0;
    for (uint32_t i = index + 1; i < groups[index].end; i = explained[i] ? groups[i].end : i + 1)
        if (!explained[i] && groups[i].example.info->class != HV_CLASS_THUNK)
            bytes += groups[i].bytes;
    return bytes;
}

static bool is_suspect(const struct hv_detector_context *context, uint32_t index,
                       const bool *explained)
{
    const struct hv_dominator_group *group = &context->groups->groups[index];
    if (hv_detector_get_retained_bytes(context, group->example.addr) < context->min_bytes ||
        group->example.info->record.type == HV_AP_STACK ||
        measure_data(context->groups->groups, index, explained) <
            group->retained / THUNK_SIZE_DIVISOR)
        return false;
    struct hv_tree_edge edge = hv_detector_find_holder(context, group->example.addr);
    return edge.status != HV_TREE_EDGE_ABSENT && !is_stream_tail(&edge) &&
           !is_pending_update(context, index, &edge) &&
           hv_detector_get_activity(context, index) == HV_ACTIVITY_AT_REST;
}

static void report_thunk(struct hv_detector_context *context, uint32_t index)
{
    hv_addr thunk = context->groups->groups[index].example.addr;
    struct hv_suspect *suspect = hv_detector_add_suspect(
        context, "thunks", thunk, 1, hv_detector_get_retained_bytes(context, thunk));
    suspect->summary =
        hv_detector_format(context, "a single thunk holds %s that nothing else refers to",
                           hv_detector_format_bytes(context, suspect->bytes));
    suspect->contents = hv_detector_format_contents(context, index);
    hv_suspect_set_thunk_advice(context, suspect);
}

void hv_detect_single_thunks(struct hv_detector_context *context, const bool *explained)
{
    const struct hv_dominator_group *groups = context->groups->groups;
    for (uint32_t i = 1; i < context->groups->count;) {
        bool is_searched = !explained[i] && groups[i].retained >= context->min_bytes;
        bool is_thunk = groups[i].example.info->class == HV_CLASS_THUNK &&
                        hv_reader_is_in_heap(context->tree->reader, groups[i].example.addr);
        if (is_searched && is_thunk && is_suspect(context, i, explained))
            report_thunk(context, i);
        i = is_searched && !is_thunk ? i + 1 : groups[i].end;
    }
}
