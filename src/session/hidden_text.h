/* The text that each collapsed box of a frame hides, so that the page's search can find it. The
 * frame itself has no trace of what is behind such a box. */
#ifndef HV_SESSION_HIDDEN_TEXT_H
#define HV_SESSION_HIDDEN_TEXT_H

#include "view/view.h"

#include <jansson.h>

/** Returns a new object with the hidden texts of `view`, by path hash. `view` follows `previous`,
 *  whose object is `previous_texts` or nullptr, by collapsing the box `collapse` unless that is 0.
 */
json_t *hv_hidden_text_update(json_t *previous_texts, const struct hv_view *previous,
                              const struct hv_view *view, uint64_t collapse);

/** Returns a new object with the `texts` of the boxes that are collapsed in `view`, by their
 *  identities in hexadecimal. */
json_t *hv_hidden_text_index_by_identity(const json_t *texts, const struct hv_view *view);

#endif
