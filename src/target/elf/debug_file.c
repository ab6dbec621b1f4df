#include "target/elf/debug_file.h"

#include "target/elf/libdw_backend.h"

#include <fcntl.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"

static Elf *open_if_same_build(const char *path, const char *build_id)
{
    HV_AUTO_FD fd = g_file_test(path, G_FILE_TEST_IS_REGULAR)
                        ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                        : -1;
    g_autoptr(Elf) elf = hv_elf_open(fd);
    g_autofree char *actual_id = hv_elf_get_build_id(elf);
    return g_strcmp0(actual_id, build_id) == 0 ? g_steal_pointer(&elf) : nullptr;
}

Elf *hv_debug_file_open(const struct hv_module *module, const char *path)
{
    g_autofree char *id = hv_elf_get_build_id(module->elf);
    if (!id || strlen(id) < 2)
        return nullptr;
    g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(candidates,
                    g_strdup_printf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", id, id + 2));
    const char *name = hv_libdw->dwelf_elf_gnu_debuglink(module->elf, &(GElf_Word){});
    g_autofree char *directory = g_path_get_dirname(path);
    if (name && !strchr(name, '/')) {
        g_ptr_array_add(candidates, g_build_filename(directory, name, nullptr));
        g_ptr_array_add(candidates, g_build_filename(directory, ".debug", name, nullptr));
        g_ptr_array_add(candidates, g_build_filename(DEBUG_DIRECTORY, directory, name, nullptr));
    }
    Elf *elf = nullptr;
    for (unsigned i = 0; i < candidates->len && !elf; i++)
        elf = open_if_same_build(candidates->pdata[i], id);
    return elf;
}
