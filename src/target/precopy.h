/* Copies the regions of a running process that do not fit in memory, within a short stop.
 *
 * A disk is far too slow for the stop, so the pages are written to a spill file beforehand, while
 * the process runs. The stop then reads and hashes every page, and stages those that have changed
 * in memory: between major collections, they are few. They are written after the stop. */
#ifndef HV_TARGET_PRECOPY_H
#define HV_TARGET_PRECOPY_H

#include "target/source.h"

/** Before a stop: brings the spill file of `region` up to date over `extents`, as far as they can
 *  be read. */
[[nodiscard]] struct hv_error *hv_precopy_write(struct hv_source *source, struct hv_region *region,
                                                const GArray *extents, unsigned worker_count);

/** During a stop: stages the pages in `extents` that differ from the spill file of `region`. Fails
 *  with HV_TORN if there are too many, unless that has happened repeatedly: it then writes them. */
[[nodiscard]] struct hv_error *hv_precopy_stage_changes(struct hv_source *source,
                                                        struct hv_region *region,
                                                        const GArray *extents,
                                                        unsigned worker_count);

/** After the stop: writes the staged pages of `region`, maps its spill file, and marks the extents
 *  of the last hv_precopy_stage_changes() as present. */
[[nodiscard]] struct hv_error *hv_precopy_commit(struct hv_region *region);

void hv_staging_free(struct hv_staging *staging);

#endif
