/* Blocking system calls for Blocking.hs. If one returns early, the process exits with status 9.
 * GHC compiles this with the C compiler that it was configured with, so it is C17. */
#define _GNU_SOURCE 1
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* Blocking.hs imports these. */
void block_in_call(int call);
void start_blocked_thread(int call);
void write_stream(void);
int start_client(void);
void receive_request(int fd);

enum call {
    SLEEP,
    READ_PIPE,
    POLL,
    EPOLL_WAIT,
    RECEIVE_WITH_TIMEOUT,
    WRITE_PIPE,
    SEND,
    RECEIVE_ALL,
    WAIT_FOR_SIGNAL,
    RECEIVE,
};

enum { TIMEOUT_SECONDS = 600, BUFFER_BYTES = 1 << 20 };

static char buffer[BUFFER_BYTES];

static void abort_with_error(const char *description, long result)
{
    fprintf(stderr, "%s returned %ld, with errno %d\n", description, result, errno);
    _exit(9);
}

static void check_result(const char *description, long result, long expected)
{
    if (result != expected)
        abort_with_error(description, result);
}

/* Never returns. The thread takes the name "blocked", by which the test finds it. */
void block_in_call(int call)
{
    int sockets[2], pipe_fds[2];
    check_result("socketpair", socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
    check_result("pipe", pipe(pipe_fds), 0);
    struct timeval timeout = {TIMEOUT_SECONDS, 0};
    struct epoll_event event;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR2);
    prctl(PR_SET_NAME, "blocked");
    switch ((enum call)call) {
    case SLEEP:
        return abort_with_error("sleep", sleep(TIMEOUT_SECONDS));
    case READ_PIPE:
        return abort_with_error("read", read(pipe_fds[0], buffer, 1));
    case POLL:
        return abort_with_error("poll", poll(NULL, 0, 1000 * TIMEOUT_SECONDS));
    case EPOLL_WAIT:
        return abort_with_error("epoll_wait", epoll_wait(epoll_create1(0), &event, 1, -1));
    case RECEIVE_WITH_TIMEOUT:
        setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
        return abort_with_error("recv with SO_RCVTIMEO", recv(sockets[0], buffer, 1, 0));
    case WRITE_PIPE:
        return abort_with_error("write", write(pipe_fds[1], buffer, sizeof buffer));
    case SEND:
        setsockopt(sockets[0], SOL_SOCKET, SO_SNDBUF, &(int){4096}, sizeof(int));
        return abort_with_error("send", send(sockets[0], buffer, sizeof buffer, 0));
    case RECEIVE_ALL:
        check_result("send", send(sockets[1], buffer, 10, 0), 10);
        return abort_with_error("recv with MSG_WAITALL",
                                recv(sockets[0], buffer, 100, MSG_WAITALL));
    case WAIT_FOR_SIGNAL:
        return abort_with_error("sigwaitinfo", sigwaitinfo(&signals, NULL));
    case RECEIVE:
        return abort_with_error("recv", recv(sockets[0], buffer, 1, 0));
    }
}

static void start_thread(void *(*run)(void *), intptr_t argument)
{
    pthread_t thread;
    check_result("pthread_create", pthread_create(&thread, NULL, run, (void *)argument), 0);
}

static void *run_blocked_thread(void *call)
{
    block_in_call((int)(intptr_t)call);
    return NULL;
}

/* Makes the call on a thread that the runtime does not know. */
void start_blocked_thread(int call)
{
    start_thread(run_blocked_thread, call);
}

static void *drain_pipe(void *fd)
{
    char discarded[16384];
    while (read((int)(intptr_t)fd, discarded, sizeof discarded) > 0)
        usleep(20);
    return NULL;
}

/* Never returns. The thread wakes many times within each write(). */
void write_stream(void)
{
    int pipe_fds[2];
    check_result("pipe", pipe(pipe_fds), 0);
    start_thread(drain_pipe, pipe_fds[0]);
    for (;;)
        check_result("write", write(pipe_fds[1], buffer, sizeof buffer), sizeof buffer);
}

static void *send_requests(void *fd)
{
    struct epoll_event event;
    for (int epoll_fd = epoll_create1(0);;) {
        check_result("epoll_wait", epoll_wait(epoll_fd, &event, 1, 1), 0);
        send((int)(intptr_t)fd, buffer, 1, MSG_DONTWAIT);
    }
    return NULL;
}

/* Returns a socket to which an event loop in C sends a byte each millisecond. */
int start_client(void)
{
    int sockets[2];
    check_result("socketpair", socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
    start_thread(send_requests, sockets[1]);
    return sockets[0];
}

void receive_request(int fd)
{
    char request;
    check_result("recv", recv(fd, &request, 1, 0), 1);
}
