/* Keys, which name closures in tables, and kinds, which number the keys for whole-heap passes.
 *
 *     Main.Order                      a constructor
 *     thunk Main.go (Main.hs:12)      a thunk or a function, with its origin
 *     function near Main.main         the same, named after the nearest symbol
 *     THUNK_1_0, FUN_2_0              the same, with an unknown origin
 *     ARR_WORDS, MUT_VAR, TSO, PAP    anything else: GHC's closure type, without _CLEAN or _DIRTY
 *
 * A key contains no address, so it is stable across runs and, where possible, across builds. */
#ifndef HV_ANALYSIS_COMMON_KINDS_H
#define HV_ANALYSIS_COMMON_KINDS_H

#include "analysis/common/pass.h"
#include "ghc/names/names.h"
#include "heap/site_counts.h"
#include "target/origin.h"

static inline bool hv_info_is_code(const struct hv_info *info)
{
    return info->class == HV_CLASS_THUNK || info->class == HV_CLASS_FUNCTION;
}

/** Returns whether `info` is of a thunk or function that corresponds to one source location. */
static inline bool hv_info_is_compiled(const struct hv_info *info)
{
    return info->record.type >= HV_FUN && info->record.type <= HV_THUNK_STATIC;
}

/** Returns the allocation site of `closure`, or nullptr. */
const struct hv_origin *hv_closure_find_origin(struct hv_program *program,
                                               const struct hv_closure *closure);

/** Returns the closure's key as a new string. This is slow: passes use kinds. For a static closure
 *  with a known binding it is more specific than the kind, as in "CAF Main.table". */
char *hv_closure_format_key(struct hv_program *program, const struct hv_closure *closure);

/** Returns the key of the closures with `info` and `origin`, which can be nullptr. With
 *  `by_info_table`, the key of a thunk or function without an exact name includes the address of
 *  its info table, as in "THUNK_1_0 info:0x4a3b20". */
char *hv_info_format_key(const struct hv_info *info, const struct hv_origin *origin,
                         bool by_info_table);

/** Returns the name of a stack frame as a new string. */
char *hv_frame_format_name(struct hv_program *program, const struct hv_info *frame);

struct hv_kind {
    const char *key;
    const struct hv_info *info;     /**< Of `heap.example`, or else of a static closure. */
    const struct hv_origin *origin; /**< Of the same closure, or nullptr. */
    struct hv_counter heap;         /**< Its closures in the heap. */
};

#define HV_NO_KIND UINT32_MAX

/** The kinds of all live closures, including static ones, numbered from 0 in key order. Concurrent
 *  reads are safe. */
struct hv_kinds {
    struct hv_kind *kinds;
    uint32_t count;

    struct hv_program *program;
    uint32_t *by_info; /**< By info table index; HV_NO_KIND if the kind depends on the site. */
    uint32_t info_count;
    /** By info table index and cost-centre stack. The counter's `example` is the kind. */
    struct hv_counter_table *by_site;
    GStringChunk *strings;
};

/** Analyses call hv_index_get_kinds(), which caches the result. `by_info_table` is as for
 *  hv_info_format_key(). */
struct hv_kinds *hv_kinds_new(const struct hv_live *live, bool by_info_table);
void hv_kinds_free(struct hv_kinds *kinds);

uint32_t hv_kinds_lookup_site(const struct hv_kinds *kinds, uint32_t info_index,
                              hv_addr cost_centres);

/** Returns the kind of a live closure. For any other closure it can return HV_NO_KIND. */
HV_INLINE uint32_t hv_kinds_lookup(const struct hv_kinds *kinds, const struct hv_closure *closure)
{
    uint32_t index = closure->info->index;
    uint32_t kind = G_LIKELY(index < kinds->info_count) ? kinds->by_info[index] : HV_NO_KIND;
    return G_LIKELY(kind != HV_NO_KIND)
               ? kind
               : hv_kinds_lookup_site(kinds, index,
                                      hv_closure_get_cost_centres(kinds->program, closure));
}

#endif
