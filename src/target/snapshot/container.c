#include "target/snapshot/container.h"

#include "base/cursor.h"

constexpr uint32_t FORMAT_VERSION = 1;
constexpr uint32_t INDEX_MAGIC = ZSTD_MAGIC_SKIPPABLE_START + 9;
constexpr int COMPRESSION_LEVEL = 1;

/* A skippable frame of 12 bytes: the name, with its NUL, and then the version. */
static const char FILE_HEADER[] = "\x58\x2a\x4d\x18\x0c\0\0\0heapvis";
static const char FILE_TRAILER[] = "hvs end";

GBytes *hv_hvs_compress(ZSTD_CCtx **context, const void *bytes, size_t size_bytes,
                        unsigned thread_count)
{
    if (!*context && !(*context = ZSTD_createCCtx()))
        return nullptr;
    ZSTD_CCtx_setParameter(*context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(*context, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(*context, ZSTD_c_nbWorkers, (int)thread_count);
    size_t capacity = ZSTD_compressBound(size_bytes);
    g_autofree void *frame = g_try_malloc(capacity);
    if (!frame)
        return nullptr;
    size_t frame_bytes = ZSTD_compress2(*context, frame, capacity, bytes, size_bytes);
    return ZSTD_isError(frame_bytes) ? nullptr : g_bytes_new(frame, frame_bytes);
}

/* A word is treated as a pointer if its upper half equals that of `addr`. Only its lower half
 * changes, so the transform is reversible for any word. Masks avoid an unpredictable branch. */
static uint32_t get_pointer_mask(uint64_t word, hv_addr addr)
{
    return -(uint32_t)(word >> 32 == addr >> 32);
}

static uint64_t replace_lower_half(uint64_t word, uint32_t half)
{
    return word >> 32 << 32 | half;
}

void hv_hvs_pack_pointers(uint64_t *words, size_t word_count, hv_addr addr)
{
    uint32_t previous = 0;
    for (size_t i = 0; i < word_count; i++) {
        uint32_t mask = get_pointer_mask(words[i], addr), half = (uint32_t)words[i];
        words[i] = replace_lower_half(words[i], half - (previous & mask));
        previous = (previous & ~mask) | (half & mask);
    }
}

void hv_hvs_unpack_pointers(uint64_t *words, size_t word_count, hv_addr addr)
{
    uint32_t previous = 0;
    for (size_t i = 0; i < word_count; i++) {
        uint32_t mask = get_pointer_mask(words[i], addr), half = (uint32_t)words[i];
        words[i] = replace_lower_half(words[i], half + (previous & mask));
        previous += half & mask;
    }
}

static void write_le32(FILE *out, uint32_t value)
{
    fwrite(&(uint32_t){htole32(value)}, sizeof value, 1, out);
}

struct hv_hvs_output hv_hvs_begin(FILE *out)
{
    fwrite(FILE_HEADER, sizeof FILE_HEADER, 1, out);
    write_le32(out, FORMAT_VERSION);
    return (struct hv_hvs_output){out, g_array_new(false, false, sizeof(uint32_t))};
}

void hv_hvs_write_frame(struct hv_hvs_output *output, GBytes *frame)
{
    uint32_t size_bytes = g_bytes_get_size(frame);
    fwrite(g_bytes_get_data(frame, nullptr), size_bytes, 1, output->out);
    g_array_append_val(output->sizes, size_bytes);
}

void hv_hvs_end(struct hv_hvs_output *output)
{
    g_autoptr(GArray) sizes = g_steal_pointer(&output->sizes);
    write_le32(output->out, INDEX_MAGIC);
    write_le32(output->out, (sizes->len + 1) * sizeof(uint32_t) + sizeof FILE_TRAILER);
    HV_EACH (uint32_t, size_bytes, sizes)
        write_le32(output->out, *size_bytes);
    write_le32(output->out, sizes->len);
    fwrite(FILE_TRAILER, sizeof FILE_TRAILER, 1, output->out);
}

struct hv_error *hv_hvs_make_corruption_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return hv_error_new(HV_BAD_DATA, "the snapshot is damaged: %s; copy it again or take a new one",
                        reason);
}

bool hv_hvs_has_header(const void *bytes, size_t size_bytes)
{
    return size_bytes > 0 && memcmp(bytes, FILE_HEADER, MIN(size_bytes, sizeof FILE_HEADER)) == 0;
}

/* Removes the index from the end of `body`, and sets `sizes` to its list of frame sizes. */
static struct hv_error *read_index(struct hv_cursor *body, struct hv_cursor *sizes)
{
    const size_t tail_bytes = sizeof(uint32_t) + sizeof FILE_TRAILER,
                 head_bytes = 2 * sizeof(uint32_t);
    const uint8_t *end = body->data + body->size;
    if (body->overrun || hv_cursor_get_remaining(body) < head_bytes + tail_bytes ||
        memcmp(end - sizeof FILE_TRAILER, FILE_TRAILER, sizeof FILE_TRAILER) != 0)
        return hv_hvs_make_corruption_error("it is truncated, after %zu bytes", body->size);

    struct hv_cursor tail = hv_cursor_make(end - tail_bytes, tail_bytes);
    size_t list_bytes = hv_cursor_read_le32(&tail) * sizeof(uint32_t);
    size_t index_bytes = head_bytes + list_bytes + tail_bytes;
    if (!list_bytes || index_bytes > hv_cursor_get_remaining(body))
        return hv_hvs_make_corruption_error("its index is empty or larger than the file");
    *sizes = hv_cursor_make(end - index_bytes, head_bytes + list_bytes);
    if (hv_cursor_read_le32(sizes) != INDEX_MAGIC ||
        hv_cursor_read_le32(sizes) != list_bytes + tail_bytes)
        return hv_hvs_make_corruption_error("its index has an invalid header");
    body->size -= index_bytes;
    return nullptr;
}

struct hv_error *hv_hvs_split(const void *file, size_t size_bytes, GArray **out)
{
    if (!hv_hvs_has_header(file, size_bytes))
        return hv_hvs_make_corruption_error("it has no header");
    struct hv_cursor body = hv_cursor_make(file, size_bytes), sizes = {};
    hv_cursor_read(&body, 1, sizeof FILE_HEADER);
    uint32_t version = hv_cursor_read_le32(&body);
    if (!body.overrun && version != FORMAT_VERSION)
        return hv_error_new(HV_UNSUPPORTED,
                            "the snapshot has format %" PRIu32 ", and this heapvis reads format "
                            "%" PRIu32
                            "; use a newer heapvis, or copy it again if it may be damaged",
                            version, FORMAT_VERSION);
    HV_TRY(read_index(&body, &sizes));

    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct hv_hvs_frame));
    while (hv_cursor_get_remaining(&sizes) && !body.overrun) {
        struct hv_hvs_frame frame = {.size = hv_cursor_read_le32(&sizes), .offset = body.offset};
        frame.bytes = hv_cursor_read(&body, frame.size, 1);
        g_array_append_val(frames, frame);
    }
    if (body.overrun || hv_cursor_get_remaining(&body))
        return hv_hvs_make_corruption_error("its size does not agree with its index");
    *out = g_steal_pointer(&frames);
    return nullptr;
}

uint64_t hv_hvs_get_content_bytes(const struct hv_hvs_frame *frame)
{
    return ZSTD_getFrameContentSize(frame->bytes, frame->size);
}

struct hv_error *hv_hvs_decompress(ZSTD_DCtx **context, const struct hv_hvs_frame *frame, void *out,
                                   size_t size_bytes)
{
    if (!*context && !(*context = ZSTD_createDCtx()))
        return hv_error_new(HV_NO_MEMORY, "no memory to decompress the snapshot");
    size_t result = ZSTD_decompressDCtx(*context, out, size_bytes, frame->bytes, frame->size);
    if (result != size_bytes)
        return hv_hvs_make_corruption_error("the frame at byte %zu is invalid (%s)", frame->offset,
                                            ZSTD_isError(result) ? ZSTD_getErrorName(result)
                                                                 : "too short");
    return nullptr;
}
