/* Roots with paths, against the values that test/programs/Fields.hs builds. */
#include "heap/roots/root_spec.h"
#include "test/support/analysis_fixture.h"
#include "test/support/compiler.h"
#include "test/support/snapshots.h"
#include "test/support/views.h"

static struct run run_root(const char *source, const char *root)
{
    return heapvis(source, format_text("--root=x=%s", root));
}

static void assert_root_value(const char *source, const char *root, const char *expected)
{
    assert_string_equal(get_output(run_root(source, root)), format_text("x = %s\n", expected));
}

static void assert_paths_resolve(const char *source, const char *base)
{
    static const char *const cases[][2] = {
        {"boxedRef", "Pair 'a' True"},
        {"3/1", "'a'"},
        {"unpackedRef/1", "'b'"},
        {"fullMVar/2", "True"},
        {"nested", "Pair 'd' True"},
        {"(<//>)/1", "'f'"},
        {"origin/note", "[]"},
        {"port", "8080"},
        {"origin", "Span {start = 7, note = []}"},
        {"2/1", "7"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_root_value(source, format_text("%s/%s", base, cases[i][0]), cases[i][1]);
}

static void test_path_resolves_in_every_source(void **)
{
    struct target *target = target_start("plain/Fields");
    const char *server = get_startup_value(target, "server");
    assert_paths_resolve(format_pid_option(target), server);
    assert_paths_resolve(save_snapshot(target, "full.hvs"), "con:Server");
    get_output(run_program(ARGS("gcore", "-o", get_temp_path("core"), target->pid), nullptr));
    assert_root_value(get_temp_path(format_text("core.%d", target->id)), "con:Server/nested/1",
                      "'d'");
    assert_string_equal(
        get_output(heapvis(format_pid_option(target), "--root=con:Server/boxedRef/1")),
        "Server/boxedRef/1 = 'a'\n");
}

static void test_path_continues_a_saved_root(void **)
{
    struct target *target = target_start("plain/Fields");
    const char *server = get_startup_value(target, "server"), *path = get_temp_path("part.hvs");
    get_output(heapvis("snapshot", format_pid_option(target), "--root", server, "-o", path));
    assert_paths_resolve(path, server);
    get_output(
        heapvis("snapshot", format_pid_option(target), "--root=con:Server/nested", "-o", path));
    assert_root_value(path, "con:Server/nested", "Pair 'd' True");
    assert_root_value(path, "con:Server/nested/1", "'d'");
    get_output(
        heapvis("snapshot", format_pid_option(target), "--root=con:Server/origin", "-o", path));
    assert_root_value(path, "con:Server/origin/start", "7");
}

static void test_names_can_contain_slashes(void **)
{
    struct target *target = target_start("plain/Fields");
    const char *source = format_pid_option(target);
    assert_contains(get_output(run_root(source, "con::/:")), "'1'");
    assert_root_value(source, "con::/:/2", "'2'");
    assert_root_value(source, "Main.</>", "Pair '/' False");
    assert_root_value(source, "Main.</>/1", "'/'");
    if (ghc_version() >= 906)
        assert_contains(get_output(run_root(source, "thread:main/1")), "thread ");
}

static void test_root_splits_into_base_and_path(void **)
{
    static const char *const cases[][3] = {
        {"0x10@3/a/2", "0x10@3", "a/2"},     {"a/b=sp:1/(==)", "sp:1", "(==)"},
        {"con:(,)/1", "con:(,)", "1"},       {"con:I#/1", "con:I#", "1"},
        {"con:base:M.:/", "con:base:M.:/"},  {"GHC.Real./", "GHC.Real./"},
        {"GHC.Real.//1", "GHC.Real./", "1"}, {"M.x'/<+>/é", "M.x'", "<+>/é"},
        {"thread:a/b", "thread:a/b"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GArray) specs = nullptr;
        assert_ok(hv_root_specs_parse(ARGS(cases[i][0]), &specs));
        const struct hv_root_spec *spec = &g_array_index(specs, struct hv_root_spec, 0);
        assert_string_equal(spec->base, cases[i][1]);
        assert_string_equal(spec->path ?: "", cases[i][2] ?: "");
    }
    for (const char *const *root = ARGS("sp:1/", "sp:1/a//b", "sp:1/()", "sp:1/(a)b", "/a"); *root;
         root++)
        assert_run_fails(heapvis("absent.hvs", "--root", *root), 2, "is not a root");
}

static void test_error_names_the_step(void **)
{
    static const char *const cases[][2] = {
        {"prot", "Main.Server has no field 'prot'; its fields are port, origin, boxedRef, "},
        {"0", "no field '0'"},
        {"boxedRef/3", "Main.Pair has no field '3'; its fields are 1 to 2"},
        {"boxedRef/2/1", "True has no field '1'; it has no fields"},
        {"emptyMVar/1", "step '1' applies to an empty MVar"},
        {"pending/2", "step '2' applies to a thunk"},
        {"handler/1", "step '1' applies to a function"},
    };
    struct target *target = target_start("plain/Fields");
    const char *source = format_pid_option(target), *server = get_startup_value(target, "server");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_run_fails(run_root(source, format_text("%s/%s", server, cases[i][0])), 3,
                         cases[i][1]);
    assert_run_fails(heapvis(source, "--no-types", format_text("--root=%s/3", server)), 3,
                     "step '3' needs the layout of Main.Server");
}

static void test_constructor_root_omits_values_without_the_field(void **)
{
    struct run run = run_root(format_pid_option(target_start("plain/Fields")), "con:Job/result/1");
    assert_int_equal(count_occurrences(get_output(run), "\n"), 2);
    assert_contains(run.out, " = 'x'\n");
    assert_contains(run.out, " = 'y'\n");
    assert_int_equal(count_occurrences(run.err, "omits 1 of the 3 values of con:Job"), 1);
}

static void test_note_is_reported_once_across_layout_loads(void **)
{
    struct run run = heapvis(format_pid_option(target_start("plain/Fields")), "--root=con:Pair",
                             "--root=con:Span", "--max-nodes=2");
    assert_int_equal(count_occurrences(run.err, "con:Pair has more values"), 1);
    assert_int_equal(count_occurrences(run.err, "no value of the constructor Span"), 1);
}

static void test_analysis_covers_only_the_field(void **)
{
    struct target *target = target_start("plain/Fields");
    const json_t *census = run_analysis(target, "census", "--root=con:Server/unpackedRef");
    assert_int_equal(get_census_count(census, "Main.Pair"), 1);
    assert_int_equal(get_census_count(census, "Main.Server"), 0);
    assert_int_equal(get_row_count(run_analysis(target, "census", "--root=con:Server/origin")), 0);
    assert_run_fails(heapvis("census", format_pid_option(target), "--root=con:Server/port"), 3,
                     "unpacked into Main.Server");
}

static void test_binding_without_its_module_has_a_suggestion(void **)
{
    const char *source = format_pid_option(target_start("plain/Fields"));
    assert_run_fails(heapvis(source, "--root=settings"), 2, "as in Main.settings");
    assert_run_fails(run_root(source, "settings/1"), 2, "as in Main.settings/1");
    assert_run_fails(run_root(source, "App.settings"), 3, "but it has Main.settings");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(test_path_resolves_in_every_source),
        TEST(test_path_continues_a_saved_root),
        TEST(test_names_can_contain_slashes),
        TEST(test_root_splits_into_base_and_path),
        TEST(test_error_names_the_step),
        TEST(test_constructor_root_omits_values_without_the_field),
        TEST(test_note_is_reported_once_across_layout_loads),
        TEST(test_analysis_covers_only_the_field),
        TEST(test_binding_without_its_module_has_a_suggestion),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
