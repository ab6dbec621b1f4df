/* Reads a profile of any format as a stream of rows. Each format has one reader; folding and the
 * trie both consume these rows. */
#ifndef HV_PROFILE_READERS_READER_H
#define HV_PROFILE_READERS_READER_H

#include "profile/readers/line_reader.h"

#include <heapvis/profile.h>

/** What a report counts. */
enum hv_measure { HV_MEASURE_TICKS, HV_MEASURE_BYTES, HV_MEASURE_COUNT };

/** A frame. Its parent is the most recent row at `depth` - 1, which always exists. */
struct hv_row {
    uint32_t depth;
    struct hv_string_view label;
    struct hv_string_view module, source; /**< Empty where the format has none. */
    int64_t count;                        /**< Local: without the counts of its descendants. */
    bool is_remainder;                    /**< See rounding.h. No other row has a negative count. */
};

struct hv_row_reader {
    struct hv_line_reader *input;
    enum hv_measure measure;
    struct hv_error *(*on_row)(void *data, const struct hv_row *row);
    /** Called when a report starts. Any rows so far were a program's output that looked like folded
     *  stacks. If this is nullptr, only reports are read. */
    void (*on_restart)(void *data);
    void *data;
    uint64_t *tick_microseconds; /**< If not nullptr, receives a report's tick interval, or 0. */
};

/** Detects the format, and passes every row to `on_row`. Their counts sum to less than 2^63. */
[[nodiscard]] struct hv_error *hv_row_reader_read(const struct hv_row_reader *rows);

/** Whether a file that starts with `head` is binary, and of no format that hv_row_reader_read()
 *  recognizes. */
bool hv_row_reader_is_unknown_binary(struct hv_string_view head);

/* For the readers. */

/** Fails with HV_LIMIT if a row at `depth` is nested too deeply. */
[[nodiscard]] struct hv_error *hv_row_reader_check_depth(const struct hv_row_reader *rows,
                                                         size_t depth);
/** Adds `count` to `sum`. Fails with HV_LIMIT if that exceeds INT64_MAX. */
[[nodiscard]] struct hv_error *hv_row_reader_add_count(const struct hv_row_reader *rows,
                                                       uint64_t *sum, uint64_t count);
/** Fails unless the rows' sums are the report's totals. */
[[nodiscard]] struct hv_error *hv_row_reader_check_sums(const struct hv_row_reader *rows,
                                                        const uint64_t sums[HV_MEASURE_COUNT],
                                                        const uint64_t totals[HV_MEASURE_COUNT]);
/** Stores the tick interval, and warns if the selected total is zero ticks. */
void hv_row_reader_record_header(const struct hv_row_reader *rows,
                                 const uint64_t totals[HV_MEASURE_COUNT],
                                 uint64_t tick_microseconds);

/** The advice for a truncated or damaged report. */
#define HV_REPORT_ADVICE "run the program again, and let it end by itself or with one Ctrl-C"

/* encoding.c */

/** How much of a file's start identifies its format. */
constexpr size_t HV_HEAD_BYTES = 1024;

/** Whether a file that starts with `head` is compressed, or UTF-16. */
bool hv_input_is_encoded(struct hv_string_view head);
/** Buffers HV_HEAD_BYTES and skips a byte order mark. If the file is encoded, it fails with an
 *  example of a pipe into the heapvis command `command`. */
[[nodiscard]] struct hv_error *hv_input_check_encoding(struct hv_line_reader *input,
                                                       const char *command);

/* eventlog/time_samples.c */

[[nodiscard]] struct hv_error *hv_eventlog_read_time_samples(const struct hv_row_reader *rows);

/* prof_text.c */

bool hv_text_report_is_title(struct hv_string_view line);
/** Continues from the line after the title. */
[[nodiscard]] struct hv_error *hv_text_report_read(const struct hv_row_reader *rows);

/* prof_json.c */

/** `text` starts a line. */
bool hv_json_report_starts(struct hv_string_view text);
[[nodiscard]] struct hv_error *hv_json_report_read(const struct hv_row_reader *rows);

/* folded.c */

/** A reader of folded stacks, which receives one line at a time. */
struct hv_folded_reader {
    GString *previous; /**< The last line's stack. */
    uint64_t sum;
};

/** Splits a line into a stack and a count. False if it is not of that form. */
bool hv_folded_reader_split(struct hv_string_view line, struct hv_string_view *stack,
                            uint64_t *count);
/** Emits the frames that this stack does not share with the previous one. */
[[nodiscard]] struct hv_error *hv_folded_reader_add(struct hv_folded_reader *reader,
                                                    const struct hv_row_reader *rows,
                                                    struct hv_string_view stack, uint64_t count);

#endif
