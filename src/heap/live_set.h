/* The closures that are reachable from some roots: the result of a full-heap walk.
 *
 * Every closure in the set decodes. Ids are dense: heap closures by address from 0, and then static
 * ones by address. No result depends on the number of workers. */
#ifndef HV_HEAP_LIVE_SET_H
#define HV_HEAP_LIVE_SET_H

#include "ghc/closure/closure.h"
#include "heap/static_set.h"
#include "model/table.h"

constexpr uint32_t HV_NO_ID = UINT32_MAX;
/** The bytes of the heap that one word of a live set's `bits` describes. */
constexpr size_t HV_BYTES_PER_BITS_WORD = 64 * 8;
constexpr size_t HV_WORDS_PER_SLICE = HV_MEGABLOCK_BYTES / HV_BYTES_PER_BITS_WORD;

/** A weak pointer whose key is live. The key retains it, its value and its finalizers. */
struct hv_weak {
    hv_addr key, weak;
};

struct hv_live {
    struct hv_program *program;
    GArray *roots; /**< struct hv_root: the strong roots, so no HV_ROOT_WEAK. */
    GArray *weaks; /**< struct hv_weak, sorted by key. */
    /** struct hv_root, in no order: the selectees that evaluated selector thunks bypass and, if
     *  there are any, the weak pointers whose keys were not reached. */
    GArray *frontier;
    GArray *sites; /**< struct hv_counter_entry, sorted by key: see site_counts.h. */

    bool is_full_heap;   /**< The walk started from all of the runtime's roots. */
    uint32_t heap_count; /**< Ids from here on are static closures. */
    uint32_t count;
    uint64_t undecoded; /**< Distinct addresses that could not be decoded, or not in full. */
    uint64_t decode_error_counts[HV_DECODE_STATUS_COUNT];

    hv_addr heap_start;
    uint64_t heap_bytes;
    uint64_t *bits;  /**< One for each word of the heap, set where a live closure starts. */
    uint32_t *ranks; /**< For each word of `bits`, the number of bits that are set before it. */
    uint64_t *flags; /**< See closure_flags.h. */
    uint64_t *block_bytes; /**< By block: the total size of the closures that start in it. */
    struct hv_static_set *static_set;
    hv_addr *statics;
    /** The owner of `weaks`, `frontier` and the heap's arrays, if not this. */
    struct hv_live *base;
    gatomicrefcount reference_count;
    /** What analyses have derived from this set (analysis/graph/heap_index.h), or nullptr. */
    struct hv_index *index;
    void (*free_index)(struct hv_index *index);
    struct hv_memory_usage *memory_usage; /**< See heap/memory/usage.h; or nullptr. */
    /** The cache of heap/roots/constructor_values.h; or nullptr. */
    GHashTable *constructor_values;
};

/** Walks from `roots`, an array of `struct hv_root`, in a heap that has been fully loaded. */
[[nodiscard]] struct hv_error *hv_live_walk(struct hv_program *program, const GArray *roots,
                                            unsigned worker_count, const struct hv_monitor *monitor,
                                            struct hv_live **out);
/** `base` plus everything that its selector thunks still point to, which the next collection will
 *  free but a view shows. Only the closures and roots of the result are valid: no analysis accepts
 *  it. */
[[nodiscard]] struct hv_error *hv_live_add_selectees(struct hv_live *base, unsigned worker_count,
                                                     const struct hv_monitor *monitor,
                                                     struct hv_live **out);
/** A set with the roots and heap closures of `base`, and with `statics` as its static closures.
 *  Takes ownership of `statics`. */
[[nodiscard]] struct hv_error *
hv_live_replace_statics(struct hv_live *base, struct hv_static_set *statics, struct hv_live **out);
/** Adds the static closures of `live` to `statics`. */
void hv_live_copy_statics(const struct hv_live *live, struct hv_static_set *statics);
struct hv_live *hv_live_ref(struct hv_live *live);
void hv_live_unref(struct hv_live *live);
HV_DEFINE_AUTO(hv_live, hv_live_unref)

/** Stores in the pointer `*out` a zeroed array, with an item for each `span_bytes` of the heap and
 *  one more. Free it with hv_pages_free(). */
[[nodiscard]] struct hv_error *hv_live_allocate_array(const struct hv_live *live, size_t span_bytes,
                                                      size_t item_bytes, void *out);
/** Gives a set zeroed `bits` and `ranks`, which it frees with hv_pages_free(). */
[[nodiscard]] struct hv_error *hv_live_allocate_bits(struct hv_live *live);

/** Completes the words of `bits` from `first_word` up to `end_word`. */
typedef void hv_live_fill_fn(const void *data, uint64_t *bits, size_t first_word, size_t end_word);

/** Calls `fill`, unless it is nullptr, for all of `bits` in parallel, and computes `ranks`. Returns
 *  the number of set bits. */
uint64_t hv_live_fill_bits(struct hv_live *live, unsigned worker_count, hv_live_fill_fn *fill,
                           const void *data);

uint32_t hv_live_get_static_id(const struct hv_live *live, hv_addr addr);

/** The id of the closure at the untagged address `addr`, or HV_NO_ID. */
HV_INLINE uint32_t hv_live_get_id(const struct hv_live *live, hv_addr addr)
{
    uint64_t offset = addr - live->heap_start;
    if (G_UNLIKELY(offset >= live->heap_bytes))
        return hv_live_get_static_id(live, addr);
    uint64_t bits = live->bits[offset / 512], bit = UINT64_C(1) << (offset / 8 % 64);
    return bits & bit ? live->ranks[offset / 512] + __builtin_popcountll(bits & (bit - 1))
                      : HV_NO_ID;
}

/** Prefetches what hv_live_get_id() reads for `pointer`, which can be any word. */
HV_INLINE void hv_live_prefetch_id(const struct hv_live *live, uint64_t pointer)
{
    uint64_t offset = pointer - live->heap_start;
    if (offset >= live->heap_bytes)
        return;
    __builtin_prefetch(&live->bits[offset / 512]);
    __builtin_prefetch(&live->ranks[offset / 512]);
}

/** The address of closure `id`, by binary search. A pass should use slices instead. */
hv_addr hv_live_get_addr(const struct hv_live *live, uint32_t id);

/** Closures are visited in slices, which are the jobs of a parallel pass: one for each megablock,
 *  and then one with all the static closures. */
static inline size_t hv_live_get_slice_count(const struct hv_live *live, bool with_statics)
{
    return live->heap_bytes / HV_MEGABLOCK_BYTES + with_statics;
}

struct hv_slice {
    const struct hv_live *live;
    uint32_t next_id, end_id;
    size_t word;
    uint64_t bits;
};

struct hv_slice hv_live_get_slice(const struct hv_live *live, size_t index);
/** The closures that start in a block-aligned range of the heap. */
struct hv_slice hv_live_get_range(const struct hv_live *live, hv_addr start, hv_addr end);

/** Advances to the next closure of a slice of the heap, in order of id. `bits` are the live set's.
 *  False at the end. */
HV_INLINE bool hv_slice_next_offset(struct hv_slice *slice, const uint64_t *bits, uint32_t *id,
                                    uint64_t *offset)
{
    if (G_UNLIKELY(!slice->bits)) {
        if (slice->next_id == slice->end_id)
            return false;
        while (!slice->bits)
            slice->bits = bits[++slice->word];
    }
    *id = slice->next_id++;
    *offset = slice->word * 512 + 8 * (uint64_t)__builtin_ctzll(slice->bits);
    slice->bits &= slice->bits - 1;
    return true;
}

/** The same for any slice. */
HV_INLINE bool hv_slice_next(struct hv_slice *slice, uint32_t *id, hv_addr *addr)
{
    const struct hv_live *live = slice->live;
    if (G_UNLIKELY(slice->next_id >= live->heap_count)) {
        if (slice->next_id == slice->end_id)
            return false;
        *id = slice->next_id++;
        *addr = live->statics[*id - live->heap_count];
        return true;
    }
    uint64_t offset;
    if (!hv_slice_next_offset(slice, live->bits, id, &offset))
        return false;
    *addr = live->heap_start + offset;
    return true;
}

/** Returns the words of the live closure at `offset` in the local copy `heap`, for a pass in
 *  address order. It prefetches ahead, since the hardware prefetcher stops at page boundaries. */
HV_INLINE const uint64_t *hv_live_get_words(const uint8_t *heap, uint64_t offset)
{
    __builtin_prefetch(heap + offset + HV_PAGE_BYTES / 2);
    return (const void *)(heap + offset);
}

/** Only the prefetch of that, for a closure at any address. */
HV_INLINE void hv_live_prefetch(const struct hv_reader *reader, hv_addr addr)
{
    if (G_LIKELY(hv_reader_is_in_heap(reader, addr)))
        hv_live_get_words(reader->heap, addr - reader->heap_start);
}

/** hv_closure_load() for a closure in a live set. The walk has decoded it, so one in the heap needs
 *  no bounds check. */
HV_INLINE enum hv_decode_status hv_closure_load_live(struct hv_reader *reader, hv_addr addr,
                                                     struct hv_closure *out)
{
    if (G_LIKELY(hv_reader_is_in_heap(reader, addr))) {
        const uint64_t *words = (const void *)(reader->heap + (addr - reader->heap_start));
        const struct hv_reader_entry *entry = hv_reader_get_entry(reader, words[0]);
        if (G_LIKELY(entry->addr == words[0] && entry->info->size_words)) {
            *out = (struct hv_closure){addr, entry->info, words, entry->info->size_words};
            return HV_DECODE_OK;
        }
    }
    return hv_closure_load(reader, addr, out);
}

/** The total size of the closures that start in a block-aligned range of the heap. */
uint64_t hv_live_sum_bytes(const struct hv_live *live, hv_addr start, hv_addr end);

static inline uint64_t hv_live_sum_heap_bytes(const struct hv_live *live)
{
    return hv_live_sum_bytes(live, live->heap_start, live->heap_start + live->heap_bytes);
}

/** The number of closures that start in a block-aligned range of the heap. */
uint32_t hv_live_count_range(const struct hv_live *live, hv_addr start, hv_addr end);

/** What the runtime counts as live, less the sizes of the closures: it counts entire pinned blocks
 *  and compact regions. That can be negative, since it omits the block that a capability is
 *  filling. */
int64_t hv_live_compute_block_overhead(const struct hv_live *live);

/** Adds the field "undecoded" to a table and, unless it is 0, a note with the causes. */
void hv_live_report_undecoded(const struct hv_live *live, struct hv_table *table);

#endif
