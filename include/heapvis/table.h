/* Tables: what analyses return. A table has summary fields, rows under named columns, and notes.
 * Field and column names are the keys of its JSON form. */
#ifndef HEAPVIS_TABLE_H
#define HEAPVIS_TABLE_H

#include <heapvis/base.h>

struct hv_table;

enum hv_value_type {
    HV_VALUE_TEXT,    /**< `text`; NULL where there is none. */
    HV_VALUE_COUNT,   /**< `number`. */
    HV_VALUE_BYTES,   /**< `number`, a size. */
    HV_VALUE_ID,      /**< `number`, an identifier that is printed unformatted. */
    HV_VALUE_ADDRESS, /**< `text`, in root syntax. */
    HV_VALUE_WORDS,   /**< `text`, space-separated words: an array in JSON. */
    HV_VALUE_TABLE,   /**< `table`, a nested table. */
    HV_VALUE_TIME,    /**< `number`, in microseconds. JSON and CSV have it in seconds. */
    HV_VALUE_DECIMAL, /**< `text`, a number as JSON writes it: "-2.5", "1e+20". */
};

/** The `number` of a cell that has none. It is null in JSON, and empty in text and CSV. */
#define HV_NO_NUMBER INT64_MIN

union hv_value {
    const char *text;
    int64_t number;
    struct hv_table *table;
};

struct hv_column {
    const char *name;
    enum hv_value_type type;
    bool change; /**< The number is a difference, so text shows its sign. */
    bool detail; /**< Omitted from text output. */
};

enum hv_table_format { HV_TABLE_TEXT, HV_TABLE_JSON, HV_TABLE_CSV };

HV_API void hv_table_free(struct hv_table *table);

HV_API size_t hv_table_row_count(const struct hv_table *table);
HV_API size_t hv_table_column_count(const struct hv_table *table);
HV_API const struct hv_column *hv_table_column(const struct hv_table *table, size_t index);

/** A cell by its column's name, or NULL if there is no such cell. The table owns it. */
HV_API const union hv_value *hv_table_cell(const struct hv_table *table, size_t row,
                                           const char *column);
/** A summary field by name, such as "closures", or NULL. The table owns it. */
HV_API const union hv_value *hv_table_field(const struct hv_table *table, const char *name);

/** Keeps the first `count` rows. Text output then reports what was omitted. */
HV_API void hv_table_truncate(struct hv_table *table, size_t count);

/** Prints the table. Text is safe for a terminal, and CSV for a spreadsheet. */
HV_API void hv_table_print(const struct hv_table *table, enum hv_table_format format, bool colour,
                           FILE *out);

#endif
