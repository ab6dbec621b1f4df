#include "cli/options/census.h"

#include <inttypes.h>

static char *grouping_name;

const GOptionEntry cli_census_options[] = {
    {"by", 0, 0, G_OPTION_ARG_FILENAME, &grouping_name,
     "Group closures by this (default: constructor)", CLI_CENSUS_GROUPINGS},
    {},
};

struct hv_error *cli_get_census_options(struct hv_census_options *out)
{
    int grouping;
    HV_TRY(cli_parse_choice("--by", grouping_name, CLI_CENSUS_GROUPINGS, &grouping));
    return cli_make_census_options(grouping, out);
}

struct hv_error *cli_make_census_options(enum hv_census_by grouping, struct hv_census_options *out)
{
    *out = HV_OPTIONS(hv_census_options, .roots = cli_get_roots(), .statics = cli_include_statics(),
                      .by = grouping);
    return cli_build_selector(nullptr, &out->where);
}

struct hv_error *cli_parse_census_limit(const char *text, int64_t *out)
{
    uint64_t limit = INT64_MAX;
    if (text)
        HV_TRY(cli_parse_size("--fail-over", text, &limit));
    *out = (int64_t)limit;
    return nullptr;
}

void cli_check_limit(struct cli_call *call, int64_t bytes, int64_t limit,
                     const char *message_prefix)
{
    if (bytes <= limit)
        return;
    fflush(stdout);
    cli_print_note("%s %" PRId64 " bytes, which is over the limit of %" PRId64, message_prefix,
                   bytes, limit);
    call->status = CLI_OVER_LIMIT;
}

void cli_check_census_limit(struct cli_call *call, const struct hv_table *table, int64_t limit,
                            const char *message_prefix)
{
    static const char *const fields[] = {"bytes", "foreign_bytes", "compact_unused"};
    int64_t total_bytes = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        const union hv_value *field = hv_table_field(table, fields[i]);
        total_bytes += field ? field->number : 0;
    }
    cli_check_limit(call, total_bytes, limit, message_prefix);
}
