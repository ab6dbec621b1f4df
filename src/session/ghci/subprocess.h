/* A GHCi that heapvis starts and controls. It runs in a separate process group, which is killed
 * when heapvis closes it or exits. */
#ifndef HV_SESSION_GHCI_SUBPROCESS_H
#define HV_SESSION_GHCI_SUBPROCESS_H

#include "session/ghci/connection.h"

struct hv_subprocess {
    int pid;
    struct hv_connection *connection; /**< nullptr until it is spawned. */
    double timeout_seconds;           /**< For each line that it sends. */
    char *temp_directory;             /**< Removed with its contents on closing; or nullptr. */
};

/** Starts `argv` in `directory`, which can be nullptr, with stdin from /dev/null and stdout
 *  redirected to stderr. */
[[nodiscard]] struct hv_error *hv_subprocess_spawn(struct hv_subprocess *child, char **argv,
                                                   const char *directory);
/** Waits for GHCi's next line, which is valid until the one after it. `activity` and `operand`
 *  describe GHCi's work in error messages. */
[[nodiscard]] struct hv_error *hv_subprocess_wait_for_line(struct hv_subprocess *child,
                                                           const char *activity,
                                                           const char *operand, const char **out);
/** Sends SIGTERM, and SIGKILL after a short timeout. Frees `child`. */
void hv_subprocess_close(struct hv_subprocess *child);
HV_DEFINE_AUTO(hv_subprocess, hv_subprocess_close)

#endif
