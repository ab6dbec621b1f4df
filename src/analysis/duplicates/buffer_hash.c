#include "analysis/duplicates/buffer_hash.h"

/* A distinct range of long buffers. Its hash is computed on first use. */
struct long_range {
    hv_addr start, end;
    _Atomic uint64_t hash; /**< Or 0. */
};

/* A buffer that overlaps an earlier one gets no range, since its bytes are shared already. */
GArray *hv_list_long_ranges(const GArray *buffers)
{
    GArray *ranges = g_array_new(false, false, sizeof(struct long_range));
    hv_addr previous_end = 0;
    HV_EACH (struct hv_long_buffer, buffer, buffers) {
        if (buffer->start >= previous_end) {
            g_array_append_vals(ranges, &(struct long_range){buffer->start, buffer->end}, 1);
            previous_end = buffer->end;
        }
    }
    return ranges;
}

static int compare_range_starts(const void *left, const void *right)
{
    const struct long_range *a = left, *b = right;
    return HV_COMPARE(a->start, b->start);
}

/* nullptr if the long `buffer` is not to be read. */
static struct long_range *find_long_range(const struct hv_buffer_hasher *hasher,
                                          const struct hv_buffer *buffer)
{
    const GArray *ranges = hasher->long_ranges;
    struct long_range *range = ranges->len
                                   ? bsearch(&(struct long_range){buffer->addr}, ranges->data,
                                             ranges->len, sizeof *range, compare_range_starts)
                                   : nullptr;
    return range && range->end == buffer->addr + buffer->size_bytes ? range : nullptr;
}

/* The hash of a range that equals only itself. */
static uint64_t hash_identity(const struct hv_buffer *buffer)
{
    return hv_hash_combine(hv_hash_combine(1, buffer->addr), buffer->size_bytes);
}

/* The size is mixed in separately, since hv_hash_bytes() only seeds its first word with it. */
static uint64_t hash_contents(const struct hv_buffer_hasher *hasher, const struct hv_buffer *buffer)
{
    const char *bytes =
        hv_memory_get_buffer_bytes(hasher->memory, buffer->addr, buffer->size_bytes);
    return bytes ? hv_hash_combine(hv_hash_bytes(bytes, buffer->size_bytes), buffer->size_bytes)
                 : hash_identity(buffer);
}

uint64_t hv_hash_byte_array(const struct hv_buffer_hasher *hasher, struct hv_closure array)
{
    return hash_contents(hasher, &(struct hv_buffer){hv_byte_array_get_addr(&array),
                                                     hv_byte_array_get_length(&array)});
}

uint64_t hv_hash_slice(const struct hv_buffer_hasher *hasher, const struct hv_buffer *buffer)
{
    if (!hv_buffer_is_long(buffer))
        return hash_contents(hasher, buffer);
    struct long_range *range = find_long_range(hasher, buffer);
    if (range && !range->hash)
        range->hash = hash_contents(hasher, buffer);
    return range ? range->hash : hash_identity(buffer);
}

uint64_t hv_hash_elements(const struct hv_buffer_hasher *hasher, const struct hv_values *values,
                          struct hv_pointer_resolver *resolver, const struct hv_buffer *buffer)
{
    bool is_long = hv_buffer_is_long(buffer);
    struct long_range *range = is_long ? find_long_range(hasher, buffer) : nullptr;
    if (range && range->hash)
        return range->hash;
    const uint64_t *elements =
        hv_memory_get_buffer_bytes(hasher->memory, buffer->addr, buffer->size_bytes);
    if (!elements || (is_long && !range) ||
        hv_child_get_id(resolver, buffer->owner_pointer) == HV_NO_ID)
        return hv_fingerprint_make(hash_identity(buffer), HV_VALUE_CLASS_UNIQUE);

    uint64_t hash = buffer->length;
    for (uint64_t i = 0; i < buffer->length; i++)
        hash =
            hv_hash_combine(hash, hv_values_get_child(values, resolver, elements[i]).fingerprint);
    hash = hv_fingerprint_make(hash, HV_VALUE_CLASS_STRUCTURE);
    if (range)
        range->hash = hash;
    return hash;
}
