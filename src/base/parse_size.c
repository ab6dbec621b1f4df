#include "base/base.h"

#include <heapvis/size.h>
#include <math.h>

bool hv_size_parse(const char *text, uint64_t *out)
{
    static const char prefixes[] = "KMGT";
    char *unit;
    double size = g_ascii_strtod(text, &unit);
    bool has_number = unit != text;
    unit += *unit == ' ';
    const char *prefix = *unit ? strchr(prefixes, g_ascii_toupper(*unit)) : nullptr;
    if (prefix) {
        bool binary = unit[1] == 'i';
        size *= pow(binary ? 1024 : 1000, (double)(prefix - prefixes + 1));
        unit += 1 + binary;
    }
    unit += g_ascii_toupper(*unit) == 'B';
    if (!has_number || *unit || !(size >= 0 && size < 0x1p63))
        return false;
    *out = (uint64_t)llround(size);
    return true;
}
