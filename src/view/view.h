/* Internal interface of views: series of frames, their thunks, and one-line summaries. */
#ifndef HV_VIEW_VIEW_H
#define HV_VIEW_VIEW_H

#include "heap/heap.h"
#include "model/diagram.h"

#include <heapvis/view.h>

HV_DEFINE_AUTO(hv_view, hv_view_close)

struct hv_call_stack;
struct hv_identities;

/** Relates a view to the previous frames of its series. */
struct hv_view_diff_options {
    /** The series that the view joins, or nullptr. Closures keep their names, and new ones get new
     *  names. Boxes keep their `identity`, and are `changed` if they differ from the last frame. */
    struct hv_identities *identities;
    /** The last view of the same roots, or nullptr. Its expansion states are inherited. It can be
     *  closed afterwards. */
    const struct hv_view *previous;
    /** Identities of boxes in `previous`, or 0. Expanding undoes a collapse, or else shows more of
     *  what was truncated or elided there. Collapsing hides what a box points to. */
    uint64_t expand, collapse;
    /** The call stack to show, whose values are the last of the roots; or nullptr. */
    const struct hv_call_stack *call_stack;
};

/** hv_view_open(), for a frame of a series. */
[[nodiscard]] struct hv_error *hv_view_open_next(struct hv_heap *heap,
                                                 const struct hv_view_options *options,
                                                 const struct hv_view_diff_options *diff_options,
                                                 struct hv_view **out);

/** Whether the two have the same text and notes, and draw the same boxes and edges. */
bool hv_view_equal(const struct hv_view *a, const struct hv_view *b);

/** A thunk that the text or the diagram shows. */
struct hv_view_thunk {
    const char *name; /**< "t0". */
    uint64_t identity;
    hv_addr addr; /**< At the time that the view was opened. */
    bool running; /**< It is under evaluation. */
};

/** Each `struct hv_view_thunk`, in the order printed. The view owns them. */
const GArray *hv_view_get_thunks(const struct hv_view *view);

struct hv_collapsed_box {
    uint64_t identity;
    uint32_t path_hash; /**< Unlike `identity`, it is the same after frames that hid the box. */
};

/** Returns a new array with a `struct hv_collapsed_box` for each. */
GArray *hv_view_list_collapsed_boxes(const struct hv_view *view);

/** Returns a one-line summary of the closure at `addr`, truncated to `max_characters`. The caller
 *  frees it. Without `contents` it shows no character or byte of any string or buffer. It looks up
 *  names, so the heap must have been captured. */
char *hv_closure_format_summary(struct hv_reader *reader, hv_addr addr, size_t max_characters,
                                bool contents);

/** The same without a limit on characters, with the default `max_nodes`, and with every word as a
 * number. */
char *hv_closure_format_text(struct hv_reader *reader, hv_addr addr, bool contents);

#endif
