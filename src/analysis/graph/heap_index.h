/* The heap index: what the analyses derive from a live set, built on first use. The live set owns
 * it, so every analysis of one capture and one list of roots shares it.
 *
 * | Part                              | Bytes                  | Cached                       |
 * | Kinds                             | per info table         | Always                       |
 * | Members of each kind              | 4 per node             | Always                       |
 * | Forward edges                     | 1 per node, 4 per edge | With `keep_index`            |
 * | Dominator tree and retained sizes | 28 per node            | With `keep_index`, or pinned |
 * | Reverse edges                     | 4 per node, 4 per edge | Always                       |
 *
 * A part that is not cached is freed as soon as its user is done with it, which keeps the peak
 * memory of a one-shot command at that of its largest phase.
 *
 * Every function ignores the scope's `filter`, and fails only if cancelled or out of memory. No
 * result can outlive the scope. Call them from one thread at a time, except that the reverse graph
 * can be built during the dominator tree of a scope without statics: the explorer does so. */
#ifndef HV_ANALYSIS_GRAPH_HEAP_INDEX_H
#define HV_ANALYSIS_GRAPH_HEAP_INDEX_H

#include "analysis/graph/kind_members.h"
#include "analysis/graph/reverse_graph.h"
#include "analysis/graph/spanning_tree.h"

/** `by_info_table` gives each thunk or function without a certain name a kind of its own. */
const struct hv_kinds *hv_index_get_kinds(const struct hv_scope *scope, bool by_info_table);

/** Returns the heap closures of each kind, for the kinds that are not by info table. */
[[nodiscard]] struct hv_error *hv_index_get_kind_members(const struct hv_scope *scope,
                                                         const struct hv_kind_members **out);

/** Returns the graph that build_graph.h describes, for one search to consume. */
[[nodiscard]] struct hv_error *hv_index_get_graph(const struct hv_scope *scope,
                                                  struct hv_graph **out);

/** Returns the reverse of that graph, including the edges to every static closure. */
[[nodiscard]] struct hv_error *hv_index_get_reverse_graph(const struct hv_scope *scope,
                                                          const struct hv_reverse_graph **out);

/** Returns a new reference to the grouped dominator tree, whose `weights` are the retained sizes.
 * Its kinds are by info table. */
[[nodiscard]] struct hv_error *hv_index_get_dominators(const struct hv_scope *scope,
                                                       struct hv_spanning_tree **out);

/** Like hv_index_get_dominators(), but the index keeps the tree regardless of `keep_index`. For
 *  lookups of single closures, each of which would otherwise rebuild it. */
[[nodiscard]] struct hv_error *hv_index_pin_dominators(const struct hv_scope *scope,
                                                       const struct hv_spanning_tree **out);

/** Returns a reader for lookups of single closures. Its info table cache persists between them. */
struct hv_reader *hv_index_get_reader(const struct hv_scope *scope);

/** Decodes the live closure `id`. */
static inline struct hv_closure hv_live_load_closure(const struct hv_live *live,
                                                     struct hv_reader *reader, uint32_t id)
{
    struct hv_closure closure;
    enum hv_decode_status status = hv_closure_load(reader, hv_live_get_addr(live, id), &closure);
    g_assert(status == HV_DECODE_OK); /* Every live closure decodes. */
    return closure;
}

/** The same with the index's reader. */
struct hv_closure hv_index_load_closure(const struct hv_scope *scope, uint32_t id);

#endif
