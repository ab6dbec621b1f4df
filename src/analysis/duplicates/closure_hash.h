/* The fingerprint and the weight of one closure, from those of its children (see values.h).
 *
 * Constructors and frozen arrays are compared by their fields, and ByteStrings, Texts and byte
 * arrays by their bytes. With a known layout, only a constructor's leaves count (see
 * common/leaves.h). An indirection equals its target. Anything else equals only itself: a thunk, a
 * function, a mutable object, or data that reaches a cycle. */
#ifndef HV_ANALYSIS_DUPLICATES_CLOSURE_HASH_H
#define HV_ANALYSIS_DUPLICATES_CLOSURE_HASH_H

#include "analysis/duplicates/buffer_hash.h"

/** How the closures of one info table are hashed. */
struct hv_hash_rule {
    uint64_t seed;      /**< From the name, since one constructor can have several tables. */
    uint64_t word_mask; /**< Clears the padding of a narrow scalar. */
    uint32_t word_count;
    enum hv_builtin builtin;
    enum hv_value_class value_class; /**< Unless it is a String. */
    bool is_plain;                   /**< A constructor that is compared by all its fields. */
    bool is_buffer_owner;            /**< A ForeignPtrContents, which belongs to its buffer. */
};

/** Returns a new array with a rule for each info table in `builtins`. */
struct hv_hash_rule *hv_hash_rules_new(const struct hv_program *program,
                                       const struct hv_builtin_table *builtins,
                                       const struct hv_leaf_table *leaves);

/** One worker's state. All but the last two fields are common to the workers. */
struct hv_hasher {
    struct hv_values values;
    const struct hv_leaf_table *leaves;
    struct hv_buffer_hasher buffers;
    const struct hv_hash_rule *rules; /**< By info table index. */
    uint32_t rule_count;
    GArray *buffer_leaves; /**< Receives `struct hv_buffer_leaf`. */
    struct hv_pointer_resolver resolver;
};

struct hv_hash_result {
    uint64_t fingerprint; /**< If a child has none, that child's state. */
    union {
        uint64_t weight;
        hv_addr child_addr; /**< With a state that is not final. */
    };
};

/** Also flags the parts of a String, a Text or a ByteString. */
struct hv_hash_result hv_hash_closure(struct hv_hasher *hasher, uint32_t id,
                                      const struct hv_closure *closure);

HV_INLINE const struct hv_hash_rule *hv_hasher_get_rule(const struct hv_hasher *hasher,
                                                        const struct hv_closure *closure)
{
    static const struct hv_hash_rule unknown_rule = {};
    uint32_t index = closure->info->index;
    return G_LIKELY(index < hasher->rule_count) ? &hasher->rules[index] : &unknown_rule;
}

/** Flags `child` as a part if nothing else references it, and returns the weight that it adds. */
HV_INLINE uint32_t hv_values_claim_child(const struct hv_values *values,
                                         struct hv_value_child child)
{
    if (!child.is_owned)
        return 0;
    hv_values_set_flag(values, child.id, HV_VALUE_PART);
    return hv_values_load_weight(values, child.id);
}

/** A later cell of a String is never a copy by itself, even if it is shared. */
HV_INLINE uint64_t hv_values_claim_string_parts(const struct hv_values *values,
                                                struct hv_value_child head,
                                                struct hv_value_child tail)
{
    if (!tail.is_owned && tail.id < values->live->heap_count &&
        hv_fingerprint_get_class(tail.fingerprint) == HV_VALUE_CLASS_STRING)
        hv_values_set_flag(values, tail.id, HV_VALUE_PART);
    return (uint64_t)hv_values_claim_child(values, head) + hv_values_claim_child(values, tail);
}

HV_INLINE bool hv_children_are_string(struct hv_value_child head, struct hv_value_child tail)
{
    enum hv_value_class tail_class = hv_fingerprint_get_class(tail.fingerprint);
    return hv_fingerprint_get_class(head.fingerprint) == HV_VALUE_CLASS_CHAR &&
           (tail_class == HV_VALUE_CLASS_STRING || tail_class == HV_VALUE_CLASS_NIL);
}

/** Hashes `fields` and then the `rule->word_count` words that follow them. For a plain constructor
 *  this equals hv_hash_closure(). */
HV_INLINE struct hv_hash_result hv_hash_fields(const struct hv_values *values,
                                               struct hv_pointer_resolver *resolver,
                                               const struct hv_hash_rule *rule, uint32_t id,
                                               uint64_t size_words, struct hv_span fields)
{
    uint64_t hash = rule->seed, weight = size_words;
    struct hv_value_child previous = {};
    bool is_unique = false;
#pragma GCC unroll 2
    for (uint64_t i = 0; i < fields.count; i++) {
        struct hv_value_child child = hv_values_get_child(values, resolver, fields.words[i]);
        if (G_UNLIKELY(hv_fingerprint_is_state(child.fingerprint)))
            return (struct hv_hash_result){child.fingerprint, .child_addr = child.addr};
        hash = hv_hash_combine(hash, child.fingerprint);
        if (rule->builtin == HV_BUILTIN_CONS && hv_children_are_string(previous, child))
            return (struct hv_hash_result){
                hv_fingerprint_make(hash, HV_VALUE_CLASS_STRING),
                .weight = size_words + hv_values_claim_string_parts(values, previous, child)};
        weight += hv_values_get_part_weight(values, id, child);
        is_unique |= child.is_owned && !hv_fingerprint_get_class(child.fingerprint);
        previous = child;
    }
    for (uint32_t i = 0; i < rule->word_count; i++)
        hash = hv_hash_combine(hash, fields.words[fields.count + i] & rule->word_mask);
    if (is_unique && rule->is_plain) /* No other closure can have an equal child. */
        return (struct hv_hash_result){hv_fingerprint_make(hash, HV_VALUE_CLASS_UNIQUE)};
    return (struct hv_hash_result){hv_fingerprint_make(hash, rule->value_class),
                                   .weight = rule->is_buffer_owner ? 0 : weight};
}

#endif
