#include "heap/heap.h"

#include "base/parallel.h"
#include "ghc/rts/ghc_debug_roots.h"
#include "ghc/rts/runtime.h"
#include "ghc/types/layout_resolver.h"
#include "ghc/types/snapshot_layouts.h"
#include "heap/exclusion.h"
#include "heap/live_set.h"
#include "heap/roots/root_resolver.h"
#include "heap/safepoint.h"
#include "target/open.h"
#include "target/process/process.h"

struct hv_error *hv_heap_open(const struct hv_heap_options *caller_options, struct hv_heap **out)
{
    struct hv_heap_options options = HV_OPTIONS_READ(hv_heap_options, caller_options);
    struct hv_source *source;
    HV_TRY(hv_source_open(&options, &source));
    HV_AUTO(hv_heap) heap = g_new0(struct hv_heap, 1);
    heap->root_types = g_ptr_array_new_with_free_func(g_free);
    heap->worker_count = heap->copy_worker_count = hv_parallel_get_worker_count(options.threads);
    heap->monitor = options.monitor;
    heap->keep_index = options.keep_index;
    /* A failure closes the source, so the process is then known only by its id. */
    const struct hv_process *process =
        options.pid ? &(struct hv_process){.pid = options.pid, .pidfd = -1} : nullptr;
    HV_TRY(hv_process_prefer_exit_error(process, hv_program_open(source, &heap->program)));
    hv_program_add_snapshot_layouts(heap->program, &heap->monitor);
    HV_TRY(hv_program_configure_layouts(heap->program, &options));
    if (hv_source_has_capability(source, HV_CAP_RUNTIME))
        heap->runtime = hv_runtime_new(heap->program);
    else
        hv_debug_roots_complete(heap->program);
    *out = g_steal_pointer(&heap);
    return nullptr;
}

static void release_live_sets(struct hv_heap *heap)
{
    g_clear_pointer(&heap->subset, hv_live_unref);
    g_clear_pointer(&heap->subset_roots, g_strfreev);
    g_clear_pointer(&heap->live, hv_live_unref);
}

/* The next epoch would otherwise free the info records and spill files while the process is
 * stopped. */
void hv_heap_discard_capture(struct hv_heap *heap)
{
    release_live_sets(heap);
    hv_program_invalidate_infos(heap->program);
    if (heap->program->source->process)
        hv_memory_release_spills(heap->program->source->memory);
}

void hv_heap_close(struct hv_heap *heap)
{
    if (!heap)
        return;
    release_live_sets(heap);
    g_ptr_array_unref(heap->root_types);
    hv_runtime_free(heap->runtime);
    hv_program_close(heap->program);
    g_free(heap);
}

struct hv_error *hv_heap_check_result(struct hv_heap *heap, struct hv_error *outcome)
{
    struct hv_source *source = heap->program->source;
    struct hv_error *deferred =
        source->methods->get_deferred_error ? source->methods->get_deferred_error(source) : nullptr;
    if (!deferred)
        return hv_process_prefer_exit_error(heap->live ? nullptr : source->process, outcome);
    hv_error_free(outcome);
    return deferred;
}

struct inspection_state {
    struct hv_heap *heap;
    const struct hv_inspection *inspection;
    GArray *root_specs;
    GPtrArray *notes; /* About the roots of the last attempt, so that each is reported once. */
    struct hv_inspection_status status;
    bool has_roots; /* The roots were resolved, so the callback has run. */
    unsigned failed_decode_count;
    size_t info_count; /* Of the info tables that the inspection itself resolved. */
};

static void add_note(void *notes, const char *note)
{
    g_ptr_array_add(notes, g_strdup(note));
}

static struct hv_error *inspect_epoch(void *data)
{
    struct inspection_state *state = data;
    struct hv_heap *heap = state->heap;
    bool reads_runtime = heap->runtime && !heap->live;
    if (reads_runtime)
        HV_TRY(hv_heap_begin_epoch(heap));
    if (reads_runtime && heap->runtime->is_in_collection) { /* Only a full copy is repaired. */
        state->status = (struct hv_inspection_status){.needs_capture = true};
        return nullptr;
    }
    HV_AUTO(hv_reader) reader = hv_reader_new(heap->program);
    if (reads_runtime)
        HV_TRY(hv_runtime_read(heap->runtime, reader));

    g_autoptr(GArray) roots = g_array_new(false, false, sizeof(struct hv_root));
    struct hv_inspection_status *status = &state->status;
    *status = (struct hv_inspection_status){};
    g_ptr_array_set_size(state->notes, 0);
    reader->max_array_words = 1;
    HV_TRY(hv_resolve_roots(heap, reader, state->root_specs, state->inspection, roots, status,
                            &(struct hv_monitor){.note = add_note, .data = state->notes}));
    if (reads_runtime && !state->root_specs->len) { /* The inspection uses the runtime's roots. */
        HV_TRY(hv_resolve_threads(heap, reader, &status->needs_capture));
        status->needs_capture |=
            heap->program->capture->roots->len > hv_get_max_roots_per_stop(reader);
    }
    reader->max_array_words = 0;
    state->has_roots = !status->needs_capture && !status->needs_layouts;
    if (state->has_roots)
        HV_TRY(state->inspection->inspect(state->inspection->data, reader, roots, status));
    state->info_count = hv_program_prefetch_layouts(heap->program);
    return nullptr;
}

static struct hv_error *attempt_inspection(void *data, unsigned)
{
    constexpr unsigned MAX_FAILED_DECODE_COUNT = 8;
    struct inspection_state *state = data;
    struct hv_heap *heap = state->heap;
    struct hv_process *process = heap->program->source->process;
    if (!process)
        return inspect_epoch(state);
    HV_TRY(hv_exclusion_run(heap->runtime, nullptr, inspect_epoch, state));
    if (!state->status.has_decode_error)
        return nullptr;
    HV_TRY(hv_process_check_alive(process));
    /* A decoding error that persists for this many attempts is real, and is shown as one. */
    if (heap->is_gc_suspended || ++state->failed_decode_count == MAX_FAILED_DECODE_COUNT)
        return nullptr;
    return hv_error_new(HV_TORN, "some closures could not be decoded");
}

/* Layouts can lead an inspection to further constructors, as each step of a root's path does. */
static struct hv_error *inspect_with_layouts(struct inspection_state *state)
{
    constexpr unsigned MAX_LAYOUT_LOAD_COUNT = 32;
    struct hv_heap *heap = state->heap;
    for (unsigned load_count = 0;; load_count++) {
        state->failed_decode_count = 0;
        HV_TRY(heap->runtime && !heap->live
                   ? hv_retry_until_consistent(heap, attempt_inspection, state)
                   : inspect_epoch(state));
        if (state->status.needs_capture && !heap->live) {
            HV_TRY(hv_heap_capture_closures(heap));
            HV_TRY(inspect_epoch(state));
        }
        if (!state->status.needs_layouts)
            return nullptr;
        if (load_count == MAX_LAYOUT_LOAD_COUNT)
            return state->has_roots ? nullptr
                                    : hv_error_new(HV_LIMIT,
                                                   "a root's path passes through more than %u "
                                                   "constructors of unknown layout",
                                                   MAX_LAYOUT_LOAD_COUNT);
        HV_TRY(hv_program_load_first_layouts(heap->program, state->info_count));
    }
}

static struct hv_error *inspect_consistent_heap(struct inspection_state *state)
{
    struct hv_heap *heap = state->heap;
    if (hv_source_has_capability(heap->program->source, HV_CAP_PAUSES_TARGET))
        HV_TRY(hv_heap_capture_closures(heap));
    HV_TRY(hv_resolve_bindings(heap, state->root_specs));
    bool was_captured = heap->live;
    struct hv_error *error = inspect_with_layouts(state);
    if (!was_captured && hv_source_has_capability(heap->program->source, HV_CAP_LIVE_TARGET))
        g_clear_pointer(&heap->live, hv_live_unref);
    return error;
}

struct hv_error *hv_heap_inspect(struct hv_heap *heap, const struct hv_inspection *inspection)
{
    g_autoptr(GArray) root_specs = nullptr;
    HV_TRY(hv_root_specs_parse(inspection->roots, &root_specs));
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    struct inspection_state state = {heap, inspection, root_specs, notes};
    struct hv_error *error = hv_heap_check_result(heap, inspect_consistent_heap(&state));
    for (unsigned i = 0; i < notes->len; i++)
        hv_monitor_report_note(&heap->monitor, "%s", (const char *)notes->pdata[i]);
    return error;
}

static struct hv_error *collect_roots(void *collected, struct hv_reader *, const GArray *roots,
                                      struct hv_inspection_status *)
{
    g_array_append_vals(g_array_set_size(collected, 0), roots->data, roots->len);
    return nullptr;
}

static struct hv_error *resolve_roots(struct hv_heap *heap, const char *const *roots, GArray **out)
{
    HV_TRY(hv_heap_capture_closures(heap));
    g_autoptr(GArray) resolved = g_array_new(false, false, sizeof(struct hv_root));
    HV_TRY(
        hv_heap_inspect(heap, &(struct hv_inspection){roots, SIZE_MAX, collect_roots, resolved}));
    *out = g_steal_pointer(&resolved);
    return nullptr;
}

struct hv_error *hv_heap_resolve_address(struct hv_heap *heap, const char *root, hv_addr *out)
{
    g_autoptr(GArray) resolved = nullptr;
    HV_TRY(resolve_roots(heap, (const char *const[]){root, nullptr}, &resolved));
    if (resolved->len != 1)
        return hv_error_new(HV_NOT_FOUND, "root '%s' names %u closures, not exactly 1", root,
                            resolved->len);
    *out = hv_untag(g_array_index(resolved, struct hv_root, 0).addr);
    return nullptr;
}

static struct hv_error *replace_subset(struct hv_heap *heap, const char *const *roots)
{
    g_clear_pointer(&heap->subset, hv_live_unref);
    g_clear_pointer(&heap->subset_roots, g_strfreev);
    g_autoptr(GArray) resolved = nullptr;
    HV_TRY(resolve_roots(heap, roots, &resolved));
    HV_AUTO(hv_live) live = nullptr;
    HV_TRY(hv_heap_check_result(
        heap, hv_live_walk(heap->program, resolved, heap->worker_count, &heap->monitor, &live)));
    heap->subset = g_steal_pointer(&live);
    heap->subset_roots = g_strdupv((char **)roots);
    return nullptr;
}

struct hv_error *hv_heap_walk(struct hv_heap *heap, const char *const *roots, struct hv_live **out)
{
    HV_TRY(hv_heap_capture_closures(heap));
    if (!roots || !*roots) {
        *out = hv_live_ref(heap->live);
        return nullptr;
    }
    if (!heap->subset || !g_strv_equal(roots, (const char *const *)heap->subset_roots))
        HV_TRY(replace_subset(heap, roots));
    *out = hv_live_ref(heap->subset);
    return nullptr;
}

char *hv_heap_format_address(const struct hv_heap *heap, hv_addr addr)
{
    const struct hv_source *source = heap->program->source;
    if (hv_source_has_capability(source, HV_CAP_LIVE_TARGET))
        return g_strdup_printf("0x%" PRIx64 "@%" PRIu64, addr, heap->program->capture->epoch);
    return g_strdup_printf("0x%" PRIx64, addr);
}
