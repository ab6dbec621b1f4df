/* The sizes and counts that the runtime maintains for its collector. They are read from the
 * process's current memory, so it need not be stopped, and they need no symbols. */
#ifndef HV_GHC_RTS_COUNTERS_H
#define HV_GHC_RTS_COUNTERS_H

#include "ghc/rts/runtime.h"

struct hv_counters {
    /** In all generations, live or not. It excludes the nursery, and counts the blocks of large,
     *  pinned and compact objects whole. */
    uint64_t occupied_bytes;
    uint64_t oldest_bytes;       /**< The part of `occupied_bytes` in the oldest generation. */
    uint64_t oldest_small_bytes; /**< The part of `oldest_bytes` that a collection copies. */
    uint64_t allocated_bytes;    /**< Since the program started. It lags by a nursery block. */
    uint64_t collection_count, major_collection_count;
    /** The non-moving collector is in use. It takes large objects from their generation, so the
     *  sizes omit the older ones, and it counts segments whole, even free ones. */
    bool is_nonmoving;
};

enum hv_counters_status {
    HV_COUNTERS_VALID,
    HV_COUNTERS_COLLECTING, /**< A collection overlapped the read. */
    HV_COUNTERS_MISSING,    /**< The runtime has shut down, or the process has exited or exec'd. */
};

/** `runtime` must have been located. `*out` is set only for HV_COUNTERS_VALID. */
enum hv_counters_status hv_counters_read(const struct hv_runtime *runtime, struct hv_counters *out);

/** What one generation counts: its blocks of small closures, and those of large or pinned ones. */
struct hv_generation_counts {
    uint64_t small_block_count, small_word_count, large_block_count;
};

/** False if the record of generation `number` is unreadable or invalid. */
bool hv_generation_read_counts(const struct hv_runtime *runtime, unsigned number,
                               struct hv_generation_counts *out);

/** A lower bound on the live bytes at a major collection between two readings; 0 if none occurred.
 */
uint64_t hv_counters_get_major_survivor_bytes(const struct hv_counters *before,
                                              const struct hv_counters *after);

#endif
