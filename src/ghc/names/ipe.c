/* Reads each format that rts/IPE.h has had.
 *
 * The compiler emits a node in .data for each Haskell module. The runtime links the nodes into a
 * list, which it drops at the program's first lookup, but the nodes remain. So they are found by
 * their structure, which also needs no symbols. */
#include "ghc/names/ipe.h"

#include "base/binary_search.h"
#include "base/cursor.h"
#include "base/limits.h"
#include "target/origin.h"

#include <zstd.h>

/* The string fields of an entry. */
enum field { CLOSURE_TYPE, TYPE, LABEL, MODULE, FILE_NAME, SPAN, FIELD_COUNT };

enum storage {
    STANDALONE, /* No nodes. An entry is an info pointer and pointers to strings. */
    INLINE,     /* Next, strings, count, and entries of an info pointer and string offsets. */
    DETACHED,   /* A node points to info pointers, entries and strings; zstd can compress the last
                   two. */
    STRIPPABLE, /* As DETACHED, but a node has an id after its link. Entries and strings each follow
                   a magic word, in a section that can be removed. */
};

constexpr uint64_t MAGIC_WORD = 0x4950450049504500;

static const struct format {
    unsigned version, patch; /* The first release that has it. */
    enum storage storage;
    unsigned entry_bytes;
    uint8_t offsets[FIELD_COUNT]; /* Within an entry; 0 for an absent field. */
} formats[] = {
    {902, 1, STANDALONE, 56, {16, 24, 32, 40, 0, 48}},
    {904, 3, INLINE, 32, {12, 16, 20, 24, 0, 28}},
    {906, 1, INLINE, 40, {12, 16, 20, 24, 28, 32}},
    {908, 1, DETACHED, 32, {4, 8, 12, 16, 20, 24}},
    {910, 1, DETACHED, 24, {0, 8, 12, 0, 16, 20}}, /* The node names the unit and the module. */
    {1000, 1, STRIPPABLE, 24, {0, 8, 12, 0, 16, 20}},
};

/* Entries or strings. */
struct buffer {
    hv_addr addr;
    uint64_t size_bytes;
    uint8_t *decompressed; /* Allocated on first use, if the node is compressed. */
};

struct node {
    struct buffer entries, strings;
    bool compressed;
    uint32_t unit, module; /* Offsets in `strings`. */
};

struct entry {
    hv_addr info;
    uint32_t node, index;
};

struct hv_ipe {
    struct hv_memory *memory;
    const struct format *format;
    struct hv_extent code, data;
    GArray *nodes;   /* struct node */
    GArray *entries; /* struct entry, sorted */
    GArray *extents; /* struct hv_extent: where the info pointers are stored. */
    uint64_t decompressed_bytes;
};

static bool is_within(struct hv_extent extent, hv_addr addr)
{
    return addr >= extent.start && addr < extent.end;
}

/* Reading entries. */

/* A zstd frame's compressed size is not recorded, but it is bounded, and ends within its mapping.
 */
static const uint8_t *decompress_buffer(struct hv_ipe *map, struct buffer *buffer)
{
    if (buffer->decompressed)
        return buffer->decompressed;
    const struct hv_region *region = hv_memory_find_region(map->memory, buffer->addr);
    if (!region || buffer->size_bytes > HV_MAX_IPE_BYTES - map->decompressed_bytes)
        return nullptr;
    map->decompressed_bytes += buffer->size_bytes;
    size_t available_bytes =
        MIN(region->end - buffer->addr, ZSTD_compressBound(buffer->size_bytes));
    const void *compressed =
        hv_memory_get_constant_bytes(map->memory, buffer->addr, available_bytes);
    size_t compressed_bytes =
        compressed ? ZSTD_findFrameCompressedSize(compressed, available_bytes) : 0;
    if (!compressed || ZSTD_isError(compressed_bytes))
        return nullptr;
    g_autofree uint8_t *bytes = g_try_malloc(buffer->size_bytes);
    if (bytes && ZSTD_decompress(bytes, buffer->size_bytes, compressed, compressed_bytes) ==
                     buffer->size_bytes)
        buffer->decompressed = g_steal_pointer(&bytes);
    return buffer->decompressed;
}

static const uint8_t *get_entry_bytes(struct hv_ipe *map, struct node *node, uint32_t index)
{
    uint64_t offset = (uint64_t)index * map->format->entry_bytes;
    if (!node->compressed)
        return hv_memory_get_constant_bytes(map->memory, node->entries.addr + offset,
                                            map->format->entry_bytes);
    const uint8_t *bytes = decompress_buffer(map, &node->entries);
    return bytes ? bytes + offset : nullptr;
}

static const char *get_node_string(struct hv_ipe *map, struct node *node, uint64_t offset)
{
    if (offset >= node->strings.size_bytes)
        return nullptr;
    if (!node->compressed)
        return hv_memory_get_string(map->memory, node->strings.addr + offset);
    const char *bytes = (const char *)decompress_buffer(map, &node->strings);
    return bytes && memchr(bytes + offset, 0, node->strings.size_bytes - offset) ? bytes + offset
                                                                                 : nullptr;
}

/* nullptr if it is empty or missing. */
static const char *get_entry_string(struct hv_ipe *map, struct node *node, uint32_t index,
                                    enum field field)
{
    struct hv_cursor cursor =
        hv_cursor_make(get_entry_bytes(map, node, index), map->format->entry_bytes);
    if (!cursor.data || !map->format->offsets[field])
        return nullptr;
    cursor.offset = map->format->offsets[field];
    const char *text =
        get_node_string(map, node,
                        map->format->storage == STANDALONE ? hv_cursor_read_le64(&cursor)
                                                           : hv_cursor_read_le32(&cursor));
    return text && *text ? text : nullptr;
}

static const char *copy_string(GStringChunk *strings, const char *text)
{
    return text ? g_string_chunk_insert_const(strings, text) : nullptr;
}

static void read_module(struct hv_ipe *map, struct node *node, uint32_t index,
                        GStringChunk *strings, struct hv_origin *out)
{
    if (!map->format->offsets[MODULE]) {
        out->package = copy_string(strings, get_node_string(map, node, node->unit));
        out->module = copy_string(strings, get_node_string(map, node, node->module));
        return;
    }
    const char *module = get_entry_string(map, node, index, MODULE);
    const char *colon =
        module ? strrchr(module, ':') : nullptr; /* After a unit, in some releases. */
    out->module = copy_string(strings, colon ? colon + 1 : module);
}

static void read_entry(struct hv_ipe *map, const struct entry *entry, GStringChunk *strings,
                       struct hv_origin *out)
{
    struct node *node = &g_array_index(map->nodes, struct node, entry->node);
    *out = (struct hv_origin){
        .source = HV_ORIGIN_IPE,
        .name = copy_string(strings, get_entry_string(map, node, entry->index, LABEL)),
        .type = copy_string(strings, get_entry_string(map, node, entry->index, TYPE)),
    };
    read_module(map, node, entry->index, strings, out);
    const char *file = get_entry_string(map, node, entry->index, FILE_NAME);
    const char *span = get_entry_string(map, node, entry->index, SPAN);
    g_autofree char *location = file ? g_strconcat(file, ":", span, nullptr) : g_strdup(span);
    hv_origin_set_span(out, strings, location);
}

/* Finding nodes. Each parser receives the words from `addr` to the end of the data, and returns how
 * many it consumed as a node. */

static void add_node(struct hv_ipe *map, const struct node *node, hv_addr infos_addr,
                     const uint64_t *infos, size_t stride_words, uint32_t count)
{
    hv_extents_add(map->extents, infos_addr, infos_addr + 8 * stride_words * count);
    for (uint32_t i = 0; i < count; i++) {
        struct entry entry = {infos[i * stride_words], map->nodes->len, i};
        g_array_append_val(map->entries, entry);
    }
    g_array_append_vals(map->nodes, node, 1);
}

/* Before 9.10.2, a closure type is a number in a string. No other data looks like that. */
static bool starts_with_closure_type(struct hv_ipe *map, struct node *node)
{
    const char *type = get_entry_string(map, node, 0, CLOSURE_TYPE);
    return type && g_ascii_string_to_unsigned(type, 10, 0, HV_TYPE_COUNT, nullptr, nullptr);
}

static size_t parse_standalone_entry(struct hv_ipe *map, hv_addr addr, const uint64_t *words,
                                     size_t remaining_words)
{
    size_t size_words = map->format->entry_bytes / 8;
    if (remaining_words < size_words || !is_within(map->code, words[0]))
        return 0;
    /* Strings are between the code and the data, which distinguishes entries from static
     * closures. */
    for (size_t i = 1; i < size_words; i++)
        if (!is_within((struct hv_extent){map->code.end, map->data.start}, words[i]) &&
            !is_within((struct hv_extent){1, map->code.start}, words[i]))
            return 0;
    struct node node = {.entries = {addr}, .strings = {0, UINT64_MAX}};
    if (!starts_with_closure_type(map, &node))
        return 0;
    add_node(map, &node, addr, words, size_words, 1);
    return size_words;
}

static size_t parse_inline_node(struct hv_ipe *map, hv_addr addr, const uint64_t *words,
                                size_t remaining_words)
{
    enum { NEXT, STRINGS, COUNT, ENTRIES };
    size_t stride_words = map->format->entry_bytes / 8;
    if (remaining_words <= ENTRIES || !words[COUNT] || words[COUNT] > UINT32_MAX ||
        words[COUNT] * stride_words > remaining_words - ENTRIES ||
        !is_within(map->code, words[ENTRIES]) ||
        !is_within(map->code, words[ENTRIES + (words[COUNT] - 1) * stride_words]))
        return 0;
    struct node node = {.entries = {addr + ENTRIES * sizeof *words},
                        .strings = {words[STRINGS], UINT32_MAX}};
    if (!starts_with_closure_type(map, &node))
        return 0;
    add_node(map, &node, node.entries.addr, words + ENTRIES, stride_words, words[COUNT]);
    return ENTRIES + words[COUNT] * stride_words;
}

/* Advances `buffer` past its magic word. False if it has none, as after the section is removed. */
static bool skip_magic_word(struct hv_ipe *map, struct buffer *buffer)
{
    const void *bytes = hv_memory_get_constant_bytes(map->memory, buffer->addr, sizeof MAGIC_WORD);
    buffer->addr += sizeof MAGIC_WORD;
    return bytes && memcmp(bytes, &MAGIC_WORD, sizeof MAGIC_WORD) == 0;
}

/* The link is not read, so a STRIPPABLE node is parsed from its id on. */
static size_t parse_detached_node(struct hv_ipe *map, const uint64_t *words, size_t remaining_words)
{
    enum { NEXT, COMPRESSED, COUNT, INFOS, ENTRIES, ENTRIES_BYTES, STRINGS, STRINGS_BYTES, NAMES };
    size_t size_words = map->format->offsets[MODULE] ? NAMES : NAMES + 1;
    if (remaining_words < size_words || words[COMPRESSED] > 1 ||
        !is_within(map->data, words[INFOS]))
        return 0;
    /* Real nodes share no info pointers, so the size of the data bounds the total. */
    uint64_t count = words[COUNT],
             max_count = (map->data.end - map->data.start) / 8 - map->entries->len;
    if (!count || count > max_count || words[ENTRIES_BYTES] != count * map->format->entry_bytes ||
        words[INFOS] % 8)
        return 0;
    const uint64_t *infos =
        hv_memory_get_constant_bytes(map->memory, words[INFOS], count * sizeof *infos);
    if (!infos || !is_within(map->code, infos[0]))
        return 0;
    struct node node = {
        .entries = {words[ENTRIES], words[ENTRIES_BYTES]},
        .strings = {words[STRINGS], words[STRINGS_BYTES]},
        .compressed = words[COMPRESSED],
        .unit = size_words > NAMES ? (uint32_t)words[NAMES] : 0,
        .module = size_words > NAMES ? words[NAMES] >> 32 : 0,
    };
    if (map->format->storage == STRIPPABLE &&
        !(skip_magic_word(map, &node.entries) && skip_magic_word(map, &node.strings)))
        return 0;
    add_node(map, &node, words[INFOS], infos, 1, count);
    return size_words;
}

static void find_nodes(struct hv_ipe *map, const void *data_bytes)
{
    hv_addr start = map->data.start;
    size_t count = start % 8 || (uintptr_t)data_bytes % 8 ? 0 : (map->data.end - start) / 8;
    const uint64_t *words = data_bytes || !count
                                ? data_bytes
                                : hv_memory_get_constant_bytes(map->memory, start, count * 8);
    for (size_t i = 0, consumed_words = 0; words && i < count; i += MAX(consumed_words, 1)) {
        if (map->format->storage == STANDALONE)
            consumed_words = parse_standalone_entry(map, start + i * 8, words + i, count - i);
        else if (map->format->storage == INLINE)
            consumed_words = parse_inline_node(map, start + i * 8, words + i, count - i);
        else
            consumed_words = parse_detached_node(map, words + i, count - i);
    }
}

struct hv_ipe *hv_ipe_scan(struct hv_memory *memory, const struct hv_build *build,
                           struct hv_extent code, struct hv_section data)
{
    struct hv_ipe *map = g_new(struct hv_ipe, 1);
    *map = (struct hv_ipe){
        .memory = memory,
        .code = code,
        .data = {data.start, data.end},
        .nodes = g_array_new(false, false, sizeof(struct node)),
        .entries = g_array_new(false, false, sizeof(struct entry)),
        .extents = hv_extents_new(),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (build->version > formats[i].version ||
            (build->version == formats[i].version && build->patch >= formats[i].patch))
            map->format = &formats[i];
    if (map->format)
        find_nodes(map, data.bytes);
    g_array_sort(map->entries, hv_compare_keys);
    hv_extents_merge(map->extents);
    return map;
}

void hv_ipe_free(struct hv_ipe *map)
{
    if (!map)
        return;
    HV_EACH (struct node, node, map->nodes) {
        g_free(node->entries.decompressed);
        g_free(node->strings.decompressed);
    }
    g_array_unref(map->nodes);
    g_array_unref(map->entries);
    g_array_unref(map->extents);
    g_free(map);
}

bool hv_ipe_contains(const struct hv_ipe *map, hv_addr addr)
{
    return hv_extents_contain(map->extents, addr, sizeof(uint64_t));
}

static const struct entry *find_entry_at_or_before(const struct hv_ipe *map, hv_addr addr)
{
    size_t rank = hv_find_upper_bound(map->entries, addr);
    return rank ? &g_array_index(map->entries, struct entry, rank - 1) : nullptr;
}

bool hv_ipe_find(struct hv_ipe *map, hv_addr info, GStringChunk *strings, struct hv_origin *out)
{
    const struct entry *entry = find_entry_at_or_before(map, info);
    if (!entry || entry->info != info)
        return false;
    struct hv_origin origin;
    read_entry(map, entry, strings, &origin);
    /* A runtime can have entries for its own code, which record only that it is Cmm. */
    if (origin.module && g_str_has_prefix(origin.module, "Cmm$"))
        return false;
    *out = origin;
    return true;
}

hv_addr hv_ipe_find_enclosing(const struct hv_ipe *map, hv_addr ip)
{
    const struct entry *entry = find_entry_at_or_before(map, ip);
    if (!entry || entry->info == ip)
        return entry ? ip : 0;
    const struct entry *last = &g_array_index(map->entries, struct entry, map->entries->len - 1);
    return entry < last && entry[1].node == entry->node ? entry->info : 0;
}
