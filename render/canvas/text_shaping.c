#include "render/canvas/text_shaping.h"

#include "render/canvas/paint_backend.h"

#define ZERO_WIDTH_SPACE "\u200b"

/* One size and weight of the font. */
struct face {
    struct hv_font font;
    PangoFontDescription *description;
    GHashTable *lines; /* Text to PangoLayout. */
};

struct hv_text_shaper {
    const char *family;
    PangoContext *context;
    GPtrArray *faces;
};

static void free_face(void *data)
{
    struct face *face = data;
    hv_paint->pango_font_description_free(face->description);
    g_hash_table_unref(face->lines);
    g_free(face);
}

struct hv_text_shaper *hv_text_shaper_new(void)
{
    struct hv_text_shaper *shaper = g_new0(struct hv_text_shaper, 1);
    shaper->family = HV_FONT_FAMILY;
    shaper->faces = g_ptr_array_new_with_free_func(free_face);
    return shaper;
}

void hv_text_shaper_free(struct hv_text_shaper *shaper)
{
    if (!shaper)
        return;
    g_ptr_array_unref(shaper->faces);
    if (shaper->context)
        hv_paint->g_object_unref(shaper->context);
    g_free(shaper);
}

/* Pango would silently substitute another family for a misspelled one. */
struct hv_error *hv_text_shaper_set_family(struct hv_text_shaper *shaper, const char *family)
{
    g_autofree PangoFontFamily **families = nullptr;
    int family_count;
    hv_paint->pango_font_map_list_families(hv_paint->pango_cairo_font_map_get_default(), &families,
                                           &family_count);
    const char *name = g_ascii_strcasecmp(family, "sans-serif") == 0 ? "Sans" : family;
    for (int i = 0; i < family_count; i++) {
        if (g_ascii_strcasecmp(hv_paint->pango_font_family_get_name(families[i]), name) == 0) {
            shaper->family = family;
            return nullptr;
        }
    }
    return hv_error_new(HV_NOT_FOUND,
                        "the font family '%s' is not installed; 'fc-list : family' lists them",
                        family);
}

/* The output must not depend on the user's locale or desktop settings. */
static PangoContext *create_context(void)
{
    PangoContext *context =
        hv_paint->pango_font_map_create_context(hv_paint->pango_cairo_font_map_get_default());
    hv_paint->pango_context_set_language(context, hv_paint->pango_language_from_string("en"));
    hv_paint->pango_context_set_round_glyph_positions(context, false);
    cairo_font_options_t *options = hv_paint->cairo_font_options_create();
    hv_paint->cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    hv_paint->cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_NONE);
    hv_paint->cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
    hv_paint->pango_cairo_context_set_font_options(context, options);
    hv_paint->cairo_font_options_destroy(options);
    return context;
}

static struct face *get_face(struct hv_text_shaper *shaper, struct hv_font font)
{
    for (guint i = 0; i < shaper->faces->len; i++) {
        struct face *face = shaper->faces->pdata[i];
        if (face->font.size == font.size && face->font.bold == font.bold)
            return face;
    }
    if (!shaper->context)
        shaper->context = create_context();
    struct face *face = g_new0(struct face, 1);
    face->font = font;
    face->description = hv_paint->pango_font_description_new();
    hv_paint->pango_font_description_set_family_static(face->description, shaper->family);
    hv_paint->pango_font_description_set_absolute_size(face->description, font.size * PANGO_SCALE);
    if (font.bold)
        hv_paint->pango_font_description_set_weight(face->description, PANGO_WEIGHT_BOLD);
    face->lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, hv_paint->g_object_unref);
    g_ptr_array_add(shaper->faces, face);
    return face;
}

static PangoLayout *create_layout(struct hv_text_shaper *shaper, const struct face *face,
                                  const char *text)
{
    PangoLayout *layout = hv_paint->pango_layout_new(shaper->context);
    hv_paint->pango_layout_set_font_description(layout, face->description);
    hv_paint->pango_layout_set_auto_dir(layout, false);
    hv_paint->pango_layout_set_text(layout, text, -1);
    return layout;
}

static PangoLayout *get_shaped_line(struct hv_text_shaper *shaper, const struct face *face,
                                    const char *line)
{
    PangoLayout *layout = g_hash_table_lookup(face->lines, line);
    if (!layout) {
        layout = create_layout(shaper, face, line);
        hv_paint->pango_layout_set_single_paragraph_mode(layout, true);
        g_hash_table_insert(face->lines, g_strdup(line), layout);
    }
    return layout;
}

struct hv_text_metrics hv_text_shaper_measure(struct hv_text_shaper *shaper, struct hv_font font,
                                              const char *line)
{
    PangoLayout *layout = get_shaped_line(shaper, get_face(shaper, font), line);
    PangoRectangle extents;
    hv_paint->pango_layout_line_get_extents(hv_paint->pango_layout_get_line_readonly(layout, 0),
                                            nullptr, &extents);
    return (struct hv_text_metrics){hv_paint->pango_units_to_double(extents.width),
                                    hv_paint->pango_units_to_double(extents.height),
                                    hv_paint->pango_units_to_double(-extents.y)};
}

/* Unicode allows no line break within a qualified name, so this adds one after each module. */
static char *add_break_opportunities(const char *text)
{
    GString *result = g_string_new(nullptr);
    for (; *text; text++) {
        g_string_append_c(result, *text);
        if (*text == '.' && g_ascii_isalpha(text[1]))
            g_string_append(result, ZERO_WIDTH_SPACE);
    }
    return g_string_free(result, false);
}

/* Disallows line breaks in each innermost parenthesized group of at most `max_length` bytes, so
 * that an expression is wrapped between its operands. */
static void disallow_breaks_in_groups(PangoAttrList *attributes, const char *text,
                                      size_t max_length)
{
    for (const char *start = strchr(text, '('); start; start = strchr(start + 1, '(')) {
        size_t length = strcspn(start + 1, "()\n") + 2;
        if (start[length - 1] != ')' || length > max_length)
            continue;
        PangoAttribute *attribute = hv_paint->pango_attr_allow_breaks_new(false);
        attribute->start_index = (guint)(start - text);
        attribute->end_index = attribute->start_index + (guint)length;
        hv_paint->pango_attr_list_insert(attributes, attribute);
    }
}

static char *copy_line(const char *text, const PangoLayoutLine *line)
{
    GString *result = g_string_new_len(text + line->start_index, line->length);
    g_string_replace(result, "." ZERO_WIDTH_SPACE, ".", 0);
    return g_string_free(result, false);
}

char **hv_text_shaper_wrap(struct hv_text_shaper *shaper, struct hv_font font, const char *text,
                           double max_width)
{
    GPtrArray *lines = g_ptr_array_new();
    if (!strchr(text, '\n') && strlen(text) * font.size <= max_width) {
        g_ptr_array_add(lines, g_strdup(text)); /* A glyph is at most font.size wide per byte. */
    } else {
        g_autofree char *breakable = add_break_opportunities(text);
        PangoLayout *layout = create_layout(shaper, get_face(shaper, font), breakable);
        PangoAttrList *attributes = hv_paint->pango_attr_list_new();
        hv_paint->pango_attr_list_insert(attributes,
                                         hv_paint->pango_attr_insert_hyphens_new(false));
        disallow_breaks_in_groups(attributes, breakable, (size_t)(max_width / font.size));
        hv_paint->pango_layout_set_attributes(layout, attributes);
        hv_paint->pango_attr_list_unref(attributes);
        hv_paint->pango_layout_set_wrap(layout, PANGO_WRAP_WORD_CHAR);
        hv_paint->pango_layout_set_width(layout, hv_paint->pango_units_from_double(max_width));
        for (GSList *node = hv_paint->pango_layout_get_lines_readonly(layout); node;
             node = node->next)
            g_ptr_array_add(lines, copy_line(breakable, node->data));
        hv_paint->g_object_unref(layout);
    }
    g_ptr_array_add(lines, nullptr);
    return (char **)g_ptr_array_free(lines, false);
}

void hv_text_shaper_draw(struct hv_text_shaper *shaper, cairo_t *cairo, struct hv_font font,
                         const char *line, double x, double y)
{
    PangoLayout *layout = get_shaped_line(shaper, get_face(shaper, font), line);
    hv_paint->cairo_move_to(cairo, x, y);
    hv_paint->pango_cairo_show_layout_line(cairo,
                                           hv_paint->pango_layout_get_line_readonly(layout, 0));
    hv_paint->cairo_new_path(cairo);
}
