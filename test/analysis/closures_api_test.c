/* The public API for single closures, and the heap index behind it. */
#include "test/support/support.h"

#include "test/support/analysis_fixture.h"
#include "test/support/reference_graph.h"

#include <heapvis/heapvis.h>
#include <stdlib.h>

static constexpr unsigned NODE_BYTES = 40;

/** The random graph of test/programs/Tangle.hs. Every node has a stable pointer. */
struct graph_fixture {
    struct hv_heap *heap;
    int edges[REFERENCE_NODES][REFERENCE_DEGREE]; /**< -1 for the constructor Nowhere. */
    const char *roots[REFERENCE_NODES];
    hv_addr addresses[REFERENCE_NODES];
};

static struct graph_fixture start_graph(int seed)
{
    struct target *target =
        target_start("plain/Tangle", format_text("%d", seed), format_text("%d", REFERENCE_NODES));
    struct graph_fixture graph = {open_heap(target, 0)};
    char *position = (char *)target->startup_output;
    for (int node = 0; node < REFERENCE_NODES; node++) {
        position = strstr(position, "node") + strlen("node");
        graph.roots[node] = format_text("sp:%ld", strtol(position, &position, 10));
        assert_ok(hv_heap_resolve_address(graph.heap, graph.roots[node], &graph.addresses[node]));
        for (int i = 0; i < REFERENCE_DEGREE; i++)
            graph.edges[node][i] = (int)strtol(position, &position, 10);
    }
    return graph;
}

static struct hv_closure_record get_closure(struct hv_heap *heap, hv_addr addr)
{
    struct hv_closure_record closure;
    assert_ok(hv_heap_get_closure(heap, addr, &closure));
    return closure;
}

#define open_cursor(heap, ...) \
    open_cursor_with(heap, &HV_OPTIONS(hv_closure_cursor_options, __VA_ARGS__))

static struct hv_closure_cursor *open_cursor_with(struct hv_heap *heap,
                                                  const struct hv_closure_cursor_options *options)
{
    struct hv_closure_cursor *cursor;
    assert_ok(hv_closure_cursor_open(heap, options, &cursor));
    return add_cleanup((GDestroyNotify)hv_closure_cursor_close, cursor);
}

static void test_closures_and_fields_match_source_graph(void **)
{
    struct graph_fixture graph = start_graph(1);
    for (int node = 0; node < REFERENCE_NODES; node++) {
        struct hv_closure_record closure = get_closure(graph.heap, graph.addresses[node] | 1);
        assert_int_equal(closure.addr, graph.addresses[node]);
        assert_string_equal(closure.key, "Main.Node");
        assert_int_equal(closure.bytes, NODE_BYTES);
        assert_int_equal(closure.data_bytes, sizeof(int64_t));
        assert_int_equal(*(const int64_t *)closure.data, node);

        struct hv_reference *fields;
        size_t field_count;
        assert_ok(hv_heap_list_fields(graph.heap, closure.addr, &fields, &field_count));
        add_cleanup(free, fields);
        assert_int_equal(field_count, REFERENCE_DEGREE);
        for (int i = 0; i < REFERENCE_DEGREE; i++) {
            assert_int_equal(fields[i].kind, HV_REFERENCE_FIELD);
            if (graph.edges[node][i] >= 0)
                assert_int_equal(fields[i].addr, graph.addresses[graph.edges[node][i]]);
            else
                assert_string_equal(get_closure(graph.heap, fields[i].addr).key, "Main.Nowhere");
        }
    }
}

static const char *list_labels(const struct target *target, const char *root_name)
{
    struct hv_heap *heap = open_heap(target, 0);
    hv_addr addr;
    assert_ok(hv_heap_resolve_address(heap, get_startup_value(target, root_name), &addr));
    struct hv_reference *fields;
    size_t field_count;
    assert_ok(hv_heap_list_fields(heap, addr, &fields, &field_count));
    add_cleanup(free, fields);
    const char *labels = "";
    for (size_t i = 0; i < field_count; i++)
        labels = format_text("%s/%s", labels, fields[i].label);
    return labels;
}

static void test_fields_have_labels_or_source_positions(void **)
{
    struct target *target = target_start("plain/Registry");
    assert_string_equal(list_labels(target, "registry"), "/guests/members/admins/bots/banned");
    assert_string_equal(list_labels(target, "pair"), "/2/3");
}

static void test_referrers_match_source_graph(void **)
{
    for (int seed = 1; seed <= get_repeat_count(3); seed++) {
        struct graph_fixture graph = start_graph(seed);
        for (int node = 0; node < REFERENCE_NODES; node++) {
            hv_addr *referrers;
            size_t count;
            assert_ok(
                hv_heap_list_referrers(graph.heap, graph.addresses[node], &referrers, &count));
            add_cleanup(free, referrers);
            for (int source = 0; source < REFERENCE_NODES; source++) {
                bool has_edge = false;
                for (int i = 0; i < REFERENCE_DEGREE; i++)
                    has_edge |= source != node && graph.edges[source][i] == node;
                unsigned occurrence_count = 0;
                for (size_t i = 0; i < count; i++)
                    occurrence_count += referrers[i] == graph.addresses[source];
                assert_int_equal(occurrence_count, has_edge);
            }
        }
    }
}

/* An IntMap of n values has n - 1 Bins of 40 bytes, n Tips of 24, and here n values of 16. */
static void test_retained_sizes_match_intmap_layout(void **)
{
    struct hv_heap *heap = open_heap(target_start("dwarf/Scenarios", "intmap", "5000"), 0);
    struct hv_closure_record value;
    assert_true(hv_closure_cursor_next(open_cursor(heap, .where = "con:Cargo"), &value));
    uint64_t retained_bytes;
    hv_addr dominator;
    assert_ok(hv_heap_get_retained_size(heap, value.addr, &retained_bytes, &dominator));
    assert_int_equal(retained_bytes, 16);
    assert_string_equal(get_closure(heap, dominator).key, "Data.IntMap.Internal.Tip");
    while (dominator && g_str_has_prefix(get_closure(heap, dominator).key, "Data.IntMap."))
        assert_ok(hv_heap_get_retained_size(heap, dominator, &retained_bytes, &dominator));
    assert_int_equal(retained_bytes, 4999 * 40 + 5000 * (24 + 16));
}

static void test_cursor_matches_census(void **)
{
    struct hv_heap *heap = open_heap(target_start("dwarf/LazyMap", "50000"), 0);
    for (int statics = 0; statics <= 1; statics++) {
        struct hv_closure_cursor *cursor = open_cursor(heap, .statics = statics);
        struct hv_closure_record closure, previous = {};
        uint64_t count = 0, bytes = 0;
        for (; hv_closure_cursor_next(cursor, &closure); previous = closure) {
            assert_true(closure.is_static > previous.is_static || closure.addr > previous.addr);
            count++;
            bytes += closure.bytes;
        }
        assert_false(hv_closure_cursor_next(cursor, &closure));
        struct hv_table *census;
        assert_ok(hv_census(heap, &HV_OPTIONS(hv_census_options, .statics = statics), &census));
        assert_int_equal(count, hv_table_field(free_table_at_teardown(census), "closures")->number);
        assert_int_equal(bytes, hv_table_field(census, "bytes")->number);
    }
}

static void test_cursors_with_different_roots_are_independent(void **)
{
    struct graph_fixture graph = start_graph(2);
    struct reference_graph reference = {REFERENCE_NODES, 1};
    memcpy(reference.edges, graph.edges, sizeof graph.edges);
    struct hv_closure_cursor *cursors[REFERENCE_NODES];
    for (int node = 0; node < REFERENCE_NODES; node++)
        cursors[node] = open_cursor(graph.heap, .roots = ARGS(graph.roots[node]));
    for (int node = 0; node < REFERENCE_NODES; node++) {
        reference.roots[0] = node;
        struct reference_distances distances = compute_reference_distances(&reference, -1);
        bool is_visited[REFERENCE_NODES] = {};
        for (struct hv_closure_record closure; hv_closure_cursor_next(cursors[node], &closure);)
            is_visited[*(const int64_t *)closure.data] = true;
        for (int other = 0; other < REFERENCE_NODES; other++)
            assert_int_equal(is_visited[other], distances.to[other] >= 0);
    }
}

static void assert_not_found(struct hv_error *error)
{
    assert_int_equal(hv_error_code(error), HV_NOT_FOUND);
    hv_error_free(error);
}

static void test_address_without_closure_is_not_found(void **)
{
    struct graph_fixture graph = start_graph(1);
    const hv_addr addresses[] = {0, graph.addresses[0] + 8, UINT64_MAX};
    for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++) {
        struct hv_closure_record closure;
        struct hv_reference *fields;
        hv_addr *referrers, dominator;
        size_t count;
        uint64_t bytes;
        assert_not_found(hv_heap_get_closure(graph.heap, addresses[i], &closure));
        assert_not_found(hv_heap_list_fields(graph.heap, addresses[i], &fields, &count));
        assert_not_found(hv_heap_list_referrers(graph.heap, addresses[i], &referrers, &count));
        assert_not_found(hv_heap_get_retained_size(graph.heap, addresses[i], &bytes, &dominator));
    }
}

/* The index */

struct build_counts {
    const char *last_stage;
    unsigned graph, forest;
};

static bool count_builds(void *data, const char *stage, double)
{
    struct build_counts *counts = data;
    if (g_strcmp0(stage, counts->last_stage) != 0) {
        counts->graph += strcmp(stage, "building the reference graph") == 0;
        counts->forest += strcmp(stage, "following references") == 0;
    }
    counts->last_stage = stage;
    return true;
}

static struct hv_heap *open_counted_heap(const char *path, bool keep_index,
                                         struct build_counts *counts)
{
    struct hv_heap *heap;
    assert_ok(hv_heap_open(&HV_OPTIONS(hv_heap_options, .path = path, .threads = 1,
                                       .keep_index = keep_index,
                                       .monitor = {count_builds, .data = counts}),
                           &heap));
    return add_cleanup((GDestroyNotify)hv_heap_close, heap);
}

/** Runs each analysis of the graph twice, and returns the concatenated JSON. */
static const char *run_analyses(const char *path, bool keep_index, struct build_counts *counts)
{
    struct hv_heap *heap = open_counted_heap(path, keep_index, counts);
    const char *json = "";
    for (const char *const *where = ARGS("thunk", "con:Bin"); *where; where++) {
        struct hv_report *report;
        struct hv_table *dominators, *paths;
        assert_ok(hv_report_new(heap, nullptr, &report));
        add_cleanup((GDestroyNotify)hv_report_free, report);
        assert_ok(hv_dominators(heap, &HV_OPTIONS(hv_dominators_options, .where = *where),
                                &dominators, nullptr));
        assert_ok(hv_retainers(heap, &HV_OPTIONS(hv_retainers_options, .where = *where), &paths,
                               nullptr));
        json = format_text("%s%s%s%s", json, format_table_as_json(hv_report_suspects(report)),
                           format_table_as_json(free_table_at_teardown(dominators)),
                           format_table_as_json(free_table_at_teardown(paths)));
    }
    return json;
}

static void test_kept_index_is_built_once_and_gives_same_results(void **)
{
    const char *path = save_snapshot(target_start("dwarf/LazyMap", "50000"), "heap.hvs");
    struct build_counts uncached = {}, cached = {};
    assert_string_equal(run_analyses(path, false, &uncached), run_analyses(path, true, &cached));
    /* Each of the two reports also builds the graph of its suspects' retainers. */
    assert_int_equal(cached.graph, 1 + 2);
    assert_int_equal(cached.forest, 1);
    assert_true(uncached.graph > cached.graph);
    assert_true(uncached.forest > cached.forest);
}

/* The suspect is a CAF, so the path search has a static target. */
static void test_report_builds_graph_once(void **)
{
    const char *path = save_snapshot(target_start("dwarf/Caf", "20000"), "heap.hvs");
    for (int statics = 0; statics <= 1; statics++) {
        struct build_counts counts = {};
        struct hv_report *report;
        assert_ok(hv_report_new(open_counted_heap(path, false, &counts),
                                &HV_OPTIONS(hv_report_options, .statics = statics), &report));
        add_cleanup((GDestroyNotify)hv_report_free, report);
        assert_int_equal(hv_table_row_count(hv_report_suspects(report)), 1);
        assert_int_equal(counts.graph, 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_closures_and_fields_match_source_graph),
        TEST(test_fields_have_labels_or_source_positions),
        TEST(test_referrers_match_source_graph),
        TEST(test_retained_sizes_match_intmap_layout),
        TEST(test_cursor_matches_census),
        TEST(test_cursors_with_different_roots_are_independent),
        TEST(test_address_without_closure_is_not_found),
        TEST(test_kept_index_is_built_once_and_gives_same_results),
        TEST(test_report_builds_graph_once),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
