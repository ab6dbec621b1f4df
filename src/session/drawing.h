/* Internal interface of drawing options. To add an option, add a row to the table in drawing.c. */
#ifndef HV_SESSION_DRAWING_H
#define HV_SESSION_DRAWING_H

#include "base/base.h"

#include <heapvis/drawing.h>

struct hv_drawing {
    struct hv_style style;
    struct hv_view_options view;
    bool has_view_option; /**< An option that changes `view` has been set. */
    GPtrArray *settings;  /**< "name=value" for each option set. It owns the values. */
    GPtrArray *lists;     /**< Owns the arrays of selectors in `style`. */
};

HV_DEFINE_AUTO(hv_drawing, hv_drawing_free)

/** Sets the options in the null-terminated `words`, as in "--theme", "dark" or "--depth=2". */
[[nodiscard]] struct hv_error *hv_drawing_parse_words(struct hv_drawing *drawing,
                                                      char *const *words);

#endif
