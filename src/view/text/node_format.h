/* Node names, and the parts of a node's text that the printer and the diagram builder share. These
 * functions look up origins, so the target must have been resumed. */
#ifndef HV_VIEW_TEXT_NODE_FORMAT_H
#define HV_VIEW_TEXT_NODE_FORMAT_H

#include "base/text_format.h"
#include "view/map/map.h"

/** Each prefix has its own counter. */
enum hv_name_prefix {
    HV_NAME_PREFIX_DATA,
    HV_NAME_PREFIX_THUNK,
    HV_NAME_PREFIX_FUNCTION,
    HV_NAME_PREFIX_COUNT
};

struct hv_formatter {
    const struct hv_map *map;
    bool contents;         /**< Whether characters and bytes are shown. */
    bool numeric_words;    /**< Whether a word that can be an address is shown as a number. */
    bool omits_thread_ids; /**< A thunk under evaluation is only "running". */
    uint32_t *numbers;     /**< By node: the number in its name, from 1; or 0 if it has none yet. */
    uint32_t *buffer_numbers; /**< The same, for the buffer that a node is a slice of. */
    uint32_t counts[HV_NAME_PREFIX_COUNT];
    GHashTable *root_names; /**< How many roots have each name. */
    GArray *named;          /**< The ids of the nodes that have been shown by name, in order. */
    GHashTable *code_texts; /**< The memo of hv_formatter_get_code_text(), by node. */
    struct hv_code_text *last_code_text;   /**< Borrowed: the last that was added to that memo. */
    struct hv_expr_name_cache *expr_names; /**< nullptr until there is a code text. */
    GHashTable *source_texts;              /**< struct hv_source_text or nullptr, by path. */
    bool *was_named;                       /**< By node. */
};

struct hv_formatter *hv_formatter_new(const struct hv_map *map);
void hv_formatter_free(struct hv_formatter *formatter);
HV_DEFINE_AUTO(hv_formatter, hv_formatter_free)

/** Appends a name from the target or the user, with control characters escaped. */
void hv_append_printable(GString *out, const char *text);

enum hv_name_prefix hv_node_get_name_prefix(const struct hv_node *node);
/** Whether the node is data that takes its name from a root. */
bool hv_node_has_root_name(const struct hv_formatter *formatter, const struct hv_node *node);
/** Appends a node's name, assigning one on first use. */
void hv_append_node_name(struct hv_formatter *formatter, uint32_t id, GString *out);
/** The same for the buffer that node `id` is a slice of. That buffer is not a node. */
void hv_append_buffer_name(struct hv_formatter *formatter, uint32_t id, GString *out);

/** Returns the closure whose origin names the node, or nullptr. */
const struct hv_closure *hv_node_get_name_source(const struct hv_map *map, struct hv_node *node);
/** Sets `*is_static` if the origin is that of the closure itself, rather than of its code. */
const struct hv_origin *hv_map_find_origin(const struct hv_map *map,
                                           const struct hv_closure *closure, bool *is_static);
/** Appends the text for a node's angle brackets: "map", "running in thread 4" or, with
 *  `allow_approximate`, "near Main.go". Returns false if there is none. */
bool hv_append_node_label(const struct hv_formatter *formatter, struct hv_node *node,
                          bool allow_approximate, GString *out);

/** Appends the head of a node's text: "Just", "Array#[3]", "ByteString[6,5]", "thread 4". */
void hv_append_node_head(const struct hv_formatter *formatter, struct hv_node *node, GString *out);
/** Whether the node's words are unpacked ones, as opposed to its value or a thread's id. */
static inline bool hv_node_has_unpacked_words(const struct hv_node *node)
{
    return node->kind != HV_NODE_SCALAR && node->kind != HV_NODE_RUNNING &&
           node->kind != HV_NODE_THREAD;
}

/** Returns the Haskell type's name if there is one, or else GHC's name for the closure type. */
const char *hv_type_get_primitive_name(enum hv_type type);

/** Whether an unpacked word can be an address: it is at least 2^32, and that address is mapped. */
bool hv_map_word_is_address(const struct hv_map *map, uint64_t word);
/** Whether `term` is an Addr# that points at mapped memory. */
bool hv_map_is_address_term(const struct hv_map *map, const struct hv_term *term);
/** Appends a node's unpacked words in brackets, if it has any. Unless `numeric` is set, a possible
 *  address is printed as `addr`, so that equal heaps produce equal text. */
void hv_append_node_words(const struct hv_map *map, const struct hv_node *node, bool numeric,
                          GString *out);

/** Whether a buffer is shown as a bare string literal. */
static inline bool hv_buffer_is_literal(const struct hv_map *map,
                                        const struct hv_node_buffer *node_buffer)
{
    return map->options.logical && node_buffer->builtin;
}

/** Appends the contents of a buffer, which are `bytes`, truncated to `max_characters`. */
void hv_append_buffer_contents(const struct hv_formatter *formatter,
                               const struct hv_node_buffer *node_buffer, const char *bytes,
                               size_t max_characters, GString *out);
/** Appends a big number, or a buffer's head and contents, truncated to `max_characters`. */
void hv_append_buffer(const struct hv_formatter *formatter,
                      const struct hv_node_buffer *node_buffer, size_t max_characters,
                      GString *out);
void hv_append_scalar(const struct hv_formatter *formatter, enum hv_builtin builtin, uint64_t word,
                      GString *out);
/** Appends a number, a Char or a buffer's contents, truncated to `max_characters`. */
void hv_append_node_value(const struct hv_formatter *formatter, const struct hv_node *node,
                          size_t max_characters, GString *out);
/** Appends the string in the `count` list cells from `cell`, whose head is its slot `head_slot`,
 * truncated to `max_characters`. */
void hv_append_node_string(const struct hv_formatter *formatter, const struct hv_node *cell,
                           uint32_t head_slot, size_t count, size_t max_characters, GString *out);

/* term_printer.c */

/** Whether a function, constructor or label is an operator. */
bool hv_name_is_symbolic(const char *name);
/** Appends such a name, in parentheses if it is an operator. */
void hv_append_prefix_name(GString *out, const char *name);
/** Whether `term` is a constructor with labelled fields. */
bool hv_term_is_record(const struct hv_term *term);
/** Appends the head of a term that can have children: "Item", "(,)", "Vector[0,3]". */
void hv_append_term_head(const struct hv_map *map, const struct hv_term *term, GString *out);
/** Returns the text that follows a gap's ellipsis: "<locked>", or "". */
const char *hv_term_get_gap_label(const struct hv_term *gap);

/* printer.c */

/** Returns the text of a term of node `id` whose slots have no named targets. Each buffer and list
 * in it is truncated at about `max_characters`. */
char *hv_term_format(struct hv_formatter *formatter, uint32_t id, const struct hv_term *term,
                     size_t max_characters);

/** Returns what a thunk or function computes, without braces, as a new string; or
 *  nullptr if it has no expression. An operand is a small value, a name or a bullet. */
char *hv_node_format_expression(struct hv_formatter *formatter, uint32_t id);

/** Returns one line for each root. An unnamed root has no "NAME = " and no newline. Appends the
 * possible line breaks to `breaks`, unless it is nullptr. */
char *hv_formatter_format_roots(struct hv_formatter *formatter, GArray *breaks);
/** Repeats hv_formatter_format_roots() with the same names and every word as a number. Returns
 *  nullptr if the text would be the same. */
char *hv_formatter_print_numeric(const struct hv_formatter *formatter);
/** Returns the text of a map's only root, truncated to `max_characters` unless that is 0. */
char *hv_map_format_line(const struct hv_map *map, size_t max_characters, bool contents);

#endif
