/* The encoding of bytecode instructions: rts/Bytecodes.h and GHC.ByteCode.Asm. */
#ifndef HV_GHC_DECOMPILER_INSTRUCTION_H
#define HV_GHC_DECOMPILER_INSTRUCTION_H

#include "target/records.h"

/** The opcodes that are decoded. None has been renumbered since GHC 8.10. */
enum hv_opcode : uint16_t {
    HV_OP_STKCHECK = 1,
    HV_OP_PUSH_L,
    HV_OP_PUSH_LL,
    HV_OP_PUSH_LLL,
    HV_OP_PUSH_G = 11,
    HV_OP_PUSH_ALTS, /**< For a lifted scrutinee, until GHC 9.4 merged it into the next. */
    HV_OP_PUSH_ALTS_P,
    HV_OP_PUSH_ALTS_N,
    HV_OP_PUSH_PAD8 = 19,
    HV_OP_PUSH_PAD16,
    HV_OP_PUSH_PAD32,
    HV_OP_PUSH_UBX8,
    HV_OP_PUSH_UBX16,
    HV_OP_PUSH_UBX32,
    HV_OP_PUSH_UBX,
    HV_OP_PUSH_APPLY_N,
    HV_OP_PUSH_APPLY_P = 31,
    HV_OP_PUSH_APPLY_PPPPPP = 36,
    HV_OP_SLIDE = 38,
    HV_OP_ALLOC_AP,
    HV_OP_ALLOC_AP_NOUPD,
    HV_OP_ALLOC_PAP,
    HV_OP_MKAP,
    HV_OP_MKPAP,
    HV_OP_UNPACK,
    HV_OP_PACK,
    HV_OP_TESTLT_P = 52,
    HV_OP_TESTEQ_P,
    HV_OP_CASEFAIL,
    HV_OP_JMP,
    HV_OP_ENTER = 58,
    HV_OP_RETURN,
    HV_OP_RETURN_P,
    HV_OP_RETURN_N,
    HV_OP_BRK_FUN = 66,
    HV_OP_BCO_NAME = 88,
};

struct hv_instruction {
    enum hv_opcode opcode;
    uint16_t operands[3]; /**< The first three. */
};

/** A position in a BCO's instructions, which are 16-bit units. */
struct hv_instruction_cursor {
    const struct hv_build *build;
    const uint16_t *units;
    size_t unit_count, index;
};

/** Decodes the next instruction. False at the end, for any other opcode, and for one with 64-bit
 *  operands, which only code that is too large to show has. */
bool hv_instruction_cursor_next(struct hv_instruction_cursor *cursor, struct hv_instruction *out);

#endif
