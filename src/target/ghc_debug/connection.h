/* A connection to ghc-debug's stub, with a watchdog. It sends complete requests, and reassembles
 * replies from their frames. Every wait has a timeout. The first error is sticky: all later calls
 * fail. */
#ifndef HV_TARGET_GHC_DEBUG_CONNECTION_H
#define HV_TARGET_GHC_DEBUG_CONNECTION_H

#include "target/ghc_debug/protocol.h"
#include "target/ghc_debug/watchdog.h"

struct hv_stub;

/** Connects to a Unix path or to host:port. */
[[nodiscard]] struct hv_error *hv_stub_connect(const char *address, struct hv_stub **out);
/** After an error, the watchdog then performs its action; otherwise it exits. */
void hv_stub_close(struct hv_stub *stub);

/** Returns the stub's pid; 0 over TCP, or if it is in another PID namespace. */
int hv_stub_get_pid(const struct hv_stub *stub);

void hv_stub_set_timeout(struct hv_stub *stub, unsigned timeout_seconds);
void hv_stub_set_watchdog_action(struct hv_stub *stub, enum hv_watchdog_action action);

/** Returns the first error, which the connection owns, or nullptr. */
const struct hv_error *hv_stub_get_error(const struct hv_stub *stub);
/** Fails the connection, taking ownership of `error`. Returns false. */
bool hv_stub_fail(struct hv_stub *stub, struct hv_error *error);
/** Unless `is_valid`, fails the connection for the last reply. Returns whether it has no error. */
bool hv_stub_check_reply(struct hv_stub *stub, bool is_valid);

constexpr size_t HV_STUB_MAX_QUEUED_REQUESTS = 100;

/** Queues a request. Queued requests are sent together when a reply is next read, and all their
 *  replies must be read, in order, before more are queued.
 *
 *  The use of `addr` and `number` depends on `command`. `number` is whether to fork for a pause, an
 *  offset for a frame's bitmap, and a word count for a function's bitmap. A request for the closure
 *  at 0 has an empty list, and only tests whether the program is paused. */
void hv_stub_queue_request(struct hv_stub *stub, enum hv_debug_command command, hv_addr addr,
                           uint32_t number);

/** Sends the queued requests. Returns false if nothing is readable within `timeout_ms`. */
bool hv_stub_wait_readable(struct hv_stub *stub, int timeout_ms);

/** Reads the complete reply to `command`, of at most `max_bytes`. The cursor is valid until the
 *  next reply, and is overrun if the connection has failed. If `status` is nullptr, any status
 *  other than success fails the connection. */
struct hv_cursor hv_stub_read_reply(struct hv_stub *stub, enum hv_debug_command command,
                                    size_t max_bytes, enum hv_debug_status *status);

/** Starts streaming a large reply. Call hv_stub_read() while hv_stub_has_more(). */
void hv_stub_begin_reply(struct hv_stub *stub, enum hv_debug_command command);
bool hv_stub_has_more(struct hv_stub *stub);
bool hv_stub_read(struct hv_stub *stub, void *out, size_t size_bytes);

#endif
