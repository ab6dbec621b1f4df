/* Constructor layouts flattened for passes over the full heap. A leaf is a pointer, a primitive, or
 * a field that denotes a range of a buffer: an unpacked Text or ByteString, or a vector whose
 * element size is known. Padding and spare capacity belong to no leaf. */
#ifndef HV_ANALYSIS_COMMON_LEAVES_H
#define HV_ANALYSIS_COMMON_LEAVES_H

#include "ghc/types/boxed_field.h"
#include "ghc/types/vector_buffer.h"

enum hv_leaf_kind : uint8_t {
    HV_LEAF_POINTER,
    HV_LEAF_PRIMITIVE, /**< Also the selector of an unpacked sum. */
    HV_LEAF_STRING,    /**< An unpacked Text or ByteString. */
    HV_LEAF_VECTOR, /**< An unpacked vector, or the constructor itself if it is a boxed vector. */
    HV_LEAF_VECTOR_POINTER, /**< A pointer whose declared type is a vector of scalars. */
    HV_LEAF_ALTERNATIVE,    /**< Internal: it guards the leaves of one alternative of a sum. */
};

struct hv_leaf {
    enum hv_leaf_kind kind;
    enum hv_vector_kind vector_kind;
    uint8_t element_bytes; /**< Of a buffer. For a Text it is an upper bound. */
    /* The location of a primitive, of a sum's selector, or of an unpacked buffer's length. */
    uint8_t shift_bits;
    uint32_t word_index;
    uint64_t mask;
    uint32_t selector, guarded_count; /**< For HV_LEAF_ALTERNATIVE. */
    const struct hv_field *field;     /**< nullptr if the leaf is the constructor itself. */
    struct hv_boxed_constructor *box; /**< For HV_LEAF_STRING and HV_LEAF_VECTOR. */
};

/** The primitive, selector or length at the leaf's location, zero-extended. */
HV_INLINE uint64_t hv_leaf_read_bits(const struct hv_leaf *leaf, const uint64_t *payload)
{
    return payload[leaf->word_index] >> leaf->shift_bits & leaf->mask;
}

struct hv_leaf_list {
    bool has_buffers;
    uint32_t count;
    struct hv_leaf leaves[];
};

/** The leaves of each loaded info table, by index. */
struct hv_leaf_table {
    uint32_t count;
    struct hv_leaf_list *lists[];
};

/** Loads the program's pending layouts, and fails as hv_program_load_all_layouts() does. */
[[nodiscard]] struct hv_error *hv_leaf_table_new(struct hv_program *program,
                                                 struct hv_leaf_table **out);
void hv_leaf_table_free(struct hv_leaf_table *table);
HV_DEFINE_AUTO(hv_leaf_table, hv_leaf_table_free)

/** nullptr unless the constructor has a known layout with padding or a buffer. Builtin constructors
 *  (see hv_builtin_classify()) have no leaves either. */
HV_INLINE const struct hv_leaf_list *hv_leaf_table_get(const struct hv_leaf_table *table,
                                                       const struct hv_info *info)
{
    uint32_t index = info->index;
    return G_LIKELY(index < table->count) ? table->lists[index] : nullptr;
}

struct hv_leaf_cursor {
    const struct hv_leaf *next, *end;
    const uint64_t *payload;
};

/** `list` can be nullptr. */
HV_INLINE struct hv_leaf_cursor hv_leaf_cursor_make(const struct hv_leaf_list *list,
                                                    const struct hv_closure *closure)
{
    return list ? (struct hv_leaf_cursor){list->leaves, list->leaves + list->count,
                                          hv_closure_get_payload(closure)}
                : (struct hv_leaf_cursor){};
}

/** The next leaf in source order, or nullptr. It skips the unselected alternatives of sums. */
HV_INLINE const struct hv_leaf *hv_leaf_cursor_next(struct hv_leaf_cursor *cursor)
{
    while (cursor->next != cursor->end) {
        const struct hv_leaf *leaf = cursor->next++;
        if (G_LIKELY(leaf->kind != HV_LEAF_ALTERNATIVE))
            return leaf;
        if (hv_leaf_read_bits(leaf, cursor->payload) != leaf->selector)
            cursor->next += leaf->guarded_count;
    }
    return nullptr;
}

/** False for a pointer or a primitive, and for a vector that is unevaluated or malformed. */
[[nodiscard]] bool hv_leaf_decode_buffer(struct hv_reader *reader, const struct hv_leaf *leaf,
                                         const uint64_t *payload, struct hv_buffer *out);

#endif
