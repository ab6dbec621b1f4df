#include "render/layout/dot/bands.h"

#include <math.h>

/* A band ends at the narrowest of this many ranks. */
static constexpr uint32_t SEAM_CANDIDATE_COUNT = 16;
/* A band that is this many times as broad as the contents of any rank is a staircase. */
static constexpr int STAIRCASE_BREADTH_RATIO = 2;
/* In a larger graph, dot is not constrained to the order of the cells. */
static constexpr uint32_t MAX_ORDERED_SEGMENT_COUNT = 300;

/* One run of dot. Its first rank is the last rank of the previous band: the seam. */
struct band {
    struct hv_layered_graph *layers;
    const struct hv_band_options *options;
    uint32_t first_rank, last_rank;
    GArray *vertices;    /* Indices. Of the seam, only those with a segment in this band. */
    GArray *segments;    /* struct hv_layout_segment */
    GArray *constraints; /* struct hv_vertex_pair */
    struct band_layout *layout;
};

/* What dot has made of a band. */
struct band_layout {
    bool is_compressed; /* dot minimizes its breadth, at the cost of straight edges. */
    int32_t centres[];  /* By `band_index`. */
};

static struct hv_layout_vertex *get_vertex(const struct band *band, uint32_t index)
{
    return hv_layered_graph_get_vertex(band->layers, index);
}

static bool is_in_seam(const struct band *band, uint32_t index)
{
    return band->first_rank > 0 && get_vertex(band, index)->position.rank == band->first_rank;
}

/* Building the graph of a band. */

static int compare_ints(const void *a, const void *b)
{
    return HV_COMPARE(*(const int *)a, *(const int *)b);
}

static void append_spacer(GString *table, int width)
{
    if (width > 0)
        g_string_append_printf(table, "<TD WIDTH=\"%d\"></TD>", width);
}

/* In Graphviz a port must be a cell of a label. This label has no text, so it needs no font. */
static void set_port_label(const struct hv_layout_vertex *owner)
{
    g_array_sort(owner->ports, compare_ints);
    const int *ports = (const int *)(void *)owner->ports->data;
    int half_breadth = MAX(-ports[0], ports[owner->ports->len - 1]) + 1, offset = -half_breadth;
    g_autoptr(GString) table =
        g_string_new("<TABLE BORDER=\"0\" CELLSPACING=\"0\" CELLPADDING=\"0\" HEIGHT=\"30\"><TR>");
    HV_EACH (int, port, owner->ports) {
        if (*port < offset)
            continue;
        append_spacer(table, *port - 1 - offset);
        g_string_append_printf(table, "<TD WIDTH=\"2\" PORT=\"%d\"></TD>", *port);
        offset = *port + 1;
    }
    append_spacer(table, half_breadth - offset);
    hv_graphviz_set_html(owner->agnode, "label", g_string_append(table, "</TR></TABLE>")->str);
}

static void set_port(Agedge_t *agedge, const char *end, int port, char compass)
{
    char name[16];
    g_snprintf(name, sizeof name, "%d:%c", port, compass);
    if (port)
        hv_graphviz_set(agedge, end, name);
}

/* dot's crossing minimization and network simplex are both superlinear, so larger graphs get fewer
 * iterations. A time limit would make the picture depend on the machine. */
static void limit_iterations(const struct band *band, Agraph_t *graph)
{
    double size = band->vertices->len + band->segments->len;
    hv_graphviz_set_number(graph, "mclimit", fmin(1, 300 / size));
    hv_graphviz_set_number(graph, "nslimit", 2e6 / size / band->vertices->len);
}

/* dot starts each connected component at the first rank, and moves the target of a constraint to
 * a later one. */
static bool needs_pinned_ranks(const struct band *band)
{
    if (band->constraints->len > 0)
        return true;
    if (!band->layers->has_gutter && hv_estimate_band_count(band->layers->rank_count) == 1)
        return false;
    HV_EACH (uint32_t, index, band->vertices)
        if (!get_vertex(band, *index)->has_predecessor &&
            get_vertex(band, *index)->position.rank > band->first_rank)
            return true;
    return false;
}

/* Constrains each vertex to its rank, with a chain of one invisible anchor node per rank. */
static void pin_ranks(const struct band *band, Agraph_t *graph)
{
    g_autoptr(GPtrArray) ranks = g_ptr_array_new();
    Agnode_t *previous_anchor = nullptr;
    HV_EACH (uint32_t, index, band->vertices) {
        const struct hv_layout_vertex *vertex = get_vertex(band, *index);
        while (ranks->len <= vertex->position.rank - band->first_rank) {
            Agraph_t *rank = agsubg(graph, nullptr, true);
            hv_graphviz_set(rank, "rank", "same");
            g_ptr_array_add(ranks, rank);
            Agnode_t *anchor = agnode(rank, nullptr, true);
            if (previous_anchor)
                agedge(graph, previous_anchor, anchor, nullptr, true);
            previous_anchor = anchor;
        }
        agsubnode(ranks->pdata[vertex->position.rank - band->first_rank], vertex->agnode, true);
    }
}

static int compare_segments(const void *left, const void *right)
{
    const struct hv_layout_segment *a = left, *b = right;
    return a->tail != b->tail ? HV_COMPARE(a->tail, b->tail)
                              : HV_COMPARE(a->tail_port, b->tail_port);
}

static Agraph_t *create_band_graph(const struct band *band)
{
    Agraph_t *graph = hv_dot_create_graph();
    hv_graphviz_set_number(graph, "nodesep", (double)HV_LAYOUT_SPACING / POINTS_PER_INCH);
    limit_iterations(band, graph);
    if (band->layout->is_compressed) {
        hv_graphviz_set(graph, "ratio", "compress");
        hv_graphviz_set(graph, "size", "0.1,0.1");
    }
    if (band->options->keeps_cell_order &&
        band->layers->segments->len <= MAX_ORDERED_SEGMENT_COUNT) {
        hv_graphviz_set(graph, "ordering", "out");
        g_array_sort(band->segments, compare_segments);
    }
    int pixels_per_point = band->layers->pixels_per_point;
    HV_EACH (uint32_t, index, band->vertices) {
        struct hv_layout_vertex *vertex = get_vertex(band, *index);
        vertex->agnode = agnode(graph, nullptr, true);
        int points = (vertex->node.breadth + pixels_per_point - 1) / pixels_per_point;
        hv_graphviz_set_number(vertex->agnode, "width", MAX(points, 2) / (double)POINTS_PER_INCH);
        if (vertex->ports)
            set_port_label(vertex);
    }
    HV_EACH (struct hv_layout_segment, segment, band->segments) {
        Agedge_t *agedge = hv_dot_create_edge(graph, band->layers, segment->tail, segment->head);
        hv_graphviz_set_number(agedge, "weight", segment->weight);
        set_port(agedge, "tailport", segment->tail_port, 's');
        set_port(agedge, "headport", segment->head_port, 'n');
    }
    if (needs_pinned_ranks(band))
        pin_ranks(band, graph);
    /* Within a rank, dot directs edges to the right. */
    HV_EACH (struct hv_vertex_pair, pair, band->constraints)
        hv_dot_create_edge(graph, band->layers, pair->left, pair->right);
    return graph;
}

/* Joining the bands. */

static int compare_centres(const void *left, const void *right, void *band)
{
    return HV_COMPARE(get_vertex(band, *(const uint32_t *)left)->position.centre,
                      get_vertex(band, *(const uint32_t *)right)->position.centre);
}

/* Adds the tails of the band's segments in the seam, in the order that the previous band chose. */
static void add_seam(struct band *band)
{
    g_autoptr(GArray) tails = g_array_new(false, false, sizeof(uint32_t));
    HV_EACH (struct hv_layout_segment, segment, band->segments)
        if (is_in_seam(band, segment->tail))
            g_array_append_val(tails, segment->tail);
    g_array_sort_with_data(tails, compare_centres, band);
    HV_EACH (uint32_t, tail, tails) {
        bool is_first = tail == &g_array_index(tails, uint32_t, 0);
        if (!is_first && tail[-1] == *tail)
            continue;
        g_array_append_val(band->vertices, *tail);
        if (!is_first)
            g_array_append_vals(band->constraints, &(struct hv_vertex_pair){tail[-1], *tail}, 1);
    }
}

static int32_t get_dot_centre(const struct band *band, uint32_t index)
{
    return band->layout->centres[get_vertex(band, index)->band_index];
}

struct interval {
    int32_t start, end;
};

/* Returns the interval of the cross axis that dot has used. */
static struct interval measure_band(const struct band *band)
{
    struct interval interval = {INT32_MAX, INT32_MIN};
    HV_EACH (uint32_t, index, band->vertices) {
        int32_t half_breadth = get_vertex(band, *index)->node.breadth / 2;
        interval.start = MIN(interval.start, get_dot_centre(band, *index) - half_breadth);
        interval.end = MAX(interval.end, get_dot_centre(band, *index) + half_breadth);
    }
    return interval;
}

/* If each cell of a chain is beside the previous one, the picture's area is quadratic. */
static bool is_staircase(const struct band *band)
{
    g_autofree int64_t *rank_breadths = g_new0(int64_t, band->last_rank - band->first_rank + 1);
    int64_t max_rank_breadth = 0;
    HV_EACH (uint32_t, index, band->vertices) {
        const struct hv_layout_vertex *vertex = get_vertex(band, *index);
        int64_t *breadth = &rank_breadths[vertex->position.rank - band->first_rank];
        *breadth += vertex->node.breadth + HV_LAYOUT_SPACING;
        max_rank_breadth = MAX(max_rank_breadth, *breadth);
    }
    struct interval interval = measure_band(band);
    return interval.end - interval.start > STAIRCASE_BREADTH_RATIO * max_rank_breadth;
}

/* Returns how far the broadest vertex of the seam is from its position in the previous band. */
static int32_t measure_seam_distance(const struct band *band)
{
    int32_t distance = 0, max_breadth = -1;
    HV_EACH (uint32_t, index, band->vertices) {
        const struct hv_layout_vertex *vertex = get_vertex(band, *index);
        if (is_in_seam(band, *index) && vertex->node.breadth > max_breadth) {
            max_breadth = vertex->node.breadth;
            distance = vertex->position.centre - get_dot_centre(band, *index);
        }
    }
    return distance;
}

static void run_dot(const struct band *band)
{
    Agraph_t *graph = create_band_graph(band);
    hv_dot_run(graph);
    HV_EACH (uint32_t, index, band->vertices) {
        const struct hv_layout_vertex *vertex = get_vertex(band, *index);
        band->layout->centres[vertex->band_index] =
            (int32_t)lround(ND_coord(vertex->agnode).x) * band->layers->pixels_per_point;
    }
    hv_dot_close_graph(graph);
}

#define APPEND_INTS(array, ...) \
    g_array_append_vals(array, (int[]){__VA_ARGS__}, G_N_ELEMENTS(((int[]){__VA_ARGS__})))

/* Returns everything that create_band_graph() reads and that can differ between bands. */
static GBytes *make_band_key(const struct band *band)
{
    GArray *key = g_array_new(false, false, sizeof(int));
    APPEND_INTS(key, band->vertices->len, band->segments->len);
    HV_EACH (uint32_t, index, band->vertices) {
        const struct hv_layout_vertex *vertex = get_vertex(band, *index);
        APPEND_INTS(key, vertex->node.breadth, vertex->position.rank - band->first_rank,
                    vertex->has_predecessor, vertex->ports ? vertex->ports->len : 0);
        if (vertex->ports)
            g_array_append_vals(key, vertex->ports->data, vertex->ports->len);
    }
    HV_EACH (struct hv_layout_segment, segment, band->segments)
        APPEND_INTS(key, get_vertex(band, segment->tail)->band_index,
                    get_vertex(band, segment->head)->band_index, segment->tail_port,
                    segment->head_port, segment->weight);
    HV_EACH (struct hv_vertex_pair, pair, band->constraints)
        APPEND_INTS(key, get_vertex(band, pair->left)->band_index,
                    get_vertex(band, pair->right)->band_index);
    size_t size_bytes = key->len * sizeof(int);
    return g_bytes_new_take(g_array_free(key, false), size_bytes);
}

/* Most bands of a long list or ring are equal, so `layouts` caches them by key. */
static void lay_out_band(struct band *band, GHashTable *layouts)
{
    for (uint32_t i = 0; i < band->vertices->len; i++)
        get_vertex(band, g_array_index(band->vertices, uint32_t, i))->band_index = i;
    g_autoptr(GBytes) key = make_band_key(band);
    band->layout = g_hash_table_lookup(layouts, key);
    if (band->layout)
        return;
    band->layout = g_malloc0(sizeof *band->layout + band->vertices->len * sizeof(int32_t));
    g_hash_table_insert(layouts, g_steal_pointer(&key), band->layout);
    run_dot(band);
    band->layout->is_compressed =
        hv_estimate_band_count(band->layers->rank_count) > 1 && is_staircase(band);
    if (band->layout->is_compressed)
        run_dot(band);
}

/* `*start` is where the previous band starts on the cross axis, and is set to where this one does.
 */
static void position_band(struct band *band, GHashTable *layouts, int32_t *start)
{
    add_seam(band);
    lay_out_band(band, layouts);
    int32_t dot_start = measure_band(band).start;
    int32_t shift = band->layout->is_compressed ? *start - dot_start : measure_seam_distance(band);
    *start = dot_start + shift;
    HV_EACH (uint32_t, index, band->vertices)
        if (!is_in_seam(band, *index))
            get_vertex(band, *index)->position.centre = get_dot_centre(band, *index) + shift;
}

/* Dividing the graph. */

/* Returns the last rank of the band that starts at `first_rank`. `segment_counts` has the number of
 * segments that leave each rank. */
static uint32_t choose_last_rank(uint32_t first_rank, uint32_t rank_count,
                                 const uint32_t *segment_counts)
{
    if (hv_estimate_band_count(rank_count - first_rank) == 1)
        return rank_count - 1;
    uint32_t start = first_rank + HV_BAND_RANK_COUNT, last_rank = start;
    for (uint32_t rank = start; rank < start + SEAM_CANDIDATE_COUNT; rank++)
        if (segment_counts[rank] < segment_counts[last_rank])
            last_rank = rank;
    return last_rank;
}

/* Returns the bands, still empty, and sets the index of the band that positions each rank. */
static GArray *create_bands(struct hv_layered_graph *layers, const struct hv_band_options *options,
                            uint32_t *band_indices)
{
    g_autofree uint32_t *segment_counts = g_new0(uint32_t, layers->rank_count);
    HV_EACH (struct hv_layout_segment, segment, layers->segments)
        segment_counts[hv_layered_graph_get_vertex(layers, segment->tail)->position.rank]++;
    GArray *bands = g_array_new(false, false, sizeof(struct band));
    for (uint32_t rank = 0; rank < layers->rank_count;) {
        struct band band = {
            .layers = layers,
            .options = options,
            .first_rank = MAX(rank, 1) - 1,
            .vertices = g_array_new(false, false, sizeof(uint32_t)),
            .segments = g_array_new(false, false, sizeof(struct hv_layout_segment)),
            .constraints = g_array_new(false, false, sizeof(struct hv_vertex_pair)),
        };
        band.last_rank = choose_last_rank(band.first_rank, layers->rank_count, segment_counts);
        while (rank <= band.last_rank)
            band_indices[rank++] = bands->len;
        g_array_append_val(bands, band);
    }
    return bands;
}

void hv_position_bands(struct hv_layered_graph *layers, const struct hv_band_options *options)
{
    g_autofree uint32_t *band_indices = g_new(uint32_t, layers->rank_count);
    g_autoptr(GArray) bands = create_bands(layers, options, band_indices);
    g_autofree struct band **owners = g_new(struct band *, layers->vertices->len);
    for (uint32_t i = 0; i < layers->vertices->len; i++) {
        const struct hv_layout_vertex *vertex = hv_layered_graph_get_vertex(layers, i);
        owners[i] = &g_array_index(bands, struct band, band_indices[vertex->position.rank]);
        if (!vertex->lane)
            g_array_append_val(owners[i]->vertices, i);
    }
    HV_EACH (struct hv_layout_segment, segment, layers->segments) {
        hv_layered_graph_get_vertex(layers, segment->head)->has_predecessor = true;
        g_array_append_vals(owners[segment->head]->segments, segment, 1);
    }
    if (options->constraints)
        HV_EACH (struct hv_vertex_pair, pair, options->constraints)
            g_array_append_vals(owners[pair->left]->constraints, pair, 1);
    g_autoptr(GHashTable) layouts =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free);
    int32_t start = 0;
    HV_EACH (struct band, band, bands) {
        if (band->vertices->len > 0)
            position_band(band, layouts, &start);
        g_array_unref(band->vertices);
        g_array_unref(band->segments);
        g_array_unref(band->constraints);
    }
}
