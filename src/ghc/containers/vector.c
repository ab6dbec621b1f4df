/* The vectors of the package vector. Each mutable type has the fields of its immutable one.
 *
 *     data Vector a = Vector !Int !Int !(Array a)    -- Data.Vector: offset, length
 *     data Vector a = Vector !Int !Int !ByteArray    -- Data.Vector.Primitive: offset, length
 *     data Vector a = Vector !Int !(ForeignPtr a)    -- Data.Vector.Storable: length
 *
 * An unboxed vector of a scalar is a newtype of a primitive one. An unboxed vector of tuples has a
 * length, and a vector for each component. */
#include "ghc/containers/provider.h"

/* A role is one of these, and MUTABLE if it applies. */
enum role { BOXED, PRIMITIVE, STORABLE, TUPLES, MUTABLE = 4 };

#define TUPLE_VECTORS(arity)                                                                  \
    {&hv_package_vector, "Data.Vector.Unboxed.Base.V_" #arity, arity, 1, TUPLES},             \
    {                                                                                         \
        &hv_package_vector, "Data.Vector.Unboxed.Base.MV_" #arity, arity, 1, TUPLES | MUTABLE \
    }

static const struct hv_container_constructor roots[] = {
    {&hv_package_vector, "Data.Vector.Vector", 1, 2, BOXED},
    {&hv_package_vector, "Data.Vector.Mutable.MVector", 1, 2, BOXED | MUTABLE},
    {&hv_package_vector, "Data.Vector.Primitive.Vector", 1, 2, PRIMITIVE},
    {&hv_package_vector, "Data.Vector.Primitive.Mutable.MVector", 1, 2, PRIMITIVE | MUTABLE},
    {&hv_package_vector, "Data.Vector.Storable.Vector", 1, 2, STORABLE},
    {&hv_package_vector, "Data.Vector.Storable.Mutable.MVector", 1, 2, STORABLE | MUTABLE},
    TUPLE_VECTORS(2),
    TUPLE_VECTORS(3),
    TUPLE_VECTORS(4),
    TUPLE_VECTORS(5),
    TUPLE_VECTORS(6),
    {},
};

/* The ForeignPtrContents whose first field is the pinned array that the address points into. */
static const struct hv_container_constructor heap_buffers[] = {
    {&hv_package_wired_in, "GHC.ForeignPtr.MallocPtr", 2, 0},
    {&hv_package_wired_in, "GHC.ForeignPtr.PlainPtr", 1, 0},
    {},
};

static bool match_storable(struct hv_traversal *traversal, struct hv_container *container)
{
    const struct hv_container_fields *fields = &container->root.fields;
    struct hv_container_slice *slice = &container->slice;
    uint64_t length = fields->words[0];
    hv_addr start = fields->words[1];
    struct hv_closure contents;
    struct hv_container_node buffer;
    if (hv_traversal_peek_value(traversal, fields->pointers[0], &contents))
        return false;
    if (!hv_traversal_match_node(traversal, heap_buffers, &contents, &buffer)) {
        container->has_slice = container->is_unboxed = true;
        *slice = (struct hv_container_slice){.base = start, .length = length};
        return length <= INT64_MAX;
    }
    if (!hv_container_set_slice(traversal, container, buffer.fields.pointers[0], HV_CLASS_BYTES, 0,
                                length) ||
        start - slice->base > slice->capacity_bytes)
        return false;
    slice->capacity_bytes -= start - slice->base;
    slice->base = start;
    return true;
}

static bool match_vector(struct hv_traversal *traversal, struct hv_container *container)
{
    const struct hv_container_fields *fields = &container->root.fields;
    unsigned role = container->root.role & ~MUTABLE;
    container->is_mutable = container->root.role & MUTABLE;
    if (role == STORABLE)
        return match_storable(traversal, container);
    if (role == TUPLES) {
        container->is_unboxed = true;
        container->slice.length = fields->words[0];
        return fields->words[0] <= INT64_MAX;
    }
    return fields->words[1] <= INT64_MAX &&
           hv_container_set_slice(traversal, container, fields->pointers[0],
                                  role == BOXED ? HV_CLASS_ARRAY : HV_CLASS_BYTES, fields->words[0],
                                  fields->words[1]);
}

HV_CONTAINER_PROVIDER(vector) = {
    .name = "Vector",
    .from_list = "Vector.fromList",
    .roots = roots,
    .match = match_vector,
    .count = hv_container_count_slice,
    .iterate = hv_container_iterate_slice,
};
