/* hv_browse(): opens the screen and the heap, and runs the event loop. */
#include "session/terminal/commands.h"
#include "session/terminal/main_window.h"

static bool show_progress(void *data, const char *stage, double fraction)
{
    struct hv_terminal *terminal = data;
    if (!terminal->screen)
        return false;
    int64_t now = g_get_monotonic_time();
    if (now >= terminal->next_progress_time) {
        terminal->next_progress_time = now + HV_PROGRESS_INTERVAL_MICROSECONDS;
        hv_main_window_show_progress(terminal, stage, fraction);
    }
    return !hv_screen_poll_interrupt(terminal->screen);
}

static void show_note(void *data, const char *message)
{
    hv_terminal_add_message(data, "%s", message);
}

static struct hv_error *run_event_loop(struct hv_terminal *terminal)
{
    const struct hv_browse_options *options = &terminal->options;
    struct hv_heap_options source = HV_OPTIONS_READ(hv_heap_options, options->heap);
    source.monitor = (struct hv_monitor){show_progress, show_note, terminal};
    show_progress(terminal, "reading the heap", -1);
    HV_TRY(hv_browser_open(&source, HV_OPTIONS_READ(hv_view_options, options->view).roots,
                           &terminal->browser));
    terminal->status = hv_browser_poll_status(terminal->browser);
    terminal->navigation =
        hv_navigation_new(terminal->browser, hv_screen_get_height(terminal->screen));
    while (!terminal->should_quit) {
        g_autofree char *hints = hv_commands_format_hints(terminal);
        hv_main_window_paint(terminal, hints);
        hv_commands_handle_key(terminal, hv_terminal_read_key(terminal));
    }
    return nullptr;
}

struct hv_error *hv_browse(const struct hv_browse_options *options)
{
    struct hv_terminal terminal = {.options = HV_OPTIONS_READ(hv_browse_options, options)};
    HV_TRY(hv_screen_open(!terminal.options.no_colour, &terminal.screen));
    terminal.message = g_string_new(nullptr);
    for (int prompt = 0; prompt < HV_PROMPT_COUNT; prompt++)
        terminal.editors[prompt] = hv_line_editor_new();

    struct hv_error *error = run_event_loop(&terminal);

    g_clear_pointer(&terminal.screen, hv_screen_close);
    g_clear_pointer(&terminal.navigation, hv_navigation_free);
    g_clear_pointer(&terminal.browser, hv_browser_close);
    for (int prompt = 0; prompt < HV_PROMPT_COUNT; prompt++)
        hv_line_editor_free(terminal.editors[prompt]);
    g_string_free(terminal.message, true);
    return error;
}
