/* Follows GHCi's debugger from stop to stop, and describes the call stack for a view. */
#ifndef HV_SESSION_DEBUGGER_DEBUGGER_H
#define HV_SESSION_DEBUGGER_DEBUGGER_H

#include "session/ghci/connection.h"
#include "view/stack/call_stack.h"

struct hv_debugger;

/** `connection` must outlive the debugger. */
struct hv_debugger *hv_debugger_new(struct hv_connection *connection);
/** Releases the values of all frames. */
void hv_debugger_free(struct hv_debugger *debugger);

/** Reads the current stop. An expression is a frame only if its stop has been read. */
[[nodiscard]] struct hv_error *hv_debugger_update(struct hv_debugger *debugger);
/** As of the last update. */
bool hv_debugger_is_stopped(const struct hv_debugger *debugger);
/** Discards the frames and results so far, and ignores the stopped thread and all older ones. */
void hv_debugger_ignore_current_stop(struct hv_debugger *debugger);

/** Returns the call stack of the last update, or nullptr if it is empty. Appends a new root
 *  specifier to `roots` for each of its values. Those are valid until the next update. */
struct hv_call_stack *hv_debugger_make_call_stack(const struct hv_debugger *debugger,
                                                  GPtrArray *roots);

#endif
