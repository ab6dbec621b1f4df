/* The colours of each theme, and the outlines that distinguish box kinds without colour. */
#ifndef HV_RENDER_THEME_H
#define HV_RENDER_THEME_H

#include "model/diagram.h"

/** 0xRRGGBB, or HV_NO_COLOUR. */
typedef uint32_t hv_colour;
#define HV_NO_COLOUR UINT32_MAX

struct hv_box_colours {
    hv_colour fill, stroke;
};

struct hv_palette {
    hv_colour background;
    hv_colour text;
    hv_colour secondary_text; /**< Details, annotations and captions. */
    hv_colour line;           /**< Edges. */
    hv_colour highlight;      /**< The halo of a box that has changed. */
    hv_colour tint;           /**< The fill of what several roots reach. No other is as far from
                                   `background` in grey. */
    hv_colour accent;         /**< The ring and the edge of what is highlighted. */
    struct hv_box_colours kinds[HV_BOX_KIND_COUNT];
};

const struct hv_palette *hv_theme_get_palette(enum hv_theme theme);
/** HV_NO_COLOUR if it is transparent. */
hv_colour hv_style_get_background(const struct hv_style *style);
/** The colours of the kind of `box`, or of its tint. */
struct hv_box_colours hv_palette_get_box_colours(const struct hv_palette *palette,
                                                 const struct hv_diagram *diagram,
                                                 const struct hv_box *box);

/** "#rrggbb" or "none", as in `hv_colour_format(colour).text`. */
struct hv_colour_name {
    char text[8];
} hv_colour_format(hv_colour colour);

/** Returns `from` at `fraction` 0 and `to` at 1, linear in each channel. */
hv_colour hv_colour_interpolate(hv_colour from, hv_colour to, double fraction);

enum hv_line_style { HV_LINE_SOLID, HV_LINE_DASHED, HV_LINE_DOTTED };

/** The lengths of a dash and a gap, for round caps; nullptr for a solid line. */
const int *hv_line_style_get_dashes(enum hv_line_style line);

/** The theme-independent style of a box kind. */
struct hv_box_style {
    const char *name;        /**< In JSON. */
    const char *description; /**< In the legend. */
    double radius, line_width;
    enum hv_line_style line;
    bool doubled; /**< It has a second outline inside the first. */
};

const struct hv_box_style *hv_box_kind_get_style(enum hv_box_kind kind);

#endif
