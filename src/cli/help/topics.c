#include "cli/help/topics.h"

#include <string.h>

const char cli_intro_examples[] =
    "heapvis eval -e 'let xs = 1 : 2 : xs' -e 'xs !! 2' xs -o xs.svg\n"
    "heapvis ps\n"
    "heapvis census --pid 4242\n"
    "heapvis flame app.prof -o flame.html";

const struct cli_topic cli_sources = {
    "Sources",
    "With no SOURCE, heapvis uses $HEAPVIS_TARGET, or else the GHCi that started it, or else "
    "./heap.hvs.",
    (const struct cli_term[]){
        {"--pid PID", "A running program, which is stopped briefly and never written to"},
        {"--socket ADDRESS", "A program that has ghc-debug's stub"},
        {"FILE", "A heapvis snapshot, a core dump or a ghc-debug snapshot; - is standard input"},
        {},
    },
};

const struct cli_topic cli_root_forms = {
    "Roots",
    "'heapvis roots' and 'heapvis find' list some to start from.",
    (const struct cli_term[]){
        {"0x42001f0030", "An address. One that ends in @N, as tables print it, is rejected once a "
                         "collection may have moved the closure"},
        {"sp:23", "A StablePtr, by number"},
        {"App.cache", "An exported top-level binding"},
        {"thread:4", "A thread, by number or label"},
        {"con:Order", "Values of a constructor"},
        {"saved:0", "An object that was given to ghc-debug's saveClosures"},
        {"ROOT/field/2",
         "A field, by label or by position from 1; it looks through an IORef, MVar or TVar"},
        {"NAME=ROOT", "Any of these, shown under NAME"},
        {},
    },
};

const struct cli_topic cli_environment = {
    "Environment",
    nullptr,
    (const struct cli_term[]){
        {"HEAPVIS_TARGET", "The pid or file to read when no SOURCE is given"},
        {"HEAPVIS_GHCI", "The GHCi that eval, ghci, doc and pandoc run, in place of 'ghci'"},
        {"HEAPVIS_GHC", "The first compiler to try for reading a program's interface files"},
        {"XDG_CACHE_HOME",
         "Its subdirectory heapvis caches the types from interface files. The default is ~/.cache"},
        {"TMPDIR", "The directory for temporary files, and the first choice for a heap that is "
                   "spilled to disk"},
        {"BROWSER", "The program that opens the page"},
        {"NO_COLOR", "If set, text has no colour"},
        {},
    },
};

const struct cli_topic cli_statuses = {
    "Exit status",
    nullptr,
    (const struct cli_term[]){
        {"0", "Success"},
        {"1", "A limit such as --fail-over was exceeded, or --check found a difference"},
        {"2", "The command line is invalid"},
        {"3", "The input could not be read, a ROOT did not resolve, or the output could not be "
              "written"},
        {},
    },
};

const char *cli_get_group_name(enum cli_group group)
{
    static const char *const names[] = {[CLI_FIGURES] = "Figures",
                                        [CLI_MEMORY] = "Memory",
                                        [CLI_TIME_PROFILES] = "Time profiles",
                                        [CLI_REFERENCE] = "Reference",
                                        [CLI_HIDDEN] = nullptr};
    return names[group];
}

static void *finish_list(GPtrArray *list)
{
    g_ptr_array_add(list, nullptr);
    return g_ptr_array_free(list, false);
}

const struct cli_command **cli_list_visible_commands(void)
{
    GPtrArray *list = g_ptr_array_new();
    for (const struct cli_command *const *command = cli_get_commands(); *command; command++)
        if ((*command)->group != CLI_HIDDEN)
            g_ptr_array_add(list, (void *)*command);
    return finish_list(list);
}

const GOptionEntry **cli_list_visible_options(const struct cli_command *command)
{
    GPtrArray *list = g_ptr_array_new();
    for (int i = 0; i < CLI_MAX_OPTION_SETS && command->options[i]; i++)
        for (const GOptionEntry *option = command->options[i]; option->long_name; option++)
            if (!(option->flags & G_OPTION_FLAG_HIDDEN))
                g_ptr_array_add(list, (void *)option);
    return finish_list(list);
}

char *cli_format_option_heading(const GOptionEntry *option)
{
    GString *heading = g_string_new(nullptr);
    if (option->short_name)
        g_string_append_printf(heading, "-%c, ", option->short_name);
    g_string_append_printf(heading, "--%s", option->long_name);
    if (option->arg_description)
        g_string_append_printf(heading, " %s", option->arg_description);
    return g_string_free(heading, false);
}

bool cli_is_table(const char *paragraph)
{
    return *paragraph == ' ' || strstr(paragraph, "\n ");
}
