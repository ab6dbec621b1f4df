/* The logical contents of Haskell containers: match a value, count its entries, iterate over them.
 *
 * Only the closures and their info tables are used, so this works while the target is stopped, in
 * stripped programs and in snapshots. Nothing is evaluated: an unevaluated or missing part of the
 * spine makes a result incomplete, and the result says so. Every traversal is iterative and
 * terminates on cyclic data. There is no shared state: each thread needs only its own hv_reader.
 *
 * provider.h describes how to add a container. */
#ifndef HV_GHC_CONTAINERS_CONTAINER_H
#define HV_GHC_CONTAINERS_CONTAINER_H

#include "ghc/closure/closure.h"

/** Receives a range of target memory that was read. `closure` contains the range, or is nullptr
 *  for the elements of a storable vector outside the heap. A closure is reported whole, including
 *  each indirection, except for an array: its header is one range, and the elements that were read
 *  are further ranges. A range can be reported more than once. Threads are never reported, so that
 *  their stacks stay out of partial snapshots; there, a Chan with a blocked reader is locked. */
typedef void hv_container_read_fn(void *data, const struct hv_closure *closure, hv_addr start,
                                  uint64_t size_bytes);

/** How to read containers. Only `reader` is required; its `max_array_words` does not limit the
 *  elements that are visited. */
struct hv_container_reader {
    struct hv_reader *reader;
    uint64_t max_closure_count; /**< Per call. 0 means HV_MAX_CLOSURES. */
    hv_container_read_fn *on_read;
    void *data; /**< For `on_read`. */
};

enum hv_container_shape : uint8_t {
    HV_CONTAINER_SEQUENCE, /**< Entries have a value and no key. */
    HV_CONTAINER_SET,      /**< Likewise, and their order has no meaning to the program. */
    HV_CONTAINER_MAP,      /**< Entries have a key and a value. */
};

/** The elements of an array or vector. Anything else in the array is spare capacity. */
struct hv_container_slice {
    hv_addr array;           /**< The array closure; 0 for a storable vector outside the heap. */
    hv_addr base;            /**< The address of element 0, to which `offset` is relative. */
    uint64_t offset, length; /**< In elements. */
    uint64_t capacity_bytes; /**< From `base` to the end of the array; 0 if `array` is. */
    hv_addr bounds[2];       /**< The boxed lower and upper index of an Array or UArray, or 0. */
    /** As in a PrimArray: `length` is unset, and the elements fill `capacity_bytes`. */
    bool has_implicit_length;
};

/** The payload of a constructor: that of a closure, or the part of one that an unpacked field
 *  occupies. It borrows the reader's memory. */
struct hv_container_fields {
    const uint64_t *pointers, *words;
    uint32_t pointer_count, word_count;
};

/** A constructor that a provider recognised. */
struct hv_container_node {
    unsigned role; /**< The provider's own number for it. */
    struct hv_container_fields fields;
};

struct hv_container {
    const char *name;      /**< The type: "Map", "HashMap", "Vector", "TQueue", "list". */
    const char *from_list; /**< What precedes the entries in a logical form: "Map.fromList". */
    enum hv_container_shape shape;
    bool is_mutable;
    bool has_slice;
    /** The elements are not pointers, and the heap does not record their type. To iterate, the
     *  caller sets `element_bits` to 8, 16, 32 or 64, or to 1 for a UArray of Bool. A vector of
     *  tuples is unboxed and has no slice: it can be counted, but not iterated. */
    bool is_unboxed;
    uint8_t element_bits;
    struct hv_container_slice slice;
    hv_addr addr; /**< The root constructor, past indirections; 0 if it is unpacked. */

    /* Private. */
    const struct hv_container_provider *provider;
    struct hv_container_node root;
};

/** Whether a closure with this info table can be the root of a container. This compares strings,
 *  so a whole-heap pass should ask once for each info table. */
bool hv_info_is_container(const struct hv_info *info);

/** Matches the value at `pointer`, which can be tagged or an indirection. A subtree of a map and
 *  the tail of a list are containers too. `out` is valid as long as the reader's memory is. */
[[nodiscard]] bool hv_container_match(const struct hv_container_reader *reader, hv_addr pointer,
                                      struct hv_container *out);

/** Matches an unpacked field, given its constructor's unit ("vector-0.13.2.0-HASH", "base") and
 *  key ("Data.Vector.Vector"), and its pointers and words within the enclosing closure. */
[[nodiscard]] bool hv_container_match_unpacked(const struct hv_container_reader *reader,
                                               const char *unit, const char *key,
                                               struct hv_container_fields fields,
                                               struct hv_container *out);

/** Refines `container` with the declared type of the field that holds it, such as "HashSet Int"
 *  or "Data.HashSet.Internal.HashSet Int". A newtype does not exist in the heap, so without this
 *  a HashSet is a HashMap whose values are (). Any other `type`, or nullptr, changes nothing. */
void hv_container_apply_type(struct hv_container *container, const char *type);

enum hv_container_status : uint8_t {
    HV_CONTAINER_COMPLETE,
    HV_CONTAINER_UNEVALUATED, /**< Part of the spine is a thunk. */
    HV_CONTAINER_MISSING,     /**< The source lacks part of it. */
    HV_CONTAINER_LOCKED,      /**< A thread or the collector is changing it. */
    HV_CONTAINER_CYCLIC,      /**< An infinite list. Some entries were visited more than once. */
    HV_CONTAINER_MALFORMED,   /**< It violates an invariant of its library. */
    HV_CONTAINER_UNTYPED,     /**< The elements are unboxed, and their size is not known. */
    HV_CONTAINER_TRUNCATED,   /**< By `max_closure_count`, or by the visitor. */
};

/** Completes "incomplete because ...": "part of it is unevaluated". */
const char *hv_container_status_describe(enum hv_container_status status);

struct hv_container_result {
    uint64_t entry_count; /**< Exact if `status` is HV_CONTAINER_COMPLETE; else a lower bound. */
    enum hv_container_status status; /**< The first reason that it is incomplete. */
};

/** Takes constant time where the library stores the size: Map, Set, Seq, arrays and vectors. Reads
 *  no keys or values. */
struct hv_container_result hv_container_count(const struct hv_container_reader *reader,
                                              const struct hv_container *container);

enum hv_item_kind : uint8_t {
    HV_ITEM_NONE,
    HV_ITEM_POINTER, /**< An untagged address. It can be an indirection or a thunk. */
    HV_ITEM_INT,     /**< A key of an IntMap or a member of an IntSet, as an int64_t. */
    HV_ITEM_BITS,    /**< An unboxed element of `element_bits`, zero-extended. */
};

/** A key or a value. */
struct hv_item {
    enum hv_item_kind kind;
    uint64_t word;
};

struct hv_container_entry {
    struct hv_item key, value;
    /** Unless this is HV_CONTAINER_COMPLETE, the entry is a gap: an unknown number of entries that
     *  cannot be read. It is not counted. `value` is then the thunk, or HV_ITEM_NONE. */
    enum hv_container_status gap;
};

/** Returns false to stop the iteration. */
typedef bool hv_container_entry_fn(void *data, const struct hv_container_entry *entry);

/** Visits the entries in the order of the library's `toList`, or for a queue, of reading. The
 *  result counts those for which `visit` returned true. */
struct hv_container_result hv_container_iterate(const struct hv_container_reader *reader,
                                                const struct hv_container *container,
                                                hv_container_entry_fn *visit, void *data);

#endif
