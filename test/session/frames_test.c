/* Sequences of frames in a real GHCi: a name identifies one closure, and a halo marks a change. */
#include "test/support/ghci.h"
#include "test/support/views.h"

#define COLLECT "System.Mem.performMajorGC\n"
#define PAIR "let p = (not True, not False)\n"

static const json_t *export_json(struct target *ghci)
{
    const char *path = get_temp_path("frame.json");
    assert_ghci_output(ghci, format_text(":export %s", path), "");
    return parse_json_output(run_program(ARGS("cat", path), nullptr));
}

/* The labels of the current frame's boxes, each followed by a semicolon. */
static const char *list_labels(struct target *ghci, bool only_changed)
{
    GString *labels = g_string_new(nullptr);
    size_t index;
    const json_t *node, *nodes = json_object_get(export_json(ghci), "nodes");
    json_array_foreach(nodes, index, node) if (!only_changed || json_object_get(node, "changed"))
        g_string_append_printf(labels, "%s;", json_string_value(json_object_get(node, "label")));
    return add_cleanup(g_free, g_string_free(labels, false));
}

static void test_steps_assign_one_name_per_closure(void **)
{
    ghci_require();
    const char *frames = get_output(
        heapvis("eval", "--steps", "-e",
                "let xs = filter even [1,2,3,4,5,6::Int]; ys = map (+1) xs", "-e", "take 1 ys",
                "-e", "System.Mem.performMajorGC >> print (take 2 ys)", "-e", "take 3 ys", "ys"));
    assert_matches(frames,
                   "\nys = 3:t2\\(f0\\{\\(\\+ 1\\)\\},t3\\(f\\d.even.*\\[3,4,5,6\\]\\)\\)\n");
    assert_matches(frames, "\nys = 3:5:t4\\(f0\\{\\(\\+ 1\\)\\},t5\\(f\\d.even.*\\[5,6\\]\\)\\)\n");
    assert_matches(frames, "\nys = 3:5:7:t6\\(f0\\{\\(\\+ 1\\)\\},t7\\(f\\d.even.*\\[\\]\\)\\)\n");
}

static void test_update_detects_change_past_node_limit(void **)
{
    struct target *ghci = ghci_start();
    ghci_evaluate(ghci, "let ns = [1..] :: [Int]\nns !! 199\n:view ns");
    assert_contains(list_labels(ghci, false), ";193 more cells;: 200 •;t0 ");
    ghci_evaluate(ghci, "ns !! 299\n" COLLECT ":update");
    assert_contains(list_labels(ghci, false), ";293 more cells;: 300 •;t1 ");
    assert_matches(list_labels(ghci, true), "^: 300 •;t1 [^;]*;$");
    ghci_evaluate(ghci, ":eval t1");
    assert_contains(list_labels(ghci, false), ";294 more cells;: 301 •;t2 ");

    /* An update that finds no change adds no frame. */
    ghci_evaluate(ghci, COLLECT ":update\n:timeBack");
    assert_contains(list_labels(ghci, false), ";: 300 •;t1 ");
}

static void test_hidden_closure_returns_with_its_name_and_no_halo(void **)
{
    struct target *ghci = ghci_start();
    ghci_evaluate(ghci, PAIR "let m = Just p\n:view m\n:eval t0");
    assert_contains(ghci_evaluate(ghci, ":setDepth 1"), "m = Just …");
    assert_string_equal(list_labels(ghci, true), "");
    assert_ghci_output(ghci, COLLECT ":setDepth 0", "m = Just (False,t1{not False})");
    assert_string_equal(list_labels(ghci, true), "");
    assert_ghci_output(ghci, COLLECT ":restore", "m = Just (False,t1{not False})");
    assert_string_equal(list_labels(ghci, true), "");
    assert_ghci_output(ghci, ":eval t1", "m = Just (False,True)");
    assert_ghci_output(ghci, ":clear\n:view not True", "not True = t0{not True}");
}

static void test_change_of_representation_has_no_halo(void **)
{
    struct target *ghci = ghci_start();
    ghci_evaluate(ghci, "import qualified Data.Set as Set\nlet s = Set.fromList \"ab\"\n"
                        "s\nlet p = (s, not True)\n:view p");
    for (const char *const *command = ARGS(":setLogical on", ":setLogical off"); *command;
         command++) {
        ghci_evaluate(ghci, *command);
        assert_string_equal(list_labels(ghci, true), "");
    }
    for (const char *const *option = ARGS("--logical", "--raw"); *option; option++) {
        const char *path = get_temp_path("reread.json");
        assert_ghci_output(ghci, format_text(":export %s %s", path, *option), "");
        assert_not_contains(read_file(path, nullptr), "changed");
    }
}

static void test_moved_cells_have_no_halo(void **)
{
    struct target *ghci = ghci_start();
    ghci_evaluate(ghci, "import Data.IORef\nr <- newIORef (replicate 3 \"same\")\n"
                        "readIORef r\n:view r");
    ghci_evaluate(ghci, "readIORef r >>= \\xs -> writeIORef r $! ((:) $! head xs) xs\n" COLLECT
                        ":update");
    assert_string_equal(list_labels(ghci, true), "MutVar# •;: • •;");
}

static const char *get_match(const GMatchInfo *match, int group)
{
    return add_cleanup(g_free, g_match_info_fetch(match, group));
}

/* Each thunk contains a unique number, which identifies it independently of its name. */
static void test_names_follow_thunks_through_random_mutations(void **)
{
    constexpr int FIRST_NUMBER = 1000;
    constexpr int THUNK_COUNT = 6;
    constexpr int ROUND_COUNT = 25;
    struct target *ghci = ghci_start();
    assert_ghci_output(
        ghci,
        "import Data.IORef\nr <- newIORef ([] :: [Int])\n"
        "let edit f = readIORef r >>= \\xs -> let ys = f xs in length ys `seq` writeIORef r ys\n"
        "let push n = n `seq` edit (negate n :)\n"
        "let rotate n = edit (\\xs -> drop n xs ++ take n xs)",
        "");
    int next_number = FIRST_NUMBER;
    while (next_number < FIRST_NUMBER + THUNK_COUNT)
        ghci_send(ghci, format_text("push %d", next_number++));
    ghci_evaluate(ghci, ":view r");

    g_autoptr(GRand) random = g_rand_new_with_seed(12);
    g_autoptr(GRegex) thunk = g_regex_new("(t\\d+)\\{negate (\\d{4})\\}", 0, 0, nullptr);
    /* From each name to its number, and from each number to its name. */
    g_autoptr(GHashTable) pairs = g_hash_table_new(g_str_hash, g_str_equal);
    for (int round = 0; round < ROUND_COUNT; round++) {
        ghci_send(ghci, format_text("rotate %d", g_rand_int_range(random, 0, THUNK_COUNT)));
        if (g_rand_boolean(random))
            ghci_send(ghci, format_text("edit (drop 1) >> push %d", next_number++));
        const char *text =
            ghci_evaluate(ghci, g_rand_boolean(random) ? COLLECT ":update" : ":restore");
        g_autoptr(GMatchInfo) match = nullptr;
        int match_count = 0;
        for (g_regex_match(thunk, text, 0, &match); g_match_info_matches(match);
             g_match_info_next(match, nullptr), match_count++) {
            for (int group = 1; group <= 2; group++) {
                const char *key = get_match(match, group), *value = get_match(match, 3 - group);
                if (!g_hash_table_contains(pairs, key))
                    g_hash_table_insert(pairs, (void *)key, (void *)value);
                assert_string_equal(g_hash_table_lookup(pairs, key), value);
            }
        }
        assert_int_equal(match_count, THUNK_COUNT);
    }
}

static void test_history_retains_only_shown_closures(void **)
{
    struct target *ghci = ghci_start();
    ghci_evaluate(
        ghci,
        "import Data.IORef\nimport System.Mem.Weak\n"
        "let alive w = System.Mem.performMajorGC >> maybe False (const True) <$> deRefWeak w\n"
        "let fill r = newIORef 'x' >>= \\key -> writeIORef r [key] >> mkWeakIORef key (pure ())\n"
        "r <- newIORef [] :: IO (IORef [IORef Char])");
    assert_contains(ghci_evaluate(ghci, "w <- fill r\n:view r\nalive w"), "\nTrue");
    assert_contains(ghci_evaluate(ghci, "writeIORef r []\n:update\nalive w"), "\nFalse");
    assert_contains(ghci_evaluate(ghci, "w <- fill r\n:update\n:clear\nwriteIORef r []\nalive w"),
                    "\nFalse");
    /* Viewing a weak pointer does not retain its key. */
    assert_contains(ghci_evaluate(ghci, "w <- fill r\n:view w"), "MutVar#('x')");
    assert_ghci_output(ghci, "writeIORef r []\nalive w", "False");
}

static const char *request_page(const char *url, const char *name, const char *body)
{
    const char *address = format_text("%s%s", url, name);
    return get_output(run_program(body ? ARGS("curl", "-sSf", "--noproxy", "*", "-d", body, address)
                                       : ARGS("curl", "-sSf", "--noproxy", "*", address),
                                  nullptr));
}

static void test_exception_message_is_cleared_by_next_frame(void **)
{
    struct target *ghci = ghci_start();
    ghci_evaluate(ghci, ":view (errorWithoutStackTrace (reverse \"moob\") :: ())");
    const char *url = ghci_open_page(ghci);
    request_page(url, "act", "{\"action\":\"force\",\"frame\":1,\"target\":\"t0\"}");
    WAIT_UNTIL(strstr(request_page(url, "state", nullptr), "t0 threw an exception: boom"));
    ghci_evaluate(ghci, ":view 'c'");
    assert_not_contains(request_page(url, "state", nullptr), "threw an exception");
}

static void update_capture(const char *url)
{
    request_page(url, "act", "{\"action\":\"update\"}");
    WAIT_UNTIL(strstr(request_page(url, "state", nullptr), "\"stage\":null"));
}

static void test_serve_never_reuses_name(void **)
{
    struct target *target = target_start("plain/Forms", "+RTS", "-A64m");
    target_request(target, "collect");
    struct target *server = target_launch(
        ARGS("sh", "-c", "echo ready; exec \"$0\" serve --no-open --pid $1 -r $2 -r $3 2>&1",
             get_heapvis_path(), target->pid, get_target_root(target, "thunk"),
             get_target_root(target, "unfinished")));
    const char *url = target_request(server, "");
    assert_contains(request_page(url, "heap.txt", nullptr), "unfinished = 1:(-2):t1(b0)");
    target_request(target, "force");
    update_capture(url);
    request_page(url, "act", "{\"action\":\"restore\"}");
    assert_string_equal(request_page(url, "heap.txt", nullptr),
                        "thunk = 3000\nunfinished = 1:(-2):t1(1000)\n");
    target_request(target, "collect");
    update_capture(url);
    assert_contains(request_page(url, "heap.txt", nullptr), "unfinished = 1:(-2):t2(1000)");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(test_steps_assign_one_name_per_closure),
        TEST(test_update_detects_change_past_node_limit),
        TEST(test_hidden_closure_returns_with_its_name_and_no_halo),
        TEST(test_change_of_representation_has_no_halo),
        TEST(test_moved_cells_have_no_halo),
        TEST(test_names_follow_thunks_through_random_mutations),
        TEST(test_history_retains_only_shown_closures),
        TEST(test_exception_message_is_cleared_by_next_frame),
        TEST(test_serve_never_reuses_name),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
