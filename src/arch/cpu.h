/* The registers of an operating-system thread, accessed by their roles. */
#ifndef HV_ARCH_CPU_H
#define HV_ARCH_CPU_H

#include "arch/arch.h"

/** A thread that is stopped, or blocked in a system call. It may be copied by assignment. Read
 *  `registers` only through the functions below. */
struct hv_cpu {
    int tid;
    const struct hv_arch *arch;
    uint64_t registers[HV_MAX_REGISTER_COUNT];
};

/** Reads the registers of thread `tid`, which the calling thread holds in a ptrace stop. On failure
 *  it returns false, sets errno and leaves `*out` untouched. */
[[nodiscard]] bool hv_cpu_read_tracee(int tid, struct hv_cpu *out);

/** Parses `text`, the contents of /proc/TID/syscall or nullptr. That gives HV_REGISTER_PC,
 *  HV_REGISTER_C_SP, and the system call with its arguments; other registers read as 0. False
 *  unless the thread is blocked in a system call. */
[[nodiscard]] bool hv_cpu_parse_proc_syscall(int tid, const char *text, struct hv_cpu *out);

/** Copies a register set from a core's note. Ignores a `note_type` that `cpu->arch` does not use.
 *  False if `size_bytes` is too small for the set. */
[[nodiscard]] bool hv_cpu_load_register_set(struct hv_cpu *cpu, uint32_t note_type,
                                            const void *bytes, size_t size_bytes);

uint64_t hv_cpu_get_register(const struct hv_cpu *cpu, enum hv_register role);

struct hv_register_values {
    size_t count;
    uint64_t values[HV_MAX_REGISTER_COUNT];
};

struct hv_register_values hv_cpu_get_registers(const struct hv_cpu *cpu,
                                               enum hv_register_class register_class);

/** The system call that the thread is in, or HV_SYSTEM_CALL_NONE, which a core can always give. */
enum hv_system_call hv_cpu_get_system_call(const struct hv_cpu *cpu);

/** Removes the pointer authentication code, if any, from a word of the thread's C stack. */
hv_addr hv_cpu_strip_signature(const struct hv_cpu *cpu, uint64_t return_address);

/* These are the functions of `struct hv_arch`, for a thread in a foreign call. `words` is an array
 * of uint64_t, as in `struct hv_foreign_call`. */

/** The addresses have no signatures, and are followed by zeros. */
void hv_cpu_list_return_addresses(const struct hv_cpu *cpu, const GArray *words,
                                  hv_addr out[static HV_MAX_RETURN_ADDRESSES]);
hv_addr hv_cpu_find_saved_stg_sp(const struct hv_cpu *cpu, const GArray *words, hv_addr stg_base);

#endif
