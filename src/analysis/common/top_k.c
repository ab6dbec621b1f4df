#include "analysis/common/top_k.h"

static int compare_items(const void *left, const void *right)
{
    const struct hv_top_k_item *a = left, *b = right;
    return a->weight != b->weight ? HV_COMPARE(b->weight, a->weight)
                                  : HV_COMPARE(a->tie_breaker, b->tie_breaker);
}

static void sort_and_truncate(GArray *items, size_t limit)
{
    g_array_sort(items, compare_items);
    g_array_set_size(items, MIN(items->len, limit));
}

void hv_top_k_insert(struct hv_top_k *top, struct hv_top_k_item item)
{
    if (!top->items)
        top->items = g_array_new(false, false, sizeof item);
    g_array_append_val(top->items, item);
    if (top->items->len / 2 > top->limit) {
        sort_and_truncate(top->items, top->limit + 1);
        top->threshold = g_array_index(top->items, struct hv_top_k_item, top->limit);
    }
}

GArray *hv_top_k_finish(struct hv_top_k *tops, unsigned worker_count)
{
    GArray *merged = g_array_new(false, false, sizeof(struct hv_top_k_item));
    for (unsigned i = 0; i < worker_count; i++) {
        g_autoptr(GArray) items = g_steal_pointer(&tops[i].items);
        if (items)
            g_array_append_vals(merged, items->data, items->len);
    }
    sort_and_truncate(merged, tops->limit);
    return merged;
}
