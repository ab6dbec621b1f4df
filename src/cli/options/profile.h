/* The options that the profile commands share. */
#ifndef HV_CLI_OPTIONS_PROFILE_H
#define HV_CLI_OPTIONS_PROFILE_H

#include "cli/cli.h"

#include <heapvis/flame.h>

CLI_DEFINE_AUTO(hv_profile, hv_profile_free)

/** --user-module. cli_get_user_modules() returns its values, or nullptr if there are none. */
extern const GOptionEntry cli_user_options[];
const char *const *cli_get_user_modules(void);

/** --time, --alloc, and how frames are named. */
extern const GOptionEntry cli_profile_options[];
/** The values of those options, for the file `path`. */
struct hv_profile_options cli_get_profile_options(const char *path);

/** --full, --hot. */
extern const GOptionEntry cli_report_options[];
/** Prints the report that those and `cli_table_options` select, to `path` or standard output. */
[[nodiscard]] struct hv_error *cli_profile_print(const struct hv_profile *profile,
                                                 const char *path);

/* flame.c */

/** --format, --theme, --width, --scale, --title. */
extern const GOptionEntry cli_flame_options[];
/** --shares. */
extern const GOptionEntry cli_flame_comparison_options[];
/** Whether --format, or the extension of -o, selects something other than a report. */
bool cli_is_flame_requested(void);
/** Checks those options and -o. Call it before any work. */
[[nodiscard]] struct hv_error *cli_flame_check(void);
/** Writes a flame graph, or folded stacks with any wakeups in a second file, to -o or standard
 *  output. `before` may be nullptr. */
[[nodiscard]] struct hv_error *cli_flame_save(const struct hv_profile *profile,
                                              const struct hv_profile *before);

#endif
