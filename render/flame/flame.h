/* The size-independent model of a flame graph: its bars, colours, titles and legend. The image and
 * the HTML page are both generated from it. */
#ifndef HV_RENDER_FLAME_FLAME_H
#define HV_RENDER_FLAME_FLAME_H

#include "profile/comparison.h"
#include "render/theme.h"

#include <heapvis/flame.h>

/** Bars are light in every theme, so their text is dark in every theme. */
constexpr hv_colour HV_FLAME_TEXT_COLOUR = 0x1b1f24;

struct hv_flame_legend_entry {
    hv_colour colour;
    char *meaning;
};

struct hv_flame {
    const struct hv_profile *profile;
    struct hv_flame_options options;
    uint64_t total;
    char *title, *subtitle;
    GArray *bars;                     /**< struct hv_trie_line, largest first. */
    GArray *legend;                   /**< struct hv_flame_legend_entry */
    struct hv_comparison *comparison; /**< nullptr unless the graph is differential. */
};

/** A `bar` of nullptr means the entire profile. */
hv_colour hv_flame_get_colour(const struct hv_flame *flame, const struct hv_trie_line *bar);

/** Returns a new string with a bar's share, "12.34%", or in a differential graph with both of its
 *  values, "0.048 s → 0.101 s". A `bar` of nullptr means the entire profile. */
char *hv_flame_format_value(const struct hv_flame *flame, const struct hv_trie_line *bar);

/** Returns a new name for a narrow bar: "near insert" for "near Data.Map.insert". */
char *hv_flame_shorten_name(const char *name);

/* image.c */
[[nodiscard]] struct hv_error *hv_flame_write_picture(const struct hv_flame *flame, FILE *out);

/* html.c */
void hv_flame_write_page(const struct hv_flame *flame, FILE *out);

/* speedscope.c */

/** Writes a speedscope profile for each counter of `before` (optional) and of `profile`. */
void hv_speedscope_write(const struct hv_profile *profile, const struct hv_profile *before,
                         const char *title, FILE *out);

#endif
