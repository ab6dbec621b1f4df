/* Saving a heap as a .hvs file, which hv_heap_open() reads with no program and no GHC. */
#ifndef HEAPVIS_SNAPSHOT_H
#define HEAPVIS_SNAPSHOT_H

#include <heapvis/view.h>

/** Atomically writes a snapshot to `path`, with mode 0600. "-" is standard output.
 *
 *  With no roots (NULL, or an empty array) it captures the heap, and saves all live closures and no
 *  dead ones. With roots it saves only what their text forms can show. */
HV_API HV_MUST_USE struct hv_error *hv_snapshot_save(struct hv_heap *heap, const char *const *roots,
                                                     const char *path);

/** Saves only what a view with these options shows. A `max_nodes` of 0 means no limit. The unpacked
 *  words of a closure whose layout is unknown are saved only if `raw` is set. */
HV_API HV_MUST_USE struct hv_error *hv_snapshot_save_view(struct hv_heap *heap,
                                                          const struct hv_view_options *options,
                                                          const char *path);

#endif
