#include "test/support/support.h"

#include "test/support/compiler.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

struct cleanup {
    GDestroyNotify release;
    void *data;
};

static GSList *cleanups;
static char *temp_directory;

void *add_cleanup(GDestroyNotify release, void *data)
{
    cleanups = g_slist_prepend(cleanups,
                               g_memdup2(&(struct cleanup){release, data}, sizeof(struct cleanup)));
    return data;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

int test_teardown(void **)
{
    for (; cleanups; cleanups = g_slist_delete_link(cleanups, cleanups)) {
        g_autofree struct cleanup *cleanup = cleanups->data;
        cleanup->release(cleanup->data);
    }
    if (temp_directory)
        nftw(temp_directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    g_clear_pointer(&temp_directory, g_free);
    return 0;
}

char *format_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return add_cleanup(g_free, text);
}

const char *get_temp_path(const char *name)
{
    if (!temp_directory)
        temp_directory = g_dir_make_tmp("heapvis-test-XXXXXX", nullptr);
    return format_text("%s/%s", temp_directory, name);
}

char *read_file(const char *path, size_t *size)
{
    char *contents = nullptr;
    if (!g_file_get_contents(path, &contents, size, nullptr))
        fail_msg("cannot read %s", path);
    return add_cleanup(g_free, contents);
}

const char *write_temp_file(const char *name, const void *contents, gssize size)
{
    const char *path = get_temp_path(name);
    assert_true(g_file_set_contents_full(path, contents, size, G_FILE_SET_CONTENTS_CONSISTENT, 0644,
                                         nullptr));
    return path;
}

/* A child never outlives the test, and may be read by its siblings where Yama is on. */
static void set_up_child(void *)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_PTRACER, getppid());
}

static int spawn_child(const char *const *argv, int in, int out, int err)
{
    GPid pid = 0;
    g_autoptr(GError) error = nullptr;
    if (!g_spawn_async_with_fds(nullptr, (char **)argv, nullptr,
                                G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, set_up_child,
                                nullptr, &pid, in, out, err, &error))
        fail_msg("%s", error->message);
    return pid;
}

static int wait_for_exit(int pid)
{
    int status = 0;
    assert_int_equal(TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)), pid);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

struct job job_start(const char *const *argv, const char *input)
{
    HV_AUTO_FD in = memfd_create("in", MFD_CLOEXEC);
    int out = memfd_create("out", MFD_CLOEXEC), err = memfd_create("err", MFD_CLOEXEC);
    if (input)
        assert_int_equal(pwrite(in, input, strlen(input), 0), strlen(input));
    return (struct job){spawn_child(argv, in, out, err), out, err};
}

struct run job_finish(struct job job)
{
    HV_AUTO_FD out = job.out;
    HV_AUTO_FD err = job.err;
    int status = wait_for_exit(job.id);
    return (struct run){status, read_file(format_text("/proc/self/fd/%d", out), nullptr),
                        read_file(format_text("/proc/self/fd/%d", err), nullptr)};
}

struct run run_program(const char *const *argv, const char *input)
{
    return job_finish(job_start(argv, input));
}

int get_repeat_count(int default_count)
{
    return g_getenv("REPEATS") ? (int)g_ascii_strtoll(g_getenv("REPEATS"), nullptr, 10)
                               : default_count;
}

static const char *get_setting(const char *name, const char *default_value)
{
    return g_getenv(name) ? g_getenv(name) : default_value;
}

const char *get_heapvis_path(void)
{
    return get_setting("HEAPVIS", "build/heapvis");
}

const char *get_output(struct run run)
{
    if (run.status != 0)
        fail_msg("exit status %d:\n%s", run.status, run.err);
    return run.out;
}

static void release_json(void *json)
{
    json_decref(json);
}

json_t *parse_json_output(struct run run)
{
    json_error_t error;
    json_t *json = json_loads(get_output(run), 0, &error);
    if (!json)
        fail_msg("bad JSON (%s):\n%s", error.text, run.out);
    return add_cleanup(release_json, json);
}

int64_t get_json_number(const json_t *object, const char *key)
{
    if (!json_is_integer(json_object_get(object, key)))
        fail_msg("no integer under \"%s\"", key);
    return json_integer_value(json_object_get(object, key));
}

json_t *find_row_by_key(const json_t *table, const char *key)
{
    const json_t *rows = json_object_get(table, "rows");
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (g_strcmp0(json_string_value(json_object_get(json_array_get(rows, i), "key")), key) == 0)
            return json_array_get(rows, i);
    return nullptr;
}

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("expected \"%s\" in:\n%s", part, text);
}

void assert_not_contains(const char *text, const char *part)
{
    if (strstr(text, part))
        fail_msg("did not expect \"%s\" in:\n%s", part, text);
}

void assert_run_fails(struct run run, int status, const char *message)
{
    assert_contains(run.err, message);
    assert_int_equal(run.status, status);
}

void assert_ok(struct hv_error *error)
{
    if (error)
        fail_msg("%s", hv_error_message(error));
}

const char *build_program(const char *program)
{
    if (!g_getenv("CI") &&
        !add_cleanup(g_free, g_find_program_in_path(get_setting("GHC", "ghc")))) {
        print_message("no GHC here: run 'make deps'\n");
        skip();
    }
    require_way(add_cleanup(g_free, g_path_get_dirname(program)));
    const char *path = format_text("%s/%s", get_setting("PROGRAMS", "build/programs"), program);
    /* Concurrent tests can build the same program. */
    const char *lock = format_text("%s.lock", path);
    g_mkdir_with_parents(add_cleanup(g_free, g_path_get_dirname(path)), 0777);
    get_output(run_program(
        ARGS("flock", lock, "env", "MAKEFLAGS=", "make", "-srf", "mk/programs.mk", path), nullptr));
    return path;
}

static const char *read_line(struct target *target)
{
    char *line = nullptr;
    size_t capacity = 0;
    ssize_t length = getline(&line, &capacity, target->out);
    add_cleanup(free, line);
    if (length <= 0)
        fail_msg("process %d closed its output before the expected line", target->id);
    return g_strchomp(line);
}

static void kill_target(void *data)
{
    g_autofree struct target *target = data;
    if (target->in) {
        kill(target->id, SIGKILL);
        target_finish(target);
    }
    fclose(target->out);
}

struct target *target_launch(const char *const *argv)
{
    int in[2], out[2];
    assert_int_equal(pipe2(in, O_CLOEXEC) | pipe2(out, O_CLOEXEC), 0);
    struct target *target = g_new0(struct target, 1);
    target->id = spawn_child(argv, in[0], out[1], -1);
    close(in[0]);
    close(out[1]);
    target->in = fdopen(in[1], "w");
    target->out = fdopen(out[0], "r");
    add_cleanup(kill_target, target);
    target->pid = format_text("%d", target->id);

    GString *output = g_string_new(nullptr);
    for (const char *line; strcmp(line = read_line(target), "ready") != 0;)
        g_string_append_printf(output, "%s\n", line);
    target->startup_output = add_cleanup(g_free, g_string_free(output, false));
    return target;
}

const char *target_request(struct target *target, const char *line)
{
    fprintf(target->in, "%s\n", line);
    fflush(target->in);
    return read_line(target);
}

const char *format_pid_option(const struct target *target)
{
    return format_text("--pid=%s", target->pid);
}

struct hv_heap *open_heap(const struct target *target, unsigned threads)
{
    struct hv_heap *heap = nullptr;
    assert_ok(
        hv_heap_open(&HV_OPTIONS(hv_heap_options, .pid = target->id, .threads = threads), &heap));
    return add_cleanup((GDestroyNotify)hv_heap_close, heap);
}

const char *get_startup_value(const struct target *target, const char *key)
{
    const char *lines = format_text("\n%s", target->startup_output),
               *start = format_text("\n%s ", key);
    assert_contains(lines, start);
    const char *value = strstr(lines, start) + strlen(start);
    return format_text("%.*s", (int)strcspn(value, "\n"), value);
}

int target_finish(struct target *target)
{
    g_clear_pointer(&target->in, fclose);
    return wait_for_exit(target->id);
}
