#include "ghc/types/vector_buffer.h"

#include "base/limits.h"
#include "ghc/containers/provider.h"

enum hv_vector_kind hv_vector_classify(const struct hv_info *info)
{
    static const struct hv_container_constructor vectors[] = {
        {&hv_package_vector, "Data.Vector.Vector", 1, 2, HV_VECTOR_BOXED},
        {&hv_package_vector, "Data.Vector.Primitive.Vector", 1, 2, HV_VECTOR_PRIMITIVE},
        {&hv_package_vector, "Data.Vector.Storable.Vector", 1, 2, HV_VECTOR_STORABLE},
        {},
    };
    if (info->class != HV_CLASS_CONSTRUCTOR || !info->key || info->record.has_omitted_words)
        return HV_VECTOR_NONE;
    const struct hv_container_constructor *vector = hv_container_find_constructor(
        vectors, info->package, info->key, info->record.ptrs, info->record.nptrs);
    return vector ? vector->role : HV_VECTOR_NONE;
}

/* Returns `name` without "GHC." or "GHC.Internal."; "" for any other name, and for nullptr. */
static const char *get_base_type_name(const char *name)
{
    name = name ? hv_string_skip_prefix(name, "GHC.") : nullptr;
    return name ? hv_string_strip_prefix(name, "Internal.") : "";
}

enum hv_builtin hv_type_get_scalar_builtin(const char *type_name)
{
    static const struct {
        const char *name;
        enum hv_builtin builtin;
    } scalars[] = {
        {"Types.Int", HV_BUILTIN_INT},      {"Types.Word", HV_BUILTIN_WORD64},
        {"Types.Float", HV_BUILTIN_FLOAT},  {"Types.Double", HV_BUILTIN_DOUBLE},
        {"Types.Char", HV_BUILTIN_CHAR},    {"Int.Int8", HV_BUILTIN_INT8},
        {"Int.Int16", HV_BUILTIN_INT16},    {"Int.Int32", HV_BUILTIN_INT32},
        {"Int.Int64", HV_BUILTIN_INT64},    {"Word.Word8", HV_BUILTIN_WORD8},
        {"Word.Word16", HV_BUILTIN_WORD16}, {"Word.Word32", HV_BUILTIN_WORD32},
        {"Word.Word64", HV_BUILTIN_WORD64},
    };
    const char *name = get_base_type_name(type_name);
    for (size_t i = 0; i < G_N_ELEMENTS(scalars); i++)
        if (g_str_equal(name, scalars[i].name))
            return scalars[i].builtin;
    return HV_BUILTIN_NONE;
}

struct hv_element_type hv_type_get_element_type(const struct hv_type_term *type)
{
    if (!type->argument_count || !(g_str_has_prefix(type->name, "Data.Vector.") ||
                                   g_str_has_prefix(type->name, "Data.Array.") ||
                                   g_str_has_prefix(type->name, "Data.Primitive.PrimArray.")))
        return (struct hv_element_type){};
    const char *name = type->arguments[type->argument_count - 1].name;
    enum hv_builtin builtin = hv_type_get_scalar_builtin(name);
    if (builtin)
        return (struct hv_element_type){8 * hv_builtin_get_size_bytes(builtin), builtin};
    if (!g_str_equal(get_base_type_name(name), "Types.Bool") ||
        g_str_has_prefix(type->name, "Data.Primitive."))
        return (struct hv_element_type){};
    return (struct hv_element_type){g_str_has_prefix(type->name, "Data.Array.")            ? 1
                                    : g_str_has_prefix(type->name, "Data.Vector.Storable") ? 32
                                                                                           : 8};
}

bool hv_vector_decode(struct hv_reader *reader, const struct hv_closure *vector,
                      enum hv_vector_kind kind, unsigned element_bytes, struct hv_buffer *out)
{
    /* After the pointer: a length and an address if it is storable, else an offset and a length. */
    const uint64_t *payload = hv_closure_get_payload(vector);
    bool is_storable = kind == HV_VECTOR_STORABLE;
    *out = (struct hv_buffer){.offset = is_storable ? 0 : payload[1],
                              .length = payload[is_storable ? 1 : 2],
                              .owner_pointer = payload[0]};
    if ((out->offset | out->length) >= HV_MAX_HEAP_BYTES)
        return false;
    out->size_bytes = out->length * element_bytes;
    if (is_storable) {
        out->addr = payload[2];
        return true;
    }

    struct hv_closure array;
    if (hv_closure_load(reader, hv_untag(payload[0]), &array) ||
        !(kind == HV_VECTOR_BOXED ? hv_info_is_frozen_array(array.info)
                                  : array.info->class == HV_CLASS_BYTES))
        return false;
    struct hv_span body = hv_closure_get_body(&array);
    out->addr = array.addr + 8 * (body.words - array.words) + out->offset * element_bytes;
    return (out->offset + out->length) * element_bytes <= 8 * body.count;
}
