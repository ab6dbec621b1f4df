/* Format detection. A program's own output can precede its report, so every line is a possible
 * start until one is found. */
#include "profile/readers/reader.h"

#include "base/limits.h"
#include "profile/eventlog/eventlog.h"

bool hv_row_reader_is_unknown_binary(struct hv_string_view head)
{
    return !hv_input_is_encoded(head) && !hv_eventlog_has_magic(head) &&
           memchr(head.start, '\0', MIN(hv_string_view_get_size(head), HV_HEAD_BYTES));
}

/* Rejects the formats that are commonly passed by mistake. */
static struct hv_error *check_head(struct hv_line_reader *input)
{
    HV_TRY(hv_input_check_encoding(input, "tree"));
    if (hv_string_view_has_prefix(input->unread, "JOB \""))
        return hv_error_new(HV_UNSUPPORTED,
                            "%s is a heap profile (.hp), which 'heapvis timeline' reads; for a "
                            "time and allocation report, run the program with +RTS -P",
                            input->name);
    if (hv_row_reader_is_unknown_binary(input->unread))
        return hv_error_new(HV_UNSUPPORTED,
                            "%s is a binary file, and no profile; give the .prof file that "
                            "+RTS -P writes",
                            input->name);
    return nullptr;
}

static struct hv_error *read_report(const struct hv_row_reader *rows,
                                    struct hv_error *(*read)(const struct hv_row_reader *rows))
{
    if (rows->on_restart)
        rows->on_restart(rows->data);
    return read(rows);
}

/* The result for a file with no report. `first_invalid_line` is 0 if every line is a folded
 * stack. */
static struct hv_error *check_folded_input(const struct hv_row_reader *rows, bool has_stacks,
                                           uint64_t first_invalid_line)
{
    struct hv_line_reader *input = rows->input;
    if (!has_stacks && !first_invalid_line)
        return hv_error_new(HV_BAD_DATA,
                            "%s is empty; GHC writes its report as the program ends, so " //
                            HV_REPORT_ADVICE,
                            input->name);
    if (!first_invalid_line && !rows->on_restart)
        return hv_error_new(HV_UNSUPPORTED,
                            "%s contains stacks that are folded already; 'heapvis flame' and "
                            "'heapvis tree' read those",
                            input->name);
    if (!first_invalid_line)
        return nullptr;
    input->line_number = first_invalid_line;
    if (has_stacks && rows->on_restart)
        return hv_line_reader_make_error(
            input, HV_BAD_DATA,
            "this is not a folded stack, such as 'main;work 12', with a whole "
            "number at its end; fix or remove the line");
    return hv_line_reader_make_error(
        input, HV_BAD_DATA,
        "no profile starts here or further on; give the complete .prof file "
        "that +RTS -P writes%s",
        rows->on_restart ? ", or folded stacks, such as 'main;work 12'" : "");
}

static struct hv_error *detect_and_read(const struct hv_row_reader *rows)
{
    struct hv_line_reader *input = rows->input;
    HV_TRY(check_head(input));
    if (hv_eventlog_has_magic(input->unread))
        return read_report(rows, hv_eventlog_read_time_samples);

    g_autoptr(GString) previous = g_string_new(nullptr);
    struct hv_folded_reader folded_reader = {previous};
    bool has_stacks = false;
    uint64_t first_invalid_line = 0, first_overwritten_line = 0;
    while (!hv_json_report_starts(hv_line_reader_peek(input, HV_HEAD_BYTES))) {
        struct hv_string_view line, stack;
        uint64_t count;
        if (!hv_line_reader_next(input, &line)) {
            if (!first_overwritten_line)
                return check_folded_input(rows, has_stacks, first_invalid_line);
            input->line_number = first_overwritten_line;
            return hv_line_reader_make_carriage_return_error(input);
        }
        /* A program may have shown its progress by writing over a line. */
        const char *last_return = memrchr(line.start, '\r', hv_string_view_get_size(line));
        if (last_return) {
            line.start = last_return + 1;
            first_overwritten_line =
                first_overwritten_line ? first_overwritten_line : input->line_number;
        }
        if (hv_folded_reader_split(line, &stack, &count)) {
            has_stacks = true;
            if (rows->on_restart && !first_invalid_line)
                HV_TRY(hv_folded_reader_add(&folded_reader, rows, stack, count));
        } else if (hv_text_report_is_title(line)) {
            return read_report(rows, hv_text_report_read);
        } else if (!first_invalid_line && !hv_string_view_is_empty(line) && *line.start != '#') {
            first_invalid_line = input->line_number;
        }
    }
    return read_report(rows, hv_json_report_read);
}

struct hv_error *hv_row_reader_read(const struct hv_row_reader *rows)
{
    HV_AUTO(hv_error) error = detect_and_read(rows);
    return rows->input->failure ? g_steal_pointer(&rows->input->failure) : g_steal_pointer(&error);
}

struct hv_error *hv_row_reader_check_depth(const struct hv_row_reader *rows, size_t depth)
{
    if (depth < HV_MAX_PROFILE_DEPTH)
        return nullptr;
    return hv_line_reader_make_error(
        rows->input, HV_LIMIT,
        "the stack is deeper than the limit of %u frames; check that the file "
        "is not damaged",
        HV_MAX_PROFILE_DEPTH);
}

struct hv_error *hv_row_reader_add_count(const struct hv_row_reader *rows, uint64_t *sum,
                                         uint64_t count)
{
    if (count > INT64_MAX - *sum)
        return hv_line_reader_make_error(
            rows->input, HV_LIMIT,
            "the counts add up to more than the limit of 2^63; check that the "
            "file is not damaged");
    *sum += count;
    return nullptr;
}

struct hv_error *hv_row_reader_check_sums(const struct hv_row_reader *rows,
                                          const uint64_t sums[HV_MEASURE_COUNT],
                                          const uint64_t totals[HV_MEASURE_COUNT])
{
    for (int measure = 0; measure < HV_MEASURE_COUNT; measure++)
        if (sums[measure] != totals[measure])
            return hv_line_reader_make_error(
                rows->input, HV_BAD_DATA,
                "the tree ends with %" PRIu64 " %s, but the total is %" PRIu64
                ", so the report is truncated or damaged; " HV_REPORT_ADVICE,
                sums[measure], measure == HV_MEASURE_TICKS ? "ticks" : "bytes", totals[measure]);
    return nullptr;
}

void hv_row_reader_record_header(const struct hv_row_reader *rows,
                                 const uint64_t totals[HV_MEASURE_COUNT],
                                 uint64_t tick_microseconds)
{
    if (rows->tick_microseconds)
        *rows->tick_microseconds = tick_microseconds;
    if (rows->measure == HV_MEASURE_TICKS && totals[HV_MEASURE_TICKS] == 0)
        hv_monitor_report_note(
            rows->input->monitor,
            "the profile has zero ticks: the program ran too briefly to be timed; "
            "try --alloc, which counts bytes");
}
