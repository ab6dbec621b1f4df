#include "session/terminal/terminal.h"

constexpr int PENDING_POLL_INTERVAL_MS = 25;
constexpr int BUSY_POLL_INTERVAL_MS = 100;
constexpr int IDLE_POLL_INTERVAL_MS = 1000;

static bool is_page_incomplete(const struct hv_terminal *terminal)
{
    const struct hv_browser_page *page = terminal->navigation->page;
    return page && page->progress < 1;
}

static int get_poll_interval_ms(const struct hv_terminal *terminal)
{
    const struct hv_browser_page *page = terminal->navigation->page;
    if (is_page_incomplete(terminal) || terminal->status.idle_progress < 1)
        return 0;
    if (page && page->is_pending)
        return PENDING_POLL_INTERVAL_MS;
    return terminal->status.stage ? BUSY_POLL_INTERVAL_MS : IDLE_POLL_INTERVAL_MS;
}

static void poll_browser(struct hv_terminal *terminal)
{
    unsigned previous_version = terminal->status.version;
    if (!is_page_incomplete(terminal))
        hv_browser_run_idle_work(terminal->browser);
    terminal->status = hv_browser_poll_status(terminal->browser);
    if (terminal->status.version != previous_version || is_page_incomplete(terminal))
        hv_navigation_reload(terminal->navigation);
}

static bool is_awaiting_rows(const struct hv_terminal *terminal)
{
    const struct hv_browser_page *page = terminal->navigation->page;
    return page && page->is_pending && !page->rows->len;
}

void hv_terminal_wait_for_rows(struct hv_terminal *terminal)
{
    constexpr int64_t TIMEOUT_US = 2'000'000;
    constexpr int64_t INTERVAL_US = 2000;
    int64_t deadline_us = g_get_monotonic_time() + TIMEOUT_US;
    while (is_awaiting_rows(terminal) && g_get_monotonic_time() < deadline_us) {
        if (hv_screen_poll_interrupt(terminal->screen)) {
            hv_browser_cancel(terminal->browser);
            return;
        }
        g_usleep(INTERVAL_US);
        poll_browser(terminal);
    }
}

int hv_terminal_read_key(struct hv_terminal *terminal)
{
    int key = hv_screen_read_key(terminal->screen, get_poll_interval_ms(terminal));
    terminal->should_quit |= key == HV_KEY_HANGUP;
    terminal->next_progress_time = g_get_monotonic_time() + HV_PROGRESS_INTERVAL_MICROSECONDS;
    if (key == HV_KEY_NONE) {
        poll_browser(terminal);
    } else {
        g_string_truncate(terminal->message, 0);
        terminal->is_error_message = false;
    }
    return key;
}

void hv_terminal_add_message(struct hv_terminal *terminal, const char *format, ...)
{
    if (terminal->message->len)
        g_string_append_c(terminal->message, '\n');
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(terminal->message, format, arguments);
    va_end(arguments);
}

bool hv_terminal_report_error(struct hv_terminal *terminal, struct hv_error *error)
{
    if (!error)
        return false;
    hv_terminal_add_message(terminal, "%s", hv_error_message(error));
    terminal->is_error_message = true;
    hv_error_free(error);
    return true;
}
