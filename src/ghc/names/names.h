/* Names and source locations, from the program's best source: its info-table map, cost centres,
 * DWARF or symbols. Each is loaded on first use, which can be slow, so call these only after the
 * target has been resumed. Results live as long as `names`. Thread-safe. */
#ifndef HV_GHC_NAMES_NAMES_H
#define HV_GHC_NAMES_NAMES_H

#include "ghc/closure/closure.h"
#include "target/origin.h"

/** Cheap: it loads nothing. */
struct hv_names *hv_names_new(struct hv_program *program);
void hv_names_free(struct hv_names *names);

/** The cost-centre stack in a closure's header; 0 unless the program is profiled. Closures with
 *  the same info table and cost-centre stack have the same origin, unless they are static. */
static inline hv_addr hv_closure_get_cost_centres(const struct hv_program *program,
                                                  const struct hv_closure *closure)
{
    return program->layout.header_words > 1 ? closure->words[1] : 0;
}

/** The best origin for an info pointer and a cost-centre stack, either of which can be 0. nullptr
 *  if there is none. */
const struct hv_origin *hv_names_find_origin(struct hv_names *names, hv_addr info,
                                             hv_addr cost_centres);

/** Not nullptr if `info` is the runtime's code for a thunk that applies its first pointer to the
 *  others. hv_names_find_origin() never returns such an origin. */
const struct hv_origin *hv_names_find_application(struct hv_names *names, hv_addr info);

/** The binding whose static closure is at `addr`, or nullptr. It uses no heuristic. */
const struct hv_origin *hv_names_find_static(struct hv_names *names, hv_addr addr);

/** The origin of the Haskell or C code that `ip` points into, or nullptr. */
const struct hv_origin *hv_names_find_code(struct hv_names *names, hv_addr ip);

/** Whether the word at `addr`, in a raw source, is an info pointer of the info-table map. */
bool hv_names_is_info_map_entry(struct hv_names *names, hv_addr addr);

/** The static closure of "Module.name". Fails with HV_NOT_FOUND, and the possible causes. */
[[nodiscard]] struct hv_error *hv_names_find_binding(struct hv_names *names, const char *qualified,
                                                     hv_addr *out);

#endif
