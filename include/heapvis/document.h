/* Figures in documents: running the figure blocks of Markdown and Haskell files, and of pandoc's
 * documents. A block is code, and is executed with the caller's privileges. */
#ifndef HEAPVIS_DOCUMENT_H
#define HEAPVIS_DOCUMENT_H

#include <heapvis/drawing.h>
#include <heapvis/session.h>

struct hv_document_options {
    size_t size;
    const char *const *ghc_options; /**< NULL-terminated, or NULL. */
    bool project;   /**< Run GHCi in the cabal or stack project of the current directory. */
    bool check;     /**< Write nothing; count the figures that are missing or out of date. */
    double seconds; /**< Timeout for loading and for each statement. The default is 30. */
    struct hv_monitor monitor; /**< Receives a note for each such figure, and each view's notes. */
};

/** Runs the blocks of the file `path` in one GHCi, and then writes the figures that they export.
 *  The file is Haskell if `path` ends in ".hs", and otherwise Markdown. GHCi's output goes to
 *  standard error. If a block fails, the message starts with "PATH:LINE" and no figure is written.
 *  `stale_count` may be NULL. */
HV_API HV_MUST_USE struct hv_error *
hv_document_build(const char *path, const struct hv_document_options *options, size_t *stale_count);

/** A pandoc JSON filter: copies a document from `in` to `out` with each block replaced by its
 *  figures. `format` is pandoc's output format. HTML gets inline SVG; for other formats the figures
 *  are written to the directory "heapvis-figures". `check` is ignored. */
HV_API HV_MUST_USE struct hv_error *
hv_document_filter_pandoc(FILE *in, FILE *out, const char *format,
                          const struct hv_document_options *options);

/** Like hv_history_write() to the file `path`, atomically, with a digest of the frame's content.
 *  `index` is SIZE_MAX for all frames. `drawing` has the options that the frames were made with. */
HV_API HV_MUST_USE struct hv_error *hv_history_save(struct hv_history *history, size_t index,
                                                    const struct hv_drawing *drawing,
                                                    enum hv_format format, const char *path);
/** Sets `*is_current` to whether the file `path` has the content that hv_history_save() would
 *  write, whichever versions of cairo and Graphviz painted it. */
HV_API HV_MUST_USE struct hv_error *hv_history_check(struct hv_history *history, size_t index,
                                                     const struct hv_drawing *drawing,
                                                     enum hv_format format, const char *path,
                                                     bool *is_current);

#endif
