#include "target/snapshot/reader.h"

#include "base/binary_search.h"
#include "base/limits.h"
#include "base/mapped_file.h"
#include "base/parallel.h"
#include "model/memory_usage.h"
#include "target/snapshot/catalog.h"
#include "target/snapshot/container.h"

#include <stdckdint.h>

/* A chunk, with its frame and its destination. */
struct stored_chunk {
    struct hv_extent span; /* From its first page to its last. */
    size_t size_bytes;
    const struct hv_chunk *chunk;
    struct hv_hvs_frame frame;
    struct hv_region *region;
    bool is_attempted;
};

/* One worker's decompression state. */
struct decompressor {
    ZSTD_DCtx *context;
    uint8_t *scratch;
    struct hv_error *error; /* Its first error. */
};

struct snapshot {
    struct hv_source source;
    GBytes *file;
    struct hv_catalog *catalog;
    GArray *chunks; /* struct stored_chunk, sorted. */
    struct decompressor decompressors[HV_MAX_WORKERS];
};

static struct snapshot *get_snapshot(struct hv_source *source)
{
    return (struct snapshot *)source;
}

/* Memory. */

static struct hv_error *decompress_chunk(struct decompressor *decompressor,
                                         const struct stored_chunk *stored)
{
    uint8_t *local_copy = hv_region_get_local_copy(stored->region, stored->span.start);
    if (!local_copy)
        return hv_pages_make_error(stored->region->end - stored->region->start,
                                   "the snapshot's memory");
    bool has_holes = stored->size_bytes != stored->span.end - stored->span.start;
    if (has_holes && !decompressor->scratch)
        decompressor->scratch = g_malloc(HV_CHUNK_BYTES);
    uint8_t *pages = has_holes ? decompressor->scratch : local_copy;
    HV_TRY(hv_hvs_decompress(&decompressor->context, &stored->frame, pages, stored->size_bytes));
    if (stored->region->flags & HV_REGION_HEAP)
        hv_hvs_unpack_pointers((void *)pages, stored->size_bytes / 8, stored->chunk->start);

    for (struct hv_extent run = {}; hv_chunk_next_run(stored->chunk, &run);) {
        if (has_holes)
            memcpy(local_copy + (run.start - stored->span.start), pages, run.end - run.start);
        pages += run.end - run.start;
        hv_region_mark_present(stored->region, run.start, run.end);
    }
    return nullptr;
}

static void load_chunk(void *data, unsigned worker, size_t index)
{
    struct snapshot *snapshot = data;
    struct decompressor *decompressor = &snapshot->decompressors[worker];
    struct stored_chunk *stored = &g_array_index(snapshot->chunks, struct stored_chunk, index);
    if (stored->is_attempted || decompressor->error)
        return;
    stored->is_attempted = true;
    decompressor->error = decompress_chunk(decompressor, stored);
}

static void fetch_pages(void *data, struct hv_region *, hv_addr start, hv_addr end, bool)
{
    struct snapshot *snapshot = data;
    HV_FOR_EACH_OVERLAP (i, snapshot->chunks, start, end)
        load_chunk(snapshot, 0, i);
}

static struct hv_error *get_deferred_error(struct hv_source *source)
{
    for (unsigned worker = 0; worker < HV_MAX_WORKERS; worker++) {
        const struct hv_error *error = get_snapshot(source)->decompressors[worker].error;
        if (error)
            return hv_error_new(hv_error_code(error), "%s: %s", source->name,
                                hv_error_message(error));
    }
    return nullptr;
}

/* Allocates memory for all chunks, so that workers only write to it. */
static struct hv_error *allocate_local_copies(struct snapshot *snapshot, unsigned worker_count)
{
    g_autoptr(GArray) extents = hv_extents_new();
    for (unsigned i = 0; i < snapshot->chunks->len; i++) {
        const struct stored_chunk *stored =
            &g_array_index(snapshot->chunks, struct stored_chunk, i);
        struct hv_region *region = stored->region;
        hv_extents_add(extents, stored->span.start, stored->span.end);
        if (i + 1 < snapshot->chunks->len && stored[1].region == region)
            continue;
        if (region->flags & HV_REGION_HEAP || hv_extents_sum_bytes(extents) >= HV_MEGABLOCK_BYTES)
            HV_TRY(hv_region_prefault(region, extents, worker_count, INT64_MAX));
        else if (!hv_region_get_local_copy(region, region->start))
            return hv_pages_make_error(region->end - region->start, "the snapshot's memory");
        g_array_set_size(extents, 0);
    }
    return nullptr;
}

static struct hv_error *load_heap(struct hv_source *source, unsigned worker_count)
{
    struct snapshot *snapshot = get_snapshot(source);
    HV_TRY(allocate_local_copies(snapshot, worker_count));
    hv_parallel_for(worker_count, snapshot->chunks->len, load_chunk, snapshot);
    return get_deferred_error(source);
}

/* Records. */

static void *find_record(GArray *records, hv_addr addr)
{
    guint index;
    if (!g_array_binary_search(records, &addr, hv_compare_keys, &index))
        return nullptr;
    return records->data + (size_t)index * g_array_get_element_size(records);
}

static bool get_info_record(struct hv_source *source, hv_addr info, hv_addr, hv_addr,
                            struct hv_info_record *out)
{
    const struct hv_info_record *record = find_record(get_snapshot(source)->catalog->infos, info);
    if (record)
        *out = *record;
    return record;
}

static const struct hv_origin *find_origin(struct hv_source *source, hv_addr addr)
{
    const struct hv_catalog *catalog = get_snapshot(source)->catalog;
    const struct hv_catalog_origin *found = find_record(catalog->origins, addr);
    if (!found)
        found = find_record(catalog->bindings, addr);
    return found ? &found->origin : nullptr;
}

static hv_addr find_binding(struct hv_source *source, const char *module, const char *name)
{
    HV_EACH (struct hv_catalog_origin, binding, get_snapshot(source)->catalog->bindings)
        if (g_strcmp0(binding->origin.name, name) == 0 &&
            g_strcmp0(binding->origin.module, module) == 0)
            return binding->addr;
    return 0;
}

static void close_snapshot(struct hv_source *source)
{
    struct snapshot *snapshot = get_snapshot(source);
    for (unsigned worker = 0; worker < HV_MAX_WORKERS; worker++) {
        ZSTD_freeDCtx(snapshot->decompressors[worker].context);
        g_free(snapshot->decompressors[worker].scratch);
        hv_error_free(snapshot->decompressors[worker].error);
    }
    g_array_unref(snapshot->chunks);
    hv_catalog_free(snapshot->catalog);
    g_bytes_unref(snapshot->file);
}

static void read_capture(struct hv_source *source, struct hv_capture *capture)
{
    const struct hv_catalog *catalog = ((struct snapshot *)source)->catalog;
    const struct hv_catalog_summary *summary = (const void *)catalog->summary->data;
    hv_capture_assign(capture, catalog->roots, catalog->groups, summary->collection_count);
}

static const struct hv_source_methods methods = {
    .close = close_snapshot,
    .read_capture = read_capture,
    .get_info_record = get_info_record,
    .find_origin = find_origin,
    .find_binding = find_binding,
    .load_heap = load_heap,
    .get_deferred_error = get_deferred_error,
};

/* Opening. Checksums detect accidental damage; these checks reject invalid values. */

static struct hv_error *read_catalog(struct snapshot *snapshot, const struct hv_hvs_frame *frame)
{
    uint64_t size_bytes = hv_hvs_get_content_bytes(frame);
    if (size_bytes > HV_MAX_CATALOG_BYTES)
        return hv_hvs_make_corruption_error("its catalog, at byte %zu, exceeds the size limit",
                                            frame->offset);
    /* Decoded records are up to 5 times larger. */
    HV_TRY(hv_pages_check_available(size_bytes * 5, "the snapshot's catalog"));
    HV_AUTO_PAGES void *bytes = hv_pages_new(size_bytes + 1, HV_PAGES_DENSE);
    if (!bytes)
        return hv_pages_make_error(size_bytes, "the snapshot's catalog");
    HV_TRY(hv_hvs_decompress(&snapshot->decompressors[0].context, frame, bytes, size_bytes));
    return hv_catalog_decode(bytes, size_bytes, &snapshot->catalog);
}

static struct hv_error *add_regions(struct snapshot *snapshot)
{
    struct hv_memory *memory = snapshot->source.memory;
    HV_EACH (struct hv_region, region, snapshot->catalog->regions)
        HV_TRY(hv_memory_add(memory, region, nullptr));
    const struct hv_region *heap = memory->heap;
    if (heap && (heap->start | heap->end) % HV_MEGABLOCK_BYTES)
        return hv_hvs_make_corruption_error("its heap region is not megablock-aligned");
    if (!hv_extents_are_disjoint(snapshot->catalog->contents))
        return hv_hvs_make_corruption_error("its buffers overlap");
    memory->contents = g_array_ref(snapshot->catalog->contents);
    return nullptr;
}

static bool locate_chunk(struct hv_memory *memory, struct stored_chunk *stored)
{
    if (stored->chunk->start % HV_SNAPSHOT_PAGE_BYTES ||
        stored->chunk->start >= UINT64_MAX - HV_CHUNK_BYTES)
        return false;
    for (struct hv_extent run = {}; hv_chunk_next_run(stored->chunk, &run);) {
        stored->span =
            (struct hv_extent){stored->size_bytes ? stored->span.start : run.start, run.end};
        stored->size_bytes += run.end - run.start;
    }
    stored->region = hv_memory_find_region(memory, stored->span.start);
    return stored->region && stored->span.end <= stored->region->end;
}

static struct hv_error *index_chunks(struct snapshot *snapshot, const GArray *frames)
{
    const GArray *records = snapshot->catalog->chunks;
    if (records->len != frames->len - 1)
        return hv_hvs_make_corruption_error("its catalog does not agree with its index");
    for (size_t i = 0; i < records->len; i++) {
        struct stored_chunk stored = {.chunk = &g_array_index(records, struct hv_chunk, i),
                                      .frame = g_array_index(frames, struct hv_hvs_frame, i)};
        if (!locate_chunk(snapshot->source.memory, &stored))
            return hv_hvs_make_corruption_error("the frame at byte %zu is outside every region",
                                                stored.frame.offset);
        g_array_append_val(snapshot->chunks, stored);
    }
    g_array_sort(snapshot->chunks, hv_compare_keys);
    return hv_extents_are_disjoint(snapshot->chunks)
               ? nullptr
               : hv_hvs_make_corruption_error("its chunks overlap");
}

static struct hv_error *check_groups(struct hv_source *source, const GArray *groups)
{
    const struct hv_region *heap = source->memory->heap;
    hv_addr previous_end = heap ? heap->start : 0;
    HV_EACH (struct hv_block_group, group, groups) {
        uint64_t size_bytes = (uint64_t)group->block_count * HV_BLOCK_BYTES;
        hv_addr end;
        if (!heap || group->start % HV_BLOCK_BYTES || group->start < previous_end ||
            group->start >= heap->end || ckd_add(&end, group->start, size_bytes) ||
            end > heap->end || group->used_bytes > size_bytes)
            return hv_hvs_make_corruption_error("the block group at 0x%" PRIx64 " is invalid",
                                                group->start);
        previous_end = end;
    }
    return nullptr;
}

static struct hv_error *check_roots(const GArray *roots)
{
    HV_EACH (struct hv_root, root, roots) {
        if (root->kind >= HV_ROOT_KIND_COUNT || root->addr % sizeof(uint64_t) ||
            (root->kind == HV_ROOT_NAMED && !(root->name && root->spec)))
            return hv_hvs_make_corruption_error("its root at 0x%" PRIx64 " is invalid", root->addr);
        root->name = hv_string_intern(root->name);
        root->spec = hv_string_intern(root->spec);
    }
    return nullptr;
}

static struct hv_error *set_constructor_names(struct hv_source *source, const GArray *names)
{
    HV_EACH (const struct hv_catalog_name, name, names)
        if (!name->text || !g_utf8_validate(name->text, -1, nullptr))
            return hv_hvs_make_corruption_error(
                "a constructor name in its section ctor is not UTF-8");
    source->constructor_names = names;
    return nullptr;
}

static void restore_spans(struct hv_catalog *catalog)
{
    HV_EACH (const struct hv_catalog_span, span, catalog->spans) {
        struct hv_catalog_origin *record = find_record(catalog->origins, span->addr);
        if (record) {
            record->origin.column = span->column;
            record->origin.end_line = span->end_line;
            record->origin.end_column = span->end_column;
        }
    }
}

static struct hv_error *mark_omitted_words(struct hv_catalog *catalog)
{
    HV_EACH (const hv_addr, addr, catalog->omitted_word_infos) {
        struct hv_info_record *record = find_record(catalog->infos, *addr);
        if (!record)
            return hv_hvs_make_corruption_error(
                "its section OMIT lists 0x%" PRIx64 ", which is not an info pointer", *addr);
        record->has_omitted_words = true;
    }
    return nullptr;
}

/* No process has this many bytes or chunks, and a sum of such numbers cannot overflow. */
static bool is_valid_amount(uint64_t amount)
{
    return amount < UINT64_C(1) << 56;
}

static bool are_totals_valid(const struct hv_memory_totals *totals)
{
    const struct hv_malloc_summary *chunks = &totals->malloc_summary;
    uint64_t bits = totals->swapped_bytes | chunks->used_count | chunks->used_bytes |
                    chunks->free_bytes | chunks->common_size | chunks->common_count;
    for (enum hv_memory_row row = 0; row < HV_MEMORY_ROW_COUNT; row++)
        bits |= totals->bytes[row];
    return is_valid_amount(bits);
}

static struct hv_error *set_memory_usage(struct hv_source *source, const struct hv_catalog *catalog)
{
    if (!catalog->memory_totals->len)
        return nullptr;
    if (!are_totals_valid((const void *)catalog->memory_totals->data))
        return hv_hvs_make_corruption_error("a size in its section memo is out of range");
    uint64_t size_bytes = 0, slice_bytes = 0;
    HV_EACH (struct hv_foreign_allocation, allocation, catalog->allocations) {
        size_bytes += allocation->size_bytes;
        slice_bytes += allocation->slice_bytes;
        if (!is_valid_amount(allocation->size_bytes | allocation->slice_bytes | size_bytes |
                             slice_bytes) ||
            allocation->resident_bytes > allocation->size_bytes)
            return hv_hvs_make_corruption_error("a size in its section frgn is out of range");
    }
    source->saved_memory_totals = catalog->memory_totals;
    source->saved_megablocks = catalog->megablocks;
    source->saved_allocations = catalog->allocations;
    return nullptr;
}

/* In a heap that was read through ghc-debug, no block group has a generation. In any other heap at
 * least the nursery has one. */
static unsigned decode_capabilities(const struct hv_catalog *catalog,
                                    const struct hv_catalog_summary *summary)
{
    bool has_generations = !catalog->groups->len;
    HV_EACH (const struct hv_block_group, group, catalog->groups)
        has_generations |= group->generation != HV_NO_GENERATION;
    return (summary->is_partial ? 0 : HV_CAP_FULL_HEAP) |
           (has_generations ? HV_CAP_GC_STATE | HV_CAP_ROOT_KINDS : 0);
}

static struct hv_error *read_snapshot(struct snapshot *snapshot)
{
    size_t size_bytes;
    const void *bytes = g_bytes_get_data(snapshot->file, &size_bytes);
    g_autoptr(GArray) frames = nullptr;
    HV_TRY(hv_hvs_split(bytes, size_bytes, &frames));
    HV_TRY(read_catalog(snapshot, &g_array_index(frames, struct hv_hvs_frame, frames->len - 1)));

    struct hv_source *source = &snapshot->source;
    const struct hv_catalog *catalog = snapshot->catalog;
    const struct hv_catalog_summary *summary = (const void *)catalog->summary->data;
    source->build = summary->build;
    source->capabilities = decode_capabilities(catalog, summary);
    source->missing_data_reason = summary->missing_data_reason;
    source->build_ids = catalog->build_ids;
    source->constants = catalog->constants;
    source->layout_text = catalog->layout_text;
    source->saved_roots = catalog->roots;
    if (catalog->program->len) {
        const struct hv_catalog_program *program = (const void *)catalog->program->data;
        source->program_name = g_strdup(program->name);
        source->capture_time_us = program->capture_time_us;
    }
    restore_spans(snapshot->catalog);
    HV_TRY(mark_omitted_words(snapshot->catalog));
    HV_TRY(set_constructor_names(source, catalog->constructor_names));
    HV_TRY(set_memory_usage(source, catalog));
    HV_TRY(add_regions(snapshot));
    HV_TRY(index_chunks(snapshot, frames));
    HV_TRY(check_groups(source, catalog->groups));
    return check_roots(catalog->roots);
}

bool hv_snapshot_has_magic(const void *header, size_t size_bytes)
{
    return hv_hvs_has_header(header, size_bytes);
}

struct hv_error *hv_snapshot_open(const char *path, struct hv_source **out)
{
    GBytes *file;
    HV_TRY(hv_file_map(path, &file));
    struct snapshot *snapshot = hv_source_new(sizeof *snapshot, &methods, path, fetch_pages);
    HV_AUTO(hv_source) source = &snapshot->source;
    snapshot->file = file;
    snapshot->chunks = g_array_new(false, false, sizeof(struct stored_chunk));
    HV_TRY(hv_error_prefix(read_snapshot(snapshot), "%s", path));
    *out = g_steal_pointer(&source);
    return nullptr;
}
