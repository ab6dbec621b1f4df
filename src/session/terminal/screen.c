#include "session/terminal/screen.h"

#include "session/terminal/curses_backend.h"
#include "session/terminal/display_text.h"
#include "session/terminal/tty_guard.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <termios.h>

/* The timeout between the bytes of one key. */
constexpr int KEY_SEQUENCE_TIMEOUT_MS = 50;

enum { KEY_PASTE_START = 0x7000, KEY_PASTE_END };

static const int HANDLED_SIGNALS[] = {SIGINT, SIGTSTP, SIGCONT, SIGWINCH};

/* The index of a style is also its colour pair. */
static const struct {
    attr_t attributes;
    short colour; /* -1 is the terminal's default. */
} STYLES[] = {
    [HV_TEXT_PLAIN] = {A_NORMAL, -1},      [HV_TEXT_SECONDARY] = {A_DIM, -1},
    [HV_TEXT_HEADING] = {A_BOLD, -1},      [HV_TEXT_ACCENT] = {A_NORMAL, COLOR_CYAN},
    [HV_TEXT_ERROR] = {A_BOLD, COLOR_RED}, [HV_TEXT_SELECTED] = {A_REVERSE, COLOR_CYAN},
    [HV_TEXT_TITLE_BAR] = {A_REVERSE, -1},
};

struct hv_screen {
    FILE *tty;
    SCREEN *curses;
    WINDOW *window;
    struct termios shell_mode;
    struct sigaction saved_actions[G_N_ELEMENTS(HANDLED_SIGNALS)];
    bool has_colour, has_cursor, is_pasting, is_interrupt_reported;
    int cursor_y, cursor_x;
};

/* Any thread can receive a signal, so the handler only records it and wakes the screen's thread. */
static atomic_bool is_signal_pending[NSIG];
static int wakeup_fd = -1;

static void record_signal(int signal_number)
{
    int saved_errno = errno;
    if (atomic_exchange(&is_signal_pending[signal_number], true) && signal_number == SIGINT)
        hv_tty_guard_raise(SIGINT);
    eventfd_write(wakeup_fd, 1);
    errno = saved_errno;
}

static bool consume_signal(int signal_number)
{
    return atomic_exchange(&is_signal_pending[signal_number], false);
}

/* The terminfo string `name`, or nullptr if the terminal has none. */
static const char *get_capability(const char *name)
{
    const char *value = hv_curses->tigetstr(name);
    return (intptr_t)value == -1 ? nullptr : value;
}

static GString *tputs_output;

static int append_tputs_byte(int byte)
{
    if (byte) /* NUL is padding. */
        g_string_append_c(tputs_output, (char)byte);
    return byte;
}

/* Concatenates those of the null-terminated capabilities `names` that the terminal has. */
static char *format_capabilities(const char *const *names)
{
    tputs_output = g_string_new(nullptr);
    for (; *names; names++)
        if (get_capability(*names))
            hv_curses->tputs(get_capability(*names), 1, append_tputs_byte);
    return g_string_free(g_steal_pointer(&tputs_output), false);
}

static void send_capability(struct hv_screen *screen, const char *name)
{
    g_autofree char *sequence = format_capabilities((const char *[]){name, nullptr});
    fputs(sequence, screen->tty);
    fflush(screen->tty);
}

static void read_window_size(struct hv_screen *screen)
{
    struct winsize size;
    if (ioctl(fileno(screen->tty), TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        hv_curses->resize_term(size.ws_row, size.ws_col);
    hv_screen_invalidate(screen);
}

/* In a background job, tcdrain() stops the process with SIGTTOU. */
static void wait_for_foreground(struct hv_screen *screen)
{
    TEMP_FAILURE_RETRY(tcdrain(fileno(screen->tty)));
}

/* BE and BD enable and disable bracketed paste. */
static void enter_full_screen(struct hv_screen *screen)
{
    wait_for_foreground(screen);
    hv_curses->reset_prog_mode();
    g_autofree char *reset_sequence = format_capabilities((const char *[]){
        "sgr0", "cnorm", "rmkx", "BD", get_capability("rmcup") ? "rmcup" : "clear", nullptr});
    hv_tty_guard_arm(&screen->shell_mode, reset_sequence);
    send_capability(screen, "BE");
    hv_curses->keypad(screen->window, true);
    read_window_size(screen);
}

static void leave_full_screen(struct hv_screen *screen)
{
    send_capability(screen, "BD");
    hv_curses->endwin();
    hv_tty_guard_disarm();
}

static void suspend_process(struct hv_screen *screen)
{
    leave_full_screen(screen);
    struct sigaction action;
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &action);
    raise(SIGTSTP);
    sigaction(SIGTSTP, &action, nullptr);
}

/* Returns whether the frame must be painted again. */
static bool handle_signals(struct hv_screen *screen)
{
    eventfd_read(wakeup_fd, &(eventfd_t){});
    bool is_suspended = consume_signal(SIGTSTP);
    if (is_suspended)
        suspend_process(screen);
    bool is_resumed = consume_signal(SIGCONT) || is_suspended;
    if (is_resumed)
        enter_full_screen(screen);
    bool is_resized = consume_signal(SIGWINCH);
    if (is_resized)
        read_window_size(screen);
    return is_resumed || is_resized;
}

/* It precedes newterm(), which would otherwise install handlers that are not async-signal-safe. */
static void install_signal_handlers(struct hv_screen *screen)
{
    const struct sigaction action = {.sa_handler = record_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < G_N_ELEMENTS(HANDLED_SIGNALS); i++) {
        consume_signal(HANDLED_SIGNALS[i]);
        sigaction(HANDLED_SIGNALS[i], &action, &screen->saved_actions[i]);
    }
}

static void configure_input(void)
{
    hv_curses->cbreak();
    hv_curses->noecho();
    hv_curses->nonl();
    hv_curses->noqiflush(); /* Ctrl-C would discard part of a frame. */
    if (!g_getenv("ESCDELAY"))
        hv_curses->set_escdelay(KEY_SEQUENCE_TIMEOUT_MS);
    if (get_capability("PS") && get_capability("PE")) {
        hv_curses->define_key(get_capability("PS"), KEY_PASTE_START);
        hv_curses->define_key(get_capability("PE"), KEY_PASTE_END);
    }
}

static bool start_colour(void)
{
    if (!hv_curses->has_colors() || hv_curses->start_color() == ERR ||
        hv_curses->use_default_colors() == ERR)
        return false;
    for (size_t style = 1; style < G_N_ELEMENTS(STYLES); style++)
        hv_curses->init_pair((short)style, STYLES[style].colour, -1);
    return true;
}

struct hv_error *hv_screen_open(bool use_colour, struct hv_screen **out)
{
    if (!isatty(STDOUT_FILENO))
        return hv_error_new(HV_USAGE, "standard output is not a terminal; with ssh, add -t. For a "
                                      "script, use `heapvis report` or `heapvis query`");
    HV_TRY(hv_curses_load_backend());
    /* Not standard input, which can be the snapshot. */
    FILE *tty = fopen("/dev/tty", "r+e");
    if (!tty)
        return hv_error_errno("cannot open /dev/tty");
    HV_AUTO(hv_screen) screen = g_new0(struct hv_screen, 1);
    screen->tty = tty;
    wait_for_foreground(screen);
    tcgetattr(fileno(tty), &screen->shell_mode);
    install_signal_handlers(screen);
    if ((wakeup_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return hv_error_errno("cannot create an eventfd");
    HV_TRY(hv_tty_guard_start(fileno(tty)));

    screen->curses = hv_curses->newterm(nullptr, tty, tty);
    if (!screen->curses || !get_capability("cup"))
        return hv_error_new(HV_USAGE,
                            "TERM='%s' is not a known full-screen terminal; try TERM=xterm",
                            g_getenv("TERM") ?: "");
    screen->window = hv_curses->newwin(0, 0, 0, 0);
    screen->has_colour = use_colour && start_colour();
    configure_input();
    enter_full_screen(screen);
    *out = g_steal_pointer(&screen);
    return nullptr;
}

void hv_screen_close(struct hv_screen *screen)
{
    if (screen->curses) {
        leave_full_screen(screen);
        hv_curses->delscreen(screen->curses);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(HANDLED_SIGNALS); i++)
        sigaction(HANDLED_SIGNALS[i], &screen->saved_actions[i], nullptr);
    hv_tty_guard_stop();
    if (wakeup_fd >= 0)
        close(wakeup_fd);
    fclose(screen->tty);
    g_free(screen);
}

int hv_screen_get_width(const struct hv_screen *screen)
{
    return hv_curses->getmaxx(screen->window);
}

int hv_screen_get_height(const struct hv_screen *screen)
{
    return hv_curses->getmaxy(screen->window);
}

void hv_screen_erase(struct hv_screen *screen)
{
    hv_curses->werase(screen->window);
    screen->has_cursor = false;
}

int hv_screen_draw_text(struct hv_screen *screen, int y, int x, int max_width,
                        enum hv_text_style style, const char *text)
{
    if (hv_curses->wmove(screen->window, y, x) == ERR)
        return x;
    g_autofree char *visible =
        hv_display_text_truncate(text, MIN(max_width, hv_screen_get_width(screen) - x));
    g_autofree gunichar *characters = g_utf8_to_ucs4_fast(visible, -1, nullptr);
    static_assert(sizeof(gunichar) == sizeof(wchar_t));
    hv_curses->wattr_set(screen->window, STYLES[style].attributes,
                         screen->has_colour ? (short)style : 0, nullptr);
    hv_curses->waddnwstr(screen->window, (const wchar_t *)characters, -1);
    return x + hv_display_text_measure(visible);
}

void hv_screen_fill_line(struct hv_screen *screen, int y, enum hv_text_style style,
                         const char *character)
{
    int width = hv_screen_get_width(screen);
    g_autoptr(GString) line = g_string_new(nullptr);
    for (int x = 0; x < width; x++)
        g_string_append(line, character);
    hv_screen_draw_text(screen, y, 0, width, style, line->str);
}

void hv_screen_show_cursor(struct hv_screen *screen, int y, int x)
{
    screen->has_cursor = true;
    screen->cursor_y = y;
    screen->cursor_x = x;
}

void hv_screen_flush(struct hv_screen *screen)
{
    if (screen->has_cursor)
        hv_curses->wmove(screen->window, screen->cursor_y, screen->cursor_x);
    hv_curses->wrefresh(screen->window);
    hv_curses->curs_set(screen->has_cursor);
}

void hv_screen_invalidate(struct hv_screen *screen)
{
    hv_curses->clearok(screen->window, true);
}

static int translate_function_key(wint_t code)
{
    static const struct {
        wint_t code;
        int key;
    } KEYS[] = {
        {KEY_UP, HV_KEY_UP},         {KEY_DOWN, HV_KEY_DOWN},
        {KEY_LEFT, HV_KEY_LEFT},     {KEY_RIGHT, HV_KEY_RIGHT},
        {KEY_PPAGE, HV_KEY_PAGE_UP}, {KEY_NPAGE, HV_KEY_PAGE_DOWN},
        {KEY_HOME, HV_KEY_HOME},     {KEY_END, HV_KEY_END},
        {KEY_DC, HV_KEY_DELETE},     {KEY_BACKSPACE, HV_KEY_BACKSPACE},
        {KEY_ENTER, HV_KEY_ENTER},   {KEY_BTAB, HV_KEY_BACK_TAB},
        {KEY_F(1), HV_KEY_F1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(KEYS); i++)
        if (KEYS[i].code == code)
            return KEYS[i].key;
    return HV_KEY_NONE;
}

static int translate_character(const struct hv_screen *screen, wint_t character)
{
    if (screen->is_pasting)
        return !screen->has_cursor            ? HV_KEY_NONE
               : g_unichar_iscntrl(character) ? ' '
                                              : (int)character;
    return character == '\n' ? HV_KEY_ENTER : character == '\b' ? HV_KEY_BACKSPACE : (int)character;
}

int hv_screen_read_key(struct hv_screen *screen, int timeout_ms)
{
    hv_screen_flush(screen);
    if (handle_signals(screen))
        return HV_KEY_NONE;
    if (consume_signal(SIGINT)) {
        int key = screen->is_interrupt_reported ? HV_KEY_NONE : HV_KEY_INTERRUPT;
        screen->is_interrupt_reported = screen->is_pasting = false;
        return key;
    }
    struct pollfd requests[] = {{fileno(screen->tty), POLLIN}, {wakeup_fd, POLLIN}};
    bool has_input = poll(requests, 1, 0) > 0;
    if (requests[0].revents & (POLLHUP | POLLERR | POLLNVAL))
        return HV_KEY_HANGUP;

    /* Even with no input, ncurses can have buffered a key while it matched an escape sequence. */
    hv_curses->wtimeout(screen->window, has_input ? KEY_SEQUENCE_TIMEOUT_MS : 0);
    wint_t code;
    int result = hv_curses->wget_wch(screen->window, &code);
    if (result == OK)
        return translate_character(screen, code);
    if (result == KEY_CODE_YES && (code == KEY_PASTE_START || code == KEY_PASTE_END))
        screen->is_pasting = code == KEY_PASTE_START;
    else if (result == KEY_CODE_YES && !screen->is_pasting)
        return translate_function_key(code);
    else if (result == ERR)
        poll(requests, G_N_ELEMENTS(requests), timeout_ms);
    return HV_KEY_NONE;
}

bool hv_screen_poll_interrupt(struct hv_screen *screen)
{
    handle_signals(screen);
    return screen->is_interrupt_reported = is_signal_pending[SIGINT];
}
