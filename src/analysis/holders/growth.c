#include "analysis/holders/growth.h"

#include "analysis/holders/matching.h"

/** If a group gains more threads, it explains the new values that those threads refer to. */
static constexpr uint64_t MIN_NEW_THREAD_COUNT = 16;

/* Returns the size in `earlier` of each holder of `last`, without its children. An unmatched holder
 * counts towards its parent. Holders without a parent are added to `removed_bytes`, if given. */
static uint64_t *project_sizes(const struct hv_holders *earlier, const struct hv_holders *last,
                               const uint32_t *matches, uint64_t *removed_bytes)
{
    uint64_t *bytes = g_new0(uint64_t, last->count);
    for (uint32_t i = 1; i < earlier->count; i++) {
        uint32_t ancestor = i;
        while (!matches[ancestor] && earlier->holders[ancestor].parent)
            ancestor = earlier->holders[ancestor].parent;
        if (matches[ancestor])
            bytes[matches[ancestor]] += earlier->holders[i].own_bytes;
        else if (removed_bytes)
            removed_bytes[ancestor] += earlier->holders[i].own_bytes;
    }
    return bytes;
}

static int64_t get_key_bytes(const struct hv_holders *holders, const char *key)
{
    return (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(holders->bytes_by_key, key));
}

/* Limits a holder's own growth to what the growth of its main kind in the whole heap allows. */
static int64_t estimate_new_bytes(const struct hv_growth *growth, const struct hv_holder *holder,
                                  int64_t growth_bytes)
{
    struct hv_holder_kind_size kind = holder->kinds[0];
    if (growth_bytes <= 0)
        return growth_bytes;
    double kind_growth =
        get_key_bytes(growth->last, kind.key) - get_key_bytes(growth->first, kind.key);
    double limit = kind_growth * (double)holder->own_bytes / (double)kind.bytes;
    return (int64_t)CLAMP(limit, 0, (double)growth_bytes);
}

static uint64_t get_instances_before(const struct hv_holder_change *change)
{
    return change->before ? change->before->instance_count : 0;
}

/* Returns whether the change comes from the size of each instance, and not from their number. */
static bool has_changed_instances(const struct hv_holder *holder,
                                  const struct hv_holder_change *change)
{
    uint64_t count_before = get_instances_before(change);
    if (!count_before || holder->instance_count > 2 * count_before)
        return false;
    double bytes_before = (double)change->bytes - (double)change->growth_bytes;
    double explained_bytes =
        bytes_before * ((double)holder->instance_count / (double)count_before - 1);
    return 2 * ABS(explained_bytes) < ABS((double)change->growth_bytes);
}

/* Returns the holder to which the one at `index` passes its change, or `index`. */
static uint32_t find_cause(const struct hv_growth *growth, uint32_t index, uint64_t min_cause_bytes)
{
    const struct hv_holder *holders = growth->last->holders, *holder = &holders[index];
    const struct hv_holder_change *change = &growth->changes[index];
    bool is_cause = has_changed_instances(holder, change);
    if (holder->parent)
        return is_cause && (uint64_t)ABS(change->growth_bytes) >= min_cause_bytes ? index
                                                                                  : holder->parent;
    const struct hv_holder *referrer = &holders[holder->referrer];
    bool has_new_threads =
        referrer->kind == HV_HOLDER_THREADS &&
        referrer->instance_count >
            get_instances_before(&growth->changes[holder->referrer]) + MIN_NEW_THREAD_COUNT;
    return has_new_threads && !is_cause ? holder->referrer : index;
}

static void attribute_changes(const struct hv_growth *growth, uint64_t min_cause_bytes)
{
    struct hv_holder_change *changes = growth->changes;
    for (uint32_t i = growth->last->count - 1; i > 0; i--) {
        changes[i].cause = find_cause(growth, i, min_cause_bytes);
        struct hv_holder_change *cause = &changes[changes[i].cause];
        if (cause != &changes[i]) {
            cause->bytes += changes[i].bytes;
            cause->growth_bytes += changes[i].growth_bytes;
            cause->new_bytes += changes[i].new_bytes;
        }
    }
    for (uint32_t i = 1; i < growth->last->count; i++)
        changes[i].cause = changes[changes[i].cause].cause;
}

static void compare_first_and_last(const struct hv_growth *growth)
{
    const struct hv_holders *first = growth->first, *last = growth->last;
    g_autofree uint32_t *matches = hv_holders_match(first, last);
    g_autofree uint64_t *bytes_before = project_sizes(first, last, matches, growth->removed_bytes);
    for (uint32_t i = 1; i < last->count; i++) {
        const struct hv_holder *holder = &last->holders[i];
        int64_t growth_bytes = (int64_t)(holder->own_bytes - bytes_before[i]);
        growth->changes[i] = (struct hv_holder_change){
            .bytes = holder->own_bytes,
            .growth_bytes = growth_bytes,
            .new_bytes = estimate_new_bytes(growth, holder, growth_bytes)};
    }
    for (uint32_t i = 1; i < first->count; i++)
        if (matches[i])
            growth->changes[matches[i]].before = &first->holders[i];
}

/* Returns the size in `earlier` of each cause. */
static uint64_t *measure_causes(const struct hv_growth *growth, const struct hv_holders *earlier)
{
    g_autofree uint32_t *matches = hv_holders_match(earlier, growth->last);
    uint64_t *bytes = project_sizes(earlier, growth->last, matches, nullptr);
    for (uint32_t i = 1; i < growth->last->count; i++)
        if (growth->changes[i].cause != i)
            bytes[growth->changes[i].cause] += bytes[i];
    return bytes;
}

static void count_growing_steps(const struct hv_growth *growth,
                                const struct hv_holders *const *series)
{
    g_autofree uint64_t *previous = measure_causes(growth, series[0]);
    for (unsigned step = 1; step <= growth->step_count; step++) {
        uint64_t *current =
            step < growth->step_count ? measure_causes(growth, series[step]) : nullptr;
        for (uint32_t i = 1; i < growth->last->count; i++) {
            struct hv_holder_change *change = &growth->changes[i];
            change->last_step_bytes =
                (int64_t)((current ? current[i] : change->bytes) - previous[i]);
            change->growing_step_count += change->last_step_bytes > 0;
        }
        g_free(previous);
        previous = current;
    }
}

struct hv_growth *hv_growth_new(const struct hv_holders *const *series, size_t count,
                                uint64_t min_cause_bytes)
{
    const struct hv_holders *first = series[0], *last = series[count - 1];
    struct hv_growth *growth = g_new(struct hv_growth, 1);
    *growth =
        (struct hv_growth){first, last, count - 1, g_new0(struct hv_holder_change, last->count),
                           g_new0(uint64_t, first->count)};
    for (size_t i = 1; i < count; i++)
        growth->is_out_of_order |= series[i]->capture_time_us > 0 &&
                                   series[i]->capture_time_us < series[i - 1]->capture_time_us;
    compare_first_and_last(growth);
    attribute_changes(growth, min_cause_bytes);
    count_growing_steps(growth, series);
    return growth;
}

void hv_growth_free(struct hv_growth *growth)
{
    g_free(growth->changes);
    g_free(growth->removed_bytes);
    g_free(growth);
}

int64_t hv_growth_get_entries_before(const struct hv_growth *growth, uint32_t index)
{
    const struct hv_holder *holder = &growth->last->holders[index];
    const struct hv_holder *before = growth->changes[index].before;
    if (before)
        return hv_holder_get_entries(before);
    /* A value can have existed without being a holder. */
    bool is_new = holder->kind == HV_HOLDER_THREADS || holder->kind == HV_HOLDER_ROOTS;
    return is_new ? 0 : HV_NO_NUMBER;
}
