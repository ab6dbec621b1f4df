/* Selects the cells of lists and chains that a diagram elides. Roots and shared cells are never
 * elided. */
#ifndef HV_VIEW_DIAGRAM_ELISION_H
#define HV_VIEW_DIAGRAM_ELISION_H

#include "view/map/map.h"

struct hv_elision {
    uint32_t cell_count;
    const char *noun; /**< "cell", "thunk" or "closure". */
    uint32_t last;    /**< The cell drawn after it; HV_NO_NODE if the end was not found. */
};

/** Returns a new table of `struct hv_elision`, keyed by the id of the preceding cell. */
GHashTable *hv_map_find_elisions(const struct hv_map *map);

#endif
