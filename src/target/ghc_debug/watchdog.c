/* The watchdog is forked from a multithreaded process, so it makes only system calls. */
#include "target/ghc_debug/watchdog.h"

#include "base/daemon.h"
#include "base/limits.h"
#include "target/ghc_debug/protocol.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

constexpr size_t TAIL_BYTES = HV_DEBUG_FRAME_HEADER_BYTES + HV_DEBUG_VERSION_BYTES_0_6;
constexpr size_t READ_BYTES = 32 << 10;

static void send_request(int connection, enum hv_debug_command command)
{
    uint32_t request[] = {htobe32(sizeof(uint32_t)), htobe32(command)};
    send(connection, request, sizeof request, MSG_NOSIGNAL);
}

static bool ends_with_version(const uint8_t *end)
{
    static const size_t sizes[] = {HV_DEBUG_VERSION_BYTES_0_2, HV_DEBUG_VERSION_BYTES_0_3,
                                   HV_DEBUG_VERSION_BYTES_0_6};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        const uint8_t header[] = {0, 0, 0, sizes[i], 0, HV_DEBUG_DONE, 0, 0};
        if (memcmp(end - sizes[i] - HV_DEBUG_FRAME_HEADER_BYTES, header, sizeof header) == 0)
            return true;
    }
    return false;
}

/* heapvis can stop reading in the middle of a frame, so frames cannot be counted, and the stub
 * never closes a connection. The end is detected by a final version request: its reply is the last
 * data. Meanwhile the stub can accept its next client. */
static void drain_connection(int connection)
{
    uint8_t buffer[TAIL_BYTES + READ_BYTES] = {};
    send_request(connection, HV_DEBUG_VERSION);
    shutdown(connection, SHUT_WR);
    for (;;) {
        struct pollfd poll_request = {connection, POLLIN};
        bool may_be_complete = ends_with_version(buffer + TAIL_BYTES);
        if (poll(&poll_request, 1,
                 1000 * (may_be_complete ? HV_MAX_SOCKET_SECONDS : HV_MAX_WATCHDOG_SECONDS)) <= 0)
            return;
        ssize_t size_bytes = read(connection, buffer + TAIL_BYTES, READ_BYTES);
        if (size_bytes <= 0)
            return;
        memmove(buffer, buffer + size_bytes, TAIL_BYTES);
    }
}

struct watchdog {
    int connection, control_fd;
};

static void run_watchdog(void *data)
{
    const struct watchdog *watchdog = data;
    uint8_t action = HV_WATCHDOG_DRAIN;
    for (uint8_t next; read(watchdog->control_fd, &next, 1) == 1;)
        action = next;
    if (action == HV_WATCHDOG_RESUME)
        send_request(watchdog->connection, HV_DEBUG_RESUME);
    if (action != HV_WATCHDOG_EXIT)
        drain_connection(watchdog->connection);
}

struct hv_error *hv_watchdog_start(int connection, int *out)
{
    int fds[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds) != 0)
        return hv_error_errno("cannot make a socket for the watchdog");
    bool is_started =
        hv_daemon_start(connection, fds[1], run_watchdog, &(struct watchdog){connection, fds[1]});
    close(fds[1]);
    if (!is_started || !hv_watchdog_set_action(fds[0], HV_WATCHDOG_DRAIN)) {
        close(fds[0]);
        return hv_error_new(HV_SYSTEM, "cannot start the process that resumes the program if "
                                       "heapvis is killed; check the limit on processes");
    }
    *out = fds[0];
    return nullptr;
}

bool hv_watchdog_set_action(int watchdog_fd, enum hv_watchdog_action action)
{
    return TEMP_FAILURE_RETRY(send(watchdog_fd, &(uint8_t){action}, 1, MSG_NOSIGNAL)) == 1;
}
