/* Graph searches and path grouping, compared with reference implementations on seeded random
 * input. */
#include "test/support/support.h"

#include "analysis/graph/forest_dominators.h"
#include "analysis/graph/path_grouping.h"
#include "analysis/graph/saved_graph.h"
#include "base/limits.h"
#include "test/support/reference_graph.h"

static struct hv_graph *convert_graph(const struct reference_graph *reference)
{
    struct hv_graph *graph;
    assert_ok(hv_graph_new(reference->count, reference->count * REFERENCE_DEGREE + 1, &graph));
    for (unsigned node = 0; node < reference->count; node++) {
        uint32_t first = graph->edge_count;
        for (int i = 0; i < REFERENCE_DEGREE; i++)
            if (reference->edges[node][i] >= 0)
                graph->edges[graph->edge_count++] = reference->edges[node][i];
        if (graph->edge_count > first) {
            graph->nodes[node] = first;
            graph->edges[graph->edge_count - 1] |= HV_GRAPH_FLAG_BIT;
        }
    }
    g_array_append_vals(graph->roots, reference->roots, reference->root_count);
    return graph;
}

/* Ranges from trees to dense graphs, with self-loops, parallel edges and unreachable nodes. */
static struct reference_graph make_random_graph(int seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    int count = g_rand_int_range(random, 1, seed % 8 ? 24 : REFERENCE_NODES);
    struct reference_graph graph = {count, g_rand_int_range(random, 1, REFERENCE_ROOTS + 1)};
    int max_distance = g_rand_int_range(random, 1, count + 1);
    double density = g_rand_double_range(random, 0.2, 0.9),
           forward_probability = g_rand_double(random);
    for (unsigned i = 0; i < graph.root_count; i++)
        graph.roots[i] = i ? g_rand_int_range(random, 0, count) : 0;
    for (int node = 0; node < count; node++) {
        for (int i = 0; i < REFERENCE_DEGREE; i++) {
            int step = g_rand_int_range(random, 0, max_distance + 1);
            int to = node + (g_rand_double(random) < forward_probability ? step : -step);
            graph.edges[node][i] = g_rand_double(random) < density ? CLAMP(to, 0, count - 1) : -1;
        }
    }
    return graph;
}

/* Returns a new array by node: 1 + its component if it is a head, and otherwise 0. A node with one
 * incoming edge is a head with `head_probability`. */
static uint32_t *choose_heads(const struct hv_graph *graph, double head_probability,
                              uint32_t *head_count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(graph->edge_count);
    uint32_t *counts = g_new0(uint32_t, graph->node_count);
    for (uint32_t i = 1; i < graph->edge_count; i++)
        counts[graph->edges[i] & ~HV_GRAPH_FLAG_BIT]++;
    HV_EACH (const uint32_t, root, graph->roots)
        counts[*root] += 2;
    for (uint32_t node = 0; node < graph->node_count; node++)
        counts[node] =
            counts[node] > 1 || g_rand_double(random) < head_probability ? ++*head_count : 0;
    return counts;
}

static void append_item(struct hv_graph_vector *vector, const void *item, size_t item_bytes)
{
    assert_true(hv_graph_vector_reserve(vector, 1, item_bytes));
    memcpy((char *)vector->items + vector->count++ * item_bytes, item, item_bytes);
}

// NOLINTNEXTLINE(misc-no-recursion): the components of these graphs are small.
static void append_subtree(const struct hv_graph *graph, const uint32_t *heads, uint32_t node,
                           uint32_t depth, struct hv_forest_stream *stream,
                           struct hv_component *component)
{
    struct hv_forest_node entry = {{node}, depth, .label = ~node};
    append_item(&stream->nodes, &entry, sizeof entry);
    component->node_count++;
    for (uint32_t cursor = graph->nodes[node]; cursor;) {
        uint32_t target = hv_graph_read_edge(graph, &cursor);
        if (!heads[target]) {
            append_subtree(graph, heads, target, depth + 1, stream, component);
            continue;
        }
        struct hv_exit exit = {heads[target] - 1, {component->node_count}, {depth}};
        append_item(&stream->exits, &exit, sizeof exit);
        component->exit_count++;
    }
}

/* Partitions `graph`, which it frees, into two streams, and returns its dominator tree. */
static struct hv_tree *compute_dominators(struct hv_graph *graph, double head_probability)
{
    HV_AUTO(hv_graph) owned = graph;
    uint32_t head_count = 0;
    g_autofree uint32_t *heads = choose_heads(graph, head_probability, &head_count);
    HV_AUTO(hv_forest) forest = nullptr;
    assert_ok(hv_forest_new(graph->node_count, head_count, 2, &forest));
    HV_EACH (const uint32_t, root, graph->roots)
        g_array_append_vals(forest->roots, &(uint32_t){heads[*root] - 1}, 1);
    for (uint32_t node = 0; node < graph->node_count; node++) {
        if (!heads[node])
            continue;
        struct hv_forest_stream *stream = &forest->streams[node % 2];
        struct hv_component *component = &forest->components[heads[node] - 1];
        *component =
            (struct hv_component){node % 2, stream->nodes.count, .first_exit = stream->exits.count};
        append_subtree(graph, heads, node, 1, stream, component);
    }
    struct hv_tree *tree = nullptr;
    HV_AUTO_PAGES struct hv_tree_node *nodes = nullptr;
    HV_AUTO_PAGES uint32_t *labels = nullptr;
    assert_ok(hv_forest_compute_dominators(forest, nullptr, &tree, &nodes, &labels));
    for (uint32_t index = 1; index < tree->count; index++) {
        assert_int_equal(hv_tree_get_index(tree, nodes[index].id), index);
        assert_int_equal(labels[index], ~nodes[index].id);
    }
    return tree;
}

static bool is_in_subtree(const struct hv_tree *tree, uint32_t index, uint32_t ancestor)
{
    while (index > ancestor)
        index = tree->parents[index];
    return index == ancestor;
}

static void test_dominators_match_node_removal(void **)
{
    for (int seed = 0; seed < get_repeat_count(3000); seed++) {
        struct reference_graph reference = make_random_graph(seed);
        HV_AUTO(hv_tree) tree = compute_dominators(convert_graph(&reference), seed % 3 * 0.2);
        struct reference_distances distances = compute_reference_distances(&reference, -1);
        for (unsigned node = 0; node < reference.count; node++) {
            uint32_t index = hv_tree_get_index(tree, node);
            assert_int_equal(index != 0, distances.to[node] >= 0);
            struct reference_distances distances_without_node =
                compute_reference_distances(&reference, (int)node);
            for (unsigned other = 0; index && other < reference.count; other++)
                if (distances.to[other] >= 0 &&
                    is_in_subtree(tree, hv_tree_get_index(tree, other), index) !=
                        (distances_without_node.to[other] < 0))
                    fail_msg("seed %d: does %u dominate %u?", seed, node, other);
        }
    }
}

/* With every node a head, the search is a plain depth-first search. */
static void test_tree_indices_do_not_depend_on_partition(void **)
{
    for (int seed = 0; seed < get_repeat_count(1000); seed++) {
        struct reference_graph reference = make_random_graph(seed);
        HV_AUTO(hv_tree) expected = compute_dominators(convert_graph(&reference), 1);
        HV_AUTO(hv_tree) tree = compute_dominators(convert_graph(&reference), 0);
        assert_int_equal(tree->count, expected->count);
        assert_memory_equal(tree->parents, expected->parents, tree->count * sizeof(uint32_t));
        assert_memory_equal(tree->indices, expected->indices, reference.count * sizeof(uint32_t));
    }
}

static bool has_edge(const struct reference_graph *graph, unsigned from, unsigned to)
{
    for (int i = 0; i < REFERENCE_DEGREE; i++)
        if (graph->edges[from][i] == (int)to)
            return true;
    return false;
}

static void test_paths_follow_edges_and_are_shortest(void **)
{
    for (int seed = 0; seed < get_repeat_count(3000); seed++) {
        struct reference_graph reference = make_random_graph(seed);
        HV_AUTO(hv_tree) tree = nullptr;
        assert_ok(hv_graph_compute_shortest_paths(convert_graph(&reference), 0, nullptr, &tree));
        unsigned node_at[REFERENCE_NODES + 1] = {};
        for (unsigned node = 0; node < reference.count; node++)
            node_at[hv_tree_get_index(tree, node)] = node;
        struct reference_distances distances = compute_reference_distances(&reference, -1);
        for (unsigned node = 0; node < reference.count; node++) {
            int length = -1;
            for (uint32_t index = hv_tree_get_index(tree, node); index;
                 index = tree->parents[index], length++)
                assert_true(!tree->parents[index] ||
                            has_edge(&reference, node_at[tree->parents[index]], node_at[index]));
            assert_int_equal(length, distances.to[node]);
        }
    }
}

static void test_fallback_root_is_used_only_if_unreachable(void **)
{
    struct reference_graph reference = {3, 3, {0, 1, 2}, {{1, -1, -1}, {-1, -1, -1}, {1, -1, -1}}};
    HV_AUTO(hv_tree) tree = nullptr;
    assert_ok(hv_graph_compute_shortest_paths(convert_graph(&reference), 2, nullptr, &tree));
    assert_int_equal(tree->parents[hv_tree_get_index(tree, 1)], hv_tree_get_index(tree, 0));
    assert_int_equal(tree->parents[hv_tree_get_index(tree, 2)], 0);
    assert_int_equal(tree->count, 4);
}

/* Without path compression this takes quadratic time, and with recursion it overflows the stack. */
static void test_dominators_of_long_doubly_linked_list(void **)
{
    constexpr uint32_t COUNT = 500000;
    struct hv_graph *graph;
    assert_ok(hv_graph_new(COUNT, 2 * COUNT + 1, &graph));
    for (uint32_t node = 0; node < COUNT; node++) {
        graph->nodes[node] = graph->edge_count;
        graph->edges[graph->edge_count++] = MIN(node + 1, COUNT - 1);
        graph->edges[graph->edge_count++] = (MAX(node, 1) - 1) | HV_GRAPH_FLAG_BIT;
    }
    g_array_append_vals(graph->roots, (uint32_t[]){0, COUNT - 1}, 2);
    HV_AUTO(hv_tree) tree = compute_dominators(graph, 0);
    assert_int_equal(tree->count, COUNT + 1);
    for (uint32_t index = 1; index < tree->count; index++)
        assert_int_equal(tree->parents[index], 0);
}

/* Entries are 0, or differ from the previous one by amounts around the limit of the encoding. */
static void test_saved_graph_restores_every_entry(void **)
{
    constexpr uint32_t COUNT = 5000;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    HV_AUTO(hv_graph) graph = nullptr;
    assert_ok(hv_graph_new(COUNT, 1, &graph));
    for (uint32_t node = 0, entry = 1 << 24; node < COUNT; node++) {
        entry += g_rand_int_range(random, -20, 300) ?: 1;
        graph->nodes[node] = g_rand_int_range(random, 0, 4) ? entry : 0;
    }
    struct hv_saved_graph *saved;
    assert_ok(hv_saved_graph_new(graph, &saved));
    add_cleanup((GDestroyNotify)hv_saved_graph_free, saved);
    HV_AUTO(hv_graph) restored = nullptr;
    assert_ok(hv_saved_graph_restore(saved, &restored));
    assert_ptr_equal(restored->edges, graph->edges);
    assert_memory_equal(restored->nodes, graph->nodes, COUNT * sizeof *graph->nodes);
}

static void test_node_count_over_limit_fails(void **)
{
    struct hv_graph *graph;
    HV_AUTO(hv_error) error = hv_graph_new(HV_MAX_GRAPH_SIZE + UINT64_C(1), 1, &graph);
    assert_int_equal(hv_error_code(error), HV_LIMIT);
    assert_contains(hv_error_message(error), "--root");
}

static constexpr uint32_t KIND_COUNT = 12;

struct grouping_result {
    GArray *groups;
    uint32_t *group_ids;
};

static const struct hv_path_group *get_group(const struct grouping_result *result, uint32_t index)
{
    return &g_array_index(result->groups, struct hv_path_group, index);
}

/* Groups a random tree in which a parent's index is at most `max_distance` less than its
 * child's. */
static struct grouping_result group_random_tree(GRand *random, const struct hv_merge_rule *rules,
                                                uint32_t *parents, int count, int max_distance)
{
    HV_AUTO(hv_path_grouping) grouping = hv_path_grouping_new(rules);
    struct grouping_result result = {.group_ids = add_cleanup(g_free, g_new0(uint32_t, count))};
    for (int index = 1; index < count; index++) {
        parents[index] = g_rand_int_range(random, MAX(0, index - max_distance), index);
        result.group_ids[index] = hv_path_grouping_get_group(
            grouping, result.group_ids[parents[index]], g_rand_int_range(random, 0, KIND_COUNT),
            g_rand_int_range(random, 0, 3), !g_rand_int_range(random, 0, 50));
    }
    g_autofree uint32_t *final_ids = nullptr;
    result.groups =
        add_cleanup((GDestroyNotify)g_array_unref, hv_path_grouping_finish(grouping, &final_ids));
    for (int index = 1; index < count; index++)
        result.group_ids[index] = final_ids[result.group_ids[index]];
    return result;
}

/* This invariant makes the retained size of a dominator group exact. */
static void test_child_is_in_parent_group_or_its_child(void **)
{
    constexpr int COUNT = 1500;
    for (int seed = 0; seed < get_repeat_count(300); seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        struct hv_merge_rule rules[KIND_COUNT];
        for (uint32_t kind = 0; kind < KIND_COUNT; kind++) {
            enum hv_merge_policy policy = g_rand_int_range(random, 0, HV_MERGE_BARRIER + 1);
            rules[kind] = kind % 4 == 3
                              ? rules[kind - 1]
                              : (struct hv_merge_rule){policy, kind, kind == 1 ? 0 : kind};
        }
        uint32_t parents[COUNT];
        struct grouping_result result =
            group_random_tree(random, rules, parents, COUNT, 1 << seed % 9);
        for (int index = 1; index < COUNT; index++) {
            uint32_t group = result.group_ids[index],
                     parent_group = result.group_ids[parents[index]];
            if (group != parent_group && get_group(&result, group)->parent != parent_group)
                fail_msg("seed %d: node %d is outside its parent's group subtree", seed, index);
        }
    }
}

/* Kind 0 is a tree node, whose fields 1 and 2 are subtrees and whose fields 3 and 4 are values. */
static void test_only_non_recursive_fields_separate_groups(void **)
{
    const struct hv_merge_rule rules[] = {{HV_MERGE_PLAIN, 0, 0}, {HV_MERGE_PLAIN, 1, 1}};
    HV_AUTO(hv_path_grouping) grouping = hv_path_grouping_new(rules);
    uint32_t tree = hv_path_grouping_get_group(grouping, 0, 0, 0, false), children[5];
    for (uint16_t field = 1; field <= 4; field++)
        children[field] = hv_path_grouping_get_group(grouping, tree, 1, field, false);
    for (uint16_t field = 1; field <= 2; field++)
        assert_int_equal(hv_path_grouping_get_group(grouping, tree, 0, field, false), tree);
    g_autofree uint32_t *final_ids = nullptr;
    g_autoptr(GArray) groups = hv_path_grouping_finish(grouping, &final_ids);
    assert_int_equal(final_ids[children[1]], final_ids[children[2]]);
    assert_int_not_equal(final_ids[children[3]], final_ids[children[4]]);
    assert_int_equal(groups->len, 5); /* With the root and the tree. */
}

static void test_group_count_is_limited(void **)
{
    const struct hv_merge_rule rules[] = {{HV_MERGE_PLAIN}};
    HV_AUTO(hv_path_grouping) grouping = hv_path_grouping_new(rules);
    for (uint32_t i = 1; i < HV_MAX_PATH_GROUPS; i++)
        assert_int_equal(hv_path_grouping_get_group(grouping, 0, 0, 0, true), i);
    assert_int_equal(hv_path_grouping_get_group(grouping, 0, 0, 0, true), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_dominators_match_node_removal),
        TEST(test_tree_indices_do_not_depend_on_partition),
        TEST(test_paths_follow_edges_and_are_shortest),
        TEST(test_fallback_root_is_used_only_if_unreachable),
        TEST(test_dominators_of_long_doubly_linked_list),
        TEST(test_saved_graph_restores_every_entry),
        TEST(test_node_count_over_limit_fails),
        TEST(test_child_is_in_parent_group_or_its_child),
        TEST(test_only_non_recursive_fields_separate_groups),
        TEST(test_group_count_is_limited),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
