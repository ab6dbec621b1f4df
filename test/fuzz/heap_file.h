/* What the fuzz targets of heap sources share: reading a heap in each way that the command does. */
#ifndef HV_TEST_FUZZ_HEAP_FILE_H
#define HV_TEST_FUZZ_HEAP_FILE_H

#include "model/table.h"
#include "view/view.h"

#include <heapvis/snapshot.h>
#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A walk takes time for all of a heap's span, however empty, which would pass for a hang. */
static inline bool is_vast(const struct hv_region *heap)
{
    return heap && heap->end - heap->start > 64 * HV_MEGABLOCK_BYTES;
}

static inline void read_heap(struct hv_heap_options options)
{
    options.threads = 1;
    HV_AUTO(hv_heap) heap = nullptr;
    hv_error_free(hv_heap_open(&options, &heap));
    if (!heap || is_vast(heap->program->source->memory->heap))
        return;
    const char *const *roots[] = {nullptr, (const char *const[]){"saved:0", nullptr},
                                  (const char *const[]){"sp:1", nullptr}};
    for (size_t i = 0; i < G_N_ELEMENTS(roots); i++) {
        HV_AUTO(hv_view) view = nullptr;
        hv_error_free(hv_view_open(heap, &HV_OPTIONS(hv_view_options, .roots = roots[i]), &view));
    }
    HV_AUTO(hv_table) table = nullptr;
    hv_error_free(hv_heap_info(heap, &table));
    hv_error_free(hv_snapshot_save(heap, nullptr, "/dev/null"));
}

/** A file in memory, to write and then hand to read_heap_file(). */
static inline FILE *new_heap_file(void)
{
    return fdopen(memfd_create("heap", MFD_CLOEXEC), "w");
}

static inline void read_heap_file(FILE *file)
{
    fflush(file);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fileno(file));
    read_heap(HV_OPTIONS(hv_heap_options, .path = path));
    fclose(file);
}

#endif
