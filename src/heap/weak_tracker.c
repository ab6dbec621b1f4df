#include "heap/weak_tracker.h"

struct hv_weak_tracker *hv_weak_tracker_new(const struct hv_live *live)
{
    struct hv_weak_tracker *tracker = g_new(struct hv_weak_tracker, 1);
    *tracker = (struct hv_weak_tracker){
        live,
        g_malloc0(live->heap_bytes / HV_BLOCK_BYTES),
        g_hash_table_new(nullptr, nullptr),
        .pending = g_array_new(false, false, sizeof(hv_addr)),
        .dormant = g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_array_unref),
    };
    g_mutex_init(&tracker->lock);
    return tracker;
}

void hv_weak_tracker_free(struct hv_weak_tracker *tracker)
{
    if (!tracker)
        return;
    g_free(tracker->has_key);
    g_hash_table_unref(tracker->live_weaks);
    g_mutex_clear(&tracker->lock);
    g_array_unref(tracker->pending);
    g_hash_table_unref(tracker->dormant);
    g_free(tracker);
}

void hv_weak_tracker_add(struct hv_weak_tracker *tracker, hv_addr weak)
{
    HV_LOCK(&tracker->lock);
    g_array_append_val(tracker->pending, weak);
}

void hv_weak_tracker_add_marks(struct hv_weak_tracker *tracker, size_t index, uint64_t marks)
{
    HV_LOCK(&tracker->lock);
    for (; marks; marks &= marks - 1) {
        void *key = (void *)(tracker->live->heap_start + 8 * (64 * index + __builtin_ctzll(marks)));
        const GArray *weaks = g_hash_table_lookup(tracker->dormant, key);
        if (!weaks)
            continue;
        g_array_append_vals(tracker->pending, weaks->data, weaks->len);
        g_hash_table_remove(tracker->dormant, key);
    }
}

struct weak_fields {
    hv_addr key;
    GArray *retained;
};

static void record_weak_field(void *data, enum hv_pointer_kind kind, const uint64_t *slots,
                              size_t count, const struct hv_info *)
{
    struct weak_fields *fields = data;
    if (kind == HV_POINTER_WEAK_KEY)
        fields->key = hv_untag(slots[0]);
    if (!hv_pointer_is_strong(kind))
        g_array_append_vals(fields->retained, slots, count);
}

/* As in the collector's isAlive(), a static closure is always live. */
static bool is_live(const struct hv_live *live, hv_addr addr)
{
    uint64_t offset = addr - live->heap_start;
    return offset >= live->heap_bytes || live->bits[offset / 512] >> offset / 8 % 64 & 1;
}

/* The closure that determines whether `key` is live: an evaluated thunk is live if its value is. */
static hv_addr resolve_key(const struct hv_live *live, struct hv_reader *reader, hv_addr key)
{
    struct hv_closure value;
    return is_live(live, key) || hv_closure_load_value(reader, key, &value) ? key : value.addr;
}

static void add_dormant_weak(struct hv_weak_tracker *tracker, struct hv_weak weak)
{
    GArray *weaks = g_hash_table_lookup(tracker->dormant, (void *)weak.key);
    if (!weaks) {
        weaks = g_array_new(false, false, sizeof(hv_addr));
        g_hash_table_insert(tracker->dormant, (void *)weak.key, weaks);
    }
    g_array_append_val(weaks, weak.weak);
    tracker->has_key[(weak.key - tracker->live->heap_start) / HV_BLOCK_BYTES] = true;
}

void hv_weak_tracker_resolve(struct hv_weak_tracker *tracker, struct hv_reader *reader,
                             GArray *retained)
{
    HV_EACH (hv_addr, addr, tracker->pending) {
        struct hv_closure weak;
        if (g_hash_table_contains(tracker->live_weaks, (void *)*addr) ||
            hv_closure_load(reader, *addr, &weak) || weak.info->record.type != HV_WEAK)
            continue;
        unsigned previous_count = retained->len;
        struct weak_fields fields = {.retained = retained};
        hv_closure_visit_pointers(reader, &weak, record_weak_field, &fields);
        struct hv_weak resolved = {resolve_key(tracker->live, reader, fields.key), *addr};
        if (!resolved.key) {
            g_array_set_size(retained, previous_count);
        } else if (is_live(tracker->live, resolved.key)) {
            g_hash_table_add(tracker->live_weaks, (void *)*addr);
            g_array_append_val(tracker->live->weaks, resolved);
            g_array_append_val(retained, resolved.weak);
        } else {
            g_array_set_size(retained, previous_count);
            add_dormant_weak(tracker, resolved);
        }
    }
    g_array_set_size(tracker->pending, 0);
}

void hv_weak_tracker_list_dormant(const struct hv_weak_tracker *tracker, GArray *roots)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, tracker->dormant);
    for (GArray *weaks; g_hash_table_iter_next(&iterator, nullptr, (void **)&weaks);)
        HV_EACH (const hv_addr, weak, weaks)
            g_array_append_vals(roots, &(struct hv_root){HV_ROOT_WEAK, *weak}, 1);
}
