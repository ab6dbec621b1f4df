/* Formatting of wall-clock times. */
#ifndef HV_BASE_TIME_FORMAT_H
#define HV_BASE_TIME_FORMAT_H

#include "base/base.h"

/** Formats microseconds since 1970 as "2027-01-08T14:39:41Z", which the caller frees. Returns
 *  nullptr unless `time_us` is positive and before the year 10000. */
char *hv_format_time(int64_t time_us);

#endif
