#include "base/counter_table.h"

static constexpr size_t INITIAL_CAPACITY = 256;

struct hv_counter_table *hv_counter_table_new(unsigned worker_count, size_t direct_count)
{
    struct hv_counter_table *tables = g_new(struct hv_counter_table, worker_count);
    for (unsigned i = 0; i < worker_count; i++)
        tables[i] = (struct hv_counter_table){
            .direct = g_new0(struct hv_counter, direct_count),
            .direct_count = direct_count,
            .entries = g_new0(struct hv_counter_entry, INITIAL_CAPACITY),
            .capacity = INITIAL_CAPACITY,
        };
    return tables;
}

void hv_counter_table_free(struct hv_counter_table *tables, unsigned worker_count)
{
    for (unsigned i = 0; tables && i < worker_count; i++) {
        g_free(tables[i].direct);
        g_free(tables[i].entries);
    }
    g_free(tables);
}

static void grow_table(struct hv_counter_table *table)
{
    g_autofree struct hv_counter_entry *old_entries = table->entries;
    size_t old_capacity = table->capacity;
    table->capacity *= 2;
    table->entries = g_new0(struct hv_counter_entry, table->capacity);
    for (size_t i = 0; i < old_capacity; i++)
        if (old_entries[i].counter.count)
            *hv_counter_table_probe(table, old_entries[i].first, old_entries[i].second) =
                old_entries[i];
}

struct hv_counter *hv_counter_table_insert(struct hv_counter_table *table, uint64_t first,
                                           uint64_t second)
{
    if (++table->used > table->capacity / 3)
        grow_table(table);
    struct hv_counter_entry *entry = hv_counter_table_probe(table, first, second);
    *entry = (struct hv_counter_entry){first, second};
    return &entry->counter;
}

static int compare_keys(const void *left, const void *right)
{
    const struct hv_counter_entry *a = left, *b = right;
    return a->first != b->first ? HV_COMPARE(a->first, b->first) : HV_COMPARE(a->second, b->second);
}

static void append_entries(const struct hv_counter_table *table, GArray *entries)
{
    for (size_t i = 0; i < table->direct_count; i++)
        if (table->direct[i].count)
            g_array_append_val(entries, ((struct hv_counter_entry){i, 0, table->direct[i]}));
    for (size_t i = 0; i < table->capacity; i++)
        if (table->entries[i].counter.count)
            g_array_append_val(entries, table->entries[i]);
}

GArray *hv_counter_table_sum(const struct hv_counter_table *tables, unsigned worker_count)
{
    GArray *entries = g_array_new(false, false, sizeof(struct hv_counter_entry));
    for (unsigned i = 0; i < worker_count; i++)
        append_entries(&tables[i], entries);
    g_array_sort(entries, compare_keys);

    struct hv_counter_entry *sums = (void *)entries->data;
    unsigned count = 0;
    HV_EACH (struct hv_counter_entry, entry, entries) {
        if (count && compare_keys(&sums[count - 1], entry) == 0)
            hv_counter_merge(&sums[count - 1].counter, entry->counter);
        else
            sums[count++] = *entry;
    }
    return g_array_set_size(entries, count);
}

GArray *hv_counter_table_finish(struct hv_counter_table *tables, unsigned worker_count)
{
    GArray *sums = hv_counter_table_sum(tables, worker_count);
    hv_counter_table_free(tables, worker_count);
    return sums;
}
