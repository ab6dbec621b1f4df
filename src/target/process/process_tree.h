/* The parent of each process. /proc/PID/task/TID/children is optional in the kernel, so this lists
 * /proc instead, and reads only the processes that are new. */
#ifndef HV_TARGET_PROCESS_PROCESS_TREE_H
#define HV_TARGET_PROCESS_PROCESS_TREE_H

#include "base/base.h"

struct hv_process_tree;

struct hv_process_tree *hv_process_tree_new(void);
void hv_process_tree_free(struct hv_process_tree *tree);

/** Adds the processes that have started, and removes those that have been reaped. */
void hv_process_tree_refresh(struct hv_process_tree *tree);

/** The children of `pid` at the last refresh, as an array of int. */
GArray *hv_process_tree_list_children(const struct hv_process_tree *tree, int pid);

#endif
