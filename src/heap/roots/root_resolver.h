/* Resolves root specifications to closures. */
#ifndef HV_HEAP_ROOTS_ROOT_RESOLVER_H
#define HV_HEAP_ROOTS_ROOT_RESOLVER_H

#include "heap/heap.h"
#include "heap/roots/root_spec.h"

/** Looks up the bindings among `specs`, and stores each one's address in its `number`. That can be
 *  slow, so it is done before any pause. */
[[nodiscard]] struct hv_error *hv_resolve_bindings(struct hv_heap *heap, GArray *specs);

/** Sets `roots` to the values that `specs` denote. They are incomplete if it sets `needs_capture`
 * or `needs_layouts` in `status`. Remarks for the user go to `notes`. */
[[nodiscard]] struct hv_error *hv_resolve_roots(struct hv_heap *heap, struct hv_reader *reader,
                                                const GArray *specs,
                                                const struct hv_inspection *inspection,
                                                GArray *roots, struct hv_inspection_status *status,
                                                const struct hv_monitor *notes);

/** Above this many roots, copying the heap stops a process for less time than reading each root. */
uint64_t hv_get_max_roots_per_stop(const struct hv_reader *reader);

/** Adds the threads to the capture's roots, or sets `*needs_capture` if there are too many. */
[[nodiscard]] struct hv_error *hv_resolve_threads(struct hv_heap *heap, struct hv_reader *reader,
                                                  bool *needs_capture);

#endif
