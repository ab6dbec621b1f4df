/* Writes a .hvs file: first the memory, in windows that are compressed in parallel, then the
 * catalog. */
#ifndef HV_TARGET_SNAPSHOT_WRITER_H
#define HV_TARGET_SNAPSHOT_WRITER_H

#include "target/snapshot/catalog.h"
#include "target/word_set.h"

/** A buffer for up to HV_CHUNK_BYTES of target addresses, from which one chunk is made. */
struct hv_window {
    struct hv_extent range;
    struct hv_chunk chunk;
    uint8_t *bytes;
};

/** Adds the pages that overlap the range to the chunk, zeroed. This function and the next two
 *  ignore addresses outside the window. */
void hv_window_cover(struct hv_window *window, hv_addr start, hv_addr end);
/** Copies a range that has been covered. */
static inline void hv_window_copy(struct hv_window *window, hv_addr start, hv_addr end,
                                  const uint8_t *bytes)
{
    hv_addr from = MAX(start, window->range.start), to = MIN(end, window->range.end);
    if (from < to)
        memcpy(window->bytes + (from - window->range.start), bytes + (from - start), to - from);
}
/** Zeroes a range. */
void hv_window_erase(struct hv_window *window, struct hv_extent range);

typedef void hv_fill_fn(void *data, unsigned worker, struct hv_window *window);

struct hv_writer;

/** Writes the header. `catalog` is borrowed and must already have its regions. Chunks are appended
 *  to it as they are written. */
struct hv_writer *hv_writer_new(FILE *out, struct hv_catalog *catalog, unsigned worker_count,
                                const struct hv_monitor *monitor);
void hv_writer_free(struct hv_writer *writer);
HV_DEFINE_AUTO(hv_writer, hv_writer_free)

/** Calls `fill` for each `struct hv_extent` in `windows`, and writes the non-empty results. Each
 *  extent is page-aligned, within one region, and at most HV_CHUNK_BYTES long. */
[[nodiscard]] struct hv_error *hv_writer_write_windows(struct hv_writer *writer,
                                                       const GArray *windows, hv_fill_fn *fill,
                                                       void *data);

/** The parts of a target's memory that are saved. The rest of their pages are saved as zeros. */
struct hv_memory_selection {
    GArray *extents;
    GArray *zeroed;                  /**< Extents that are zeros unless they are selected. */
    const struct hv_word_set *words; /**< Further parts, all within `zeroed`; or nullptr. */
    const GArray *holes;             /**< Disjoint extents that are always zeros; or nullptr. */
};

/** Modifies the selection's `extents` and `zeroed`. */
[[nodiscard]] struct hv_error *hv_writer_write_selection(struct hv_writer *writer,
                                                         struct hv_memory *memory,
                                                         struct hv_memory_selection selection);

/** Sorts the catalog, and writes it and the index. */
[[nodiscard]] struct hv_error *hv_writer_finish(struct hv_writer *writer);

#endif
