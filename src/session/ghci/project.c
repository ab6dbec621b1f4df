#include "session/ghci/project.h"

enum hv_build_tool hv_project_get_tool(char *const *command)
{
    g_autofree char *program = g_path_get_basename(command[0]);
    enum hv_build_tool tool = g_str_has_prefix(program, "cabal")   ? HV_BUILD_TOOL_CABAL
                              : g_str_has_prefix(program, "stack") ? HV_BUILD_TOOL_STACK
                                                                   : HV_BUILD_TOOL_NONE;
    for (char *const *word = command + 1; *word && !g_str_has_suffix(*word, "exec"); word++)
        if (g_str_has_suffix(*word, "repl") || strcmp(*word, "ghci") == 0)
            return tool;
    return HV_BUILD_TOOL_NONE;
}

static bool has_entry(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, nullptr);
    return access(path, F_OK) == 0;
}

static bool has_package_description(const char *directory)
{
    g_autoptr(GDir) entries = g_dir_open(directory, 0, nullptr);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (*name != '.' && g_str_has_suffix(name, ".cabal"))
            return true;
    return false;
}

/* The nearest project file decides. If both tools can build the project, stack is used unless only
 * cabal has built it. */
static enum hv_build_tool find_tool(void)
{
    g_autofree char *directory = g_get_current_dir();
    bool is_in_package = has_package_description(directory);
    for (;;) {
        if (has_entry(directory, "stack.yaml"))
            return has_entry(directory, "dist-newstyle") && !has_entry(directory, ".stack-work")
                       ? HV_BUILD_TOOL_CABAL
                       : HV_BUILD_TOOL_STACK;
        if (has_entry(directory, "cabal.project"))
            return HV_BUILD_TOOL_CABAL;
        if (strcmp(directory, "/") == 0)
            return is_in_package ? HV_BUILD_TOOL_CABAL : HV_BUILD_TOOL_NONE;
        g_autofree char *child = directory;
        directory = g_path_get_dirname(child);
    }
}

struct hv_error *hv_project_find_command(char ***out)
{
    enum hv_build_tool tool = find_tool();
    if (tool == HV_BUILD_TOOL_NONE)
        return hv_error_new(
            HV_NOT_FOUND, "no project: the current directory has no .cabal file, and is not under "
                          "a cabal.project or stack.yaml");
    *out = g_strsplit(
        tool == HV_BUILD_TOOL_CABAL ? "cabal repl -v0" : "stack --verbosity=error ghci", " ", -1);
    return nullptr;
}

char *hv_project_wrap_argument(enum hv_build_tool tool, const char *argument)
{
    if (tool != HV_BUILD_TOOL_STACK)
        return g_strconcat(tool == HV_BUILD_TOOL_CABAL ? "--repl-options=" : "", argument, nullptr);
    /* stack splits the value into words, and accepts double quotes with backslash escapes. */
    GString *quoted = g_string_new(argument);
    g_string_replace(quoted, "\"", "\\\"", 0);
    g_string_prepend(quoted, "--ghci-options=\"");
    return g_string_free(g_string_append_c(quoted, '"'), false);
}
