#include "session/web/server.h"

#include "session/web/http_backend.h"

#include <arpa/inet.h>
#include <poll.h>
#include <sys/random.h>

static constexpr int SECRET_BYTES = 16;
static constexpr int SECRET_LENGTH = 2 * SECRET_BYTES;
static constexpr unsigned MAX_CONNECTION_COUNT = 64;
static constexpr unsigned IDLE_TIMEOUT_SECONDS = 60;
static constexpr int LONG_POLL_SECONDS = 5;
static constexpr int PROGRESS_INTERVAL_MS = 100;
static constexpr int SHUTDOWN_DELAY_MS = 250;

struct hv_server {
    struct hv_router router;
    struct MHD_Daemon *daemon;
    char secret[SECRET_LENGTH + 1];
    /* Replaces `secret` in a browser's command line, which is public. Valid for one request. */
    char ticket[SECRET_LENGTH + 1];
    char *origin, *url;
    GPtrArray *long_polls;        /* Suspended connections. */
    uint64_t long_poll_version;   /* The explorer version that they have seen. */
    int64_t long_poll_start_time; /* When the first was suspended. */
};

struct request {
    GString *body;
    bool was_suspended;
};

static struct hv_error *generate_secret(char text[static SECRET_LENGTH + 1])
{
    uint64_t words[SECRET_BYTES / 8];
    if (getentropy(words, sizeof words) != 0)
        return hv_error_errno("cannot generate the server's secret with getentropy");
    g_snprintf(text, SECRET_LENGTH + 1, "%016" PRIx64 "%016" PRIx64, words[0], words[1]);
    return nullptr;
}

/* Whether `path` starts with "/SECRET/". The comparison takes constant time. */
static bool has_secret_prefix(const char *path, const char *secret)
{
    if (!*secret || strlen(path) < SECRET_LENGTH + 2)
        return false;
    unsigned difference = (path[0] ^ '/') | (path[SECRET_LENGTH + 1] ^ '/');
    for (int i = 0; i < SECRET_LENGTH; i++)
        difference |= path[i + 1] ^ secret[i];
    return !difference;
}

static const char *get_header(struct MHD_Connection *connection, const char *name)
{
    return hv_http->MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* Returns 0 if the parameter is missing. */
static uint64_t get_query_number(struct MHD_Connection *connection, const char *name)
{
    const char *text =
        hv_http->MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
    return text ? g_ascii_strtoull(text, nullptr, 10) : 0;
}

/* Any port is accepted, since ssh can forward the page from another. */
static bool is_local_request(struct MHD_Connection *connection)
{
    const char *host = get_header(connection, "Host"), *origin = get_header(connection, "Origin");
    if (!host ||
        !g_regex_match_simple("^(127\\.0\\.0\\.1|localhost)(:[0-9]+)?\\z", host, G_REGEX_RAW, 0))
        return false;
    return !origin || (g_str_has_prefix(origin, "http://") && strcmp(origin + 7, host) == 0);
}

static enum MHD_Result send_response(struct MHD_Connection *connection, struct hv_response response,
                                     const char *location)
{
    static const char *const headers[][2] = {
        {"Cache-Control", "no-store"},
        {"Referrer-Policy", "no-referrer"},
        {"X-Content-Type-Options", "nosniff"},
        {"X-Frame-Options", "DENY"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
    };
    struct MHD_Response *mhd_response = hv_http->MHD_create_response_from_buffer(
        response.size, response.body, MHD_RESPMEM_MUST_FREE);
    hv_http->MHD_add_response_header(mhd_response, "Content-Type", response.type);
    if (location)
        hv_http->MHD_add_response_header(mhd_response, "Location", location);
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
        hv_http->MHD_add_response_header(mhd_response, headers[i][0], headers[i][1]);
    enum MHD_Result result = hv_http->MHD_queue_response(connection, response.status, mhd_response);
    hv_http->MHD_destroy_response(mhd_response);
    return result;
}

static enum MHD_Result reject_request(struct MHD_Connection *connection, unsigned status,
                                      const char *reason)
{
    return send_response(connection, hv_response_from_text(status, reason), nullptr);
}

/* Validates a request's headers, before any of its body is read. */
static enum MHD_Result authorize_request(struct hv_server *server,
                                         struct MHD_Connection *connection, const char *path,
                                         void **state)
{
    if (!is_local_request(connection))
        return reject_request(connection, MHD_HTTP_FORBIDDEN,
                              "The Host or Origin header is not local.");
    if (has_secret_prefix(path, server->ticket)) {
        *server->ticket = '\0';
        return send_response(connection, hv_response_from_text(MHD_HTTP_SEE_OTHER, ""),
                             server->url);
    }
    if (!has_secret_prefix(path, server->secret))
        return reject_request(connection, MHD_HTTP_FORBIDDEN,
                              "Open the full URL that heapvis printed.");
    const char *length = get_header(connection, "Content-Length");
    if (get_header(connection, "Transfer-Encoding"))
        return reject_request(connection, MHD_HTTP_LENGTH_REQUIRED, "Content-Length is required.");
    if (length &&
        !g_ascii_string_to_unsigned(length, 10, 0, HV_MAX_REQUEST_BYTES, nullptr, nullptr))
        return reject_request(connection, MHD_HTTP_CONTENT_TOO_LARGE, "The request is too large.");
    *state = g_memdup2(&(struct request){g_string_new(nullptr)}, sizeof(struct request));
    return MHD_YES;
}

/* Suspends the request of a page that already has the explorer's current version. */
static bool start_long_poll(struct hv_server *server, struct MHD_Connection *connection,
                            struct request *request)
{
    uint64_t version = server->router.explorer->version;
    if (request->was_suspended || get_query_number(connection, "seen") != version)
        return false;
    if (!server->long_polls->len) {
        server->long_poll_version = version;
        server->long_poll_start_time = g_get_monotonic_time();
    }
    request->was_suspended = true;
    g_ptr_array_add(server->long_polls, connection);
    hv_http->MHD_suspend_connection(connection);
    return true;
}

static enum MHD_Result handle_request(void *data, struct MHD_Connection *connection,
                                      const char *path, const char *method, const char *,
                                      const char *upload, size_t *upload_size, void **state)
{
    struct hv_server *server = data;
    struct request *request = *state;
    if (!request)
        return authorize_request(server, connection, path, state);
    if (*upload_size) {
        g_string_append_len(request->body, upload, (gssize)*upload_size);
        *upload_size = 0;
        return MHD_YES;
    }
    if (start_long_poll(server, connection, request))
        return MHD_YES;
    struct hv_request_line line = {method, path + SECRET_LENGTH + 2,
                                   get_query_number(connection, "frame")};
    return send_response(connection, hv_router_handle_request(&server->router, line, request->body),
                         nullptr);
}

static void free_request(void *, struct MHD_Connection *, void **state,
                         enum MHD_RequestTerminationCode)
{
    struct request *request = g_steal_pointer(state);
    if (request)
        g_string_free(request->body, true);
    g_free(request);
}

static void end_long_polls(struct hv_server *server)
{
    for (unsigned i = 0; i < server->long_polls->len; i++)
        hv_http->MHD_resume_connection(server->long_polls->pdata[i]);
    g_ptr_array_set_size(server->long_polls, 0);
}

struct hv_error *hv_server_new(struct hv_explorer *explorer, struct hv_served_heap *served,
                               unsigned port, struct hv_server **out)
{
    HV_TRY(hv_http_load_backend());
    g_autofree struct hv_server *server = g_new0(struct hv_server, 1);
    HV_TRY(generate_secret(server->secret));
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    server->daemon = hv_http->MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, port, nullptr, nullptr, handle_request, server,
        MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_NOTIFY_COMPLETED, free_request, nullptr,
        MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTION_COUNT, MHD_OPTION_CONNECTION_TIMEOUT,
        IDLE_TIMEOUT_SECONDS, MHD_OPTION_END);
    if (!server->daemon)
        return hv_error_new(HV_SYSTEM, "cannot listen on port %u: %s; choose another", port,
                            g_strerror(errno));
    server->router = (struct hv_router){served ? served->explorer : explorer, served};
    server->long_polls = g_ptr_array_new();
    port = hv_http->MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_BIND_PORT)->port;
    server->origin = g_strdup_printf("http://127.0.0.1:%u", port);
    server->url = g_strdup_printf("%s/%s/", server->origin, server->secret);
    *out = g_steal_pointer(&server);
    return nullptr;
}

/* hv_server_new() reports a failure. */
static void *preload_backend(void *)
{
    hv_error_free(hv_http_load_backend());
    return nullptr;
}

struct hv_error *hv_server_open(const struct hv_server_options *caller_options,
                                struct hv_server **out)
{
    struct hv_server_options options = HV_OPTIONS_READ(hv_server_options, caller_options);
    if (options.port > G_MAXUINT16)
        return hv_error_new(HV_USAGE, "port %u is not in the range 1 to 65535", options.port);
    /* Opening the source leaves a core idle. Later, each mmap() of dlopen() would wait for the
     * page faults of indexing. */
    GThread *loader = g_thread_new("heapvis", preload_backend, nullptr);
    HV_AUTO(hv_served_heap) served = nullptr;
    struct hv_error *error = hv_served_heap_open(&options, &served);
    g_thread_join(loader);
    HV_TRY(error);
    HV_TRY(hv_server_new(nullptr, served, options.port, out));
    served = nullptr;
    return nullptr;
}

/* Sends the final state to open pages. A page that is between two state requests has
 * SHUTDOWN_DELAY_MS to send the next. */
static void send_final_state(struct hv_server *server)
{
    int delay_ms = hv_server_has_clients(server) ? SHUTDOWN_DELAY_MS : 0;
    int64_t deadline = g_get_monotonic_time() + delay_ms * G_TIME_SPAN_MILLISECOND;
    hv_router_shut_down(&server->router);
    hv_server_handle_requests(server);
    while (delay_ms > 0) {
        poll(&(struct pollfd){hv_server_get_fd(server), POLLIN}, 1, delay_ms);
        hv_server_handle_requests(server);
        delay_ms = (int)((deadline - g_get_monotonic_time()) / G_TIME_SPAN_MILLISECOND);
    }
}

void hv_server_close(struct hv_server *server)
{
    if (!server)
        return;
    send_final_state(server);
    end_long_polls(server);
    hv_http->MHD_stop_daemon(server->daemon);
    hv_served_heap_close(server->router.served);
    g_ptr_array_unref(server->long_polls);
    g_free(server->origin);
    g_free(server->url);
    g_free(server);
}

const char *hv_server_url(const struct hv_server *server)
{
    return server->url;
}

void hv_server_browse(struct hv_server *server)
{
    const char *browser = g_getenv("BROWSER");
    if (!browser && (g_getenv("DISPLAY") || g_getenv("WAYLAND_DISPLAY")))
        browser = "xdg-open";
    g_auto(GStrv) command = nullptr;
    if (!browser || !g_shell_parse_argv(browser, nullptr, &command, nullptr))
        return;
    HV_AUTO(hv_error) error = generate_secret(server->ticket);
    if (error)
        return;
    g_autofree char *url = g_strdup_printf("%s/%s/", server->origin, server->ticket);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)command);
    g_strv_builder_add(builder, url);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    /* On failure the user can still open the printed URL. */
    g_spawn_async(nullptr, argv, nullptr,
                  G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
                  nullptr, nullptr, nullptr, nullptr);
}

int hv_server_get_fd(const struct hv_server *server)
{
    return hv_http->MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

/* The time until the browser has idle work, or its progress is to be published. */
static int get_browser_timeout_ms(const struct hv_served_heap *served)
{
    int idle_delay_ms = served ? hv_served_heap_get_idle_delay_ms(served) : 0;
    if (idle_delay_ms || (served && served->status.idle_progress < 1))
        return idle_delay_ms;
    return served && served->status.stage ? PROGRESS_INTERVAL_MS : 1000;
}

/* libmicrohttpd's timeout is 0 while it has input that the descriptor will not report again. */
int hv_server_get_timeout_ms(const struct hv_server *server)
{
    int max_timeout_ms = get_browser_timeout_ms(server->router.served);
    MHD_UNSIGNED_LONG_LONG timeout_ms;
    return hv_http->MHD_get_timeout(server->daemon, &timeout_ms) == MHD_YES
               ? (int)MIN(timeout_ms, (unsigned)max_timeout_ms)
               : max_timeout_ms;
}

static bool has_long_poll_lasted(const struct hv_server *server, int seconds)
{
    return g_get_monotonic_time() - server->long_poll_start_time >=
           (int64_t)seconds * G_USEC_PER_SEC;
}

void hv_server_handle_requests(struct hv_server *server)
{
    if (server->router.served)
        hv_served_heap_poll(server->router.served);
    hv_http->MHD_run(server->daemon);
    while (server->long_polls->len &&
           (server->router.explorer->version != server->long_poll_version ||
            has_long_poll_lasted(server, LONG_POLL_SECONDS))) {
        end_long_polls(server);
        hv_http->MHD_run(server->daemon);
    }
}

bool hv_server_has_clients(const struct hv_server *server)
{
    return server->long_poll_start_time && !has_long_poll_lasted(server, 2 * LONG_POLL_SECONDS);
}

void hv_server_run(struct hv_server *server)
{
    struct pollfd requests = {hv_server_get_fd(server), POLLIN};
    struct hv_served_heap *served = server->router.served;
    if (served && !hv_served_heap_get_idle_delay_ms(served) && poll(&requests, 1, 0) == 0) {
        hv_browser_run_idle_work(served->browser);
        hv_served_heap_poll(served);
    }
    poll(&requests, 1, hv_server_get_timeout_ms(server));
    hv_server_handle_requests(server);
}
