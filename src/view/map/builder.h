/* Internal interface of the heap map builder. */
#ifndef HV_VIEW_MAP_BUILDER_H
#define HV_VIEW_MAP_BUILDER_H

#include "model/constructor_layout.h"
#include "view/map/map.h"
#include "view/map/node_index.h"

/** The length of a string, buffer or number that is read even if the shared budget is used up. */
constexpr size_t HV_MIN_READ_LENGTH = 256;

struct hv_info_class {
    uint8_t builtin;
    bool is_container, is_initialized;
};

struct hv_map_builder {
    struct hv_map *map;
    struct hv_reader *reader;
    uint64_t previous_max_array_words; /**< Of `reader`. */
    struct hv_node_index *ids;
    GArray *info_classes;             /**< struct hv_info_class, by the index of the info table. */
    GHashTable *boxed_infos;          /**< The cache of fields.c, by layout. */
    struct hv_node_index *unfinished; /**< List cells known not to start an evaluated string. */
    GHashTable *decompilations;       /**< The cache of operands.c. */
    GHashTable *linker_index;         /**< From hv_linker_index_bindings(), on first use. */
    struct hv_char_cursor chars;
    size_t remaining_nodes;           /**< How many more nodes may be added. */
    size_t remaining_expansion_nodes; /**< The same, for expansions. */
    size_t max_read_length; /**< How many cells of a string, or bytes of a buffer, to read. */
    /** The remaining budgets that all long strings, buffers and numbers share. */
    size_t string_cells, buffer_bytes, number_bytes;
    size_t entry_budget;     /**< The same for the entries of all containers. */
    uint32_t expanded_count; /**< The slots of nodes with lower ids have been followed. */
    enum hv_node_priority last_priority; /**< Nodes of a later priority are not expanded yet. */
    bool over_limit;                     /**< All further nodes are for the diagram only. */
};

/* map.c */

struct hv_map_builder *hv_map_builder_new(struct hv_reader *reader,
                                          const struct hv_map_options *options);
/** Frees the builder, and returns its map. */
struct hv_map *hv_map_builder_finish(struct hv_map_builder *builder);
/** Adds a root and its node, and follows no slot. */
void hv_map_builder_add_root(struct hv_map_builder *builder, const struct hv_root *requested);
/** Adds a node to which no slot points, even if the map has that closure. It follows no slot.
 *  `parent` can be HV_NO_NODE. */
uint32_t hv_map_builder_add_isolated_node(struct hv_map_builder *builder,
                                          const struct hv_closure *closure, uint32_t parent);
/** Removes all roots and nodes. Only isolated nodes can be added afterwards. */
void hv_map_clear_nodes(struct hv_map *map);

/** Loads the closure at `pointer`, skipping indirections unless the view is raw. */
enum hv_decode_status hv_map_builder_load(const struct hv_map_builder *builder, hv_addr pointer,
                                          struct hv_closure *out);
/** False for a closure of which a partial snapshot saved only the header: see
 * view/read_set/read_set.h. */
bool hv_map_builder_is_complete(const struct hv_map_builder *builder, hv_addr addr);
uint32_t hv_map_builder_find(const struct hv_map_builder *builder, hv_addr addr);
/** Points a slot at a new HV_NODE_COUNTED_ONLY node, and returns its id. */
uint32_t hv_map_builder_add_counted_node(struct hv_map_builder *builder, uint32_t parent,
                                         uint32_t index, const struct hv_closure *closure);
/** Follows a node's remaining slots transitively, adding at most `budget` nodes. */
void hv_map_builder_expand_from(struct hv_map_builder *builder, uint32_t id, size_t budget);

/* decode_node.c */

/** Memoized hv_builtin_classify(). Always HV_BUILTIN_NONE in a raw view. */
enum hv_builtin hv_map_builder_get_builtin(struct hv_map_builder *builder,
                                           const struct hv_info *info);
/** Whether the closure is drawn inline, in a cell of its parent's box. */
bool hv_map_builder_is_small(struct hv_map_builder *builder, const struct hv_closure *closure);
/** Whether the node of each closure with this info table has a slot for every pointer, and shows
 *  every other payload word as a number. Only those of code can have padding. */
bool hv_map_builder_is_plain(struct hv_map_builder *builder, const struct hv_info *info);
/** Whether the closure is a Handle, whose slots are not followed if its root is a thread. */
bool hv_map_is_collapsible_handle(const struct hv_map *map, const struct hv_closure *closure);
/** Records a closure that was read but is not a node. */
void hv_map_builder_record_reference(struct hv_map_builder *builder, uint64_t pointer);
/** Sets a new node's kind, and adds its words and its slots, which are not yet followed. */
void hv_map_builder_decode_node(struct hv_map_builder *builder, struct hv_node *node);

/** Reads the buffer of `closure`, which is `node` or a boxed copy of one of its fields, into a new
 *  last element of the map's `buffers`. Returns false if it is malformed or too large a number. */
[[nodiscard]] bool hv_map_builder_read_buffer(struct hv_map_builder *builder,
                                              const struct hv_node *node,
                                              const struct hv_closure *closure,
                                              enum hv_builtin builtin);
void hv_map_record_truncation(struct hv_map *map, const struct hv_node *node, enum hv_cut reason);
/** The limit on the elements of an array, a stack, a queue or a container. */
size_t hv_map_get_max_slot_count(const struct hv_map *map, const struct hv_node *node);

/* fields.c. These append terms, and the slots of `node`, which must be the last in the map. */

/** Appends a term, and returns its index. If it gets children, hv_map_close_term() follows them. */
uint32_t hv_map_open_term(struct hv_map *map, struct hv_term term);
void hv_map_close_term(struct hv_map *map, uint32_t index);
void hv_map_add_slot_term(struct hv_map *map, struct hv_node *node, uint64_t pointer,
                          const struct hv_field *field);
/** Appends the term of a field, at any depth, of the node's constructor. */
void hv_map_builder_add_field(struct hv_map_builder *builder, struct hv_node *node,
                              const struct hv_field *field);
/** Whether every field, at any depth, is shown as a pointer or a number. */
bool hv_map_builder_has_plain_fields(struct hv_map_builder *builder,
                                     const struct hv_constructor_layout *layout);
/** Appends the term of the node's constructor. Returns false if its layout is unknown. */
[[nodiscard]] bool hv_map_builder_add_fields(struct hv_map_builder *builder, struct hv_node *node);

/* containers.c */

/** False if the map shows every container with this info table by its structure. */
bool hv_map_shows_entries(const struct hv_map *map, const struct hv_info *container);
/** Appends the term of `closure`, which is `node` or a boxed copy of its unpacked `field`. Returns
 *  false, and adds nothing, unless the view shows it as a container. */
[[nodiscard]] bool hv_map_builder_add_container(struct hv_map_builder *builder,
                                                struct hv_node *node,
                                                const struct hv_closure *closure,
                                                const struct hv_field *field);

/* type_inference.c. The map owns the results. */

/** The `field` of a node that is the tail of a list cell. */
extern const struct hv_field hv_list_tail_field;
/** Returns the field that declares the type of a slot's target, or nullptr. */
const struct hv_field *hv_map_get_slot_field(const struct hv_map *map, const struct hv_node *node,
                                             uint32_t index);
/** Returns the type of the node's `field`, or of the node if that is nullptr. Any part of the
 * result can be HV_TYPE_TERM_UNKNOWN. */
const struct hv_type_term *hv_map_infer_type(struct hv_map *map, struct hv_node *node,
                                             const struct hv_field *field);
/** Returns a field that only declares `type`; nullptr if that is. */
const struct hv_field *hv_map_make_field(struct hv_map *map, const struct hv_type_term *type);
/** Declares the elements of the container in `field`, or of the node itself if that is nullptr. */
const struct hv_field *hv_map_make_element_field(struct hv_map *map, const struct hv_field *field);
/** Likewise declares the vector of component `index` in an unboxed vector of tuples; or returns
 * nullptr. */
const struct hv_field *hv_map_make_component_field(struct hv_map *map, struct hv_node *node,
                                                   const struct hv_field *field, uint32_t index);

/* interpreted.c */

/** If `closure` only applies an interpreted function to dictionaries, replaces it with that
 *  function and returns true. */
bool hv_map_builder_strip_dictionaries(struct hv_map_builder *builder, struct hv_closure *closure);
/** Whether the closure at `addr` is an interpreted binding. If so, adds it to `bindings`. */
bool hv_map_builder_read_binding(struct hv_map_builder *builder, hv_addr addr);
/** Adds the HV_SLOT_BYTECODE slots, and replaces each bytecode callee with its name source. */
void hv_map_builder_read_bytecode(struct hv_map_builder *builder);

/* operands.c */

/** Gives a node that is `bco`, or applies it, its code and a slot for each operand that has no
 *  name. Returns false, and adds nothing, if the node is not shown as an expression. */
bool hv_map_builder_add_code(struct hv_map_builder *builder, struct hv_node *node,
                             const struct hv_closure *bco);

/* chain.c */

/** Sets each node's `chain_slot`, and follows truncated chains to their ends. */
void hv_map_builder_follow_chains(struct hv_map_builder *builder);

#endif
