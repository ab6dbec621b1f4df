/* Runs the statements of figure blocks in a GHCi, with the commands of the prompt. Bindings last
 * for the whole document. The first :view of a block removes the roots of earlier blocks. */
#ifndef HV_SESSION_DOCUMENT_RUNNER_H
#define HV_SESSION_DOCUMENT_RUNNER_H

#include "session/document/blocks.h"
#include "session/document/figure.h"
#include "session/ghci/export.h"
#include "session/ghci/launch.h"

#include <heapvis/document.h>

struct hv_runner;

/** Receives each :export. It can set the export's format. */
typedef struct hv_error *hv_export_handler(void *data, struct hv_export *export,
                                           const char *location);

/** Whether `text` can contain a trace, for which GHCi should `keep_update_frames`. */
bool hv_text_mentions_trace(const char *text);

/** Starts GHCi and waits until it has loaded its files. `options` must outlive the runner, and
 *  overrides those fields of `launch` that it also has. */
[[nodiscard]] struct hv_error *hv_runner_open(const struct hv_document_options *options,
                                              struct hv_launch_options launch,
                                              hv_export_handler *handle_export, void *data,
                                              struct hv_runner **out);
void hv_runner_close(struct hv_runner *runner);
HV_DEFINE_AUTO(hv_runner, hv_runner_close)

/** Runs a statement of the document `name`. Errors and notes start with "NAME:LINE". */
[[nodiscard]] struct hv_error *hv_runner_execute(struct hv_runner *runner, const char *name,
                                                 const struct hv_statement *statement);
/** Whether the current block has selected a frame since its last :export. */
bool hv_runner_has_unexported_frame(const struct hv_runner *runner);

/** The figure that `export` writes. It borrows `export`. */
struct hv_figure hv_export_get_figure(struct hv_export *export);

#endif
