/* Terminal output and signals: diagnostics, the progress line, colour and Ctrl-C. */
#include "cli/cli.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

static volatile sig_atomic_t progress_shown, interrupted, catching, shares_ctrl_c;

void cli_clear_progress(void)
{
    static const char erase_line[] = "\r\033[K";
    if (progress_shown && write(STDERR_FILENO, erase_line, sizeof erase_line - 1) >= 0)
        progress_shown = false;
}

/* The kernel sends SIGINT only for the terminal's interrupt character. */
static bool is_single_ctrl_c(const siginfo_t *signal_info)
{
    constexpr int64_t REPEAT_MICROSECONDS = 2'000'000;
    static _Atomic int64_t previous_time;
    int64_t now = g_get_monotonic_time();
    return signal_info->si_code == SI_KERNEL &&
           now - atomic_exchange(&previous_time, now) > REPEAT_MICROSECONDS;
}

static void on_interrupt(int signal_number, siginfo_t *signal_info, void *)
{
    if (shares_ctrl_c && is_single_ctrl_c(signal_info))
        return;
    interrupted = true;
    if (catching)
        return;
    /* No other cleanup is needed: the kernel detaches from the target and discards a partial
     * file. */
    cli_clear_progress();
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static void install_interrupt_handler(void)
{
    struct sigaction action = {.sa_sigaction = on_interrupt, .sa_flags = SA_SIGINFO};
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
}

void cli_catch_interrupts(void)
{
    catching = true;
    install_interrupt_handler();
}

void cli_leave_ctrl_c_to_command(void)
{
    shares_ctrl_c = true;
}

void cli_release_interrupts(void)
{
    interrupted = catching = shares_ctrl_c = false;
}

bool cli_is_interrupted(void)
{
    return interrupted;
}

static bool is_terminal(int fd)
{
    return isatty(fd) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

static bool show_progress(void *, const char *stage, double fraction)
{
    static int64_t next_update_time;
    int64_t now = g_get_monotonic_time();
    if (!next_update_time)
        next_update_time = is_terminal(STDERR_FILENO) ? now + G_USEC_PER_SEC : INT64_MAX;
    if (now >= next_update_time) {
        next_update_time = now + G_USEC_PER_SEC / 10;
        install_interrupt_handler();
        progress_shown = true;
        if (fraction < 0)
            fprintf(stderr, "\rheapvis: %s\033[K", stage);
        else
            fprintf(stderr, "\rheapvis: %s, %.0f%%\033[K", stage, 100 * fraction);
    }
    return !interrupted;
}

void cli_print_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    cli_clear_progress();
    fflush(stdout);
    fprintf(stderr, "heapvis: %s\n", message);
}

static void show_note(void *, const char *message)
{
    cli_print_note("%s", message);
}

const struct hv_monitor cli_monitor = {show_progress, show_note};

bool cli_use_colour(void)
{
    const char *no_colour = g_getenv("NO_COLOR");
    return is_terminal(STDOUT_FILENO) && !(no_colour && *no_colour);
}
