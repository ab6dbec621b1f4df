/* Cores of a target, from gcore and from the kernel. */
#ifndef HV_TEST_SUPPORT_CORES_H
#define HV_TEST_SUPPORT_CORES_H

#include "test/support/support.h"

/** Starts a copy of the program, which a test can move, as "app" in the temporary directory, after
 *  the shell command `setup`. It runs no idle collection, which would change its heap between two
 *  reads. */
struct target *start_copy(const char *program, const char *setup);

/** Returns the path of the core. */
const char *run_gcore(const struct target *target);

/** Skips the test unless the kernel writes cores to the working directory. In CI it fails instead.
 */
void require_kernel_cores(void);

/** Waits for a target from start_copy() to abort, and returns the path of its core. */
const char *wait_for_kernel_core(struct target *target);

#endif
