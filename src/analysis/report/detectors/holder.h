/* What holds a suspect, for the advice that names it. */
#ifndef HV_ANALYSIS_REPORT_DETECTORS_HOLDER_H
#define HV_ANALYSIS_REPORT_DETECTORS_HOLDER_H

#include "analysis/graph/tree_edges.h"
#include "analysis/report/suspects.h"

/** Returns the index in the dominator tree of the closure at `addr`; 0 if it is not live. */
uint32_t hv_detector_get_tree_index(const struct hv_detector_context *context, hv_addr addr);

/** Returns the retained size of the closure at `addr`; 0 if it is not live. */
uint64_t hv_detector_get_retained_bytes(const struct hv_detector_context *context, hv_addr addr);

/** Returns the index of the dominator group of the live closure at `addr`, in linear time. */
uint32_t hv_detector_find_group(const struct hv_detector_context *context, hv_addr addr);

/** Returns the edge from the nearest dominator of the closure at `addr` that is neither a thunk nor
 *  an indirection. */
struct hv_tree_edge hv_detector_find_holder(const struct hv_detector_context *context,
                                            hv_addr addr);

/** Returns the type of the container that the group's example is the root of, or nullptr. */
const char *hv_detector_get_container_name(const struct hv_detector_context *context,
                                           const struct hv_dominator_group *group);

/** Returns "list", "lazy ByteString" or "lazy Text" if the group consists of the cells of one, and
 *  otherwise nullptr. */
const char *hv_dominator_group_get_sequence_name(const struct hv_dominator_group *group);

/** Returns a phrase such as "the Map in the field sessions" for `noun`, which is or holds the
 *  group at `index`. The field is the nearest one with a label; without one it is "the Map". */
const char *hv_detector_format_with_field(const struct hv_detector_context *context,
                                          const char *noun, uint32_t index);

/** Returns the same for the nearest container that holds the group at `index`, or nullptr. */
const char *hv_detector_format_container(const struct hv_detector_context *context, uint32_t index);

#endif
