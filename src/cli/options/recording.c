#include "cli/options/recording.h"

#include "cli/launch.h"
#include "cli/options/census.h"

#include <math.h>

/* For a command that got the same signal as heapvis to exit. */
constexpr double EXIT_TIMEOUT_SECONDS = 1;

static struct {
    char *peak_path, *max_peak, *max_growth;
    double interval_seconds, duration_seconds;
} arguments = {.interval_seconds = NAN, .duration_seconds = NAN};

static uint64_t max_peak_bytes = INT64_MAX, max_growth_bytes = INT64_MAX;

const GOptionEntry cli_recording_options[] = {
    {"peak", 0, 0, G_OPTION_ARG_FILENAME, &arguments.peak_path,
     "Save the largest heap seen as this snapshot", "FILE"},
    {"every", 0, 0, G_OPTION_ARG_DOUBLE, &arguments.interval_seconds,
     "Sample at this interval, as well as at peaks (default: as often as is cheap)", "SECONDS"},
    {"duration", 'd', 0, G_OPTION_ARG_DOUBLE, &arguments.duration_seconds,
     "Record for this long (default: until it exits, or Ctrl-C)", "SECONDS"},
    {"fail-over", 0, 0, G_OPTION_ARG_FILENAME, &arguments.max_peak,
     "Exit with status 1 if the peak exceeds this size", "SIZE"},
    {"fail-growth", 0, 0, G_OPTION_ARG_FILENAME, &arguments.max_growth,
     "Exit with status 1 if the heap grows by more than this over the second half of the run",
     "SIZE"},
    {},
};

const char *cli_get_peak_path(void)
{
    return arguments.peak_path;
}

bool cli_has_schedule_option(void)
{
    return !isnan(arguments.interval_seconds) || !isnan(arguments.duration_seconds);
}

bool cli_has_recording_option(void)
{
    return arguments.peak_path || arguments.max_peak || arguments.max_growth ||
           cli_has_schedule_option();
}

static struct hv_error *check_seconds(const char *option, double seconds)
{
    return seconds <= 0
               ? hv_error_new(HV_USAGE, "%s takes seconds above 0, not %g", option, seconds)
               : nullptr;
}

/* A recording replaces the file each time that it saves, so it cannot be a stream. */
static struct hv_error *check_peak_path(const char *path)
{
    if (g_str_equal(path, "-") ||
        (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR)))
        return hv_error_new(HV_USAGE, "--peak takes the path of a regular file, not '%s'", path);
    if (g_strcmp0(path, cli_get_output()) == 0)
        return hv_error_new(HV_USAGE, "give different files to --peak and -o");
    return cli_check_path_is_writable(path);
}

struct hv_error *cli_recording_check(void)
{
    HV_TRY(check_seconds("--every", arguments.interval_seconds));
    HV_TRY(check_seconds("--duration", arguments.duration_seconds));
    if (arguments.max_peak)
        HV_TRY(cli_parse_size("--fail-over", arguments.max_peak, &max_peak_bytes));
    if (arguments.max_growth)
        HV_TRY(cli_parse_size("--fail-growth", arguments.max_growth, &max_growth_bytes));
    return arguments.peak_path ? check_peak_path(arguments.peak_path) : nullptr;
}

static struct hv_error *record_target(const struct cli_target *target,
                                      const struct hv_band_options *bands,
                                      struct hv_timeline **timeline, struct hv_heap **peak)
{
    struct hv_heap_options heap_options = cli_target_get_heap_options(target);
    struct hv_record_options options =
        HV_OPTIONS(hv_record_options, .heap = &heap_options, .bands = bands,
                   .peak_path = arguments.peak_path, .prioritize_peak = arguments.max_peak,
                   .interval_seconds = fmax(arguments.interval_seconds, 0),
                   .duration_seconds = fmax(arguments.duration_seconds, 0));
    return hv_timeline_record(target->handle, &options, timeline, peak);
}

struct hv_error *cli_record(struct cli_call *call, const struct hv_band_options *bands,
                            struct hv_timeline **timeline, struct hv_heap **peak)
{
    struct hv_heap_options heap_options = cli_get_process_options(0);
    hv_record_prepare(&HV_OPTIONS(hv_record_options, .heap = &heap_options, .bands = bands));
    cli_clear_progress();
    cli_catch_interrupts();
    if (*call->rest)
        cli_leave_ctrl_c_to_command();
    CLI_AUTO_TARGET target = {};
    HV_TRY(cli_target_start(call->rest, &target));
    CLI_AUTO(hv_heap) heap = nullptr;
    bool needs_peak = peak || arguments.peak_path;
    CLI_AUTO(hv_error) error =
        record_target(&target, bands, timeline, needs_peak ? &heap : nullptr);

    bool was_interrupted = cli_is_interrupted();
    cli_release_interrupts();
    if (was_interrupted && target.command_name)
        cli_target_wait(&target, EXIT_TIMEOUT_SECONDS);
    call->status = cli_target_finish(&target);
    if (error && !call->status)
        return g_steal_pointer(&error);
    if (error)
        cli_print_note("%s", hv_error_message(error));
    else if (call->status)
        cli_print_note("%s exited with status %d", target.command_name, call->status);
    if (heap && arguments.peak_path)
        cli_print_note("saved the peak to %s", arguments.peak_path);
    if (!heap && needs_peak && !call->status)
        call->status = CLI_FAILED;
    if (peak)
        *peak = g_steal_pointer(&heap);
    return nullptr;
}

void cli_check_timeline_limits(struct cli_call *call, const struct hv_timeline *timeline)
{
    int command_status = call->status;
    cli_check_limit(call, (int64_t)hv_timeline_get_peak(timeline).bytes, (int64_t)max_peak_bytes,
                    "the peak is");
    cli_check_limit(call, hv_timeline_compute_late_growth(timeline), (int64_t)max_growth_bytes,
                    "over the second half of the run, the heap grew by");
    if (command_status)
        call->status = command_status;
}
