/* The daemon waits for a robust mutex, not for the end of a pipe. The kernel releases such a mutex
 * before it unmaps the memory of a dying process, and closes files after that, so the daemon
 * wakes well before the shell. */
#include "session/terminal/tty_guard.h"

#include "base/daemon.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <termios.h>

constexpr size_t MAX_RESET_SEQUENCE_BYTES = 512;

static const int FATAL_SIGNALS[] = {SIGHUP, SIGQUIT, SIGILL,  SIGTRAP, SIGABRT,
                                    SIGBUS, SIGFPE,  SIGSEGV, SIGPIPE, SIGTERM};

/* Shared with the daemon. */
static struct guard {
    pthread_mutex_t lifetime_lock; /* Held from hv_tty_guard_start() to hv_tty_guard_stop(). */
    atomic_bool is_armed;
    int tty_fd;
    struct termios shell_mode, program_mode;
    char reset_sequence[MAX_RESET_SEQUENCE_BYTES];
} *guard;

static bool is_same_mode(const struct termios *a, const struct termios *b)
{
    return a->c_iflag == b->c_iflag && a->c_oflag == b->c_oflag && a->c_lflag == b->c_lflag;
}

static void restore_terminal(void)
{
    if (!atomic_exchange(&guard->is_armed, false))
        return;
    /* If the mode has changed, the shell's line editor has already set its own. */
    struct termios mode;
    if (tcgetattr(guard->tty_fd, &mode) == 0 && is_same_mode(&mode, &guard->program_mode))
        tcsetattr(guard->tty_fd, TCSANOW, &guard->shell_mode);
    TEMP_FAILURE_RETRY(write(guard->tty_fd, guard->reset_sequence, strlen(guard->reset_sequence)));
}

static void run_daemon(void *)
{
    pthread_mutex_lock(&guard->lifetime_lock);
    restore_terminal();
}

void hv_tty_guard_raise(int signal_number)
{
    restore_terminal();
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

/* Leaves alone the signals that the caller ignores or handles. */
static void replace_fatal_handlers(sighandler_t old_handler, sighandler_t new_handler)
{
    for (size_t i = 0; i < G_N_ELEMENTS(FATAL_SIGNALS); i++) {
        struct sigaction action;
        if (sigaction(FATAL_SIGNALS[i], nullptr, &action) == 0 && action.sa_handler == old_handler)
            signal(FATAL_SIGNALS[i], new_handler);
    }
}

static void init_robust_mutex(pthread_mutex_t *mutex)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

struct hv_error *hv_tty_guard_start(int tty_fd)
{
    void *memory =
        mmap(nullptr, sizeof *guard, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return hv_error_errno("cannot map shared memory");
    guard = memory;
    guard->tty_fd = tty_fd;
    init_robust_mutex(&guard->lifetime_lock);
    pthread_mutex_lock(&guard->lifetime_lock);
    if (!hv_daemon_start(tty_fd, tty_fd, run_daemon, nullptr)) {
        hv_tty_guard_stop();
        return hv_error_new(HV_SYSTEM, "cannot start the process that restores the terminal if "
                                       "heapvis is killed; check the limit on processes");
    }
    replace_fatal_handlers(SIG_DFL, hv_tty_guard_raise);
    return nullptr;
}

void hv_tty_guard_stop(void)
{
    if (!guard)
        return;
    replace_fatal_handlers(hv_tty_guard_raise, SIG_DFL);
    pthread_mutex_unlock(&guard->lifetime_lock);
    munmap(g_steal_pointer(&guard), sizeof *guard);
}

void hv_tty_guard_arm(const struct termios *shell_mode, const char *reset_sequence)
{
    guard->shell_mode = *shell_mode;
    tcgetattr(guard->tty_fd, &guard->program_mode);
    g_strlcpy(guard->reset_sequence, reset_sequence, sizeof guard->reset_sequence);
    guard->is_armed = true;
}

void hv_tty_guard_disarm(void)
{
    guard->is_armed = false;
}
