/* The built-in table: the constructor layouts of GHC's own libraries and of a few common packages,
 * for programs whose interface files are not available.
 *
 * It has a layout only for a release whose interface files or source were checked. For any other
 * release, however close, it has none. */
#ifndef HV_GHC_TYPES_BUILTIN_LAYOUTS_H
#define HV_GHC_TYPES_BUILTIN_LAYOUTS_H

#include "ghc/types/layouts.h"

/** A provider for the program that `build` describes. `build` must outlive it. Nothing is read
 * until a lookup, which is a binary search and parses one layout. */
struct hv_layout_provider hv_builtin_layouts_make_provider(const struct hv_build *build);

#endif
