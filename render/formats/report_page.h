/* The part of the report's page that a timeline's page shows too. */
#ifndef HV_RENDER_FORMATS_REPORT_PAGE_H
#define HV_RENDER_FORMATS_REPORT_PAGE_H

#include <heapvis/report.h>

/** Writes the suspects as an HTML fragment with no styles: a <section> for each. */
void hv_report_write_suspects_html(const struct hv_report *report, FILE *out);

#endif
