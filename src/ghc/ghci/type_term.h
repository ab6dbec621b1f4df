/* Converts the compiler's Type (GHC.Core.TyCo.Rep) or IfaceType (GHC.Iface.Type) to a term. */
#ifndef HV_GHC_GHCI_TYPE_TERM_H
#define HV_GHC_GHCI_TYPE_TERM_H

#include "ghc/closure/closure.h"
#include "model/constructor_layout.h"

/** The term's arrays are added to `allocations`. Synonyms and newtypes are not expanded, only
 * library containers have arguments, and a variable or an unevaluated part is HV_TYPE_TERM_UNKNOWN.
 */
struct hv_type_term hv_compiler_read_type(struct hv_reader *reader, const struct hv_closure *type,
                                          GPtrArray *allocations);

/** The same for an element of a constructor's list of argument types, which has a multiplicity from
 *  GHC 9.0. False for an unboxed tuple or sum, which does not occupy one slot. */
bool hv_compiler_read_field_type(struct hv_reader *reader, const struct hv_closure *argument,
                                 GPtrArray *allocations, struct hv_type_term *out);

#endif
