#include "base/helper_path.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

static char *library_path; /* The ELF file that contains this code. */

/* The loader's path can be relative, so it is resolved before the program can call chdir(). */
__attribute__((constructor)) static void find_library(void)
{
    Dl_info info;
    struct link_map *map = nullptr;
    bool shared = dladdr1(&library_path, &info, (void **)&map, RTLD_DL_LINKMAP) && *map->l_name;
    library_path = realpath(shared ? map->l_name : "/proc/self/exe", nullptr);
}

char *hv_get_helper_path(const char *name)
{
    g_autofree char *directory = g_path_get_dirname(library_path ? library_path : "/");
    return g_build_filename(directory, "heapvis.d", name, nullptr);
}
