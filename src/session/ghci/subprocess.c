#include "session/ghci/subprocess.h"

#include "session/ghci/codegen.h"

#include <ftw.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static constexpr int EXIT_TIMEOUT_MS = 500;
static constexpr int MAX_OPEN_DIRECTORY_COUNT = 16;

/* If heapvis exits, the bridge kills the process group. PR_SET_PDEATHSIG covers the time before the
 * bridge is loaded. */
static void set_up_child(void *parent_pid)
{
    dup2(STDERR_FILENO, STDOUT_FILENO);
    setpgid(0, 0);
    signal(SIGTTOU, SIG_IGN); /* It prints from a background process group. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != *(pid_t *)parent_pid)
        _exit(1);
}

static struct hv_error *spawn_ghci(char **argv, const char *directory, const int *child_fds,
                                   int *pid)
{
    int target_fds[HV_CHANNEL_COUNT];
    for (int i = 0; i < HV_CHANNEL_COUNT; i++)
        target_fds[i] = HV_FIRST_CHANNEL_FD + i;
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), HV_DRIVEN_VARIABLE, "1", true);
    /* Arguments are then decoded as UTF-8, like the output, in any locale. */
    environment = g_environ_setenv(environment, "LC_ALL", "C.UTF-8", true);
    pid_t parent_pid = getpid();
    g_autoptr(GError) glib_error = nullptr;
    if (g_spawn_async_with_pipes_and_fds(
            directory, (const char **)argv, (const char **)environment,
            G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDIN_FROM_DEV_NULL,
            set_up_child, &parent_pid, -1, -1, -1, child_fds, target_fds, HV_CHANNEL_COUNT, pid,
            nullptr, nullptr, nullptr, &glib_error))
        return nullptr;
    if (!g_error_matches(glib_error, G_SPAWN_ERROR, G_SPAWN_ERROR_NOENT))
        return hv_error_from_glib(HV_SYSTEM, g_steal_pointer(&glib_error));
    errno = ENOENT;
    return hv_ghci_make_spawn_error(argv[0]);
}

struct hv_error *hv_subprocess_spawn(struct hv_subprocess *child, char **argv,
                                     const char *directory)
{
    int parent_fds[HV_CHANNEL_COUNT], child_fds[HV_CHANNEL_COUNT];
    struct hv_error *error = nullptr;
    for (int i = 0; i < HV_CHANNEL_COUNT; i++) {
        int pair[2] = {-1, -1};
        if (!error && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0)
            error = hv_error_errno("cannot create a socket pair for GHCi");
        parent_fds[i] = pair[0];
        child_fds[i] = pair[1];
    }
    HV_AUTO(hv_connection) connection = hv_connection_new(parent_fds);
    if (!error)
        error = spawn_ghci(argv, directory, child_fds, &child->pid);
    for (int i = 0; i < HV_CHANNEL_COUNT; i++)
        hv_fd_release_(&child_fds[i]);
    if (error)
        return error;
    child->connection = g_steal_pointer(&connection);
    return nullptr;
}

struct hv_error *hv_subprocess_wait_for_line(struct hv_subprocess *child, const char *activity,
                                             const char *operand, const char **out)
{
    struct pollfd channel = {child->connection->channels[HV_CHANNEL_COMMAND], POLLIN};
    int timeout_ms = (int)MIN(ceil(child->timeout_seconds * 1000), G_MAXINT);
    if (TEMP_FAILURE_RETRY(poll(&channel, 1, timeout_ms)) == 0)
        return hv_error_new(HV_LIMIT,
                            "GHCi was still %s %s after %g s, and was terminated; if that can "
                            "finish, increase --timeout",
                            activity, operand, child->timeout_seconds);
    const char *line = hv_connection_receive(child->connection, HV_CHANNEL_COMMAND);
    if (!line)
        return hv_error_new(HV_SYSTEM, "GHCi failed while %s %s", activity, operand);
    *out = line;
    return nullptr;
}

static void terminate_child(struct hv_subprocess *child)
{
    if (child->connection->pid) /* Suppress GHCi's report of the signal. */
        hv_connection_mute(child->connection);
    /* GHCi handles no signal while it waits for a reply. */
    hv_connection_send(child->connection, HV_CHANNEL_COMMAND, ":quit");
    /* On SIGTERM GHCi removes its temporary files. The channels close when it exits. */
    kill(-child->pid, SIGTERM);
    struct pollfd hangup = {child->connection->channels[HV_CHANNEL_COMMAND], POLLRDHUP};
    poll(&hangup, 1, EXIT_TIMEOUT_MS);
    kill(-child->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(child->pid, nullptr, 0));
    hv_connection_free(child->connection);
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

void hv_subprocess_close(struct hv_subprocess *child)
{
    if (!child)
        return;
    if (child->connection)
        terminate_child(child);
    if (child->temp_directory)
        nftw(child->temp_directory, remove_entry, MAX_OPEN_DIRECTORY_COUNT, FTW_DEPTH | FTW_PHYS);
    g_free(child->temp_directory);
    g_free(child);
}
