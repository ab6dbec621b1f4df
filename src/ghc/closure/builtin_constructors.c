#include "ghc/closure/builtin_constructors.h"

/* Module names omit "GHC.", and the "Internal." or "Internal.Bignum." that they gained on moving to
 * ghc-internal: base's in GHC 9.10, ghc-prim's and ghc-bignum's in 9.14. */
static const struct wired_in {
    const char *module, *name;
    uint32_t ptrs, nptrs;
    enum hv_builtin builtin;
} wired_in[] = {
    {"Types", ":", 2, 0, HV_BUILTIN_CONS},
    {"Types", "[]", 0, 0, HV_BUILTIN_NIL},
    {"Types", "I#", 0, 1, HV_BUILTIN_INT},
    {"Types", "W#", 0, 1, HV_BUILTIN_WORD64},
    {"Types", "C#", 0, 1, HV_BUILTIN_CHAR},
    {"Types", "F#", 0, 1, HV_BUILTIN_FLOAT},
    {"Types", "D#", 0, 1, HV_BUILTIN_DOUBLE},
    {"Int", "I8#", 0, 1, HV_BUILTIN_INT8},
    {"Int", "I16#", 0, 1, HV_BUILTIN_INT16},
    {"Int", "I32#", 0, 1, HV_BUILTIN_INT32},
    {"Int", "I64#", 0, 1, HV_BUILTIN_INT64},
    {"Word", "W8#", 0, 1, HV_BUILTIN_WORD8},
    {"Word", "W16#", 0, 1, HV_BUILTIN_WORD16},
    {"Word", "W32#", 0, 1, HV_BUILTIN_WORD32},
    {"Word", "W64#", 0, 1, HV_BUILTIN_WORD64},
    {"ForeignPtr", "MallocPtr", 2, 0, HV_BUILTIN_MALLOC_PTR},
    /* integer-gmp, up to GHC 8.10. */
    {"Integer.Type", "S#", 0, 1, HV_BUILTIN_INT64},
    {"Integer.Type", "Jp#", 1, 0, HV_BUILTIN_BIG_POSITIVE},
    {"Integer.Type", "Jn#", 1, 0, HV_BUILTIN_BIG_NEGATIVE},
    {"Natural", "NatS#", 0, 1, HV_BUILTIN_WORD64},
    {"Natural", "NatJ#", 1, 0, HV_BUILTIN_BIG_POSITIVE},
    /* ghc-bignum, whose modules are GHC.Num.* until they move. */
    {"Integer", "IS", 0, 1, HV_BUILTIN_INT64},
    {"Integer", "IP", 1, 0, HV_BUILTIN_BIG_POSITIVE},
    {"Integer", "IN", 1, 0, HV_BUILTIN_BIG_NEGATIVE},
    {"Natural", "NS", 0, 1, HV_BUILTIN_WORD64},
    {"Natural", "NB", 1, 0, HV_BUILTIN_BIG_POSITIVE},
};

/* `package` is a prefix, since a hash can follow the version. bytestring 0.11 dropped the offset
 * word, and 0.11.4 moved the type to a separate module. */
static const struct packaged {
    const char *package, *key;
    uint32_t ptrs, nptrs;
    enum hv_builtin builtin;
} packaged[] = {
    {"bytestring-", "Data.ByteString.Internal.PS", 1, 3, HV_BUILTIN_BYTESTRING},
    {"bytestring-", "Data.ByteString.Internal.BS", 1, 2, HV_BUILTIN_BYTESTRING},
    {"bytestring-", "Data.ByteString.Internal.Type.BS", 1, 2, HV_BUILTIN_BYTESTRING},
    {"bytestring-", "Data.ByteString.Lazy.Internal.Chunk", 2, 3, HV_BUILTIN_BYTESTRING_CHUNK},
    {"bytestring-", "Data.ByteString.Lazy.Internal.Chunk", 2, 2, HV_BUILTIN_BYTESTRING_CHUNK},
    {"text-1.", "Data.Text.Internal.Text", 1, 2, HV_BUILTIN_TEXT},
    {"text-2.", "Data.Text.Internal.Text", 1, 2, HV_BUILTIN_TEXT},
    {"text-1.", "Data.Text.Internal.Lazy.Chunk", 2, 2, HV_BUILTIN_TEXT_CHUNK},
    {"text-2.", "Data.Text.Internal.Lazy.Chunk", 2, 2, HV_BUILTIN_TEXT_CHUNK},
};

static bool has_layout(const struct hv_info *info, uint32_t ptrs, uint32_t nptrs)
{
    /* A constructor with no fields has a word of padding. */
    return info->record.ptrs == ptrs &&
           (info->record.nptrs == nptrs || (ptrs + nptrs == 0 && info->record.nptrs == 1));
}

static enum hv_builtin classify_wired_in(const struct hv_info *info)
{
    static const char *const packages[] = {"ghc-prim",    "base",       "ghc-internal",
                                           "integer-gmp", "ghc-bignum", "integer-wired-in",
                                           nullptr};
    if (!g_strv_contains(packages, info->package))
        return HV_BUILTIN_NONE;
    const char *module =
        hv_string_strip_prefix(hv_string_strip_prefix(info->module, "GHC."), "Internal.");
    module = hv_string_strip_prefix(hv_string_strip_prefix(module, "Bignum."), "Num.");

    if (g_str_has_prefix(module, "Tuple") && g_str_has_prefix(info->name, "(,"))
        return has_layout(info, strlen(info->name) - 1, 0) ? HV_BUILTIN_TUPLE : HV_BUILTIN_NONE;
    for (const struct wired_in *row = wired_in; row < wired_in + G_N_ELEMENTS(wired_in); row++)
        if (has_layout(info, row->ptrs, row->nptrs) && strcmp(info->name, row->name) == 0 &&
            strcmp(module, row->module) == 0)
            return row->builtin;
    return HV_BUILTIN_NONE;
}

enum hv_builtin hv_builtin_classify(const struct hv_info *info)
{
    if (info->class != HV_CLASS_CONSTRUCTOR || !info->name)
        return HV_BUILTIN_NONE;
    if (g_str_has_prefix(info->name, "C:"))
        return HV_BUILTIN_DICTIONARY;
    for (const struct packaged *row = packaged; row < packaged + G_N_ELEMENTS(packaged); row++)
        if (has_layout(info, row->ptrs, row->nptrs) && strcmp(info->key, row->key) == 0 &&
            g_str_has_prefix(info->package, row->package))
            return row->builtin;
    return classify_wired_in(info);
}

/* MIN_INTLIKE, MAX_INTLIKE and MAX_CHARLIKE in rts/Constants.h. */
bool hv_builtin_has_static_copy(enum hv_builtin builtin, uint64_t word)
{
    if (builtin == HV_BUILTIN_INT)
        return (int64_t)word >= -16 && (int64_t)word <= 255;
    return builtin == HV_BUILTIN_CHAR && (uint32_t)word <= 255;
}

unsigned hv_builtin_get_size_bytes(enum hv_builtin builtin)
{
    switch (builtin) {
    case HV_BUILTIN_INT8:
    case HV_BUILTIN_WORD8:
        return 1;
    case HV_BUILTIN_INT16:
    case HV_BUILTIN_WORD16:
        return 2;
    case HV_BUILTIN_INT32:
    case HV_BUILTIN_WORD32:
    case HV_BUILTIN_FLOAT:
    case HV_BUILTIN_CHAR:
        return 4;
    default:
        return 8;
    }
}
