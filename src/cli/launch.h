/* The target of `watch`, `sample` and a recording: the process given by --pid, or a command that
 * they launch. */
#ifndef HV_CLI_LAUNCH_H
#define HV_CLI_LAUNCH_H

#include "cli/cli.h"

#include <heapvis/target.h>

struct cli_target {
    struct hv_target *handle;
    const char *command_name; /**< nullptr unless it was launched. */
};

static inline void cli_target_clear(struct cli_target *target)
{
    hv_target_close(target->handle);
}

#define CLI_AUTO_TARGET __attribute__((cleanup(cli_target_clear))) struct cli_target

/** Launches `command` if it is not empty; otherwise attaches to the process that the source options
 *  name. A launched command inherits the standard streams. */
[[nodiscard]] struct hv_error *cli_target_start(char **command, struct cli_target *out);

/** The options for opening its program. The monitor shows no progress for a launched command, which
 *  shares the terminal. */
struct hv_heap_options cli_target_get_heap_options(const struct cli_target *target);
/** Waits until its program's runtime has started, and opens the heap. */
[[nodiscard]] struct hv_error *cli_target_open(const struct cli_target *target,
                                               struct hv_heap **out);

/** Waits for up to `seconds`, or until Ctrl-C. False once the target has exited. */
bool cli_target_wait(const struct cli_target *target, double seconds);

/** Returns the exit status of a launched command as a shell would. If it is still running, this
 *  prints its pid and returns 0, as it does for an attached process. */
int cli_target_finish(const struct cli_target *target);

#endif
