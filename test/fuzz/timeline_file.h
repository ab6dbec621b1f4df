/* What the fuzz targets of timelines share: reading one, and each output that needs no font. */
#ifndef HV_TEST_FUZZ_TIMELINE_FILE_H
#define HV_TEST_FUZZ_TIMELINE_FILE_H

#include "model/table.h"
#include "model/timeline.h"

#include <heapvis/chart.h>
#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/** Returns the descriptor of a file in memory, and its new `path`. */
static inline int create_input_file(const uint8_t *data, size_t size, char **path)
{
    int fd = memfd_create("timeline", MFD_CLOEXEC);
    g_assert(write(fd, data, size) == (ssize_t)size);
    *path = g_strdup_printf("/proc/self/fd/%d", fd);
    return fd;
}

static inline void read_timeline(const char *path)
{
    HV_AUTO(hv_timeline) timeline = nullptr;
    hv_error_free(hv_timeline_read(&HV_OPTIONS(hv_timeline_options, .path = path), &timeline));
    if (!timeline)
        return;
    for (size_t i = 0; i < hv_timeline_get_sample_count(timeline); i++) {
        struct hv_timeline_point sample = hv_timeline_get_sample(timeline, i);
        g_assert(sample.bytes > 0 && sample.bytes <= hv_timeline_get_peak(timeline).bytes);
        g_assert(sample.time >= (i ? hv_timeline_get_sample(timeline, i - 1).time : 0));
    }
    FILE *out = fopen("/dev/null", "we");
    for (enum hv_table_format format = HV_TABLE_TEXT; format <= HV_TABLE_CSV; format++) {
        HV_AUTO(hv_table) table = hv_timeline_make_table(timeline, format, format % 2, 3);
        hv_table_print(table, format, false, out);
    }
    hv_error_free(
        hv_chart_write(timeline, &HV_OPTIONS(hv_chart_options, .format = HV_FORMAT_HTML), out));
    fclose(out);
}

#endif
