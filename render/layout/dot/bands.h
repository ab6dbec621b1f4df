/* Positions within ranks, from dot.
 *
 * dot takes quadratic time in the number of ranks, whatever its iteration limits: its network
 * simplex ends with LR_balance() (lib/common/ns.c), which searches and moves a whole subtree for
 * each edge whose cut value is 0. The opposite edges of a doubly linked list produce one in every
 * rank. So a tall graph is divided into bands of ranks. Each band is laid out alone, and shifted to
 * continue the previous one. */
#ifndef HV_RENDER_LAYOUT_DOT_BANDS_H
#define HV_RENDER_LAYOUT_DOT_BANDS_H

#include "render/layout/dot/graph.h"

constexpr uint32_t HV_BAND_RANK_COUNT = 64;

/** A graph of fewer ranks is one band. */
constexpr uint32_t HV_MIN_DIVIDED_RANK_COUNT = 4 * HV_BAND_RANK_COUNT;

static inline uint32_t hv_estimate_band_count(uint32_t rank_count)
{
    return rank_count < HV_MIN_DIVIDED_RANK_COUNT ? 1 : rank_count / HV_BAND_RANK_COUNT;
}

struct hv_band_options {
    /** Without it, dot can swap the two subtrees of a search tree to avoid a crossing. */
    bool keeps_cell_order;
    const GArray *constraints; /**< struct hv_vertex_pair, each within one rank; or nullptr. */
};

/** Sets the centre of each vertex that is not in the gutter. */
void hv_position_bands(struct hv_layered_graph *layers, const struct hv_band_options *options);

#endif
