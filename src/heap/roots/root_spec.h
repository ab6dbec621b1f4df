/* The syntax of a ROOT argument. */
#ifndef HV_HEAP_ROOTS_ROOT_SPEC_H
#define HV_HEAP_ROOTS_ROOT_SPEC_H

#include "base/base.h"

enum hv_root_spec_kind {
    HV_ROOT_SPEC_ADDRESS,
    HV_ROOT_SPEC_STABLE,
    HV_ROOT_SPEC_SAVED,
    HV_ROOT_SPEC_THREAD,
    HV_ROOT_SPEC_CONSTRUCTOR,
    HV_ROOT_SPEC_BINDING,
};

/** Its strings are from hv_string_intern(). */
struct hv_root_spec {
    enum hv_root_spec_kind kind;
    const char *name;       /**< From NAME=ROOT, or nullptr. */
    const char *text;       /**< The ROOT, with its path. */
    const char *base;       /**< The ROOT without its path. */
    const char *path;       /**< What follows the slash (heap/roots/field_path.h), or nullptr. */
    const char *identifier; /**< A thread's label, a constructor or a binding; otherwise nullptr. */
    uint64_t number;        /**< An address, or what follows the colon. */
    bool has_collection_count; /**< The address has an @COLLECTIONS suffix. */
    uint64_t collections;
};

/** Parses null-terminated `texts`, or nullptr, into a new array of `struct hv_root_spec`. */
[[nodiscard]] struct hv_error *hv_root_specs_parse(const char *const *texts, GArray **out);

/** Whether `text` is a valid ROOT that ends in a path. */
bool hv_root_has_path(const char *text);

#endif
