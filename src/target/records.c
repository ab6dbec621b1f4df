#include "target/records.h"

#include "base/limits.h"

/* rts/storage/InfoTables.h, with tables next to code. */
struct table {
    union {
        struct {
            uint32_t ptrs, nptrs;
        };
        uint64_t bitmap;
    };
    uint32_t type;
    int32_t srt; /* Or a constructor's number. */
};

const char *hv_type_get_name(enum hv_type type)
{
#define X(name) #name,
    static const char *const names[] = {HV_CLOSURE_TYPES(X)};
#undef X
    return names[type];
}

enum hv_class hv_type_get_class(enum hv_type type)
{
    switch (type) {
    case HV_CONSTR ... HV_CONSTR_NOCAF:
        return HV_CLASS_CONSTRUCTOR;
    case HV_FUN ... HV_FUN_STATIC:
    case HV_PAP:
    case HV_BCO:
    case HV_CONTINUATION:
        return HV_CLASS_FUNCTION;
    case HV_THUNK ... HV_THUNK_SELECTOR:
    case HV_AP:
    case HV_AP_STACK:
        return HV_CLASS_THUNK;
    case HV_IND:
    case HV_IND_STATIC:
    case HV_BLACKHOLE:
        return HV_CLASS_INDIRECTION;
    case HV_MVAR_CLEAN ... HV_TVAR:
    case HV_MUT_VAR_CLEAN ... HV_MUT_VAR_DIRTY:
        return HV_CLASS_MUTABLE;
    case HV_MUT_ARR_PTRS_CLEAN ... HV_MUT_ARR_PTRS_FROZEN_CLEAN:
    case HV_SMALL_MUT_ARR_PTRS_CLEAN ... HV_SMALL_MUT_ARR_PTRS_FROZEN_CLEAN:
        return HV_CLASS_ARRAY;
    case HV_ARR_WORDS:
        return HV_CLASS_BYTES;
    case HV_RET_BCO ... HV_STOP_FRAME:
    case HV_ATOMICALLY_FRAME ... HV_CATCH_STM_FRAME:
    case HV_ANN_FRAME:
        return HV_CLASS_FRAME;
    default:
        return HV_CLASS_RUNTIME;
    }
}

/* A type such as CONSTR_1_1 fixes the counts, which rejects most bytes that are not a table. */
static bool are_counts_valid(const struct table *table, enum hv_type generic_type)
{
    static const uint8_t counts[][2] = {{1, 0}, {0, 1}, {2, 0}, {1, 1}, {0, 2}};
    unsigned variant_index = table->type - generic_type - 1;
    if (variant_index < G_N_ELEMENTS(counts))
        return table->ptrs == counts[variant_index][0] && table->nptrs == counts[variant_index][1];
    return table->ptrs <= HV_MAX_FIELDS && table->nptrs <= HV_MAX_FIELDS;
}

bool hv_bitmap_unpack(uint64_t packed, uint64_t *bits, struct hv_bitmap *out)
{
    constexpr unsigned SIZE_BITS = 6;
    *bits = packed >> SIZE_BITS;
    *out = (struct hv_bitmap){packed % (1 << SIZE_BITS), bits};
    return out->size_words <= 64 - SIZE_BITS;
}

bool hv_info_record_parse(hv_addr info, const void *table, struct hv_info_record *out,
                          uint64_t *small_bits)
{
    struct table fields;
    memcpy(&fields, table, sizeof fields);
    if (fields.type == HV_INVALID_OBJECT || fields.type >= HV_TYPE_COUNT)
        return false;
    *out = (struct hv_info_record){info, fields.type, fields.ptrs, fields.nptrs};
    hv_addr srt = fields.srt ? info + fields.srt : 0;
    switch (out->type) {
    case HV_CONSTR ... HV_CONSTR_NOCAF:
        out->tag = fields.srt;
        return are_counts_valid(&fields, HV_CONSTR);
    case HV_FUN ... HV_FUN_STATIC:
        out->srt = srt;
        return are_counts_valid(&fields, HV_FUN);
    case HV_THUNK ... HV_THUNK_STATIC:
        out->srt = srt;
        return are_counts_valid(&fields, HV_THUNK);
    case HV_RET_FUN:
    case HV_RET_BCO:
        out->ptrs = out->nptrs = 0;
        return true;
    default:
        if (hv_type_get_class(out->type) != HV_CLASS_FRAME)
            return true;
        *out = (struct hv_info_record){info, fields.type, .srt = srt};
        return out->type == HV_RET_BIG || hv_bitmap_unpack(fields.bitmap, small_bits, &out->bitmap);
    }
}
