#include "profile/sampler/take_sample.h"

#include "base/limits.h"
#include "ghc/closure/thread.h"
#include "ghc/rts/capability.h"
#include "ghc/rts/foreign_calls.h"
#include "ghc/rts/running_threads.h"
#include "target/memory_copy.h"
#include "target/process/process.h"
#include "target/process/procfs.h"

#include <errno.h>

/* The interval at which mappings are reread, and the shorter one if `needs_refresh` is set. */
constexpr int64_t REFRESH_MICROSECONDS = 1'000'000;
constexpr int64_t EARLY_REFRESH_MICROSECONDS = 20'000;

constexpr size_t LINK_WORDS = 2; /* An underflow frame: its info pointer, and the older chunk. */

static struct hv_source *get_source(const struct hv_probe *probe)
{
    return probe->runtime->program->source;
}

struct hv_probe *hv_probe_new(struct hv_heap *heap)
{
    struct hv_probe probe = {
        .samples = g_array_new(false, false, sizeof(struct hv_sample)),
        .chunks = g_array_new(false, false, sizeof(struct hv_frame_cursor)),
        .words = g_array_new(false, false, sizeof(uint64_t)),
        .runtime = heap->runtime,
        .thread_states = hv_thread_states_new(heap->program->source->process->pid),
        .running_tids = g_array_new(false, false, sizeof(int)),
    };
    return g_memdup2(&probe, sizeof probe);
}

void hv_probe_free(struct hv_probe *probe)
{
    g_array_unref(probe->samples);
    g_array_unref(probe->chunks);
    g_array_unref(probe->words);
    g_array_unref(probe->running_tids);
    hv_thread_states_free(probe->thread_states);
    g_free(probe->reader);
    g_free(probe);
}

/* While the threads are stopped. */

static void add_chunk(struct hv_probe *probe, struct hv_sample *sample,
                      struct hv_frame_cursor frames)
{
    g_array_append_val(probe->chunks, frames);
    sample->chunk_count++;
}

static void add_gap(struct hv_probe *probe, struct hv_sample *sample)
{
    add_chunk(probe, sample, (struct hv_frame_cursor){});
}

/* The next older chunk, or 0, from the last words of a chunk. An underflow frame has no profiling
 * header. */
static hv_addr parse_chunk_link(const struct hv_probe *probe,
                                const uint64_t last[static LINK_WORDS])
{
    const struct hv_info *info = hv_reader_is_in_heap(probe->reader, last[1])
                                     ? hv_reader_get_info(probe->reader, last[0], 0, 0)
                                     : nullptr;
    return info && info->record.type == HV_UNDERFLOW_FRAME ? last[1] : 0;
}

static hv_addr get_older_chunk(const struct hv_probe *probe, const struct hv_closure *chunk)
{
    return parse_chunk_link(probe, chunk->words + chunk->size_words - LINK_WORDS);
}

/* Like get_older_chunk(), but reads only the link; 0 if the chunk's size is not
 * `expected_words`. */
static hv_addr read_older_chunk(const struct hv_probe *probe, hv_addr chunk,
                                uint64_t expected_words)
{
    uint64_t last[LINK_WORDS];
    return hv_source_read(get_source(probe), chunk + 8 * expected_words - sizeof last, last,
                          sizeof last)
               ? parse_chunk_link(probe, last)
               : 0;
}

/* Returns the next older chunk, or 0. */
static hv_addr load_chunk(struct hv_probe *probe, struct hv_sample *sample, hv_addr chunk,
                          struct hv_closure *out)
{
    if (hv_closure_load(probe->reader, chunk, out) || out->info->record.type != HV_STACK) {
        add_gap(probe, sample);
        return 0;
    }
    struct hv_frame_cursor frames = hv_frame_cursor_from_closure(probe->reader, out);
    add_chunk(probe, sample, frames);
    for (struct hv_frame frame; probe->needs_closures && hv_frame_cursor_next(&frames, &frame);)
        continue;
    return get_older_chunk(probe, out);
}

/* Only the two ends of a deep stack are read: they show the current work and its origin. */
static void add_older_chunks(struct hv_probe *probe, struct hv_sample *sample, hv_addr chunk,
                             const struct hv_closure *newest)
{
    for (unsigned chunk_count = 1; chunk && chunk_count < HV_MAX_SAMPLE_CHUNKS; chunk_count++) {
        struct hv_closure stack;
        hv_addr older = read_older_chunk(probe, chunk, newest->size_words);
        if (older)
            add_gap(probe, sample);
        chunk = older ? older : load_chunk(probe, sample, chunk, &stack);
    }
    if (chunk)
        add_gap(probe, sample);
}

static void add_call(struct hv_probe *probe, struct hv_sample *sample, const struct hv_cpu *cpu)
{
    if (hv_foreign_call_read_stack(get_source(probe), cpu, probe->words))
        hv_cpu_list_return_addresses(cpu, probe->words, sample->return_addresses);
}

static void add_running_threads(struct hv_probe *probe, bool *is_sampled)
{
    const GArray *capabilities = probe->runtime->capabilities;
    for (uint32_t i = 0; i < capabilities->len; i++) {
        struct hv_running_thread running;
        hv_addr capability = g_array_index(capabilities, hv_addr, i);
        if (!hv_running_thread_find(probe->runtime, probe->reader, capability, &running) ||
            !running.cpu)
            continue;
        is_sampled[running.cpu - (const struct hv_cpu *)get_source(probe)->cpus->data] = true;
        struct hv_sample sample = {HV_IN_HASKELL, hv_cpu_get_register(running.cpu, HV_REGISTER_PC),
                                   i, running.thread_id, probe->chunks->len};
        add_chunk(probe, &sample, hv_running_thread_get_frames(probe->reader, &running));
        add_older_chunks(probe, &sample, get_older_chunk(probe, &running.stack), &running.stack);
        add_call(probe, &sample, running.cpu);
        g_array_append_val(probe->samples, sample);
    }
}

/* A collection may be moving the caller; the sample then has no stack. */
static void add_caller(struct hv_probe *probe, hv_addr caller, struct hv_sample *sample)
{
    struct hv_closure tso;
    if (hv_closure_load(probe->reader, caller, &tso) || tso.info->record.type != HV_TSO) {
        add_gap(probe, sample);
        return;
    }
    struct hv_thread thread = hv_thread_decode(probe->reader, &tso);
    sample->thread_id = thread.id;
    struct hv_closure newest;
    hv_addr older = load_chunk(probe, sample, thread.stack, &newest);
    add_older_chunks(probe, sample, older, &newest);
}

/* `cpu` is nullptr for a thread that was not stopped. */
static void add_c_thread(struct hv_probe *probe, int tid, const struct hv_cpu *cpu,
                         bool is_collecting)
{
    struct hv_sample sample = {is_collecting ? HV_IN_COLLECTOR : HV_IN_RUNTIME,
                               cpu ? hv_cpu_get_register(cpu, HV_REGISTER_PC) : 0,
                               .first_chunk = probe->chunks->len};
    const GArray *capabilities = probe->runtime->capabilities;
    /* In the non-threaded runtime, a call that is suspended during a collection has called back
     * into Haskell. */
    bool may_call = !is_collecting || get_source(probe)->build.ways & HV_WAY_THREADED;
    for (uint32_t i = 0; may_call && i < capabilities->len; i++) {
        hv_addr capability = g_array_index(capabilities, hv_addr, i);
        hv_addr caller = hv_capability_find_caller(probe->runtime, capability, tid);
        if (caller) {
            sample.activity = HV_IN_SAFE_CALL;
            sample.capability = i;
            add_caller(probe, caller, &sample);
            if (cpu)
                add_call(probe, &sample, cpu);
            break;
        }
    }
    /* Haskell code has its stack and its heap pointer in these two. */
    hv_addr heap = probe->reader->heap_start;
    probe->needs_refresh |=
        cpu && sample.activity == HV_IN_RUNTIME &&
        hv_cpu_get_register(cpu, HV_REGISTER_STG_SP) - heap < HV_MAX_HEAP_BYTES &&
        hv_cpu_get_register(cpu, HV_REGISTER_STG_HP) - heap < HV_MAX_HEAP_BYTES;
    g_array_append_val(probe->samples, sample);
}

/* A thread may have blocked since it was seen running. Its system call then returns EINTR, or one
 * of the kernel's internal restart codes. */
static bool was_sleeping(const struct hv_cpu *cpu)
{
    constexpr int FIRST_RESTART_CODE = 512;
    constexpr int LAST_RESTART_CODE = 516;
    int64_t error = -(int64_t)hv_cpu_get_register(cpu, HV_REGISTER_SYSTEM_CALL_RESULT);
    return hv_cpu_is_in_system_call(cpu) &&
           (error == EINTR || (error >= FIRST_RESTART_CODE && error <= LAST_RESTART_CODE));
}

/* A running thread with no capability may be in the middle of a blocking call, such as a long
 * write() to a pipe, so it is interrupted only if it has been computing without blocking. */
static bool may_interrupt(void *data, int tid, const struct hv_cpu *call)
{
    struct hv_probe *probe = data;
    return !call && (hv_is_capability_owner(probe->runtime, tid) ||
                     hv_thread_states_is_computing(probe->thread_states, tid));
}

static void add_unstopped_threads(struct hv_probe *probe, bool is_collecting)
{
    const struct hv_process *process = get_source(probe)->process;
    HV_EACH (const int, tid, probe->running_tids)
        if (!hv_process_is_stopped(process, *tid) && hv_proc_read_state(*tid) == 'R')
            add_c_thread(probe, *tid, nullptr, is_collecting);
}

static struct hv_error *read_threads(void *data)
{
    struct hv_probe *probe = data;
    HV_AUTO(hv_error) error =
        probe->located ? nullptr : hv_runtime_locate(probe->runtime, probe->reader);
    if (error && !hv_runtime_is_collecting(probe->runtime))
        return g_steal_pointer(&error);
    if (!probe->located) /* That was read while the threads ran. */
        hv_memory_invalidate(get_source(probe)->memory);
    /* The layout of threads is not checked during a collection. */
    probe->located = probe->located || (!error && !hv_runtime_is_collecting(probe->runtime));

    HV_TRY(hv_process_stop_threads(get_source(probe)->process, probe->running_tids, may_interrupt,
                                   probe));
    bool is_collecting = hv_runtime_is_collecting(probe->runtime);

    const GArray *cpus = get_source(probe)->cpus;
    g_autofree bool *is_sampled = g_new0(bool, cpus->len);
    if (!is_collecting)
        add_running_threads(probe, is_sampled);
    for (size_t i = 0; i < cpus->len; i++) {
        const struct hv_cpu *cpu = &g_array_index(cpus, struct hv_cpu, i);
        hv_thread_states_record_stop(probe->thread_states, cpu->tid);
        if (!is_sampled[i] && !was_sleeping(cpu))
            add_c_thread(probe, cpu->tid, cpu, is_collecting);
    }
    add_unstopped_threads(probe, is_collecting);
    return nullptr;
}

/* While they run. */

static bool is_time_to_refresh(const struct hv_probe *probe)
{
    return !probe->reader ||
           g_get_monotonic_time() - probe->refresh_time >=
               (probe->needs_refresh ? EARLY_REFRESH_MICROSECONDS : REFRESH_MICROSECONDS);
}

static struct hv_error *refresh_mappings(struct hv_probe *probe)
{
    HV_TRY(hv_process_refresh(get_source(probe)->process));
    g_free(probe->reader);
    probe->reader = hv_reader_new(probe->runtime->program);
    probe->refresh_time = g_get_monotonic_time();
    probe->located &= !probe->needs_refresh;
    return nullptr;
}

static struct hv_error *sample_once(struct hv_probe *probe)
{
    struct hv_source *source = get_source(probe);
    if (is_time_to_refresh(probe))
        HV_TRY(refresh_mappings(probe));
    probe->needs_refresh = false;
    g_array_set_size(probe->samples, 0);
    g_array_set_size(probe->chunks, 0);
    hv_memory_invalidate(source->memory);
    hv_thread_states_find_running(probe->thread_states, probe->running_tids);
    return probe->running_tids->len ? hv_process_pause(source->process, read_threads, probe)
                                    : nullptr;
}

struct hv_error *hv_probe_take_samples(struct hv_probe *probe)
{
    HV_AUTO(hv_error) error = sample_once(probe);
    if (!error && probe->needs_refresh && is_time_to_refresh(probe))
        error = sample_once(probe);
    probe->needs_refresh |= error != nullptr;
    /* Ctrl-Z arrived during the tick. */
    if (hv_error_code(error) == HV_DENIED &&
        hv_proc_read_state(get_source(probe)->process->live_tid) == 'T')
        return nullptr;
    return g_steal_pointer(&error);
}
