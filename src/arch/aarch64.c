/* AArch64, with the AAPCS64 procedure call standard. */
#include "arch/arch.h"

#include <elf.h>

/* Registers. */

// clang-format off
enum {
    /* NT_PRSTATUS: the kernel's struct user_pt_regs. */
    X0, X1, X2, X3, X4, X5, X6, X7, X8, X9, X10, X11, X12, X13, X14, X15, X16, X17, X18, X19, X20,
    X21, X22, X23, X24, X25, X26, X27, X28, FP, LR, SP, PC, PSTATE,
    /* NT_ARM_PAC_MASK, which only a processor with pointer authentication has. */
    DATA_SIGNATURE_MASK, CODE_SIGNATURE_MASK,
    /* Set by infer_system_call(). */
    SYSTEM_CALL_NUMBER, SYSTEM_CALL_RESULT,
    REGISTER_COUNT,
};
// clang-format on
static_assert(REGISTER_COUNT <= HV_MAX_REGISTER_COUNT);

static const struct hv_register_set REGISTER_SETS[] = {
    {NT_PRSTATUS, X0, PSTATE + 1},
    {NT_ARM_PAC_MASK, DATA_SIGNATURE_MASK, 2, .is_optional = true},
};

/* System calls. */

/* From the kernel's include/uapi/asm-generic/unistd.h. */
static const struct hv_system_call_number SYSTEM_CALLS[] = {
    {22, HV_SYSTEM_CALL_EPOLL_WAIT},  /* epoll_pwait */
    {63, HV_SYSTEM_CALL_READ},        /* read */
    {65, HV_SYSTEM_CALL_READ},        /* readv */
    {72, HV_SYSTEM_CALL_SELECT},      /* pselect6 */
    {73, HV_SYSTEM_CALL_POLL},        /* ppoll */
    {95, HV_SYSTEM_CALL_WAIT},        /* waitid */
    {98, HV_SYSTEM_CALL_FUTEX},       /* futex */
    {101, HV_SYSTEM_CALL_SLEEP},      /* nanosleep */
    {115, HV_SYSTEM_CALL_SLEEP},      /* clock_nanosleep */
    {128, HV_SYSTEM_CALL_RESTART},    /* restart_syscall */
    {133, HV_SYSTEM_CALL_PAUSE},      /* rt_sigsuspend */
    {202, HV_SYSTEM_CALL_ACCEPT},     /* accept */
    {207, HV_SYSTEM_CALL_RECVFROM},   /* recvfrom */
    {212, HV_SYSTEM_CALL_RECVMSG},    /* recvmsg */
    {242, HV_SYSTEM_CALL_ACCEPT},     /* accept4 */
    {260, HV_SYSTEM_CALL_WAIT},       /* wait4 */
    {441, HV_SYSTEM_CALL_EPOLL_WAIT}, /* epoll_pwait2 */
};

constexpr uint32_t SVC = 0xd4000001;                /* svc #0 */
constexpr uint64_t RESTART_RESULT = -UINT64_C(512); /* -ERESTARTSYS */

/* Before a thread stops, do_signal() in the kernel's arch/arm64/kernel/signal.c erases the number
 * that NT_ARM_SYSTEM_CALL reports. If the call is to be restarted, it also restores x0 and moves
 * the program counter back to the svc instruction. */
static void infer_system_call(uint64_t *registers, uint64_t code_around_pc)
{
    bool has_returned = (uint32_t)code_around_pc == SVC;
    bool will_restart = code_around_pc >> 32 == SVC;
    registers[SYSTEM_CALL_NUMBER] = has_returned || will_restart ? registers[X8] : UINT64_MAX;
    registers[SYSTEM_CALL_RESULT] = will_restart ? RESTART_RESULT : registers[X0];
}

/* Instructions. The encodings are those of the Arm Architecture Reference Manual, chapter C6. */

constexpr size_t INSTRUCTION_BYTES = sizeof(uint32_t);
constexpr size_t PLT_ENTRY_BYTES = 4 * INSTRUCTION_BYTES;

static uint32_t read_instruction(struct hv_machine_code code, size_t offset)
{
    uint32_t instruction;
    memcpy(&instruction, code.bytes + offset, sizeof instruction);
    return instruction;
}

static uint32_t get_field(uint32_t instruction, unsigned low_bit, unsigned bit_count)
{
    return instruction >> low_bit & ((UINT32_C(1) << bit_count) - 1);
}

static uint64_t extend_sign(uint64_t value, unsigned bit_count)
{
    uint64_t sign_bit = UINT64_C(1) << (bit_count - 1);
    return (value ^ sign_bit) - sign_bit;
}

static bool is_adr_or_adrp(uint32_t instruction)
{
    return (instruction & 0x1f000000) == 0x10000000;
}

static bool is_adrp(uint32_t instruction)
{
    return (instruction & 0x9f000000) == 0x90000000;
}

/* add Xd, Xn, #imm12 */
static bool is_add_immediate(uint32_t instruction)
{
    return (instruction & 0xffc00000) == 0x91000000;
}

/* The result of the adr or adrp at `offset`. The pages of adrp are always 4 KiB. */
static hv_addr evaluate_adr(struct hv_machine_code code, size_t offset)
{
    uint32_t instruction = read_instruction(code, offset);
    uint64_t distance =
        extend_sign(get_field(instruction, 5, 19) << 2 | get_field(instruction, 29, 2), 21);
    hv_addr pc = code.start + offset;
    return is_adrp(instruction) ? ((pc >> 12) + distance) << 12 : pc + distance;
}

static bool decode_call(struct hv_machine_code code, hv_addr *callee)
{
    uint32_t instruction = read_instruction(code, 0);
    bool is_direct = (instruction & 0xfc000000) == 0x94000000;   /* bl */
    bool is_indirect = (instruction & 0xfffffc1f) == 0xd63f0000; /* blr */
    uint64_t distance = extend_sign(get_field(instruction, 0, 26), 26) * INSTRUCTION_BYTES;
    *callee = is_direct ? code.start + distance : 0;
    return code.start % INSTRUCTION_BYTES == 0 && (is_direct || is_indirect);
}

/* An optional `bti c`; `adrp x16, PAGE`; `ldr x17, [x16, #OFFSET]`; `add x16, x16, #OFFSET`. */
static hv_addr decode_plt_entry(struct hv_machine_code code)
{
    size_t offset = read_instruction(code, 0) == 0xd503245f ? INSTRUCTION_BYTES : 0;
    uint32_t adrp = read_instruction(code, offset);
    uint32_t load = read_instruction(code, offset + INSTRUCTION_BYTES);
    uint32_t slot_offset = get_field(load, 10, 12) * sizeof(hv_addr);
    bool is_entry =
        is_adrp(adrp) && get_field(adrp, 0, 5) == X16 && (load & 0xffc003ff) == 0xf9400211 &&
        read_instruction(code, offset + 2 * INSTRUCTION_BYTES) == (0x91000210 | slot_offset << 10);
    return is_entry ? evaluate_adr(code, offset) + slot_offset : 0;
}

/* The address that the instruction at `offset` completes, or 0. It is an adr, or an add to the
 * result of an adrp, which the compiler can schedule earlier and the linker can relax to an adr. */
static hv_addr decode_reference(struct hv_machine_code code, size_t offset)
{
    constexpr size_t MAX_DISTANCE_BYTES = 16 * INSTRUCTION_BYTES;
    uint32_t instruction = read_instruction(code, offset);
    if (is_adr_or_adrp(instruction) && !is_adrp(instruction))
        return evaluate_adr(code, offset);
    if (!is_add_immediate(instruction))
        return 0;
    for (size_t distance = INSTRUCTION_BYTES; distance <= MIN(offset, MAX_DISTANCE_BYTES);
         distance += INSTRUCTION_BYTES) {
        uint32_t base = read_instruction(code, offset - distance);
        if (is_adr_or_adrp(base) && get_field(base, 0, 5) == get_field(instruction, 5, 5))
            return evaluate_adr(code, offset - distance) + get_field(instruction, 10, 12);
    }
    return 0;
}

static ptrdiff_t find_last_reference(struct hv_machine_code code, hv_addr addr)
{
    for (size_t index = code.size_bytes / INSTRUCTION_BYTES; index-- > 0;) {
        size_t offset = index * INSTRUCTION_BYTES;
        uint32_t instruction = read_instruction(code, offset);
        bool may_match = is_add_immediate(instruction)
                             ? get_field(instruction, 10, 12) == addr % 4096
                             : is_adr_or_adrp(instruction);
        if (may_match && decode_reference(code, offset) == addr)
            return (ptrdiff_t)offset;
    }
    return -1;
}

static void list_references(struct hv_machine_code code, GArray *addresses)
{
    for (size_t index = 0; index < code.size_bytes / INSTRUCTION_BYTES; index++) {
        hv_addr addr = decode_reference(code, index * INSTRUCTION_BYTES);
        if (addr)
            g_array_append_val(addresses, addr);
    }
}

/* StgRun is a C function, whose compiler puts its own prologue before the inline assembly. */

constexpr size_t SPILL_WORDS = 2048;
constexpr size_t SAVED_REGISTER_WORDS = 20;
constexpr size_t FRAME_WORDS = SPILL_WORDS + SAVED_REGISTER_WORDS + 1;
constexpr size_t PROLOGUE_BYTES = 40 * INSTRUCTION_BYTES;

static const uint32_t INLINE_PROLOGUE[] = {
    0xa9bf7bfd, /* stp x29, x30, [sp, #-16]! */
    0x910003fd, /* mov x29, sp */
    0xa9bf47f0, /* stp x16, x17, [sp, #-16]! */
    0xa9bf53f3, /* stp x19, x20, [sp, #-16]! */
    0xa9bf5bf5, /* stp x21, x22, [sp, #-16]! */
    0xa9bf63f7, /* stp x23, x24, [sp, #-16]! */
    0xa9bf6bf9, /* stp x25, x26, [sp, #-16]! */
    0xa9bf73fb, /* stp x27, x28, [sp, #-16]! */
    0x6dbf27e8, /* stp d8, d9, [sp, #-16]! */
    0x6dbf2fea, /* stp d10, d11, [sp, #-16]! */
    0x6dbf37ec, /* stp d12, d13, [sp, #-16]! */
    0x6dbf3fee, /* stp d14, d15, [sp, #-16]! */
    0xd14013ff, /* sub sp, sp, #16384 */
};

/* Haskell code pushes x29 and x30 around each call, and x30 can still hold StgRun's return address.
 * That copy differs in that the x29 beside it points to the real one. */
static hv_addr find_stg_run_frame(struct hv_machine_code prologue, struct hv_frame_top top)
{
    bool is_copy = top.words[-1] == top.return_slot + FRAME_WORDS * sizeof(uint64_t);
    return !is_copy &&
                   memmem(prologue.bytes, PROLOGUE_BYTES, INLINE_PROLOGUE, sizeof INLINE_PROLOGUE)
               ? top.return_slot - FRAME_WORDS * sizeof(uint64_t)
               : 0;
}

/* Foreign calls. A frame record is the caller's x29 and then the return address. It can be anywhere
 * in its frame, and a leaf function has none. */

enum { RECORD_LINK, RECORD_RETURN_ADDRESS, RECORD_WORDS };

/* The record that `record` links to, or the innermost one if that is nullptr. The chain ends below
 * the record that Haskell code has pushed, so RECORD_WORDS more words follow each result. */
static const uint64_t *get_next_record(struct hv_foreign_call call, const uint64_t *record)
{
    hv_addr addr = record ? record[RECORD_LINK] : call.registers[FP];
    size_t index = (addr - call.registers[SP]) / sizeof(uint64_t);
    if (index + RECORD_WORDS + RECORD_WORDS > call.word_count)
        return nullptr;
    return !record || call.words + index > record ? call.words + index : nullptr;
}

static void list_return_addresses(struct hv_foreign_call call, hv_addr *out)
{
    out[0] = call.registers[LR];
    for (const uint64_t *record = nullptr; (record = get_next_record(call, record));)
        out[0] = record[RECORD_RETURN_ADDRESS];
}

/* GCC and Clang save x19 and x20 directly above the record. GCC's local variables come next, so the
 * outermost words of the stack can be stale. */
static hv_addr find_saved_stg_sp(struct hv_foreign_call call, hv_addr stg_base)
{
    hv_addr stg_sp = 0;
    for (const uint64_t *record = nullptr; (record = get_next_record(call, record));)
        if (record[RECORD_WORDS] == stg_base)
            stg_sp = record[RECORD_WORDS + 1];
    return stg_sp;
}

/* The STG machine's registers are assigned in GHC's stg/MachRegs.h. */
const struct hv_arch hv_arch_aarch64 = {
    .name = "AArch64",
    .elf_machine = EM_AARCH64,
    .min_ghc_version = 906, /* Before it, the SRT's offset is not in the standard info table. */
    .glibc_mutex_bytes = 48,

    .register_sets = REGISTER_SETS,
    .register_set_count = G_N_ELEMENTS(REGISTER_SETS),
    .register_indices[HV_REGISTER_PC] = PC,
    .register_indices[HV_REGISTER_C_SP] = SP,
    .register_indices[HV_REGISTER_STG_BASE] = X19,
    .register_indices[HV_REGISTER_STG_SP] = X20,
    .register_indices[HV_REGISTER_STG_HP] = X21,
    .register_indices[HV_REGISTER_STG_R1] = X22,
    .register_indices[HV_REGISTER_SYSTEM_CALL_NUMBER] = SYSTEM_CALL_NUMBER,
    .register_indices[HV_REGISTER_SYSTEM_CALL_RESULT] = SYSTEM_CALL_RESULT,
    .register_indices[HV_REGISTER_SIGNATURE_MASK] = CODE_SIGNATURE_MASK,
    .register_classes[HV_REGISTERS_STG_ARGUMENTS] = {6, {X22, X23, X24, X25, X26, X27}},
    /* The LLVM back end also allocates x29 and x30. */
    .register_classes[HV_REGISTERS_STG_GENERAL] = {27,
                                                   {X22, X23, X24, X25, X26, X27, X0,  X1,  X2,
                                                    X3,  X4,  X5,  X6,  X7,  X8,  X9,  X10, X11,
                                                    X12, X13, X14, X15, X16, X17, X18, FP,  LR}},
    .register_classes[HV_REGISTERS_CALLEE_SAVED] = {10,
                                                    {X20, X19, X21, X22, X23, X24, X25, X26, X27,
                                                     X28}},
    .register_classes[HV_REGISTERS_SYSTEM_CALL_ARGUMENTS] = {6, {X0, X1, X2, X3, X4, X5}},
    .system_calls = SYSTEM_CALLS,
    .system_call_count = G_N_ELEMENTS(SYSTEM_CALLS),
    .infer_system_call = infer_system_call,

    .call_bytes = INSTRUCTION_BYTES,
    .decode_call = decode_call,
    .plt_entry_bytes = PLT_ENTRY_BYTES,
    .decode_plt_entry = decode_plt_entry,
    .find_last_reference = find_last_reference,
    .list_references = list_references,

    .min_stg_run_frame_words = FRAME_WORDS,
    .stg_run_prologue_bytes = PROLOGUE_BYTES,
    .find_stg_run_frame = find_stg_run_frame,
    .list_return_addresses = list_return_addresses,
    .find_saved_stg_sp = find_saved_stg_sp,
};
