/* Wrappers for building cgraph graphs that work with Graphviz 2.42 and later. The cgraph back end
 * must be loaded. cgraph has global state, so it is not thread-safe. */
#ifndef HV_RENDER_FORMATS_GRAPHVIZ_H
#define HV_RENDER_FORMATS_GRAPHVIZ_H

#include "render/formats/cgraph_backend.h"

/** Declares an attribute and its default for `kind`: AGRAPH, AGNODE or AGEDGE. */
static inline void hv_graphviz_set_default(Agraph_t *graph, int kind, const char *name,
                                           const char *value)
{
    hv_cgraph->agattr(graph, kind, (char *)name, (char *)value);
}

static inline void hv_graphviz_set(void *object, const char *name, const char *value)
{
    hv_cgraph->agsafeset(object, (char *)name, (char *)value, (char *)"");
}

static inline void hv_graphviz_set_number(void *object, const char *name, double value)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    hv_graphviz_set(object, name, g_ascii_formatd(digits, sizeof digits, "%.6g", value));
}

static inline void hv_graphviz_set_html(void *object, const char *name, const char *html)
{
#if GRAPHVIZ_MAJOR >= 13
    hv_cgraph->agsafeset_html(object, (char *)name, html, "");
#else
    char *marked = hv_cgraph->agstrdup_html(hv_cgraph->agraphof(object), (char *)html);
    hv_graphviz_set(object, name, marked);
    hv_cgraph->agstrfree(hv_cgraph->agraphof(object), marked);
#endif
}

#endif
