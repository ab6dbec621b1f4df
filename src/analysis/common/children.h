/* The children of a closure as the program sees them: indirections are resolved, and SRTs are
 * ignored. */
#ifndef HV_ANALYSIS_COMMON_CHILDREN_H
#define HV_ANALYSIS_COMMON_CHILDREN_H

#include "analysis/common/kinds.h"

/** Resolves pointers for one worker. It caches static closures, which are few, frequently
 *  referenced and slow to look up. Zero-initialize it, and set `reader` and `live`. */
struct hv_pointer_resolver {
    struct hv_reader *reader;
    const struct hv_live *live;
    struct hv_static_child {
        hv_addr addr;
        uint32_t id;
        struct hv_closure value; /**< Its `info` is nullptr if there is no value. */
    } statics[512];
};

void hv_pointer_resolver_load_static(const struct hv_pointer_resolver *resolver, hv_addr addr,
                                     struct hv_static_child *out);

HV_INLINE const struct hv_static_child *
hv_pointer_resolver_get_static(struct hv_pointer_resolver *resolver, hv_addr addr)
{
    struct hv_static_child *entry = &resolver->statics[addr / 16 % G_N_ELEMENTS(resolver->statics)];
    if (G_UNLIKELY(entry->addr != addr))
        hv_pointer_resolver_load_static(resolver, addr, entry);
    return entry;
}

/** Returns the id of the target of `pointer`, without resolving indirections; or HV_NO_ID. */
HV_INLINE uint32_t hv_child_get_id(struct hv_pointer_resolver *resolver, uint64_t pointer)
{
    hv_addr addr = hv_untag(pointer);
    if (G_LIKELY(hv_reader_is_in_heap(resolver->reader, addr)))
        return hv_live_get_id(resolver->live, addr);
    return addr ? hv_pointer_resolver_get_static(resolver, addr)->id : HV_NO_ID;
}

/** Loads the target of `pointer`, resolving indirections. Returns false if there is none. */
HV_INLINE bool hv_child_load(struct hv_pointer_resolver *resolver, uint64_t pointer,
                             struct hv_closure *out)
{
    hv_addr addr = hv_untag(pointer);
    if (!hv_reader_is_in_heap(resolver->reader, addr)) {
        *out = hv_pointer_resolver_get_static(resolver, addr)->value;
        return out->info;
    }
    if (G_UNLIKELY(hv_closure_load(resolver->reader, addr, out) != HV_DECODE_OK))
        return false;
    struct hv_closure value;
    if (G_UNLIKELY(out->info->class == HV_CLASS_INDIRECTION) &&
        hv_closure_load_value(resolver->reader, addr, &value) == HV_DECODE_OK)
        *out = value;
    return true;
}

static inline bool hv_pointer_is_data(enum hv_pointer_kind pointer_kind)
{
    return pointer_kind != HV_POINTER_SRT && pointer_kind != HV_POINTER_WEAK_KEY;
}

/** Returns the short names of the closure's first children as a new string, such as "Order, thunk,
 *  ARR_WORDS". This helps to identify an unnamed thunk. */
char *hv_children_format_summary(struct hv_pointer_resolver *resolver,
                                 const struct hv_closure *closure);

static constexpr uint32_t HV_MAX_SIGNATURE_CHILDREN = 8;

/** The kinds of a closure and its children. They are in field order for a fixed-size closure, and a
 *  sorted set for an array or a stack. */
struct hv_child_signature {
    struct hv_pointer_resolver *resolver;
    const struct hv_kinds *kinds;
    bool ordered;
    bool truncated; /**< The children exceeded the capacity of `children`. */
    uint32_t parent, count;
    uint32_t children[HV_MAX_SIGNATURE_CHILDREN];
};

void hv_child_signature_add_unordered(struct hv_child_signature *signature, uint32_t kind);

HV_INLINE void hv_child_signature_add(void *data, enum hv_pointer_kind pointer_kind,
                                      const uint64_t *slots, size_t count, const struct hv_info *)
{
    struct hv_child_signature *signature = data;
    for (size_t i = 0; hv_pointer_is_data(pointer_kind) && i < count; i++) {
        struct hv_closure child;
        uint32_t kind = hv_child_load(signature->resolver, slots[i], &child)
                            ? hv_kinds_lookup(signature->kinds, &child)
                            : HV_NO_KIND;
        if (G_UNLIKELY(!signature->ordered))
            hv_child_signature_add_unordered(signature, kind);
        else if (G_LIKELY(signature->count < HV_MAX_SIGNATURE_CHILDREN))
            signature->children[signature->count++] = kind;
        else
            signature->truncated = true;
    }
}

/** Fills in `signature`, whose `resolver` and `kinds` must be set, and returns its hash. */
HV_INLINE uint64_t hv_child_signature_read(struct hv_child_signature *signature,
                                           const struct hv_closure *closure)
{
    signature->ordered = closure->info->size_words;
    signature->truncated = false;
    signature->parent = hv_kinds_lookup(signature->kinds, closure);
    signature->count = 0;
    hv_closure_visit_pointers(signature->resolver->reader, closure, hv_child_signature_add,
                              signature);
    uint64_t hash = 2 * (uint64_t)signature->parent + signature->truncated;
    for (uint32_t i = 0; i < signature->count; i++)
        hash = hv_hash_combine(hash, (uint64_t)signature->children[i] << 32);
    return hash;
}

/** Returns a new string such as "Main.Order[GHC.Types.I#, ARR_WORDS]" or
 *  "MUT_ARR_PTRS{Main.Order}". */
char *hv_child_signature_format(const struct hv_child_signature *signature);

#endif
