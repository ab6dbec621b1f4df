/* Reads GHC's eventlog as a stream of events. The format is in GHC's rts/EventLogFormat.h.
 *
 * The header declares the size of each event type, so unknown events need no decoding. Events come
 * in blocks, each from the buffer of one capability or from the global buffer. Time increases
 * within the blocks of one buffer, but not across buffers. */
#ifndef HV_PROFILE_EVENTLOG_EVENTLOG_H
#define HV_PROFILE_EVENTLOG_EVENTLOG_H

#include "base/cursor.h"
#include "profile/readers/line_reader.h"

enum hv_event_type : uint16_t {
    HV_EVENT_BLOCK_MARKER = 18,
    HV_EVENT_PROGRAM_ARGS = 30,
    HV_EVENT_HEAP_SIZE = 50,
    HV_EVENT_HEAP_LIVE = 51,
    HV_EVENT_USER_MARKER = 58,
    HV_EVENT_COST_CENTRE = 161,
    HV_EVENT_HEAP_SAMPLE_BEGIN = 162,
    HV_EVENT_HEAP_SAMPLE_STACK = 163,
    HV_EVENT_HEAP_SAMPLE_STRING = 164,
    HV_EVENT_HEAP_SAMPLE_END = 165,
    HV_EVENT_BIOGRAPHY_SAMPLE_BEGIN = 166,
    HV_EVENT_TIME_SAMPLE = 167,
    HV_EVENT_TIME_PROFILE_BEGIN = 168,
    HV_EVENT_INFO_PROVENANCE = 169,
    HV_EVENT_DATA_END = 0xffff,
};

struct hv_event {
    enum hv_event_type type;
    uint16_t capability; /**< UINT16_MAX for the global buffer. */
    uint64_t nanoseconds;
    struct hv_cursor payload; /**< Valid until the next event is read. */
};

struct hv_eventlog {
    struct hv_line_reader *input;
    int32_t *payload_sizes; /**< By event type. */
    uint16_t capability;
    uint64_t block_end;     /**< The file offset after the current block. */
    uint64_t skipped_bytes; /**< In the blocks that were damaged. */
    bool is_complete;       /**< The end marker has been read. */
};

/** Whether a file that starts with `head` is an eventlog. */
bool hv_eventlog_has_magic(struct hv_string_view head);

/** Reads the header. `input` must outlive the result. */
[[nodiscard]] struct hv_error *hv_eventlog_open(struct hv_line_reader *input,
                                                struct hv_eventlog **out);
void hv_eventlog_close(struct hv_eventlog *eventlog);
HV_DEFINE_AUTO(hv_eventlog, hv_eventlog_close)

bool hv_eventlog_declares(const struct hv_eventlog *eventlog, enum hv_event_type type);

/** Reads the next event. Returns false at the end of the data or of the file. After an event of an
 *  undeclared type, the rest of its block is skipped. */
bool hv_eventlog_next(struct hv_eventlog *eventlog, struct hv_event *out);

/** After the last event: a new message if the file is truncated or damaged, or else nullptr. */
char *hv_eventlog_describe_damage(const struct hv_eventlog *eventlog);

/** Consumes a NUL-terminated string. Returns "" on overrun. */
const char *hv_event_read_string(struct hv_cursor *payload);

/** The greatest depth that a stack in an event can have. The runtime omits further callers. */
constexpr size_t HV_EVENT_MAX_STACK_DEPTH = UINT8_MAX;

/** Consumes a cost-centre stack, and returns its encoding: the depth in a byte, and then the
 *  big-endian 32-bit ids, innermost first and without MAIN. It is empty on overrun. */
struct hv_string_view hv_event_read_stack(struct hv_cursor *payload);

#endif
