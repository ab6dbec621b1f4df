#include "profile/folded_writer.h"

/* stdio's own buffer would mean a system call for every few lines. */
constexpr size_t BATCH_BYTES = 64 << 10;

struct hv_folded_writer {
    FILE *out;
    GString *path; /* As long as the longest path so far. */
    GArray *ends;  /* size_t: by depth, where each frame of the path ends. */
    size_t batched_bytes;
    char batch[BATCH_BYTES];
};

struct hv_folded_writer *hv_folded_writer_new(FILE *out)
{
    struct hv_folded_writer *writer = g_new0(struct hv_folded_writer, 1);
    writer->out = out;
    writer->path = g_string_new(nullptr);
    writer->ends = g_array_new(false, false, sizeof(size_t));
    return writer;
}

static void flush_batch(struct hv_folded_writer *writer)
{
    fwrite(writer->batch, 1, writer->batched_bytes, writer->out);
    writer->batched_bytes = 0;
}

void hv_folded_writer_close(struct hv_folded_writer *writer)
{
    flush_batch(writer);
    g_string_free(writer->path, true);
    g_array_unref(writer->ends);
    g_free(writer);
}

HV_INLINE void append_bytes(struct hv_folded_writer *writer, const char *text, size_t size)
{
    if (size > BATCH_BYTES - writer->batched_bytes)
        flush_batch(writer);
    if (size > BATCH_BYTES) {
        fwrite(text, 1, size, writer->out);
        return;
    }
    memcpy(writer->batch + writer->batched_bytes, text, size);
    writer->batched_bytes += size;
}

void hv_folded_writer_add_frame(struct hv_folded_writer *writer, uint32_t depth, const char *name,
                                size_t name_length, uint64_t count)
{
    if (depth == writer->ends->len)
        g_array_set_size(writer->ends, depth + 1);
    size_t *name_end = &g_array_index(writer->ends, size_t, depth);
    size_t name_start = depth ? name_end[-1] + 1 : 0;
    *name_end = name_start + name_length;
    if (*name_end > writer->path->len)
        g_string_set_size(writer->path, *name_end);
    if (depth)
        writer->path->str[name_start - 1] = ';';
    memcpy(writer->path->str + name_start, name, name_length);
    if (count == 0)
        return;

    /* printf here would take a third of the time of folding. */
    char tail[sizeof " 18446744073709551615\n"], *end = tail + sizeof tail, *start = end;
    for (*--start = '\n'; count; count /= 10)
        *--start = (char)('0' + count % 10);
    *--start = ' ';
    append_bytes(writer, writer->path->str, *name_end);
    append_bytes(writer, start, end - start);
}
