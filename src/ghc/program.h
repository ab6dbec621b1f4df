/* A GHC program: a source, the layouts of its GHC, and its info tables, each resolved once. */
#ifndef HV_GHC_PROGRAM_H
#define HV_GHC_PROGRAM_H

#include "ghc/layout.h"
#include "target/source.h"

/** An info table's record, and the values derived from it. It lives as long as the program's info
 * tables do. */
struct hv_info {
    struct hv_info_record record;
    uint32_t index; /**< Dense from 0, in an order that differs from run to run. */
    enum hv_class class;
    uint32_t payload_offset; /**< Words before the payload: the header, and a thunk's padding. */
    uint32_t size_words; /**< If every such closure is `ptrs` pointers, then words; otherwise 0. */
    /** A constructor's parts, or nullptr. `key` is "Module.Name". The runtime's own, such as SRT_2,
     *  have an empty package and module. */
    const char *package, *module, *name, *key;
    const struct hv_constructor_layout *constructor_layout; /**< See ghc/types/layouts.h. */
    bool is_layout_pending;
};

struct hv_program {
    struct hv_source *source;
    struct hv_capture *capture; /**< Of the epoch that was read last. */
    struct hv_layout layout;
    struct hv_extent runtime_bss; /**< The runtime's variables, with HV_CAP_RUNTIME. */
    struct hv_symbols *symbols;   /**< nullptr without HV_CAP_RUNTIME. */
    struct hv_names *names;
    struct hv_layout_resolver *layout_resolver;
    GPtrArray *infos;          /**< By index. It grows under `lock`. */
    GPtrArray *deferred_infos; /**< See hv_program_set_shared(); nullptr unless it is shared. */
    GHashTable *infos_by_addr;
    GStringChunk *strings;
    GMutex lock;
    GArray *constructor_names, *constants; /**< Read on first use, with HV_CAP_RUNTIME. */
    GHashTable *selector_values; /**< The cache of selector_thunk.c, under `selector_lock`. */
    GMutex selector_lock;
    /** Info tables outlive their epoch while all are in files that remain mapped. Then `infos` can
     *  have some that no closure of the current epoch uses. */
    bool keeps_infos;
    bool has_mutable_infos;
    unsigned removed_immutable_count; /**< That of the memory, when `infos` was last emptied. */
    bool evaluates_selectors;         /**< See hv_closure_load_value(). */
};

/** Takes ownership of `source`, whether or not it succeeds. */
[[nodiscard]] struct hv_error *hv_program_open(struct hv_source *source, struct hv_program **out);
void hv_program_close(struct hv_program *program);
HV_DEFINE_AUTO(hv_program, hv_program_close)

/** The info table at `addr`, or nullptr if there is none. `user` and `stack` are as for the
 * source's `get_info_record`. Safe from many threads, but a `struct hv_reader` is faster. */
const struct hv_info *hv_program_get_info(struct hv_program *program, hv_addr addr, hv_addr user,
                                          hv_addr stack);

/** While a program is shared, one thread can read closures during another's analysis, because
 *  `infos` does not grow. An info table that is resolved meanwhile has the `index` UINT32_MAX and
 *  no pending layout, until the sharing ends. No other thread may use the program during this call.
 */
void hv_program_set_shared(struct hv_program *program, bool is_shared);

/** Drops all that was derived from memory, before a new epoch is read. That includes the info
 *  tables, since GHCi unloads code; but see `keeps_infos`. */
void hv_program_invalidate_infos(struct hv_program *program);

static inline bool hv_info_is_frozen_array(const struct hv_info *info)
{
    enum hv_type type = info->record.type;
    return type == HV_MUT_ARR_PTRS_FROZEN_CLEAN || type == HV_MUT_ARR_PTRS_FROZEN_DIRTY ||
           type == HV_SMALL_MUT_ARR_PTRS_FROZEN_CLEAN || type == HV_SMALL_MUT_ARR_PTRS_FROZEN_DIRTY;
}

#endif
