/* Reads the compiler's own data structures in the heap of a GHCi.
 *
 * They are recognized by their constructors' names. Nothing is evaluated, so each function fails if
 * the data that it needs is a thunk, is missing, or has another structure. */
#ifndef HV_GHC_GHCI_COMPILER_HEAP_H
#define HV_GHC_GHCI_COMPILER_HEAP_H

#include "ghc/closure/closure.h"

/** The maximum number of entries that are read from one of the compiler's tables. */
constexpr size_t HV_MAX_GHCI_NAMES = 1 << 20;

static inline bool hv_closure_is_named(const struct hv_closure *closure, const char *name)
{
    return g_strcmp0(closure->info->name, name) == 0;
}

/** `names` is null-terminated. */
static inline bool hv_closure_is_one_of(const struct hv_closure *closure, const char *const *names)
{
    return closure->info->name && g_strv_contains(names, closure->info->name);
}

/** Loads the value of pointer `index`, which can be a thunk. `out` can alias `closure`. */
bool hv_closure_load_field(struct hv_reader *reader, const struct hv_closure *closure,
                           uint32_t index, struct hv_closure *out);

static inline bool hv_closure_load_last_field(struct hv_reader *reader,
                                              const struct hv_closure *closure,
                                              struct hv_closure *out)
{
    return hv_closure_load_field(reader, closure, closure->info->record.ptrs - 1, out);
}

/** The elements of `list`, as a new array of `struct hv_closure`. nullptr unless its spine is
 *  evaluated, and has at most HV_MAX_FIELDS cells. */
GArray *hv_closure_load_list(struct hv_reader *reader, const struct hv_closure *list);
/** The same for the list in pointer `index`. */
GArray *hv_closure_load_list_field(struct hv_reader *reader, const struct hv_closure *closure,
                                   uint32_t index);

/** Non-pointer word `index` of the payload; 0 if that is out of range. */
uint64_t hv_closure_get_word(const struct hv_closure *closure, uint32_t index);

/* The following return a string from hv_string_intern(), or nullptr. */

const char *hv_compiler_read_fast_string(struct hv_reader *reader, const struct hv_closure *string);
/** The text of an OccName, or of a Name without its module. */
const char *hv_compiler_read_name(struct hv_reader *reader, const struct hv_closure *name);
/** The module that defines a Name. */
const char *hv_compiler_read_module(struct hv_reader *reader, const struct hv_closure *name);

enum hv_search_action : uint8_t { HV_SEARCH_SKIP, HV_SEARCH_EXPAND, HV_SEARCH_STOP };
typedef enum hv_search_action hv_search_fn(void *data, const struct hv_closure *closure);

/** A breadth-first search of the heap from `start`, through the closures for which `visit` returns
 *  HV_SEARCH_EXPAND. It visits at most `max_count` closures. Returns whether `visit` stopped it. */
bool hv_compiler_search(struct hv_reader *reader, hv_addr start, size_t max_count,
                        hv_search_fn *visit, void *data);

/** The same from the stack of GHCi's main thread. It also expands the closures that lead to the
 *  session and the linker: mutable variables, thunks, HscEnv and a few wrappers. It can reach
 *  values that are older than the last command, in addition to the current ones. */
bool hv_compiler_search_session(struct hv_reader *reader, size_t max_count, hv_search_fn *visit,
                                void *data);

/** Whether `closure` can be on the path from the session to a HomeModInfo, in any release. */
bool hv_compiler_leads_to_home_modules(const struct hv_closure *closure);

/** `tip` is a leaf of an IntMap: its pointer is the value, and its word is the key. */
typedef void hv_map_entry_fn(void *data, const struct hv_closure *tip);

/** Visits the entries of the NameEnv at `map`, in no order. If it is a thunk, this visits the maps
 *  from which it will be computed. */
void hv_compiler_visit_map(struct hv_reader *reader, hv_addr map, hv_map_entry_fn *visit,
                           void *data);

#endif
