/* Parallel passes over the closures of a scope, and over the rows of a result. */
#ifndef HV_ANALYSIS_COMMON_PASS_H
#define HV_ANALYSIS_COMMON_PASS_H

#include "analysis/common/scope.h"

/** One worker's cursor in one slice. */
struct hv_pass {
    unsigned worker; /**< Less than the heap's `worker_count`. */
    struct hv_reader *reader;
    struct hv_slice slice;
    const uint64_t *filter;
};

/** Advances to the slice's next closure in scope, without reading the closure. */
HV_INLINE bool hv_pass_next_addr(struct hv_pass *pass, uint32_t *id, hv_addr *addr)
{
    while (hv_slice_next(&pass->slice, id, addr))
        if (G_LIKELY(!pass->filter || hv_set_has(pass->filter, *id)))
            return true;
    return false;
}

/** hv_live_get_words() for the heap closure at `addr`. */
HV_INLINE const uint64_t *hv_pass_get_words(const struct hv_pass *pass, hv_addr addr)
{
    return hv_live_get_words(pass->reader->heap, addr - pass->reader->heap_start);
}

/** Returns whether the info pointer alone identifies the allocation site of each closure in the
 *  slice. This is true for the heap closures of a program that is not profiled. */
static inline bool hv_pass_has_info_only_sites(const struct hv_pass *pass)
{
    const struct hv_live *live = pass->slice.live;
    return pass->slice.next_id < live->heap_count && live->program->layout.header_words == 1;
}

/** Advances to the slice's next closure in scope, and decodes it. */
HV_INLINE bool hv_pass_next(struct hv_pass *pass, uint32_t *id, struct hv_closure *closure)
{
    for (hv_addr addr; hv_pass_next_addr(pass, id, &addr);) {
        hv_live_prefetch(pass->reader, addr);
        if (hv_closure_load_live(pass->reader, addr, closure) == HV_DECODE_OK)
            return true;
    }
    return false;
}

typedef void hv_pass_fn(void *data, struct hv_pass pass);

/** Calls `pass_fn` for each slice of the scope. Fails only if the heap's monitor cancels. */
[[nodiscard]] struct hv_error *hv_pass_run(const struct hv_scope *scope, const char *stage,
                                           hv_pass_fn *pass_fn, void *data);

/** Returns a new string, or nullptr. */
typedef char *hv_format_row_fn(void *data, struct hv_reader *reader, size_t row);

/** Calls `format_row` for `row_count` rows in parallel, and returns the strings. Fails as
 *  hv_pass_run() does. */
[[nodiscard]] struct hv_error *hv_pass_format_rows(const struct hv_heap *heap, size_t row_count,
                                                   hv_format_row_fn *format_row, void *data,
                                                   GPtrArray **out);

#endif
