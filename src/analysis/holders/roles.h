/* The role of each info table in the assignment of closures to holders. */
#ifndef HV_ANALYSIS_HOLDERS_ROLES_H
#define HV_ANALYSIS_HOLDERS_ROLES_H

#include "analysis/common/kinds.h"

enum hv_closure_role : uint8_t {
    HV_CLOSURE_ROLE_DATA,     /**< A container's node, an array, a thunk or an indirection. */
    HV_CLOSURE_ROLE_CODE,     /**< A thread, a stack, a function or an object of the runtime. */
    HV_CLOSURE_ROLE_RECORD,   /**< As in record_fields.h. */
    HV_CLOSURE_ROLE_VARIABLE, /**< A primitive variable. */
    HV_CLOSURE_ROLE_BOX,      /**< The box of a variable. */
    HV_CLOSURE_ROLE_CHANNEL,  /**< A container that consists of variables, such as a TQueue. */
    HV_CLOSURE_ROLE_WRAPPER,  /**< Any other constructor, such as Just. */
};

struct hv_info_role {
    enum hv_closure_role role;
    /* The rest is set for a record. The strings are interned. */
    uint64_t record_count; /**< In the heap. */
    const char *constructor;
    /** By pointer index. `step` is nullptr for a pointer that is no field, such as a dictionary. */
    struct hv_field_step {
        const char *step, *field;
    } *fields;
};

/** Returns an array of `struct hv_info_role` by info table index. Fails only if cancelled. */
[[nodiscard]] struct hv_error *hv_roles_new(const struct hv_kinds *kinds, GArray **out);

#endif
