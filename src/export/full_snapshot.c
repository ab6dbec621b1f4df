/* Writes a full snapshot: the initialized bytes of every live closure. A scan first collects the
 * buffers and cost-centre stacks that closures refer to. The heap is then copied one megablock at a
 * time. */
#include "base/limits.h"
#include "base/parallel.h"
#include "export/foreign_buffers.h"
#include "export/snapshot.h"
#include "ghc/closure/constants.h"
#include "ghc/closure/initialized_ranges.h"
#include "ghc/names/constructor_names.h"
#include "ghc/names/names.h"
#include "ghc/types/snapshot_layouts.h"
#include "heap/live_constants.h"
#include "heap/memory/usage.h"

/* Cached for each info table. */
struct info_attributes {
    enum hv_builtin builtin;
    bool has_io_buffer;
    GArray *buffer_fields; /* Owned; or nullptr. */
    /* Owned: the initialized byte offsets of each closure, unless they vary, when the count is 0.
     */
    size_t range_count;
    struct hv_extent *ranges;
};

/* One worker's scan state. */
struct scanner {
    struct hv_reader *reader;
    GArray *buffers;          /* Buffer extents outside the heap. */
    GArray *io_buffers;       /* Extents in the heap. */
    GHashTable *cost_centres; /* A set of addresses. */
};

struct save_context {
    struct hv_heap *heap;
    const struct hv_live *live;
    struct hv_catalog *catalog;
    GArray *attributes; /* Indexed by hv_info.index. */
    GArray *redacted;   /* Heap extents that are saved as zeros. */
    struct scanner scanners[HV_MAX_WORKERS];
};

static void add_extent(void *extents, hv_addr start, hv_addr end)
{
    hv_extents_add(extents, start, end);
}

static struct info_attributes make_info_attributes(const struct hv_program *program,
                                                   const struct hv_info *info)
{
    struct info_attributes attributes = {hv_builtin_classify(info), hv_info_has_io_buffer(info),
                                         hv_info_list_buffer_fields(info)};
    g_autoptr(GArray) ranges = hv_extents_new();
    hv_info_visit_initialized_ranges(program, info, attributes.builtin, add_extent, ranges);
    hv_extents_merge(ranges);
    attributes.ranges = g_array_steal(ranges, &attributes.range_count);
    return attributes;
}

HV_INLINE struct info_attributes get_info_attributes(const struct save_context *context,
                                                     const struct hv_info *info)
{
    return g_array_index(context->attributes, struct info_attributes, info->index);
}

/* Scanning. */

static void scan_slice(void *data, unsigned worker, size_t index)
{
    struct save_context *context = data;
    struct scanner *scanner = &context->scanners[worker];
    struct hv_slice slice = hv_live_get_slice(context->live, index);
    struct hv_closure closure;
    uint32_t id;
    for (hv_addr addr, last_cost_centres = 0; hv_slice_next(&slice, &id, &addr);) {
        hv_live_prefetch(scanner->reader, addr);
        if (hv_closure_load(scanner->reader, addr, &closure))
            continue;
        hv_addr cost_centres = hv_closure_get_cost_centres(context->live->program, &closure);
        if (cost_centres != last_cost_centres)
            g_hash_table_add(scanner->cost_centres,
                             GSIZE_TO_POINTER(last_cost_centres = cost_centres));
        struct info_attributes attributes = get_info_attributes(context, closure.info);
        if (hv_builtin_has_buffer(attributes.builtin))
            hv_closure_collect_own_buffer(scanner->reader, &closure, attributes.builtin,
                                          scanner->buffers);
        if (attributes.buffer_fields)
            hv_closure_collect_field_buffers(scanner->reader, &closure, attributes.buffer_fields,
                                             scanner->buffers);
        if (attributes.has_io_buffer) {
            struct hv_extent bytes = hv_closure_find_io_buffer(scanner->reader, &closure);
            hv_extents_add(scanner->io_buffers, bytes.start, bytes.end);
        }
    }
}

static void add_cost_centres(void *cost_centres, void *, void *data)
{
    const struct save_context *context = data;
    hv_export_add_code_origins(context->catalog, context->live->program->names, 0,
                               GPOINTER_TO_SIZE(cost_centres));
}

/* Adds the buffers outside the heap to `catalog->contents`. */
static void scan_heap(struct save_context *context)
{
    unsigned worker_count = context->heap->worker_count;
    hv_parallel_for(worker_count, hv_live_get_slice_count(context->live, true), scan_slice,
                    context);
    for (const struct scanner *scanner = context->scanners;
         scanner < context->scanners + worker_count; scanner++) {
        g_array_append_vals(context->catalog->contents, scanner->buffers->data,
                            scanner->buffers->len);
        g_array_append_vals(context->redacted, scanner->io_buffers->data, scanner->io_buffers->len);
        g_hash_table_foreach(scanner->cost_centres, add_cost_centres, context);
    }
    hv_extents_merge(context->redacted);
}

/* Copying the heap. */

/* Copies heap ranges to a window, coalescing adjacent ones. */
struct copier {
    struct hv_reader *reader;
    struct hv_window *window;
    struct hv_extent run;
    hv_addr covered_end; /* The window has pages up to this address. */
};

static void flush_run(struct copier *copier)
{
    const struct hv_reader *reader = copier->reader;
    if (copier->run.start)
        hv_window_copy(copier->window, copier->run.start, copier->run.end,
                       reader->heap + (copier->run.start - reader->heap_start));
}

HV_INLINE void copy_range(void *data, hv_addr start, hv_addr end)
{
    struct copier *copier = data;
    if (start != copier->run.end) {
        flush_run(copier);
        copier->run.start = start;
    }
    copier->run.end = end;
}

HV_INLINE void copy_closure(const struct save_context *context, struct copier *copier, hv_addr addr)
{
    struct hv_closure closure;
    if (hv_closure_load(copier->reader, addr, &closure))
        return;
    hv_addr end = addr + 8 * closure.size_words;
    if (end > copier->covered_end) {
        hv_window_cover(copier->window, addr, end);
        copier->covered_end = hv_extent_round((struct hv_extent){addr, end}, HV_PAGE_BYTES).end;
    }
    struct info_attributes attributes = get_info_attributes(context, closure.info);
    for (size_t i = 0; i < attributes.range_count; i++)
        copy_range(copier, addr + attributes.ranges[i].start, addr + attributes.ranges[i].end);
    if (!attributes.range_count && end > copier->window->range.start)
        hv_closure_visit_initialized_ranges(copier->reader, &closure, attributes.builtin,
                                            copy_range, copier);
}

static void fill_megablock(void *data, unsigned worker, struct hv_window *window)
{
    const struct save_context *context = data;
    const struct hv_live *live = context->live;
    struct copier copier = {context->scanners[worker].reader, window};
    struct hv_slice slice = hv_live_get_range(live, window->range.start, window->range.end);
    if (slice.next_id > 0) /* A large object can start in an earlier megablock. */
        copy_closure(context, &copier, hv_live_get_addr(live, slice.next_id - 1));
    uint32_t id;
    for (hv_addr addr; hv_slice_next(&slice, &id, &addr);) {
        hv_live_prefetch(copier.reader, addr);
        copy_closure(context, &copier, addr);
    }
    flush_run(&copier);
    HV_FOR_EACH_OVERLAP (i, context->redacted, window->range.start, window->range.end)
        hv_window_erase(window, *hv_extents_get(context->redacted, i));
}

static struct hv_error *write_heap(struct save_context *context, struct hv_writer *writer)
{
    const struct hv_live *live = context->live;
    struct hv_catalog *catalog = context->catalog;
    g_autoptr(GArray) windows = hv_extents_new();
    for (hv_addr addr = live->heap_start; addr < live->heap_start + live->heap_bytes;
         addr += HV_CHUNK_BYTES)
        g_array_append_vals(windows, &(struct hv_extent){addr, addr + HV_CHUNK_BYTES}, 1);
    size_t first_chunk_index = catalog->chunks->len;
    HV_TRY(hv_writer_write_windows(writer, windows, fill_megablock, context));

    for (size_t i = first_chunk_index; i < catalog->chunks->len; i++)
        for (struct hv_extent run = {};
             hv_chunk_next_run(&g_array_index(catalog->chunks, struct hv_chunk, i), &run);)
            hv_extents_add(catalog->contents, run.start, run.end);
    hv_extents_merge(catalog->contents);
    hv_extents_subtract(catalog->contents, context->redacted);
    return nullptr;
}

/* Static memory and records. */

/* Writes the static closures, and the buffers that the scan found outside the heap. */
static struct hv_error *write_static_memory(struct save_context *context, struct hv_writer *writer)
{
    const struct hv_live *live = context->live;
    struct hv_reader *reader = context->scanners[0].reader;
    g_autoptr(GArray) saved_extents = g_array_copy(context->catalog->contents);
    g_autoptr(GArray) zeroed_extents = hv_extents_new();
    for (uint32_t id = live->heap_count; id < live->count; id++) {
        struct hv_closure closure;
        if (hv_closure_load(reader, hv_live_get_addr(live, id), &closure))
            continue;
        hv_extents_add(zeroed_extents, closure.addr, closure.addr + 8 * closure.size_words);
        hv_closure_visit_initialized_ranges(reader, &closure,
                                            get_info_attributes(context, closure.info).builtin,
                                            add_extent, saved_extents);
        hv_catalog_add_origin(context->catalog->bindings, closure.addr,
                              hv_names_find_static(live->program->names, closure.addr));
    }
    return hv_writer_write_selection(writer, live->program->source->memory,
                                     (struct hv_memory_selection){saved_extents, zeroed_extents});
}

static void add_records(struct save_context *context)
{
    struct hv_program *program = context->live->program;
    struct hv_source *source = program->source;
    struct hv_catalog *catalog = context->catalog;
    for (size_t i = 0; i < program->infos->len; i++) {
        const struct hv_info *info = program->infos->pdata[i];
        struct hv_info_record record = hv_export_make_record(source, info);
        struct info_attributes attributes = make_info_attributes(program, info);
        g_array_append_val(context->attributes, attributes);
        g_array_append_val(catalog->infos, record);
        hv_export_add_code_origins(catalog, program->names, record.addr, 0);
    }
    for (size_t i = 0; i < source->memory->regions->len; i++)
        g_array_append_vals(catalog->regions, source->memory->regions->pdata[i], 1);
    g_array_append_vals(catalog->groups, program->capture->groups->data,
                        program->capture->groups->len);
    const GArray *names = hv_program_get_constructor_names(program);
    g_array_append_vals(catalog->constructor_names, names->data, names->len);
    const GArray *constants = hv_program_get_constants(program);
    g_array_append_vals(catalog->constants, constants->data, constants->len);
    HV_EACH (const struct hv_root, root, program->capture->roots)
        if (root->kind != HV_ROOT_WEAK || hv_live_get_id(context->live, root->addr) != HV_NO_ID)
            g_array_append_vals(catalog->roots, root, 1);
    hv_snapshot_layouts_encode(program->infos, catalog->roots, catalog->layout_text);
}

/* A reader derives the usage again if the source knew no more than its block groups. */
static struct hv_error *add_memory_usage(const struct hv_heap *heap, struct hv_catalog *catalog)
{
    const struct hv_memory_usage *usage;
    HV_TRY(hv_heap_get_memory_usage(heap, &usage));
    if (!hv_memory_row_is_known(&usage->totals, HV_MEMORY_FOREIGN))
        return nullptr;
    g_array_append_vals(catalog->memory_totals, &usage->totals, 1);
    g_array_append_vals(catalog->megablocks, usage->megablocks->data, usage->megablocks->len);
    g_array_append_vals(catalog->allocations, usage->allocations->data, usage->allocations->len);
    return nullptr;
}

static void clear_save_context(struct save_context *context)
{
    for (unsigned worker = 0; worker < context->heap->worker_count; worker++) {
        struct scanner *scanner = &context->scanners[worker];
        g_free(scanner->reader);
        g_array_unref(scanner->buffers);
        g_array_unref(scanner->io_buffers);
        g_hash_table_unref(scanner->cost_centres);
    }
    HV_EACH (struct info_attributes, attributes, context->attributes) {
        g_free(attributes->ranges);
        g_clear_pointer(&attributes->buffer_fields, g_array_unref);
    }
    g_array_unref(context->attributes);
    g_array_unref(context->redacted);
    hv_catalog_free(context->catalog);
}

struct hv_error *hv_save_full_snapshot(struct hv_heap *heap, FILE *out)
{
    HV_TRY(hv_heap_capture(heap));
    HV_AUTO(hv_live) with_selectees = nullptr;
    HV_TRY(hv_live_add_selectees(heap->live, heap->worker_count, &heap->monitor, &with_selectees));
    HV_AUTO(hv_live) live = nullptr;
    HV_TRY(hv_live_add_constants(with_selectees, &live));
    HV_TRY(hv_export_load_layouts(heap->program, heap->program->infos));
    __attribute__((cleanup(clear_save_context))) struct save_context context = {
        .heap = heap,
        .live = live,
        .catalog = hv_export_make_catalog(heap->program, false),
        .attributes = g_array_new(false, false, sizeof(struct info_attributes)),
        .redacted = hv_extents_new(),
    };
    for (unsigned worker = 0; worker < heap->worker_count; worker++)
        context.scanners[worker] =
            (struct scanner){hv_reader_new(heap->program), hv_extents_new(), hv_extents_new(),
                             g_hash_table_new(nullptr, nullptr)};
    HV_TRY(add_memory_usage(heap, context.catalog));
    add_records(&context);
    scan_heap(&context);
    HV_AUTO(hv_writer) writer =
        hv_writer_new(out, context.catalog, heap->worker_count, &heap->monitor);
    HV_TRY(write_static_memory(&context, writer));
    HV_TRY(write_heap(&context, writer));
    return hv_writer_finish(writer);
}
