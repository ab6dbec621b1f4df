/* Programs that others built with a release of GHC whose compiler is not packaged. `make
 * test-matrix` runs each test with the directory of its program in $PROGRAM_DIRECTORY. */
#include "test/support/snapshots.h"

constexpr int ITEM_COUNT = 700;

static const char *write_repeated(const char *name, const char *first_line, const char *item)
{
    g_autoptr(GString) text = g_string_new(first_line);
    for (int i = 0; i < ITEM_COUNT; i++)
        g_string_append(text, item);
    return write_temp_file(name, text->str, -1);
}

/* Runs `command`, in which $0 is `input`, without waiting for it to reach any state. */
static struct target *start_program(const char *command, const char *input)
{
    const char *script = format_text("PATH=${PROGRAM_DIRECTORY:?}:$PATH; echo ready; %s", command);
    return target_launch(ARGS("sh", "-c", script, input));
}

/* The program is read while it starts and works too, and no capture may find a layout mismatch. */
static bool is_blocked_on_read(const struct target *target)
{
    struct run run = heapvis("threads", "--pid", target->pid);
    assert_not_contains(run.err, "; a patched");
    return strstr(run.out, "blocked on a read");
}

static json_t *read_info(const struct target *target, const char *release)
{
    json_t *info = parse_json_output(heapvis("info", "--pid", target->pid, "--json"));
    assert_string_equal(json_string_value(json_object_get(info, "ghc")), release);
    assert_int_equal(get_json_number(info, "undecoded"), 0);
    return info;
}

/* It keeps the warnings of one file while it waits for the next on its standard input. */
static void test_shellcheck_holds_one_warning_for_each_line(void **)
{
    struct target *target = start_program("exec shellcheck -f json \"$0\" -",
                                          write_repeated("in.sh", "#!/bin/sh\n", "echo $1\n"));
    WAIT_UNTIL(is_blocked_on_read(target));
    read_info(target, "9.8.2");
    json_t *census = parse_json_output(heapvis("census", "--pid", target->pid, "--json"));
    assert_int_equal(get_census_count(census, "ShellCheck.Interface.PositionedComment"),
                     ITEM_COUNT);
    get_output(heapvis("report", "--pid", target->pid));
}

/* Whether `live_bytes` is within 0.1% of the third column of the last line that +RTS -S wrote. */
static bool matches_last_collection(const struct target *target, const char *log)
{
    char *text = g_strchomp(read_file(log, nullptr));
    if (!g_str_has_suffix(text, "(Gen:  1)"))
        return false;
    char *column = strrchr(text, '\n');
    int64_t expected_bytes = 0;
    for (int i = 0; i < 3; i++)
        expected_bytes = g_ascii_strtoll(column, &column, 10);
    int64_t live_bytes = get_json_number(read_info(target, "9.8.4"), "live_bytes");
    return llabs(live_bytes - expected_bytes) <= expected_bytes / 1000;
}

/* It blocks on its full output pipe, and then collects because it is idle. */
static void test_pandoc_crossref_live_bytes_match_runtime(void **)
{
    const char *item = format_text("> A *quoted* %0200d.\n\n", 0);
    const char *log = write_temp_file("in.md.log", "", -1);
    const char *input = write_repeated("in.md", "# Part\n\n", item);
    struct target *target = start_program(
        "pandoc \"$0\" -o \"$0.json\"; mkfifo \"$0.out\"\n"
        "exec pandoc-crossref --pipe html +RTS -S <\"$0.json\" 1<>\"$0.out\" 2>\"$0.log\"",
        input);
    WAIT_UNTIL(matches_last_collection(target, log));
    get_output(heapvis("report", "--pid", target->pid));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(test_shellcheck_holds_one_warning_for_each_line),
        TEST(test_pandoc_crossref_live_bytes_match_runtime),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
