/* Formats origins. Each function accepts nullptr, and returns a string that the caller frees, or
 * nullptr if nothing is known. A nearest-symbol origin is always printed as "near Main.go". */
#ifndef HV_TARGET_ORIGIN_H
#define HV_TARGET_ORIGIN_H

#include "target/records.h"

/** "map", as in t0<map>; the location if the code has no name. */
char *hv_origin_format_short(const struct hv_origin *origin);
/** "GHC.Base.map". */
char *hv_origin_format_qualified(const struct hv_origin *origin);
/** "Main.hs:12". */
char *hv_origin_format_location(const struct hv_origin *origin);
/** "Main.go (Main.hs:12)", or as much of it as is known. */
char *hv_origin_format(const struct hv_origin *origin);

/** Sets `file`, which is stored in `strings`, and the coordinates from a GHC span: "A.hs:3:1-9" or
 *  "A.hs:(3,1)-(4,9)". Any other text, such as "<no location info>", sets nothing. */
void hv_origin_set_span(struct hv_origin *origin, GStringChunk *strings, const char *span);

#endif
