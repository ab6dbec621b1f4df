/* hv_document_filter_pandoc(). In pandoc's JSON an element is {"t": TYPE, "c": CONTENTS}, and
 * attributes are [ID, [CLASS...], [[KEY, VALUE]...]]. */
#include "session/document/runner.h"

#define FIGURE_DIRECTORY "heapvis-figures"

struct filter {
    struct hv_document_options options;
    const char *format;
    struct hv_runner *runner; /* Opened for the first block. */
    unsigned block_count;
    json_t *figures; /* The elements that replace the current block. */
    bool has_trace;
};

#define IS_ONE_OF(text, ...) g_strv_contains((const char *const[]){__VA_ARGS__, nullptr}, text)

static bool is_html_format(const char *format)
{
    return IS_ONE_OF(format, "html", "html4", "html5", "revealjs", "slidy", "slideous", "dzslides",
                     "s5");
}

static const char *get_figure_extension(const char *format)
{
    if (IS_ONE_OF(format, "latex", "beamer", "context", "pdf"))
        return "pdf";
    return IS_ONE_OF(format, "docx", "pptx", "odt", "rtf") ? "png" : "svg";
}

static struct hv_error *add_figure(void *data, struct hv_export *export, const char *)
{
    struct filter *filter = data;
    const char *extension = get_figure_extension(filter->format);
    HV_TRY(hv_format_from_name(extension, &export->format));
    struct hv_figure figure = hv_export_get_figure(export);
    g_autoptr(GString) contents = nullptr;
    HV_TRY(hv_figure_render(&figure, &contents));
    if (is_html_format(filter->format)) {
        /* A style sheet usually limits the width of <img>, but not of <svg>. */
        g_string_replace(contents, "<svg ", "<svg style=\"max-width:100%;height:auto\" ", 1);
        json_array_append_new(filter->figures, json_pack("{ss s[ss]}", "t", "RawBlock", "c", "html",
                                                         strstr(contents->str, "<svg")));
        return nullptr;
    }
    g_autofree char *digest = hv_figure_compute_digest(&figure);
    g_autofree char *path = g_strdup_printf(FIGURE_DIRECTORY "/%s.%s", digest, extension);
    if (g_mkdir_with_parents(FIGURE_DIRECTORY, 0777) != 0)
        return hv_error_errno("cannot create the directory " FIGURE_DIRECTORY);
    HV_TRY(hv_figure_save(contents, path));
    json_t *image = json_pack("{ss s[[s[][]] [] [ss]]}", "t", "Image", "c", "", path, "");
    json_array_append_new(filter->figures, json_pack("{ss s[o]}", "t", "Para", "c", image));
    return nullptr;
}

static struct hv_error *run_block(struct filter *filter, const json_t *code)
{
    g_autofree char *name = g_strdup_printf("heapvis block %u", ++filter->block_count);
    g_autoptr(GArray) statements = nullptr;
    HV_TRY(hv_document_parse(name, json_string_value(code), json_string_length(code),
                             HV_DOCUMENT_BLOCK, &statements));
    if (!statements->len)
        return nullptr;
    if (!filter->runner)
        HV_TRY(hv_runner_open(&filter->options,
                              (struct hv_launch_options){.keep_update_frames = filter->has_trace},
                              add_figure, filter, &filter->runner));
    HV_EACH (const struct hv_statement, statement, statements)
        HV_TRY(hv_runner_execute(filter->runner, name, statement));
    if (!hv_runner_has_unexported_frame(filter->runner))
        return nullptr;
    struct hv_statement export = {
        (char[]){":export"},
        g_array_index(statements, struct hv_statement, statements->len - 1).line_number};
    return hv_runner_execute(filter->runner, name, &export);
}

static bool is_figure_block(const json_t *element)
{
    const json_t *contents = json_object_get(element, "c");
    if (g_strcmp0(json_string_value(json_object_get(element, "t")), "CodeBlock") != 0 ||
        !json_is_string(json_array_get(contents, 1)))
        return false;
    const json_t *classes = json_array_get(json_array_get(contents, 0), 1);
    for (size_t i = 0; i < json_array_size(classes); i++)
        if (g_strcmp0(json_string_value(json_array_get(classes, i)), "heapvis") == 0)
            return true;
    return false;
}

// NOLINTBEGIN(misc-no-recursion): Jansson's parser limits the depth.
/* A block becomes a Div with the same attributes. */
static struct hv_error *replace_blocks(struct filter *filter, json_t *value)
{
    if (is_figure_block(value)) {
        json_t *contents = json_object_get(value, "c");
        json_auto_t *figures = filter->figures = json_array();
        HV_TRY(run_block(filter, json_array_get(contents, 1)));
        json_array_set(contents, 1, figures);
        json_object_set_new(value, "t", json_string("Div"));
        return nullptr;
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        HV_TRY(replace_blocks(filter, json_array_get(value, i)));
    for (void *member = json_object_iter(value); member;
         member = json_object_iter_next(value, member))
        HV_TRY(replace_blocks(filter, json_object_iter_value(member)));
    return nullptr;
}
// NOLINTEND(misc-no-recursion)

struct hv_error *hv_document_filter_pandoc(FILE *in, FILE *out, const char *format,
                                           const struct hv_document_options *options)
{
    json_error_t json_error;
    json_auto_t *document = json_loadf(in, JSON_ALLOW_NUL, &json_error);
    json_t *blocks = json_object_get(document, "blocks");
    if (!json_is_array(blocks))
        return hv_error_new(HV_BAD_DATA, "the input is not a document in pandoc's JSON: %s",
                            document ? "it has no \"blocks\"" : json_error.text);
    struct filter filter = {HV_OPTIONS_READ(hv_document_options, options), format};
    const json_t *project = json_object_get(json_object_get(document, "meta"), "heapvis-project");
    filter.options.project |= json_is_true(json_object_get(project, "c"));
    g_autofree char *text = json_dumps(blocks, JSON_COMPACT);
    filter.has_trace = text && hv_text_mentions_trace(text);
    struct hv_error *error = replace_blocks(&filter, blocks);
    if (filter.runner)
        hv_runner_close(filter.runner);
    if (!error && json_dumpf(document, out, JSON_COMPACT) != 0)
        return hv_error_errno("cannot write the document");
    return error;
}
