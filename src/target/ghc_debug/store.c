#include "target/ghc_debug/store.h"

#include "base/binary_search.h"
#include "base/limits.h"
#include "base/parallel.h"
#include "target/origin.h"

#include <stdckdint.h>

constexpr uint32_t LOCATION_FIELD_COUNT = 6;
/* The stub sends a CAF without the words that follow its header. */
constexpr size_t STATIC_SLACK_BYTES = 24;
constexpr hv_addr ADDRESS_LIMIT = UINT64_C(1) << 56;

void *hv_debug_store_new(size_t size_bytes, const struct hv_source_methods *methods,
                         const char *name, hv_fetch_fn *fetch)
{
    struct hv_debug_store *store = hv_source_new(size_bytes, methods, name, fetch);
    /* Only ghc-debug 0.2 reports no version. Its stub builds only with GHC 9.2, whose releases all
     * have the same closure layouts. */
    store->source.build = (struct hv_build){.version = 902, .patch = 1, .ways = HV_WAY_THREADED};
    store->source.capabilities = HV_CAP_FULL_HEAP;
    store->roots = g_array_new(false, false, sizeof(struct hv_root));
    store->groups = g_array_new(false, false, sizeof(struct hv_block_group));
    store->codes = g_hash_table_new_full(g_int64_hash, g_int64_equal, nullptr, g_free);
    store->blocks = g_array_new(false, false, sizeof(struct hv_debug_segment));
    store->statics = g_array_new(false, false, sizeof(struct hv_debug_segment));
    store->strings = g_string_chunk_new(HV_PAGE_BYTES);
    store->allocations = g_ptr_array_new_with_free_func(g_free);
    return store;
}

void hv_debug_store_close(struct hv_debug_store *store)
{
    g_array_unref(store->roots);
    g_array_unref(store->groups);
    g_hash_table_unref(store->codes);
    g_array_unref(store->blocks);
    g_array_unref(store->statics);
    g_string_chunk_free(store->strings);
    g_ptr_array_unref(store->allocations);
}

struct hv_debug_code *hv_debug_code_find(const struct hv_debug_store *store, hv_addr info)
{
    return g_hash_table_lookup(store->codes, &info);
}

struct hv_debug_code *hv_debug_code_find_by_closure(const struct hv_debug_store *store,
                                                    hv_addr closure)
{
    uint64_t info;
    return hv_memory_read_word(store->source.memory, hv_untag(closure), &info)
               ? hv_debug_code_find(store, info)
               : nullptr;
}

struct hv_debug_code *hv_debug_code_get(struct hv_debug_store *store, hv_addr info)
{
    struct hv_debug_code *code = hv_debug_code_find(store, info);
    if (!code) {
        code = g_new0(struct hv_debug_code, 1);
        code->record.addr = info;
        g_hash_table_insert(store->codes, &code->record.addr, code);
    }
    return code;
}

/* Replies. */

static bool record_way(struct hv_debug_store *store, bool is_profiled)
{
    unsigned *ways = &store->source.build.ways;
    if (store->is_way_known)
        return is_profiled == !!(*ways & HV_WAY_PROFILED);
    *ways |= is_profiled ? HV_WAY_PROFILED : 0;
    return store->is_way_known = true;
}

bool hv_debug_parse_version(struct hv_debug_store *store, struct hv_cursor reply)
{
    uint32_t version = hv_cursor_read_be32(&reply);
    if (reply.size == HV_DEBUG_VERSION_BYTES_0_2)
        return version == 0;
    store->source.build.version = version;
    store->source.build.patch = hv_cursor_read_be32(&reply);
    if (reply.size != HV_DEBUG_VERSION_BYTES_0_6)
        return reply.size == HV_DEBUG_VERSION_BYTES_0_3;
    bool is_profiled = hv_cursor_read_u8(&reply), tables_next_to_code = hv_cursor_read_u8(&reply);
    return tables_next_to_code && record_way(store, is_profiled);
}

bool hv_debug_parse_roots(struct hv_debug_store *store, enum hv_root_kind kind,
                          struct hv_cursor addresses)
{
    for (uint64_t number = 0; hv_cursor_get_remaining(&addresses) >= sizeof(hv_addr); number++) {
        struct hv_root root = {kind, hv_untag(hv_cursor_read_le64(&addresses)),
                               kind == HV_ROOT_SAVED ? number : 0};
        if (root.addr)
            g_array_append_val(store->roots, root);
    }
    return !addresses.overrun && !hv_cursor_get_remaining(&addresses);
}

bool hv_debug_parse_table(struct hv_debug_store *store, hv_addr info, struct hv_cursor table)
{
    if ((table.size != HV_STANDARD_TABLE_BYTES && table.size != HV_DEBUG_PROFILED_TABLE_BYTES) ||
        !record_way(store, table.size == HV_DEBUG_PROFILED_TABLE_BYTES))
        return false;
    struct hv_debug_code *code = hv_debug_code_get(store, info);
    code->has_table = hv_info_record_parse(info, table.data + table.size - HV_STANDARD_TABLE_BYTES,
                                           &code->record, &code->small_bits);
    code->record.addr = info;
    return code->has_table;
}

/* Returns a copy of `text`, truncated to HV_MAX_NAME_BYTES; nullptr if it is empty. */
static const char *store_text(struct hv_debug_store *store, struct hv_cursor text)
{
    return text.size ? g_string_chunk_insert_len(store->strings, (const char *)text.data,
                                                 MIN(text.size, HV_MAX_NAME_BYTES))
                     : nullptr;
}

void hv_debug_parse_constructor(struct hv_debug_store *store, hv_addr info, struct hv_cursor name)
{
    hv_debug_code_get(store, info)->constructor = store_text(store, name);
}

bool hv_debug_parse_bitmap(struct hv_debug_store *store, hv_addr info, struct hv_cursor bitmap)
{
    if (bitmap.overrun || bitmap.size > HV_MAX_FIELDS)
        return false;
    struct hv_debug_code *code = hv_debug_code_get(store, info);
    if (code->bitmap.bits && code->bitmap.size_words >= bitmap.size)
        return true;
    uint64_t *bits = g_new0(uint64_t, bitmap.size / 64 + 1);
    g_ptr_array_add(store->allocations, bits);
    for (size_t word = 0; word < bitmap.size; word++)
        bits[word / 64] |= (uint64_t)!bitmap.data[word] << word % 64;
    code->bitmap = (struct hv_bitmap){bitmap.size, bits};
    return true;
}

bool hv_debug_parse_location(struct hv_debug_store *store, hv_addr info, struct hv_cursor *reply)
{
    uint32_t count = hv_cursor_read_be32(reply);
    if (count != LOCATION_FIELD_COUNT)
        return count == 0 && !reply->overrun;
    hv_debug_read_blob(reply); /* The table's symbol. */
    hv_debug_read_blob(reply); /* The closure type. */
    struct hv_origin origin = {.source = HV_ORIGIN_IPE};
    origin.type = store_text(store, hv_debug_read_blob(reply));
    origin.name = store_text(store, hv_debug_read_blob(reply));
    origin.module = store_text(store, hv_debug_read_blob(reply));
    const char *span = store_text(store, hv_debug_read_blob(reply));
    if (span)
        hv_origin_set_span(&origin, store->strings, span);
    hv_debug_code_get(store, info)->origin = origin;
    return !reply->overrun;
}

bool hv_debug_parse_static(struct hv_debug_store *store, hv_addr addr, struct hv_cursor closure)
{
    struct hv_debug_segment segment = {{addr}, closure.data};
    if (!closure.size || (addr | closure.size) % sizeof(uint64_t) || addr >= ADDRESS_LIMIT ||
        ckd_add(&segment.extent.end, addr, closure.size))
        return false;
    g_array_append_val(store->statics, segment);
    return true;
}

bool hv_debug_parse_block(struct hv_cursor *reply, struct hv_debug_segment *out)
{
    uint16_t flags = hv_cursor_read_le16(reply);
    hv_addr start = hv_cursor_read_le64(reply);
    uint32_t size_bytes = hv_cursor_read_be32(reply);
    *out = (struct hv_debug_segment){{start, start + size_bytes}, nullptr, flags};
    return !reply->overrun && size_bytes && (start | size_bytes) % HV_BLOCK_BYTES == 0 &&
           start < ADDRESS_LIMIT;
}

/* Memory. */

/* The stub lists some blocks more than once. */
static void deduplicate_blocks(GArray *blocks)
{
    g_array_sort(blocks, hv_compare_keys);
    size_t count = 0;
    HV_EACH (struct hv_debug_segment, block, blocks)
        if (!count ||
            memcmp(hv_extents_get(blocks, count - 1), &block->extent, sizeof block->extent) != 0)
            g_array_index(blocks, struct hv_debug_segment, count++) = *block;
    g_array_set_size(blocks, count);
}

/* A saved object has a stable pointer, so it is also among the runtime's roots. */
static void deduplicate_roots(GArray *roots)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    HV_EACH (const struct hv_root, root, roots)
        if (root->kind == HV_ROOT_SAVED)
            g_hash_table_add(seen, GSIZE_TO_POINTER(root->addr));
    size_t count = 0;
    HV_EACH (const struct hv_root, root, roots)
        if (root->kind == HV_ROOT_SAVED || g_hash_table_add(seen, GSIZE_TO_POINTER(root->addr)))
            g_array_index(roots, struct hv_root, count++) = *root;
    g_array_set_size(roots, count);
}

/* A traversal's cost is proportional to the heap's span, and one corrupt byte in an address can
 * make that huge. A real heap has such gaps only after it has shrunk. */
static bool is_dense_enough(const GArray *blocks, struct hv_extent span)
{
    const uint64_t max_span_ratio = 1000, min_span_limit = UINT64_C(16) << 30;
    uint64_t total_bytes = 0;
    HV_EACH (const struct hv_debug_segment, block, blocks)
        total_bytes += block->extent.end - block->extent.start;
    uint64_t span_limit;
    return ckd_mul(&span_limit, max_span_ratio, total_bytes) ||
           span.end - span.start <= MAX(min_span_limit, span_limit);
}

struct hv_error *hv_debug_map_heap(struct hv_debug_store *store)
{
    GArray *blocks = store->blocks;
    deduplicate_roots(store->roots);
    deduplicate_blocks(blocks);
    if (!blocks->len)
        return hv_error_new(HV_BAD_DATA, "it has no heap blocks");
    struct hv_extent span = {hv_extents_get(blocks, 0)->start,
                             hv_extents_get(blocks, blocks->len - 1)->end};
    span = hv_extent_round(span, HV_MEGABLOCK_BYTES);
    if (!hv_extents_are_disjoint(blocks) || !is_dense_enough(blocks, span))
        return hv_error_new(HV_BAD_DATA,
                            "its blocks, from 0x%" PRIx64 " to 0x%" PRIx64
                            ", overlap or are too far apart to be a heap, so it is corrupt",
                            span.start, span.end);

    HV_EACH (struct hv_debug_segment, block, blocks) {
        if (block->flags & HV_BLOCK_NONMOVING)
            return hv_error_new(HV_UNSUPPORTED,
                                "the program uses the nonmoving collector, whose heap ghc-debug "
                                "does not send; run it without --nonmoving-gc");
        uint64_t size_bytes = block->extent.end - block->extent.start;
        struct hv_block_group group = {block->extent.start, size_bytes, size_bytes / HV_BLOCK_BYTES,
                                       block->flags, HV_NO_GENERATION};
        g_array_append_val(store->groups, group);
    }
    struct hv_region heap = {span.start, span.end,
                             HV_REGION_READ | HV_REGION_WRITE | HV_REGION_HEAP};
    return hv_memory_add(store->source.memory, &heap, &store->source.memory->heap);
}

bool hv_debug_copy_segment(struct hv_region *region, const struct hv_debug_segment *segment)
{
    struct hv_extent extent = segment->extent;
    uint8_t *local_copy = hv_region_get_local_copy(region, extent.start);
    if (!local_copy)
        return false;
    memcpy(local_copy, segment->bytes, extent.end - extent.start);
    if (!(region->flags & HV_REGION_HEAP))
        extent.end = MIN(extent.end + STATIC_SLACK_BYTES, region->end);
    hv_region_mark_present(region, extent.start, extent.end);
    return true;
}

static void copy_block(void *data, unsigned, size_t index)
{
    struct hv_debug_store *store = data;
    hv_debug_copy_segment(store->source.memory->heap,
                          &g_array_index(store->blocks, struct hv_debug_segment, index));
}

static void add_extents(GArray *extents, const GArray *segments)
{
    HV_EACH (struct hv_debug_segment, segment, segments)
        g_array_append_val(extents, segment->extent);
    hv_extents_merge(extents);
}

struct hv_error *hv_debug_copy_blocks(struct hv_debug_store *store, unsigned worker_count)
{
    g_autoptr(GArray) extents = hv_extents_new();
    add_extents(extents, store->blocks);
    HV_TRY(hv_region_prefault(store->source.memory->heap, extents, worker_count, INT64_MAX));
    hv_parallel_for(worker_count, store->blocks->len, copy_block, store);
    return nullptr;
}

struct hv_error *hv_debug_map_statics(struct hv_debug_store *store)
{
    struct hv_memory *memory = store->source.memory;
    g_autoptr(GArray) pages = hv_extents_new();
    for (size_t i = store->statics->len; i-- > 0;) {
        struct hv_extent extent = *hv_extents_get(store->statics, i);
        extent.end += STATIC_SLACK_BYTES;
        extent = hv_extent_round(extent, HV_PAGE_BYTES);
        if (extent.start < memory->heap->end && extent.end > memory->heap->start)
            g_array_remove_index_fast(store->statics, i);
        else
            g_array_append_val(pages, extent);
    }
    hv_extents_merge(pages);
    HV_EACH (struct hv_extent, extent, pages) {
        struct hv_region region = {extent->start, extent->end, HV_REGION_READ}, *added;
        HV_TRY(hv_memory_add(memory, &region, &added));
    }
    HV_EACH (struct hv_debug_segment, segment, store->statics)
        if (!hv_debug_copy_segment(hv_memory_find_region(memory, segment->extent.start), segment))
            return hv_pages_make_error(HV_PAGE_BYTES, "the static closures");

    memory->contents = hv_extents_new();
    add_extents(memory->contents, store->blocks);
    add_extents(memory->contents, store->statics);
    return nullptr;
}

/* Records. */

/* The libraries' constructors whose one word is an address. */
static bool is_address_constructor(const char *constructor)
{
    return g_str_has_suffix(constructor, ".Ptr.Ptr") ||
           g_str_has_suffix(constructor, ".Ptr.FunPtr") ||
           g_str_has_suffix(constructor, ".TrNameS");
}

/* A nullary constructor's info table counts a word that the closure lacks, so the stub sends the
 * info pointer of the next static closure in its place. Querying that word could crash the stub, so
 * it is classified by address: it points into the executable or, with shared libraries, into one of
 * those. */
static bool is_nullary(struct hv_source *source, const struct hv_info_record *record,
                       hv_addr referrer)
{
    const hv_addr min_code_addr = 0x400000, min_library_addr = UINT64_C(1) << 46;
    const struct hv_region *region = hv_memory_find_region(source->memory, referrer);
    size_t header_bytes = 8 * hv_debug_get_header_words(source);
    uint64_t word;
    if (record->type != HV_CONSTR_0_1 || !region || region->flags & HV_REGION_HEAP ||
        is_address_constructor(record->constructor) ||
        !hv_memory_read_word(source->memory, referrer + header_bytes, &word) || word % sizeof word)
        return false;
    if (referrer >= min_library_addr)
        return word >= min_library_addr && word < 2 * min_library_addr;
    return word > min_code_addr && word < referrer;
}

void hv_debug_read_capture(struct hv_source *source, struct hv_capture *capture)
{
    const struct hv_debug_store *store = hv_debug_store_from_source(source);
    hv_capture_assign(capture, store->roots, store->groups, 0);
}

bool hv_debug_get_info_record(struct hv_source *source, hv_addr info, hv_addr referrer, hv_addr,
                              struct hv_info_record *out)
{
    const struct hv_debug_code *code = hv_debug_code_find(hv_debug_store_from_source(source), info);
    if (!code || !code->has_table)
        return false;
    *out = code->record;
    if (hv_type_get_class(out->type) == HV_CLASS_CONSTRUCTOR) {
        if (!code->constructor)
            return false;
        out->constructor = code->constructor;
        out->nullary = is_nullary(source, out, referrer);
    } else if (out->type == HV_RET_BIG || hv_type_get_class(out->type) == HV_CLASS_FUNCTION) {
        out->bitmap = code->bitmap;
    }
    return out->type != HV_RET_BIG || out->bitmap.bits;
}

const struct hv_origin *hv_debug_find_origin(struct hv_source *source, hv_addr addr)
{
    const struct hv_debug_code *code = hv_debug_code_find(hv_debug_store_from_source(source), addr);
    return code && code->origin.source ? &code->origin : nullptr;
}
