/* Recording a running program, for `timeline` and `report`, and the limits on a timeline. */
#ifndef HV_CLI_OPTIONS_RECORDING_H
#define HV_CLI_OPTIONS_RECORDING_H

#include "cli/options/timeline.h"

#include <heapvis/recorder.h>

CLI_DEFINE_AUTO(hv_report, hv_report_free)

/** --peak, --every, --duration, --fail-over, --fail-growth. */
extern const GOptionEntry cli_recording_options[];

/** Checks the options, before anything is launched. */
[[nodiscard]] struct hv_error *cli_recording_check(void);
/** The value of --peak, or nullptr. */
const char *cli_get_peak_path(void);
/** Whether --every or --duration was given. */
bool cli_has_schedule_option(void);
/** Whether any of cli_recording_options was given. */
bool cli_has_recording_option(void);

/** Records the command of `call`, or else the process that the source options name. `peak` may be
 *  nullptr. Sets the call's status to the command's.
 *
 *  Once the command has been launched, its failure takes precedence over the recording's: an error
 *  is then printed and not returned, and `*timeline` or `*peak` stays nullptr. */
[[nodiscard]] struct hv_error *cli_record(struct cli_call *call,
                                          const struct hv_band_options *bands,
                                          struct hv_timeline **timeline, struct hv_heap **peak);

/** Prints each limit that `timeline` exceeds, and sets the call's status unless it has one. */
void cli_check_timeline_limits(struct cli_call *call, const struct hv_timeline *timeline);

#endif
