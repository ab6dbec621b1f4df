/* A heap's dominator tree as a profile: a stack is a chain of dominator groups, and its count is
 * the size of the last. The threads that wait at one site, and what they retain, are taken out of
 * their groups and get a stack of their own. */
#include "analysis/census/moved_lines.h"
#include "analysis/graph/heap_index.h"
#include "analysis/holders/thread_groups.h"
#include "analysis/retention/dominator_groups.h"
#include "analysis/selector/parser.h"
#include "ghc/build_identity.h"
#include "heap/heap.h"
#include "profile/trie.h"

/** The fewest threads that get a stack of their own. */
static constexpr uint32_t MIN_THREAD_COUNT = 10;

static enum hv_role get_role(const struct hv_dominator_group *group)
{
    if (g_str_has_prefix(group->key, "CAF"))
        return HV_ROLE_CAF;
    switch (group->example.info ? group->example.info->class : HV_CLASS_RUNTIME) {
    case HV_CLASS_CONSTRUCTOR:
        return HV_ROLE_DATA;
    case HV_CLASS_THUNK:
        return HV_ROLE_THUNK;
    case HV_CLASS_FUNCTION:
        return HV_ROLE_FUNCTION;
    case HV_CLASS_MUTABLE:
    case HV_CLASS_ARRAY:
    case HV_CLASS_BYTES:
        return HV_ROLE_STORAGE;
    default:
        return HV_ROLE_RUNTIME;
    }
}

struct builder {
    struct hv_profile *profile;
    const struct hv_spanning_tree *spanning;
    const struct hv_dominator_groups *tree;
    uint32_t *names;              /**< By dominator group. */
    uint32_t *groups_by_path;     /**< The dominator group of each path group. */
    struct hv_counter *remaining; /**< By dominator group: what no thread's stack has taken. */
};

static void add_objects(const struct builder *builder, uint32_t node, struct hv_counter size)
{
    GArray *counts = builder->profile->object_counts;
    g_array_set_size(counts, builder->profile->nodes->len);
    g_array_index(counts, uint64_t, node) += size.count;
    hv_trie_add_count(builder->profile, node, HV_COUNT_ALL, (int64_t)size.bytes);
}

/* Returns the node of dominator group `index`, with `top_node` in place of its outermost group. */
static uint32_t ensure_node_below(const struct builder *builder, uint32_t top_node, uint32_t index)
{
    const struct hv_dominator_group *groups = builder->tree->groups;
    g_autoptr(GArray) chain = g_array_new(false, false, sizeof(uint32_t));
    for (; groups[index].parent; index = groups[index].parent)
        g_array_prepend_val(chain, index);
    HV_EACH (uint32_t, group, chain)
        top_node = hv_trie_ensure_child(builder->profile, top_node, builder->names[*group]);
    return top_node;
}

/* Returns the size of what each large group of threads retains, by (thread group + 1, dominator
 * group), as `struct hv_counter_entry`. */
static GArray *measure_threads(const struct builder *builder,
                               const struct hv_thread_groups *threads)
{
    const struct hv_spanning_tree *spanning = builder->spanning;
    const struct hv_tree *tree = spanning->tree;
    g_autofree uint16_t *owners = g_new0(uint16_t, tree->count);
    HV_EACH (struct hv_grouped_thread, thread, threads->threads)
        if (g_array_index(threads->groups, struct hv_thread_group, thread->group).thread_count >=
            MIN_THREAD_COUNT)
            owners[hv_tree_get_index(tree, thread->id)] = thread->group + 1;

    struct hv_counter_table *sizes = hv_counter_table_new(1, 0);
    for (uint32_t index = 1; index < tree->count; index++) {
        uint32_t parent = tree->parents[index];
        uint16_t owner = owners[index] = parent ? owners[parent] : owners[index];
        if (!owner || !spanning->nodes[index].selected)
            continue;
        /* A node's own size is its weight less the weights of its children. */
        struct hv_counter *size =
            hv_counter_table_get(sizes, owner, builder->groups_by_path[spanning->group_ids[index]]);
        size->count++;
        size->bytes += spanning->weights[index];
        if (parent)
            hv_counter_table_get(sizes, owner, builder->groups_by_path[spanning->group_ids[parent]])
                ->bytes -= spanning->weights[index];
    }
    return hv_counter_table_finish(sizes, 1);
}

/* Returns the top node of a group of threads. Groups with equal names are numbered. */
static uint32_t add_thread_node(struct hv_profile *profile, const char *group_name)
{
    g_autoptr(GString) name = g_string_new(group_name);
    for (unsigned number = 2; hv_trie_find(profile, HV_TRIE_ROOT, name->str); number++)
        g_string_printf(name, "%s #%u", group_name, number);
    return hv_trie_ensure_child(profile, HV_TRIE_ROOT,
                                hv_trie_intern(profile, name->str, HV_ROLE_RUNTIME));
}

static void add_threads(const struct builder *builder)
{
    HV_AUTO(hv_thread_groups) threads = hv_thread_groups_new(builder->spanning->scope);
    g_autoptr(GArray) sizes = measure_threads(builder, threads);
    g_autofree uint32_t *top_nodes = g_new0(uint32_t, threads->groups->len);
    HV_EACH (struct hv_counter_entry, entry, sizes) {
        uint64_t group = entry->first - 1;
        if (!top_nodes[group])
            top_nodes[group] =
                add_thread_node(builder->profile,
                                g_array_index(threads->groups, struct hv_thread_group, group).name);
        add_objects(builder, ensure_node_below(builder, top_nodes[group], entry->second),
                    entry->counter);
        struct hv_counter *remaining = &builder->remaining[entry->second];
        remaining->count -= MIN(remaining->count, entry->counter.count);
        remaining->bytes -= entry->counter.bytes;
    }
}

static void add_groups(struct hv_profile *profile, const struct hv_spanning_tree *spanning)
{
    HV_AUTO(hv_dominator_groups) tree = hv_dominator_groups_from_tree(spanning, nullptr);
    g_autofree uint32_t *names = g_new0(uint32_t, tree->count);
    g_autofree uint32_t *groups_by_path = g_new0(uint32_t, tree->count);
    g_autofree struct hv_counter *remaining = g_new0(struct hv_counter, tree->count);
    struct builder builder = {profile, spanning, tree, names, groups_by_path, remaining};
    for (uint32_t i = 1; i < tree->count; i++) {
        const struct hv_dominator_group *group = &tree->groups[i];
        g_autofree char *name = hv_referring_field_prefix_key(group->field, group->key);
        names[i] = hv_trie_intern(profile, name, get_role(group));
        groups_by_path[group->path_group] = i;
        remaining[i] = (struct hv_counter){group->count, group->bytes};
    }
    add_threads(&builder);

    g_autofree uint32_t *nodes = g_new0(uint32_t, tree->count);
    for (uint32_t i = 1; i < tree->count; i++) {
        nodes[i] = hv_trie_ensure_child(profile, nodes[tree->groups[i].parent], names[i]);
        add_objects(&builder, nodes[i], remaining[i]);
    }
    /* The root of a trie has no count of its own. */
    uint32_t roots_name = hv_trie_intern(profile, "[roots]", HV_ROLE_RUNTIME);
    add_objects(&builder, hv_trie_ensure_child(profile, HV_TRIE_ROOT, roots_name),
                (struct hv_counter){.bytes = tree->groups[0].bytes});
}

struct hv_error *hv_profile_retained(struct hv_heap *heap, const char *const *roots,
                                     struct hv_profile **out)
{
    HV_AUTO(hv_scope) scope = nullptr;
    HV_TRY(hv_scope_open(heap, roots, nullptr, false, &scope));
    HV_AUTO(hv_spanning_tree) spanning = nullptr;
    HV_TRY(hv_index_get_dominators(scope, &spanning));

    g_autofree char *title = g_path_get_basename(heap->program->source->name);
    struct hv_profile *profile = hv_profile_new(title, HV_UNIT_RETAINED);
    profile->object_counts = g_array_new(false, true, sizeof(uint64_t));
    add_groups(profile, spanning);
    HV_EACH (const struct hv_trie_name, name, profile->names)
        if (!profile->build_identity && hv_name_has_location(name->text))
            profile->build_identity = hv_build_identity_create(heap->program);
    *out = profile;
    return nullptr;
}
