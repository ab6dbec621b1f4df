#include "analysis/graph/path_grouping.h"

#include "base/limits.h"

/** Beyond this depth, any repeated container is treated as a recursion. */
static constexpr unsigned FORCED_RECURSION_DEPTH = 32;
/** Beyond this depth, nodes join their parent's group. */
static constexpr unsigned MAX_DEPTH = 200;

#define NO_KIND UINT32_MAX

static struct hv_path_group *get_group(const GArray *groups, uint32_t index)
{
    return &g_array_index(groups, struct hv_path_group, index);
}

/* The hash tables store their keys and values directly in the pointers. A transition with no field
 * that leads back to its own group applies to every field. */

static void *make_key(uint32_t group, uint32_t kind, uint16_t field)
{
    return GSIZE_TO_POINTER((uint64_t)group << 46 | (uint64_t)field << 30 | kind);
}

static guint hash_key(const void *key)
{
    uint64_t word = GPOINTER_TO_SIZE(key);
    return (word ^ word >> 30) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static uint32_t find_transition(const struct hv_path_grouping *grouping, uint32_t from,
                                uint32_t kind, uint16_t field)
{
    return GPOINTER_TO_UINT(
        g_hash_table_lookup(grouping->transitions, make_key(from, kind, field)));
}

static void set_transition(struct hv_path_grouping *grouping, uint32_t from, uint32_t kind,
                           uint16_t field, uint32_t to)
{
    g_hash_table_insert(grouping->transitions, make_key(from, kind, field), GUINT_TO_POINTER(to));
}

struct hv_path_grouping *hv_path_grouping_new(const struct hv_merge_rule *rules)
{
    struct hv_path_grouping *grouping = g_new0(struct hv_path_grouping, 1);
    grouping->rules = rules;
    grouping->groups = g_array_new(false, false, sizeof(struct hv_path_group));
    grouping->transitions = g_hash_table_new(hash_key, nullptr);
    grouping->recursive_fields = g_hash_table_new(hash_key, nullptr);
    g_array_append_vals(grouping->groups, &(struct hv_path_group){.kind_group = NO_KIND}, 1);
    return grouping;
}

void hv_path_grouping_free(struct hv_path_grouping *grouping)
{
    if (!grouping)
        return;
    g_array_unref(grouping->groups);
    g_hash_table_unref(grouping->transitions);
    g_hash_table_unref(grouping->recursive_fields);
    g_free(grouping);
}

static uint32_t resolve_merged_group(const struct hv_path_grouping *grouping, uint32_t group)
{
    while (get_group(grouping->groups, group)->merged)
        group = get_group(grouping->groups, group)->parent;
    return group;
}

static uint32_t add_group(struct hv_path_grouping *grouping, struct hv_path_group group)
{
    uint32_t index = grouping->groups->len;
    g_array_append_val(grouping->groups, group);
    if (!group.separate)
        set_transition(grouping, group.parent, group.kind_group, group.field, index);
    return index;
}

static bool continues_run(const struct hv_path_grouping *grouping, uint32_t from, uint32_t kind)
{
    struct hv_merge_rule rule = grouping->rules[kind];
    uint32_t parent_kind_group = get_group(grouping->groups, from)->kind_group;
    return rule.policy == HV_MERGE_HIDDEN || (rule.policy == HV_MERGE_LINK && from != 0) ||
           (rule.policy != HV_MERGE_BARRIER &&
            (parent_kind_group == rule.kind_group || parent_kind_group == rule.host_kind_group));
}

/* A new node and its ancestor groups, innermost first. Entry 0 is the node. */
struct ancestors {
    uint32_t groups[MAX_DEPTH + 1], kinds[MAX_DEPTH + 1];
    unsigned count;
    unsigned unblocked_count; /* The number of entries before the first barrier. */
};

static void collect_ancestors(const struct hv_path_grouping *grouping, uint32_t from, uint32_t kind,
                              struct ancestors *ancestors)
{
    ancestors->kinds[0] = kind;
    ancestors->count = 1;
    for (; from && ancestors->count <= MAX_DEPTH; ancestors->count++) {
        const struct hv_path_group *group = get_group(grouping->groups, from);
        ancestors->groups[ancestors->count] = from;
        ancestors->kinds[ancestors->count] = group->kind_group;
        from = resolve_merged_group(grouping, group->parent);
    }
    ancestors->unblocked_count = 0;
    while (ancestors->unblocked_count < ancestors->count &&
           grouping->rules[ancestors->kinds[ancestors->unblocked_count]].policy != HV_MERGE_BARRIER)
        ancestors->unblocked_count++;
}

/* Returns the index in `ancestors` of the head of the recursion that includes the new node, or
 * 0. */
static unsigned find_recursion_start(const struct hv_path_grouping *grouping,
                                     const struct ancestors *ancestors)
{
    const uint32_t *kinds = ancestors->kinds;
    bool is_certain = grouping->rules[kinds[0]].policy == HV_MERGE_PLAIN ||
                      ancestors->unblocked_count > FORCED_RECURSION_DEPTH;
    bool any_lazy = false;
    for (unsigned period = 1; period < ancestors->unblocked_count; period++) {
        bool starts_lazy = grouping->rules[kinds[period - 1]].policy == HV_MERGE_LAZY;
        any_lazy |= starts_lazy;
        if (kinds[period] != kinds[0])
            continue;
        if (is_certain)
            return period;
        if (starts_lazy == any_lazy && 2 * period <= ancestors->unblocked_count &&
            !memcmp(kinds, kinds + period, period * sizeof *kinds))
            return 2 * period - 1;
    }
    return 0;
}

static uint32_t merge_recursion(struct hv_path_grouping *grouping,
                                const struct ancestors *ancestors, unsigned start)
{
    uint32_t head = ancestors->groups[start];
    for (unsigned i = 0; i < start; i++)
        set_transition(grouping, head, ancestors->kinds[i], 0, head);
    for (unsigned i = 1; i < start; i++) {
        get_group(grouping->groups, ancestors->groups[i])->merged = true;
        get_group(grouping->groups, ancestors->groups[i])->parent = head;
    }
    return head;
}

static uint32_t find_group(struct hv_path_grouping *grouping, uint32_t from, uint32_t kind,
                           uint16_t field, bool is_separate)
{
    if (continues_run(grouping, from, kind) ||
        (from && resolve_merged_group(grouping, find_transition(grouping, from, kind, 0)) == from))
        return from;
    uint32_t to = resolve_merged_group(grouping, find_transition(grouping, from, kind, field));
    if (to && (to == from || !is_separate))
        return to;
    if (grouping->groups->len >= HV_MAX_PATH_GROUPS)
        return from;
    struct ancestors ancestors = {};
    collect_ancestors(grouping, from, kind, &ancestors);
    unsigned start = find_recursion_start(grouping, &ancestors);
    if (start)
        return merge_recursion(grouping, &ancestors, start);
    if (ancestors.count <= MAX_DEPTH)
        return add_group(grouping, (struct hv_path_group){from, kind, field, is_separate});
    set_transition(grouping, from, kind, 0, from);
    return from;
}

uint32_t hv_path_grouping_get_group_slow(struct hv_path_grouping *grouping, uint32_t from,
                                         uint32_t kind, uint16_t field, bool is_separate)
{
    struct hv_merge_rule rule = grouping->rules[kind];
    uint32_t to = find_group(grouping, resolve_merged_group(grouping, from), rule.kind_group, field,
                             is_separate);
    bool joins = to == resolve_merged_group(grouping, from);
    if (joins && field && rule.policy != HV_MERGE_LINK && rule.policy != HV_MERGE_HIDDEN)
        g_hash_table_add(grouping->recursive_fields, make_key(to, 0, field));
    if (joins || !is_separate)
        *hv_path_grouping_get_cache_entry(grouping, from, kind, field) =
            (struct hv_path_transition){from, kind, to, field, true, joins};
    return to;
}

/* Returns `group` with its parent's final id, and without a field that is recursive there. */
static struct hv_path_group normalize_group(const struct hv_path_grouping *grouping,
                                            struct hv_path_group group, const uint32_t *final_ids)
{
    void *key = make_key(resolve_merged_group(grouping, group.parent), 0, group.field);
    if (!group.separate && g_hash_table_contains(grouping->recursive_fields, key))
        group.field = 0;
    group.parent = final_ids[group.parent];
    return group;
}

/* Merging can give a group several children of one kind, so the groups are grouped again. */
GArray *hv_path_grouping_finish(const struct hv_path_grouping *grouping, uint32_t **final_ids)
{
    HV_AUTO(hv_path_grouping) result = hv_path_grouping_new(grouping->rules);
    uint32_t *ids = g_new0(uint32_t, grouping->groups->len);
    for (uint32_t i = 1; i < grouping->groups->len; i++) {
        struct hv_path_group group =
            normalize_group(grouping, *get_group(grouping->groups, i), ids);
        uint32_t existing =
            group.separate ? 0
                           : find_transition(result, group.parent, group.kind_group, group.field);
        if (group.merged || continues_run(result, group.parent, group.kind_group))
            ids[i] = group.parent;
        else
            ids[i] = existing ? existing : add_group(result, group);
    }
    *final_ids = ids;
    return g_array_ref(result->groups);
}
