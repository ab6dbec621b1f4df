/* Random access to the live closures of a heap: lookup by address, fields, referrers, retained
 * sizes, and a cursor.
 *
 * Each function that takes a heap captures it first. Addresses may carry a pointer tag; those
 * returned never do. An address at which no live closure starts fails with HV_NOT_FOUND.
 * Indirections are closures like any other, and are not skipped. */
#ifndef HEAPVIS_CLOSURES_H
#define HEAPVIS_CLOSURES_H

#include <heapvis/visitor.h>

/** The pointers stay valid until the heap is closed or, for a record from a cursor, the cursor. */
struct hv_closure_record {
    hv_addr addr;
    hv_addr info;          /**< Its info pointer. */
    const char *key;       /**< As in a census. */
    const char *type;      /**< GHC's closure type: "CONSTR_2_0". */
    uint64_t bytes;        /**< Its shallow size. */
    const uint64_t *words; /**< All `bytes` of it, from the info pointer on. */
    /** The non-pointer payload of a constructor, function or thunk, or the contents of a byte
     * array. `data_bytes` is 0 for any other closure, and if a snapshot omits the payload. */
    const void *data;
    uint64_t data_bytes;
    bool is_static;
};

HV_API HV_MUST_USE struct hv_error *hv_heap_get_closure(struct hv_heap *heap, hv_addr addr,
                                                        struct hv_closure_record *out);

/** Returns the closure's non-null pointers in memory order, as the visitor does, in an array that
 *  the caller frees with free(). An `id` is that of a visit with no roots. Each `label` is
 *  valid until the heap is closed. */
HV_API HV_MUST_USE struct hv_error *hv_heap_list_fields(struct hv_heap *heap, hv_addr addr,
                                                        struct hv_reference **fields,
                                                        size_t *count);

/** Returns the other live closures that directly keep this one alive, each once, in an array that
 *  the caller frees with free(). The referrer of a weak pointer, its value and its finalizers is
 *  the key. The first call indexes the entire heap, at 4 bytes per closure and 4 per pointer. */
HV_API HV_MUST_USE struct hv_error *hv_heap_list_referrers(struct hv_heap *heap, hv_addr addr,
                                                           hv_addr **referrers, size_t *count);

/** Returns the heap bytes that the closure retains (see dominators.h), and its immediate dominator,
 *  or 0 if it has none. The first call indexes the entire heap, at 28 bytes per closure. Both are 0
 *  for a static closure that has no pointers. */
HV_API HV_MUST_USE struct hv_error *hv_heap_get_retained_size(struct hv_heap *heap, hv_addr addr,
                                                              uint64_t *retained_bytes,
                                                              hv_addr *dominator);

struct hv_closure_cursor;

struct hv_closure_cursor_options {
    size_t size;
    const char *const *roots; /**< Return only the closures reachable from these. */
    const char *where;        /**< Return only what this selector matches: see find.h. */
    bool statics;             /**< Return static closures too, after those in the heap. */
};

/** Opens a cursor over the live closures in order of address. Other calls on the heap, and other
 *  cursors, may be interleaved with it. Close it before the heap. */
HV_API HV_MUST_USE struct hv_error *
hv_closure_cursor_open(struct hv_heap *heap, const struct hv_closure_cursor_options *options,
                       struct hv_closure_cursor **out);
/** Returns false, and leaves `*out` unchanged, after the last closure. */
HV_API bool hv_closure_cursor_next(struct hv_closure_cursor *cursor, struct hv_closure_record *out);
HV_API void hv_closure_cursor_close(struct hv_closure_cursor *cursor);

#endif
