#include "render/formats/report_table.h"

#include "analysis/common/plain_terms.h"

static bool has_closure_types(const struct hv_report *report, const struct hv_column *column)
{
    bool is_program_text = g_str_equal(column->name, "label") ||
                           (report->has_contents && g_str_equal(column->name, "text"));
    return column->type == HV_VALUE_TEXT && !is_program_text;
}

// NOLINTNEXTLINE(misc-no-recursion): tables nest only as deep as the code that builds them.
struct hv_table *hv_report_adapt_rows(const struct hv_report *report, const struct hv_table *table)
{
    struct hv_table *copy = hv_table_new(nullptr);
    size_t column_count = hv_table_column_count(table);
    g_array_append_vals(copy->columns, table->columns->data, column_count);
    copy->omitted_row_count = table->omitted_row_count;
    for (size_t row = 0; row < hv_table_row_count(table); row++) {
        g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
        g_autofree union hv_value *values =
            g_memdup2(hv_table_get_row(table, row), column_count * sizeof *values);
        for (size_t i = 0; i < column_count; i++) {
            const struct hv_column *column = hv_table_column(table, i);
            if (column->type == HV_VALUE_TABLE && values[i].table) {
                values[i].table = hv_report_adapt_rows(report, values[i].table);
            } else if (has_closure_types(report, column)) {
                g_ptr_array_add(texts, hv_text_use_plain_terms(values[i].text));
                values[i].text = texts->pdata[texts->len - 1];
            }
        }
        hv_table_add_row(copy, values);
    }
    return copy;
}

char *hv_report_format_table(const struct hv_table *table)
{
    char *text = nullptr;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return g_strdup("");
    hv_table_print(table, HV_TABLE_TEXT, false, out);
    fclose(out);
    return g_strchomp(text);
}

char *hv_report_format_footer(const struct hv_report_section *section)
{
    /* With a column, the totals are printed on one line. */
    HV_AUTO(hv_table) footer = hv_table_new((const struct hv_column[]){{"key", HV_VALUE_TEXT}, {}});
    HV_EACH (struct hv_summary_field, field, section->table->fields)
        if (section->has_own_totals && hv_column_is_shown(&field->column) &&
            !g_str_equal(field->column.name, "undecoded")) /* The report has a note on those. */
            hv_table_add_field(footer, field->column, field->value);
    for (unsigned i = 0; i < section->table->notes->len; i++)
        g_ptr_array_add(footer->notes, hv_text_use_plain_terms(section->table->notes->pdata[i]));
    return hv_report_format_table(footer);
}
