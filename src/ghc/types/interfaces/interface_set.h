/* The layouts in the interface files of one search path, by module: from the cache, or else from
 * the interface reader. */
#ifndef HV_GHC_TYPES_INTERFACES_INTERFACE_SET_H
#define HV_GHC_TYPES_INTERFACES_INTERFACE_SET_H

#include "ghc/types/interfaces/search_path.h"
#include "model/layout_table.h"

struct hv_module_interface {
    struct hv_layout_table *layouts; /**< nullptr if it could not be read. */
    /** Why layouts may be missing; nullptr if none is, or if the interface was not found. */
    char *failure;
    /** The most recently modified of the files from which the layouts follow, or nullptr. */
    const char *newest_path;
    int64_t newest_modification_time;
};

/** Takes over `search_path`. `monitor` must outlive the set. */
struct hv_interface_set *hv_interface_set_new(struct hv_search_path *search_path,
                                              const struct hv_build *build,
                                              const struct hv_monitor *monitor);
void hv_interface_set_free(struct hv_interface_set *set);

/** Queues a module for the next load, unless it has been queued before. The result lives as long as
 *  the set, and is empty until that load. */
const struct hv_module_interface *hv_interface_set_request(struct hv_interface_set *set,
                                                           const char *unit, const char *module);

/** Loads the queued modules. It fails only with HV_CANCELLED, and they then stay queued. */
[[nodiscard]] struct hv_error *hv_interface_set_load(struct hv_interface_set *set);

#endif
