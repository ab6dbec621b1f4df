/* The reader of folded stacks: lines of the form "frame;frame;frame count". */
#include "profile/readers/reader.h"

bool hv_folded_reader_split(struct hv_string_view line, struct hv_string_view *stack,
                            uint64_t *count)
{
    hv_string_view_trim_start(&line);
    if (!hv_string_view_pop_last_number(&line, count) || hv_string_view_is_empty(line) ||
        !hv_is_blank(line.end[-1]))
        return false;
    hv_string_view_trim_end(&line);
    *stack = line;
    return true;
}

/* Whether the previous stack has the same frame at the same offset, and a frame after it. */
static bool is_shared(const GString *previous, struct hv_string_view stack,
                      struct hv_string_view frame)
{
    size_t offset = frame.start - stack.start, size = hv_string_view_get_size(frame) + 1;
    return frame.end < stack.end && offset + size <= previous->len &&
           memcmp(previous->str + offset, frame.start, size) == 0;
}

struct hv_error *hv_folded_reader_add(struct hv_folded_reader *reader,
                                      const struct hv_row_reader *rows, struct hv_string_view stack,
                                      uint64_t count)
{
    HV_TRY(hv_row_reader_add_count(rows, &reader->sum, count));
    bool is_prefix = true;
    struct hv_row row = {.label.start = stack.start};
    for (;; row.depth++, row.label.start = row.label.end + 1) {
        const char *semicolon = memchr(row.label.start, ';', stack.end - row.label.start);
        row.label.end = semicolon ? semicolon : stack.end;
        row.count = semicolon ? 0 : count;
        is_prefix = is_prefix && is_shared(reader->previous, stack, row.label);
        if (is_prefix)
            continue;
        HV_TRY(hv_row_reader_check_depth(rows, row.depth));
        HV_TRY(rows->on_row(rows->data, &row));
        if (!semicolon)
            break;
    }
    g_string_append_len(g_string_truncate(reader->previous, 0), stack.start,
                        hv_string_view_get_size(stack));
    return nullptr;
}
