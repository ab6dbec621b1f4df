#include "session/browser/entries.h"

static constexpr int64_t MIN_PRELOADED_ENTRY_COUNT = 50000;
/** Versions of one container share most of their nodes. Only one that retains this much for each
 *  entry is preloaded, so that the total is linear in the size of the heap. */
static constexpr uint64_t MIN_RETAINED_BYTES_PER_ENTRY = 8;

struct entry_collector {
    GArray *entries;
    size_t max_count;
};

static bool add_entry(void *data, const struct hv_container_entry *entry)
{
    struct entry_collector *collector = data;
    struct hv_packed_entry packed = {entry->key.word, entry->value.word, entry->key.kind,
                                     entry->value.kind, entry->gap != HV_CONTAINER_COMPLETE};
    if (packed.value_kind != HV_ITEM_NONE)
        g_array_append_val(collector->entries, packed);
    return collector->entries->len < collector->max_count;
}

enum hv_container_status hv_entries_read(struct hv_reader *reader,
                                         const struct hv_container *container, size_t max_count,
                                         GArray *entries)
{
    struct entry_collector collector = {g_array_set_size(entries, 0), max_count};
    struct hv_container_reader container_reader = {reader};
    return hv_container_iterate(&container_reader, container, add_entry, &collector).status;
}

struct hv_error *hv_entries_preload(const struct hv_heap *heap,
                                    const struct hv_dominator_groups *groups, GHashTable **out)
{
    g_autoptr(GHashTable) by_address =
        g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_array_unref);
    HV_AUTO(hv_reader) reader = hv_reader_new(heap->program);
    struct hv_container_reader container_reader = {reader};
    for (uint32_t i = 1; i < groups->count; i++) {
        const struct hv_dominator_group *group = &groups->groups[i];
        struct hv_container container;
        if (group->head_count > 1 || group->entry_count < MIN_PRELOADED_ENTRY_COUNT ||
            group->retained / MIN_RETAINED_BYTES_PER_ENTRY < (uint64_t)group->entry_count ||
            !hv_container_match(&container_reader, group->example.addr, &container) ||
            container.is_unboxed)
            continue;
        HV_TRY(hv_monitor_report_progress(&heap->monitor, "listing entries", -1));
        GArray *entries =
            g_array_sized_new(false, false, sizeof(struct hv_packed_entry), group->entry_count);
        hv_entries_read(reader, &container, SIZE_MAX, entries);
        g_hash_table_insert(by_address, GSIZE_TO_POINTER(container.addr), entries);
    }
    *out = g_steal_pointer(&by_address);
    return nullptr;
}
