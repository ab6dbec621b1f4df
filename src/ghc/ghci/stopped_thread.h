/* The thread that GHCi's debugger has stopped at a breakpoint.
 *
 * BRK_FUN (rts/Interpreter.c) leaves a RET_BCO frame with the arguments of its BCO, and calls a
 * compiled handler that blocks on an MVar until the debugger resumes it. */
#ifndef HV_GHC_GHCI_STOPPED_THREAD_H
#define HV_GHC_GHCI_STOPPED_THREAD_H

#include "ghc/closure/stack.h"
#include "ghc/ghci/breakpoint.h"

/** A frame other than an update frame. The collector merges adjacent update frames at any time, so
 *  only the indexes of these are stable. */
struct hv_return_frame {
    struct hv_frame frame;
    /** The range of the thread's `updatees` that receive its result, the innermost first. */
    uint32_t first_updatee, updatee_count;
};

struct hv_stopped_thread {
    uint64_t id;
    struct hv_breakpoint breakpoint;
    GArray *frames;   /**< struct hv_return_frame, from the outermost to that of the breakpoint. */
    GArray *updatees; /**< hv_addr: the thunks of the update frames. */
};

/** Returns the newest stopped thread whose id is at least `min_id`, or nullptr. The capture must
 *  have the threads among its roots. The result is valid as long as the reader's memory is. */
struct hv_stopped_thread *hv_stopped_thread_find(struct hv_reader *reader, uint64_t min_id);
void hv_stopped_thread_free(struct hv_stopped_thread *thread);
HV_DEFINE_AUTO(hv_stopped_thread, hv_stopped_thread_free)

/** If `chunk` is the newest chunk of a stopped thread, returns the words of its frames without
 *  those of the debugger's handler and of GHCi's wrappers. Otherwise the result is empty. */
struct hv_span hv_stopped_thread_find_user_frames(struct hv_reader *reader,
                                                  const struct hv_closure *chunk);

#endif
