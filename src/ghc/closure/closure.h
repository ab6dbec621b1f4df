/* A closure's size and pointers: the only decoder for views, the full-heap walk and the analyses.
 *
 * The common cases, pointers followed by non-pointers and short byte arrays, are inline, since they
 * dominate full-heap passes. */
#ifndef HV_GHC_CLOSURE_CLOSURE_H
#define HV_GHC_CLOSURE_CLOSURE_H

#include "ghc/program.h"

/** Why a closure or frame could not be decoded. */
enum hv_decode_status {
    HV_DECODE_OK,
    HV_DECODE_MISSING,   /**< Its memory is missing from the source. */
    HV_DECODE_NO_INFO,   /**< Its first word is not a known info pointer. */
    HV_DECODE_MOVING,    /**< It is forwarded by a collection, or locked. */
    HV_DECODE_MALFORMED, /**< Its sizes or frames are invalid. */
    HV_DECODE_STATUS_COUNT
};

/** A clause that follows "because": "its memory is missing from the source". */
const char *hv_decode_status_describe(enum hv_decode_status status);

constexpr size_t HV_READER_CACHE_SIZE = 4096;

/** One thread's access to a program, valid for one epoch of its memory. */
struct hv_reader {
    struct hv_program *program;
    hv_addr heap_start;
    uint64_t heap_bytes;
    const uint8_t *heap, *present;
    /** The maximum number of words of an array's body that are read or visited; 0 for no limit. */
    uint64_t max_array_words;
    struct hv_reader_entry {
        hv_addr addr;
        const struct hv_info *info;
    } cache[HV_READER_CACHE_SIZE];
};

struct hv_reader *hv_reader_new(struct hv_program *program);
HV_DEFINE_AUTO(hv_reader, g_free)

/** Whether `addr` is in the heap. Any other closure is static. */
static inline bool hv_reader_is_in_heap(const struct hv_reader *reader, hv_addr addr)
{
    return addr - reader->heap_start < reader->heap_bytes;
}

/** Prefetches the cache line of `addr`, if that is in the heap. */
HV_INLINE void hv_reader_prefetch(const struct hv_reader *reader, hv_addr addr)
{
    if (hv_reader_is_in_heap(reader, addr))
        __builtin_prefetch(reader->heap + (addr - reader->heap_start));
}

struct hv_closure {
    hv_addr addr;
    const struct hv_info *info;
    const uint64_t *words; /**< Starts at the info pointer, in the local copy. */
    uint64_t size_words;
};

/** The words after the header and a thunk's padding. */
static inline const uint64_t *hv_closure_get_payload(const struct hv_closure *closure)
{
    return closure->words + closure->info->payload_offset;
}

enum hv_decode_status hv_closure_load_slow(struct hv_reader *reader, hv_addr addr,
                                           struct hv_closure *out);

static inline struct hv_reader_entry *hv_reader_get_entry(struct hv_reader *reader, hv_addr info)
{
    return &reader->cache[(info >> 3) % HV_READER_CACHE_SIZE];
}

/** hv_program_get_info(), through the cache. */
const struct hv_info *hv_reader_get_info(struct hv_reader *reader, hv_addr info,
                                         hv_addr closure_addr, hv_addr stack);

/** The payload of an ARR_WORDS is its length and then its bytes. */
static inline uint64_t hv_byte_array_get_payload_words(uint64_t length)
{
    return 1 + length / 8 + (length % 8 != 0);
}

/** Whether the page at `offset` in the heap has been fetched, possibly by another thread. */
HV_INLINE bool hv_reader_has_page(const struct hv_reader *reader, uint64_t offset)
{
    return __atomic_load_n(&reader->present[offset / HV_PAGE_BYTES], __ATOMIC_ACQUIRE);
}

/** Decodes the closure at the untagged address `addr`. Indirections are not skipped. */
HV_INLINE enum hv_decode_status hv_closure_load(struct hv_reader *reader, hv_addr addr,
                                                struct hv_closure *out)
{
    uint64_t offset = addr - reader->heap_start;
    if (G_LIKELY(offset < reader->heap_bytes && addr % 8 == 0 &&
                 hv_reader_has_page(reader, offset))) {
        const uint64_t *words = (const void *)(reader->heap + offset);
        const struct hv_reader_entry *entry = hv_reader_get_entry(reader, words[0]);
        if (G_LIKELY(entry->addr == words[0])) {
            const struct hv_info *info = entry->info;
            uint64_t size = info->size_words;
            uint64_t max_size = (HV_PAGE_BYTES - offset % HV_PAGE_BYTES) / 8;
            if (G_UNLIKELY(!size) && info->class == HV_CLASS_BYTES &&
                info->payload_offset < max_size)
                size = info->payload_offset +
                       hv_byte_array_get_payload_words(words[info->payload_offset]);
            if (G_LIKELY(size && size <= max_size)) {
                *out = (struct hv_closure){addr, info, words, size};
                return HV_DECODE_OK;
            }
        }
    }
    struct hv_closure slow; /* So that `out` can stay in registers. */
    enum hv_decode_status status = hv_closure_load_slow(reader, addr, &slow);
    *out = slow;
    return status;
}

enum hv_pointer_kind {
    HV_POINTER_FIELD,      /**< A field, free variable or element; the function of a PAP or AP. */
    HV_POINTER_ARGUMENT,   /**< In the payload of a PAP or AP. */
    HV_POINTER_FRAME,      /**< In a stack frame. */
    HV_POINTER_SRT,        /**< From the code of the closure, or of one of its frames. */
    HV_POINTER_WEAK_KEY,   /**< Does not retain its target. */
    HV_POINTER_WEAK_VALUE, /**< A weak pointer's value and finalizers: live while its key is. */
};

static inline bool hv_pointer_is_strong(enum hv_pointer_kind pointer_kind)
{
    return pointer_kind != HV_POINTER_WEAK_KEY && pointer_kind != HV_POINTER_WEAK_VALUE;
}

/** Receives `count` adjacent pointers. They can be tagged, or 0. Except for an SRT or a selector
 *  thunk, `slots` points into the closure's `words`. `frame` is the info table of their stack
 *  frame, or nullptr. */
typedef void hv_pointers_fn(void *data, enum hv_pointer_kind kind, const uint64_t *slots,
                            size_t count, const struct hv_info *frame);

enum hv_decode_status hv_closure_visit_pointers_slow(struct hv_reader *reader,
                                                     const struct hv_closure *closure,
                                                     hv_pointers_fn *visit, void *data);

/** Visits, in order, the pointers that the closure retains. For a selector thunk that can be the
 *  selected field: see ghc/closure/selector_thunk.h. On failure, some can have been visited. */
HV_INLINE enum hv_decode_status hv_closure_visit_pointers(struct hv_reader *reader,
                                                          const struct hv_closure *closure,
                                                          hv_pointers_fn *visit, void *data)
{
    const struct hv_info *info = closure->info;
    if (G_UNLIKELY(!info->size_words)) {
        if (info->class == HV_CLASS_BYTES)
            return HV_DECODE_OK;
        struct hv_closure copy = *closure; /* So that the caller's can stay in registers. */
        return hv_closure_visit_pointers_slow(reader, &copy, visit, data);
    }
    /* With a branch, the processor reads the fields without waiting for the info record. */
    if (info->payload_offset == 1)
        visit(data, HV_POINTER_FIELD, closure->words + 1, info->record.ptrs, nullptr);
    else
        visit(data, HV_POINTER_FIELD, hv_closure_get_payload(closure), info->record.ptrs, nullptr);
    if (info->record.srt)
        visit(data, HV_POINTER_SRT, &info->record.srt, 1, nullptr);
    return HV_DECODE_OK;
}

/** Like hv_closure_visit_pointers(), but visits a selector thunk's stored selectee. */
enum hv_decode_status hv_closure_visit_stored_pointers(struct hv_reader *reader,
                                                       const struct hv_closure *closure,
                                                       hv_pointers_fn *visit, void *data);

/** Like hv_closure_load(), but follows indirections and evaluated thunks. The result is a BLACKHOLE
 *  only if it is under evaluation. */
enum hv_decode_status hv_closure_load_past_indirections(struct hv_reader *reader, hv_addr addr,
                                                        struct hv_closure *out);

/** The same. If the program has `evaluates_selectors`, it also follows a selector thunk that the
 *  next collection would evaluate, so the result does not depend on when collections ran. */
enum hv_decode_status hv_closure_load_value(struct hv_reader *reader, hv_addr addr,
                                            struct hv_closure *out);

/** The TSO that is evaluating this BLACKHOLE; 0 for any other closure. */
hv_addr hv_closure_find_evaluator(struct hv_reader *reader, const struct hv_closure *closure);

/** The body of a closure, which follows its fixed fields: the elements of an array, the arguments
 *  of a PAP or AP, the frames of a STACK, AP_STACK or CONTINUATION, a byte array's contents, or the
 *  payload of any other closure. */
struct hv_span {
    const uint64_t *words;
    uint64_t count;
};
struct hv_span hv_closure_get_body(const struct hv_closure *closure);

/** The payload of a WEAK. One that has been finalized is a DEAD_WEAK of the same size, and stays
 *  in its list. */
enum hv_weak_field {
    HV_WEAK_C_FINALIZERS,
    HV_WEAK_KEY,
    HV_WEAK_VALUE,
    HV_WEAK_FINALIZER,
    HV_WEAK_LINK,
    HV_WEAK_FIELD_COUNT
};

/** Whether an element of a weak pointer list has the expected size. */
static inline bool hv_weak_is_well_formed(const struct hv_closure *weak)
{
    return weak->size_words == (uint64_t)weak->info->payload_offset + HV_WEAK_FIELD_COUNT;
}

/** The length of an ARR_WORDS in bytes, and the address of its contents. */
static inline uint64_t hv_byte_array_get_length(const struct hv_closure *array)
{
    return hv_closure_get_payload(array)[0];
}

static inline hv_addr hv_byte_array_get_addr(const struct hv_closure *array)
{
    return array->addr + 8 * ((uint64_t)array->info->payload_offset + 1);
}

#endif
