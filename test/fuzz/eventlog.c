/* The reader of eventlogs: their heap samples, and their time samples. */
#include "profile/trie.h"
#include "test/fuzz/timeline_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *path = nullptr;
    G_GNUC_UNUSED HV_AUTO_FD fd = create_input_file(data, size, &path);
    read_timeline(path);
    HV_AUTO(hv_profile) profile = nullptr;
    hv_error_free(hv_profile_read(&HV_OPTIONS(hv_profile_options, .path = path), &profile));
    return 0;
}
