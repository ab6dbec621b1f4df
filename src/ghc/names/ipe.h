/* The info-table map of one module, which -finfo-table-map adds from GHC 9.2 on. Not
 * thread-safe. */
#ifndef HV_GHC_NAMES_IPE_H
#define HV_GHC_NAMES_IPE_H

#include "target/elf/module.h"

/** Finds the map, which can be empty, in the module's `data`. `code` is its .text. The data is read
 *  from `memory` if `data.bytes` is nullptr. */
struct hv_ipe *hv_ipe_scan(struct hv_memory *memory, const struct hv_build *build,
                           struct hv_extent code, struct hv_section data);
void hv_ipe_free(struct hv_ipe *map);
HV_DEFINE_AUTO(hv_ipe, hv_ipe_free)

/** The entry for an info pointer, with its strings allocated in `strings`. False if there is
 *  none. */
bool hv_ipe_find(struct hv_ipe *map, hv_addr info, GStringChunk *strings, struct hv_origin *out);

/** Whether the word at `addr` belongs to the map's entries or its tables of info pointers. */
bool hv_ipe_contains(const struct hv_ipe *map, hv_addr addr);

/** The info pointer whose code contains `ip`; 0 unless the entries on both sides confirm it. */
hv_addr hv_ipe_find_enclosing(const struct hv_ipe *map, hv_addr ip);

#endif
