/* Random access to the entries of containers, which can only be iterated. */
#ifndef HV_SESSION_BROWSER_ENTRIES_H
#define HV_SESSION_BROWSER_ENTRIES_H

#include "analysis/retention/dominator_groups.h"
#include "ghc/containers/container.h"

/** A packed `struct hv_container_entry`. */
struct hv_packed_entry {
    uint64_t key, value;
    enum hv_item_kind key_kind, value_kind;
    bool is_gap; /**< `value` is a thunk that stands for further entries. */
};

/** Replaces the contents of `entries` with at most the first `max_count`. */
enum hv_container_status hv_entries_read(struct hv_reader *reader,
                                         const struct hv_container *container, size_t max_count,
                                         GArray *entries);

/** Reads the containers that are too large to iterate for a page. `*out` is a new table from a
 *  container's address to the array of all its entries. Fails only if cancelled. */
[[nodiscard]] struct hv_error *hv_entries_preload(const struct hv_heap *heap,
                                                  const struct hv_dominator_groups *groups,
                                                  GHashTable **out);

#endif
