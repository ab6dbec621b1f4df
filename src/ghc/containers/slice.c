/* The part of an array that an array or vector type uses. */
#include "base/limits.h"
#include "ghc/containers/provider.h"

#include <stdckdint.h>

static struct hv_memory *get_memory(const struct hv_traversal *traversal)
{
    return traversal->reader->reader->program->source->memory;
}

static hv_addr get_body_addr(const struct hv_closure *array)
{
    return array->addr + 8 * (hv_closure_get_body(array).words - array->words);
}

bool hv_traversal_load_array(struct hv_traversal *traversal, uint64_t pointer, struct hv_span *out)
{
    struct hv_closure array;
    if (!hv_traversal_load_value(traversal, pointer, &array))
        return false;
    if (array.info->class != HV_CLASS_ARRAY) {
        hv_traversal_add_gap(traversal, HV_CONTAINER_MALFORMED, 0);
        return false;
    }
    *out = hv_closure_get_body(&array);
    hv_addr start = get_body_addr(&array);
    if (out->count && !hv_memory_get_bytes(get_memory(traversal), start, out->count * 8)) {
        hv_traversal_add_gap(traversal, HV_CONTAINER_MISSING, 0);
        return false;
    }
    hv_traversal_report_read(traversal, &array, start, out->count * 8);
    return true;
}

/* An implicit length is 0 if `element_bits` is. */
static uint64_t get_length(const struct hv_container_slice *slice, unsigned element_bits)
{
    return slice->has_implicit_length && element_bits ? slice->capacity_bytes * 8 / element_bits
                                                      : slice->length;
}

/* Whether elements of `element_bits` leave the slice inside its array. */
static bool is_in_bounds(const struct hv_container_slice *slice, unsigned element_bits)
{
    uint64_t end_bits, capacity_bytes = slice->array ? slice->capacity_bytes : HV_MAX_HEAP_BYTES;
    return !ckd_add(&end_bits, slice->offset, get_length(slice, element_bits)) &&
           !ckd_mul(&end_bits, end_bits, element_bits) && end_bits <= capacity_bytes * 8;
}

bool hv_container_set_array(struct hv_traversal *traversal, struct hv_container *container,
                            uint64_t pointer, enum hv_class array_class)
{
    struct hv_closure array;
    if (hv_traversal_peek_closure(traversal, pointer, &array) || array.info->class != array_class)
        return false;
    bool is_unboxed = array_class == HV_CLASS_BYTES;
    uint64_t word_count = hv_closure_get_body(&array).count;
    container->has_slice = true;
    container->is_unboxed = is_unboxed;
    container->slice = (struct hv_container_slice){
        .array = array.addr,
        .base = get_body_addr(&array),
        .length = is_unboxed ? 0 : word_count,
        .capacity_bytes = is_unboxed ? hv_byte_array_get_length(&array) : word_count * 8,
        .has_implicit_length = is_unboxed,
    };
    return true;
}

bool hv_container_set_slice(struct hv_traversal *traversal, struct hv_container *container,
                            uint64_t pointer, enum hv_class array_class, uint64_t offset,
                            uint64_t length)
{
    if (!hv_container_set_array(traversal, container, pointer, array_class))
        return false;
    container->slice.offset = offset;
    container->slice.length = length;
    container->slice.has_implicit_length = false;
    return is_in_bounds(&container->slice, container->is_unboxed ? 1 : 64);
}

bool hv_container_count_slice(struct hv_traversal *, const struct hv_container *container,
                              uint64_t *out)
{
    *out = get_length(&container->slice, container->element_bits);
    return !container->slice.has_implicit_length || container->element_bits;
}

/* Reads the element that starts `bit_offset` bits after the slice's base. */
static bool read_element(struct hv_memory *memory, const struct hv_container *container,
                         uint64_t bit_offset, struct hv_item *out)
{
    hv_addr addr = container->slice.base + bit_offset / 8;
    uint64_t word = 0;
    if (!container->is_unboxed) { /* A partial snapshot has zeros where it omits elements. */
        bool is_present = hv_memory_read_word(memory, addr, &word) && word;
        *out = hv_item_from_pointer(word);
        return is_present;
    }
    size_t size_bytes = (container->element_bits + 7) / 8;
    const void *bytes = hv_memory_get_buffer_bytes(memory, addr, size_bytes);
    if (!bytes)
        return false;
    memcpy(&word, bytes, size_bytes);
    if (container->element_bits == 1)
        word = word >> bit_offset % 8 & 1;
    *out = (struct hv_item){HV_ITEM_BITS, word};
    return true;
}

void hv_container_iterate_slice(struct hv_traversal *traversal,
                                const struct hv_container *container)
{
    const struct hv_container_slice *slice = &container->slice;
    unsigned element_bits = container->is_unboxed ? container->element_bits : 64;
    uint64_t length;
    if (hv_container_count_slice(traversal, container, &length) && length == 0)
        return;
    if (element_bits == 0 || element_bits > 64 || !container->has_slice) {
        hv_traversal_add_gap(traversal, HV_CONTAINER_UNTYPED, 0);
        return;
    }
    if (!is_in_bounds(slice, element_bits)) {
        hv_traversal_add_gap(traversal, HV_CONTAINER_MALFORMED, 0);
        return;
    }

    uint64_t start_bit = slice->offset * element_bits, end_bit = start_bit;
    for (uint64_t i = 0; i < length && !traversal->is_stopped; i++) {
        struct hv_item element;
        if (!read_element(get_memory(traversal), container, end_bit, &element)) {
            hv_traversal_add_gap(traversal, HV_CONTAINER_MISSING, 0);
            break;
        }
        end_bit += element_bits;
        hv_traversal_add_element(traversal, element);
    }

    /* A new traversal, since this one can have stopped. */
    struct hv_closure array;
    struct hv_traversal reporter = {.reader = traversal->reader};
    if (traversal->reader->on_read && end_bit > start_bit &&
        (!slice->array || !hv_traversal_peek_closure(&reporter, slice->array, &array)))
        hv_traversal_report_read(&reporter, slice->array ? &array : nullptr,
                                 slice->base + start_bit / 8, (end_bit + 7) / 8 - start_bit / 8);
}
