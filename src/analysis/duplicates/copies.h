/* Finds the copies in a heap: the values that have a duplicate, and are not part of another. */
#ifndef HV_ANALYSIS_DUPLICATES_COPIES_H
#define HV_ANALYSIS_DUPLICATES_COPIES_H

#include "analysis/common/leaves.h"
#include "analysis/duplicates/hash_partition.h"

struct hv_copies {
    struct hv_values values;
    struct hv_leaf_table *leaves;
    GArray *buffer_leaves; /**< struct hv_buffer_leaf */
    struct hv_partitions *partitions;
};

/** `classes` is a set of `1 << enum hv_value_class`. The result cannot outlive `scope`. */
[[nodiscard]] struct hv_error *hv_copies_new(const struct hv_scope *scope, unsigned classes,
                                             struct hv_copies **out);
void hv_copies_free(struct hv_copies *copies);
HV_DEFINE_AUTO(hv_copies, hv_copies_free)

#endif
