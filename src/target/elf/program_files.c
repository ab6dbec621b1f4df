#include "target/elf/program_files.h"

#include "target/elf/module.h"

#include <fcntl.h>
#include <gelf.h>

/* Nothing is read by address, so each module only needs a distinct region, of one page. The
 * executable is not moved, since its code may have absolute addresses. */
constexpr hv_addr MODULE_SPACING_BYTES = UINT64_C(1) << 32;

static int open_file(struct hv_source *, const struct hv_region *region)
{
    return open(region->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static void close_source(struct hv_source *)
{
}

static void read_capture(struct hv_source *, struct hv_capture *)
{
}

static void fetch_pages(void *, struct hv_region *, hv_addr, hv_addr, bool)
{
}

static const struct hv_source_methods METHODS = {
    .close = close_source,
    .open_file = open_file,
    .read_capture = read_capture,
};

static struct hv_error *add_module(struct hv_memory *memory, Elf *elf, const char *path)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
            continue;
        hv_addr start = memory->regions->len * MODULE_SPACING_BYTES +
                        (segment.p_vaddr & -memory->target_page_bytes);
        struct hv_region region = {
            .start = start,
            .end = start + memory->target_page_bytes,
            .flags = HV_REGION_EXECUTE,
            .path = (char *)path,
            .offset = segment.p_offset & -memory->target_page_bytes,
        };
        return hv_memory_add(memory, &region, &(struct hv_region *){nullptr});
    }
    return hv_error_new(HV_BAD_DATA, "%s has no code segment", path);
}

/* The strings of the dynamic section's entries that have `tag`. They belong to `elf`. */
static void collect_dynamic_strings(Elf *elf, int64_t tag, GPtrArray *strings)
{
    for (Elf_Scn *section = nullptr; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == SHT_DYNAMIC
                             ? elf_getdata(section, nullptr)
                             : nullptr;
        GElf_Dyn entry;
        for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
            char *text =
                entry.d_tag == tag ? elf_strptr(elf, header.sh_link, entry.d_un.d_val) : nullptr;
            if (text)
                g_ptr_array_add(strings, text);
        }
    }
}

static char **read_run_path(Elf *elf, const char *path)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    collect_dynamic_strings(elf, DT_RUNPATH, entries);
    collect_dynamic_strings(elf, DT_RPATH, entries);
    g_autoptr(GString) joined = g_string_new(entries->len ? entries->pdata[0] : "");
    g_autofree char *origin = g_path_get_dirname(path);
    g_string_replace(joined, "${ORIGIN}", "$ORIGIN", 0);
    g_string_replace(joined, "$ORIGIN", origin, 0);
    return g_strsplit(joined->str, ":", 0);
}

static struct hv_error *add_library(struct hv_memory *memory, char *const *run_path,
                                    const char *name)
{
    for (char *const *directory = run_path; *directory; directory++) {
        g_autofree char *relative = g_build_filename(*directory, name, nullptr);
        g_autofree char *path = realpath(relative, nullptr);
        HV_AUTO_FD fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
        g_autoptr(Elf) elf = hv_elf_open(fd);
        if (elf)
            return add_module(memory, elf, path);
    }
    return hv_error_new(HV_NOT_FOUND, "the library %s is not in the executable's run path", name);
}

struct hv_error *hv_program_files_open(const char *path, struct hv_source **out)
{
    g_autofree char *resolved = realpath(path, nullptr);
    HV_AUTO_FD fd = resolved ? open(resolved, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0)
        return hv_error_errno("cannot open %s", path);
    g_autoptr(Elf) elf = hv_elf_open(fd);
    if (!elf)
        return hv_error_new(HV_UNSUPPORTED, "%s is not an executable of a supported architecture",
                            path);
    HV_AUTO(hv_source) source =
        hv_source_new(sizeof(struct hv_source), &METHODS, path, fetch_pages);
    source->memory->arch = hv_elf_get_arch(elf);
    HV_TRY(add_module(source->memory, elf, resolved));

    g_auto(GStrv) run_path = read_run_path(elf, resolved);
    g_autoptr(GPtrArray) needed = g_ptr_array_new();
    collect_dynamic_strings(elf, DT_NEEDED, needed);
    for (unsigned i = 0; i < needed->len; i++)
        if (g_str_has_prefix(needed->pdata[i], "libHS"))
            HV_TRY(add_library(source->memory, run_path, needed->pdata[i]));
    *out = g_steal_pointer(&source);
    return nullptr;
}
