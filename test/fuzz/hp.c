/* The reader of .hp files. */
#include "test/fuzz/timeline_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *path = nullptr;
    G_GNUC_UNUSED HV_AUTO_FD fd = create_input_file(data, size, &path);
    read_timeline(path);
    return 0;
}
