/* The paths that name values in locations.
 *
 *     @App.sessions   the largest closure of the dominator group with this id
 *     sp:23, 0x…      any other root, in the syntax of --root, or an earlier address
 *                     (address_tracker.h)
 *     /history, /2    then a field, by label or position
 *     /[7], /[7=9f1c] an entry of a container. The hash of a map's key finds it at another index
 *     /{7=9f1c}       the key of that entry
 *     /[7=9f1c]^0     a node of the container that belongs to that entry (container_nodes.h)
 *     /<3>            a pointer of any other closure */
#ifndef HV_SESSION_BROWSER_VALUE_PATH_H
#define HV_SESSION_BROWSER_VALUE_PATH_H

#include "session/browser/value_children.h"

/** `strings` owns the text of the result. */
[[nodiscard]] struct hv_error *hv_named_value_resolve(struct hv_browser_capture *capture,
                                                      const char *path, GStringChunk *strings,
                                                      struct hv_named_value *out);

/** The same for a `listing` about the value's live closure, whose `id` it returns. It adds the
 *  listing's links. */
[[nodiscard]] struct hv_error *hv_named_value_resolve_closure(struct hv_listing *listing,
                                                              const char *path,
                                                              struct hv_named_value *out,
                                                              uint32_t *id);

#endif
