/* The output formats of a diagram, and the dispatch to their writers. */
#include "render/output_format.h"

#include "base/limits.h"
#include "render/figure/passes.h"
#include "render/figure/selection.h"
#include "render/figure/series.h"
#include "render/formats/diagram_json.h"
#include "render/formats/dot.h"
#include "render/page/page.h"
#include "render/scene/direction.h"

static bool find_format(const char *name, enum hv_format *out)
{
    g_auto(GStrv) names = g_strsplit(HV_FORMAT_NAMES, "|", -1);
    for (int i = 0; names[i]; i++) {
        if (g_ascii_strcasecmp(name, names[i]) == 0) {
            *out = (enum hv_format)i;
            return true;
        }
    }
    return false;
}

struct hv_error *hv_format_from_name(const char *name, enum hv_format *out)
{
    if (find_format(name, out))
        return nullptr;
    return hv_error_new(HV_USAGE, "unknown format '%s'; choose one of " HV_FORMAT_NAMES, name);
}

struct hv_error *hv_format_from_path(const char *path, enum hv_format *out)
{
    if (!path || strcmp(path, "-") == 0)
        return hv_format_from_name("txt", out);
    const char *extension = strrchr(path, '.');
    if (extension && find_format(extension + 1, out))
        return nullptr;
    return hv_error_new(
        HV_USAGE,
        "cannot determine the format of %s; use --format, or an extension: one of " HV_FORMAT_NAMES,
        path);
}

static struct hv_error *check_selectors(const char *const *selectors)
{
    for (; selectors && *selectors; selectors++)
        HV_TRY(hv_selection_check(*selectors));
    return nullptr;
}

struct hv_error *hv_style_check(const struct hv_style *style)
{
    struct hv_style options = HV_OPTIONS_READ(hv_style, style);
    if (options.theme > HV_THEME_PRINT || options.direction > HV_LEFT_TO_RIGHT)
        return hv_error_new(HV_USAGE, "invalid theme %d or direction %d", options.theme,
                            options.direction);
    if (!(options.scale >= 0 && options.scale <= HV_MAX_SCALE))
        return hv_error_new(HV_USAGE, "the scale must be above 0 and at most %d, not %g",
                            HV_MAX_SCALE, options.scale);
    if (options.background > HV_BACKGROUND_NONE)
        return hv_error_new(HV_USAGE, "invalid background %d", options.background);
    if (!(options.width >= 0 && options.width <= HV_MAX_PAGE_POINTS))
        return hv_error_new(HV_USAGE, "the width must be above 0 and at most %d pt, not %g pt",
                            HV_MAX_PAGE_POINTS, options.width);
    if (options.font && !g_utf8_validate(options.font, -1, nullptr))
        return hv_error_new(HV_USAGE, "the name of the font is not valid UTF-8");
    HV_TRY(check_selectors(options.hide));
    HV_TRY(check_selectors(options.collapse));
    return check_selectors(options.highlight);
}

static void write_text(const struct hv_diagram *diagram, FILE *out)
{
    if (diagram->text && *diagram->text)
        fprintf(out, "%s%s", diagram->text, g_str_has_suffix(diagram->text, "\n") ? "" : "\n");
}

static void write_json(const struct hv_diagram *diagram, const struct hv_style *style, FILE *out)
{
    HV_AUTO(hv_diagram) styled = hv_diagram_apply_style(diagram, style);
    json_auto_t *json = hv_diagram_to_json(styled, style);
    json_dumpf(json, out, JSON_INDENT(2));
    fputc('\n', out);
}

static struct hv_error *write_dot(const struct hv_diagram *diagram, struct hv_style style,
                                  FILE *out)
{
    HV_AUTO(hv_diagram) styled = hv_diagram_apply_style(diagram, &style);
    style.direction = hv_choose_direction(styled, style.direction);
    return hv_diagram_write_dot(styled, &style, out);
}

static struct hv_error *write_painted(const struct hv_diagram *diagram,
                                      const struct hv_style *style, enum hv_format format,
                                      FILE *out)
{
    HV_AUTO(hv_series) series = nullptr;
    HV_TRY(hv_series_new(&(struct hv_series_request){&diagram, .frame_count = 1, .style = style},
                         &series));
    if (format != HV_FORMAT_HTML)
        return hv_series_write(series, 0, 1, format, out);
    hv_page_write(hv_series_get_scene(series, 0), out);
    return nullptr;
}

struct hv_error *hv_diagram_write_frame(const struct hv_diagram *diagram,
                                        const struct hv_style *style, enum hv_format format,
                                        FILE *out)
{
    HV_TRY(hv_style_check(style));
    struct hv_style options = HV_OPTIONS_READ(hv_style, style);
    options.size = sizeof options;
    switch (format) {
    case HV_FORMAT_TEXT:
        write_text(diagram, out);
        return nullptr;
    case HV_FORMAT_DOT:
        return write_dot(diagram, options, out);
    case HV_FORMAT_JSON:
        write_json(diagram, &options, out);
        return nullptr;
    case HV_FORMAT_HTML:
    case HV_FORMAT_SVG:
    case HV_FORMAT_PNG:
    case HV_FORMAT_PDF:
    case HV_FORMAT_PS:
        return write_painted(diagram, &options, format, out);
    }
    return hv_error_new(HV_USAGE, "invalid format %d", format);
}

struct hv_error *hv_diagram_write(const struct hv_diagram *diagram, const struct hv_style *style,
                                  enum hv_format format, FILE *out)
{
    if (format != HV_FORMAT_TEXT)
        HV_TRY(hv_style_check_matches(style, &diagram, 1));
    return hv_diagram_write_frame(diagram, style, format, out);
}

struct save_request {
    const struct hv_diagram *diagram;
    const struct hv_style *style;
    enum hv_format format;
};

static struct hv_error *write_request(FILE *out, void *data)
{
    const struct save_request *request = data;
    return hv_diagram_write(request->diagram, request->style, request->format, out);
}

struct hv_error *hv_diagram_save(const struct hv_diagram *diagram, const struct hv_style *style,
                                 enum hv_format format, const char *path)
{
    return hv_file_write(path, false, write_request,
                         &(struct save_request){diagram, style, format});
}
