/* One sampling tick: the stack of each running thread of a process, as raw addresses.
 *
 * Only running threads are stopped, and only while the two ends of their stacks are copied;
 * decoding happens afterwards. A sleeping process is not touched. */
#ifndef HV_PROFILE_SAMPLER_TAKE_SAMPLE_H
#define HV_PROFILE_SAMPLER_TAKE_SAMPLE_H

#include "ghc/closure/stack.h"
#include "heap/heap.h"
#include "profile/sampler/thread_states.h"

enum hv_activity {
    HV_IN_HASKELL, /**< Or in an unsafe foreign call, which only `ip` reveals. */
    HV_IN_SAFE_CALL,
    HV_IN_COLLECTOR,
    HV_IN_RUNTIME, /**< The scheduler, or a thread that C code has started. */
};

struct hv_sample {
    enum hv_activity activity;
    hv_addr ip; /**< 0 if the thread was not stopped. */
    /* For Haskell code and safe calls. */
    uint32_t capability;
    uint64_t thread_id;
    uint32_t first_chunk, chunk_count; /**< In the probe's `chunks`. */
    /** Candidates for the return address of any call that the Haskell code is making; then zeros.
     */
    hv_addr return_addresses[HV_MAX_RETURN_ADDRESSES];
};

struct hv_probe {
    GArray *samples; /**< struct hv_sample: from the last tick. */
    /** struct hv_frame_cursor: copies of stack chunks, newest first, valid until the next tick. One
     *  with no frames represents a chunk that was not read. */
    GArray *chunks;
    /** If set, chunks are also decoded while their threads are stopped, which fetches the closures
     *  that some frames, such as bytecode frames, need for decoding. */
    bool needs_closures;

    struct hv_runtime *runtime;
    struct hv_reader *reader;
    GArray *words; /**< uint64_t: a C stack. */
    struct hv_thread_states *thread_states;
    GArray *running_tids; /**< int: thread ids. */
    bool located;
    bool needs_refresh; /**< The heap or the capability count appears to have grown. */
    int64_t refresh_time;
};

/** `heap` must be a running process, and outlive the probe. */
struct hv_probe *hv_probe_new(struct hv_heap *heap);
void hv_probe_free(struct hv_probe *probe);
HV_DEFINE_AUTO(hv_probe, hv_probe_free)

/** Fails with HV_TORN if the process is temporarily unreadable, and with HV_NOT_FOUND once it has
 *  exited. */
[[nodiscard]] struct hv_error *hv_probe_take_samples(struct hv_probe *probe);

#endif
