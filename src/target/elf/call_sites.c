#include "target/elf/call_sites.h"

#include "target/elf/libdw_backend.h"

#include <gelf.h>
#include <stdlib.h>

struct hv_call_sites {
    struct hv_memory *memory;
    struct hv_symbols *symbols;
    GHashTable *unwind_tables; /* From a module to its Dwarf_CFI, or to nullptr. */
};

static void free_unwind_table(void *table)
{
    if (table)
        hv_libdw->dwarf_cfi_end(table);
}

struct hv_call_sites *hv_call_sites_new(struct hv_memory *memory, struct hv_symbols *symbols)
{
    struct hv_call_sites call_sites = {
        memory, symbols, g_hash_table_new_full(nullptr, nullptr, nullptr, free_unwind_table)};
    return g_memdup2(&call_sites, sizeof call_sites);
}

void hv_call_sites_free(struct hv_call_sites *call_sites)
{
    g_hash_table_unref(call_sites->unwind_tables);
    g_free(call_sites);
}

bool hv_call_sites_has_unwind_info(struct hv_call_sites *call_sites, hv_addr addr)
{
    const struct hv_module *module = hv_symbols_find_module(call_sites->symbols, addr);
    if (module && !g_hash_table_contains(call_sites->unwind_tables, module))
        g_hash_table_insert(call_sites->unwind_tables, (void *)module,
                            hv_libdw->dwarf_getcfi_elf(module->elf));
    Dwarf_CFI *table = g_hash_table_lookup(call_sites->unwind_tables, module);
    Dwarf_Frame *frame = nullptr;
    bool found =
        module && table && hv_libdw->dwarf_cfi_addrframe(table, addr - module->bias, &frame) == 0;
    free(frame);
    return found;
}

bool hv_call_sites_get_code(struct hv_memory *memory, hv_addr addr, size_t size_bytes,
                            struct hv_machine_code *out)
{
    const struct hv_region *region = hv_memory_find_region(memory, addr);
    if (!region || !(region->flags & HV_REGION_EXECUTE))
        return false;
    *out = (struct hv_machine_code){addr, hv_memory_get_constant_bytes(memory, addr, size_bytes),
                                    size_bytes};
    return out->bytes;
}

static bool decode_call(struct hv_memory *memory, hv_addr return_addr, hv_addr *callee)
{
    const struct hv_arch *arch = memory->arch;
    struct hv_machine_code code;
    return hv_call_sites_get_code(memory, return_addr - arch->call_bytes, arch->call_bytes,
                                  &code) &&
           arch->decode_call(code, callee);
}

bool hv_is_return_address(struct hv_memory *memory, hv_addr addr)
{
    return decode_call(memory, addr, &(hv_addr){});
}

hv_addr hv_find_call_target(struct hv_memory *memory, hv_addr addr)
{
    hv_addr callee;
    return decode_call(memory, addr, &callee) ? callee : 0;
}

/* Returns the GOT slot through which the PLT entry at `addr` jumps, or 0. */
static hv_addr find_got_slot(struct hv_memory *memory, hv_addr addr)
{
    struct hv_machine_code code;
    return hv_call_sites_get_code(memory, addr, memory->arch->plt_entry_bytes, &code)
               ? memory->arch->decode_plt_entry(code)
               : 0;
}

static const char *get_import_name(Elf *elf, size_t symbol_section_index,
                                   const GElf_Rela *relocation)
{
    Elf_Scn *section = elf_getscn(elf, symbol_section_index);
    GElf_Shdr header;
    GElf_Sym symbol;
    bool found =
        gelf_getshdr(section, &header) &&
        gelf_getsym(elf_getdata(section, nullptr), (int)GELF_R_SYM(relocation->r_info), &symbol);
    return found && symbol.st_name ? elf_strptr(elf, header.sh_link, symbol.st_name) : nullptr;
}

static const char *find_import_by_slot(const struct hv_module *module, hv_addr slot)
{
    for (Elf_Scn *section = nullptr; (section = elf_nextscn(module->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
            continue;
        Elf_Data *relocations = elf_getdata(section, nullptr);
        GElf_Rela relocation;
        for (int i = 0; gelf_getrela(relocations, i, &relocation); i++)
            if (module->bias + relocation.r_offset == slot)
                return get_import_name(module->elf, header.sh_link, &relocation);
    }
    return nullptr;
}

const char *hv_find_function_name(struct hv_memory *memory, struct hv_symbols *symbols,
                                  hv_addr function)
{
    hv_addr slot = find_got_slot(memory, function);
    const struct hv_module *module = hv_symbols_find_module(symbols, function);
    return module && slot ? find_import_by_slot(module, slot)
                          : hv_symbols_find_at(symbols, function).name;
}

const char *hv_call_sites_find_callee(const struct hv_call_sites *call_sites, hv_addr addr)
{
    return hv_find_function_name(call_sites->memory, call_sites->symbols,
                                 hv_find_call_target(call_sites->memory, addr));
}
