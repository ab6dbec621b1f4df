/* The runtime's own state in a raw source: generations, capabilities and roots, found with no
 * symbols. A process must be paused while these are read.
 *
 * HV_TORN is transient: a retry can succeed after the process has run. Its message is a clause
 * about the program: "it is collecting garbage". */
#ifndef HV_GHC_RTS_RUNTIME_H
#define HV_GHC_RTS_RUNTIME_H

#include "ghc/closure/closure.h"

struct hv_runtime {
    struct hv_program *program;
    GArray *generations;                  /**< hv_addr, youngest first. */
    GArray *capabilities;                 /**< hv_addr, by number. */
    struct hv_layout_check *layout_check; /**< See ghc/rts/layout_check.h. */
    uint64_t major_collections;
    unsigned mismatch_count;   /**< Consecutive attempts that found a layout mismatch. */
    bool has_threads;          /**< hv_runtime_add_threads() has succeeded in this epoch. */
    _Atomic bool is_nonmoving; /**< It runs with +RTS --nonmoving-gc. Set by locating it. */

    /** Set by the caller for each epoch: the collector can be running, and the copy of the heap
     * will be repaired (heap/collection_repair.h). */
    bool is_in_collection;
    GArray *c_variables; /**< struct hv_c_variables, read if `is_in_collection`. */
    /** Until when, in monotonic microseconds, a read waits for a copying collection to end. */
    int64_t collection_deadline;
    bool skips_collection_wait; /**< Set by the caller: that deadline has always passed. */
};

struct hv_runtime *hv_runtime_new(struct hv_program *program);
void hv_runtime_free(struct hv_runtime *runtime);
HV_DEFINE_AUTO(hv_runtime, hv_runtime_free)

/** Whether a collection is in progress. It bypasses the local copy, so the process can be running.
 *  False until the generations have been found. */
bool hv_runtime_is_collecting(const struct hv_runtime *runtime);

/** Whether a collection has yet to find out which of some threads are reachable. */
bool hv_runtime_has_old_threads(const struct hv_runtime *runtime);

/** Whether a collection can be moving closures in place, as under +RTS -c. No pointer can then be
 *  trusted. It bypasses the local copy. */
bool hv_runtime_is_compacting(const struct hv_runtime *runtime);

/** The current value of a field of one of the runtime's C structures; 0 if it is unreadable. */
uint64_t hv_runtime_read_field(const struct hv_runtime *runtime, hv_addr object, unsigned offset);

/** Finds the generations and capabilities, which hv_runtime_get_running_thread() needs. Fails with
 *  HV_UNSUPPORTED for a kind of build that cannot be read. */
[[nodiscard]] struct hv_error *hv_runtime_locate(struct hv_runtime *runtime,
                                                 struct hv_reader *reader);

/** The TSO that a capability is currently running, or 0 if it is not in Haskell code. It bypasses
 *  the local copy. */
hv_addr hv_runtime_get_running_thread(const struct hv_runtime *runtime, hv_addr capability);

/** Fails with HV_TORN during a compaction, and during any collection unless `is_in_collection`. */
[[nodiscard]] struct hv_error *hv_runtime_check_collector(const struct hv_runtime *runtime);

/** Starts an epoch: counts the collections, and sets the capture's roots to the stable pointers and
 *  the retained CAFs. The runtime must have been located, and its collector checked, in this epoch.
 */
[[nodiscard]] struct hv_error *hv_runtime_read(struct hv_runtime *runtime,
                                               struct hv_reader *reader);

/** Adds a root for each unfinished thread, once in an epoch. If the runtime has more than
 *  `max_count` threads, this adds none and leaves `has_threads` false. So it does for the
 * non-moving collector until the groups of the whole heap have been read. */
[[nodiscard]] struct hv_error *hv_runtime_add_threads(struct hv_runtime *runtime,
                                                      struct hv_reader *reader, uint64_t max_count);

/** Adds the threads and every other root, and flags the pinned blocks that are being filled. The
 *  heap must have been copied, and the source's groups read. */
[[nodiscard]] struct hv_error *hv_runtime_add_remaining_roots(struct hv_runtime *runtime,
                                                              struct hv_reader *reader);

#endif
