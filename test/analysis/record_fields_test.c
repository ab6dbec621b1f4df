/* Field names and entry counts in retainers, dominators, report and heap flame graphs. The expected
 * names and counts are those in the source of test/programs/Registry.hs. */
#include "test/support/support.h"

#include "test/support/analysis_fixture.h"
#include "test/support/compiler.h"

static constexpr char MAP_KEY[] = "Data.Map.Internal.Bin";

static bool has_text(const json_t *object, const char *key, const char *expected)
{
    return g_strcmp0(json_string_value(json_object_get(object, key)), expected) == 0;
}

/* Returns the one row with this field and key. */
static json_t *get_field_row(const json_t *table, const char *field, const char *key)
{
    json_t *found = nullptr;
    for (size_t i = 0; i < get_row_count(table); i++) {
        json_t *row = get_row(table, i);
        if (!has_text(row, "field", field) || !has_text(row, "key", key))
            continue;
        assert_null(found);
        found = row;
    }
    if (!found)
        fail_msg("no row has the field %s and the key %s", field, key);
    return found;
}

/* The whole heap is large enough that the small Maps are not separated by their size. */
static void test_each_field_is_one_row_with_entry_count(void **)
{
    static const struct {
        const char *field, *key;
        int entry_count;
    } expected[] = {
        {"guests", MAP_KEY, 1},
        {"members", MAP_KEY, 20},
        {"admins", MAP_KEY, 30},
        {"bots", MAP_KEY, 40},
        {"banned", MAP_KEY, 20000}, /* Its dominator is the root, as a thread refers to it. */
        {"inBox", MAP_KEY, 11},
        {"unpacked", MAP_KEY, 12},
        {"locked", MAP_KEY, 13},
        {"left", MAP_KEY, 14},
        {"right", MAP_KEY, 15},
        {"byId", "Data.IntMap.Internal.Bin", 16},
        {"queue", "Data.Sequence.Internal.Deep", 17},
        {"tags", "Data.Set.Internal.Bin", 18},
        {"history", "GHC.Types.:", 19},
        {"slots", "MUT_ARR_PTRS_FROZEN", 21}, /* Its constructor is unpacked. */
        {"carts", "GHC.Types.:", 20},
        {"items", "Data.Set.Internal.Bin", 20 * 21 / 2},
    };
    json_t *table = run_analysis(target_start("plain/Registry"), "dominators");
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        json_t *row = get_field_row(table, expected[i].field, expected[i].key);
        assert_int_equal(get_json_number(row, "entries"), expected[i].entry_count);
    }
}

static void test_entries_is_null_unless_exact(void **)
{
    struct target *target = target_start("plain/Registry");
    json_t *table = run_analysis(target, "dominators");
    const json_t *rows[] = {
        find_row_by_key(table, "Main.Store"),
        get_field_row(table, "pending", "GHC.Types.:"), /* Its tail is a thunk. */
        get_field_row(table, "1", MAP_KEY),             /* The versions share subtrees. */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        assert_true(json_is_null(json_object_get(rows[i], "entries")));
    assert_contains(get_output(heapvis("dominators", "--pid", target->pid, "--csv")), ",1023,,0x");
}

static void test_hash_map_is_one_row_with_entry_count(void **)
{
    struct target *target = target_start("plain/Containers");
    if (!strstr(target->startup_output, "large-hash-map")) {
        assert_false(g_getenv("CI") && ghc_version() >= 900);
        print_message("this GHC lacks unordered-containers\n");
        skip();
    }
    char *root =
        g_strdelimit(format_text("%s", make_root_option(target, "large-hash-map")), " ", 0);
    json_t *table = run_analysis(target, "dominators", root);
    assert_int_equal(get_json_number(get_row(table, 0), "entries"), 9758);
    for (size_t i = 1; i < get_row_count(table); i++)
        assert_string_equal(get_json_text(get_row(table, i), "key"), "GHC.Types.I#");
}

static void test_position_counts_unpacked_fields(void **)
{
    struct target *target = target_start("plain/Registry");
    json_t *table = run_analysis(target, "dominators", make_root_option(target, "pair"));
    assert_int_equal(get_json_number(get_field_row(table, "2", MAP_KEY), "entries"), 7);
    assert_int_equal(get_json_number(get_field_row(table, "3", MAP_KEY), "entries"), 8);
}

static void test_recursive_fields_do_not_split_rows(void **)
{
    struct target *target = target_start("plain/Registry");
    json_t *table = run_analysis(target, "dominators", make_root_option(target, "tree"));
    assert_int_equal(get_row_count(table), 2);
    assert_int_equal(get_json_number(find_row_by_key(table, "Main.Leaf"), "count"), 1024);
}

/* `fields` names the path to each of the registry's Maps, largest first. */
static void assert_registry_paths(const struct target *target, const char *types_option,
                                  const char *const *fields)
{
    static const int counts[] = {20000, 40, 30, 20, 1};
    json_t *paths = json_object_get(run_analysis(target, "retainers", "--con=Session", types_option,
                                                 make_root_option(target, "registry")),
                                    "paths");
    assert_int_equal(json_array_size(paths), G_N_ELEMENTS(counts));
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        json_t *path = json_array_get(paths, i), *steps = json_object_get(path, "steps");
        assert_int_equal(get_json_number(path, "count"), counts[i]);
        assert_true(has_text(json_array_get(steps, 0), "field", nullptr));
        for (size_t step = 1; step <= 3; step++) /* The box, the TVar# and the Map. */
            assert_true(has_text(json_array_get(steps, step), "field", fields[i]));
    }
}

static void test_five_variables_have_five_named_paths(void **)
{
    struct target *target = target_start("plain/Registry");
    assert_registry_paths(target, "--top=0", ARGS("banned", "bots", "admins", "members", "guests"));
    assert_registry_paths(target, "--no-types", ARGS("5", "4", "3", "2", "1"));
}

static void test_retainers_accepts_field_path(void **)
{
    struct target *target = target_start("plain/Registry");
    assert_contains(
        get_output(heapvis("retainers", "--pid", target->pid, "--to", "con:Store/left")),
        "left: Data.Map.Internal.Bin\n\nclosures: 1,");
}

static void test_report_names_field_and_entry_count(void **)
{
    struct target *target = target_start("plain/Registry");
    json_t *largest = json_array_get(json_object_get(run_analysis(target, "report"), "largest"), 0);
    assert_string_equal(get_json_text(largest, "field"), "banned");
    assert_int_equal(get_json_number(largest, "entries"), 20000);
    assert_contains(get_json_text(largest, "holder"), "Main.Registry → banned: ");
    assert_contains(get_json_text(largest, "summary"), "20,000 entries, in the field banned");
}

static void test_diagrams_and_flame_graphs_name_fields(void **)
{
    const char *pid = target_start("plain/Registry")->pid;
    const char *dominators = get_output(heapvis("dominators", "--pid", pid, "--format=dot",
                                                "--where=con:Session", "--max-nodes=99"));
    assert_contains(dominators, ">members<");
    assert_contains(dominators, "20,000 entries");
    assert_contains(get_output(heapvis("retainers", "--pid", pid, "--format=dot", "--con=Session")),
                    ">bots<");
    const char *stacks = get_output(heapvis("flame", "--pid", pid, "--format=folded"));
    assert_contains(stacks, "Main.Store;left: Data.Map.Internal.Bin 672\n");
    assert_contains(stacks, "bots: TVAR;bots: Data.Map.Internal.Bin 1920\n");
}

static void test_fields_are_independent_of_thread_count(void **)
{
    const char *path = save_snapshot(target_start("plain/Registry"), "heap.hvs");
    const char *expected = get_output(heapvis("dominators", path, "--json", "-j", "1"));
    assert_contains(expected, "\"field\": \"members\"");
    assert_string_equal(get_output(heapvis("dominators", path, "--json", "-j", "7")), expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_each_field_is_one_row_with_entry_count),
        TEST(test_entries_is_null_unless_exact),
        TEST(test_hash_map_is_one_row_with_entry_count),
        TEST(test_position_counts_unpacked_fields),
        TEST(test_recursive_fields_do_not_split_rows),
        TEST(test_five_variables_have_five_named_paths),
        TEST(test_retainers_accepts_field_path),
        TEST(test_report_names_field_and_entry_count),
        TEST(test_diagrams_and_flame_graphs_name_fields),
        TEST(test_fields_are_independent_of_thread_count),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
