/* Finds the compiler's record of a constructor or a variable, by the address of its Name.
 *
 * A reloaded declaration has the same text and Unique as before, but a new Name closure, so one
 * version is never mistaken for another. */
#ifndef HV_GHC_GHCI_DECLARATION_SEARCH_H
#define HV_GHC_GHCI_DECLARATION_SEARCH_H

#include "ghc/closure/closure.h"

struct hv_declaration {
    /** A DataCon or an Id of the prompt. For a module, whose own are lazy, an IfaceConDecl or an
     *  IfaceId. Each has its Name first. */
    struct hv_closure record;
    struct hv_closure name;
    struct hv_closure scope; /**< The InteractiveContext, or the module's interface. */
};

typedef void hv_declaration_fn(void *data, const struct hv_declaration *declaration, void *value);

/** `names` maps addresses of Names to values. Each one that is found is removed, and visited. */
void hv_compiler_find_declarations(struct hv_reader *reader, GHashTable *names,
                                   hv_declaration_fn *visit, void *data);

#endif
