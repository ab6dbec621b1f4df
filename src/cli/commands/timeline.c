#include "cli/options/census.h"
#include "cli/options/recording.h"

#include <heapvis/profile.h>
#include <heapvis/snapshot.h>

#define GROUPINGS CLI_CENSUS_GROUPINGS "|holder"

static char *grouping_name;

static const GOptionEntry options[] = {
    {"by", 0, 0, G_OPTION_ARG_FILENAME, &grouping_name,
     "Divide a running program or snapshots by this (default: constructor)", GROUPINGS},
    {},
};

static struct hv_error *parse_band_options(struct hv_band_options *out)
{
    int grouping;
    HV_TRY(cli_parse_choice("--by", grouping_name, GROUPINGS, &grouping));
    bool by_holder = g_strcmp0(grouping_name, "holder") == 0;
    *out = HV_OPTIONS(hv_band_options, .by = by_holder ? 0 : grouping, .by_holder = by_holder);
    return nullptr;
}

/* `peak` may be nullptr. */
static struct hv_error *read_heaps(char **paths, const struct hv_band_options *bands,
                                   struct hv_timeline **timeline, struct hv_heap **peak)
{
    struct hv_heap_options heap_options;
    HV_TRY(cli_get_heap_options(paths[0], &heap_options));
    size_t peak_index;
    HV_TRY(hv_timeline_read_heaps((const char *const *)paths, &heap_options, bands, timeline,
                                  &peak_index));
    if (!peak && !cli_get_peak_path())
        return nullptr;
    heap_options.path = paths[peak_index];
    CLI_AUTO(hv_heap) heap = nullptr;
    HV_TRY(hv_heap_open(&heap_options, &heap));
    if (cli_get_peak_path())
        HV_TRY(cli_snapshot_save(heap, cli_get_peak_path()));
    if (peak)
        *peak = g_steal_pointer(&heap);
    return nullptr;
}

static struct hv_error *read_files(const struct cli_call *call, const struct hv_band_options *bands,
                                   struct hv_timeline **timeline, struct hv_heap **peak)
{
    if (*call->rest || cli_has_source_option())
        return hv_error_new(HV_USAGE, "give only one of files, --pid and a command");
    if (cli_has_schedule_option())
        return hv_error_new(HV_USAGE, "--every and --duration go with --pid or a command");
    for (char **path = call->operands; *path; path++) {
        HV_TRY(cli_check_output_is_not_input(cli_get_peak_path(), *path));
        if (call->count > 1 && g_file_test(*path, G_FILE_TEST_IS_REGULAR) &&
            !hv_profile_path_is_heap(*path))
            return hv_error_new(HV_USAGE, "%s is not a snapshot, so give it alone", *path);
    }
    if (call->count > 1 || hv_profile_path_is_heap(call->operands[0]))
        return read_heaps(call->operands, bands, timeline, peak);
    if (grouping_name || cli_get_peak_path())
        return hv_error_new(HV_USAGE, "--by and --peak need heaps: snapshots, --pid or a command; "
                                      "a .hp file or an eventlog has only its own bands");
    return hv_timeline_read(
        &HV_OPTIONS(hv_timeline_options, .path = call->operands[0], .monitor = cli_monitor),
        timeline);
}

static struct hv_error *run_timeline(struct cli_call *call)
{
    struct hv_band_options bands;
    HV_TRY(cli_timeline_check());
    HV_TRY(cli_recording_check());
    HV_TRY(parse_band_options(&bands));
    const char *default_target = g_getenv("HEAPVIS_TARGET");
    if (!call->count && !*call->rest && !cli_has_source_option() && !default_target)
        return hv_error_new(HV_USAGE, "give a file, - for standard input, --pid PID, or a command "
                                      "after --");

    CLI_AUTO(hv_timeline) timeline = nullptr;
    CLI_AUTO(hv_heap) peak = nullptr;
    struct hv_heap **peak_out = cli_timeline_is_page() ? &peak : nullptr;
    HV_TRY(call->count ? read_files(call, &bands, &timeline, peak_out)
                       : cli_record(call, &bands, &timeline, peak_out));
    if (!timeline)
        return nullptr;
    /* A recording cannot be repeated, so its page is written even without the suspects. */
    CLI_AUTO(hv_report) report = nullptr;
    CLI_AUTO(hv_error) report_error = peak ? hv_report_new(peak, nullptr, &report) : nullptr;
    HV_TRY(cli_timeline_save(timeline, report));
    HV_TRY(hv_error_prefix(g_steal_pointer(&report_error), "the page lacks the peak's suspects"));
    cli_check_timeline_limits(call, timeline);
    return nullptr;
}

CLI_COMMAND(timeline) = {
    .name = "timeline",
    .group = CLI_MEMORY,
    .usage = "[FILE... | --pid PID | -- COMMAND...] [OPTIONS]",
    .summary = "Show memory over time, and catch the peak",
    .description =
        "Records a running program, which needs no flag or rebuild, or reads a .hp file, an\n"
        "eventlog or several snapshots; - is standard input. The output is a table of bands\n"
        "with sparklines. With -o it is a stacked chart (.svg, .png, .pdf), a page (.html)\n"
        "with the peak's suspects, or the samples (.json, .csv).\n"
        "\n"
        "A command can be a script, 'cabal run' or 'stack exec'. It keeps its input and\n"
        "output, and heapvis exits with its status.",
    .example = "heapvis timeline --pid 4242 --duration 0.5 --by holder --peak peak.hvs\n"
               "heapvis timeline -o app.html -- ./app input.txt\n"
               "heapvis timeline app.hp --sort growth",
    .options = {options, cli_recording_options, cli_output_options, cli_table_options,
                cli_timeline_options, cli_source_options},
    .max_operands = -1,
    .takes_rest = true,
    .run = run_timeline,
};
