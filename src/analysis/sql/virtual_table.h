/* Read-only virtual tables. This module adapts SQLite's interface to a `struct hv_sql_table_type`.
 *
 * A table passes the constraints that it can use from its `plan` to its `start`. SQLite tests them
 * again on each row, so a cursor may return too many rows, but never too few. */
#ifndef HV_ANALYSIS_SQL_VIRTUAL_TABLE_H
#define HV_ANALYSIS_SQL_VIRTUAL_TABLE_H

#include "analysis/sql/database.h"

struct hv_sql_table {
    sqlite3_vtab base;
    const struct hv_sql_table_type *type;
    struct hv_database *database;
    struct hv_table *listing; /**< The result of `load_listing`, or nullptr. */
};

/** The first member of each table's cursor, the rest of which is initially zero. */
struct hv_sql_cursor {
    sqlite3_vtab_cursor base;
    const struct hv_sql_table *table;
    struct hv_database *database;
    bool is_at_end;
    int64_t row_id; /**< Independent of the plan, since SQLite removes duplicates of OR by it. */
};

struct hv_sql_constraint {
    int column;
    int operator; /**< SQLITE_INDEX_CONSTRAINT_EQ, or another of its group. */
    sqlite3_value *value;
};

struct hv_sql_scan {
    const struct hv_sql_constraint *constraints;
    int constraint_count;
    int flags; /**< From the plan. */
};

struct hv_sql_plan {
    sqlite3_index_info *index;
    GString *constraints; /**< Those that are used, as a column and an operator for each. */
    int constraint_count;
    int flags;
    double row_count; /**< An estimate, which is also the plan's cost. */
};

struct hv_sql_table_type {
    const char *name;
    /** As in CREATE TABLE. If it is nullptr, `load_listing` supplies the columns. */
    const char *columns;
    struct hv_error *(*load_listing)(struct hv_database *database, struct hv_table **out);
    size_t cursor_size;

    /** Returns false if the table cannot be scanned with the usable constraints. */
    bool (*plan)(const struct hv_sql_table *table, struct hv_sql_plan *plan);
    /** Positions the cursor before its first row. A cursor can be started many times. */
    struct hv_error *(*start)(struct hv_sql_cursor *cursor, const struct hv_sql_scan *scan);
    /** Moves to the next row and sets `row_id`, or returns false. */
    bool (*advance)(struct hv_sql_cursor *cursor);
    /** The result is NULL unless this sets it. */
    struct hv_error *(*read_column)(struct hv_sql_cursor *cursor, int column,
                                    sqlite3_context *result);
    void (*clear_cursor)(struct hv_sql_cursor *cursor); /**< Optional. */
};

extern const struct hv_sql_table_type hv_sql_closures, hv_sql_static_closures, hv_sql_all_closures,
    hv_sql_edges, hv_sql_entries, hv_sql_roots, hv_sql_threads;

/** Returns SQLite's result code. */
int hv_sql_register_tables(struct hv_database *database);

/** Returns the column definitions of a table made by `load_listing`, as a new string. */
char *hv_sql_listing_format_columns(const struct hv_table *listing);

/** Passes the constraint at `index` to the scan. */
void hv_sql_plan_use_constraint(struct hv_sql_plan *plan, int index);

enum hv_sql_selectivity { HV_SQL_UNCONSTRAINED, HV_SQL_RANGE, HV_SQL_EQUALITY };

/** Passes the usable comparisons of `column` in binary collation to the scan, and returns the most
 *  selective. */
enum hv_sql_selectivity hv_sql_plan_use_comparisons(struct hv_sql_plan *plan, int column);

enum hv_sql_order { HV_SQL_UNORDERED, HV_SQL_ASCENDING, HV_SQL_DESCENDING };

/** Returns HV_SQL_UNORDERED unless the query orders or groups its rows by `column` alone. */
enum hv_sql_order hv_sql_plan_get_order(const struct hv_sql_plan *plan, int column);

/** A half-open range. It is empty if `start` is not less than `end`. */
struct hv_id_range {
    uint32_t start, end;
};

/** Returns the part of `range` that can satisfy the comparisons of the integer `column`. */
struct hv_id_range hv_sql_scan_narrow_range(const struct hv_sql_scan *scan, int column,
                                            struct hv_id_range range);

/** Returns the part of `range` that satisfies `operator`, where `equal` is the range of the
 *  elements that equal the operand. */
struct hv_id_range hv_id_range_narrow(struct hv_id_range range, int operator,
                                      struct hv_id_range equal);

/** Sets a text result from a new string, which can be nullptr, and frees the string. */
void hv_sql_return_new_text(sqlite3_context *result, char *text);
/** Sets a text result from a string that outlives the database, or from nullptr. */
void hv_sql_return_static_text(sqlite3_context *result, const char *text);
/** Sets an integer result, unless `id` is HV_NO_ID. */
void hv_sql_return_id(sqlite3_context *result, uint32_t id);

#endif
