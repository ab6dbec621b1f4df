/* The description of a representative closure in the tables and diagrams of dominator groups and
 * retainer paths. */
#ifndef HV_ANALYSIS_COMMON_LABEL_H
#define HV_ANALYSIS_COMMON_LABEL_H

#include "analysis/common/kinds.h"
#include "model/diagram.h"

/** The constructor field that refers to a closure. */
struct hv_referring_field {
    const char *name; /**< Interned: the label, or else the position. nullptr if there is none. */
    /** It belongs to a record, and distinguishes the closure's row. Text and diagrams omit other
     *  fields, such as those of a container's nodes. */
    bool is_significant;
    bool is_inherited; /**< It refers to a mutable variable that contains the closure. */
};

/** Returns the name as text and diagrams show it, such as "sessions" or "#2", as a new string;
 *  nullptr unless `field` is significant. */
char *hv_referring_field_format(struct hv_referring_field field);

/** Returns a new string such as "sessions: `key`"; only `key` unless `field` is significant. */
char *hv_referring_field_prefix_key(struct hv_referring_field field, const char *key);

/** Returns `field` unless it is inherited, for output that also shows the variable. */
static inline struct hv_referring_field
hv_referring_field_get_direct(struct hv_referring_field field)
{
    return field.is_inherited ? (struct hv_referring_field){} : field;
}

struct hv_label {
    hv_addr addr;
    const struct hv_info *info;
    const char *key;
    const char *other_kinds;        /**< The other kinds in its group, or nullptr. */
    const char *thread;             /**< For a TSO, as in "thread 4 (worker)"; or nullptr. */
    const struct hv_origin *origin; /**< The allocation site, or nullptr. */
    const char *source; /**< The location of `origin`, as in "Main.hs:12"; or nullptr. */
};

/** Returns a label without `other_kinds`. `strings` owns its text. */
struct hv_label hv_label_make(struct hv_reader *reader, const struct hv_closure *closure,
                              GStringChunk *strings);

static constexpr unsigned HV_MAX_KEY_SET_SIZE = 3;

/** A small set of keys, such as a label's `other_kinds`. Zero-initialize it, and set
 *  `excluded_key`. */
struct hv_key_set {
    const char *excluded_key; /**< A key that is never added, or nullptr. */
    const char *keys[HV_MAX_KEY_SET_SIZE + 1];
    unsigned count;
};

/** Returns the label's key without a constructor's module prefix. */
const char *hv_label_get_short_key(const struct hv_label *label);

/** Adds `key`, which is borrowed. Returns false if the set is now full. */
bool hv_key_set_add(struct hv_key_set *set, const char *key);
/** Returns the keys separated by commas, or nullptr if the set is empty. */
const char *hv_key_set_format(const struct hv_key_set *set, GStringChunk *strings);

/** A heuristic: returns whether a qualified name starts with GHC, Data or a similar prefix. */
bool hv_module_is_library(const char *name);

/** A heuristic based on the module and package. Returns false for nullptr. */
bool hv_origin_is_user_code(const struct hv_origin *origin);

/** Appends the label's thread, other kinds and source location to `annotation`. */
void hv_label_append_annotation(const struct hv_label *label, GString *annotation);

enum hv_box_kind hv_info_get_box_kind(const struct hv_info *info);

/** Adds a box with the label's key in its first cell, and returns its index. */
uint32_t hv_label_add_box(const struct hv_label *label, const struct hv_heap *heap, uint64_t bytes,
                          struct hv_diagram *diagram);

/** Appends an item to a list whose separator is "; ". */
HV_PRINTF(2) void hv_annotation_append(GString *annotation, const char *format, ...);

/** Moves `text`, which may be nullptr, into `strings`. */
const char *hv_strings_move_into(GStringChunk *strings, char *text);

#endif
