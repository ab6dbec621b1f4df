#include "profile/eventlog/eventlog.h"

#include "base/text_format.h"

/* Values of `payload_sizes`. A variable size precedes the payload, in 16 bits. */
constexpr int32_t UNDECLARED = -1;
constexpr int32_t VARIABLE_SIZE = UINT16_MAX;

constexpr size_t TAG_BYTES = 4;
constexpr size_t MAX_EVENT_BYTES = 2 + 8 + 2 + UINT16_MAX;
constexpr int INFO_PROVENANCE_STRING_COUNT = 6;

bool hv_eventlog_has_magic(struct hv_string_view head)
{
    return hv_string_view_has_prefix(head, "hdrb");
}

static uint64_t get_offset(const struct hv_line_reader *input)
{
    return input->read_bytes - hv_string_view_get_size(input->unread);
}

/* A cursor over the unread bytes: at least `size` of them, unless the file ends first. */
static struct hv_cursor peek_bytes(struct hv_line_reader *input, size_t size)
{
    struct hv_string_view bytes = hv_string_view_get_size(input->unread) >= size
                                      ? input->unread
                                      : hv_line_reader_peek(input, size);
    return hv_cursor_make(bytes.start, hv_string_view_get_size(bytes));
}

/* Consumes `size` bytes, or all that remain. Returns the number consumed. */
static uint64_t skip_bytes(struct hv_line_reader *input, uint64_t size)
{
    uint64_t remaining = size;
    for (size_t count; remaining && (count = MIN(remaining, peek_bytes(input, 1).size));
         remaining -= count)
        input->unread.start += count;
    return size - remaining;
}

/* Consumes the four bytes of `tag`, if they are next. */
static bool accept_tag(struct hv_line_reader *input, const char tag[static TAG_BYTES])
{
    struct hv_cursor bytes = peek_bytes(input, TAG_BYTES);
    return bytes.size >= TAG_BYTES && memcmp(bytes.data, tag, TAG_BYTES) == 0 &&
           skip_bytes(input, TAG_BYTES);
}

/* Consumes 32 bits. Returns 0 if the file ends first. */
static uint32_t read_word(struct hv_line_reader *input)
{
    struct hv_cursor bytes = peek_bytes(input, sizeof(uint32_t));
    skip_bytes(input, sizeof(uint32_t));
    return hv_cursor_read_be32(&bytes);
}

static bool read_header(struct hv_eventlog *eventlog)
{
    struct hv_line_reader *input = eventlog->input;
    if (!accept_tag(input, "hdrb") || !accept_tag(input, "hetb"))
        return false;
    while (accept_tag(input, "etb")) {
        uint32_t type_and_size = read_word(input);
        eventlog->payload_sizes[type_and_size >> 16] = (uint16_t)type_and_size;
        skip_bytes(input, read_word(input)); /* The description. */
        skip_bytes(input, read_word(input)); /* Extensions. */
        if (!accept_tag(input, "ete"))
            return false;
    }
    return accept_tag(input, "hete") && accept_tag(input, "hdre") && accept_tag(input, "datb");
}

struct hv_error *hv_eventlog_open(struct hv_line_reader *input, struct hv_eventlog **out)
{
    HV_AUTO(hv_eventlog) eventlog = g_new(struct hv_eventlog, 1);
    *eventlog = (struct hv_eventlog){input, g_new(int32_t, UINT16_MAX + 1), UINT16_MAX};
    memset(eventlog->payload_sizes, UNDECLARED, (UINT16_MAX + 1) * sizeof(int32_t));
    if (!read_header(eventlog))
        return hv_error_new(HV_BAD_DATA,
                            "%s: the eventlog's header is truncated or damaged at byte %" PRIu64
                            "; run the program again with +RTS -l",
                            input->name, get_offset(input));
    *out = g_steal_pointer(&eventlog);
    return nullptr;
}

void hv_eventlog_close(struct hv_eventlog *eventlog)
{
    g_free(eventlog->payload_sizes);
    g_free(eventlog);
}

bool hv_eventlog_declares(const struct hv_eventlog *eventlog, enum hv_event_type type)
{
    return eventlog->payload_sizes[type] != UNDECLARED;
}

const char *hv_event_read_string(struct hv_cursor *payload)
{
    size_t length =
        strnlen((const char *)payload->data + payload->offset, hv_cursor_get_remaining(payload));
    return hv_cursor_read(payload, length + 1, 1) ?: "";
}

struct hv_string_view hv_event_read_stack(struct hv_cursor *payload)
{
    const char *start = (const char *)payload->data + payload->offset;
    hv_cursor_read(payload, hv_cursor_read_u8(payload), sizeof(uint32_t));
    return (struct hv_string_view){
        start, payload->overrun ? start : (const char *)payload->data + payload->offset};
}

/* postIPE() in GHC 9.6 and 9.10 declares one byte more than it writes. */
static size_t correct_provenance_size(const struct hv_cursor *event, size_t declared_size)
{
    struct hv_cursor payload = hv_cursor_make(event->data + event->offset,
                                              MIN(declared_size, hv_cursor_get_remaining(event)));
    hv_cursor_read_be64(&payload);
    for (int i = 0; i < INFO_PROVENANCE_STRING_COUNT; i++)
        hv_event_read_string(&payload);
    return !payload.overrun && payload.offset + 1 == declared_size ? payload.offset : declared_size;
}

/* Skips to the end of the current block; with no block, no later event can be found. */
static void skip_damaged_block(struct hv_eventlog *eventlog)
{
    uint64_t offset = get_offset(eventlog->input);
    eventlog->skipped_bytes += skip_bytes(
        eventlog->input, eventlog->block_end > offset ? eventlog->block_end - offset : UINT64_MAX);
}

bool hv_eventlog_next(struct hv_eventlog *eventlog, struct hv_event *out)
{
    struct hv_line_reader *input = eventlog->input;
    for (;;) {
        struct hv_cursor event = peek_bytes(input, MAX_EVENT_BYTES);
        enum hv_event_type type = hv_cursor_read_be16(&event);
        eventlog->is_complete = type == HV_EVENT_DATA_END;
        if (event.overrun || eventlog->is_complete || input->failure)
            return false;
        if (!hv_eventlog_declares(eventlog, type)) {
            skip_damaged_block(eventlog);
            continue;
        }
        uint64_t nanoseconds = hv_cursor_read_be64(&event);
        size_t size = eventlog->payload_sizes[type];
        if (size == VARIABLE_SIZE)
            size = hv_cursor_read_be16(&event);
        if (type == HV_EVENT_INFO_PROVENANCE)
            size = correct_provenance_size(&event, size);
        struct hv_cursor payload = hv_cursor_make(hv_cursor_read(&event, size, 1), size);
        if (event.overrun)
            return false;

        uint64_t offset = get_offset(input);
        input->unread.start += event.offset;
        if (type != HV_EVENT_BLOCK_MARKER) {
            *out = (struct hv_event){type, eventlog->capability, nanoseconds, payload};
            return true;
        }
        eventlog->block_end = offset + hv_cursor_read_be32(&payload);
        hv_cursor_read_be64(&payload); /* The time of the block's end. */
        eventlog->capability = hv_cursor_read_be16(&payload);
    }
}

char *hv_eventlog_describe_damage(const struct hv_eventlog *eventlog)
{
    if (eventlog->skipped_bytes) {
        g_autofree char *count = hv_format_quantity(eventlog->skipped_bytes, "byte");
        return g_strdup_printf("%s is damaged: %s skipped after events of undeclared types",
                               eventlog->input->name, count);
    }
    return eventlog->is_complete
               ? nullptr
               : g_strdup_printf("%s is truncated or still being written: later events are missing",
                                 eventlog->input->name);
}
