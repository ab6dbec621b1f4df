/* A region's local copy in a spill file, for when it does not fit in the memory budget.
 *
 * Until the file is mapped, the local copy stays anonymous and holds only the pages that were
 * fetched on demand. The file has a hash for each page, so a page is written only if it differs. */
#ifndef HV_TARGET_SPILLED_COPY_H
#define HV_TARGET_SPILLED_COPY_H

#include "target/memory.h"

struct hv_spilled_copy {
    int fd;
    uint64_t seed, zero_page_hash;
    uint64_t *hashes;  /**< For each page, its hash XOR `zero_page_hash`: a hole has 0. */
    GArray *allocated; /**< The extents that have disk blocks. */
    struct hv_file_mapping *mapping; /**< nullptr until the file is mapped. */
};

/** Creates the region's `spill` if it has none, and allocates disk blocks for `extents`. */
[[nodiscard]] struct hv_error *hv_spilled_copy_allocate(struct hv_region *region,
                                                        const GArray *extents);
/** Call it before the local copy is unmapped. */
void hv_spilled_copy_free(struct hv_spilled_copy *spill);

/** Whether the file has the contents `page` at `addr`. */
bool hv_spilled_copy_has_page(const struct hv_region *region, hv_addr addr, const void *page);

/** Writes whole pages to the file. Threads can store disjoint ranges concurrently. */
[[nodiscard]] struct hv_error *hv_spilled_copy_store(struct hv_region *region,
                                                     struct hv_extent range, const uint8_t *bytes);

/** Stores the region's present pages, and then maps the file in place of its local copy. Only the
 *  allocated extents may be written through the mapping. */
[[nodiscard]] struct hv_error *hv_spilled_copy_map(struct hv_region *region);

#endif
