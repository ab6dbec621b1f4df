/* A .hvs file as a source. docs/snapshots.md describes the format. */
#ifndef HV_TARGET_SNAPSHOT_READER_H
#define HV_TARGET_SNAPSHOT_READER_H

#include "target/source.h"

/** Whether `header` is the start of a .hvs file, which can be truncated. */
bool hv_snapshot_has_magic(const void *header, size_t size_bytes);

/** Reads the catalog. Memory is decompressed and verified on first access. */
[[nodiscard]] struct hv_error *hv_snapshot_open(const char *path, struct hv_source **out);

#endif
