/* The effect of writing an output file on existing files. */
#include "test/support/support.h"

/* Runs a script in the temporary directory. $0 is heapvis, $1 a snapshot and $2 a profile. */
static struct run run_script(const char *text)
{
    return run_program(
        ARGS("sh", "-ec", format_text("umask 022; cd '%s'; %s", get_temp_path(""), text),
             add_cleanup(g_free, g_canonicalize_filename(get_heapvis_path(), nullptr)),
             add_cleanup(g_free, g_canonicalize_filename("test/data/snapshots/whole.hvs", nullptr)),
             add_cleanup(g_free,
                         g_canonicalize_filename("test/data/profiles/plain-902-pa.prof", nullptr))),
        nullptr);
}

static void test_output_cannot_replace_input(void **)
{
    get_output(run_script("cp \"$1\" heap.hvs; cp \"$2\" app.prof; ln -s heap.hvs link"));
    for (const char *const *words =
             ARGS("snapshot heap.hvs -o heap.hvs", "snapshot", "census -o heap.hvs",
                  "census link -o heap.hvs", "fold app.prof -o ./app.prof");
         *words; words++)
        assert_run_fails(run_script(format_text("\"$0\" %s", *words)), 2, "is the file being read");
    get_output(run_script("cmp \"$1\" heap.hvs; cmp \"$2\" app.prof"));
}

static void test_default_snapshot_keeps_previous_file(void **)
{
    struct run run =
        run_script("echo first >heap.hvs; \"$0\" snapshot \"$1\"; \"$0\" snapshot \"$1\"; ls");
    assert_string_equal(get_output(run), "heap-001.hvs\nheap-002.hvs\nheap.hvs\n");
    assert_contains(run.err, "is now heap-002.hvs");
    assert_string_equal(read_file(get_temp_path("heap-001.hvs"), nullptr), "first\n");

    assert_run_fails(run_script("\"$0\" snapshot \"$1\" --root sp:999"), 3, "sp:999");
    assert_string_equal(get_output(run_script("ls")), run.out);
}

static void test_replaced_file_keeps_restrictive_mode(void **)
{
    assert_string_equal(
        get_output(run_script("touch old; chmod 600 old; for file in old new; do "
                              "\"$0\" census \"$1\" -o $file; stat -c %a $file; done")),
        "600\n644\n");
}

static void test_dev_stdout_is_appended_to(void **)
{
    get_output(run_script("echo first >log; \"$0\" census \"$1\" -o /dev/stdout >>log"));
    assert_true(g_str_has_prefix(read_file(get_temp_path("log"), nullptr), "first\n"));
    assert_contains(read_file(get_temp_path("log"), nullptr), "closures:");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_output_cannot_replace_input),
        TEST(test_default_snapshot_keeps_previous_file),
        TEST(test_replaced_file_keeps_restrictive_mode),
        TEST(test_dev_stdout_is_appended_to),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
