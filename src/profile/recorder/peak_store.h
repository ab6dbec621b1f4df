/* The largest heap seen. It stays in memory while it is likely to be superseded soon, and is then
 * saved in the background, so that at most one snapshot and two copies exist at a time. */
#ifndef HV_PROFILE_RECORDER_PEAK_STORE_H
#define HV_PROFILE_RECORDER_PEAK_STORE_H

#include "profile/recorder/heap_job.h"

/** Zero-initialize it, except for the first two fields. */
struct hv_peak_store {
    const char *path; /**< nullptr for a temporary file, which is unlinked once it is open. */
    const struct hv_heap_options *options; /**< For opening the snapshot. */

    struct hv_heap *unsaved; /**< A captured process, or nullptr. */
    struct hv_heap_job *save_job;
    bool has_snapshot;
    struct hv_heap *saved; /**< The last temporary snapshot, or nullptr. */
    int64_t unsaved_since, save_start_time, next_save_time; /**< In monotonic microseconds. */
    struct hv_error *error;                                 /**< Of the last save. */
};

/** Takes the captured `heap` as the peak. Returns the unsaved heap that it replaces, or nullptr. */
struct hv_heap *hv_peak_store_replace(struct hv_peak_store *store, struct hv_heap *heap);

enum hv_save_urgency {
    HV_SAVE_DEFERRED, /**< After a delay, since the program is busy and may reach a new peak. */
    HV_SAVE_SOON,     /**< Once saving has taken only a small share of the time. */
    HV_SAVE_NOW,      /**< At once, unless the last save failed. */
};

/** Completes a save that has finished, and starts one if it is due. */
void hv_peak_store_poll(struct hv_peak_store *store, enum hv_save_urgency urgency);

/** Releases a peak for whose save there is too little memory, with a note. An earlier one that was
 *  saved remains. */
void hv_peak_store_discard_unsaved(struct hv_peak_store *store);

/** Whether the store holds the copy of a process's heap. */
static inline bool hv_peak_store_has_copy(const struct hv_peak_store *store)
{
    return store->unsaved || store->save_job;
}

/** Saves the peak, and releases the store. Unless `out` is nullptr, it receives
 *  the peak, or nullptr if there is none or this fails. */
[[nodiscard]] struct hv_error *hv_peak_store_finish(struct hv_peak_store *store,
                                                    struct hv_heap **out);

#endif
