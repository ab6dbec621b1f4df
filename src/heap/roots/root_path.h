/* Applies a root's path to the closures that its base denotes. */
#ifndef HV_HEAP_ROOTS_ROOT_PATH_H
#define HV_HEAP_ROOTS_ROOT_PATH_H

#include "heap/heap.h"
#include "heap/roots/root_spec.h"

struct hv_root_path {
    const struct hv_root_spec *spec;
    /** The steps that remain: `spec->path`, or less for a snapshot made from a prefix of it, or
     *  nullptr for one made from all of it. */
    const char *steps;
    GArray *roots; /**< struct hv_root. Those from `first_index` on are the base's. */
    unsigned first_index;
    bool accepts_fields; /**< As in `struct hv_inspection`. */
    const struct hv_monitor *notes;
};

/** Replaces each of the base's roots with the end of the path. A root to which the path does not
 *  apply is dropped with a note; if that is true of all, this fails with HV_NOT_FOUND. It sets
 *  `status->needs_layouts` instead if a step needs a pending layout. */
[[nodiscard]] struct hv_error *hv_root_path_follow(struct hv_heap *heap, struct hv_reader *reader,
                                                   const struct hv_root_path *path,
                                                   struct hv_inspection_status *status);

/** Sets the `field` and `type` of a root that was read from a snapshot, from its `number`. */
void hv_root_restore_field(struct hv_reader *reader, struct hv_root *root);

#endif
