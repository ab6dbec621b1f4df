#include "analysis/holders/matching.h"

/** Holders with equal keys are compared pairwise in batches of this many, by descending size. */
static constexpr unsigned BATCH_SIZE = 64;

/** An unmatched holder. Those with equal `parent` and `step` can be paired. */
struct candidate {
    uint32_t parent, index;
    const struct hv_holder *holder;
};

struct matching {
    const struct hv_holders *before, *after;
    uint32_t *after_indices;  /**< By index in `before`. */
    uint32_t *before_indices; /**< By index in `after`. */
};

struct pair {
    bool differs_in_type;
    uint64_t distance;
    uint32_t before, after;
};

static int compare_keys(const struct candidate *a, const struct candidate *b)
{
    return a->parent != b->parent ? HV_COMPARE(a->parent, b->parent)
                                  : strcmp(a->holder->step, b->holder->step);
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    int order = compare_keys(a, b);
    return order ? order : HV_COMPARE(b->holder->bytes, a->holder->bytes);
}

static int compare_pairs(const void *left, const void *right)
{
    const struct pair *a = left, *b = right;
    int order = HV_COMPARE(a->differs_in_type, b->differs_in_type);
    return order ? order : HV_COMPARE(a->distance, b->distance);
}

struct candidate_range {
    const struct candidate *start, *end;
};

/* Pairs the closest holders first, and returns whether it paired any. */
static bool match_batch(const struct matching *matching, struct candidate_range before,
                        struct candidate_range after)
{
    g_autoptr(GArray) pairs = g_array_new(false, false, sizeof(struct pair));
    for (const struct candidate *old = before.start; old < before.end; old++) {
        for (const struct candidate *new = after.start; new < after.end; new++) {
            uint64_t old_bytes = old->holder->bytes, new_bytes = new->holder->bytes;
            struct pair pair = {old->holder->container != new->holder->container,
                                MAX(old_bytes, new_bytes) - MIN(old_bytes, new_bytes), old->index,
                                new->index};
            g_array_append_val(pairs, pair);
        }
    }
    g_array_sort(pairs, compare_pairs); /* The sort is stable. */
    HV_EACH (struct pair, pair, pairs) {
        if (!matching->after_indices[pair->before] && !matching->before_indices[pair->after]) {
            matching->after_indices[pair->before] = pair->after;
            matching->before_indices[pair->after] = pair->before;
        }
    }
    return pairs->len > 0;
}

/* Removes from `rest` the next batch of candidates with the key of `key`, and returns it. */
static struct candidate_range take_batch(struct candidate_range *rest, struct candidate key)
{
    const struct candidate *start = rest->start;
    while (rest->start < rest->end && rest->start - start < BATCH_SIZE &&
           !compare_keys(rest->start, &key))
        rest->start++;
    return (struct candidate_range){start, rest->start};
}

static struct candidate_range sort_candidates(GArray *candidates)
{
    g_array_sort(candidates, compare_candidates);
    const struct candidate *start = (const void *)candidates->data;
    return (struct candidate_range){start, start + candidates->len};
}

/* Returns the unmatched holders of one heap. With `by_step` these are all the fields, and otherwise
 * the children of matched holders. A candidate's `parent` is an index in `after`. */
static GArray *collect_candidates(const struct matching *matching, bool is_before, bool by_step)
{
    const struct hv_holders *holders = is_before ? matching->before : matching->after;
    const uint32_t *matches = is_before ? matching->after_indices : matching->before_indices;
    GArray *candidates = g_array_sized_new(false, false, sizeof(struct candidate), 1);
    for (uint32_t i = 1; i < holders->count; i++) {
        const struct hv_holder *holder = &holders->holders[i];
        bool is_eligible =
            by_step ? holder->kind == HV_HOLDER_FIELD : !holder->parent || matches[holder->parent];
        uint32_t parent = is_before ? matches[holder->parent] : holder->parent;
        if (is_eligible && !matches[i])
            g_array_append_vals(candidates, &(struct candidate){by_step ? 0 : parent, i, holder},
                                1);
    }
    return candidates;
}

/* Returns whether any holders were paired. */
static bool match_candidates(const struct matching *matching, bool by_step)
{
    g_autoptr(GArray) old_candidates = collect_candidates(matching, true, by_step);
    g_autoptr(GArray) new_candidates = collect_candidates(matching, false, by_step);
    struct candidate_range before = sort_candidates(old_candidates);
    struct candidate_range after = sort_candidates(new_candidates);
    bool has_paired = false;
    while (before.start < before.end && after.start < after.end) {
        struct candidate key =
            compare_keys(before.start, after.start) < 0 ? *before.start : *after.start;
        has_paired |= match_batch(matching, take_batch(&before, key), take_batch(&after, key));
    }
    return has_paired;
}

uint32_t *hv_holders_match(const struct hv_holders *before, const struct hv_holders *after)
{
    g_autofree uint32_t *before_indices = g_new0(uint32_t, after->count);
    struct matching matching = {before, after, g_new0(uint32_t, before->count), before_indices};
    /* Each round matches one more level of the trees. */
    for (bool has_paired = true; has_paired;)
        has_paired = match_candidates(&matching, false);
    match_candidates(&matching, true);
    return matching.after_indices;
}
