/* The read set of a view that has no limits, in memory of a few bits for each word of the heap.
 *
 * Such a view shows everything that its roots reach, and most closures look the same wherever they
 * are. So no map of the whole view is needed. The walk keeps plain closures whole, and decodes each
 * other closure as a node without neighbours. */
#ifndef HV_VIEW_READ_SET_WALK_H
#define HV_VIEW_READ_SET_WALK_H

#include "view/read_set/read_set.h"

/** Sets `*out` to a read set whose `name_sources` have no origins yet; or to nullptr if how some
 *  closure is shown depends on the path to it: it is interpreted code, an unboxed vector whose
 *  type an ancestor declares, or a Handle when only some roots are threads. Of `options`, it uses
 * `roots` and `raw`. */
[[nodiscard]] struct hv_error *hv_read_set_walk(struct hv_heap *heap,
                                                const struct hv_view_options *options,
                                                struct hv_read_set **out);

#endif
