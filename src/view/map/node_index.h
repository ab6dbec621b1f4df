/* Node ids by closure address. Closures that are adjacent in a structure are usually close in
 * memory, and this index preserves that locality. With a hash of each address, cache misses
 * dominate the time to map a million closures. */
#ifndef HV_VIEW_MAP_NODE_INDEX_H
#define HV_VIEW_MAP_NODE_INDEX_H

#include "base/base.h"

constexpr size_t HV_NODE_INDEX_SPAN_BYTES = 1024;
constexpr size_t HV_NODE_INDEX_CACHE_SIZE = 16;

struct hv_node_index {
    GHashTable *spans; /**< An id for each word, by the number of the span. */
    struct hv_cached_span {
        uint64_t number;
        uint32_t *ids;
    } cache[HV_NODE_INDEX_CACHE_SIZE];
};

struct hv_node_index *hv_node_index_new(void);
void hv_node_index_free(struct hv_node_index *ids);
HV_DEFINE_AUTO(hv_node_index, hv_node_index_free)

/** Returns UINT32_MAX if `addr` is not in the index. */
uint32_t hv_node_index_find(struct hv_node_index *ids, hv_addr addr);
void hv_node_index_add(struct hv_node_index *ids, hv_addr addr, uint32_t id);

#endif
