#include "heap/live_set.h"

#include "base/binary_search.h"
#include "base/limits.h"
#include "base/parallel.h"
#include "base/text_format.h"
#include "heap/mark.h"
#include "heap/memory/usage.h"
#include "heap/site_counts.h"

struct numbering {
    struct hv_live *live;
    hv_live_fill_fn *fill;
    const void *data;
    /* For each slice, its closure count; after the prefix sum, its first id. */
    uint32_t *first_ids;
};

static void fill_slice(void *data, unsigned, size_t slice)
{
    const struct numbering *numbering = data;
    uint64_t *bits = numbering->live->bits;
    size_t first_word = slice * HV_WORDS_PER_SLICE, end_word = first_word + HV_WORDS_PER_SLICE;
    if (numbering->fill)
        numbering->fill(numbering->data, bits, first_word, end_word);
    uint32_t count = 0;
    for (size_t word = first_word; word < end_word; word++)
        count += __builtin_popcountll(bits[word]);
    numbering->first_ids[slice] = count;
}

static void rank_slice(void *data, unsigned, size_t slice)
{
    const struct numbering *numbering = data;
    uint32_t id = numbering->first_ids[slice];
    for (size_t word = slice * HV_WORDS_PER_SLICE; word < (slice + 1) * HV_WORDS_PER_SLICE;
         word++) {
        numbering->live->ranks[word] = id;
        id += __builtin_popcountll(numbering->live->bits[word]);
    }
}

static int compare_weaks(const void *left, const void *right)
{
    const struct hv_weak *a = left, *b = right;
    return a->key != b->key ? HV_COMPARE(a->key, b->key) : HV_COMPARE(a->weak, b->weak);
}

/* Assigns the static closures the ids from `heap_count` on. */
static struct hv_error *assign_static_ids(struct hv_live *live, uint64_t heap_count)
{
    g_autoptr(GArray) addrs = hv_static_set_finalize(live->static_set);
    size_t static_count;
    live->statics = g_array_steal(addrs, &static_count);
    if (heap_count + static_count > HV_MAX_CLOSURES)
        return hv_error_new(HV_LIMIT, "the heap has more than %" PRIu32 " closures",
                            HV_MAX_CLOSURES);
    live->heap_count = heap_count;
    live->count = heap_count + static_count;
    return nullptr;
}

struct hv_error *hv_live_allocate_array(const struct hv_live *live, size_t span_bytes,
                                        size_t item_bytes, void *out)
{
    size_t size_bytes = (live->heap_bytes / span_bytes + 1) * item_bytes;
    bool is_dense = hv_source_has_capability(live->program->source, HV_CAP_FULL_HEAP);
    void *items = hv_pages_new(size_bytes, is_dense ? HV_PAGES_DENSE : HV_PAGES_SPARSE);
    memcpy(out, &items, sizeof items);
    return items ? nullptr : hv_pages_make_error(size_bytes, "marking the heap");
}

struct hv_error *hv_live_allocate_bits(struct hv_live *live)
{
    live->ranks = nullptr;
    HV_TRY(hv_live_allocate_array(live, HV_BYTES_PER_BITS_WORD, sizeof *live->bits, &live->bits));
    return hv_live_allocate_array(live, HV_BYTES_PER_BITS_WORD, sizeof *live->ranks, &live->ranks);
}

uint64_t hv_live_fill_bits(struct hv_live *live, unsigned worker_count, hv_live_fill_fn *fill,
                           const void *data)
{
    size_t slice_count = hv_live_get_slice_count(live, false);
    g_autofree uint32_t *first_ids = g_new(uint32_t, slice_count);
    struct numbering numbering = {live, fill, data, first_ids};
    hv_parallel_for(worker_count, slice_count, fill_slice, &numbering);
    uint64_t total_count = 0;
    for (size_t slice = 0; slice < slice_count; slice++) {
        total_count += first_ids[slice];
        first_ids[slice] = total_count - first_ids[slice];
    }
    hv_parallel_for(worker_count, slice_count, rank_slice, &numbering);
    live->ranks[slice_count * HV_WORDS_PER_SLICE] = total_count;
    return total_count;
}

/* Zeros are not written, so that the pages of a sparse array stay unallocated. */
static void copy_bits(const void *data, uint64_t *bits, size_t first_word, size_t end_word)
{
    const uint64_t *source = data;
    for (size_t word = first_word; word < end_word; word++)
        if (source[word])
            bits[word] = source[word];
}

/* The closures of `base`, which can be nullptr, start out marked. */
static struct hv_error *build_live_set(struct hv_program *program, const GArray *roots,
                                       const struct hv_live *base,
                                       const struct hv_mark_options *options, struct hv_live **out)
{
    struct hv_region *heap = program->source->memory->heap;
    if (heap && (heap->start | heap->end) % HV_MEGABLOCK_BYTES)
        return hv_error_new(HV_BAD_DATA, "the heap of %s is not made of megablocks",
                            program->source->name);
    if (heap && !hv_region_get_local_copy(heap, heap->start))
        return hv_pages_make_error(heap->end - heap->start, "the heap's copy");

    HV_AUTO(hv_live) live = g_new0(struct hv_live, 1);
    g_atomic_ref_count_init(&live->reference_count);
    live->program = program;
    live->heap_start = heap ? heap->start : 0;
    live->heap_bytes = heap ? heap->end - heap->start : 0;
    live->roots = g_array_new(false, false, sizeof(struct hv_root));
    HV_EACH (const struct hv_root, root, roots)
        if (root->kind != HV_ROOT_WEAK)
            g_array_append_vals(live->roots, root, 1);

    live->weaks = g_array_new(false, false, sizeof(struct hv_weak));
    live->frontier = g_array_new(false, false, sizeof(struct hv_root));
    live->static_set = hv_static_set_new();
    HV_TRY(hv_live_allocate_bits(live));
    HV_TRY(hv_live_allocate_array(live, HV_BYTES_PER_BITS_WORD, sizeof *live->flags, &live->flags));
    HV_TRY(hv_live_allocate_array(live, HV_BLOCK_BYTES, sizeof *live->block_bytes,
                                  &live->block_bytes));
    if (base) {
        hv_live_fill_bits(live, options->worker_count, copy_bits, base->bits);
        hv_live_copy_statics(base, live->static_set);
    }

    HV_TRY(hv_mark_reachable(live, roots, options));
    HV_TRY(
        assign_static_ids(live, hv_live_fill_bits(live, options->worker_count, nullptr, nullptr)));
    g_array_sort(live->weaks, compare_weaks);
    *out = g_steal_pointer(&live);
    return nullptr;
}

struct hv_error *hv_live_walk(struct hv_program *program, const GArray *roots,
                              unsigned worker_count, const struct hv_monitor *monitor,
                              struct hv_live **out)
{
    HV_AUTO(hv_live) live = nullptr;
    HV_TRY(build_live_set(program, roots, nullptr, &(struct hv_mark_options){worker_count, monitor},
                          &live));
    /* A paused target serves info tables and static closures only until it is resumed, and a view
     * or a snapshot also needs those behind selector thunks. */
    HV_AUTO(hv_live) with_selectees = nullptr;
    if (hv_source_has_capability(program->source, HV_CAP_PAUSES_TARGET))
        HV_TRY(hv_live_add_selectees(live, worker_count, monitor, &with_selectees));
    *out = g_steal_pointer(&live);
    return nullptr;
}

struct hv_error *hv_live_add_selectees(struct hv_live *base, unsigned worker_count,
                                       const struct hv_monitor *monitor, struct hv_live **out)
{
    if (!base->frontier->len) {
        *out = hv_live_ref(base);
        return nullptr;
    }
    struct hv_mark_options options = {worker_count, monitor, .follows_selectees = true};
    HV_TRY(build_live_set(base->program, base->frontier, base, &options, out));
    g_array_append_vals(g_array_set_size((*out)->roots, 0), base->roots->data, base->roots->len);
    return nullptr;
}

/* Returns the sites of the heap closures of `base` and of the static closures of `live`. */
static GArray *recount_sites(const struct hv_live *base, const struct hv_live *live)
{
    struct hv_counter_table *counters = hv_counter_table_new(1, 0);
    HV_EACH (const struct hv_counter_entry, site, base->sites)
        if (!hv_site_is_static(site))
            *hv_counter_table_get(counters, site->first, site->second) = site->counter;
    HV_AUTO(hv_reader) reader = hv_reader_new(live->program);
    struct hv_closure closure;
    for (uint32_t id = live->heap_count; id < live->count; id++)
        if (!hv_closure_load(reader, hv_live_get_addr(live, id), &closure))
            hv_site_count_closure(counters, reader, &closure);
    return hv_counter_table_finish(counters, 1);
}

struct hv_error *hv_live_replace_statics(struct hv_live *base, struct hv_static_set *statics,
                                         struct hv_live **out)
{
    HV_AUTO(hv_live) live = g_memdup2(base, sizeof *base);
    g_atomic_ref_count_init(&live->reference_count);
    live->base = hv_live_ref(base);
    live->index = nullptr;
    live->memory_usage = nullptr;
    live->constructor_values = nullptr;
    live->roots = g_array_copy(base->roots);
    live->static_set = statics;
    live->sites = nullptr;
    HV_TRY(assign_static_ids(live, base->heap_count));
    live->sites = recount_sites(base, live);
    *out = g_steal_pointer(&live);
    return nullptr;
}

void hv_live_copy_statics(const struct hv_live *live, struct hv_static_set *statics)
{
    struct hv_static_set_cache cache = {};
    for (uint32_t id = live->heap_count; id < live->count; id++)
        hv_static_set_add(statics, &cache, hv_live_get_addr(live, id));
}

struct hv_live *hv_live_ref(struct hv_live *live)
{
    g_atomic_ref_count_inc(&live->reference_count);
    return live;
}

// NOLINTNEXTLINE(misc-no-recursion): a base has no base.
void hv_live_unref(struct hv_live *live)
{
    if (!live || !g_atomic_ref_count_dec(&live->reference_count))
        return;
    if (live->index)
        live->free_index(live->index);
    hv_memory_usage_free(live->memory_usage);
    g_clear_pointer(&live->constructor_values, g_hash_table_unref);
    if (live->base) {
        hv_live_unref(live->base);
    } else {
        g_array_unref(live->weaks);
        g_array_unref(live->frontier);
        hv_pages_free(live->bits);
        hv_pages_free(live->ranks);
        hv_pages_free(live->flags);
        hv_pages_free(live->block_bytes);
    }
    g_clear_pointer(&live->sites, g_array_unref);
    g_array_unref(live->roots);
    hv_static_set_free(live->static_set);
    g_free(live->statics);
    g_free(live);
}

uint32_t hv_live_get_static_id(const struct hv_live *live, hv_addr addr)
{
    uint32_t index;
    return hv_static_set_find(live->static_set, addr, &index) ? live->heap_count + index : HV_NO_ID;
}

hv_addr hv_live_get_addr(const struct hv_live *live, uint32_t id)
{
    if (id >= live->heap_count)
        return live->statics[id - live->heap_count];
    size_t word = hv_find_rank_index(live->ranks, live->heap_bytes / HV_BYTES_PER_BITS_WORD, id);
    return live->heap_start + word * HV_BYTES_PER_BITS_WORD +
           8 * (uint64_t)hv_find_set_bit(live->bits[word], id - live->ranks[word]);
}

static size_t get_word_index(const struct hv_live *live, hv_addr addr)
{
    addr = CLAMP(addr, live->heap_start, live->heap_start + live->heap_bytes);
    return (addr - live->heap_start) / HV_BYTES_PER_BITS_WORD;
}

struct hv_slice hv_live_get_range(const struct hv_live *live, hv_addr start, hv_addr end)
{
    size_t first = get_word_index(live, start), last = MAX(first, get_word_index(live, end));
    return (struct hv_slice){live, live->ranks[first], live->ranks[last], first,
                             first < last ? live->bits[first] : 0};
}

struct hv_slice hv_live_get_slice(const struct hv_live *live, size_t index)
{
    if (index >= hv_live_get_slice_count(live, false))
        return (struct hv_slice){live, live->heap_count, live->count};
    hv_addr start = live->heap_start + index * HV_MEGABLOCK_BYTES;
    return hv_live_get_range(live, start, start + HV_MEGABLOCK_BYTES);
}

uint32_t hv_live_count_range(const struct hv_live *live, hv_addr start, hv_addr end)
{
    struct hv_slice range = hv_live_get_range(live, start, end);
    return range.end_id - range.next_id;
}

uint64_t hv_live_sum_bytes(const struct hv_live *live, hv_addr start, hv_addr end)
{
    constexpr size_t WORDS_PER_BLOCK = HV_BLOCK_BYTES / HV_BYTES_PER_BITS_WORD;
    size_t end_block = get_word_index(live, end) / WORDS_PER_BLOCK;
    uint64_t size_bytes = 0;
    for (size_t block = get_word_index(live, start) / WORDS_PER_BLOCK; block < end_block; block++)
        size_bytes += live->block_bytes[block];
    return size_bytes;
}

/* If the fill pointer is unknown, as with ghc-debug, the end of the last live closure approximates
 * it. */
static uint64_t get_filled_bytes(struct hv_reader *reader, const struct hv_live *live,
                                 const struct hv_block_group *group, struct hv_slice closures)
{
    struct hv_closure last;
    if (hv_source_has_capability(live->program->source, HV_CAP_GC_STATE) ||
        group->flags & HV_BLOCK_COMPACT ||
        hv_closure_load(reader, hv_live_get_addr(live, closures.end_id - 1), &last))
        return group->used_bytes;
    return last.addr + 8 * last.size_words - group->start;
}

/* calcTotalLiveWords() in rts/sm/Storage.c. */
static int64_t compute_group_overhead(struct hv_reader *reader, const struct hv_live *live,
                                      const struct hv_block_group *group)
{
    hv_addr end = hv_block_group_get_end(group);
    struct hv_slice closures = hv_live_get_range(live, group->start, end);
    uint64_t counted_bytes = 0;
    if (group->flags & HV_BLOCK_RETAINED && live->is_full_heap)
        counted_bytes = end - group->start;
    else if (closures.next_id < closures.end_id && !(group->flags & HV_BLOCK_FILLING))
        counted_bytes = get_filled_bytes(reader, live, group, closures);
    return (int64_t)(counted_bytes - hv_live_sum_bytes(live, group->start, end));
}

int64_t hv_live_compute_block_overhead(const struct hv_live *live)
{
    HV_AUTO(hv_reader) reader = hv_reader_new(live->program);
    int64_t overhead_bytes = 0;
    HV_EACH (const struct hv_block_group, group, live->program->capture->groups)
        if (group->flags & (HV_BLOCK_LARGE | HV_BLOCK_PINNED | HV_BLOCK_COMPACT))
            overhead_bytes += compute_group_overhead(reader, live, group);
    return overhead_bytes;
}

void hv_live_report_undecoded(const struct hv_live *live, struct hv_table *table)
{
    hv_table_add_number(table, "undecoded", HV_VALUE_COUNT, (int64_t)live->undecoded);
    for (enum hv_decode_status status = 0; status < HV_DECODE_STATUS_COUNT; status++) {
        g_autofree char *count = hv_format_count((int64_t)live->decode_error_counts[status]);
        if (live->decode_error_counts[status])
            hv_table_add_note(table, "%s could not be decoded, each because %s.", count,
                              hv_decode_status_describe(status));
    }
    const char *reason = live->program->source->missing_data_reason;
    if (live->undecoded)
        hv_table_add_note(table, "Closures that only those retain are not counted%s%s.",
                          reason ? ": " : "", reason ? reason : "");
}
