/* Times `heapvis browse` on a pseudoterminal, from a key until its result is on the screen. Prints
 * a label, a tab and the milliseconds for each.
 *
 *     bench-terminal PID */
#include "test/support/pty.h"

static int64_t start_time;

static void send_timed_keys(struct pty *pty, const char *keys)
{
    start_time = g_get_monotonic_time();
    pty_send_keys(pty, keys);
}

static void report_when_shown(struct pty *pty, const char *label, const char *pattern)
{
    pty_wait_for_pattern(pty, pattern);
    printf("%s\t%.0f\n", label,
           (double)(g_get_monotonic_time() - start_time) / G_TIME_SPAN_MILLISECOND);
}

static void measure_keys(struct pty *pty, const char *label, const char *keys, const char *pattern)
{
    send_timed_keys(pty, keys);
    report_when_shown(pty, label, pattern);
}

int main(int argc, char **argv)
{
    g_return_val_if_fail(argc == 2, 1);
    struct pty *pty = pty_start();
    send_timed_keys(pty, format_text("'%s' browse --pid %s\n", get_heapvis_path(), argv[1]));
    report_when_shown(pty, "From the command to the first frame", "Ctrl-C cancels|q quit");
    report_when_shown(pty, "From the command to the memory table", "Memory .*B");
    report_when_shown(pty, "From the command to the dominator tree", "Dominators .*B");
    measure_keys(pty, "The tab Dominators", "2", "^ Dominators (?s).*^> ");
    report_when_shown(pty, "From that until the index is complete", "^ Dominators +1 of");
    measure_keys(pty, "The tab Census", "3", "^ Census +1 of");
    measure_keys(pty, "The instances of its first row", "\r", "^ Instances of .* 1 of");
    measure_keys(pty, "Their next screen", KEY_PAGE_DOWN, " 1[0-9] of");
    measure_keys(pty, "Their last screen", "G", " ([0-9,]+) of \\1$");
    measure_keys(pty, "The path to the last one", "p", "^ Path to");
    measure_keys(pty, "Quitting", "q", "^\\$$");
    return test_teardown(nullptr);
}
