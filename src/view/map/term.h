/* Terms: the contents of a node whose constructor layout is known, or that is a container.
 *
 * A node's terms form a tree, stored in prefix order. Its leaves are the node's slots, and values
 * that are not closures: unpacked fields and unboxed elements. Terms contain no padding and no
 * spare capacity. Their depth is bounded by that of a layout, so recursion over them is safe. */
#ifndef HV_VIEW_MAP_TERM_H
#define HV_VIEW_MAP_TERM_H

#include "ghc/closure/builtin_constructors.h"
#include "ghc/containers/container.h"

struct hv_constructor_layout;
struct hv_field;
struct hv_type_term;

enum hv_term_kind : uint8_t {
    HV_TERM_SLOT,        /**< The node's slot `index`. */
    HV_TERM_SCALAR,      /**< `word`, of the type `builtin`. */
    HV_TERM_ADDRESS,     /**< `word`, an Addr#. */
    HV_TERM_BUFFER,      /**< The map's buffer `index`: a Text, a ByteString or a big number. */
    HV_TERM_LITERAL,     /**< The static string `text`. */
    HV_TERM_CONSTRUCTOR, /**< `layout`, with a child for each dictionary and then each field. */
    HV_TERM_TUPLE,       /**< Also an entry of a map. */
    HV_TERM_FROM_LIST,   /**< The function `text`, applied to any bounds and an HV_TERM_ENTRIES. */
    HV_TERM_ENTRIES,     /**< The map's container `index`, with a child for each entry or gap. */
    HV_TERM_GAP, /**< Entries that are not shown, because of `status`. Its child is any thunk. */
};

struct hv_term {
    const struct hv_field *field; /**< Declares its label and type; or nullptr. */
    union {
        uint64_t word;
        uint32_t index;
        const char *text;
        const struct hv_constructor_layout *layout;
        enum hv_container_status status;
    };
    uint32_t size; /**< The number of terms in its subtree, including itself. */
    enum hv_term_kind kind;
    uint8_t builtin;
};

struct hv_term_container {
    const char *name; /**< The constructor for a slice; otherwise the type: "Map". */
    enum hv_container_shape shape;
    bool is_slice;   /**< Shown as a vector's range of its array, and not as a logical list. */
    bool is_unboxed; /**< The entries can be bytes of text, which a summary redacts. */
    bool is_mutable, is_count_exact;
    uint64_t array_size_bytes;    /**< Of the array closure that it uses, or 0. */
    uint64_t offset, entry_count; /**< Including the entries that have no term. */
};

/** The term after the subtree of `term`: its next sibling, if it has one. */
static inline const struct hv_term *hv_term_get_end(const struct hv_term *term)
{
    return term + term->size;
}

/** Returns the HV_TERM_ENTRIES of a container's term, or nullptr for any other term. */
static inline const struct hv_term *hv_term_get_entries(const struct hv_term *term)
{
    if (term->kind == HV_TERM_FROM_LIST)
        return term[1].kind == HV_TERM_ENTRIES ? term + 1 : hv_term_get_end(term + 1);
    return term->kind == HV_TERM_ENTRIES ? term : nullptr;
}

#define HV_EACH_CHILD_TERM(child, term)                                           \
    for (const struct hv_term *child = (term) + 1; child < hv_term_get_end(term); \
         child = hv_term_get_end(child))

#endif
