/* The Lengauer-Tarjan algorithm, with one vertex for each component.
 *
 * The parent of a node that is not a head is both its semidominator and its dominator, so only
 * heads need to be processed. Their semidominators can be any nodes, and are kept as tree indices.
 *
 * 1. A depth-first search of the components gives each head and each exit its tree index. The other
 *    cores prefault the tree meanwhile.
 * 2. The nodes of all components are moved to their tree indices, in parallel.
 * 3. The vertices are processed in reverse preorder. The other cores record the tree index of each
 *    node meanwhile, in memory that the forest's nodes have released.
 *
 * Nothing recurses, since Haskell lists can be millions of nodes deep. */
#include "analysis/graph/forest_dominators.h"

#include "base/file_mapping.h"
#include "base/parallel.h"
#include "base/radix_sort.h"

static constexpr size_t COMPONENTS_PER_BATCH = 256;
static constexpr size_t NODES_PER_JOB = 1 << 16;

/** A node, and the vertex of its component. */
struct location {
    uint32_t index, vertex;
};

/** Vertices are numbered in preorder. Vertex 0 is the virtual root. */
struct vertex {
    uint32_t head_index;
    uint32_t ancestor; /* Its depth-first parent, until path compression. */
    /* Until processed: the source of the last exit to it from its `forward_vertex`. */
    uint32_t semi_index, semi_vertex;
    uint32_t label; /* The vertex with the least `semi_index` on the path to `ancestor`. */
    union {
        uint32_t bucket;  /* Until processed: the first vertex whose `semi_vertex` is this one. */
        uint32_t next;    /* Once processed: the next vertex in the same bucket. */
        uint32_t same_as; /* Finally: a vertex with the same dominator; 0 for `semi_index`. */
    };
};

struct search {
    const struct hv_forest *forest;
    const struct hv_monitor *monitor;
    struct vertex *vertices;
    uint64_t *back_edges; /* Into lower vertices: the target in the high half, then the source. */
    size_t back_edge_count;
    uint32_t vertex_count;
    uint32_t node_count; /* The number of tree indices so far. */
    uint32_t *parents;   /* By tree index. */
    uint32_t *shortcuts; /* By tree index: an ancestor in the component; 0 for the parent. */
};

/* It can span two cache lines. */
HV_INLINE void prefetch_component(const struct hv_component *component)
{
    __builtin_prefetch(component);
    __builtin_prefetch(&component->forward_vertex);
}

/* The depth-first search */

/** A component whose exits are being followed. */
struct frame {
    const struct hv_exit *next_exit;
    uint32_t remaining_exit_count;
    uint32_t component, vertex, node_count;
    uint32_t position; /* The number of its nodes that have tree indices. */
};

HV_INLINE struct frame enter_component(struct search *search, struct hv_component *component,
                                       uint32_t parent)
{
    constexpr uint32_t MAX_PREFETCH_COUNT = 8;
    uint32_t exit_count = component->exit_count;
    struct hv_exit *exits = hv_forest_get_exits(search->forest, component);
    for (uint32_t i = 0; i < MIN(exit_count, MAX_PREFETCH_COUNT); i++)
        prefetch_component(&search->forest->components[exits[i].target]);
    uint32_t vertex = component->vertex = search->vertex_count++;
    component->head_index = search->node_count;
    component->forward_vertex = parent;
    search->vertices[vertex] = (struct vertex){search->node_count, parent};
    return (struct frame){exits, exit_count, component - search->forest->components, vertex,
                          component->node_count};
}

HV_INLINE void record_non_tree_edge(struct search *search, uint32_t from,
                                    struct hv_component *target)
{
    if (from < target->vertex)
        target->forward_vertex = from;
    else if (from > target->vertex)
        search->back_edges[search->back_edge_count++] = (uint64_t)target->vertex << 32 | from;
}

/* `stack` has room for a frame for each component. */
static struct hv_error *search_from_root(struct search *shared, uint32_t root, struct frame *stack)
{
    struct search search = *shared; /* A local copy stays in registers. */
    struct hv_component *components = search.forest->components;
    struct frame frame = enter_component(&search, &components[root], 0), *top = stack;
    while (true) {
        if (!frame.remaining_exit_count) {
            search.node_count += frame.node_count - frame.position;
            components[frame.component].end_index = search.node_count;
            if (top == stack)
                break;
            frame = *--top;
            continue;
        }
        const struct hv_exit *exit = frame.next_exit++;
        frame.remaining_exit_count--;
        struct hv_component *target = &components[exit->target];
        if (target->vertex) {
            record_non_tree_edge(&search, frame.vertex, target);
            continue;
        }
        search.node_count += exit->position - frame.position;
        frame.position = exit->position;
        *top++ = frame;
        frame = enter_component(&search, target, frame.vertex);
        HV_TRY(hv_graph_report_progress(search.monitor, "ordering closures", frame.vertex,
                                        search.forest->component_count));
    }
    *shared = search;
    return nullptr;
}

static struct hv_error *search_depth_first(void *data)
{
    struct search *search = data;
    const struct hv_forest *forest = search->forest;
    HV_AUTO_PAGES struct frame *stack = nullptr;
    HV_TRY(hv_graph_allocate_array(forest->component_count, sizeof *stack, 0, &stack));
    HV_EACH (const uint32_t, root, forest->roots) {
        if (forest->components[*root].vertex)
            record_non_tree_edge(search, 0, &forest->components[*root]);
        else
            HV_TRY(search_from_root(search, *root, stack));
    }
    return nullptr;
}

/* Moving the nodes */

struct destination {
    const struct hv_forest *forest;
    struct hv_tree tree;
    struct hv_tree_node *nodes;
    uint32_t *labels;
    struct vertex *vertices;
    uint32_t window_start, window_size; /**< The tree indices of the heads that are being moved. */
    /** By worker: the tree indices of the current node's ancestors, by depth. */
    struct hv_graph_vector paths[HV_MAX_WORKERS];
};

/* Returns the tree index after those of the nodes from `first` to `end`. */
HV_INLINE uint32_t copy_nodes(const struct destination *destination,
                              const struct hv_forest_node *first, const struct hv_forest_node *end,
                              uint32_t index, uint32_t *path)
{
    for (const struct hv_forest_node *node = first; node < end; node++, index++) {
        struct hv_forest_node copy = *node;
        destination->tree.parents[index] = path[copy.depth - 1];
        path[copy.depth] = index;
        destination->nodes[index] = copy.node;
        destination->labels[index] = copy.label;
    }
    return index;
}

HV_INLINE void copy_component(const struct destination *destination,
                              const struct hv_component *component, uint32_t *path)
{
    constexpr size_t PREFETCH_DISTANCE = 16;
    const struct hv_forest_node *nodes =
        destination->forest->streams[component->stream].nodes.items;
    nodes += component->first_node;
    const struct hv_component *components = destination->forest->components;
    struct hv_exit *exits = hv_forest_get_exits(destination->forest, component);
    size_t stream_exit_count = /* From its first one on. */
        destination->forest->streams[component->stream].exits.count - component->first_exit;
    uint32_t index = component->head_index, position = 0;
    for (uint32_t i = 0; i < component->exit_count; i++) {
        if (i + PREFETCH_DISTANCE < stream_exit_count)
            prefetch_component(&components[exits[i + PREFETCH_DISTANCE].target]);
        index = copy_nodes(destination, nodes + position, nodes + exits[i].position, index, path);
        position = exits[i].position;
        const struct hv_component *target = &components[exits[i].target];
        /* The search entered the target through this exit if its head has the next index. */
        index = target->head_index == index ? target->end_index : index;
        exits[i].source_index = path[exits[i].source_depth];
        exits[i].target_index = target->head_index;
        if (target->forward_vertex == component->vertex) {
            destination->vertices[target->vertex].semi_index = exits[i].source_index;
            destination->vertices[target->vertex].semi_vertex = component->vertex;
        }
    }
    copy_nodes(destination, nodes + position, nodes + component->node_count, index, path);
}

static void move_component(void *data, unsigned worker, size_t index)
{
    struct destination *destination = data;
    const struct hv_component *component = &destination->forest->components[index];
    struct hv_graph_vector *path = &destination->paths[worker];
    if (component->head_index - destination->window_start >= destination->window_size)
        return;
    if (!component->vertex) {
        for (uint32_t exit = 0; exit < component->exit_count; exit++)
            hv_forest_get_exits(destination->forest, component)[exit].source_index = 0;
    } else if (hv_graph_vector_reserve(path, component->node_count + 1, sizeof(uint32_t))) {
        copy_component(destination, component, path->items);
    }
}

/* Heads are scattered, so a spilled tree is written one window at a time, which fits in memory. */
static uint32_t get_window_size(const struct destination *destination)
{
    constexpr size_t BYTES_PER_INDEX = 2 * sizeof(uint32_t) + sizeof(struct hv_tree_node);
    uint32_t count = destination->tree.count;
    return hv_file_mappings_exceed_budget()
               ? MIN(count, hv_file_mappings_get_window_bytes() / BYTES_PER_INDEX)
               : count;
}

/* The parent of each head is left for set_head_parents(). */
static struct hv_error *move_nodes(struct hv_forest *forest, const struct hv_monitor *monitor,
                                   struct destination *destination,
                                   const struct hv_task *serial_task)
{
    struct hv_error *error = nullptr;
    destination->window_size = get_window_size(destination);
    for (uint64_t start = 0; !error && start < destination->tree.count;
         start += destination->window_size) {
        destination->window_start = start;
        error = hv_parallel_run(
            &(struct hv_jobs){forest->component_count, move_component, destination,
                              forest->worker_count, monitor, "numbering closures",
                              .batch_size = COMPONENTS_PER_BATCH, start ? nullptr : serial_task});
    }
    for (unsigned i = 0; i < forest->worker_count; i++) {
        error = error ? error : hv_graph_vector_check(&destination->paths[i]);
        hv_graph_vector_clear(&destination->paths[i]);
        hv_graph_vector_clear(&forest->streams[i].nodes);
    }
    return error;
}

/* Semidominators and dominators */

static struct hv_error *sort_back_edges(void *data)
{
    const struct search *search = data;
    HV_AUTO_PAGES uint64_t *scratch = nullptr;
    HV_TRY(hv_graph_allocate_array(search->back_edge_count, sizeof *scratch, 0, &scratch));
    hv_radix_sort(search->back_edges, scratch, search->back_edge_count, 1,
                  (uint64_t)UINT32_MAX << 32);
    return nullptr;
}

HV_INLINE uint32_t select_min_semi(const struct vertex *vertices, uint32_t a, uint32_t b)
{
    return vertices[b].semi_index < vertices[a].semi_index ? b : a;
}

/* EVAL: returns the vertex with the least `semi_index` among `start` and its ancestors that are
 * greater than `limit`. It compresses by path halving, which needs no stack. */
static uint32_t evaluate_path(struct vertex *vertices, uint32_t start, uint32_t limit)
{
    uint32_t label = vertices[start].label;
    for (uint32_t current = start; current > limit; current = vertices[current].ancestor) {
        struct vertex *vertex = &vertices[current];
        if (vertex->ancestor > limit) {
            const struct vertex *ancestor = &vertices[vertex->ancestor];
            vertex->label = select_min_semi(vertices, vertex->label, ancestor->label);
            vertex->ancestor = ancestor->ancestor;
        }
        label = select_min_semi(vertices, label, vertex->label);
    }
    return label;
}

HV_INLINE uint32_t get_shortcut(const struct search *search, uint32_t index)
{
    return search->shortcuts[index] ? search->shortcuts[index] : search->parents[index];
}

/* Returns the nearest ancestor of the node `index` that is less than `limit`, as the head of its
 * component is. Successive limits do not increase, so this too can halve the path. */
static uint32_t find_ancestor_before(const struct search *search, uint32_t index, uint32_t limit)
{
    while (index > limit) {
        uint32_t next = get_shortcut(search, index);
        if (next > limit)
            search->shortcuts[index] = next = get_shortcut(search, next);
        index = next;
    }
    return index;
}

/* Pops the last back edge, and returns its source. Sources are scattered, so this prefetches the
 * vertices of later edges, and then their ancestors. */
HV_INLINE uint32_t pop_back_edge(struct search *search)
{
    constexpr int NEAR_DISTANCE = 8;
    constexpr int FAR_DISTANCE = 2 * NEAR_DISTANCE;
    const uint64_t *edge = &search->back_edges[--search->back_edge_count];
    if (search->back_edge_count >= FAR_DISTANCE) {
        __builtin_prefetch(&search->vertices[(uint32_t)edge[-FAR_DISTANCE]]);
        __builtin_prefetch(
            &search->vertices[search->vertices[(uint32_t)edge[-NEAR_DISTANCE]].ancestor]);
    }
    return (uint32_t)*edge;
}

/** The nodes from which a path leads to a head, in the components of its proper ancestors. One
 *  that precedes the head is its ancestor. One that follows it stands for their common ancestor,
 *  which is the lowest for the last such node. */
struct candidates {
    struct location first, last;
};

HV_INLINE void add_candidate(struct candidates *candidates, struct location location)
{
    if (location.index < candidates->first.index)
        candidates->first = location;
    if (location.index > candidates->last.index)
        candidates->last = location;
}

HV_INLINE struct location find_semidominator(struct search *search, uint32_t current)
{
    struct vertex *vertices = search->vertices;
    const struct vertex *vertex = &vertices[current];
    struct location source = {vertex->semi_index, vertex->semi_vertex};
    struct candidates candidates = {source, source};
    while (search->back_edge_count &&
           search->back_edges[search->back_edge_count - 1] >> 32 == current) {
        uint32_t from = pop_back_edge(search);
        if (!candidates.first.index)
            continue;
        const struct vertex *label = &vertices[evaluate_path(vertices, from, current)];
        if (label->semi_vertex != current)
            add_candidate(&candidates, (struct location){label->semi_index, label->semi_vertex});
    }
    if (candidates.last.index > vertex->head_index &&
        candidates.last.vertex <= candidates.first.vertex)
        add_candidate(&candidates,
                      (struct location){
                          find_ancestor_before(search, candidates.last.index, vertex->head_index),
                          candidates.last.vertex});
    return candidates.first;
}

HV_INLINE void process_vertex(struct search *search, uint32_t current)
{
    struct vertex *vertices = search->vertices, *vertex = &vertices[current];
    for (uint32_t pending = vertex->bucket, next; pending; pending = next) {
        uint32_t label = evaluate_path(vertices, pending, current);
        next = vertices[pending].next;
        vertices[pending].same_as =
            vertices[label].semi_index < vertices[pending].semi_index ? label : 0;
    }
    struct location semi = find_semidominator(search, current);
    vertex->semi_index = semi.index;
    vertex->semi_vertex = semi.vertex;
    vertex->label = current;
    if (G_LIKELY(semi.vertex == vertex->ancestor) || semi.vertex == 0) {
        vertex->same_as = 0;
    } else {
        vertex->next = vertices[semi.vertex].bucket;
        vertices[semi.vertex].bucket = current;
    }
}

static struct hv_error *set_head_parents(void *data)
{
    struct search search = *(const struct search *)data; /* A local copy stays in registers. */
    HV_AUTO_PAGES uint32_t *shortcuts = nullptr;
    HV_TRY(hv_graph_allocate_array(search.node_count, sizeof *shortcuts, 0, &shortcuts));
    search.shortcuts = shortcuts;
    for (uint32_t current = search.vertex_count - 1; current > 0; current--) {
        process_vertex(&search, current);
        HV_TRY(hv_graph_report_progress(search.monitor, "finding dominators",
                                        search.vertex_count - current, search.vertex_count));
    }
    for (uint32_t current = 1; current < search.vertex_count; current++) {
        struct vertex *vertex = &search.vertices[current];
        if (vertex->same_as)
            vertex->semi_index = search.vertices[vertex->same_as].semi_index;
        search.parents[vertex->head_index] = vertex->semi_index;
    }
    return nullptr;
}

static void record_indices(void *data, unsigned, size_t job)
{
    const struct destination *destination = data;
    const struct hv_tree tree = destination->tree;
    const struct hv_tree_node *nodes = destination->nodes;
    uint32_t end = MIN((job + 1) * NODES_PER_JOB, tree.count);
    for (uint32_t index = MAX(job * NODES_PER_JOB, 1); index < end; index++)
        tree.indices[nodes[index].id] = index | HV_GRAPH_FLAG_BIT;
}

struct hv_error *hv_forest_compute_dominators(struct hv_forest *forest,
                                              const struct hv_monitor *monitor,
                                              struct hv_tree **tree, struct hv_tree_node **nodes,
                                              uint32_t **labels)
{
    HV_AUTO_PAGES struct vertex *vertices = nullptr;
    HV_AUTO_PAGES uint64_t *back_edges = nullptr;
    HV_TRY(hv_graph_allocate_array(forest->component_count, sizeof *vertices, forest->worker_count,
                                   &vertices));
    HV_TRY(
        hv_graph_allocate_array(hv_forest_count_exits(forest), sizeof *back_edges, 0, &back_edges));
    struct search search = {forest,     monitor,           vertices,
                            back_edges, .vertex_count = 1, .node_count = 1};
    *tree = g_new0(struct hv_tree, 1);
    const struct hv_graph_array arrays[] = {
        {sizeof *(*tree)->parents, &(*tree)->parents},
        {sizeof **nodes, nodes},
        {sizeof **labels, labels},
        {},
    };
    HV_TRY(hv_graph_allocate_arrays((size_t)forest->node_count + 1, arrays, forest->worker_count,
                                    &(struct hv_task){search_depth_first, &search}));
    (*tree)->count = search.node_count;
    search.parents = (*tree)->parents;
    struct destination destination = {forest, **tree, *nodes, *labels, vertices};
    HV_TRY(move_nodes(forest, monitor, &destination, &(struct hv_task){sort_back_edges, &search}));
    HV_TRY(hv_graph_allocate_array(forest->node_count, sizeof *(*tree)->indices, 0,
                                   &(*tree)->indices));
    destination.tree = **tree;
    return hv_parallel_run(&(struct hv_jobs){
        search.node_count / NODES_PER_JOB + 1, record_indices, &destination, forest->worker_count,
        .serial_task = &(struct hv_task){set_head_parents, &search}});
}
