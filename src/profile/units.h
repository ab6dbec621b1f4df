/* What a profile counts, and how its amounts and shares are written. */
#ifndef HV_PROFILE_UNITS_H
#define HV_PROFILE_UNITS_H

#include "base/base.h"

enum hv_unit { HV_UNIT_SAMPLES, HV_UNIT_TICKS, HV_UNIT_ALLOCATED, HV_UNIT_RETAINED };

/** "samples", "ticks", "bytes allocated". */
const char *hv_unit_get_name(enum hv_unit unit);
static inline bool hv_unit_is_bytes(enum hv_unit unit)
{
    return unit == HV_UNIT_ALLOCATED || unit == HV_UNIT_RETAINED;
}
/** "1,204 samples" or "3.5 MB retained", as a new string. */
char *hv_unit_format_amount(enum hv_unit unit, uint64_t amount);

/** "12.34%", as in `hv_format_share(part, total).text`. It is independent of the locale. */
struct hv_share {
    char text[16];
} hv_format_share(int64_t part, uint64_t total);

#endif
