/* Parallel jobs that can fail. */
#include "base/parallel.h"
#include "test/support/support.h"

#include <stdatomic.h>

constexpr size_t JOB_COUNT = 1000;

struct counter {
    size_t first_failing_index;
    atomic_size_t started_count;
};

static struct hv_error *count_job(void *data, unsigned, size_t index)
{
    struct counter *counter = data;
    counter->started_count++;
    if (index == counter->first_failing_index)
        g_usleep(2000); /* Later jobs fail sooner. */
    return index < counter->first_failing_index ? nullptr : hv_error_new(HV_FAULT, "%zu", index);
}

static void test_all_jobs_run_if_none_fails(void **)
{
    struct counter counter = {JOB_COUNT};
    assert_ok(hv_parallel_try_for(4, JOB_COUNT, count_job, &counter));
    assert_int_equal(counter.started_count, JOB_COUNT);
}

static void test_failure_stops_the_loop_with_the_error_of_the_lowest_index(void **)
{
    for (unsigned worker_count = 1; worker_count <= 4; worker_count++) {
        struct counter counter = {100};
        HV_AUTO(hv_error) error = hv_parallel_try_for(worker_count, JOB_COUNT, count_job, &counter);
        assert_string_equal(hv_error_message(error), "100");
        assert_in_range(counter.started_count, 101, 100 + worker_count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_all_jobs_run_if_none_fails),
        TEST(test_failure_stops_the_loop_with_the_error_of_the_lowest_index),
    };
    return cmocka_run_group_tests_name("parallel", tests, nullptr, nullptr);
}
