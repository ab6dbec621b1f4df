/* Groups values by fingerprint, after a radix partition into cache-sized partitions. */
#ifndef HV_ANALYSIS_DUPLICATES_HASH_PARTITION_H
#define HV_ANALYSIS_DUPLICATES_HASH_PARTITION_H

#include "analysis/duplicates/values.h"

/** Two or more closures with one fingerprint. */
struct hv_duplicate_group {
    uint64_t fingerprint;
    uint64_t weight; /**< The sum over the group. */
    uint32_t max_weight;
    uint32_t count;
    uint32_t first_id;
};

/** Whether the heap closure `id` can be a copy: it is selected, has a weight, and is not a part. */
HV_INLINE bool hv_values_is_candidate(const struct hv_values *values, uint32_t id)
{
    bool is_selected = G_LIKELY(!values->filter) || hv_set_has(values->filter, id);
    bool is_part = hv_values_has_flag(values, id, HV_VALUE_PART);
    bool has_weight = values->weights[id];
    return is_selected & has_weight & !is_part;
}

struct hv_partitions;

/** Partitions the candidates whose class is in `classes`, a set of `1 << enum hv_value_class`.
 *  Those with a duplicate are flagged as HV_VALUE_REPEATED, and only they are kept. */
[[nodiscard]] struct hv_error *hv_partitions_new(const struct hv_heap *heap,
                                                 const struct hv_values *values, unsigned classes,
                                                 struct hv_partitions **out);
void hv_partitions_free(struct hv_partitions *partitions);
HV_DEFINE_AUTO(hv_partitions, hv_partitions_free)

typedef void hv_group_fn(void *data, unsigned worker, const struct hv_duplicate_group *group);

/** Visits, in parallel, the groups of the kept closures that have not been flagged as parts. */
[[nodiscard]] struct hv_error *hv_partitions_visit_groups(struct hv_partitions *partitions,
                                                          hv_group_fn *visit, void *data);

#endif
