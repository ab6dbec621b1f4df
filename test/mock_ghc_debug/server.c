/* A mock of ghc-debug's stub, which serves any heap that heapvis can read, or writes it as a
 * ghc-debug snapshot. It exits wherever the real stub would crash its program.
 *
 * It prints "socket ADDRESS" and "ready". Between clients it replies to each line of input with its
 * state: "paused" or "running", the pause count, the request count, and the seconds of the last
 * pause. */
#include "heap/heap.h"
#include "test/mock_ghc_debug/responses.h"

#include <arpa/inet.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

static struct {
    int pid, version_bytes, deadlock_count, stall_command, corrupt_command;
    char *file, *path, *export_path;
    gboolean paused, split, foreign;
} config = {.version_bytes = HV_DEBUG_VERSION_BYTES_0_6};

static const GOptionEntry options[] = {
    {"pid", 0, 0, G_OPTION_ARG_INT, &config.pid, "Serve this process's heap"},
    {"file", 0, 0, G_OPTION_ARG_FILENAME, &config.file, "Serve this file's heap"},
    {"listen", 0, 0, G_OPTION_ARG_FILENAME, &config.path, "A socket's path; else a loopback port"},
    {"export", 0, 0, G_OPTION_ARG_FILENAME, &config.export_path,
     "Write a snapshot, and do not serve"},
    {"version-bytes", 0, 0, G_OPTION_ARG_INT, &config.version_bytes, "4 or 8 for older releases"},
    {"paused", 0, 0, G_OPTION_ARG_NONE, &config.paused, "Start out paused"},
    {"split", 0, 0, G_OPTION_ARG_NONE, &config.split,
     "Split replies into frames of irregular sizes"},
    {"foreign", 0, 0, G_OPTION_ARG_NONE, &config.foreign, "Speak HTTP"},
    {"stall", 0, 0, G_OPTION_ARG_INT, &config.stall_command,
     "Halfway through answering this command, once, print 'stalled' and wait for a line"},
    {"busy", 0, 0, G_OPTION_ARG_INT, &config.deadlock_count, "The number of forks that deadlock"},
    {"garble", 0, 0, G_OPTION_ARG_INT, &config.corrupt_command,
     "Corrupt the reply to this command"},
    {},
};

static struct {
    bool paused, forked;
    unsigned pause_count, request_count;
    gint64 pause_start_us, pause_duration_us;
} state;

static void send_all(int client, const void *bytes, size_t size_bytes)
{
    if (send(client, bytes, size_bytes, MSG_NOSIGNAL) != (ssize_t)size_bytes)
        abort_server("the client disconnected with a reply outstanding");
}

static bool receive_all(int client, void *out, size_t size_bytes)
{
    ssize_t received_bytes = recv(client, out, size_bytes, MSG_WAITALL);
    if (received_bytes != 0 && received_bytes != (ssize_t)size_bytes)
        abort_server("the client disconnected with a reply unread or a request incomplete");
    return received_bytes != 0;
}

static bool wait_for_line(void)
{
    char byte = 0;
    while (byte != '\n' && read(STDIN_FILENO, &byte, 1) == 1)
        ;
    return byte == '\n';
}

/* The real stub makes three writes for a frame, and sends two frames for a block. */
static void send_reply(int client, uint32_t command, enum hv_debug_status status,
                       const GString *body)
{
    static const size_t irregular_sizes[] = {1, 0, 5, 13, 4093, 2, 70001};
    for (size_t sent_bytes = 0, frame_index = state.request_count, is_last = false; !is_last;
         frame_index++) {
        size_t size_bytes = config.split
                                ? irregular_sizes[frame_index % G_N_ELEMENTS(irregular_sizes)]
                                : HV_BLOCK_BYTES / 2;
        is_last = size_bytes > body->len - sent_bytes;
        size_bytes = MIN(size_bytes, body->len - sent_bytes);
        send_all(client, &(uint32_t){htobe32(size_bytes)}, sizeof(uint32_t));
        if (command == (uint32_t)config.stall_command && sent_bytes + size_bytes >= body->len / 2) {
            config.stall_command = 0;
            puts("stalled");
            wait_for_line();
        }
        send_all(client, &(uint16_t){htobe16(is_last ? status : HV_DEBUG_MORE)}, sizeof(uint16_t));
        if (size_bytes)
            send_all(client, body->str + sent_bytes, size_bytes);
        sent_bytes += size_bytes;
    }
}

static enum hv_debug_status pause_program(struct hv_cursor arguments)
{
    bool fork = hv_cursor_read_u8(&arguments);
    if (arguments.overrun || state.paused)
        abort_server("a pause request is truncated, or arrived during a pause");
    state.paused = true;
    state.forked = fork;
    state.pause_count++;
    state.pause_start_us = g_get_monotonic_time();
    return HV_DEBUG_DONE;
}

/* Sends no reply, and continues only after the child has been killed. */
static void simulate_deadlocked_fork(void)
{
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pause();
    }
    waitpid(child, nullptr, 0);
}

static void serve_request(const struct served_heap *served, int client, struct hv_cursor request)
{
    uint32_t command = hv_cursor_read_be32(&request);
    enum hv_debug_status status = HV_DEBUG_DONE;
    g_autoptr(GString) body = g_string_new(nullptr);
    state.request_count++;
    if (command == HV_DEBUG_PAUSE && config.deadlock_count-- > 0) {
        simulate_deadlocked_fork();
        return;
    }
    if (command == HV_DEBUG_PAUSE) {
        status = pause_program(request);
    } else if (!state.paused && command >= HV_DEBUG_RESUME && command <= HV_DEBUG_INFO_TABLES) {
        status = HV_DEBUG_NOT_PAUSED;
    } else if (command == HV_DEBUG_RESUME) {
        state.paused = false;
        state.pause_duration_us = state.forked ? 0 : g_get_monotonic_time() - state.pause_start_us;
        if (state.forked)
            return;
    } else if (!state.paused && command != HV_DEBUG_VERSION) {
        abort_server("request %" PRIu32 " came while the program ran", command);
    } else if (!append_response(served, command, request, body)) {
        return;
    }
    if (command == (uint32_t)config.corrupt_command)
        memset(body->str, 0xff, body->len);
    send_reply(client, command, status, body);
}

static void serve_client(const struct served_heap *served, int client)
{
    static const char http_response[] = "HTTP/1.1 400 Bad Request\r\n\r\n";
    uint8_t request[256];
    for (uint32_t size_bytes; receive_all(client, &size_bytes, sizeof size_bytes);) {
        size_bytes = be32toh(size_bytes);
        if (size_bytes < 4 || size_bytes > sizeof request ||
            !receive_all(client, request, size_bytes))
            abort_server("a request is malformed");
        if (config.foreign) {
            send_all(client, http_response, strlen(http_response));
            return;
        }
        serve_request(served, client, hv_cursor_make(request, size_bytes));
    }
}

static int open_listener(void)
{
    struct sockaddr_un path = {AF_UNIX};
    struct sockaddr_in port = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    g_strlcpy(path.sun_path, config.path ? config.path : "", sizeof path.sun_path);
    struct sockaddr *address = config.path ? (struct sockaddr *)&path : (struct sockaddr *)&port;
    socklen_t size_bytes = config.path ? sizeof path : sizeof port;
    int listener = socket(address->sa_family, SOCK_STREAM, 0);
    if (bind(listener, address, size_bytes) || listen(listener, 1) ||
        getsockname(listener, address, &size_bytes))
        g_error("cannot listen: %s", g_strerror(errno));
    if (config.path)
        printf("socket %s\nready\n", config.path);
    else
        printf("socket 127.0.0.1:%d\nready\n", ntohs(port.sin_port));
    return listener;
}

static void run_server(const struct served_heap *served)
{
    state.paused = config.paused;
    struct pollfd poll_fds[] = {{open_listener(), POLLIN}, {STDIN_FILENO, POLLIN}};
    while (poll(poll_fds, G_N_ELEMENTS(poll_fds), -1) > 0) {
        if (poll_fds[0].revents) {
            HV_AUTO_FD client = accept(poll_fds[0].fd, nullptr, nullptr);
            serve_client(served, client);
        } else if (wait_for_line()) {
            printf("%s %u %u %f\n", state.paused ? "paused" : "running", state.pause_count,
                   state.request_count, state.pause_duration_us / 1e6);
        } else {
            return;
        }
    }
}

static struct hv_error *serve_or_export(void)
{
    HV_AUTO(hv_heap) heap = nullptr;
    HV_TRY(
        hv_heap_open(&HV_OPTIONS(hv_heap_options, .pid = config.pid, .path = config.file), &heap));
    HV_AUTO(hv_live) retained = nullptr;
    HV_TRY(hv_heap_walk(heap, nullptr, &retained));
    /* The real stub follows every pointer, and evaluates no selector thunk. */
    HV_AUTO(hv_live) live = nullptr;
    HV_TRY(hv_live_add_selectees(retained, 1, nullptr, &live));
    HV_AUTO(hv_reader) reader = hv_reader_new(heap->program);
    struct served_heap served = {live, reader, config.version_bytes};
    if (!config.export_path) {
        run_server(&served);
        return nullptr;
    }
    g_autoptr(GString) snapshot = export_snapshot(served);
    GError *error = nullptr;
    return g_file_set_contents_full(config.export_path, snapshot->str, snapshot->len,
                                    G_FILE_SET_CONTENTS_CONSISTENT, 0600, &error)
               ? nullptr
               : hv_error_from_glib(HV_SYSTEM, error);
}

int main(int argc, char **argv)
{
    setlinebuf(stdout);
    g_autoptr(GOptionContext) context = g_option_context_new(nullptr);
    g_option_context_add_main_entries(context, options, nullptr);
    GError *usage_error = nullptr;
    HV_AUTO(hv_error) error = g_option_context_parse(context, &argc, &argv, &usage_error)
                                  ? serve_or_export()
                                  : hv_error_from_glib(HV_USAGE, usage_error);
    if (error)
        fprintf(stderr, "%s\n", hv_error_message(error));
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
