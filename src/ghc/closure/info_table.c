#include "ghc/closure/info_table.h"

#include "base/limits.h"
#include "ghc/closure/closure.h"
#include "ghc/names/ghci_linker.h"

/* The fields below a function's standard table, and below the profiling fields if present. */
struct function_table {
    union {
        uint64_t bitmap;
        int32_t large_bitmap;
    };
    uint32_t pattern, arity;
};

static bool read_constant(struct hv_memory *memory, hv_addr addr, void *out, size_t size)
{
    const void *bytes = hv_memory_get_constant_bytes(memory, addr, size);
    if (bytes)
        memcpy(out, bytes, size);
    return bytes;
}

static bool read_table(struct hv_program *program, hv_addr addr, uint64_t *small_bitmap,
                       struct hv_info_record *out)
{
    struct hv_memory *memory = program->source->memory;
    const struct hv_region *code = hv_memory_find_region(memory, addr);
    if (!code || !(code->flags & HV_REGION_EXECUTE) || addr % 2)
        return false;
    const void *table = hv_memory_get_constant_bytes(memory, addr - HV_STANDARD_TABLE_BYTES,
                                                     HV_STANDARD_TABLE_BYTES);
    return table && hv_info_record_parse(addr, table, out, small_bitmap);
}

enum hv_type hv_info_read_type(struct hv_program *program, uint64_t word)
{
    struct hv_info_record record;
    uint64_t bits;
    return read_table(program, word, &bits, &record) ? record.type : HV_INVALID_OBJECT;
}

static bool read_large_bitmap(struct hv_memory *memory, hv_addr addr, struct hv_bitmap *out)
{
    uint64_t size;
    if (addr % 8 || !read_constant(memory, addr, &size, sizeof size) || size > HV_MAX_FIELDS)
        return false;
    *out = (struct hv_bitmap){size,
                              hv_memory_get_constant_bytes(memory, addr + 8, (size + 63) / 64 * 8)};
    return out->bits;
}

static bool read_argument_bitmap(struct hv_program *program, uint64_t *small_bitmap,
                                 struct hv_info_record *out)
{
    /* rts/storage/FunTypes.h, from ARG_NONE on: a letter for each word, P for a pointer. */
    enum { ARG_GEN, ARG_GEN_BIG, ARG_BCO, ARG_NONE };
    static const char *const patterns[] = {
        "",    "N",   "P",   "N",    "N",     "N",      "NN",      "NNNN",    "NNNNNNNN",
        "NN",  "NP",  "PN",  "PP",   "NNN",   "NNP",    "NPN",     "NPP",     "PNN",
        "PNP", "PPN", "PPP", "PPPP", "PPPPP", "PPPPPP", "PPPPPPP", "PPPPPPPP"};

    struct hv_memory *memory = program->source->memory;
    struct function_table table;
    if (!read_constant(memory, out->addr - program->layout.info_table_bytes - sizeof table, &table,
                       sizeof table))
        return false;
    out->tag = table.arity;
    if (table.pattern == ARG_GEN)
        return hv_bitmap_unpack(table.bitmap, small_bitmap, &out->bitmap);
    if (table.pattern == ARG_GEN_BIG)
        return read_large_bitmap(memory, out->addr + table.large_bitmap, &out->bitmap);
    if (table.pattern - ARG_NONE >= G_N_ELEMENTS(patterns))
        return false;
    const char *pattern = patterns[table.pattern - ARG_NONE];
    *small_bitmap = 0;
    for (size_t i = 0; pattern[i]; i++)
        *small_bitmap |= (uint64_t)(pattern[i] == 'N') << i;
    out->bitmap = (struct hv_bitmap){strlen(pattern), small_bitmap};
    return true;
}

static bool is_static_closure_start(struct hv_program *program, hv_addr addr)
{
    uint64_t word;
    if (!read_constant(program->source->memory, addr, &word, sizeof word))
        return false;
    enum hv_type type = hv_info_read_type(program, word);
    return (type >= HV_CONSTR && type <= HV_CONSTR_NOCAF) || type == HV_FUN_STATIC ||
           type == HV_THUNK_STATIC || type == HV_IND_STATIC || type == HV_WHITEHOLE;
}

/* The tables of `data T = A` and `data T = A Int#` are identical. But compiled code stores the
 * first as a static closure that is only a header, and static closures are adjacent, so the start
 * of the next one distinguishes them. If C data follows instead, this is the last closure of its
 * module, which is where GHC puts nullary ones. GHCi allocates them in the heap, and unpacks
 * nothing. */
static bool is_nullary(struct hv_program *program, const struct hv_info_record *record,
                       hv_addr closure_addr)
{
    struct hv_memory *memory = program->source->memory;
    if (record->ptrs != 0 || record->nptrs != 1)
        return false;
    if (hv_memory_find_region(memory, closure_addr) == memory->heap) {
        if (record->type == HV_CONSTR) /* Compiled code would use CONSTR_0_1. */
            return true;
        if (!(closure_addr = hv_linker_find_static_instance(program, record->addr)))
            return false;
    }
    hv_addr payload = closure_addr + 8 * (uint64_t)program->layout.header_words;
    return is_static_closure_start(program, payload) ||
           !is_static_closure_start(program, payload + 8);
}

/* Resolves the relative offset stored `distance_bytes` below the info pointer; 0 if unreadable. */
static hv_addr read_relative_address(struct hv_memory *memory, hv_addr info,
                                     unsigned distance_bytes)
{
    int32_t offset;
    return read_constant(memory, info - distance_bytes, &offset, sizeof offset) ? info + offset : 0;
}

/* Only the runtime's own constructors have an empty payload. One of them, the dummy function of a
 * suspended stack, has no name in its table (rts/StgMiscClosures.cmm). */
static const char *read_constructor_name(struct hv_program *program,
                                         const struct hv_info_record *record)
{
    struct hv_memory *memory = program->source->memory;
    hv_addr addr =
        read_relative_address(memory, record->addr, program->layout.info_table_bytes + 8);
    const char *name = hv_memory_get_string(memory, addr);
    if (!name && hv_memory_get_constant_bytes(memory, addr, HV_MAX_NAME_BYTES + 1))
        name = "NAME_TOO_LONG";
    if (record->type != HV_CONSTR_NOCAF || record->ptrs || record->nptrs)
        return name;
    return name && strchr(name, '_') && !name[strspn(name, G_CSET_A_2_Z "_")] ? name : "DUMMY_RET";
}

bool hv_info_read(struct hv_program *program, hv_addr addr, hv_addr closure_addr,
                  uint64_t *small_bitmap, struct hv_info_record *out)
{
    struct hv_memory *memory = program->source->memory;
    if (!read_table(program, addr, small_bitmap, out))
        return false;
    switch (out->type) {
    case HV_CONSTR ... HV_CONSTR_NOCAF:
        out->nullary = is_nullary(program, out, closure_addr);
        out->constructor = read_constructor_name(program, out);
        return out->constructor;
    case HV_FUN ... HV_FUN_STATIC:
        return read_argument_bitmap(program, small_bitmap, out);
    case HV_RET_BIG:
        return read_large_bitmap(
            memory, read_relative_address(memory, addr, HV_STANDARD_TABLE_BYTES), &out->bitmap);
    default:
        return true;
    }
}
