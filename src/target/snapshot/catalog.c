/* A catalog is a list of sections, each an array of fixed-size records. One table describes the
 * records' fields, and drives both encoding and decoding. Fields can only be appended. */
#include "target/snapshot/catalog.h"

#include "base/cursor.h"
#include "base/limits.h"
#include "model/memory_usage.h"
#include "target/elf/build_ids.h"
#include "target/snapshot/container.h"

/* Numbers are stored verbatim, so these values are part of the format and must never change. */
static_assert(G_BYTE_ORDER == G_LITTLE_ENDIAN);
static_assert(HV_WAY_THREADED == 1 && HV_WAY_PROFILED == 2 && HV_WAY_DYNAMIC == 4 &&
              HV_WAY_DEBUG == 8);
static_assert(HV_REGION_READ == 1 && HV_REGION_WRITE == 2 && HV_REGION_EXECUTE == 4 &&
              HV_REGION_SHARED == 8 && HV_REGION_HEAP == 16);
static_assert(HV_BLOCK_FILLING == 1 << 16 && HV_BLOCK_RETAINED == 1 << 17);
static_assert(HV_ROOT_THREAD == 0 && HV_ROOT_STABLE == 1 && HV_ROOT_SPARK == 2 &&
              HV_ROOT_CAF == 3 && HV_ROOT_REGISTER == 4 && HV_ROOT_WEAK == 5 &&
              HV_ROOT_SAVED == 6 && HV_ROOT_NAMED == 7 && HV_ROOT_RUNTIME == 8);
static_assert(HV_ORIGIN_IPE == 1 && HV_ORIGIN_COST_CENTRE == 2 && HV_ORIGIN_DWARF == 3 &&
              HV_ORIGIN_SYMBOL == 4 && HV_ORIGIN_NEAR_SYMBOL == 5);

constexpr size_t TAG_BYTES = 4;
constexpr size_t MAX_FIELD_COUNT = 10;
constexpr uint32_t NO_BITS = UINT32_MAX;

enum field_kind {
    FIELD_END,
    FIELD_NUMBER,
    FIELD_FLAG,
    FIELD_STRING, /* An offset into the strings; 0 for none. */
    FIELD_BITMAP, /* A size, and an index into the bits or NO_BITS. */
};

struct field {
    enum field_kind kind;
    size_t offset, stored_bytes;
};

struct section {
    const char *tag;
    size_t array_offset, item_bytes;
    struct field fields[MAX_FIELD_COUNT];
};

// clang-format off
#define FIELD(kind, type, name, bytes) {kind, offsetof(struct type, name), bytes}
/* Fails to compile if the member's size differs from its size in the format. */
#define NUMBER(type, name, bytes) \
    FIELD(FIELD_NUMBER, type, name, \
          sizeof(char[sizeof(((struct type *)nullptr)->name) == (bytes) ? (bytes) : -1]))
#define FLAG(type, name) FIELD(FIELD_FLAG, type, name, 1)
#define STRING(type, name) FIELD(FIELD_STRING, type, name, 4)
#define BITMAP(type, name) FIELD(FIELD_BITMAP, type, name, 8)
#define SECTION(tag, array, type, ...) \
    {tag, offsetof(struct hv_catalog, array), sizeof(struct type), {__VA_ARGS__}}
#define ORIGINS(tag, array) SECTION(tag, array, hv_catalog_origin, \
    NUMBER(hv_catalog_origin, addr, 8), NUMBER(hv_catalog_origin, origin.source, 4), \
    STRING(hv_catalog_origin, origin.name), STRING(hv_catalog_origin, origin.module), \
    STRING(hv_catalog_origin, origin.package), STRING(hv_catalog_origin, origin.type), \
    STRING(hv_catalog_origin, origin.file), NUMBER(hv_catalog_origin, origin.line, 4))
// clang-format on

static const struct section sections[] = {
    SECTION("HEAP", summary, hv_catalog_summary, NUMBER(hv_catalog_summary, build.version, 4),
            NUMBER(hv_catalog_summary, build.patch, 4), NUMBER(hv_catalog_summary, build.ways, 4),
            NUMBER(hv_catalog_summary, collection_count, 8), FLAG(hv_catalog_summary, is_partial),
            STRING(hv_catalog_summary, missing_data_reason)),
    SECTION("REGN", regions, hv_region, NUMBER(hv_region, start, 8), NUMBER(hv_region, end, 8),
            NUMBER(hv_region, flags, 4)),
    SECTION("CHNK", chunks, hv_chunk, NUMBER(hv_chunk, start, 8), NUMBER(hv_chunk, pages, 32)),
    SECTION("CONT", contents, hv_extent, NUMBER(hv_extent, start, 8), NUMBER(hv_extent, end, 8)),
    SECTION("GRUP", groups, hv_block_group, NUMBER(hv_block_group, start, 8),
            NUMBER(hv_block_group, used_bytes, 8), NUMBER(hv_block_group, block_count, 4),
            NUMBER(hv_block_group, flags, 4), NUMBER(hv_block_group, generation, 2)),
    SECTION("ROOT", roots, hv_root, NUMBER(hv_root, kind, 4), NUMBER(hv_root, addr, 8),
            NUMBER(hv_root, number, 8), STRING(hv_root, name), STRING(hv_root, spec)),
    SECTION("INFO", infos, hv_info_record, NUMBER(hv_info_record, addr, 8),
            NUMBER(hv_info_record, type, 4), NUMBER(hv_info_record, ptrs, 4),
            NUMBER(hv_info_record, nptrs, 4), NUMBER(hv_info_record, tag, 4),
            NUMBER(hv_info_record, srt, 8), BITMAP(hv_info_record, bitmap),
            STRING(hv_info_record, constructor), FLAG(hv_info_record, nullary)),
    ORIGINS("ORIG", origins),
    ORIGINS("BIND", bindings),
    SECTION("prog", program, hv_catalog_program, STRING(hv_catalog_program, name),
            NUMBER(hv_catalog_program, capture_time_us, 8)),
    SECTION("bild", build_ids, hv_build_id, STRING(hv_build_id, module), STRING(hv_build_id, hex)),
    SECTION("ctor", constructor_names, hv_catalog_name, STRING(hv_catalog_name, text)),
    SECTION("cnst", constants, hv_catalog_address, NUMBER(hv_catalog_address, addr, 8)),
    SECTION("type", layout_text, hv_catalog_byte, NUMBER(hv_catalog_byte, value, 1)),
    SECTION("memo", memory_totals, hv_memory_totals, NUMBER(hv_memory_totals, bytes, 96),
            NUMBER(hv_memory_totals, known_rows, 4), FLAG(hv_memory_totals, is_resident),
            FLAG(hv_memory_totals, has_glibc_heap), NUMBER(hv_memory_totals, swapped_bytes, 8),
            NUMBER(hv_memory_totals, malloc_summary, 40),
            NUMBER(hv_memory_totals, compact_example, 8)),
    SECTION("mblk", megablocks, hv_megablock_usage, NUMBER(hv_megablock_usage, bytes, 28)),
    SECTION("frgn", allocations, hv_foreign_allocation, NUMBER(hv_foreign_allocation, owner, 8),
            NUMBER(hv_foreign_allocation, referrer, 8),
            NUMBER(hv_foreign_allocation, size_bytes, 8),
            NUMBER(hv_foreign_allocation, resident_bytes, 8),
            NUMBER(hv_foreign_allocation, slice_bytes, 8), STRING(hv_foreign_allocation, finalizer),
            FLAG(hv_foreign_allocation, is_size_exact)),
    SECTION("span", spans, hv_catalog_span, NUMBER(hv_catalog_span, addr, 8),
            NUMBER(hv_catalog_span, column, 4), NUMBER(hv_catalog_span, end_line, 4),
            NUMBER(hv_catalog_span, end_column, 4)),
    SECTION("OMIT", omitted_word_infos, hv_catalog_address, NUMBER(hv_catalog_address, addr, 8)),
    {},
};

static GArray **get_section_array(const struct hv_catalog *catalog, const struct section *section)
{
    return G_STRUCT_MEMBER_P(catalog, section->array_offset);
}

static size_t get_record_bytes(const struct section *section)
{
    size_t total_bytes = 0;
    for (const struct field *field = section->fields; field->kind; field++)
        total_bytes += field->stored_bytes;
    return total_bytes;
}

/* Whether the section's array has the same bytes in memory and in a file. */
static bool is_verbatim(const struct section *section)
{
    size_t offset = 0;
    for (const struct field *field = section->fields; field->kind; field++) {
        if (field->kind != FIELD_NUMBER || field->offset != offset)
            return false;
        offset += field->stored_bytes;
    }
    return offset == section->item_bytes;
}

static size_t get_bitmap_word_count(const struct hv_bitmap *bitmap)
{
    return ((size_t)bitmap->size_words + 63) / 64;
}

struct hv_catalog *hv_catalog_new(void)
{
    struct hv_catalog *catalog = g_new0(struct hv_catalog, 1);
    for (const struct section *section = sections; section->tag; section++)
        *get_section_array(catalog, section) = g_array_new(false, true, section->item_bytes);
    return catalog;
}

void hv_catalog_free(struct hv_catalog *catalog)
{
    if (!catalog)
        return;
    for (const struct section *section = sections; section->tag; section++)
        g_array_unref(*get_section_array(catalog, section));
    g_free(catalog->strings);
    g_free(catalog->bits);
    g_free(catalog);
}

void hv_catalog_add_origin(GArray *origins, hv_addr addr, const struct hv_origin *origin)
{
    if (origin)
        g_array_append_vals(origins, &(struct hv_catalog_origin){addr, *origin}, 1);
}

static bool has_page(const struct hv_chunk *chunk, size_t page)
{
    return chunk->pages[page / 64] >> page % 64 & 1;
}

bool hv_chunk_next_run(const struct hv_chunk *chunk, struct hv_extent *run)
{
    size_t first = run->end ? (run->end - chunk->start) / HV_SNAPSHOT_PAGE_BYTES : 0;
    while (first < HV_CHUNK_PAGES && !has_page(chunk, first))
        first++;
    size_t last = first;
    while (last < HV_CHUNK_PAGES && has_page(chunk, last))
        last++;
    if (first == last)
        return false;
    *run = (struct hv_extent){chunk->start + first * HV_SNAPSHOT_PAGE_BYTES,
                              chunk->start + last * HV_SNAPSHOT_PAGE_BYTES};
    return true;
}

/* Writing. */

struct encoder {
    GString *records, *strings, *bits;
    GHashTable *string_offsets;
};

static void write_le32(GString *out, uint32_t value)
{
    g_string_append_len(out, (const char *)&value, sizeof value);
}

static void write_section_header(GString *out, const char *tag, uint32_t record_bytes,
                                 uint64_t count)
{
    g_string_append_len(out, tag, TAG_BYTES);
    write_le32(out, record_bytes);
    g_string_append_len(out, (const char *)&count, sizeof count);
}

static uint32_t intern_string(struct encoder *encoder, const char *text)
{
    if (!text)
        return 0;
    size_t offset = GPOINTER_TO_SIZE(g_hash_table_lookup(encoder->string_offsets, text));
    if (!offset) {
        offset = encoder->strings->len;
        g_string_append_len(encoder->strings, text, strnlen(text, HV_MAX_NAME_BYTES));
        g_string_append_c(encoder->strings, '\0');
        g_hash_table_insert(encoder->string_offsets, (char *)text, GSIZE_TO_POINTER(offset));
    }
    return offset;
}

static void write_bitmap(struct encoder *encoder, const struct hv_bitmap *bitmap)
{
    write_le32(encoder->records, bitmap->size_words);
    write_le32(encoder->records, bitmap->bits ? encoder->bits->len / sizeof(uint64_t) : NO_BITS);
    if (bitmap->bits)
        g_string_append_len(encoder->bits, (const char *)bitmap->bits,
                            get_bitmap_word_count(bitmap) * sizeof(uint64_t));
}

static void write_record(struct encoder *encoder, const struct section *section, const char *item)
{
    for (const struct field *field = section->fields; field->kind; field++) {
        const void *value = item + field->offset;
        if (field->kind == FIELD_STRING)
            write_le32(encoder->records, intern_string(encoder, *(const char *const *)value));
        else if (field->kind == FIELD_BITMAP)
            write_bitmap(encoder, value);
        else
            g_string_append_len(encoder->records, value, field->stored_bytes);
    }
}

static void write_section(struct encoder *encoder, const struct section *section,
                          const GArray *items)
{
    write_section_header(encoder->records, section->tag, get_record_bytes(section), items->len);
    if (is_verbatim(section)) {
        g_string_append_len(encoder->records, items->data, items->len * section->item_bytes);
        return;
    }
    for (size_t i = 0; i < items->len; i++)
        write_record(encoder, section, items->data + i * section->item_bytes);
}

GBytes *hv_catalog_encode(const struct hv_catalog *catalog)
{
    g_autoptr(GString) records = g_string_new(nullptr);
    g_autoptr(GString) strings = g_string_new_len("", 1);
    g_autoptr(GString) bits = g_string_new(nullptr);
    g_autoptr(GHashTable) offsets = g_hash_table_new(g_str_hash, g_str_equal);
    struct encoder encoder = {records, strings, bits, offsets};
    for (const struct section *section = sections; section->tag; section++) {
        const GArray *items = *get_section_array(catalog, section);
        /* An older reader rejects a required section that it does not know, even an empty one. */
        if (items->len)
            write_section(&encoder, section, items);
    }

    g_autoptr(GString) start = g_string_new(nullptr);
    write_section_header(start, "STRS", 1, strings->len);
    g_string_append_len(start, strings->str, strings->len);
    write_section_header(start, "BITS", sizeof(uint64_t), bits->len / sizeof(uint64_t));
    g_string_append_len(start, bits->str, bits->len);
    g_string_prepend_len(records, start->str, start->len);
    return g_string_free_to_bytes(g_steal_pointer(&records));
}

/* Reading. */

struct decoder {
    struct hv_catalog *catalog;
    size_t string_bytes, bitmap_word_count;
};

/* An encoded section. */
struct stored_section {
    const char *tag;
    uint32_t record_bytes;
    uint64_t count;
    const uint8_t *records;
};

static bool read_string(const struct decoder *decoder, struct hv_cursor *record, const char **out)
{
    uint32_t offset = hv_cursor_read_le32(record);
    if (offset >= decoder->string_bytes)
        return false;
    *out = offset ? decoder->catalog->strings + offset : nullptr;
    size_t max_bytes = MIN(decoder->string_bytes - offset, HV_MAX_NAME_BYTES + 1);
    return !*out || memchr(*out, '\0', max_bytes);
}

static bool read_bitmap(const struct decoder *decoder, struct hv_cursor *record,
                        struct hv_bitmap *out)
{
    out->size_words = hv_cursor_read_le32(record);
    uint32_t index = hv_cursor_read_le32(record);
    if (index == NO_BITS)
        return true;
    if (!decoder->catalog->bits || index + get_bitmap_word_count(out) > decoder->bitmap_word_count)
        return false;
    out->bits = decoder->catalog->bits + index;
    return true;
}

static bool read_field(const struct decoder *decoder, struct hv_cursor *record,
                       const struct field *field, void *out)
{
    if (field->kind == FIELD_STRING)
        return read_string(decoder, record, out);
    if (field->kind == FIELD_BITMAP)
        return read_bitmap(decoder, record, out);
    if (field->kind == FIELD_FLAG)
        *(bool *)out = hv_cursor_read_u8(record) != 0;
    else
        memcpy(out, hv_cursor_read(record, 1, field->stored_bytes), field->stored_bytes);
    return true;
}

static bool read_records(const struct decoder *decoder, const struct section *section,
                         const struct stored_section *stored)
{
    GArray *items = *get_section_array(decoder->catalog, section);
    if (items->len || stored->record_bytes < get_record_bytes(section))
        return false;
    if (is_verbatim(section) && stored->record_bytes == section->item_bytes) {
        g_array_append_vals(items, stored->records, stored->count);
        return true;
    }
    g_array_set_size(items, stored->count);
    for (size_t i = 0; i < items->len; i++) {
        struct hv_cursor record =
            hv_cursor_make(stored->records + i * stored->record_bytes, stored->record_bytes);
        char *item = items->data + i * section->item_bytes;
        for (const struct field *field = section->fields; field->kind; field++)
            if (!read_field(decoder, &record, field, item + field->offset))
                return false;
    }
    return true;
}

static bool has_tag(const struct stored_section *stored, const char *tag)
{
    return memcmp(stored->tag, tag, TAG_BYTES) == 0;
}

static struct hv_error *read_section(struct decoder *decoder, const struct stored_section *stored)
{
    struct hv_catalog *catalog = decoder->catalog;
    size_t size_bytes = stored->count * stored->record_bytes;
    if (has_tag(stored, "STRS") && !catalog->strings) {
        catalog->strings = g_memdup2(stored->records, size_bytes);
        decoder->string_bytes = size_bytes;
        return nullptr;
    }
    if (has_tag(stored, "BITS") && !catalog->bits) {
        decoder->bitmap_word_count = size_bytes / sizeof(uint64_t);
        /* Never nullptr, so that an empty bitmap is still a known one. */
        catalog->bits = memcpy(g_malloc(size_bytes + 1), stored->records, size_bytes);
        return nullptr;
    }
    for (const struct section *section = sections; section->tag; section++) {
        if (has_tag(stored, section->tag))
            return read_records(decoder, section, stored)
                       ? nullptr
                       : hv_hvs_make_corruption_error("its section %s is malformed", section->tag);
    }
    if (g_ascii_islower(stored->tag[0]))
        return nullptr;
    return hv_error_new(HV_UNSUPPORTED,
                        "the snapshot has a section, '%.4s', that this heapvis does not know; use "
                        "a newer heapvis",
                        stored->tag);
}

struct hv_error *hv_catalog_decode(const void *bytes, size_t size_bytes, struct hv_catalog **out)
{
    HV_AUTO(hv_catalog) catalog = hv_catalog_new();
    struct decoder decoder = {catalog};
    struct hv_cursor cursor = hv_cursor_make(bytes, size_bytes);
    while (hv_cursor_get_remaining(&cursor)) {
        struct stored_section stored = {.tag = hv_cursor_read(&cursor, 1, TAG_BYTES)};
        stored.record_bytes = hv_cursor_read_le32(&cursor);
        stored.count = hv_cursor_read_le64(&cursor);
        if (stored.record_bytes)
            stored.records = hv_cursor_read(&cursor, stored.count, stored.record_bytes);
        if (!stored.records)
            return hv_hvs_make_corruption_error("its catalog ends in the middle of a section");
        HV_TRY(read_section(&decoder, &stored));
    }
    if (!catalog->summary || catalog->summary->len != 1)
        return hv_hvs_make_corruption_error("its catalog does not have exactly one HEAP record");
    *out = g_steal_pointer(&catalog);
    return nullptr;
}
