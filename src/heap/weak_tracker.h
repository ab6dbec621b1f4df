/* Decides, while the heap is marked, which weak pointers are live: those whose keys are. Marking
 * runs in rounds, each from what the weak pointers that the last one made live retain. */
#ifndef HV_HEAP_WEAK_TRACKER_H
#define HV_HEAP_WEAK_TRACKER_H

#include "heap/live_set.h"

struct hv_weak_tracker {
    const struct hv_live *live; /**< Its `bits` are the marks, and `weaks` receives the results. */
    uint8_t *has_key;           /**< By block: whether `dormant` has had a key in it. */
    GHashTable *live_weaks;
    GMutex lock;         /**< Guards the following fields during a round. */
    GArray *pending;     /**< hv_addr: weak pointers whose key is to be tested. */
    GHashTable *dormant; /**< From an unmarked key to a GArray of its weak pointers. */
};

struct hv_weak_tracker *hv_weak_tracker_new(const struct hv_live *live);
void hv_weak_tracker_free(struct hv_weak_tracker *tracker);
HV_DEFINE_AUTO(hv_weak_tracker, hv_weak_tracker_free)

/** Any thread can call these two. */
void hv_weak_tracker_add(struct hv_weak_tracker *tracker, hv_addr weak);
/** Reports the closures that have just been marked in the word `index` of the marks. It is needed
 *  only if their block `has_key`. */
void hv_weak_tracker_add_marks(struct hv_weak_tracker *tracker, size_t index, uint64_t marks);

/** Ends a round. Appends to `retained`, an array of pointers, each weak pointer whose key has
 *  become live, with its key, value and finalizer. */
void hv_weak_tracker_resolve(struct hv_weak_tracker *tracker, struct hv_reader *reader,
                             GArray *retained);

/** Appends a `struct hv_root` to `roots` for each weak pointer whose key is unmarked. */
void hv_weak_tracker_list_dormant(const struct hv_weak_tracker *tracker, GArray *roots);

#endif
