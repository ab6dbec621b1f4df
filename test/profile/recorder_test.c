/* Recording real programs. Phases holds each peak until the recorder has saved it, so no test
 * depends on speed. */
#include "ghc/rts/counters.h"
#include "heap/exclusion.h"
#include "heap/heap.h"
#include "profile/launch/wrappers.h"
#include "test/support/compiler.h"
#include "test/support/snapshots.h"

#include <heapvis/recorder.h>
#include <pty.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

constexpr int64_t ENTRY_BYTES = 88;

static const char *get_phases_path(void)
{
    return add_cleanup(g_free, g_canonicalize_filename(build_program("stripped/Phases"), nullptr));
}

static int64_t count_entries(const char *path)
{
    return get_census_count(parse_json_output(heapvis("census", path, "--json")), "Main.Entry");
}

static struct timespec read_change_time(const char *path)
{
    struct stat status = {};
    stat(path, &status);
    return status.st_ctim;
}

static void wait_for_saved_peak(int64_t min_entry_count)
{
    const char *path = get_temp_path("peak.hvs");
    struct timespec checked = {};
    do {
        WAIT_UNTIL(read_change_time(path).tv_nsec != checked.tv_nsec ||
                   read_change_time(path).tv_sec != checked.tv_sec);
        checked = read_change_time(path);
    } while (count_entries(path) < min_entry_count);
}

/* The peak's threshold is 90% of the bytes, and the runtime's own closures are among those. */
static void hold_entries(struct target *recorder, int entry_count)
{
    assert_string_equal(target_request(recorder, format_text("hold:%d", entry_count)), "ok");
    wait_for_saved_peak(entry_count * 9 / 10);
}

#define RECORDER_ARGS(command)                                                                \
    "sh", "-c", "exec \"$@\" 2>\"$0\"", get_temp_path("stderr"), get_heapvis_path(), command, \
        "--peak", get_temp_path("peak.hvs")
#define TIMELINE_ARGS RECORDER_ARGS("timeline"), "--json", "-o", get_temp_path("out.json")

static json_t *read_output(void)
{
    return parse_json_output((struct run){0, read_file(get_temp_path("out.json"), nullptr), ""});
}

static json_t *find_peak_sample(const json_t *timeline)
{
    size_t index;
    json_t *sample;
    json_array_foreach(json_object_get(timeline, "samples"), index,
                       sample) if (get_json_number(sample, "bytes") ==
                                   get_json_number(timeline, "peak_bytes")) return sample;
    fail_msg("no sample has peak_bytes");
    return nullptr;
}

static const char *list_markers(const json_t *timeline)
{
    const char *text = "";
    size_t index;
    json_t *marker;
    json_array_foreach(json_object_get(timeline, "markers"), index, marker) text =
        format_text("%s%s;", text, json_string_value(json_object_get(marker, "text")));
    return text;
}

static struct hv_counters read_counters(const struct hv_heap *heap)
{
    struct hv_counters counters;
    WAIT_UNTIL(hv_counters_read(heap->runtime, &counters) == HV_COUNTERS_VALID);
    return counters;
}

static void test_counters_of_stripped_program_match_its_heap(void **)
{
    struct target *target = target_start("stripped/Phases", "+RTS", "-I0", "-RTS");
    HV_AUTO(hv_heap) heap = nullptr;
    assert_ok(hv_heap_open(&HV_OPTIONS(hv_heap_options, .pid = target->id), &heap));
    assert_ok(hv_exclusion_locate_runtime(heap->runtime));
    struct hv_counters before = read_counters(heap);
    target_request(target, "hold:100000");
    target_request(target, "gc:0");
    struct hv_counters built = read_counters(heap);
    target_request(target, "gc:0");
    struct hv_counters held = read_counters(heap);
    assert_in_range(held.oldest_small_bytes, 99'000 * ENTRY_BYTES, 102'000 * ENTRY_BYTES);
    assert_in_range(held.occupied_bytes, held.oldest_bytes, 105'000 * ENTRY_BYTES);
    assert_in_range(held.allocated_bytes - before.allocated_bytes, 100'000 * ENTRY_BYTES,
                    100'000 * ENTRY_BYTES * 20);

    target_request(target, "hold:0");
    target_request(target, "gc:0");
    struct hv_counters dropped = read_counters(heap);
    assert_in_range(hv_counters_get_major_survivor_bytes(&built, &held), 97'000 * ENTRY_BYTES,
                    held.oldest_small_bytes);
    assert_int_equal(hv_counters_get_major_survivor_bytes(&before, &held), 0);
    assert_int_equal(hv_counters_get_major_survivor_bytes(&held, &held), 0);
    assert_int_equal(dropped.major_collection_count, held.major_collection_count + 1);
    assert_in_range(dropped.occupied_bytes, 1, 500'000);
    assert_int_equal(heap->program->source->process->total_paused_microseconds, 0);

    target_finish(target);
    assert_int_equal(hv_counters_read(heap->runtime, &dropped), HV_COUNTERS_MISSING);
}

/* No periodic sample is due after the first, so only the counters can find the peak. */
static void test_peak_is_found_by_counters_and_status_is_kept(void **)
{
    struct target *recorder = target_launch(ARGS(TIMELINE_ARGS, "--no-types", "--every", "1000",
                                                 "--fail-over", "1M", "--", get_phases_path()));
    hold_entries(recorder, 50'000);
    target_request(recorder, "hold:10");
    fputs("exit:7\n", recorder->in);
    assert_int_equal(target_finish(recorder), 7);
    assert_contains(read_file(get_temp_path("stderr"), nullptr), "over the limit");

    json_t *timeline = read_output(), *peak = find_peak_sample(timeline);
    json_t *census = parse_json_output(heapvis("census", get_temp_path("peak.hvs"), "--json"));
    assert_int_equal(get_json_number(census, "bytes"), get_json_number(timeline, "peak_bytes"));
    assert_in_range(get_json_number(find_row_by_key(peak, "Main.Entry"), "bytes"), 45'000 * 24,
                    50'000 * 24);
    json_t *memory = parse_json_output(heapvis("memory", get_temp_path("peak.hvs"), "--json"));
    assert_true(get_json_number(memory, "resident_bytes") > get_json_number(peak, "bytes"));
    assert_true(get_json_number(peak, "resident_bytes") > get_json_number(peak, "bytes"));
    assert_string_equal(list_markers(timeline), "");
}

/* SIGKILL is what the OOM killer sends. */
static void test_script_is_followed_across_programs_until_sigkill(void **)
{
    const char *script = "\"$0\" sleep:0; sh -c 'echo pid $$; exec \"$0\"' \"$0\"; exit $?";
    struct target *recorder = target_launch(ARGS(TIMELINE_ARGS, "--no-types", "--by", "module",
                                                 "--", "sh", "-c", script, get_phases_path()));
    hold_entries(recorder, 20'000);
    kill((int)g_ascii_strtoll(get_startup_value(recorder, "pid"), nullptr, 10), SIGKILL);
    assert_int_equal(target_finish(recorder), 128 + SIGKILL);
    json_t *timeline = read_output();
    assert_non_null(find_row_by_key(find_peak_sample(timeline), "Data.IntMap.Internal"));
    assert_true(g_str_has_suffix(list_markers(timeline), "Phases;"));
}

static void test_cabal_run_records_only_the_program(void **)
{
    require_program("cabal");
    write_temp_file("config", "", 0);
    write_temp_file(
        "Main.hs",
        "import System.IO\ndata Entry = Entry Int\nmain :: IO ()\n"
        "main = do { let { xs = map Entry [1 .. 20000] }; print (sum [n | Entry n <- xs])"
        "; putStrLn \"ready\"; hFlush stdout; _ <- isEOF; print (length xs) }\n",
        -1);
    write_temp_file(
        "app.cabal",
        "cabal-version: 2.2\nname: app\nversion: 0\nexecutable app\n  main-is: Main.hs\n"
        "  build-depends: base\n  default-language: Haskell2010\n",
        -1);
    struct target *recorder =
        target_launch(ARGS(TIMELINE_ARGS, "--no-types", "--", "env", "-C", get_temp_path(""),
                           format_text("CABAL_DIR=%s", get_temp_path("")),
                           format_text("CABAL_CONFIG=%s", get_temp_path("config")), "cabal", "run",
                           "-v0", "--offline", "-O0", "app"));
    wait_for_saved_peak(18'000);
    assert_int_equal(target_finish(recorder), 0);
    assert_string_equal(list_markers(read_output()), "app;");
}

static void test_wrappers_and_build_steps_are_recognized(void **)
{
    assert_true(hv_is_wrapper("/bin/cabal-3.10", ARGS("cabal", "-v0", "v2-run", "app")));
    assert_true(hv_is_wrapper("/bin/stack", ARGS("stack", "build", "--exec", "app")));
    assert_true(hv_is_wrapper("/bin/stack", ARGS("stack", "Script.hs")));
    assert_true(hv_is_wrapper("/bin/runghc-9.6.6", ARGS("runghc", "Main")));
    assert_false(hv_is_wrapper("/bin/cabal", ARGS("cabal", "build", "--dry-run")));
    assert_false(hv_is_wrapper("/bin/haystack", ARGS("haystack", "run")));

    const char *const *make = ARGS("ghc", "--make", "Main.hs");
    assert_true(hv_is_build_step("/lib/ghc-9.6.6", make, ARGS("cabal", "run", "Main.hs")));
    assert_true(
        hv_is_build_step("/lib/ghc-pkg", ARGS("ghc-pkg", "dump"), ARGS("stack", "exec", "app")));
    assert_false(hv_is_build_step("/lib/ghc", make, ARGS("cabal", "exec", "--", "ghc", "Main.hs")));
    assert_false(hv_is_build_step("/lib/ghc", ARGS("ghc", "--interactive"), ARGS("cabal", "repl")));
    assert_false(hv_is_build_step("/dist/app", ARGS("app"), ARGS("cabal", "run")));
}

static void write_to_terminal(int terminal, const char *text)
{
    assert_int_equal(write(terminal, text, strlen(text)), strlen(text));
}

static void close_terminal(void *terminal)
{
    close(GPOINTER_TO_INT(terminal));
}

/* The first program dies of the Ctrl-C, and the script goes on to a second. */
static void test_ctrl_c_is_left_to_command_on_its_terminal(void **)
{
    const char *script = "test -t 0 || exit 9; trap : INT; \"$0\"; : >\"$1\"; \"$0\"";
    const char *marker = get_temp_path("interrupted");
    const char *const *argv =
        ARGS(TIMELINE_ARGS, "--no-types", "--", "sh", "-c", script, get_phases_path(), marker);
    int terminal, status, pid = forkpty(&terminal, nullptr, nullptr, nullptr);
    assert_true(pid >= 0);
    if (pid == 0) {
        execvp(argv[0], (char *const *)argv);
        _exit(127);
    }
    add_cleanup(close_terminal, GINT_TO_POINTER(terminal)); /* A hangup ends them all. */
    write_to_terminal(terminal, "hold:10000\n");
    wait_for_saved_peak(9'000);
    write_to_terminal(terminal, "\003");
    WAIT_UNTIL(g_file_test(marker, G_FILE_TEST_EXISTS));
    write_to_terminal(terminal, "hold:20000\n");
    wait_for_saved_peak(18'000);
    write_to_terminal(terminal, "exit:5\n");
    WAIT_UNTIL(waitpid(pid, &status, WNOHANG) == pid);
    assert_int_equal(WEXITSTATUS(status), 5);
    assert_string_equal(list_markers(read_output()), "Phases;Phases;");
}

static void test_sigint_keeps_samples_and_leaves_process_running(void **)
{
    struct target *target = target_start("stripped/Phases");
    struct job job = job_start(ARGS(TIMELINE_ARGS, "--no-types", "--pid", target->pid), nullptr);
    hold_entries(target, 20'000);
    kill(job.id, SIGINT);
    assert_int_equal(job_finish(job).status, 0);
    assert_true(get_json_number(read_output(), "peak_bytes") > 18'000 * ENTRY_BYTES);
    assert_string_equal(target_request(target, "gc:0"), "ok");
}

static void test_attached_process_is_divided_by_holder(void **)
{
    struct target *target = target_start("stripped/Phases");
    target_request(target, "hold:20000");
    json_t *timeline = parse_json_output(
        heapvis("timeline", "--pid", target->pid, "--by", "holder", "-d", "0.01", "--json"));
    assert_in_range(
        get_json_number(find_row_by_key(find_peak_sample(timeline), "Store.entries"), "bytes"),
        19'999 * ENTRY_BYTES, 20'001 * ENTRY_BYTES);

    const char *page = get_temp_path("page.html");
    assert_run_fails(
        heapvis("timeline", "--pid", target->pid, "-d", "0.01", "-o", page, "--fail-over", "1M"), 1,
        "the peak is");
    const char *suspects = strstr(read_file(page, nullptr), "<div id=\"report\">");
    assert_non_null(suspects);
    assert_contains(suspects, "Main.Store");
}

static void test_report_explains_peak_of_command(void **)
{
    struct target *recorder =
        target_launch(ARGS(RECORDER_ARGS("report"), "--no-types", "-o", get_temp_path("out.txt"),
                           "--fail-over", "1M", "--", get_phases_path()));
    hold_entries(recorder, 20'000);
    target_request(recorder, "hold:0");
    assert_int_equal(target_finish(recorder), 1);
    assert_contains(read_file(get_temp_path("out.txt"), nullptr), "Main.Entry");
}

static void test_library_returns_peak_without_a_file(void **)
{
    struct target *process = target_start("stripped/Phases");
    target_request(process, "hold:1000");
    struct hv_target *target;
    assert_ok(hv_target_attach(process->id, &target));
    add_cleanup((GDestroyNotify)hv_target_close, target);
    struct hv_heap_options heap_options = HV_OPTIONS(hv_heap_options, .no_types = true);
    struct hv_timeline *timeline;
    HV_AUTO(hv_heap) peak = nullptr;
    assert_ok(hv_timeline_record(
        target, &HV_OPTIONS(hv_record_options, .heap = &heap_options, .duration_seconds = 0.01),
        &timeline, &peak));
    add_cleanup((GDestroyNotify)hv_timeline_free, timeline);
    target_finish(process);
    struct hv_table *census;
    assert_ok(hv_census(peak, nullptr, &census));
    add_cleanup((GDestroyNotify)hv_table_free, census);
    assert_int_equal(hv_table_field(census, "bytes")->number, hv_timeline_get_peak(timeline).bytes);
}

static void test_snapshots_are_ordered_by_capture_time(void **)
{
    struct target *target = target_start("stripped/Phases");
    const char *paths[3];
    for (int i = 0; i < 3; i++) {
        target_request(target, "add:10000");
        paths[i] = get_temp_path(format_text("%d.hvs", i));
        get_output(heapvis("snapshot", "--pid", target->pid, "--no-types", "-o", paths[i]));
    }
    json_t *timeline = parse_json_output(heapvis("timeline", paths[1], paths[2], paths[0], "--json",
                                                 "--peak", get_temp_path("peak.hvs")));
    size_t index;
    json_t *sample, *samples = json_object_get(timeline, "samples");
    assert_int_equal(json_array_size(samples), 3);
    json_array_foreach(samples, index, sample) assert_int_equal(
        get_json_number(find_row_by_key(sample, "Main.Entry"), "bytes"), (index + 1) * 10'000 * 24);
    assert_int_equal(count_entries(get_temp_path("peak.hvs")), 30'000);
    assert_run_fails(heapvis("timeline", paths[0], paths[2], "--fail-growth", "800k"), 1,
                     "grew by");
    get_output(heapvis("timeline", paths[0], paths[2], "--fail-growth", "1M"));
}

static void test_snapshot_is_read_from_standard_input(void **)
{
    struct target *target = target_start("stripped/Phases");
    target_request(target, "hold:1000");
    const char *path = get_temp_path("piped.hvs"), *peak_path = get_temp_path("peak.hvs");
    get_output(heapvis("snapshot", "--pid", target->pid, "--no-types", "-o", path));
    json_t *timeline = parse_json_output(
        run_program(ARGS("sh", "-c", "cat \"$0\" | \"$@\"", path, get_heapvis_path(), "timeline",
                         "-", "--json", "--peak", peak_path),
                    nullptr));
    assert_int_equal(
        get_json_number(find_row_by_key(find_peak_sample(timeline), "Main.Entry"), "bytes"),
        1000 * 24);
    assert_int_equal(count_entries(peak_path), 1000);
}

/* `sizes` has one sample for each second, and ends with 0. */
static int64_t compute_late_growth(const int *sizes)
{
    struct hv_timeline *timeline = hv_timeline_new(nullptr);
    for (int time = 0; sizes[time]; time++) {
        hv_timeline_add_bytes(timeline, "band", sizes[time]);
        hv_timeline_end_sample(timeline, time, 0);
    }
    int64_t growth = hv_timeline_compute_late_growth(timeline);
    hv_timeline_free(timeline);
    return growth;
}

#define SIZES(...) ((const int[]){__VA_ARGS__, 0})

static void test_late_growth_ignores_warm_up_and_spikes(void **)
{
    assert_int_equal(compute_late_growth(SIZES(100)), 0);
    assert_int_equal(compute_late_growth(SIZES(100, 200, 300, 400, 500)), 200);
    assert_int_equal(compute_late_growth(SIZES(100, 200, 300, 400)), 150);
    assert_int_equal(compute_late_growth(SIZES(500, 400, 300, 200, 100)), -200);
    assert_int_equal(compute_late_growth(SIZES(1, 900, 500, 500, 500)), 0);
    assert_int_equal(compute_late_growth(SIZES(100, 100, 100, 900, 100)), 0);
    assert_int_equal(compute_late_growth(SIZES(100, 100, 100, 100, 100, 100, 100, 300, 300)), 200);
}

static void test_invalid_options_fail_before_launch(void **)
{
    const char *marker = get_temp_path("launched"), *file = write_temp_file("a.hp", "JOB", -1);
    const char *const options[][2] = {{"--every", "0"},     {"--duration", "-1"},
                                      {"--fail-over", "x"}, {"--fail-growth", "x"},
                                      {"--peak", "-"},      {"--by", "x"}};
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        assert_run_fails(heapvis("timeline", options[i][0], options[i][1], "--", "touch", marker),
                         2, options[i][0]);
    assert_run_fails(heapvis("report", "--peak", get_temp_path("no/a.hvs"), "--", "touch", marker),
                     3, "cannot write");
    assert_run_fails(heapvis("timeline", file, "--", "touch", marker), 2, "only one of");
    assert_run_fails(heapvis("report", file, "--", "touch", marker), 2, "neither files");
    assert_false(g_file_test(marker, G_FILE_TEST_EXISTS));
    assert_run_fails(heapvis("timeline", file, "--by", "module"), 2, "need heaps");
    assert_run_fails(heapvis("timeline", file, file), 2, "not a snapshot");
    assert_run_fails(heapvis("report", file, "--fail-over", "1M"), 2, "go with a command");
}

static void test_command_without_runtime_keeps_its_failure(void **)
{
    assert_run_fails(heapvis("timeline", "--", "true"), 3, "before a GHC runtime");
    assert_run_fails(heapvis("report", "--", "sh", "-c", "exit 5"), 5, "before a GHC runtime");
    assert_run_fails(heapvis("timeline", "--", get_temp_path("absent")), 3, "cannot run");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_counters_of_stripped_program_match_its_heap),
        TEST(test_peak_is_found_by_counters_and_status_is_kept),
        TEST(test_script_is_followed_across_programs_until_sigkill),
        TEST(test_cabal_run_records_only_the_program),
        TEST(test_wrappers_and_build_steps_are_recognized),
        TEST(test_ctrl_c_is_left_to_command_on_its_terminal),
        TEST(test_sigint_keeps_samples_and_leaves_process_running),
        TEST(test_attached_process_is_divided_by_holder),
        TEST(test_report_explains_peak_of_command),
        TEST(test_library_returns_peak_without_a_file),
        TEST(test_snapshots_are_ordered_by_capture_time),
        TEST(test_snapshot_is_read_from_standard_input),
        TEST(test_late_growth_ignores_warm_up_and_spikes),
        TEST(test_invalid_options_fail_before_launch),
        TEST(test_command_without_runtime_keeps_its_failure),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
