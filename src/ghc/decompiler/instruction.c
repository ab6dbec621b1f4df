#include "ghc/decompiler/instruction.h"

static int count_breakpoint_operands(const struct hv_build *build)
{
    if (build->version < 910 || (build->version == 910 && build->patch < 2))
        return 4;
    return build->version == 912 && build->patch >= 4 ? 8 : 6;
}

/* Returns -1 for an opcode that is not decoded. */
static int count_operands(const struct hv_build *build, uint16_t opcode)
{
    switch (opcode) {
    case HV_OP_PUSH_PAD8 ... HV_OP_PUSH_PAD32:
    case HV_OP_PUSH_APPLY_N:
    case HV_OP_PUSH_APPLY_P ... HV_OP_PUSH_APPLY_PPPPPP:
    case HV_OP_CASEFAIL:
    case HV_OP_ENTER ... HV_OP_RETURN_N:
        return 0;
    case HV_OP_STKCHECK:
    case HV_OP_PUSH_L:
    case HV_OP_PUSH_G ... HV_OP_PUSH_ALTS_N:
    case HV_OP_PUSH_UBX8 ... HV_OP_PUSH_UBX32:
    case HV_OP_ALLOC_AP:
    case HV_OP_ALLOC_AP_NOUPD:
    case HV_OP_UNPACK:
    case HV_OP_JMP:
    case HV_OP_BCO_NAME:
        return 1;
    case HV_OP_PUSH_LL:
    case HV_OP_PUSH_UBX:
    case HV_OP_SLIDE:
    case HV_OP_ALLOC_PAP ... HV_OP_MKPAP:
    case HV_OP_PACK:
    case HV_OP_TESTLT_P:
    case HV_OP_TESTEQ_P:
        return 2;
    case HV_OP_PUSH_LLL:
        return 3;
    case HV_OP_BRK_FUN:
        return count_breakpoint_operands(build);
    default:
        return -1;
    }
}

bool hv_instruction_cursor_next(struct hv_instruction_cursor *cursor, struct hv_instruction *out)
{
    if (cursor->index >= cursor->unit_count)
        return false;
    const uint16_t *units = cursor->units + cursor->index;
    int operand_count = count_operands(cursor->build, units[0]);
    if (operand_count < 0 || (size_t)operand_count >= cursor->unit_count - cursor->index)
        return false;
    *out = (struct hv_instruction){.opcode = units[0]};
    memcpy(out->operands, units + 1, MIN(sizeof out->operands, operand_count * sizeof *units));
    cursor->index += 1 + operand_count;
    return true;
}
