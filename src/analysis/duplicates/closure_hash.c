#include "analysis/duplicates/closure_hash.h"

static struct hv_hash_result make_unique(const struct hv_closure *closure)
{
    return (struct hv_hash_result){hv_fingerprint_make(closure->addr, HV_VALUE_CLASS_UNIQUE)};
}

/* The size of a buffer's owner, and of the array in it if nothing else references that. */
static uint64_t claim_buffer_array(struct hv_hasher *hasher, const struct hv_buffer *buffer,
                                   hv_addr owner_addr)
{
    const struct hv_values *values = &hasher->values;
    struct hv_closure owner;
    if (hv_closure_load(hasher->resolver.reader, owner_addr, &owner))
        return 0;
    uint32_t array_id = hv_live_get_heap_id(values->live, buffer->array);
    if (buffer->array == owner_addr || array_id == HV_NO_ID ||
        !hv_closure_is_owned(values->live, buffer->array))
        return owner.size_words;
    hv_values_set_flag(values, array_id, HV_VALUE_PART);
    return owner.size_words + buffer->array_size / 8;
}

static enum hv_value_class get_buffer_class(enum hv_builtin builtin)
{
    return !hv_builtin_is_slice(builtin) ? HV_VALUE_CLASS_BYTE_ARRAY
           : builtin >= HV_BUILTIN_TEXT  ? HV_VALUE_CLASS_TEXT
                                         : HV_VALUE_CLASS_BYTESTRING;
}

/* The id of the buffer's owner if nothing else references it; otherwise HV_NO_ID. */
static uint32_t find_exclusive_owner(const struct hv_values *values, const struct hv_buffer *buffer)
{
    hv_addr addr = hv_untag(buffer->owner_pointer);
    return hv_closure_is_owned(values->live, addr) ? hv_live_get_id(values->live, addr) : HV_NO_ID;
}

/* A strict value has no seed, so that it equals an unpacked one. */
static struct hv_hash_result hash_boxed_slice(struct hv_hasher *hasher,
                                              const struct hv_hash_rule *rule,
                                              const struct hv_closure *closure)
{
    const struct hv_values *values = &hasher->values;
    bool is_chunk = hv_builtin_is_chunk(rule->builtin);
    struct hv_value_child tail = {};
    if (is_chunk) {
        tail = hv_values_get_child(values, &hasher->resolver, hv_closure_get_payload(closure)[1]);
        if (hv_fingerprint_is_state(tail.fingerprint))
            return (struct hv_hash_result){tail.fingerprint, .child_addr = tail.addr};
    }
    struct hv_buffer buffer;
    if (!hv_buffer_decode(hasher->resolver.reader, closure, rule->builtin, &buffer))
        return make_unique(closure);

    uint64_t hash = hv_hash_slice(&hasher->buffers, &buffer), weight = closure->size_words;
    if (is_chunk) {
        hash = hv_hash_combine(hv_hash_combine(rule->seed, tail.fingerprint), hash);
        weight += hv_values_claim_child(values, tail);
    }
    uint32_t owner_id = find_exclusive_owner(values, &buffer);
    if (owner_id != HV_NO_ID) {
        hv_values_set_flag(values, owner_id, HV_VALUE_PART);
        weight += claim_buffer_array(hasher, &buffer, hv_untag(buffer.owner_pointer));
    }
    return (struct hv_hash_result){hv_fingerprint_make(hash, get_buffer_class(rule->builtin)),
                                   .weight = weight};
}

static uint64_t get_field_fingerprint(struct hv_hasher *hasher, const struct hv_leaf *leaf,
                                      const uint64_t *payload)
{
    return hv_values_get_child(&hasher->values, &hasher->resolver,
                               payload[leaf->field->pointer_index])
        .fingerprint;
}

static uint64_t hash_buffer_leaf(struct hv_hasher *hasher, uint32_t id, const struct hv_leaf *leaf,
                                 const uint64_t *payload)
{
    struct hv_buffer buffer;
    if (!hv_leaf_decode_buffer(hasher->resolver.reader, leaf, payload, &buffer))
        return leaf->box ? hv_fingerprint_make(id, HV_VALUE_CLASS_UNIQUE)
                         : get_field_fingerprint(hasher, leaf, payload);
    if (leaf->vector_kind == HV_VECTOR_BOXED)
        return hv_hash_elements(&hasher->buffers, &hasher->values, &hasher->resolver, &buffer);
    struct hv_buffer_leaf result = {
        hv_fingerprint_make(hv_hash_slice(&hasher->buffers, &buffer),
                            get_buffer_class(leaf->box ? leaf->box->builtin : HV_BUILTIN_NONE)),
        id, find_exclusive_owner(&hasher->values, &buffer)};
    if (result.owner_id != HV_NO_ID) {
        result.weight =
            MIN(claim_buffer_array(hasher, &buffer, hv_untag(buffer.owner_pointer)), UINT32_MAX);
        g_array_append_val(hasher->buffer_leaves, result);
    }
    return result.fingerprint;
}

/* Every field has a fingerprint. */
static uint64_t hash_leaves(struct hv_hasher *hasher, uint32_t id, struct hv_leaf_cursor cursor,
                            uint64_t hash)
{
    for (const struct hv_leaf *leaf; (leaf = hv_leaf_cursor_next(&cursor));)
        hash = hv_hash_combine(hash, leaf->kind == HV_LEAF_PRIMITIVE
                                         ? hv_leaf_read_bits(leaf, cursor.payload)
                                     : leaf->kind == HV_LEAF_POINTER
                                         ? get_field_fingerprint(hasher, leaf, cursor.payload)
                                         : hash_buffer_leaf(hasher, id, leaf, cursor.payload));
    return hv_fingerprint_make(hash, HV_VALUE_CLASS_STRUCTURE);
}

struct hv_hash_result hv_hash_closure(struct hv_hasher *hasher, uint32_t id,
                                      const struct hv_closure *closure)
{
    const struct hv_hash_rule *rule = hv_hasher_get_rule(hasher, closure);
    enum hv_class class = closure->info->class;
    if (class == HV_CLASS_BYTES)
        return (struct hv_hash_result){
            hv_fingerprint_make(hv_hash_byte_array(&hasher->buffers, *closure),
                                HV_VALUE_CLASS_BYTE_ARRAY),
            .weight = closure->size_words};
    if (class == HV_CLASS_INDIRECTION &&
        !hv_closure_find_evaluator(hasher->resolver.reader, closure))
        return (struct hv_hash_result){HV_VALUE_INDIRECTION};
    if (hv_builtin_is_slice(rule->builtin))
        return hash_boxed_slice(hasher, rule, closure);

    const struct hv_leaf_list *leaves = hv_leaf_table_get(hasher->leaves, closure->info);
    struct hv_span fields = hv_value_get_fields(closure);
    if (!rule->is_plain && !leaves && (class == HV_CLASS_CONSTRUCTOR || !fields.count))
        return make_unique(closure);
    struct hv_hash_result result =
        hv_hash_fields(&hasher->values, &hasher->resolver, rule, id, closure->size_words, fields);
    if (leaves && !hv_fingerprint_is_state(result.fingerprint))
        result.fingerprint =
            hash_leaves(hasher, id, hv_leaf_cursor_make(leaves, closure), rule->seed);
    return result;
}

static struct hv_hash_rule make_rule(const struct hv_info *info, enum hv_builtin builtin,
                                     bool has_leaves)
{
    const struct hv_info_record *record = &info->record;
    g_autofree char *key = hv_info_format_key(info, nullptr, false);
    const char *name = record->constructor ?: key;
    bool is_plain = info->class == HV_CLASS_CONSTRUCTOR && !record->has_omitted_words &&
                    !has_leaves && !hv_builtin_is_slice(builtin);
    return (struct hv_hash_rule){
        .seed = hv_hash_bytes(name, strlen(name)),
        .word_mask = UINT64_MAX >> (64 - 8 * hv_builtin_get_size_bytes(builtin)),
        .word_count = is_plain && !record->nullary ? record->nptrs : 0,
        .builtin = builtin,
        .value_class = builtin == HV_BUILTIN_CHAR  ? HV_VALUE_CLASS_CHAR
                       : builtin == HV_BUILTIN_NIL ? HV_VALUE_CLASS_NIL
                                                   : HV_VALUE_CLASS_STRUCTURE,
        .is_plain = is_plain,
        .is_buffer_owner = info->module && g_str_has_prefix(info->module, "GHC.") &&
                           g_str_has_suffix(info->module, ".ForeignPtr") && !record->nptrs,
    };
}

struct hv_hash_rule *hv_hash_rules_new(const struct hv_program *program,
                                       const struct hv_builtin_table *builtins,
                                       const struct hv_leaf_table *leaves)
{
    struct hv_hash_rule *rules = g_new(struct hv_hash_rule, builtins->count);
    for (unsigned i = 0; i < builtins->count; i++) {
        const struct hv_info *info = program->infos->pdata[i];
        rules[i] = make_rule(info, builtins->builtins[i], hv_leaf_table_get(leaves, info));
    }
    return rules;
}
