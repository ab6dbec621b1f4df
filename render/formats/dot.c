/* All text goes into HTML labels, where escaping is that of XML. */
#include "render/formats/dot.h"

#include "render/canvas/text_shaping.h"
#include "render/formats/graphviz.h"
#include "render/scene/box_rows.h"
#include "render/scene/direction.h"
#include "render/theme.h"

/* dot's lexer accepts at most 16 KB between two tags, and a line should not span the page. */
static constexpr int MAX_LINE_CHARACTERS = 80;
static constexpr int SMALL_FONT_POINTS = 11;

static const char LEFT_ALIGNED[] = " ALIGN=\"LEFT\" BALIGN=\"LEFT\"";

struct writer {
    const struct hv_diagram *diagram;
    const struct hv_style *style;
    const struct hv_palette *palette;
    Agraph_t *graph;
};

/* Even in HTML labels, dot expands backslash escapes, such as the one for the node's name. */
static void append_line(GString *html, const char *line, size_t length)
{
    g_autofree char *escaped = g_markup_escape_text(line, (gssize)length);
    g_autoptr(GString) text = g_string_new(*escaped ? escaped : " ");
    g_string_replace(text, "\\", "\\\\", 0);
    g_string_replace(text, "]", "&#93;", 0); /* dot drops text that is only "]". */
    g_string_append(html, text->str);
}

static void append_text(GString *html, const char *text)
{
    for (const char *line = text;;) {
        const char *end = line;
        for (int count = 0; *end && *end != '\n' && count < MAX_LINE_CHARACTERS; count++)
            end = g_utf8_next_char(end);
        append_line(html, line, (size_t)(end - line));
        if (!*end)
            return;
        g_string_append(html, "<BR/>");
        line = end + (*end == '\n');
    }
}

static void append_small_text(const struct writer *writer, GString *html, const char *text)
{
    g_string_append_printf(html, "<FONT POINT-SIZE=\"%d\" COLOR=\"%s\">", SMALL_FONT_POINTS,
                           hv_colour_format(writer->palette->secondary_text).text);
    append_text(html, text);
    g_string_append(html, "</FONT>");
}

static void append_cell(const struct writer *writer, GString *html, const struct hv_box *box,
                        uint32_t index, uint32_t column_span)
{
    const struct hv_cell *cell = hv_diagram_get_cell(writer->diagram, box, index);
    const char *text = hv_diagram_get_cell_text(writer->diagram, cell);
    g_string_append_printf(html, "<TD PORT=\"p%u\"", index);
    if (column_span > 1)
        g_string_append_printf(html, " COLSPAN=\"%u\"", column_span);
    if (box->layout != HV_BOX_LAYOUT_INLINE) /* An edge starts at the border of its cell. */
        g_string_append(html, cell->kind == HV_CELL_POINTER &&
                                      hv_box_is_last_in_row(writer->diagram, box, index)
                                  ? " ALIGN=\"RIGHT\""
                                  : LEFT_ALIGNED);
    if (cell->highlighted)
        g_string_append_printf(html, " BGCOLOR=\"%s\"",
                               hv_colour_format(writer->palette->highlight).text);
    if (cell->kind == HV_CELL_POINTER || cell->kind == HV_CELL_EMPTY) {
        g_string_append(html, cell->kind == HV_CELL_POINTER ? ">●</TD>" : ">/</TD>");
        return;
    }
    const char *tag = cell->kind == HV_CELL_HEAD        ? "B"
                      : cell->kind == HV_CELL_REFERENCE ? "U"
                                                        : "FONT";
    g_string_append_printf(html, "><%s>", tag);
    append_text(html, text ? text : "");
    g_string_append_printf(html, "</%s>", tag);
    if (cell->detail)
        append_small_text(writer, g_string_append(html, "<BR/>"), cell->detail);
    g_autofree char *annotation = hv_diagram_format_annotation(box, writer->style);
    if (annotation && index == hv_diagram_get_annotation_cell(writer->diagram, box))
        append_small_text(writer, g_string_append(html, "<BR/>"), annotation);
    g_string_append(html, "</TD>");
}

/* A label has a column of its own. */
static uint32_t count_columns(const struct hv_diagram *diagram, const struct hv_box *box)
{
    uint32_t max_count = 0, count = 0;
    for (uint32_t i = 0; i < box->cell_count; i++) {
        count += hv_diagram_get_cell(diagram, box, i)->label ? 2 : 1;
        max_count = MAX(max_count, count);
        if (hv_box_is_last_in_row(diagram, box, i))
            count = 0;
    }
    return max_count;
}

/* The last cell of each row spans the remaining columns. */
static void append_rows(const struct writer *writer, GString *html, const struct hv_box *box)
{
    uint32_t column_count = count_columns(writer->diagram, box), column = 0;
    for (uint32_t i = 0; i < box->cell_count; i++) {
        const char *label = hv_diagram_get_cell(writer->diagram, box, i)->label;
        if (i > 0 && column == 0)
            g_string_append(html, "</TR><TR>");
        if (label) {
            g_string_append_printf(html, "<TD%s><FONT COLOR=\"%s\">", LEFT_ALIGNED,
                                   hv_colour_format(writer->palette->secondary_text).text);
            append_text(html, label);
            g_string_append(html, "</FONT></TD>");
            column++;
        }
        bool is_last = hv_box_is_last_in_row(writer->diagram, box, i);
        append_cell(writer, html, box, i, is_last ? column_count - column : 1);
        column = is_last ? 0 : column + 1;
    }
}

/* From left to right the cells are stacked: dot would draw edges over the text of a row. */
static void append_inline_cells(const struct writer *writer, GString *html,
                                const struct hv_box *box)
{
    for (uint32_t i = 0; i < box->cell_count; i++) {
        if (i > 0 && writer->style->direction == HV_LEFT_TO_RIGHT)
            g_string_append(html, "</TR><TR>");
        append_cell(writer, html, box, i, 1);
    }
}

/* Returns the attributes for the lines between cells. */
static const char *get_rule_attributes(const struct writer *writer, const struct hv_box *box)
{
    if (box->layout == HV_BOX_LAYOUT_TABLE)
        return "ROWS=\"*\" COLUMNS=\"*\"";
    bool has_rows =
        box->layout == HV_BOX_LAYOUT_RECORD || writer->style->direction == HV_LEFT_TO_RIGHT;
    return has_rows ? "ROWS=\"*\"" : "COLUMNS=\"*\"";
}

static void append_table(const struct writer *writer, GString *html, const struct hv_box *box)
{
    const struct hv_box_style *box_style = hv_box_kind_get_style(box->kind);
    g_string_append(html, "<TABLE CELLBORDER=\"0\" CELLSPACING=\"0\" CELLPADDING=\"5\"");
    if (box->kind == HV_BOX_ROOT) {
        g_string_append(html, " BORDER=\"0\"");
    } else {
        const char *style = box_style->line == HV_LINE_DASHED   ? "ROUNDED,DASHED"
                            : box_style->line == HV_LINE_DOTTED ? "ROUNDED,DOTTED"
                            : box_style->radius > 0             ? "ROUNDED"
                                                                : "SOLID";
        struct hv_box_colours colours =
            hv_palette_get_box_colours(writer->palette, writer->diagram, box);
        g_string_append_printf(
            html, " BORDER=\"%d\" STYLE=\"%s\" COLOR=\"%s\" BGCOLOR=\"%s\" %s",
            box->highlighted                                  ? 4
            : box_style->line_width > 2 || box_style->doubled ? 2
                                                              : 1,
            style,
            hv_colour_format(box->highlighted ? writer->palette->accent : colours.stroke).text,
            hv_colour_format(box->changed ? writer->palette->highlight : colours.fill).text,
            get_rule_attributes(writer, box));
    }
    g_string_append(html, "><TR>");
    if (box->layout == HV_BOX_LAYOUT_INLINE)
        append_inline_cells(writer, html, box);
    else
        append_rows(writer, html, box);
    g_string_append(html, box->cell_count ? "</TR></TABLE>" : "<TD></TD></TR></TABLE>");
}

static Agnode_t *get_node(const struct writer *writer, uint32_t box)
{
    char name[16];
    g_snprintf(name, sizeof name, "n%u", box);
    return hv_cgraph->agnode(writer->graph, name, true);
}

static void set_small_label(const struct writer *writer, void *object, const char *text)
{
    g_autoptr(GString) html = g_string_new(nullptr);
    append_small_text(writer, html, text);
    hv_graphviz_set_html(object, "label", html->str);
}

/* Whether `edge` is the only one of its box, and its target has the same kind and cell count. */
static bool is_chain_edge(const struct hv_diagram *diagram, const struct hv_diagram_edge *edge)
{
    const struct hv_box *from = hv_diagram_get_box(diagram, edge->from);
    const struct hv_box *to = hv_diagram_get_box(diagram, edge->to);
    uint32_t pointer_count = 0;
    for (uint32_t i = 0; i < from->cell_count && pointer_count < 2; i++)
        pointer_count += hv_diagram_get_cell(diagram, from, i)->kind == HV_CELL_POINTER;
    return pointer_count == 1 && from->kind == to->kind && from->cell_count == to->cell_count &&
           to->layout == HV_BOX_LAYOUT_INLINE;
}

static void set_port(Agedge_t *agedge, const char *attribute, uint32_t cell, char compass_point)
{
    char port[16];
    g_snprintf(port, sizeof port, "p%u:%c", cell, compass_point);
    hv_graphviz_set(agedge, attribute, port);
}

static void set_ports(const struct writer *writer, Agedge_t *agedge,
                      const struct hv_diagram_edge *edge, enum hv_edge_type edge_type)
{
    const struct hv_box *from = hv_diagram_get_box(writer->diagram, edge->from);
    if (from->layout != HV_BOX_LAYOUT_INLINE) {
        /* dot cannot route an edge inside a node, so a key's edge leaves on the left. */
        bool is_last = hv_box_is_last_in_row(writer->diagram, from, edge->from_cell);
        bool is_key = from->layout == HV_BOX_LAYOUT_TABLE && !is_last;
        set_port(agedge, "tailport", edge->from_cell, is_last ? 'e' : is_key ? 'w' : 's');
        return;
    }
    const char *sides = writer->style->direction == HV_LEFT_TO_RIGHT ? "ew" : "sn";
    set_port(agedge, "tailport", edge->from_cell, sides[edge_type == HV_EDGE_TYPE_BACKWARD]);
    if (edge_type == HV_EDGE_TYPE_FORWARD && is_chain_edge(writer->diagram, edge))
        set_port(agedge, "headport", edge->from_cell, sides[1]); /* Keeps the chain straight. */
}

static void add_edge(const struct writer *writer, const struct hv_diagram_edge *edge,
                     enum hv_edge_type edge_type)
{
    Agedge_t *agedge = hv_cgraph->agedge(writer->graph, get_node(writer, edge->from),
                                         get_node(writer, edge->to), nullptr, true);
    if (edge->from_cell != HV_NO_CELL)
        set_ports(writer, agedge, edge, edge_type);
    if (edge->dashed)
        hv_graphviz_set(agedge, "style", "dashed");
    if (edge->label)
        set_small_label(writer, agedge, edge->label);
}

static void set_defaults(const struct writer *writer)
{
    Agraph_t *graph = writer->graph;
    const struct hv_palette *palette = writer->palette;
    const char *font = writer->style->font ?: HV_FONT_FAMILY;
    hv_graphviz_set_default(graph, AGRAPH, "rankdir",
                            writer->style->direction == HV_LEFT_TO_RIGHT ? "LR" : "TB");
    hv_graphviz_set_default(graph, AGRAPH, "bgcolor",
                            writer->style->background == HV_BACKGROUND_NONE
                                ? "transparent"
                                : hv_colour_format(palette->background).text);
    hv_graphviz_set_default(graph, AGRAPH, "fontname", font);
    hv_graphviz_set_default(graph, AGRAPH, "pad", "0.2");
    hv_graphviz_set_default(graph, AGNODE, "shape", "plain");
    hv_graphviz_set_default(graph, AGNODE, "fontname", font);
    hv_graphviz_set_default(graph, AGNODE, "fontcolor", hv_colour_format(palette->text).text);
    hv_graphviz_set_default(graph, AGEDGE, "fontname", font);
    hv_graphviz_set_default(graph, AGEDGE, "color", hv_colour_format(palette->line).text);
    hv_graphviz_set_default(graph, AGEDGE, "arrowsize", "0.8");
    if (writer->diagram->caption)
        set_small_label(writer, graph, writer->diagram->caption);
}

struct hv_error *hv_diagram_write_dot(const struct hv_diagram *diagram,
                                      const struct hv_style *style, FILE *out)
{
    HV_TRY(hv_cgraph_load_backend());
    static GMutex cgraph_lock;
    HV_LOCK(&cgraph_lock);
    const Agdesc_t directed = {.directed = 1, .maingraph = 1};
    struct writer writer = {diagram, style, hv_theme_get_palette(style->theme),
                            hv_cgraph->agopen((char *)"heap", directed, nullptr)};
    set_defaults(&writer);
    g_autoptr(GString) html = g_string_new(nullptr);
    for (uint32_t i = 0; i < diagram->boxes->len; i++) {
        append_table(&writer, g_string_truncate(html, 0), hv_diagram_get_box(diagram, i));
        hv_graphviz_set_html(get_node(&writer, i), "label", html->str);
    }
    g_autofree enum hv_edge_type *edge_types = hv_classify_edges(diagram, nullptr);
    for (uint32_t i = 0; i < diagram->edges->len; i++)
        add_edge(&writer, hv_diagram_get_edge(diagram, i), edge_types[i]);
    hv_cgraph->agwrite(writer.graph, out);
    hv_cgraph->agclose(writer.graph);
    return nullptr;
}
