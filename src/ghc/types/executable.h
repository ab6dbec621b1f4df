/* The target's executable file, to which interface files and .hvtypes files must belong. */
#ifndef HV_GHC_TYPES_EXECUTABLE_H
#define HV_GHC_TYPES_EXECUTABLE_H

#include "target/elf/module.h"

struct hv_executable {
    /** As this process reaches it. The file there may have been replaced since the target started.
     */
    char *path;
    int64_t modification_time; /**< Of the file that the target runs, in nanoseconds. */
    struct hv_module *module;
};

/** nullptr if the source has no files, as a snapshot does not. */
struct hv_executable *hv_executable_open(struct hv_source *source);
void hv_executable_close(struct hv_executable *executable);
HV_DEFINE_AUTO(hv_executable, hv_executable_close)

/** The modification time of the executable or library that holds `addr`, or 0. */
int64_t hv_source_get_modification_time(struct hv_source *source, hv_addr addr);

/** A new string that tells builds apart and survives `strip`: the build id, or else a hash of the
 *  code and constants. For a snapshot, `executable` is nullptr, and the result may be. */
char *hv_executable_make_identity(const struct hv_executable *executable,
                                  const struct hv_source *source);

#endif
