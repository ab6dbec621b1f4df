/* All that depends on the target's instruction set: register assignments, system-call numbers and
 * instruction encodings. An architecture is one file that defines one `struct hv_arch`, and one row
 * in arch.c. None of them uses the host's headers, so a core from one opens on any other.
 *
 * Every architecture is little-endian and has 64-bit words. Machine code is untrusted input. */
#ifndef HV_ARCH_ARCH_H
#define HV_ARCH_ARCH_H

#include "base/base.h"

/** Registers by role. The STG machine's hold their values only while Haskell code runs. */
enum hv_register : uint8_t {
    HV_REGISTER_PC,
    HV_REGISTER_C_SP,
    HV_REGISTER_STG_BASE, /**< BaseReg: the address of a capability's StgRegTable. */
    HV_REGISTER_STG_SP,
    HV_REGISTER_STG_HP,
    HV_REGISTER_STG_R1,
    HV_REGISTER_SYSTEM_CALL_NUMBER, /**< Negative if the thread is not in a system call. */
    HV_REGISTER_SYSTEM_CALL_RESULT,
    HV_REGISTER_SIGNATURE_MASK, /**< The bits of a saved return address that authenticate it. */
    HV_REGISTER_COUNT,
};

enum hv_register_class : uint8_t {
    HV_REGISTERS_STG_ARGUMENTS, /**< R1 and the other pointer arguments, in order. */
    HV_REGISTERS_STG_GENERAL,   /**< All in which Haskell code may hold a pointer to a closure. */
    HV_REGISTERS_CALLEE_SAVED,  /**< Preserved across C calls. The STG stack pointer's is first. */
    HV_REGISTERS_SYSTEM_CALL_ARGUMENTS,
    HV_REGISTER_CLASS_COUNT,
};

/** The blocking system calls that heapvis tells apart. Each includes its variants. */
enum hv_system_call : uint8_t {
    HV_SYSTEM_CALL_NONE,
    HV_SYSTEM_CALL_OTHER,
    HV_SYSTEM_CALL_READ,   /**< read, readv */
    HV_SYSTEM_CALL_ACCEPT, /**< accept, accept4 */
    HV_SYSTEM_CALL_RECVFROM,
    HV_SYSTEM_CALL_RECVMSG,
    HV_SYSTEM_CALL_WAIT,  /**< wait4, waitid */
    HV_SYSTEM_CALL_PAUSE, /**< pause, rt_sigsuspend */
    HV_SYSTEM_CALL_FUTEX,
    HV_SYSTEM_CALL_POLL,       /**< poll, ppoll */
    HV_SYSTEM_CALL_SELECT,     /**< select, pselect6 */
    HV_SYSTEM_CALL_EPOLL_WAIT, /**< epoll_wait, epoll_pwait, epoll_pwait2 */
    HV_SYSTEM_CALL_SLEEP,      /**< nanosleep, clock_nanosleep */
    HV_SYSTEM_CALL_RESTART,    /**< restart_syscall, which resumes a wait with a timeout. */
};

struct hv_system_call_number {
    uint16_t number;
    enum hv_system_call call;
};

/** Capacity of a register file, which is an array of words: the register sets, concatenated. */
constexpr size_t HV_MAX_REGISTER_COUNT = 38;

/** The unit of PTRACE_GETREGSET, and of a core's notes. */
struct hv_register_set {
    uint32_t note_type; /**< NT_PRSTATUS, for example. */
    uint8_t first_index;
    uint8_t word_count;
    bool is_optional; /**< Its registers read as 0 where the processor lacks it. */
};

struct hv_register_list {
    uint8_t count;
    uint8_t indices[HV_MAX_REGISTER_COUNT];
};

/** Machine code, and its address in the target. */
struct hv_machine_code {
    hv_addr start;
    const uint8_t *bytes;
    size_t size_bytes;
};

/** The top of a C frame: `words[-1]`, `words[-2]` and so on lie below the return address. */
struct hv_frame_top {
    hv_addr return_slot;   /**< Where the return address is stored. */
    const uint64_t *words; /**< A copy of that slot, preceded by HV_FRAME_TOP_WORDS words. */
};
constexpr size_t HV_FRAME_TOP_WORDS = 16;

/** A thread that is in C code which Haskell code has called. */
struct hv_foreign_call {
    const uint64_t *registers;
    const uint64_t *words; /**< The C stack, from its pointer up to StgRun's frame. */
    size_t word_count;
};
constexpr size_t HV_MAX_RETURN_ADDRESSES = 15;

struct hv_arch {
    const char *name;
    uint16_t elf_machine;
    unsigned min_ghc_version;   /**< As in `struct hv_build`; 0 for no limit. */
    unsigned glibc_mutex_bytes; /**< sizeof(pthread_mutex_t) */

    /* Registers. Indices are into the register file. */

    const struct hv_register_set *register_sets;
    size_t register_set_count;
    uint8_t register_indices[HV_REGISTER_COUNT];
    struct hv_register_list register_classes[HV_REGISTER_CLASS_COUNT];
    const struct hv_system_call_number *system_calls;
    size_t system_call_count;
    /** Sets the system call's number and result, given the 8 bytes that start 4 before the program
     *  counter. nullptr if the kernel reports them in a register set. */
    void (*infer_system_call)(uint64_t *registers, uint64_t code_around_pc);

    /* Instructions. Each `*_bytes` is the size of the code that the next function is given. */

    size_t call_bytes;
    /** Whether `code` ends in a call. If so, sets `*callee`, to 0 for an indirect call. */
    bool (*decode_call)(struct hv_machine_code code, hv_addr *callee);
    size_t plt_entry_bytes;
    /** The GOT slot through which the PLT entry `code` jumps, or 0 if it is no PLT entry. */
    hv_addr (*decode_plt_entry)(struct hv_machine_code code);
    /** The offset of the last operand in `code` that may refer to `addr`, or -1. */
    ptrdiff_t (*find_last_reference)(struct hv_machine_code code, hv_addr addr);
    /** Appends to `addresses`, an array of hv_addr, all that operands in `code` may refer to. */
    void (*list_references)(struct hv_machine_code code, GArray *addresses);

    /* StgRun (rts/StgCRun.c), in whose C frame all Haskell code runs. */

    /** A lower bound on the distance from Haskell's C stack pointer to StgRun's return address. */
    size_t min_stg_run_frame_words;
    size_t stg_run_prologue_bytes;
    /** If `prologue` is StgRun's and `top` is the top of its frame, returns the C stack pointer of
     *  the Haskell code that runs in that frame. Otherwise returns 0. */
    hv_addr (*find_stg_run_frame)(struct hv_machine_code prologue, struct hv_frame_top top);
    /** Stores up to HV_MAX_RETURN_ADDRESSES words, of which the first that follows a call
     *  instruction is the return address into Haskell code. */
    void (*list_return_addresses)(struct hv_foreign_call call, hv_addr *out);
    /** The STG stack pointer that C code has saved beside BaseReg, `stg_base`; or 0. nullptr if
     *  saved registers are always the outermost words of a frame. */
    hv_addr (*find_saved_stg_sp)(struct hv_foreign_call call, hv_addr stg_base);
};

extern const struct hv_arch hv_arch_x86_64, hv_arch_aarch64;

/** The architecture with this ELF `e_machine`, or nullptr if it is not supported. */
const struct hv_arch *hv_arch_find(unsigned elf_machine);
/** The architecture that heapvis was compiled for, and so that of any process that it reads. */
const struct hv_arch *hv_arch_get_host(void);
/** `number` is not negative. */
enum hv_system_call hv_arch_classify_system_call(const struct hv_arch *arch, uint64_t number);
/** The names of the supported architectures, separated by commas, as a new string. */
char *hv_arch_format_names(void);

#endif
