/* The type graph: which kinds of closure point at which. */
#ifndef HEAPVIS_TYPES_H
#define HEAPVIS_TYPES_H

#include <heapvis/heap.h>

struct hv_diagram;

struct hv_types_options {
    size_t size;
    const char *const *roots; /**< Count only the closures reachable from these. */
    const char *where;        /**< Count only pointers from or to what this selector matches. */
    bool statics;             /**< Count pointers from and to static closures too. */
    size_t max_nodes;         /**< Kinds in the diagram. The default is 20. */
};

/** Rows of "from" and "to" (keys), "count" (of pointers) and "bytes" (of the closures pointed at,
 *  each once), largest first. Indirections are skipped. */
HV_API HV_MUST_USE struct hv_error *
hv_types(struct hv_heap *heap, const struct hv_types_options *options, struct hv_table **out);

/** The same as a diagram of the largest kinds, for the functions of picture.h. */
HV_API HV_MUST_USE struct hv_error *hv_types_diagram(struct hv_heap *heap,
                                                     const struct hv_types_options *options,
                                                     struct hv_diagram **out);

#endif
