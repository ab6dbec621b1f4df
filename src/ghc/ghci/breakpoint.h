/* The breakpoint with which a BCO of an interpreted module starts: its source span and variables.
 * They are in the module's ModBreaks, in GHCi's own heap. Code typed at the prompt has none. */
#ifndef HV_GHC_GHCI_BREAKPOINT_H
#define HV_GHC_GHCI_BREAKPOINT_H

#include "base/source_text.h"
#include "ghc/closure/closure.h"

/** The number of a breakpoint's variables that are read. */
constexpr uint32_t HV_MAX_BREAKPOINT_VARIABLES = 32;

/** All strings are from hv_string_intern(). */
struct hv_breakpoint {
    const char *file; /**< As the compiler was given it. */
    struct hv_source_span span;
    const char *declaration; /**< The enclosing bindings, as in "memo.f"; or nullptr. */
    uint32_t variable_count;
    struct hv_breakpoint_variable {
        const char *name;
        uint32_t argument_index; /**< Among the arguments of the AP or the frame of this BCO. */
    } variables[HV_MAX_BREAKPOINT_VARIABLES];
};

/** The tables of all loaded modules. They are found on first use, and are valid for one epoch. */
struct hv_breakpoint_tables;

struct hv_breakpoint_tables *hv_breakpoint_tables_new(struct hv_reader *reader);
void hv_breakpoint_tables_free(struct hv_breakpoint_tables *tables);
HV_DEFINE_AUTO(hv_breakpoint_tables, hv_breakpoint_tables_free)

/** False if `bco` has no breakpoint, its module has been reloaded, or the tables are in another
 *  process, as with -fexternal-interpreter. */
bool hv_breakpoint_read(struct hv_breakpoint_tables *tables, const struct hv_closure *bco,
                        struct hv_breakpoint *out);

#endif
