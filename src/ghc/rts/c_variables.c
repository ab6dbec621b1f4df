#include "ghc/rts/c_variables.h"

#include "target/process/process.h"

static struct hv_c_variables *add_thread(GArray *threads)
{
    g_array_append_vals(threads, &(struct hv_c_variables){}, 1);
    return &g_array_index(threads, struct hv_c_variables, threads->len - 1);
}

static void add_registers(struct hv_c_variables *variables, struct hv_register_values registers)
{
    memcpy(variables->words + variables->count, registers.values, 8 * registers.count);
    variables->register_count = variables->count += registers.count;
}

static void add_stack(struct hv_c_variables *variables, struct hv_source *source,
                      hv_addr stack_pointer)
{
    constexpr size_t RED_ZONE_BYTES = 128;
    size_t size_bytes =
        source->methods->read(source, stack_pointer - RED_ZONE_BYTES,
                              variables->words + variables->count, 8 * HV_C_STACK_WORDS);
    variables->count += size_bytes / 8;
}

void hv_c_variables_read(struct hv_source *source, GArray *threads)
{
    g_array_set_size(threads, 0);
    HV_EACH (const struct hv_cpu, cpu, source->cpus) {
        struct hv_c_variables *variables = add_thread(threads);
        add_registers(variables, hv_cpu_get_registers(cpu, HV_REGISTERS_STG_GENERAL));
        add_registers(variables, hv_cpu_get_registers(cpu, HV_REGISTERS_CALLEE_SAVED));
        add_stack(variables, source, hv_cpu_get_register(cpu, HV_REGISTER_C_SP));
    }
    if (source->process)
        HV_EACH (const struct hv_blocked_thread, thread, source->process->blocked_threads)
            add_stack(add_thread(threads), source, thread->stack_pointer);
}
