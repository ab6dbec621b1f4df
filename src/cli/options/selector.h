/* --where and its shorthand options, which select the closures that a command operates on. */
#ifndef HV_CLI_OPTIONS_SELECTOR_H
#define HV_CLI_OPTIONS_SELECTOR_H

#include "cli/cli.h"

/** --where, --con, --info, --source, --string, --min-bytes. */
extern const GOptionEntry cli_selector_options[];

/** Builds the conjunction of those options and `extra`, which may be nullptr. `*out` is nullptr if
 *  there are none, and is valid until the next call. Checks the syntax, so call it before opening a
 *  heap. */
[[nodiscard]] struct hv_error *cli_build_selector(const char *extra, const char **out);

/** --static. cli_include_statics() returns its value. */
extern const GOptionEntry cli_static_options[];
bool cli_include_statics(void);

#endif
