/* Measures and draws lines of text with Pango, in one font family. Text is valid UTF-8, never
 * markup. Hinting is off, so measurements are valid at every scale and in every format. The paint
 * back end must be loaded. */
#ifndef HV_RENDER_CANVAS_TEXT_SHAPING_H
#define HV_RENDER_CANVAS_TEXT_SHAPING_H

#include "base/base.h"

#include <cairo.h>

#define HV_FONT_FAMILY "DejaVu Sans Mono"

struct hv_font {
    unsigned size; /**< In pixels. */
    bool bold;
};

/** A line's logical extents, in pixels. */
struct hv_text_metrics {
    double width, height;
    double baseline; /**< From the top. */
};

/** Loads fonts on first use, and caches each shaped line. Not thread-safe. */
struct hv_text_shaper;

struct hv_text_shaper *hv_text_shaper_new(void);
void hv_text_shaper_free(struct hv_text_shaper *shaper);
HV_DEFINE_AUTO(hv_text_shaper, hv_text_shaper_free)

/** Replaces HV_FONT_FAMILY, before any text is shaped. `family` is borrowed. Fails with
 * HV_NOT_FOUND if it is not installed. */
[[nodiscard]] struct hv_error *hv_text_shaper_set_family(struct hv_text_shaper *shaper,
                                                         const char *family);

struct hv_text_metrics hv_text_shaper_measure(struct hv_text_shaper *shaper, struct hv_font font,
                                              const char *line);

/** Splits `text` at newlines and wraps it at `max_width`. Free the result with g_strfreev(). */
char **hv_text_shaper_wrap(struct hv_text_shaper *shaper, struct hv_font font, const char *text,
                           double max_width);

/** Draws a line in cairo's current colour, from `x` along the baseline `y`. */
void hv_text_shaper_draw(struct hv_text_shaper *shaper, cairo_t *cairo, struct hv_font font,
                         const char *line, double x, double y);

#endif
