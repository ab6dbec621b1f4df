/* The commands at GHCi's prompt. Each line that GHCi sends gets exactly one reply. */
#ifndef HV_SESSION_GHCI_COMMANDS_H
#define HV_SESSION_GHCI_COMMANDS_H

#include "session/debugger/trace.h"

struct hv_prompt {
    struct hv_connection *connection;
    FILE *out, *errors;           /**< Both nullptr in a document, where nothing is printed. */
    struct hv_explorer *explorer; /**< The roots of :view, which the page also shows. */
    struct hv_explorer *print_explorer; /**< The root of :printHeap. */
    struct hv_explorer *last_explorer;  /**< The one printed last. :eval uses its names. */
    struct hv_server *server;           /**< nullptr until :vis. */

    char *expression;              /**< The expression being pinned, or the thunk being forced. */
    struct hv_explorer *pin_owner; /**< The explorer that receives that pin. */
    bool is_path;               /**< The pin is of the variable with which `expression` starts. */
    unsigned trace_force_count; /**< If not 0, that pin starts a trace. */
    struct hv_trace *trace;     /**< The trace in progress, or nullptr. */
    char *traced_expression;    /**< The root of the last trace, or nullptr. */
    double step_seconds;        /**< Interval of debugger steps; negative to wait for a key. */
    int64_t step_time;          /**< Monotonic time of the next step. */
    bool at_breakpoint;         /**< The last step did not finish the computation. */
    char *note;                 /**< In a document: a message that was not printed, or nullptr. */
    char *reply;                /**< The pending reply, or nullptr. */
    int64_t reply_time;         /**< When to send it, by g_get_monotonic_time(). */
};

/** Frees what the commands have allocated, but not the explorers or the server. */
void hv_prompt_deinit(struct hv_prompt *prompt);
/** Like hv_prompt_execute_line(), but returns an error instead of printing it. */
[[nodiscard]] struct hv_error *hv_prompt_dispatch_line(struct hv_prompt *prompt, const char *line);
/** Executes a line and prints the result. Sets `reply`, unless a reply has already been sent. */
void hv_prompt_execute_line(struct hv_prompt *prompt, const char *line);

#endif
