#include "session/history.h"

#include "base/text_format.h"
#include "render/figure/passes.h"
#include "render/figure/series.h"
#include "render/output_format.h"
#include "render/page/page.h"
#include "session/hidden_text.h"

static void free_frame(void *data)
{
    struct hv_history_frame *frame = data;
    g_free(frame->step);
    hv_view_close(frame->view);
    if (frame->diagram)
        hv_diagram_free(frame->diagram);
    json_decref(frame->hidden_texts);
    json_decref(frame->json);
    g_free(frame);
}

struct hv_history *hv_history_new(const struct hv_style *style, size_t capacity)
{
    struct hv_history *history = g_new0(struct hv_history, 1);
    history->style = HV_OPTIONS_READ(hv_style, style);
    history->style.size = sizeof history->style;
    history->capacity = capacity;
    history->frames = g_ptr_array_new_with_free_func(free_frame);
    return history;
}

void hv_history_free(struct hv_history *history)
{
    if (!history)
        return;
    hv_series_free(history->last_layout);
    hv_series_free(history->series);
    g_ptr_array_unref(history->frames);
    g_free(history);
}

void hv_history_add(struct hv_history *history, const char *step, struct hv_view *view,
                    struct hv_diagram *diagram)
{
    if (!view && !diagram) {
        diagram = hv_diagram_new();
        diagram->text = "";
    }
    struct hv_history_frame frame = {++history->last_serial, hv_text_make_printable(step, false),
                                     view, diagram};
    g_clear_pointer(&history->series, hv_series_free);
    if (history->frames->len == history->capacity)
        g_ptr_array_remove_index(history->frames, 0);
    g_ptr_array_add(history->frames, g_memdup2(&frame, sizeof frame));
}

size_t hv_history_count(const struct hv_history *history)
{
    return history->frames->len;
}

const struct hv_view *hv_history_view(const struct hv_history *history, size_t index)
{
    return hv_history_get_frame(history, index)->view;
}

static const struct hv_diagram *get_diagram(const struct hv_history_frame *frame)
{
    return frame->view ? hv_view_diagram(frame->view) : frame->diagram;
}

static void write_text(const struct hv_history_frame *frame, FILE *out)
{
    if (frame->view)
        hv_view_write_text(frame->view, out);
    else
        fputs(frame->diagram->text, out);
}

static struct hv_error *ensure_layout(struct hv_history *history,
                                      const struct hv_history_frame *frame)
{
    if (history->last_layout_serial == frame->serial)
        return nullptr;
    const struct hv_diagram *diagram = get_diagram(frame);
    struct hv_series_request request = {
        .diagrams = &diagram,
        .frame_count = 1,
        .style = &history->style,
        .previous = history->last_layout ? hv_series_get_scene(history->last_layout, 0) : nullptr,
    };
    struct hv_series *layout;
    HV_TRY(hv_series_new(&request, &layout));
    hv_series_free(history->last_layout);
    history->last_layout = layout;
    history->last_layout_serial = frame->serial;
    return nullptr;
}

/* Sets `*out` to a new array of the diagrams of all frames, if `style` is valid for them. */
static struct hv_error *list_diagrams(const struct hv_history *history,
                                      const struct hv_style *style, const struct hv_diagram ***out)
{
    size_t count = hv_history_count(history);
    if (!count || !get_diagram(hv_history_get_frame(history, 0)))
        return hv_error_new(HV_USAGE, "these frames have no diagram, so only text can be written");
    g_autofree const struct hv_diagram **diagrams = g_new(const struct hv_diagram *, count);
    for (size_t i = 0; i < count; i++)
        diagrams[i] = get_diagram(hv_history_get_frame(history, i));
    HV_TRY(hv_style_check_matches(style, diagrams, count));
    *out = g_steal_pointer(&diagrams);
    return nullptr;
}

static json_t *encode_strings(const char *const *strings)
{
    json_t *array = json_array();
    for (; strings && *strings; strings++)
        json_array_append_new(array, json_string(*strings));
    return array;
}

static json_t *encode_thunk_names(const struct hv_view *view)
{
    json_t *names = json_array();
    if (view)
        HV_EACH (struct hv_view_thunk, thunk, hv_view_get_thunks(view))
            if (!thunk->running)
                json_array_append_new(names, json_string(thunk->name));
    return names;
}

struct hv_error *hv_history_get_json(struct hv_history *history, size_t index, json_t **out)
{
    struct hv_history_frame *frame = hv_history_get_frame(history, index);
    if (!frame->json) {
        HV_TRY(ensure_layout(history, frame));
        const struct hv_view *view = frame->view;
        frame->json = hv_scene_to_json(hv_series_get_scene(history->last_layout, 0));
        json_object_update_new(frame->json,
                               json_pack("{sI ss so so}", "serial", (json_int_t)frame->serial,
                                         "step", frame->step, "notes",
                                         encode_strings(view ? hv_view_notes(view) : nullptr),
                                         "thunks", encode_thunk_names(view)));
        if (frame->hidden_texts)
            json_object_set_new(frame->json, "hiddenTexts",
                                hv_hidden_text_index_by_identity(frame->hidden_texts, view));
    }
    *out = frame->json;
    return nullptr;
}

static struct hv_error *write_page(struct hv_history *history, size_t first, size_t end, FILE *out)
{
    json_auto_t *frames = json_array();
    for (size_t i = first; i < end; i++) {
        json_t *frame;
        HV_TRY(hv_history_get_json(history, i, &frame));
        json_array_append(frames, frame);
    }
    hv_page_write_frames(frames, out);
    return nullptr;
}

static bool is_painted(enum hv_format format)
{
    return format == HV_FORMAT_SVG || format == HV_FORMAT_PNG || format == HV_FORMAT_PDF ||
           format == HV_FORMAT_PS;
}

struct hv_error *hv_history_write_alone(struct hv_history *history, size_t index,
                                        enum hv_format format, FILE *out)
{
    const struct hv_history_frame *frame = hv_history_get_frame(history, index);
    if (format == HV_FORMAT_TEXT) {
        write_text(frame, out);
        return nullptr;
    }
    g_autofree const struct hv_diagram **diagrams = nullptr;
    HV_TRY(list_diagrams(history, &history->style, &diagrams));
    if (format == HV_FORMAT_HTML)
        return write_page(history, index, index + 1, out);
    if (!is_painted(format))
        return hv_diagram_write_frame(diagrams[index], &history->style, format, out);
    HV_TRY(ensure_layout(history, frame));
    return hv_series_write(history->last_layout, 0, 1, format, out);
}

struct hv_error *hv_history_write(struct hv_history *history, size_t index, enum hv_format format,
                                  FILE *out)
{
    if (!is_painted(format))
        return hv_history_write_alone(history, index, format, out);
    if (!history->series) {
        g_autofree const struct hv_diagram **diagrams = nullptr;
        HV_TRY(list_diagrams(history, &history->style, &diagrams));
        HV_TRY(
            hv_series_new(&(struct hv_series_request){diagrams, nullptr, hv_history_count(history),
                                                      &history->style},
                          &history->series));
    }
    return hv_series_write(history->series, index, 1, format, out);
}

struct hv_error *hv_history_write_animation(const struct hv_history *history,
                                            const struct hv_style *style, enum hv_format format,
                                            FILE *out)
{
    if (format != HV_FORMAT_SVG && format != HV_FORMAT_PDF)
        return hv_error_new(HV_USAGE,
                            "only SVG, PDF, HTML and text support several frames in one file");
    size_t count = hv_history_count(history);
    g_autofree const struct hv_diagram **diagrams = nullptr;
    HV_TRY(list_diagrams(history, style, &diagrams));
    g_autofree const char **steps = g_new(const char *, count);
    for (size_t i = 0; i < count; i++)
        steps[i] = hv_history_get_frame(history, i)->step;
    HV_AUTO(hv_series) series = nullptr;
    HV_TRY(hv_series_new(&(struct hv_series_request){diagrams, steps, count, style}, &series));
    return hv_series_write(series, 0, count, format, out);
}

struct hv_error *hv_history_write_all(struct hv_history *history, enum hv_format format, FILE *out)
{
    size_t count = hv_history_count(history);
    if (format == HV_FORMAT_HTML) {
        g_autofree const struct hv_diagram **diagrams = nullptr;
        HV_TRY(list_diagrams(history, &history->style, &diagrams));
        return write_page(history, 0, count, out);
    }
    if (format != HV_FORMAT_TEXT)
        return hv_history_write_animation(history, &history->style, format, out);
    for (size_t i = 0; i < count; i++) {
        const struct hv_history_frame *frame = hv_history_get_frame(history, i);
        fprintf(out, "-- %s\n", frame->step);
        write_text(frame, out);
    }
    return nullptr;
}
