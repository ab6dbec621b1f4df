#include "cli/launch.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

constexpr int DEFAULT_SECONDS = 60;
constexpr int DEFAULT_COUNT = 100;
constexpr int MAX_INTERVAL_SECONDS = 366 * 24 * 3600;

static struct {
    double seconds;
    char *size, *output;
    int count;
} arguments = {.seconds = NAN, .count = DEFAULT_COUNT};

static const GOptionEntry options[] = {
    {"every", 0, 0, G_OPTION_ARG_DOUBLE, &arguments.seconds,
     "Save at this interval (default: 60, unless --over is given)", "SECONDS"},
    {"over", 0, 0, G_OPTION_ARG_FILENAME, &arguments.size,
     "Save when resident memory exceeds this size, and again each time that it doubles", "SIZE"},
    {"count", 'n', 0, G_OPTION_ARG_INT, &arguments.count, "Save at most this many (default: 100)",
     "N"},
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &arguments.output,
     "Number the files after this one, or put them in this directory (default: heap.hvs)", "FILE"},
    {},
};

struct schedule {
    double interval; /* In seconds, as is `due`. Both are infinite without a time trigger. */
    double due;
    uint64_t threshold_bytes; /* UINT64_MAX without a size trigger. */
};

static double get_monotonic_seconds(void)
{
    return (double)g_get_monotonic_time() / G_USEC_PER_SEC;
}

static struct hv_error *parse_schedule(struct schedule *out)
{
    *out = (struct schedule){arguments.seconds, .threshold_bytes = UINT64_MAX};
    if (isnan(arguments.seconds))
        out->interval = arguments.size ? INFINITY : DEFAULT_SECONDS;
    else if (arguments.seconds <= 0 || arguments.seconds > MAX_INTERVAL_SECONDS)
        return hv_error_new(HV_USAGE, "--every takes seconds, above 0 and up to a year, not %g",
                            arguments.seconds);
    if (arguments.count < 1)
        return hv_error_new(HV_USAGE, "--count takes a positive number, not %d", arguments.count);
    return arguments.size ? cli_parse_size("--over", arguments.size, &out->threshold_bytes)
                          : nullptr;
}

/* Computes the prefix of the file names. An unwritable directory fails now, not at the first
 * save. */
static struct hv_error *prepare_output_stem(char **out)
{
    const char *output = arguments.output ? arguments.output : "heap";
    bool is_directory = arguments.output &&
                        (g_str_has_suffix(output, "/") || g_file_test(output, G_FILE_TEST_IS_DIR));
    size_t length = strlen(output) - (g_str_has_suffix(output, ".hvs") ? strlen(".hvs") : 0);
    *out = is_directory ? g_build_filename(output, "heap", nullptr) : g_strndup(output, length);
    g_autofree char *directory = g_path_get_dirname(*out);
    if (g_mkdir_with_parents(directory, 0777) != 0 || access(directory, W_OK) != 0)
        return hv_error_errno("cannot write in %s", directory);
    return nullptr;
}

/* Waits until a snapshot is due. Returns false if the process exits first, or on Ctrl-C. */
static bool wait_until_due(const struct cli_target *target, struct schedule *schedule)
{
    const double poll_seconds = 0.02;
    while (cli_target_wait(target, MIN(schedule->due - get_monotonic_seconds(), poll_seconds)) &&
           !cli_is_interrupted()) {
        uint64_t resident_bytes = hv_target_read_resident_bytes(target->handle);
        if (!resident_bytes) { /* A wrapper is between programs. */
            cli_target_wait(target, poll_seconds);
            continue;
        }
        if (resident_bytes > schedule->threshold_bytes)
            schedule->threshold_bytes = 2 * resident_bytes;
        else if (get_monotonic_seconds() < schedule->due)
            continue;
        return true;
    }
    return false;
}

static struct hv_error *save_snapshot(const struct cli_target *target, const char *path)
{
    CLI_AUTO(hv_heap) heap = nullptr;
    HV_TRY(cli_target_open(target, &heap));
    return cli_snapshot_save(heap, path);
}

struct save_counts {
    int saved_count, failed_count;
};

/* With a launched command, for which heapvis waits in any case, a failed save is reported and the
 * next one is still attempted: a full disk may have space by then. */
static struct hv_error *run_watch_loop(const struct cli_target *target, struct schedule *schedule,
                                       const char *stem, struct save_counts *counts)
{
    /* A newly launched program has an empty heap, so its first snapshot is delayed. */
    bool is_due_now = !target->command_name && isfinite(schedule->interval);
    schedule->due =
        is_due_now ? get_monotonic_seconds() : get_monotonic_seconds() + schedule->interval;
    unsigned number = 0;
    while (counts->saved_count + counts->failed_count < arguments.count &&
           wait_until_due(target, schedule)) {
        g_autofree char *path = cli_make_numbered_path(stem, &number);
        CLI_AUTO(hv_error) error = save_snapshot(target, path);
        schedule->due = get_monotonic_seconds() + schedule->interval;
        if (!error) {
            counts->saved_count++;
            continue;
        }
        if (cli_is_interrupted() || !cli_target_wait(target, 0.5))
            break;
        if (!target->command_name && hv_error_code(error) != HV_TORN)
            return g_steal_pointer(&error);
        cli_print_note("%s is skipped: %s", path, hv_error_message(error));
        counts->failed_count++;
    }
    if (!counts->saved_count && !counts->failed_count)
        cli_print_note("no snapshot was saved: %s before one was due",
                       cli_is_interrupted() ? "interrupted" : "the program exited");
    return nullptr;
}

/* Returns the command's exit status, or 0 if heapvis is interrupted first. */
static int wait_for_command(const struct cli_target *target)
{
    while (cli_target_wait(target, 1) && !cli_is_interrupted())
        continue;
    return cli_target_finish(target);
}

static struct hv_error *wait_for_runtime(const struct cli_target *target)
{
    CLI_AUTO(hv_heap) heap = nullptr;
    return cli_target_open(target, &heap);
}

static struct hv_error *run_watch(struct cli_call *call)
{
    struct schedule schedule;
    g_autofree char *stem = nullptr;
    HV_TRY(parse_schedule(&schedule));
    HV_TRY(cli_roots_check());
    HV_TRY(prepare_output_stem(&stem));

    cli_catch_interrupts();
    CLI_AUTO_TARGET target = {};
    HV_TRY(cli_target_start(call->rest, &target));
    struct save_counts counts = {};
    CLI_AUTO(hv_error) error = wait_for_runtime(&target);
    if (!error)
        error = run_watch_loop(&target, &schedule, stem, &counts);
    if (error && !target.command_name)
        return g_steal_pointer(&error);
    if (error)
        cli_print_note("%s", hv_error_message(error));

    if (target.command_name)
        call->status = wait_for_command(&target);
    if (!call->status && (error || (counts.failed_count && !counts.saved_count)))
        call->status = CLI_FAILED;
    return nullptr;
}

CLI_COMMAND(watch) = {
    .name = "watch",
    .group = CLI_MEMORY,
    .usage = "[--pid PID] [OPTIONS] [-- COMMAND...]",
    .summary = "Save snapshots at an interval, or when memory exceeds a size",
    .description =
        "The files are heap-001.hvs, heap-002.hvs and so on, and none is overwritten.\n"
        "'heapvis diff heap-*.hvs' then ranks what keeps growing.\n"
        "\n"
        "A command can be a script, 'cabal run' or 'stack exec'. It keeps its input and\n"
        "output, and heapvis exits with its status.\n"
        "If no snapshot can be saved, heapvis still waits for it, and turns a status of 0 into 3.",
    .example = "heapvis watch --pid 4242 --every 300\n"
               "heapvis watch --over 2G -o dumps/ -- ./app input.txt",
    .options = {options, cli_root_options, cli_source_options},
    .takes_rest = true,
    .run = run_watch,
};
