#include "target/ghc_debug/fetch.h"

#include "base/limits.h"

constexpr size_t MAX_REPLY_BYTES = 16 << 20;
constexpr size_t MAX_ROOTS_BYTES = 1 << 30;
constexpr size_t SLAB_BYTES = 16 << 20;
constexpr size_t STAGING_MARGIN_BYTES = 128 << 20;
/* An info table takes two requests. */
constexpr size_t BATCH_SIZE = HV_STUB_MAX_QUEUED_REQUESTS / 2;

struct hv_debug_fetcher {
    struct hv_debug_store *store;
    struct hv_stub *stub;
    GHashTable *seen;           /* The addresses of static closures. */
    GArray *pending;            /* Those not yet requested. */
    GPtrArray *staging_regions; /* They contain those already received. */
};

struct hv_debug_fetcher *hv_debug_fetcher_new(struct hv_debug_store *store, struct hv_stub *stub)
{
    struct hv_debug_fetcher fetcher = {store, stub, g_hash_table_new(nullptr, nullptr),
                                       g_array_new(false, false, sizeof(hv_addr)),
                                       g_ptr_array_new()};
    return g_memdup2(&fetcher, sizeof fetcher);
}

void hv_debug_fetcher_free(struct hv_debug_fetcher *fetcher)
{
    for (size_t i = 0; i < fetcher->staging_regions->len; i++)
        hv_memory_remove(fetcher->store->source.memory, fetcher->staging_regions->pdata[i]);
    g_ptr_array_unref(fetcher->staging_regions);
    g_array_unref(fetcher->pending);
    g_hash_table_unref(fetcher->seen);
    g_free(fetcher);
}

static struct hv_cursor read_blob_reply(struct hv_stub *stub, enum hv_debug_command command)
{
    struct hv_cursor reply = hv_stub_read_reply(stub, command, MAX_REPLY_BYTES, nullptr);
    return hv_debug_read_blob(&reply);
}

/* Info tables. */

static bool is_constructor(const struct hv_debug_code *code)
{
    return hv_type_get_class(code->record.type) == HV_CLASS_CONSTRUCTOR;
}

/* Only the runtime's own constructors have no payload. One of them has no name either
 * (stg_dummy_ret, in rts/StgMiscClosures.cmm), and a request for its name crashes the stub. */
static bool may_lack_name(const struct hv_debug_code *code)
{
    return code->record.type == HV_CONSTR_NOCAF && !code->record.ptrs && !code->record.nptrs;
}

static bool is_known_to_have_name(const struct hv_debug_code *code)
{
    return is_constructor(code) && !may_lack_name(code);
}

static gboolean is_ap_stack(void *, void *code, void *)
{
    return ((const struct hv_debug_code *)code)->record.type == HV_AP_STACK;
}

/* stg_dummy_ret is used only as the function of an AP_STACK, and the others never are. If the
 * traversal reached `closure` through an AP_STACK, that info table is already known. */
static bool is_ap_stack_function(struct hv_debug_store *store, hv_addr closure)
{
    struct hv_memory *memory = store->source.memory;
    size_t function_offset =
        hv_debug_get_header_words(&store->source) + 2; /* After padding and a size. */
    if (!g_hash_table_find(store->codes, is_ap_stack, nullptr))
        return false;
    HV_EACH (const struct hv_block_group, group, store->groups) {
        const uint64_t *words = hv_memory_get_bytes(memory, group->start, group->used_bytes);
        for (size_t i = function_offset; words && i < group->used_bytes / sizeof *words; i++) {
            if (hv_untag(words[i]) != closure)
                continue;
            struct hv_debug_code *owner = hv_debug_code_find(store, words[i - function_offset]);
            if (owner && is_ap_stack(nullptr, owner, nullptr))
                return true;
        }
    }
    return false;
}

static void receive_name(struct hv_debug_fetcher *fetcher, hv_addr info)
{
    struct hv_cursor name = read_blob_reply(fetcher->stub, HV_DEBUG_CONSTRUCTOR);
    hv_debug_parse_constructor(fetcher->store, info, name);
    hv_stub_check_reply(fetcher->stub, name.size > 0);
}

static void receive_code(struct hv_debug_fetcher *fetcher, hv_addr info)
{
    struct hv_stub *stub = fetcher->stub;
    struct hv_cursor table = read_blob_reply(stub, HV_DEBUG_INFO_TABLES);
    if (!hv_debug_parse_table(fetcher->store, info, table)) {
        if (table.size == HV_DEBUG_PROFILED_TABLE_BYTES &&
            !(fetcher->store->source.build.ways & HV_WAY_PROFILED))
            hv_stub_fail(stub,
                         hv_error_new(HV_UNSUPPORTED, "a profiled program needs the stub of "
                                                      "ghc-debug 0.6 or later; or use --pid"));
        hv_stub_check_reply(stub, false);
    }
    struct hv_cursor location =
        hv_stub_read_reply(stub, HV_DEBUG_LOCATION, MAX_REPLY_BYTES, nullptr);
    hv_stub_check_reply(stub, hv_debug_parse_location(fetcher->store, info, &location));
}

/* Fetches up to BATCH_SIZE info tables, in two round trips. */
static void fetch_codes(struct hv_debug_fetcher *fetcher, const hv_addr *infos, size_t count)
{
    struct hv_stub *stub = fetcher->stub;
    const struct hv_debug_code *codes[BATCH_SIZE];
    size_t requested_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (infos[i] < HV_PAGE_BYTES || hv_debug_code_find(fetcher->store, infos[i]))
            continue;
        codes[requested_count++] = hv_debug_code_get(fetcher->store, infos[i]);
        hv_stub_queue_request(stub, HV_DEBUG_INFO_TABLES, infos[i], 0);
        hv_stub_queue_request(stub, HV_DEBUG_LOCATION, infos[i], 0);
    }
    for (size_t i = 0; i < requested_count; i++)
        receive_code(fetcher, codes[i]->record.addr);

    for (size_t i = 0; i < requested_count; i++)
        if (is_known_to_have_name(codes[i]))
            hv_stub_queue_request(stub, HV_DEBUG_CONSTRUCTOR, codes[i]->record.addr, 0);
    for (size_t i = 0; i < requested_count; i++)
        if (is_known_to_have_name(codes[i]))
            receive_name(fetcher, codes[i]->record.addr);
}

void hv_debug_fetch_code(struct hv_debug_fetcher *fetcher, hv_addr info, hv_addr referrer,
                         hv_addr stack)
{
    struct hv_stub *stub = fetcher->stub;
    fetch_codes(fetcher, &info, 1);
    struct hv_debug_code *code = hv_debug_code_find(fetcher->store, info);
    if (!code)
        return;
    if (code->record.type == HV_RET_BIG && !code->bitmap.bits && stack) {
        hv_stub_queue_request(stub, HV_DEBUG_FRAME_BITMAP, stack, referrer - stack);
        struct hv_cursor bitmap = read_blob_reply(stub, HV_DEBUG_FRAME_BITMAP);
        hv_stub_check_reply(stub, hv_debug_parse_bitmap(fetcher->store, info, bitmap));
    } else if (may_lack_name(code) && is_ap_stack_function(fetcher->store, referrer)) {
        code->constructor = "DUMMY_RET";
    } else if (may_lack_name(code)) {
        hv_stub_queue_request(stub, HV_DEBUG_CONSTRUCTOR, info, 0);
        receive_name(fetcher, info);
    }
}

void hv_debug_fetch_arguments(struct hv_debug_fetcher *fetcher, const struct hv_debug_code *code,
                              hv_addr function, uint16_t word_count)
{
    if (code->bitmap.bits && code->bitmap.size_words >= word_count)
        return;
    hv_stub_queue_request(fetcher->stub, HV_DEBUG_ARGUMENT_BITMAP, function, word_count);
    struct hv_cursor bitmap = read_blob_reply(fetcher->stub, HV_DEBUG_ARGUMENT_BITMAP);
    hv_stub_check_reply(fetcher->stub,
                        bitmap.size == word_count &&
                            hv_debug_parse_bitmap(fetcher->store, code->record.addr, bitmap));
}

/* Static closures. */

/* The traversal keeps pointers into static closures while it requests more, so their region cannot
 * be reallocated. They are stored in oversized regions until it ends. */
static struct hv_region *get_staging_region(struct hv_debug_fetcher *fetcher, hv_addr addr)
{
    struct hv_memory *memory = fetcher->store->source.memory;
    struct hv_region *region = hv_memory_find_region(memory, addr);
    if (region)
        return region;
    hv_addr page = addr / HV_PAGE_BYTES * HV_PAGE_BYTES;
    struct hv_region staging = {page - MIN(page, STAGING_MARGIN_BYTES), page + STAGING_MARGIN_BYTES,
                                HV_REGION_READ};
    for (size_t i = 0; i < memory->regions->len; i++) {
        const struct hv_region *other = memory->regions->pdata[i];
        if (other->end <= addr)
            staging.start = MAX(staging.start, other->end);
        else
            staging.end = MIN(staging.end, other->start);
    }
    struct hv_error *error = hv_memory_add(memory, &staging, &region);
    if (error)
        hv_stub_fail(fetcher->stub, error);
    else
        g_ptr_array_add(fetcher->staging_regions, region);
    return region;
}

static void enqueue_static(struct hv_debug_fetcher *fetcher, uint64_t pointer)
{
    hv_addr addr = hv_untag(pointer);
    /* An address in the heap's reservation, outside the received blocks, is missing, not static. */
    if (addr >= HV_PAGE_BYTES &&
        addr - fetcher->store->source.memory->heap->start >= HV_MAX_HEAP_BYTES &&
        g_hash_table_add(fetcher->seen, GSIZE_TO_POINTER(addr)))
        g_array_append_val(fetcher->pending, addr);
}

/* The traversal will reach a static closure's SRT, and the pointers of a constructor or a function.
 * Prefetching them lets many requests share a round trip. */
static void prefetch_references(struct hv_debug_fetcher *fetcher, struct hv_cursor closure)
{
    const struct hv_debug_code *code =
        hv_debug_code_find(fetcher->store, hv_cursor_read_le64(&closure));
    if (!code || !code->has_table)
        return;
    enqueue_static(fetcher, code->record.srt);
    if (!is_constructor(code) && code->record.type != HV_FUN_STATIC)
        return;
    hv_cursor_read(&closure, hv_debug_get_header_words(&fetcher->store->source) - 1,
                   sizeof(uint64_t));
    for (uint32_t i = 0; i < code->record.ptrs && !closure.overrun; i++)
        enqueue_static(fetcher, hv_cursor_read_le64(&closure));
}

static struct hv_cursor receive_static(struct hv_debug_fetcher *fetcher, hv_addr addr)
{
    struct hv_cursor closure = read_blob_reply(fetcher->stub, HV_DEBUG_CLOSURES);
    void *copy = g_memdup2(closure.data, closure.size);
    g_ptr_array_add(fetcher->store->allocations, copy);
    closure.data = copy;
    if (!hv_stub_check_reply(fetcher->stub, hv_debug_parse_static(fetcher->store, addr, closure)))
        return closure;
    struct hv_debug_segment segment = {{addr, addr + closure.size}, copy};
    struct hv_region *staging = get_staging_region(fetcher, addr);
    if (staging && segment.extent.end <= staging->end && !hv_debug_copy_segment(staging, &segment))
        hv_stub_fail(fetcher->stub,
                     hv_pages_make_error(staging->end - staging->start, "static closures"));
    return closure;
}

/* Fetches the last BATCH_SIZE or fewer pending closures, and their info tables. */
static void fetch_static_batch(struct hv_debug_fetcher *fetcher)
{
    GArray *pending = fetcher->pending;
    size_t count = MIN(pending->len, BATCH_SIZE);
    const hv_addr *addrs = &g_array_index(pending, hv_addr, pending->len - count);
    struct hv_cursor closures[BATCH_SIZE];
    hv_addr infos[BATCH_SIZE] = {};
    for (size_t i = 0; i < count; i++)
        hv_stub_queue_request(fetcher->stub, HV_DEBUG_CLOSURES, addrs[i], 0);
    for (size_t i = 0; i < count; i++) {
        struct hv_cursor header = closures[i] = receive_static(fetcher, addrs[i]);
        infos[i] = hv_cursor_read_le64(&header);
    }
    g_array_set_size(pending, pending->len - count);
    fetch_codes(fetcher, infos, count);
    for (size_t i = 0; i < count; i++)
        prefetch_references(fetcher, closures[i]);
}

void hv_debug_fetch_static(struct hv_debug_fetcher *fetcher, hv_addr addr)
{
    enqueue_static(fetcher, addr);
    while (fetcher->pending->len && !hv_stub_get_error(fetcher->stub))
        fetch_static_batch(fetcher);
}

/* Blocks. */

/* Blocks arrive in any order, so they are buffered here until the heap's bounds are known. */
struct arena {
    GPtrArray *slabs;
    uint8_t *next;
    size_t remaining_bytes;
};

static struct hv_error *reserve_bytes(struct arena *arena, size_t size_bytes)
{
    if (size_bytes <= arena->remaining_bytes)
        return nullptr;
    /* A slab that is spilled takes a file descriptor, so slabs grow. */
    size_bytes = MAX(size_bytes, SLAB_BYTES * (1 + arena->slabs->len / 8));
    arena->next = hv_pages_new(size_bytes, HV_PAGES_DENSE);
    if (!arena->next)
        return hv_pages_make_error(size_bytes, "the heap's copy");
    arena->remaining_bytes = size_bytes;
    g_ptr_array_add(arena->slabs, arena->next);
    return nullptr;
}

static void receive_blocks(struct hv_debug_fetcher *fetcher, enum hv_debug_command command,
                           hv_addr addr, struct arena *arena, GHashTable *seen)
{
    struct hv_stub *stub = fetcher->stub;
    hv_stub_queue_request(stub, command, addr, 0);
    hv_stub_begin_reply(stub, command);
    for (uint8_t header[HV_DEBUG_BLOCK_HEADER_BYTES];
         hv_stub_has_more(stub) && hv_stub_read(stub, header, sizeof header);) {
        struct hv_cursor cursor = hv_cursor_make(header, sizeof header);
        struct hv_debug_segment block;
        if (!hv_stub_check_reply(stub, hv_debug_parse_block(&cursor, &block)))
            return;
        size_t size_bytes = block.extent.end - block.extent.start;
        struct hv_error *error = reserve_bytes(arena, size_bytes);
        if (error ? !hv_stub_fail(stub, error) : !hv_stub_read(stub, arena->next, size_bytes))
            return;
        if (g_hash_table_add(seen, GSIZE_TO_POINTER(block.extent.start))) {
            block.bytes = arena->next;
            g_array_append_val(fetcher->store->blocks, block);
            arena->next += size_bytes;
            arena->remaining_bytes -= size_bytes;
        }
    }
}

/* The stub lists only the first group of a compact region. Each group starts with its own address,
 * the region's and the next group's (StgCompactNFDataBlock). They are inconsistent during an
 * import. */
static hv_addr get_next_compact_block(const struct hv_debug_segment *block)
{
    struct hv_cursor words = hv_cursor_make(block->bytes, HV_BLOCK_BYTES);
    hv_addr self = hv_cursor_read_le64(&words), owner = hv_cursor_read_le64(&words);
    hv_addr next = hv_cursor_read_le64(&words);
    return block->flags & HV_BLOCK_COMPACT && self == block->extent.start && owner ? next : 0;
}

static void fetch_blocks(struct hv_debug_fetcher *fetcher, unsigned worker_count)
{
    GArray *blocks = fetcher->store->blocks;
    g_autoptr(GPtrArray) slabs = g_ptr_array_new_with_free_func(hv_pages_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    struct arena arena = {slabs};
    receive_blocks(fetcher, HV_DEBUG_BLOCKS, 0, &arena, seen);
    for (size_t i = 0; i < blocks->len; i++) {
        hv_addr next = get_next_compact_block(&g_array_index(blocks, struct hv_debug_segment, i));
        if (next && !g_hash_table_contains(seen, GSIZE_TO_POINTER(next)))
            receive_blocks(fetcher, HV_DEBUG_BLOCK, next, &arena, seen);
    }
    if (hv_stub_get_error(fetcher->stub))
        return;
    struct hv_error *error = hv_debug_map_heap(fetcher->store);
    if (error || (error = hv_debug_copy_blocks(fetcher->store, worker_count)))
        hv_stub_fail(fetcher->stub, error);
}

static void fetch_roots(struct hv_debug_fetcher *fetcher, enum hv_debug_command command,
                        enum hv_root_kind kind)
{
    hv_stub_queue_request(fetcher->stub, command, 0, 0);
    struct hv_cursor addresses =
        hv_stub_read_reply(fetcher->stub, command, MAX_ROOTS_BYTES, nullptr);
    hv_stub_check_reply(fetcher->stub, hv_debug_parse_roots(fetcher->store, kind, addresses));
}

void hv_debug_fetch_heap(struct hv_debug_fetcher *fetcher, unsigned worker_count)
{
    fetch_roots(fetcher, HV_DEBUG_ROOTS, HV_ROOT_RUNTIME);
    fetch_roots(fetcher, HV_DEBUG_SAVED, HV_ROOT_SAVED);
    fetch_blocks(fetcher, worker_count);
    if (hv_stub_get_error(fetcher->stub))
        return;
    HV_EACH (const struct hv_root, root, fetcher->store->roots)
        enqueue_static(fetcher, root->addr);
}
