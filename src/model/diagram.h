/* A diagram is the content of a picture, without geometry. Views, retainer paths, dominators and
 * the type graph each produce one; render/ lays it out and paints it.
 *
 * The order of boxes and edges depends only on the heap's structure, never on addresses, so equal
 * heaps produce identical files. All text is valid UTF-8 without control characters. */
#ifndef HV_MODEL_DIAGRAM_H
#define HV_MODEL_DIAGRAM_H

#include "base/base.h"

#include <heapvis/picture.h>

enum hv_box_kind {
    HV_BOX_ROOT, /**< A root's name: bare text, with one edge. */
    HV_BOX_DATA,
    HV_BOX_SHARED,
    HV_BOX_THUNK,
    HV_BOX_FUNCTION,
    HV_BOX_MUTABLE,
    HV_BOX_BYTES,
    HV_BOX_RUNTIME, /**< A thread, a weak pointer and the like. */
    HV_BOX_ELIDED,  /**< Closures that were elided, truncated or missing. */
    /** A call stack, laid out as a record. A head cell starts each of its frames. */
    HV_BOX_STACK,
    HV_BOX_KIND_COUNT
};

/** How a box's cells are arranged. Row 0 is the header: the name, the head and any dictionaries. */
enum hv_box_layout : uint8_t {
    HV_BOX_LAYOUT_INLINE, /**< All cells are in row 0. */
    /** One row for each field, with `label` set on its first cell. A row without one is an elision.
     */
    HV_BOX_LAYOUT_RECORD,
    /** One row for each entry: a key cell and a value cell, or one cell that spans both columns. */
    HV_BOX_LAYOUT_TABLE,
};

enum hv_cell_kind {
    HV_CELL_NAME,      /**< The box's own name: b0, t1. */
    HV_CELL_HEAD,      /**< The constructor, or the closure type. */
    HV_CELL_VALUE,     /**< A small value, drawn inline. */
    HV_CELL_WORD,      /**< The unpacked words, in their brackets. */
    HV_CELL_POINTER,   /**< A dot, from which an edge starts. */
    HV_CELL_REFERENCE, /**< The name of box `target`, which replaces an edge to it. */
    HV_CELL_EMPTY,     /**< A mark for the empty leaf `text`, such as Tip. */
};

struct hv_cell {
    enum hv_cell_kind kind;
    const char *text;
    const char *detail;  /**< Secondary text under `text`, or nullptr. */
    const char *tooltip; /**< Or nullptr. */
    uint32_t target;
    const char *numeric_text; /**< `text` with a number for each `addr`; nullptr if it has none. */
    const char *label; /**< The field's label in the first cell of a record's row, or nullptr. */
    uint32_t row;      /**< Within a box it starts at 0, never decreases and skips no number. */
    uint32_t position; /**< Of the field that it belongs to, from 1; or 0. */
    const char *constructor;  /**< Of a value, as in `struct hv_box`; or nullptr. */
    const char *continuation; /**< The text of wrapped cells, under `text`; or nullptr. */
    bool highlighted;         /**< It matches a selector of the style. */
};

struct hv_box {
    enum hv_box_kind kind;
    uint32_t first_cell, cell_count;
    const char *name;    /**< As in the text form (t0, b1), or nullptr. */
    const char *address; /**< In root syntax, or nullptr. Printed only on request. */
    const char *source;  /**< The source location that allocated it, or nullptr. */
    uint64_t bytes;      /**< Including inline values; 0 if it has no size. */
    /** Constant across frames for the same closure, or 0. The layout uses it to keep positions
     *  stable. */
    uint64_t identity;
    bool changed; /**< Since the previous frame. */
    enum hv_box_layout layout;
    const char *constructor; /**< As in an info table, "main:Main.Order"; or nullptr. */
    const char *module;      /**< That defines its constructor or its code; or nullptr. */
    bool is_variable;        /**< An IORef, MVar or TVar, which a path looks through. */
    bool tinted;             /**< Several roots reach it. */
    bool highlighted;        /**< It matches a selector of the style. */
};

constexpr uint32_t HV_NO_CELL = UINT32_MAX;

struct hv_diagram_edge {
    uint32_t from, to;  /**< Box indexes. */
    uint32_t from_cell; /**< A pointer cell's index within its box, or HV_NO_CELL. */
    const char *label;  /**< Or nullptr. */
    bool dashed;        /**< It skips closures, or is not an ordinary pointer. */
};

/** A line of the source code that is shown above the boxes. */
struct hv_listing_line {
    uint32_t number; /**< 0 for a heading. */
    const char *text;
    uint32_t mark_start, mark_end; /**< The byte range of `text` that is highlighted. */
};

struct hv_diagram {
    GArray *boxes;   /**< struct hv_box */
    GArray *cells;   /**< struct hv_cell */
    GArray *edges;   /**< struct hv_diagram_edge */
    GArray *listing; /**< struct hv_listing_line */
    const char *title;
    const char *text;         /**< The text forms of the roots. It can contain newlines. */
    const char *numeric_text; /**< `text` with a number for each `addr`, or nullptr. */
    const char *caption;      /**< Describes what was omitted, or nullptr. */
    bool has_tints;           /**< It has several roots, so only `tinted` boxes get the tint. */
    GStringChunk *strings;
};

struct hv_diagram *hv_diagram_new(void);
/** The copy borrows the strings of `diagram`. */
struct hv_diagram *hv_diagram_copy(const struct hv_diagram *diagram);
HV_DEFINE_AUTO(hv_diagram, hv_diagram_free)

/** Returns a printable copy of `text`, owned by the diagram; nullptr for nullptr. */
const char *hv_diagram_copy_string(struct hv_diagram *diagram, const char *text);

/* These copy their strings, as hv_diagram_copy_string() does. */

/** Adds a box with no cells yet, and returns its index. */
uint32_t hv_diagram_add_box(struct hv_diagram *diagram, struct hv_box box);
/** Adds a cell to the last box, and returns its index within that box. */
uint32_t hv_diagram_add_cell(struct hv_diagram *diagram, struct hv_cell cell);
void hv_diagram_add_edge(struct hv_diagram *diagram, struct hv_diagram_edge edge);

/** For each named box with a high in-degree, replaces all incoming edges but the first with
 *  reference cells. */
void hv_diagram_replace_edges_with_references(struct hv_diagram *diagram);

/* Reading a diagram. */

static inline const struct hv_box *hv_diagram_get_box(const struct hv_diagram *diagram,
                                                      uint32_t index)
{
    return &g_array_index(diagram->boxes, struct hv_box, index);
}

static inline const struct hv_cell *hv_diagram_get_cell(const struct hv_diagram *diagram,
                                                        const struct hv_box *box, uint32_t index)
{
    return &g_array_index(diagram->cells, struct hv_cell, box->first_cell + index);
}

static inline const struct hv_diagram_edge *hv_diagram_get_edge(const struct hv_diagram *diagram,
                                                                uint32_t index)
{
    return &g_array_index(diagram->edges, struct hv_diagram_edge, index);
}

static inline struct hv_box *hv_diagram_get_mutable_box(struct hv_diagram *diagram, uint32_t index)
{
    return &g_array_index(diagram->boxes, struct hv_box, index);
}

/** `index` counts within the diagram. */
static inline struct hv_cell *hv_diagram_get_mutable_cell(struct hv_diagram *diagram,
                                                          uint32_t index)
{
    return &g_array_index(diagram->cells, struct hv_cell, index);
}

/** Compares everything except the boxes' addresses and `changed` flags. */
bool hv_diagram_equal(const struct hv_diagram *a, const struct hv_diagram *b);

bool hv_diagram_has_stack(const struct hv_diagram *diagram);

/** Returns nullptr for a pointer cell. A reference without text uses its target's name. */
const char *hv_diagram_get_cell_text(const struct hv_diagram *diagram, const struct hv_cell *cell);
/** Returns the address and size lines that `style` adds to a box, or nullptr. The caller frees the
 *  result. */
char *hv_diagram_format_annotation(const struct hv_box *box, const struct hv_style *style);
/** The index of the cell under which the annotation is drawn. */
uint32_t hv_diagram_get_annotation_cell(const struct hv_diagram *diagram, const struct hv_box *box);

#endif
