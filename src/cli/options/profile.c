#include "cli/options/profile.h"

#include <string.h>

static struct {
    int alloc, source_location_mode, qualification_mode, report;
    char **user_modules;
} arguments;

/* Flags that select a value. The last occurrence wins. */
static const struct {
    const char *name, *short_name;
    int *setting, value;
} CHOICES[] = {
    {"--time", "-t", &arguments.alloc, false},
    {"--alloc", "-a", &arguments.alloc, true},
    {"--source-always", "-S", &arguments.source_location_mode, HV_SOURCE_ALL},
    {"--source-user", "-s", &arguments.source_location_mode, HV_SOURCE_USER},
    {"--no-source", nullptr, &arguments.source_location_mode, HV_SOURCE_NONE},
    {"--qualified-always", "-Q", &arguments.qualification_mode, HV_QUALIFY_ALL},
    {"--qualified", "-q", &arguments.qualification_mode, HV_QUALIFY_OTHERS},
    {"--no-qualified", nullptr, &arguments.qualification_mode, HV_QUALIFY_NONE},
    {"--full", nullptr, &arguments.report, HV_PROFILE_FULL},
    {"--hot", nullptr, &arguments.report, HV_PROFILE_HOT},
};

static gboolean set_choice(const char *option, const char *, void *, GError **)
{
    for (size_t i = 0; i < G_N_ELEMENTS(CHOICES); i++)
        if (strcmp(option, CHOICES[i].name) == 0 || g_strcmp0(option, CHOICES[i].short_name) == 0)
            *CHOICES[i].setting = CHOICES[i].value;
    return true;
}

#define CHOICE(name, letter, help) \
    {name, letter, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, set_choice, help}

const GOptionEntry cli_user_options[] = {
    {"user-module", 'u', 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments.user_modules,
     "This module and those below it are yours, as Main is. May be repeated", "MODULE"},
    {},
};

const char *const *cli_get_user_modules(void)
{
    return (const char *const *)arguments.user_modules;
}

const GOptionEntry cli_profile_options[] = {
    CHOICE("time", 't', "Count a report's ticks (default)"),
    CHOICE("alloc", 'a', "Count a report's allocated bytes"),
    CHOICE("source-always", 'S', "Add the source location to every frame"),
    CHOICE("source-user", 's', "Add the source location to your frames"),
    CHOICE("no-source", 0, "Add no source locations (default)"),
    CHOICE("qualified-always", 'Q', "Qualify every name"),
    CHOICE("qualified", 'q', "Qualify the names that are not yours (default)"),
    CHOICE("no-qualified", 0, "Qualify no names"),
    {},
};

const GOptionEntry cli_report_options[] = {
    CHOICE("full", 0, "Print the hot spots, then the full tree"),
    CHOICE("hot", 0, "Print only the hot spots"),
    {},
};

struct hv_profile_options cli_get_profile_options(const char *path)
{
    return HV_OPTIONS(hv_profile_options, .path = path, .alloc = arguments.alloc,
                      .user_modules = cli_get_user_modules(),
                      .sourced = arguments.source_location_mode,
                      .qualified = arguments.qualification_mode, .monitor = cli_monitor);
}

static struct hv_error *write_report(FILE *out, void *profile)
{
    size_t hot_spot_count = cli_get_max_rows(HV_HOT_SPOTS, HV_HOT_SPOTS);
    if (cli_get_table_format() == HV_TABLE_TEXT) {
        hv_profile_print(profile, arguments.report, hot_spot_count, out);
        return nullptr;
    }
    CLI_AUTO(hv_table)
    table = hv_profile_table(profile, HV_COUNT_ALL, arguments.report, hot_spot_count);
    hv_table_print(table, cli_get_table_format(), false, out);
    return nullptr;
}

struct hv_error *cli_profile_print(const struct hv_profile *profile, const char *path)
{
    cli_clear_progress();
    return hv_file_write(path, false, write_report, (void *)profile);
}
