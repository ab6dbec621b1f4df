#include "target/snapshot/writer.h"

#include "base/binary_search.h"
#include "base/limits.h"
#include "base/parallel.h"
#include "target/snapshot/container.h"

/* Frames are written in order, a batch at a time, so that the output is deterministic. */
constexpr size_t BATCH_WINDOWS_PER_WORKER = 16;

struct compressor {
    ZSTD_CCtx *context;
    uint8_t *window;
};

struct hv_writer {
    struct hv_hvs_output output;
    struct hv_catalog *catalog;
    const struct hv_monitor *monitor;
    unsigned worker_count;
    struct hv_extent heap;
    struct compressor compressors[HV_MAX_WORKERS];
};

struct result {
    struct hv_chunk chunk;
    size_t size_bytes;
    GBytes *frame;
};

struct batch {
    struct hv_writer *writer;
    const struct hv_extent *windows;
    struct result *results;
    hv_fill_fn *fill;
    void *data;
};

struct hv_writer *hv_writer_new(FILE *out, struct hv_catalog *catalog, unsigned worker_count,
                                const struct hv_monitor *monitor)
{
    struct hv_writer writer = {hv_hvs_begin(out), catalog, monitor, worker_count};
    HV_EACH (const struct hv_region, region, catalog->regions)
        if (region->flags & HV_REGION_HEAP)
            writer.heap = (struct hv_extent){region->start, region->end};
    return g_memdup2(&writer, sizeof writer);
}

void hv_writer_free(struct hv_writer *writer)
{
    if (!writer)
        return;
    for (unsigned worker = 0; worker < writer->worker_count; worker++) {
        ZSTD_freeCCtx(writer->compressors[worker].context);
        g_free(writer->compressors[worker].window);
    }
    g_clear_pointer(&writer->output.sizes, g_array_unref);
    g_free(writer);
}

void hv_window_cover(struct hv_window *window, hv_addr start, hv_addr end)
{
    hv_addr base = window->range.start, from = MAX(start, base), to = MIN(end, window->range.end);
    if (from >= to)
        return;
    for (size_t page = (from - base) / HV_PAGE_BYTES; base + page * HV_PAGE_BYTES < to; page++) {
        uint64_t *word = &window->chunk.pages[page / 64], bit = UINT64_C(1) << page % 64;
        if (!(*word & bit))
            memset(window->bytes + page * HV_PAGE_BYTES, 0, HV_PAGE_BYTES);
        *word |= bit;
    }
}

void hv_window_erase(struct hv_window *window, struct hv_extent range)
{
    hv_addr from = MAX(range.start, window->range.start), to = MIN(range.end, window->range.end);
    if (from < to)
        memset(window->bytes + (from - window->range.start), 0, to - from);
}

/* Moves the window's pages to the start of its buffer. Returns their size in bytes. */
static size_t compact_pages(struct hv_window *window)
{
    size_t size_bytes = 0;
    for (struct hv_extent run = {}; hv_chunk_next_run(&window->chunk, &run);) {
        memmove(window->bytes + size_bytes, window->bytes + (run.start - window->range.start),
                run.end - run.start);
        size_bytes += run.end - run.start;
    }
    return size_bytes;
}

static void make_frame(void *data, unsigned worker, size_t index)
{
    struct batch *batch = data;
    struct compressor *compressor = &batch->writer->compressors[worker];
    if (!compressor->window)
        compressor->window = g_malloc(HV_CHUNK_BYTES);
    struct hv_extent range = batch->windows[index];
    struct hv_window window = {range, {range.start}, compressor->window};
    batch->fill(batch->data, worker, &window);
    size_t size_bytes = compact_pages(&window);
    if (range.start >= batch->writer->heap.start && range.start < batch->writer->heap.end)
        hv_hvs_pack_pointers((void *)window.bytes, size_bytes / 8, range.start);
    GBytes *frame =
        size_bytes ? hv_hvs_compress(&compressor->context, window.bytes, size_bytes, 0) : nullptr;
    batch->results[index] = (struct result){window.chunk, size_bytes, frame};
}

static struct hv_error *make_memory_error(void)
{
    return hv_error_new(HV_NO_MEMORY, "no memory to compress the snapshot");
}

static struct hv_error *write_batch(struct batch *batch, size_t window_count)
{
    struct hv_writer *writer = batch->writer;
    hv_parallel_for(writer->worker_count, window_count, make_frame, batch);
    bool is_complete = true;
    for (const struct result *result = batch->results; result < batch->results + window_count;
         result++) {
        g_autoptr(GBytes) frame = result->frame;
        is_complete &= frame || !result->size_bytes;
        if (frame) {
            hv_hvs_write_frame(&writer->output, frame);
            g_array_append_val(writer->catalog->chunks, result->chunk);
        }
    }
    if (ferror(writer->output.out))
        return hv_error_errno("cannot write the snapshot");
    return is_complete ? nullptr : make_memory_error();
}

struct hv_error *hv_writer_write_windows(struct hv_writer *writer, const GArray *windows,
                                         hv_fill_fn *fill, void *data)
{
    size_t batch_size = writer->worker_count * BATCH_WINDOWS_PER_WORKER;
    g_autofree struct result *results = g_new(struct result, batch_size);
    for (size_t written_count = 0; written_count < windows->len; written_count += batch_size) {
        HV_TRY(hv_monitor_report_progress(writer->monitor, "saving",
                                          (double)written_count / windows->len));
        struct batch batch = {writer, hv_extents_get(windows, written_count), results, fill, data};
        HV_TRY(write_batch(&batch, MIN(batch_size, windows->len - written_count)));
    }
    return nullptr;
}

struct selection_copy {
    struct hv_memory *memory;
    struct hv_memory_selection selection;
    gint has_read_failed; /* Set if part of the selection is unreadable. */
};

struct window_copy {
    struct selection_copy *copy;
    struct hv_window *window;
};

static void copy_range(void *data, hv_addr start, hv_addr end)
{
    const struct window_copy *destination = data;
    const void *bytes = hv_memory_get_bytes(destination->copy->memory, start, end - start);
    if (bytes)
        hv_window_copy(destination->window, start, end, bytes);
    else
        g_atomic_int_set(&destination->copy->has_read_failed, true);
}

static void fill_from_selection(void *data, unsigned, struct hv_window *window)
{
    struct window_copy destination = {data, window};
    const struct hv_memory_selection *selection = &destination.copy->selection;
    const GArray *zeroed = selection->zeroed, *extents = selection->extents;
    struct hv_extent range = window->range;
    HV_FOR_EACH_OVERLAP (i, zeroed, range.start, range.end)
        hv_window_cover(window, hv_extents_get(zeroed, i)->start, hv_extents_get(zeroed, i)->end);
    HV_FOR_EACH_OVERLAP (i, extents, range.start, range.end)
        copy_range(&destination, MAX(hv_extents_get(extents, i)->start, range.start),
                   MIN(hv_extents_get(extents, i)->end, range.end));
    if (selection->words)
        hv_word_set_visit_range(selection->words, range, copy_range, &destination);
    if (selection->holes)
        HV_FOR_EACH_OVERLAP (i, selection->holes, range.start, range.end)
            hv_window_erase(window, *hv_extents_get(selection->holes, i));
}

/* Returns windows that cover the pages of the disjoint `extents`. */
static GArray *make_windows(const GArray *regions, const GArray *extents)
{
    GArray *windows = hv_extents_new();
    struct hv_extent window = {};
    HV_EACH (const struct hv_extent, extent, extents) {
        hv_addr first_page = hv_extent_round(*extent, HV_PAGE_BYTES).start;
        HV_FOR_EACH_OVERLAP (i, regions, extent->start, extent->end) {
            const struct hv_extent *region = hv_extents_get(regions, i);
            while (window.end < MIN(extent->end, region->end)) {
                window.start = MAX(window.end, MAX(first_page, region->start));
                window.end = MIN(window.start + HV_CHUNK_BYTES, region->end);
                g_array_append_val(windows, window);
            }
        }
    }
    return windows;
}

struct hv_error *hv_writer_write_selection(struct hv_writer *writer, struct hv_memory *memory,
                                           struct hv_memory_selection selection)
{
    hv_extents_merge(selection.extents);
    HV_EACH (const struct hv_extent, extent, selection.extents) {
        struct hv_extent pages = hv_extent_round(*extent, HV_PAGE_BYTES);
        hv_extents_add(selection.zeroed, pages.start, pages.end);
    }
    hv_extents_merge(selection.zeroed);
    g_autoptr(GArray) windows = make_windows(writer->catalog->regions, selection.zeroed);
    struct selection_copy copy = {memory, selection};
    HV_TRY(hv_writer_write_windows(writer, windows, fill_from_selection, &copy));
    if (copy.has_read_failed)
        return hv_error_new(HV_FAULT, "target memory became unreadable during the save; try again");
    return nullptr;
}

/* Sorts `records` by address, and removes duplicates. */
static void sort_records(GArray *records)
{
    g_array_sort(records, hv_compare_keys);
    size_t record_bytes = g_array_get_element_size(records), unique_count = 0;
    for (size_t i = 0; i < records->len; i++) {
        const char *record = records->data + i * record_bytes;
        if (!unique_count ||
            hv_compare_keys(records->data + (unique_count - 1) * record_bytes, record))
            memmove(records->data + unique_count++ * record_bytes, record, record_bytes);
    }
    g_array_set_size(records, unique_count);
}

struct hv_error *hv_writer_finish(struct hv_writer *writer)
{
    struct hv_catalog *catalog = writer->catalog;
    hv_extents_merge(catalog->contents);
    sort_records(catalog->infos);
    sort_records(catalog->origins);
    sort_records(catalog->bindings);
    HV_EACH (const struct hv_info_record, record, catalog->infos)
        if (record->has_omitted_words)
            g_array_append_val(catalog->omitted_word_infos, record->addr);
    HV_EACH (const struct hv_catalog_origin, record, catalog->origins) {
        const struct hv_origin *origin = &record->origin;
        struct hv_catalog_span span = {record->addr, origin->column, origin->end_line,
                                       origin->end_column};
        if (origin->source == HV_ORIGIN_IPE && span.column)
            g_array_append_val(catalog->spans, span);
    }

    g_autoptr(GBytes) encoded = hv_catalog_encode(catalog);
    size_t size_bytes;
    const void *bytes = g_bytes_get_data(encoded, &size_bytes);
    if (size_bytes > HV_MAX_CATALOG_BYTES)
        return hv_error_new(HV_LIMIT, "the heap has too many blocks and roots for a snapshot; "
                                      "analyse it directly, or save part of it with --root");
    g_autoptr(GBytes) frame =
        hv_hvs_compress(&writer->compressors[0].context, bytes, size_bytes, writer->worker_count);
    if (!frame)
        return make_memory_error();
    hv_hvs_write_frame(&writer->output, frame);
    hv_hvs_end(&writer->output);
    return nullptr;
}
