/* Finds the stale heap data in a read set, which a snapshot omits.
 *
 * GHC does not clear the padding beside a field that is smaller than a word, so it contains part of
 * whatever was allocated there before. With a layout, only the padding is omitted. Without one it
 * cannot be distinguished from data, so all of the closure's non-pointer words are. */
#ifndef HV_EXPORT_REDACTION_H
#define HV_EXPORT_REDACTION_H

#include "view/read_set/read_set.h"

/** Sets `*holes` to new, disjoint extents that must not be saved: padding and, unless
 *  `keeps_unknown_words`, the non-pointer words of closures whose layout is unknown. Layouts must
 *  have been loaded.
 *
 *  Returns the set of `const struct hv_info *` whose words are holes. The caller frees it. */
GHashTable *hv_read_set_find_stale_bytes(const struct hv_read_set *read_set,
                                         const struct hv_heap *heap, bool keeps_unknown_words,
                                         GArray **holes);

#endif
