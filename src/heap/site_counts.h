/* Counts closures by site: an info table and, in a profiled program, a cost-centre stack.
 *
 * The key of a counter is (2 * info table index + is_static, cost-centre stack). */
#ifndef HV_HEAP_SITE_COUNTS_H
#define HV_HEAP_SITE_COUNTS_H

#include "base/counter_table.h"
#include "ghc/names/names.h"

HV_INLINE uint64_t hv_site_make_key(const struct hv_info *info, bool is_static)
{
    return 2 * (uint64_t)info->index + is_static;
}

HV_INLINE void hv_site_count_closure(struct hv_counter_table *counters,
                                     const struct hv_reader *reader,
                                     const struct hv_closure *closure)
{
    uint64_t key = hv_site_make_key(closure->info, !hv_reader_is_in_heap(reader, closure->addr));
    hv_counter_add(
        hv_counter_table_get(counters, key, hv_closure_get_cost_centres(reader->program, closure)),
        closure->addr, 8 * closure->size_words);
}

/** nullptr only if the info table was resolved while the program was shared. */
static inline const struct hv_info *hv_site_get_info(const struct hv_program *program,
                                                     const struct hv_counter_entry *site)
{
    return site->first / 2 < program->infos->len ? program->infos->pdata[site->first / 2] : nullptr;
}

static inline bool hv_site_is_static(const struct hv_counter_entry *site)
{
    return site->first % 2;
}

#endif
