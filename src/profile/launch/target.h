/* The internals of a target (heapvis/target.h). */
#ifndef HV_PROFILE_LAUNCH_TARGET_H
#define HV_PROFILE_LAUNCH_TARGET_H

#include "profile/launch/program_search.h"

#include <heapvis/target.h>

struct hv_target {
    int pid;
    bool is_launched;
    char *command_line;
    char *name; /**< For messages. */
    struct hv_running_program program;
    struct hv_process_tree *tree; /**< nullptr unless it is launched. */
    int64_t next_search_time;     /**< In monotonic microseconds. */
};

/** The error for a target that exited before any of its programs could be read. */
[[nodiscard]] struct hv_error *hv_target_make_exit_error(const struct hv_target *target);

#endif
