/* The byte offsets and sizes that differ between GHC's versions and ways. */
#ifndef HV_GHC_LAYOUT_H
#define HV_GHC_LAYOUT_H

#include "target/records.h"

/** Offsets count from the start of the object, profiling header included. 0 means that this
 *  version or way has no such field. */
struct hv_layout {
    unsigned header_words;     /**< 1, or 3 when profiled. */
    unsigned info_table_bytes; /**< 16, or 32 when profiled. */
    unsigned type_count;       /**< Closure types are below this. */
    unsigned stable_ptr_base;  /**< A StablePtr's value is its index plus this. */
    unsigned trec_entry_words;
    unsigned spark_elements; /**< In a spark pool. */

    struct {
        unsigned size, link, global_link, stack, what_next, why_blocked, why_blocked_bytes;
        unsigned block_info, id, id_bytes, capability, trec, label, blocked_exceptions, queues;
    } tso;
    struct {
        unsigned registers, current_tso, number, in_haskell, remembered_set, pinned_block;
        unsigned weak_pointers, inbox, sparks;
    } capability;
    struct {
        unsigned size, threads, weak_pointers, next, collections, old_blocks, old_threads;
    } generation;
};

/** "9.6.6", as a new string. */
char *hv_build_format_version(const struct hv_build *build);

/** Fails with HV_UNSUPPORTED for a version or way that has no table. */
[[nodiscard]] struct hv_error *hv_layout_select(const struct hv_build *build,
                                                struct hv_layout *out);

#endif
