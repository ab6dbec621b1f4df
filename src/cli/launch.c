#include "cli/launch.h"

constexpr int64_t POLL_MICROSECONDS = 10000;

struct hv_error *cli_target_start(char **command, struct cli_target *out)
{
    *out = (struct cli_target){};
    if (!*command) {
        struct hv_heap_options options;
        HV_TRY(cli_get_heap_options(nullptr, &options));
        if (!options.pid)
            return hv_error_new(HV_USAGE,
                                "give a running process with --pid, or a command after --");
        return hv_target_attach(options.pid, &out->handle);
    }
    if (cli_has_source_option())
        return hv_error_new(HV_USAGE, "give either --pid or a command, not both");
    HV_TRY(hv_target_launch((const char *const *)command, &out->handle));
    out->command_name = command[0];
    hv_set_oom_victim(true);
    return nullptr;
}

static bool should_continue(void *, const char *, double)
{
    return !cli_is_interrupted();
}

struct hv_heap_options cli_target_get_heap_options(const struct cli_target *target)
{
    struct hv_heap_options options = cli_get_process_options(0);
    if (target->command_name)
        options.monitor.progress = should_continue;
    return options;
}

struct hv_error *cli_target_open(const struct cli_target *target, struct hv_heap **out)
{
    struct hv_heap_options options = cli_target_get_heap_options(target);
    return hv_target_open_heap(target->handle, &options, out);
}

bool cli_target_wait(const struct cli_target *target, double seconds)
{
    int64_t deadline = g_get_monotonic_time() + (int64_t)(seconds * G_USEC_PER_SEC);
    while (!hv_target_has_exited(target->handle, nullptr)) {
        int64_t remaining_microseconds = deadline - g_get_monotonic_time();
        if (remaining_microseconds <= 0 || cli_is_interrupted())
            return true;
        g_usleep(MIN(remaining_microseconds, POLL_MICROSECONDS));
    }
    return false;
}

int cli_target_finish(const struct cli_target *target)
{
    int status = 0;
    if (target->command_name && !hv_target_has_exited(target->handle, &status))
        cli_print_note("%s runs on, as process %d", target->command_name,
                       hv_target_get_pid(target->handle));
    return status;
}
