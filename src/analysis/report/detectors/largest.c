/* Describes the largest structure, for a heap that has no suspects. */
#include "analysis/report/detectors/activity.h"
#include "analysis/report/detectors/holder.h"
#include "analysis/retention/dominators.h"
#include "ghc/closure/variable.h"

/** A group is only a wrapper if one child retains this percentage of it... */
static constexpr uint64_t WRAPPER_MIN_PERCENT = 70;
/** ...and it has fewer closures than this. */
static constexpr uint64_t WRAPPER_MAX_COUNT = 100;
/** Its thunks are mentioned if they retain 1/n of it. */
static constexpr uint64_t MIN_THUNKS_DIVISOR = 10;

/* A group's largest child directly follows it. */
static bool is_wrapper(const struct hv_dominator_group *groups,
                       const struct hv_dominator_group *group)
{
    if (group + 1 == groups + group->end)
        return false;
    const struct hv_info *info = group->example.info;
    bool is_data = info->class == HV_CLASS_ARRAY ||
                   (hv_info_has_fields(info) && !hv_info_is_variable_box(info));
    if (!is_data)
        return group[1].retained > group->bytes &&
               (group->count < WRAPPER_MAX_COUNT || group[1].retained > group->retained / 2);
    return group[1].head_count == 1 && group->count < WRAPPER_MAX_COUNT &&
           group[1].retained * 100 >= group->retained * WRAPPER_MIN_PERCENT;
}

/* Counts the thunks below the group at `index`, and sums what they retain. */
static struct hv_counter count_thunks(const struct hv_dominator_group *groups, uint32_t index)
{
    struct hv_counter thunks = {};
    for (uint32_t i = index + 1, counted_end = 0; i < groups[index].end; i++) {
        if (groups[i].example.info->class != HV_CLASS_THUNK)
            continue;
        thunks.count += groups[i].count;
        thunks.bytes += i < counted_end ? 0 : groups[i].retained;
        counted_end = MAX(counted_end, groups[i].end);
    }
    return thunks;
}

static const char *summarize_group(const struct hv_detector_context *context,
                                   const struct hv_dominator_group *group)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    const char *type_name = hv_dominator_group_get_sequence_name(group)
                                ?: hv_detector_get_container_name(context, group);
    if (group->head_count > 1)
        g_string_printf(text, "%s × ", hv_detector_format_count(context, group->head_count));
    else if (type_name)
        g_string_assign(text, "one ");
    g_string_append_printf(text, "%s %s %s", type_name ?: group->key,
                           group->head_count > 1 ? "hold" : "holds",
                           hv_detector_format_bytes(context, group->retained));
    if (group->entry_count != HV_NO_NUMBER) {
        g_autofree char *entries = hv_format_entry_count(group->entry_count);
        g_string_append_printf(text, " in %s", entries);
    }
    g_autofree char *field = hv_referring_field_format(group->field);
    if (field)
        g_string_append_printf(text, ", in the field %s", field);
    return hv_detector_format(context, "%s", text->str);
}

static bool is_local_of_running_thread(const struct hv_detector_context *context, uint32_t index)
{
    const struct hv_dominator_group *groups = context->groups->groups;
    uint32_t parent = groups[index].parent;
    return parent && groups[parent].example.info->record.type == HV_STACK &&
           hv_detector_get_activity(context, index) == HV_ACTIVITY_IN_USE;
}

static const char *format_advice(const struct hv_detector_context *context, uint32_t index)
{
    const struct hv_dominator_group *group = &context->groups->groups[index];
    const char *sequence = hv_dominator_group_get_sequence_name(group);
    if (sequence && is_local_of_running_thread(context, index))
        return hv_detector_format(context,
                                  "Running code has yet to use this %s, so all of it is in memory. "
                                  "It can stream if it is consumed in one pass, as it is produced.",
                                  sequence);
    g_autoptr(GString) text = g_string_new(nullptr);
    const char *container = hv_detector_get_container_name(context, group);
    if (container)
        g_string_printf(text,
                        "Check that entries are removed from %s when they are no longer needed. ",
                        hv_detector_format_with_field(context, container, index));
    struct hv_counter thunks = count_thunks(context->groups->groups, index);
    if (container && thunks.count > 1 && thunks.bytes >= group->retained / MIN_THUNKS_DIVISOR)
        g_string_append_printf(
            text, "%s thunks hold %s of it, but the entries would remain without them. ",
            hv_detector_format_count(context, thunks.count),
            hv_detector_format_bytes(context, thunks.bytes));
    return hv_detector_format(
        context,
        "%sOne capture cannot distinguish working data from a leak. If the program "
        "keeps growing, compare two snapshots with 'heapvis report OLD NEW'.",
        text->str);
}

void hv_suspects_add_largest(struct hv_detector_context *context)
{
    const struct hv_dominator_group *groups = context->groups->groups, *group = &groups[1];
    if (context->groups->count == 1 || group->retained < context->min_bytes)
        return;
    while (is_wrapper(groups, group))
        group++;
    struct hv_suspect *largest = hv_detector_add_suspect(context, "largest", group->example.addr,
                                                         group->count, group->retained);
    largest->entry_count = group->entry_count;
    largest->summary = summarize_group(context, group);
    largest->contents = hv_detector_format_contents(context, group - groups);
    largest->advice = format_advice(context, group - groups);
}
