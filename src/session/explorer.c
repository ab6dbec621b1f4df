#include "session/explorer.h"

#include "base/text_format.h"
#include "session/debugger/debugger.h"
#include "session/hidden_text.h"
#include "view/frames/identity.h"

struct hv_explorer_root {
    char *specifier;
    char *name; /* Set, like `pin`, only for a value in GHCi. */
    uint64_t pin;
};

struct hv_explorer *hv_explorer_new(struct hv_connection *connection,
                                    const struct hv_view_options *view,
                                    const struct hv_style *style, size_t max_frames)
{
    struct hv_explorer *explorer = g_new0(struct hv_explorer, 1);
    explorer->connection = connection;
    explorer->view = HV_OPTIONS_READ(hv_view_options, view);
    explorer->view.size = sizeof explorer->view;
    explorer->roots = g_array_new(false, false, sizeof(struct hv_explorer_root));
    explorer->history = hv_history_new(style, max_frames);
    explorer->identities = hv_identities_new();
    explorer->version = 1;
    return explorer;
}

void hv_explorer_free(struct hv_explorer *explorer)
{
    if (!explorer)
        return;
    hv_explorer_reset(explorer);
    hv_identities_free(explorer->identities);
    g_array_unref(explorer->roots);
    hv_history_free(explorer->history);
    g_free(explorer->forcing);
    g_free(explorer->message);
    g_free(explorer);
}

static void release_root(struct hv_explorer *explorer, struct hv_explorer_root *root)
{
    if (root->name)
        hv_connection_unpin(explorer->connection, root->pin);
    g_free(root->name);
    g_free(root->specifier);
}

void hv_explorer_add_root(struct hv_explorer *explorer, const char *root)
{
    g_array_append_vals(explorer->roots, &(struct hv_explorer_root){g_strdup(root)}, 1);
}

void hv_explorer_add_pin_path(struct hv_explorer *explorer, const char *name, uint64_t pin,
                              const char *path)
{
    struct hv_explorer_root new_root = {
        g_strdup_printf("%s=sp:%" PRIu64 "%s%s", name, pin, path ? "/" : "", path ?: ""),
        g_strdup(name), pin};
    HV_EACH (struct hv_explorer_root, root, explorer->roots) {
        if (g_strcmp0(root->name, name) == 0) {
            release_root(explorer, root);
            *root = new_root;
            return;
        }
    }
    g_array_append_val(explorer->roots, new_root);
}

void hv_explorer_add_pin(struct hv_explorer *explorer, const char *name, uint64_t pin)
{
    hv_explorer_add_pin_path(explorer, name, pin, nullptr);
}

void hv_explorer_remove_pin(struct hv_explorer *explorer, const char *name)
{
    for (unsigned i = explorer->roots->len; i-- > 0;) {
        struct hv_explorer_root *root = &g_array_index(explorer->roots, struct hv_explorer_root, i);
        if (g_strcmp0(root->name, name) == 0) {
            release_root(explorer, root);
            g_array_remove_index(explorer->roots, i);
        }
    }
}

void hv_explorer_move_last_root_first(struct hv_explorer *explorer)
{
    struct hv_explorer_root root =
        g_array_index(explorer->roots, struct hv_explorer_root, explorer->roots->len - 1);
    g_array_set_size(explorer->roots, explorer->roots->len - 1);
    g_array_prepend_val(explorer->roots, root);
}

void hv_explorer_clear(struct hv_explorer *explorer)
{
    HV_EACH (struct hv_explorer_root, root, explorer->roots)
        release_root(explorer, root);
    g_array_set_size(explorer->roots, 0);
    if (explorer->history) /* `eval` takes it before it frees the explorer. */
        explorer->last_cleared_serial = explorer->history->last_serial;
    hv_connection_unpin_all(explorer->connection, g_steal_pointer(&explorer->pins));
}

void hv_explorer_restart_series(struct hv_explorer *explorer)
{
    g_clear_pointer(&explorer->debugger, hv_debugger_free);
    hv_identities_reset(explorer->identities);
    if (explorer->connection)
        hv_connection_unpin_released(explorer->connection, explorer->identities);
}

void hv_explorer_reset(struct hv_explorer *explorer)
{
    hv_explorer_clear(explorer);
    hv_explorer_restart_series(explorer);
}

/* Serials continue, since the page identifies a frame by its serial. */
void hv_explorer_clear_history(struct hv_explorer *explorer, size_t max_frames)
{
    HV_AUTO(hv_history) previous = explorer->history;
    explorer->history = hv_history_new(&previous->style, max_frames);
    explorer->history->last_serial = previous->last_serial;
    explorer->frame_index = 0;
}

void hv_explorer_follow_debugger(struct hv_explorer *explorer)
{
    if (!explorer->debugger)
        explorer->debugger = hv_debugger_new(explorer->connection);
}

bool hv_explorer_has_content(const struct hv_explorer *explorer)
{
    return explorer->roots->len ||
           (explorer->debugger && hv_debugger_is_stopped(explorer->debugger));
}

static const struct hv_history_frame *get_newest_frame(const struct hv_explorer *explorer)
{
    size_t count = hv_history_count(explorer->history);
    return count ? hv_history_get_frame(explorer->history, count - 1) : nullptr;
}

const struct hv_history_frame *hv_explorer_get_frame(const struct hv_explorer *explorer)
{
    return get_newest_frame(explorer)
               ? hv_history_get_frame(explorer->history, explorer->frame_index)
               : nullptr;
}

bool hv_explorer_select_frame(struct hv_explorer *explorer, size_t index)
{
    if (index >= hv_history_count(explorer->history))
        return false;
    explorer->frame_index = index;
    hv_explorer_set_message(explorer, nullptr);
    return true;
}

static void add_frame(struct hv_explorer *explorer, const char *step, struct hv_view *view,
                      struct hv_diagram *diagram)
{
    hv_history_add(explorer->history, step, view, diagram);
    hv_explorer_select_frame(explorer, hv_history_count(explorer->history) - 1);
}

void hv_explorer_add_diagram(struct hv_explorer *explorer, const char *step,
                             struct hv_diagram *diagram)
{
    add_frame(explorer, step, nullptr, diagram);
}

static struct hv_error *open_view(struct hv_explorer *explorer,
                                  struct hv_view_diff_options diff_options, struct hv_view **out)
{
    g_autoptr(GPtrArray) roots = g_ptr_array_new_null_terminated(1, g_free, true);
    HV_EACH (const struct hv_explorer_root, root, explorer->roots)
        g_ptr_array_add(roots, g_strdup(root->specifier));
    HV_AUTO(hv_call_stack) call_stack =
        explorer->debugger ? hv_debugger_make_call_stack(explorer->debugger, roots) : nullptr;
    diff_options.call_stack = call_stack;
    struct hv_view_options options = explorer->view;
    options.roots = roots->len ? (const char *const *)roots->pdata : nullptr;
    if (!explorer->connection)
        return hv_view_open_next(explorer->heap, &options, &diff_options, out);
    if (!options.roots && !call_stack)
        return nullptr;
    GArray *pins;
    HV_TRY(hv_connection_open_view(explorer->connection, &options, &diff_options, out, &pins));
    hv_connection_unpin_all(explorer->connection, explorer->pins);
    explorer->pins = pins;
    return nullptr;
}

bool hv_explorer_can_expand(const struct hv_explorer *explorer,
                            const struct hv_history_frame *frame)
{
    return frame->view && frame->serial > explorer->last_cleared_serial;
}

static json_t *update_hidden_texts(const struct hv_history_frame *base, const struct hv_view *view,
                                   struct hv_update update)
{
    if (!base || !base->view || !view || !(base->hidden_texts || update.collapse))
        return nullptr;
    return hv_hidden_text_update(base->hidden_texts, base->view, view, update.collapse);
}

struct hv_error *hv_explorer_update(struct hv_explorer *explorer, struct hv_update update)
{
    const struct hv_history_frame *newest = get_newest_frame(explorer);
    const struct hv_view *previous = newest ? newest->view : nullptr;
    const struct hv_history_frame *base = update.reset_expansions ? nullptr : update.base ?: newest;
    struct hv_view_diff_options diff_options = {
        .identities = explorer->keep_names ? explorer->identities : nullptr,
        .previous = base ? base->view : nullptr,
        .expand = update.expand,
        .collapse = update.collapse,
    };
    if (explorer->debugger && !update.keeps_stop)
        HV_TRY(hv_debugger_update(explorer->debugger));
    HV_AUTO(hv_view) view = nullptr;
    HV_TRY(open_view(explorer, diff_options, &view));
    bool is_unchanged = view && previous ? hv_view_equal(view, previous) : view == previous;
    if (update.if_changed && is_unchanged)
        return nullptr;
    json_t *hidden_texts = update_hidden_texts(base, view, update);
    add_frame(explorer, update.step, g_steal_pointer(&view), nullptr);
    hv_history_get_frame(explorer->history, explorer->frame_index)->hidden_texts = hidden_texts;
    return nullptr;
}

struct hv_error *hv_explorer_force(struct hv_explorer *explorer, enum hv_channel channel,
                                   const char *name)
{
    const struct hv_history_frame *frame = hv_explorer_get_frame(explorer);
    if (frame != get_newest_frame(explorer))
        return hv_error_new(HV_USAGE, "the selected frame is not the newest; update first");
    if (!frame || !frame->view || !explorer->pins)
        return hv_error_new(HV_USAGE, "nothing is shown; view an expression first");
    const GArray *thunks = hv_view_get_thunks(frame->view);
    for (unsigned i = 0; i < thunks->len; i++) {
        const struct hv_view_thunk *thunk = &g_array_index(thunks, struct hv_view_thunk, i);
        uint64_t *pin = &g_array_index(explorer->pins, uint64_t, i);
        if (strcmp(thunk->name, name) != 0)
            continue;
        if (thunk->running || !*pin)
            return hv_error_new(HV_USAGE, "%s is already under evaluation", name);
        hv_connection_send(explorer->connection, channel, "!%" PRIu64, *pin);
        *pin = 0;
        return nullptr;
    }
    if (!thunks->len)
        return hv_error_new(HV_USAGE, "no thunk is shown");
    return hv_error_new(HV_USAGE, "no thunk is shown as '%s'; the first is %s", name,
                        g_array_index(thunks, struct hv_view_thunk, 0).name);
}

char *hv_explorer_format_exception(const char *name, const char *outcome)
{
    if (!g_str_has_prefix(outcome, "! "))
        return nullptr;
    g_autofree char *exception = hv_text_make_printable(outcome + 2, true);
    if (strcmp(exception, "user interrupt") == 0 || strcmp(exception, "thread killed") == 0)
        return g_strdup_printf("%s was interrupted", name);
    return g_strdup_printf("%s threw an exception: %s", name, g_strchomp(exception));
}

void hv_explorer_set_message(struct hv_explorer *explorer, const char *message)
{
    g_free(explorer->message);
    explorer->message = g_strdup(message);
    explorer->version++;
}

struct hv_error *hv_explorer_export(struct hv_explorer *explorer, enum hv_format format, FILE *out)
{
    if (!get_newest_frame(explorer))
        return hv_error_new(HV_USAGE, "there is nothing to export; view an expression first");
    if (format == HV_FORMAT_HTML)
        return hv_history_write_all(explorer->history, format, out);
    return hv_history_write_alone(explorer->history, explorer->frame_index, format, out);
}
