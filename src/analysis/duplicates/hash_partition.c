#include "analysis/duplicates/hash_partition.h"

#include "base/parallel.h"

constexpr unsigned MIN_PARTITION_BITS = 4;
constexpr unsigned MAX_PARTITION_BITS = 12;
constexpr size_t IDS_PER_PARTITION = 1 << 15;
constexpr size_t BATCH_ID_COUNT = 1 << 18;

struct entry {
    uint64_t fingerprint;
    uint32_t id;
    uint32_t weight;
};

struct partition {
    uint32_t start, count; /**< In `entries`. */
};

/** A stable radix partition by the top `bit_count` bits of the fingerprint. */
struct hv_partitions {
    const struct hv_heap *heap;
    struct hv_values values;
    unsigned classes, bit_count;
    /** By batch and partition: an entry count, and then the next output index. */
    uint32_t *offsets;
    struct partition *partitions;
    struct entry *entries;

    hv_group_fn *visit;
    void *data;
};

/* Stores the candidates among the ids from `id` up to `end_id`, and returns their number. Whether a
 * closure is one is unpredictable, so this has no branch on that. */
HV_INLINE size_t select_candidates(const struct hv_values *values, unsigned classes, uint32_t id,
                                   uint32_t end_id, uint32_t *ids)
{
    size_t count = 0;
    for (; id < end_id; id++) {
        ids[count] = id;
        count += hv_values_is_candidate(values, id) &
                 classes >> hv_fingerprint_get_class(values->fingerprints[id]);
    }
    return count;
}

/* Counts the batch's candidates in each partition or, given `entries`, writes them there. */
HV_INLINE void partition_batch(const struct hv_partitions *partitions, size_t batch,
                               struct entry *entries)
{
    constexpr uint32_t SELECTED_ID_COUNT = 1024;
    constexpr size_t PREFETCHED_ENTRY_COUNT = 8;
    const struct hv_values values = partitions->values;
    const unsigned shift = 64 - partitions->bit_count;
    uint32_t *offsets = partitions->offsets + (batch << partitions->bit_count);
    uint32_t end_id = MIN(values.live->heap_count, (batch + 1) * BATCH_ID_COUNT);
    uint32_t ids[SELECTED_ID_COUNT] = {};
    for (uint32_t start = batch * BATCH_ID_COUNT; start < end_id; start += SELECTED_ID_COUNT) {
        size_t count = select_candidates(&values, partitions->classes, start,
                                         MIN(start + SELECTED_ID_COUNT, end_id), ids);
        for (size_t i = 0; i < count; i++) {
            uint64_t fingerprint = values.fingerprints[ids[i]];
            uint32_t index = offsets[fingerprint >> shift]++;
            if (!entries)
                continue;
            __builtin_prefetch(&entries[index + PREFETCHED_ENTRY_COUNT], true);
            entries[index] = (struct entry){fingerprint, ids[i], values.weights[ids[i]]};
        }
    }
}

static void count_batch(void *data, unsigned, size_t batch)
{
    partition_batch(data, batch, nullptr);
}

static void scatter_batch(void *data, unsigned, size_t batch)
{
    const struct hv_partitions *partitions = data;
    partition_batch(partitions, batch, partitions->entries);
}

/* Returns the number of entries. */
static uint32_t compute_offsets(struct hv_partitions *partitions, size_t batch_count)
{
    uint32_t offset = 0;
    for (size_t index = 0; index < (size_t)1 << partitions->bit_count; index++) {
        uint32_t start = offset;
        for (size_t batch = 0; batch < batch_count; batch++) {
            uint32_t *slot = &partitions->offsets[(batch << partitions->bit_count) + index];
            offset += *slot;
            *slot = offset - *slot;
        }
        partitions->partitions[index] = (struct partition){start, offset - start};
    }
    return offset;
}

/* Returns a new array with, for each entry, the index of the first one with its fingerprint. */
static uint32_t *find_first_entries(const struct entry *entries, uint32_t count)
{
    size_t mask = ((size_t)2 << g_bit_storage(count)) - 1;
    g_autofree uint32_t *table = g_new0(uint32_t, mask + 1); /* Entry indices plus 1. */
    uint32_t *firsts = g_new(uint32_t, count);
    for (uint32_t i = 0; i < count; i++) {
        size_t slot = entries[i].fingerprint >> 8 & mask;
        while (table[slot] && entries[table[slot] - 1].fingerprint != entries[i].fingerprint)
            slot = (slot + 1) & mask;
        table[slot] = table[slot] ?: i + 1;
        firsts[i] = table[slot] - 1;
    }
    return firsts;
}

HV_INLINE void prefetch_flags(const struct hv_partitions *partitions, const struct entry *entries,
                              uint32_t index, uint32_t count)
{
    constexpr uint32_t DISTANCE = 32;
    if (count - index > DISTANCE)
        __builtin_prefetch(&partitions->values.flags[entries[index + DISTANCE].id]);
}

static void keep_repeated_entries(void *data, unsigned, size_t index)
{
    const struct hv_partitions *partitions = data;
    struct partition *partition = &partitions->partitions[index];
    struct entry *entries = partitions->entries + partition->start;
    uint32_t count = partition->count, kept_count = 0;
    g_autofree uint32_t *firsts = find_first_entries(entries, count);
    g_autofree bool *has_duplicate = g_new0(bool, count);
    for (uint32_t i = 0; i < count; i++)
        has_duplicate[firsts[i]] = firsts[i] != i;
    for (uint32_t i = 0; i < count; i++) {
        entries[kept_count] = entries[i];
        kept_count += has_duplicate[firsts[i]];
    }
    partition->count = kept_count;
    for (uint32_t i = 0; i < kept_count; i++) {
        prefetch_flags(partitions, entries, i, kept_count);
        if (hv_fingerprint_is_structure(entries[i].fingerprint))
            hv_values_set_flag(&partitions->values, entries[i].id, HV_VALUE_REPEATED);
    }
}

static void group_entries(void *data, unsigned worker, size_t index)
{
    const struct hv_partitions *partitions = data;
    struct partition *partition = &partitions->partitions[index];
    struct entry *entries = partitions->entries + partition->start;
    uint32_t count = 0, group_count = 0;
    for (uint32_t i = 0; i < partition->count; i++) {
        prefetch_flags(partitions, entries, i, partition->count);
        entries[count] = entries[i];
        count += !hv_values_has_flag(&partitions->values, entries[i].id, HV_VALUE_PART);
    }
    partition->count = count;

    /* Each first entry's own element of `indices` becomes the index of its group. */
    g_autofree uint32_t *indices = find_first_entries(entries, count);
    g_autofree struct hv_duplicate_group *groups = g_new(struct hv_duplicate_group, count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t first = indices[i];
        if (first == i) {
            indices[i] = group_count;
            groups[group_count++] =
                (struct hv_duplicate_group){entries[i].fingerprint, .first_id = entries[i].id};
        }
        struct hv_duplicate_group *group = &groups[indices[first]];
        group->count++;
        group->weight += entries[i].weight;
        group->max_weight = MAX(group->max_weight, entries[i].weight);
    }
    for (uint32_t i = 0; i < group_count; i++)
        if (groups[i].count > 1)
            partitions->visit(partitions->data, worker, &groups[i]);
}

static struct hv_error *run_jobs(struct hv_partitions *partitions, size_t count, hv_job_fn *job)
{
    const struct hv_heap *heap = partitions->heap;
    return hv_parallel_run(&(struct hv_jobs){count, job, partitions, heap->worker_count,
                                             &heap->monitor, "grouping equal values"});
}

struct hv_error *hv_partitions_new(const struct hv_heap *heap, const struct hv_values *values,
                                   unsigned classes, struct hv_partitions **out)
{
    uint32_t id_count = values->live->heap_count;
    unsigned bit_count =
        CLAMP(g_bit_storage(id_count / IDS_PER_PARTITION), MIN_PARTITION_BITS, MAX_PARTITION_BITS);
    size_t batch_count = id_count / BATCH_ID_COUNT + 1, partition_count = (size_t)1 << bit_count;
    HV_AUTO(hv_partitions) partitions = g_new(struct hv_partitions, 1);
    *partitions = (struct hv_partitions){heap,
                                         *values,
                                         classes,
                                         bit_count,
                                         g_new0(uint32_t, batch_count *partition_count),
                                         g_new(struct partition, partition_count)};
    HV_TRY(run_jobs(partitions, batch_count, count_batch));
    size_t size_bytes = (compute_offsets(partitions, batch_count) + 1) * sizeof(struct entry);
    partitions->entries = hv_pages_new(size_bytes, HV_PAGES_DENSE);
    if (!partitions->entries)
        return hv_pages_make_error(size_bytes, "grouping equal values");
    HV_TRY(run_jobs(partitions, batch_count, scatter_batch));
    HV_TRY(run_jobs(partitions, partition_count, keep_repeated_entries));
    *out = g_steal_pointer(&partitions);
    return nullptr;
}

void hv_partitions_free(struct hv_partitions *partitions)
{
    if (!partitions)
        return;
    g_free(partitions->offsets);
    g_free(partitions->partitions);
    hv_pages_free(partitions->entries);
    g_free(partitions);
}

struct hv_error *hv_partitions_visit_groups(struct hv_partitions *partitions, hv_group_fn *visit,
                                            void *data)
{
    partitions->visit = visit;
    partitions->data = data;
    return run_jobs(partitions, (size_t)1 << partitions->bit_count, group_entries);
}
