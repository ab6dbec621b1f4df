/* retainers and dominators on real programs. */
#include "test/support/support.h"

#include "analysis/graph/heap_index.h"
#include "analysis/selector/parser.h"
#include "test/support/analysis_fixture.h"
#include "test/support/reference_graph.h"

#include <heapvis/retainers.h>
#include <stdlib.h>

static json_t *get_element(const json_t *object, const char *key, size_t index)
{
    json_t *element = json_array_get(json_object_get(object, key), index);
    assert_non_null(element);
    return element;
}

static size_t get_array_length(const json_t *object, const char *key)
{
    return json_array_size(json_object_get(object, key));
}

static json_t *get_step_from_end(const json_t *path, size_t offset)
{
    return get_element(path, "steps", get_array_length(path, "steps") - 1 - offset);
}

/* Random graphs in a real heap */

static constexpr unsigned NODE_BYTES = 40;

struct graph_fixture {
    struct reference_graph graph;
    const char *pointers[REFERENCE_NODES]; /* The root spec of each node. */
    struct hv_heap *heap;
};

static struct graph_fixture start_graph(int seed)
{
    struct target *target =
        target_start("plain/Tangle", format_text("%d", seed), format_text("%d", REFERENCE_NODES));
    struct graph_fixture fixture = {{REFERENCE_NODES, 1}};
    char *position = (char *)target->startup_output;
    for (unsigned node = 0; node < REFERENCE_NODES; node++) {
        position = strstr(position, "node") + strlen("node");
        fixture.pointers[node] = format_text("sp:%ld", strtol(position, &position, 10));
        for (int i = 0; i < REFERENCE_DEGREE; i++)
            fixture.graph.edges[node][i] = (int)strtol(position, &position, 10);
    }
    fixture.heap = open_heap(target, 0);
    return fixture;
}

static unsigned count_reachable(const struct reference_graph *graph, int removed)
{
    struct reference_distances distances = compute_reference_distances(graph, removed);
    unsigned count = 0;
    for (unsigned node = 0; node < graph->count; node++)
        count += distances.to[node] >= 0;
    return count;
}

static void test_retained_size_matches_node_removal(void **)
{
    for (int seed = 1; seed <= get_repeat_count(5); seed++) {
        struct graph_fixture fixture = start_graph(seed);
        HV_AUTO(hv_scope) scope = nullptr;
        assert_ok(hv_scope_open(fixture.heap, ARGS(fixture.pointers[0]), nullptr, false, &scope));
        HV_AUTO(hv_spanning_tree) spanning = nullptr;
        assert_ok(hv_index_get_dominators(scope, &spanning));

        unsigned reachable_count = count_reachable(&fixture.graph, -1);
        assert_int_equal(spanning->tree->count - 1, reachable_count);
        for (uint32_t index = 1; index <= reachable_count; index++) {
            struct hv_closure closure = hv_spanning_tree_load_closure(spanning, index);
            int node = (int)hv_closure_get_payload(&closure)[REFERENCE_DEGREE];
            assert_int_equal(spanning->weights[index],
                             NODE_BYTES *
                                 (reachable_count - count_reachable(&fixture.graph, node)));
        }
    }
}

static void test_path_lengths_match_reference_distances(void **)
{
    for (int seed = 1; seed <= get_repeat_count(3); seed++) {
        struct graph_fixture fixture = start_graph(seed);
        struct reference_distances distances = compute_reference_distances(&fixture.graph, -1);
        for (unsigned node = 0; node < REFERENCE_NODES; node++) {
            HV_AUTO(hv_table) paths = nullptr;
            assert_ok(
                hv_retainers(fixture.heap,
                             &HV_OPTIONS(hv_retainers_options, .roots = ARGS(fixture.pointers[0]),
                                         .to = ARGS(fixture.pointers[node])),
                             &paths, nullptr));
            int64_t length = -1;
            const union hv_value *steps = hv_table_cell(paths, 0, "steps");
            for (size_t i = 0; steps && i < hv_table_row_count(steps->table); i++)
                length += hv_table_cell(steps->table, i, "run")->number;
            assert_int_equal(length, distances.to[node]);
        }
    }
}

/* dominators */

static void test_map_nodes_and_values_are_one_row_each(void **)
{
    struct target *target = target_start("dwarf/Scenarios", "intmap", "5000");
    json_t *table = parse_json_output(heapvis("dominators", "--pid", target->pid, "--json"));
    json_t *map = get_element(table, "rows", 0), *values = find_row_by_key(table, "Main.Cargo");
    assert_string_equal(get_json_text(map, "key"), "Data.IntMap.Internal.Bin");
    assert_string_equal(get_json_text(map, "with"), "Tip");
    assert_int_equal(get_json_number(map, "count"), 2 * 5000 - 1);
    assert_int_equal(get_json_number(map, "retained"), get_json_number(map, "bytes") + 5000L * 16);
    assert_int_equal(get_json_number(values, "count"), 5000);
    assert_int_equal(get_json_number(values, "retained"), 5000 * 16);
    assert_string_equal(get_json_text(values, "holder"), "Data.IntMap.Internal.Bin");

    const char *text =
        get_output(heapvis("--pid", target->pid, "--root", get_json_text(values, "address")));
    assert_contains(text, "root = Cargo ");
}

static void test_row_sizes_sum_to_census_total(void **)
{
    struct target *target = target_start("dwarf/Scenarios", "table", "2000");
    json_t *census = parse_json_output(heapvis("census", "--pid", target->pid, "--json"));
    json_t *tree = parse_json_output(
        heapvis("dominators", "--pid", target->pid, "--json", "--tree", "--top", "0"));
    int64_t own_bytes = 0, top_level_bytes = 0;
    for (size_t i = 0; i < get_array_length(tree, "rows"); i++) {
        json_t *row = get_element(tree, "rows", i);
        own_bytes += get_json_number(row, "bytes");
        top_level_bytes += get_json_number(row, "depth") ? 0 : get_json_number(row, "retained");
    }
    assert_int_equal(own_bytes, get_json_number(census, "bytes"));
    assert_int_equal(top_level_bytes, own_bytes);
    assert_int_equal(get_json_number(tree, "closures"), get_json_number(census, "closures"));
}

static void test_filter_keeps_matches_and_tree_ancestors(void **)
{
    const char *pid = target_start("dwarf/Scenarios", "intmap", "5000")->pid;
    json_t *flat =
        parse_json_output(heapvis("dominators", "--pid", pid, "--json", "--con", "Cargo"));
    assert_int_equal(get_array_length(flat, "rows"), 1);
    const char *tree = get_output(heapvis("dominators", "--pid", pid, "--tree", "--con", "Cargo"));
    assert_contains(tree, "  Data.IntMap.Internal.Bin; with Tip\n");
    assert_contains(tree, "    Main.Cargo\n\n");
    assert_contains(get_output(heapvis("dominators", "--pid", pid, "--min-retained", "1G")),
                    "Nothing matches.");
}

/* retainers */

static void test_equivalent_paths_share_row(void **)
{
    struct target *target = target_start("dwarf/Tokens", "20000");
    json_t *table = parse_json_output(
        heapvis("retainers", "--pid", target->pid, "--to", "con:Session", "--json"));
    assert_int_equal(get_array_length(table, "paths"), 1);
    json_t *path = get_element(table, "paths", 0);
    assert_int_equal(get_json_number(path, "count"), 100);
    assert_contains(get_json_text(path, "root"), "thread ");
    assert_string_equal(get_json_text(get_element(path, "steps", 0), "key"), "TSO");
    assert_contains(get_json_text(get_element(path, "steps", 2), "via"), "a frame");
    assert_string_equal(get_json_text(get_step_from_end(path, 1), "key"), "GHC.Types.:");
    assert_string_equal(get_json_text(get_step_from_end(path, 0), "key"), "Main.Session");
}

static void test_long_run_is_one_step(void **)
{
    struct target *target = target_start("dwarf/Scenarios", "stream", "30000");
    json_t *table = parse_json_output(heapvis("retainers", "--pid", target->pid, "--json",
                                              "--where", "thunk and source:Scenarios.hs"));
    json_t *run = get_step_from_end(get_element(table, "paths", 0), 1);
    assert_string_equal(get_json_text(run, "key"), "Main.More");
    assert_int_equal(get_json_number(run, "run"), 30001);
}

/* The second path continues from the end of the first. */
static void test_shared_run_has_length_per_path(void **)
{
    struct target *target = target_start("dwarf/Scenarios", "milestones", "30000");
    json_t *table = run_analysis(target, "retainers", "--where", "con:Parcel or con:Cargo");
    assert_int_equal(get_array_length(table, "paths"), 2);
    assert_int_equal(get_json_number(get_step_from_end(get_element(table, "paths", 0), 3), "run"),
                     30000 / 2 + 1);
    assert_int_equal(get_json_number(get_step_from_end(get_element(table, "paths", 1), 3), "run"),
                     30000);
}

static void test_path_names_srt_and_caf(void **)
{
    struct target *target = target_start("dwarf/Caf", "1000");
    const char *text =
        get_output(heapvis("retainers", "--pid", target->pid, "--to", "Main.tickets"));
    assert_contains(text, "SRT");
    assert_contains(text, "CAF Main.tickets (examples/leaks/Caf.hs:10)");
}

static void test_weak_key_retains_value(void **)
{
    const char *pid = target_start("dwarf/Scenarios", "weak", "1000")->pid;
    json_t *path = get_element(
        parse_json_output(heapvis("retainers", "--pid", pid, "--con", "Parcel", "--json")), "paths",
        0);
    assert_contains(get_json_text(get_step_from_end(path, 0), "via"), "weak pointer");
    assert_true(g_str_has_suffix(get_json_text(get_step_from_end(path, 1), "key"), ".Just"));
    json_t *parcel = find_row_by_key(
        parse_json_output(heapvis("dominators", "--pid", pid, "--json")), "Main.Parcel");
    assert_int_equal(get_json_number(parcel, "retained"), 24 + 1000 * (24 + 16));
}

static void test_fail_over_prints_path_to_thunk(void **)
{
    struct target *target = target_start("dwarf/Accumulator", "1000");
    struct run run = heapvis("thunks", "--pid", target->pid, "--fail-over", "100");
    assert_run_fails(run, 1, "MUT_VAR");
    assert_contains(strstr(run.err, "MUT_VAR"), "Accumulator.hs:");
}

static void test_invalid_arguments_report_errors(void **)
{
    const char *pid = target_start("dwarf/Tokens", "1000")->pid;
    assert_run_fails(heapvis("retainers", "--pid", pid), 2, "--to ROOT");
    assert_run_fails(heapvis("retainers", "--pid", pid, "--to", "con:Sesion"), 3, "Main.Session");
    assert_run_fails(heapvis("retainers", "--pid", pid, "--to", "sp:x"), 2, "sp:x");
    assert_run_fails(heapvis("retainers", "--pid", pid, "--to", "sp:9999"), 3, "9999");
    assert_run_fails(heapvis("retainers", "--pid", pid, "--where", "thunk and"), 2, "^");
    assert_run_fails(heapvis("dominators", "--pid", pid, "--min-retained", "lots"), 2, "lots");
    assert_run_fails(heapvis("dominators", "--pid", pid, "-o", get_temp_path("tree.gif")), 2,
                     "gif");
    assert_contains(get_output(heapvis("retainers", "--pid", pid, "--where", "bytes>1G")),
                    "Nothing that is alive matches.");
}

/* Both */

static void test_diagrams_respect_max_nodes(void **)
{
    const char *pid = target_start("dwarf/LazyMap", "20000")->pid;
    const char *const *commands[] = {ARGS("dominators", "--min-retained=1"),
                                     ARGS("retainers", "--where=thunk")};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        const char *dot = get_output(heapvis(commands[i][0], commands[i][1], "--pid", pid,
                                             "--format", "dot", "--max-nodes", "5"));
        g_auto(GStrv) parts = g_strsplit(dot, " -> ", -1);
        assert_int_equal(g_strv_length(parts), 5);
        get_output(
            heapvis(commands[i][0], commands[i][1], "--pid", pid, "-o", get_temp_path("a.svg")));
        assert_contains(read_file(get_temp_path("a.svg"), nullptr), "LazyMap.hs:15");
    }
}

static void test_output_is_independent_of_thread_count(void **)
{
    struct target *target = target_start("dwarf/Scenarios", "versions", "20000");
    const char *file = save_snapshot(target, "heap.hvs");
    const char *const *commands[] = {ARGS("dominators", "--tree"),
                                     ARGS("retainers", "--where=con:Bin or thunk"),
                                     ARGS("report", "--contents")};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        assert_string_equal(
            get_output(heapvis(commands[i][0], commands[i][1], file, "--json", "-j", "1")),
            get_output(heapvis(commands[i][0], commands[i][1], file, "--json", "-j", "7")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_retained_size_matches_node_removal),
        TEST(test_path_lengths_match_reference_distances),
        TEST(test_map_nodes_and_values_are_one_row_each),
        TEST(test_row_sizes_sum_to_census_total),
        TEST(test_filter_keeps_matches_and_tree_ancestors),
        TEST(test_equivalent_paths_share_row),
        TEST(test_long_run_is_one_step),
        TEST(test_shared_run_has_length_per_path),
        TEST(test_path_names_srt_and_caf),
        TEST(test_weak_key_retains_value),
        TEST(test_fail_over_prints_path_to_thunk),
        TEST(test_invalid_arguments_report_errors),
        TEST(test_diagrams_respect_max_nodes),
        TEST(test_output_is_independent_of_thread_count),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
