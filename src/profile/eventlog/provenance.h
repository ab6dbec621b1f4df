/* Names the bands of +RTS -hi, which are addresses of info tables, from the eventlog's provenance
 * events.
 *
 * Those events precede the samples, and can be most of a large log, while few of them name a band.
 * They are therefore spooled to a temporary file, and are searched once the bands are known. */
#ifndef HV_PROFILE_EVENTLOG_PROVENANCE_H
#define HV_PROFILE_EVENTLOG_PROVENANCE_H

#include "model/timeline.h"
#include "profile/eventlog/eventlog.h"

struct hv_provenance *hv_provenance_new(void);
void hv_provenance_free(struct hv_provenance *provenance);
HV_DEFINE_AUTO(hv_provenance, hv_provenance_free)

/** Adds the payload of an HV_EVENT_INFO_PROVENANCE. */
[[nodiscard]] struct hv_error *hv_provenance_add(struct hv_provenance *provenance,
                                                 const struct hv_cursor *payload);

/** Renames each band whose key is the address of a known info table, and sets its source. */
[[nodiscard]] struct hv_error *hv_provenance_name_bands(struct hv_provenance *provenance,
                                                        struct hv_timeline *timeline);

#endif
