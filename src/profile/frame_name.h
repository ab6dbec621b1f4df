/* The frame name of a row: "Module.name [source]_[x]". */
#ifndef HV_PROFILE_FRAME_NAME_H
#define HV_PROFILE_FRAME_NAME_H

#include "profile/readers/reader.h"

/** The category of a frame's code, which selects its colour. */
enum hv_role {
    HV_ROLE_LIBRARY,
    HV_ROLE_USER,
    HV_ROLE_KERNEL, /**< GHC's own libraries. */
    HV_ROLE_CAF,
    HV_ROLE_RUNTIME,
    /* In a profile of retained memory, frames are closures. */
    HV_ROLE_DATA,
    HV_ROLE_THUNK,
    HV_ROLE_FUNCTION,
    HV_ROLE_STORAGE, /**< Arrays and mutable cells. */
    HV_ROLE_COUNT
};

/** Appends the row's name, with no semicolon and no control character, and returns its role. A row
 *  of folded stacks keeps its name, without the annotation. */
enum hv_role hv_row_append_name(const struct hv_row *row, const struct hv_profile_options *options,
                                GString *out);

/** Like hv_row_append_name(), but for folded output: appends the annotation too. */
void hv_row_append_annotated_name(const struct hv_row *row,
                                  const struct hv_profile_options *options, GString *out);

/** Infers the role from a frame name such as "GHC.List.map" or "[GC]". */
enum hv_role hv_role_from_name(struct hv_string_view name, const char *const *user_modules);

#endif
