/* The type graph, as a table and as a diagram. */
#include "analysis/common/label.h"
#include "analysis/graph/kind_edges.h"
#include "analysis/selector/parser.h"
#include "base/text_format.h"
#include "model/diagram.h"

#include <heapvis/types.h>

static constexpr size_t DEFAULT_MAX_NODES = 20;
static constexpr size_t MAX_EDGES_PER_NODE = 2;
/** 1/n of the boxes is reserved for small kinds that refer to large ones. */
static constexpr size_t RESERVED_BOX_DIVISOR = 4;

struct graph {
    struct hv_scope *scope;
    const struct hv_kinds *kinds;
    GArray *edges; /**< Largest first. */
};

static void clear_graph(struct graph *graph)
{
    g_clear_pointer(&graph->edges, g_array_unref);
    hv_scope_close(graph->scope);
}

static struct hv_error *build_graph(struct hv_heap *heap, const struct hv_types_options *options,
                                    struct graph *graph)
{
    HV_TRY(hv_scope_open(heap, options->roots, options->where, options->statics, &graph->scope));
    return hv_count_kind_edges(graph->scope, &graph->kinds, &graph->edges);
}

struct hv_error *hv_types(struct hv_heap *heap, const struct hv_types_options *options,
                          struct hv_table **out)
{
    __attribute__((cleanup(clear_graph))) struct graph graph = {};
    HV_TRY(build_graph(heap, &HV_OPTIONS_READ(hv_types_options, options), &graph));
    struct hv_table *table = hv_table_new((const struct hv_column[]){
        {"count", HV_VALUE_COUNT},
        {"bytes", HV_VALUE_BYTES},
        {"example", HV_VALUE_ADDRESS, .detail = true},
        {"from", HV_VALUE_TEXT},
        {"to", HV_VALUE_TEXT},
        {},
    });
    uint64_t pointer_count = 0;
    HV_EACH (struct hv_kind_edge, edge, graph.edges) {
        g_autofree char *example = hv_heap_format_address(heap, edge->counter.example);
        HV_TABLE_ROW(table, {.number = edge->counter.count}, {.number = edge->counter.bytes},
                     {example}, {graph.kinds->kinds[edge->from].key},
                     {graph.kinds->kinds[edge->to].key});
        pointer_count += edge->counter.count;
    }
    hv_table_add_number(table, "pointers", HV_VALUE_COUNT, (int64_t)pointer_count);
    hv_live_report_undecoded(graph.scope->live, table);
    if (!pointer_count)
        hv_table_add_note(table, "No pointer matches.");
    *out = table;
    return nullptr;
}

struct builder {
    const struct graph *graph;
    struct hv_diagram *diagram;
    uint32_t *boxes;         /**< By kind: its box index plus 1, or 0 if it has no box. */
    bool *has_incoming_edge; /**< By kind; loops are ignored. */
    bool *is_drawn;          /**< By edge. */
    GString *text;
    uint64_t pointer_count; /**< The total of the drawn edges. */
};

static uint32_t get_kind_box(struct builder *builder, uint32_t index)
{
    if (builder->boxes[index])
        return builder->boxes[index] - 1;
    const struct hv_kind *kind = &builder->graph->kinds->kinds[index];
    g_autofree char *count = hv_format_count((int64_t)kind->heap.count);
    g_autofree char *bytes = hv_format_bytes((int64_t)kind->heap.bytes);
    g_autofree char *detail =
        kind->heap.count ? g_strdup_printf("%s in %s", count, bytes) : g_strdup("static");
    const struct hv_info *info = kind->info;
    uint32_t box = hv_diagram_add_box(
        builder->diagram,
        (struct hv_box){hv_info_get_box_kind(info),
                        .constructor = info->key ? info->record.constructor : nullptr,
                        .module = info->module});
    hv_diagram_add_cell(builder->diagram, (struct hv_cell){HV_CELL_HEAD, kind->key, detail});
    builder->boxes[index] = box + 1;
    return box;
}

/* Draws an edge, unless it is already drawn or would exceed the limits. */
static void draw_edge(struct builder *builder, unsigned index, size_t max_nodes)
{
    const struct hv_kind_edge *edge =
        &g_array_index(builder->graph->edges, struct hv_kind_edge, index);
    const struct hv_kind *kinds = builder->graph->kinds->kinds;
    struct hv_diagram *diagram = builder->diagram;
    bool is_loop = edge->from == edge->to;
    size_t new_box_count = !builder->boxes[edge->from] + (!is_loop && !builder->boxes[edge->to]);
    if (builder->is_drawn[index] || diagram->boxes->len + new_box_count > max_nodes ||
        diagram->edges->len / MAX_EDGES_PER_NODE >= max_nodes)
        return;
    g_autofree char *count = hv_format_count((int64_t)edge->counter.count);
    uint32_t from = get_kind_box(builder, edge->from), to = get_kind_box(builder, edge->to);
    hv_diagram_add_edge(diagram, (struct hv_diagram_edge){from, to, HV_NO_CELL, count});
    g_string_append_printf(builder->text, "%s -> %s: %s\n", kinds[edge->from].key,
                           kinds[edge->to].key, count);
    builder->is_drawn[index] = true;
    builder->has_incoming_edge[edge->to] |= !is_loop;
    builder->pointer_count += edge->counter.count;
}

static void draw_largest_edges(struct builder *builder, size_t max_nodes)
{
    for (unsigned i = 0; i < builder->graph->edges->len; i++)
        draw_edge(builder, i, max_nodes);
}

/* The single pointer from a record to a chain of a million thunks has a negligible size. So each
 * box without an incoming edge, in order, gets the largest edge that leads to its kind. */
static void draw_incoming_edges(struct builder *builder, size_t max_nodes)
{
    const GArray *edges = builder->graph->edges;
    for (uint32_t box = 0; box < builder->diagram->boxes->len; box++) {
        for (unsigned i = 0; i < edges->len; i++) {
            const struct hv_kind_edge *edge = &g_array_index(edges, struct hv_kind_edge, i);
            if (builder->boxes[edge->to] == box + 1 && edge->from != edge->to &&
                !builder->has_incoming_edge[edge->to])
                draw_edge(builder, i, max_nodes);
        }
    }
}

static void set_caption(struct hv_diagram *diagram, const GArray *edges,
                        uint64_t drawn_pointer_count)
{
    uint64_t pointer_count = 0;
    HV_EACH (struct hv_kind_edge, edge, edges)
        pointer_count += edge->counter.count;
    g_autofree char *omitted_edges = hv_format_count(edges->len - diagram->edges->len);
    g_autofree char *omitted_pointers =
        hv_format_count((int64_t)(pointer_count - drawn_pointer_count));
    g_autofree char *total = hv_format_count((int64_t)pointer_count);
    g_autofree char *text =
        g_strdup_printf("Arrows count pointers. Left out: %s arrows, with %s of the %s pointers.",
                        omitted_edges, omitted_pointers, total);
    if (!pointer_count || drawn_pointer_count < pointer_count)
        diagram->caption =
            hv_diagram_copy_string(diagram, pointer_count ? text : "No pointer matches.");
}

static void draw_graph(const struct graph *graph, size_t max_nodes, struct hv_diagram *diagram)
{
    g_autofree uint32_t *boxes = g_new0(uint32_t, graph->kinds->count + 1);
    g_autofree bool *has_incoming_edge = g_new0(bool, graph->kinds->count + 1);
    g_autofree bool *is_drawn = g_new0(bool, graph->edges->len + 1);
    g_autoptr(GString) text = g_string_new(nullptr);
    struct builder builder = {graph, diagram, boxes, has_incoming_edge, is_drawn, text};
    draw_largest_edges(&builder, max_nodes - max_nodes / RESERVED_BOX_DIVISOR);
    draw_incoming_edges(&builder, max_nodes);
    draw_largest_edges(&builder, max_nodes);
    g_autofree char *printable = hv_text_make_printable(text->str, true);
    diagram->text = g_string_chunk_insert(diagram->strings, printable);
    set_caption(diagram, graph->edges, builder.pointer_count);
}

struct hv_error *hv_types_diagram(struct hv_heap *heap, const struct hv_types_options *options,
                                  struct hv_diagram **out)
{
    struct hv_types_options arguments = HV_OPTIONS_READ(hv_types_options, options);
    __attribute__((cleanup(clear_graph))) struct graph graph = {};
    HV_TRY(build_graph(heap, &arguments, &graph));
    *out = hv_diagram_new();
    (*out)->title = "What points at what";
    draw_graph(&graph, arguments.max_nodes ? arguments.max_nodes : DEFAULT_MAX_NODES, *out);
    return nullptr;
}
