/* Runs the layout program. */
#ifndef HV_RENDER_LAYOUT_RUN_H
#define HV_RENDER_LAYOUT_RUN_H

#include "base/base.h"
#include "render/layout/protocol.h"

struct hv_layout_reply {
    GMappedFile *file; /**< Owns the memory of the other fields. */
    const struct hv_layout_position *positions;
    const uint32_t *first_waypoints;
    const struct hv_layout_waypoint *waypoints;
    uint32_t waypoint_count;
};

/** Lays out `nodes` (not empty) and `edges`, arrays of the protocol's structs. Release the reply's
 *  `file` with g_mapped_file_unref(). */
[[nodiscard]] struct hv_error *hv_layout_run(const GArray *nodes, const GArray *edges,
                                             struct hv_layout_reply *out);

#endif
