/* GHCi's bytecode objects: their pointers, and the few instructions that identify them. */
#ifndef HV_GHC_CLOSURE_BYTECODE_H
#define HV_GHC_CLOSURE_BYTECODE_H

#include "ghc/closure/closure.h"

/** The maximum number of pointers that are read from one object. */
constexpr uint64_t HV_MAX_BYTECODE_POINTERS = 4096;

constexpr uint64_t HV_NO_OPERAND = UINT64_MAX;

struct hv_bytecode {
    uint32_t arity;
    bool has_literals;
    struct hv_span pointers;
    hv_addr pointers_addr;
    uint64_t break_info;   /**< Pointer index of its module's breakpoint array, or HV_NO_OPERAND. */
    uint64_t callee;       /**< Pointer index of the final call's target, or HV_NO_OPERAND. */
    struct hv_extent code; /**< Its instructions. */
};

/** Decodes a closure of type BCO. False if it is malformed or partly missing from the source.
 *  Unrecognized code has no `break_info` and no `callee`. */
bool hv_bytecode_decode(struct hv_reader *reader, const struct hv_closure *bco,
                        struct hv_bytecode *out);

/** The `break_info` of `code`, which has `unit_count` 16-bit units. */
uint64_t hv_bytecode_find_break_info(const uint16_t *code, size_t unit_count);

/** A breakpoint's indexes in the tables of its module. */
struct hv_break_indexes {
    uint32_t tick, info;
};

/** False if `code` has no breakpoint, or the encoding of this release is not known. */
bool hv_bytecode_decode_break_indexes(const struct hv_build *build, const uint16_t *code,
                                      size_t unit_count, struct hv_break_indexes *out);

#endif
