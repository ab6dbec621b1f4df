/* Follows field paths, such as "sessions/2", through Haskell values.
 *
 * A step is a field's label, or its position from 1. It looks through indirections, IORefs, MVars
 * and TVars, both before and after it selects the field. Nothing is evaluated, and no layout is
 * loaded, so a step is safe while the target is stopped, and from any thread with its own reader.
 */
#ifndef HV_HEAP_ROOTS_FIELD_PATH_H
#define HV_HEAP_ROOTS_FIELD_PATH_H

#include "ghc/closure/closure.h"
#include "model/constructor_layout.h"

/** A value: a closure, or a part of one. Start a path with `(struct hv_path_value){closure}`. */
struct hv_path_value {
    struct hv_closure closure;
    /** nullptr if the value is `closure`. Otherwise a field inside it, which is never a pointer: a
     *  strict Int is an HV_FIELD_UNPACKED whose constructor I# has one HV_FIELD_PRIMITIVE. */
    const struct hv_field *field;
    const struct hv_type_term *type; /**< As declared by the last field, or nullptr. */
};

enum hv_step_status : uint8_t {
    HV_STEP_OK,
    HV_STEP_NO_FIELD,        /**< The constructor has no such field. */
    HV_STEP_LAYOUT_PENDING,  /**< Load the layouts (ghc/types/layouts.h), and repeat the step. */
    HV_STEP_LAYOUT_UNKNOWN,  /**< Positions are unknown too: fields can be unpacked. */
    HV_STEP_UNEVALUATED,     /**< The value is a thunk. */
    HV_STEP_EMPTY_MVAR,      /**< The value is an MVar with no contents. */
    HV_STEP_NOT_CONSTRUCTOR, /**< The value is a function, an array or a primitive. */
    HV_STEP_UNREADABLE,      /**< A closure could not be decoded. */
};

/** Replaces an indirection or a mutable variable with its contents, as a step does first. */
[[nodiscard]] enum hv_step_status hv_path_dereference(struct hv_reader *reader,
                                                      struct hv_path_value *value);

/** Replaces `value` with its field `step`. The result can be a thunk or an empty MVar. On failure,
 *  `value` is what the step could not be applied to. */
[[nodiscard]] enum hv_step_status
hv_path_follow_step(struct hv_reader *reader, struct hv_path_value *value, const char *step);

/** Why `step` failed with `status` on `value`, as a new string that lists the available fields:
 *  "Main.App has no field 'x'; its fields are name, sessions". */
char *hv_path_describe_failure(const struct hv_path_value *value, const char *step,
                               enum hv_step_status status);

/** Splits "a/2/(</>)" into a new array of steps. An operator that contains a slash is in
 *  parentheses, which are removed. nullptr if a step is empty. */
char **hv_path_split(const char *path);

#endif
