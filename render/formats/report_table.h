/* The tables of a report as people read them. Its JSON has the original tables. */
#ifndef HV_RENDER_FORMATS_REPORT_TABLE_H
#define HV_RENDER_FORMATS_REPORT_TABLE_H

#include "analysis/report/report.h"

/** Returns a copy of the rows of `table`, with the programmer's terms for closure types. */
struct hv_table *hv_report_adapt_rows(const struct hv_report *report, const struct hv_table *table);

/** Returns the lines that follow the rows of a section, as a new string: its totals and notes. */
char *hv_report_format_footer(const struct hv_report_section *section);

/** Returns `table` as text, in a new string without a final newline. */
char *hv_report_format_table(const struct hv_table *table);

#endif
