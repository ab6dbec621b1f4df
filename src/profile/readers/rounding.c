#include "profile/readers/rounding.h"

static int compare_count_pointers(const void *left, const void *right)
{
    const uint64_t *a = *(uint64_t *const *)left, *b = *(uint64_t *const *)right;
    return HV_COMPARE(*a, *b) ?: HV_COMPARE(a, b);
}

void hv_counts_reduce(GArray *counts, uint64_t excess)
{
    if (!excess)
        return;
    g_autoptr(GPtrArray) ascending = g_ptr_array_sized_new(counts->len);
    HV_EACH (uint64_t, count, counts)
        g_ptr_array_add(ascending, count);
    g_ptr_array_sort(ascending, compare_count_pointers);
    for (size_t i = 0; i < ascending->len; i++) {
        uint64_t *count = ascending->pdata[i];
        uint64_t reduction = MIN(*count, excess / (ascending->len - i));
        *count -= reduction;
        excess -= reduction;
    }
}

static bool has_negative_remainder(const struct hv_profile *profile)
{
    HV_EACH (const struct hv_trie_node, node, profile->nodes)
        if (node->local[HV_COUNT_ALL] < 0)
            return true;
    return false;
}

/* The children of each node as a linked list, which HV_TRIE_ROOT terminates. */
struct links {
    uint32_t first_child, next_sibling;
};

/* Reduces the local count of `node` and the inherited counts of its children until their sum is
 * `inherited[node]`. Returns the local count. `parts` is a scratch array. */
static uint64_t fit_children(const struct hv_profile *profile, const struct links *links,
                             uint32_t node, int64_t *inherited, GArray *parts)
{
    uint64_t sum = MAX(hv_trie_get_node(profile, node)->local[HV_COUNT_ALL], 0);
    g_array_append_val(g_array_set_size(parts, 0), sum);
    for (uint32_t child = links[node].first_child; child; child = links[child].next_sibling) {
        uint64_t part = MAX(inherited[child], 0);
        g_array_append_val(parts, part);
        sum += part;
    }
    hv_counts_reduce(parts, sum - inherited[node]);
    const uint64_t *part = &g_array_index(parts, uint64_t, 1);
    for (uint32_t child = links[node].first_child; child; child = links[child].next_sibling)
        inherited[child] = *part++;
    return g_array_index(parts, uint64_t, 0);
}

struct hv_profile *hv_profile_absorb_negative_remainders(const struct hv_profile *profile)
{
    if (!profile || !has_negative_remainder(profile))
        return nullptr;
    struct hv_profile *copy = hv_profile_copy_renamed(profile, nullptr, nullptr);
    g_autofree struct links *links = g_new0(struct links, copy->nodes->len);
    for (uint32_t i = copy->nodes->len - 1; i != HV_TRIE_ROOT; i--) {
        struct links *parent = &links[hv_trie_get_node(copy, i)->parent];
        links[i].next_sibling = parent->first_child;
        parent->first_child = i;
    }
    g_autofree int64_t *inherited = hv_trie_compute_inherited(copy, HV_COUNT_ALL);
    g_autoptr(GArray) parts = g_array_new(false, false, sizeof(uint64_t));
    for (uint32_t i = HV_TRIE_ROOT; i < copy->nodes->len; i++)
        hv_trie_get_node(copy, i)->local[HV_COUNT_ALL] =
            fit_children(copy, links, i, inherited, parts);
    return copy;
}
