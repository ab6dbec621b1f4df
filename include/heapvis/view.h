/* A view: the values of some roots at one point in time, as text and as a diagram.
 *
 * Opening a view of a live process stops it briefly, reads only what is shown and evaluates
 * nothing. The view does not reference the heap, which may be reused or closed. */
#ifndef HEAPVIS_VIEW_H
#define HEAPVIS_VIEW_H

#include <heapvis/heap.h>

#include <stdio.h>

struct hv_view;
struct hv_diagram;

#define HV_DEFAULT_MAX_NODES 150

struct hv_view_options {
    size_t size;
    /** NULL-terminated. NULL means the roots that a partial snapshot was saved from. */
    const char *const *roots;
    /** The maximum number of closures, not counting small values shown inline in a cell. 0 means
     *  HV_DEFAULT_MAX_NODES, and the diagram then also elides long lists that would fit. */
    size_t max_nodes;
    size_t depth;   /**< The maximum number of closures on a path from a root; 0 for no limit. */
    bool raw;       /**< Show indirections, and every constructor as stored in memory. */
    bool text_only; /**< Build no diagram. */
    /** The directory in which the program was compiled, or NULL. A thunk or function that has a
     * span in the info table map then shows its source text. */
    const char *source_directory;
    /** Show an unpacked word that may be an address as a number, not as `addr`. `raw` implies this,
     *  and a diagram's JSON always has the number. */
    bool numeric_words;
    /** Show the entries of containers and the characters of buffers, without their structure. `raw`
     * overrides this. */
    bool logical;
};

/** Why a view is truncated. */
enum hv_cut {
    HV_CUT_NODES = 1,          /**< `max_nodes` was reached. */
    HV_CUT_DEPTH = 2,          /**< `depth` was reached. */
    HV_CUT_CONTENTS = 4,       /**< A buffer is too long to show in full. */
    HV_CUT_MISSING = 8,        /**< Memory is missing from the source, or could not be decoded. */
    HV_CUT_UNTYPED = 16,       /**< The element type of an unboxed vector or array is unknown. */
    HV_CUT_UNSAVED_WORDS = 32, /**< A partial snapshot omits unpacked words of unknown type. */
};

/** Fails with HV_USAGE if there are no roots or one is malformed, and otherwise as reading the
 *  heap or resolving a root does. */
HV_API HV_MUST_USE struct hv_error *
hv_view_open(struct hv_heap *heap, const struct hv_view_options *options, struct hv_view **out);
HV_API void hv_view_close(struct hv_view *view);

/* The view owns what these return. */

/** A line "name = form" for each root: UTF-8, with no control characters except newlines. */
HV_API const char *hv_view_text(const struct hv_view *view);
/** Writes that text. If `out` is a terminal, long forms are broken into indented lines. */
HV_API void hv_view_write_text(const struct hv_view *view, FILE *out);
/** NULL if the view is `text_only`. */
HV_API const struct hv_diagram *hv_view_diagram(const struct hv_view *view);
/** The `enum hv_cut`s that apply; 0 if the text shows everything. */
HV_API unsigned hv_view_cuts(const struct hv_view *view);
/** NULL-terminated diagnostics: what was truncated, and why a value shows as a function. */
HV_API const char *const *hv_view_notes(const struct hv_view *view);

/** Lists the stable pointers, the threads, ghc-debug's saved objects and a partial snapshot's
 *  roots, under the columns "root", "address", "key", "bytes" and "text". A text is truncated to
 *  `max_characters`, unless that is 0. The stable pointers that the runtime creates at startup are
 *  listed only with `all`. */
HV_API HV_MUST_USE struct hv_error *hv_heap_roots(struct hv_heap *heap, size_t max_characters,
                                                  bool all, struct hv_table **out);

#endif
