/* Constructor layouts: the label, type and location of each field of a data constructor.
 *
 * Layouts are immutable, and belong to a table (model/layout_table.h). The table has validated
 * them, so every location lies inside a payload of the outermost constructor's size, each pointer
 * of that payload belongs to a field, and nesting is at most HV_MAX_LAYOUT_DEPTH deep. Recursion
 * over a layout is therefore safe.
 *
 * Locations count from the start of the payload, which follows the header, so profiling does not
 * change them. They are absolute: the fields of an unpacked constructor have their locations in the
 * payload of the outermost one. */
#ifndef HV_MODEL_CONSTRUCTOR_LAYOUT_H
#define HV_MODEL_CONSTRUCTOR_LAYOUT_H

#include "base/base.h"

/** How bytes that are not a pointer are interpreted. They are little-endian. */
enum hv_primitive : uint8_t {
    HV_PRIMITIVE_NONE,
    HV_PRIMITIVE_INT8,
    HV_PRIMITIVE_INT16,
    HV_PRIMITIVE_INT32,
    HV_PRIMITIVE_INT64,
    HV_PRIMITIVE_WORD8,
    HV_PRIMITIVE_WORD16,
    HV_PRIMITIVE_WORD32,
    HV_PRIMITIVE_WORD64,
    HV_PRIMITIVE_FLOAT,
    HV_PRIMITIVE_DOUBLE,
    HV_PRIMITIVE_CHAR,    /**< 4 bytes. In a constructor, the rest of its word is padding. */
    HV_PRIMITIVE_ADDRESS, /**< Addr# and StablePtr#. */
    HV_PRIMITIVE_COUNT
};

enum hv_type_term_kind : uint8_t {
    HV_TYPE_TERM_UNKNOWN,     /**< A function, an existential variable, or too large a type. */
    HV_TYPE_TERM_CONSTRUCTOR, /**< `name` applied to `arguments`. */
    HV_TYPE_TERM_PARAMETER,   /**< An argument of the outermost constructor's own type. */
};

/** A type with its synonyms expanded, and without kind arguments. */
struct hv_type_term {
    enum hv_type_term_kind kind;
    uint32_t parameter_index; /**< For `data Map k a`, 0 is `k` and 1 is `a`. */
    const char *name;         /**< Qualified by its defining module: "GHC.Types.Double". */
    uint32_t argument_count;
    const struct hv_type_term *arguments;
};

enum hv_field_kind : uint8_t {
    HV_FIELD_POINTER,   /**< Payload word `pointer_index`, lifted or not. */
    HV_FIELD_PRIMITIVE, /**< A `primitive` at `byte_offset`: Int#, Double#. */
    /** The fields of `constructors[0]`. A strict Int is an unpacked I# with one primitive field,
     *  and an unboxed tuple is an unpacked "(#,#)". */
    HV_FIELD_UNPACKED,
    /** One of `constructors`, selected by the `primitive` at `byte_offset`, which counts from 1.
     *  The alternatives share locations, and the pointers that one does not use are dummies. */
    HV_FIELD_SUM,
    HV_FIELD_VOID, /**< Takes no space: State#, Proxy#. */
};

struct hv_field {
    const char *label; /**< nullptr if it has none. An operator has no parentheses. */
    enum hv_field_kind kind;
    enum hv_primitive primitive;
    uint32_t pointer_index;
    uint32_t byte_offset;
    uint32_t constructor_count;
    const struct hv_constructor_layout *constructors;

    const char *type_text; /**< As declared, unqualified: "Map Int Age". nullptr if unknown. */
    /** A newtype has no run-time representation, so the location and `type` describe what it wraps.
     *  These are the constructors that were removed, outermost first: "Age", "IORef". */
    uint32_t newtype_count;
    const char *const *newtypes;
    struct hv_type_term type;
};

struct hv_constructor_layout {
    /** As in an info table: "containers-0.6.4.1", "Data.Map.Internal", "Bin". */
    const char *package, *module, *name;
    uint32_t tag; /**< Its index among its type's constructors, from 0. */
    /** The payload: pointers, then other words. For an unpacked constructor, the payload that it
     *  would have if it were boxed. */
    uint32_t pointer_count, word_count;
    bool is_nullary; /**< Both counts are 0. The one word that its info table counts is padding. */
    bool is_infix;   /**< Declared infix, with `precedence` from 0 to 9. */
    uint8_t precedence;

    uint32_t field_count;
    const struct hv_field *fields; /**< In source order. Either all have labels, or none has. */
    /** The constructor's context, as pointer fields. An equality proof takes no space, and is not
     *  listed. */
    uint32_t dictionary_count;
    const struct hv_field *dictionaries;
};

unsigned hv_primitive_get_size_bytes(enum hv_primitive primitive);

/** The primitive of a primitive field, or the selector of a sum. A signed one is sign-extended, and
 *  any other zero-extended. */
uint64_t hv_field_read_primitive(const struct hv_field *field, const void *payload);

/** The constructor that an unpacked field or a sum holds. nullptr for any other kind, and for a sum
 *  whose selector is out of range. */
const struct hv_constructor_layout *hv_field_get_constructor(const struct hv_field *field,
                                                             const void *payload);

/** Whether `layout` describes an info table with these counts and this tag. */
bool hv_constructor_layout_matches(const struct hv_constructor_layout *layout,
                                   uint32_t pointer_count, uint32_t word_count, uint32_t tag);

/** The field that `step` names: a label, or a decimal position from 1. nullptr if there is none. */
const struct hv_field *hv_constructor_layout_find_field(const struct hv_constructor_layout *layout,
                                                        const char *step);

/** The element of `layout->fields` that contains the pointer `pointer_index`, at any depth; nullptr
 *  for a dictionary. Its position is `field - layout->fields + 1`. Linear in the layout's size. */
const struct hv_field *
hv_constructor_layout_find_pointer_field(const struct hv_constructor_layout *layout,
                                         uint32_t pointer_index);

/** The path step for that pointer: its field's label, or else its position, as a string from
 *  hv_string_intern(). nullptr for a dictionary. */
const char *hv_constructor_layout_get_pointer_label(const struct hv_constructor_layout *layout,
                                                    uint32_t pointer_index);

typedef void hv_field_fn(void *data, const struct hv_field *field);

/** Visits the dictionaries, pointers and primitives of `layout` in source order, through unpacked
 *  constructors. A sum is visited itself, for its selector, and is followed by the fields of the
 *  alternative in `payload`; of every alternative if `payload` is nullptr. */
void hv_constructor_layout_visit_leaves(const struct hv_constructor_layout *layout,
                                        const void *payload, hv_field_fn *visit, void *data);

typedef void hv_payload_range_fn(void *data, uint32_t start_byte, uint32_t end_byte);

/** Visits the bytes of an outermost constructor's payload that are not padding: all pointers, as
 *  one range, and then each primitive. `payload` is as for hv_constructor_layout_visit_leaves(). */
void hv_constructor_layout_visit_initialized_ranges(const struct hv_constructor_layout *layout,
                                                    const void *payload, hv_payload_range_fn *visit,
                                                    void *data);

/** Whether those ranges may leave out any of the payload that the info table counts. */
bool hv_constructor_layout_has_padding(const struct hv_constructor_layout *layout);

#endif
