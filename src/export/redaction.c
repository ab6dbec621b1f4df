#include "export/redaction.h"

#include "base/limits.h"
#include "base/parallel.h"
#include "ghc/closure/initialized_ranges.h"
#include "ghc/containers/container.h"
#include "ghc/types/layouts.h"

enum redaction : uint8_t { REDACT_NOTHING, REDACT_PADDING, REDACT_UNPACKED_WORDS };

struct info_rule {
    enum redaction redaction;
    enum hv_builtin builtin;
    int has_holes; /* Atomic: some closure has lost bytes. */
};

/* heapvis decodes the built-in constructors, containers and the runtime's own constructors without
 * a layout. Nothing describes the free variables of code, or the width of an unboxed argument. */
static bool has_unknown_words(const struct hv_info *info, enum hv_builtin builtin)
{
    switch (info->record.type) {
    case HV_CONSTR ... HV_CONSTR_NOCAF:
        return info->record.nptrs && !info->record.nullary && !hv_info_get_layout(info) &&
               !builtin && *info->package && !hv_info_is_container(info);
    case HV_FUN ... HV_FUN_0_2:
    case HV_THUNK ... HV_THUNK_0_2:
        return info->record.nptrs;
    case HV_PAP:
    case HV_AP:
        return true;
    default:
        return false;
    }
}

static struct info_rule make_rule(const struct hv_info *info, bool keeps_unknown_words)
{
    enum hv_builtin builtin = hv_builtin_classify(info);
    if (!keeps_unknown_words && !info->record.has_omitted_words && has_unknown_words(info, builtin))
        return (struct info_rule){REDACT_UNPACKED_WORDS, builtin};
    return (struct info_rule){hv_info_has_padding(info, builtin) ? REDACT_PADDING : REDACT_NOTHING,
                              builtin};
}

/* Of one closure. */
struct kept_ranges {
    const struct hv_closure *closure;
    GArray *extents;
};

static void keep_range(void *data, hv_addr start, hv_addr end)
{
    const struct kept_ranges *kept = data;
    hv_extents_add(kept->extents, start, end);
}

static void keep_pointers(void *data, enum hv_pointer_kind kind, const uint64_t *slots,
                          size_t count, const struct hv_info *)
{
    const struct kept_ranges *kept = data;
    if (kind == HV_POINTER_SRT)
        return;
    hv_addr start = kept->closure->addr + 8 * (slots - kept->closure->words);
    keep_range(data, start, start + 8 * count);
}

/* Appends to `holes` what is not in `kept` of the closure's body. Returns whether there is any. */
static bool add_holes(GArray *holes, const struct kept_ranges *kept)
{
    const struct hv_closure *closure = kept->closure;
    struct hv_span body = hv_closure_get_body(closure);
    hv_addr start = closure->addr + 8 * (body.words - closure->words), end = start + 8 * body.count;
    bool has_hole = false;
    hv_extents_merge(kept->extents);
    HV_FOR_EACH_OVERLAP (i, kept->extents, start, end) {
        const struct hv_extent *extent = hv_extents_get(kept->extents, i);
        has_hole |= start < extent->start;
        hv_extents_add(holes, start, extent->start);
        start = extent->end;
    }
    hv_extents_add(holes, start, end);
    return has_hole || start < end;
}

/* Each job has an equal part of the closures. */
struct hole_search {
    struct hv_program *program;
    const GArray *closures;
    struct info_rule *rules; /* By the index of the info table. */
    unsigned job_count;
    GArray *holes[HV_MAX_WORKERS];
};

static void find_holes(void *data, unsigned, size_t job)
{
    struct hole_search *search = data;
    HV_AUTO(hv_reader) reader = hv_reader_new(search->program);
    g_autoptr(GArray) kept_extents = hv_extents_new();
    GArray *holes = search->holes[job] = hv_extents_new();
    size_t count = search->closures->len;
    for (size_t i = count * job / search->job_count; i < count * (job + 1) / search->job_count;
         i++) {
        const struct hv_closure *closure = &g_array_index(search->closures, struct hv_closure, i);
        struct info_rule *rule = &search->rules[closure->info->index];
        if (rule->redaction == REDACT_NOTHING)
            continue;
        struct kept_ranges kept = {closure, g_array_set_size(kept_extents, 0)};
        if (rule->redaction == REDACT_PADDING)
            hv_closure_visit_initialized_ranges(reader, closure, rule->builtin, keep_range, &kept);
        else
            hv_closure_visit_stored_pointers(reader, closure, keep_pointers, &kept);
        if (add_holes(holes, &kept) && !g_atomic_int_get(&rule->has_holes))
            g_atomic_int_set(&rule->has_holes, true);
    }
    hv_extents_merge(holes);
}

static GArray *collect_holes(const struct hv_read_set *read_set, const struct hv_heap *heap,
                             struct info_rule *rules)
{
    struct hole_search search = {heap->program, read_set->closures, rules, heap->worker_count};
    hv_parallel_for(search.job_count, search.job_count, find_holes, &search);
    GArray *holes = search.holes[0];
    for (unsigned job = 1; job < search.job_count; job++) {
        hv_extents_unite(holes, search.holes[job]);
        g_array_unref(search.holes[job]);
    }
    return holes;
}

GHashTable *hv_read_set_find_stale_bytes(const struct hv_read_set *read_set,
                                         const struct hv_heap *heap, bool keeps_unknown_words,
                                         GArray **holes)
{
    const struct hv_info *const *infos = (const void *)read_set->infos->pdata;
    g_autofree struct info_rule *rules = g_new0(struct info_rule, heap->program->infos->len);
    for (unsigned i = 0; i < read_set->infos->len; i++)
        rules[infos[i]->index] = make_rule(infos[i], keeps_unknown_words);
    *holes = collect_holes(read_set, heap, rules);

    GHashTable *omitted_infos = g_hash_table_new(nullptr, nullptr);
    for (unsigned i = 0; i < read_set->infos->len; i++) {
        const struct info_rule *rule = &rules[infos[i]->index];
        if (rule->has_holes && rule->redaction == REDACT_UNPACKED_WORDS)
            g_hash_table_add(omitted_infos, (void *)infos[i]);
    }
    return omitted_infos;
}
