#include "base/base.h"

#include "base/text_format.h"
#include "base/version.h"

const char *hv_version(void)
{
    return HV_VERSION;
}

void *hv_options_copy(void *destination, size_t destination_size, const void *options)
{
    if (options)
        memcpy(destination, options, MIN(destination_size, *(const size_t *)options));
    return destination;
}

struct hv_error *hv_monitor_report_progress(const struct hv_monitor *monitor, const char *stage,
                                            double fraction)
{
    if (monitor && monitor->progress && !monitor->progress(monitor->data, stage, fraction))
        return hv_error_new(HV_CANCELLED, "cancelled");
    return nullptr;
}

void hv_monitor_report_note(const struct hv_monitor *monitor, const char *format, ...)
{
    if (!monitor || !monitor->note)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = hv_text_make_printable(message, true);
    monitor->note(monitor->data, printable);
}

/* Not g_intern_string(), which leaks its table at each resize. */
const char *hv_string_intern(const char *text)
{
    static GMutex lock;
    static GStringChunk *strings;
    HV_LOCK(&lock);
    if (!strings)
        strings = g_string_chunk_new(4096);
    return text ? g_string_chunk_insert_const(strings, text) : nullptr;
}
