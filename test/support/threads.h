/* The OS threads of a target. */
#ifndef HV_TEST_SUPPORT_THREADS_H
#define HV_TEST_SUPPORT_THREADS_H

#include "test/support/support.h"

/** Whether any thread of `target` has a tracer. */
bool is_target_traced(const struct target *target);

#endif
