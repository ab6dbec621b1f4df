/* Retainers: why a value is alive, as the shortest paths to it from the roots. */
#ifndef HEAPVIS_RETAINERS_H
#define HEAPVIS_RETAINERS_H

#include <heapvis/heap.h>

struct hv_diagram;

/** Set `to`, `where` or both; with both, a value must be in `to` and match `where`. */
struct hv_retainers_options {
    size_t size;
    const char *const *roots; /**< Start from these. The default is the program's own. */
    const char *const *to;    /**< The values, in root syntax. `con:` means all of them. */
    const char *where;        /**< The values, by selector: see find.h. */
    bool statics;             /**< Let the selector match static closures, and count their size. */
    size_t max_paths;         /**< The default is 1,000 in a table, and 5 in a diagram. */
    size_t max_nodes;         /**< Boxes in the diagram. The default is 60. */
};

/** Finds a shortest path to each value, and groups the paths that pass through the same kinds of
 *  closure and record fields in one row. Rows are named "paths", sorted by descending bytes, and
 *  have "count" and "bytes" (of the values), "value" (their key), "root" (as in "thread 4") and
 *  "steps". That is a table of the shortest path, from the root to the value: "address", "key",
 *  "field" (that refers to the step), "run" (the number of closures that the step represents),
 * "via" (how the previous step references this one) and "source". The summary fields "closures" and
 *  "bytes" cover all the values. If nothing matches, there are no rows and a note reports that.
 *
 *  Either of `table` and `diagram` may be NULL. Fails with HV_USAGE if neither `to` nor `where` is
 *  set, and with HV_NOT_FOUND if a root or a constructor is unknown. */
HV_API HV_MUST_USE struct hv_error *hv_retainers(struct hv_heap *heap,
                                                 const struct hv_retainers_options *options,
                                                 struct hv_table **table,
                                                 struct hv_diagram **diagram);

#endif
