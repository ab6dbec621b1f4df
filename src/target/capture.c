#include "target/capture.h"

struct hv_capture *hv_capture_new(void)
{
    struct hv_capture *capture = g_new0(struct hv_capture, 1);
    capture->roots = g_array_new(false, false, sizeof(struct hv_root));
    capture->groups = g_array_new(false, false, sizeof(struct hv_block_group));
    return capture;
}

void hv_capture_free(struct hv_capture *capture)
{
    if (!capture)
        return;
    g_array_unref(capture->roots);
    g_array_unref(capture->groups);
    g_free(capture);
}

void hv_capture_assign(struct hv_capture *capture, const GArray *roots, const GArray *groups,
                       uint64_t epoch)
{
    g_array_append_vals(g_array_set_size(capture->roots, 0), roots->data, roots->len);
    g_array_append_vals(g_array_set_size(capture->groups, 0), groups->data, groups->len);
    capture->epoch = epoch;
}

static int compare_to_group(const void *key, const void *element)
{
    hv_addr addr = *(const hv_addr *)key;
    const struct hv_block_group *group = element;
    return addr < group->start ? -1 : addr >= hv_block_group_get_end(group);
}

const struct hv_block_group *hv_block_groups_find(const GArray *groups, hv_addr addr)
{
    return groups->len ? bsearch(&addr, groups->data, groups->len, sizeof(struct hv_block_group),
                                 compare_to_group)
                       : nullptr;
}

GHashTable *hv_capture_index_stable_pointers(const struct hv_capture *capture)
{
    GHashTable *addresses = g_hash_table_new(nullptr, nullptr);
    HV_EACH (const struct hv_root, root, capture->roots)
        if (root->kind == HV_ROOT_STABLE)
            g_hash_table_insert(addresses, GSIZE_TO_POINTER(root->number),
                                GSIZE_TO_POINTER(root->addr));
    return addresses;
}
