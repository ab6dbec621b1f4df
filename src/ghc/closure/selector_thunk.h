/* Selector thunks, evaluated as the collector evaluates them (eval_thunk_selector in
 * rts/sm/Evac.c).
 *
 * A selector thunk whose selectee is a constructor retains the selected field and no other. Results
 * depend only on the heap, and not on the order of calls or the number of threads. */
#ifndef HV_GHC_CLOSURE_SELECTOR_THUNK_H
#define HV_GHC_CLOSURE_SELECTOR_THUNK_H

#include "ghc/closure/closure.h"

/** The untagged address that the THUNK_SELECTOR `thunk` retains after the next major collection:
 *  its value if the collector can select one, otherwise its selectee, or 0 if it selects itself.
 *  Thread-safe. */
[[nodiscard]] hv_addr hv_selector_thunk_get_referent(struct hv_reader *reader,
                                                     const struct hv_closure *thunk);

/** The untagged address of the value that the collector would select for `thunk`; that of `thunk`
 *  itself if there is none. */
[[nodiscard]] hv_addr hv_selector_thunk_evaluate(struct hv_reader *reader,
                                                 const struct hv_closure *thunk);

#endif
