/* Memory-mapped input files. */
#ifndef HV_BASE_MAPPED_FILE_H
#define HV_BASE_MAPPED_FILE_H

#include "base/base.h"

/** Maps a regular file for reading. */
[[nodiscard]] struct hv_error *hv_file_map(const char *path, GBytes **out);

#endif
