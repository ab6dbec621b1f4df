/* The growth of holders as a table. */
#ifndef HV_ANALYSIS_HOLDERS_GROWTH_TABLE_H
#define HV_ANALYSIS_HOLDERS_GROWTH_TABLE_H

#include "analysis/holders/growth.h"

/** Returns the table of hv_holders_diff(). */
struct hv_table *hv_growth_make_table(const struct hv_growth *growth);

#endif
