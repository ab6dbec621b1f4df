#include "analysis/report/suspects.h"

#include "analysis/report/detectors/memory.h"
#include "analysis/report/detectors/user_code.h"
#include "analysis/retention/dominators.h"
#include "base/text_format.h"

/** A kind is listed in `contents` if it is at least 1/n of the suspect. */
static constexpr uint64_t MIN_CONTENTS_DIVISOR = 20;

const char *hv_detector_format_count(const struct hv_detector_context *context, uint64_t count)
{
    return hv_strings_move_into(context->strings, hv_format_count(count));
}

const char *hv_detector_format_bytes(const struct hv_detector_context *context, uint64_t bytes)
{
    return hv_strings_move_into(context->strings, hv_format_bytes(bytes));
}

const char *hv_detector_format(const struct hv_detector_context *context, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return hv_strings_move_into(context->strings, text);
}

struct hv_suspect *hv_detector_add_suspect(struct hv_detector_context *context, const char *kind,
                                           hv_addr example, uint64_t count, uint64_t bytes)
{
    const struct hv_spanning_tree *spanning = context->tree;
    uint32_t index =
        hv_tree_get_index(spanning->tree, hv_live_get_id(spanning->scope->live, example));
    struct hv_label label = hv_spanning_tree_make_label(spanning, index, context->strings);
    struct hv_suspect suspect = {
        kind, example, count, bytes, label.key, label.origin, .entry_count = HV_NO_NUMBER};
    /* Unnamed code is identified by its info table, as in the `thunks` command. */
    if (hv_reader_is_in_heap(spanning->reader, example))
        suspect.key = spanning->kinds->kinds[spanning->nodes[index].kind].key;
    if (hv_info_is_code(label.info))
        suspect.nearby_code = hv_find_user_code_near(spanning->reader, example);
    g_array_append_val(context->suspects, suspect);
    return &g_array_index(context->suspects, struct hv_suspect, context->suspects->len - 1);
}

bool hv_detector_is_numerous(const struct hv_detector_context *context,
                             const struct hv_counter *counter, uint64_t min_count)
{
    return counter->count >= min_count && counter->bytes >= context->min_bytes &&
           counter->max < counter->bytes / 2;
}

static int compare_entries_by_bytes(const void *left, const void *right)
{
    const struct hv_counter_entry *a = left, *b = right;
    int order = HV_COMPARE(b->counter.bytes, a->counter.bytes);
    return order ? order : HV_COMPARE(a->counter.example, b->counter.example);
}

const char *hv_detector_format_contents(const struct hv_detector_context *context, uint32_t index)
{
    const struct hv_dominator_group *groups = context->groups->groups;
    struct hv_counter_table *counters = hv_counter_table_new(1, 0);
    for (uint32_t i = index + 1; i < groups[index].end; i++)
        if (groups[i].example.info->class == HV_CLASS_CONSTRUCTOR ||
            groups[i].example.info->class == HV_CLASS_BYTES)
            hv_counter_add(hv_counter_table_get(counters, groups[i].kind_group, 0), i,
                           groups[i].bytes);
    g_autoptr(GArray) kinds = hv_counter_table_finish(counters, 1);
    g_array_sort(kinds, compare_entries_by_bytes);
    struct hv_key_set keys = {};
    HV_EACH (struct hv_counter_entry, kind, kinds)
        if (kind->counter.bytes < groups[index].retained / MIN_CONTENTS_DIVISOR ||
            !hv_key_set_add(&keys, groups[kind->counter.example].key))
            break;
    return hv_key_set_format(&keys, context->strings);
}

static int compare_suspects_by_bytes(const void *left, const void *right)
{
    return HV_COMPARE(((const struct hv_suspect *)right)->bytes,
                      ((const struct hv_suspect *)left)->bytes);
}

struct hv_error *hv_suspects_find(struct hv_detector_context *context)
{
    g_autofree bool *explained = g_new0(bool, context->groups->count);
    HV_AUTO(hv_wait_graph) waits = nullptr;
    HV_TRY(hv_wait_graph_new(context->tree->scope, &waits));
    hv_detect_threads(context, waits);
    hv_detect_io_waits(context, waits, explained);
    hv_detect_stable_pointers(context);
    hv_detect_weak_pointers(context, explained);
    HV_TRY(hv_detect_queues(context, explained));
    hv_detect_cafs(context, explained);
    hv_detect_chains(context, explained);
    HV_TRY(hv_detect_slices(context, explained));
    HV_TRY(hv_detect_thunks(context, explained));
    hv_detect_single_thunks(context, explained);
    hv_detect_finished_threads(context, waits, explained);
    if (context->tree->scope->live->is_full_heap)
        hv_detect_pinned_blocks(context);
    HV_TRY(hv_detect_memory_rows(context));
    g_array_sort(context->suspects, compare_suspects_by_bytes); /* The sort is stable. */
    return nullptr;
}
