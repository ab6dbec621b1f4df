#include "session/browser/capture.h"

#include "analysis/graph/heap_index.h"
#include "analysis/memory/memory_table.h"
#include "analysis/retention/entry_counts.h"
#include "analysis/selector/parser.h"
#include "base/parallel.h"
#include "base/time_format.h"
#include "ghc/types/layouts.h"
#include "heap/memory/usage.h"
#include "session/browser/address_tracker.h"
#include "session/browser/entries.h"
#include "session/browser/scheduler.h"
#include "session/browser/search_cache.h"

#include <heapvis/census.h>

struct hv_browser_capture *hv_browser_capture_new(const struct hv_heap_options *source,
                                                  const char *const *roots)
{
    struct hv_browser_capture *capture = g_new0(struct hv_browser_capture, 1);
    capture->serial = 1;
    capture->roots = roots;
    capture->tracker = hv_address_tracker_new();
    capture->is_updatable = !source->path;
    capture->scheduler = hv_scheduler_new(capture, source->monitor);
    capture->listings =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)hv_listing_free);
    capture->source = *source;
    capture->source.keep_index = true;
    capture->source.monitor = hv_scheduler_get_monitor(capture->scheduler);
    return capture;
}

struct hv_error *hv_browser_capture_load(struct hv_browser_capture *capture)
{
    const char *const *roots = capture->roots;
    HV_TRY(hv_heap_open(&capture->source, &capture->heap));
    HV_TRY(hv_heap_capture(capture->heap));
    capture->has_named_roots =
        (roots && *roots) ||
        !hv_source_has_capability(capture->heap->program->source, HV_CAP_FULL_HEAP);
    capture->time = hv_format_time(capture->heap->program->source->capture_time_us);
    HV_TRY(hv_scope_open(capture->heap, roots, nullptr, false, &capture->scope));
    capture->search_cache = hv_search_cache_new(capture);
    capture->reader = hv_reader_new(capture->heap->program);
    /* An inspection of a captured heap modifies no other member of its handle. */
    capture->view_heap = *capture->heap;
    capture->view_heap.root_types = g_ptr_array_new_with_free_func(g_free);
    return nullptr;
}

struct hv_closure hv_browser_capture_load_closure(const struct hv_browser_capture *capture,
                                                  uint32_t id)
{
    return hv_live_load_closure(capture->scope->live, capture->reader, id);
}

/* Parts */

typedef struct hv_error *build_fn(struct hv_browser_capture *capture);

struct concurrent_build {
    struct hv_browser_capture *capture;
    build_fn *const *functions;
};

static struct hv_error *run_build(void *data, unsigned, size_t index)
{
    const struct concurrent_build *build = data;
    return build->functions[index](build->capture);
}

/* For builds that cannot keep every core busy. They start in order. */
static struct hv_error *build_concurrently(struct hv_browser_capture *capture,
                                           build_fn *const *functions, size_t function_count)
{
    return hv_parallel_try_for(capture->heap->worker_count, function_count, run_build,
                               &(struct concurrent_build){capture, functions});
}

static struct hv_error *build_memory_part(struct hv_browser_capture *capture)
{
    const struct hv_memory_usage *usage;
    HV_TRY(hv_heap_get_memory_usage(capture->heap, &usage));
    capture->memory_table = hv_memory_usage_make_table(usage);
    capture->total_bytes = usage->total_bytes;
    HV_TRY(hv_census(capture->heap,
                     &HV_OPTIONS(hv_census_options, .roots = capture->roots, .by = HV_BY_INFO),
                     &capture->census));
    capture->built_parts |= HV_PART_MEMORY;
    return nullptr;
}

static struct hv_error *build_dominator_groups(struct hv_browser_capture *capture)
{
    HV_TRY(hv_index_pin_dominators(capture->scope, &capture->dominators));
    capture->groups = hv_dominator_groups_from_tree(capture->dominators, nullptr);
    hv_dominator_groups_count_entries(capture->groups, capture->dominators);
    capture->groups->total_bytes = capture->total_bytes;
    return nullptr;
}

static struct hv_error *build_reverse_graph(struct hv_browser_capture *capture)
{
    return hv_index_get_reverse_graph(capture->scope, &capture->reverse_graph);
}

static struct hv_error *build_tree_part(struct hv_browser_capture *capture)
{
    const struct hv_live *live = capture->scope->live;
    HV_TRY(hv_program_load_all_layouts(live->program));
    /* This creates the index, in which the two builds then set disjoint members. */
    hv_index_get_kinds(capture->scope, true);
    hv_program_set_shared(live->program, true);
    static build_fn *const builds[] = {build_dominator_groups, build_reverse_graph};
    HV_TRY(build_concurrently(capture, builds, G_N_ELEMENTS(builds)));
    capture->group_names =
        hv_group_names_new(capture->dominators, capture->groups, capture->reverse_graph);
    capture->root_set = hv_set_new(live);
    HV_EACH (const struct hv_root, root, live->roots) {
        uint32_t id = hv_live_get_id(live, root->addr);
        if (id != HV_NO_ID)
            hv_set_add(capture->root_set, id);
    }
    capture->built_parts |= HV_PART_TREE;
    return nullptr;
}

static struct hv_error *rank_by_kind(struct hv_browser_capture *capture)
{
    return hv_ranking_new(capture->dominators, HV_RANK_BY_KIND, &capture->by_kind);
}

static struct hv_error *rank_by_group(struct hv_browser_capture *capture)
{
    return hv_ranking_new(capture->dominators, HV_RANK_BY_GROUP, &capture->by_group);
}

static struct hv_error *preload_entries(struct hv_browser_capture *capture)
{
    return hv_entries_preload(capture->heap, capture->groups, &capture->entries);
}

static struct hv_error *build_suspects_part(struct hv_browser_capture *capture)
{
    HV_TRY(hv_diagnosis_new(capture->scope, 0, &capture->diagnosis));
    capture->built_parts |= HV_PART_SUSPECTS;
    return nullptr;
}

/* Takes the tracked addresses and the holders of the previous capture, and closes it. */
static void retire_previous(struct hv_browser_capture *capture)
{
    struct hv_browser_capture *previous = capture->previous;
    if (!previous)
        return;
    hv_scheduler_stop(previous->scheduler);
    if (hv_browser_capture_has_parts(previous, HV_PART_VALUES))
        hv_address_tracker_find_paths(previous->tracker, previous);
    hv_address_tracker_free(capture->tracker);
    capture->tracker = g_steal_pointer(&previous->tracker);
    if (previous->is_baseline) {
        hv_error_free(hv_browser_capture_find_holders(previous));
        capture->baseline->holders = g_steal_pointer(&previous->holders);
    }
    hv_browser_capture_close(previous);
    capture->previous = nullptr;
}

struct hv_error *hv_browser_capture_build_parts(struct hv_browser_capture *capture)
{
    retire_previous(capture);
    HV_TRY(build_memory_part(capture));
    HV_TRY(build_tree_part(capture));
    static build_fn *const builds[] = {build_suspects_part, rank_by_kind, rank_by_group,
                                       preload_entries};
    HV_TRY(build_concurrently(capture, builds, G_N_ELEMENTS(builds)));
    capture->built_parts |= HV_PART_VALUES;
    return nullptr;
}

struct hv_error *hv_browser_capture_find_holders(struct hv_browser_capture *capture)
{
    return capture->holders ? nullptr
                            : hv_holders_from_scope(capture->scope, nullptr, &capture->holders);
}

/* Baselines */

static struct hv_browser_baseline *take_baseline(struct hv_browser_capture *capture)
{
    if (!hv_browser_capture_has_parts(capture, HV_ALL_PARTS))
        return g_steal_pointer(&capture->baseline);
    capture->is_baseline = true;
    struct hv_browser_baseline *baseline = g_new(struct hv_browser_baseline, 1);
    *baseline = (struct hv_browser_baseline){
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr),
        .memory_table = g_steal_pointer(&capture->memory_table)};
    for (uint32_t i = 0; i < capture->groups->count; i++)
        g_hash_table_insert(baseline->retained_by_group,
                            g_strdup(capture->group_names->groups[i].id),
                            GSIZE_TO_POINTER(capture->groups->groups[i].retained));
    return baseline;
}

static void free_baseline(struct hv_browser_baseline *baseline)
{
    g_hash_table_unref(baseline->retained_by_group);
    hv_holders_free(baseline->holders);
    hv_table_free(baseline->memory_table);
    g_free(baseline);
}

void hv_browser_capture_replace(struct hv_browser_capture *capture,
                                struct hv_browser_capture *previous)
{
    capture->serial = previous->serial + 1;
    capture->baseline = take_baseline(previous);
    capture->previous = previous;
}

// NOLINTNEXTLINE(misc-no-recursion): `previous` has none of its own.
void hv_browser_capture_close(struct hv_browser_capture *capture)
{
    if (!capture)
        return;
    hv_scheduler_stop(capture->scheduler);
    hv_browser_capture_close(capture->previous);
    g_hash_table_unref(capture->listings);
    hv_listing_free(capture->pending_listing);
    hv_search_cache_free(capture->search_cache);
    hv_address_tracker_free(capture->tracker);
    hv_holders_free(capture->holders);
    hv_diagnosis_free(capture->diagnosis);
    g_clear_pointer(&capture->entries, g_hash_table_unref);
    hv_ranking_free(capture->by_group);
    hv_ranking_free(capture->by_kind);
    g_free(capture->root_set);
    hv_group_names_free(capture->group_names);
    hv_dominator_groups_free(capture->groups);
    hv_table_free(capture->census);
    hv_table_free(capture->memory_table);
    g_clear_pointer(&capture->baseline, free_baseline);
    g_free(capture->reader);
    hv_scope_close(capture->scope);
    g_clear_pointer(&capture->view_heap.root_types, g_ptr_array_unref);
    hv_heap_close(capture->heap);
    hv_scheduler_free(capture->scheduler);
    g_free(capture->time);
    g_free(capture);
}
