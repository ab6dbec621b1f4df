#include "ghc/closure/bytecode.h"

/* From rts/Bytecodes.h. New opcodes have only been added after these. */
enum { STKCHECK = 1, PUSH_G = 11, SLIDE = 38, ENTER = 58, BRK_FUN = 66, BCO_NAME = 88 };

/* With this flag in its opcode, each operand is four 16-bit units, the most significant first. */
constexpr unsigned LARGE_OPERANDS = 0x8000;
constexpr unsigned LARGE_OPERAND_UNITS = 4;

/* The fields of StgBCO. */
enum { INSTRUCTIONS, LITERALS, POINTERS, ARITY, FIELD_COUNT };

/* If the instruction at `*index` has `opcode`, reads its first operand and advances past it. */
static bool parse_instruction(const uint16_t *code, size_t unit_count, size_t *index,
                              uint16_t opcode, uint64_t *operand)
{
    if (*index >= unit_count || (code[*index] & ~LARGE_OPERANDS) != opcode)
        return false;
    size_t end = *index + 1 + (code[*index] & LARGE_OPERANDS ? LARGE_OPERAND_UNITS : 1);
    if (end > unit_count)
        return false;
    *operand = 0;
    while (++*index < end)
        *operand = *operand << 16 | code[*index];
    return true;
}

/* mkProtoBCO (GHC.StgToByteCode) can put two instructions before BRK_FUN: BCO_NAME, with
 * -fadd-bco-name in 9.12.4 and later, and STKCHECK, if the code needs 50 words of stack or more.
 * BRK_FUN's operands differ between releases, but the first is always the breakpoint array. */
static size_t skip_prologue(const uint16_t *code, size_t unit_count)
{
    size_t index = 0;
    uint64_t operand;
    parse_instruction(code, unit_count, &index, BCO_NAME, &operand);
    parse_instruction(code, unit_count, &index, STKCHECK, &operand);
    return index;
}

uint64_t hv_bytecode_find_break_info(const uint16_t *code, size_t unit_count)
{
    size_t index = skip_prologue(code, unit_count);
    uint64_t operand;
    return parse_instruction(code, unit_count, &index, BRK_FUN, &operand) ? operand : HV_NO_OPERAND;
}

/* After the array, the operands of BRK_FUN are:
 *
 *     8.10 to 9.10.1     tick index, ...
 *     9.10.2 to 9.12.3   tick's module, info's module, tick index, info index, ...
 *     9.12.4, 9.12.5     the same with each index in two units, the high one first
 *
 * From 9.14 there is no tick index. */
bool hv_bytecode_decode_break_indexes(const struct hv_build *build, const uint16_t *code,
                                      size_t unit_count, struct hv_break_indexes *out)
{
    size_t start = skip_prologue(code, unit_count), index = start;
    if (!parse_instruction(code, unit_count, &index, BRK_FUN, &(uint64_t){}) ||
        build->version > 912)
        return false;
    size_t operand_units = index - start - 1;
    bool has_modules = build->version > 910 || (build->version == 910 && build->patch >= 2);
    bool is_wide = build->version == 912 && build->patch >= 4;
    index += has_modules ? 2 * operand_units : 0;
    if (index + (is_wide ? 4 : 2) > unit_count)
        return false;
    const uint16_t *units = code + index;
    *out = is_wide ? (struct hv_break_indexes){(uint32_t)units[0] << 16 | units[1],
                                               (uint32_t)units[2] << 16 | units[3]}
                   : (struct hv_break_indexes){units[0], units[has_modules]};
    return true;
}

/* A call ends in PUSH_G n, an optional SLIDE a b, and ENTER. The assembler numbers pointers in
 * order of use, so n must be the last index. That distinguishes these opcodes from equal
 * operands. */
static uint64_t find_callee(const uint16_t *code, size_t unit_count, uint64_t pointer_count)
{
    if (unit_count < 3 || code[unit_count - 1] != ENTER)
        return HV_NO_OPERAND;
    const uint16_t *push =
        code + unit_count - (unit_count >= 6 && code[unit_count - 4] == SLIDE ? 6 : 3);
    return push[0] == PUSH_G && push[1] + 1u == pointer_count ? push[1] : HV_NO_OPERAND;
}

static bool load_component(struct hv_reader *reader, uint64_t pointer, enum hv_class class,
                           struct hv_closure *out)
{
    return !hv_closure_load(reader, hv_untag(pointer), out) && out->info->class == class;
}

bool hv_bytecode_decode(struct hv_reader *reader, const struct hv_closure *bco,
                        struct hv_bytecode *out)
{
    const uint64_t *fields = hv_closure_get_payload(bco);
    struct hv_closure instructions, literals, pointers;
    if (bco->size_words < bco->info->payload_offset + FIELD_COUNT ||
        !load_component(reader, fields[INSTRUCTIONS], HV_CLASS_BYTES, &instructions) ||
        !load_component(reader, fields[LITERALS], HV_CLASS_BYTES, &literals) ||
        !load_component(reader, fields[POINTERS], HV_CLASS_ARRAY, &pointers))
        return false;

    hv_addr start = hv_byte_array_get_addr(&instructions);
    uint64_t size_bytes = hv_byte_array_get_length(&instructions);
    const uint16_t *code = hv_memory_get_bytes(reader->program->source->memory, start, size_bytes);
    if (!code)
        return false;
    *out = (struct hv_bytecode){
        .arity = (uint32_t)fields[ARITY],
        .has_literals = hv_byte_array_get_length(&literals) > 0,
        .pointers = hv_closure_get_body(&pointers),
        .break_info = hv_bytecode_find_break_info(code, size_bytes / 2),
        .code = {start, start + size_bytes},
    };
    out->pointers_addr = pointers.addr + 8 * (out->pointers.words - pointers.words);
    out->pointers.count = MIN(out->pointers.count, HV_MAX_BYTECODE_POINTERS);
    out->callee = find_callee(code, size_bytes / 2, out->pointers.count);
    return true;
}
