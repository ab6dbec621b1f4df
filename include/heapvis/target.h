/* Targets: a command that is launched, or a process that is already running, and the Haskell
 * program in it.
 *
 * A launched command can be a wrapper: a script, `cabal run` or `stack exec`. Its program is the
 * descendant that has a GHC runtime, and is neither a wrapper nor a tool that one builds with. If
 * several run at once, it is the largest. A command can run several programs in turn. */
#ifndef HEAPVIS_TARGET_H
#define HEAPVIS_TARGET_H

#include <heapvis/heap.h>

struct hv_target;

/** Starts `command`, a NULL-terminated argument list whose first element is looked up in $PATH. It
 *  inherits the standard streams, the environment and the process group. */
HV_API HV_MUST_USE struct hv_error *hv_target_launch(const char *const *command,
                                                     struct hv_target **out);
/** A target whose program is the running process `pid`. Fails as hv_heap_open() does. */
HV_API HV_MUST_USE struct hv_error *hv_target_attach(int pid, struct hv_target **out);
/** Reaps a launched command that has exited. One that has not keeps running. */
HV_API void hv_target_close(struct hv_target *target);

/** The id of the process that was launched or attached to. */
HV_API int hv_target_get_pid(const struct hv_target *target);

/** Whether that process has exited. If so, and unless `status` is NULL, `*status` is set as a shell
 *  would set it: 128 plus the signal for a killed command, and 0 for an attached process. */
HV_API bool hv_target_has_exited(const struct hv_target *target, int *status);

/** The process id of the current program, or 0 if there is none. It is cheap enough to poll. */
HV_API int hv_target_find_program(struct hv_target *target);

/** The resident set size of the current program, or 0 if there is none. */
HV_API uint64_t hv_target_read_resident_bytes(struct hv_target *target);

/** Waits until the target has a program whose runtime has started, and opens its heap. The `pid` of
 *  `options` is ignored. Fails with HV_NOT_FOUND if the target exits first, and with HV_CANCELLED
 *  if the monitor cancels. */
HV_API HV_MUST_USE struct hv_error *hv_target_open_heap(struct hv_target *target,
                                                        const struct hv_heap_options *options,
                                                        struct hv_heap **out);

/** Makes the calling process the OOM killer's first choice, or restores its original score, so that
 *  a copy of a heap never gets the target killed. Children inherit the score: launch first. */
HV_API void hv_set_oom_victim(bool is_victim);

#endif
