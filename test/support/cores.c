#include "test/support/cores.h"

#include "target/process/procfs.h"

#include <glob.h>
#include <signal.h>
#include <sys/resource.h>

struct target *start_copy(const char *program, const char *setup)
{
    get_output(run_program(ARGS("cp", build_program(program), get_temp_path("app")), nullptr));
    return target_launch(ARGS("sh", "-c",
                              format_text("cd \"$0\" && %s && exec ./app +RTS -I0", setup),
                              get_temp_path("")));
}

const char *run_gcore(const struct target *target)
{
    get_output(run_program(ARGS("gcore", "-o", get_temp_path("gcore"), target->pid), nullptr));
    return get_temp_path(format_text("gcore.%d", target->id));
}

static const char *read_core_pattern(void)
{
    return g_strchomp(read_file("/proc/sys/kernel/core_pattern", nullptr));
}

void require_kernel_cores(void)
{
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_CORE, &limit), 0);
    const char *pattern = read_core_pattern();
    if (*pattern && !strpbrk(pattern, "|/") && limit.rlim_max == RLIM_INFINITY)
        return;
    print_message("this test needs a kernel.core_pattern that is a file name (it is '%s'), and no "
                  "hard limit on the size of a core\n",
                  pattern);
    if (g_getenv("CI"))
        fail();
    skip();
}

const char *wait_for_kernel_core(struct target *target)
{
    WAIT_UNTIL(hv_proc_read_state(target->id) == 'Z');
    assert_int_equal(target_finish(target), 128 + SIGABRT);
    /* Whatever the pattern expands to, the core is the only file beside the program. */
    glob_t files;
    assert_int_equal(glob(get_temp_path("*"), 0, nullptr, &files), 0);
    assert_int_equal(files.gl_pathc, 2);
    bool is_program_first = g_str_equal(files.gl_pathv[0], get_temp_path("app"));
    const char *path = format_text("%s", files.gl_pathv[is_program_first ? 1 : 0]);
    globfree(&files);
    return path;
}
