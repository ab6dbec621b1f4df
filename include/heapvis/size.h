/* Sizes as users write them, in options and in selectors. */
#ifndef HEAPVIS_SIZE_H
#define HEAPVIS_SIZE_H

#include <heapvis/base.h>

/** Parses "4096", "500k", "1.5G" or "2GiB" as bytes. Returns false for anything else. */
HV_API bool hv_size_parse(const char *text, uint64_t *out);

#endif
