/* Table construction. All text is copied, and converted to valid UTF-8. */
#ifndef HV_MODEL_TABLE_H
#define HV_MODEL_TABLE_H

#include "base/base.h"

#include <heapvis/table.h>

struct hv_summary_field {
    struct hv_column column;
    union hv_value value;
};

struct hv_table {
    const char *rows_name; /**< The JSON key of the rows: "rows" unless it is set. */
    GArray *columns;       /**< struct hv_column */
    GArray *cells;         /**< union hv_value, row by row */
    GArray *fields;        /**< struct hv_summary_field */
    GPtrArray *notes;      /**< Messages that are printed below the rows. */
    size_t omitted_row_count;
    bool shows_empty_columns; /**< Otherwise text output omits a column that has no value. */
    GStringChunk *strings;
    GHashTable *build_identity; /**< Of a census (ghc/build_identity.h), or nullptr. Not printed. */
};

HV_DEFINE_AUTO(hv_table, hv_table_free)

/** `columns` ends with a zeroed element, and the names must be static. If it is nullptr, the table
 *  has only summary fields. */
struct hv_table *hv_table_new(const struct hv_column *columns);

/** Adds a row with one value for each column. Takes ownership of nested tables. */
void hv_table_add_row(struct hv_table *table, const union hv_value *values);
#define HV_TABLE_ROW(table, ...) hv_table_add_row(table, (const union hv_value[]){__VA_ARGS__})

void hv_table_add_field(struct hv_table *table, struct hv_column column, union hv_value value);
void hv_table_add_number(struct hv_table *table, const char *name, enum hv_value_type type,
                         int64_t number);
void hv_table_add_text(struct hv_table *table, const char *name, const char *text);
HV_PRINTF(2) void hv_table_add_note(struct hv_table *table, const char *format, ...);

static inline const union hv_value *hv_table_get_row(const struct hv_table *table, size_t row)
{
    return &g_array_index(table->cells, union hv_value, row * table->columns->len);
}

static inline bool hv_value_is_number(enum hv_value_type type)
{
    return type == HV_VALUE_COUNT || type == HV_VALUE_BYTES || type == HV_VALUE_ID ||
           type == HV_VALUE_TIME;
}

/** Whether the type is aligned and sorted as a number, even if it is stored as text. */
static inline bool hv_value_is_numeric(enum hv_value_type type)
{
    return hv_value_is_number(type) || type == HV_VALUE_DECIMAL;
}

/** Whether text output includes the column. JSON includes every column. */
static inline bool hv_column_is_shown(const struct hv_column *column)
{
    return !column->detail && column->type != HV_VALUE_TABLE;
}

/** Appends the time `microseconds`, which is not negative, in seconds with no trailing zeros. */
void hv_value_append_time(GString *out, int64_t microseconds);

/** Formats a cell for text output. The caller frees the result. */
char *hv_value_format(const struct hv_column *column, union hv_value value);

#endif
