#include "cli/options/census.h"
#include "cli/options/series.h"

#include <heapvis/holders.h>

#define GROUPINGS CLI_CENSUS_GROUPINGS "|holder"
static constexpr int BY_HOLDER = HV_BY_CHILDREN + 1;

static struct {
    gboolean thunks;
    char *grouping, *fail_over;
} arguments;

static const GOptionEntry options[] = {
    {"by", 0, 0, G_OPTION_ARG_FILENAME, &arguments.grouping,
     "Group closures by this (default: constructor)", GROUPINGS},
    {"thunks", 0, 0, G_OPTION_ARG_NONE, &arguments.thunks, "Compare only thunks"},
    {"fail-over", 0, 0, G_OPTION_ARG_FILENAME, &arguments.fail_over,
     "Exit with status 1 if the heap and its C allocations grew by more", "SIZE"},
    {},
};

struct census_sequence {
    GPtrArray *censuses;
    unsigned
        missing_count; /**< The number of heaps without a constructor that the selector names. */
    struct hv_error *missing_error;
};

/* A constructor that is missing from only some heaps is an ordinary change, not an error. */
static struct hv_error *run_census(struct census_sequence *sequence, struct hv_heap *heap,
                                   struct hv_census_options census, struct hv_table **out)
{
    struct hv_error *error = hv_census(heap, &census, out);
    if (!census.where || hv_error_code(error) != HV_NOT_FOUND)
        return error;
    hv_error_free(sequence->missing_error);
    sequence->missing_error = error;
    sequence->missing_count++;
    census.where = "size=0"; /* Matches nothing; a missing root still fails. */
    return hv_census(heap, &census, out);
}

static struct hv_error *add_census(struct census_sequence *sequence, const char *file,
                                   const struct hv_census_options *census)
{
    CLI_AUTO(hv_heap) heap = nullptr;
    HV_TRY(cli_series_open(file, &heap));
    struct hv_table *table = nullptr;
    struct hv_error *error = run_census(sequence, heap, *census, &table);
    if (error)
        return file ? hv_error_prefix(error, "in %s", file) : error;
    g_ptr_array_add(sequence->censuses, table);
    return nullptr;
}

static struct hv_error *collect_censuses(char **files, unsigned heap_count,
                                         const struct hv_census_options *census,
                                         GPtrArray *censuses)
{
    struct census_sequence sequence = {censuses};
    struct hv_error *error = nullptr;
    for (unsigned i = 0; i < heap_count && !error; i++)
        error = add_census(&sequence, files[i], census);
    if (!error && sequence.missing_count == heap_count)
        return sequence.missing_error;
    hv_error_free(sequence.missing_error);
    return error;
}

static struct hv_error *diff_censuses(char **files, unsigned heap_count, enum hv_census_by grouping,
                                      struct hv_table **out)
{
    if (grouping == HV_BY_INFO)
        return hv_error_new(HV_USAGE,
                            "info tables move between runs, so diff does not support --by info");
    struct hv_census_options census;
    HV_TRY(cli_make_census_options(grouping, &census));
    census.foreign = true;
    if (arguments.thunks)
        HV_TRY(cli_build_selector("thunk", &census.where));
    g_autoptr(GPtrArray) censuses = g_ptr_array_new_with_free_func((GDestroyNotify)hv_table_free);
    HV_TRY(collect_censuses(files, heap_count, &census, censuses));
    return hv_census_diff((const struct hv_table *const *)censuses->pdata, heap_count, out);
}

static struct hv_error *diff_holders(char **files, unsigned heap_count, struct hv_table **out)
{
    const char *selector;
    HV_TRY(cli_build_selector(nullptr, &selector));
    if (selector || arguments.thunks || cli_include_statics())
        return hv_error_new(HV_USAGE, "--by holder divides all the closures in the heap, so it "
                                      "does not go with a selector, --thunks or --static");
    g_autoptr(GPtrArray) series = nullptr;
    HV_TRY(cli_series_read_holders(files, heap_count, &series));
    return hv_holders_diff((const struct hv_holders *const *)series->pdata, heap_count, out);
}

static struct hv_error *run_diff(struct cli_call *call)
{
    int grouping, heap_count = call->count + cli_has_source_option();
    HV_TRY(cli_parse_choice("--by", arguments.grouping, GROUPINGS, &grouping));
    if (heap_count < 2)
        return hv_error_new(HV_USAGE, "give two or more files, oldest first, or a file and --pid");
    HV_TRY(cli_roots_check());
    int64_t limit;
    HV_TRY(cli_parse_census_limit(arguments.fail_over, &limit));

    CLI_AUTO(hv_table) table = nullptr;
    HV_TRY(grouping == BY_HOLDER ? diff_holders(call->operands, heap_count, &table)
                                 : diff_censuses(call->operands, heap_count, grouping, &table));
    HV_TRY(cli_table_print(table, CLI_CENSUS_ROWS, cli_get_output()));
    cli_check_census_limit(call, table, limit, "the heap grew by");
    return nullptr;
}

CLI_COMMAND(diff) = {
    .name = "diff",
    .group = CLI_MEMORY,
    .usage = "FILE FILE... [OPTIONS]",
    .summary = "Show what grew between heaps",
    .description =
        "Give the oldest first. With --pid or --socket, the running program comes last.\n"
        "Rows are matched by name and never by address, so the heaps may be of different\n"
        "runs and builds. With three or more, what grew at every step is ranked first.\n"
        "--by holder names the record fields, variables and threads that grew.",
    .example = "heapvis diff monday.hvs tuesday.hvs\n"
               "heapvis diff monday.hvs --pid 4242 --by holder\n"
               "heapvis diff before.hvs after.hvs --fail-over 1M",
    .options = {options, cli_static_options, cli_selector_options, cli_source_options,
                cli_root_options, cli_table_options, cli_output_options},
    .max_operands = -1,
    .run = run_diff,
};
