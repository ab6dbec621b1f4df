/* Timelines of heaps: recorded from a running program, or made from its snapshots.
 *
 * The recorder polls the runtime's counters, which needs no stop. It captures the heap at
 * intervals, and also whenever the counters show that the heap may have passed its peak so far. */
#ifndef HEAPVIS_RECORDER_H
#define HEAPVIS_RECORDER_H

#include <heapvis/census.h>
#include <heapvis/target.h>
#include <heapvis/timeline.h>

/** How each heap is divided into bands. */
struct hv_band_options {
    size_t size;
    enum hv_census_by by;
    bool by_holder; /**< Use the holders of holders.h, and not `by`. */
};

struct hv_record_options {
    size_t size;
    /** For opening each program; the source is ignored. Its monitor is called only on the calling
     *  thread, and can end the recording. */
    const struct hv_heap_options *heap;
    const struct hv_band_options *bands;
    /** The time between periodic samples. The default adapts, to limit the program's slowdown. */
    double interval_seconds;
    double duration_seconds; /**< The default is until the target exits. */
    /** Keep a snapshot of the largest heap seen in this file. It is replaced atomically, during the
     *  recording and at its end. */
    const char *peak_path;
    /** Follow a growing heap closely, even if that slows the program by more than a tenth. It is
     *  implied if the peak is kept. */
    bool prioritize_peak;
};

/** Does the one-time work that would otherwise hold up a recording's first samples for seconds:
 *  holders are named by their fields, which needs the interface reader of the user's compiler. Call
 *  it before hv_target_launch(). A failure is left for the recording to report. */
HV_API void hv_record_prepare(const struct hv_record_options *options);

/** Records the programs that `target` runs, from now until it exits. Cancellation is not an error,
 *  and keeps the samples. Fails if there are none.
 *
 *  Unless `peak` is NULL, it receives the largest heap seen, which the caller closes. If
 *  the peak cannot be saved, the monitor gets a note, and `*peak` is NULL. While the
 *  recorder holds the copy of a heap, it is the OOM victim: see hv_set_oom_victim(). */
HV_API HV_MUST_USE struct hv_error *hv_timeline_record(struct hv_target *target,
                                                       const struct hv_record_options *options,
                                                       struct hv_timeline **timeline,
                                                       struct hv_heap **peak);

/** Makes a timeline with one sample for each of `paths`, a NULL-terminated array of heap files, in
 *  the order in which they were captured. The source in `heap_options` is ignored. Unless
 *  `peak_index` is NULL, it receives the index in `paths` of the largest heap. */
HV_API HV_MUST_USE struct hv_error *
hv_timeline_read_heaps(const char *const *paths, const struct hv_heap_options *heap_options,
                       const struct hv_band_options *bands, struct hv_timeline **timeline,
                       size_t *peak_index);

/** The growth of the total over the second half of the run: the rise of its least-squares line
 *  there, limited to the range of its values. It is negative if the heap shrank. */
HV_API int64_t hv_timeline_compute_late_growth(const struct hv_timeline *timeline);

#endif
