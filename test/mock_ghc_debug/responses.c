#include "test/mock_ghc_debug/responses.h"

#include "ghc/closure/stack.h"
#include "ghc/names/names.h"

#include <stdlib.h>

void abort_server(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(stderr, "the real stub would have crashed: %s\n", reason);
    _exit(EXIT_FAILURE);
}

void append_number(GString *out, uint64_t value, size_t size_bytes)
{
    while (size_bytes-- > 0)
        g_string_append_c(out, value >> 8 * size_bytes);
}

static void append_word(GString *out, uint64_t word)
{
    g_string_append_len(out, (const char *)&word, sizeof word);
}

static void append_blob(GString *out, const void *bytes, size_t size_bytes)
{
    append_number(out, size_bytes, 4);
    g_string_append_len(out, bytes, size_bytes);
}

static void append_text(GString *out, const char *text)
{
    append_blob(out, text ? text : "", text ? strlen(text) : 0);
}

static struct hv_source *get_source(const struct served_heap *heap)
{
    return heap->live->program->source;
}

static struct hv_closure load_closure(const struct served_heap *heap, hv_addr addr)
{
    struct hv_closure closure;
    if (hv_live_get_id(heap->live, addr) == HV_NO_ID ||
        hv_closure_load(heap->reader, addr, &closure))
        abort_server("0x%" PRIx64 " is not a live closure", addr);
    return closure;
}

static const struct hv_info *get_info(const struct served_heap *heap, hv_addr addr)
{
    const struct hv_info *info = hv_program_get_info(heap->live->program, addr, 0, 0);
    if (!info)
        abort_server("0x%" PRIx64 " is not an info pointer", addr);
    return info;
}

static void append_version(const struct served_heap *heap, GString *out)
{
    const struct hv_build *build = &get_source(heap)->build;
    size_t start = out->len;
    append_number(out, heap->version_bytes == HV_DEBUG_VERSION_BYTES_0_2 ? 0 : build->version, 4);
    append_number(out, build->patch, 4);
    append_number(out, !!(build->ways & HV_WAY_PROFILED), 1);
    append_number(out, 1, 1);
    g_string_truncate(out, start + heap->version_bytes);
}

static void append_list(const struct served_heap *heap, size_t count, GString *items, GString *out)
{
    if (heap->is_file)
        append_number(out, count, 8);
    g_string_append_len(out, items->str, items->len);
}

static void append_roots(const struct served_heap *heap, bool is_saved, GString *out)
{
    g_autoptr(GString) list = g_string_new(nullptr);
    HV_EACH (struct hv_root, root, heap->live->roots)
        if (is_saved == (root->kind == HV_ROOT_SAVED || root->kind == HV_ROOT_NAMED))
            append_word(list, root->addr | (!is_saved && !heap->is_file));
    append_list(heap, list->len / sizeof(hv_addr), list, out);
}

static void append_closure(const struct served_heap *heap, hv_addr addr, GString *out)
{
    struct hv_closure closure = load_closure(heap, addr);
    const struct hv_info *info = closure.info;
    uint64_t word_count = closure.size_words + info->record.nullary;
    if (info->record.type == HV_THUNK_STATIC || info->record.type == HV_IND_STATIC)
        word_count =
            heap->live->program->layout.header_words + (info->record.type == HV_IND_STATIC);
    append_blob(out, closure.words, 8 * word_count);
}

static void append_table(const struct served_heap *heap, const struct hv_info *info, GString *out)
{
    const struct hv_info_record *record = &info->record;
    uint64_t table[] = {0, 0, record->ptrs | (uint64_t)record->nptrs << 32, record->type};
    if (info->class == HV_CLASS_FRAME && record->type != HV_RET_BIG && record->bitmap.size_words)
        table[2] = record->bitmap.bits[0] << 6 | record->bitmap.size_words;
    if (record->srt || info->class == HV_CLASS_CONSTRUCTOR)
        table[3] |= (record->srt ? record->srt - record->addr : record->tag) << 32;
    size_t size_bytes = heap->live->program->layout.info_table_bytes;
    append_blob(out, (const char *)table + sizeof table - size_bytes, size_bytes);
}

static void append_bitmap(const struct hv_bitmap *bitmap, size_t word_count, GString *out)
{
    if (!bitmap->bits || word_count > bitmap->size_words)
        abort_server("there is no bitmap of %zu words", word_count);
    append_number(out, word_count, 4);
    for (size_t word = 0; word < word_count; word++)
        append_number(out, hv_bitmap_is_pointer(bitmap, word), 1);
}

static void append_frame_bitmap(const struct served_heap *heap, hv_addr frame, GString *out)
{
    uint64_t info = 0;
    hv_memory_read_word(get_source(heap)->memory, frame, &info);
    const struct hv_bitmap *bitmap = &get_info(heap, info)->record.bitmap;
    append_bitmap(bitmap, bitmap->size_words, out);
}

static void append_constructor(const struct served_heap *heap, const struct hv_info *info,
                               GString *out)
{
    if (info->class != HV_CLASS_CONSTRUCTOR)
        abort_server("0x%" PRIx64 " is not a constructor", info->record.addr);
    if (!heap->is_file && strcmp(info->name, "DUMMY_RET") == 0)
        abort_server("stg_dummy_ret has no name");
    if (!heap->is_file) {
        append_text(out, info->record.constructor);
        return;
    }
    const char *parts[] = {info->package, info->module, info->name};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        append_number(out, strlen(parts[i]), 8);
        for (const char *byte = parts[i]; *byte; byte++)
            g_string_append_unichar(out, (uint8_t)*byte);
    }
}

static void append_location(const struct served_heap *heap, hv_addr info, GString *out)
{
    const struct hv_origin *origin = hv_names_find_origin(heap->live->program->names, info, 0);
    bool has_location = origin && origin->source == HV_ORIGIN_IPE;
    append_number(out, has_location ? 6 : 0, 4);
    if (!has_location)
        return;
    g_autofree char *span =
        origin->file ? g_strdup_printf("%s:%u:1", origin->file, origin->line) : g_strdup(":");
    const char *fields[] = {"table_info", "1", origin->type, origin->name, origin->module, span};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        append_text(out, fields[i]);
}

static void append_block(const struct served_heap *heap, const struct hv_block_group *group,
                         GString *out)
{
    if (!group)
        abort_server("there is no such block");
    append_number(out, GUINT16_SWAP_LE_BE(group->flags), 2);
    append_word(out, group->start);
    const struct hv_reader *reader = heap->reader;
    append_blob(out, reader->heap + (group->start - reader->heap_start),
                (size_t)group->block_count * HV_BLOCK_BYTES);
}

/* Like the stub, this repeats some groups. Over the socket it omits all but the first group of a
 * compact region, whose header directly follows that group's three words. */
static void append_blocks(const struct served_heap *heap, GString *out)
{
    g_autoptr(GString) list = g_string_new(nullptr);
    size_t count = 0;
    HV_EACH (struct hv_block_group, group, heap->live->program->capture->groups) {
        uint64_t owner = 0;
        hv_memory_read_word(get_source(heap)->memory, group->start + 8, &owner);
        if (group->flags & HV_BLOCK_COMPACT && !heap->is_file && owner != group->start + 24)
            continue;
        for (int copy_count = count % 16 == 15 ? 2 : 1; copy_count > 0; copy_count--, count++)
            append_block(heap, group, list);
    }
    append_list(heap, count, list, out);
}

static hv_addr read_address(struct hv_cursor *arguments)
{
    hv_addr addr = hv_cursor_read_le64(arguments);
    if (arguments->overrun)
        abort_server("a request is too short");
    return addr;
}

bool append_response(const struct served_heap *heap, uint32_t command, struct hv_cursor arguments,
                     GString *out)
{
    switch (command) {
    case HV_DEBUG_VERSION:
        append_version(heap, out);
        break;
    case HV_DEBUG_ROOTS:
    case HV_DEBUG_SAVED:
        append_roots(heap, command == HV_DEBUG_SAVED, out);
        break;
    case HV_DEBUG_CLOSURES:
        for (int count = hv_cursor_read_be16(&arguments); count > 0; count--)
            append_closure(heap, read_address(&arguments), out);
        break;
    case HV_DEBUG_INFO_TABLES:
        for (int count = hv_cursor_read_be16(&arguments); count > 0; count--)
            append_table(heap, get_info(heap, read_address(&arguments)), out);
        break;
    case HV_DEBUG_FRAME_BITMAP: {
        hv_addr stack = read_address(&arguments);
        append_frame_bitmap(heap, stack + hv_cursor_read_be32(&arguments), out);
        break;
    }
    case HV_DEBUG_ARGUMENT_BITMAP: {
        const struct hv_info *info = load_closure(heap, read_address(&arguments)).info;
        append_bitmap(&info->record.bitmap, hv_cursor_read_be16(&arguments), out);
        break;
    }
    case HV_DEBUG_CONSTRUCTOR:
        append_constructor(heap, get_info(heap, read_address(&arguments)), out);
        break;
    case HV_DEBUG_LOCATION:
        append_location(heap, read_address(&arguments), out);
        break;
    case HV_DEBUG_BLOCKS:
        append_blocks(heap, out);
        break;
    case HV_DEBUG_BLOCK:
        append_block(
            heap,
            hv_block_groups_find(heap->live->program->capture->groups, read_address(&arguments)),
            out);
        break;
    default:
        return false;
    }
    if (arguments.overrun)
        abort_server("a request is too short");
    return true;
}

/* Snapshots. */

struct exporter {
    struct served_heap heap;
    GString *entries;
    uint64_t entry_count;
    GHashTable *infos; /* Those that have been added. */
};

static void add_entry(struct exporter *exporter, uint32_t command, hv_addr addr, uint32_t number)
{
    g_autoptr(GString) request = g_string_new(nullptr);
    append_number(request, command, 4);
    if (command == HV_DEBUG_CLOSURES || command == HV_DEBUG_INFO_TABLES)
        append_number(request, 1, 2);
    if (addr)
        append_word(request, addr);
    if (command == HV_DEBUG_FRAME_BITMAP || command == HV_DEBUG_ARGUMENT_BITMAP)
        append_number(request, number, command == HV_DEBUG_FRAME_BITMAP ? 4 : 2);
    append_blob(exporter->entries, request->str, request->len);
    append_response(&exporter->heap, command, hv_cursor_make(request->str + 4, request->len - 4),
                    exporter->entries);
    exporter->entry_count++;
}

static void add_info(struct exporter *exporter, const struct hv_info *info, hv_addr referrer)
{
    const struct hv_info_record *record = &info->record;
    if (!g_hash_table_add(exporter->infos, (void *)info))
        return;
    add_entry(exporter, HV_DEBUG_INFO_TABLES, record->addr, 0);
    add_entry(exporter, HV_DEBUG_LOCATION, record->addr, 0);
    if (info->class == HV_CLASS_CONSTRUCTOR)
        add_entry(exporter, HV_DEBUG_CONSTRUCTOR, record->addr, 0);
    else if (info->class == HV_CLASS_FUNCTION && record->bitmap.bits)
        add_entry(exporter, HV_DEBUG_ARGUMENT_BITMAP, referrer, record->bitmap.size_words);
    else if (record->bitmap.bits)
        add_entry(exporter, HV_DEBUG_FRAME_BITMAP, referrer, 0);
}

static void add_closure(struct exporter *exporter, hv_addr addr)
{
    struct hv_reader *reader = exporter->heap.reader;
    struct hv_closure closure = load_closure(&exporter->heap, addr);
    if (!hv_reader_is_in_heap(reader, addr))
        add_entry(exporter, HV_DEBUG_CLOSURES, addr, 0);
    add_info(exporter, closure.info, addr);
    if (closure.info->record.type != HV_STACK && closure.info->record.type != HV_AP_STACK)
        return;
    struct hv_frame_cursor frames = hv_frame_cursor_from_closure(reader, &closure);
    for (struct hv_frame frame; hv_frame_cursor_next(&frames, &frame);)
        add_info(exporter, frame.info, frame.addr);
}

GString *export_snapshot(struct served_heap heap)
{
    g_autoptr(GHashTable) infos = g_hash_table_new(nullptr, nullptr);
    heap.is_file = true;
    struct exporter exporter = {heap, g_string_new(nullptr), 0, infos};
    add_entry(&exporter, HV_DEBUG_ROOTS, 0, 0);
    if (heap.version_bytes != HV_DEBUG_VERSION_BYTES_0_2)
        add_entry(&exporter, HV_DEBUG_VERSION, 0, 0);
    add_entry(&exporter, HV_DEBUG_SAVED, 0, 0);
    add_entry(&exporter, HV_DEBUG_BLOCKS, 0, 0);
    for (size_t i = 0; i < hv_live_get_slice_count(heap.live, true); i++) {
        struct hv_slice slice = hv_live_get_slice(heap.live, i);
        uint32_t id;
        for (hv_addr addr; hv_slice_next(&slice, &id, &addr);)
            add_closure(&exporter, addr);
    }
    g_autoptr(GString) header = g_string_new(nullptr);
    append_number(header, 0, 4);
    append_number(header, exporter.entry_count, 8);
    return g_string_prepend_len(exporter.entries, header->str, header->len);
}
