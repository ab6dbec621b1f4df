/* The internals of the heap handle: the two ways to read a consistent heap.
 *
 * hv_heap_inspect() is for work that reads a few closures, and hv_heap_walk() for work that reads
 * them all. Neither exposes the kind of source to its caller. */
#ifndef HV_HEAP_HEAP_H
#define HV_HEAP_HEAP_H

#include "ghc/closure/closure.h"

#include <heapvis/heap.h>

struct hv_heap {
    struct hv_program *program;
    struct hv_runtime *runtime; /**< nullptr unless the source is raw. */
    struct hv_live *live;       /**< Everything alive, once the heap has been captured. */
    struct hv_live *subset;     /**< The last walk from named roots, or nullptr. */
    char **subset_roots;        /**< The roots of that walk. */
    GPtrArray *root_types;      /**< The memory of the types of the last inspection's roots. */
    bool keep_index;            /**< See analysis/graph/heap_index.h. */
    unsigned worker_count;
    unsigned
        copy_worker_count; /**< For the copy of a process's heap, during which it is stopped. */
    /** If not 0, a capture spends at most this on page faults before it stops the process. */
    int64_t prefault_timeout_microseconds;
    struct hv_monitor monitor;
    /** If not nullptr, a capture of a process calls this after each copy, before it resumes the
     *  process. It must be quick and print nothing. */
    void (*on_copy)(void *user_data);
    /** Likewise once the process has resumed, before the copy is walked. This one can block. */
    void (*on_resume)(void *user_data);
    void *callback_data;
    bool is_gc_suspended; /**< Set by a GHCi session, while no collection can start. */
};

HV_DEFINE_AUTO(hv_heap, hv_heap_close)

/** Why an inspection should be repeated from the start. */
struct hv_inspection_status {
    bool has_decode_error; /**< The process may have been stopped with an inconsistent heap. */
    bool needs_capture; /**< It has so much to read that a copy of the heap is the shorter stop. */
    /** Its result depends on a pending constructor layout (ghc/types/layouts.h). */
    bool needs_layouts;
};

/** Reads what it needs through `reader`. `roots` holds a `struct hv_root` of kind HV_ROOT_NAMED for
 *  each one requested; the runtime's own are in the source.
 *
 *  A live process is stopped meanwhile, so this must be quick, print nothing and look up no names.
 *  It should continue after a decoding error. It may be called several times. */
typedef struct hv_error *hv_inspect_fn(void *data, struct hv_reader *reader, const GArray *roots,
                                       struct hv_inspection_status *status);

struct hv_inspection {
    const char *const *roots; /**< nullptr for none. */
    size_t max_matches;       /**< For each `con:` root. */
    hv_inspect_fn *inspect;
    void *data;
    /** A root whose path ends at an unpacked field is the enclosing closure with `field` set.
     *  Otherwise it is each closure that the field points to. */
    bool accepts_fields;
};

/** Whatever was read, info records included, can be read again until the next inspection or
 *  capture of this heap. A live process stays live, even if this had to copy its heap. */
[[nodiscard]] struct hv_error *hv_heap_inspect(struct hv_heap *heap,
                                               const struct hv_inspection *inspection);

/** hv_heap_capture(), except that which pages are resident is left to be read when it is first
 *  needed. The kernel takes up to a tenth of the time of a census to report that. */
[[nodiscard]] struct hv_error *hv_heap_capture_closures(struct hv_heap *heap);

/** Captures the heap, and gives what the roots reach; everything alive if there are none.
 *  Consecutive calls with equal roots share one walk. Release it with hv_live_unref(). */
[[nodiscard]] struct hv_error *hv_heap_walk(struct hv_heap *heap, const char *const *roots,
                                            struct hv_live **out);

/** Makes a captured process live again. The next capture reuses the pages of the local copy. */
void hv_heap_discard_capture(struct hv_heap *heap);

/** Returns `outcome`, the result of reading the heap, unless the source has a deferred error. */
[[nodiscard]] struct hv_error *hv_heap_check_result(struct hv_heap *heap, struct hv_error *outcome);

/** An address as tables print it, as a new string: with "@collections" for a live process. */
char *hv_heap_format_address(const struct hv_heap *heap, hv_addr addr);

#endif
