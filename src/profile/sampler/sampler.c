/* The sampling loop for a running program: scheduling the ticks, and detecting wakeups. */
#include "base/limits.h"
#include "ghc/rts/runtime.h"
#include "profile/sampler/stack_builder.h"
#include "target/process/process.h"
#include "target/process/procfs.h"

#include <math.h>
#include <poll.h>

constexpr int DEFAULT_RATE = 100;

/* Sampling fails once the process has been unreadable for this long. */
constexpr int64_t FAILURE_TIMEOUT_MICROSECONDS = 2'000'000;

/* The state of a capability that wakeup detection needs. */
struct history {
    bool is_idle;       /* It has missed a tick since its last sample. */
    uint64_t tick;      /* The tick of its last sample, from 1. */
    uint64_t thread_id; /* The Haskell thread of its last sample. */
};

struct sampler {
    struct hv_sample_options options;
    struct hv_process *process;
    struct hv_profile *profile;
    struct hv_probe *probe;
    struct hv_stack_builder *stack_builder;
    GArray *histories; /* By capability. */
    GRand *random;
    int64_t start, failing_since; /* Monotonic microseconds. */
    double period_count;          /* The periods used or skipped. */
    uint64_t tick;                /* The number of ticks so far. */
    struct hv_error *failure;
};

struct hv_error *hv_sample_check(const struct hv_sample_options *user_options)
{
    struct hv_sample_options options = HV_OPTIONS_READ(hv_sample_options, user_options);
    if (!(options.seconds >= 0) || isinf(options.seconds))
        return hv_error_new(HV_USAGE, "--duration takes a number of seconds above 0");
    if (options.rate != 0 && !(options.rate >= 0.01 && options.rate <= HV_MAX_SAMPLE_RATE))
        return hv_error_new(HV_USAGE, "--rate takes from 0.01 to %d samples a second",
                            HV_MAX_SAMPLE_RATE);
    return nullptr;
}

/* Wakeups. */

static bool has_capability(const struct hv_sample *sample)
{
    return sample->activity == HV_IN_HASKELL || sample->activity == HV_IN_SAFE_CALL;
}

/* A thread that has only moved to an idle capability has not been waiting. */
static bool is_wakeup(const struct sampler *sampler, const struct hv_sample *sample)
{
    if (!has_capability(sample) ||
        !g_array_index(sampler->histories, struct history, sample->capability).is_idle)
        return false;
    HV_EACH (const struct history, history, sampler->histories)
        if (!history->is_idle && history->tick && history->thread_id == sample->thread_id)
            return false;
    return true;
}

/* A tick spent in the collector or the scheduler does not count as missed by any capability. Nor
 * does one at which a running thread produced no sample: it may only have been polling. */
static void record_tick(struct sampler *sampler)
{
    bool is_inconclusive = sampler->probe->samples->len < sampler->probe->running_tids->len;
    sampler->tick++;
    HV_EACH (const struct hv_sample, sample, sampler->probe->samples) {
        if (has_capability(sample))
            g_array_index(sampler->histories, struct history, sample->capability) =
                (struct history){false, sampler->tick, sample->thread_id};
        else
            is_inconclusive = true;
    }
    HV_EACH (struct history, history, sampler->histories)
        history->is_idle |= !is_inconclusive && history->tick != sampler->tick;
}

static void count_samples(struct sampler *sampler)
{
    const struct hv_probe *probe = sampler->probe;
    size_t capability_count = MAX(probe->runtime->capabilities->len, 1);
    g_array_set_size(sampler->histories, MAX(sampler->histories->len, capability_count));
    HV_EACH (const struct hv_sample, sample, probe->samples) {
        uint32_t node = hv_stack_builder_add_sample(sampler->stack_builder, sample);
        hv_trie_add_count(sampler->profile, node, HV_COUNT_ALL, 1);
        hv_trie_add_count(sampler->profile, node, HV_COUNT_WAKEUPS, is_wakeup(sampler, sample));
    }
    record_tick(sampler);
}

/* The clock. */

/* Waits until the monotonic time `due`. False if the process exits, or the caller cancels. */
static bool wait_until(const struct sampler *sampler, int64_t due, double fraction)
{
    constexpr int64_t MAX_SLEEP_MICROSECONDS = 100'000;
    for (;;) {
        HV_AUTO(hv_error) cancelled =
            hv_monitor_report_progress(&sampler->options.monitor, "sampling", fraction);
        int64_t sleep_microseconds = CLAMP(due - g_get_monotonic_time(), 0, MAX_SLEEP_MICROSECONDS);
        struct pollfd exit_event = {sampler->process->pidfd, POLLIN};
        if (cancelled ||
            ppoll(&exit_event, 1, &(struct timespec){0, sleep_microseconds * 1000}, nullptr) > 0)
            return false;
        if (g_get_monotonic_time() >= due)
            return true;
    }
}

/* Each tick is at a random offset in its period. Fixed offsets would alias with any cycle in the
 * program, such as the runtime's timer. A period that has passed is skipped. */
static bool wait_for_next_tick(struct sampler *sampler)
{
    double seconds = sampler->options.seconds, rate = sampler->options.rate;
    double elapsed = (double)(g_get_monotonic_time() - sampler->start) / G_USEC_PER_SEC;
    double period = MAX(sampler->period_count, floor(elapsed * rate));
    double offset = g_rand_double(sampler->random) / rate, due = period / rate + offset;
    /* Sampling immediately after a slow tick would see the same code again, and bias the result. */
    if (due < elapsed)
        due = elapsed + offset;
    sampler->period_count = period + 1;
    return (!seconds || due <= seconds) &&
           wait_until(sampler, sampler->start + (int64_t)(due * G_USEC_PER_SEC),
                      seconds ? due / seconds : -1);
}

static bool run_tick(void *data)
{
    struct sampler *sampler = data;
    if (!wait_for_next_tick(sampler))
        return false;
    HV_AUTO(hv_error) error = hv_probe_take_samples(sampler->probe);
    int64_t now = g_get_monotonic_time();
    if (!error) {
        count_samples(sampler);
        sampler->failing_since = 0;
        return true;
    }
    sampler->failing_since = sampler->failing_since ? sampler->failing_since : now;
    if (hv_error_code(error) == HV_TORN &&
        now - sampler->failing_since < FAILURE_TIMEOUT_MICROSECONDS)
        return true;
    if (hv_error_code(error) != HV_NOT_FOUND)
        sampler->failure = hv_error_prefix(g_steal_pointer(&error), "cannot sample %s",
                                           sampler->process->source.name);
    return false;
}

static struct hv_profile *create_profile(const struct hv_process *process)
{
    g_auto(GStrv) arguments = hv_proc_read_arguments(process->pid);
    g_autofree char *title =
        g_path_get_basename(arguments && *arguments ? *arguments : process->source.name);
    struct hv_profile *profile = hv_profile_new(title, HV_UNIT_SAMPLES);
    profile->has_wakeups = true;
    return profile;
}

struct hv_error *hv_profile_sample(struct hv_heap *heap,
                                   const struct hv_sample_options *user_options,
                                   struct hv_profile **out)
{
    HV_TRY(hv_sample_check(user_options));
    struct hv_process *process = heap->program->source->process;
    if (!process || heap->live)
        return hv_error_new(HV_USAGE, "only a running process can be sampled, and only through a "
                                      "handle that has not captured its heap");
    HV_AUTO(hv_profile) profile = create_profile(process);
    HV_AUTO(hv_probe) probe = hv_probe_new(heap);
    struct hv_sample_options options = HV_OPTIONS_READ(hv_sample_options, user_options);
    HV_AUTO(hv_stack_builder) stack_builder =
        hv_stack_builder_new(probe, profile, options.user_modules);
    g_autoptr(GArray) histories = g_array_new(false, true, sizeof(struct history));
    g_autoptr(GRand) random = g_rand_new();
    struct sampler sampler = {options,       process,   profile, probe,
                              stack_builder, histories, random,  g_get_monotonic_time()};
    sampler.options.rate = sampler.options.rate ? sampler.options.rate : DEFAULT_RATE;

    HV_TRY(hv_process_run_on_tracer(process, run_tick, &sampler));
    HV_AUTO(hv_error) error = sampler.failure;
    const struct hv_monitor *monitor = &sampler.options.monitor;
    if (error && !profile->totals[HV_COUNT_ALL])
        return g_steal_pointer(&error);
    if (error)
        hv_monitor_report_note(monitor, "%s; the samples so far are kept", hv_error_message(error));
    else if (!profile->totals[HV_COUNT_ALL])
        hv_monitor_report_note(
            monitor,
            "%s was never seen running; sample for longer, or see what it waits for "
            "with 'heapvis threads'",
            process->source.name);
    if (hv_stack_builder_get_advice(stack_builder))
        hv_monitor_report_note(monitor, "%s", hv_stack_builder_get_advice(stack_builder));
    *out = g_steal_pointer(&profile);
    return nullptr;
}
