/* The recorder's schedule, against a simulated program and collector, so that no clock is read. */
#include "profile/recorder/schedule.h"
#include "test/support/support.h"

#include <math.h>

constexpr double MEGABYTE = 1e6;
constexpr double TICK_SECONDS = 0.004;
/* The costs of a capture, as measured on two cores. */
constexpr double STOP_SECONDS = 0.001;
constexpr double STOP_SECONDS_PER_BYTE = 0.12e-9;
constexpr double ANALYSIS_SECONDS_PER_BYTE = 0.8e-9;

/* The live bytes move linearly to `live_megabytes`, or jump there if that is a decrease. */
struct phase {
    double seconds, live_megabytes;
    double garbage_megabytes_per_second; /* What is promoted, and then dies. */
};

struct pending_capture {
    struct hv_capture_request request;
    struct hv_capture_result result;
    double end_time;
};

struct simulation {
    struct hv_schedule schedule;
    struct hv_counters counters;
    double time, live_bytes, major_threshold_bytes;
    struct pending_capture pending[2];
    unsigned pending_count;

    unsigned capture_count;
    double true_peak_bytes, work_seconds, stop_seconds;
};

/* Like GHC's: a major collection each time that the oldest generation has doubled. */
static void collect_garbage(struct simulation *simulation, double promoted_bytes)
{
    struct hv_counters *counters = &simulation->counters;
    counters->allocated_bytes += (uint64_t)(promoted_bytes + 4 * MEGABYTE);
    counters->occupied_bytes += (uint64_t)ceil(promoted_bytes);
    counters->collection_count++;
    if ((double)counters->occupied_bytes > simulation->major_threshold_bytes) {
        counters->major_collection_count++;
        counters->occupied_bytes = (uint64_t)simulation->live_bytes;
        simulation->major_threshold_bytes = MAX(2 * simulation->live_bytes, MEGABYTE);
    }
    counters->oldest_bytes = counters->oldest_small_bytes = counters->occupied_bytes;
}

static void complete_captures(struct simulation *simulation, double until_time)
{
    struct pending_capture *oldest = simulation->pending;
    for (; simulation->pending_count && oldest->end_time <= until_time;
         simulation->pending_count--) {
        hv_schedule_complete(&simulation->schedule, &oldest->request, &oldest->result);
        *oldest = oldest[1];
    }
}

static void poll_schedule(struct simulation *simulation)
{
    complete_captures(simulation, simulation->time);
    struct hv_capture_request request =
        hv_schedule_poll(&simulation->schedule, simulation->time, &simulation->counters);
    if (request.reason == HV_CAPTURE_NONE)
        return;
    double stop_seconds =
        STOP_SECONDS + STOP_SECONDS_PER_BYTE * (double)simulation->counters.occupied_bytes;
    double analysis_seconds = ANALYSIS_SECONDS_PER_BYTE * simulation->live_bytes;
    simulation->time += stop_seconds;
    simulation->stop_seconds += stop_seconds;
    simulation->capture_count++;
    assert_in_range(simulation->pending_count, 0, 1);
    simulation->pending[simulation->pending_count++] =
        (struct pending_capture){request,
                                 {simulation->counters, (uint64_t)simulation->live_bytes,
                                  stop_seconds + 0.05 * analysis_seconds},
                                 simulation->time + analysis_seconds};
    hv_schedule_poll(&simulation->schedule, simulation->time, nullptr);
}

/* `phases` ends with one of 0 seconds. */
static struct simulation simulate_run(struct hv_schedule schedule, const struct phase *phases)
{
    struct simulation simulation = {schedule};
    for (const struct phase *phase = phases; phase->seconds > 0; phase++) {
        double end_bytes = phase->live_megabytes * MEGABYTE;
        long tick_count = lround(ceil(phase->seconds / TICK_SECONDS));
        simulation.live_bytes = MIN(simulation.live_bytes, end_bytes);
        double growth_bytes = (end_bytes - simulation.live_bytes) / (double)tick_count;
        for (long tick = 0; tick < tick_count; tick++) {
            simulation.time += TICK_SECONDS;
            simulation.work_seconds += TICK_SECONDS;
            simulation.live_bytes += growth_bytes;
            collect_garbage(&simulation, growth_bytes + phase->garbage_megabytes_per_second *
                                                            MEGABYTE * TICK_SECONDS);
            poll_schedule(&simulation);
        }
        simulation.true_peak_bytes = MAX(simulation.true_peak_bytes, simulation.live_bytes);
    }
    complete_captures(&simulation, INFINITY);
    return simulation;
}

#define PHASES(...) ((const struct phase[]){__VA_ARGS__, {}})

static void assert_peak_is_caught(const struct simulation *simulation)
{
    assert_in_range(100 * (double)simulation->schedule.peak_bytes / simulation->true_peak_bytes, 90,
                    100);
}

static void assert_slowdown_is_within_limit(const struct simulation *simulation)
{
    assert_in_range(1000 * simulation->stop_seconds / simulation->work_seconds, 0, 100);
}

static void test_short_peak_is_caught_in_random_runs(void **)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(17);
    for (int i = 0; i < get_repeat_count(500); i++) {
        double peak = g_rand_double_range(random, 5, 200);
        double baseline = g_rand_double_range(random, 0.1, peak / 2);
        double rise_seconds = g_rand_double_range(random, 0.02, 0.8);
        double lead_seconds = g_rand_double_range(random, 0.1, 0.7);
        double garbage = g_rand_boolean(random) ? g_rand_double_range(random, 0, 100) : 0;
        struct simulation simulation = simulate_run(
            (struct hv_schedule){.prioritizes_peak = g_rand_boolean(random)},
            PHASES({0.2, baseline}, {lead_seconds, baseline, garbage}, {rise_seconds, peak},
                   {0.15, peak}, {1.65 - lead_seconds - rise_seconds, baseline, garbage}));
        assert_peak_is_caught(&simulation);
        assert_slowdown_is_within_limit(&simulation);
    }
}

static void test_growth_until_exit_is_followed(void **)
{
    const struct phase runs[] = {{2, 20}, {2, 100}, {10, 300, 10}, {100, 4000}};
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
        struct simulation simulation =
            simulate_run((struct hv_schedule){.prioritizes_peak = true}, PHASES(runs[i]));
        assert_peak_is_caught(&simulation);
        assert_slowdown_is_within_limit(&simulation);
    }
}

static void test_promoted_garbage_stays_within_budget(void **)
{
    for (int live = 1; live <= 1000; live *= 10) {
        struct simulation simulation = simulate_run((struct hv_schedule){.prioritizes_peak = true},
                                                    PHASES({5, live}, {100, live, 300}));
        assert_slowdown_is_within_limit(&simulation);
    }
}

static void test_fast_growth_stays_within_budget_by_default(void **)
{
    struct simulation simulation = simulate_run((struct hv_schedule){}, PHASES({20, 6000}));
    assert_slowdown_is_within_limit(&simulation);
}

static void test_interval_is_adaptive_by_default(void **)
{
    const struct phase *steady = PHASES({0.001, 1}, {1000, 1});
    assert_in_range(simulate_run((struct hv_schedule){}, steady).capture_count, 1500, 2500);
    assert_in_range(
        simulate_run((struct hv_schedule){.interval_seconds = 10}, steady).capture_count, 100, 101);
}

static void test_uncollected_nursery_counts_towards_peak(void **)
{
    struct hv_schedule schedule = {.interval_seconds = 1000};
    struct hv_counters counters = {};
    struct hv_capture_request request = hv_schedule_poll(&schedule, 0, &counters);
    hv_schedule_complete(&schedule, &request, &(struct hv_capture_result){counters, 100'000});
    counters.allocated_bytes = 50'000'000;
    counters.collection_count = 1; /* It can have preceded all of that allocation. */
    assert_int_equal(hv_schedule_poll(&schedule, 0.01, &counters).reason, HV_CAPTURE_NONE);
    assert_int_equal(hv_schedule_poll(&schedule, 0.07, &counters).reason, HV_CAPTURE_NONE);
    assert_int_equal(hv_schedule_poll(&schedule, 0.095, &counters).reason, HV_CAPTURE_PLATEAU);
}

static void test_prioritized_peak_is_followed_at_any_cost(void **)
{
    struct hv_schedule schedule = {.prioritizes_peak = true};
    struct hv_counters counters = {};
    for (int tick = 0; tick < 2500; tick++) {
        counters.collection_count++;
        counters.allocated_bytes = counters.occupied_bytes += 200'000;
        struct hv_capture_request request =
            hv_schedule_poll(&schedule, tick * TICK_SECONDS, &counters);
        struct hv_capture_result result = {counters, counters.occupied_bytes, .cost_seconds = 1};
        if (request.reason != HV_CAPTURE_NONE)
            hv_schedule_complete(&schedule, &request, &result);
    }
    assert_in_range(schedule.peak_bytes, counters.occupied_bytes / 10 * 9, counters.occupied_bytes);
}

static void test_survivors_of_major_collection_override_budget(void **)
{
    struct hv_schedule schedule = {.interval_seconds = 1000, .prioritizes_peak = true};
    struct hv_counters counters = {.occupied_bytes = 50'000'000, .allocated_bytes = 50'000'000};
    struct hv_capture_request request = hv_schedule_poll(&schedule, 0, &counters);
    hv_schedule_complete(&schedule, &request, &(struct hv_capture_result){counters, 40'000'000});
    schedule.peak_credit_seconds = -1;
    counters.allocated_bytes = 70'000'000;
    counters.occupied_bytes = 60'000'000;
    assert_int_equal(hv_schedule_poll(&schedule, 0.11, &counters).reason, HV_CAPTURE_NONE);
    counters.major_collection_count = counters.collection_count = 1;
    counters.occupied_bytes = counters.oldest_bytes = counters.oldest_small_bytes = 45'000'000;
    request = hv_schedule_poll(&schedule, 0.12, &counters);
    assert_int_equal(request.reason, HV_CAPTURE_GROWTH);
    assert_in_range(1000 * request.timeout_seconds, 1, 150);
}

static void test_late_copy_covers_plateau(void **)
{
    struct hv_schedule schedule = {.prioritizes_peak = true};
    struct hv_counters counters = {.occupied_bytes = 50'000'000, .allocated_bytes = 50'000'000};
    assert_int_not_equal(hv_schedule_poll(&schedule, 1, &counters).reason, HV_CAPTURE_NONE);
    counters.occupied_bytes = counters.allocated_bytes = 90'000'000;
    struct hv_schedule early = schedule;
    hv_schedule_record_copy(&schedule, &counters);
    for (int i = 0; i < 2; i++) {
        double time = 1.03 + 0.03 * i;
        assert_int_equal(hv_schedule_poll(&schedule, time, &counters).reason, HV_CAPTURE_NONE);
        assert_int_equal(hv_schedule_poll(&early, time, &counters).reason,
                         i ? HV_CAPTURE_PLATEAU : HV_CAPTURE_NONE);
    }
}

static void test_failed_captures_are_not_repeated_at_every_poll(void **)
{
    struct hv_schedule schedule = {.prioritizes_peak = true};
    struct hv_counters counters = {.occupied_bytes = 1'000'000'000,
                                   .allocated_bytes = 1'000'000'000};
    unsigned attempt_count = 0;
    for (int tick = 0; tick < 2500; tick++) {
        struct hv_capture_request request =
            hv_schedule_poll(&schedule, tick * TICK_SECONDS, &counters);
        if (request.reason != HV_CAPTURE_NONE) {
            attempt_count++;
            hv_schedule_complete(&schedule, &request, nullptr);
        }
    }
    assert_in_range(attempt_count, 10, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_short_peak_is_caught_in_random_runs),
        TEST(test_growth_until_exit_is_followed),
        TEST(test_promoted_garbage_stays_within_budget),
        TEST(test_fast_growth_stays_within_budget_by_default),
        TEST(test_interval_is_adaptive_by_default),
        TEST(test_uncollected_nursery_counts_towards_peak),
        TEST(test_prioritized_peak_is_followed_at_any_cost),
        TEST(test_survivors_of_major_collection_override_budget),
        TEST(test_late_copy_covers_plateau),
        TEST(test_failed_captures_are_not_repeated_at_every_poll),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
