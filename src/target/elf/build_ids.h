/* The GNU build ids of the ELF files that contain a target's Haskell code. */
#ifndef HV_TARGET_ELF_BUILD_IDS_H
#define HV_TARGET_ELF_BUILD_IDS_H

#include "target/source.h"

/** Both strings outlive the source's users: they are interned, or owned by a snapshot's catalog. */
struct hv_build_id {
    const char *module; /**< "executable", or the base name of a Haskell shared library. */
    const char *hex;
};

/** Appends a `struct hv_build_id` to `build_ids` for each module whose build id is known. */
void hv_source_collect_build_ids(struct hv_source *source, GArray *build_ids);

#endif
