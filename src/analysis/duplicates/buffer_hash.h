/* Hashes of the contents of buffers. Each long range is read at most once, however many slices
 * overlap it. */
#ifndef HV_ANALYSIS_DUPLICATES_BUFFER_HASH_H
#define HV_ANALYSIS_DUPLICATES_BUFFER_HASH_H

#include "analysis/common/long_buffers.h"
#include "analysis/duplicates/values.h"

struct hv_buffer_hasher {
    struct hv_memory *memory;
    GArray *long_ranges; /**< From hv_list_long_ranges(). It caches their hashes. */
};

/** Returns the disjoint ranges of `buffers`, a sorted array of all `struct hv_long_buffer`. */
GArray *hv_list_long_ranges(const GArray *buffers);

/* Contents that are missing from the source equal only themselves. */

uint64_t hv_hash_byte_array(const struct hv_buffer_hasher *hasher, struct hv_closure array);

/** For a Text, a ByteString or a leaf. */
uint64_t hv_hash_slice(const struct hv_buffer_hasher *hasher, const struct hv_buffer *buffer);

/** Returns the fingerprint of a boxed vector's elements. Its array must have a fingerprint. */
uint64_t hv_hash_elements(const struct hv_buffer_hasher *hasher, const struct hv_values *values,
                          struct hv_pointer_resolver *resolver, const struct hv_buffer *buffer);

#endif
