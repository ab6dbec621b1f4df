#include "ghc/closure/thread.h"

#include "base/limits.h"

/* `what_next`, from rts/Constants.h. */
enum { THREAD_RUN_GHC = 1, THREAD_KILLED = 3, THREAD_COMPLETE = 4 };

static uint64_t read_tso_field(const struct hv_closure *tso, unsigned offset, unsigned size_bytes)
{
    uint64_t value = 0;
    memcpy(&value, (const char *)tso->words + offset, size_bytes);
    return value;
}

/* For other reasons `block_info` contains a number, or the previous thread in a queue. */
static bool is_blocked_on_closure(enum hv_block_reason reason)
{
    return reason == HV_BLOCKED_ON_MVAR || reason == HV_BLOCKED_ON_MVAR_READ ||
           reason == HV_BLOCKED_ON_BLACK_HOLE || reason == HV_BLOCKED_ON_THROW_TO ||
           reason == HV_BLOCKED_ON_IO_PORT;
}

/* From 9.14.2, this bit of `why_blocked` says that `block_info` contains a number. */
constexpr uint32_t FORCE_NON_CLOSURE = 16;

/* The poll I/O manager of GHC 10.0 puts a closure in `block_info`, where the select manager has a
 * descriptor or a time (rts/posix/Poll.c, Timeout.c). */
static bool waits_for_io_closure(const struct hv_build *build, enum hv_block_reason reason,
                                 uint32_t value)
{
    return build->version >= 1000 && !(value & FORCE_NON_CLOSURE) &&
           (reason == HV_BLOCKED_ON_READ || reason == HV_BLOCKED_ON_WRITE ||
            reason == HV_BLOCKED_ON_DELAY);
}

enum hv_block_reason hv_thread_decode_why_blocked(const struct hv_build *build, uint32_t value)
{
    /* 9.14.2 renumbers the reasons. */
    static const enum hv_block_reason renumbered[] = {
        [0] = HV_NOT_BLOCKED,
        [1] = HV_BLOCKED_ON_MVAR,
        [2] = HV_BLOCKED_ON_MVAR_READ,
        [3] = HV_BLOCKED_ON_BLACK_HOLE,
        [4] = HV_BLOCKED_ON_THROW_TO,
        [5] = HV_BLOCKED_ON_READ,
        [6] = HV_BLOCKED_ON_WRITE,
        [7] = HV_BLOCKED_ON_DELAY,
        [8] = HV_BLOCKED_ON_STM,
        [9] = HV_BLOCKED_ON_CALL,
        [10] = HV_BLOCKED_ON_INTERRUPTIBLE_CALL,
        [11] = HV_MIGRATING,
    };
    if (build->version < 914 || (build->version == 914 && build->patch < 2))
        return value;
    value &= ~FORCE_NON_CLOSURE;
    return value < G_N_ELEMENTS(renumbered) ? renumbered[value] : HV_BLOCKED_ON_UNKNOWN;
}

struct hv_thread hv_thread_decode(const struct hv_reader *reader, const struct hv_closure *tso)
{
    const struct hv_layout *layout = &reader->program->layout;
    uint64_t what_next = read_tso_field(tso, layout->tso.what_next, 2);
    const struct hv_build *build = &reader->program->source->build;
    uint32_t why_blocked =
        read_tso_field(tso, layout->tso.why_blocked, layout->tso.why_blocked_bytes);
    enum hv_block_reason reason = hv_thread_decode_why_blocked(build, why_blocked);
    bool has_io_closure = waits_for_io_closure(build, reason, why_blocked);
    struct hv_thread thread = {
        .id = read_tso_field(tso, layout->tso.id, layout->tso.id_bytes),
        .finished = what_next == THREAD_KILLED || what_next == THREAD_COMPLETE,
        .has_known_state = what_next >= THREAD_RUN_GHC && what_next <= THREAD_COMPLETE &&
                           reason < HV_BLOCKED_ON_UNKNOWN,
        .why_blocked = reason,
        .blocked_on = is_blocked_on_closure(reason) || has_io_closure
                          ? hv_untag(read_tso_field(tso, layout->tso.block_info, 8))
                          : 0,
        .stack = hv_untag(read_tso_field(tso, layout->tso.stack, 8)),
        .capability = read_tso_field(tso, layout->tso.capability, 8),
        .next = hv_untag(read_tso_field(tso, layout->tso.global_link, 8)),
    };
    thread.descriptor = hv_thread_waits_for_descriptor(&thread) && !has_io_closure
                            ? (int32_t)read_tso_field(tso, layout->tso.block_info, 4)
                            : HV_NO_DESCRIPTOR;
    return thread;
}

char *hv_thread_read_label(struct hv_reader *reader, const struct hv_closure *tso)
{
    unsigned offset = reader->program->layout.tso.label;
    struct hv_closure array;
    if (!offset || hv_closure_load(reader, hv_untag(read_tso_field(tso, offset, 8)), &array) ||
        array.info->class != HV_CLASS_BYTES)
        return nullptr;
    size_t length = MIN(hv_byte_array_get_length(&array), HV_MAX_NAME_BYTES);
    const char *text = hv_memory_get_buffer_bytes(reader->program->source->memory,
                                                  hv_byte_array_get_addr(&array), length);
    return text ? g_utf8_make_valid(text, (gssize)length) : nullptr;
}

const char *hv_thread_describe_state(const struct hv_thread *thread)
{
    static const char *const states[] = {
        [HV_NOT_BLOCKED] = "runnable",
        [HV_BLOCKED_ON_MVAR] = "blocked on an MVar",
        [HV_BLOCKED_ON_BLACK_HOLE] = "blocked on a thunk",
        [HV_BLOCKED_ON_READ] = "blocked on a read",
        [HV_BLOCKED_ON_WRITE] = "blocked on a write",
        [HV_BLOCKED_ON_DELAY] = "sleeping",
        [HV_BLOCKED_ON_STM] = "blocked in STM",
        [HV_BLOCKED_ON_CALL] = "in a foreign call",
        [HV_BLOCKED_ON_INTERRUPTIBLE_CALL] = "in a foreign call",
        [HV_BLOCKED_ON_THROW_TO] = "blocked in throwTo",
        [HV_MIGRATING] = "migrating",
        [HV_BLOCKED_ON_MVAR_READ] = "blocked reading an MVar",
        [HV_BLOCKED_ON_IO_PORT] = "blocked on an I/O port",
    };
    if (thread->finished)
        return "finished";
    bool has_description =
        thread->why_blocked < G_N_ELEMENTS(states) && states[thread->why_blocked];
    return has_description ? states[thread->why_blocked] : "blocked";
}
