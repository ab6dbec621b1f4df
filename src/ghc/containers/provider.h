/* What a container provider declares, and the traversal functions that it is written with.
 *
 * To add a container, add a file to this directory that defines an HV_CONTAINER_PROVIDER. The
 * linker collects the definitions, so there is no list to edit. tchan.c is the smallest example. */
#ifndef HV_GHC_CONTAINERS_PROVIDER_H
#define HV_GHC_CONTAINERS_PROVIDER_H

#include "ghc/containers/container.h"

/** The releases of a package whose source has the declarations that a provider expects. */
struct hv_container_package {
    const char *name;
    const char *versions[4]; /**< Leading components: "0.6" includes 0.6.7, and not 0.61. */
};

extern const struct hv_container_package hv_package_containers, hv_package_stm, hv_package_vector;
/** base, ghc-prim and ghc-internal. Keys omit the "Internal." of "GHC.Internal.". */
extern const struct hv_container_package hv_package_wired_in;

/** A constructor matches only if its package, key and counts all do. A table of these ends with a
 *  row of zeros. A provider reads the words only of constructors that are among its `roots`, since
 *  a partial snapshot can omit those of any other. */
struct hv_container_constructor {
    const struct hv_container_package *package;
    const char *key;
    uint32_t pointer_count, word_count;
    unsigned role;
};

/** The state of one call of hv_container_match(), hv_container_count() or hv_container_iterate().
 */
struct hv_traversal {
    const struct hv_container_reader *reader;
    hv_container_entry_fn *visit; /**< nullptr when only the count is needed. */
    void *data;
    struct hv_container_result result;
    /** Once this is set, every load fails and entries are ignored, so loops end by themselves. */
    bool is_stopped;
    uint64_t closure_count;
    struct hv_traversal_cache_entry {
        const struct hv_info *info;
        const struct hv_container_constructor *table, *constructor;
    } cache[16];
};

struct hv_container_provider {
    const char *name, *from_list;
    enum hv_container_shape shape;
    bool is_mutable;
    /** If a set is a newtype of this map, that type's `name` and `from_list`. */
    const char *set_name, *set_from_list;
    const struct hv_container_constructor *roots;

    /** Optional. Completes `container`, whose root matched, or returns false to reject it. */
    bool (*match)(struct hv_traversal *traversal, struct hv_container *container);
    /** Optional. Reads a stored size; if it returns false, the entries are counted one by one. */
    bool (*count)(struct hv_traversal *traversal, const struct hv_container *container,
                  uint64_t *out);
    /** Calls hv_traversal_add_entry() for each entry, in order. */
    void (*iterate)(struct hv_traversal *traversal, const struct hv_container *container);
};

#define HV_CONTAINER_PROVIDER(id)                                                               \
    static const struct hv_container_provider id##_provider;                                    \
    [[gnu::used,                                                                                \
      gnu::section("hv_container_providers")]] static const struct hv_container_provider *const \
        id##_entry = &id##_provider;                                                            \
    static const struct hv_container_provider id##_provider

/** The row of `table` for the constructor `key` of `unit`, or nullptr. */
const struct hv_container_constructor *
hv_container_find_constructor(const struct hv_container_constructor *table, const char *unit,
                              const char *key, uint32_t pointer_count, uint32_t word_count);

/** The info table of a nullary constructor counts a word of padding, which this leaves out. A
 *  constructor whose only field is one word looks the same, so no provider can match one. */
static inline uint32_t hv_info_get_word_count(const struct hv_info *info)
{
    return info->record.ptrs == 0 && info->record.nptrs == 1 ? 0 : info->record.nptrs;
}

static inline struct hv_container_fields hv_closure_get_fields(const struct hv_closure *closure)
{
    const uint64_t *payload = hv_closure_get_payload(closure);
    uint32_t pointer_count = closure->info->record.ptrs;
    return (struct hv_container_fields){payload, payload + pointer_count, pointer_count,
                                        hv_info_get_word_count(closure->info)};
}

/* Results. */

static inline struct hv_item hv_item_from_pointer(uint64_t pointer)
{
    return (struct hv_item){HV_ITEM_POINTER, hv_untag(pointer)};
}

void hv_traversal_add_entry(struct hv_traversal *traversal, struct hv_item key,
                            struct hv_item value);

/** Adds an entry that has no key. */
static inline void hv_traversal_add_element(struct hv_traversal *traversal, struct hv_item value)
{
    hv_traversal_add_entry(traversal, (struct hv_item){}, value);
}

/** Records that entries cannot be read here. `thunk` is 0 unless they are unevaluated. A status
 *  after which nothing further can be trusted stops the traversal. */
void hv_traversal_add_gap(struct hv_traversal *traversal, enum hv_container_status status,
                          hv_addr thunk);

/** Marks a complete traversal as malformed unless it found `stored_count` entries. */
void hv_traversal_check_count(struct hv_traversal *traversal, uint64_t stored_count);

/* Loading. Each function reports what it reads. A `peek` adds no gap if it fails; a `load` does. */

void hv_traversal_report_read(const struct hv_traversal *traversal,
                              const struct hv_closure *closure, hv_addr start, uint64_t size_bytes);

/** Decodes the closure at `pointer`, past indirections. Of an array, it reads only the header. */
[[nodiscard]] enum hv_container_status
hv_traversal_peek_closure(struct hv_traversal *traversal, uint64_t pointer, struct hv_closure *out);

/** The same, and past selector thunks whose field exists. Any other thunk is a failure. */
[[nodiscard]] enum hv_container_status
hv_traversal_peek_value(struct hv_traversal *traversal, uint64_t pointer, struct hv_closure *out);

[[nodiscard]] bool hv_traversal_load_value(struct hv_traversal *traversal, uint64_t pointer,
                                           struct hv_closure *out);

/** Whether `closure` is one of the constructors in `table`. */
[[nodiscard]] bool hv_traversal_match_node(struct hv_traversal *traversal,
                                           const struct hv_container_constructor *table,
                                           const struct hv_closure *closure,
                                           struct hv_container_node *out);

/** Loads a value that must be one of the constructors in `table`. */
[[nodiscard]] bool hv_traversal_load_node(struct hv_traversal *traversal,
                                          const struct hv_container_constructor *table,
                                          uint64_t pointer, struct hv_container_node *out);

/** Decodes the MVar# or TVar# at `pointer`, or in the MVar or TVar there. */
[[nodiscard]] enum hv_container_status
hv_traversal_peek_primitive_variable(struct hv_traversal *traversal, uint64_t pointer,
                                     struct hv_closure *out);

/** Reads the pointer that such a variable contains. `*out` is 0 for an empty MVar. */
[[nodiscard]] enum hv_container_status hv_traversal_peek_variable(struct hv_traversal *traversal,
                                                                  uint64_t pointer, uint64_t *out);

[[nodiscard]] bool hv_traversal_load_variable(struct hv_traversal *traversal, uint64_t pointer,
                                              uint64_t *out);

/* Cycles and trees. */

/** Brent's algorithm. Zero it before the first node. */
struct hv_cycle_detector {
    const void *checkpoint;
    uint64_t step_count;
};

/** Whether `node` is known to have been seen before. A cycle is detected within three times the
 *  number of distinct nodes. Nullary constructors are shared, and never count. */
static inline bool hv_cycle_detector_add(struct hv_cycle_detector *detector,
                                         const struct hv_container_node *node)
{
    if (node->fields.pointer_count + node->fields.word_count == 0)
        return false;
    if (node->fields.pointers == detector->checkpoint)
        return true;
    if (!(detector->step_count & (detector->step_count + 1)))
        detector->checkpoint = node->fields.pointers;
    detector->step_count++;
    return false;
}

/** A depth-first traversal in progress. */
struct hv_tree_cursor;

/** Adds the entries of `node` to the traversal, and pushes its children, last child first. */
typedef void hv_expand_fn(struct hv_traversal *traversal, struct hv_tree_cursor *cursor,
                          const struct hv_container_node *node, unsigned state);

struct hv_tree_type {
    const struct hv_container_constructor *nodes;
    hv_expand_fn *expand;
    bool allows_sharing; /**< Otherwise a node that occurs twice makes the tree malformed. */
};

/** Expands `root` with a `state` of 0, and then everything that is pushed, with an explicit stack.
 */
void hv_traversal_walk_tree(struct hv_traversal *traversal, const struct hv_tree_type *type,
                            const struct hv_container_node *root);

/** Schedules the subtree at `pointer`. Its expansion receives `state`, which is the provider's. */
void hv_tree_cursor_push_subtree(struct hv_tree_cursor *cursor, uint64_t pointer, unsigned state);

/** Schedules an entry of pointers. `key` is 0 if it has none. */
void hv_tree_cursor_push_entry(struct hv_tree_cursor *cursor, uint64_t key, uint64_t value);

/* Parts that several containers have. */

/** Adds the elements of the list at `pointer`. */
void hv_traversal_walk_list(struct hv_traversal *traversal, uint64_t pointer);

/** Sets the slice of `container` to all of the array at `pointer`. False if that is no array of
 *  `array_class`. */
[[nodiscard]] bool hv_container_set_array(struct hv_traversal *traversal,
                                          struct hv_container *container, uint64_t pointer,
                                          enum hv_class array_class);

/** The same for `length` elements at `offset`. Also false if the array is too short for them. */
[[nodiscard]] bool hv_container_set_slice(struct hv_traversal *traversal,
                                          struct hv_container *container, uint64_t pointer,
                                          enum hv_class array_class, uint64_t offset,
                                          uint64_t length);

/** Loads an array of pointers, and reads all of its elements. */
[[nodiscard]] bool hv_traversal_load_array(struct hv_traversal *traversal, uint64_t pointer,
                                           struct hv_span *out);

/** The `count` and `iterate` of a provider whose `match` sets a slice. */
bool hv_container_count_slice(struct hv_traversal *traversal, const struct hv_container *container,
                              uint64_t *out);
void hv_container_iterate_slice(struct hv_traversal *traversal,
                                const struct hv_container *container);

#endif
