/* `hv_http`: the functions of libmicrohttpd. hv_server_new() loads it. */
#ifndef HV_SESSION_WEB_HTTP_BACKEND_H
#define HV_SESSION_WEB_HTTP_BACKEND_H

#include "base/backend.h"

#include <microhttpd.h>

#define HV_HTTP_FUNCTIONS(X)           \
    X(MHD_add_response_header)         \
    X(MHD_create_response_from_buffer) \
    X(MHD_destroy_response)            \
    X(MHD_get_daemon_info)             \
    X(MHD_get_timeout)                 \
    X(MHD_lookup_connection_value)     \
    X(MHD_queue_response)              \
    X(MHD_resume_connection)           \
    X(MHD_run)                         \
    X(MHD_start_daemon)                \
    X(MHD_stop_daemon)                 \
    X(MHD_suspend_connection)

HV_DEFINE_BACKEND(http, HV_HTTP_FUNCTIONS)

#endif
