#include "cli/options/series.h"

#include <heapvis/holders.h>

struct hv_error *cli_series_open(const char *file, struct hv_heap **out)
{
    struct hv_heap_options source;
    HV_TRY(cli_get_heap_options(cli_has_source_option() ? nullptr : file, &source));
    if (file) {
        source.path = file;
        source.pid = 0;
        source.socket = nullptr;
        source.fork = false;
    }
    return hv_heap_open(&source, out);
}

struct hv_error *cli_series_add_holders(GPtrArray *series, const char *file)
{
    CLI_AUTO(hv_heap) heap = nullptr;
    HV_TRY(cli_series_open(file, &heap));
    struct hv_holders *holders = nullptr;
    struct hv_error *error =
        hv_holders_new(heap, &HV_OPTIONS(hv_holders_options, .roots = cli_get_roots()), &holders);
    if (error)
        return file ? hv_error_prefix(error, "in %s", file) : error;
    g_ptr_array_add(series, holders);
    return nullptr;
}

struct hv_error *cli_series_read_holders(char **files, unsigned heap_count, GPtrArray **out)
{
    g_autoptr(GPtrArray) series = g_ptr_array_new_with_free_func((GDestroyNotify)hv_holders_free);
    for (unsigned i = 0; i < heap_count; i++)
        HV_TRY(cli_series_add_holders(series, files[i]));
    *out = g_steal_pointer(&series);
    return nullptr;
}
