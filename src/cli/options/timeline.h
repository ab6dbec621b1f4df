/* The output of a timeline: a table, a chart or a page. */
#ifndef HV_CLI_OPTIONS_TIMELINE_H
#define HV_CLI_OPTIONS_TIMELINE_H

#include "cli/cli.h"

#include <heapvis/report.h>
#include <heapvis/timeline.h>

CLI_DEFINE_AUTO(hv_timeline, hv_timeline_free)

/** --sort, and the options of a chart. They go with cli_output_options and cli_table_options. */
extern const GOptionEntry cli_timeline_options[];

/** Checks the options and the output path, before any long-running work. */
[[nodiscard]] struct hv_error *cli_timeline_check(void);
/** Whether the output is a page, which is the only format that shows a report. */
bool cli_timeline_is_page(void);
/** Writes to -o, or to standard output. `peak_report` may be nullptr. */
[[nodiscard]] struct hv_error *cli_timeline_save(const struct hv_timeline *timeline,
                                                 const struct hv_report *peak_report);

#endif
