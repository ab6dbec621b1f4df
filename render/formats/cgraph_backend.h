/* `hv_cgraph`: the functions of Graphviz's cgraph. GRAPHVIZ_MAJOR comes from pkg-config. */
#ifndef HV_RENDER_FORMATS_CGRAPH_BACKEND_H
#define HV_RENDER_FORMATS_CGRAPH_BACKEND_H

#include "base/backend.h"

#include <cgraph.h>

#if GRAPHVIZ_MAJOR >= 13
#define HV_CGRAPH_HTML_FUNCTIONS(X) X(agsafeset_html)
#else
#define HV_CGRAPH_HTML_FUNCTIONS(X) X(agraphof) X(agstrdup_html) X(agstrfree)
#endif

#define HV_CGRAPH_FUNCTIONS(X) \
    X(agattr)                  \
    X(agclose)                 \
    X(agedge)                  \
    X(agnode)                  \
    X(agopen)                  \
    X(agsafeset)               \
    X(agwrite)                 \
    HV_CGRAPH_HTML_FUNCTIONS(X)

HV_DEFINE_BACKEND(cgraph, HV_CGRAPH_FUNCTIONS)

#endif
