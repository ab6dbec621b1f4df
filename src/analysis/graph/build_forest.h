/* Partitions the reference graph (references.h) into a forest, directly from the heap. */
#ifndef HV_ANALYSIS_GRAPH_BUILD_FOREST_H
#define HV_ANALYSIS_GRAPH_BUILD_FOREST_H

#include "analysis/graph/forest.h"
#include "analysis/graph/spanning_tree.h"

/* The label of an exit is the mark of its pointer (record_fields.h). The label of a node has the
 * mark of the pointer to it, or 0 for a head, and above that the size that it counts for. */

/** In words. The label of a larger closure has this size too. */
constexpr uint32_t HV_MAX_LABEL_SIZE = UINT32_MAX >> HV_FIELD_MARK_BITS;

HV_INLINE uint32_t hv_forest_label_make(uint32_t size_words, uint32_t mark)
{
    return size_words << HV_FIELD_MARK_BITS | mark;
}

HV_INLINE uint32_t hv_forest_label_get_size(uint32_t label)
{
    return label >> HV_FIELD_MARK_BITS;
}

HV_INLINE uint32_t hv_forest_label_get_mark(uint32_t label)
{
    return label & ((UINT32_C(1) << HV_FIELD_MARK_BITS) - 1);
}

/** Uses the scope, kinds and fields of `spanning`. A node is `selected` if it is counted. */
[[nodiscard]] struct hv_error *hv_build_forest(const struct hv_spanning_tree *spanning,
                                               struct hv_forest **out);

#endif
