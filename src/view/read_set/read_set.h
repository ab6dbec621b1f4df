/* A view's read set: exactly the parts of a heap that the view shows. A source that contains only
 * these, and zeros elsewhere, produces the same text and diagram for the same options. */
#ifndef HV_VIEW_READ_SET_READ_SET_H
#define HV_VIEW_READ_SET_READ_SET_H

#include "heap/heap.h"
#include "target/word_set.h"

#include <heapvis/view.h>

/** An origin that the view uses. `closure` is set if hv_names_find_static() returned it; otherwise
 *  `info` and `cost_centres` are the arguments of hv_names_find_origin(), and `origin` is not set.
 */
struct hv_origin_use {
    hv_addr closure, info, cost_centres;
    const struct hv_origin *origin;
};

/** `bytes` and `contents` are disjoint; the other arrays are unordered, and can contain duplicates.
 * The memory, info records and origins are valid until the heap is next inspected or captured. */
struct hv_read_set {
    GArray *roots; /**< struct hv_root, of kind HV_ROOT_NAMED, in the requested order. */
    struct hv_word_set *words; /**< The whole words of closures that are shown. */
    GArray *bytes;             /**< struct hv_extent: the other parts that are shown. */
    /** struct hv_extent, for `hv_memory.contents`: the bytes of buffers, and at least the first
     * word of each closure that is shown, as opposed to only counted or referenced. */
    GArray *contents;
    /** struct hv_extent: closures that extend past their first page. Decoding needs the entire
     *  closure to be readable, so the parts that are not shown must read as zeros. */
    GArray *zero_filled;
    /** hv_addr: words shown as `addr`. hv_memory_find_region() must find a region for each. */
    GArray *addresses;
    GArray *closures;     /**< struct hv_closure: those whose shown payload can have padding. */
    GArray *name_sources; /**< struct hv_closure: those whose `origins` are shown. */
    GPtrArray *infos;     /**< const struct hv_info, of closures and frames, by address. */
    GArray *origins;      /**< struct hv_origin_use */
    GHashTable *bindings; /**< Owns the origins of interpreted code; or nullptr. */
    bool at_limit;        /**< The roots reach more than any view can show. */
};

/** Inspects the heap as hv_view_open() does, and fails as it does. */
[[nodiscard]] struct hv_error *hv_read_set_compute(struct hv_heap *heap,
                                                   const struct hv_view_options *options,
                                                   struct hv_read_set **out);
struct hv_read_set *hv_read_set_new(void);
/** Adds `other`, which has the same roots, no origins and no bindings, and frees it. */
void hv_read_set_absorb(struct hv_read_set *read_set, struct hv_read_set *other);
void hv_read_set_free(struct hv_read_set *read_set);
HV_DEFINE_AUTO(hv_read_set, hv_read_set_free)

#endif
