/* A trace forces the first thunk that an explorer shows, under GHCi's debugger, and adds a frame at
 * each breakpoint. It only produces GHCi commands, so `eval` and the prompt can both run it. */
#ifndef HV_SESSION_DEBUGGER_TRACE_H
#define HV_SESSION_DEBUGGER_TRACE_H

#include "session/explorer.h"

/** A `force_count` that continues until no thunk is shown. */
constexpr unsigned HV_TRACE_DEEP = UINT_MAX;

struct hv_trace {
    struct hv_explorer *explorer;
    unsigned force_count; /**< Thunks that remain to be forced. */
    unsigned stop_count, frame_count;
    bool is_interrupted; /**< Set by the caller, to end the trace at the next call. */
    char
        *thunk_name; /**< Of the thunk being forced. At the end it is one that threw, or nullptr. */
    char *note;      /**< At the end: why the trace is incomplete or empty, or nullptr. */
    char *command;   /**< The next command to run with GHCi muted; nullptr at the end. */
};

/** Starts from the explorer's newest frame, and sets `command`. */
[[nodiscard]] struct hv_error *hv_trace_start(struct hv_explorer *explorer, unsigned force_count,
                                              struct hv_trace **out);
/** Adds the frame after `command` has run, and sets the next one. */
[[nodiscard]] struct hv_error *hv_trace_advance(struct hv_trace *trace);
void hv_trace_free(struct hv_trace *trace);
HV_DEFINE_AUTO(hv_trace, hv_trace_free)

#endif
