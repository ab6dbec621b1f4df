/* The companion: the process that the bridge starts to execute a GHCi's :heapvis commands. */
#include <heapvis/session.h>
#include <locale.h>
#include <signal.h>

int main(void)
{
    sigset_t empty_mask;
    sigemptyset(&empty_mask);
    sigprocmask(SIG_SETMASK, &empty_mask, nullptr);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGTTOU, SIG_IGN); /* It prints from a background process group. */
    signal(SIGXFSZ, SIG_IGN);
    setlocale(LC_CTYPE, "");

    struct hv_error *error = hv_ghci_run_event_loop(stdout, stderr);
    if (!error)
        return 0;
    fprintf(stderr, "heapvis: %s\n", hv_error_message(error));
    hv_error_free(error);
    return 1;
}
