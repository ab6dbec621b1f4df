/* Text forms of real values, compared with literals, Haskell's `show` and GHC's ghc-heap. */
#include "test/support/views.h"

#include "view/text/node_format.h"
#include "view/view.h"

#include <stdlib.h>

static const char *replace_matches(const char *text, const char *pattern, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, nullptr);
    return add_cleanup(g_free, g_regex_replace(regex, text, -1, 0, replacement, 0, nullptr));
}

struct expectation {
    const char *name, *expected;
};

static void assert_text_forms(const struct target *target, const struct expectation *rows)
{
    struct hv_heap *heap = open_heap(target, 0);
    for (; rows->name; rows++) {
        struct hv_view *view = open_view(
            heap, (struct hv_view_options){.roots = ARGS(get_target_root(target, rows->name))});
        assert_string_equal(hv_view_text(view),
                            format_text("%s = %s\n", rows->name, rows->expected));
        assert_int_equal(hv_view_cuts(view), 0);
    }
}

#define assert_forms(target, ...) \
    assert_text_forms(target, (const struct expectation[]){__VA_ARGS__, {}})

static void test_numbers_and_constructors_use_haskell_syntax(void **)
{
    assert_forms(
        target_start("plain/Forms"), {"sized", "(-3,-300,-2147483648,255,18446744073709551615)"},
        {"big", "(1267650600228229401496703205376,Just (-18446744073709551616),7)"},
        {"natural", "18446744073709551616"}, {"floating", "(3.14,1.0e-9,0.1,Just (-0.0))"},
        {"chars", "('\\t','é','\\'','\"','\\8232')"},
        {"constructors", "(Nothing,Just (-3),Just (Just ()),(1,\"fo\"))"},
        {"tree", "Node (Node Leaf 1 Leaf) 2 Leaf"}, {"operators", "1 :<&> ((-2) :<&> (5 :| 6))"},
        {"ratio", "(Just (1 :% 2),[1.0 :+ (-2.0)])"}, {"nonempty", "Just 'a' :| [Nothing]"},
        {"map", "Bin 3 2 'b' (Bin 1 1 'a' Tip Tip) (Bin 1 3 'c' Tip Tip)"},
        {"lists", "([1,-2,3],\"a\\\"b\\n\",[[],[()]],\"\\SO\\&HӒ5È9\\133\\&1\")"},
        {"markup", "\"<b>&amp;|{\\\"}\\n\\ESC[31m\\8238\""}, {"pointer", "Ptr addr"},
        {"dictionary", "Showable $fShowChar 'x'"});
}

static void test_word_is_a_number_unless_it_may_be_an_address(void **)
{
    struct target *target = target_start("plain/Words");
    const char *root = get_target_root(target, "row");
    const char *numbers = format_text("[4300000,%s]", get_startup_value(target, "address"));
    const char *numeric_line = format_text("row = Row%s\n", numbers);
#define draw_row(...) heapvis("--pid", target->pid, "--root", root, "--no-types", __VA_ARGS__)
    assert_string_equal(get_output(draw_row("--format=txt")), "row = Row[4300000,addr]\n");
    assert_string_equal(get_output(draw_row("--raw")), numeric_line);
    assert_string_equal(get_output(draw_row("--addresses")), numeric_line);
    assert_contains(get_output(draw_row("--format=dot")), "4300000,addr");
    assert_contains(get_output(draw_row("--format=dot", "--addresses")),
                    get_startup_value(target, "address"));

    const json_t *json = parse_json_output(draw_row("--format=json"));
    const json_t *node = json_array_get(json_object_get(json, "nodes"), 1);
    assert_string_equal(json_string_value(json_object_get(json, "text")), numeric_line);
    assert_string_equal(json_string_value(json_object_get(node, "label")),
                        format_text("Row %s", numbers));
#undef draw_row
}

static void test_buffers_show_their_slice(void **)
{
    assert_forms(target_start("plain/Forms"), {"slice", "ByteString[6,5](\"world\")"},
                 {"nobytes", "ByteString[0,0]()"},
                 {"binary", "ByteString[0,4](\"\\NUL\\200\\&1\\255\")"},
                 {"literal", "ByteString[0,7](\"literal\")"},
                 {"chunks", "Chunk[0,3](\"foo\",Chunk[0,3](\"bar\",Empty))"},
                 {"text", "Text[0,5](\"hello\")"},
                 {"lazytext", "Chunk[0,3](\"foo\",Chunk[0,3](\"bar\",Empty))"});
}

static void test_text_is_decoded_from_its_encoding(void **)
{
    struct target *target = target_start("plain/Forms");
    const char *text =
        get_output(heapvis("--pid", target->pid, "-r", get_target_root(target, "unicode"), "-r",
                           get_target_root(target, "short")));
    assert_contains(text, "](\"é\\NUL😀\")\n");
    assert_contains(text, " ByteArray#[5](0x68656c6c6f)\n");
}

static void test_mutable_cells_show_value_and_waiting_threads(void **)
{
    struct target *target = target_start("plain/Forms");
    assert_forms(
        target, {"mvar", "MVar MVar#(42)"}, {"ioref", "STRef MutVar#(42)"},
        {"tvar", "TVar TVar#(42)"}, {"array", "Frozen Array#[3](42,42,42)"},
        {"gate", replace_matches(get_startup_value(target, "waiters"), "(\\d+) (\\d+)",
                                 "MVar MVar#(empty,thread \\1,thread \\2)")},
        {"flag", format_text("TVar TVar#(False,thread %s)", get_startup_value(target, "watcher"))},
        {"running", format_text("t0<running in thread %s>", get_startup_value(target, "runner"))});
}

static void test_thunks_and_functions_show_free_variables(void **)
{
    assert_forms(target_start("plain/Forms"), {"thunk", "t0(1000)"}, {"twice", "(t0(1000),t0)"},
                 {"pap", "f0<add3>(1)"}, {"static", "f0<add3>()"}, {"lambda", "f0[1000]()"},
                 {"mixed", "f0<mixed>[2](1,'c')"}, {"unfinished", "1:(-2):t0(1000)"});
}

static void test_sentinels_and_handle_buffers_are_omitted(void **)
{
    struct target *target = target_start("plain/Forms");
    assert_forms(
        target, {"weak", "Weak Weak#(f0<add3>(),f0)"},
        {"foreign", "ForeignPtr addr (MallocPtr ByteArray#[16](…) (STRef MutVar#(NoFinalizers)))"});
    struct run run = heapvis("--pid", target->pid, "-r", get_target_root(target, "suspended"));
    assert_contains(get_output(run), "suspended = t0(t1(");
    assert_not_contains(run.out, "DUMMY");
    assert_string_equal(run.err, "");
}

static void test_every_closure_type_is_decoded(void **)
{
    struct hv_heap *heap = open_heap(target_start("threaded/Everything", "+RTS", "-T"), 0);
    struct hv_table *table;
    assert_ok(hv_heap_roots(heap, 0, true, &table));
    add_cleanup((GDestroyNotify)hv_table_free, table);
    bool is_type_seen[HV_TYPE_COUNT] = {};
    for (size_t row = 0; row < 2 * hv_table_row_count(table); row++) {
        const char *name = hv_table_cell(table, row / 2, "root")->text;
        struct hv_view_options options =
            HV_OPTIONS(hv_view_options, .roots = ARGS(name), .raw = row % 2);
        assert_false(hv_view_cuts(open_view(heap, options)) & HV_CUT_MISSING);
        HV_AUTO(hv_map) map = nullptr;
        assert_ok(hv_map_inspect(heap, &options, nullptr, nullptr, nullptr, &map));
        HV_EACH (struct hv_node, node, map->nodes)
            is_type_seen[node->closure.info->record.type] = true;
    }
    /* Other tests have PAPs, and GHCi's have APs and bytecode. */
    static const enum hv_type expected_types[] = {HV_CONSTR,
                                                  HV_FUN_STATIC,
                                                  HV_THUNK_STATIC,

                                                  HV_AP_STACK,
                                                  HV_BLACKHOLE,
                                                  HV_IND_STATIC,
                                                  HV_MVAR_CLEAN,
                                                  HV_TVAR,
                                                  HV_ARR_WORDS,
                                                  HV_MUT_VAR_CLEAN,
                                                  HV_MUT_ARR_PTRS_FROZEN_CLEAN,
                                                  HV_SMALL_MUT_ARR_PTRS_CLEAN,
                                                  HV_WEAK,
                                                  HV_PRIM,
                                                  HV_TSO,
                                                  HV_STACK,
                                                  HV_COMPACT_NFDATA,
                                                  HV_BLOCKING_QUEUE};
    for (size_t i = 0; i < G_N_ELEMENTS(expected_types); i++)
        if (!is_type_seen[expected_types[i]])
            fail_msg("no node has closure type %s", hv_type_get_name(expected_types[i]));
}

static void test_shared_nodes_are_named_at_first_occurrence(void **)
{
    struct target *target = target_start("plain/Forms");
    assert_forms(target, {"pair", "(b0@(Just 7),b0)"}, {"thousands", "(b0@1000,b0,5,5,(),())"},
                 {"ones", "1:ones"}, {"front", "[1,2,3,4]"},
                 {"suffixes", "('a':'b':b0@\"cd\",b0)"});
    assert_string_equal(
        get_output(heapvis("--pid", target->pid, "-r", get_target_root(target, "front"), "-r",
                           get_target_root(target, "rest"), "-r",
                           format_text("b0=%s", get_startup_value(target, "rest")), "-r",
                           get_target_root(target, "pair"))),
        "front = 1:2:rest\nrest = [3,4]\nb0 = rest\npair = (b1@(Just 7),b1)\n");
}

static void test_limits_truncate_text_with_a_note(void **)
{
    struct target *target = target_start("plain/Forms");
    static const struct {
        const char *name, *option, *text, *note;
    } rows[] = {
        {"endless", "--max-nodes=3", "1:2:3:…", "--max-nodes"},
        {"endless", "--depth=2", "1:2:…", "--depth"},
        {"tree", "--depth=1", "Node … 2 Leaf", "--depth"},
        {"longarray", "--max-nodes=2", "Frozen Array#[100000](42,42,…)", "--max-nodes"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        struct run run = heapvis("--pid", target->pid, "-r", get_target_root(target, rows[i].name),
                                 rows[i].option);
        assert_string_equal(get_output(run), format_text("%s = %s\n", rows[i].name, rows[i].text));
        assert_contains(run.err, rows[i].note);
    }
    struct run run = heapvis("--pid", target->pid, "-r", get_target_root(target, "longbytes"));
    assert_contains(get_output(run), "xxx\"…)\n");
    assert_in_range(strlen(run.out), 10000, 10100);
    assert_contains(run.err, "buffer is cut");
    run = heapvis("--pid", target->pid, "-r", get_target_root(target, "longstring"));
    assert_int_equal(strlen(get_output(run)), strlen("longstring = \"\"\n") + 5000);
    assert_string_equal(run.err, "");
}

static void test_deep_values_use_constant_stack(void **)
{
    struct target *target = target_start("plain/Forms");
    struct run run = run_program(ARGS("prlimit", "--stack=400000", get_heapvis_path(), "--pid",
                                      target->pid, "-r", get_target_root(target, "deep"), "-r",
                                      get_target_root(target, "endless"), "--max-nodes=40000"),
                                 nullptr);
    assert_contains(get_output(run), "(Node Leaf 20000 Leaf))))");
    assert_contains(run.out, ",19999,20000]\n");
    assert_string_equal(run.err, "");
}

static void test_raw_shows_the_heap_representation(void **)
{
    struct target *target = target_start("plain/Forms");
    assert_string_equal(
        get_output(heapvis("--pid", target->pid, "--raw", "-r", get_target_root(target, "rest"))),
        "rest = I#[3] : (I#[4] : [])\n");
    target_request(target, "force");
    assert_string_equal(
        get_output(heapvis("--pid", target->pid, "--raw", "-r", get_target_root(target, "twice"))),
        "twice = (,) b0@BLACKHOLE(I#[3000]) b0\n");
}

/* Returns the rest of each line of the startup output that starts with `key`. */
static char **get_startup_lines(const struct target *target, const char *key)
{
    g_autoptr(GStrvBuilder) found = g_strv_builder_new();
    g_auto(GStrv) lines = g_strsplit(target->startup_output, "\n", -1);
    for (char **line = lines; *line; line++)
        if (g_str_has_prefix(*line, key))
            g_strv_builder_add(found, *line + strlen(key));
    return add_cleanup((GDestroyNotify)g_strfreev, g_strv_builder_end(found));
}

static void test_random_values_match_show(void **)
{
    struct target *target = target_start("plain/Forms");
    struct hv_heap *heap = open_heap(target, 0);
    char **cases = get_startup_lines(target, "show ");
    assert_int_equal(g_strv_length(cases), 9);
    for (; *cases; cases++) {
        char *expected = strchr(*cases, ' ');
        *expected++ = '\0';
        struct hv_view *view = open_view(heap, (struct hv_view_options){
                                                   .roots = ARGS(format_text("x=%s", *cases)),
                                                   .max_nodes = 100000,
                                                   .text_only = true,
                                               });
        g_auto(GStrv) actual_parts = g_strsplit(hv_view_text(view), ",", -1);
        g_auto(GStrv) expected_parts = g_strsplit(format_text("x = %s\n", expected), ",", -1);
        assert_int_equal(g_strv_length(actual_parts), g_strv_length(expected_parts));
        for (size_t i = 0; actual_parts[i]; i++)
            assert_string_equal(actual_parts[i], expected_parts[i]);
    }
}

static void test_random_graphs_name_each_shared_node_once(void **)
{
    struct target *target = target_start("plain/Forms");
    struct hv_heap *heap = open_heap(target, 0);
    char **graphs = get_startup_lines(target, "graph ");
    assert_int_equal(g_strv_length(graphs), 60);
    for (; *graphs; graphs++) {
        g_auto(GStrv) words = g_strsplit(*graphs, " ", 3);
        unsigned vertices = strtoul(words[1], nullptr, 10), shared = strtoul(words[2], nullptr, 10);
        struct hv_view *view = open_view(heap, (struct hv_view_options){
                                                   .roots = ARGS(format_text("g=%s", words[0])),
                                                   .max_nodes = vertices,
                                               });
        const char *text = hv_view_text(view);
        assert_int_equal(hv_view_cuts(view), 0);
        assert_int_equal(count_occurrences(text, "Vertex "), vertices);
        assert_int_equal(count_occurrences(text, "@"), shared);
        for (unsigned number = 0; number < shared; number++) {
            const char *binding = strstr(text, format_text("b%u@", number));
            assert_non_null(binding);
            assert_true(g_regex_match_simple(format_text("b%u[ )\n]", number), binding, 0, 0));
        }
        assert_int_equal(hv_view_diagram(view)->boxes->len, vertices + 1);
    }
}

static void test_closures_match_ghc_heap(void **)
{
    struct target *target = target_start("plain/Forms");
    HV_AUTO(hv_map) map = nullptr;
    assert_ok(
        hv_map_inspect(open_heap(target, 0),
                       &HV_OPTIONS(hv_view_options,
                                   .roots = ARGS(get_target_root(target, "compared")), .raw = true),
                       nullptr, nullptr, nullptr, &map));
    char **expected = get_startup_lines(target, "closure ");
    assert_in_range(g_strv_length(expected), 30, HV_DEFAULT_MAX_NODES);
    assert_int_equal(map->nodes->len, g_strv_length(expected));
    HV_EACH (struct hv_node, node, map->nodes) {
        const struct hv_info *info = node->closure.info;
        g_autoptr(GString) line = g_string_new(hv_type_get_name(info->record.type));
        g_string_append_printf(line, " %u%s%s", node->slot_count, info->name ? " " : "",
                               info->name ? info->name : "");
        for (uint32_t i = 0; i < node->word_count; i++)
            g_string_append_printf(line, " %" PRIu64, hv_map_get_word(map, node, i));
        assert_string_equal(line->str, *expected++);
    }
}

static void test_drawing_does_not_evaluate_thunks(void **)
{
    struct target *target = target_start("plain/Forms");
    const char *thunk = get_target_root(target, "thunk");
    get_output(heapvis("--pid", target->pid, "-r", thunk, "-o", get_temp_path("thunk.svg")));
    assert_contains(read_file(get_temp_path("thunk.svg"), nullptr), "thunk = t0");
    assert_string_equal(target_request(target, "ask"), "unevaluated");
    assert_string_equal(target_request(target, "force"), "evaluated");
    assert_string_equal(get_output(heapvis("--pid", target->pid, "-r", thunk)), "thunk = 3000\n");
}

static void test_roots_lists_drawable_roots(void **)
{
    struct target *target = target_start("plain/Forms");
    json_t *row, *table = parse_json_output(heapvis("roots", "--pid", target->pid, "--json"));
    size_t index, found = 0;
    json_array_foreach(json_object_get(table, "rows"), index, row)
    {
        const char *name = json_string_value(json_object_get(row, "root"));
        const char *text = json_string_value(json_object_get(row, "text"));
        const char *address = json_string_value(json_object_get(row, "address"));
        if (strcmp(name, format_text("thread:%s", get_startup_value(target, "watcher"))) == 0) {
            assert_contains(text, "<blocked");
            assert_contains(get_output(heapvis("--pid", target->pid, "-r", name)), "> Stack#(");
            found++;
        } else if (strcmp(name, get_startup_value(target, "rest")) == 0) {
            assert_string_equal(text, "[3,4]");
            assert_int_equal(get_json_number(row, "bytes"), 24);
            assert_contains(get_output(heapvis("--pid", target->pid, "-r", address)), "= [3,4]\n");
            found++;
        }
    }
    assert_int_equal(found, 2);
    assert_contains(get_output(heapvis("roots", "--pid", target->pid, "--all")), "<runIO>");
    const char *default_output = get_output(heapvis("roots", "--pid", target->pid));
    assert_not_contains(default_output, "<runIO>");
    assert_contains(default_output, "f0<add3>()");
}

static void test_invalid_root_fails_and_preserves_output_file(void **)
{
    struct target *target = target_start("plain/Forms");
    const char *json =
        get_output(heapvis("--pid", target->pid, "-r", get_target_root(target, "tree"),
                           "--addresses", "--format=json"));
    uint64_t tree = g_ascii_strtoull(strstr(json, "0x42"), nullptr, 16);
    const struct {
        const char *root;
        int status;
        const char *message;
    } rows[] = {
        {"0x10", 3, "0x10"},
        {format_text("0x%" PRIx64, tree + 8), 3, "closure"},
        {get_startup_value(target, "freed"), 3, "free"},
        {"Main.absent", 3, "exported"},
        {"Main.collected", 3, "collected"},
        {"thread:99999", 3, "thread"},
        {"sp:x", 2, "sp:"},
    };
    const char *old = write_temp_file("old.svg", "old", -1);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        assert_run_fails(heapvis("--pid", target->pid, "-r", rows[i].root, "-o", old),
                         rows[i].status, rows[i].message);
        assert_string_equal(read_file(old, nullptr), "old");
    }
    assert_run_fails(heapvis("--pid", target->pid), 2, "--root");
    assert_run_fails(heapvis("--pid", target->pid, "-r", "sp:1", "--max-nodes=0"), 2,
                     "--max-nodes");
    assert_run_fails(heapvis("--pid", target->pid, "-r", get_target_root(target, "tree"), "-o",
                             get_temp_path("absent/tree.svg")),
                     3, "absent");
}

static void test_summary_can_redact_contents(void **)
{
    struct target *target = target_start("plain/Forms");
    struct hv_heap *heap = open_heap(target, 0);
    assert_ok(hv_heap_capture(heap));
    HV_AUTO(hv_reader) reader = hv_reader_new(heap->program);
    static const struct expectation rows[] = {
        {"constructors", "(Nothing,Just (-3),Just (Just ()),(1,\"…\"))"},
        {"suffixes", "('…':'…':b0@\"…\",b0)"},
        {"chunks", "Chunk[0,3](…,Chunk[0,3](…,Empty))"},
        {"thousand", "1:2:3:4:5:6:7:8:9:10:11:12:13:14:15:16:17:18:19:2…"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        HV_AUTO(hv_map) map = nullptr;
        assert_ok(hv_map_inspect(
            heap,
            &HV_OPTIONS(hv_view_options, .roots = ARGS(get_target_root(target, rows[i].name))),
            nullptr, nullptr, nullptr, &map));
        g_autofree char *summary =
            hv_closure_format_summary(reader, hv_map_get_node(map, 0)->closure.addr, 50, false);
        assert_string_equal(summary, rows[i].expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_numbers_and_constructors_use_haskell_syntax),
        TEST(test_word_is_a_number_unless_it_may_be_an_address),
        TEST(test_buffers_show_their_slice),
        TEST(test_text_is_decoded_from_its_encoding),
        TEST(test_mutable_cells_show_value_and_waiting_threads),
        TEST(test_thunks_and_functions_show_free_variables),
        TEST(test_sentinels_and_handle_buffers_are_omitted),
        TEST(test_every_closure_type_is_decoded),
        TEST(test_shared_nodes_are_named_at_first_occurrence),
        TEST(test_limits_truncate_text_with_a_note),
        TEST(test_deep_values_use_constant_stack),
        TEST(test_raw_shows_the_heap_representation),
        TEST(test_random_values_match_show),
        TEST(test_random_graphs_name_each_shared_node_once),
        TEST(test_closures_match_ghc_heap),
        TEST(test_drawing_does_not_evaluate_thunks),
        TEST(test_roots_lists_drawable_roots),
        TEST(test_invalid_root_fails_and_preserves_output_file),
        TEST(test_summary_can_redact_contents),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
