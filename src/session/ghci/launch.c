#include "session/ghci/launch.h"

#include "base/helper_path.h"
#include "session/ghci/codegen.h"
#include "session/ghci/project.h"

#include <heapvis/session.h>
#include <math.h>

#define OPTIMIZATION_SCRIPT "optimize.ghci"

/* $HEAPVIS_GHCI applies to a project only if it selects one, as in "cabal repl exe:app". */
static struct hv_error *get_ghci_command(bool use_project, char ***out)
{
    const char *variable = g_getenv("HEAPVIS_GHCI");
    g_auto(GStrv) command = nullptr;
    GError *glib_error = nullptr;
    if (!g_shell_parse_argv(variable && *variable ? variable : "ghci", nullptr, &command,
                            &glib_error))
        return hv_error_prefix(hv_error_from_glib(HV_USAGE, glib_error), "$HEAPVIS_GHCI");
    if (use_project && hv_project_get_tool(command) == HV_BUILD_TOOL_NONE)
        return hv_project_find_command(out);
    *out = g_steal_pointer(&command);
    return nullptr;
}

/* Returns `command`, then the arguments that load heapvis's script, then `arguments`. */
static struct hv_error *build_argv(char **command, const char *const *arguments, char ***out)
{
    g_autofree char *script = hv_haskell_path(HV_HASKELL_SCRIPT);
    if (access(script, R_OK) != 0)
        return hv_error_errno("incomplete heapvis installation: cannot read %s", script);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autofree char *imports_script = hv_get_helper_path("safe.ghci");
    if (arguments && g_strv_contains(arguments, "-XSafe"))
        g_strv_builder_add_many(builder, "-ghci-script", imports_script, nullptr);
    g_strv_builder_add_many(builder, "-ghci-script", script, nullptr);
    if (arguments)
        g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) ghci_arguments = g_strv_builder_end(builder);

    g_strv_builder_addv(builder, (const char **)command);
    for (char **argument = ghci_arguments; *argument; argument++) {
        g_autofree char *wrapped =
            hv_project_wrap_argument(hv_project_get_tool(command), *argument);
        g_strv_builder_add(builder, wrapped);
    }
    *out = g_strv_builder_end(builder);
    return nullptr;
}

static void add_joined(GStrvBuilder *arguments, const char *prefix, const char *text)
{
    g_autofree char *argument = g_strconcat(prefix, text, nullptr);
    g_strv_builder_add(arguments, argument);
}

static void add_files(GStrvBuilder *arguments, const struct hv_launch_options *options,
                      bool has_build_tool)
{
    for (const char *const *file = options->files; file && *file; file++) {
        /* A build tool changes to the package's directory. */
        g_autofree char *path =
            has_build_tool ? g_canonicalize_filename(*file, nullptr) : g_strdup(*file);
        g_autofree char *directory = g_path_get_dirname(path);
        add_joined(arguments, "-i", directory);
        /* GHC would parse these prefixes as an option or a response file. */
        add_joined(arguments, strspn(path, "-+@") ? "./" : "", path);
    }
    if (options->source_root)
        add_joined(arguments, "-i", options->source_root);
    if (options->interpreted_file)
        add_joined(arguments, "*", options->interpreted_file);
}

static bool is_optimization_option(const char *option)
{
    return g_str_has_prefix(option, "-O");
}

/* Returns the last -O option, or nullptr if code is not optimized. */
static const char *get_optimization_option(const struct hv_launch_options *options)
{
    const char *last_option = options->optimize ? "-O" : nullptr;
    for (const char *const *option = options->ghc_options; option && *option; option++)
        if (is_optimization_option(*option))
            last_option = *option;
    return g_strcmp0(last_option, "-O0") == 0 ? nullptr : last_option;
}

/* GHCi ignores -O unless it compiles to object code. That is set by a script that runs after
 * heapvis's, since with object code GHC 8.10 drops the foreign imports of the prompt. */
static struct hv_error *write_optimization_script(const char *option, struct hv_subprocess *ghci)
{
    GError *glib_error = nullptr;
    if (!(ghci->temp_directory = g_dir_make_tmp("heapvis-XXXXXX", &glib_error)))
        return hv_error_from_glib(HV_SYSTEM, glib_error);
    g_autofree char *path = g_build_filename(ghci->temp_directory, OPTIMIZATION_SCRIPT, nullptr);
    g_autofree char *script = g_strdup_printf(":set -fobject-code %s\n", option);
    if (!g_file_set_contents(path, script, -1, &glib_error))
        return hv_error_from_glib(HV_SYSTEM, glib_error);
    return nullptr;
}

static char **build_arguments(const struct hv_launch_options *options, bool has_build_tool,
                              const char *object_directory)
{
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    /* A retained infinite list exhausts physical memory well before the timeout. */
    g_autofree char *heap_limit =
        g_strdup_printf("-M%ld", sysconf(_SC_PHYS_PAGES) / 2 * sysconf(_SC_PAGESIZE));
    g_strv_builder_add_many(arguments, "-ignore-dot-ghci", "+RTS", heap_limit, nullptr);
    if (options->keep_update_frames)
        g_strv_builder_add(arguments, "-Z");
    g_strv_builder_add(arguments, "-RTS");
    if (has_build_tool) /* The project's warnings would apply to each statement. */
        g_strv_builder_add(arguments, "-w");
    if (object_directory) {
        g_strv_builder_add_many(arguments, "-outputdir", object_directory, "-ghci-script", nullptr);
        add_joined(arguments, object_directory, "/" OPTIMIZATION_SCRIPT);
    }
    for (const char *const *option = options->ghc_options; option && *option; option++)
        if (!is_optimization_option(*option))
            g_strv_builder_add(arguments, *option);
    add_files(arguments, options, has_build_tool);
    g_strv_builder_add_many(arguments, "-e", HV_SYNC_COMMAND, nullptr);
    return g_strv_builder_end(arguments);
}

struct hv_error *hv_ghci_launch(const struct hv_launch_options *options, struct hv_subprocess **out)
{
    if (!isfinite(options->timeout_seconds) || options->timeout_seconds < 0)
        return hv_error_new(HV_USAGE, "the timeout must be a positive number of seconds, not %g",
                            options->timeout_seconds);
    g_auto(GStrv) command = nullptr;
    HV_TRY(get_ghci_command(options->use_project, &command));
    bool has_build_tool = hv_project_get_tool(command) != HV_BUILD_TOOL_NONE;

    HV_AUTO(hv_subprocess) ghci = g_new0(struct hv_subprocess, 1);
    ghci->timeout_seconds = options->timeout_seconds ?: HV_DEFAULT_EVAL_SECONDS;
    const char *optimization_option = get_optimization_option(options);
    if (optimization_option)
        HV_TRY(write_optimization_script(optimization_option, ghci));
    g_auto(GStrv) arguments = build_arguments(options, has_build_tool, ghci->temp_directory);
    g_auto(GStrv) argv = nullptr;
    HV_TRY(build_argv(command, (const char *const *)arguments, &argv));
    HV_TRY(hv_subprocess_spawn(ghci, argv, has_build_tool ? nullptr : options->directory));
    const char *line;
    HV_TRY(hv_subprocess_wait_for_line(ghci, "starting", "up", &line));
    HV_TRY(hv_connection_read_handshake(ghci->connection));
    ghci->connection->is_reproducible = true;
    *out = g_steal_pointer(&ghci);
    return nullptr;
}

void hv_ghci_send_statement(struct hv_subprocess *ghci, const char *statement)
{
    /* The space keeps the statement from being read as a reply that starts with '!', '?' or '&'. */
    hv_connection_send(ghci->connection, HV_CHANNEL_COMMAND, " %s\n" HV_SYNC_COMMAND, statement);
}

struct hv_error *hv_ghci_run_muted(struct hv_subprocess *ghci, const char *command,
                                   const char *description, uint64_t *byte_count)
{
    hv_connection_mute(ghci->connection);
    hv_ghci_send_statement(ghci, command);
    HV_TRY(hv_subprocess_wait_for_line(ghci, "running", description ?: command, &(const char *){}));
    uint64_t discarded_count = hv_connection_unmute(ghci->connection);
    if (byte_count)
        *byte_count = discarded_count;
    return nullptr;
}

/* An unknown command has no completions, and :reload prints nothing unless it repeats the errors.
 */
struct hv_error *hv_ghci_check_command(struct hv_subprocess *ghci, const char *statement)
{
    if (!g_regex_match_simple("^:[a-z][a-zA-Z]*(\\s|$)", statement, G_REGEX_RAW, 0))
        return nullptr;
    g_autofree char *name = g_strndup(statement, strcspn(statement, " \t\n"));
    bool is_load = g_str_has_prefix(":load", name) || g_str_has_prefix(":reload", name) ||
                   (g_str_has_prefix(":add", name) && strlen(name) > strlen(":a"));
    g_autofree char *completion = g_strdup_printf(":complete repl \"%s\"", name);
    uint64_t byte_count;
    HV_TRY(hv_ghci_run_muted(ghci, is_load ? ":reload" : completion, nullptr, &byte_count));
    if (is_load ? byte_count > 0 : byte_count == strlen("0 0 \"\"\n"))
        return hv_error_new(HV_SYSTEM, "GHCi failed while running %s", statement);
    return nullptr;
}

struct hv_error *hv_ghci_exec(const char *const *arguments)
{
    g_auto(GStrv) command = nullptr;
    HV_TRY(get_ghci_command(false, &command));
    g_auto(GStrv) argv = nullptr;
    HV_TRY(build_argv(command, arguments, &argv));
    execvp(argv[0], argv);
    return hv_ghci_make_spawn_error(argv[0]);
}
