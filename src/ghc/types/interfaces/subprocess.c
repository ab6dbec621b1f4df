#include "ghc/types/interfaces/subprocess.h"

#include "base/limits.h"

#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

constexpr int PROGRESS_INTERVAL_MS = 100;

/* The process group lets a timeout end the compiler's own children too. */
static void configure_child(void *parent_pid)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != *(pid_t *)parent_pid)
        _exit(1);
}

/* Each removed variable would add packages or runtime options that no cache key records. */
static char **make_environment(void)
{
    char **environment = g_environ_setenv(g_get_environ(), "LC_ALL", "C.UTF-8", true);
    environment = g_environ_unsetenv(environment, "GHC_PACKAGE_PATH");
    environment = g_environ_unsetenv(environment, "GHC_ENVIRONMENT");
    return g_environ_unsetenv(environment, "GHCRTS");
}

static struct hv_error *read_until_closed(const struct hv_tool_call *call, int fd, GString *output)
{
    int64_t deadline = g_get_monotonic_time() + (int64_t)HV_MAX_COMPILER_SECONDS * G_USEC_PER_SEC;
    while (g_get_monotonic_time() < deadline) {
        HV_TRY(hv_monitor_report_progress(call->monitor, call->stage, -1));
        if (poll(&(struct pollfd){fd, POLLIN}, 1, PROGRESS_INTERVAL_MS) <= 0)
            continue;
        char buffer[64 << 10];
        ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer, sizeof buffer));
        if (count <= 0)
            return nullptr;
        if (g_string_append_len(output, buffer, count)->len > HV_MAX_LAYOUT_TEXT_BYTES)
            return hv_error_new(HV_LIMIT, "%s printed more than %u bytes", call->argv[0],
                                HV_MAX_LAYOUT_TEXT_BYTES);
    }
    return hv_error_new(HV_LIMIT, "%s did not finish in %d seconds", call->argv[0],
                        HV_MAX_COMPILER_SECONDS);
}

static struct hv_error *make_exit_error(const char *program, int status, int stderr_fd)
{
    char message[200] = "";
    if (pread(stderr_fd, message, sizeof message - 1, 0) <= 0)
        g_snprintf(message, sizeof message, "%s %d", WIFSIGNALED(status) ? "signal" : "exit status",
                   WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    return hv_error_new(HV_SYSTEM, "%s failed: %s", program,
                        g_strstrip(g_strdelimit(message, "\n\t", ' ')));
}

struct hv_error *hv_tool_run(const struct hv_tool_call *call, GString *output)
{
    HV_AUTO_FD stdin_fd = memfd_create("stdin", MFD_CLOEXEC);
    HV_AUTO_FD stderr_fd = memfd_create("stderr", MFD_CLOEXEC);
    size_t input_bytes = call->input ? strlen(call->input) : 0;
    if (stdin_fd < 0 || stderr_fd < 0 ||
        (input_bytes && pwrite(stdin_fd, call->input, input_bytes, 0) != (ssize_t)input_bytes))
        return hv_error_errno("cannot prepare the input of %s", call->argv[0]);

    g_auto(GStrv) environment = make_environment();
    pid_t parent_pid = getpid(), pid;
    HV_AUTO_FD stdout_fd = -1;
    GError *spawn_error = nullptr;
    if (!g_spawn_async_with_pipes_and_fds(
            call->directory, call->argv, (const char *const *)environment,
            G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES, configure_child, &parent_pid,
            stdin_fd, -1, stderr_fd, nullptr, nullptr, 0, &pid, nullptr, &stdout_fd, nullptr,
            &spawn_error))
        return hv_error_from_glib(HV_SYSTEM, spawn_error);

    struct hv_error *error = read_until_closed(call, stdout_fd, output);
    if (error)
        kill(-pid, SIGKILL);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return error || status == 0 ? error : make_exit_error(call->argv[0], status, stderr_fd);
}

struct hv_error *hv_temporary_directory_create(char **out)
{
    GError *error = nullptr;
    g_autofree char *path = g_dir_make_tmp("heapvis-XXXXXX", &error);
    if (!path)
        return hv_error_from_glib(HV_SYSTEM, error);
    *out = g_canonicalize_filename(path, nullptr);
    return nullptr;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

void hv_temporary_directory_remove(char **path)
{
    constexpr int MAX_OPEN_DIRECTORIES = 8;
    if (*path)
        nftw(*path, remove_entry, MAX_OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
    g_free(*path);
}
