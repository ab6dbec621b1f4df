/* Internal interface of the web server: HTTP and authorization. The routes are in routes.h.
 *
 * A request is served only if its path starts with the secret, its Host is this machine, and it has
 * no other Origin. The server has no thread of its own. */
#ifndef HV_SESSION_WEB_SERVER_H
#define HV_SESSION_WEB_SERVER_H

#include "session/web/routes.h"

/** Serves `explorer`, which must outlive the server; or else `served`, of which it takes ownership
 *  on success. */
[[nodiscard]] struct hv_error *hv_server_new(struct hv_explorer *explorer,
                                             struct hv_served_heap *served, unsigned port,
                                             struct hv_server **out);

/** Call hv_server_handle_requests() when this descriptor is readable, when
 *  hv_server_get_timeout_ms() has elapsed, or when the explorer has changed. */
int hv_server_get_fd(const struct hv_server *server);
int hv_server_get_timeout_ms(const struct hv_server *server);
void hv_server_handle_requests(struct hv_server *server);

/** Whether a page has been open in the last few seconds. */
bool hv_server_has_clients(const struct hv_server *server);

#endif
