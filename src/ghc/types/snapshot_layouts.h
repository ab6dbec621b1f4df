/* The constructor layouts that a snapshot carries.
 *
 * They are stored in the encoding of model/layout_table.h, with its checksum. A property
 * `info ADDRESS INDEX` gives the info pointer ADDRESS, in hexadecimal, the layout numbered INDEX.
 * Names would be ambiguous, since GHCi can redefine a constructor. Likewise `root NUMBER INDEX`
 * gives a root, numbered in hexadecimal from 0, the type of that layout's only field. */
#ifndef HV_GHC_TYPES_SNAPSHOT_LAYOUTS_H
#define HV_GHC_TYPES_SNAPSHOT_LAYOUTS_H

#include "ghc/program.h"

/** Appends to the byte array `text` the known layouts of `infos`, an array of pointers, and
 *  the known types of `roots`; nothing if there are none. The order of `infos` has no
 *  effect. */
void hv_snapshot_layouts_encode(const GPtrArray *infos, const GArray *roots, GArray *text);

/** Makes the source's `layout_text` the program's snapshot provider, and types its roots. If that
 * text is invalid, this sends `monitor` a note with the cause, and none of its layouts is used. */
void hv_program_add_snapshot_layouts(struct hv_program *program, const struct hv_monitor *monitor);

#endif
