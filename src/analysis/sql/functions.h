/* The SQL functions field(), field_id(), text(), entry_count() and root_id(). */
#ifndef HV_ANALYSIS_SQL_FUNCTIONS_H
#define HV_ANALYSIS_SQL_FUNCTIONS_H

#include "analysis/sql/database.h"

/** Returns SQLite's result code. */
int hv_sql_register_functions(struct hv_database *database);

#endif
