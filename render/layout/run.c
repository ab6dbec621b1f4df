/* The request and the reply are in memfd files, so that neither process can block the other. */
#include "render/layout/run.h"

#include "base/helper_path.h"
#include "base/limits.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/wait.h>

#define ADVICE "draw less with --max-nodes or --depth, or write .dot, .json or .txt"

static bool write_request(int fd, const GArray *nodes, const GArray *edges)
{
    struct hv_layout_request request = {nodes->len, edges->len};
    struct iovec parts[] = {{&request, sizeof request},
                            {nodes->data, nodes->len * sizeof(struct hv_layout_node)},
                            {edges->data, edges->len * sizeof(struct hv_layout_edge)}};
    size_t size = parts[0].iov_len + parts[1].iov_len + parts[2].iov_len;
    return pwritev(fd, parts, G_N_ELEMENTS(parts), 0) == (ssize_t)size;
}

/* g_spawn() would fork, which is slow in a process with a copy of a large heap. */
static struct hv_error *spawn_layout_program(const int streams[3], pid_t *out)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 3; i++)
        posix_spawn_file_actions_adddup2(&actions, streams[i], i);

    /* The program's timeout uses SIGALRM, which must be neither blocked nor ignored. */
    sigset_t signals;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGALRM);
    posix_spawnattr_setsigdefault(&attributes, &signals);

    g_autofree char *path = hv_get_helper_path(HV_LAYOUT_PROGRAM);
    int error_number =
        posix_spawn(out, path, &actions, &attributes, (char *[]){path, nullptr}, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error_number)
        return hv_error_new(HV_SYSTEM, "cannot run %s: %s; build or install heapvis again", path,
                            g_strerror(error_number));
    return nullptr;
}

static struct hv_error *wait_for_layout(pid_t pid, int stderr_fd)
{
    int status = 0; /* Stays 0 if the caller ignores SIGCHLD; read_reply() then detects failure. */
    (void)TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    if (status == 0)
        return nullptr;
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        return hv_error_new(HV_LIMIT, "layout took more than %d seconds; " ADVICE,
                            HV_MAX_LAYOUT_SECONDS);
    if (WIFEXITED(status) && WEXITSTATUS(status) == HV_LAYOUT_TOO_MANY_WAYPOINTS)
        return hv_error_new(HV_LIMIT, "the picture has too many long edges to lay out; " ADVICE);
    char reason[256] = "";
    if (WIFSIGNALED(status) || pread(stderr_fd, reason, sizeof reason - 1, 0) <= 0)
        g_strlcpy(reason, WIFSIGNALED(status) ? g_strsignal(WTERMSIG(status)) : "no error message",
                  sizeof reason);
    return hv_error_new(HV_SYSTEM, "Graphviz could not lay out the picture (%s); " ADVICE,
                        g_strchomp(reason));
}

static struct hv_error *read_reply(int fd, uint32_t node_count, uint32_t edge_count,
                                   struct hv_layout_reply *out)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, false, nullptr);
    size_t size = file ? g_mapped_file_get_length(file) : 0;
    size_t fixed_size =
        node_count * sizeof *out->positions + edge_count * sizeof *out->first_waypoints;
    if (size < fixed_size)
        return hv_error_new(HV_SYSTEM, "the layout program's reply is truncated; " ADVICE);
    out->positions = (const void *)g_mapped_file_get_contents(file);
    out->first_waypoints = (const void *)(out->positions + node_count);
    out->waypoints = (const void *)(out->first_waypoints + edge_count);
    out->waypoint_count = (uint32_t)((size - fixed_size) / sizeof *out->waypoints);
    out->file = g_steal_pointer(&file);
    return nullptr;
}

struct hv_error *hv_layout_run(const GArray *nodes, const GArray *edges,
                               struct hv_layout_reply *out)
{
    HV_AUTO_FD request = memfd_create("layout request", MFD_CLOEXEC);
    HV_AUTO_FD reply = memfd_create("layout reply", MFD_CLOEXEC);
    HV_AUTO_FD stderr_fd = memfd_create("layout errors", MFD_CLOEXEC);
    if (request < 0 || reply < 0 || stderr_fd < 0 || !write_request(request, nodes, edges))
        return hv_error_errno("cannot prepare the picture's layout");
    pid_t pid = 0;
    HV_TRY(spawn_layout_program((const int[]){request, reply, stderr_fd}, &pid));
    HV_TRY(wait_for_layout(pid, stderr_fd));
    return read_reply(reply, nodes->len, edges->len, out);
}
