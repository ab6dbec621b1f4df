/* An eventlog's time samples as profile rows. Each sample is one tick of one capability. Equal
 * stacks are counted together, and are sorted at the end to form the tree. */
#include "base/hash.h"
#include "base/limits.h"
#include "profile/eventlog/cost_centres.h"
#include "profile/readers/reader.h"

constexpr size_t ID_BYTES = sizeof(uint32_t);

/* These functions take stacks in the encoding of hv_event_read_stack(). */

static size_t get_depth(const char *stack)
{
    return (uint8_t)*stack;
}

static unsigned hash_stack(const void *stack)
{
    return (unsigned)hv_hash_bytes(stack, 1 + get_depth(stack) * ID_BYTES);
}

static gboolean are_stacks_equal(const void *a, const void *b)
{
    return get_depth(a) == get_depth(b) && memcmp(a, b, 1 + get_depth(a) * ID_BYTES) == 0;
}

static bool is_truncated(const char *stack)
{
    return get_depth(stack) == HV_EVENT_MAX_STACK_DEPTH;
}

/* The id of the frame that has `caller_count` callers. */
static const char *get_id(const char *stack, size_t caller_count)
{
    return stack + 1 + (get_depth(stack) - 1 - caller_count) * ID_BYTES;
}

/* The number of outermost frames that are equal. */
static size_t count_shared_frames(const char *a, const char *b)
{
    size_t count = 0;
    while (count < MIN(get_depth(a), get_depth(b)) &&
           memcmp(get_id(a, count), get_id(b, count), ID_BYTES) == 0)
        count++;
    return count;
}

/* Preorder, with the truncated stacks last. */
static int compare_stacks(const void *left, const void *right)
{
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    if (is_truncated(a) != is_truncated(b))
        return HV_COMPARE(is_truncated(a), is_truncated(b));
    size_t count = count_shared_frames(a, b);
    return count < MIN(get_depth(a), get_depth(b))
               ? memcmp(get_id(a, count), get_id(b, count), ID_BYTES)
               : HV_COMPARE(get_depth(a), get_depth(b));
}

/* `counts` maps each stack to its uint64_t. */
static struct hv_error *count_sample(GHashTable *counts, struct hv_cursor *payload)
{
    hv_cursor_read_be32(payload); /* The capability. */
    hv_cursor_read_be64(payload); /* The number of the tick. */
    struct hv_string_view stack = hv_event_read_stack(payload);
    if (payload->overrun)
        return nullptr;
    uint64_t *count = g_hash_table_lookup(counts, stack.start);
    if (!count && g_hash_table_size(counts) >= HV_MAX_EVENTLOG_STACKS)
        return hv_error_new(HV_LIMIT,
                            "the eventlog has more than the limit of %u different stacks; check "
                            "that the file is not damaged",
                            HV_MAX_EVENTLOG_STACKS);
    if (!count) {
        count = g_new0(uint64_t, 1);
        g_hash_table_insert(counts, g_memdup2(stack.start, hv_string_view_get_size(stack)), count);
    }
    ++*count;
    return nullptr;
}

static struct hv_error *emit_row(const struct hv_row_reader *rows, size_t depth,
                                 const struct hv_cost_centre *centre, uint64_t count)
{
    return rows->on_row(rows->data,
                        &(struct hv_row){depth, hv_string_view_make(centre->label),
                                         hv_string_view_make(centre->module),
                                         hv_string_view_make(centre->source), (int64_t)count});
}

static struct hv_error *emit_tree(const struct hv_row_reader *rows, GHashTable *counts,
                                  struct hv_cost_centres *centres)
{
    unsigned stack_count;
    g_autofree const char **stacks =
        (const char **)g_hash_table_get_keys_as_array(counts, &stack_count);
    qsort(stacks, stack_count, sizeof *stacks, compare_stacks);

    const char *previous = ""; /* The stack of depth 0. */
    const uint64_t *main_count = g_hash_table_lookup(counts, previous);
    HV_TRY(emit_row(rows, 0, &(struct hv_cost_centre){"MAIN", "MAIN", "<built-in>"},
                    main_count ? *main_count : 0));
    for (size_t i = 0; i < stack_count; previous = stacks[i++]) {
        const char *stack = stacks[i];
        if (is_truncated(stack) && !is_truncated(previous)) {
            HV_TRY(emit_row(rows, 1, &(struct hv_cost_centre){"[truncated]", "", ""}, 0));
            previous = "";
        }
        uint64_t count = *(const uint64_t *)g_hash_table_lookup(counts, stack);
        for (size_t level = count_shared_frames(previous, stack); level < get_depth(stack);
             level++) {
            size_t index = get_depth(stack) - 1 - level;
            HV_TRY(emit_row(rows, 1 + is_truncated(stack) + level,
                            hv_cost_centres_get_frame(centres, stack, index), index ? 0 : count));
        }
    }
    return nullptr;
}

struct hv_error *hv_eventlog_read_time_samples(const struct hv_row_reader *rows)
{
    struct hv_line_reader *input = rows->input;
    if (rows->measure != HV_MEASURE_TICKS)
        return hv_error_new(HV_UNSUPPORTED,
                            "%s is an eventlog, whose samples count time and not allocation; for "
                            "--alloc, give the .prof file that +RTS -P writes",
                            input->name);
    HV_AUTO(hv_eventlog) eventlog = nullptr;
    HV_TRY(hv_eventlog_open(input, &eventlog));
    HV_AUTO(hv_cost_centres) centres = hv_cost_centres_new();
    g_autoptr(GHashTable) counts =
        g_hash_table_new_full(hash_stack, are_stacks_equal, g_free, g_free);
    for (struct hv_event event; hv_eventlog_next(eventlog, &event);) {
        if (event.type == HV_EVENT_TIME_SAMPLE)
            HV_TRY(count_sample(counts, &event.payload));
        else if (event.type == HV_EVENT_COST_CENTRE)
            HV_TRY(hv_cost_centres_define(centres, &event.payload));
        else if (event.type == HV_EVENT_TIME_PROFILE_BEGIN && rows->tick_microseconds)
            *rows->tick_microseconds = hv_cursor_read_be64(&event.payload) / 1000;
    }
    g_autofree char *damage = hv_eventlog_describe_damage(eventlog);
    if (damage && !input->failure)
        hv_monitor_report_note(input->monitor, "%s", damage);
    if (!g_hash_table_size(counts))
        return hv_error_new(HV_NOT_FOUND,
                            "%s is an eventlog with no time samples; build the program with -prof "
                            "and run it with +RTS -p -l, or for its heap use 'heapvis timeline'",
                            input->name);
    return emit_tree(rows, counts, centres);
}
