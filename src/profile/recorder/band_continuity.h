/* Keeps a holder in one band while its name changes from sample to sample.
 *
 * The start of a field's path depends on which record the code refers to at that moment, and so
 * does which of two records gets a value that they share. A value that only code refers to is named
 * after its outermost closure, so a parser's state is in turn a record, a wrapper of that record,
 * and a thunk. */
#ifndef HV_PROFILE_RECORDER_BAND_CONTINUITY_H
#define HV_PROFILE_RECORDER_BAND_CONTINUITY_H

#include "analysis/holders/holders.h"
#include "model/timeline.h"

/** Both arrays have `struct hv_holder_row` by descending size. Each row whose name is not among
 *  `previous_rows` takes the name of one that has lost most of its bytes, if there is one with the
 *  same last step or with similar closures. Names can then repeat.
 *
 *  `timeline` is nullptr unless `rows` are its new peak, whose names should be the true ones. A
 *  field that has a band to itself then keeps its name, and that band is renamed. */
void hv_holder_rows_continue_bands(GArray *rows, const GArray *previous_rows,
                                   struct hv_timeline *timeline);

#endif
