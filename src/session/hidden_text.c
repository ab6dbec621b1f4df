#include "session/hidden_text.h"

static char *format_key(uint64_t number)
{
    return g_strdup_printf("%" PRIx64, number);
}

static void append_line(GString *text, const char *line)
{
    if (line)
        g_string_append_printf(text, "%s\n", line);
}

static void append_box_text(GString *text, const struct hv_diagram *diagram,
                            const struct hv_box *box)
{
    append_line(text, box->name);
    append_line(text, box->source);
    for (uint32_t i = 0; i < box->cell_count; i++) {
        const struct hv_cell *cell = hv_diagram_get_cell(diagram, box, i);
        append_line(text, cell->label);
        append_line(text, cell->text);
        append_line(text, cell->detail);
    }
}

/* A collapsed box also loses the small values in its own cells. */
static json_t *collect_hidden_text(const json_t *previous_texts,
                                   const struct hv_view *previous_view, const struct hv_view *view,
                                   uint64_t collapse)
{
    const struct hv_diagram *previous = hv_view_diagram(previous_view),
                            *diagram = hv_view_diagram(view);
    json_auto_t *nested_texts = hv_hidden_text_index_by_identity(previous_texts, previous_view);
    g_autoptr(GHashTable) shown = g_hash_table_new(g_int64_hash, g_int64_equal);
    HV_EACH (struct hv_box, box, diagram->boxes)
        g_hash_table_add(shown, &box->identity);
    g_autoptr(GString) text = g_string_new(nullptr);
    HV_EACH (const struct hv_box, box, previous->boxes) {
        if (box->identity != collapse && g_hash_table_contains(shown, &box->identity))
            continue;
        g_autofree char *key = format_key(box->identity);
        append_box_text(text, previous, box);
        append_line(text, json_string_value(json_object_get(nested_texts, key)));
    }
    return json_string(text->str);
}

json_t *hv_hidden_text_update(json_t *previous_texts, const struct hv_view *previous,
                              const struct hv_view *view, uint64_t collapse)
{
    json_t *texts = previous_texts ? json_copy(previous_texts) : json_object();
    g_autoptr(GArray) boxes = hv_view_list_collapsed_boxes(view);
    HV_EACH (const struct hv_collapsed_box, box, boxes) {
        g_autofree char *key = format_key(box->path_hash);
        if (box->identity == collapse)
            json_object_set_new(texts, key,
                                collect_hidden_text(previous_texts, previous, view, collapse));
    }
    return texts;
}

json_t *hv_hidden_text_index_by_identity(const json_t *texts, const struct hv_view *view)
{
    json_t *indexed_texts = json_object();
    g_autoptr(GArray) boxes = hv_view_list_collapsed_boxes(view);
    HV_EACH (const struct hv_collapsed_box, box, boxes) {
        g_autofree char *path_key = format_key(box->path_hash), *key = format_key(box->identity);
        json_t *text = json_object_get(texts, path_key);
        if (text)
            json_object_set(indexed_texts, key, text);
    }
    return indexed_texts;
}
