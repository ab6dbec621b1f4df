/* Which of a process's pages are resident, from /proc/PID/smaps and /proc/PID/pagemap. Reading
 * them neither stops the process nor changes its resident set. */
#ifndef HV_TARGET_PROCESS_RESIDENCY_H
#define HV_TARGET_PROCESS_RESIDENCY_H

#include "target/address_ranges.h"

struct hv_resident_mapping {
    struct hv_extent range;
    uint64_t resident_bytes;
    uint64_t lazy_free_bytes; /**< The resident bytes that were released with MADV_FREE. */
    uint64_t swapped_bytes;
    bool is_file;
    bool is_brk;    /**< The kernel labels it [heap]. */
    bool is_shared; /**< Another process maps some of its pages, as after a fork. */
};

struct hv_residency {
    GArray *mappings; /**< struct hv_resident_mapping, by address. */
    /** The disjoint extents of the resident pages of anonymous mappings. They are read after
     *  `mappings`, so in a running process the two can disagree. */
    GArray *pages;
};

/** Returns nullptr if the process has exited, or the kernel has no smaps. */
struct hv_residency *hv_residency_read(int pid);
void hv_residency_free(struct hv_residency *residency);

/** The resident bytes of `range`, which is anonymous memory; all of them if `residency` is
 *  nullptr. */
static inline uint64_t hv_residency_measure(const struct hv_residency *residency,
                                            struct hv_extent range)
{
    return residency ? hv_extents_measure_overlap(residency->pages, range)
                     : range.end - range.start;
}

#endif
