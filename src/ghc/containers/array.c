/* The arrays of the packages base and array, which have bounds, and of primitive, which do not.
 *
 *     data Array i e   = Array !i !i !Int (Array# e)
 *     data UArray i e  = UArray !i !i !Int ByteArray#
 *     data Array a     = Array (Array# a)
 *     data PrimArray a = PrimArray ByteArray#
 *
 * IOArray and IOUArray are newtypes of STArray and STUArray. */
#include "ghc/containers/provider.h"

/* A role is a set of these. */
enum flag { UNBOXED = 1, MUTABLE = 2 };

static const struct hv_container_package array_package = {"array", {"0.5"}};
static const struct hv_container_package primitive_package = {"primitive", {"0.7", "0.8", "0.9"}};

static const struct hv_container_constructor roots[] = {
    {&hv_package_wired_in, "GHC.Arr.Array", 3, 1},
    {&hv_package_wired_in, "GHC.Arr.STArray", 3, 1, MUTABLE},
    {&array_package, "Data.Array.Base.UArray", 3, 1, UNBOXED},
    {&array_package, "Data.Array.Base.STUArray", 3, 1, UNBOXED | MUTABLE},
    {&primitive_package, "Data.Primitive.Array.Array", 1, 0},
    {&primitive_package, "Data.Primitive.Array.MutableArray", 1, 0, MUTABLE},
    {&primitive_package, "Data.Primitive.SmallArray.SmallArray", 1, 0},
    {&primitive_package, "Data.Primitive.SmallArray.SmallMutableArray", 1, 0, MUTABLE},
    {&primitive_package, "Data.Primitive.PrimArray.PrimArray", 1, 0, UNBOXED},
    {&primitive_package, "Data.Primitive.PrimArray.MutablePrimArray", 1, 0, UNBOXED | MUTABLE},
    {},
};

static bool match_array(struct hv_traversal *traversal, struct hv_container *container)
{
    const struct hv_container_fields *fields = &container->root.fields;
    enum hv_class array_class = container->root.role & UNBOXED ? HV_CLASS_BYTES : HV_CLASS_ARRAY;
    uint64_t array = fields->pointers[fields->pointer_count - 1];
    container->is_mutable = container->root.role & MUTABLE;
    if (!fields->word_count)
        return hv_container_set_array(traversal, container, array, array_class);
    if (!hv_container_set_slice(traversal, container, array, array_class, 0, fields->words[0]))
        return false;
    container->slice.bounds[0] = hv_untag(fields->pointers[0]);
    container->slice.bounds[1] = hv_untag(fields->pointers[1]);
    container->from_list = "listArray";
    return true;
}

HV_CONTAINER_PROVIDER(array) = {
    .name = "Array",
    .from_list = "Array.fromList",
    .roots = roots,
    .match = match_array,
    .count = hv_container_count_slice,
    .iterate = hv_container_iterate_slice,
};
