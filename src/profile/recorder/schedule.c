#include "profile/recorder/schedule.h"

/* A missed peak is less than this factor above the captured one, which thus has over 90% of it. */
constexpr double PEAK_STEP = 1.09;
/* A capture that raises the peak by this factor has this much of its cost waived, and any
 * contention. */
constexpr double MIN_PEAK_GAIN = 1.05;
constexpr double WAIVED_SECONDS_PER_BYTE = 0.2e-9;
/* The nursery is mostly garbage, and the next collection adds its survivors to the counters. It is
 * part of the bound only if that collection takes longer than this to come. */
constexpr double NURSERY_TIMEOUT_SECONDS = 0.05;
/* The bound has a plateau if it rises by less than both of these in this time. */
constexpr double PLATEAU_RISE_FRACTION = 0.005;
constexpr double PLATEAU_RISE_BYTES = 250e3;
constexpr double PLATEAU_SECONDS = 0.02;
/* Shorter than the briefest peak that must not be missed, 150 ms. */
constexpr double GROWTH_INTERVAL_SECONDS = 0.1;
/* A prioritized peak is still followed when its budget is exhausted or the last analysis has not
 * finished, at an interval in this range that keeps the cost within this fraction if it can. */
constexpr double MIN_FORCED_INTERVAL_SECONDS = 0.3;
constexpr double MAX_FORCED_INTERVAL_SECONDS = 0.6;
constexpr double FORCED_BUDGET = 0.09;
/* A capture also copies the program's static data, which takes about as long as this much heap. A
 * smaller heap that is still growing is rarely the peak, so it has no priority. */
constexpr uint64_t MIN_PRIORITY_BYTES = 12 << 20;
/* Page faults can outlast a peak: they take 15 times as long if a hypervisor has reclaimed the free
 * pages. A capture for the peak defers them to its stop after one of these times, or this fraction
 * of the time so far. */
constexpr double PLATEAU_PREPARATION_SECONDS = 0.06;
constexpr double GROWTH_PREPARATION_SECONDS = 0.15;
constexpr double PREPARATION_FRACTION = 0.03;

/* The budgets, as fractions of the elapsed time, and the most that either can save up. */
constexpr double PERIODIC_BUDGET = 0.03;
constexpr double PEAK_BUDGET = 0.04;
constexpr double MAX_CREDIT_SECONDS = 0.25;
/* How far the peak's budget can be overdrawn, in multiples of the last capture's cost. */
constexpr double MAX_DEBT_CAPTURES = 1;
/* The same for a plateau that is predicted to be a peak. One with priority has no limit. */
constexpr double MAX_PLATEAU_DEBT_CAPTURES = 3;
constexpr double FAILURE_COST_SECONDS = 0.01;

static uint64_t subtract_saturating(uint64_t minuend, uint64_t subtrahend)
{
    return minuend - MIN(minuend, subtrahend);
}

static uint64_t compute_bound(const struct hv_schedule *schedule)
{
    const struct hv_counters *now = &schedule->counters, *then = &schedule->last_result.counters;
    uint64_t live_bytes = schedule->last_result.live_bytes;
    uint64_t allocation_bound_bytes =
        live_bytes + subtract_saturating(now->allocated_bytes, then->allocated_bytes);
    if (now->is_nonmoving)
        return allocation_bound_bytes;
    uint64_t garbage_bytes = now->major_collection_count == then->major_collection_count
                                 ? subtract_saturating(then->oldest_bytes, live_bytes)
                                 : 0;
    uint64_t nursery_bytes =
        schedule->uncollected_seconds < NURSERY_TIMEOUT_SECONDS
            ? 0
            : subtract_saturating(now->allocated_bytes, schedule->allocated_at_collection_bytes);
    return MIN(subtract_saturating(now->occupied_bytes, garbage_bytes) + nursery_bytes,
               allocation_bound_bytes);
}

static void observe_counters(struct hv_schedule *schedule, const struct hv_counters *counters,
                             double elapsed_seconds)
{
    schedule->uncollected_seconds += elapsed_seconds;
    if (counters->collection_count != schedule->counters.collection_count) {
        schedule->allocated_at_collection_bytes = schedule->counters.allocated_bytes;
        schedule->uncollected_seconds = 0;
    }
    bool has_major_collection =
        counters->major_collection_count != schedule->counters.major_collection_count;
    if (has_major_collection)
        schedule->major_survivor_bytes = counters->oldest_small_bytes;
    schedule->counters = *counters;

    uint64_t bound_bytes = compute_bound(schedule);
    bool has_risen = (double)subtract_saturating(bound_bytes, schedule->level_bytes) >
                     MIN((double)bound_bytes * PLATEAU_RISE_FRACTION, PLATEAU_RISE_BYTES);
    schedule->steady_seconds = has_risen ? 0 : schedule->steady_seconds + elapsed_seconds;
    if (has_risen)
        schedule->counters_at_rise = *counters;
    if (has_risen || has_major_collection)
        schedule->level_bytes = bound_bytes;
}

/* Between two collections, the bound is steady even while the nursery fills with survivors. */
static bool has_plateau(const struct hv_schedule *schedule)
{
    const struct hv_counters *now = &schedule->counters, *then = &schedule->counters_at_rise;
    return schedule->steady_seconds >= PLATEAU_SECONDS &&
           (now->collection_count != then->collection_count ||
            (double)subtract_saturating(now->allocated_bytes, then->allocated_bytes) <
                PLATEAU_RISE_BYTES ||
            schedule->uncollected_seconds >= NURSERY_TIMEOUT_SECONDS);
}

/* A short run still gets several samples, and a long one no more than a chart can show. */
static double get_periodic_interval(const struct hv_schedule *schedule)
{
    double age_seconds = schedule->time - schedule->start_time;
    return MAX(CLAMP(age_seconds / 10, 0.01, 0.1), MIN(age_seconds / 500, 60));
}

static bool is_debt_within(const struct hv_schedule *schedule, double capture_count)
{
    return schedule->peak_credit_seconds >= -capture_count * schedule->last_result.cost_seconds;
}

static enum hv_capture_reason choose_peak_reason(const struct hv_schedule *schedule,
                                                 const struct hv_capture_request *request)
{
    uint64_t pending_bytes = schedule->pending_count ? schedule->last_request.bound_bytes : 0;
    double threshold_bytes = (double)MAX(schedule->peak_bytes, pending_bytes) * PEAK_STEP;
    if ((double)request->bound_bytes <= threshold_bytes)
        return HV_CAPTURE_NONE;
    double garbage_bytes =
        schedule->garbage_fraction * (double)(request->bound_bytes - request->base_bytes);
    bool is_peak_predicted = (double)request->bound_bytes - garbage_bytes > threshold_bytes;
    bool can_overdraw = is_debt_within(schedule, MAX_DEBT_CAPTURES);
    bool has_priority = schedule->prioritizes_peak && is_peak_predicted &&
                        request->bound_bytes >= MIN_PRIORITY_BYTES;

    /* The analysis of the previous copy can outlast a peak, so the two may overlap. */
    if (schedule->pending_count > 1)
        return HV_CAPTURE_NONE;
    if (has_plateau(schedule) &&
        (can_overdraw || has_priority ||
         (is_peak_predicted && is_debt_within(schedule, MAX_PLATEAU_DEBT_CAPTURES))))
        return HV_CAPTURE_PLATEAU;
    double idle_seconds = schedule->time - schedule->last_request_time;
    if (idle_seconds < GROWTH_INTERVAL_SECONDS)
        return HV_CAPTURE_NONE;
    bool is_peak_certain = (double)schedule->major_survivor_bytes > threshold_bytes;
    bool is_affordable =
        has_priority ? can_overdraw || is_peak_certain : schedule->peak_credit_seconds >= 0;
    double forced_interval_seconds =
        CLAMP(schedule->last_result.cost_seconds / FORCED_BUDGET, MIN_FORCED_INTERVAL_SECONDS,
              MAX_FORCED_INTERVAL_SECONDS);
    if ((is_affordable && !schedule->pending_count) ||
        (has_priority && idle_seconds >= forced_interval_seconds))
        return HV_CAPTURE_GROWTH;
    return HV_CAPTURE_NONE;
}

static bool is_periodic_sample_due(const struct hv_schedule *schedule)
{
    double idle_seconds = schedule->time - schedule->last_request_time;
    if (schedule->pending_count)
        return false;
    if (schedule->last_request.reason == HV_CAPTURE_NONE)
        return true;
    if (schedule->interval_seconds > 0)
        return idle_seconds >= schedule->interval_seconds;
    /* On an overloaded machine, the budget alone would leave a short run with one sample. */
    const struct hv_capture_result *last = &schedule->last_result;
    if (last->is_overloaded &&
        idle_seconds >= MAX(MAX(1, 10 * last->contention_seconds), get_periodic_interval(schedule)))
        return true;
    /* A collection has freed most of the heap, which is both worth showing and cheap to copy. */
    bool has_shrunk = schedule->counters.occupied_bytes < last->counters.occupied_bytes / 8;
    return idle_seconds >= get_periodic_interval(schedule) &&
           (has_shrunk || schedule->periodic_credit_seconds >= 0);
}

static void add_credit(double *credit_seconds, double seconds)
{
    *credit_seconds = MIN(*credit_seconds + seconds, MAX_CREDIT_SECONDS);
}

struct hv_capture_request hv_schedule_poll(struct hv_schedule *schedule, double time,
                                           const struct hv_counters *counters)
{
    if (!schedule->has_started)
        schedule->start_time = schedule->time = time;
    schedule->has_started = true;
    double elapsed_seconds = time - schedule->time;
    schedule->time = time;
    add_credit(&schedule->periodic_credit_seconds, elapsed_seconds * PERIODIC_BUDGET);
    add_credit(&schedule->peak_credit_seconds, elapsed_seconds * PEAK_BUDGET);
    if (!counters)
        return (struct hv_capture_request){};

    observe_counters(schedule, counters, elapsed_seconds);
    struct hv_capture_request request = {.bound_bytes = compute_bound(schedule)};
    request.base_bytes = MIN(MAX(schedule->last_result.live_bytes, schedule->major_survivor_bytes),
                             request.bound_bytes);
    request.reason = choose_peak_reason(schedule, &request);
    if (request.reason != HV_CAPTURE_NONE)
        request.timeout_seconds =
            MAX(request.reason == HV_CAPTURE_PLATEAU ? PLATEAU_PREPARATION_SECONDS
                                                     : GROWTH_PREPARATION_SECONDS,
                (time - schedule->start_time) * PREPARATION_FRACTION);
    else if (is_periodic_sample_due(schedule))
        request.reason = HV_CAPTURE_PERIODIC;
    if (request.reason != HV_CAPTURE_NONE) {
        schedule->pending_count++;
        schedule->last_request = request;
        schedule->last_request_time = time;
    }
    return request;
}

void hv_schedule_record_copy(struct hv_schedule *schedule, const struct hv_counters *counters)
{
    struct hv_schedule at_copy = *schedule;
    at_copy.counters = *counters;
    at_copy.uncollected_seconds = 0;
    schedule->last_request.bound_bytes =
        MAX(schedule->last_request.bound_bytes, compute_bound(&at_copy));
}

/* A small growth says too little about the survival rate. */
static void update_garbage_fraction(struct hv_schedule *schedule,
                                    const struct hv_capture_request *request, uint64_t live_bytes)
{
    uint64_t growth_bytes = request->bound_bytes - request->base_bytes;
    uint64_t garbage_bytes = subtract_saturating(request->bound_bytes, live_bytes);
    if (growth_bytes > request->bound_bytes / 50)
        schedule->garbage_fraction = MIN((double)garbage_bytes / (double)growth_bytes, 1);
}

void hv_schedule_complete(struct hv_schedule *schedule, const struct hv_capture_request *request,
                          const struct hv_capture_result *result)
{
    schedule->pending_count--;
    double cost_seconds =
        result ? result->cost_seconds + result->contention_seconds : FAILURE_COST_SECONDS;
    uint64_t live_bytes = result ? result->live_bytes : 0;
    bool is_new_peak = (double)live_bytes > (double)schedule->peak_bytes * MIN_PEAK_GAIN;
    double peak_cost_seconds = cost_seconds;
    if (result && is_new_peak && schedule->prioritizes_peak)
        peak_cost_seconds =
            MAX(result->cost_seconds - (double)live_bytes * WAIVED_SECONDS_PER_BYTE, 0);
    if (request->reason != HV_CAPTURE_PERIODIC)
        schedule->peak_credit_seconds -= peak_cost_seconds;
    schedule->periodic_credit_seconds =
        MAX(schedule->periodic_credit_seconds - cost_seconds, -cost_seconds);
    if (!result ||
        result->counters.major_collection_count == schedule->counters.major_collection_count)
        schedule->major_survivor_bytes = 0;
    if (!result) {
        /* Withdraws the prediction, which would repeat the capture without limit. */
        schedule->garbage_fraction = 1;
        return;
    }
    update_garbage_fraction(schedule, request, live_bytes);
    schedule->peak_bytes = MAX(schedule->peak_bytes, live_bytes);
    schedule->last_result = *result;
    schedule->level_bytes = MIN(schedule->level_bytes, compute_bound(schedule));
}
