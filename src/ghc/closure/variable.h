/* Mutable variables. An IORef, STRef, MVar or TVar is a constructor, the box, that points to a
 * primitive variable, which points to the value. A strict field contains no box. */
#ifndef HV_GHC_CLOSURE_VARIABLE_H
#define HV_GHC_CLOSURE_VARIABLE_H

#include "ghc/closure/closure.h"

static inline bool hv_info_is_mvar(const struct hv_info *info)
{
    return info->record.type == HV_MVAR_CLEAN || info->record.type == HV_MVAR_DIRTY;
}

/** Returns whether `info` is of a MutVar#, MVar# or TVar#. */
bool hv_info_is_variable(const struct hv_info *info);

/** Returns whether `info` is of the constructor STRef, MVar or TVar. This compares strings. */
bool hv_info_is_variable_box(const struct hv_info *info);
/** The same by name, for a box that is unpacked. */
bool hv_constructor_is_variable_box(const char *package, const char *name);

/** Returns whether `info` is of a Handle, whose second pointer is the MVar# with its state. */
bool hv_info_is_handle(const struct hv_info *info);

/** Returns the index of the pointer that hv_variable_get_contents() reads. */
unsigned hv_variable_get_contents_index(const struct hv_info *info);

/** Returns the untagged address of the primitive variable of a box, or of the value of a primitive
 *  variable. The value of an empty MVar# is the runtime's END_TSO_QUEUE. */
hv_addr hv_variable_get_contents(const struct hv_closure *variable);

/** Loads the value at `pointer`, and skips a few constructors, functions and thunks that have one
 * pointer each. For a box, or an action such as `putMVar m ()`, the result is the primitive
 * variable. */
[[nodiscard]] bool hv_closure_load_unwrapped(struct hv_reader *reader, uint64_t pointer,
                                             struct hv_closure *out);

#endif
