#include "arch/arch.h"

static const struct hv_arch *const ARCHITECTURES[] = {&hv_arch_x86_64, &hv_arch_aarch64};

const struct hv_arch *hv_arch_find(unsigned elf_machine)
{
    for (size_t i = 0; i < G_N_ELEMENTS(ARCHITECTURES); i++)
        if (ARCHITECTURES[i]->elf_machine == elf_machine)
            return ARCHITECTURES[i];
    return nullptr;
}

const struct hv_arch *hv_arch_get_host(void)
{
#if defined(__x86_64__)
    return &hv_arch_x86_64;
#elif defined(__AARCH64EL__)
    return &hv_arch_aarch64;
#else
#error "src/arch has no entry for the host architecture"
#endif
}

enum hv_system_call hv_arch_classify_system_call(const struct hv_arch *arch, uint64_t number)
{
    for (size_t i = 0; i < arch->system_call_count; i++)
        if (arch->system_calls[i].number == number)
            return arch->system_calls[i].call;
    return HV_SYSTEM_CALL_OTHER;
}

char *hv_arch_format_names(void)
{
    GString *names = g_string_new(nullptr);
    for (size_t i = 0; i < G_N_ELEMENTS(ARCHITECTURES); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", ARCHITECTURES[i]->name);
    return g_string_free(names, false);
}
