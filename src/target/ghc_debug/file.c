/* Reads a ghc-debug snapshot: a sequence of requests, each followed by its reply. Replies have no
 * length field, so every kind must be parsed, including the unused ones. */
#include "base/limits.h"
#include "base/mapped_file.h"
#include "target/ghc_debug/ghc_debug.h"
#include "target/ghc_debug/store.h"

struct file {
    struct hv_debug_store store;
    GBytes *bytes;
    GArray *bitmaps; /* struct pending_bitmap */
    bool has_roots, is_loaded;
};

/* A bitmap is keyed by a frame or a function closure, but belongs to its info table, which can be
 * determined only once memory is mapped. */
struct pending_bitmap {
    hv_addr addr;
    struct hv_cursor bitmap;
};

/* Entries. */

static bool read_version(struct file *file, struct hv_cursor *cursor)
{
    /* The longer reply ends in a 1, where the next entry's length would have a 0. */
    const size_t long_reply_bytes = HV_DEBUG_VERSION_BYTES_0_6;
    bool is_long = hv_cursor_get_remaining(cursor) >= long_reply_bytes &&
                   cursor->data[cursor->offset + long_reply_bytes - 1];
    return hv_debug_parse_version(
        &file->store,
        hv_debug_read_slice(cursor, is_long ? long_reply_bytes : HV_DEBUG_VERSION_BYTES_0_3));
}

static bool read_roots(struct file *file, enum hv_root_kind kind, struct hv_cursor *cursor)
{
    uint64_t count = hv_cursor_read_be64(cursor);
    const void *list = hv_cursor_read(cursor, count, sizeof(hv_addr));
    return list &&
           hv_debug_parse_roots(&file->store, kind, hv_cursor_make(list, count * sizeof(hv_addr)));
}

static bool read_blocks(struct file *file, uint64_t count, struct hv_cursor *cursor)
{
    for (struct hv_debug_segment block; count > 0; count--) {
        if (!hv_debug_parse_block(cursor, &block))
            return false;
        block.bytes = hv_cursor_read(cursor, block.extent.end - block.extent.start, 1);
        g_array_append_val(file->store.blocks, block);
    }
    return true;
}

/* A character count, then UTF-8 characters, each of which encodes one byte of the name. */
static bool append_string(struct hv_cursor *cursor, GString *out)
{
    uint64_t count = hv_cursor_read_be64(cursor);
    if (count > HV_MAX_NAME_BYTES)
        return false;
    for (; count > 0; count--) {
        uint8_t byte = hv_cursor_read_u8(cursor);
        g_string_append_c(out, byte < 0x80 ? byte : byte << 6 | (hv_cursor_read_u8(cursor) & 0x3f));
    }
    return true;
}

static bool read_constructor(struct file *file, hv_addr info, struct hv_cursor *cursor)
{
    g_autoptr(GString) name = g_string_new(nullptr);
    for (const char *separator = ":."; *separator; separator++) {
        size_t previous_length = name->len;
        if (!append_string(cursor, name))
            return false;
        if (name->len > previous_length)
            g_string_append_c(name, *separator);
    }
    if (!append_string(cursor, name))
        return false;
    hv_debug_parse_constructor(&file->store, info, hv_cursor_make(name->str, name->len));
    return true;
}

static bool defer_bitmap(struct file *file, hv_addr addr, struct hv_cursor *cursor)
{
    struct pending_bitmap pending = {addr, hv_debug_read_blob(cursor)};
    g_array_append_val(file->bitmaps, pending);
    return pending.bitmap.size <= HV_MAX_FIELDS;
}

static bool skip_cost_centre(struct hv_cursor *cursor)
{
    hv_cursor_read_le64(cursor);
    for (int text = 0; text < 3; text++)
        hv_debug_read_blob(cursor);
    return hv_cursor_read(cursor, 4, sizeof(uint64_t));
}

/* Reads a request's address list, which in a snapshot has one element. */
static hv_addr read_single_address(struct hv_cursor *request)
{
    hv_cursor_read_be16(request);
    return hv_cursor_read_le64(request);
}

static bool read_reply(struct file *file, enum hv_debug_command command, struct hv_cursor *request,
                       struct hv_cursor *cursor)
{
    struct hv_debug_store *store = &file->store;
    switch (command) {
    case HV_DEBUG_VERSION:
        return read_version(file, cursor);
    case HV_DEBUG_ROOTS:
        file->has_roots = true;
        return read_roots(file, HV_ROOT_RUNTIME, cursor);
    case HV_DEBUG_SAVED:
        return read_roots(file, HV_ROOT_SAVED, cursor);
    case HV_DEBUG_CLOSURES:
        return hv_debug_parse_static(store, read_single_address(request),
                                     hv_debug_read_blob(cursor));
    case HV_DEBUG_INFO_TABLES:
        return hv_debug_parse_table(store, read_single_address(request),
                                    hv_debug_read_blob(cursor));
    case HV_DEBUG_CONSTRUCTOR:
        return read_constructor(file, hv_cursor_read_le64(request), cursor);
    case HV_DEBUG_LOCATION:
        return hv_debug_parse_location(store, hv_cursor_read_le64(request), cursor);
    case HV_DEBUG_FRAME_BITMAP: {
        hv_addr stack = hv_cursor_read_le64(request);
        return defer_bitmap(file, stack + hv_cursor_read_be32(request), cursor);
    }
    case HV_DEBUG_ARGUMENT_BITMAP:
        return defer_bitmap(file, hv_cursor_read_le64(request), cursor);
    case HV_DEBUG_BLOCKS:
        return read_blocks(file, hv_cursor_read_be64(cursor), cursor);
    case HV_DEBUG_BLOCK:
        return read_blocks(file, 1, cursor);
    case HV_DEBUG_SRT: /* Redundant with the info table. */
        return hv_cursor_read(cursor, hv_cursor_read_u8(cursor) != 0, sizeof(hv_addr));
    case HV_DEBUG_COST_CENTRE_STACK:
        return hv_cursor_read(cursor, 12, sizeof(uint64_t));
    case HV_DEBUG_COST_CENTRE:
        return skip_cost_centre(cursor);
    case HV_DEBUG_INDEX_TABLE:
        return hv_cursor_read(cursor, 1, 3 * sizeof(hv_addr) + 1);
    case HV_DEBUG_MAIN_STACK:
        return hv_cursor_read(cursor, 1, sizeof(hv_addr));
    default:
        return false;
    }
}

static struct hv_error *read_entry(struct file *file, struct hv_cursor *cursor)
{
    size_t offset = cursor->offset;
    struct hv_cursor request = hv_debug_read_blob(cursor);
    uint32_t command = hv_cursor_read_be32(&request);
    bool is_valid = read_reply(file, command, &request, cursor);
    if (cursor->overrun)
        return hv_error_new(HV_BAD_DATA,
                            "the entry at byte %zu runs past the end, so the file is truncated or "
                            "corrupt; copy it again or take a new one",
                            offset);
    if (!is_valid || request.overrun)
        return hv_error_new(HV_BAD_DATA,
                            "the entry at byte %zu (request %" PRIu32 ") is %s, so the file is "
                            "corrupt or comes from a ghc-debug after 0.7",
                            offset, command,
                            hv_debug_get_command_name(command) ? "malformed"
                                                               : "of an unknown kind");
    return nullptr;
}

static void resolve_bitmaps(struct file *file)
{
    struct hv_debug_store *store = &file->store;
    HV_EACH (struct pending_bitmap, pending, file->bitmaps) {
        const struct hv_debug_code *code = hv_debug_code_find_by_closure(store, pending->addr);
        hv_addr function;
        /* A RET_FUN frame contains a size, a function, and that function's arguments. */
        if (code && code->record.type == HV_RET_FUN &&
            hv_memory_read_word(store->source.memory, pending->addr + 2 * sizeof function,
                                &function))
            code = hv_debug_code_find_by_closure(store, function);
        if (code)
            hv_debug_parse_bitmap(store, code->record.addr, pending->bitmap);
    }
}

static struct hv_error *read_entries(struct file *file)
{
    size_t size_bytes;
    const void *bytes = g_bytes_get_data(file->bytes, &size_bytes);
    struct hv_cursor cursor = hv_cursor_make(bytes, size_bytes);
    uint32_t format = hv_cursor_read_be32(&cursor);
    if (format != 0)
        return hv_error_new(HV_UNSUPPORTED,
                            "it has format %" PRIu32 " of ghc-debug's snapshots, and heapvis reads "
                            "format 0 (ghc-debug 0.2 to 0.7)",
                            format);
    for (uint64_t count = hv_cursor_read_be64(&cursor); count > 0; count--)
        HV_TRY(read_entry(file, &cursor));
    if (hv_cursor_get_remaining(&cursor))
        return hv_error_new(HV_BAD_DATA, "it has trailing data after its last entry, at byte %zu",
                            cursor.offset);
    if (!file->has_roots)
        return hv_error_new(HV_BAD_DATA, "it has no roots; take it with ghc-debug's makeSnapshot");

    HV_TRY(hv_debug_map_heap(&file->store));
    HV_TRY(hv_debug_map_statics(&file->store));
    resolve_bitmaps(file);
    return nullptr;
}

/* The source. */

static void fetch_pages(void *data, struct hv_region *region, hv_addr start, hv_addr end, bool)
{
    const GArray *blocks = hv_debug_store_from_source(data)->blocks;
    if (!(region->flags & HV_REGION_HEAP))
        return;
    HV_FOR_EACH_OVERLAP (i, blocks, start, end) {
        const struct hv_debug_segment *block = &g_array_index(blocks, struct hv_debug_segment, i);
        struct hv_extent overlap = {MAX(start, block->extent.start), MIN(end, block->extent.end)};
        hv_debug_copy_segment(region,
                              &(struct hv_debug_segment){
                                  overlap, block->bytes + (overlap.start - block->extent.start)});
    }
}

static struct hv_error *load_heap(struct hv_source *source, unsigned worker_count)
{
    struct file *file = (struct file *)source;
    if (!file->is_loaded)
        HV_TRY(hv_debug_copy_blocks(&file->store, worker_count));
    file->is_loaded = true;
    return nullptr;
}

static void close_file(struct hv_source *source)
{
    struct file *file = (struct file *)source;
    hv_debug_store_close(&file->store);
    g_array_unref(file->bitmaps);
    g_bytes_unref(file->bytes);
}

static const struct hv_source_methods methods = {
    .close = close_file,
    .read_capture = hv_debug_read_capture,
    .get_info_record = hv_debug_get_info_record,
    .find_origin = hv_debug_find_origin,
    .load_heap = load_heap,
};

/* There is no magic number, but the file starts with four small numbers. */
bool hv_ghc_debug_has_magic(const void *header, size_t size_bytes)
{
    struct hv_cursor cursor = hv_cursor_make(header, size_bytes);
    uint32_t format = hv_cursor_read_be32(&cursor);
    uint64_t count = hv_cursor_read_be64(&cursor);
    uint32_t length = hv_cursor_read_be32(&cursor), command = hv_cursor_read_be32(&cursor);
    return format <= UINT8_MAX && count && count <= UINT32_MAX && length >= sizeof command &&
           length <= UINT8_MAX && command && command <= UINT8_MAX;
}

struct hv_error *hv_ghc_debug_open_file(const char *path, struct hv_source **out)
{
    GBytes *bytes;
    HV_TRY(hv_file_map(path, &bytes));
    struct file *file = hv_debug_store_new(sizeof *file, &methods, path, fetch_pages);
    HV_AUTO(hv_source) source = &file->store.source;
    file->bytes = bytes;
    file->bitmaps = g_array_new(false, false, sizeof(struct pending_bitmap));
    source->missing_data_reason =
        "a ghc-debug snapshot has only the info tables and static closures that "
        "ghc-debug's own walk reached, which misses the older parts of deep stacks";
    HV_TRY(hv_error_prefix(read_entries(file), "%s", path));
    *out = g_steal_pointer(&source);
    return nullptr;
}
