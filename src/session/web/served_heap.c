#include "session/web/served_heap.h"

#include "render/formats/diagram_json.h"

static constexpr size_t PAGE_ROW_COUNT = 100;
/** Idle work takes every core, so it waits for a browser on this machine to paint each page. */
static constexpr int64_t IDLE_DELAY_US = 150000;

/* The empty frame gives the page the colours of the style. */
static void clear_picture(struct hv_explorer *explorer)
{
    hv_explorer_clear(explorer);
    explorer->heap = nullptr;
    hv_explorer_add_diagram(explorer, "", nullptr);
}

struct hv_error *hv_served_heap_open(const struct hv_server_options *options,
                                     struct hv_served_heap **out)
{
    HV_AUTO(hv_served_heap) served = g_new0(struct hv_served_heap, 1);
    served->explorer = hv_explorer_new(nullptr, options->view, options->style, 1);
    served->explorer->keep_names = true;
    HV_TRY(hv_browser_open(options->heap, served->explorer->view.roots, &served->browser));
    hv_served_heap_poll(served);
    *out = g_steal_pointer(&served);
    return nullptr;
}

void hv_served_heap_close(struct hv_served_heap *served)
{
    if (!served)
        return;
    hv_explorer_free(served->explorer);
    hv_browser_close(served->browser);
    g_free(served);
}

static int get_percent(const struct hv_browser_status *status)
{
    if (!status->stage)
        return (int)(100 * status->idle_progress);
    return status->fraction < 0 ? -1 : (int)(100 * status->fraction);
}

void hv_served_heap_poll(struct hv_served_heap *served)
{
    struct hv_browser_status before = served->status;
    struct hv_browser_status now = served->status = hv_browser_poll_status(served->browser);
    if (now.capture_serial != before.capture_serial)
        clear_picture(served->explorer);
    if (now.update_error)
        hv_explorer_set_message(served->explorer, now.update_error);
    if (now.version != before.version || now.has_exited != before.has_exited ||
        now.stage != before.stage || get_percent(&now) != get_percent(&before))
        served->explorer->version++;
}

int hv_served_heap_get_idle_delay_ms(const struct hv_served_heap *served)
{
    int64_t delay_us = served->last_page_time_us + IDLE_DELAY_US - g_get_monotonic_time();
    return (int)(MAX(delay_us, 0) / G_TIME_SPAN_MILLISECOND);
}

struct hv_error *hv_served_heap_update(struct hv_served_heap *served)
{
    HV_TRY(hv_browser_start_update(served->browser));
    hv_served_heap_poll(served);
    return nullptr;
}

struct hv_error *hv_served_heap_draw(struct hv_served_heap *served, const char *location)
{
    struct hv_explorer *explorer = served->explorer;
    HV_AUTO(hv_browser_picture) picture = nullptr;
    HV_TRY(hv_browser_get_picture(served->browser, location, &picture));
    explorer->heap = picture->heap;
    hv_explorer_clear(explorer);
    if (picture->diagram) {
        hv_explorer_add_diagram(explorer, picture->title, g_steal_pointer(&picture->diagram));
        return nullptr;
    }
    for (char **root = picture->roots; root && *root; root++)
        hv_explorer_add_root(explorer, *root);
    return hv_explorer_update(explorer,
                              (struct hv_update){picture->title, .reset_expansions = true});
}

/* JSON */

static json_t *encode_links(const struct hv_browser_link *links)
{
    json_t *array = json_array();
    for (; links->label; links++)
        json_array_append_new(
            array, json_pack("{ss ss}", "label", links->label, "location", links->location));
    return array;
}

json_t *hv_served_heap_encode_status(const struct hv_served_heap *served)
{
    const struct hv_browser_status *status = &served->status;
    return json_pack(
        "{ss? ss ss? sb sb sb sb ss? si sI so}", "program", status->program, "source",
        status->source, "captureTime", status->capture_time, "canUpdate", status->can_update,
        "canCancel", status->can_cancel, "hasExited", status->has_exited, "hasNamedRoots",
        status->has_named_roots, "stage", status->stage, "percent", get_percent(status), "version",
        (json_int_t)status->version, "tabs", encode_links(hv_browser_get_tabs(served->browser)));
}

static json_t *encode_strings(const char *const *strings, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_string(strings[i]));
    return array;
}

static json_t *encode_page(const struct hv_browser_page *page)
{
    json_t *columns = json_array(), *rows = json_array();
    HV_EACH (const struct hv_column, column, page->columns)
        json_array_append_new(columns, json_pack("{ss sb}", "name", column->name, "isNumeric",
                                                 hv_value_is_numeric(column->type)));
    HV_EACH (const struct hv_browser_row, row, page->rows)
        json_array_append_new(
            rows, json_pack("{ss so si sb sb sb sf so ss?}", "id", row->id, "cells",
                            encode_strings(row->cells, page->columns->len), "depth", row->depth,
                            "isHeading", row->is_heading, "isExpandable", row->is_expandable,
                            "isExpanded", row->is_expanded, "share", row->share, "links",
                            encode_links(row->links), "picture", row->picture));
    return json_pack("{ss so so sI sI sI sI so so ss? sf sb}", "title", page->title, "columns",
                     columns, "rows", rows, "offset", (json_int_t)page->offset, "pageSize",
                     (json_int_t)PAGE_ROW_COUNT, "matchCount", (json_int_t)page->match_count,
                     "totalCount", (json_int_t)page->total_count, "notes",
                     encode_strings((const char *const *)page->notes->pdata, page->notes->len),
                     "links", encode_links(page->links), "picture", page->picture, "progress",
                     page->progress, "isPending", page->is_pending);
}

static struct hv_error *parse_state(const GString *request, struct hv_browser_state **out)
{
    json_auto_t *json = json_loadb(request->str, request->len, 0, nullptr);
    const char *location, *filter = nullptr, *sort_column = nullptr, *selected_id = nullptr;
    int is_descending = false, follows_selection = false;
    json_int_t offset = 0;
    json_t *expansions = nullptr;
    if (json_unpack(json, "{ss s?s s?s s?b s?I s?o s?s s?b}", "location", &location, "filter",
                    &filter, "sortColumn", &sort_column, "isDescending", &is_descending, "offset",
                    &offset, "expansions", &expansions, "selectedId", &selected_id,
                    "followsSelection", &follows_selection) != 0 ||
        offset < 0)
        return hv_error_new(HV_USAGE, "the request is malformed");
    struct hv_browser_state *state = *out = hv_browser_state_new(location);
    state->filter = g_strdup(filter);
    state->sort_column = g_strdup(sort_column);
    state->is_descending = is_descending;
    state->offset = offset;
    state->selected_id = g_strdup(selected_id);
    state->follows_selection = follows_selection;
    const char *row_id;
    json_t *is_expanded;
    json_object_foreach(expansions, row_id, is_expanded)
        hv_browser_state_set_expanded(state, row_id, json_is_true(is_expanded));
    return nullptr;
}

struct hv_error *hv_served_heap_write_page(struct hv_served_heap *served, const GString *request,
                                           FILE *out)
{
    HV_AUTO(hv_browser_state) state = nullptr;
    HV_TRY(parse_state(request, &state));
    HV_AUTO(hv_browser_page) page = nullptr;
    HV_AUTO(hv_error) error = hv_browser_read_page(served->browser, state, PAGE_ROW_COUNT, &page);
    served->last_page_time_us = g_get_monotonic_time();
    hv_served_heap_poll(served); /* The read can have requested a background job. */
    if (error)
        return g_steal_pointer(&error);
    json_auto_t *json = encode_page(page);
    json_dumpf(json, out, HV_JSON_FLAGS | JSON_COMPACT);
    return nullptr;
}
