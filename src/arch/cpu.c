#include "arch/cpu.h"

#include <sys/ptrace.h>
#include <sys/uio.h>

bool hv_cpu_read_tracee(int tid, struct hv_cpu *out)
{
    const struct hv_arch *arch = hv_arch_get_host();
    struct hv_cpu cpu = {.tid = tid, .arch = arch};
    for (size_t i = 0; i < arch->register_set_count; i++) {
        const struct hv_register_set *set = &arch->register_sets[i];
        struct iovec buffer = {cpu.registers + set->first_index,
                               set->word_count * sizeof(uint64_t)};
        if (ptrace(PTRACE_GETREGSET, tid, (uintptr_t)set->note_type, &buffer) != 0 &&
            !set->is_optional)
            return false;
    }
    if (arch->infer_system_call) {
        hv_addr addr = hv_cpu_get_register(&cpu, HV_REGISTER_PC) - sizeof(uint32_t);
        arch->infer_system_call(cpu.registers, ptrace(PTRACE_PEEKTEXT, tid, addr, nullptr));
    }
    *out = cpu;
    return true;
}

/* From proc(5): the number, six arguments, the stack pointer and the program counter. */
bool hv_cpu_parse_proc_syscall(int tid, const char *text, struct hv_cpu *out)
{
    enum { NUMBER, FIRST_ARGUMENT, SP = FIRST_ARGUMENT + 6, PC, FIELD_COUNT };
    g_auto(GStrv) fields = g_strsplit(text ? text : "", " ", -1);
    if (g_strv_length(fields) != FIELD_COUNT)
        return false;

    const struct hv_arch *arch = hv_arch_get_host();
    const uint8_t *arguments = arch->register_classes[HV_REGISTERS_SYSTEM_CALL_ARGUMENTS].indices;
    *out = (struct hv_cpu){.tid = tid, .arch = arch};
    uint8_t indices[FIELD_COUNT] = {
        [NUMBER] = arch->register_indices[HV_REGISTER_SYSTEM_CALL_NUMBER],
        [SP] = arch->register_indices[HV_REGISTER_C_SP],
        [PC] = arch->register_indices[HV_REGISTER_PC],
    };
    memcpy(indices + FIRST_ARGUMENT, arguments, SP - FIRST_ARGUMENT);
    for (size_t i = 0; i < FIELD_COUNT; i++)
        out->registers[indices[i]] = g_ascii_strtoull(fields[i], nullptr, 0);
    return true;
}

bool hv_cpu_load_register_set(struct hv_cpu *cpu, uint32_t note_type, const void *bytes,
                              size_t size_bytes)
{
    for (size_t i = 0; i < cpu->arch->register_set_count; i++) {
        const struct hv_register_set *set = &cpu->arch->register_sets[i];
        if (set->note_type != note_type)
            continue;
        if (size_bytes < set->word_count * sizeof(uint64_t))
            return false;
        memcpy(cpu->registers + set->first_index, bytes, set->word_count * sizeof(uint64_t));
    }
    if (cpu->arch->infer_system_call) /* A core need not have the code. */
        cpu->arch->infer_system_call(cpu->registers, 0);
    return true;
}

uint64_t hv_cpu_get_register(const struct hv_cpu *cpu, enum hv_register role)
{
    return cpu->registers[cpu->arch->register_indices[role]];
}

struct hv_register_values hv_cpu_get_registers(const struct hv_cpu *cpu,
                                               enum hv_register_class register_class)
{
    const struct hv_register_list *list = &cpu->arch->register_classes[register_class];
    struct hv_register_values result = {list->count};
    for (size_t i = 0; i < list->count; i++)
        result.values[i] = cpu->registers[list->indices[i]];
    return result;
}

enum hv_system_call hv_cpu_get_system_call(const struct hv_cpu *cpu)
{
    /* The kernel's number is an int, whatever the width of the register that holds it. */
    int32_t number = (int32_t)hv_cpu_get_register(cpu, HV_REGISTER_SYSTEM_CALL_NUMBER);
    return number < 0 ? HV_SYSTEM_CALL_NONE : hv_arch_classify_system_call(cpu->arch, number);
}

hv_addr hv_cpu_strip_signature(const struct hv_cpu *cpu, uint64_t return_address)
{
    return return_address & ~hv_cpu_get_register(cpu, HV_REGISTER_SIGNATURE_MASK);
}

static struct hv_foreign_call make_foreign_call(const struct hv_cpu *cpu, const GArray *words)
{
    return (struct hv_foreign_call){cpu->registers, (const void *)words->data, words->len};
}

void hv_cpu_list_return_addresses(const struct hv_cpu *cpu, const GArray *words,
                                  hv_addr out[static HV_MAX_RETURN_ADDRESSES])
{
    memset(out, 0, HV_MAX_RETURN_ADDRESSES * sizeof *out);
    cpu->arch->list_return_addresses(make_foreign_call(cpu, words), out);
    for (size_t i = 0; i < HV_MAX_RETURN_ADDRESSES; i++)
        out[i] = hv_cpu_strip_signature(cpu, out[i]);
}

hv_addr hv_cpu_find_saved_stg_sp(const struct hv_cpu *cpu, const GArray *words, hv_addr stg_base)
{
    return cpu->arch->find_saved_stg_sp
               ? cpu->arch->find_saved_stg_sp(make_foreign_call(cpu, words), stg_base)
               : 0;
}
