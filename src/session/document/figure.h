/* A figure file, and whether it is up to date.
 *
 * The bytes of a picture depend on the versions of cairo, Graphviz and the fonts. So it carries a
 * digest of its diagrams and drawing options, in a comment or a PNG text chunk, and a check
 * compares that. Text and JSON are their own content, and are compared whole. */
#ifndef HV_SESSION_DOCUMENT_FIGURE_H
#define HV_SESSION_DOCUMENT_FIGURE_H

#include "session/drawing.h"
#include "session/history.h"

struct hv_figure {
    enum hv_format format;
    const struct hv_drawing *drawing;
    struct hv_history *history;
    size_t frame_index; /**< Or SIZE_MAX for all frames. */
    struct hv_error *(*write)(FILE *out, void *data);
    void *data;
};

/** Returns the new hexadecimal digest of the figure's content. */
char *hv_figure_compute_digest(const struct hv_figure *figure);
/** Returns the contents of the figure's file. */
[[nodiscard]] struct hv_error *hv_figure_render(const struct hv_figure *figure, GString **out);
/** Sets `*is_current` to whether the file `path` can be read and has the figure's content. */
[[nodiscard]] struct hv_error *hv_figure_check(const struct hv_figure *figure, const char *path,
                                               bool *is_current);
/** Atomically writes the result of hv_figure_render() to `path`, as hv_file_write() does. */
[[nodiscard]] struct hv_error *hv_figure_save(GString *contents, const char *path);

#endif
