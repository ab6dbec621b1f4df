#include "session/drawing.h"

struct option;
/* Stores `value`, which lives as long as `drawing` and is nullptr for a flag. */
typedef struct hv_error *setter_fn(struct hv_drawing *drawing, const struct option *option,
                                   const char *value);

struct option {
    struct hv_drawing_option info;
    setter_fn *set;
    size_t offset; /* Of the field in struct hv_drawing. */
};

static void *get_field(struct hv_drawing *drawing, const struct option *option)
{
    return (char *)drawing + option->offset;
}

static struct hv_error *set_flag(struct hv_drawing *drawing, const struct option *option,
                                 const char *)
{
    *(bool *)get_field(drawing, option) = true;
    return nullptr;
}

/* The field is an enum whose values are in the order of the names in the option's argument. */
static struct hv_error *set_choice(struct hv_drawing *drawing, const struct option *option,
                                   const char *value)
{
    g_auto(GStrv) names = g_strsplit(option->info.argument, "|", -1);
    for (unsigned i = 0; names[i]; i++) {
        if (g_ascii_strcasecmp(value, names[i]) == 0) {
            *(unsigned *)get_field(drawing, option) = i;
            return nullptr;
        }
    }
    return hv_error_new(HV_USAGE, "--%s takes one of %s, not '%s'", option->info.name,
                        option->info.argument, value);
}

static struct hv_error *set_count(struct hv_drawing *drawing, const struct option *option,
                                  const char *value)
{
    guint64 count;
    if (!g_ascii_string_to_unsigned(value, 10, 1, SIZE_MAX, &count, nullptr))
        return hv_error_new(HV_USAGE, "--%s takes a number from 1 up, not '%s'", option->info.name,
                            value);
    *(size_t *)get_field(drawing, option) = count;
    return nullptr;
}

static struct hv_error *set_factor(struct hv_drawing *drawing, const struct option *option,
                                   const char *value)
{
    char *end;
    double factor = g_ascii_strtod(value, &end);
    if (*end || !(factor > 0))
        return hv_error_new(HV_USAGE, "--%s takes a number above 0, such as 1.5, not '%s'",
                            option->info.name, value);
    *(double *)get_field(drawing, option) = factor;
    return nullptr;
}

static struct hv_error *set_length(struct hv_drawing *drawing, const struct option *option,
                                   const char *value)
{
    static const struct {
        const char *name;
        double points;
    } units[] = {{"pt", 1}, {"mm", 72 / 25.4}, {"cm", 72 / 2.54}, {"in", 72}, {"px", 0.75}};
    char *unit;
    double number = g_ascii_strtod(value, &unit);
    for (size_t i = 0; number > 0 && i < G_N_ELEMENTS(units); i++) {
        if (g_ascii_strcasecmp(unit, units[i].name) == 0) {
            *(double *)get_field(drawing, option) = number * units[i].points;
            return nullptr;
        }
    }
    return hv_error_new(HV_USAGE,
                        "--%s takes a length in pt, mm, cm, in or px, such as 240pt, not '%s'",
                        option->info.name, value);
}

static struct hv_error *set_text(struct hv_drawing *drawing, const struct option *option,
                                 const char *value)
{
    *(const char **)get_field(drawing, option) = value;
    return nullptr;
}

/* The field is a null-terminated array. The old one stays valid for copies of the style. */
static struct hv_error *append_text(struct hv_drawing *drawing, const struct option *option,
                                    const char *value)
{
    const char ***field = get_field(drawing, option);
    size_t count = *field ? g_strv_length((char **)*field) : 0;
    const char **list = g_new0(const char *, count + 2);
    for (size_t i = 0; i < count; i++)
        list[i] = (*field)[i];
    list[count] = value;
    g_ptr_array_add(drawing->lists, list);
    *field = list;
    return nullptr;
}

static struct hv_error *set_addresses(struct hv_drawing *drawing, const struct option *,
                                      const char *)
{
    drawing->style.addresses = drawing->view.numeric_words = drawing->has_view_option = true;
    return nullptr;
}

#define STYLE_OPTION(name, argument, setter, field, summary) \
    {{name, argument, summary, false}, setter, offsetof(struct hv_drawing, style.field)}
#define VIEW_OPTION(name, argument, setter, field, summary) \
    {{name, argument, summary, true}, setter, offsetof(struct hv_drawing, view.field)}

static const struct option options[] = {
    STYLE_OPTION("theme", HV_THEME_NAMES, set_choice, theme, "Colours; print is greyscale"),
    STYLE_OPTION("direction", HV_DIRECTION_NAMES, set_choice, direction,
                 "Top to bottom, or left to right; auto chooses by the picture's shape"),
    STYLE_OPTION("legend", nullptr, set_flag, legend, "Add a legend of the box styles"),
    STYLE_OPTION("sizes", nullptr, set_flag, sizes, "Show each box's size in bytes"),
    STYLE_OPTION("addresses", nullptr, set_addresses, addresses,
                 "Show each box's address, and the number for each 'addr'"),
    STYLE_OPTION("scale", "FACTOR", set_factor, scale,
                 "Magnify the picture; 2 makes a sharper PNG"),
    STYLE_OPTION(
        "compact", nullptr, set_flag, compact,
        "Textbook style: no names of data, cached sizes or hashes; marks for empty leaves"),
    STYLE_OPTION("width", "LENGTH", set_length, width,
                 "Fit the picture into this width, in pt, mm, cm, in or px"),
    STYLE_OPTION(
        "hide", "SELECTOR", append_text, hide,
        "Remove boxes or fields: con:NAME, field:NAME, module:NAME or a path. May be repeated"),
    STYLE_OPTION("collapse", "SELECTOR", append_text, collapse,
                 "Show only the head of these boxes or fields. May be repeated"),
    STYLE_OPTION("highlight", "SELECTOR", append_text, highlight,
                 "Mark these boxes or fields. May be repeated"),
    STYLE_OPTION("caption", "TEXT", set_text, caption, "Add this text below the picture"),
    STYLE_OPTION("font", "FAMILY", set_text, font, "Set the text in this font family"),
    STYLE_OPTION("background", HV_BACKGROUND_NAMES, set_choice, background,
                 "The colour of the theme, or transparent"),
    STYLE_OPTION("animate", nullptr, set_flag, animate,
                 "Write all frames to one file: an SVG that plays, or a PDF with a page for each"),
    VIEW_OPTION("max-nodes", "N", set_count, max_nodes,
                "Show up to N closures (default: " G_STRINGIFY(
                    HV_DEFAULT_MAX_NODES) ", long lists folded)"),
    VIEW_OPTION("depth", "N", set_count, depth, "Go at most N closures deep"),
    VIEW_OPTION("raw", nullptr, set_flag, raw,
                "Show every closure as stored in memory, including indirections"),
    VIEW_OPTION("logical", nullptr, set_flag, logical,
                "Show the entries of containers and the text of buffers, not their structure"),
    VIEW_OPTION(
        "source-dir", "DIRECTORY", set_text, source_directory,
        "Show the source text of thunks, from the directory where the program was compiled"),
};

const struct hv_drawing_option *hv_drawing_get_option(size_t index)
{
    return index < G_N_ELEMENTS(options) ? &options[index].info : nullptr;
}

static const struct option *find_option(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        if (strcmp(options[i].info.name, name) == 0)
            return &options[i];
    return nullptr;
}

struct hv_drawing *hv_drawing_new(const struct hv_view_options *view)
{
    struct hv_drawing *drawing = g_new(struct hv_drawing, 1);
    *drawing = (struct hv_drawing){HV_OPTIONS(hv_style), HV_OPTIONS_READ(hv_view_options, view),
                                   .settings = g_ptr_array_new_with_free_func(g_free),
                                   .lists = g_ptr_array_new_with_free_func(g_free)};
    drawing->view.size = sizeof drawing->view;
    return drawing;
}

void hv_drawing_free(struct hv_drawing *drawing)
{
    if (!drawing)
        return;
    g_ptr_array_unref(drawing->settings);
    g_ptr_array_unref(drawing->lists);
    g_free(drawing);
}

struct hv_error *hv_drawing_set_option(struct hv_drawing *drawing, const char *name,
                                       const char *value)
{
    const struct option *option = find_option(name);
    if (!option)
        return hv_error_new(HV_USAGE, "unknown drawing option --%s", name);
    if (option->info.argument && !value)
        return hv_error_new(HV_USAGE, "missing %s after --%s", option->info.argument, name);
    if (!option->info.argument && value)
        return hv_error_new(HV_USAGE, "--%s takes no value", name);
    char *setting = g_strconcat(name, "=", value, nullptr);
    g_ptr_array_add(drawing->settings, setting);
    drawing->has_view_option |= option->info.is_view_option;
    HV_TRY(option->set(drawing, option, value ? setting + strlen(name) + 1 : nullptr));
    return hv_style_check(&drawing->style);
}

struct hv_error *hv_drawing_parse_words(struct hv_drawing *drawing, char *const *words)
{
    while (*words) {
        const char *word = *words++;
        if (!g_str_has_prefix(word, "--"))
            return hv_error_new(HV_USAGE, "expected a drawing option, not '%s'", word);
        const char *equals = strchr(word, '='), *value = equals ? equals + 1 : nullptr;
        g_autofree char *name = g_strndup(word + 2, strcspn(word + 2, "="));
        const struct option *option = find_option(name);
        if (option && option->info.argument && !value && *words)
            value = *words++;
        HV_TRY(hv_drawing_set_option(drawing, name, value));
    }
    return nullptr;
}

const struct hv_style *hv_drawing_get_style(const struct hv_drawing *drawing)
{
    return &drawing->style;
}

const struct hv_view_options *hv_drawing_get_view_options(const struct hv_drawing *drawing)
{
    return &drawing->view;
}
