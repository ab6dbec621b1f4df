/* The HTTP routes, for authorized requests:
 *
 *     GET                  the page
 *     GET state            what to show, as JSON; "state?seen=VERSION" is a long poll, and
 *                          "&frame=SERIAL" omits a frame that the page already has
 *     GET heap.FORMAT      an export
 *     POST rows            a page of the browser model, for the state in the body
 *     POST act             {"action": ..., and its parameters}
 *
 * An action names a frame, a box, a thunk or a picture. None of its text is ever sent to GHCi. */
#ifndef HV_SESSION_WEB_ROUTES_H
#define HV_SESSION_WEB_ROUTES_H

#include "session/web/served_heap.h"

struct hv_router {
    struct hv_explorer *explorer;
    struct hv_served_heap *served; /**< nullptr under GHCi. */
    bool has_ended;
};

/** Sets "ended" in the state, and rejects further actions. */
void hv_router_shut_down(struct hv_router *router);

struct hv_response {
    unsigned status;
    const char *type;
    char *body; /**< Release with free(). */
    size_t size;
};

struct hv_response hv_response_from_text(unsigned status, const char *text);

struct hv_request_line {
    const char *method, *name;
    uint64_t known_frame; /**< Or 0. */
};

struct hv_response hv_router_handle_request(struct hv_router *router,
                                            struct hv_request_line request, const GString *body);

#endif
