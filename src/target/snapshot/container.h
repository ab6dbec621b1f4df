/* The framing of a .hvs file: a header, independent zstd frames, and an index of their sizes.
 *
 * The header and the index are zstd skippable frames, so `zstd -d` outputs all of a file's data.
 * Each frame has its own checksum, and the sizes must add up to the file size. */
#ifndef HV_TARGET_SNAPSHOT_CONTAINER_H
#define HV_TARGET_SNAPSHOT_CONTAINER_H

#include "base/base.h"

#include <zstd.h>

/** Compresses one frame; returns nullptr if out of memory. `*context` is initially nullptr and
 *  belongs to one thread. The caller frees it with ZSTD_freeCCtx(). A large frame is divided among
 *  `thread_count` further threads, and is the same for any number but 0. */
GBytes *hv_hvs_compress(ZSTD_CCtx **context, const void *bytes, size_t size_bytes,
                        unsigned thread_count);

/** Delta-encodes the pointers among `words`, since deltas compress far better than addresses.
 *  `addr` is the address of their chunk. */
void hv_hvs_pack_pointers(uint64_t *words, size_t word_count, hv_addr addr);
void hv_hvs_unpack_pointers(uint64_t *words, size_t word_count, hv_addr addr);

/** A file being written. Write errors are left in the stream's error flag. */
struct hv_hvs_output {
    FILE *out;
    GArray *sizes;
};

struct hv_hvs_output hv_hvs_begin(FILE *out);
void hv_hvs_write_frame(struct hv_hvs_output *output, GBytes *frame);
/** Writes the index, and frees `output->sizes`. */
void hv_hvs_end(struct hv_hvs_output *output);

/** A frame within a file. */
struct hv_hvs_frame {
    const uint8_t *bytes;
    size_t size, offset;
};

/** Whether `bytes` start with the header, or are a prefix of it. */
bool hv_hvs_has_header(const void *bytes, size_t size_bytes);

/** Splits `file` into a non-empty array of `struct hv_hvs_frame`, which the caller frees. */
[[nodiscard]] struct hv_error *hv_hvs_split(const void *file, size_t size_bytes, GArray **out);

/** Returns the frame's declared content size; a value above any limit if its header is invalid. */
uint64_t hv_hvs_get_content_bytes(const struct hv_hvs_frame *frame);

/** Decompresses and verifies a frame, whose content must be exactly `size_bytes`. `*context` is as
 *  for hv_hvs_compress(); the caller frees it with ZSTD_freeDCtx(). */
[[nodiscard]] struct hv_error *hv_hvs_decompress(ZSTD_DCtx **context,
                                                 const struct hv_hvs_frame *frame, void *out,
                                                 size_t size_bytes);

/** Returns the HV_BAD_DATA error for a corrupt file, with the formatted reason. */
[[nodiscard]] HV_PRINTF(1) struct hv_error *hv_hvs_make_corruption_error(const char *format, ...);

#endif
