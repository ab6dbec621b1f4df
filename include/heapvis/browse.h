/* Exploring a heap in the terminal. */
#ifndef HEAPVIS_BROWSE_H
#define HEAPVIS_BROWSE_H

#include <heapvis/picture.h>
#include <heapvis/view.h>

struct hv_browse_options {
    size_t size;
    /** Opened now, and again at each update. The screen replaces its monitor. */
    const struct hv_heap_options *heap;
    /** Its roots restrict all views to what they reach. The rest applies to pictures. */
    const struct hv_view_options *view;
    const struct hv_style *style; /**< Of exported pictures. */
    bool no_colour;
};

/** Takes over the controlling terminal until the user quits. Call setlocale() for LC_CTYPE first,
 *  or only ASCII is shown. Meanwhile it handles SIGINT, SIGTSTP, SIGCONT, SIGWINCH and the fatal
 *  signals that have no handler, and a helper process restores the terminal if the caller is
 * killed. Only one call can be active. Fails with HV_USAGE if standard output is not a terminal,
 * and as hv_heap_capture() does. */
HV_API HV_MUST_USE struct hv_error *hv_browse(const struct hv_browse_options *options);

#endif
