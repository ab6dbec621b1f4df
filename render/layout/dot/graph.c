#include "render/layout/dot/graph.h"

#include <gvplugin.h>

extern gvplugin_library_t gvplugin_dot_layout_LTX_library;

static GVC_t *context;

void hv_layout_exit_with_error(const char *message)
{
    fprintf(stderr, "%s\n", message);
    _exit(EXIT_FAILURE);
}

void hv_dot_init(void)
{
    /* With dot linked in, Graphviz loads no plugins, and so no second copy of Pango. */
    static const lt_symlist_t plugins[] = {
        {"gvplugin_dot_layout_LTX_library", &gvplugin_dot_layout_LTX_library}, {}};
    /* This program links cgraph itself, so it needs no shared object for the table. */
    static const struct hv_cgraph_backend cgraph = HV_BACKEND_INITIALIZER(HV_CGRAPH_FUNCTIONS);
    hv_cgraph = &cgraph;
    context = gvContextPlugins(plugins, false);
}

Agraph_t *hv_dot_create_graph(void)
{
    Agraph_t *graph = agopen((char *)"heap", Agdirected, nullptr);
    hv_graphviz_set_default(graph, AGRAPH, "splines", "none");
    hv_graphviz_set_default(graph, AGRAPH, "newrank", "true"); /* The old ranking is quadratic. */
    hv_graphviz_set_default(graph, AGNODE, "shape", "box");
    hv_graphviz_set_default(graph, AGNODE, "label", "");
    hv_graphviz_set_default(graph, AGNODE, "fixedsize", "true");
    hv_graphviz_set_default(graph, AGNODE, "margin", "0");
    return graph;
}

Agedge_t *hv_dot_create_edge(Agraph_t *graph, const struct hv_layered_graph *layers, uint32_t tail,
                             uint32_t head)
{
    return agedge(graph, hv_layered_graph_get_vertex(layers, tail)->agnode,
                  hv_layered_graph_get_vertex(layers, head)->agnode, nullptr, true);
}

void hv_dot_run(Agraph_t *graph)
{
    agreseterrors();
    if (gvLayout(context, graph, "dot") != 0 || agerrors() > AGWARN)
        hv_layout_exit_with_error("gvLayout failed");
}

void hv_dot_close_graph(Agraph_t *graph)
{
    gvFreeLayout(context, graph);
    agclose(graph);
}
