/* `hv_sqlite`: the functions of SQLite. hv_database_open() loads it. */
#ifndef HV_ANALYSIS_SQL_SQLITE_BACKEND_H
#define HV_ANALYSIS_SQL_SQLITE_BACKEND_H

#include "base/backend.h"

#include <sqlite3.h>

#define HV_SQLITE_FUNCTIONS(X)    \
    X(sqlite3_close)              \
    X(sqlite3_column_blob)        \
    X(sqlite3_column_bytes)       \
    X(sqlite3_column_count)       \
    X(sqlite3_column_double)      \
    X(sqlite3_column_int64)       \
    X(sqlite3_column_name)        \
    X(sqlite3_column_text)        \
    X(sqlite3_column_type)        \
    X(sqlite3_create_function_v2) \
    X(sqlite3_create_module_v2)   \
    X(sqlite3_db_config)          \
    X(sqlite3_declare_vtab)       \
    X(sqlite3_errcode)            \
    X(sqlite3_errmsg)             \
    X(sqlite3_error_offset)       \
    X(sqlite3_exec)               \
    X(sqlite3_finalize)           \
    X(sqlite3_open_v2)            \
    X(sqlite3_prepare_v2)         \
    X(sqlite3_progress_handler)   \
    X(sqlite3_result_blob64)      \
    X(sqlite3_result_double)      \
    X(sqlite3_result_error)       \
    X(sqlite3_result_int64)       \
    X(sqlite3_result_subtype)     \
    X(sqlite3_result_text)        \
    X(sqlite3_result_text64)      \
    X(sqlite3_result_value)       \
    X(sqlite3_set_authorizer)     \
    X(sqlite3_step)               \
    X(sqlite3_stmt_readonly)      \
    X(sqlite3_strglob)            \
    X(sqlite3_strlike)            \
    X(sqlite3_user_data)          \
    X(sqlite3_value_double)       \
    X(sqlite3_value_int64)        \
    X(sqlite3_value_numeric_type) \
    X(sqlite3_value_subtype)      \
    X(sqlite3_value_text)         \
    X(sqlite3_value_type)         \
    X(sqlite3_vtab_collation)

HV_DEFINE_BACKEND(sqlite, HV_SQLITE_FUNCTIONS)

#endif
