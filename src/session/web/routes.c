#include "session/web/routes.h"

#include "render/formats/diagram_json.h"
#include "render/page/page.h"

#include <microhttpd.h>
#include <signal.h>

#define TEXT_TYPE "text/plain; charset=utf-8"
#define JSON_TYPE "application/json"

struct hv_response hv_response_from_text(unsigned status, const char *text)
{
    return (struct hv_response){status, TEXT_TYPE, strdup(text), strlen(text)};
}

void hv_router_shut_down(struct hv_router *router)
{
    router->has_ended = true;
    router->explorer->version++;
}

/* Actions. */

struct action_request {
    const char *action;
    json_int_t frame;   /* The serial of the frame that the page showed. */
    json_int_t index;   /* The frame to select. */
    const char *target; /* A thunk's name, a box's identity or a picture's location. */
};

static struct hv_error *check_frame(const struct hv_explorer *explorer,
                                    const struct action_request *request)
{
    if ((uint64_t)request->frame != explorer->history->last_serial)
        return hv_error_new(HV_USAGE, "this frame is not the newest; select the newest one first");
    return nullptr;
}

static struct hv_error *force_thunk(struct hv_router *router, const struct action_request *request)
{
    struct hv_explorer *explorer = router->explorer;
    if (!explorer->connection)
        return hv_error_new(HV_DENIED, "only a thunk in GHCi can be forced");
    if (explorer->forcing)
        return hv_error_new(HV_USAGE, "%s is still running; stop it first", explorer->forcing);
    HV_TRY(check_frame(explorer, request));
    HV_TRY(hv_explorer_force(explorer, HV_CHANNEL_JOB, request->target));
    explorer->forcing = g_strdup(request->target);
    explorer->version++;
    return nullptr;
}

static struct hv_error *stop_forcing(struct hv_router *router, const struct action_request *)
{
    struct hv_explorer *explorer = router->explorer;
    if (!explorer->forcing || explorer->is_stopping)
        return nullptr;
    hv_connection_send(explorer->connection, HV_CHANNEL_JOB, ".");
    explorer->is_stopping = true;
    explorer->version++;
    return nullptr;
}

/* A loop that never allocates keeps GHCi from running its handler of any other signal. */
static struct hv_error *terminate_ghci(struct hv_router *router, const struct action_request *)
{
    if (!router->explorer->is_stopping)
        return hv_error_new(HV_DENIED,
                            "GHCi can be ended only while a thunk does not respond to Stop");
    int pid = router->explorer->connection->pid;
    return kill(pid, SIGKILL) == 0 ? nullptr : hv_error_errno("cannot kill GHCi, pid %d", pid);
}

/* A frame of `serve` keeps the name of its value. One of GHCi is named after its cause. */
static char *format_step(const struct hv_router *router, const struct action_request *request)
{
    return g_strdup(router->served ? hv_explorer_get_frame(router->explorer)->step
                                   : request->action);
}

static bool shows_values(const struct hv_explorer *explorer)
{
    return hv_explorer_get_frame(explorer) && hv_explorer_get_frame(explorer)->view;
}

static struct hv_error *set_expansion(struct hv_router *router,
                                      const struct action_request *request)
{
    const struct hv_history_frame *frame = hv_explorer_get_frame(router->explorer);
    if (!frame || frame->serial != (uint64_t)request->frame)
        return hv_error_new(HV_USAGE, "another frame has been selected; try again");
    if (!hv_explorer_can_expand(router->explorer, frame))
        return hv_error_new(HV_USAGE, "this frame shows no value that can be read again");
    g_autofree char *step = format_step(router, request);
    struct hv_update update = {step, .base = frame};
    *(strcmp(request->action, "expand") == 0 ? &update.expand : &update.collapse) =
        g_ascii_strtoull(request->target, nullptr, 16);
    return hv_explorer_update(router->explorer, update);
}

static struct hv_error *reset_expansions(struct hv_router *router,
                                         const struct action_request *request)
{
    if (!shows_values(router->explorer))
        return nullptr;
    g_autofree char *step = format_step(router, request);
    return hv_explorer_update(
        router->explorer, (struct hv_update){step, .if_changed = true, .reset_expansions = true});
}

static struct hv_error *update_view(struct hv_router *router, const struct action_request *request)
{
    struct hv_explorer *explorer = router->explorer;
    if (router->served)
        return hv_served_heap_update(router->served);
    HV_TRY(hv_explorer_update(explorer, (struct hv_update){request->action, .if_changed = true}));
    hv_explorer_select_frame(explorer, hv_history_count(explorer->history) - 1);
    return nullptr;
}

static struct hv_error *select_frame(struct hv_router *router, const struct action_request *request)
{
    hv_explorer_select_frame(router->explorer, request->index);
    return nullptr;
}

static struct hv_error *switch_view(struct hv_router *router, const struct action_request *)
{
    router->explorer->as_text = !router->explorer->as_text;
    router->explorer->version++;
    return nullptr;
}

static struct hv_error *draw_picture(struct hv_router *router, const struct action_request *request)
{
    return hv_served_heap_draw(router->served, request->target);
}

static struct hv_error *cancel_work(struct hv_router *router, const struct action_request *)
{
    hv_browser_cancel(router->served->browser);
    return nullptr;
}

static const struct action {
    const char *name;
    struct hv_error *(*run)(struct hv_router *router, const struct action_request *action_request);
    bool needs_served_heap;
} actions[] = {
    {"force", force_thunk},        {"stop", stop_forcing},        {"expand", set_expansion},
    {"collapse", set_expansion},   {"restore", reset_expansions}, {"update", update_view},
    {"go", select_frame},          {"switch", switch_view},       {"draw", draw_picture, true},
    {"terminate", terminate_ghci}, {"cancel", cancel_work, true},
};

static struct hv_error *run_action(struct hv_router *router, const GString *body)
{
    if (router->has_ended)
        return hv_error_new(HV_DENIED, "the server is shutting down");
    json_auto_t *json = json_loadb(body->str, body->len, 0, nullptr);
    struct action_request request = {.target = ""};
    if (json_unpack(json, "{ss s?I s?I s?s !}", "action", &request.action, "frame", &request.frame,
                    "index", &request.index, "target", &request.target) != 0)
        return hv_error_new(HV_USAGE, "the request is malformed");
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++) {
        if (strcmp(actions[i].name, request.action) != 0 ||
            (actions[i].needs_served_heap && !router->served))
            continue;
        if (router->explorer->message)
            hv_explorer_set_message(router->explorer, nullptr);
        return actions[i].run(router, &request);
    }
    return hv_error_new(HV_USAGE, "unknown action '%s'", request.action);
}

/* Resources. */

static void write_state(struct hv_router *router, uint64_t known_frame, FILE *out)
{
    struct hv_explorer *explorer = router->explorer;
    size_t count = hv_history_count(explorer->history);
    json_t *frame = nullptr;
    bool is_new = count && hv_explorer_get_frame(explorer)->serial != known_frame;
    HV_AUTO(hv_error) error =
        is_new ? hv_history_get_json(explorer->history, explorer->frame_index, &frame) : nullptr;
    json_auto_t *state = json_pack(
        "{sI sI sI sb sb ss? ss? sO? so? sb sb sb}", "version", (json_int_t)explorer->version,
        "position", (json_int_t)explorer->frame_index, "count", (json_int_t)count, "asText",
        explorer->as_text, "ghci", explorer->connection != nullptr, "forcing", explorer->forcing,
        "message", error ? hv_error_message(error) : explorer->message, "frame", frame, "browser",
        router->served ? hv_served_heap_encode_status(router->served) : nullptr, "ended",
        router->has_ended, "isStopping", explorer->is_stopping, "canExpand",
        count && hv_explorer_can_expand(explorer, hv_explorer_get_frame(explorer)));
    json_dumpf(state, out, HV_JSON_FLAGS | JSON_COMPACT);
}

static struct hv_error *write_resource(struct hv_router *router, struct hv_request_line request,
                                       const GString *body, FILE *out, const char **type)
{
    const char *name = request.name;
    if (!*name) {
        *type = "text/html; charset=utf-8";
        hv_page_write_frames(nullptr, out);
        return nullptr;
    }
    *type = JSON_TYPE;
    if (strcmp(name, "state") == 0) {
        write_state(router, request.known_frame, out);
        return nullptr;
    }
    if (router->served && strcmp(name, "rows") == 0)
        return hv_served_heap_write_page(router->served, body, out);
    if (!g_str_has_prefix(name, "heap."))
        return hv_error_new(HV_NOT_FOUND, "unknown resource '%s'", name);
    enum hv_format format;
    HV_TRY(hv_format_from_path(name, &format));
    if (router->served && !router->explorer->heap)
        HV_TRY(hv_served_heap_draw(router->served, "overview"));
    *type = "application/octet-stream";
    return hv_explorer_export(router->explorer, format, out);
}

static unsigned get_http_status(const struct hv_error *error)
{
    switch (hv_error_code(error)) {
    case HV_USAGE:
        return MHD_HTTP_BAD_REQUEST;
    case HV_NOT_FOUND:
        return MHD_HTTP_NOT_FOUND;
    case HV_DENIED:
        return MHD_HTTP_FORBIDDEN;
    default:
        return MHD_HTTP_INTERNAL_SERVER_ERROR;
    }
}

struct hv_response hv_router_handle_request(struct hv_router *router,
                                            struct hv_request_line request, const GString *body)
{
    bool is_action = strcmp(request.name, "act") == 0;
    bool has_body = is_action || strcmp(request.name, "rows") == 0;
    if (strcmp(request.method, has_body ? "POST" : "GET") != 0)
        return hv_response_from_text(MHD_HTTP_METHOD_NOT_ALLOWED,
                                     "The method is not allowed for this URL.");
    struct hv_response response = {MHD_HTTP_OK, TEXT_TYPE};
    FILE *out = open_memstream(&response.body, &response.size);
    HV_AUTO(hv_error) error = is_action
                                  ? run_action(router, body)
                                  : write_resource(router, request, body, out, &response.type);
    fclose(out);
    if (!error)
        return response;
    free(response.body);
    return hv_response_from_text(get_http_status(error), hv_error_message(error));
}
