/* Finds the bytes outside the heap that a closure's value includes: the slice of a ByteString or a
 * storable vector in C's heap or in a literal. */
#ifndef HV_EXPORT_FOREIGN_BUFFERS_H
#define HV_EXPORT_FOREIGN_BUFFERS_H

#include "ghc/closure/builtin_constructors.h"
#include "ghc/closure/closure.h"

/** Returns the fields of `info`'s layout that can refer to such bytes, or nullptr if there are
 * none: unpacked ByteStrings, and storable vectors whose element size follows from the field's
 * type. The array is opaque, and the caller frees it. */
GArray *hv_info_list_buffer_fields(const struct hv_info *info);

/** Adds to `extents` the slices of those `fields` of `closure` that are readable and outside the
 *  heap. */
void hv_closure_collect_field_buffers(struct hv_reader *reader, const struct hv_closure *closure,
                                      const GArray *fields, GArray *extents);

/** The same for a closure that is itself a buffer, as hv_builtin_has_buffer() defines it. */
void hv_closure_collect_own_buffer(struct hv_reader *reader, const struct hv_closure *closure,
                                   enum hv_builtin builtin, GArray *extents);

#endif
