/* Collects the rows of a statement into a table. SQL has a type for each value and a table has one
 * for each column, so the columns get their types after the last row. */
#ifndef HV_ANALYSIS_SQL_RESULT_TABLE_H
#define HV_ANALYSIS_SQL_RESULT_TABLE_H

#include "analysis/sql/database.h"

#include <heapvis/query.h>

/** Runs `statement`, and returns the table that hv_query() describes. */
[[nodiscard]] struct hv_error *hv_sql_collect_rows(struct hv_database *database,
                                                   sqlite3_stmt *statement,
                                                   const struct hv_query_options *options,
                                                   struct hv_table **out);

#endif
