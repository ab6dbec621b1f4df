/* The readers of text reports, JSON reports and folded stacks, which are detected by content, and
 * every output of a profile that needs no font. */
#include "base/base.h"

#include <heapvis/flame.h>
#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    HV_AUTO_FD fd = memfd_create("profile", 0);
    g_assert(write(fd, data, size) == (ssize_t)size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    struct hv_profile_options options =
        HV_OPTIONS(hv_profile_options, .path = path, .alloc = size % 2, .sourced = size % 3);
    FILE *out = fopen("/dev/null", "we");
    HV_AUTO(hv_error) fold_error = hv_profile_fold(&options, out);

    struct hv_profile *profile = nullptr;
    HV_AUTO(hv_error) read_error = hv_profile_read(&options, &profile);
    g_assert(fold_error || !read_error);
    if (!read_error) {
        hv_profile_print(profile, HV_PROFILE_MINI, 2, out);
        hv_profile_write_folded(profile, HV_COUNT_ALL, out);
        for (enum hv_format format = HV_FORMAT_JSON; format <= HV_FORMAT_HTML; format++)
            hv_error_free(hv_flame_write(
                profile, &HV_OPTIONS(hv_flame_options, .format = format, .before = profile), out));
    }
    hv_profile_free(profile);
    fclose(out);
    return 0;
}
