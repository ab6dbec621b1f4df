/* The report as text, JSON and CSV. */
#include "base/text_format.h"
#include "render/formats/report_table.h"

static constexpr long TEXT_WIDTH = 100;
static constexpr int VALUE_COLUMN = 12;
/** The continuation of a table's row starts no further right than this. */
static constexpr long MAX_CONTINUATION_COLUMN = 52;

/* Returns the end of the longest prefix of `text` that fits in `width` columns. Unless one word is
 * too long, that is the end of a word. */
static const char *find_line_end(const char *text, long width)
{
    const char *limit = text, *word_end = nullptr;
    for (; *limit && width > 0; width--) {
        bool is_in_word = *limit != ' ';
        limit = g_utf8_next_char(limit);
        word_end = is_in_word && *limit == ' ' ? limit : word_end;
    }
    return *limit && word_end ? word_end : limit;
}

/* Prints `text` from `column` on, and continues it at `indent` on further lines. `style` is a
 * terminal escape sequence, or empty. */
static void print_wrapped(const char *text, long column, long indent, const char *style, FILE *out)
{
    g_autofree char *printable = hv_text_make_printable(text, false);
    for (const char *rest = printable;; column = indent) {
        const char *end = find_line_end(rest, TEXT_WIDTH - column);
        fprintf(out, "%s%.*s%s\n", style, (int)(end - rest), rest, *style ? "\033[m" : "");
        rest = end + strspn(end, " ");
        if (!*rest)
            return;
        fprintf(out, "%*s", (int)indent, "");
    }
}

/* Returns the column at which the last cell that starts within the limit starts, plus an indent. */
static long find_continuation_column(const char *row)
{
    long start = 0, column = 0;
    for (const char *cursor = row; *cursor && column < MAX_CONTINUATION_COLUMN;
         cursor = g_utf8_next_char(cursor), column++)
        start = g_str_has_prefix(cursor, "  ") && cursor[2] != ' ' ? column + 2 : start;
    return start + 2;
}

/* Prints the rows of `table` from `indent` on. A nullptr `header_style` omits the header. */
static void print_rows(const struct hv_report *report, const struct hv_table *table, int indent,
                       const char *header_style, FILE *out)
{
    HV_AUTO(hv_table) rows = hv_report_adapt_rows(report, table);
    g_autofree char *text = hv_report_format_table(rows);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines + (*lines && !header_style); *line; line++) {
        fprintf(out, "%*s", indent, "");
        print_wrapped(*line, indent, indent + find_continuation_column(*line),
                      line == lines ? header_style : "", out);
    }
}

static void print_paragraphs(const char *text, FILE *out)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        print_wrapped(*line, 0, 0, "", out);
}

static void print_heading(const char *text, bool use_colour, FILE *out)
{
    fputc('\n', out);
    print_wrapped(text, 0, 2, use_colour ? "\033[1;4m" : "", out);
}

static void print_finding(const struct hv_report *report, const struct hv_report_finding *finding,
                          bool use_colour, FILE *out)
{
    print_heading(finding->title, use_colour, out);
    for (size_t i = 0; i < G_N_ELEMENTS(finding->items); i++) {
        const struct hv_report_item *item = &finding->items[i];
        if (!item->text)
            continue;
        fprintf(out, "  %-*s", VALUE_COLUMN - 2, item->name);
        print_wrapped(item->text, VALUE_COLUMN, VALUE_COLUMN, "", out);
        if (item->steps)
            print_rows(report, item->steps, VALUE_COLUMN, nullptr, out);
    }
}

static void print_section(const struct hv_report *report, const struct hv_report_section *section,
                          bool use_colour, FILE *out)
{
    print_heading(section->title, use_colour, out);
    print_rows(report, section->table, 0, use_colour ? "\033[1m" : "", out);
    g_autofree char *footer = hv_report_format_footer(section);
    if (*footer && hv_table_row_count(section->table))
        fputc('\n', out);
    print_paragraphs(footer, out);
}

static void print_text(const struct hv_report *report, bool use_colour, FILE *out)
{
    for (unsigned i = 0; i < report->growth_lines->len; i++)
        print_wrapped(report->growth_lines->pdata[i], 0, 2, use_colour ? "\033[1m" : "", out);
    if (report->growth_lines->len)
        fputc('\n', out);
    for (unsigned i = 0; i < report->headlines->len; i++)
        print_wrapped(report->headlines->pdata[i], 0, 2, "", out);
    if (report->memory.table)
        print_section(report, &report->memory, use_colour, out);
    if (report->no_suspects_message)
        print_heading(report->no_suspects_message, use_colour, out);
    HV_EACH (struct hv_report_finding, finding, report->findings)
        print_finding(report, finding, use_colour, out);
    for (unsigned i = 0; i < report->suspects->notes->len; i++) {
        fputc('\n', out);
        print_paragraphs(report->suspects->notes->pdata[i], out);
    }
    HV_EACH (struct hv_report_section, section, report->sections)
        print_section(report, section, use_colour, out);
}

/* Prints one line for each suspect, without the last column (the steps). */
static void print_csv(const struct hv_table *suspects, FILE *out)
{
    size_t count = hv_table_column_count(suspects);
    g_autofree struct hv_column *columns =
        g_memdup2(hv_table_column(suspects, 0), count * sizeof *columns);
    columns[count - 1] = (struct hv_column){};
    HV_AUTO(hv_table) flat = hv_table_new(columns);
    for (size_t row = 0; row < hv_table_row_count(suspects); row++)
        hv_table_add_row(flat, hv_table_get_row(suspects, row));
    hv_table_print(flat, HV_TABLE_CSV, false, out);
}

void hv_report_print(const struct hv_report *report, enum hv_table_format format, bool use_colour,
                     FILE *out)
{
    if (format == HV_TABLE_JSON)
        hv_table_print(report->suspects, format, false, out);
    else if (format == HV_TABLE_CSV)
        print_csv(report->suspects, out);
    else
        print_text(report, use_colour, out);
}
