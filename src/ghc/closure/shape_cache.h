/* The shapes of small closures of fixed size, for the inner loops of whole-heap passes.
 *
 * Such a loop handles a closure whose shape is cached without decoding it, and leaves any other to
 * a function that decodes it and can cache its shape. That function is not inlined, so the loop's
 * state stays in registers. A shape omits the SRT. */
#ifndef HV_GHC_CLOSURE_SHAPE_CACHE_H
#define HV_GHC_CLOSURE_SHAPE_CACHE_H

#include "ghc/closure/closure.h"

constexpr unsigned HV_MAX_SHAPE_WORDS = 64;
constexpr size_t HV_SHAPE_CACHE_SIZE = 2048;

struct hv_shape {
    hv_addr info_pointer;
    uint32_t value; /**< The pass defines this and `flags`. */
    uint8_t flags;
    uint8_t size_words;
    uint8_t pointer_start, pointer_end; /**< Indices in the closure's words. */
};

/** Direct-mapped. Zero-initialize it; an info pointer of 0 then matches an empty shape. */
struct hv_shape_cache {
    struct hv_shape entries[HV_SHAPE_CACHE_SIZE];
};

/** Returns the entry for `info_pointer`, which can hold another's shape. */
HV_INLINE struct hv_shape *hv_shape_cache_get(struct hv_shape_cache *cache, hv_addr info_pointer)
{
    return &cache->entries[info_pointer / 8 % HV_SHAPE_CACHE_SIZE];
}

static inline bool hv_closure_has_shape(const struct hv_closure *closure)
{
    return closure->info->size_words && closure->info->size_words <= HV_MAX_SHAPE_WORDS;
}

/** `closure` must have a shape. */
static inline struct hv_shape hv_shape_make(const struct hv_closure *closure, uint32_t value)
{
    const struct hv_info *info = closure->info;
    return (struct hv_shape){closure->words[0], value, .size_words = info->size_words,
                             info->payload_offset, info->payload_offset + info->record.ptrs};
}

#endif
