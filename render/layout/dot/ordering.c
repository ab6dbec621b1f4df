#include "render/layout/dot/ordering.h"

#include "render/layout/dot/bands.h"

static constexpr int MAX_REORDER_PASS_COUNT = 8;

static struct hv_layout_position get_position(const struct hv_layered_graph *layers, uint32_t index)
{
    return hv_layered_graph_get_vertex(layers, index)->position;
}

static bool is_swapped(const struct hv_layered_graph *layers, struct hv_vertex_pair pair)
{
    return get_position(layers, pair.left).centre > get_position(layers, pair.right).centre;
}

static bool is_in_one_rank(const struct hv_layered_graph *layers, struct hv_vertex_pair pair)
{
    return get_position(layers, pair.left).rank == get_position(layers, pair.right).rank;
}

static uint32_t count_swapped_pairs(const struct hv_layered_graph *layers, const GArray *pairs)
{
    uint32_t swapped_count = 0;
    HV_EACH (struct hv_vertex_pair, pair, pairs)
        swapped_count += is_swapped(layers, *pair);
    return swapped_count;
}

/* Moves `pair.left` in front of `pair.right`, within the space that they and the vertices between
 * them occupy. `rank` lists the vertices of their rank. */
static void move_before_sibling(const struct hv_layered_graph *layers, const GSList *rank,
                                struct hv_vertex_pair pair)
{
    struct hv_layout_vertex *left = hv_layered_graph_get_vertex(layers, pair.left),
                            *right = hv_layered_graph_get_vertex(layers, pair.right);
    int start = right->position.centre, end = left->position.centre;
    for (; rank; rank = rank->next) {
        struct hv_layout_vertex *vertex = rank->data;
        if (vertex->position.centre >= start && vertex->position.centre < end)
            vertex->position.centre += left->node.breadth + HV_LAYOUT_SPACING;
    }
    left->position.centre = start - right->node.breadth / 2 + left->node.breadth / 2;
}

/* Despite the constraint, dot can move a shared subtree past a leaf. A move can swap another pair,
 * and the order of a general graph can be contradictory, so the number of passes is limited. */
static void restore_sibling_order(const struct hv_layered_graph *layers, const GArray *siblings)
{
    g_autofree GSList **ranks = g_new0(GSList *, layers->rank_count);
    HV_EACH (struct hv_layout_vertex, vertex, layers->vertices)
        if (!vertex->lane)
            ranks[vertex->position.rank] = g_slist_prepend(ranks[vertex->position.rank], vertex);
    bool has_moved = true;
    for (int pass = 0; has_moved && pass < MAX_REORDER_PASS_COUNT; pass++) {
        has_moved = false;
        HV_EACH (struct hv_vertex_pair, pair, siblings) {
            if (is_in_one_rank(layers, *pair) && is_swapped(layers, *pair)) {
                move_before_sibling(layers, ranks[get_position(layers, pair->left).rank], *pair);
                has_moved = true;
            }
        }
    }
    for (uint32_t i = 0; i < layers->rank_count; i++)
        g_slist_free(ranks[i]);
}

static int compare_by_previous_position(const void *left, const void *right, void *layers)
{
    const struct hv_layout_vertex *a = hv_layered_graph_get_vertex(layers, *(const uint32_t *)left),
                                  *b =
                                      hv_layered_graph_get_vertex(layers, *(const uint32_t *)right);
    return a->position.rank != b->position.rank
               ? HV_COMPARE(a->position.rank, b->position.rank)
               : HV_COMPARE(a->node.previous_position, b->node.previous_position);
}

/* Returns each two nodes of one rank that were adjacent in the previous frame. */
static GArray *list_previous_neighbours(struct hv_layered_graph *layers)
{
    g_autoptr(GArray) order = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < layers->vertices->len; i++)
        if (hv_layered_graph_get_vertex(layers, i)->node.previous_position)
            g_array_append_val(order, i);
    g_array_sort_with_data(order, compare_by_previous_position, layers);
    GArray *pairs = g_array_new(false, false, sizeof(struct hv_vertex_pair));
    for (guint i = 1; i < order->len; i++) {
        struct hv_vertex_pair pair = {g_array_index(order, uint32_t, i - 1),
                                      g_array_index(order, uint32_t, i)};
        if (is_in_one_rank(layers, pair))
            g_array_append_val(pairs, pair);
    }
    return pairs;
}

/* If nodes of the previous frame have changed order within a rank, repeats the layout with that
 * order as a constraint. The order of siblings takes precedence, since it has a meaning. */
static void restore_previous_order(struct hv_layered_graph *layers, const GArray *siblings)
{
    g_autoptr(GArray) neighbours = list_previous_neighbours(layers);
    if (count_swapped_pairs(layers, neighbours) == 0)
        return;
    struct hv_layered_graph constrained = *layers;
    constrained.vertices = g_array_copy(layers->vertices);
    hv_position_bands(&constrained, &(struct hv_band_options){.constraints = neighbours});
    if (count_swapped_pairs(&constrained, siblings) <= count_swapped_pairs(layers, siblings))
        *layers = constrained;
}

void hv_layered_graph_position(struct hv_layered_graph *layers, const GArray *siblings,
                               bool is_close_to_tree)
{
    hv_position_bands(layers, &(struct hv_band_options){.keeps_cell_order = true});
    if (is_close_to_tree)
        restore_sibling_order(layers, siblings);
    restore_previous_order(layers, siblings);
}
