#include "render/canvas/canvas.h"

#include "base/limits.h"
#include "render/canvas/png_writer.h"
#include "render/canvas/svg_frames.h"
#include "render/canvas/svg_ids.h"

#include <math.h>

static constexpr double MIN_DEFAULT_SCALE = 0.5;
static constexpr double MAX_DEFAULT_PIXELS = 16e6; /* These take 0.25 s to compress. */
static constexpr double MIN_PAGE_POINTS = 3;       /* Acrobat's limit on a side. */

void hv_canvas_set_colour(cairo_t *cairo, hv_colour colour)
{
    hv_paint->cairo_set_source_rgb(cairo, (colour >> 16 & 0xff) / 255.0,
                                   (colour >> 8 & 0xff) / 255.0, (colour & 0xff) / 255.0);
}

void hv_canvas_add_rounded_rect(cairo_t *cairo, double x, double y, double width, double height,
                                double radius)
{
    radius = fmin(radius, fmin(width, height) / 2);
    if (radius <= 0) {
        hv_paint->cairo_rectangle(cairo, x, y, width, height);
        return;
    }
    /* One curve for each corner; cairo_arc() makes several. */
    const double corners[][2] = {{x, y}, {x + width, y}, {x + width, y + height}, {x, y + height}};
    double control_offset = radius * (1 - 0.5523);
    hv_paint->cairo_move_to(cairo, x, y + radius);
    for (int i = 0, dx = 1, dy = 0; i < 4; i++) { /* (dx, dy) points away from the corner. */
        double cx = corners[i][0], cy = corners[i][1];
        if (i > 0 && (dx ? height : width) > 2 * radius)
            hv_paint->cairo_line_to(cairo, cx - dy * radius, cy + dx * radius);
        hv_paint->cairo_curve_to(cairo, cx - dy * control_offset, cy + dx * control_offset,
                                 cx + dx * control_offset, cy + dy * control_offset,
                                 cx + dx * radius, cy + dy * radius);
        int previous_dx = dx;
        dx = -dy;
        dy = previous_dx;
    }
    hv_paint->cairo_close_path(cairo);
}

static struct hv_error *convert_status(cairo_status_t status)
{
    if (status == CAIRO_STATUS_SUCCESS)
        return nullptr;
    return hv_error_new(status == CAIRO_STATUS_NO_MEMORY ? HV_NO_MEMORY : HV_SYSTEM,
                        "cannot paint the picture: %s; try a smaller one, or another format",
                        hv_paint->cairo_status_to_string(status));
}

static const void *get_frame(const struct hv_canvas *canvas, size_t index)
{
    return canvas->frame_count > 1 ? ((const void *const *)canvas->data)[index] : canvas->data;
}

/* The frames of an SVG are one below the other, so that they share its glyphs. */
static double get_frame_top(const struct hv_canvas *canvas, size_t index, double scale)
{
    return canvas->format == HV_FORMAT_SVG ? (double)index * ceil(canvas->height * scale) : 0;
}

static struct hv_error *paint_surface(const struct hv_canvas *canvas, cairo_surface_t *surface,
                                      double scale)
{
    cairo_t *cairo = hv_paint->cairo_create(surface);
    for (size_t i = 0; i < canvas->frame_count; i++) {
        bool starts_page = i > 0 && canvas->format != HV_FORMAT_SVG;
        if (starts_page)
            hv_paint->cairo_show_page(cairo);
        hv_paint->cairo_identity_matrix(cairo);
        if ((i == 0 || starts_page) && canvas->background != HV_NO_COLOUR) {
            hv_canvas_set_colour(cairo, canvas->background);
            hv_paint->cairo_paint(cairo);
        }
        hv_paint->cairo_translate(cairo, -canvas->inset * scale,
                                  get_frame_top(canvas, i, scale) - canvas->inset * scale);
        hv_paint->cairo_scale(cairo, scale, scale);
        canvas->paint(cairo, get_frame(canvas, i));
    }
    cairo_status_t status = hv_paint->cairo_status(cairo);
    hv_paint->cairo_destroy(cairo);
    return convert_status(status);
}

static cairo_status_t append_bytes(void *bytes, const unsigned char *data, unsigned length)
{
    g_string_append_len(bytes, (const char *)data, length);
    return CAIRO_STATUS_SUCCESS;
}

static struct hv_error *choose_png_scale(const struct hv_canvas *canvas, double *out)
{
    double max_scale = fmin((HV_MAX_PNG_SIDE - 1) / fmax(canvas->width, canvas->height),
                            sqrt(HV_MAX_PNG_PIXELS / (canvas->width * canvas->height)));
    double default_scale =
        fmin(max_scale, sqrt(MAX_DEFAULT_PIXELS / (canvas->width * canvas->height)));
    double scale = canvas->scale > 0 ? canvas->scale : CLAMP(default_scale, MIN_DEFAULT_SCALE, 1);
    if (scale > max_scale)
        return hv_error_new(HV_LIMIT,
                            "a PNG of %.0f by %.0f pixels is too large; write SVG or PDF, draw "
                            "less, or use --scale %.2g",
                            ceil(canvas->width * scale), ceil(canvas->height * scale),
                            max_scale * 0.95);
    *out = scale;
    return nullptr;
}

static struct hv_error *paint_png(const struct hv_canvas *canvas, FILE *out)
{
    double scale = 1;
    HV_TRY(choose_png_scale(canvas, &scale));
    cairo_surface_t *surface = hv_paint->cairo_image_surface_create(
        CAIRO_FORMAT_ARGB32, (int)ceil(canvas->width * scale), (int)ceil(canvas->height * scale));
    struct hv_error *error = paint_surface(canvas, surface, scale);
    if (!error)
        error = hv_png_write(surface, canvas->background == HV_NO_COLOUR, out);
    hv_paint->cairo_surface_destroy(surface);
    return error;
}

static struct hv_error *choose_svg_scale(const struct hv_canvas *canvas, double *out)
{
    double scale = canvas->scale > 0 ? canvas->scale : 1;
    if (fmax(canvas->width * scale, get_frame_top(canvas, canvas->frame_count, scale)) >
        HV_MAX_PICTURE_SIDE)
        return hv_error_new(HV_LIMIT,
                            "the picture is over %d pixels long; draw less, or lower --scale",
                            HV_MAX_PICTURE_SIDE);
    *out = scale;
    return nullptr;
}

/* In points per pixel, for PDF and PS. By default a long picture is scaled down to fit a page. */
static struct hv_error *choose_page_scale(const struct hv_canvas *canvas, double *out)
{
    double side_points = fmax(canvas->width, canvas->height) * HV_POINTS_PER_PIXEL;
    double max_scale = HV_MAX_PAGE_POINTS / side_points;
    if (canvas->scale > max_scale)
        return hv_error_new(HV_LIMIT,
                            "--scale %g makes the page %.0f points long, and the limit is %d; omit "
                            "--scale to fit the page, or write SVG",
                            canvas->scale, ceil(side_points * canvas->scale), HV_MAX_PAGE_POINTS);
    *out = (canvas->scale > 0 ? canvas->scale : fmin(1, max_scale)) * HV_POINTS_PER_PIXEL;
    return nullptr;
}

static cairo_surface_t *create_vector_surface(const struct hv_canvas *canvas, double scale,
                                              GString *bytes)
{
    double width = ceil(canvas->width * scale), height = ceil(canvas->height * scale);
    if (canvas->format == HV_FORMAT_SVG) {
        cairo_surface_t *svg = hv_paint->cairo_svg_surface_create_for_stream(
            append_bytes, bytes, width, get_frame_top(canvas, canvas->frame_count, scale));
        hv_paint->cairo_svg_surface_set_document_unit(svg, CAIRO_SVG_UNIT_PX);
        return svg;
    }
    /* Rounding can take a side that fits exactly one point past the maximum. */
    width = CLAMP(width, MIN_PAGE_POINTS, HV_MAX_PAGE_POINTS);
    height = CLAMP(height, MIN_PAGE_POINTS, HV_MAX_PAGE_POINTS);
    if (canvas->format == HV_FORMAT_PS)
        return hv_paint->cairo_ps_surface_create_for_stream(append_bytes, bytes, width, height);
    cairo_surface_t *pdf =
        hv_paint->cairo_pdf_surface_create_for_stream(append_bytes, bytes, width, height);
    /* pdfTeX's default output version. It warns when it includes a later one. */
    hv_paint->cairo_pdf_surface_restrict_to_version(pdf, CAIRO_PDF_VERSION_1_5);
    hv_paint->cairo_pdf_surface_set_metadata(pdf, CAIRO_PDF_METADATA_CREATE_DATE, "");
    if (canvas->title)
        hv_paint->cairo_pdf_surface_set_metadata(pdf, CAIRO_PDF_METADATA_TITLE, canvas->title);
    return pdf;
}

/* Removes the first range that starts with `prefix` and ends with the next `terminator`. */
static void erase_range(GString *bytes, const char *prefix, char terminator)
{
    const char *start = strstr(bytes->str, prefix);
    const char *end = start ? strchr(start + strlen(prefix), terminator) : nullptr;
    if (end)
        g_string_erase(bytes, start - bytes->str, end + 1 - start);
}

static void prepend_svg_element(GString *svg, const char *name, const char *text)
{
    const char *root = strstr(svg->str, "<svg ");
    if (!text || !root)
        return;
    g_autofree char *element = g_markup_printf_escaped("\n<%s>%s</%s>", name, text, name);
    g_string_insert(svg, strchr(root, '>') + 1 - svg->str, element);
}

static void finish_svg(const struct hv_canvas *canvas, double scale, GString *svg)
{
    hv_svg_rename_ids(svg);
    if (canvas->append_text) {
        g_autoptr(GString) elements = g_string_new(nullptr);
        for (size_t i = 0; i < canvas->frame_count; i++)
            canvas->append_text(elements, -canvas->inset,
                                get_frame_top(canvas, i, scale) / scale - canvas->inset,
                                get_frame(canvas, i));
        hv_svg_add_text_layer(svg, elements, scale);
    }
    if (canvas->frame_count > 1)
        hv_svg_animate_frames(svg, canvas->frame_count, (unsigned)ceil(canvas->width * scale),
                              (unsigned)ceil(canvas->height * scale));
    prepend_svg_element(svg, "desc", canvas->description);
    prepend_svg_element(svg, "title", canvas->title);
}

static struct hv_error *paint_vector_format(const struct hv_canvas *canvas, GString *bytes)
{
    double scale = 1;
    HV_TRY(canvas->format == HV_FORMAT_SVG ? choose_svg_scale(canvas, &scale)
                                           : choose_page_scale(canvas, &scale));
    cairo_surface_t *surface = create_vector_surface(canvas, scale, bytes);
    struct hv_error *error = paint_surface(canvas, surface, scale);
    hv_paint->cairo_surface_finish(surface);
    if (!error)
        error = convert_status(hv_paint->cairo_surface_status(surface));
    hv_paint->cairo_surface_destroy(surface);

    if (canvas->format == HV_FORMAT_PS)
        erase_range(bytes, "%%CreationDate:", '\n');
    if (canvas->format == HV_FORMAT_SVG && !error)
        finish_svg(canvas, scale, bytes);
    return error;
}

struct hv_error *hv_canvas_write(const struct hv_canvas *canvas, FILE *out)
{
    struct hv_canvas cropped = *canvas;
    cropped.width -= 2 * canvas->inset;
    cropped.height -= 2 * canvas->inset;
    cropped.frame_count = MAX(canvas->frame_count, 1);
    if (canvas->format == HV_FORMAT_PNG)
        return paint_png(&cropped, out);
    g_autoptr(GString) bytes = g_string_new(nullptr);
    HV_TRY(paint_vector_format(&cropped, bytes));
    fwrite(bytes->str, 1, bytes->len, out);
    return nullptr;
}
