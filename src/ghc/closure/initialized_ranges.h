/* The initialized bytes of a closure. The others are padding or spare capacity: they contain stale
 * heap data, which a snapshot must not save. Without a constructor layout, and in the free
 * variables of code, padding cannot be located, and counts as initialized. */
#ifndef HV_GHC_CLOSURE_INITIALIZED_RANGES_H
#define HV_GHC_CLOSURE_INITIALIZED_RANGES_H

#include "ghc/closure/builtin_constructors.h"
#include "ghc/closure/closure.h"

typedef void hv_range_fn(void *data, hv_addr start, hv_addr end);

/** Visits ranges within `closure`, in any order; they can be empty or overlap. With all other bytes
 *  zeroed, the closure decodes and prints the same. `builtin` is hv_builtin_classify() of its info
 *  table. */
void hv_closure_visit_initialized_ranges(struct hv_reader *reader, const struct hv_closure *closure,
                                         enum hv_builtin builtin, hv_range_fn *visit, void *data);

/** If those ranges are the same for every closure with this info table, visits them as byte offsets
 *  and returns true. Otherwise it visits nothing. */
bool hv_info_visit_initialized_ranges(const struct hv_program *program, const struct hv_info *info,
                                      enum hv_builtin builtin, hv_range_fn *visit, void *data);

/** Whether `info` is a constructor whose payload is known to have padding. */
bool hv_info_has_padding(const struct hv_info *info, enum hv_builtin builtin);

/** Whether `info` is a constructor through which a Handle refers to one of its buffers. Such a
 *  buffer is an ordinary byte array, but retains the last data that was read or written. */
bool hv_info_has_io_buffer(const struct hv_info *info);
/** Returns the extent of that buffer, or an empty one if it is not in the heap. */
struct hv_extent hv_closure_find_io_buffer(struct hv_reader *reader,
                                           const struct hv_closure *owner);

#endif
