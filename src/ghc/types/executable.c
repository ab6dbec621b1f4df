#include "ghc/types/executable.h"

#include "base/hash.h"
#include "ghc/types/interfaces/cache.h"
#include "target/elf/build_ids.h"
#include "target/process/process.h"

/* Linux maps the executable below its libraries. */
static const struct hv_region *find_executable_region(const struct hv_memory *memory)
{
    for (unsigned i = 0; i < memory->regions->len; i++)
        if (hv_region_is_module(memory->regions->pdata[i]))
            return memory->regions->pdata[i];
    return nullptr;
}

static char *find_path(const struct hv_source *source, const struct hv_region *region, int fd,
                       const struct stat *status)
{
    static const char DELETED_SUFFIX[] = " (deleted)";
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *path = g_file_read_link(link, nullptr);
    if (!path)
        return g_strdup(region->path);
    if (status->st_nlink == 0 && g_str_has_suffix(path, DELETED_SUFFIX))
        path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
    /* A process in a container has files that only its own root leads to. */
    if (source->process && status->st_nlink && hv_file_stamp_read(path).inode != status->st_ino)
        return g_strdup_printf("/proc/%d/root%s", source->process->live_tid, path);
    return g_steal_pointer(&path);
}

struct hv_executable *hv_executable_open(struct hv_source *source)
{
    const struct hv_region *region =
        source->methods->open_file ? find_executable_region(source->memory) : nullptr;
    HV_AUTO_FD fd = region ? source->methods->open_file(source, region) : -1;
    struct stat status;
    struct hv_module *module =
        fd >= 0 && fstat(fd, &status) == 0 ? hv_module_open(source, region) : nullptr;
    if (!module)
        return nullptr;
    struct hv_executable executable = {find_path(source, region, fd, &status),
                                       hv_file_stamp_from_status(&status).modification_time,
                                       module};
    return g_memdup2(&executable, sizeof executable);
}

void hv_executable_close(struct hv_executable *executable)
{
    if (!executable)
        return;
    hv_module_close(executable->module);
    g_free(executable->path);
    g_free(executable);
}

int64_t hv_source_get_modification_time(struct hv_source *source, hv_addr addr)
{
    const struct hv_region *region = hv_memory_find_region(source->memory, addr);
    HV_AUTO_FD fd = region && hv_region_is_module(region) && source->methods->open_file
                        ? source->methods->open_file(source, region)
                        : -1;
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 ? hv_file_stamp_from_status(&status).modification_time
                                              : 0;
}

static uint64_t hash_section(uint64_t hash, const struct hv_module *module, const char *name)
{
    struct hv_section section = hv_module_get_section(module, name);
    for (size_t offset = 0; section.bytes && offset + 8 <= section.end - section.start;
         offset += 8) {
        uint64_t word;
        memcpy(&word, section.bytes + offset, sizeof word);
        hash = hv_hash_combine(hash, word);
    }
    return hash;
}

char *hv_executable_make_identity(const struct hv_executable *executable,
                                  const struct hv_source *source)
{
    if (executable) {
        const struct hv_module *module = executable->module;
        char *build_id = hv_elf_get_build_id(module->elf);
        return build_id ? build_id
                        : g_strdup_printf(
                              "hash:%016" PRIx64,
                              hash_section(hash_section(0, module, ".text"), module, ".rodata"));
    }
    if (source->build_ids)
        HV_EACH (const struct hv_build_id, build_id, source->build_ids)
            if (strcmp(build_id->module, "executable") == 0)
                return g_strdup(build_id->hex);
    return nullptr;
}
