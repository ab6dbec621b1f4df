/* Internal interface of the diagram builder, which converts a heap map to a diagram. */
#ifndef HV_VIEW_DIAGRAM_BUILDER_H
#define HV_VIEW_DIAGRAM_BUILDER_H

#include "heap/heap.h"
#include "model/diagram.h"
#include "view/frames/frame.h"
#include "view/stack/call_stack.h"

/** The maximum length of a string, number or buffer in a cell. */
constexpr size_t HV_BOX_CHARACTERS = 40;

/** What a box represents: by `role`, a node, a root, the elision after a node, a node's
 *  buffer, or the call stack that starts at a root. */
struct hv_box_source {
    enum hv_box_role role;
    uint32_t index;
};

/** A buffer that values are slices of. */
struct hv_shared_buffer {
    uint32_t slice_count;
    uint32_t node; /**< The id of its byte array plus 1, or 0 if that is not in the map. */
    uint32_t box;  /**< Its box index plus 1, or 0. */
};

struct hv_diagram_builder {
    const struct hv_view_frame *frame;
    const struct hv_map *map;
    struct hv_formatter *formatter;
    const struct hv_heap *heap;
    struct hv_diagram *diagram;
    GArray *box_sources;  /**< struct hv_box_source, by box. */
    uint32_t *boxes;      /**< By node: the box index plus 1, or 0. */
    GHashTable *elisions; /**< From hv_map_find_elisions(). */
    GHashTable *buffers;  /**< struct hv_shared_buffer, by owner. */
    GString *text;        /**< Scratch. */
    struct hv_omissions omissions;
    uint32_t row;      /**< Of the next cell. */
    const char *label; /**< Of the next cell, or nullptr. */
    uint32_t position; /**< Of the field that the next cell belongs to, from 1; or 0. */
};

static inline GString *hv_diagram_builder_reset_text(struct hv_diagram_builder *builder)
{
    return g_string_truncate(builder->text, 0);
}

static inline struct hv_box *
hv_diagram_builder_get_current_box(const struct hv_diagram_builder *builder)
{
    return &g_array_index(builder->diagram->boxes, struct hv_box, builder->diagram->boxes->len - 1);
}

/* boxes.c */

/** Returns the index of a new box, which is filled later, in index order. */
uint32_t hv_diagram_builder_reserve_box(struct hv_diagram_builder *builder, enum hv_box_role role,
                                        uint32_t index);
/** Returns the index of a node's box, reserving one on first use. */
uint32_t hv_diagram_builder_get_box(struct hv_diagram_builder *builder, uint32_t id);

/* cells.c. These add to the last box. */

/** Adds `cell` to the current row, and returns its index. */
uint32_t hv_diagram_builder_append_cell(struct hv_diagram_builder *builder, struct hv_cell cell);
void hv_diagram_builder_add_cell(struct hv_diagram_builder *builder, enum hv_cell_kind kind,
                                 const char *text, const char *detail);
/** `edge` starts at a new pointer cell, unless its `from_cell` is HV_NO_CELL. */
void hv_diagram_builder_add_edge(struct hv_diagram_builder *builder, struct hv_diagram_edge edge);
/** Adds node `id` as an inline value if it is one, and otherwise as a pointer with `edge`. */
void hv_diagram_builder_add_value(struct hv_diagram_builder *builder, uint32_t id,
                                  struct hv_diagram_edge edge);
/** Adds the cell for a slot of node `id`: a pointer, an inline value or an ellipsis. */
void hv_diagram_builder_add_slot(struct hv_diagram_builder *builder, uint32_t id, uint32_t index);
/** Whether that cell would be an inline value that the text form shows too. */
bool hv_diagram_builder_is_inline_slot(const struct hv_diagram_builder *builder, uint32_t id,
                                       uint32_t index);
/** Adds the size and `changed` flag of such a value to the box. */
void hv_diagram_builder_account_slot(struct hv_diagram_builder *builder, uint32_t id,
                                     uint32_t index);
void hv_diagram_builder_add_ellipsis(struct hv_diagram_builder *builder);
/** Adds a cell for `count` omitted elements, unless that is 0. */
void hv_diagram_builder_add_omitted_count(struct hv_diagram_builder *builder, uint64_t count);
/** Adds all of a node's cells except its name, and accumulates their sizes. */
void hv_diagram_builder_fill_box(struct hv_diagram_builder *builder, uint32_t id);

/** Returns the buffer of an HV_NODE_BUFFER node, or nullptr. */
struct hv_shared_buffer *hv_diagram_builder_find_buffer(const struct hv_diagram_builder *builder,
                                                        const struct hv_node *node);

/** Whether a buffer's array is much larger than the buffer. */
bool hv_buffer_is_slice(const struct hv_buffer *buffer);
/** Returns "of 4,096 bytes". The caller frees it. */
char *hv_buffer_format_array_size(const struct hv_buffer *buffer);

/* stack_box.c */

/** Adds the box of the frame's call stack, whose roots start at `first_root`. */
void hv_diagram_builder_draw_stack(struct hv_diagram_builder *builder, uint32_t first_root);

/* environments.c and sharing.c. These run on the finished boxes. */

/** Elides what lies behind the nodes of a later priority, if the default limit has cut the map. */
void hv_diagram_builder_elide_environments(struct hv_diagram_builder *builder);
/** Sets `tinted` on the boxes that several roots reach. */
void hv_diagram_tint_shared_boxes(struct hv_diagram *diagram);

/* term_cells.c */

/** Whether `term` is the constructor of an MVar, IORef or TVar. */
bool hv_term_is_variable(const struct hv_term *term);
/** Returns "package:Module.Name" if `term` is a constructor, and otherwise nullptr. `term` can be
 *  nullptr. The caller frees the result. */
char *hv_term_format_description(const struct hv_term *term);

void hv_diagram_builder_fill_terms(struct hv_diagram_builder *builder, uint32_t id);

#endif
