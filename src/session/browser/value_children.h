/* The children of a value, by index: its fields, entries or pointers, or the lines of a byte
 * array's hex dump. Those of a mutable variable are the children of its contents. */
#ifndef HV_SESSION_BROWSER_VALUE_CHILDREN_H
#define HV_SESSION_BROWSER_VALUE_CHILDREN_H

#include "session/browser/value.h"

struct hv_named_value {
    struct hv_path_value value; /**< Its closure has no `info` if it is missing or unboxed. */
    const char *path, *name;
    const char *field_steps; /**< For an unpacked field, the steps from its closure: "/2/1". */
};

enum hv_children_kind : uint8_t {
    HV_CHILDREN_FIELDS,
    HV_CHILDREN_ENTRIES,
    HV_CHILDREN_POINTERS,
    HV_CHILDREN_BYTES,
};

/** It points into itself, so it must not be copied. */
struct hv_value_children {
    const struct hv_browser_capture *capture;
    struct hv_named_value parent; /**< Past any mutable variable. */
    size_t count;
    enum hv_container_status status; /**< Of a container. */

    /* Private. */
    enum hv_children_kind kind;
    const struct hv_constructor_layout *layout;
    struct hv_container container;
    uint64_t container_words[HV_MAX_BOXED_WORDS];
    enum hv_builtin element_type;
    GArray *entries;  /**< Those that have been read so far, or nullptr. */
    GArray *pointers; /**< nullptr for an array, whose pointers are read in place. */
};

void hv_value_children_init(struct hv_value_children *children,
                            const struct hv_browser_capture *capture, struct hv_named_value parent);
void hv_value_children_clear(struct hv_value_children *children);

/** Returns the child without its names, which is many times as fast. */
struct hv_path_value hv_value_children_get_value(struct hv_value_children *children, size_t index);

/** Reads the first `count` children, after which hv_value_children_get_subject() is valid for them
 *  on any thread. */
void hv_value_children_load(struct hv_value_children *children, size_t count);
struct hv_row_subject hv_value_children_get_subject(const struct hv_value_children *children,
                                                    struct hv_reader *reader, size_t index);

struct hv_value_child {
    struct hv_named_value value;
    const char *label;    /**< "sessions", "#2", "[7]", or a map's key. */
    const char *key;      /**< Identifies it among its siblings, also in a later capture. */
    const char *text;     /**< The text form if it has no closure; otherwise nullptr. */
    const char *key_path; /**< The path of a map's boxed key, or nullptr. */
};

/** `strings` owns the text of the result. */
struct hv_value_child hv_value_children_get(struct hv_value_children *children, size_t index,
                                            GStringChunk *strings);

/** Returns the container whose entries they are, or nullptr. */
const struct hv_container *
hv_value_children_get_container(const struct hv_value_children *children);

/** Finds the child that a step of value_path.h names. `strings` owns the text of the result. */
[[nodiscard]] struct hv_error *hv_value_children_find(struct hv_value_children *children,
                                                      const char *step, GStringChunk *strings,
                                                      struct hv_named_value *out);

#endif
