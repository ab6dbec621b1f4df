/* The placement of a scene: the positions of its boxes and the routes of its edges.
 *
 * Boxes are in ranks, with an empty channel between adjacent ranks. An edge crosses a rank in a
 * straight line, through space that is reserved for it, and bends only in a channel. So no edge can
 * cross a box. The main axis is the picture's direction, and the cross axis is perpendicular to it;
 * depth is a size on the main axis, and breadth on the cross axis. */
#ifndef HV_RENDER_SCENE_PLACEMENT_H
#define HV_RENDER_SCENE_PLACEMENT_H

#include "render/layout/run.h"
#include "render/scene/direction.h"
#include "render/scene/scene.h"

constexpr int HV_MARGIN = 16;            /**< Around the picture. */
constexpr int HV_LOOP_ENTRY_OFFSET = 20; /**< From a box, on the side where its loops arrive. */
constexpr int HV_LOOP_EXIT_OFFSET = 12;  /**< The same where they leave, if that differs. */
constexpr int HV_LABEL_WIDTH = 240;      /**< Longer labels are wrapped. */

struct hv_placement_box {
    /** Space reserved for its edges: before and after it on the cross axis, and beyond it on the
     *  main axis. */
    double padding_before, padding_after, padding_beyond;
    bool last_port_exits_bottom; /**< If horizontal: an edge exits below its last cell. */
    uint32_t rank;
    double cross_position;   /**< Of its start. */
    double loop_label_width; /**< The width of its loops' labels, side by side. */
};

enum hv_side : uint8_t { HV_NO_SIDE, HV_RIGHT_SIDE, HV_LEFT_SIDE };

struct hv_placement_edge {
    /** Cross-axis offsets from the start of its source box and of its target box. */
    double exit, entry;
    bool has_lane; /**< It turns into a lane beside its source box, where `exit` is. */
    /** It passes this side of both its boxes. If horizontal, right means below. */
    enum hv_side detour_side;
    double exit_length; /**< It first extends this far beyond its source box on the main axis. */
    double preferred_entry; /**< The `entry` that the layout should align with. */
    bool spine;             /**< It connects consecutive cells of a list or other chain. */
    uint32_t waypoint;      /**< Its first. */
    /** The waypoint at which it merges into an earlier edge to the same box, and ends. */
    uint32_t junction;
    double last_cross_position; /**< Of its last waypoint, if it has any. */
    struct hv_rect label; /**< Its size; for a loop, `x` is relative to the box's first label. */
};

struct hv_rank {
    double start, depth;
};

struct hv_placement {
    struct hv_scene *scene;
    bool horizontal; /**< The main axis points right. */
    enum hv_edge_type *edge_types;
    uint32_t *tree_edges; /**< From hv_classify_edges(). */
    struct hv_placement_box *boxes;
    struct hv_placement_edge *edges;
    struct hv_layout_reply reply;
    double shift; /**< Added to the reply's positions. */
    struct hv_rank *ranks;
    uint32_t rank_count;
};

/** Measures and positions the boxes of `scene`, routes its edges, and sets its size. */
[[nodiscard]] struct hv_error *hv_scene_lay_out(struct hv_scene *scene,
                                                const struct hv_scene *previous);

/* Its phases, in edge_ports.c, edge_targets.c, edge_endpoints.c and edge_routing.c. */

/** Before layout: sets where edges leave their cells, and the padding that boxes need for them. */
void hv_placement_assign_ports(struct hv_placement *placement);
/** Before layout: sets each edge's `preferred_entry`. */
void hv_placement_choose_edge_targets(struct hv_placement *placement);
/** After layout: distributes the remaining edge endpoints over the sides of the boxes. */
void hv_placement_distribute_endpoints(struct hv_placement *placement);
/** Adds the primitives of an edge between positioned boxes. */
void hv_placement_route_edge(const struct hv_placement *placement, uint32_t index);

/** Whether `box` is a record or a table. */
static inline bool hv_placement_has_rows(const struct hv_placement *placement, uint32_t box)
{
    return hv_diagram_get_box(placement->scene->diagram, box)->layout != HV_BOX_LAYOUT_INLINE;
}

/** Whether edge `index` leaves through the right side of a row, as box_rows.h describes. */
bool hv_placement_exits_row_side(const struct hv_placement *placement, uint32_t index);

/** Returns the source cell of `edge`, which must have one. */
static inline const struct hv_scene_cell *
hv_placement_get_source_cell(const struct hv_placement *placement,
                             const struct hv_diagram_edge *edge)
{
    const struct hv_scene *scene = placement->scene;
    return &scene->cells[hv_diagram_get_box(scene->diagram, edge->from)->first_cell +
                         edge->from_cell];
}

/** Returns the extent of the side at which forward edges enter `box`. If horizontal, that is only
 * its header, since an edge to a row would seem to point at that field. */
static inline double hv_placement_get_entry_breadth(const struct hv_placement *placement,
                                                    uint32_t box)
{
    const struct hv_scene_box *scene_box = &placement->scene->boxes[box];
    return placement->horizontal ? scene_box->header_height : scene_box->rect.width;
}

/** Returns the number of cells after the source cell of `edge`, which must have one. */
static inline uint32_t hv_placement_count_cells_after(const struct hv_placement *placement,
                                                      const struct hv_diagram_edge *edge)
{
    return hv_diagram_get_box(placement->scene->diagram, edge->from)->cell_count - 1 -
           edge->from_cell;
}

static inline double hv_placement_get_breadth(const struct hv_placement *placement,
                                              struct hv_rect rect)
{
    return placement->horizontal ? rect.height : rect.width;
}

static inline double hv_placement_get_depth(const struct hv_placement *placement,
                                            struct hv_rect rect)
{
    return placement->horizontal ? rect.width : rect.height;
}

static inline struct hv_point hv_placement_make_point(const struct hv_placement *placement,
                                                      double cross_position, double main_position)
{
    return placement->horizontal ? (struct hv_point){main_position, cross_position}
                                 : (struct hv_point){cross_position, main_position};
}

static inline double hv_placement_get_waypoint_offset(const struct hv_placement *placement,
                                                      uint32_t waypoint)
{
    return placement->reply.waypoints[waypoint].position.centre + placement->shift;
}

#endif
