/* What GHCi's bytecode linker stores in the heap: lazy references between the bindings of a module,
 * and the table of binding names. Both are recognized by their structure; anything else is
 * ignored. */
#ifndef HV_GHC_NAMES_GHCI_LINKER_H
#define HV_GHC_NAMES_GHCI_LINKER_H

#include "ghc/closure/closure.h"

/** Whether the program has loaded the library that contains the linker. */
bool hv_linker_is_present(const struct hv_memory *memory);

/** A cheap filter: whether the closure has the size of a lazy reference. */
static inline bool hv_linker_may_be_reference(const struct hv_closure *closure)
{
    return closure->info->record.type == HV_THUNK_1_1;
}

/** If `closure` is a lazy reference, replaces it with the binding that it evaluates to, and adds
 *  each pointer that was followed to the set `path`. */
void hv_linker_resolve(struct hv_reader *reader, struct hv_closure *closure, GHashTable *path);

/** From GHC 9.2, interpreted code allocates even a compiled nullary constructor in the heap, where
 *  it looks like one with a non-pointer word. In such a GHCi, this returns a static closure with
 *  the same info table, which distinguishes the two. Otherwise, or if there is none, 0. */
hv_addr hv_linker_find_static_instance(struct hv_program *program, hv_addr info);

/** The linker's maps, in the order of their fields. Each value is a pair that starts with a Name.
 */
enum hv_linker_table : uint8_t { HV_LINKER_CLOSURES, HV_LINKER_INFO_TABLES };

/** The address of one of those NameEnvs; 0 if the program is not a GHCi. It can be missing the
 * newest entries, but has no wrong one. */
hv_addr hv_linker_find_table(struct hv_reader *reader, enum hv_linker_table table);

typedef void hv_binding_fn(void *data, hv_addr addr, const struct hv_closure *name);

/** Visits the Name of each interpreted binding whose value is in the set `addresses`, or of all
 *  if that is nullptr. */
void hv_linker_visit_bindings(struct hv_reader *reader, GHashTable *addresses, hv_binding_fn *visit,
                              void *data);

/** Returns a new index of all interpreted bindings, for hv_linker_read_name(). */
GHashTable *hv_linker_index_bindings(struct hv_reader *reader);
/** Reads the name of the interpreted binding whose value is at `addr`. False if there is none. */
bool hv_linker_read_name(struct hv_reader *reader, GHashTable *index, hv_addr addr,
                         struct hv_origin *out);

#endif
