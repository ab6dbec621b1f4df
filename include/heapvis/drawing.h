/* Drawing options by name: the one parser behind the command line and GHCi's :export. */
#ifndef HEAPVIS_DRAWING_H
#define HEAPVIS_DRAWING_H

#include <heapvis/picture.h>
#include <heapvis/view.h>

/** A style and view options, with the storage that they reference. */
struct hv_drawing;

struct hv_drawing_option {
    const char *name;     /**< Without dashes, as in "theme". */
    const char *argument; /**< As in "N" or "light|dark|print"; NULL for a flag. */
    const char *summary;
    bool is_view_option; /**< It selects what is read from the heap, not how that is drawn. */
};

/** The option at `index`, or NULL past the last one. */
HV_API const struct hv_drawing_option *hv_drawing_get_option(size_t index);

/** Starts with the default style and a copy of `view`, which may be NULL. */
HV_API struct hv_drawing *hv_drawing_new(const struct hv_view_options *view);
HV_API void hv_drawing_free(struct hv_drawing *drawing);

/** Sets the option `name`. `value` is copied, and is NULL for a flag. Fails with HV_USAGE. */
HV_API HV_MUST_USE struct hv_error *hv_drawing_set_option(struct hv_drawing *drawing,
                                                          const char *name, const char *value);

/* `drawing` owns what these return. */

HV_API const struct hv_style *hv_drawing_get_style(const struct hv_drawing *drawing);
HV_API const struct hv_view_options *hv_drawing_get_view_options(const struct hv_drawing *drawing);

#endif
