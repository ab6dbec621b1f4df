/* Restores the terminal if the process ends while the terminal is in full-screen mode.
 *
 * A signal handler covers the common fatal signals, and finishes before the shell sees the exit. A
 * daemon covers every other end, such as SIGKILL from the OOM killer or a stack overflow. There is
 * one guard per process. */
#ifndef HV_SESSION_TERMINAL_TTY_GUARD_H
#define HV_SESSION_TERMINAL_TTY_GUARD_H

#include "base/base.h"

/** Guards the terminal `tty_fd`. Call it while the process is small, since it forks. The same
 *  thread must call hv_tty_guard_stop(). */
[[nodiscard]] struct hv_error *hv_tty_guard_start(int tty_fd);
void hv_tty_guard_stop(void);

struct termios;

/** From now on, restoring the terminal writes `reset_sequence`, and replaces its current mode with
 *  `shell_mode`. */
void hv_tty_guard_arm(const struct termios *shell_mode, const char *reset_sequence);
void hv_tty_guard_disarm(void);

/** Restores the terminal, and ends the process by `signal_number`. It is async-signal-safe. */
void hv_tty_guard_raise(int signal_number);

#endif
