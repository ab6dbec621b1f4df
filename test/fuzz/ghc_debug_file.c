/* ghc-debug's snapshots. */
#include "target/ghc_debug/ghc_debug.h"
#include "test/fuzz/heap_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!hv_ghc_debug_has_magic(data, size))
        return 0;
    FILE *file = new_heap_file();
    fwrite(data, 1, size, file);
    read_heap_file(file);
    return 0;
}
