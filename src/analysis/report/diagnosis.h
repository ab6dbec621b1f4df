/* A leak diagnosis: the suspects of a scope, each with its retainer path. The report and the page
 * of `serve` are made from it. It refers to the heap, and must not outlive the scope. */
#ifndef HV_ANALYSIS_REPORT_DIAGNOSIS_H
#define HV_ANALYSIS_REPORT_DIAGNOSIS_H

#include "analysis/report/growth_suspects.h"
#include "analysis/retention/retainer_paths.h"

struct hv_finding {
    const struct hv_suspect *suspect;
    /** The path to the suspect's example, with the suspect's count and bytes. nullptr if the
     *  suspect has no example. */
    const struct hv_path *path;
    /** The closest user code, if the suspect was not allocated by user code; or nullptr. */
    const struct hv_origin *nearest_code;
    const struct hv_growth_detail *growth; /**< nullptr unless the kind is "growth". */
};

struct hv_diagnosis {
    /** struct hv_finding, largest first. Without suspects, at most one: the largest structure,
     *  unless heaps were compared. */
    GArray *findings;
    bool has_suspects;
    const struct hv_memory_usage *memory_usage; /**< nullptr for a part of a heap. */
    /** The denominator of shares: the total of `memory_usage`, or else the size of the scope. */
    uint64_t total_bytes;
    const char *build_advice; /**< The GHC flags that would locate a suspect, or nullptr. */
    struct hv_dominator_groups *dominator_groups;
    struct hv_paths *paths; /**< The paths that `findings` have, in the same order. */

    struct hv_growth *growth; /**< nullptr unless heaps were compared. */

    /* Storage for the above. */
    GArray *suspects, *growth_details;
    struct hv_holders *holders;
    GStringChunk *strings;
};

/** A suspect retains at least `min_retained_bytes`; 0 selects the default of <heapvis/report.h>. */
[[nodiscard]] struct hv_error *hv_diagnosis_new(const struct hv_scope *scope,
                                                uint64_t min_retained_bytes,
                                                struct hv_diagnosis **out);
/** Ranks the holders of the scope by their growth since `earlier_count` earlier heaps, which are
 *  oldest first and must outlive the result. With none, this is hv_diagnosis_new(). A suspect grew
 *  by at least `min_bytes`; 0 selects the default. */
[[nodiscard]] struct hv_error *hv_diagnosis_compare(const struct hv_scope *scope,
                                                    const struct hv_holders *const *earlier,
                                                    size_t earlier_count, uint64_t min_bytes,
                                                    struct hv_diagnosis **out);
void hv_diagnosis_free(struct hv_diagnosis *diagnosis);
HV_DEFINE_AUTO(hv_diagnosis, hv_diagnosis_free)

/** Returns the finding's path as hv_retainers_make_steps_table() does. It can have no rows. */
struct hv_table *hv_finding_make_steps_table(const struct hv_finding *finding,
                                             const struct hv_heap *heap);

/** Returns a new table with the columns of hv_report_suspects(). Its rows are the findings if they
 *  are suspects; hv_diagnosis_tabulate_largest() has them otherwise. */
struct hv_table *hv_diagnosis_tabulate_suspects(const struct hv_diagnosis *diagnosis,
                                                const struct hv_heap *heap);
struct hv_table *hv_diagnosis_tabulate_largest(const struct hv_diagnosis *diagnosis,
                                               const struct hv_heap *heap);

#endif
