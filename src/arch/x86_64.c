/* x86-64, with the System V ABI. */
#include "arch/arch.h"

#include <elf.h>

/* Registers. */

/* NT_PRSTATUS: the kernel's struct user_regs_struct. */
// clang-format off
enum {
    R15, R14, R13, R12, RBP, RBX, R11, R10, R9, R8, RAX, RCX, RDX, RSI, RDI, ORIG_RAX,
    RIP, CS, EFLAGS, RSP, SS, FS_BASE, GS_BASE, DS, ES, FS, GS, REGISTER_COUNT,
};
// clang-format on
static_assert(REGISTER_COUNT < HV_MAX_REGISTER_COUNT);

static const struct hv_register_set REGISTER_SETS[] = {{NT_PRSTATUS, 0, REGISTER_COUNT}};

/* From the kernel's arch/x86/entry/syscalls/syscall_64.tbl. */
static const struct hv_system_call_number SYSTEM_CALLS[] = {
    {0, HV_SYSTEM_CALL_READ},         /* read */
    {7, HV_SYSTEM_CALL_POLL},         /* poll */
    {19, HV_SYSTEM_CALL_READ},        /* readv */
    {23, HV_SYSTEM_CALL_SELECT},      /* select */
    {34, HV_SYSTEM_CALL_PAUSE},       /* pause */
    {35, HV_SYSTEM_CALL_SLEEP},       /* nanosleep */
    {43, HV_SYSTEM_CALL_ACCEPT},      /* accept */
    {45, HV_SYSTEM_CALL_RECVFROM},    /* recvfrom */
    {47, HV_SYSTEM_CALL_RECVMSG},     /* recvmsg */
    {61, HV_SYSTEM_CALL_WAIT},        /* wait4 */
    {130, HV_SYSTEM_CALL_PAUSE},      /* rt_sigsuspend */
    {202, HV_SYSTEM_CALL_FUTEX},      /* futex */
    {219, HV_SYSTEM_CALL_RESTART},    /* restart_syscall */
    {230, HV_SYSTEM_CALL_SLEEP},      /* clock_nanosleep */
    {232, HV_SYSTEM_CALL_EPOLL_WAIT}, /* epoll_wait */
    {247, HV_SYSTEM_CALL_WAIT},       /* waitid */
    {270, HV_SYSTEM_CALL_SELECT},     /* pselect6 */
    {271, HV_SYSTEM_CALL_POLL},       /* ppoll */
    {281, HV_SYSTEM_CALL_EPOLL_WAIT}, /* epoll_pwait */
    {288, HV_SYSTEM_CALL_ACCEPT},     /* accept4 */
    {441, HV_SYSTEM_CALL_EPOLL_WAIT}, /* epoll_pwait2 */
};

/* Instructions. */

constexpr size_t OPERAND_BYTES = sizeof(int32_t);
constexpr size_t CALL_BYTES = 1 + OPERAND_BYTES;
constexpr size_t PLT_ENTRY_BYTES = 16;

static hv_addr read_absolute_operand(struct hv_machine_code code, size_t offset)
{
    uint32_t addr;
    memcpy(&addr, code.bytes + offset, sizeof addr);
    return addr;
}

/* A displacement counts from the end of its instruction, which it is assumed to be the end of. */
static hv_addr read_relative_operand(struct hv_machine_code code, size_t offset)
{
    int64_t displacement = (int32_t)read_absolute_operand(code, offset);
    return code.start + offset + OPERAND_BYTES + (hv_addr)displacement;
}

static bool decode_call(struct hv_machine_code code, hv_addr *callee)
{
    bool is_direct = code.bytes[0] == 0xe8;                                   /* call rel32 */
    bool is_indirect = code.bytes[3] == 0xff && (code.bytes[4] & ~7) == 0xd0; /* call *%reg */
    *callee = is_direct ? read_relative_operand(code, 1) : 0;
    return is_direct || is_indirect;
}

static hv_addr decode_plt_entry(struct hv_machine_code code)
{
    size_t offset = memcmp(code.bytes, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0; /* endbr64 */
    offset += code.bytes[offset] == 0xf2;                                   /* bnd */
    bool is_jump = memcmp(code.bytes + offset, "\xff\x25", 2) == 0;         /* jmp *rel32(%rip) */
    return is_jump ? read_relative_operand(code, offset + 2) : 0;
}

/* Instructions vary in length, so these two take any four bytes for an operand. */

static ptrdiff_t find_last_reference(struct hv_machine_code code, hv_addr addr)
{
    for (ptrdiff_t offset = (ptrdiff_t)(code.size_bytes - OPERAND_BYTES); offset >= 0; offset--)
        if (G_UNLIKELY(read_absolute_operand(code, offset) == addr ||
                       read_relative_operand(code, offset) == addr))
            return offset;
    return -1;
}

static void list_references(struct hv_machine_code code, GArray *addresses)
{
    for (size_t offset = 0; offset + OPERAND_BYTES <= code.size_bytes; offset++) {
        hv_addr both[] = {read_absolute_operand(code, offset), read_relative_operand(code, offset)};
        g_array_append_vals(addresses, both, G_N_ELEMENTS(both));
    }
}

/* StgRun. Its frame has RESERVED_C_STACK_BYTES for spills, below six callee-saved registers. */

constexpr size_t SPILL_WORDS = 2048;
constexpr size_t FIXED_FRAME_WORDS = SPILL_WORDS + 6;

static const uint8_t FIXED_PROLOGUE[] = {
    0x48, 0x83, 0xec, 0x30,                   /* sub $48,%rsp */
    0x48, 0x89, 0xe0,                         /* mov %rsp,%rax */
    0x48, 0x81, 0xec, 0x00, 0x40, 0x00, 0x00, /* sub $16384,%rsp */
};

/* From GHC 9.12.5 and 9.14.2, which align the frame for AVX-512. */
static const uint8_t ALIGNED_PROLOGUE[] = {
    0x49, 0x89, 0xe3,                         /* mov %rsp,%r11 */
    0x48, 0x83, 0xec, 0x38,                   /* sub $56,%rsp */
    0x48, 0x83, 0xe4, 0xc0,                   /* and $-64,%rsp */
    0x48, 0x89, 0xe0,                         /* mov %rsp,%rax */
    0x48, 0x81, 0xec, 0x08, 0x40, 0x00, 0x00, /* sub $16392,%rsp */
};

/* Repeats the prologue's arithmetic. The seventh word of the save area holds rsp as it was on
 * entry, which is the address of the return address. */
static hv_addr find_aligned_frame(struct hv_frame_top top)
{
    hv_addr save_area = (top.return_slot - 56) & -(hv_addr)64;
    const uint64_t *saved = top.words - (top.return_slot - save_area) / sizeof(uint64_t);
    return saved[6] == top.return_slot ? save_area - (SPILL_WORDS + 1) * sizeof(uint64_t) : 0;
}

static hv_addr find_stg_run_frame(struct hv_machine_code prologue, struct hv_frame_top top)
{
    if (memcmp(prologue.bytes, FIXED_PROLOGUE, sizeof FIXED_PROLOGUE) == 0)
        return top.return_slot - FIXED_FRAME_WORDS * sizeof(uint64_t);
    if (memcmp(prologue.bytes, ALIGNED_PROLOGUE, sizeof ALIGNED_PROLOGUE) == 0)
        return find_aligned_frame(top);
    return 0;
}

/* A call pushes padding, any arguments and then the return address. The outermost word is skipped,
 * since it can be left over from another call. */
static void list_return_addresses(struct hv_foreign_call call, hv_addr *out)
{
    for (size_t i = 0; i < HV_MAX_RETURN_ADDRESSES && i + 2 <= call.word_count; i++)
        out[i] = call.words[call.word_count - 2 - i];
}

/* The STG machine's registers are assigned in GHC's stg/MachRegs.h. */
const struct hv_arch hv_arch_x86_64 = {
    .name = "x86-64",
    .elf_machine = EM_X86_64,
    .glibc_mutex_bytes = 40,

    .register_sets = REGISTER_SETS,
    .register_set_count = G_N_ELEMENTS(REGISTER_SETS),
    .register_indices[HV_REGISTER_PC] = RIP,
    .register_indices[HV_REGISTER_C_SP] = RSP,
    .register_indices[HV_REGISTER_STG_BASE] = R13,
    .register_indices[HV_REGISTER_STG_SP] = RBP,
    .register_indices[HV_REGISTER_STG_HP] = R12,
    .register_indices[HV_REGISTER_STG_R1] = RBX,
    .register_indices[HV_REGISTER_SYSTEM_CALL_NUMBER] = ORIG_RAX,
    .register_indices[HV_REGISTER_SYSTEM_CALL_RESULT] = RAX,
    .register_indices[HV_REGISTER_SIGNATURE_MASK] = REGISTER_COUNT, /* In no set, and so 0. */
    .register_classes[HV_REGISTERS_STG_ARGUMENTS] = {6, {RBX, R14, RSI, RDI, R8, R9}},
    .register_classes[HV_REGISTERS_STG_GENERAL] = {12,
                                                   {RBX, R14, RSI, RDI, R8, R9, RAX, RCX, RDX, R10,
                                                    R11, R15}},
    .register_classes[HV_REGISTERS_CALLEE_SAVED] = {6, {RBP, RBX, R12, R13, R14, R15}},
    .register_classes[HV_REGISTERS_SYSTEM_CALL_ARGUMENTS] = {6, {RDI, RSI, RDX, R10, R8, R9}},
    .system_calls = SYSTEM_CALLS,
    .system_call_count = G_N_ELEMENTS(SYSTEM_CALLS),

    .call_bytes = CALL_BYTES,
    .decode_call = decode_call,
    .plt_entry_bytes = PLT_ENTRY_BYTES,
    .decode_plt_entry = decode_plt_entry,
    .find_last_reference = find_last_reference,
    .list_references = list_references,

    .min_stg_run_frame_words = FIXED_FRAME_WORDS,
    .stg_run_prologue_bytes = sizeof ALIGNED_PROLOGUE,
    .find_stg_run_frame = find_stg_run_frame,
    .list_return_addresses = list_return_addresses,
};
