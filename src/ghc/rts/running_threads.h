/* Threads that were stopped in Haskell code. Their stack pointer is in a register, the top frame
 * can be incomplete, and registers can contain the only pointer to new data.
 *
 * At the entry of a function, thunk or continuation, that state is well defined. So a thread is
 * stepped to such a safepoint, and its state is reconstructed conservatively only if that fails. */
#ifndef HV_GHC_RTS_RUNNING_THREADS_H
#define HV_GHC_RTS_RUNNING_THREADS_H

#include "ghc/closure/stack.h"
#include "ghc/rts/runtime.h"

/** The name of the thread that runs the runtime's timer (rts/posix/ticker/Pthread.c). */
#define HV_TIMER_THREAD "ghc_ticker"

struct hv_running_thread {
    uint64_t thread_id;
    struct hv_closure stack;  /**< Its newest chunk. */
    const struct hv_cpu *cpu; /**< nullptr if no OS thread has its stack pointer. */
    hv_addr sp;               /**< At the time of the stop. */
    hv_addr top;              /**< Its first complete frame, at or above `sp`. */
    bool at_safepoint;        /**< It was at an entry. */
    bool is_blocked; /**< In an unsafe foreign call that was not interrupted; `cpu` is nullptr. */
};

/** Reconstructs the state of the thread that `capability` is running, from the source's `cpus`.
 *  False if it is running none, or the state cannot be decoded. */
bool hv_running_thread_find(const struct hv_runtime *runtime, struct hv_reader *reader,
                            hv_addr capability, struct hv_running_thread *out);

/** The frames of its newest chunk. */
struct hv_frame_cursor hv_running_thread_get_frames(struct hv_reader *reader,
                                                    const struct hv_running_thread *running);

/** Steps each thread of a paused process that is neither in a system call nor at an entry. Fetched
 *  memory is then stale. `*step_count` counts up to a limit, after which this does nothing. Fails
 *  with HV_TORN on a timeout, as on a loaded machine. */
[[nodiscard]] struct hv_error *hv_running_threads_advance_to_safepoint(struct hv_runtime *runtime,
                                                                       unsigned *step_count);

/** Whether each thread that is running Haskell code was stopped at an entry. Otherwise, stale words
 *  near its stack pointer become roots. */
bool hv_running_threads_are_at_safepoints(const struct hv_runtime *runtime);

/** For each running thread, corrects the stack pointer in the local copy of its stack, and appends
 *  to `candidates` a HV_ROOT_REGISTER root for each word that can be a pointer. */
[[nodiscard]] struct hv_error *hv_running_threads_record_roots(const struct hv_runtime *runtime,
                                                               struct hv_reader *reader,
                                                               GArray *candidates);

#endif
