/* Folds a report with no trie. A report is known to be valid only at its end, so its rows are
 * buffered and written afterwards. The buffer has each frame's name once, not once for each stack
 * that contains it, and so is smaller than the report. */
#include "base/page_allocator.h"
#include "profile/folded_writer.h"
#include "profile/readers/rounding.h"

/* A buffered row. The name of its frame follows it, so it may be unaligned. */
struct [[gnu::packed, gnu::may_alias]] row_header {
    uint32_t depth, name_length;
    uint64_t count;
};

/* Rows are stored in huge pages: faulting in small ones would add a tenth to the time of a fold. */
struct chunk {
    char *start, *end, *capacity_end;
};

struct row_buffer {
    const struct hv_profile_options *options;
    GArray *chunks;
    GString *name;         /* Scratch. */
    GPtrArray *remainders; /* struct row_header: the rows that are positive remainders. */
    uint64_t negative_sum; /* The magnitude of the other remainders. */
};

static void free_chunk(void *chunk)
{
    hv_pages_free(((struct chunk *)chunk)->start);
}

/* Returns nullptr if there is no memory. Each chunk is twice the size of the previous one. */
static struct row_header *allocate_row(struct row_buffer *buffer, size_t size_bytes)
{
    GArray *chunks = buffer->chunks;
    struct chunk *last =
        chunks->len ? &g_array_index(chunks, struct chunk, chunks->len - 1) : nullptr;
    if (last && size_bytes <= (size_t)(last->capacity_end - last->end)) {
        last->end += size_bytes;
        return (struct row_header *)(last->end - size_bytes);
    }
    size_t capacity = MAX(size_bytes, (size_t)HV_HUGE_PAGE_BYTES << chunks->len);
    char *start = hv_pages_new(capacity, HV_PAGES_DENSE);
    if (start)
        g_array_append_vals(chunks, &(struct chunk){start, start + size_bytes, start + capacity},
                            1);
    return (struct row_header *)start;
}

static struct hv_error *buffer_row(void *data, const struct hv_row *row)
{
    struct row_buffer *buffer = data;
    if (row->count < 0) {
        buffer->negative_sum -= row->count;
        return nullptr;
    }
    GString *name = buffer->name;
    name->len = 0;
    hv_row_append_annotated_name(row, buffer->options, name);
    struct row_header *header = allocate_row(buffer, sizeof *header + name->len);
    if (!header)
        return hv_pages_make_error((size_t)HV_HUGE_PAGE_BYTES << buffer->chunks->len,
                                   "the profile's rows");
    *header = (struct row_header){row->depth, name->len, row->count};
    memcpy(header + 1, name->str, name->len);
    if (row->is_remainder)
        g_ptr_array_add(buffer->remainders, header);
    return nullptr;
}

/* The report's own rows keep the counts that stackcollapse-ghc gives them, so only the positive
 * remainders can absorb the negative ones. */
static void absorb_negative_remainders(const struct row_buffer *buffer)
{
    g_autoptr(GArray) counts = g_array_new(false, false, sizeof(uint64_t));
    struct row_header **remainders = (struct row_header **)buffer->remainders->pdata;
    for (size_t i = 0; i < buffer->remainders->len; i++)
        g_array_append_vals(counts, &(uint64_t){remainders[i]->count}, 1);
    hv_counts_reduce(counts, buffer->negative_sum);
    for (size_t i = 0; i < counts->len; i++)
        remainders[i]->count = g_array_index(counts, uint64_t, i);
}

static void write_rows(const struct row_buffer *buffer, FILE *out)
{
    HV_AUTO(hv_folded_writer) writer = hv_folded_writer_new(out);
    HV_EACH (const struct chunk, chunk, buffer->chunks) {
        for (const char *next = chunk->start; next < chunk->end;) {
            const struct row_header *row = (const void *)next;
            const char *name = (const char *)(row + 1);
            hv_folded_writer_add_frame(writer, row->depth, name, row->name_length, row->count);
            next = name + row->name_length;
        }
    }
}

struct hv_error *hv_profile_fold(const struct hv_profile_options *user_options, FILE *out)
{
    struct hv_profile_options options = HV_OPTIONS_READ(hv_profile_options, user_options);
    HV_AUTO(hv_line_reader) input = nullptr;
    HV_TRY(hv_line_reader_open(options.path, &options.monitor, &input));
    g_autoptr(GArray) chunks = g_array_new(false, false, sizeof(struct chunk));
    g_array_set_clear_func(chunks, free_chunk);
    g_autoptr(GString) name = g_string_new(nullptr);
    g_autoptr(GPtrArray) remainders = g_ptr_array_new();
    struct row_buffer buffer = {&options, chunks, name, remainders};
    enum hv_measure measure = options.alloc ? HV_MEASURE_BYTES : HV_MEASURE_TICKS;
    HV_TRY(
        hv_row_reader_read(&(struct hv_row_reader){input, measure, buffer_row, .data = &buffer}));
    absorb_negative_remainders(&buffer);
    write_rows(&buffer, out);
    return nullptr;
}
