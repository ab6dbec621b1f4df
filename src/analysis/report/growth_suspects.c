#include "analysis/report/growth_suspects.h"

#include "analysis/common/plain_terms.h"
#include "analysis/report/detectors/holder.h"
#include "analysis/report/detectors/thunk_advice.h"
#include "analysis/retention/dominators.h"
#include "base/text_format.h"

/** Growth without new entries must be at least 1/n of the holder. */
static constexpr uint64_t MIN_UNCOUNTED_GROWTH_DIVISOR = 50;
/** A smaller change in the number of threads is ordinary under a varying load. */
static constexpr int64_t MIN_NEW_THREAD_COUNT = 100;
/** Without new threads, each must gain more than a few stack chunks of 32 kB. */
static constexpr int64_t MIN_GROWTH_BYTES_PER_THREAD = 200'000;
/** A holder whose last step is below 1/n of its average step has stopped growing. */
static constexpr int64_t MIN_LAST_STEP_DIVISOR = 10;
/** A row of the memory table has grown if it gained 1/n of its size. */
static constexpr uint64_t MIN_ROW_GROWTH_DIVISOR = 20;
/** Buffers that await their finalizers make the C heap vary by a few megabytes. */
static constexpr uint64_t MIN_MALLOC_GROWTH_BYTES = 8'000'000;
/** The minimum number of nested thunks that are an accumulation. */
static constexpr uint64_t MIN_THUNK_COUNT = 100;
/** A kind is listed in `contents` if it is at least 1/n of the suspect. */
static constexpr uint64_t MIN_CONTENTS_DIVISOR = 20;

/* Selection */

static int64_t count_threads(const struct hv_holders *holders)
{
    int64_t count = 0;
    for (uint32_t i = 1; i < holders->count; i++)
        if (holders->holders[i].kind == HV_HOLDER_THREADS)
            count += (int64_t)holders->holders[i].instance_count;
    return count;
}

/* Returns 0 if either count is unknown. */
static int64_t count_new_entries(const struct hv_growth *growth, uint32_t index)
{
    int64_t before = hv_growth_get_entries_before(growth, index);
    int64_t after = hv_holder_get_entries(&growth->last->holders[index]);
    return before == HV_NO_NUMBER || after == HV_NO_NUMBER ? 0 : after - before;
}

/* Returns whether new entries account for at least a quarter of the holder's growth. */
static bool has_gained_entries(const struct hv_growth *growth, uint32_t index)
{
    const struct hv_holder_change *change = &growth->changes[index];
    double new_entry_count = count_new_entries(growth, index);
    return new_entry_count > 0 &&
           4 * new_entry_count * (double)change->bytes >=
               (double)change->growth_bytes *
                   (double)hv_holder_get_entries(&growth->last->holders[index]);
}

static bool have_threads_grown(const struct hv_growth *growth, uint32_t index)
{
    /* Threads that have only moved to another location do not count. */
    int64_t new_thread_count = count_new_entries(growth, index);
    if (new_thread_count >= MIN_NEW_THREAD_COUNT &&
        count_threads(growth->last) - count_threads(growth->first) >= MIN_NEW_THREAD_COUNT)
        return true;
    return growth->changes[index].new_bytes >=
           MIN_GROWTH_BYTES_PER_THREAD * (int64_t)growth->last->holders[index].instance_count;
}

/* warp keeps the timeout handle of each closed connection until its reaper runs, every 30 s by
 * default. Between two runs that list grows with the load. */
static bool is_timeout_list(const struct hv_growth *growth, uint32_t index)
{
    static const char *const constructors[] = {"System.TimeManager.Handle",
                                               "Network.Wai.Handler.Warp.Timeout.Handle", nullptr};
    for (uint32_t i = index; i < growth->last->count; i++) {
        const struct hv_holder *field = &growth->last->holders[i];
        if ((i == index || field->parent == index) && field->constructor &&
            g_strv_contains(constructors, field->constructor))
            return true;
    }
    return false;
}

/* Returns the multiple of the minimum that growth without new entries must reach. It is higher for
 * holders that can consist of the data of requests in progress. */
static int64_t get_uncounted_growth_factor(const struct hv_holder *holder,
                                           const struct hv_holder_change *change)
{
    bool is_single = holder->instance_count == 1;
    if (holder->kind == HV_HOLDER_FIELD && !holder->parent && !(is_single && change->before))
        return 10;
    return holder->kind != HV_HOLDER_VALUE && is_single ? 1 : 3;
}

static bool is_suspect(const struct hv_growth *growth, uint32_t index, int64_t min_growth_bytes)
{
    const struct hv_holder_change *change = &growth->changes[index];
    if (change->cause != index || change->growth_bytes < min_growth_bytes ||
        !growth->last->holders[index].example ||
        change->last_step_bytes * MIN_LAST_STEP_DIVISOR * growth->step_count < change->growth_bytes)
        return false;
    const struct hv_holder *holder = &growth->last->holders[index];
    if (holder->kind == HV_HOLDER_THREADS)
        return have_threads_grown(growth, index);
    if (is_timeout_list(growth, index))
        return false;
    return has_gained_entries(growth, index) ||
           (change->new_bytes / get_uncounted_growth_factor(holder, change) >= min_growth_bytes &&
            (uint64_t)change->new_bytes >= change->bytes / MIN_UNCOUNTED_GROWTH_DIVISOR);
}

/* A CAF that is evaluated between two heaps grows from nothing, even if it never changes again. */
static bool is_new_binding(const struct hv_growth *growth, uint32_t index)
{
    return growth->last->holders[index].kind == HV_HOLDER_BINDING &&
           !growth->changes[index].before && growth->changes[index].growing_step_count == 1;
}

static int compare_by_growth(const void *left, const void *right, void *data)
{
    const struct hv_growth *growth = data;
    uint32_t a_index = *(const uint32_t *)left, b_index = *(const uint32_t *)right;
    const struct hv_holder_change *a = &growth->changes[a_index], *b = &growth->changes[b_index];
    int order = HV_COMPARE(b->growing_step_count == growth->step_count,
                           a->growing_step_count == growth->step_count);
    return order
               ?: HV_COMPARE(is_new_binding(growth, a_index), is_new_binding(growth, b_index))
               ?: HV_COMPARE(b->growth_bytes, a->growth_bytes);
}

/* Text */

char *hv_growth_format_interval(const struct hv_growth *growth)
{
    if (growth->first->capture_time_us <= 0 ||
        growth->last->capture_time_us <= growth->first->capture_time_us)
        return nullptr;
    double seconds =
        (double)(growth->last->capture_time_us - growth->first->capture_time_us) / G_USEC_PER_SEC;
    if (seconds >= 120)
        return hv_format_seconds(seconds);
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(number, sizeof number, seconds < 5 ? "%.2g" : "%.0f", MAX(seconds, 0.001));
    return g_strconcat(number, " s", nullptr);
}

/* Appends "4,879 → 9,758 entries, ", or as much of it as is known. */
static void append_entries(GString *text, const struct hv_detector_context *context,
                           const struct hv_growth_detail *detail)
{
    int64_t entry_count = hv_holder_get_entries(detail->holder);
    if (entry_count == HV_NO_NUMBER)
        return;
    if (detail->entries_before != HV_NO_NUMBER && detail->entries_before != entry_count)
        g_string_append_printf(text, "%s → ",
                               hv_detector_format_count(context, detail->entries_before));
    g_autofree char *entries = detail->holder->kind == HV_HOLDER_THREADS
                                   ? hv_format_quantity(entry_count, "thread")
                                   : hv_format_entry_count(entry_count);
    g_string_append_printf(text, "%s, ", entries);
}

static bool is_thunk_key(const char *key)
{
    g_autofree char *term = hv_text_use_plain_terms(key);
    return g_str_has_prefix(term, "thunk") || g_str_has_suffix(term, " thunk");
}

/* The data that accumulated thunks refer to can be larger than the thunks, but is not the cause. */
static bool is_thunk_accumulation(const struct hv_detector_context *context,
                                  const struct hv_holder *holder)
{
    const struct hv_dominator_group *group =
        &context->groups->groups[hv_detector_find_group(context, holder->example)];
    return !holder->container && group->example.info &&
           group->example.info->class == HV_CLASS_THUNK && group->is_nested &&
           group->count >= MIN_THUNK_COUNT;
}

static const char *format_summary(const struct hv_detector_context *context,
                                  const struct hv_growth *growth,
                                  const struct hv_growth_detail *detail, const char *main_key)
{
    const struct hv_holder *holder = detail->holder;
    g_autoptr(GString) text = g_string_new(detail->name);
    g_string_append(text, ": ");
    g_autofree char *main_term = hv_text_use_plain_terms(main_key);
    const char *type = holder->container ?: is_thunk_key(main_key) ? "thunks" : main_term;
    if (holder->container && holder->instance_count > 1)
        g_string_append_printf(text, "%s × ",
                               hv_detector_format_count(context, holder->instance_count));
    if (holder->kind != HV_HOLDER_THREADS && !g_str_equal(type, holder->step))
        g_string_append_printf(text, "%s, ", type);
    append_entries(text, context, detail);
    g_string_append_printf(text, "+%s", hv_detector_format_bytes(context, detail->growth_bytes));
    g_autofree char *interval = hv_growth_format_interval(growth);
    if (interval)
        g_string_append_printf(text, " in %s", interval);
    return hv_detector_format(context, "%s", text->str);
}

static int compare_kinds_by_size(const void *left, const void *right)
{
    return HV_COMPARE(((const struct hv_holder_kind_size *)right)->bytes,
                      ((const struct hv_holder_kind_size *)left)->bytes);
}

/* Returns the keys of the largest kinds among the holders whose cause is `index`. */
static struct hv_key_set collect_contents(const struct hv_growth *growth, uint32_t index)
{
    g_autoptr(GArray) kinds = g_array_new(false, false, sizeof(struct hv_holder_kind_size));
    for (uint32_t i = index; i < growth->last->count; i++)
        if (growth->changes[i].cause == index)
            g_array_append_vals(kinds, growth->last->holders[i].kinds, HV_HOLDER_KIND_COUNT);
    g_array_sort(kinds, compare_kinds_by_size);
    struct hv_key_set keys = {};
    HV_EACH (struct hv_holder_kind_size, kind, kinds)
        if (!kind->key ||
            (keys.count && kind->bytes < growth->changes[index].bytes / MIN_CONTENTS_DIVISOR) ||
            !hv_key_set_add(&keys, kind->key))
            break;
    return keys;
}

static const char *format_advice(const struct hv_detector_context *context,
                                 const struct hv_growth *growth, uint32_t index, const char *name)
{
    static const char *const unbounded_queues[] = {"TQueue", "TChan", "Chan", nullptr};
    const struct hv_holder *holder = &growth->last->holders[index];
    if (holder->kind == HV_HOLDER_VALUE)
        name = hv_detector_format(context, "The %s", name);
    bool has_new_entries = has_gained_entries(growth, index);
    if (holder->kind == HV_HOLDER_THREADS)
        return has_new_entries ? "These threads start faster than they end. Give the wait a "
                                 "timeout, or end each thread along with whatever forked it."
                               : "The stack, or data that only it refers to, keeps growing. Look "
                                 "for a loop that is not a tail call, or for its accumulator.";
    if (has_new_entries && holder->container &&
        g_strv_contains(unbounded_queues, holder->container))
        return hv_detector_format(context,
                                  "%s is written faster than it is read. Check that its reader "
                                  "runs, and use a TBQueue to make the writers wait.",
                                  name);
    if (has_new_entries)
        return hv_detector_format(context,
                                  "%s gains entries faster than it loses them. Delete each entry "
                                  "when its use ends, or limit their number. If it is a cache that "
                                  "is still filling, compare two later heaps.",
                                  name);
    if (is_new_binding(growth, index))
        return hv_detector_format(context,
                                  "%s was not in the earlier heap, so it can be a table that is "
                                  "computed once. Compare two later heaps.",
                                  name);
    if (holder->entry_count != HV_NO_NUMBER &&
        hv_growth_get_entries_before(growth, index) != HV_NO_NUMBER)
        return hv_detector_format(
            context,
            "%s has entries that become larger. Look for an update that appends "
            "to a value, or that leaves it unevaluated.",
            name);
    return hv_detector_format(context,
                              "%s holds more and more. Look for an update that adds to the old "
                              "value, or that leaves the new one unevaluated.",
                              name);
}

/* Suspects */

static struct hv_growth_detail add_suspect(struct hv_detector_context *context,
                                           const struct hv_growth *growth, uint32_t index)
{
    const struct hv_holder *holder = &growth->last->holders[index];
    const struct hv_holder_change *change = &growth->changes[index];
    struct hv_growth_detail detail = {
        holder,
        hv_strings_move_into(context->strings, hv_holder_format_located_name(growth->last, index)),
        hv_strings_move_into(context->strings, hv_holder_format_path(growth->last, index)),
        change->growth_bytes,
        hv_growth_get_entries_before(growth, index),
    };
    struct hv_key_set contents = collect_contents(growth, index);
    struct hv_suspect *suspect = hv_detector_add_suspect(context, "growth", holder->example,
                                                         holder->instance_count, change->bytes);
    bool is_accumulation = is_thunk_key(suspect->key) && is_thunk_accumulation(context, holder);
    if (!is_accumulation)
        suspect->key = hv_detector_format(context, "%s", contents.keys[0]);
    suspect->entry_count = hv_holder_get_entries(holder);
    suspect->summary = format_summary(context, growth, &detail, suspect->key);
    suspect->contents = hv_key_set_format(&contents, context->strings);
    if (is_accumulation)
        hv_suspect_set_thunk_advice(context, suspect);
    else
        suspect->advice = format_advice(context, growth, index, detail.name);
    return detail;
}

/* If a container gains entries, that is the leak. Some shapes make each entry far larger too. */
static const char *combine_advice(const struct hv_detector_context *context,
                                  const struct hv_suspect *suspect, const struct hv_suspect *shape)
{
    static const char *const costly_entry_kinds[] = {"slices", "foreign", "finished_threads",
                                                     nullptr};
    if (g_str_equal(shape->kind, "channel")) /* Its advice depends on the type of the queue. */
        return shape->advice;
    return g_strv_contains(costly_entry_kinds, shape->kind)
               ? hv_detector_format(context, "%s %s", shape->advice, suspect->advice)
               : suspect->advice;
}

/* Adds `shape` to the last suspect, which is of the holder at `index`. */
static void include_shape(struct hv_detector_context *context, const struct hv_growth *growth,
                          uint32_t index, const struct hv_suspect *shape,
                          struct hv_growth_detail *detail)
{
    struct hv_suspect *suspect =
        &g_array_index(context->suspects, struct hv_suspect, context->suspects->len - 1);
    detail->shape_kind = shape->kind;
    detail->shape_summary = shape->summary;
    suspect->key = shape->key;
    suspect->origin = shape->origin;
    suspect->nearby_code = shape->nearby_code;
    suspect->advice = detail->holder->container && has_gained_entries(growth, index)
                          ? combine_advice(context, suspect, shape)
                          : shape->advice;
}

/* Returns whether a suspect whose growth no holder shows is still one. */
static bool is_kept_without_holder(const struct hv_growth *growth, const struct hv_suspect *shape,
                                   uint64_t min_growth_bytes)
{
    static const struct {
        const char *kind;
        enum hv_memory_row row;
    } rows[] = {{"malloc", HV_MEMORY_MALLOC},
                {"returned", HV_MEMORY_RETURNED},
                {"compact", HV_MEMORY_COMPACT_UNUSED},
                {"pinned", HV_MEMORY_PINNED_UNUSED}};
    const struct hv_memory_totals *first = &growth->first->memory, *last = &growth->last->memory;
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        uint64_t before = first->bytes[rows[i].row], after = last->bytes[rows[i].row];
        if (g_str_equal(shape->kind, rows[i].kind))
            return !hv_memory_row_is_known(first, rows[i].row) ||
                   after - MIN(before, after) >=
                       MAX(min_growth_bytes, after / MIN_ROW_GROWTH_DIVISOR);
    }
    return g_str_equal(shape->kind, "deadlock");
}

/* One heap shows a C heap as a suspect only once it is most of the process. */
static void detect_malloc_growth(struct hv_detector_context *context,
                                 const struct hv_growth *growth, uint64_t min_growth_bytes)
{
    HV_EACH (struct hv_suspect, suspect, context->suspects)
        if (g_str_equal(suspect->kind, "malloc"))
            return;
    const struct hv_malloc_summary *first = &growth->first->memory.malloc_summary,
                                   *last = &growth->last->memory.malloc_summary;
    uint64_t growth_bytes = last->used_bytes - MIN(first->used_bytes, last->used_bytes);
    if (!first->used_count || growth_bytes < MAX(MIN_MALLOC_GROWTH_BYTES, min_growth_bytes) ||
        growth_bytes < last->used_bytes / MIN_ROW_GROWTH_DIVISOR)
        return;
    struct hv_suspect suspect = {
        .kind = "malloc",
        .count = last->used_count,
        .bytes = growth->last->memory.bytes[HV_MEMORY_MALLOC],
        .entry_count = HV_NO_NUMBER,
        .summary =
            hv_detector_format(context, "the C heap gained %s that no Haskell value refers to",
                               hv_detector_format_bytes(context, growth_bytes)),
        .advice = "Look for a malloc, newCString or C constructor with no matching free; heaptrack "
                  "finds the call.",
    };
    g_array_append_val(context->suspects, suspect);
}

GArray *hv_suspects_rank_by_growth(struct hv_detector_context *context,
                                   const struct hv_growth *growth, const uint16_t *holder_ids,
                                   uint64_t min_growth_bytes)
{
    g_autoptr(GArray) indices = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 1; i < growth->last->count; i++)
        if (is_suspect(growth, i, (int64_t)MIN(min_growth_bytes, INT64_MAX)))
            g_array_append_val(indices, i);
    g_array_sort_with_data(indices, compare_by_growth, (void *)growth);

    g_autoptr(GArray) shapes = g_array_copy(context->suspects);
    g_array_set_size(context->suspects, 0);
    GArray *details = g_array_new(false, false, sizeof(struct hv_growth_detail));
    HV_EACH (uint32_t, index, indices) {
        struct hv_growth_detail detail = add_suspect(context, growth, *index);
        HV_EACH (struct hv_suspect, shape, shapes) { /* The largest is first. */
            uint32_t id = hv_live_get_heap_id(context->tree->scope->live, shape->example);
            if (!detail.shape_kind && id != HV_NO_ID &&
                growth->changes[holder_ids[id]].cause == *index)
                include_shape(context, growth, *index, shape, &detail);
        }
        g_array_append_val(details, detail);
    }
    HV_EACH (struct hv_suspect, shape, shapes)
        if (is_kept_without_holder(growth, shape, min_growth_bytes))
            g_array_append_vals(context->suspects, shape, 1);
    detect_malloc_growth(context, growth, min_growth_bytes);
    return details;
}
