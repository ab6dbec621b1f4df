/* A Haskell thread's state, from its TSO. */
#ifndef HV_GHC_CLOSURE_THREAD_H
#define HV_GHC_CLOSURE_THREAD_H

#include "ghc/closure/closure.h"

/** `why_blocked`, as rts/Constants.h numbers it up to 9.14.1. Later releases' are converted. */
enum hv_block_reason {
    HV_NOT_BLOCKED = 0,
    HV_BLOCKED_ON_MVAR = 1,
    HV_BLOCKED_ON_BLACK_HOLE = 2,
    HV_BLOCKED_ON_READ = 3,
    HV_BLOCKED_ON_WRITE = 4,
    HV_BLOCKED_ON_DELAY = 5,
    HV_BLOCKED_ON_STM = 6,
    HV_BLOCKED_ON_CALL = 10,
    HV_BLOCKED_ON_INTERRUPTIBLE_CALL = 11,
    HV_BLOCKED_ON_THROW_TO = 12,
    HV_MIGRATING = 13,
    HV_BLOCKED_ON_MVAR_READ = 14,
    HV_BLOCKED_ON_IO_PORT = 15,
    HV_BLOCKED_ON_UNKNOWN,
};

constexpr int32_t HV_NO_DESCRIPTOR = -1;

struct hv_thread {
    uint64_t id;
    bool finished;
    bool has_known_state; /**< `what_next` and `why_blocked` are in range. */
    enum hv_block_reason why_blocked;
    hv_addr blocked_on; /**< The MVar, message or I/O request that it waits on, or 0. */
    hv_addr stack;      /**< The newest STACK chunk. */
    hv_addr capability;
    hv_addr next;       /**< In its generation's list. */
    int32_t descriptor; /**< The file descriptor that it waits on, or HV_NO_DESCRIPTOR. */
};

static inline bool hv_thread_waits_for_descriptor(const struct hv_thread *thread)
{
    return thread->why_blocked == HV_BLOCKED_ON_READ || thread->why_blocked == HV_BLOCKED_ON_WRITE;
}

/** Converts the `why_blocked` field of a TSO of this build. */
enum hv_block_reason hv_thread_decode_why_blocked(const struct hv_build *build, uint32_t value);

/** `tso` must be of type TSO. */
struct hv_thread hv_thread_decode(const struct hv_reader *reader, const struct hv_closure *tso);

/** The label set by labelThread, as a new string, or nullptr. */
char *hv_thread_read_label(struct hv_reader *reader, const struct hv_closure *tso);

/** "runnable", "blocked on an MVar". */
const char *hv_thread_describe_state(const struct hv_thread *thread);

#endif
