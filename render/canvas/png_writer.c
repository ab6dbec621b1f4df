#include "render/canvas/png_writer.h"

#include "base/limits.h"

#include <math.h>
#include <setjmp.h>

static constexpr double FAST_COMPRESSION_MIN_PIXELS = 1e6;
static constexpr int FAST_COMPRESSION_LEVEL = 3;
static constexpr double POINTS_PER_INCH = 72;
static constexpr double METRES_PER_INCH = 0.0254;

struct png_writer {
    png_struct *png;
    png_info *info;
    struct hv_error *error;
    jmp_buf error_return;
    bool is_transparent;
};

/* libpng requires that an error handler does not return. */
[[noreturn]] static void handle_error(png_struct *png, const char *message)
{
    struct png_writer *writer = hv_paint->png_get_error_ptr(png);
    writer->error = hv_error_new(HV_SYSTEM, "cannot write the PNG: %s", message);
    longjmp(writer->error_return, 1);
}

/* The default handler prints to standard error. */
static void ignore_warning(png_struct *, const char *)
{
}

/* Without a resolution, pdfTeX treats a pixel as a point, and rejects a long image before it
 * applies any scaling. It rounds the resolution to an integer number of pixels per inch. */
static void limit_physical_size(const struct png_writer *writer, uint32_t side_pixels)
{
    if (side_pixels <= HV_MAX_PAGE_POINTS)
        return;
    double pixels_per_inch = ceil(side_pixels * POINTS_PER_INCH / HV_MAX_PAGE_POINTS);
    uint32_t pixels_per_metre = (uint32_t)ceil(pixels_per_inch / METRES_PER_INCH);
    hv_paint->png_set_pHYs(writer->png, writer->info, pixels_per_metre, pixels_per_metre,
                           PNG_RESOLUTION_METER);
}

/* cairo's colours are premultiplied by alpha, and those of PNG are not. */
static void unpremultiply_row(uint8_t *pixels, uint32_t width)
{
    for (uint8_t *pixel = pixels; pixel < pixels + 4 * (size_t)width; pixel += 4)
        for (int i = 0; i < 3 && pixel[3] != 0 && pixel[3] != UINT8_MAX; i++)
            pixel[i] = (uint8_t)((pixel[i] * UINT8_MAX + pixel[3] / 2) / pixel[3]);
}

static void encode_surface(const struct png_writer *writer, cairo_surface_t *surface)
{
    png_struct *png = writer->png;
    uint32_t width = hv_paint->cairo_image_surface_get_width(surface);
    uint32_t height = hv_paint->cairo_image_surface_get_height(surface);
    hv_paint->png_set_IHDR(png, writer->info, width, height, 8, PNG_COLOR_TYPE_RGB_ALPHA,
                           PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_BASE, PNG_FILTER_TYPE_BASE);
    hv_paint->png_set_sRGB(png, writer->info, PNG_sRGB_INTENT_PERCEPTUAL);
    limit_physical_size(writer, MAX(width, height));
    hv_paint->png_write_info(png, writer->info);

    hv_paint->png_set_bgr(png); /* The byte order of ARGB32 on a little-endian host. */
    if ((double)width * height > FAST_COMPRESSION_MIN_PIXELS) {
        hv_paint->png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_NO_FILTERS);
        hv_paint->png_set_compression_level(png, FAST_COMPRESSION_LEVEL);
    }
    uint8_t *pixels = hv_paint->cairo_image_surface_get_data(surface);
    size_t stride_bytes = hv_paint->cairo_image_surface_get_stride(surface);
    for (uint32_t row = 0; row < height; row++) {
        if (writer->is_transparent)
            unpremultiply_row(pixels + row * stride_bytes, width);
        hv_paint->png_write_row(png, pixels + row * stride_bytes);
    }
    hv_paint->png_write_end(png, writer->info);
}

/* `writer` belongs to the caller's frame, so its members stay valid after longjmp(). */
static void write_file(struct png_writer *writer, cairo_surface_t *surface, FILE *out)
{
    if (setjmp(writer->error_return))
        return;
    writer->png = hv_paint->png_create_write_struct(PNG_LIBPNG_VER_STRING, writer, handle_error,
                                                    ignore_warning);
    writer->info = hv_paint->png_create_info_struct(writer->png);
    if (!writer->info) {
        writer->error = hv_error_new(HV_NO_MEMORY, "cannot allocate the PNG encoder");
        return;
    }
    hv_paint->png_init_io(writer->png, out);
    encode_surface(writer, surface);
}

struct hv_error *hv_png_write(cairo_surface_t *surface, bool is_transparent, FILE *out)
{
    struct png_writer writer = {.is_transparent = is_transparent};
    hv_paint->cairo_surface_flush(surface);
    write_file(&writer, surface, out);
    hv_paint->png_destroy_write_struct(&writer.png, &writer.info);
    return writer.error;
}
