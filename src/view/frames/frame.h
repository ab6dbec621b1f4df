/* One frame of a series: its map, its names, and each node's relation to the previous frame. */
#ifndef HV_VIEW_FRAMES_FRAME_H
#define HV_VIEW_FRAMES_FRAME_H

#include "view/frames/identity.h"

/** The low bits of a box's identity. The other bits are a node's serial. */
enum hv_box_role {
    HV_BOX_OF_NODE,
    HV_BOX_OF_ROOT,
    HV_BOX_OF_ELISION,
    HV_BOX_OF_BUFFER,
    HV_BOX_OF_STACK,
    HV_BOX_ROLE_COUNT
};

struct hv_node_attributes {
    uint32_t serial; /**< Constant across frames for a closure and for its replacement. */
    uint32_t record; /**< Its match in the previous frame, or HV_NO_RECORD. */
    struct hv_fingerprint fingerprint; /**< Set by hv_frame_diff(). */
    bool changed;
};

/** After construction, the heap must not be read through the frame's map. */
struct hv_view_frame {
    struct hv_map *map;
    struct hv_formatter *formatter;
    struct hv_node_attributes *attributes; /**< By node. */
    uint32_t serial_count;
    const struct hv_call_stack *call_stack; /**< Borrowed while the view is opened; or nullptr. */
};

/** Takes ownership of `map`. The frame is independent until hv_frame_diff() is called. */
struct hv_view_frame *hv_view_frame_new(struct hv_map *map);
void hv_view_frame_free(struct hv_view_frame *frame);

static inline uint64_t hv_view_frame_get_identity(const struct hv_view_frame *frame, uint32_t id,
                                                  enum hv_box_role role)
{
    return (uint64_t)frame->attributes[id].serial * HV_BOX_ROLE_COUNT + role;
}

/** Returns a slot's node for frame comparison. It is HV_NO_NODE if the slot is truncated or counted
 *  only, and for a bytecode slot, whose presence depends on the other nodes. */
uint32_t hv_view_frame_get_target(const struct hv_view_frame *frame, const struct hv_node *node,
                                  uint32_t slot_index);

/** Returns the expansion states for the frame after `previous`, with the boxes `expand` and
 *  `collapse` (identities, or 0) updated. */
GHashTable *hv_view_frame_make_expansions(const struct hv_view_frame *previous, uint64_t expand,
                                          uint64_t collapse);

/* boxes.c */

/** What a diagram omits. */
struct hv_omissions {
    uint64_t cells;           /**< Of lists and chains. */
    uint64_t elements;        /**< Of arrays, stacks and queues. */
    bool has_uncounted_cells; /**< Some chain has more cells than were counted. */
    bool truncated;           /**< Some pointer is not followed. */
    bool has_environments;    /**< What some thunk or function refers to is elided. */
};

/** The text must have been formatted first, because that determines the order of names. */
struct hv_diagram *hv_view_frame_build_diagram(const struct hv_view_frame *frame,
                                               const struct hv_heap *heap,
                                               struct hv_omissions *omissions);

#endif
