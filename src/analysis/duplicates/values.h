/* What duplicate detection knows about each closure, in arrays by id.
 *
 * A fingerprint is a structural hash, which is the same for equal values. It has 60 hash bits, so
 * two given values collide with a probability of 10^-18.
 *
 * A weight is the memory that would be freed with a value: its own size plus that of its parts. No
 * closure is counted twice, so the weights of copies add up:
 *
 * - A String's later cells, and the buffer of a Text or ByteString, are parts of it.
 * - A structure's parts are its substructures. Strings and buffers are copies by themselves.
 * - The buffer of a leaf (see common/leaves.h) is a copy by itself, if nothing else references it.
 * - A part adds to a weight only if nothing else references it. */
#ifndef HV_ANALYSIS_DUPLICATES_VALUES_H
#define HV_ANALYSIS_DUPLICATES_VALUES_H

#include "analysis/common/children.h"
#include "heap/closure_flags.h"

enum hv_value_class {
    HV_VALUE_CLASS_UNIQUE,
    HV_VALUE_CLASS_STRUCTURE,
    HV_VALUE_CLASS_CHAR,
    HV_VALUE_CLASS_NIL,
    HV_VALUE_CLASS_STRING, /**< A cons cell of a fully evaluated String. */
    HV_VALUE_CLASS_TEXT,
    HV_VALUE_CLASS_BYTESTRING,
    HV_VALUE_CLASS_BYTE_ARRAY,
    HV_VALUE_CLASS_COUNT,
};

/** Stored instead of a fingerprint. All have HV_VALUE_CLASS_UNIQUE, and the last two are final. */
enum hv_value_state : uint64_t {
    HV_VALUE_UNVISITED = 0,
    HV_VALUE_DEFERRED = 8,
    HV_VALUE_SERIAL = 16, /**< Deferred until only one worker runs. */
    HV_VALUE_ON_STACK = 24,
    HV_VALUE_CYCLIC = 32,
    HV_VALUE_INDIRECTION = 40,
};

enum hv_value_flag : uint8_t {
    HV_VALUE_PART = 1,     /**< It counts as part of another copy. */
    HV_VALUE_REPEATED = 2, /**< It is a structure, and another candidate equals it. */
};

/** A leaf whose bytes are represented by the exclusive owner of its buffer. */
struct hv_buffer_leaf {
    uint64_t fingerprint; /**< For a Text or ByteString, that of the equal boxed value. */
    uint32_t record_id;   /**< The constructor that has the leaf. */
    uint32_t owner_id;    /**< The heap closure that its `owner_pointer` refers to. */
    uint32_t weight;
};

struct hv_values {
    const struct hv_live *live;
    const uint64_t *filter; /**< The scope's. */
    uint64_t *fingerprints;
    uint32_t *weights; /**< In words; 0 for a closure that cannot be a copy. */
    uint8_t *flags;    /**< enum hv_value_flag */
};

HV_INLINE uint64_t hv_fingerprint_make(uint64_t hash, enum hv_value_class value_class)
{
    return (hv_hash_combine(hash, value_class) & ~UINT64_C(7)) | 64 | value_class;
}

HV_INLINE bool hv_fingerprint_is_state(uint64_t fingerprint)
{
    return !(fingerprint & 64);
}

HV_INLINE enum hv_value_class hv_fingerprint_get_class(uint64_t fingerprint)
{
    return fingerprint & 7;
}

/** A Char or [] outside a String is a structure like any other. */
HV_INLINE bool hv_fingerprint_is_structure(uint64_t fingerprint)
{
    enum hv_value_class value_class = hv_fingerprint_get_class(fingerprint);
    return value_class >= HV_VALUE_CLASS_STRUCTURE && value_class <= HV_VALUE_CLASS_NIL;
}

/** The pointers of a constructor or a frozen array; none for anything else. */
HV_INLINE struct hv_span hv_value_get_fields(const struct hv_closure *closure)
{
    if (G_LIKELY(closure->info->class == HV_CLASS_CONSTRUCTOR))
        return (struct hv_span){hv_closure_get_payload(closure), closure->info->record.ptrs};
    if (!hv_info_is_frozen_array(closure->info))
        return (struct hv_span){};
    struct hv_closure copy = *closure; /* So that the caller's can stay in registers. */
    return hv_closure_get_body(&copy);
}

/** A weight is stored before its fingerprint, so it is valid once that has been loaded. */
HV_INLINE uint64_t hv_values_load_fingerprint(const struct hv_values *values, uint32_t id)
{
    return __atomic_load_n(&values->fingerprints[id], __ATOMIC_ACQUIRE);
}

HV_INLINE uint32_t hv_values_load_weight(const struct hv_values *values, uint32_t id)
{
    return __atomic_load_n(&values->weights[id], __ATOMIC_RELAXED);
}

HV_INLINE bool hv_values_has_flag(const struct hv_values *values, uint32_t id,
                                  enum hv_value_flag flag)
{
    return __atomic_load_n(&values->flags[id], __ATOMIC_RELAXED) & flag;
}

/** A pass sets only one flag, so workers that race store the same byte. */
HV_INLINE void hv_values_set_flag(const struct hv_values *values, uint32_t id,
                                  enum hv_value_flag flag)
{
    uint8_t flags = __atomic_load_n(&values->flags[id], __ATOMIC_RELAXED);
    __atomic_store_n(&values->flags[id], flags | flag, __ATOMIC_RELAXED);
}

/** The target of a pointer, after any indirections. */
struct hv_value_child {
    hv_addr addr;
    uint64_t fingerprint;
    uint32_t id;   /**< HV_NO_ID if it is not live. */
    bool is_owned; /**< It has no other reference. */
};

HV_INLINE struct hv_value_child hv_values_get_direct_child(const struct hv_values *values,
                                                           struct hv_pointer_resolver *resolver,
                                                           hv_addr addr)
{
    uint32_t id = hv_child_get_id(resolver, addr);
    if (G_UNLIKELY(id == HV_NO_ID))
        return (struct hv_value_child){addr, hv_fingerprint_make(addr, HV_VALUE_CLASS_UNIQUE), id};
    return (struct hv_value_child){addr, hv_values_load_fingerprint(values, id), id,
                                   hv_closure_is_owned(values->live, addr)};
}

HV_INLINE struct hv_value_child hv_values_get_child(const struct hv_values *values,
                                                    struct hv_pointer_resolver *resolver,
                                                    uint64_t pointer)
{
    struct hv_value_child child = hv_values_get_direct_child(values, resolver, hv_untag(pointer));
    if (G_LIKELY(child.fingerprint != HV_VALUE_INDIRECTION))
        return child;
    struct hv_closure value;
    if (hv_closure_load_value(resolver->reader, child.addr, &value))
        return (struct hv_value_child){child.addr, HV_VALUE_CYCLIC, child.id};
    struct hv_value_child target = hv_values_get_direct_child(values, resolver, value.addr);
    target.is_owned &= child.is_owned;
    return target;
}

/** The weight that `child` adds to the structure `id`; 0 unless it is a part of it. A selected
 *  closure is never part of an unselected one. */
HV_INLINE uint32_t hv_values_get_part_weight(const struct hv_values *values, uint32_t id,
                                             struct hv_value_child child)
{
    bool is_part = child.is_owned && hv_fingerprint_is_structure(child.fingerprint) &&
                   (G_LIKELY(!values->filter) || hv_set_has(values->filter, id) ||
                    !hv_set_has(values->filter, child.id));
    return is_part ? hv_values_load_weight(values, child.id) : 0;
}

#endif
