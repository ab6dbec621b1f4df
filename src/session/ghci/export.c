#include "session/ghci/export.h"

/* Sets `*options` to the text after the path. A bare path can contain spaces, and ends before the
 * first word that starts with "--". */
static char *parse_path(const char *argument, const char **options)
{
    const char *closing_quote = *argument == '"' ? strchr(argument + 1, '"') : nullptr;
    if (closing_quote) {
        *options = closing_quote + 1;
        return g_strndup(argument + 1, closing_quote - argument - 1);
    }
    const char *end = argument;
    while (*end && !(g_str_has_prefix(end, "--") && (end == argument || g_ascii_isspace(end[-1]))))
        end++;
    *options = end;
    if (end == argument)
        return nullptr;
    g_autofree char *path = g_strchomp(g_strndup(argument, end - argument));
    if (g_str_has_prefix(path, "~/"))
        return g_build_filename(g_get_home_dir(), path + 2, nullptr);
    return g_steal_pointer(&path);
}

static struct hv_error *parse_options(const char *text, struct hv_drawing *drawing)
{
    g_auto(GStrv) words = nullptr;
    g_autoptr(GError) glib_error = nullptr;
    if (g_shell_parse_argv(text, nullptr, &words, &glib_error))
        return hv_drawing_parse_words(drawing, words);
    if (g_error_matches(glib_error, G_SHELL_ERROR, G_SHELL_ERROR_EMPTY_STRING))
        return nullptr;
    return hv_error_from_glib(HV_USAGE, g_steal_pointer(&glib_error));
}

/* The new explorer borrows the roots and the identities, so that closures keep their names. */
static struct hv_error *reread_roots(struct hv_export *export)
{
    struct hv_explorer *explorer = export->explorer;
    if (explorer->frame_index + 1 != hv_history_count(explorer->history))
        return hv_error_new(HV_USAGE, "these options read the heap again, but the selected frame "
                                      "is not the newest; update first");
    export->reread = g_new(struct hv_explorer, 1);
    *export->reread = (struct hv_explorer){
        .connection = explorer->connection,
        .view = export->drawing->view,
        .keep_names = explorer->keep_names,
        .identities = explorer->identities,
        .debugger = explorer->debugger,
        .roots = explorer->roots,
        .history = hv_history_new(&export->drawing->style, 1),
    };
    return hv_explorer_update(export->reread, (struct hv_update){":export"});
}

struct hv_error *hv_export_open(struct hv_explorer *explorer, const char *argument,
                                struct hv_export **out)
{
    HV_AUTO(hv_export) export = g_new0(struct hv_export, 1);
    export->explorer = explorer;
    export->drawing = hv_drawing_new(&explorer->view);
    const char *options;
    export->path = parse_path(argument, &options);
    if (export->path)
        HV_TRY(hv_format_from_path(export->path, &export->format));
    HV_TRY(parse_options(options, export->drawing));
    if (!hv_explorer_get_frame(explorer))
        return hv_error_new(HV_USAGE, "there is nothing to export; view an expression first");
    if (export->drawing->has_view_option && export->drawing->style.animate)
        return hv_error_new(HV_USAGE, "--animate writes the existing frames, so it cannot be "
                                      "combined with an option that reads the heap again");
    if (export->drawing->has_view_option)
        HV_TRY(reread_roots(export));
    *out = g_steal_pointer(&export);
    return nullptr;
}

void hv_export_close(struct hv_export *export)
{
    if (export->reread) {
        hv_connection_unpin_all(export->reread->connection, export->reread->pins);
        hv_history_free(export->reread->history);
        g_free(export->reread);
    }
    hv_drawing_free(export->drawing);
    g_free(export->path);
    g_free(export);
}

const struct hv_history_frame *hv_export_get_frame(const struct hv_export *export)
{
    return hv_explorer_get_frame(export->reread ?: export->explorer);
}

static struct hv_error *write_animation(const struct hv_export *export, FILE *out)
{
    struct hv_history *history = export->explorer->history;
    if (export->format == HV_FORMAT_TEXT || export->format == HV_FORMAT_HTML)
        return hv_history_write_all(history, export->format, out);
    return hv_history_write_animation(history, &export->drawing->style, export->format, out);
}

struct hv_error *hv_export_write(FILE *out, void *data)
{
    const struct hv_export *export = data;
    if (export->drawing->style.animate)
        return write_animation(export, out);
    if (!export->drawing->settings->len || export->format == HV_FORMAT_TEXT)
        return hv_explorer_export(export->reread ?: export->explorer, export->format, out);
    const struct hv_history_frame *frame = hv_export_get_frame(export);
    return hv_diagram_write(frame->view ? hv_view_diagram(frame->view) : frame->diagram,
                            &export->drawing->style, export->format, out);
}
