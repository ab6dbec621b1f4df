/* Reads a profile by lines, through one buffer that grows only to the longest line. */
#ifndef HV_PROFILE_READERS_LINE_READER_H
#define HV_PROFILE_READERS_LINE_READER_H

#include "profile/readers/string_view.h"

struct hv_line_reader {
    FILE *file;
    char *name; /**< For messages. */
    const struct hv_monitor *monitor;
    uint64_t line_number; /**< The number of the last line read, from 1. */
    /** Why reading stopped early. A parser sees that as the end of the file, so this error takes
     *  precedence over the parser's. */
    struct hv_error *failure;

    char *buffer;
    size_t capacity;
    struct hv_string_view unread; /**< A NUL follows it. */
    uint64_t read_bytes, file_bytes;
};

/** Opens `path`, or standard input for nullptr or "-". Fails if that is a terminal. */
[[nodiscard]] struct hv_error *hv_line_reader_open(const char *path,
                                                   const struct hv_monitor *monitor,
                                                   struct hv_line_reader **out);
void hv_line_reader_close(struct hv_line_reader *input);
HV_DEFINE_AUTO(hv_line_reader, hv_line_reader_close)

/* A returned view is valid until the next call of either function. */

/** The unread bytes: at least `size` of them, unless the file ends first. */
struct hv_string_view hv_line_reader_peek(struct hv_line_reader *input, size_t size);
/** Reads the next line, without its line ending and trailing blanks. Returns false at the end. */
bool hv_line_reader_next(struct hv_line_reader *input, struct hv_string_view *out);

/** Creates an error that names the file and the last line read. */
[[nodiscard]] HV_PRINTF(3) struct hv_error *hv_line_reader_make_error(
    const struct hv_line_reader *input, enum hv_code code, const char *format, ...);
/** The error for a file whose lines end in a carriage return alone. */
[[nodiscard]] struct hv_error *
hv_line_reader_make_carriage_return_error(const struct hv_line_reader *input);

#endif
