#include "test/support/pty.h"

#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <sys/wait.h>
#include <utmp.h>
#include <vterm.h>

struct pty {
    int master_fd, shell_pid;
    struct termios initial_mode;
    VTerm *emulator;
    VTermScreen *screen;
    GString *raw_output;
    size_t parsed_size;
    bool is_alternate_screen, is_cursor_hidden;
};

static int record_property(VTermProp property, VTermValue *value, void *data)
{
    struct pty *pty = data;
    if (property == VTERM_PROP_ALTSCREEN)
        pty->is_alternate_screen = value->boolean;
    if (property == VTERM_PROP_CURSORVISIBLE)
        pty->is_cursor_hidden = !value->boolean;
    return true;
}

/* The shell's exit hangs up its jobs. */
static void close_pty(void *data)
{
    g_autofree struct pty *pty = data;
    kill(pty->shell_pid, SIGKILL);
    close(pty->master_fd);
    waitpid(pty->shell_pid, nullptr, 0);
    vterm_free(pty->emulator);
    g_string_free(pty->raw_output, true);
}

/* A test that runs in the background inherits ignored signals. */
static void set_up_shell(void *slave_fd)
{
    for (int signal_number = 1; signal_number < NSIG; signal_number++)
        signal(signal_number, SIG_DFL);
    login_tty(*(int *)slave_fd);
}

struct pty *pty_start(void)
{
    static const VTermScreenCallbacks callbacks = {.settermprop = record_property};
    const struct winsize size = {.ws_row = 24, .ws_col = 80};
    struct pty *pty = g_new0(struct pty, 1);
    HV_AUTO_FD slave_fd = -1;
    assert_int_equal(openpty(&pty->master_fd, &slave_fd, nullptr, nullptr, &size), 0);
    fcntl(pty->master_fd, F_SETFD, FD_CLOEXEC);
    tcgetattr(slave_fd, &pty->initial_mode);
    pty->raw_output = g_string_new(nullptr);
    pty->emulator = vterm_new(size.ws_row, size.ws_col);
    vterm_set_utf8(pty->emulator, true);
    pty->screen = vterm_obtain_screen(pty->emulator);
    vterm_screen_set_callbacks(pty->screen, &callbacks, pty);
    vterm_screen_enable_altscreen(pty->screen, true);
    vterm_screen_reset(pty->screen, true);

    const char *const *argv = ARGS("env", "-u", "ENV", "-u", "NO_COLOR", "TERM=tmux-256color",
                                   "LC_ALL=C.UTF-8", "PS1=$ ", "dash", "-i");
    assert_true(g_spawn_async(get_temp_path(""), (char **)argv, nullptr,
                              G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, set_up_shell,
                              &slave_fd, &pty->shell_pid, nullptr));
    add_cleanup(close_pty, pty);
    pty_wait_for_pattern(pty, "^\\$$");
    return pty;
}

void pty_send_keys(struct pty *pty, const char *keys)
{
    assert_int_equal(write(pty->master_fd, keys, strlen(keys)), strlen(keys));
}

void pty_resize(struct pty *pty, int width, int height)
{
    vterm_set_size(pty->emulator, height, width);
    const struct winsize size = {.ws_row = height, .ws_col = width};
    assert_int_equal(ioctl(pty->master_fd, TIOCSWINSZ, &size), 0);
}

int pty_get_foreground_pid(const struct pty *pty)
{
    int pid = tcgetpgrp(pty->master_fd);
    assert_true(pid > 0 && pid != pty->shell_pid);
    return pid;
}

/* libvterm gets only complete characters, since it does not join one that two reads split. */
static void read_output(struct pty *pty)
{
    constexpr int POLL_INTERVAL_MS = 10;
    char buffer[1 << 16];
    if (poll(&(struct pollfd){pty->master_fd, POLLIN}, 1, POLL_INTERVAL_MS) <= 0)
        return;
    ssize_t size_bytes = read(pty->master_fd, buffer, sizeof buffer);
    assert_true(size_bytes > 0);
    for (ssize_t i = 0; i < size_bytes; i++)
        if (buffer[i])
            g_string_append_c(pty->raw_output, buffer[i]);
    const char *start = pty->raw_output->str + pty->parsed_size, *end;
    g_utf8_validate(start, -1, &end);
    pty->parsed_size += vterm_input_write(pty->emulator, start, end - start);
}

static char *read_line(const struct pty *pty, int y, int start_x)
{
    int height, width;
    vterm_get_size(pty->emulator, &height, &width);
    GString *line = g_string_new(nullptr);
    VTermScreenCell cell;
    for (int x = start_x; x < width; x += cell.width) {
        vterm_screen_get_cell(pty->screen, (VTermPos){y, x}, &cell);
        if (!g_unichar_validate(cell.chars[0]) || !cell.chars[0])
            g_string_append_c(line, ' ');
        for (int i = 0;
             i < VTERM_MAX_CHARS_PER_CELL && cell.chars[i] && g_unichar_validate(cell.chars[i]);
             i++)
            g_string_append_unichar(line, cell.chars[i]);
    }
    return g_strchomp(g_string_free(line, false));
}

static char *read_screen(const struct pty *pty)
{
    int height, width;
    vterm_get_size(pty->emulator, &height, &width);
    GString *text = g_string_new(nullptr);
    for (int y = 0; y < height; y++) {
        g_autofree char *line = read_line(pty, y, 0);
        g_string_append_printf(text, "%s\n", line);
    }
    return g_string_free(text, false);
}

static void wait_for_condition(struct pty *pty, bool (*is_met)(const struct pty *, const char *),
                               const char *argument)
{
    int64_t deadline = g_get_monotonic_time() + G_TIME_SPAN_MINUTE;
    for (; !is_met(pty, argument); read_output(pty)) {
        if (g_get_monotonic_time() > deadline) {
            fprintf(stderr, "%s", (char *)add_cleanup(g_free, read_screen(pty)));
            fail_msg("timeout in the wait for '%s'", argument);
        }
    }
}

static bool matches_screen(const struct pty *pty, const char *pattern)
{
    g_autofree char *text = read_screen(pty);
    return g_regex_match_simple(pattern, text, G_REGEX_MULTILINE, 0);
}

const char *pty_wait_for_pattern(struct pty *pty, const char *pattern)
{
    wait_for_condition(pty, matches_screen, pattern);
    return add_cleanup(g_free, read_screen(pty));
}

const char *pty_wait_for_text(struct pty *pty, const char *text)
{
    return pty_wait_for_pattern(pty, add_cleanup(g_free, g_regex_escape_string(text, -1)));
}

static bool is_restored(const struct pty *pty, const char *)
{
    struct termios mode;
    tcgetattr(pty->master_fd, &mode);
    return !pty->is_alternate_screen && !pty->is_cursor_hidden &&
           mode.c_iflag == pty->initial_mode.c_iflag && mode.c_oflag == pty->initial_mode.c_oflag &&
           mode.c_lflag == pty->initial_mode.c_lflag;
}

static bool is_shell_in_foreground(const struct pty *pty, const char *)
{
    return tcgetpgrp(pty->master_fd) == pty->shell_pid;
}

void pty_wait_for_restoration(struct pty *pty)
{
    wait_for_condition(pty, is_restored, "the initial state of the terminal");
    wait_for_condition(pty, is_shell_in_foreground, "the shell");
}

int pty_find_column(const struct pty *pty, const char *text)
{
    int height, width;
    vterm_get_size(pty->emulator, &height, &width);
    for (int index = 0; index < height * width; index++) {
        g_autofree char *suffix = read_line(pty, index / width, index % width);
        if (g_str_has_prefix(suffix, text))
            return index % width;
    }
    fail_msg("the screen does not have '%s'", text);
    return -1;
}

bool pty_has_colour(const struct pty *pty)
{
    int height, width;
    vterm_get_size(pty->emulator, &height, &width);
    for (int index = 0; index < height * width; index++) {
        VTermScreenCell cell;
        vterm_screen_get_cell(pty->screen, (VTermPos){index / width, index % width}, &cell);
        if (!VTERM_COLOR_IS_DEFAULT_FG(&cell.fg) || !VTERM_COLOR_IS_DEFAULT_BG(&cell.bg))
            return true;
    }
    return false;
}

const char *pty_get_raw_output(const struct pty *pty)
{
    return pty->raw_output->str;
}
