/* The heap map: the graph of the closures that a view shows.
 *
 * It is built breadth first while the target is stopped, so the closures nearest the roots fit the
 * node budget, and the order of nodes depends only on the heap's structure. Building reads all the
 * memory that formatting needs, and looks up no names. */
#ifndef HV_VIEW_MAP_MAP_H
#define HV_VIEW_MAP_MAP_H

#include "ghc/closure/buffer_contents.h"
#include "ghc/decompiler/decompiler.h"
#include "view/map/term.h"

#include <heapvis/view.h>

constexpr uint32_t HV_NO_NODE = UINT32_MAX;
constexpr uint32_t HV_NO_CHAIN_SLOT = UINT32_MAX;

/** The minimum number of elements of a list, string or buffer that are read. */
constexpr size_t HV_MIN_FOLLOWED_CELLS = 10000;
/** A string of up to this many characters is a small value. */
constexpr size_t HV_MAX_INLINE_STRING_LENGTH = 16;
/** The same for the bytes of a Text or ByteString in a logical view. */
constexpr size_t HV_MAX_INLINE_BUFFER_BYTES = 40;
/** The array elements that a diagram shows if `max_nodes` is not set. */
constexpr uint32_t HV_DEFAULT_ROW_CELLS = 12;

enum hv_node_kind : uint8_t {
    HV_NODE_CONSTRUCTOR,
    HV_NODE_SCALAR,
    HV_NODE_BIG_NUMBER,
    HV_NODE_CONS,
    HV_NODE_TUPLE,
    HV_NODE_DICTIONARY,
    HV_NODE_BUFFER, /**< A ByteString, a Text, a chunk of either, or a byte array. */
    HV_NODE_MUTABLE,
    HV_NODE_ARRAY,
    HV_NODE_CONTAINER, /**< A vector, or any container in a logical view. */
    HV_NODE_THUNK,
    HV_NODE_RUNNING, /**< A thunk under evaluation. Its one word is the thread's id. */
    HV_NODE_FUNCTION,
    HV_NODE_THREAD,  /**< Its words are its id and, for a root, the index of its state. */
    HV_NODE_RUNTIME, /**< Any other closure, and an indirection in a raw view. */
    HV_NODE_UNREADABLE,
    HV_NODE_COUNTED_ONLY, /**< A cell of a chain that is only counted. Its one slot is its link. */
};

enum hv_slot_kind {
    HV_SLOT_FIELD,
    HV_SLOT_WAITING,    /**< To a thread that waits on an MVar or TVar. */
    HV_SLOT_BYTECODE,   /**< From interpreted code to a node that is already in the map. */
    HV_SLOT_OVER_LIMIT, /**< Followed past the budget. The text shows an ellipsis. */
};

/** A pointer that the view shows. */
struct hv_slot {
    hv_addr pointer; /**< Untagged, with no indirection skipped. */
    uint32_t node;   /**< HV_NO_NODE if it was not followed. */
    enum hv_slot_kind kind : 2;
    uint32_t term : 29;   /**< The 1-based index of its term in the map, or 0. */
    bool is_repeated : 1; /**< The node's expression uses it more than once. */
};

/** Whether the user expanded or collapsed a box. */
enum hv_expansion_state { HV_EXPANSION_DEFAULT, HV_EXPANSION_EXPANDED, HV_EXPANSION_COLLAPSED };

/** Under the default limit, the slots of a node get only the budget that the nodes of all earlier
 *  priorities leave unused. */
enum hv_node_priority : uint8_t {
    HV_PRIORITY_DATA,
    HV_PRIORITY_NESTED_THUNK, /**< A thunk in an environment. */
    /** A function or a wide constructor in an environment: probably the state of a computation. */
    HV_PRIORITY_STATE,
};

struct hv_node {
    struct hv_closure closure;    /**< Only `addr` is set if it is unreadable. */
    const struct hv_field *field; /**< Declares its type, in terms of its parent's; or nullptr. */
    uint32_t type; /**< The memo of hv_map_infer_type(): an index from 1 in `types`, or 0. */
    uint32_t term; /**< The 1-based index of its root term, or 0. With terms, it has no words. */
    uint32_t code; /**< The 1-based index of its decompiled code in `codes`, or 0. */
    uint32_t first_slot, slot_count;
    uint32_t first_word, word_count; /**< Its unpacked words. */
    uint32_t detail;    /**< An index from 1: in `buffers`, or for a PAP or AP in `callees`. */
    uint32_t parent;    /**< The node through which it was first reached, or HV_NO_NODE. */
    uint32_t depth;     /**< 1 for a root. */
    uint32_t path_hash; /**< A hash of the path from its root; stable across collections. */
    uint32_t reference_count; /**< From slots that the text shows. */
    uint32_t over_limit_reference_count;
    uint32_t root_count; /**< How many roots point at it. */
    uint32_t chain_slot; /**< The slot to the next cell of a chain, or HV_NO_CHAIN_SLOT. */
    uint32_t root;       /**< The 1-based index of the first root that points at it, or 0. */
    enum hv_node_kind kind;
    uint8_t builtin, decode_status;
    uint8_t extra_depth; /**< The remaining depth of an expansion, which overrides the limits. */
    bool anonymous : 1;  /**< Its sharing is not significant, so it is never named. */
    bool is_sharing_hidden : 1; /**< A number or a short string in a logical view. */
    bool string : 1;            /**< A cell of an evaluated string. */
    bool has_omitted_slots : 1; /**< It has too many pointers for all to have slots. */
    bool empty : 1;             /**< An MVar with no value. */
    /** A root that is the unpacked `field` of `closure`. It is anonymous, and is not in the index
     * of addresses. */
    bool is_unpacked : 1;
    bool is_interpreted : 1; /**< It runs bytecode. */
    /** It was first reached through a thunk or function that is neither a root nor in a root's
     *  chain. */
    bool is_in_environment : 1;
    enum hv_node_priority priority : 2;
    bool collapsed : 1;
    bool over_limit : 1; /**< Past the budget: only a diagram may show it. */
};

constexpr uint32_t HV_NO_SLOT = UINT32_MAX;

/** What an HV_EXPR_OPERAND is in one node: a slot, or else a closure that is shown by its name. */
struct hv_operand {
    hv_addr addr;
    uint32_t slot;
};

struct hv_breakpoint;

struct hv_node_code {
    const struct hv_decompilation *decompilation;
    uint32_t first_operand;                 /**< In the map's `operands`. */
    const struct hv_breakpoint *breakpoint; /**< Only if it can be of use; otherwise nullptr. */
};

struct hv_node_buffer {
    struct hv_buffer buffer;
    size_t start, size;      /**< The range of the map's `contents` that was read. */
    uint64_t read_bytes;     /**< The size of that range in the target's encoding. */
    enum hv_builtin builtin; /**< HV_BUILTIN_NONE for a byte array. */
    bool missing;
    bool redacted; /**< Deliberately not read. */
};

static inline bool hv_builtin_is_big_number(enum hv_builtin builtin)
{
    return builtin == HV_BUILTIN_BIG_POSITIVE || builtin == HV_BUILTIN_BIG_NEGATIVE;
}

/** The arguments of a call of an hv_container_read_fn. `closure.info` is nullptr for no closure. */
struct hv_container_read {
    struct hv_closure closure;
    hv_addr start;
    uint64_t size_bytes;
};

struct hv_map_root {
    const char *name; /**< Interned. */
    uint32_t node;
    bool polymorphic; /**< It was a function applied to dictionaries, and `node` is the function. */
};

struct hv_map;

/** A caller's limit on the depth. `omits_children` can be nullptr. */
struct hv_map_boundary {
    bool (*omits_children)(const void *data, const struct hv_map *map, const struct hv_node *node);
    const void *data;
};

struct hv_map_options {
    size_t max_nodes, depth; /**< As in `struct hv_view_options`. */
    bool raw, numeric_words;
    bool logical;
    /** The caller loads pending layouts and builds the map again, so stop soon after meeting one.
     */
    bool is_repeated_for_layouts;
    bool terse;             /**< Read only a prefix of each string or buffer, for tables. */
    bool follow_chains;     /**< Follow truncated chains past the budget, for a diagram. */
    bool omit_stacks;       /**< Omit the stack of a thread that is a root. */
    GHashTable *expansions; /**< `enum hv_expansion_state` by path hash, or nullptr. Referenced. */
    const char *source_directory; /**< Interned; or nullptr. */
    struct hv_map_boundary boundary;
};

struct hv_map {
    struct hv_program *program;
    struct hv_map_options options; /**< With `max_nodes` filled in. */
    bool has_default_limit;        /**< `max_nodes` was not set. */
    GArray *roots;                 /**< struct hv_map_root */
    GArray *nodes;                 /**< struct hv_node */
    GArray *slots;                 /**< struct hv_slot */
    GArray *words;                 /**< uint64_t */
    GArray *buffers;               /**< struct hv_node_buffer */
    GArray *terms;                 /**< struct hv_term */
    GArray *containers;            /**< struct hv_term_container */
    GArray *container_reads;       /**< struct hv_container_read */
    GPtrArray *types;              /**< struct hv_type_term, in `allocations`. */
    GPtrArray *allocations;        /**< Inferred types and fields. */
    GString *contents;
    GArray *callees;      /**< struct hv_closure: functions that are shown only by their name. */
    GArray *referenced;   /**< hv_addr: closures that were read but are not nodes. */
    GHashTable *linked;   /**< The addresses that hv_linker_resolve() read. */
    GHashTable *bindings; /**< The struct hv_origin of interpreted closures, by address. */
    GArray *codes;        /**< struct hv_node_code */
    GArray *operands;     /**< struct hv_operand */
    GPtrArray *decompilations; /**< Each is shared by the nodes that run one BCO. */
    GPtrArray *thread_states;  /**< Of the threads that are roots. */
    unsigned truncations;      /**< enum hv_cut */
    bool has_decode_error;
    bool needs_layouts; /**< The layout of some constructor in it is pending. */
    /** With `is_repeated_for_layouts`: the set of info tables whose layout is pending, but which
     * appear to have no fields. They do not set `needs_layouts`. */
    GHashTable *assumed_nullary;
    /** The first constructor with fields that is shown without a layout, or nullptr. */
    const struct hv_info *untyped_info;
};

typedef void hv_on_map_fn(void *data, struct hv_reader *reader, const GArray *roots,
                          const struct hv_map *map);

/** Maps the closures reachable from `roots`, an array of `struct hv_root`. The map is valid as long
 *  as the reader's memory is. */
struct hv_map *hv_map_build(struct hv_reader *reader, const GArray *roots,
                            const struct hv_map_options *options);
/** Maps the roots in `options`, with a live process stopped. `on_map`, if not nullptr, is called
 *  for the map of each attempt, while the heap is still readable. */
[[nodiscard]] struct hv_error *hv_map_inspect(struct hv_heap *heap,
                                              const struct hv_view_options *options,
                                              GHashTable *expansions, hv_on_map_fn *on_map,
                                              void *data, struct hv_map **out);
/** For more nodes than this, copying a process's whole heap is faster than fetching their pages. */
size_t hv_map_get_max_fetched_node_count(const struct hv_reader *reader);
/** Maps one root, which has no name. */
struct hv_map *hv_map_build_one(struct hv_reader *reader, hv_addr addr,
                                const struct hv_map_options *options);
void hv_map_free(struct hv_map *map);
HV_DEFINE_AUTO(hv_map, hv_map_free)

/** Pointers to nodes and slots are invalidated when the map grows. */
static inline struct hv_node *hv_map_get_node(const struct hv_map *map, uint32_t id)
{
    return &g_array_index(map->nodes, struct hv_node, id);
}

static inline struct hv_slot *hv_map_get_slot(const struct hv_map *map, const struct hv_node *node,
                                              uint32_t index)
{
    return &g_array_index(map->slots, struct hv_slot, node->first_slot + index);
}

static inline uint64_t hv_map_get_word(const struct hv_map *map, const struct hv_node *node,
                                       uint32_t index)
{
    return g_array_index(map->words, uint64_t, node->first_word + index);
}

static inline struct hv_node_buffer *hv_map_get_buffer(const struct hv_map *map,
                                                       const struct hv_node *node)
{
    return &g_array_index(map->buffers, struct hv_node_buffer, node->detail - 1);
}

/** Returns the node's root term, or nullptr. */
static inline const struct hv_term *hv_map_get_term(const struct hv_map *map,
                                                    const struct hv_node *node)
{
    return node->term ? &g_array_index(map->terms, struct hv_term, node->term - 1) : nullptr;
}

static inline const struct hv_node_buffer *hv_map_get_term_buffer(const struct hv_map *map,
                                                                  const struct hv_term *term)
{
    return &g_array_index(map->buffers, struct hv_node_buffer, term->index);
}

static inline const struct hv_term_container *hv_map_get_container(const struct hv_map *map,
                                                                   const struct hv_term *term)
{
    return &g_array_index(map->containers, struct hv_term_container, term->index);
}

/** The closure whose code a thunk or function runs: its own, or else its callee. */
static inline struct hv_closure *hv_map_get_code(const struct hv_map *map, struct hv_node *node)
{
    return node->detail ? &g_array_index(map->callees, struct hv_closure, node->detail - 1)
                        : &node->closure;
}

/** Returns the node's decompiled code, or nullptr. */
static inline const struct hv_node_code *hv_map_get_node_code(const struct hv_map *map,
                                                              const struct hv_node *node)
{
    return node->code ? &g_array_index(map->codes, struct hv_node_code, node->code - 1) : nullptr;
}

/** Whether a slot of `parent` shows `target` as a plain number or character, and never by name. */
static inline bool hv_node_is_literal_operand(const struct hv_node *parent,
                                              const struct hv_node *target)
{
    return parent->code && (target->kind == HV_NODE_SCALAR || target->kind == HV_NODE_BIG_NUMBER);
}

static inline bool hv_node_has_environment(const struct hv_node *node)
{
    return node->kind == HV_NODE_THUNK || node->kind == HV_NODE_FUNCTION;
}

/** Counts the slots that point at the node, including those past the budget. */
static inline uint32_t hv_node_count_pointers(const struct hv_node *node)
{
    return node->reference_count + node->over_limit_reference_count;
}

static inline bool hv_node_shows_sharing(const struct hv_node *node)
{
    return !node->anonymous && !node->is_sharing_hidden;
}

/** Whether several heap pointers refer to the node. Roots do not count. */
static inline bool hv_node_is_shared(const struct hv_node *node)
{
    return hv_node_shows_sharing(node) && hv_node_count_pointers(node) > 1;
}

/** Whether a diagram has several edges into the node, those from roots included. It then has a name
 *  and a box of its own. */
static inline bool hv_node_is_join(const struct hv_node *node)
{
    return hv_node_shows_sharing(node) && node->kind != HV_NODE_COUNTED_ONLY &&
           hv_node_count_pointers(node) + node->root_count > 1;
}

/** Whether the node has a variable number of slots, as an array or a stack does. */
static inline bool hv_node_is_row(const struct hv_node *node)
{
    return node->kind == HV_NODE_ARRAY || node->kind == HV_NODE_RUNTIME || node->has_omitted_slots;
}

/** The number of slots that a diagram draws, in addition to those that point at shared nodes. */
static inline uint32_t hv_map_get_row_length(const struct hv_map *map, const struct hv_node *node)
{
    if (!map->has_default_limit || node->extra_depth)
        return node->slot_count;
    if (node->kind == HV_NODE_CONTAINER) /* A key and a value for each entry. */
        return MIN(node->slot_count, 2 * HV_DEFAULT_ROW_CELLS);
    return hv_node_is_row(node) ? MIN(node->slot_count, HV_DEFAULT_ROW_CELLS) : node->slot_count;
}

static inline bool hv_map_is_in_heap(const struct hv_map *map, hv_addr addr)
{
    return hv_memory_is_in_heap(map->program->source->memory, addr);
}

uint32_t hv_map_hash_root_path(const char *name);

/** Visits the pointers and primitives of a node that `is_unpacked`. */
void hv_node_visit_field_leaves(const struct hv_node *node,
                                void (*visit)(void *data, const struct hv_field *leaf), void *data);

/** Returns the index of the closure word that contains a slot's pointer, or 0 if there is none. */
uint64_t hv_map_find_slot_word(const struct hv_map *map, const struct hv_node *node,
                               uint32_t index);

#endif
