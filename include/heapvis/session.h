/* Observing values over time: evaluating expressions in GHCi, GHCi's own commands, and the page.
 *
 * GHCi is the program that `ghci` finds, or the command in $HEAPVIS_GHCI, which is split into words
 * as a shell would split it but is not run by one. */
#ifndef HEAPVIS_SESSION_H
#define HEAPVIS_SESSION_H

#include <heapvis/picture.h>
#include <heapvis/view.h>

/** A sequence of frames, each a later view of the same roots. */
struct hv_history;

HV_API void hv_history_free(struct hv_history *history);
HV_API size_t hv_history_count(const struct hv_history *history);
/** The view of a frame, counted from 0. The history owns it. */
HV_API const struct hv_view *hv_history_view(const struct hv_history *history, size_t index);

/** Writes one frame. All frames have one size, and boxes keep approximately their positions from
 * one to the next. Fails as hv_diagram_write() does. */
HV_API HV_MUST_USE struct hv_error *hv_history_write(struct hv_history *history, size_t index,
                                                     enum hv_format format, FILE *out);
/** Writes every frame, each with the step that led to it. `format` is text, HTML, SVG (which plays
 * the frames) or PDF (with a page for each). */
HV_API HV_MUST_USE struct hv_error *hv_history_write_all(struct hv_history *history,
                                                         enum hv_format format, FILE *out);

/** The lists are NULL-terminated, and all but `expressions` may be NULL. */
struct hv_eval_options {
    size_t size;
    const char *const *files;       /**< To load. */
    const char *const *statements;  /**< To run as if typed at the prompt; ":eval t0" too. */
    const char *const *expressions; /**< The roots, as "EXPR" or "NAME=EXPR". */
    const char *const *ghc_options;
    unsigned force; /**< After the statements, force the first thunk shown, this many times. */
    bool steps;     /**< Keep a frame after each statement and each thunk forced. */
    double seconds; /**< Timeout for loading, each statement and each thunk. The default is 30. */
    const struct hv_view_options *view; /**< Its roots are ignored. */
    const struct hv_style *style;
    struct hv_monitor monitor; /**< Receives each exception that a forced thunk throws. */
    bool deep;                 /**< After the statements, force thunks until none is shown. */
    bool optimize;             /**< Compile the loaded files with -O. */
    bool project; /**< Run GHCi in the cabal or stack project of the current directory. */
    /** Force the thunks under GHCi's debugger, the first one even if `force` is 0, and keep a frame
     *  at each breakpoint, with its source and call stack. */
    bool trace;
};

/** Runs a GHCi that ignores .ghci files, and returns the frames: only the last, without `steps` or
 * `trace`. GHCi's output goes to standard error. GHCi has exited when this returns, and also exits
 * if the caller dies. Fails with HV_SYSTEM if GHCi reports an error, and with HV_LIMIT on a
 * timeout. */
HV_API HV_MUST_USE struct hv_error *hv_eval(const struct hv_eval_options *options,
                                            struct hv_history **out);

enum hv_haskell_file {
    HV_HASKELL_SCRIPT, /**< For GHCi's :script. It defines :view, :eval and the rest. */
    HV_HASKELL_MODULE, /**< Heapvis.hs, for compiled programs. */
};

/** The absolute path of a Haskell file installed with the library. The caller frees it. */
HV_API char *hv_haskell_path(enum hv_haskell_file file);

/** Replaces this process with a GHCi that has the script's commands. Returns only on failure. */
HV_API HV_MUST_USE struct hv_error *hv_ghci_exec(const char *const *arguments);

/** The main loop of the companion process that the script starts: handles GHCi's commands, printing
 *  to `out` and `errors`, until GHCi exits. */
HV_API HV_MUST_USE struct hv_error *hv_ghci_run_event_loop(FILE *out, FILE *errors);

/** Implements assertNoThunks in Heapvis.hs. Returns text, which the caller frees, that describes
 *  the thunk nearest to the roots and its position; or NULL if an unlimited view would show no
 *  thunk. */
HV_API HV_MUST_USE struct hv_error *hv_heap_nearest_thunk(struct hv_heap *heap,
                                                          const char *const *roots, char **out);

/** A web server for one page. It listens only on the loopback address. */
struct hv_server;

struct hv_server_options {
    size_t size;
    const struct hv_heap_options *heap; /**< Opened now, and again at each update. */
    const struct hv_view_options *view; /**< With no roots, the page starts from the program's. */
    const struct hv_style *style;
    unsigned port; /**< The default is any free port. */
};

/** Opens the heap and starts to listen. The strings in the options must outlive the server. */
HV_API HV_MUST_USE struct hv_error *hv_server_open(const struct hv_server_options *options,
                                                   struct hv_server **out);
HV_API void hv_server_close(struct hv_server *server);

/** The page's URL, which contains the access token. The server owns it. */
HV_API const char *hv_server_url(const struct hv_server *server);
/** Opens the page in $BROWSER, or else with xdg-open if there is a display. */
HV_API void hv_server_browse(struct hv_server *server);
/** Waits up to one second for requests, or until a signal arrives, and handles them. */
HV_API void hv_server_run(struct hv_server *server);

#endif
