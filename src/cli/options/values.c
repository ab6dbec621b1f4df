/* Option values that GLib does not parse: sizes and choices. */
#include "cli/cli.h"

#include <heapvis/size.h>

struct hv_error *cli_parse_size(const char *option, const char *text, uint64_t *out)
{
    if (!hv_size_parse(text, out))
        return hv_error_new(HV_USAGE, "%s takes a size such as 4096, 500k or 1.5G, not '%s'",
                            option, text);
    return nullptr;
}

struct hv_error *cli_parse_choice(const char *option, const char *text, const char *choices,
                                  int *out)
{
    g_auto(GStrv) names = g_strsplit(choices, "|", -1);
    for (int i = 0; names[i]; i++) {
        if (!text || g_ascii_strcasecmp(text, names[i]) == 0) {
            *out = i;
            return nullptr;
        }
    }
    return hv_error_new(HV_USAGE, "%s takes one of %s, not '%s'", option, choices, text);
}
