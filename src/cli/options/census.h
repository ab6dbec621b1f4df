/* The options that census, thunks and diff share. */
#ifndef HV_CLI_OPTIONS_CENSUS_H
#define HV_CLI_OPTIONS_CENSUS_H

#include "cli/options/selector.h"

#include <heapvis/census.h>

constexpr size_t CLI_CENSUS_ROWS = 20;

/** --by. */
extern const GOptionEntry cli_census_options[];

/** Validates --by and the selector, and fills `out` from them, --static and --root. */
[[nodiscard]] struct hv_error *cli_get_census_options(struct hv_census_options *out);

/** The values of --by, in the order of `enum hv_census_by`. */
#define CLI_CENSUS_GROUPINGS "constructor|type|module|package|source|generation|info|children"
/** Like cli_get_census_options(), for a command with its own --by. */
[[nodiscard]] struct hv_error *cli_make_census_options(enum hv_census_by grouping,
                                                       struct hv_census_options *out);

/** Parses the size of --fail-over. If `text` is nullptr there is no limit. */
[[nodiscard]] struct hv_error *cli_parse_census_limit(const char *text, int64_t *out);

/** If `bytes` exceeds `limit`, prints a message and sets the exit status. `message_prefix` is as in
 *  "the heap grew by". */
void cli_check_limit(struct cli_call *call, int64_t bytes, int64_t limit,
                     const char *message_prefix);
/** The same for the sum of the table's fields "bytes", "foreign_bytes" and "compact_unused". */
void cli_check_census_limit(struct cli_call *call, const struct hv_table *table, int64_t limit,
                            const char *message_prefix);

#endif
