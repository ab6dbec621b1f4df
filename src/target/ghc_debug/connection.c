#include "target/ghc_debug/connection.h"

#include "base/limits.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

constexpr size_t BUFFER_BYTES = 256 << 10;
constexpr int MAX_EMPTY_FRAME_COUNT = 64; /* Consecutive. The stub sends at most one. */
constexpr size_t MAX_REQUEST_BYTES = 20;
constexpr unsigned BATCHING_DELAY_MICROSECONDS = 50;

struct hv_stub {
    int fd, watchdog_fd;
    bool is_tcp;
    bool has_replied;       /* A complete reply arrived, so the peer is a stub. */
    bool is_other_protocol; /* The peer is not a stub. */
    unsigned timeout_seconds;
    struct hv_error *error;

    enum hv_debug_command command; /* Of the reply being read. */
    enum hv_debug_status status;   /* Of the current frame. */
    uint32_t frame_remaining_bytes;
    bool allows_error_status;
    GByteArray *body;
    GByteArray *queued; /* Requests not yet sent. */
    size_t read_offset, buffered_bytes;
    uint8_t buffer[BUFFER_BYTES];
};

/* Connecting. */

static void set_timeout(int fd, unsigned timeout_seconds)
{
    struct timeval timeout = {.tv_sec = timeout_seconds};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
}

static int connect_socket(const struct sockaddr *address, socklen_t size_bytes)
{
    int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    set_timeout(fd, HV_MAX_HANDSHAKE_SECONDS);
    if (connect(fd, address, size_bytes) == 0)
        return fd;
    int error_number = errno == EINPROGRESS || errno == EAGAIN ? ETIMEDOUT : errno;
    close(fd);
    errno = error_number;
    return -1;
}

static struct hv_error *make_connect_error(void)
{
    return hv_error_new(errno == EACCES ? HV_DENIED : HV_NOT_FOUND,
                        "cannot connect: %s; check that the program is running under withGhcDebug, "
                        "which prints its socket's address",
                        g_strerror(errno));
}

static struct hv_error *connect_unix(const char *path, int *out)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path)
        return hv_error_new(HV_USAGE, "the path is too long for a socket; give a relative one");
    *out = connect_socket((struct sockaddr *)&address, sizeof address);
    return *out < 0 ? make_connect_error() : nullptr;
}

static struct hv_error *connect_tcp(const char *address, int *out)
{
    const char *colon = strrchr(address, ':');
    bool has_brackets = address[0] == '[' && colon[-1] == ']';
    g_autofree char *host = g_strndup(address + has_brackets, colon - address - 2 * has_brackets);
    if (!*host || !g_ascii_string_to_unsigned(colon + 1, 10, 1, UINT16_MAX, nullptr, nullptr))
        return hv_error_new(HV_USAGE, "the address is neither a socket path nor host:port");
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *addresses;
    int lookup_status = getaddrinfo(host, colon + 1, &hints, &addresses);
    if (lookup_status)
        return hv_error_new(HV_NOT_FOUND, "cannot look up the host: %s",
                            gai_strerror(lookup_status));
    *out = -1;
    for (const struct addrinfo *candidate = addresses; candidate && *out < 0;
         candidate = candidate->ai_next)
        *out = connect_socket(candidate->ai_addr, candidate->ai_addrlen);
    struct hv_error *error = *out < 0 ? make_connect_error() : nullptr;
    freeaddrinfo(addresses);
    return error;
}

struct hv_error *hv_stub_connect(const char *address, struct hv_stub **out)
{
    bool is_tcp = strchr(address, ':') && !strchr(address, '/') && access(address, F_OK) != 0;
    HV_AUTO_FD fd = -1;
    HV_TRY(is_tcp ? connect_tcp(address, &fd) : connect_unix(address, &fd));
    if (is_tcp)
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    int watchdog_fd;
    HV_TRY(hv_watchdog_start(fd, &watchdog_fd));

    struct hv_stub *stub = g_new0(struct hv_stub, 1);
    stub->fd = g_steal_fd(&fd);
    stub->watchdog_fd = watchdog_fd;
    stub->is_tcp = is_tcp;
    stub->timeout_seconds = HV_MAX_HANDSHAKE_SECONDS;
    stub->body = g_byte_array_sized_new(BUFFER_BYTES);
    stub->queued = g_byte_array_new();
    *out = stub;
    return nullptr;
}

void hv_stub_close(struct hv_stub *stub)
{
    if (!stub)
        return;
    if (!stub->error || stub->is_other_protocol)
        hv_watchdog_set_action(stub->watchdog_fd, HV_WATCHDOG_EXIT);
    close(stub->watchdog_fd);
    close(stub->fd);
    hv_error_free(stub->error);
    g_byte_array_unref(stub->body);
    g_byte_array_unref(stub->queued);
    g_free(stub);
}

int hv_stub_get_pid(const struct hv_stub *stub)
{
    struct ucred peer = {};
    getsockopt(stub->fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer.pid;
}

void hv_stub_set_timeout(struct hv_stub *stub, unsigned timeout_seconds)
{
    stub->timeout_seconds = timeout_seconds;
    set_timeout(stub->fd, timeout_seconds);
}

void hv_stub_set_watchdog_action(struct hv_stub *stub, enum hv_watchdog_action action)
{
    if (!stub->error && !hv_watchdog_set_action(stub->watchdog_fd, action) &&
        action == HV_WATCHDOG_RESUME)
        hv_stub_fail(stub,
                     hv_error_new(HV_SYSTEM, "the watchdog process has been killed; try again"));
}

/* Errors. */

const struct hv_error *hv_stub_get_error(const struct hv_stub *stub)
{
    return stub->error;
}

bool hv_stub_fail(struct hv_stub *stub, struct hv_error *error)
{
    if (stub->error)
        hv_error_free(error);
    else
        stub->error = error;
    return false;
}

static bool fail_request(struct hv_stub *stub, enum hv_code code, const char *reason)
{
    return hv_stub_fail(stub, hv_error_new(code, "the request for %s (command %d) failed: %s",
                                           hv_debug_get_command_name(stub->command), stub->command,
                                           reason));
}

bool hv_stub_check_reply(struct hv_stub *stub, bool is_valid)
{
    if (is_valid || stub->error)
        return !stub->error;
    stub->is_other_protocol = !stub->has_replied;
    return fail_request(stub, HV_BAD_DATA,
                        stub->is_other_protocol
                            ? "the peer uses another protocol; check the address"
                            : "the reply is malformed; heapvis reads the stubs of "
                              "ghc-debug 0.2 to 0.7");
}

static bool fail_transfer(struct hv_stub *stub, ssize_t result)
{
    if (result == 0 || errno != EAGAIN)
        return fail_request(
            stub, HV_SYSTEM,
            "the peer closed the connection; check that the program is still running");
    const char *advice = "the program may be stopped or overloaded";
    if (stub->command == HV_DEBUG_PAUSE)
        advice = "a thread may be in a loop that does not allocate, or in an unsafe foreign call; "
                 "with --fork, the fork of a busy program deadlocks, and must be killed";
    else if (!stub->has_replied)
        advice = "the stub serves one client at a time, so close any other, and check the address";
    g_autofree char *reason =
        g_strdup_printf("no reply within %u seconds; %s", stub->timeout_seconds, advice);
    return fail_request(stub, HV_LIMIT, reason);
}

/* Sending. */

static uint8_t *write_value(uint8_t *position, uint64_t value, size_t size_bytes)
{
    return mempcpy(position, &value, size_bytes);
}

static uint8_t *write_arguments(uint8_t *position, enum hv_debug_command command, hv_addr addr,
                                uint32_t number)
{
    switch (command) {
    case HV_DEBUG_PAUSE:
        return write_value(position, number, 1);
    case HV_DEBUG_CLOSURES:
    case HV_DEBUG_INFO_TABLES:
        return write_value(write_value(position, htobe16(addr != 0), 2), addr,
                           addr ? sizeof addr : 0);
    case HV_DEBUG_FRAME_BITMAP:
        return write_value(write_value(position, addr, sizeof addr), htobe32(number), 4);
    case HV_DEBUG_ARGUMENT_BITMAP:
        return write_value(write_value(position, addr, sizeof addr), htobe16(number), 2);
    case HV_DEBUG_CONSTRUCTOR:
    case HV_DEBUG_LOCATION:
    case HV_DEBUG_BLOCK:
        return write_value(position, addr, sizeof addr);
    default:
        return position;
    }
}

void hv_stub_queue_request(struct hv_stub *stub, enum hv_debug_command command, hv_addr addr,
                           uint32_t number)
{
    if (stub->error)
        return;
    uint8_t request[MAX_REQUEST_BYTES];
    size_t size_bytes =
        write_arguments(write_value(request + 4, htobe32(command), 4), command, addr, number) -
        request;
    write_value(request, htobe32(size_bytes - 4), 4);
    g_byte_array_append(stub->queued, request, size_bytes);
}

/* A partial request would crash the target. All earlier requests have been answered, and these fit
 * in the minimum socket buffer, so the kernel accepts all of them or none. */
static void send_queued(struct hv_stub *stub)
{
    static_assert(HV_STUB_MAX_QUEUED_REQUESTS * MAX_REQUEST_BYTES <= 2048);
    GByteArray *queued = stub->queued;
    g_assert(queued->len <= HV_STUB_MAX_QUEUED_REQUESTS * MAX_REQUEST_BYTES);
    if (queued->len && !stub->error) {
        ssize_t sent_bytes =
            TEMP_FAILURE_RETRY(send(stub->fd, queued->data, queued->len, MSG_NOSIGNAL));
        if (sent_bytes != queued->len)
            fail_transfer(stub, MIN(sent_bytes, 0));
    }
    g_byte_array_set_size(queued, 0);
}

/* Receiving. */

static bool refill_buffer(struct hv_stub *stub)
{
    /* The stub writes a reply in parts, and Nagle's algorithm delays each until an ACK. */
    if (stub->is_tcp)
        setsockopt(stub->fd, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
    /* It makes six writes per block. Sleeping spares it a wakeup of this thread for each. */
    if (stub->command == HV_DEBUG_BLOCKS && stub->buffered_bytes < sizeof stub->buffer / 4)
        g_usleep(BATCHING_DELAY_MICROSECONDS);
    ssize_t size_bytes = TEMP_FAILURE_RETRY(recv(stub->fd, stub->buffer, sizeof stub->buffer, 0));
    if (size_bytes <= 0)
        return fail_transfer(stub, size_bytes);
    stub->read_offset = 0;
    stub->buffered_bytes = size_bytes;
    return true;
}

static bool receive_bytes(struct hv_stub *stub, uint8_t *out, size_t size_bytes)
{
    while (size_bytes > 0 && (stub->read_offset < stub->buffered_bytes || refill_buffer(stub))) {
        size_t chunk_bytes = MIN(size_bytes, stub->buffered_bytes - stub->read_offset);
        out = mempcpy(out, stub->buffer + stub->read_offset, chunk_bytes);
        stub->read_offset += chunk_bytes;
        size_bytes -= chunk_bytes;
    }
    return size_bytes == 0;
}

static bool read_frame_header(struct hv_stub *stub)
{
    uint8_t header[HV_DEBUG_FRAME_HEADER_BYTES];
    if (!receive_bytes(stub, header, sizeof header))
        return false;
    struct hv_cursor cursor = hv_cursor_make(header, sizeof header);
    stub->frame_remaining_bytes = hv_cursor_read_be32(&cursor);
    stub->status = hv_cursor_read_be16(&cursor);
    if (stub->status == HV_DEBUG_DONE || stub->status == HV_DEBUG_MORE)
        return true;
    if (!hv_stub_check_reply(stub, stub->has_replied && stub->status >= HV_DEBUG_UNAVAILABLE &&
                                       stub->status <= HV_DEBUG_BAD_FRAME))
        return false;
    g_autofree char *reason = g_strdup_printf("the stub returned status 0x%x", stub->status);
    return stub->allows_error_status || fail_request(stub, HV_BAD_DATA, reason);
}

bool hv_stub_wait_readable(struct hv_stub *stub, int timeout_ms)
{
    send_queued(stub);
    return stub->error || stub->read_offset < stub->buffered_bytes ||
           poll(&(struct pollfd){stub->fd, POLLIN}, 1, timeout_ms) > 0;
}

void hv_stub_begin_reply(struct hv_stub *stub, enum hv_debug_command command)
{
    stub->command = command;
    stub->status = HV_DEBUG_MORE;
    stub->frame_remaining_bytes = 0;
    stub->allows_error_status = false;
    send_queued(stub);
}

bool hv_stub_has_more(struct hv_stub *stub)
{
    for (int empty_frame_count = 0;
         !stub->error && !stub->frame_remaining_bytes && stub->status == HV_DEBUG_MORE;
         empty_frame_count++)
        if (hv_stub_check_reply(stub, empty_frame_count < MAX_EMPTY_FRAME_COUNT))
            read_frame_header(stub);
    return !stub->error && stub->frame_remaining_bytes;
}

bool hv_stub_read(struct hv_stub *stub, void *out, size_t size_bytes)
{
    for (uint8_t *position = out; size_bytes > 0;) {
        if (!hv_stub_check_reply(stub, hv_stub_has_more(stub)))
            return false;
        size_t chunk_bytes = MIN(size_bytes, stub->frame_remaining_bytes);
        if (!receive_bytes(stub, position, chunk_bytes))
            return false;
        stub->frame_remaining_bytes -= chunk_bytes;
        position += chunk_bytes;
        size_bytes -= chunk_bytes;
    }
    return true;
}

struct hv_cursor hv_stub_read_reply(struct hv_stub *stub, enum hv_debug_command command,
                                    size_t max_bytes, enum hv_debug_status *status)
{
    GByteArray *body = g_byte_array_set_size(stub->body, 0);
    hv_stub_begin_reply(stub, command);
    stub->allows_error_status = status;
    while (hv_stub_has_more(stub) &&
           hv_stub_check_reply(stub, stub->frame_remaining_bytes <= max_bytes - body->len)) {
        size_t chunk_bytes = MIN(stub->frame_remaining_bytes, BUFFER_BYTES);
        g_byte_array_set_size(body, body->len + chunk_bytes);
        hv_stub_read(stub, body->data + body->len - chunk_bytes, chunk_bytes);
    }
    if (status)
        *status = stub->status;
    if (stub->error)
        return (struct hv_cursor){.overrun = true};
    stub->has_replied = true;
    return hv_cursor_make(body->data, body->len);
}
