/* Detects weak pointers that accumulate: on a key that stays alive, or after their keys have died.
 */
#include "analysis/report/detectors/holder.h"
#include "analysis/report/detectors/user_code.h"

static constexpr uint64_t MIN_WEAK_COUNT = 1000;
static constexpr unsigned MIN_WEAK_COUNT_PER_KEY = 100;

struct totals {
    struct hv_counter counter;
    uint64_t key_count;
    bool *is_counted;      /**< By path group. */
    uint64_t *counted_ids; /**< A set, so that a shared value or finalizer is counted once. */
};

/* In the reference graph, the key retains a weak pointer, its value and its finalizer. */
static void add_weak(const struct hv_detector_context *context, const struct hv_weak *weak,
                     struct totals *totals)
{
    const struct hv_spanning_tree *spanning = context->tree;
    struct hv_closure closure;
    if (hv_closure_load(spanning->reader, weak->weak, &closure) != HV_DECODE_OK ||
        !hv_weak_is_well_formed(&closure))
        return;
    const uint64_t *payload = hv_closure_get_payload(&closure);
    uint64_t bytes = 8 * closure.size_words;
    static const enum hv_weak_field fields[] = {HV_WEAK_C_FINALIZERS, HV_WEAK_VALUE,
                                                HV_WEAK_FINALIZER};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        hv_addr addr = hv_untag(payload[fields[i]]);
        uint32_t index = addr == weak->key ? 0 : hv_detector_get_tree_index(context, addr);
        /* What other closures also refer to is not retained by the weak pointers. */
        if (!index || !hv_reader_is_in_heap(spanning->reader, addr) ||
            spanning->weights[index] >= context->min_bytes ||
            spanning->tree->parents[index] != (hv_reader_is_in_heap(spanning->reader, weak->key)
                                                   ? hv_detector_get_tree_index(context, weak->key)
                                                   : 0))
            continue;
        bytes += hv_set_try_add(totals->counted_ids, spanning->nodes[index].id)
                     ? spanning->weights[index]
                     : 0;
        totals->is_counted[spanning->group_ids[index]] = true;
    }
    hv_counter_add(&totals->counter, weak->weak, bytes);
}

static void report_live_keys(struct hv_detector_context *context, const struct totals *totals)
{
    struct hv_suspect *suspect = hv_detector_add_suspect(
        context, "weak", totals->counter.example, totals->counter.count, totals->counter.bytes);
    struct hv_closure weak;
    if (hv_closure_load(context->tree->reader, suspect->example, &weak) == HV_DECODE_OK)
        suspect->nearby_code = hv_find_user_code_near(
            context->tree->reader, hv_untag(hv_closure_get_payload(&weak)[HV_WEAK_FINALIZER]));
    suspect->summary = hv_detector_format(
        context, "%s weak pointers on %s hold %s",
        hv_detector_format_count(context, suspect->count),
        totals->key_count == 1
            ? "one key that is still alive"
            : hv_detector_format(context, "%s keys that are still alive",
                                 hv_detector_format_count(context, totals->key_count)),
        hv_detector_format_bytes(context, suspect->bytes));
    suspect->advice =
        "A weak pointer, its value and its finalizer live as long as its key, even if "
        "nothing refers to the weak pointer. Make one for each key and reuse it, or "
        "call System.Mem.Weak.finalize on those that are no longer needed.";
}

static void detect_live_keys(struct hv_detector_context *context, bool *explained)
{
    const struct hv_live *live = context->tree->scope->live;
    const struct hv_weak *weaks = (void *)live->weaks->data;
    if (live->weaks->len < MIN_WEAK_COUNT)
        return;
    g_autofree bool *is_counted = g_new0(bool, context->groups->count);
    g_autofree uint64_t *counted_ids = hv_set_new(live);
    struct totals totals = {.is_counted = is_counted, .counted_ids = counted_ids};
    for (unsigned start = 0, end = 0; start < live->weaks->len; start = end) {
        while (end < live->weaks->len && weaks[end].key == weaks[start].key)
            end++;
        if (end - start < MIN_WEAK_COUNT_PER_KEY)
            continue;
        totals.key_count++;
        for (unsigned i = start; i < end; i++)
            if (hv_detector_get_tree_index(context, weaks[i].weak))
                add_weak(context, &weaks[i], &totals);
    }
    if (!hv_detector_is_numerous(context, &totals.counter, MIN_WEAK_COUNT))
        return;
    report_live_keys(context, &totals);
    for (uint32_t i = 1; i < context->groups->count; i++)
        explained[i] |= is_counted[context->groups->groups[i].path_group];
}

static void detect_dead_keys(struct hv_detector_context *context)
{
    HV_EACH (const struct hv_kind_count, part, context->groups->parts) {
        const struct hv_kind *kind = &context->tree->kinds->kinds[part->kind];
        if (part->count < MIN_WEAK_COUNT || !g_str_equal(kind->key, "DEAD_WEAK") ||
            context->groups->groups[part->group].retained < context->min_bytes)
            continue;
        const char *holder = hv_detector_format_container(context, part->group);
        struct hv_suspect *suspect = hv_detector_add_suspect(
            context, "weak", hv_spanning_tree_load_closure(context->tree, part->tree_index).addr,
            part->count, context->groups->groups[part->group].retained);
        suspect->summary =
            hv_detector_format(context, "%s weak pointers whose keys have died hold %s",
                               hv_detector_format_count(context, suspect->count),
                               hv_detector_format_bytes(context, suspect->bytes));
        suspect->advice = hv_detector_format(
            context,
            "A weak pointer outlives its key. Remove it from %s in its finalizer, or when "
            "deRefWeak returns Nothing.",
            holder ? holder : "its holder");
    }
}

void hv_detect_weak_pointers(struct hv_detector_context *context, bool *explained)
{
    detect_live_keys(context, explained);
    detect_dead_keys(context);
}
