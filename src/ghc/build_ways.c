#include "ghc/build_ways.h"

char *hv_build_format_ways(const struct hv_build *build)
{
    static const char *const names[] = {"threaded", "profiled", "dynamic", "debug"};
    const char *ways[G_N_ELEMENTS(names) + 1] = {"plain"};
    for (size_t bit = 0, count = 0; bit < G_N_ELEMENTS(names); bit++)
        if (build->ways >> bit & 1)
            ways[count++] = names[bit];
    return g_strjoinv(" ", (char **)ways);
}
