/* Compares a frame with the previous one: which closures keep their names, which boxes keep their
 * positions, and which have changed. */
#ifndef HV_VIEW_FRAMES_FRAME_DIFF_H
#define HV_VIEW_FRAMES_FRAME_DIFF_H

#include "view/frames/frame.h"

/** Sets the node attributes of `frame`, and the names that it inherits. `identities` must have been
 *  located while the frame's map was built. Without `has_same_roots`, roots are not matched by
 *  name, and a new root is not a change. */
void hv_frame_diff(struct hv_view_frame *frame, const struct hv_identities *identities,
                   bool has_same_roots);

#endif
