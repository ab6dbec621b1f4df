#include "session/ghci/connection.h"

#include "view/frames/identity.h"

#include <fcntl.h>
#include <poll.h>

struct hv_connection *hv_connection_new(const int channels[static HV_CHANNEL_COUNT])
{
    struct hv_connection *connection = g_new0(struct hv_connection, 1);
    for (int i = 0; i < HV_CHANNEL_COUNT; i++) {
        connection->channels[i] = channels[i];
        fcntl(channels[i], F_SETFD, FD_CLOEXEC);
    }
    return connection;
}

void hv_connection_free(struct hv_connection *connection)
{
    if (!connection)
        return;
    hv_heap_close(connection->heap);
    for (int i = 0; i < HV_CHANNEL_COUNT; i++)
        close(connection->channels[i]);
    g_free(connection);
}

static struct hv_error *receive_control(struct hv_connection *connection, void *data, size_t size)
{
    struct pollfd channel = {connection->channels[HV_CHANNEL_CONTROL], POLLIN};
    if (TEMP_FAILURE_RETRY(poll(&channel, 1, HV_MAX_SOCKET_SECONDS * 1000)) == 0)
        return hv_error_new(HV_LIMIT,
                            "GHCi has not responded for %d s: it is suspended, or in compiled code "
                            "that never allocates; try again once it is back at its prompt",
                            HV_MAX_SOCKET_SECONDS);
    if (hv_channel_receive(channel.fd, data, size) <= 0)
        return hv_error_new(HV_SYSTEM, "GHCi has exited");
    return nullptr;
}

struct hv_error *hv_connection_read_handshake(struct hv_connection *connection)
{
    return receive_control(connection, &connection->pid, sizeof connection->pid);
}

const char *hv_connection_receive(struct hv_connection *connection, enum hv_channel channel)
{
    return hv_channel_receive_text(connection->channels[channel], connection->text);
}

void hv_connection_send(struct hv_connection *connection, enum hv_channel channel,
                        const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    hv_channel_send_text(connection->channels[channel], text);
}

static void send_control(struct hv_connection *connection, const struct hv_control *message,
                         size_t word_count)
{
    size_t size = offsetof(struct hv_control, words) + word_count * sizeof *message->words;
    if (hv_channel_send(connection->channels[HV_CHANNEL_CONTROL], message, size) > 0)
        connection->pending_reply_count++;
}

/* Replies arrive in order, so those to timed-out requests are read and discarded first. */
static struct hv_error *receive_control_reply(struct hv_connection *connection,
                                              struct hv_control *reply)
{
    do
        HV_TRY(receive_control(connection, reply, sizeof *reply));
    while (--connection->pending_reply_count > 0);
    return nullptr;
}

/* Makes the bridge apply `op` to `words`, which receive the results. */
static struct hv_error *run_control(struct hv_connection *connection, enum hv_control_op op,
                                    uint64_t *words, size_t word_count)
{
    for (size_t offset = 0, batch_size; offset < word_count; offset += batch_size) {
        batch_size = MIN(word_count - offset, HV_CONTROL_WORDS);
        struct hv_control message = {.op = op};
        memcpy(message.words, words + offset, batch_size * sizeof *words);
        send_control(connection, &message, batch_size);
        HV_TRY(receive_control_reply(connection, &message));
        memcpy(words + offset, message.words, batch_size * sizeof *words);
    }
    return nullptr;
}

/* For requests that fail only if GHCi has exited, which the next receive reports. */
static uint64_t run_control_unchecked(struct hv_connection *connection, enum hv_control_op op,
                                      uint64_t word)
{
    hv_error_free(run_control(connection, op, &word, 1));
    return word;
}

void hv_connection_mute(struct hv_connection *connection)
{
    run_control_unchecked(connection, HV_CONTROL_MUTE, 0);
}

uint64_t hv_connection_unmute(struct hv_connection *connection)
{
    return run_control_unchecked(connection, HV_CONTROL_UNMUTE, 0);
}

void hv_connection_unpin(struct hv_connection *connection, uint64_t pin)
{
    run_control_unchecked(connection, HV_CONTROL_UNPIN, pin);
}

void hv_connection_unpin_all(struct hv_connection *connection, GArray *pins)
{
    if (!pins)
        return;
    for (unsigned i = pins->len; i-- > 0;)
        if (!g_array_index(pins, uint64_t, i))
            g_array_remove_index_fast(pins, i);
    hv_error_free(
        run_control(connection, HV_CONTROL_UNPIN, (uint64_t *)(void *)pins->data, pins->len));
    g_array_unref(pins);
}

void hv_connection_unpin_released(struct hv_connection *connection,
                                  struct hv_identities *identities)
{
    GArray *pins = identities->released_pins;
    hv_error_free(
        run_control(connection, HV_CONTROL_UNPIN, (uint64_t *)(void *)pins->data, pins->len));
    g_array_set_size(pins, 0);
}

static struct hv_error *pin_addresses(struct hv_connection *connection, GArray *addresses)
{
    return run_control(connection, HV_CONTROL_PIN, (uint64_t *)(void *)addresses->data,
                       addresses->len);
}

static struct hv_error *pin_identities(struct hv_connection *connection,
                                       struct hv_identities *identities)
{
    g_autoptr(GArray) words = g_array_new(false, false, sizeof(uint64_t));
    HV_EACH (const struct hv_closure_record, record, identities->records)
        if (record->needs_pin && !record->pin)
            g_array_append_vals(words, &record->addr, 1);
    HV_TRY(pin_addresses(connection, words));
    guint word_index = 0;
    HV_EACH (struct hv_closure_record, record, identities->records)
        if (record->needs_pin && !record->pin)
            record->pin = g_array_index(words, uint64_t, word_index++);
    hv_connection_unpin_released(connection, identities);
    return nullptr;
}

static struct hv_error *suspend_gc(struct hv_connection *connection)
{
    HV_TRY(run_control(connection, HV_CONTROL_SUSPEND_GC, &(uint64_t){}, 1));
    if (!connection->heap)
        HV_TRY(
            hv_heap_open(&HV_OPTIONS(hv_heap_options, .pid = connection->pid), &connection->heap));
    connection->heap->is_gc_suspended = true;
    connection->heap->program->evaluates_selectors = connection->is_reproducible;
    return nullptr;
}

static void resume_gc(struct hv_connection *connection)
{
    send_control(connection, &(struct hv_control){.op = HV_CONTROL_RESUME_GC}, 0);
}

struct hv_error *hv_connection_inspect(struct hv_connection *connection, hv_inspect_fn *inspect,
                                       void *data, GArray *const *addresses)
{
    struct hv_error *error = suspend_gc(connection);
    if (!error)
        error = hv_heap_inspect(connection->heap,
                                &(struct hv_inspection){.inspect = inspect, .data = data});
    if (!error)
        error = pin_addresses(connection, *addresses);
    resume_gc(connection);
    return error;
}

static struct hv_error *open_view_with_gc_suspended(struct hv_connection *connection,
                                                    const struct hv_view_options *options,
                                                    const struct hv_view_diff_options *diff_options,
                                                    struct hv_view **view_out, GArray **pins_out)
{
    HV_TRY(suspend_gc(connection));
    HV_AUTO(hv_view) view = nullptr;
    HV_TRY(hv_view_open_next(connection->heap, options, diff_options, &view));
    if (diff_options->identities)
        HV_TRY(pin_identities(connection, diff_options->identities));

    g_autoptr(GArray) pins = g_array_new(false, false, sizeof(uint64_t));
    HV_EACH (struct hv_view_thunk, thunk, hv_view_get_thunks(view))
        g_array_append_val(pins, thunk->addr);
    HV_TRY(pin_addresses(connection, pins));
    *view_out = g_steal_pointer(&view);
    *pins_out = g_steal_pointer(&pins);
    return nullptr;
}

struct hv_error *hv_connection_open_view(struct hv_connection *connection,
                                         const struct hv_view_options *options,
                                         const struct hv_view_diff_options *diff_options,
                                         struct hv_view **view, GArray **pins)
{
    struct hv_error *error =
        open_view_with_gc_suspended(connection, options, diff_options, view, pins);
    resume_gc(connection);
    return error;
}
