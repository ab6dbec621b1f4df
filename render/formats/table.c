/* Tables as text and as CSV. */
#include "model/table.h"

#include "base/text_format.h"
#include "render/formats/table_json.h"

// NOLINTBEGIN(misc-no-recursion): tables nest only as deep as the code that builds them.

static void append_csv(GString *line, enum hv_value_type type, union hv_value value)
{
    if (hv_value_is_number(type)) {
        if (value.number != HV_NO_NUMBER && type == HV_VALUE_TIME)
            hv_value_append_time(line, value.number);
        else if (value.number != HV_NO_NUMBER)
            g_string_append_printf(line, "%" PRId64, value.number);
        g_string_append_c(line, ',');
        return;
    }
    g_autofree char *printable = hv_text_make_printable(value.text ? value.text : "", false);
    g_autoptr(GString) text = g_string_new(printable);
    if (text->len && type != HV_VALUE_DECIMAL && strchr("=+-@", printable[strspn(printable, " ")]))
        g_string_prepend_c(text, '\''); /* Prevents a spreadsheet from parsing a formula. */
    bool needs_quotes = strpbrk(text->str, ",\";");
    g_string_replace(text, "\"", "\"\"", 0);
    g_string_append_printf(line, needs_quotes ? "\"%s\"," : "%s,", text->str);
}

/* Appends a row's cells to `line`, which is then repeated for each row of its nested table. */
static void print_csv_rows(const struct hv_table *table, bool is_header, GString *line, FILE *out)
{
    size_t start = line->len, row_count = is_header ? 1 : hv_table_row_count(table);
    for (size_t row = 0; row < row_count; row++, g_string_truncate(line, start)) {
        const struct hv_table *nested = nullptr;
        for (size_t i = 0; i < table->columns->len; i++) {
            const struct hv_column *column = hv_table_column(table, i);
            if (column->type == HV_VALUE_TABLE)
                nested =
                    hv_table_row_count(table) ? hv_table_get_row(table, row)[i].table : nullptr;
            else if (is_header)
                append_csv(line, HV_VALUE_TEXT, (union hv_value){column->name});
            else
                append_csv(line, column->type, hv_table_get_row(table, row)[i]);
        }
        if (nested && (is_header || hv_table_row_count(nested)))
            print_csv_rows(nested, is_header, line, out);
        else
            fprintf(out, "%.*s\n", (int)line->len - 1, line->str);
    }
}

static void print_csv(const struct hv_table *table, FILE *out)
{
    g_autoptr(GString) line = g_string_new(nullptr);
    if (table->columns->len) {
        print_csv_rows(table, true, line, out);
        print_csv_rows(table, false, line, out);
        return;
    }
    g_autoptr(GString) names = g_string_new(nullptr);
    HV_EACH (struct hv_summary_field, field, table->fields) {
        g_string_append_printf(names, "%s,", field->column.name);
        append_csv(line, field->column.type, field->value);
    }
    fprintf(out, "%.*s\n%.*s\n", (int)names->len - 1, names->str, (int)line->len - 1, line->str);
}

/* Limits how far one long cell can widen its column. */
static constexpr int MAX_PADDED_WIDTH = 56;

static void print_cells(const struct hv_table *table, char *const *cells, const int *widths,
                        int indent, const char *style, FILE *out)
{
    g_autoptr(GString) line = g_string_new(nullptr);
    for (size_t i = 0; i < table->columns->len; i++) {
        if (!widths[i])
            continue;
        int padding = MAX(0, widths[i] - (int)g_utf8_strlen(cells[i], -1));
        enum hv_value_type type = hv_table_column(table, i)->type;
        int left_padding = hv_value_is_numeric(type) ? padding : 0;
        g_string_append_printf(line, "%*s%s%*s  ", left_padding, "", cells[i],
                               padding - left_padding, "");
    }
    fprintf(out, "%*s%s%s%s\n", indent, "", style, g_strchomp(line->str), *style ? "\033[m" : "");
}

static void print_text_rows(const struct hv_table *table, int indent, bool use_colour, FILE *out)
{
    size_t column_count = table->columns->len, row_count = hv_table_row_count(table);
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    g_autofree int *widths = g_new0(int, column_count); /* 0 for a column with nothing to show. */
    for (size_t i = 0; i < column_count; i++)
        g_ptr_array_add(texts, g_strdup(hv_table_column(table, i)->name));
    for (size_t cell = 0; cell < row_count * column_count; cell++) {
        const struct hv_column *column = hv_table_column(table, cell % column_count);
        char *text = hv_column_is_shown(column)
                         ? hv_value_format(column, hv_table_get_row(table, 0)[cell])
                         : nullptr;
        g_ptr_array_add(texts, text);
        if (text && (*text || table->shows_empty_columns)) {
            int width = (int)MIN(g_utf8_strlen(text, -1), MAX_PADDED_WIDTH);
            int *column_width = &widths[cell % column_count];
            *column_width = MAX(*column_width, MAX(width, (int)strlen(column->name)));
        }
    }
    char *const *cells = (char *const *)texts->pdata;
    if (row_count && !indent)
        print_cells(table, cells, widths, indent, use_colour ? "\033[1m" : "", out);
    for (size_t row = 0; row < row_count; row++) {
        print_cells(table, cells + (row + 1) * column_count, widths, indent, "", out);
        for (size_t i = 0; i < column_count; i++) {
            const struct hv_column *column = hv_table_column(table, i);
            if (column->type == HV_VALUE_TABLE && !column->detail &&
                hv_table_get_row(table, row)[i].table)
                print_text_rows(hv_table_get_row(table, row)[i].table, indent + 4, use_colour, out);
        }
    }
    g_autofree char *omitted_count = hv_format_count((int64_t)table->omitted_row_count);
    if (table->omitted_row_count)
        fprintf(out, "%*s… and %s more%s\n", indent, "", omitted_count,
                indent ? "" : " (--top 0 shows all)");
}

// NOLINTEND(misc-no-recursion)

/* Prints one field per line if the table has no columns, and otherwise one line of totals. */
static void print_text_fields(const struct hv_table *table, FILE *out)
{
    g_autoptr(GString) totals = g_string_new(nullptr);
    HV_EACH (struct hv_summary_field, field, table->fields) {
        if (!hv_column_is_shown(&field->column))
            continue;
        g_autofree char *name = g_strdelimit(g_strdup(field->column.name), "_", ' ');
        g_autofree char *text = hv_value_format(&field->column, field->value);
        if (table->columns->len)
            g_string_append_printf(totals, "%s%s: %s", totals->len ? ", " : "", name, text);
        else
            fprintf(out, "%-14s %s\n", name, text);
    }
    if (totals->len)
        fprintf(out, "%s%s\n", hv_table_row_count(table) ? "\n" : "", totals->str);
}

static void print_text(const struct hv_table *table, bool use_colour, FILE *out)
{
    print_text_rows(table, 0, use_colour, out);
    print_text_fields(table, out);
    for (unsigned i = 0; i < table->notes->len; i++) {
        g_autofree char *note = hv_text_make_printable(table->notes->pdata[i], true);
        fprintf(out, "%s\n", note);
    }
}

void hv_table_print(const struct hv_table *table, enum hv_table_format format, bool use_colour,
                    FILE *out)
{
    if (format == HV_TABLE_JSON)
        hv_table_print_json(table, out);
    else if (format == HV_TABLE_CSV)
        print_csv(table, out);
    else
        print_text(table, use_colour, out);
}
