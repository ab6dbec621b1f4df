/* The visitor, for custom analyses: it receives each live closure and each of its references.
 * Callback arguments are valid until the callback returns, except that keys and types are valid
 * until hv_visit() returns. */
#ifndef HEAPVIS_VISITOR_H
#define HEAPVIS_VISITOR_H

#include <heapvis/heap.h>

struct hv_visited {
    hv_addr addr;
    hv_addr info;     /**< Its info pointer. */
    uint32_t id;      /**< Closures are numbered from 0, with no gaps. */
    uint32_t kind;    /**< The key's index, also dense from 0. */
    const char *key;  /**< As in a census. */
    const char *type; /**< GHC's closure type: "CONSTR_2_0". */
    uint64_t bytes;
    const uint64_t *words; /**< All `bytes` of it, from the info pointer on. */
    bool is_static;
    unsigned worker; /**< The worker thread's index, from 0. */
};

enum hv_reference_kind {
    HV_REFERENCE_FIELD,    /**< A field, free variable or element; the function of a PAP or AP. */
    HV_REFERENCE_ARGUMENT, /**< In the payload of a PAP or AP. */
    HV_REFERENCE_FRAME,    /**< In a stack frame. */
    HV_REFERENCE_SRT,      /**< From the code of the closure, or of one of its frames. */
    HV_REFERENCE_WEAK_KEY,
    HV_REFERENCE_WEAK_VALUE, /**< A weak pointer's value or finalizer. */
};

struct hv_reference {
    enum hv_reference_kind kind;
    hv_addr addr;
    uint32_t id; /**< UINT32_MAX if the referent is not among the reachable closures. */
    /** The label of the constructor field that contains the pointer, or else the field's position
     *  from 1. NULL for any other closure, for a class dictionary, and in a visit. */
    const char *label;
};

struct hv_visited_frame {
    hv_addr addr;
    hv_addr info;
    const char *type; /**< "RET_SMALL", "UPDATE_FRAME". */
    const char *name; /**< As `heapvis threads` shows it. */
    uint64_t bytes;
    const uint64_t *words;
};

/** Any callback may be NULL. Each returns false to end the visit. For each closure, `closure` is
 *  called first, then `frame` for its frames, innermost first, and then `reference`. */
struct hv_visitor {
    size_t size;
    const char *const *roots; /**< Visit only the closures reachable from these. */
    const char *where;        /**< Visit only what this selector matches: see find.h. */
    bool statics;             /**< Visit static closures too. */
    /** Call back from as many threads as the heap was opened with, in no order. Otherwise calls
     *  come from the calling thread, in order of id. */
    bool parallel;

    /** Called once, before the rest, with bounds for `id`, `kind` and `worker`. */
    bool (*begin)(void *data, uint32_t ids, uint32_t kinds, unsigned workers);
    bool (*closure)(void *data, const struct hv_visited *closure);
    bool (*frame)(void *data, const struct hv_visited *stack, const struct hv_visited_frame *frame);
    bool (*reference)(void *data, const struct hv_visited *from, const struct hv_reference *to);
    void *data;
};

/** Captures the heap, and visits it. Early termination by a callback is not an error. */
HV_API HV_MUST_USE struct hv_error *hv_visit(struct hv_heap *heap,
                                             const struct hv_visitor *visitor);

#endif
