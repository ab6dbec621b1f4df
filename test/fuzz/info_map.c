/* The input is one byte that picks a format, and then a module's data. */
#include "ghc/names/ipe.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { CODE = 0x100, STRINGS = 0x200, START = 0x1000, DATA = 0x1040, END = 0x2000 };
    static const struct hv_build builds[] = {{902, 1}, {904, 3}, {906, 1},
                                             {908, 1}, {910, 1}, {1000, 1}};
    if (!size)
        return 0;
    HV_AUTO(hv_memory) memory = hv_memory_new(nullptr, nullptr);
    struct hv_region *region = nullptr;
    HV_AUTO(hv_error) error =
        hv_memory_add(memory, &(struct hv_region){START, END, HV_REGION_READ}, &region);
    g_assert(!error);
    memcpy(hv_region_get_local_copy(region, START), data + 1, MIN(size - 1, END - START));
    hv_region_mark_present(region, START, END);

    HV_AUTO(hv_ipe) map =
        hv_ipe_scan(memory, &builds[data[0] % G_N_ELEMENTS(builds)],
                    (struct hv_extent){CODE, STRINGS}, (struct hv_section){DATA, END});
    g_autoptr(GStringChunk) strings = g_string_chunk_new(HV_PAGE_BYTES);
    for (hv_addr ip = CODE; ip < STRINGS; ip += 8)
        hv_ipe_find(map, hv_ipe_find_enclosing(map, ip), strings, &(struct hv_origin){});
    return 0;
}
