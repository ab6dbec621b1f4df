/* Finds the Haskell program of a launched command, among the command and its descendants. */
#ifndef HV_PROFILE_LAUNCH_PROGRAM_SEARCH_H
#define HV_PROFILE_LAUNCH_PROGRAM_SEARCH_H

#include "target/process/process_tree.h"

/** A pid alone does not identify a program, since a process can exec another. */
struct hv_running_program {
    int pid;          /**< 0 if there is no program. */
    char *executable; /**< Owned. */
};

/** Replaces `*program` with the program that the process `command_pid` is running now. Wrappers,
 *  their build steps and the descendants of a program are not candidates. Of several candidates,
 *  the current one is kept until another has twice its resident set. */
void hv_program_search_update(struct hv_process_tree *tree, int command_pid,
                              struct hv_running_program *program);

#endif
