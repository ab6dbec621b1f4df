/* Carries notes from worker threads to the recorder's, and reports each distinct one only once. */
#ifndef HV_PROFILE_RECORDER_NOTE_QUEUE_H
#define HV_PROFILE_RECORDER_NOTE_QUEUE_H

#include "base/base.h"

struct hv_note_queue;

struct hv_note_queue *hv_note_queue_new(void);
void hv_note_queue_free(struct hv_note_queue *queue);
HV_DEFINE_AUTO(hv_note_queue, hv_note_queue_free)

/** A thread-safe monitor that adds its notes to `queue`, and never cancels. */
struct hv_monitor hv_note_queue_get_monitor(struct hv_note_queue *queue);

/** Reports the pending notes to `monitor`. */
void hv_note_queue_flush(struct hv_note_queue *queue, const struct hv_monitor *monitor);

#endif
