#include "render/canvas/svg_frames.h"

#include <math.h>

static constexpr size_t FRAME_MILLISECONDS = 1500;

/* printf would use the decimal separator of the caller's locale. */
static void append_number(GString *svg, const char *prefix, const char *format, double number)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append(svg, prefix);
    g_string_append(svg, g_ascii_formatd(digits, sizeof digits, format, number));
}

/* Writes what "%.1f" would, several times as fast. A long double holds the product exactly. */
static void append_tenths(GString *svg, const char *prefix, double number)
{
    long long tenths = llrintl(fabsl(number) * 10);
    char digits[32];
    snprintf(digits, sizeof digits, "%s%lld.%lld", number < 0 ? "-" : "", tenths / 10, tenths % 10);
    g_string_append(g_string_append(svg, prefix), digits);
}

static void insert_at_end(GString *svg, const char *elements)
{
    g_string_insert(svg, g_strrstr(svg->str, "</svg>") - svg->str, elements);
}

void hv_svg_append_text(GString *elements, const char *text, struct hv_font font, double x,
                        double y, double width)
{
    g_autofree char *escaped = g_markup_escape_text(text, -1);
    append_tenths(elements, "<text x=\"", x);
    append_tenths(elements, "\" y=\"", y);
    append_tenths(elements, "\" textLength=\"", width);
    g_string_append_printf(elements, "\" font-size=\"%u\">%s</text>\n", font.size, escaped);
}

void hv_svg_add_text_layer(GString *svg, const GString *elements, double scale)
{
    g_autoptr(GString) layer =
        g_string_new("<g fill-opacity=\"0\" font-family=\"monospace\" xml:space=\"preserve\"");
    append_number(layer, " transform=\"scale(", "%.6g", scale);
    g_string_append_printf(layer, ")\">\n%s</g>\n", elements->str);
    insert_at_end(svg, layer->str);
}

void hv_svg_animate_frames(GString *svg, size_t frame_count, unsigned width, unsigned height)
{
    /* The clip path hides the other frames, however a page sizes the element. Its id must differ
     * from those of the page's other figures. */
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_MD5, svg->str, -1);
    g_autoptr(GString) start = g_string_new(nullptr);
    g_string_printf(
        start,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" xmlns:xlink=\"http://www.w3.org/1999/xlink\" "
        "width=\"%upx\" height=\"%upx\" viewBox=\"0 0 %u %u\" version=\"1.1\">\n"
        "<clipPath id=\"h%s\"><rect width=\"%u\" height=\"%u\"/></clipPath>\n"
        "<g clip-path=\"url(#h%s)\"><g>\n"
        "<animateTransform attributeName=\"transform\" type=\"translate\" calcMode=\"discrete\" "
        "dur=\"%zums\" repeatCount=\"indefinite\" values=\"0 0",
        width, height, width, height, digest, width, height, digest,
        frame_count * FRAME_MILLISECONDS);
    for (size_t i = 1; i < frame_count; i++)
        g_string_append_printf(start, ";0 -%zu", i * height);
    g_string_append(start, "\"/>");

    insert_at_end(svg, "</g></g>\n");
    const char *root = strstr(svg->str, "<svg ");
    gssize offset = root - svg->str;
    g_string_erase(svg, offset, strchr(root, '>') + 1 - root);
    g_string_insert(svg, offset, start->str);
}
