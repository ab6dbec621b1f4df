#include "heap/closure_search.h"

#include "base/parallel.h"
#include "heap/closure_flags.h"
#include "heap/site_counts.h"
#include "heap/worker_readers.h"

#include <stdatomic.h>

/** The closures whose cache misses overlap. */
constexpr size_t BATCH_SIZE = 32;

struct pass {
    const struct hv_closure_search *search;
    const struct hv_live *live;
    struct hv_worker_readers readers;
    const bool *is_selected; /* By info table index. */
    uint32_t info_count;
    GArray **results; /* By slice. */
    bool visits_unsearchable, visits_statics;
    /* These skip most of the heap if the selected closures are few. */
    hv_addr start;
    _Atomic uint64_t remaining_count;
};

/* Returns the number that were selected. */
static size_t visit_selected(const struct pass *pass, struct hv_reader *reader,
                             const hv_addr *addrs, size_t count, GArray *results)
{
    size_t selected_count = 0;
    struct hv_closure closure;
    for (size_t i = 0; i < count; i++) {
        if (hv_closure_load_live(reader, addrs[i], &closure) ||
            closure.info->index >= pass->info_count || !pass->is_selected[closure.info->index])
            continue;
        pass->search->visit(pass->search->data, reader, &closure, results);
        selected_count++;
    }
    return selected_count;
}

static size_t search_megablock(const struct pass *pass, struct hv_reader *reader, size_t index)
{
    const struct hv_live *live = pass->live;
    hv_addr batch[BATCH_SIZE + 64];
    size_t count = 0, selected_count = 0;
    for (size_t word = index * HV_WORDS_PER_SLICE; word < (index + 1) * HV_WORDS_PER_SLICE;
         word++) {
        uint64_t bits = live->bits[word];
        if (!pass->visits_unsearchable)
            bits &= hv_closure_flags_swap(live->flags[word]);
        for (; bits; bits &= bits - 1) {
            uint64_t offset = word * 512 + 8 * (uint64_t)__builtin_ctzll(bits);
            __builtin_prefetch(reader->heap + offset);
            batch[count++] = live->heap_start + offset;
        }
        if (count >= BATCH_SIZE) {
            selected_count += visit_selected(pass, reader, batch, count, pass->results[index]);
            count = 0;
        }
    }
    return selected_count + visit_selected(pass, reader, batch, count, pass->results[index]);
}

static void search_slice(void *data, unsigned worker, size_t index)
{
    struct pass *pass = data;
    const struct hv_live *live = pass->live;
    struct hv_reader *reader = hv_worker_readers_get(&pass->readers, worker);
    if (index == hv_live_get_slice_count(live, false))
        visit_selected(pass, reader, live->statics, live->count - live->heap_count,
                       pass->results[index]);
    else if (pass->remaining_count &&
             pass->start < live->heap_start + (index + 1) * HV_MEGABLOCK_BYTES)
        pass->remaining_count -= search_megablock(pass, reader, index);
}

/* A counter's example is the lowest address among its largest closures. */
static void add_heap_site(struct pass *pass, const struct hv_info *info, struct hv_counter counter)
{
    pass->visits_unsearchable |= !hv_info_is_searchable(info);
    pass->start =
        counter.bytes == counter.count * counter.max ? MIN(pass->start, counter.example) : 0;
    pass->remaining_count += counter.count;
}

struct hv_error *hv_closure_search_run(const struct hv_closure_search *search,
                                       const struct hv_live *live, unsigned worker_count,
                                       const struct hv_monitor *monitor, GArray *results)
{
    uint32_t info_count = live->program->infos->len;
    g_autofree bool *is_selected = g_new0(bool, info_count);
    struct pass pass = {search,      live,       {live->program},
                        is_selected, info_count, .start = UINT64_MAX};
    HV_EACH (const struct hv_counter_entry, site, live->sites) {
        const struct hv_info *info = hv_site_get_info(live->program, site);
        if (!info || !search->selects_info(search->data, info))
            continue;
        is_selected[info->index] = true;
        if (hv_site_is_static(site))
            pass.visits_statics = true;
        else
            add_heap_site(&pass, info, site->counter);
    }
    size_t slice_count = hv_live_get_slice_count(live, pass.visits_statics);
    g_autofree GArray **by_slice = pass.results = g_new(GArray *, slice_count);
    for (size_t i = 0; i < slice_count; i++)
        by_slice[i] = g_array_new(false, false, g_array_get_element_size(results));
    struct hv_error *error = hv_parallel_run(
        &(struct hv_jobs){slice_count, search_slice, &pass, worker_count, monitor, search->stage});
    hv_worker_readers_clear(&pass.readers);
    for (size_t i = 0; i < slice_count; i++) {
        g_array_append_vals(results, by_slice[i]->data, by_slice[i]->len);
        g_array_unref(by_slice[i]);
    }
    return error;
}
