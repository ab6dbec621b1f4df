/* dups, types and threads on test/programs/Stock.hs, and invariants of every analysis. */
#include "test/support/analysis_fixture.h"
#include "test/support/compiler.h"
#include "test/support/snapshots.h"

#include <heapvis/types.h>
#include <heapvis/visitor.h>

static void assert_duplicate(const json_t *row, const char *kind, int64_t count, int64_t copy_bytes)
{
    assert_string_equal(get_json_text(row, "kind"), kind);
    assert_int_equal(get_json_number(row, "count"), count);
    assert_int_equal(get_json_number(row, "wasted"), (count - 1) * copy_bytes);
}

static void test_dups_has_one_row_per_kind(void **)
{
    struct target *stock = target_start("plain/Stock");
    json_t *dups = run_analysis(stock, "dups");
    assert_duplicate(find_row(dups, "text", "\"=duplicate String\""), "String", 10, 17 * 24);
    assert_duplicate(find_row(dups, "text", "Branch 1 ("), "structure", 6, 7 * 32);
    assert_duplicate(find_row(run_analysis(stock, "dups", "--kind=bytearray"), "text", "[1000]"),
                     "ByteArray", 4, 1016);
    assert_int_equal(get_row_count(run_analysis(stock, "dups", make_root_option(stock, "strings"))),
                     1);
    assert_int_equal(get_row_count(run_analysis(stock, "dups", make_root_option(stock, "trees"))),
                     1);
}

/* Their layouts differ between releases, so the size of a copy comes from the census. */
static void assert_copies_are_wasted(const char *root, const char *kind, int64_t count)
{
    struct target *stock = target_start("plain/Stock");
    json_t *dups = run_analysis(stock, "dups", make_root_option(stock, root));
    json_t *census =
        run_analysis(stock, "census", make_root_option(stock, root), "--where=not con::");
    assert_int_equal(get_row_count(dups), 1);
    assert_duplicate(get_row(dups, 0), kind, count, get_json_number(census, "bytes") / count);
}

static void test_dups_counts_buffer_with_text_or_bytestring(void **)
{
    assert_copies_are_wasted("texts", "Text", 7);
    assert_copies_are_wasted("bytestrings", "ByteString", 5);
}

static void test_dups_ignores_distinct_shared_and_cyclic_values(void **)
{
    struct target *stock = target_start("plain/Stock");
    assert_contains(
        get_output(heapvis("dups", "--pid", stock->pid, make_root_option(stock, "orders"),
                           make_root_option(stock, "thunks"), make_root_option(stock, "slices"),
                           make_root_option(stock, "ring"), make_root_option(stock, "pinned"))),
        "Nothing is duplicated.");
}

static void test_dups_selector_filters_copies(void **)
{
    json_t *dups = run_analysis(target_start("plain/Stock"), "dups", "--con=Branch");
    assert_int_equal(get_json_number(dups, "wasted"), 5 * 7 * 32);
}

static void test_dups_of_random_values_match_haskell_oracle(void **)
{
    for (int seed = 1; seed <= get_repeat_count(5); seed++) {
        struct target *stock = target_start("plain/Stock", format_text("%d", seed));
        assert_int_equal(
            get_json_number(run_analysis(stock, "dups", make_root_option(stock, "strings")),
                            "wasted"),
            24 * get_startup_number(stock, "string-cells"));
        assert_int_equal(
            get_json_number(run_analysis(stock, "dups", make_root_option(stock, "trees")),
                            "wasted"),
            32 * get_startup_number(stock, "branches"));
    }
}

static void test_dups_of_long_lists_are_one_row(void **)
{
    struct target *stock = target_start("plain/Stock");
    for (int i = 0; i < 3; i++)
        target_request(stock, "leak 100000");
    assert_duplicate(get_row(run_analysis(stock, "dups", "--top=1"), 0), "structure", 3,
                     100000 * 40);
}

static void test_types_counts_pointers_and_each_closure_once(void **)
{
    struct target *stock = target_start("plain/Stock");
    json_t *types = run_analysis(stock, "types", make_root_option(stock, "orders"));
    assert_int_equal(get_row_count(types), 3);
    assert_int_equal(get_json_number(types, "pointers"), 899);
    json_t *row = find_row(types, "to", "Main.Customer");
    assert_string_equal(get_json_text(row, "from"), "Main.Order");
    assert_int_equal(get_json_number(row, "count"), 300);
    assert_int_equal(get_json_number(row, "bytes"), 72);
    assert_int_equal(get_json_number(run_analysis(stock, "types", "--con=Order"), "pointers"), 600);
}

/* A naive implementation of the type graph, built from what the visitor reports. */
struct naive_graph {
    GHashTable *closures; /**< From an id to a `struct visited_closure`. */
    GArray *pointers;     /**< Pairs of ids. */
};

struct visited_closure {
    const char *key;
    int64_t bytes;
    bool is_indirection;
};

static bool record_closure(void *data, const struct hv_visited *closure)
{
    struct visited_closure visited = {
        g_intern_string(closure->key), (int64_t)closure->bytes,
        g_strv_contains(ARGS("IND", "IND_STATIC", "BLACKHOLE"), closure->type)};
    g_hash_table_insert(((struct naive_graph *)data)->closures, GUINT_TO_POINTER(closure->id),
                        g_memdup2(&visited, sizeof visited));
    return true;
}

static bool record_pointer(void *data, const struct hv_visited *source,
                           const struct hv_reference *to)
{
    if (to->kind != HV_REFERENCE_SRT && to->kind != HV_REFERENCE_WEAK_KEY)
        g_array_append_vals(((struct naive_graph *)data)->pointers,
                            (uint32_t[]){source->id, to->id}, 2);
    return true;
}

/* Returns false for a row that an indirection can contribute to, since this resolves none. */
static bool check_edge(const struct naive_graph *graph, const struct hv_table *types, size_t row)
{
    const char *source = hv_table_cell(types, row, "from")->text;
    const char *target = hv_table_cell(types, row, "to")->text;
    g_autoptr(GHashTable) counted = g_hash_table_new(nullptr, nullptr);
    const uint32_t *ids = (void *)graph->pointers->data;
    int64_t count = 0, bytes = 0;
    for (unsigned i = 0; i < graph->pointers->len; i += 2) {
        struct visited_closure *a = g_hash_table_lookup(graph->closures, GUINT_TO_POINTER(ids[i]));
        struct visited_closure *b =
            g_hash_table_lookup(graph->closures, GUINT_TO_POINTER(ids[i + 1]));
        if (!b || !g_str_equal(a->key, source))
            continue;
        if (b->is_indirection)
            return false;
        if (g_str_equal(b->key, target)) {
            count++;
            bytes += g_hash_table_add(counted, b) ? b->bytes : 0;
        }
    }
    assert_int_equal(hv_table_cell(types, row, "count")->number, count);
    assert_int_equal(hv_table_cell(types, row, "bytes")->number, bytes);
    return true;
}

static void test_type_graph_matches_naive_implementation(void **)
{
    struct hv_heap *heap = open_heap(target_start("plain/Stock"), 3);
    g_autoptr(GHashTable) closures = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    g_autoptr(GArray) pointers = g_array_new(false, false, sizeof(uint32_t));
    struct naive_graph graph = {closures, pointers};
    assert_ok(hv_visit(heap, &HV_OPTIONS(hv_visitor, .statics = true, .closure = record_closure,
                                         .reference = record_pointer, .data = &graph)));
    struct hv_table *types = nullptr;
    assert_ok(hv_types(heap, &HV_OPTIONS(hv_types_options, .statics = true), &types));
    size_t checked_count = 0, row_count = hv_table_row_count(free_table_at_teardown(types));
    for (size_t row = 0; row < row_count; row++)
        checked_count += check_edge(&graph, types, row);
    assert_in_range(checked_count, 50, row_count);
}

static void test_type_picture_respects_max_nodes(void **)
{
    struct target *stock = target_start("plain/Stock");
    const char *dot = get_output(
        heapvis("types", "--pid", stock->pid, make_root_option(stock, "orders"), "--format=dot"));
    assert_contains(dot, "Main.Customer");
    assert_not_contains(dot, "Left out");
    get_output(heapvis("types", "--pid", stock->pid, make_root_option(stock, "orders"),
                       "--max-nodes=2", "-o", get_temp_path("types.svg")));
    const char *svg = read_file(get_temp_path("types.svg"), nullptr);
    assert_contains(svg, "Main.Order: 300");
    assert_not_contains(svg, "Main.Customer");
    assert_contains(
        get_output(heapvis("types", "--pid", stock->pid, make_root_option(stock, "orders"),
                           "--max-nodes=2", "--format=dot")),
        "300 of the 899 pointers");
}

static void test_type_picture_shows_record_that_retains_chain(void **)
{
    const char *pid = target_start("dwarf/Scenarios", "fields", "20000")->pid;
    assert_contains(get_output(heapvis("types", "--pid", pid, "--max-nodes=8", "--format=dot")),
                    "Main.Counters");
}

static void assert_blocked(const struct target *stock, const json_t *thread,
                           const char *expected_state, const char *type)
{
    assert_string_equal(get_json_text(thread, "state"), expected_state);
    const char *address = get_json_text(thread, "blocked_on");
    find_row(run_analysis(stock, "find", "--root", address, format_text("type:%s", type)),
             "address", address);
}

static void test_threads_report_blocking_object(void **)
{
    struct target *stock = target_start("plain/Stock");
    json_t *threads = run_analysis(stock, "threads");
    assert_int_equal(get_json_number(threads, "threads"), 32);
    json_t *blocked = find_thread(threads, stock, "follower");
    json_t *thrower = find_thread(threads, stock, "thrower");
    assert_blocked(stock, find_thread(threads, stock, "worker1"), "blocked on an MVar", "MVAR");
    assert_blocked(stock, find_thread(threads, stock, "transaction"), "blocked in STM", "TVAR");
    assert_blocked(stock, blocked, "blocked on a thunk", "BLACKHOLE");
    assert_blocked(stock, thrower, "blocked in throwTo", "TSO");
    assert_string_equal(get_json_text(blocked, "waits_for"),
                        format_text("thread:%s", get_startup_value(stock, "evaluator")));
    assert_string_equal(get_json_text(thrower, "waits_for"),
                        format_text("thread:%s", get_startup_value(stock, "masked")));
    if (ghc_version() >= 906) /* Earlier runtimes drop labels. */
        assert_string_equal(get_json_text(thrower, "label"), "thrower");
}

static void test_deep_stack_is_measured_across_chunks_and_collapsed(void **)
{
    struct target *stock = target_start("dwarf/Stock");
    json_t *deep = get_row(run_analysis(stock, "threads"), 0);
    assert_int_equal(get_json_number(deep, "id"), get_startup_number(stock, "deep"));
    assert_in_range(get_json_number(deep, "depth"), 10000, 10005);
    assert_in_range(get_json_number(deep, "stack_used"), 160000, get_json_number(deep, "bytes"));
    json_t *frames = json_object_get(deep, "frames");
    assert_in_range(json_array_size(frames), 2, 6);
    assert_int_equal(get_json_number(json_array_get(frames, 1), "times"), 10000);
    assert_contains(get_json_text(json_array_get(frames, 1), "frame"), "descend");
    assert_int_equal(get_row_count(run_analysis(stock, "threads", "--match=descend")), 1);
}

static void test_equivalent_threads_are_grouped(void **)
{
    struct target *stock = target_start("plain/Stock");
    json_t *threads = run_analysis(stock, "threads", "--group");
    assert_int_equal(get_row_count(threads), 8);
    assert_int_equal(get_json_number(find_thread(threads, stock, "worker1"), "count"), 25);
    assert_contains(get_output(heapvis("threads", "--pid", stock->pid)), "alike share a row");
    assert_contains(get_output(heapvis("threads", "--pid", stock->pid, "--match=nonsense")),
                    "No thread matches.");
    const char *root = format_text("--root=thread:%s", get_startup_value(stock, "transaction"));
    assert_int_equal(get_row_count(run_analysis(stock, "threads", root)), 1);
}

/* A snapshot omits the stale bytes in the 8,192-byte buffers of Handles. */
static const char *const commands[][2] = {
    {"census", "--static"},
    {"census", "--by=children"},
    {"census", "--by=generation"},
    {"census", "--by=package"},
    {"census", "--blocks"},
    {"thunks", "--top=0"},
    {"types", "--top=0"},
    {"dups", "--where=not bytes=8192"},
    {"find", "--where=string:a and not bytes=8192 or Leak"},
    {"threads", "--top=0"},
};

/* Every command's output, without the collection count suffix of live addresses. */
static const char *run_all_commands(const char *source, const char *option)
{
    g_autoptr(GString) output = g_string_new(nullptr);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        g_string_append(
            output, get_output(heapvis(commands[i][0], source, commands[i][1], option, "--csv")));
    g_autoptr(GRegex) suffixed_address =
        g_regex_new("(0x[0-9a-f]+)@[0-9]+", G_REGEX_RAW, 0, nullptr);
    return add_cleanup(g_free,
                       g_regex_replace(suffixed_address, output->str, -1, 0, "\\1", 0, nullptr));
}

static void test_output_is_independent_of_worker_count(void **)
{
    struct target *stock = target_start("plain/Stock", "7");
    for (int i = 0; i < 4; i++)
        target_request(stock, "leak 50000");
    const char *source = format_pid_option(stock);
    assert_string_equal(run_all_commands(source, "--threads=5"),
                        run_all_commands(source, "--threads=1"));
}

static void test_process_snapshot_and_core_have_equal_output(void **)
{
    struct target *stock = target_start("plain/Stock");
    const char *live = run_all_commands(format_pid_option(stock), "--threads=2");
    assert_string_equal(run_all_commands(save_snapshot(stock, "heap.hvs"), "--threads=2"), live);
    get_output(run_program(ARGS("gcore", "-o", get_temp_path("core"), stock->pid), nullptr));
    assert_string_equal(
        run_all_commands(get_temp_path(format_text("core.%d", stock->id)), "--threads=2"), live);
}

static void test_ghc_debug_snapshot_supports_every_command(void **)
{
    const char *sample = get_ghc_debug_sample_path();
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        struct run run = heapvis(commands[i][0], sample, commands[i][1], "--json");
        assert_true(get_row_count(parse_json_output(run)) > 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_dups_has_one_row_per_kind),
        TEST(test_dups_counts_buffer_with_text_or_bytestring),
        TEST(test_dups_ignores_distinct_shared_and_cyclic_values),
        TEST(test_dups_selector_filters_copies),
        TEST(test_dups_of_random_values_match_haskell_oracle),
        TEST(test_dups_of_long_lists_are_one_row),
        TEST(test_types_counts_pointers_and_each_closure_once),
        TEST(test_type_graph_matches_naive_implementation),
        TEST(test_type_picture_respects_max_nodes),
        TEST(test_type_picture_shows_record_that_retains_chain),
        TEST(test_threads_report_blocking_object),
        TEST(test_deep_stack_is_measured_across_chunks_and_collapsed),
        TEST(test_equivalent_threads_are_grouped),
        TEST(test_output_is_independent_of_worker_count),
        TEST(test_process_snapshot_and_core_have_equal_output),
        TEST(test_ghc_debug_snapshot_supports_every_command),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
