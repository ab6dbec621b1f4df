#include "analysis/graph/forest.h"

struct hv_error *hv_forest_new(uint32_t node_count, uint32_t component_count, unsigned worker_count,
                               struct hv_forest **out)
{
    HV_AUTO(hv_forest) forest = g_new(struct hv_forest, 1);
    *forest = (struct hv_forest){
        .node_count = node_count,
        .component_count = component_count,
        .roots = g_array_new(false, false, sizeof(uint32_t)),
        .worker_count = worker_count,
    };
    HV_TRY(hv_graph_allocate_array(component_count, sizeof *forest->components, worker_count,
                                   &forest->components));
    *out = g_steal_pointer(&forest);
    return nullptr;
}

void hv_forest_free(struct hv_forest *forest)
{
    if (!forest)
        return;
    for (unsigned i = 0; i < forest->worker_count; i++) {
        hv_graph_vector_clear(&forest->streams[i].nodes);
        hv_graph_vector_clear(&forest->streams[i].exits);
    }
    hv_pages_free(forest->components);
    g_array_unref(forest->roots);
    g_free(forest);
}

uint64_t hv_forest_count_exits(const struct hv_forest *forest)
{
    uint64_t exit_count = 0;
    for (unsigned i = 0; i < forest->worker_count; i++)
        exit_count += forest->streams[i].exits.count;
    return exit_count;
}
