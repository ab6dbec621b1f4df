/* Back ends that are missing or from another build, in a copy of the command and the library. */
#include "test/support/support.h"

#include <heapvis/heapvis.h>

/* Returns the path of the copied command. */
static const char *copy_installation(void)
{
    const char *script = "cd \"${1%/*}\"; cp -r heapvis libheapvis.so.0 heapvis.d \"${2%/*}\"";
    const char *command = get_temp_path("heapvis");
    get_output(run_program(ARGS("sh", "-ec", script, "-", get_heapvis_path(), command), nullptr));
    return command;
}

static const char *get_backend_path(const char *name)
{
    return get_temp_path(format_text("heapvis.d/%s_backend.so", name));
}

static struct run draw_flame_graph(const char *command)
{
    const char *stacks = write_temp_file("stacks.folded", "main;parse 3\n", -1);
    return run_program(ARGS(command, "flame", stacks, "-o", get_temp_path("flame.svg")), nullptr);
}

static void test_missing_backend_fails_only_the_commands_that_use_it(void **)
{
    const char *command = copy_installation();
    struct target *shop = target_start("dwarf/Shop");
    const char *const *view = ARGS(command, "--pid", shop->pid, "--root", "App.cache");
    const struct {
        const char *name;
        const char *const *argv;
    } cases[] = {
        {"paint", ARGS(command, "--pid", shop->pid, "--root", "App.cache", "--format", "svg")},
        {"cgraph", ARGS(command, "--pid", shop->pid, "--root", "App.cache", "--format", "dot")},
        {"http", ARGS(command, "serve", "--pid", shop->pid)},
        {"libdw", view},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_contains(get_output(run_program(view, nullptr)), "cache");
        assert_int_equal(unlink(get_backend_path(cases[i].name)), 0);
        assert_run_fails(run_program(cases[i].argv, nullptr), 3,
                         format_text("cannot load back end %s_backend.so", cases[i].name));
    }
}

static void test_missing_backend_leaves_no_output_file(void **)
{
    const char *command = copy_installation();
    assert_int_equal(unlink(get_backend_path("paint")), 0);
    assert_run_fails(draw_flame_graph(command), 3, "cannot load back end paint_backend.so");
    assert_false(g_file_test(get_temp_path("flame.svg"), G_FILE_TEST_EXISTS));
}

static void test_backend_of_another_version_is_rejected(void **)
{
    const char *command = copy_installation();
    get_output(draw_flame_graph(command));
    size_t size = 0;
    char *bytes = read_file(get_backend_path("paint"), &size);
    char *version = memmem(bytes, size, hv_version(), strlen(hv_version()) + 1);
    assert_non_null(version);
    version[0] = 'X';
    write_temp_file("heapvis.d/paint_backend.so", bytes, (gssize)size);
    assert_run_fails(draw_flame_graph(command), 3,
                     format_text("has version %s, expected %s", version, hv_version()));
}

static void test_backend_with_another_function_table_is_rejected(void **)
{
    const char *command = copy_installation();
    assert_int_equal(rename(get_backend_path("cgraph"), get_backend_path("paint")), 0);
    assert_run_fails(draw_flame_graph(command), 3, "function table of another build");
}

static void test_shared_object_without_a_table_is_rejected(void **)
{
    const char *command = copy_installation();
    assert_int_equal(unlink(get_backend_path("paint")), 0);
    assert_int_equal(symlink("../libheapvis.so.0", get_backend_path("paint")), 0);
    assert_run_fails(draw_flame_graph(command), 3, "is not a back end");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_missing_backend_fails_only_the_commands_that_use_it),
        TEST(test_missing_backend_leaves_no_output_file),
        TEST(test_backend_of_another_version_is_rejected),
        TEST(test_backend_with_another_function_table_is_rejected),
        TEST(test_shared_object_without_a_table_is_rejected),
    };
    return cmocka_run_group_tests_name("backend", tests, nullptr, nullptr);
}
