/* The reader of GHC's text reports (+RTS -p, -P and -pa), as rts/ProfilerReport.c writes them.
 *
 * Nothing in a row is escaped, and its columns are not reliably aligned. Numbers are therefore
 * parsed from the right, the label and the module from the left, and the source is the remainder.
 * The only state is a few numbers for each ancestor of the current row. */
#include "profile/readers/reader.h"
#include "profile/readers/rounding.h"

/* Shares are in tenths of a percent, as they are printed. */
constexpr int FULL_SHARE = 1000;
constexpr int TAB_COLUMNS = 8;

struct entry {
    struct hv_row row;
    uint64_t local[HV_MEASURE_COUNT]; /* Only if the report is `is_exact`. */
    int64_t local_share[HV_MEASURE_COUNT], inherited_share[HV_MEASURE_COUNT];
    bool is_hidden; /* The report has no line for it. */
};

/* An ancestor of the next row. */
struct level {
    int64_t remaining_share[HV_MEASURE_COUNT]; /* The inherited share that later children must
                                                  supply. */
    int64_t child_count;

    /* Unused if the report is `is_exact`. */
    int64_t remainder; /* As `remaining_share`, but a count of the selected measure. */
    bool is_detached;  /* Its inherited columns do not include it or its children. */
};

struct report {
    const struct hv_row_reader *rows;
    struct hv_line_reader *input;
    uint64_t totals[HV_MEASURE_COUNT], sums[HV_MEASURE_COUNT];
    uint64_t tick_microseconds;
    int64_t remainder;      /* The part of the total that no row inherits. */
    uint64_t magnitude_sum; /* An upper bound on any sum of remainders, to exclude overflow. */

    bool is_exact; /* Rows end in their ticks and bytes. */
    bool has_source;
    size_t module_column, number_column;
    size_t margin; /* The root's indentation. */

    GArray *levels; /* Only the first `open` are in use. */
    size_t open_count;

    /* A row with no label is pending until the next row bounds its depth. */
    bool has_pending_row, has_reported_guess, has_unlabelled;
    struct entry unlabelled;
    GString *unlabelled_text;
};

bool hv_text_report_is_title(struct hv_string_view line)
{
    return hv_string_view_find(line, "Time and Allocation Profiling Report");
}

/* The heading. */

/* The number before `unit`, which may have commas in it. */
static bool parse_number_before(struct hv_string_view line, const char *unit, uint64_t *out)
{
    line.end = hv_string_view_find(line, unit);
    if (!line.end)
        return false;
    hv_string_view_trim_end(&line);
    g_autoptr(GString) digits = g_string_new(nullptr);
    const char *cursor = line.end;
    while (cursor > line.start && (g_ascii_isdigit(cursor[-1]) || cursor[-1] == ','))
        cursor--;
    for (; cursor < line.end; cursor++)
        if (*cursor != ',')
            g_string_append_c(digits, *cursor);
    guint64 number;
    if (!g_ascii_string_to_unsigned(digits->str, 10, 0, INT64_MAX, &number, nullptr))
        return false;
    *out = number;
    return true;
}

static size_t get_column(struct hv_string_view line, const char *position)
{
    if (!memchr(line.start, '\t', position - line.start))
        return position - line.start;
    size_t column = 0;
    for (const char *cursor = line.start; cursor < position; cursor++)
        column += *cursor == '\t' ? TAB_COLUMNS - column % TAB_COLUMNS : 1;
    return column;
}

static bool read_tree_header(struct report *report, struct hv_string_view line)
{
    const char *module = hv_string_view_find(line, "MODULE"),
               *number = hv_string_view_find(line, "no.");
    if (!module || !number || !hv_string_view_find(line, "CENTRE") ||
        !hv_string_view_find(line, "entries"))
        return false;
    report->module_column = get_column(line, module);
    report->number_column = get_column(line, number);
    report->has_source = hv_string_view_find(line, "SRC");
    report->is_exact = hv_string_view_find(line, "ticks");
    return true;
}

/* From "(38 ticks @ 20 ms)" or "(38 ticks @ 1000 us, 1 processor)". 0 if `line` has neither. */
static uint64_t parse_tick_microseconds(struct hv_string_view line)
{
    uint64_t interval = 0;
    if (!parse_number_before(line, " us", &interval) && parse_number_before(line, " ms", &interval))
        interval *= 1000;
    return interval;
}

static struct hv_error *read_heading(struct report *report)
{
    static const char *const names[HV_MEASURE_COUNT] = {"time", "alloc"};
    static const char *const units[HV_MEASURE_COUNT] = {"ticks", "bytes"};
    bool found[HV_MEASURE_COUNT] = {false};
    struct hv_string_view line;
    do {
        if (!hv_line_reader_next(report->input, &line))
            return hv_line_reader_make_error(
                report->input, HV_BAD_DATA,
                "the report is truncated before its tree; " HV_REPORT_ADVICE);
        struct hv_string_view rest = line;
        hv_string_view_trim_start(&rest);
        if (!hv_string_view_equals(hv_string_view_pop_word(&rest), "total"))
            continue;
        if (hv_string_view_has_prefix(rest, names[HV_MEASURE_TICKS]))
            report->tick_microseconds = parse_tick_microseconds(rest);
        for (int i = 0; i < HV_MEASURE_COUNT; i++)
            if (!found[i] && hv_string_view_has_prefix(rest, names[i]))
                found[i] = parse_number_before(rest, units[i], &report->totals[i]);
    } while (!read_tree_header(report, line));

    for (int i = 0; i < HV_MEASURE_COUNT; i++)
        if (!found[i])
            return hv_line_reader_make_error(
                report->input, HV_BAD_DATA,
                "no line above this tree gives the 'total %s' in %s, so the "
                "report is damaged; " HV_REPORT_ADVICE,
                names[i], units[i]);
    return nullptr;
}

/* One row. */

HV_INLINE bool pop_blanks(struct hv_string_view *rest)
{
    const char *end = rest->end;
    hv_string_view_trim_end(rest);
    return rest->end < end;
}

HV_INLINE bool pop_count(struct hv_string_view *rest, uint64_t *out)
{
    return hv_string_view_pop_last_number(rest, out) && pop_blanks(rest);
}

/* A program that sets its locale, as GTK does, can write a decimal comma. Nearly all the shares of
 * a large report have one width, so byte loops are well predicted here, and fastest. */
HV_INLINE bool pop_share(struct hv_string_view *rest, int64_t *out)
{
    if (hv_string_view_get_size(*rest) < strlen(" 0.0"))
        return false;
    const char *point = rest->end - 2, *cursor = point;
    int64_t share = (uint8_t)(point[1] - '0');
    if (share > 9 || (*point != '.' && *point != ','))
        return false;
    for (int64_t scale = 10; scale <= FULL_SHARE && cursor > rest->start &&
                             hv_char_class_contains(HV_CHAR_DIGIT, cursor[-1]);
         scale *= 10)
        share += scale * (*--cursor - '0');
    rest->end = cursor;
    while (rest->end > rest->start && hv_is_blank(rest->end[-1]))
        rest->end--;
    *out = share;
    return rest->end < cursor && cursor < point && share <= FULL_SHARE;
}

/* GHC 7 has no space between the module and the six columns of `no.`, whose heading is
 * right-aligned. Only the header shows whether a digit there belongs to the module. */
static void pop_joined_number(const struct report *report, struct hv_string_view *rest,
                              const char *digits_end)
{
    size_t column = report->module_column + strlen("   ");
    const char *split = hv_find_span_start(*rest, HV_CHAR_NON_BLANK);
    for (; column < report->number_column && split < digits_end; column++)
        split = g_utf8_find_next_char(split, digits_end) ?: digits_end;
    if (split > rest->end && split < digits_end)
        rest->end = split;
}

static bool pop_numbers(const struct report *report, struct hv_string_view *line,
                        struct entry *entry)
{
    struct hv_string_view rest = *line;
    uint64_t ignored;
    if (report->is_exact && !(pop_count(&rest, &entry->local[HV_MEASURE_BYTES]) &&
                              pop_count(&rest, &entry->local[HV_MEASURE_TICKS])))
        return false;
    if (!pop_share(&rest, &entry->inherited_share[HV_MEASURE_BYTES]) ||
        !pop_share(&rest, &entry->inherited_share[HV_MEASURE_TICKS]) ||
        !pop_share(&rest, &entry->local_share[HV_MEASURE_BYTES]) ||
        !pop_share(&rest, &entry->local_share[HV_MEASURE_TICKS]))
        return false;
    rest.end = hv_find_span_start(rest, HV_CHAR_DIGIT); /* Entries may fill 64 bits. */
    if (!pop_blanks(&rest))
        return false;

    const char *digits_end = rest.end;
    if (!hv_string_view_pop_last_number(&rest, &ignored))
        return false;
    if (!pop_blanks(&rest)) {
        if (report->has_source)
            return false;
        pop_joined_number(report, &rest, digits_end);
    }
    *line = rest;
    return !hv_string_view_is_empty(rest);
}

static bool is_module_name(struct hv_string_view word)
{
    if (hv_string_view_has_prefix(word, ":Main"))
        return true;
    for (const char *cursor = word.start; cursor < word.end; cursor++)
        if (*cursor == ':' || *cursor == '/' || *cursor == '\\' || *cursor == '<')
            return false;
    return !hv_string_view_is_empty(word) && !g_ascii_islower(*word.start);
}

/* Whether the first word of a row, which is at `column`, is its module. */
static bool is_label_missing(const struct report *report, size_t column,
                             struct hv_string_view second_word)
{
    bool is_too_deep = column > report->margin + report->open_count + report->has_pending_row;
    bool is_at_module = column >= report->module_column;
    return hv_string_view_is_empty(second_word) || (is_too_deep && is_at_module) ||
           ((is_too_deep || is_at_module) && !is_module_name(second_word));
}

/* Sets the row's label, module and source, and returns its indentation. */
static size_t parse_names(const struct report *report, struct hv_string_view line,
                          struct hv_row *row)
{
    struct hv_string_view rest = line;
    hv_string_view_trim_start(&rest);
    size_t column = get_column(line, rest.start);
    row->label = hv_string_view_pop_word(&rest);
    row->module = hv_string_view_pop_word(&rest);
    row->source = rest;
    if (report->open_count && is_label_missing(report, column, row->module)) {
        row->source.start = row->module.start;
        row->module = row->label;
        row->label.end = row->label.start;
    }
    return column;
}

/* The tree. */

static struct level *get_level(const struct report *report, size_t depth)
{
    return &g_array_index(report->levels, struct level, depth);
}

/* Rounds halves to even, as Haskell does. */
static uint64_t scale_by_share(uint64_t total, int64_t share)
{
    uint64_t rest = total % FULL_SHARE * share;
    uint64_t count = total / FULL_SHARE * share + rest / FULL_SHARE;
    return count + (rest % FULL_SHARE + count % 2 > FULL_SHARE / 2);
}

static struct hv_error *add_remainder(const struct report *report, size_t depth, int64_t count)
{
    struct hv_row row = {depth, HV_STRING_VIEW(HV_ROUNDING_LABEL), HV_STRING_VIEW("MAIN"),
                         .count = count, .is_remainder = true};
    return count ? report->rows->on_row(report->rows->data, &row) : nullptr;
}

/* Each printed share is within half a unit of the true one. A row's balance has a term for each
 * child and two of its own, so a larger balance means that rows are missing or repeated. */
static struct hv_error *check_balance(const struct report *report, const struct level *level,
                                      bool is_at_end)
{
    for (int i = 0; i < HV_MEASURE_COUNT; i++) {
        int64_t balance = level->remaining_share[i], magnitude = ABS(balance);
        /* A row with no label may have been attributed to the wrong parent. */
        bool is_reliable = !report->has_unlabelled || (is_at_end && balance > 0);
        if (is_reliable && 2 * magnitude > level->child_count + 2)
            return hv_line_reader_make_error(
                report->input, HV_BAD_DATA,
                "%s ends with %" PRId64 ".%" PRId64 "%% %s, so the report is truncated or "
                "damaged; " HV_REPORT_ADVICE,
                is_at_end ? "the tree" : "the subtree above this row", magnitude / 10,
                magnitude % 10, balance > 0 ? "unaccounted for" : "more than its root inherits");
    }
    return nullptr;
}

/* In a report with only shares: checks the open rows at `depth` and deeper, which can have no more
 * children, and adds their remainders. */
static struct hv_error *close_levels(const struct report *report, size_t depth)
{
    for (size_t level_count = report->open_count; level_count > depth; level_count--) {
        const struct level *level = get_level(report, level_count - 1);
        if (level->is_detached)
            continue;
        HV_TRY(check_balance(report, level, depth == 0));
        HV_TRY(add_remainder(report, level_count, level->remainder));
    }
    return nullptr;
}

/* GHC computes no inherited costs below a row that it hides, though its totals include them. */
static struct hv_error *update_remainders(struct report *report, const struct entry *entry,
                                          struct level *level, struct level *parent)
{
    enum hv_measure measure = report->rows->measure;
    level->is_detached = entry->is_hidden || level->remaining_share[HV_MEASURE_TICKS] < 0 ||
                         level->remaining_share[HV_MEASURE_BYTES] < 0;
    uint64_t local = entry->local[measure];
    uint64_t inherited = level->is_detached ? local
                                            : scale_by_share(report->totals[measure],
                                                             entry->inherited_share[measure]);
    HV_TRY(hv_row_reader_add_count(report->rows, &report->magnitude_sum, 2 * inherited));
    level->remainder = inherited - local;
    if (parent && !parent->is_detached && !level->is_detached)
        parent->remainder -= inherited;
    else
        report->remainder -= inherited;
    return nullptr;
}

static struct hv_error *add_entry(struct report *report, struct entry *entry, size_t depth)
{
    const struct hv_row_reader *rows = report->rows;
    if (!report->is_exact)
        HV_TRY(close_levels(report, depth));
    if (depth == report->levels->len) {
        HV_TRY(hv_row_reader_check_depth(rows, depth));
        g_array_set_size(report->levels, depth + 1);
    }
    struct level *level = get_level(report, depth), *parent = depth ? level - 1 : nullptr;
    report->open_count = depth + 1;
    level->child_count = 0;
    if (parent)
        parent->child_count++;
    for (int i = 0; i < HV_MEASURE_COUNT; i++) {
        level->remaining_share[i] = entry->inherited_share[i] - entry->local_share[i];
        if (parent)
            parent->remaining_share[i] -= entry->inherited_share[i];
        if (!report->is_exact)
            entry->local[i] = scale_by_share(report->totals[i], entry->local_share[i]);
        HV_TRY(hv_row_reader_add_count(rows, &report->sums[i], entry->local[i]));
    }
    if (!report->is_exact)
        HV_TRY(update_remainders(report, entry, level, parent));
    entry->row.is_remainder = false;
    entry->row.depth = depth;
    entry->row.count = entry->local[rows->measure];
    return rows->on_row(rows->data, &entry->row);
}

/* The depth, at least `min_depth`, at which the pending row best fits the inherited shares: its
 * parent's remaining share should cover the row's, and the rows that it closes should have none. */
static size_t find_best_depth(const struct report *report, size_t min_depth, bool *is_tied)
{
    size_t best = report->open_count;
    int64_t best_mismatch = INT64_MAX, closed_share = 0;
    for (size_t depth = report->open_count;
         depth >= min_depth && closed_share <= best_mismatch && !*is_tied; depth--) {
        const struct level *parent = get_level(report, depth - 1);
        int64_t mismatch = closed_share;
        for (int i = 0; i < HV_MEASURE_COUNT; i++) {
            int64_t remaining = MAX(parent->remaining_share[i], 0);
            mismatch += MAX(report->unlabelled.inherited_share[i] - remaining, 0);
            closed_share += remaining;
        }
        *is_tied = mismatch == 0 && best_mismatch == 0;
        if (mismatch < best_mismatch) {
            best = depth;
            best_mismatch = mismatch;
        }
    }
    return best;
}

/* Emits the pending row. `next_depth` is that of the row after it, or 0 if that is unknown. */
static struct hv_error *flush_unlabelled(struct report *report, size_t next_depth)
{
    if (!report->has_pending_row)
        return nullptr;
    report->has_pending_row = false;
    struct entry *entry = &report->unlabelled;
    size_t min_depth = CLAMP(next_depth, 2, report->open_count + 1) - 1;
    if (next_depth &&
        memcmp(entry->local_share, entry->inherited_share, sizeof entry->local_share) != 0)
        return add_entry(report, entry, min_depth); /* It inherits, so the next row is its child. */

    bool is_tied = false;
    size_t depth = find_best_depth(report, min_depth, &is_tied);
    if (is_tied && !report->has_reported_guess)
        hv_monitor_report_note(
            report->input->monitor,
            "a cost centre with no name hides its depth, and its share is too small "
            "to show it; it is put below the row before it. +RTS -pj is exact");
    report->has_reported_guess |= is_tied;
    return add_entry(report, entry, depth);
}

static struct hv_error *defer_unlabelled(struct report *report, const struct entry *entry)
{
    HV_TRY(flush_unlabelled(report, 0));
    const struct hv_row *row = &entry->row;
    GString *text = g_string_truncate(report->unlabelled_text, 0);
    g_string_append_len(text, row->module.start, row->source.end - row->module.start);
    const char *end = text->str + text->len;
    report->unlabelled = *entry;
    report->unlabelled.row = (struct hv_row){
        .label = {text->str, text->str},
        .module = {text->str, text->str + hv_string_view_get_size(row->module)},
        .source = {end - hv_string_view_get_size(row->source), end},
    };
    report->has_pending_row = report->has_unlabelled = true;
    return nullptr;
}

/* Without -pa, GHC omits the rows of GC, SYSTEM and similar, but not the rows below them. */
static struct hv_error *add_hidden_parent(struct report *report)
{
    struct entry hidden = {
        .row = {.label = HV_STRING_VIEW("(built-in)"), .module = HV_STRING_VIEW("MAIN")},
        .is_hidden = true};
    return add_entry(report, &hidden, 1);
}

static struct hv_error *read_row(struct report *report, struct hv_string_view line)
{
    struct entry entry;
    entry.is_hidden = false;
    struct hv_string_view names = line;
    if (!pop_numbers(report, &names, &entry))
        return hv_line_reader_make_error(
            report->input, HV_BAD_DATA, "%s",
            hv_text_report_is_title(line)
                ? "a second report starts here; put each in a file of its own"
                : "this is not a complete row of the tree, so the report is "
                  "truncated or damaged; " HV_REPORT_ADVICE);
    size_t column = parse_names(report, names, &entry.row);
    if (!report->open_count) {
        report->margin = column;
        return add_entry(report, &entry, 0);
    }
    if (hv_string_view_is_empty(entry.row.label))
        return defer_unlabelled(report, &entry);

    size_t depth = column > report->margin ? column - report->margin : 0;
    HV_TRY(flush_unlabelled(report, depth));
    if (depth == 2 && report->open_count == 1)
        HV_TRY(add_hidden_parent(report));
    if (depth == 0 || depth > report->open_count)
        return hv_line_reader_make_error(
            report->input, HV_BAD_DATA,
            "this row has no parent: a line is missing above it, or its "
            "indentation has changed; use the file as GHC wrote it");
    return add_entry(report, &entry, depth);
}

struct hv_error *hv_text_report_read(const struct hv_row_reader *rows)
{
    g_autoptr(GArray) levels = g_array_new(false, false, sizeof(struct level));
    g_autoptr(GString) unlabelled_text = g_string_new(nullptr);
    struct report report = {rows, rows->input, .levels = levels,
                            .unlabelled_text = unlabelled_text};
    HV_TRY(read_heading(&report));
    hv_row_reader_record_header(rows, report.totals, report.tick_microseconds);
    report.remainder = report.magnitude_sum = report.totals[rows->measure];

    for (struct hv_string_view line; hv_line_reader_next(report.input, &line);)
        if (!hv_string_view_is_empty(line))
            HV_TRY(read_row(&report, line));
    HV_TRY(flush_unlabelled(&report, 0));
    if (!report.open_count)
        return hv_line_reader_make_error(
            report.input, HV_BAD_DATA,
            "the report is truncated before its first row; " HV_REPORT_ADVICE);
    if (report.is_exact)
        return hv_row_reader_check_sums(rows, report.sums, report.totals);
    HV_TRY(close_levels(&report, 0));
    return add_remainder(&report, 0, report.remainder);
}
