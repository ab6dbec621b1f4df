/* The format, as GHC's rts/ProfHeap.c writes it:
 *
 *     JOB "command"
 *     DATE "Fri Jan  8 14:39 2027"
 *     SAMPLE_UNIT "seconds"
 *     VALUE_UNIT "bytes"
 *     MARK 0.05
 *     BEGIN_SAMPLE 0.10
 *     key<TAB>bytes
 *     END_SAMPLE 0.10
 *
 * A key is not escaped, and can contain blanks, so a row is split at its last number. The runtime
 * prints times in the program's locale. */
#include "profile/timeline/hp_reader.h"

#include "base/limits.h"
#include "base/text_format.h"

struct hp_reader {
    struct hv_line_reader *input;
    struct hv_timeline *timeline;
    bool has_job, has_samples, is_in_sample;
    double sample_time;
    uint64_t incomplete_sample_count, negative_row_count;
};

/* Removes `keyword` and the blanks after it from the start of `line`, if it is the first word. */
static bool pop_keyword(struct hv_string_view *line, const char *keyword)
{
    if (!hv_string_view_has_prefix(*line, keyword))
        return false;
    struct hv_string_view rest = {line->start + strlen(keyword), line->end};
    if (!hv_string_view_is_empty(rest) && !hv_is_blank(*rest.start))
        return false;
    hv_string_view_trim_start(&rest);
    *line = rest;
    return true;
}

static struct hv_error *make_syntax_error(const struct hp_reader *reader, const char *expected,
                                          struct hv_string_view text)
{
    constexpr size_t max_quoted_characters = 60;
    g_autofree char *valid = g_utf8_make_valid(
        text.start, (gssize)MIN(hv_string_view_get_size(text), HV_MAX_NAME_BYTES));
    g_autofree char *quoted = hv_text_truncate(valid, max_quoted_characters);
    return hv_line_reader_make_error(reader->input, HV_BAD_DATA,
                                     "expected %s, but found '%s'; fix or remove the line",
                                     expected, quoted);
}

/* Parses a decimal number with a point or a comma. */
static struct hv_error *parse_time(const struct hp_reader *reader, struct hv_string_view text,
                                   double *out)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE] = "", *end = digits;
    size_t size = hv_string_view_get_size(text);
    if (size < sizeof digits)
        *out = g_ascii_strtod(g_strdelimit(memcpy(digits, text.start, size), ",", '.'), &end);
    if (!size || (size_t)(end - digits) != size || !(*out >= 0 && *out <= HV_MAX_TIMELINE_SECONDS))
        return make_syntax_error(reader, "a time in seconds", text);
    return nullptr;
}

/* The text between the outer quotes, in which the runtime doubles a quote. */
static char *remove_quotes(struct hv_string_view text)
{
    text.start += hv_string_view_has_prefix(text, "\"");
    text.end -= !hv_string_view_is_empty(text) && text.end[-1] == '"';
    GString *unquoted =
        g_string_new_len(text.start, (gssize)MIN(hv_string_view_get_size(text), HV_MAX_NAME_BYTES));
    g_string_replace(unquoted, "\"\"", "\"", 0);
    return g_strstrip(g_string_free(unquoted, false));
}

static struct hv_error *check_unit(const struct hp_reader *reader, struct hv_string_view text,
                                   const char *expected)
{
    g_autofree char *unit = remove_quotes(text);
    if (g_ascii_strcasecmp(unit, expected) == 0)
        return nullptr;
    return hv_line_reader_make_error(reader->input, HV_UNSUPPORTED,
                                     "the unit is '%s', but GHC's is '%s'", unit, expected);
}

static struct hv_error *read_job(struct hp_reader *reader, struct hv_string_view text)
{
    if (reader->has_samples)
        return hv_line_reader_make_error(reader->input, HV_BAD_DATA,
                                         "a second profile starts here; give one at a time");
    reader->has_job = true;
    g_free(reader->timeline->title);
    reader->timeline->title = remove_quotes(text);
    return nullptr;
}

static struct hv_error *read_mark(const struct hp_reader *reader, struct hv_string_view text)
{
    double time;
    HV_TRY(parse_time(reader, hv_string_view_pop_word(&text), &time));
    g_autofree char *label = remove_quotes(text);
    hv_timeline_add_marker(reader->timeline, time, label);
    return nullptr;
}

static void discard_sample(struct hp_reader *reader)
{
    reader->incomplete_sample_count += reader->timeline->pending->len > 0;
    hv_timeline_discard_sample(reader->timeline);
}

/* Adds a line of the form "key bytes" to the sample. Returns false if it has another form, or if
 * `needs_tab` and the separator is not a tab. */
static bool read_row(const struct hp_reader *reader, struct hv_string_view line, bool needs_tab)
{
    uint64_t bytes;
    if (!hv_string_view_pop_last_number(&line, &bytes) || hv_string_view_is_empty(line) ||
        !(needs_tab ? line.end[-1] == '\t' : hv_is_blank(line.end[-1])))
        return false;
    while (line.end > line.start && hv_is_blank(line.end[-1]))
        line.end--;
    while (line.end > line.start && hv_is_blank(*line.start))
        line.start++;
    uint32_t band =
        hv_timeline_intern_band(reader->timeline, line.start, hv_string_view_get_size(line));
    hv_timeline_add_band_bytes(reader->timeline, band, bytes);
    return true;
}

/* -hb can compute a negative size, which the runtime prints as it is or modulo 2^64. */
static bool is_negative_row(struct hv_string_view line)
{
    struct hv_string_view key = {line.start, hv_find_span_start(line, HV_CHAR_DIGIT)};
    struct hv_string_view digits = {key.end, line.end};
    if (hv_string_view_get_size(key) < 2 || hv_string_view_is_empty(digits))
        return false;
    return key.end[-1] == '-'
               ? hv_is_blank(key.end[-2])
               : hv_is_blank(key.end[-1]) &&
                     hv_string_view_get_size(digits) == strlen("18446744073709551615") &&
                     hv_string_view_has_prefix(digits, "1844674");
}

static struct hv_error *read_line(struct hp_reader *reader, struct hv_string_view line)
{
    /* A key can be a keyword, but the runtime puts no tab after those. */
    if (reader->is_in_sample && read_row(reader, line, true))
        return nullptr;
    struct hv_string_view text = line;
    hv_string_view_trim_start(&text);
    if (pop_keyword(&text, "END_SAMPLE")) {
        if (!reader->is_in_sample)
            return make_syntax_error(reader, "BEGIN_SAMPLE", line);
        reader->is_in_sample = false;
        hv_timeline_end_sample(reader->timeline, reader->sample_time, 0);
        return nullptr;
    }
    if (pop_keyword(&text, "BEGIN_SAMPLE")) {
        discard_sample(reader);
        reader->has_samples = reader->is_in_sample = true;
        return parse_time(reader, text, &reader->sample_time);
    }
    if (hv_string_view_is_empty(text) || (reader->is_in_sample && read_row(reader, line, false)))
        return nullptr;
    if (pop_keyword(&text, "MARK"))
        return read_mark(reader, text);
    if (pop_keyword(&text, "JOB"))
        return read_job(reader, text);
    if (pop_keyword(&text, "SAMPLE_UNIT"))
        return check_unit(reader, text, "seconds");
    if (pop_keyword(&text, "VALUE_UNIT"))
        return check_unit(reader, text, "bytes");
    if (reader->is_in_sample && is_negative_row(line)) {
        reader->negative_row_count++;
        return nullptr;
    }
    /* The header also has the date, and any further lines of a command. */
    if (!reader->has_samples || *text.start == '#')
        return nullptr;
    return make_syntax_error(
        reader, reader->is_in_sample ? "a name and a number of bytes" : "BEGIN_SAMPLE", line);
}

struct hv_error *hv_hp_read(struct hv_line_reader *input, struct hv_timeline *timeline)
{
    struct hp_reader reader = {input, timeline};
    for (struct hv_string_view line; hv_line_reader_next(input, &line);) {
        if (!reader.has_samples && hv_string_view_find(line, "\rBEGIN_SAMPLE"))
            return hv_line_reader_make_carriage_return_error(input);
        HV_AUTO(hv_error) error = read_line(&reader, line);
        /* The runtime's output is buffered, so a file in progress can end in any byte. */
        bool is_partial_line =
            error && hv_string_view_is_empty(input->unread) && input->unread.end[-1] != '\n';
        if (error && !is_partial_line)
            return g_steal_pointer(&error);
    }
    if (!reader.has_job && !reader.has_samples)
        return hv_error_new(HV_UNSUPPORTED,
                            "%s is no heap profile; give the .hp file that +RTS -hT writes, an "
                            "eventlog, or snapshots",
                            input->name);
    discard_sample(&reader);
    if (reader.negative_row_count) {
        g_autofree char *count = hv_format_quantity(reader.negative_row_count, "negative size");
        hv_timeline_add_note(timeline, "%s: %s left out", input->name, count);
    }
    if (reader.incomplete_sample_count) {
        g_autofree char *count =
            hv_format_quantity(reader.incomplete_sample_count, "incomplete sample");
        hv_timeline_add_note(timeline, "%s is truncated or still being written: %s left out",
                             input->name, count);
    }
    return nullptr;
}
