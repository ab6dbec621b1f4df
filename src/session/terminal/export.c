#include "session/terminal/export.h"

#include "session/terminal/dialogs.h"
#include "session/terminal/main_window.h"

struct picture_request {
    struct hv_terminal *terminal;
    const char *location;
    enum hv_format format;
};

const char *hv_terminal_find_picture(const struct hv_terminal *terminal)
{
    const struct hv_browser_row *row = hv_navigation_get_selection(terminal->navigation);
    const struct hv_browser_page *page = terminal->navigation->page;
    return row && row->picture ? row->picture : page ? page->picture : nullptr;
}

static char *copy_picture_location(struct hv_terminal *terminal)
{
    char *location = g_strdup(hv_terminal_find_picture(terminal));
    if (!location)
        hv_terminal_add_message(terminal, "This row has no picture. Select a value.");
    return location;
}

static struct hv_error *write_picture(FILE *out, void *data)
{
    const struct picture_request *request = data;
    struct hv_terminal *terminal = request->terminal;
    hv_main_window_show_progress(terminal, "drawing", -1);
    return hv_browser_write_picture(terminal->browser, request->location, terminal->options.view,
                                    terminal->options.style, request->format, out);
}

static struct hv_error *show_text_form(struct hv_terminal *terminal, const char *location)
{
    g_autofree char *text = nullptr;
    size_t size_bytes;
    FILE *stream = open_memstream(&text, &size_bytes);
    if (!stream)
        return hv_error_errno("cannot allocate the text form");
    struct hv_error *error =
        write_picture(stream, &(struct picture_request){terminal, location, HV_FORMAT_TEXT});
    fclose(stream);
    if (!error)
        hv_dialog_show_text(terminal, "Text form", g_strchomp(text));
    return error;
}

void hv_terminal_show_picture(struct hv_terminal *terminal)
{
    g_autofree char *location = copy_picture_location(terminal);
    if (location)
        hv_terminal_report_error(terminal, show_text_form(terminal, location));
}

static char *make_unused_path(const char *extension)
{
    for (unsigned number = 1;; number++) {
        g_autofree char *path = g_strdup_printf("heap-%03u.%s", number, extension);
        if (!g_file_test(path, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&path);
    }
}

static bool confirm_overwrite(struct hv_terminal *terminal, const char *path)
{
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    g_autofree char *title = g_strdup_printf("%s exists", path);
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    g_ptr_array_add(items, (char *)"Keep it");
    g_ptr_array_add(items, (char *)"Overwrite it");
    return hv_dialog_choose_item(terminal, title, items) == 1;
}

static char *expand_path(const char *input)
{
    const char *home_relative_path = hv_string_skip_prefix(input, "~/");
    return home_relative_path ? g_build_filename(g_get_home_dir(), home_relative_path, nullptr)
                              : g_canonicalize_filename(input, nullptr);
}

typedef struct hv_error *save_fn(struct hv_terminal *terminal, const char *path,
                                 const char *location);

/* Asks for a path until `save` succeeds or the user cancels. */
static void save_from_prompt(struct hv_terminal *terminal, enum hv_prompt prompt,
                             const char *default_extension, save_fn *save, const char *location)
{
    g_autofree char *default_path = make_unused_path(default_extension);
    hv_line_editor_set_text(terminal->editors[prompt], default_path);
    const char *input;
    while ((input = hv_dialog_read_line(terminal, prompt, nullptr)) && *input) {
        g_autofree char *path = expand_path(input);
        if (!confirm_overwrite(terminal, path))
            return;
        if (!hv_terminal_report_error(terminal, save(terminal, path, location))) {
            hv_terminal_add_message(terminal, "Saved %s", path);
            return;
        }
    }
}

static struct hv_error *save_picture(struct hv_terminal *terminal, const char *path,
                                     const char *location)
{
    struct picture_request request = {terminal, location};
    HV_TRY(hv_format_from_path(path, &request.format));
    struct hv_error *error = hv_file_write(path, false, write_picture, &request);
    hv_screen_invalidate(terminal->screen); /* Fontconfig prints its warnings. */
    return error;
}

void hv_terminal_export_picture(struct hv_terminal *terminal)
{
    g_autofree char *location = copy_picture_location(terminal);
    if (location)
        save_from_prompt(terminal, HV_PROMPT_PICTURE_PATH, "svg", save_picture, location);
}

static struct hv_error *save_snapshot(struct hv_terminal *terminal, const char *path, const char *)
{
    hv_main_window_show_progress(terminal, "saving", -1);
    return hv_browser_save_snapshot(terminal->browser, path);
}

void hv_terminal_export_snapshot(struct hv_terminal *terminal)
{
    save_from_prompt(terminal, HV_PROMPT_SNAPSHOT_PATH, "hvs", save_snapshot, nullptr);
}
