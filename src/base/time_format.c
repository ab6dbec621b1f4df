#include "base/time_format.h"

char *hv_format_time(int64_t time_us)
{
    g_autoptr(GDateTime) time =
        time_us > 0 ? g_date_time_new_from_unix_utc(time_us / G_USEC_PER_SEC) : nullptr;
    return time ? g_date_time_format(time, "%Y-%m-%dT%H:%M:%SZ") : nullptr;
}
