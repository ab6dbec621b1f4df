#include "profile/units.h"

#include "base/text_format.h"

const char *hv_unit_get_name(enum hv_unit unit)
{
    static const char *const names[] = {
        [HV_UNIT_SAMPLES] = "samples",
        [HV_UNIT_TICKS] = "ticks",
        [HV_UNIT_ALLOCATED] = "bytes allocated",
        [HV_UNIT_RETAINED] = "bytes retained",
    };
    return names[unit];
}

char *hv_unit_format_amount(enum hv_unit unit, uint64_t amount)
{
    const char *name = hv_unit_get_name(unit);
    bool is_bytes = hv_unit_is_bytes(unit);
    g_autofree char *number = is_bytes ? hv_format_bytes(amount) : hv_format_count(amount);
    if (is_bytes)
        return g_strconcat(number, name + strlen("bytes"), nullptr);
    return g_strdup_printf("%s %.*s", number, (int)strlen(name) - (amount == 1), name);
}

struct hv_share hv_format_share(int64_t part, uint64_t total)
{
    unsigned hundredths = ((unsigned __int128)ABS(part) * 10000 + total / 2) / total;
    struct hv_share share;
    snprintf(share.text, sizeof share.text, "%s%u.%02u%%", part < 0 ? "-" : "", hundredths / 100,
             hundredths % 100);
    return share;
}
