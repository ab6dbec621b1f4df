#include "session/debugger/trace.h"

#include "session/debugger/debugger.h"
#include "session/ghci/codegen.h"

#define ABANDON_COMMAND ":abandon"

static const GArray *get_thunks(const struct hv_trace *trace)
{
    return hv_view_get_thunks(hv_explorer_get_frame(trace->explorer)->view);
}

static const struct hv_view_thunk *find_forced_thunk(const struct hv_trace *trace)
{
    HV_EACH (const struct hv_view_thunk, thunk, get_thunks(trace))
        if (strcmp(thunk->name, trace->thunk_name) == 0)
            return thunk;
    return nullptr;
}

static bool check_frame_limit(struct hv_trace *trace)
{
    if (trace->frame_count < HV_MAX_STEPS)
        return false;
    trace->note =
        g_strdup_printf("the trace ends after %u steps, which is the limit", HV_MAX_STEPS);
    return true;
}

static struct hv_error *force_next_thunk(struct hv_trace *trace)
{
    g_clear_pointer(&trace->thunk_name, g_free);
    if (!trace->force_count || !get_thunks(trace)->len) {
        if (!trace->stop_count)
            trace->note =
                g_strdup(trace->frame_count ? "no breakpoint was reached; only code in an "
                                              "interpreted file has breakpoints, "
                                              "not libraries or what is typed at the prompt"
                                            : "there is nothing to trace: no thunk is shown");
        return nullptr;
    }
    if (trace->is_interrupted || check_frame_limit(trace))
        return nullptr;
    const struct hv_view_thunk *thunk = &g_array_index(get_thunks(trace), struct hv_view_thunk, 0);
    if (thunk->running)
        return hv_error_new(HV_USAGE, "%s is already under evaluation", thunk->name);
    trace->force_count -= trace->force_count != HV_TRACE_DEEP;
    trace->thunk_name = g_strdup(thunk->name);
    trace->command = hv_codegen_step_command(g_array_index(trace->explorer->pins, uint64_t, 0));
    return nullptr;
}

struct hv_error *hv_trace_start(struct hv_explorer *explorer, unsigned force_count,
                                struct hv_trace **out)
{
    HV_AUTO(hv_trace) trace = g_new0(struct hv_trace, 1);
    *trace = (struct hv_trace){explorer, force_count};
    hv_explorer_follow_debugger(explorer);
    HV_TRY(hv_debugger_update(explorer->debugger));
    hv_debugger_ignore_current_stop(explorer->debugger);
    HV_TRY(force_next_thunk(trace));
    *out = g_steal_pointer(&trace);
    return nullptr;
}

static struct hv_error *add_frame(struct hv_trace *trace)
{
    struct hv_debugger *debugger = trace->explorer->debugger;
    HV_TRY(hv_debugger_update(debugger));
    bool is_stopped = hv_debugger_is_stopped(debugger);
    if (!is_stopped && trace->force_count) /* The next thunk must be part of a root. */
        hv_debugger_ignore_current_stop(debugger);
    trace->frame_count++;
    trace->stop_count += is_stopped;
    g_autofree char *step = is_stopped ? g_strdup_printf("step %u", trace->stop_count)
                                       : g_strconcat("after forcing ", trace->thunk_name, nullptr);
    return hv_explorer_update(trace->explorer, (struct hv_update){step, .keeps_stop = true});
}

/* Ctrl-C can discard the command itself, so that is repeated once if it had no effect. */
static struct hv_error *finish_abandoning(struct hv_trace *trace)
{
    g_autofree char *thunk_name = g_steal_pointer(&trace->thunk_name);
    if (!thunk_name || !trace->is_interrupted)
        return nullptr;
    HV_TRY(hv_debugger_update(trace->explorer->debugger));
    if (hv_debugger_is_stopped(trace->explorer->debugger))
        trace->command = g_strdup(ABANDON_COMMAND);
    return nullptr;
}

struct hv_error *hv_trace_advance(struct hv_trace *trace)
{
    g_autofree char *command = g_steal_pointer(&trace->command);
    if (strcmp(command, ABANDON_COMMAND) == 0)
        return finish_abandoning(trace);
    HV_TRY(add_frame(trace));
    if (hv_debugger_is_stopped(trace->explorer->debugger)) {
        trace->command =
            g_strdup(trace->is_interrupted || check_frame_limit(trace) ? ABANDON_COMMAND : ":step");
        return nullptr;
    }
    const struct hv_view_thunk *thunk = find_forced_thunk(trace);
    if (thunk && thunk->running)
        return hv_error_new(
            HV_UNSUPPORTED,
            "cannot read the breakpoint at which %s stopped; a trace needs GHC 9.12 "
            "or earlier, without -fexternal-interpreter",
            thunk->name);
    return thunk && !trace->is_interrupted ? nullptr : force_next_thunk(trace);
}

void hv_trace_free(struct hv_trace *trace)
{
    if (!trace)
        return;
    g_free(trace->thunk_name);
    g_free(trace->note);
    g_free(trace->command);
    g_free(trace);
}
