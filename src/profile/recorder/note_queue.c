#include "profile/recorder/note_queue.h"

/* Messages can contain counts, so a long recording could otherwise report without end. */
constexpr unsigned MAX_NOTE_COUNT = 50;

struct hv_note_queue {
    GAsyncQueue *pending;
    GHashTable *reported;
};

struct hv_note_queue *hv_note_queue_new(void)
{
    struct hv_note_queue queue = {g_async_queue_new_full(g_free),
                                  g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr)};
    return g_memdup2(&queue, sizeof queue);
}

void hv_note_queue_free(struct hv_note_queue *queue)
{
    g_async_queue_unref(queue->pending);
    g_hash_table_unref(queue->reported);
    g_free(queue);
}

static void push_note(void *pending, const char *message)
{
    g_async_queue_push(pending, g_strdup(message));
}

struct hv_monitor hv_note_queue_get_monitor(struct hv_note_queue *queue)
{
    return (struct hv_monitor){.note = push_note, .data = queue->pending};
}

void hv_note_queue_flush(struct hv_note_queue *queue, const struct hv_monitor *monitor)
{
    for (char *message; (message = g_async_queue_try_pop(queue->pending)); g_free(message))
        if (g_hash_table_size(queue->reported) < MAX_NOTE_COUNT &&
            g_hash_table_add(queue->reported, g_strdup(message)))
            hv_monitor_report_note(monitor, "%s", message);
}
