#include "cli/launch.h"
#include "cli/options/picture.h"
#include "cli/options/profile.h"

#include <math.h>

static struct {
    double seconds, rate;
} arguments = {NAN, NAN};

static const GOptionEntry options[] = {
    {"duration", 'd', 0, G_OPTION_ARG_DOUBLE, &arguments.seconds,
     "Sample for this long (default: until it exits, or Ctrl-C)", "SECONDS"},
    {"rate", 0, 0, G_OPTION_ARG_DOUBLE, &arguments.rate, "Samples per second (default: 100)", "HZ"},
    {},
};

/* Maps "not given" to the library's default (0), and a user's 0 to an out-of-range value. */
static double convert_option_value(double value)
{
    return isnan(value) ? 0 : value == 0 ? -1 : value;
}

static void report_command_status(const struct cli_target *target)
{
    cli_target_wait(target, 0.1);
    int status = cli_is_interrupted() ? 0 : cli_target_finish(target);
    if (status)
        cli_print_note("%s exited with status %d", target->command_name, status);
}

static struct hv_error *sample_target(const struct cli_target *target,
                                      struct hv_sample_options *sampling, struct hv_heap **heap,
                                      struct hv_profile **profile)
{
    sampling->monitor = cli_target_get_heap_options(target).monitor;
    HV_TRY(cli_target_open(target, heap));
    return hv_profile_sample(*heap, sampling, profile);
}

static struct hv_error *run_sample(struct cli_call *call)
{
    struct hv_sample_options sampling = HV_OPTIONS(
        hv_sample_options, .seconds = convert_option_value(arguments.seconds),
        .rate = convert_option_value(arguments.rate), .user_modules = cli_get_user_modules());
    HV_TRY(hv_sample_check(&sampling));
    HV_TRY(cli_is_flame_requested() ? cli_flame_check() : cli_output_check());

    cli_catch_interrupts();
    CLI_AUTO_TARGET target = {};
    HV_TRY(cli_target_start(call->rest, &target));
    CLI_AUTO(hv_heap) heap = nullptr;
    CLI_AUTO(hv_profile) profile = nullptr;
    struct hv_error *error = sample_target(&target, &sampling, &heap, &profile);
    if (target.command_name)
        report_command_status(&target);
    HV_TRY(error);
    return cli_is_flame_requested() ? cli_flame_save(profile, nullptr)
                                    : cli_profile_print(profile, cli_get_output());
}

CLI_COMMAND(sample) = {
    .name = "sample",
    .group = CLI_TIME_PROFILES,
    .usage = "[--pid PID] [OPTIONS] [-- COMMAND...]",
    .summary = "Profile a running program that was not built for profiling",
    .description =
        "Samples the Haskell stacks of the running threads, 100 times per second.\n"
        "Ctrl-C, or the program's exit, ends it and keeps the samples.\n"
        "\n"
        "With no -o it prints the hot spots in their call tree. A .folded or .ticks file\n"
        "gets folded stacks, with the wakeups in FILE.wakeup. Any format of\n"
        "'heapvis flame' gets a flame graph.",
    .example = "heapvis sample --pid 4242 --duration 10\n"
               "heapvis sample -o flame.html -- ./app input.txt",
    .options = {options, cli_output_options, cli_report_options, cli_table_options,
                cli_flame_options, cli_user_options, cli_source_options},
    .takes_rest = true,
    .run = run_sample,
};
