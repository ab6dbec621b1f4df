/* A table as JSON: an object of its fields, its rows and its notes. */
#ifndef HV_RENDER_FORMATS_TABLE_JSON_H
#define HV_RENDER_FORMATS_TABLE_JSON_H

#include "model/table.h"

void hv_table_print_json(const struct hv_table *table, FILE *out);

#endif
