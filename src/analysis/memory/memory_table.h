/* The table of `heapvis memory`, which also opens a report. */
#ifndef HV_ANALYSIS_MEMORY_MEMORY_TABLE_H
#define HV_ANALYSIS_MEMORY_MEMORY_TABLE_H

#include "model/memory_usage.h"
#include "model/table.h"

/** Returns a new table, as hv_memory_measure() describes it in <heapvis/memory.h>. Its notes say
 * what the source lacks. */
struct hv_table *hv_memory_usage_make_table(const struct hv_memory_usage *usage);
/** The same without the rows of 0 bytes. */
struct hv_table *hv_memory_usage_make_short_table(const struct hv_memory_usage *usage);

#endif
