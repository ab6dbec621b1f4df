/* A .hvtypes file: the layouts of one build of one executable, with a checksum. */
#ifndef HV_GHC_TYPES_TYPES_FILE_H
#define HV_GHC_TYPES_TYPES_FILE_H

#include "model/layout_table.h"
#include "target/records.h"

#define HV_TYPES_FILE_EXTENSION ".hvtypes"

/** Fails if the file is damaged, or was extracted for another version of GHC or another `identity`,
 *  which is from hv_executable_make_identity(). If that is nullptr, any identity is accepted. */
[[nodiscard]] struct hv_error *hv_types_file_read(const char *path, const struct hv_build *build,
                                                  const char *identity,
                                                  struct hv_layout_table **out);

/** `layouts` has `const struct hv_constructor_layout *`. `path` is as for hv_file_write(). */
[[nodiscard]] struct hv_error *hv_types_file_write(const char *path, const struct hv_build *build,
                                                   const char *identity, const GPtrArray *layouts);

#endif
