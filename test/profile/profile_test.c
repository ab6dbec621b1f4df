/* Reading, folding and summarising profiles: reports that GHC wrote, and random trees printed as
 * each dialect. */
#include "test/support/support.h"

#include "base/limits.h"

#include <heapvis/profile.h>
#include <stdlib.h>

#define DATA "test/data/profiles/"

static const char *fold_text(const char *report, const char *option)
{
    return get_output(run_program(ARGS(get_heapvis_path(), "fold", option), report));
}

static uint64_t sum_folded_counts(const char *folded)
{
    uint64_t sum = 0;
    for (const char *end = folded; (end = strchr(end, '\n')); end++)
        sum += strtoull((const char *)memrchr(folded, ' ', end - folded), nullptr, 10);
    return sum;
}

static const char *replace_regex(const char *text, const char *pattern, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, nullptr);
    char *result =
        add_cleanup(g_free, g_regex_replace(regex, text, -1, 0, replacement, 0, nullptr));
    assert_string_not_equal(result, text);
    return result;
}

/* Folds in this process, which is fast enough for thousands of calls. nullptr on an error. */
static char *try_fold(const char *report, size_t size, struct hv_profile_options options)
{
    char *folded;
    size_t folded_size;
    FILE *out = open_memstream(&folded, &folded_size);
    options.path = write_temp_file("try.prof", report, size);
    HV_AUTO(hv_error) error = hv_profile_fold(&options, out);
    fclose(out);
    add_cleanup(free, folded);
    if (error && size > 1)
        assert_contains(hv_error_message(error), "try.prof");
    if (error)
        assert_int_equal(folded_size, 0);
    return error ? nullptr : folded;
}

/* Random trees. */

constexpr int NODE_COUNT = 60;

struct node {
    const char *label, *module, *source;
    unsigned depth, parent;
    uint64_t local[2], inherited[2]; /* Ticks and bytes. */
};

struct dialect {
    bool json, source, exact;
};

static const char *pick_random(GRand *random, const char *const *choices)
{
    return choices[g_rand_int_range(random, 0, (int)g_strv_length((char **)choices))];
}

/* Each tree has 1,000 ticks, so that its shares of time are exact even as percentages. */
static void generate_tree(GRand *random, struct node *nodes)
{
    nodes[0] = (struct node){"MAIN", "MAIN", "<built-in>"};
    for (unsigned i = 1; i < NODE_COUNT; i++) {
        unsigned parent = i - 1;
        while (parent && g_rand_int_range(random, 0, 5) < 2)
            parent = nodes[parent].parent;
        nodes[i] = (struct node){
            pick_random(random,
                        ARGS("go", "f.\\", "<+>", "größe", "λ→漢字", "q\"uo\\te", "", "Con", "12")),
            pick_random(random, ARGS("Main", "App.Server", "Data.ByteString.Internal.Char8")),
            pick_random(random,
                        ARGS("A.hs:1:2", "My Dir\\B 2.hs:(1,2)-(3,4)", "<no location info>")),
            nodes[parent].depth + 1,
            parent,
            {5, (uint64_t)g_rand_int(random) << 8},
        };
    }
    for (unsigned remaining_ticks = 1000 - 5 * (NODE_COUNT - 1); remaining_ticks; remaining_ticks--)
        nodes[g_rand_int_range(random, 0, NODE_COUNT)].local[0]++;
    for (unsigned i = NODE_COUNT; i-- > 0;) {
        for (int measure = 0; measure < 2; measure++) {
            nodes[i].inherited[measure] += nodes[i].local[measure];
            if (i)
                nodes[nodes[i].parent].inherited[measure] += nodes[i].inherited[measure];
        }
    }
}

static void append_padded(GString *out, const char *text, int width)
{
    g_string_append_printf(out, "%s%*s", text, width - (int)g_utf8_strlen(text, -1), "");
}

/* With no source, this is GHC 7's format, in which the longest module adjoins its number. */
static void print_text(const struct node *nodes, struct dialect dialect, GString *out)
{
    const uint64_t *total = nodes[0].inherited;
    g_string_printf(out,
                    "\tMon Jan  1 00:00 2024 Time and Allocation Profiling Report  (Final)\n\n"
                    "\ttotal time  = 1.00 secs   (1000 ticks @ 1000 us, 1 processor)\n"
                    "\ttotal alloc = %" PRIu64 " bytes  (excludes profiling overheads)\n\n",
                    total[1]);
    g_string_append_printf(out, "%-*s %-30s%-*s%6s entries %%time %%alloc %%time %%alloc%s\n\n",
                           NODE_COUNT + 12, "COST CENTRE", "MODULE", dialect.source * 30,
                           dialect.source ? " SRC" : "", "no.",
                           dialect.exact ? " ticks bytes" : "");
    for (const struct node *node = nodes; node < nodes + NODE_COUNT; node++) {
        append_padded(out, "", node->depth);
        append_padded(out, node->label, NODE_COUNT + 13 - node->depth);
        append_padded(out, node->module, 30 + dialect.source);
        if (dialect.source)
            append_padded(out, node->source, 29);
        g_string_append_printf(out, "%6d %11d", 99980 + (int)(node - nodes), 1);
        for (int i = 0; i < 4; i++)
            g_string_append_printf(out, " %6.1f",
                                   100.0 * (i < 2 ? node->local : node->inherited)[i % 2] /
                                       total[i % 2]);
        if (dialect.exact)
            g_string_append_printf(out, "  %5" PRIu64 " %9" PRIu64, node->local[0], node->local[1]);
        g_string_append_c(out, '\n');
    }
}

static void print_json(const struct node *nodes, size_t flags, GString *out)
{
    json_t *centres = json_array(), *trees[NODE_COUNT];
    for (int i = 0; i < NODE_COUNT; i++) {
        const struct node *node = &nodes[i];
        json_array_append_new(centres, json_pack("{si ss ss ss}", "id", i, "label", node->label,
                                                 "module", node->module, "src_loc", node->source));
        trees[i] = json_pack("{si si sI sI s[]}", "id", i, "entries", 1, "alloc", node->local[1],
                             "ticks", node->local[0], "children");
        if (i)
            json_array_append_new(json_object_get(trees[node->parent], "children"), trees[i]);
    }
    json_auto_t *report =
        json_pack("{ss si sI so so}", "program", "p", "total_ticks", 1000, "total_alloc",
                  nodes[0].inherited[1], "cost_centres", centres, "profile", trees[0]);
    g_string_assign(out, add_cleanup(free, json_dumps(report, flags)));
}

static const char *format_expected_stacks(const struct node *nodes, bool source, int measure)
{
    const char *paths[NODE_COUNT] = {"MAIN"}, *stacks = "";
    for (int i = 0; i < NODE_COUNT; i++) {
        const struct node *node = &nodes[i];
        if (i)
            paths[i] = format_text("%s;%s.%s%s", paths[node->parent], node->module, node->label,
                                   source ? format_text(" [%s]", node->source) : "");
        if (node->local[measure])
            stacks = format_text("%s%s %" PRIu64 "\n", stacks, paths[i], node->local[measure]);
    }
    return stacks;
}

static void test_fold_round_trips_random_trees_in_every_dialect(void **)
{
    static const struct dialect dialects[] = {
        {true, true, true}, {false, true, true}, {false, true}, {false, false, true}, {false}};
    static const size_t layouts[] = {JSON_COMPACT, JSON_INDENT(2) | JSON_SORT_KEYS,
                                     JSON_ENSURE_ASCII};
    g_autoptr(GString) report = g_string_new(nullptr);
    for (int seed = 0; seed < 60; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        struct node nodes[NODE_COUNT];
        generate_tree(random, nodes);
        for (const struct dialect *dialect = dialects; dialect < dialects + 5; dialect++) {
            if (dialect->json)
                print_json(nodes, layouts[seed % 3], report);
            else
                print_text(nodes, *dialect, report);
            bool alloc = dialect->exact && seed % 2;
            char *folded =
                try_fold(report->str, report->len,
                         HV_OPTIONS(hv_profile_options, .alloc = alloc, .sourced = HV_SOURCE_ALL,
                                    .qualified = HV_QUALIFY_ALL, .no_annotations = true));
            assert_non_null(folded);
            assert_string_equal(folded, format_expected_stacks(nodes, dialect->source, alloc));
        }
    }
}

/* Reports that GHC wrote. */

static void test_folded_counts_sum_to_report_totals(void **)
{
    static const struct {
        const char *path;
        uint64_t ticks, bytes;
    } reports[] = {
        {DATA "spaced-966-P.prof", 153, 309647176},
        {DATA "plain-902-pa.prof", 92, 309682232},
        {DATA "plain-966-pj.prof", 165, 309682056},
        {DATA "odd-labels-902-P.prof", 39, 75902616},
        {DATA "odd-labels-902-pj.prof", 248, 100725656},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(reports); i++) {
        assert_int_equal(sum_folded_counts(get_output(heapvis("fold", reports[i].path))),
                         reports[i].ticks);
        assert_int_equal(sum_folded_counts(get_output(heapvis("fold", "-a", reports[i].path))),
                         reports[i].bytes);
    }
}

static void test_special_characters_do_not_split_frames(void **)
{
    const char *text = get_output(heapvis("fold", "--no-annot", DATA "odd-labels-902-P.prof"));
    assert_string_equal(text, "MAIN;CAF:ds1_r1WN;(...);g;q\"uo\\te 1\n"
                              "MAIN;CAF:ds_r1WM;(...);f;Main. 19\n"
                              "MAIN;CAF:ds_r1WM;(...);f;Main.;a:b 11\n"
                              "MAIN;CAF:ds_r1WM;(...);f;Main.;a:b;f.\\ 8\n");
    const char *json = get_output(heapvis("fold", "--no-annot", DATA "odd-labels-902-pj.prof"));
    assert_true(
        g_str_has_prefix(replace_regex(json, " \\d+$", ""), replace_regex(text, " \\d+$", "")));
}

#define HEADING                                                                \
    "Time and Allocation Profiling Report\n"                                   \
    "total time = 0.01 secs (10 ticks @ 1000 us)\ntotal alloc = 1,000 bytes\n" \
    "COST CENTRE MODULE SRC no. entries %time %alloc %time %alloc\n"

static const char CHAIN[] = HEADING "MAIN MAIN <built-in> 1 0 0.0 0.0 100.0 100.0\n"
                                    " CAF:x App A.hs:1:1 2 0 0.0 0.0 100.0 100.0\n"
                                    "  run App.Core B.hs:2:1 3 0 0.0 0.0 100.0 100.0\n"
                                    "   map GHC.Base C.hs:3:1 4 0 0.0 0.0 100.0 100.0\n"
                                    "    eat Apple D.hs:4:1 5 0 100.0 100.0 100.0 100.0\n";

static void test_options_select_frame_names(void **)
{
    static const char *const cases[][2] = {
        {"-p", "App.CAF:x_[i];App.Core.run_[j];GHC.Base.map_[k];Apple.eat 10"},
        {"-P", "CAF:x_[i];run_[j];GHC.Base.map_[k];Apple.eat 10"},
        {"--alloc", "CAF:x_[i];run_[j];GHC.Base.map_[k];Apple.eat 1000"},
        {"--no-qualified", "CAF:x_[i];run_[j];map_[k];eat 10"},
        {"--no-annotations", "CAF:x;run;GHC.Base.map;Apple.eat 10"},
        {"-s", "CAF:x_[i];run [B.hs:2:1]_[j];GHC.Base.map_[k];Apple.eat 10"},
        {"-S", "CAF:x_[i];run [B.hs:2:1]_[j];GHC.Base.map [C.hs:3:1]_[k];Apple.eat [D.hs:4:1] 10"},
    };
    const char *path = write_temp_file("chain.prof", CHAIN, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_string_equal(
            get_output(heapvis("fold", "-Q", i ? "-q" : "-A", "-u", "App", cases[i][0], path)),
            format_text("MAIN;%s\n", cases[i][1]));
}

static void test_stackcollapse_ghc_alias_runs_fold(void **)
{
    const char *link = get_temp_path("stackcollapse-ghc");
    assert_int_equal(
        symlink(add_cleanup(g_free, g_canonicalize_filename(get_heapvis_path(), nullptr)), link),
        0);
    assert_string_equal(get_output(run_program(ARGS(link, "--alloc"), CHAIN)),
                        fold_text(CHAIN, "-a"));
}

static void test_whitespace_and_preamble_do_not_change_result(void **)
{
    static const char *const edits[][2] = {
        {"\n", "\r\n"},
        {"\\A", "\xef\xbb\xbf"},
        {"\n", "\n \n"},
        {"^", "    "},
        {"\n\\z", ""},
        {"\\A", "result 42\n{\"level\": 1}\n10%\r100%\nDone.\n"},
        {"(\\S) {2,}", "\\1 "},
        {"(\\S) {2,}", "\\1\t"},
        {"(\\S) {2,}", "\\0   "},
    };
    for (const char *const *name =
             ARGS("spaced-966-P", "odd-labels-902-P", "plain-902-percent", "plain-966-pj");
         *name; name++) {
        const char *original = read_file(format_text(DATA "%s.prof", *name), nullptr);
        const char *folded = fold_text(original, "-aS");
        const char *tree = get_output(run_program(ARGS(get_heapvis_path(), "tree"), original));
        for (size_t i = 0; i < G_N_ELEMENTS(edits); i++) {
            const char *edited = replace_regex(original, edits[i][0], edits[i][1]);
            assert_string_equal(fold_text(edited, "-aS"), folded);
            assert_string_equal(get_output(run_program(ARGS(get_heapvis_path(), "tree"), edited)),
                                tree);
        }
    }
}

static void test_decimal_commas_are_parsed(void **)
{
    assert_string_equal(fold_text(replace_regex(CHAIN, "0\\.0", "0,0"), "-t"),
                        fold_text(CHAIN, "-t"));
}

static void test_rows_below_hidden_row_are_kept(void **)
{
    assert_string_equal(fold_text(HEADING "MAIN MAIN <built-in> 1 0 60.0 0.0 60.0 0.0\n"
                                          "  late Main A.hs:1:1 2 0 40.0 0.0 40.0 0.0\n",
                                  "-t"),
                        "MAIN 6\nMAIN;(built-in);late_[j] 4\n");
}

static void test_fresh_report_folds_to_its_totals(void **)
{
    const char *program = build_program("profiled/Parts"), *stem = get_temp_path("parts");
    for (const char *const *flag = ARGS("-P", "-pa", "-pj"); *flag; flag++) {
        get_output(run_program(
            ARGS(program, "work", "30", "+RTS", *flag, format_text("-po%s", stem)), nullptr));
        const char *report = read_file(format_text("%s.prof", stem), nullptr);
        const char *total = replace_regex(report, "(?s).*?total.alloc\\D*([\\d,]+).*", "\\1");
        const char *folded = fold_text(report, "-a");
        assert_int_equal(sum_folded_counts(folded),
                         strtoull(replace_regex(total, ",", ""), nullptr, 10));
        assert_contains(folded, ";churn_[j]");
    }
}

/* Bad input. */

static void test_truncated_report_is_rejected(void **)
{
    for (const char *const *name = ARGS("spaced-966-P", "plain-966-pj"); *name; name++) {
        size_t size;
        const char *report = read_file(format_text(DATA "%s.prof", *name), &size);
        struct hv_profile_options options = HV_OPTIONS(hv_profile_options, .alloc = true);
        for (size_t truncated = size - 2; truncated < size; truncated -= 1 + size / 400)
            assert_null(try_fold(report, truncated, options));
    }
    const char *truncated = replace_regex(CHAIN, "^    eat.*\n", "");
    assert_run_fails(run_program(ARGS(get_heapvis_path(), "fold"), truncated), 3,
                     "line 8: the tree ends with 100.0%");
}

static void test_corrupt_report_error_has_line_number(void **)
{
    static const char *const cases[][4] = {
        {"spaced-966-P", "4356617", "43x", "line 23: this is not a complete row"},
        {"spaced-966-P", "^   größe", "        größe", "line 24: this row has no parent"},
        {"spaced-966-P", "^   tiny.*\n", "", "line 34: the tree ends with 309601464 bytes"},
        {"spaced-966-P", "total alloc", "total", "line 18: no line above this tree gives"},
        {"spaced-966-P", "(?s).+", "\\0\\0", "line 36: a second report"},
        {"plain-902-percent", "^    <\\+>.*\n", "",
         "line 35: the subtree above this row ends with 38.5% unaccounted"},
        {"plain-902-percent", "^   fib.*\n", "\\0\\0", "44.2% more than its root inherits"},
        {"plain-966-pj", "\"total_ticks\": 165", "\"total_ticks\": 166", "but the total is 166"},
        {"plain-966-pj", "\"id\": 156, \"label", "\"id\": 999, \"label", "the id of a cost centre"},
        {"plain-966-pj", "\"total_ticks\": ", "\\0-", "line 8: expected a whole number"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *report = read_file(format_text(DATA "%s.prof", cases[i][0]), nullptr);
        const char *path =
            write_temp_file("bad.prof", replace_regex(report, cases[i][1], cases[i][2]), -1);
        assert_run_fails(heapvis("fold", path, "-o", get_temp_path("bad.folded")), 3, cases[i][3]);
        assert_false(g_file_test(get_temp_path("bad.folded"), G_FILE_TEST_EXISTS));
        struct run piped = run_program(ARGS(get_heapvis_path(), "fold"), read_file(path, nullptr));
        assert_run_fails(piped, 3, cases[i][3]);
        assert_string_equal(piped.out, "");
    }
}

static void test_other_formats_are_identified_in_error(void **)
{
    static const char *const cases[][2] = {
        {"JOB \"app\"\nDATE \"Mon\"\n", "a heap profile (.hp)"},
        {"hdrbhetb", "the eventlog's header is truncated"},
        {"", "is empty"},
        {"a 1\rb 2\r", "line 1: lines end in a carriage return alone"},
        {"Hello.\n", "line 1: no profile starts here"},
        {"a;b 1\n\na;c\n", "line 3: this is not a folded stack"},
        {"a 9223372036854775807\nb 1\n", "line 2: the counts add up to more than"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_run_fails(heapvis("tree", write_temp_file("file", cases[i][0], -1)), 3, cases[i][1]);
    assert_run_fails(heapvis("fold", write_temp_file("file", "a;b 1\n", -1)), 3, "folded already");
    assert_run_fails(heapvis("fold", get_heapvis_path()), 3, "binary file");
}

static void test_terminal_input_is_rejected(void **)
{
    struct run run =
        run_program(ARGS("sh", "-c", "\"$0\" fold </dev/ptmx", get_heapvis_path()), nullptr);
    assert_run_fails(run, 2, "standard input is a terminal");
}

static void test_zero_ticks_suggest_alloc(void **)
{
    const char *path =
        write_temp_file("brief.prof", replace_regex(CHAIN, "10 ticks", "0 ticks"), -1);
    struct run run = heapvis("fold", path);
    assert_string_equal(get_output(run), "");
    assert_contains(run.err, "zero ticks");
    assert_contains(run.err, "--alloc");
    assert_string_equal(heapvis("fold", "--alloc", path).err, "");
}

static const char *write_nested_file(const char *start, const char *open, const char *middle,
                                     const char *close, const char *end, unsigned depth)
{
    g_autoptr(GString) text = g_string_new(start);
    for (unsigned i = 0; i < 2 * depth - 1; i++)
        g_string_append(text, i < depth - 1 ? open : i == depth - 1 ? middle : close);
    return write_temp_file("deep", g_string_append(text, end)->str, -1);
}

static void test_depth_limit_is_exact(void **)
{
    static const char start[] = "{\"total_ticks\":1,\"total_alloc\":0,\"cost_centres\":"
                                "[{\"id\":1,\"label\":\"f\",\"module\":\"Main\"}],\"profile\":";
    for (unsigned depth = HV_MAX_PROFILE_DEPTH; depth <= HV_MAX_PROFILE_DEPTH + 1; depth++) {
        for (int json = 0; json < 2; json++) {
            const char *path = json ? write_nested_file(start, "{\"id\":1,\"children\":[",
                                                        "{\"id\":1,\"ticks\":1}", "]}", "}", depth)
                                    : write_nested_file("", "f;", "f", "", " 1\n", depth);
            struct run run = heapvis("tree", "--hot", path);
            if (depth > HV_MAX_PROFILE_DEPTH)
                assert_run_fails(run, 3, "deeper than the limit of 100000 frames");
            else
                assert_contains(get_output(run), "100.00%  f\n");
        }
    }
}

/* The trie. */

static const char STACKS[] = "main;parse;lex 5\nmain;eval;lex_[k] 10\nmain;eval 4\nmain;log 1\n"
                             "main;never 0\nmain;parse;lex 20\n";

static void test_full_report_has_hot_spots_and_full_tree(void **)
{
    assert_string_equal(
        get_output(heapvis("tree", "--full", write_temp_file("a.folded", STACKS, -1))),
        "40 samples\n\n"
        "  local  hot spot\n"
        " 87.50%  lex\n"
        " 10.00%  eval\n"
        "  2.50%  log\n\n"
        "inherited    local  name\n"
        "  100.00%    0.00%  main\n"
        "   62.50%    0.00%    parse\n"
        "   62.50%   62.50%      lex\n"
        "   35.00%   10.00%    eval\n"
        "   25.00%   25.00%      lex\n"
        "    2.50%    2.50%    log\n");
}

static void test_mini_report_keeps_25_hot_spots_and_unpruned_shares(void **)
{
    const char *stacks = "other;cold 1\n";
    for (int i = 2; i <= 27; i++)
        stacks = format_text("%smain;f%d %d\n", stacks, i, i);
    const char *mini = get_output(heapvis("tree", write_temp_file("a.folded", stacks, -1)));
    assert_contains(mini, "   99.74%    0.00%  main\n");
    assert_contains(mini, " f3\n");
    assert_not_contains(mini, " f2\n");
    assert_not_contains(mini, "other");
}

static void test_wakeup_shares_use_wakeup_total(void **)
{
    const char *path = write_temp_file("a.folded", STACKS, -1);
    write_temp_file("a.folded.wakeup", "", -1);
    assert_contains(get_output(heapvis("tree", path)), "There were no wakeups.");
    write_temp_file("a.folded.wakeup", "main;log 1\n", -1);
    assert_true(g_str_has_suffix(get_output(heapvis("tree", path)),
                                 "Wakeups: 1 sample came after a wait\n\n"
                                 "inherited    local  name\n"
                                 "  100.00%    0.00%  main\n"
                                 "  100.00%  100.00%    log\n"));
    write_temp_file("a.folded.wakeup", "main;log 2\n", -1);
    assert_run_fails(heapvis("tree", path), 3, "from another run");
}

static void test_report_and_folded_stacks_have_equal_trees(void **)
{
    const char *path = DATA "spaced-966-P.prof";
    get_output(heapvis("fold", "-a", path, "-o", get_temp_path("a.folded")));
    json_t *direct = parse_json_output(heapvis("tree", "-a", "--full", "--json", path));
    assert_int_equal(get_json_number(direct, "total"), 309647176);
    assert_true(json_equal(direct, parse_json_output(heapvis("tree", "-a", "--full", "--json",
                                                             get_temp_path("a.folded")))));
}

static void test_control_characters_in_names_are_escaped(void **)
{
    const char *tree =
        get_output(run_program(ARGS(get_heapvis_path(), "tree"), "a\033[2J\xff\xc2\x9b 1\n"));
    assert_contains(tree, "a?[2J\uFFFD\\155\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_fold_round_trips_random_trees_in_every_dialect),
        TEST(test_folded_counts_sum_to_report_totals),
        TEST(test_special_characters_do_not_split_frames),
        TEST(test_options_select_frame_names),
        TEST(test_stackcollapse_ghc_alias_runs_fold),
        TEST(test_whitespace_and_preamble_do_not_change_result),
        TEST(test_decimal_commas_are_parsed),
        TEST(test_rows_below_hidden_row_are_kept),
        TEST(test_fresh_report_folds_to_its_totals),
        TEST(test_truncated_report_is_rejected),
        TEST(test_corrupt_report_error_has_line_number),
        TEST(test_other_formats_are_identified_in_error),
        TEST(test_terminal_input_is_rejected),
        TEST(test_zero_ticks_suggest_alloc),
        TEST(test_depth_limit_is_exact),
        TEST(test_full_report_has_hot_spots_and_full_tree),
        TEST(test_mini_report_keeps_25_hot_spots_and_unpruned_shares),
        TEST(test_wakeup_shares_use_wakeup_total),
        TEST(test_report_and_folded_stacks_have_equal_trees),
        TEST(test_control_characters_in_names_are_escaped),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
