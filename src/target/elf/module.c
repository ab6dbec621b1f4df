/* Opens a mapped file with libelf, and computes its load bias. */
#include "target/elf/module.h"

#include "target/elf/libdw_backend.h"

#include <gelf.h>
#include <stdckdint.h>

static bool find_bias(Elf *elf, const struct hv_region *code, size_t page_bytes, hv_addr *bias)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        uint64_t first_page = segment.p_offset & -page_bytes;
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X && code->offset >= first_page &&
            code->offset < segment.p_offset + segment.p_filesz) {
            *bias = code->start - code->offset - (segment.p_vaddr - segment.p_offset);
            return true;
        }
    }
    return false;
}

const struct hv_arch *hv_elf_get_arch(Elf *elf)
{
    const Elf64_Ehdr *header = elf64_getehdr(elf);
    return header && header->e_ident[EI_DATA] == ELFDATA2LSB ? hv_arch_find(header->e_machine)
                                                             : nullptr;
}

Elf *hv_elf_open(int fd)
{
    elf_version(EV_CURRENT);
    g_autoptr(Elf) elf = fd < 0 ? nullptr : elf_begin(fd, ELF_C_READ_MMAP, nullptr);
    /* GHCi maps hundreds of libraries, so none keeps a descriptor. */
    return elf && !elf_cntl(elf, ELF_C_FDREAD) && hv_elf_get_arch(elf) ? g_steal_pointer(&elf)
                                                                       : nullptr;
}

char *hv_elf_get_build_id(Elf *elf)
{
    const void *bytes;
    ssize_t size_bytes = elf ? hv_libdw->dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    GString *hex = g_string_new(nullptr);
    for (ssize_t i = 0; i < size_bytes; i++)
        g_string_append_printf(hex, "%02x", ((const uint8_t *)bytes)[i]);
    return g_string_free(hex, size_bytes <= 0);
}

struct hv_module *hv_module_open(struct hv_source *source, const struct hv_region *region)
{
    HV_AUTO_FD fd = source->methods->open_file(source, region);
    g_autoptr(Elf) elf = hv_elf_open(fd);
    hv_addr bias;
    if (!elf || hv_elf_get_arch(elf) != source->memory->arch ||
        !find_bias(elf, region, source->memory->target_page_bytes, &bias))
        return nullptr;
    return g_memdup2(&(struct hv_module){g_steal_pointer(&elf), bias}, sizeof(struct hv_module));
}

void hv_module_close(struct hv_module *module)
{
    if (module)
        elf_end(module->elf);
    g_free(module);
}

struct hv_section hv_module_get_section(const struct hv_module *module, const char *name)
{
    size_t name_section_index = 0;
    if (elf_getshdrstrndx(module->elf, &name_section_index))
        return (struct hv_section){};
    for (Elf_Scn *section = nullptr; (section = elf_nextscn(module->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            g_strcmp0(elf_strptr(module->elf, name_section_index, header.sh_name), name) != 0)
            continue;
        const Elf_Data *data = elf_rawdata(section, nullptr);
        hv_addr start = module->bias + header.sh_addr, end;
        if (data && !ckd_add(&end, start, data->d_size))
            return (struct hv_section){start, end, data->d_buf};
    }
    return (struct hv_section){};
}
