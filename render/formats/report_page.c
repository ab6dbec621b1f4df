/* The report as a self-contained web page without scripts. */
#include "render/formats/report_page.h"

#include "base/text_format.h"
#include "render/formats/report_table.h"

#include <heapvis/picture.h>

static const char PAGE_HEADER[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n"
    "<title>Heap report</title>\n<style>\n";
static const char REPORT_CSS[] = {
#embed "render/formats/report.css"
    , 0};

/** A narrow screen shows each row of a table with more columns as a block. */
static constexpr size_t MAX_NARROW_COLUMN_COUNT = 4;
/** A column whose cells all fit in this many characters is not wrapped. */
static constexpr long MAX_SHORT_CELL_LENGTH = 14;
/** The indentation of a tree's row for each of its leading spaces, in tenths of an em. */
static constexpr size_t INDENT_PER_SPACE = 4;

static void write_text(const char *text, FILE *out)
{
    g_autofree char *printable = hv_text_make_printable(text, true);
    g_autofree char *escaped = g_markup_escape_text(printable, -1);
    fputs(escaped, out);
}

static void write_element(const char *tag, const char *text, FILE *out)
{
    fprintf(out, "<%s>", tag);
    write_text(text, out);
    fprintf(out, "</%s>\n", tag);
}

/* Tables */

/* Returns the CSS class of a column; nullptr if it is hidden or empty. */
static const char *get_column_class(const struct hv_table *table, size_t index)
{
    const struct hv_column *column = hv_table_column(table, index);
    long max_length = 0;
    for (size_t row = 0; hv_column_is_shown(column) && row < hv_table_row_count(table); row++) {
        g_autofree char *text = hv_value_format(column, hv_table_get_row(table, row)[index]);
        max_length = MAX(max_length, g_utf8_strlen(text, -1));
    }
    return !max_length                           ? nullptr
           : hv_value_is_number(column->type)    ? "number"
           : column->type == HV_VALUE_ADDRESS    ? "address"
           : max_length <= MAX_SHORT_CELL_LENGTH ? "short"
                                                 : "long";
}

static char *format_column_title(const struct hv_column *column)
{
    return g_strdelimit(g_strdup(column->name), "_", ' ');
}

static void write_cell(const struct hv_column *column, const char *class, union hv_value value,
                       FILE *out)
{
    g_autofree char *title = format_column_title(column);
    g_autofree char *text = hv_value_format(column, value);
    size_t indent = strspn(text, " ") * INDENT_PER_SPACE;
    fprintf(out, "<td class=\"%s\" data-title=\"%s\"", class, title);
    if (indent)
        fprintf(out, " style=\"padding-left: %zu.%zuem\"", indent / 10, indent % 10);
    fputc('>', out);
    write_text(text + strspn(text, " "), out);
    fputs("</td>", out);
}

static void write_header(const struct hv_table *table, const char *const *classes, FILE *out)
{
    fputs("<thead><tr>", out);
    for (size_t i = 0; i < hv_table_column_count(table); i++) {
        g_autofree char *title = format_column_title(hv_table_column(table, i));
        if (classes[i])
            fprintf(out, "<th class=\"%s\">%s</th>", classes[i], title);
    }
    fputs("</tr></thead>\n", out);
}

// NOLINTNEXTLINE(misc-no-recursion): tables nest only as deep as the code that builds them.
static void write_rows(const struct hv_table *table, bool has_header, FILE *out)
{
    size_t column_count = hv_table_column_count(table), narrow_count = 0;
    g_autofree const char **classes = g_new(const char *, column_count);
    for (size_t i = 0; i < column_count; i++) {
        classes[i] = get_column_class(table, i);
        narrow_count += classes[i] && hv_table_column(table, i)->type != HV_VALUE_ADDRESS;
    }
    fputs(narrow_count > MAX_NARROW_COLUMN_COUNT ? "<table class=\"wide\">\n" : "<table>\n", out);
    if (has_header && hv_table_row_count(table))
        write_header(table, classes, out);
    for (size_t row = 0; row < hv_table_row_count(table); row++) {
        const union hv_value *values = hv_table_get_row(table, row);
        const struct hv_table *nested = nullptr;
        fputs("<tr>", out);
        for (size_t i = 0; i < column_count; i++) {
            const struct hv_column *column = hv_table_column(table, i);
            if (classes[i])
                write_cell(column, classes[i], values[i], out);
            else if (column->type == HV_VALUE_TABLE && !column->detail)
                nested = values[i].table;
        }
        if (nested) {
            fprintf(out, "</tr>\n<tr class=\"nested\"><td colspan=\"%zu\">", column_count);
            write_rows(nested, false, out);
            fputs("</td>", out);
        }
        fputs("</tr>\n", out);
    }
    fputs("</table>\n", out);
    g_autofree char *omitted_count = hv_format_count((int64_t)table->omitted_row_count);
    if (table->omitted_row_count)
        fprintf(out, "<p>" HV_ELLIPSIS " and %s more</p>\n", omitted_count);
}

static void write_table(const struct hv_report *report, const struct hv_table *table,
                        bool has_header, FILE *out)
{
    HV_AUTO(hv_table) rows = hv_report_adapt_rows(report, table);
    write_rows(rows, has_header, out);
}

/* The page */

static void write_finding(const struct hv_report *report, const struct hv_report_finding *finding,
                          FILE *out)
{
    fputs(report->no_suspects_message ? "<section class=\"calm\">\n" : "<section>\n", out);
    write_element("h2", finding->title, out);
    fputs("<dl>\n", out);
    for (size_t i = 0; i < G_N_ELEMENTS(finding->items); i++) {
        const struct hv_report_item *item = &finding->items[i];
        if (!item->text)
            continue;
        write_element("dt", item->name, out);
        fputs("<dd>", out);
        write_element("div", item->text, out);
        if (item->steps)
            write_table(report, item->steps, false, out);
        fputs("</dd>\n", out);
    }
    fputs("</dl>\n</section>\n", out);
}

/* Embeds the SVG as an <img>, so that its element ids cannot collide with those of another. */
static struct hv_error *write_figure(const struct hv_diagram *diagram, const struct hv_style *style,
                                     FILE *out)
{
    g_autofree char *svg = nullptr;
    size_t size;
    FILE *picture = open_memstream(&svg, &size);
    if (!picture)
        return hv_error_errno("cannot draw the report's pictures");
    struct hv_error *error = hv_diagram_write(diagram, style, HV_FORMAT_SVG, picture);
    fclose(picture);
    if (error)
        return error;
    g_autofree char *data = g_base64_encode((const guchar *)svg, size);
    g_autofree char *alt_text = g_markup_escape_text(diagram->text, -1);
    fprintf(out, "<figure><img alt=\"%s\" src=\"data:image/svg+xml;base64,%s\"></figure>\n",
            alt_text, data);
    return nullptr;
}

static struct hv_error *write_section(const struct hv_report *report,
                                      const struct hv_report_section *section,
                                      const struct hv_style *style, FILE *out)
{
    write_element("h2", section->title, out);
    if (section->diagram)
        HV_TRY(write_figure(section->diagram, style, out));
    write_table(report, section->table, true, out);
    g_autofree char *footer = hv_report_format_footer(section);
    if (*footer)
        write_element("p", footer, out);
    return nullptr;
}

void hv_report_write_suspects_html(const struct hv_report *report, FILE *out)
{
    if (report->no_suspects_message)
        write_element("h2", report->no_suspects_message, out);
    HV_EACH (struct hv_report_finding, finding, report->findings)
        write_finding(report, finding, out);
    for (unsigned i = 0; i < report->suspects->notes->len; i++)
        write_element("p", report->suspects->notes->pdata[i], out);
}

struct hv_error *hv_report_write_html(const struct hv_report *report, const struct hv_style *style,
                                      FILE *out)
{
    bool dark = HV_OPTIONS_READ(hv_style, style).theme == HV_THEME_DARK;
    fprintf(out, "%s%s:root { color-scheme: %s }\n</style>\n</head>\n<body>\n", PAGE_HEADER,
            REPORT_CSS, dark ? "dark" : "light");
    fputs("<header>\n<h1>Heap report</h1>\n", out);
    for (unsigned i = 0; i < report->growth_lines->len; i++)
        write_element("strong", report->growth_lines->pdata[i], out);
    for (unsigned i = 0; i < report->headlines->len; i++)
        write_element("p", report->headlines->pdata[i], out);
    fputs("</header>\n", out);
    if (report->memory.table)
        HV_TRY(write_section(report, &report->memory, style, out));
    hv_report_write_suspects_html(report, out);
    if (report->paths->boxes->len && report->findings->len)
        HV_TRY(write_figure(report->paths, style, out));
    HV_EACH (struct hv_report_section, section, report->sections)
        HV_TRY(write_section(report, section, style, out));
    fputs("</body>\n</html>\n", out);
    return nullptr;
}
