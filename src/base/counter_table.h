/* A table of counters with two-word keys, for the inner loops of whole-heap passes.
 *
 * A key (n, 0) with a small n indexes an array; other keys use a hash table with open addressing. A
 * pass gives each worker its own table, and merges them. The result does not depend on the merge
 * order. */
#ifndef HV_BASE_COUNTER_TABLE_H
#define HV_BASE_COUNTER_TABLE_H

#include "base/hash.h"
#include "base/size_counter.h"

struct hv_counter_entry {
    uint64_t first, second;
    struct hv_counter counter; /**< The entry is free while its count is 0. */
};

struct hv_counter_table {
    struct hv_counter *direct;
    size_t direct_count;
    struct hv_counter_entry *entries;
    size_t capacity, used;
};

/** Returns an array of `worker_count` empty tables. Keys (n, 0) with n < `direct_count` are indexed
 *  directly. */
struct hv_counter_table *hv_counter_table_new(unsigned worker_count, size_t direct_count);
void hv_counter_table_free(struct hv_counter_table *tables, unsigned worker_count);

/** Returns the entry with this key, or the free entry where it would be inserted. */
HV_INLINE struct hv_counter_entry *hv_counter_table_probe(const struct hv_counter_table *table,
                                                          uint64_t first, uint64_t second)
{
    for (size_t i = hv_hash_combine(first << 32, second);; i++) {
        struct hv_counter_entry *entry = &table->entries[i & (table->capacity - 1)];
        if (!entry->counter.count || (entry->first == first && entry->second == second))
            return entry;
    }
}

struct hv_counter *hv_counter_table_insert(struct hv_counter_table *table, uint64_t first,
                                           uint64_t second);

/** Returns the counter of a key. The caller must make its count nonzero before the next call. */
HV_INLINE struct hv_counter *hv_counter_table_get(struct hv_counter_table *table, uint64_t first,
                                                  uint64_t second)
{
    if (!second && first < table->direct_count)
        return &table->direct[first];
    struct hv_counter_entry *entry = hv_counter_table_probe(table, first, second);
    return G_LIKELY(entry->counter.count) ? &entry->counter
                                          : hv_counter_table_insert(table, first, second);
}

/** Returns the sum of `tables` as a new array of `struct hv_counter_entry`, sorted by key. */
GArray *hv_counter_table_sum(const struct hv_counter_table *tables, unsigned worker_count);
/** Like hv_counter_table_sum(), and frees `tables`. */
GArray *hv_counter_table_finish(struct hv_counter_table *tables, unsigned worker_count);

#endif
