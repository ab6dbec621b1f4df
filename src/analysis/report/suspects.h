/* Leak suspects: large parts of the heap that have the shape of a known kind of leak. Size alone
 * does not make a suspect, since a program's working data is often most of its heap. */
#ifndef HV_ANALYSIS_REPORT_SUSPECTS_H
#define HV_ANALYSIS_REPORT_SUSPECTS_H

#include "analysis/retention/dominator_groups.h"
#include "analysis/waits/wait_graph.h"

struct hv_suspect {
    const char *kind; /**< As listed in <heapvis/report.h>. */
    hv_addr example;  /**< The target of the suspect's retainer path. */
    uint64_t count, bytes;
    const char *key;
    const struct hv_origin *origin;      /**< The allocation site, or nullptr. */
    const struct hv_origin *nearby_code; /**< User code that it refers to, or nullptr. */
    int64_t entry_count;                 /**< If it is a container; otherwise HV_NO_NUMBER. */
    const char *summary, *advice;
    const char *contents; /**< The main kinds of data that it retains, or nullptr. */
};

/** The input and output of the leak detectors. */
struct hv_detector_context {
    const struct hv_spanning_tree *tree; /**< From hv_index_get_dominators(). */
    const struct hv_dominator_groups *groups;
    uint64_t min_bytes; /**< The minimum size of a suspect. */

    GArray *suspects;          /**< struct hv_suspect */
    uint64_t *suspect_threads; /**< The set of the ids of the threads that are suspects. */
    GStringChunk *strings;
};

/** Runs all detectors, and sorts the suspects by descending size. Fails only if cancelled or out of
 *  memory. */
[[nodiscard]] struct hv_error *hv_suspects_find(struct hv_detector_context *context);

/** Appends the largest structure to `suspects`, unless it is smaller than `min_bytes`. */
void hv_suspects_add_largest(struct hv_detector_context *context);

/* The detectors, defined in detectors/. `explained` is indexed by dominator group: it marks the
 * groups that a detector has reported, which the later ones skip. */

void hv_detect_threads(struct hv_detector_context *context, const struct hv_wait_graph *graph);
void hv_detect_io_waits(struct hv_detector_context *context, const struct hv_wait_graph *graph,
                        bool *explained);
void hv_detect_finished_threads(struct hv_detector_context *context,
                                const struct hv_wait_graph *graph, const bool *explained);
void hv_detect_stable_pointers(struct hv_detector_context *context);
void hv_detect_weak_pointers(struct hv_detector_context *context, bool *explained);
[[nodiscard]] struct hv_error *hv_detect_queues(struct hv_detector_context *context,
                                                bool *explained);
void hv_detect_cafs(struct hv_detector_context *context, bool *explained);
void hv_detect_chains(struct hv_detector_context *context, bool *explained);
[[nodiscard]] struct hv_error *hv_detect_thunks(struct hv_detector_context *context,
                                                bool *explained);
void hv_detect_single_thunks(struct hv_detector_context *context, const bool *explained);
[[nodiscard]] struct hv_error *hv_detect_slices(struct hv_detector_context *context,
                                                bool *explained);
void hv_detect_pinned_blocks(struct hv_detector_context *context);

/** Appends a suspect with the key and origin of the live closure at `example`. The result is valid
 *  until the next call. */
struct hv_suspect *hv_detector_add_suspect(struct hv_detector_context *context, const char *kind,
                                           hv_addr example, uint64_t count, uint64_t bytes);

/** Returns whether `counter` has `min_count` closures and the size of a suspect. One large closure
 *  among many small ones does not qualify. */
bool hv_detector_is_numerous(const struct hv_detector_context *context,
                             const struct hv_counter *counter, uint64_t min_count);

/* Formatting functions. `context->strings` owns the results. */
const char *hv_detector_format_count(const struct hv_detector_context *context, uint64_t count);
const char *hv_detector_format_bytes(const struct hv_detector_context *context, uint64_t bytes);
HV_PRINTF(2)
const char *hv_detector_format(const struct hv_detector_context *context, const char *format, ...);
/** Returns a suspect's `contents` for the dominator group at `index`. */
const char *hv_detector_format_contents(const struct hv_detector_context *context, uint32_t index);

#endif
