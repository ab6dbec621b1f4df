/* SOURCE and --root: which heap a command reads, and from where in it. */
#include "cli/cli.h"

#include <heapvis/memory_limit.h>
#include <heapvis/size.h>
#include <heapvis/target.h>
#include <limits.h>

static struct {
    char *pid, *socket, *exe;
    gboolean fork, no_types;
    int threads;
    char **roots, **type_paths;
} arguments;

static gboolean set_max_memory(const char *option, const char *value, void *, GError **error)
{
    uint64_t size_bytes;
    if (!hv_size_parse(value, &size_bytes) || !size_bytes) {
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
                    "%s takes a positive size such as 500M or 1.5G, not '%s'", option, value);
        return false;
    }
    hv_set_max_memory(size_bytes);
    return true;
}

const GOptionEntry cli_source_options[] = {
    {"pid", 0, 0, G_OPTION_ARG_FILENAME, &arguments.pid, "Read this running process", "PID"},
    {"socket", 0, 0, G_OPTION_ARG_FILENAME, &arguments.socket,
     "Read through ghc-debug's socket: a path or host:port", "ADDRESS"},
    {"fork", 0, 0, G_OPTION_ARG_NONE, &arguments.fork,
     "With --socket, read a fork of the program, which itself runs on"},
    {"exe", 0, 0, G_OPTION_ARG_FILENAME, &arguments.exe, "The program of a core, if it has moved",
     "FILE"},
    {"types", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments.type_paths,
     "Take field names and types from this build directory, project or .hvtypes file. May be "
     "repeated",
     "PATH"},
    {"no-types", 0, 0, G_OPTION_ARG_NONE, &arguments.no_types,
     "Read no interface or .hvtypes file, and run no compiler"},
    {"threads", 'j', 0, G_OPTION_ARG_INT, &arguments.threads,
     "Work with this many threads (default: one for each core)", "N"},
    {"max-memory", 0, 0, G_OPTION_ARG_CALLBACK, set_max_memory,
     "Use at most this much memory, and spill the rest to disk (default: what is available)",
     "SIZE"},
    {},
};

const GOptionEntry cli_root_options[] = {
    {"root", 'r', 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments.roots,
     "Start from 0xADDRESS, sp:N, Module.name, thread:N, con:Name or saved:N; NAME=ROOT names it. "
     "May be repeated",
     "ROOT"},
    {},
};

const char *const *cli_get_roots(void)
{
    return (const char *const *)arguments.roots;
}

struct hv_error *cli_roots_check(void)
{
    for (char **root = arguments.roots; root && *root; root++)
        HV_TRY(hv_root_check(*root));
    return nullptr;
}

bool cli_has_source_option(void)
{
    return arguments.pid || arguments.socket;
}

static int parse_pid(const char *text)
{
    guint64 pid;
    return g_ascii_string_to_unsigned(text, 10, 1, INT_MAX, &pid, nullptr) ? (int)pid : 0;
}

static struct hv_error *select_default_source(struct hv_heap_options *options)
{
    const char *target = g_getenv("HEAPVIS_TARGET");
    if (target && *target) {
        options->pid = parse_pid(target);
        options->path = options->pid ? nullptr : target;
        cli_print_note("reading %s%s, from $HEAPVIS_TARGET", options->pid ? "process " : "",
                       target);
    } else if ((options->pid = hv_parent_ghci())) {
        cli_print_note("reading the GHCi that started it, process %d", options->pid);
    } else if (g_file_test(CLI_DEFAULT_HEAP, G_FILE_TEST_EXISTS)) {
        options->path = CLI_DEFAULT_HEAP;
        cli_print_note("reading ./" CLI_DEFAULT_HEAP);
    } else {
        return hv_error_new(HV_USAGE, "no heap to read: give --pid PID or a file, or set "
                                      "$HEAPVIS_TARGET; 'heapvis ps' lists the GHC programs");
    }
    return cli_check_output_is_not_input(cli_get_output(), options->path);
}

struct hv_heap_options cli_get_process_options(int pid)
{
    return HV_OPTIONS(
        hv_heap_options, .pid = pid, .threads = MAX(arguments.threads, 0), .monitor = cli_monitor,
        .type_paths = (const char *const *)arguments.type_paths, .no_types = arguments.no_types);
}

struct hv_error *cli_get_heap_options(const char *file, struct hv_heap_options *out)
{
    hv_set_oom_victim(true);
    if (!!file + !!arguments.pid + !!arguments.socket > 1)
        return hv_error_new(HV_USAGE, "give only one of --pid, --socket and a file");
    if (arguments.pid && !parse_pid(arguments.pid))
        return hv_error_new(HV_USAGE, "--pid takes one process id, not '%s'", arguments.pid);
    if (arguments.fork && !arguments.socket)
        return hv_error_new(HV_USAGE, "--fork goes with --socket");
    if (arguments.type_paths && arguments.no_types)
        return hv_error_new(HV_USAGE, "give only one of --types and --no-types");
    if (arguments.threads < 0)
        return hv_error_new(HV_USAGE, "--threads takes a positive number");
    *out = cli_get_process_options(arguments.pid ? parse_pid(arguments.pid) : 0);
    out->path = file;
    out->socket = arguments.socket;
    out->exe = arguments.exe;
    out->fork = arguments.fork;
    return file || cli_has_source_option() ? nullptr : select_default_source(out);
}

struct hv_error *cli_source_open(const char *file, struct hv_heap **out)
{
    HV_TRY(cli_roots_check());
    struct hv_heap_options options;
    HV_TRY(cli_get_heap_options(file, &options));
    return hv_heap_open(&options, out);
}
