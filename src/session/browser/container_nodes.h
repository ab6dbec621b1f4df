/* Names the closures of a container's spine, such as a Map's Bin, by the entry that they belong to.
 * Unlike a position in the tree, that survives rebalancing. */
#ifndef HV_SESSION_BROWSER_CONTAINER_NODES_H
#define HV_SESSION_BROWSER_CONTAINER_NODES_H

#include "ghc/containers/container.h"

/** A node of a Map or Set belongs to the entry that it holds, and any other to its first entry. */
struct hv_container_node_position {
    size_t entry_index; /**< As in hv_entries_read(). */
    size_t height;      /**< The number of nodes below it that belong to the same entry. */
};

/** Returns false to stop. */
typedef bool hv_container_node_fn(void *data, hv_addr node,
                                  struct hv_container_node_position position);

/** Visits the nodes in the order of their positions. */
void hv_container_visit_nodes(struct hv_reader *reader, const struct hv_container *container,
                              hv_container_node_fn *visit, void *data);

/** Returns 0 if no node has `position`. */
hv_addr hv_container_find_node(struct hv_reader *reader, const struct hv_container *container,
                               struct hv_container_node_position position);

#endif
