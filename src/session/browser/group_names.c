#include "session/browser/group_names.h"

#include "analysis/common/plain_terms.h"
#include "analysis/graph/heap_index.h"
#include "ghc/closure/variable.h"
#include "ghc/containers/container.h"

static constexpr unsigned MAX_INSPECTED_REFERRER_COUNT = 64;
static constexpr int ID_LENGTH = 12;

static bool is_variable(const struct hv_info *info)
{
    return hv_info_is_variable(info) || hv_info_is_variable_box(info);
}

static bool is_label(const char *field_name)
{
    return field_name && !g_ascii_isdigit(*field_name);
}

const char *hv_closure_find_field_name(const struct hv_closure *referrer, hv_addr target)
{
    const struct hv_info *info = referrer->info;
    for (uint32_t i = 0; hv_info_has_fields(info) && i < info->record.ptrs; i++)
        if (hv_untag(hv_closure_get_payload(referrer)[i]) == target)
            return hv_info_get_field_name(info, i);
    return nullptr;
}

char *hv_closure_format_holding_field(const struct hv_live *live, struct hv_reader *reader,
                                      const struct hv_reverse_graph *reverse_graph, uint32_t id,
                                      const char *label)
{
    uint32_t queue[MAX_INSPECTED_REFERRER_COUNT + 1] = {id};
    unsigned queue_length = 1, inspected_count = 0;
    for (unsigned next = 0; next < queue_length; next++) {
        hv_addr target = hv_live_get_addr(live, queue[next]);
        const uint32_t *offsets = &reverse_graph->offsets[queue[next]];
        for (uint32_t edge = offsets[0]; edge < offsets[1]; edge++) {
            if (inspected_count++ == MAX_INSPECTED_REFERRER_COUNT)
                return nullptr;
            struct hv_closure referrer =
                hv_live_load_closure(live, reader, reverse_graph->sources[edge]);
            const char *field = hv_closure_find_field_name(&referrer, target);
            if (referrer.info->class == HV_CLASS_INDIRECTION || is_variable(referrer.info))
                queue[queue_length++] = reverse_graph->sources[edge];
            else if (is_label(field) && (!label || g_str_equal(field, label)))
                return g_strconcat(referrer.info->name, ".", field, nullptr);
        }
    }
    return nullptr;
}

char *hv_label_format_name(struct hv_reader *reader, const struct hv_label *label)
{
    const struct hv_info *info = label->info;
    struct hv_container container;
    if (label->thread)
        return g_strdup(label->thread);
    if (hv_info_is_variable_box(info))
        return g_strdup(g_str_equal(info->name, "STRef") ? "IORef" : info->name);
    if (hv_info_is_container(info) &&
        hv_container_match(&(struct hv_container_reader){reader}, label->addr, &container))
        return g_strdup(container.name);
    return hv_info_has_fields(info) ? g_strdup(hv_label_get_short_key(label))
                                    : hv_text_use_plain_terms(label->key);
}

static int compare_by_retained(const void *left, const void *right, void *data)
{
    const struct hv_dominator_group *groups = data;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = HV_COMPARE(groups[b].retained, groups[a].retained);
    return order ? order : HV_COMPARE(a, b);
}

static uint32_t find_contents(const struct hv_dominator_group *groups, uint32_t index)
{
    while (index && is_variable(groups[index].example.info) && index + 1 < groups[index].end &&
           groups[index + 1].end == groups[index].end)
        index++;
    return index;
}

static const char *get_field(const struct hv_dominator_group *group)
{
    return group->field.is_significant ? group->field.name : nullptr;
}

/* Sets the name of the group `index`. If that is of a field or a CAF, and no larger group has it,
 * it is also the id. */
static void name_group(struct hv_group_names *names, const struct hv_spanning_tree *dominators,
                       const struct hv_reverse_graph *reverse_graph,
                       const struct hv_dominator_group *groups, uint32_t index)
{
    const struct hv_dominator_group *group = &groups[index];
    uint32_t example_id = hv_live_get_id(dominators->scope->live, group->example.addr);
    char *name = is_label(get_field(group))
                     ? hv_closure_format_holding_field(dominators->scope->live, dominators->reader,
                                                       reverse_graph, example_id, get_field(group))
                     : nullptr;
    bool is_global_name = name || g_str_has_prefix(group->key, "CAF ");
    if (!name) {
        g_autofree char *key = hv_label_format_name(dominators->reader, &group->example);
        name = hv_referring_field_prefix_key(hv_referring_field_get_direct(group->field), key);
    }
    struct hv_group_name *result = &names->groups[index];
    *result = (struct hv_group_name){hv_strings_move_into(names->strings, name),
                                     .contents = find_contents(groups, index)};
    g_autofree char *id =
        is_global_name ? g_uri_escape_string(result->name, nullptr, true) : nullptr;
    if (id && !g_hash_table_contains(names->by_id, id)) {
        result->id = g_string_chunk_insert(names->strings, id);
        g_hash_table_insert(names->by_id, (char *)result->id, GUINT_TO_POINTER(index));
    }
}

/* Gives the other groups their ids. Siblings with one name are numbered in the order of the tree,
 * which follows that of the pointers and so, unlike their sizes, survives growth. */
static void add_path_ids(struct hv_group_names *names, const struct hv_spanning_tree *dominators,
                         const struct hv_dominator_groups *groups)
{
    g_autoptr(GHashTable) ordinals =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    g_autofree bool *is_visited = g_new0(bool, groups->count);
    /* A group's first node follows that of its parent. */
    for (uint32_t node = 1; node < dominators->tree->count; node++) {
        uint32_t path_group = dominators->group_ids[node];
        if (G_LIKELY(is_visited[path_group]))
            continue;
        is_visited[path_group] = true;
        uint32_t index = names->by_path_group[path_group];
        struct hv_group_name *name = &names->groups[index];
        if (name->id)
            continue;
        const struct hv_dominator_group *group = &groups->groups[index];
        char *path = g_strconcat(names->groups[group->parent].id ?: "", "/",
                                 get_field(group) ?: name->name, nullptr);
        unsigned ordinal = GPOINTER_TO_UINT(g_hash_table_lookup(ordinals, path));
        g_autofree char *unique_path = g_strdup_printf("%u:%s", ordinal, path);
        g_hash_table_insert(ordinals, path, GUINT_TO_POINTER(ordinal + 1));
        g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_MD5, unique_path, -1);
        name->id = g_string_chunk_insert_len(names->strings, digest, ID_LENGTH);
        g_hash_table_insert(names->by_id, (char *)name->id, GUINT_TO_POINTER(index));
    }
}

struct hv_group_names *hv_group_names_new(const struct hv_spanning_tree *dominators,
                                          const struct hv_dominator_groups *groups,
                                          const struct hv_reverse_graph *reverse_graph)
{
    struct hv_group_names *names = g_new(struct hv_group_names, 1);
    *names = (struct hv_group_names){
        .groups = g_new(struct hv_group_name, groups->count),
        .by_path_group = g_new0(uint32_t, groups->count),
        .by_retained = g_new(uint32_t, groups->count),
        .by_id = g_hash_table_new(g_str_hash, g_str_equal),
        .strings = g_string_chunk_new(4096),
    };
    names->groups[0] = (struct hv_group_name){"all", ""};
    g_hash_table_insert(names->by_id, (char *)names->groups[0].id, nullptr);
    for (uint32_t i = 0; i < groups->count; i++) {
        names->by_retained[i] = i;
        names->by_path_group[groups->groups[i].path_group] = i;
    }
    qsort_r(names->by_retained, groups->count, sizeof(uint32_t), compare_by_retained,
            groups->groups);
    for (uint32_t i = 1; i < groups->count; i++)
        name_group(names, dominators, reverse_graph, groups->groups, names->by_retained[i]);
    add_path_ids(names, dominators, groups);
    return names;
}

void hv_group_names_free(struct hv_group_names *names)
{
    if (!names)
        return;
    g_free(names->groups);
    g_free(names->by_path_group);
    g_free(names->by_retained);
    g_hash_table_unref(names->by_id);
    g_string_chunk_free(names->strings);
    g_free(names);
}
