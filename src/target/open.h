/* Selects the source implementation for a pid, a file or a socket. */
#ifndef HV_TARGET_OPEN_H
#define HV_TARGET_OPEN_H

#include "target/source.h"

#include <heapvis/heap.h>

/** Opens the source that `options` names. A file's format is detected from its first bytes. */
[[nodiscard]] struct hv_error *hv_source_open(const struct hv_heap_options *options,
                                              struct hv_source **out);

#endif
