/* Element ids in cairo's SVG. cairo uses the same ids in every file, so two figures that are
 * inlined in one HTML page would resolve each other's glyphs and clip paths. */
#ifndef HV_RENDER_CANVAS_SVG_IDS_H
#define HV_RENDER_CANVAS_SVG_IDS_H

#include "base/base.h"

/** Replaces each id, and each reference to one, with "hDIGEST-INDEX". DIGEST is a hash of the
 *  document, and INDEX counts ids in order of appearance, so equal drawings get equal ids whatever
 *  the process drew before. `svg` is cairo's output, with no text from a user in it. */
void hv_svg_rename_ids(GString *svg);

#endif
