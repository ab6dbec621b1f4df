/* What each thread waits for: a timer, a descriptor or another thread. The runtime records only
 * the object that a thread is blocked on, so the rest is derived from the IO manager's tables, from
 * the exception handlers on each stack, and from reachability. */
#ifndef HV_ANALYSIS_WAITS_WAIT_GRAPH_H
#define HV_ANALYSIS_WAITS_WAIT_GRAPH_H

#include "analysis/common/scope.h"
#include "ghc/rts/io_manager.h"

struct hv_thread_wait {
    hv_addr addr;
    /** A thread that waits for the IO manager has the `why_blocked` and `descriptor` that it would
     *  have in the non-threaded runtime. */
    struct hv_thread thread;
    bool has_timeout; /**< It is inside `timeout`. */
    /** The MVar, the thunk, the target of throwTo or the transaction's first TVar; or 0. */
    hv_addr blocker;
    /** The thread that evaluates `blocker`, is it, has taken it or alone can fill it; or nullptr.
     */
    struct hv_thread_wait *waits_for;
    uint32_t deadlock_number; /**< From 1; or 0 if it is not deadlocked. */
};

enum hv_deadlock_kind : uint8_t {
    HV_DEADLOCK_CYCLE,      /**< `waits_for` leads from `first` back to it. */
    HV_DEADLOCK_DESCRIPTOR, /**< `first` waits for a descriptor while it has a contended lock. */
};

struct hv_deadlock {
    enum hv_deadlock_kind kind;
    const struct hv_thread_wait *first;
    const struct hv_thread_wait *waiter; /**< A thread that waits for `first`. */
};

struct hv_wait_graph {
    GArray *threads;   /**< struct hv_thread_wait, by address. It includes finished threads. */
    GArray *io_waits;  /**< struct hv_io_wait, by address. */
    GArray *deadlocks; /**< struct hv_deadlock, by number. */
};

/** Fails only if cancelled. The result must not outlive `scope`. */
[[nodiscard]] struct hv_error *hv_wait_graph_new(const struct hv_scope *scope,
                                                 struct hv_wait_graph **out);
void hv_wait_graph_free(struct hv_wait_graph *graph);
HV_DEFINE_AUTO(hv_wait_graph, hv_wait_graph_free)

/** Returns the thread whose TSO is at `addr`, or nullptr. */
struct hv_thread_wait *hv_wait_graph_find_thread(const struct hv_wait_graph *graph, hv_addr addr);

/** Returns whether only another thread can end the wait, by filling or emptying an MVar. */
static inline bool hv_thread_waits_for_mvar(const struct hv_thread_wait *wait)
{
    return !wait->thread.finished && (wait->thread.why_blocked == HV_BLOCKED_ON_MVAR ||
                                      wait->thread.why_blocked == HV_BLOCKED_ON_MVAR_READ);
}

/** Returns a new clause such as "thread 5 waits for thread 6, which waits for thread 5". */
char *hv_deadlock_format(const struct hv_deadlock *deadlock);

/* The phases of hv_wait_graph_new(). */

/** Sets `waits_for` of each thread that is blocked on an MVar that a thread has taken. */
void hv_wait_graph_link_locks(struct hv_wait_graph *graph, struct hv_reader *reader);

/** Sets `waits_for` of each other thread whose MVar only permanently blocked threads can reach. */
void hv_wait_graph_link_unreachable(struct hv_wait_graph *graph, const struct hv_live *live,
                                    struct hv_reader *reader);

/** Fills `deadlocks`, and sets each `deadlock_number`. */
void hv_wait_graph_find_deadlocks(struct hv_wait_graph *graph, struct hv_reader *reader);

#endif
