/* The recorder's loop. It polls, and never blocks on the program: captures and saves are jobs. */
#include "base/available_memory.h"
#include "base/text_format.h"
#include "ghc/types/interfaces/compiler.h"
#include "heap/exclusion.h"
#include "profile/launch/target.h"
#include "profile/recorder/affinity.h"
#include "profile/recorder/note_queue.h"
#include "profile/recorder/peak_store.h"
#include "target/process/procfs.h"

#include <malloc.h>
#include <math.h>

constexpr int64_t POLL_MICROSECONDS = 4'000;
constexpr double GAUGE_INTERVAL_SECONDS = 0.02;
constexpr double AVAILABLE_MEMORY_INTERVAL_SECONDS = 0.5;
constexpr double IDLE_SECONDS = 0.5; /* Without a collection. */
constexpr double SHUTDOWN_SECONDS = 0.1;
constexpr double SPARE_TIMEOUT_SECONDS = 5;
/* A program that cannot be opened is normally starting or exiting. */
constexpr double OPEN_TIMEOUT_SECONDS = 2;

/* Available memory beyond `reserved_bytes`, in multiples of the heap's occupied bytes. A copy takes
 * 1.25 of those, and the program's next major collection takes 1. */
constexpr double LOW_MEMORY_FACTOR = 6;        /* Below this, no copy is kept longer than needed. */
constexpr double CAPTURE_MEMORY_FACTOR = 3;    /* Below this, none is started. */
constexpr double CRITICAL_MEMORY_FACTOR = 1.1; /* Below this, those in progress are abandoned. */

/* The program that is being followed. */
struct program {
    int pid;
    unsigned number; /* From 1 once it is open. A pid is not unique, because of exec. */
    double start_time, next_open_time;
    struct hv_heap *heap;        /* Only for the counters; nullptr until the runtime is located. */
    struct hv_counters counters; /* The last valid reading. */
    struct hv_schedule schedule;
    struct hv_heap *spare; /* A handle whose pages the next capture can reuse, or nullptr. */
};

struct recorder {
    struct hv_target *target;
    struct hv_record_options options;
    struct hv_capture_settings capture_settings;
    struct hv_monitor monitor;
    struct hv_heap_options job_options; /* With no source, and a monitor that feeds `notes`. */
    struct hv_note_queue *notes;
    int64_t start_time; /* In monotonic microseconds. Other times are in seconds from it. */
    double time, gauge_time;

    struct program program;
    unsigned program_count;
    GQueue jobs; /* The captures in progress, oldest first. */
    uint64_t available_bytes;
    /* For the static data, info records and names of a capture and its save. They take up to about
     * as much as the program's code, whatever the size of the heap. */
    uint64_t reserved_bytes;
    bool has_copy;                         /* Of a heap, in any job or handle. */
    struct hv_timeline_point memory_check; /* The resident set when that was last read. */

    struct hv_timeline *timeline;
    GArray *readings; /* struct hv_timeline_point: resident sets that a pending sample precedes. */
    struct hv_bands *last_bands; /* Of the program's last sample, or nullptr. */
    uint64_t peak_bytes;
    struct hv_timeline_point collector_peak; /* A lower bound, from major collections. */
    struct hv_peak_store *peak_store;        /* nullptr unless the peak is kept. */
    struct {
        uint64_t bytes;
        unsigned program_number;
    } kept_peak;
    struct hv_error *last_error;
};

static double convert_time(const struct recorder *recorder, int64_t monotonic_time)
{
    return (double)(monotonic_time - recorder->start_time) / G_USEC_PER_SEC;
}

static double get_memory_factor(const struct recorder *recorder)
{
    uint64_t occupied_bytes = recorder->program.schedule.counters.occupied_bytes;
    return ((double)recorder->available_bytes - (double)recorder->reserved_bytes) /
           (double)MAX(occupied_bytes, 1);
}

/* The exit of a program is no failure, and neither is the cancellation of a capture. */
static void record_failure(struct recorder *recorder, struct hv_error *error)
{
    if (hv_error_code(error) == HV_NOT_FOUND || hv_error_code(error) == HV_CANCELLED) {
        hv_error_free(error);
        return;
    }
    if (hv_error_code(error) != hv_error_code(recorder->last_error)) {
        hv_monitor_report_note(&recorder->job_options.monitor, "samples are skipped: %s",
                               hv_error_message(error));
        hv_timeline_add_note(recorder->timeline, "Samples were skipped at %.1f s: %s",
                             recorder->time, hv_error_message(error));
    }
    hv_error_free(recorder->last_error);
    recorder->last_error = error;
}

/* Samples. */

static void flush_readings(struct recorder *recorder, double until_time)
{
    unsigned count = 0;
    HV_EACH (const struct hv_timeline_point, reading, recorder->readings) {
        if (reading->time > until_time)
            break;
        hv_timeline_add_reading(recorder->timeline, HV_GAUGE_RESIDENT, reading->time,
                                reading->bytes);
        count++;
    }
    g_array_remove_range(recorder->readings, 0, count);
}

/* `heap`, which can be nullptr, is a handle of the program with `number`. */
static void keep_spare(struct program *program, struct hv_heap *heap, unsigned number)
{
    if (!program->spare && number == program->number)
        program->spare = heap;
    else
        hv_heap_close(heap);
}

/* A slow leak has a new peak in every sample, so a long recording ignores the smallest gains. */
static bool should_keep_as_peak(const struct recorder *recorder, uint64_t live_bytes)
{
    constexpr double LONG_RECORDING_SECONDS = 60;
    uint64_t kept_bytes = recorder->kept_peak.bytes;
    uint64_t min_gain_bytes = recorder->time > LONG_RECORDING_SECONDS ? kept_bytes / 100 : 0;
    return recorder->peak_store && live_bytes > kept_bytes + min_gain_bytes;
}

/* setNumCapabilities can add some at any time. */
static void update_capabilities(struct hv_runtime *runtime, const struct hv_runtime *captured)
{
    g_array_append_vals(g_array_set_size(runtime->capabilities, 0), captured->capabilities->data,
                        captured->capabilities->len);
}

/* Once `main` has returned, the runtime runs on briefly with an empty heap. A sample of that would
 * hide a leak from the run's trend. */
static bool may_be_shutdown(const struct recorder *recorder, const struct hv_heap_job *job)
{
    return !job->error && recorder->last_bands &&
           job->result.live_bytes < recorder->last_bands->total_bytes / 2;
}

static bool can_complete_capture(const struct recorder *recorder, const struct hv_heap_job *job)
{
    return job->is_finished &&
           (!may_be_shutdown(recorder, job) ||
            recorder->time > convert_time(recorder, job->copy_time) + SHUTDOWN_SECONDS);
}

static bool is_program_running(const struct program *program, unsigned number)
{
    return number == program->number &&
           hv_counters_read(program->heap->runtime, &(struct hv_counters){}) != HV_COUNTERS_MISSING;
}

static void complete_capture(struct recorder *recorder)
{
    HV_AUTO(hv_heap_job) job = g_queue_pop_head(&recorder->jobs);
    hv_heap_job_join(job);
    struct program *program = &recorder->program;
    bool is_current = job->program_number == program->number;
    if (is_current)
        hv_schedule_complete(&program->schedule, &job->request,
                             job->error ? nullptr : &job->result);
    if (job->error) {
        /* A runtime that is shutting down can fail in any way. */
        if (is_program_running(program, job->program_number))
            record_failure(recorder, g_steal_pointer(&job->error));
        return;
    }
    if (may_be_shutdown(recorder, job) && !is_program_running(program, job->program_number))
        return;
    double time = convert_time(recorder, job->copy_time);
    flush_readings(recorder, time);
    hv_bands_add_sample(job->bands, recorder->last_bands, recorder->timeline, time,
                        job->resident_bytes);
    hv_bands_free(recorder->last_bands);
    recorder->last_bands = g_steal_pointer(&job->bands);
    if (is_current)
        update_capabilities(program->heap->runtime, job->heap->runtime);

    recorder->peak_bytes = MAX(recorder->peak_bytes, job->result.live_bytes);
    struct hv_heap *heap = g_steal_pointer(&job->heap);
    if (!should_keep_as_peak(recorder, job->result.live_bytes)) {
        keep_spare(program, heap, job->program_number);
        return;
    }
    keep_spare(program, hv_peak_store_replace(recorder->peak_store, heap),
               recorder->kept_peak.program_number);
    recorder->kept_peak.bytes = job->result.live_bytes;
    recorder->kept_peak.program_number = job->program_number;
}

static void start_capture(struct recorder *recorder, struct hv_capture_request request)
{
    struct program *program = &recorder->program;
    struct hv_heap_options options = recorder->job_options;
    options.pid = program->pid;
    hv_set_oom_victim(true);
    recorder->has_copy = true;
    struct hv_heap_job *job = hv_heap_job_start_capture(g_steal_pointer(&program->spare), &options,
                                                        &recorder->capture_settings, request);
    job->program_number = program->number;
    g_queue_push_tail(&recorder->jobs, job);
}

static void cancel_captures(struct recorder *recorder, bool includes_copied)
{
    for (GList *link = recorder->jobs.head; link; link = link->next) {
        struct hv_heap_job *job = link->data;
        if (includes_copied || !job->has_copy)
            job->is_cancelled = true;
    }
}

/* Following the program. */

static void release_program(struct program *program)
{
    hv_heap_close(program->heap);
    hv_heap_close(program->spare);
    *program = (struct program){};
}

static void mark_program_start(struct recorder *recorder)
{
    const struct hv_target *target = recorder->target;
    if (recorder->program.number == 1 && target->program.pid == target->pid)
        return;
    g_autofree char *name = g_path_get_basename(target->program.executable ?: target->name);
    hv_timeline_add_marker(recorder->timeline, recorder->program.start_time, name);
}

static uint64_t sum_code_bytes(const struct hv_memory *memory)
{
    uint64_t bytes = 0;
    for (unsigned i = 0; i < memory->regions->len; i++) {
        const struct hv_region *region = memory->regions->pdata[i];
        if (region->path && region->flags & HV_REGION_EXECUTE)
            bytes += region->end - region->start;
    }
    return bytes;
}

static struct hv_error *open_program(struct recorder *recorder)
{
    struct program *program = &recorder->program;
    hv_affinity_avoid_thread(0, program->pid);
    HV_AUTO(hv_heap) heap = nullptr;
    HV_TRY(
        hv_heap_open(&HV_OPTIONS(hv_heap_options, .pid = program->pid, .no_types = true), &heap));
    HV_TRY(hv_exclusion_locate_runtime(heap->runtime));
    program->heap = g_steal_pointer(&heap);
    recorder->reserved_bytes = sum_code_bytes(program->heap->program->source->memory);
    program->number = ++recorder->program_count;
    program->schedule = (struct hv_schedule){
        recorder->options.interval_seconds,
        recorder->peak_store || recorder->options.prioritize_peak, recorder->peak_bytes};
    g_clear_pointer(&recorder->last_bands, hv_bands_free);
    mark_program_start(recorder);
    return nullptr;
}

static void follow_program(struct recorder *recorder)
{
    struct program *program = &recorder->program;
    int pid = hv_target_find_program(recorder->target);
    if (pid != program->pid) {
        release_program(program);
        *program = (struct program){pid, .start_time = recorder->time};
    }
    if (!pid || program->heap || recorder->time < program->next_open_time)
        return;
    HV_AUTO(hv_error) error = open_program(recorder);
    double age_seconds = recorder->time - program->start_time;
    program->next_open_time = recorder->time + MIN(age_seconds / 4, 1);
    if (error && (age_seconds > OPEN_TIMEOUT_SECONDS || hv_error_code(error) == HV_DENIED))
        record_failure(recorder, g_steal_pointer(&error));
    else if (hv_error_code(error) == HV_UNSUPPORTED && !recorder->last_error)
        recorder->last_error = g_steal_pointer(&error);
}

static void update_collector_peak(struct recorder *recorder, const struct hv_counters *counters)
{
    uint64_t bytes = hv_counters_get_major_survivor_bytes(&recorder->program.counters, counters);
    recorder->program.counters = *counters;
    if (bytes > recorder->collector_peak.bytes)
        recorder->collector_peak = (struct hv_timeline_point){recorder->time, bytes};
}

/* A heap cannot be read during a collection, and can be dropped as soon as one ends. */
static void report_missed_peak(struct recorder *recorder)
{
    struct hv_timeline_point peak = recorder->collector_peak;
    if (recorder->peak_bytes >= peak.bytes / 10 * 9)
        return;
    g_autofree char *size = hv_format_bytes((int64_t)MIN(peak.bytes, INT64_MAX));
    g_autofree char *message = g_strdup_printf(
        "a collection at %.2f s found at least %s alive, which is more than any sample has",
        peak.time, size);
    hv_monitor_report_note(&recorder->monitor, "%s", message);
    message[0] = g_ascii_toupper(message[0]);
    hv_timeline_add_note(recorder->timeline, "%s.", message);
}

static void poll_counters(struct recorder *recorder)
{
    struct program *program = &recorder->program;
    struct hv_counters counters;
    enum hv_counters_status status = hv_counters_read(program->heap->runtime, &counters);
    if (status == HV_COUNTERS_MISSING) {
        release_program(program);
        return;
    }
    if (status == HV_COUNTERS_VALID)
        update_collector_peak(recorder, &counters);
    const struct hv_heap_job *job = g_queue_peek_tail(&recorder->jobs);
    if (job && job->has_copy)
        hv_schedule_record_copy(&program->schedule, &job->first_copy_counters);
    bool is_usable = status == HV_COUNTERS_VALID && (!job || job->has_copy || job->is_finished);
    struct hv_capture_request request =
        hv_schedule_poll(&program->schedule, recorder->time, is_usable ? &counters : nullptr);
    if (request.reason == HV_CAPTURE_NONE)
        return;
    /* The first sample is subject only to the check that every capture makes. */
    if (!recorder->peak_bytes || get_memory_factor(recorder) >= CAPTURE_MEMORY_FACTOR) {
        start_capture(recorder, request);
        return;
    }
    hv_schedule_complete(&program->schedule, &request, nullptr);
    record_failure(recorder, hv_error_new(HV_NO_MEMORY, "too little memory is available for a copy "
                                                        "of the heap beside the program"));
}

/* Gauges and memory pressure. */

static void update_available_memory(struct recorder *recorder, struct hv_timeline_point resident)
{
    const struct hv_timeline_point *last = &recorder->memory_check;
    if (resident.time < last->time + AVAILABLE_MEMORY_INTERVAL_SECONDS &&
        resident.bytes < last->bytes + last->bytes / 50 &&
        get_memory_factor(recorder) >= LOW_MEMORY_FACTOR)
        return;
    recorder->memory_check = resident;
    recorder->available_bytes = hv_read_available_memory("/");
}

static void read_gauges(struct recorder *recorder)
{
    const struct program *program = &recorder->program;
    recorder->gauge_time = recorder->time;
    struct hv_timeline_point reading = {recorder->time, hv_proc_read_resident_bytes(program->pid)};
    if (reading.bytes)
        g_array_append_val(recorder->readings, reading);
    if (g_queue_is_empty(&recorder->jobs))
        flush_readings(recorder, INFINITY);
    update_available_memory(recorder, reading);
}

/* If memory runs out, the recorder should hold no copy: the kernel then kills the program, as it
 * would have without the recorder, and the samples survive. */
static void release_copies(struct recorder *recorder)
{
    struct program *program = &recorder->program;
    bool is_memory_low = get_memory_factor(recorder) < LOW_MEMORY_FACTOR;
    bool is_idle = program->schedule.uncollected_seconds > IDLE_SECONDS;
    if (is_memory_low ||
        recorder->time > program->schedule.last_request_time + SPARE_TIMEOUT_SECONDS)
        g_clear_pointer(&program->spare, hv_heap_close);
    if (recorder->peak_bytes && get_memory_factor(recorder) < CRITICAL_MEMORY_FACTOR)
        cancel_captures(recorder, true);
    if (recorder->peak_store && get_memory_factor(recorder) < 0)
        hv_peak_store_discard_unsaved(recorder->peak_store);
    if (recorder->peak_store)
        hv_peak_store_poll(recorder->peak_store, is_memory_low ? HV_SAVE_NOW
                                                 : is_idle     ? HV_SAVE_SOON
                                                               : HV_SAVE_DEFERRED);
    if (!recorder->has_copy || program->spare || !g_queue_is_empty(&recorder->jobs) ||
        (recorder->peak_store && hv_peak_store_has_copy(recorder->peak_store)))
        return;
    malloc_trim(0);
    hv_set_oom_victim(false);
    recorder->has_copy = false;
}

/* The loop. */

static void move_jobs_off_program_core(const struct recorder *recorder)
{
    for (GList *link = recorder->jobs.head; link; link = link->next)
        hv_heap_job_avoid_program(link->data, recorder->program.pid);
    if (recorder->peak_store && recorder->peak_store->save_job)
        hv_heap_job_avoid_program(recorder->peak_store->save_job, recorder->program.pid);
}

static bool should_continue(struct recorder *recorder)
{
    hv_note_queue_flush(recorder->notes, &recorder->monitor);
    HV_AUTO(hv_error) cancellation =
        hv_monitor_report_progress(&recorder->monitor, "recording", -1);
    double duration_seconds = recorder->options.duration_seconds;
    bool is_overdue = duration_seconds > 0 && recorder->time >= duration_seconds &&
                      (recorder->peak_bytes || recorder->last_error);
    /* Only a launched command can go on to a program that is readable. */
    enum hv_code code = hv_error_code(recorder->last_error);
    bool is_unreadable = !recorder->target->is_launched && !recorder->peak_bytes &&
                         (code == HV_DENIED || code == HV_UNSUPPORTED);
    return !cancellation && !is_overdue && !is_unreadable &&
           !hv_target_has_exited(recorder->target, nullptr);
}

static void run_loop(struct recorder *recorder)
{
    for (; should_continue(recorder); g_usleep(POLL_MICROSECONDS)) {
        recorder->time = convert_time(recorder, g_get_monotonic_time());
        for (struct hv_heap_job *job;
             (job = g_queue_peek_head(&recorder->jobs)) && can_complete_capture(recorder, job);)
            complete_capture(recorder);
        move_jobs_off_program_core(recorder);
        follow_program(recorder);
        if (recorder->time >= recorder->gauge_time + GAUGE_INTERVAL_SECONDS)
            read_gauges(recorder);
        if (recorder->program.heap)
            poll_counters(recorder);
        release_copies(recorder);
    }
    cancel_captures(recorder, false);
    while (!g_queue_is_empty(&recorder->jobs))
        complete_capture(recorder);
    flush_readings(recorder, INFINITY);
    release_program(&recorder->program);
}

static struct hv_error *explain_missing_samples(struct recorder *recorder)
{
    const struct hv_target *target = recorder->target;
    if (recorder->last_error)
        return hv_error_prefix(g_steal_pointer(&recorder->last_error), "%s cannot be read",
                               target->name);
    if (hv_target_has_exited(target, nullptr))
        return hv_target_make_exit_error(target);
    return hv_error_new(HV_CANCELLED, "the recording ended before its first sample");
}

void hv_record_prepare(const struct hv_record_options *caller_options)
{
    struct hv_record_options options = HV_OPTIONS_READ(hv_record_options, caller_options);
    struct hv_heap_options heap_options = HV_OPTIONS_READ(hv_heap_options, options.heap);
    if (HV_OPTIONS_READ(hv_band_options, options.bands).by_holder && !heap_options.no_types)
        hv_error_free(hv_compiler_build_default_reader(&heap_options.monitor));
}

struct hv_error *hv_timeline_record(struct hv_target *target,
                                    const struct hv_record_options *caller_options,
                                    struct hv_timeline **timeline, struct hv_heap **peak)
{
    struct hv_record_options options = HV_OPTIONS_READ(hv_record_options, caller_options);
    if (!(options.interval_seconds >= 0 && options.duration_seconds >= 0))
        return hv_error_new(HV_USAGE, "interval_seconds and duration_seconds cannot be negative");
    struct hv_heap_options source_options = HV_OPTIONS_READ(hv_heap_options, options.heap);
    struct hv_heap_options heap_options = HV_OPTIONS(
        hv_heap_options, .threads = source_options.threads, .monitor = source_options.monitor,
        .type_paths = source_options.type_paths, .no_types = source_options.no_types);
    struct hv_peak_store peak_store = {options.peak_path, &heap_options};
    HV_AUTO(hv_note_queue) notes = hv_note_queue_new();
    g_autoptr(GArray) readings = g_array_new(false, false, sizeof(struct hv_timeline_point));
    bool keeps_peak = peak || options.peak_path;
    struct recorder recorder = {
        .target = target,
        .options = options,
        .capture_settings = {HV_OPTIONS_READ(hv_band_options, options.bands), keeps_peak},
        .monitor = source_options.monitor,
        .job_options = heap_options,
        .notes = notes,
        .start_time = g_get_monotonic_time(),
        .available_bytes = UINT64_MAX,
        .timeline = hv_timeline_new(target->command_line),
        .readings = readings,
        .peak_store = keeps_peak ? &peak_store : nullptr,
    };
    recorder.job_options.monitor = hv_note_queue_get_monitor(notes);

    g_mutex_init(&recorder.capture_settings.analysis_lock);
    run_loop(&recorder);
    g_mutex_clear(&recorder.capture_settings.analysis_lock);
    struct hv_error *error = recorder.peak_bytes ? nullptr : explain_missing_samples(&recorder);
    if (!error) {
        report_missed_peak(&recorder);
        HV_AUTO(hv_error) save_error = hv_peak_store_finish(&peak_store, peak);
        hv_note_queue_flush(notes, &recorder.monitor);
        if (save_error)
            hv_monitor_report_note(&recorder.monitor, "%s", hv_error_message(save_error));
    }
    hv_set_oom_victim(false);
    hv_bands_free(recorder.last_bands);
    hv_error_free(recorder.last_error);
    if (error)
        hv_timeline_free(recorder.timeline);
    else
        *timeline = recorder.timeline;
    return error;
}
