/* The bridge: a small library that heapvis.ghci loads into GHCi. It relays text between the
 * :heapvis macro and heapvis, and runs a thread that converts addresses to StablePtrs while garbage
 * collection is suspended. It depends only on libc and on functions that GHC's runtime exports. */
#include "session/ghci/protocol.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* From RtsAPI.h, HsFFI.h, Rts.h and rts/StablePtr.h. */
struct capability;
struct capability *rts_lock(void);
void rts_unlock(struct capability *capability);
void *getStablePtr(void *closure);
void hs_free_stable_ptr(void *pointer);
void hs_thread_done(void);
long rtsSupportsBoundThreads(void);

/** With `channel` 'c', sends the command `text` and returns the reply. With 'j', waits for a job if
 *  `text` is empty, and otherwise reports a job's outcome. The result is valid until the next call
 *  with the same `channel`. */
__attribute__((visibility("default"))) const char *hv_bridge_request(uint32_t channel,
                                                                     const char *text);

static int channels[HV_CHANNEL_COUNT];
static bool is_connected, is_driven;
static pid_t companion_pid;
static pthread_t control_thread;

struct control_state {
    struct capability *capability;
    int sink_fd; /**< Replaces GHCi's stdout and stderr while muted; otherwise -1. */
    int saved_stdout, saved_stderr;
};

static void release_capability(struct control_state *state)
{
    if (state->capability)
        rts_unlock(state->capability);
    state->capability = nullptr;
}

static void mute_output(struct control_state *state)
{
    if (state->sink_fd >= 0 || (state->sink_fd = memfd_create("heapvis", MFD_CLOEXEC)) < 0)
        return;
    state->saved_stdout = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    state->saved_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    dup2(state->sink_fd, STDOUT_FILENO);
    dup2(state->sink_fd, STDERR_FILENO);
}

static uint64_t unmute_output(struct control_state *state)
{
    if (state->sink_fd < 0)
        return 0;
    off_t discarded_bytes = lseek(state->sink_fd, 0, SEEK_END);
    dup2(state->saved_stdout, STDOUT_FILENO);
    dup2(state->saved_stderr, STDERR_FILENO);
    close(state->saved_stdout);
    close(state->saved_stderr);
    close(state->sink_fd);
    state->sink_fd = -1;
    return discarded_bytes;
}

static void execute_control(struct control_state *state, struct hv_control *control,
                            size_t word_count)
{
    switch (control->op) {
    case HV_CONTROL_SUSPEND_GC: /* A collection needs every capability, so one is enough. */
        state->capability = state->capability ? state->capability : rts_lock();
        break;
    case HV_CONTROL_RESUME_GC:
        release_capability(state);
        break;
    case HV_CONTROL_PIN:
        for (size_t i = 0; i < word_count; i++)
            control->words[i] =
                state->capability ? (uintptr_t)getStablePtr((void *)control->words[i]) : 0;
        break;
    case HV_CONTROL_UNPIN:
        for (size_t i = 0; i < word_count; i++)
            hs_free_stable_ptr((void *)control->words[i]);
        break;
    case HV_CONTROL_MUTE:
        mute_output(state);
        break;
    case HV_CONTROL_UNMUTE:
        control->words[0] = unmute_output(state);
        break;
    }
}

static void *run_control_thread(void *unused)
{
    int fd = channels[HV_CHANNEL_CONTROL];
    pid_t pid = getpid();
    hv_channel_send(fd, &pid, sizeof pid);

    struct control_state state = {.sink_fd = -1};
    struct hv_control control;
    ssize_t size;
    while ((size = hv_channel_receive(fd, &control, sizeof control)) > 0) {
        execute_control(&state, &control, size / sizeof(uint64_t) - 1);
        hv_channel_send(fd, &control, size);
    }
    if (is_driven) /* heapvis has exited, so kill the process group that it started. */
        kill(0, SIGKILL);
    release_capability(&state);
    unmute_output(&state);
    hs_thread_done();
    return unused;
}

/* Starts the program "companion" from this library's directory, with `child_fds` as its channels.
 * It gets its own process group, so that it does not receive the terminal's SIGINT. Returns an
 * errno value. */
static int spawn_companion(const int *child_fds)
{
    Dl_info library;
    if (!dladdr(channels, &library))
        return ENOENT;
    char path[PATH_MAX];
    int directory_length = strrchr(library.dli_fname, '/') - library.dli_fname;
    snprintf(path, sizeof path, "%.*s/companion", directory_length, library.dli_fname);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    /* Each of `child_fds` is above all target descriptors, so no dup2() overwrites one. */
    for (int i = 0; i < HV_CHANNEL_COUNT; i++)
        posix_spawn_file_actions_adddup2(&actions, child_fds[i], HV_FIRST_CHANNEL_FD + i);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    int error_number = posix_spawn(&companion_pid, path, &actions, &attributes,
                                   (char *[]){path, nullptr}, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error_number;
}

static void close_fds(const int *fds, int fd_count)
{
    for (int i = 0; i < fd_count; i++)
        close(fds[i]);
}

static int start_companion(void)
{
    int child_fds[HV_CHANNEL_COUNT], pair[2], pair_count = 0;
    for (; pair_count < HV_CHANNEL_COUNT; pair_count++) {
        if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0)
            break;
        channels[pair_count] = pair[0];
        child_fds[pair_count] =
            fcntl(pair[1], F_DUPFD_CLOEXEC, HV_FIRST_CHANNEL_FD + HV_CHANNEL_COUNT);
        close(pair[1]);
    }
    int error_number = pair_count < HV_CHANNEL_COUNT ? errno : spawn_companion(child_fds);
    close_fds(child_fds, pair_count);
    if (error_number)
        close_fds(channels, pair_count);
    /* Under Yama this permits ptrace by GHCi's descendants only: the companion, and a heapvis that
     * :! starts. Without Yama it fails, and is not needed. */
    prctl(PR_SET_PTRACER, (unsigned long)getpid(), 0, 0, 0);
    return error_number;
}

static int adopt_channels(void)
{
    unsetenv(HV_DRIVEN_VARIABLE);
    for (int i = 0; i < HV_CHANNEL_COUNT; i++) {
        channels[i] = HV_FIRST_CHANNEL_FD + i;
        if (fcntl(channels[i], F_SETFD, FD_CLOEXEC) != 0)
            return errno;
    }
    return 0;
}

static int start_control_thread(void)
{
    sigset_t all_signals, saved_mask;
    sigfillset(&all_signals);
    pthread_sigmask(SIG_SETMASK, &all_signals, &saved_mask);
    int error_number = pthread_create(&control_thread, nullptr, run_control_thread, nullptr);
    pthread_sigmask(SIG_SETMASK, &saved_mask, nullptr);
    return error_number;
}

static bool connect_heapvis(void)
{
    if (!rtsSupportsBoundThreads()) {
        fputs("heapvis: this interpreter lacks the threaded runtime; use GHC's own\n", stderr);
        return false;
    }
    is_driven = getenv(HV_DRIVEN_VARIABLE);
    int error_number = is_driven ? adopt_channels() : start_companion();
    if (error_number || (error_number = start_control_thread()))
        fprintf(stderr,
                "heapvis: cannot start the companion process: %s; check heapvis's installation\n",
                strerror(error_number));
    return is_connected = !error_number;
}

static void disconnect_heapvis(void)
{
    shutdown(channels[HV_CHANNEL_CONTROL], SHUT_RDWR);
    pthread_join(control_thread, nullptr);
    close_fds(channels, HV_CHANNEL_COUNT);
    waitpid(companion_pid, nullptr, 0);
    is_connected = false;
    fputs("heapvis: the companion process has exited; the next :view restarts it\n", stderr);
}

static const char *send_command(const char *line)
{
    static char reply[HV_MESSAGE_BYTES];
    if (!is_connected && !connect_heapvis())
        return "";
    hv_channel_send_text(channels[HV_CHANNEL_COMMAND], line);
    if (hv_channel_receive_text(channels[HV_CHANNEL_COMMAND], reply))
        return reply;
    disconnect_heapvis();
    return "";
}

const char *hv_bridge_request(uint32_t channel, const char *text)
{
    static char job[HV_MESSAGE_BYTES];
    if (channel == 'c')
        return send_command(text);
    if (!*text)
        return hv_channel_receive_text(channels[HV_CHANNEL_JOB], job) ? job : "";
    hv_channel_send_text(channels[HV_CHANNEL_JOB], text);
    return "";
}
