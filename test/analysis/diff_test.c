/* Source lines in diffs and differential flame graphs of heaps: matched across builds, and never
 * within one. */
#include "analysis/census/moved_lines.h"
#include "test/support/compiler.h"
#include "test/support/snapshots.h"

#define SOURCE "test/programs/Branches.hs"

/* The lines of the two guards in SOURCE. */
constexpr int FIRST_LINE = 13;
constexpr int SECOND_LINE = 14;

/* Compiles SOURCE with source locations, after replacing `old_text` by `new_text`. */
static const char *compile_variant(const char *name, const char *old_text, const char *new_text)
{
    g_autoptr(GString) source = g_string_new(read_file(SOURCE, nullptr));
    assert_int_equal(g_string_replace(source, old_text, new_text, 1), 1);
    get_output(run_program(ARGS(g_getenv("GHC") ?: "ghc", "-v0", "-O", "-fforce-recomp",
                                ghc_version() >= 902 ? "-finfo-table-map" : "-g",
                                write_temp_file("Branches.hs", source->str, -1), "-o",
                                get_temp_path(name)),
                           nullptr));
    return get_temp_path(name);
}

static const char *remove_build_id(const char *program)
{
    const char *copy = format_text("%s-no-id", program);
    get_output(run_program(ARGS("objcopy", "--remove-section=.note.gnu.build-id", program, copy),
                           nullptr));
    return copy;
}

static const char *save_snapshot(const struct target *target)
{
    static unsigned snapshot_count;
    const char *path = get_temp_path(format_text("%u.hvs", snapshot_count++));
    get_output(heapvis("snapshot", "--pid", target->pid, "-o", path));
    return path;
}

static const char *save_first_phase(const char *program)
{
    return save_snapshot(target_launch(ARGS(program)));
}

/* The change in the count of thunks from `line`. */
static int64_t get_change(const json_t *diff, unsigned line)
{
    int64_t change = 0;
    size_t index;
    const json_t *row;
    json_array_foreach(json_object_get(diff, "rows"), index, row)
    {
        if (g_str_has_suffix(json_string_value(json_object_get(row, "key")),
                             format_text("Branches.hs:%u)", line)))
            change += get_json_number(row, "count");
    }
    return change;
}

static void assert_lines_differ(const char *before, const char *after)
{
    json_t *diff = parse_json_output(heapvis("diff", "--json", before, after));
    assert_int_equal(get_change(diff, FIRST_LINE), -1000);
    assert_int_equal(get_change(diff, SECOND_LINE), 1000);
}

static void test_lines_of_one_build_are_not_paired(void **)
{
    const char *with_id = build_program(ghc_version() >= 902 ? "ipe/Branches" : "dwarf/Branches");
    get_output(run_program(ARGS("cp", with_id, get_temp_path("app")), nullptr));
    const char *other_run = save_first_phase(with_id);
    for (const char *const *program = ARGS(with_id, remove_build_id(get_temp_path("app")));
         *program; program++) {
        struct target *target = target_launch(ARGS(*program));
        const char *before = save_snapshot(target);
        assert_string_equal(target_request(target, ""), "ready");
        const char *after = save_snapshot(target);
        get_output(run_program(ARGS("gcore", "-o", get_temp_path("core"), target->pid), nullptr));

        assert_lines_differ(before, after);
        assert_lines_differ(other_run, after);
        assert_lines_differ(before, format_pid_option(target));
        assert_lines_differ(before, get_temp_path(format_text("core.%s", target->pid)));
        assert_contains(get_output(heapvis("flame", before, after)),
                        format_text("Branches.hs:%d) 0 B → ", SECOND_LINE));
    }
}

static void assert_lines_paired(const char *before, const char *after)
{
    json_t *diff = parse_json_output(heapvis("diff", "--json", before, after));
    assert_int_equal(get_change(diff, FIRST_LINE), 0);
    assert_int_equal(get_change(diff, FIRST_LINE + 1), 0);
    assert_true(g_regex_match_simple(
        format_text("Branches.hs:%d\\) [\\d.]+ kB → [\\d.]+ kB", FIRST_LINE + 1),
        get_output(heapvis("flame", before, after)), 0, 0));
}

static void test_moved_lines_are_paired_across_builds(void **)
{
    require_way(ghc_version() >= 902 ? "ipe" : "dwarf");
    const char *original = compile_variant("original", "make ::", "make ::");
    const char *commented = compile_variant("commented", "make ::", "-- A comment.\nmake ::");
    const char *edited = compile_variant("edited", "make isFirst n\n",
                                         "make isFirst n\n  | n < 0 = error (show n)\n");
    const char *with_id = save_first_phase(original);
    const char *without_id = save_first_phase(remove_build_id(original));
    const GString *contents = decompress_snapshot(with_id);
    assert_non_null(memmem(contents->str, contents->len, "\0executable\0", 12));
    for (const char *const *rebuilt = ARGS(commented, edited); *rebuilt; rebuilt++) {
        const char *after = save_first_phase(*rebuilt);
        assert_lines_paired(with_id, after);
        assert_lines_paired(without_id, after);
    }
}

/* Inserting lines at one point of a file moves those below it, often onto each other's numbers. */
static void test_uniform_shift_maps_each_line_to_its_counterpart(void **)
{
    static const char *const formats[][2] = {
        {"thunk M.go (C:\\M.hs:", ")"}, {"go [M.hs:", ":5]"}, {"go [M.hs:", ":5-12]"}};
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int round = 0; round < 300; round++) {
        const char *const *format = formats[round % G_N_ELEMENTS(formats)];
        g_autoptr(GPtrArray) old_names = g_ptr_array_new();
        g_autoptr(GPtrArray) new_names = g_ptr_array_new();
        int shift = g_rand_int_range(random, 1, 4);
        for (int line = 1; line < 20; line += g_rand_int_range(random, 1, 9)) {
            g_ptr_array_add(old_names, format_text("%s%d%s", format[0], line, format[1]));
            g_ptr_array_add(new_names, format_text("%s%d%s", format[0], line + shift, format[1]));
        }
        g_autoptr(GHashTable) matches = hv_moved_lines_match(old_names, new_names);
        assert_int_equal(g_hash_table_size(matches), old_names->len);
        for (size_t i = 0; i < old_names->len; i++)
            assert_ptr_equal(g_hash_table_lookup(matches, old_names->pdata[i]),
                             new_names->pdata[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_lines_of_one_build_are_not_paired),
        TEST(test_moved_lines_are_paired_across_builds),
        TEST(test_uniform_shift_maps_each_line_to_its_counterpart),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
