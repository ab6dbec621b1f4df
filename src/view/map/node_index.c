#include "view/map/node_index.h"

struct hv_node_index *hv_node_index_new(void)
{
    struct hv_node_index *ids = g_new0(struct hv_node_index, 1);
    ids->spans = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    return ids;
}

void hv_node_index_free(struct hv_node_index *ids)
{
    g_hash_table_unref(ids->spans);
    g_free(ids);
}

/* Returns the entry for `addr`, which stores its id plus 1. If its span does not exist, creates it
 * or returns nullptr, according to `should_create`. */
static uint32_t *find_entry(struct hv_node_index *ids, hv_addr addr, bool should_create)
{
    uint64_t number = addr / HV_NODE_INDEX_SPAN_BYTES;
    struct hv_cached_span *span = &ids->cache[number % HV_NODE_INDEX_CACHE_SIZE];
    if (span->number != number)
        *span = (struct hv_cached_span){number,
                                        g_hash_table_lookup(ids->spans, GSIZE_TO_POINTER(number))};
    if (!span->ids && should_create) {
        span->ids = g_new0(uint32_t, HV_NODE_INDEX_SPAN_BYTES / 8);
        g_hash_table_insert(ids->spans, GSIZE_TO_POINTER(number), span->ids);
    }
    return span->ids ? span->ids + addr % HV_NODE_INDEX_SPAN_BYTES / 8 : nullptr;
}

uint32_t hv_node_index_find(struct hv_node_index *ids, hv_addr addr)
{
    const uint32_t *entry = find_entry(ids, addr, false);
    return entry ? *entry - 1 : UINT32_MAX;
}

void hv_node_index_add(struct hv_node_index *ids, hv_addr addr, uint32_t id)
{
    *find_entry(ids, addr, true) = id + 1;
}
