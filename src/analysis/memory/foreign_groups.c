#include "analysis/memory/foreign_groups.h"

#include "base/text_format.h"

static guint hash_group(const void *key)
{
    const struct hv_foreign_group *group = key;
    return g_str_hash(group->finalizer ?: "") + group->is_size_exact;
}

static int compare_keys(const struct hv_foreign_group *a, const struct hv_foreign_group *b)
{
    return g_strcmp0(a->finalizer, b->finalizer) ?: HV_COMPARE(b->is_size_exact, a->is_size_exact);
}

static gboolean are_keys_equal(const void *left, const void *right)
{
    return compare_keys(left, right) == 0;
}

static int compare_groups(const void *left, const void *right)
{
    const struct hv_foreign_group *a = left, *b = right;
    return HV_COMPARE(b->resident_bytes, a->resident_bytes) ?: compare_keys(a, b);
}

static void append_group(void *group, void *, void *groups)
{
    g_array_append_vals(groups, group, 1);
}

GArray *hv_foreign_groups_new(const GArray *allocations)
{
    g_autoptr(GHashTable) set = g_hash_table_new_full(hash_group, are_keys_equal, g_free, nullptr);
    HV_EACH (const struct hv_foreign_allocation, allocation, allocations) {
        struct hv_foreign_group key = {allocation->finalizer, allocation->is_size_exact};
        struct hv_foreign_group *group = g_hash_table_lookup(set, &key);
        if (!group) {
            group = g_memdup2(&key, sizeof key);
            g_hash_table_add(set, group);
        }
        group->count++;
        group->size_bytes += allocation->size_bytes;
        group->resident_bytes += allocation->resident_bytes;
        group->slice_bytes += allocation->slice_bytes;
    }
    GArray *groups = g_array_new(false, false, sizeof(struct hv_foreign_group));
    g_hash_table_foreach(set, append_group, groups);
    g_array_sort(groups, compare_groups);
    return groups;
}

char *hv_foreign_group_format(const struct hv_foreign_group *group)
{
    g_autofree char *count = hv_format_quantity(group->count, "allocation");
    g_autofree char *size = hv_format_bytes((int64_t)group->size_bytes);
    g_autofree char *slices = hv_format_bytes((int64_t)group->slice_bytes);
    GString *text = g_string_new(nullptr);
    g_string_printf(text, "%s of %s", count, group->is_size_exact ? size : "unknown size");
    if (group->finalizer)
        g_string_append_printf(text, ", finalized by %s", group->finalizer);
    else
        g_string_append(text, ", with no finalizer");
    if (group->slice_bytes)
        g_string_append_printf(text, "; ByteStrings use %s", slices);
    return g_string_free(text, false);
}
