/* Cores. The input also serves as its own executable, so that a core whose first page is mapped
 * passes the comparison of build ids. */
#include "target/elf/core.h"
#include "test/fuzz/heap_file.h"

static void read_region_ends(const char *path)
{
    constexpr unsigned MAX_REGION_COUNT = 32;
    HV_AUTO(hv_source) source = nullptr;
    hv_error_free(hv_core_open(path, path, &source));
    for (unsigned i = 0; source && i < MIN(source->memory->regions->len, MAX_REGION_COUNT); i++) {
        const struct hv_region *region = source->memory->regions->pdata[i];
        uint64_t word;
        hv_memory_read_word(source->memory, region->start + HV_PAGE_BYTES - 4, &word);
        hv_memory_read_word(source->memory, region->end - sizeof word, &word);
        hv_memory_get_string(source->memory, region->start);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *file = new_heap_file();
    fwrite(data, 1, size, file);
    fflush(file);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fileno(file));
    read_region_ends(path);
    read_heap(HV_OPTIONS(hv_heap_options, .path = path, .exe = path));
    fclose(file);
    return 0;
}
