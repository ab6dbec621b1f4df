/* The boxes and fields of a diagram that a selector of `struct hv_style` matches. */
#ifndef HV_RENDER_FIGURE_SELECTION_H
#define HV_RENDER_FIGURE_SELECTION_H

#include "model/diagram_edit.h"

struct hv_selection {
    bool *boxes;
    bool *cells; /**< By index within the diagram. It may include the cells of selected boxes. */
};

/** Fails with HV_USAGE if `selector` is malformed, or has a test that needs more than a diagram. */
[[nodiscard]] struct hv_error *hv_selection_check(const char *selector);

/** Matches a selector that has passed hv_selection_check(). `graph` is that of `diagram`. */
struct hv_selection *hv_selection_new(const struct hv_diagram *diagram,
                                      const struct hv_diagram_graph *graph, const char *selector);
void hv_selection_free(struct hv_selection *selection);
HV_DEFINE_AUTO(hv_selection, hv_selection_free)

#endif
