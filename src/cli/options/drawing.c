#include "cli/options/drawing.h"

#include <string.h>

struct hv_drawing *cli_get_drawing(void)
{
    static struct hv_drawing *drawing;
    if (!drawing)
        drawing = hv_drawing_new(nullptr);
    return drawing;
}

static gboolean set_option(const char *option, const char *value, void *, GError **glib_error)
{
    CLI_AUTO(hv_error) error =
        hv_drawing_set_option(cli_get_drawing(), option + strlen("--"), value);
    if (error)
        g_set_error_literal(glib_error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
                            hv_error_message(error));
    return !error;
}

void cli_append_drawing_options(GOptionEntry entries[static CLI_MAX_DRAWING_OPTIONS],
                                bool is_view_option)
{
    size_t entry_count = 0;
    while (entries[entry_count].long_name)
        entry_count++;
    const struct hv_drawing_option *option;
    for (size_t i = 0; (option = hv_drawing_get_option(i)); i++) {
        if (option->is_view_option != is_view_option)
            continue;
        g_assert(entry_count + 1 < CLI_MAX_DRAWING_OPTIONS);
        entries[entry_count++] = (GOptionEntry){
            .long_name = option->name,
            .flags = option->argument ? G_OPTION_FLAG_FILENAME : G_OPTION_FLAG_NO_ARG,
            .arg = G_OPTION_ARG_CALLBACK,
            .arg_data = set_option,
            .description = option->summary,
            .arg_description = option->argument,
        };
    }
}
