/* The protocol between the library and the layout program: these structs, in this order.
 *
 *     standard input:   a request, its nodes, its edges
 *     standard output:  each node's position, each edge's first waypoint index, the waypoints
 *
 * Nodes are assigned to ranks, and an edge has a waypoint in each rank that it crosses. All lengths
 * are integer pixels on the cross axis, which runs within a rank; the depth of ranks is not needed.
 * Ports are even offsets from the centre of a node. */
#ifndef HV_RENDER_LAYOUT_PROTOCOL_H
#define HV_RENDER_LAYOUT_PROTOCOL_H

#include <stdbool.h>
#include <stdint.h>

#define HV_LAYOUT_PROGRAM "heapvis-layout"
constexpr uint32_t HV_NO_WAYPOINT = UINT32_MAX;

/** The exit status if the edges need more than HV_MAX_WAYPOINTS waypoints in total. */
constexpr int HV_LAYOUT_TOO_MANY_WAYPOINTS = 10;

constexpr int HV_LAYOUT_SIDE_COUNT = 3;

struct hv_layout_request {
    uint32_t node_count, edge_count;
};

struct hv_layout_node {
    int32_t breadth;
    int32_t previous_position; /**< Its centre in the previous frame (positive), or 0. */
};

struct hv_layout_edge {
    uint32_t from, to; /**< Two different nodes. */
    int32_t from_port, to_port;
    bool backward; /**< `to` must be in an earlier rank. Such edges break every cycle. */
    bool spine;    /**< It should be straight, at the cost of other edges. */
    /** Edges to one node are bundled (they share waypoints) if they have no label and agree in
     *  `backward`, `dashed` and `side`. */
    bool dashed;
    uint8_t side;          /**< Where it arrives; less than HV_LAYOUT_SIDE_COUNT. */
    int32_t label_breadth; /**< 0 without a label. The label is at the first waypoint. */
};

struct hv_layout_position {
    uint32_t rank;
    int32_t centre;
};

struct hv_layout_waypoint {
    struct hv_layout_position position;
    uint32_t next; /**< Toward the edge's `to`; HV_NO_WAYPOINT after the last waypoint. */
};

#endif
