/* Constructors by name: absent values, static values and outermost values, in every source. */
#include "test/support/analysis_fixture.h"
#include "test/support/compiler.h"
#include "test/support/snapshots.h"

static int64_t count_closures(const char *source, const char *selector, const char *option)
{
    return get_json_number(parse_json_output(heapvis("find", source, selector, "--json", option)),
                           "closures");
}

static void assert_absent_values_are_accepted(const char *source)
{
    for (const char *const *name = ARGS("Absent", "Main.:%", "main:Main.AbsentNullary", "Expired");
         *name; name++) {
        struct run run = heapvis("census", source, "--con", *name, "--static", "--fail-over=0");
        assert_contains(get_output(run), "closures: 0");
        assert_string_equal(run.err, "");
    }
    assert_run_fails(heapvis("census", source, "--con=Absnet", "--fail-over=0"), 3,
                     "nearest names are Main.Absent");
    assert_run_fails(heapvis(source, "--root=con:Absnet"), 3, "nearest names are Main.Absent");
}

static void assert_constants_are_found(const char *source, bool has_layouts)
{
    assert_string_equal(get_output(heapvis(source, "--root=con:Static")),
                        has_layouts
                            ? "Static = Static b0@(Static StaticLeaf 1 StaticLeaf) 2 b0\n"
                            : "Static = Static[2] b0@(Static[1] StaticLeaf StaticLeaf) b0\n");
    assert_string_equal(get_output(heapvis(source, "--root=con:Point")),
                        has_layouts ? "Point = Point 3 4\n" : "Point = Point[3,4]\n");
    assert_int_equal(count_closures(source, "Static or Point", "--static"), 3);
    assert_int_equal(count_closures(source, "Static or Point", nullptr), 0);
}

static void assert_constructors_are_recorded(const char *source, bool has_layouts)
{
    assert_absent_values_are_accepted(source);
    assert_constants_are_found(source, has_layouts);
}

static void test_process_and_snapshot_record_constructors(void **state)
{
    const char *way = *state;
    require_way(way);
    struct target *target = target_start(format_text("%s/Constructors", way), "+RTS", "-I0");
    assert_constructors_are_recorded(format_pid_option(target), true);
    const char *snapshot = save_snapshot(target, "heap.hvs");
    assert_constructors_are_recorded(snapshot, true);
    assert_string_equal(get_output(heapvis("census", snapshot, "--static", "--top=0")),
                        get_output(heapvis("census", "--pid", target->pid, "--static", "--top=0")));
}

static void test_core_records_constructors(void **)
{
    struct target *target = target_start("plain/Constructors");
    get_output(run_program(ARGS("gcore", "-o", get_temp_path("core"), target->pid), nullptr));
    assert_constructors_are_recorded(get_temp_path(format_text("core.%d", target->id)), true);
}

static void test_sample_snapshot_and_its_copy_record_constructors(void **)
{
    const char *sample = "test/data/snapshots/constructors.hvs";
    assert_constructors_are_recorded(sample, false);
    get_output(heapvis("snapshot", sample, "-o", get_temp_path("copy.hvs")));
    assert_constructors_are_recorded(get_temp_path("copy.hvs"), false);
}

static void test_source_without_constructor_names_prints_note(void **)
{
    for (const char *const *source =
             ARGS("test/data/snapshots/whole.hvs", "test/data/snapshots/part.hvs",
                  get_ghc_debug_sample_path());
         *source; source++) {
        struct run run = heapvis("census", *source, "--con=Absent", "--fail-over=0");
        assert_contains(get_output(run), "closures: 0");
        assert_contains(run.err, "does not record whether the program defines");
    }
}

static void test_every_command_accepts_a_constructor_with_no_value(void **)
{
    struct target *target = target_start("plain/Constructors");
    const char *source = format_pid_option(target);
    for (const char *const *command =
             ARGS("census", "thunks", "find", "dups", "types", "dominators", "retainers");
         *command; command++) {
        assert_int_equal(get_row_count(run_analysis(target, *command, "--con=Absent")), 0);
        assert_int_equal(
            get_row_count(run_analysis(target, *command, "--root=con:Absent", "--con=Rose")), 0);
    }
    assert_int_equal(get_row_count(run_analysis(target, "retainers", "--to=con:Absent")), 0);
    assert_int_equal(get_row_count(run_analysis(target, "threads", "--root=con:Absent")), 0);
    get_output(heapvis("report", source, "--root=con:Absent"));
    assert_string_equal(get_output(heapvis(source, "--root=con:Absent")), "");
    get_output(heapvis(source, "--root=con:Absent", "-o", get_temp_path("empty.svg")));
    get_output(heapvis("snapshot", source, "--root=con:Absent", "-o", get_temp_path("empty.hvs")));
    assert_int_equal(count_closures(get_temp_path("empty.hvs"), "size>0", nullptr), 0);
}

static unsigned count_lines(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    return g_strv_length(lines) - 1;
}

static void test_constructor_roots_are_the_outermost_values(void **)
{
    struct target *target = target_start("plain/Constructors");
    const char *roses = get_output(heapvis("--pid", target->pid, "--root=con:Rose"));
    assert_int_equal(count_lines(roses), 2);
    assert_contains(roses, " = Rose 3 ");
    assert_contains(roses, " = Rose 4 ");
    assert_int_equal(
        get_census_count(run_analysis(target, "census", "--root=con:Rose"), "Main.Rose"), 4 + 8);

    /* One cycle is isolated, and a tail of two cells points into the other. */
    const char *rings = get_output(heapvis("--pid", target->pid, "--root=con:Ring"));
    assert_int_equal(count_lines(rings), 2);
    assert_contains(rings, " = Ring 1 ");
    assert_int_equal(
        get_census_count(run_analysis(target, "census", "--root=con:Ring"), "Main.Ring"), 8);
}

#define TEST_IN_WAY(way)                                                                    \
    {                                                                                       \
        "test_process_and_snapshot_record_constructors (" way ")",                          \
            test_process_and_snapshot_record_constructors, nullptr, test_teardown, (char[]) \
        {                                                                                   \
            way                                                                             \
        }                                                                                   \
    }

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_WAY("stripped"),
        TEST_IN_WAY("dynamic"),
        TEST_IN_WAY("profiled"),
        TEST_IN_WAY("ipe"),
        TEST(test_core_records_constructors),
        TEST(test_sample_snapshot_and_its_copy_record_constructors),
        TEST(test_source_without_constructor_names_prints_note),
        TEST(test_every_command_accepts_a_constructor_with_no_value),
        TEST(test_constructor_roots_are_the_outermost_values),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
