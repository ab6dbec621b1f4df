/* Daemons: processes that clean up after this one, even if it is killed. */
#ifndef HV_BASE_DAEMON_H
#define HV_BASE_DAEMON_H

#include "base/base.h"

/** Calls `run(data)` in a grandchild process, which init reaps. It has its own session, blocks all
 *  signals, and has no file descriptors except `first_fd` and `second_fd`, which can be equal. It
 *  is forked from a multithreaded process, so `run` must not allocate. Returns false if a fork
 *  fails. */
[[nodiscard]] bool hv_daemon_start(int first_fd, int second_fd, void (*run)(void *data),
                                   void *data);

#endif
