#include "profile/readers/line_reader.h"

#include "base/limits.h"
#include "base/page_allocator.h"

#include <sys/stat.h>

constexpr size_t INITIAL_CAPACITY = 128 << 10; /* Fits in the processor's cache. */

struct hv_error *hv_line_reader_open(const char *path, const struct hv_monitor *monitor,
                                     struct hv_line_reader **out)
{
    bool is_stdin = !path || strcmp(path, "-") == 0;
    if (is_stdin && isatty(STDIN_FILENO))
        return hv_error_new(HV_USAGE, "no profile to read, and standard input is a terminal: name "
                                      "a file, or pipe one in");
    FILE *file = is_stdin ? stdin : fopen(path, "re");
    if (!file)
        return hv_error_errno("cannot open %s", path);

    struct hv_line_reader *input = g_new0(struct hv_line_reader, 1);
    input->file = file;
    input->name = g_strdup(is_stdin ? "standard input" : path);
    input->monitor = monitor;
    input->capacity = INITIAL_CAPACITY;
    input->buffer = g_malloc0(input->capacity + 1);
    input->unread = (struct hv_string_view){input->buffer, input->buffer};
    struct stat status;
    if (fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode))
        input->file_bytes = status.st_size;
    *out = input;
    return nullptr;
}

void hv_line_reader_close(struct hv_line_reader *input)
{
    if (input->file != stdin)
        fclose(input->file);
    hv_error_free(input->failure);
    g_free(input->buffer);
    g_free(input->name);
    g_free(input);
}

static bool grow_buffer(struct hv_line_reader *input)
{
    char *larger = g_try_realloc(input->buffer, 2 * input->capacity + 1);
    if (!larger) {
        input->failure = hv_pages_make_error(2 * input->capacity, "the profile");
        return false;
    }
    input->buffer = larger;
    input->capacity *= 2;
    return true;
}

/* Reads more of the file. False if there is none. */
static bool refill_buffer(struct hv_line_reader *input)
{
    if (input->failure || feof(input->file))
        return false;
    size_t unread_bytes = hv_string_view_get_size(input->unread);
    if (unread_bytes < input->capacity)
        memmove(input->buffer, input->unread.start, unread_bytes);
    else if (!grow_buffer(input))
        return false;

    size_t added_bytes =
        fread(input->buffer + unread_bytes, 1, input->capacity - unread_bytes, input->file);
    input->buffer[unread_bytes + added_bytes] = '\0';
    input->unread =
        (struct hv_string_view){input->buffer, input->buffer + unread_bytes + added_bytes};
    input->read_bytes += added_bytes;
    double fraction = input->file_bytes ? (double)input->read_bytes / input->file_bytes : -1;
    input->failure =
        ferror(input->file)
            ? hv_error_errno("cannot read %s", input->name)
            : hv_monitor_report_progress(input->monitor, "reading the profile", fraction);
    return added_bytes > 0;
}

struct hv_string_view hv_line_reader_peek(struct hv_line_reader *input, size_t size)
{
    while (hv_string_view_get_size(input->unread) < size && refill_buffer(input))
        continue;
    return input->unread;
}

bool hv_line_reader_next(struct hv_line_reader *input, struct hv_string_view *out)
{
    const char *newline;
    do {
        size_t size = hv_string_view_get_size(input->unread);
        newline = memchr(input->unread.start, '\n', size);
        if (!newline && size >= HV_MAX_LINE_BYTES && !input->failure) {
            input->line_number++;
            input->failure =
                hv_line_reader_make_error(input, HV_LIMIT,
                                          "it is longer than the limit of %u MiB; check that "
                                          "this file is a profile",
                                          HV_MAX_LINE_BYTES >> 20);
        }
    } while (!newline && refill_buffer(input));
    if (input->failure || hv_string_view_is_empty(input->unread))
        return false;

    struct hv_string_view line = {input->unread.start, newline ? newline : input->unread.end};
    input->unread.start = newline ? newline + 1 : line.end;
    input->line_number++;
    while (line.end > line.start && (line.end[-1] == '\r' || hv_is_blank(line.end[-1])))
        line.end--;
    *out = line;
    return true;
}

struct hv_error *hv_line_reader_make_error(const struct hv_line_reader *input, enum hv_code code,
                                           const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return hv_error_new(code, "%s, line %" PRIu64 ": %s", input->name, input->line_number, message);
}

struct hv_error *hv_line_reader_make_carriage_return_error(const struct hv_line_reader *input)
{
    return hv_line_reader_make_error(
        input, HV_BAD_DATA,
        "lines end in a carriage return alone; pipe the file through \"tr '\\r' '\\n'\"");
}
