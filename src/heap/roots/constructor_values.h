/* The values that a root such as `con:Order` denotes. */
#ifndef HV_HEAP_ROOTS_CONSTRUCTOR_VALUES_H
#define HV_HEAP_ROOTS_CONSTRUCTOR_VALUES_H

#include "heap/heap.h"

/** Returns the outermost (outermost.h) live closures and constants whose constructor is `name`, as
 *  a new reference to a read-only array of hv_addr, in order of id. `heap` must have been captured.
 *  The result is cached, since an inspection resolves its roots again after it loads layouts. */
[[nodiscard]] struct hv_error *hv_heap_get_constructor_values(const struct hv_heap *heap,
                                                              const char *name, GArray **out);

#endif
