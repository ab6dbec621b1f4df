#include "heap/exclusion.h"

#include "ghc/rts/capability.h"
#include "ghc/rts/running_threads.h"
#include "target/process/procfs.h"
#include "target/process/system_call.h"

#include <stdatomic.h>

constexpr unsigned MAX_CONFLICT_COUNT = 6;
constexpr unsigned MAX_STOP_PASS_COUNT = 50;
constexpr int64_t CONFLICT_POLL_MICROSECONDS = 1000;

struct exclusion {
    struct hv_runtime *runtime;
    struct hv_process *process;
    unsigned *step_count;
    hv_paused_fn *read_heap;
    void *user_data;

    bool stops_waiters;    /* A conflict has occurred. */
    bool is_owner_unknown; /* Every thread must be treated as an owner. */
    /* The state against which a conflict is detected. */
    GArray *states; /* struct hv_capability_state, by capability. */
    uint64_t collection_count;
    _Atomic int64_t next_poll_time;
    atomic_bool has_conflict;
};

/* Stopping threads. */

struct owner {
    const struct exclusion *exclusion;
    hv_addr capability, task;
};

/* An owner that is blocked while in Haskell code is in an unsafe foreign call, and is stopped for
 * its registers. */
static bool may_interrupt_owner(void *data, int, const struct hv_cpu *call)
{
    const struct owner *owner = data;
    const struct exclusion *exclusion = owner->exclusion;
    if (!call)
        return hv_capability_read_owner(exclusion->runtime, owner->capability) == owner->task;
    return (exclusion->stops_waiters ||
            hv_runtime_get_running_thread(exclusion->runtime, owner->capability)) &&
           hv_system_call_is_restartable(exclusion->process, call);
}

/* The I/O manager repeats an epoll_wait() that fails with EINTR (GHC.Event.EPoll). */
static bool may_interrupt_waiter(void *data, int, const struct hv_cpu *call)
{
    const struct exclusion *exclusion = data;
    if (!call)
        return false;
    int epoll_fd = hv_system_call_get_epoll_fd(call);
    return epoll_fd >= 0 ? hv_is_io_manager_fd(exclusion->runtime, epoll_fd)
                         : hv_system_call_is_restartable(exclusion->process, call);
}

/* Every thread but the runtime's timer, which never touches the heap, and a main thread that has
 * exited. */
static GArray *list_threads(const struct hv_process *process)
{
    GArray *tids = hv_proc_list_threads(process->pid);
    for (unsigned i = tids->len; i-- > 0;) {
        int tid = g_array_index(tids, int, i);
        g_autofree char *name = tid == process->pid ? nullptr : hv_proc_read(tid, "comm", nullptr);
        if (name ? g_str_has_prefix(name, HV_TIMER_THREAD)
                 : tid == process->pid && tid != process->live_tid)
            g_array_remove_index_fast(tids, i);
    }
    return tids;
}

static GArray *list_owner_threads(const struct exclusion *exclusion, hv_addr task)
{
    int tid = exclusion->is_owner_unknown ? 0 : hv_task_get_tid(exclusion->runtime, task);
    if (!tid)
        return list_threads(exclusion->process);
    return g_array_append_vals(g_array_new(false, false, sizeof tid), &tid, 1);
}

/* Clears `*is_stable` unless the owner is now stopped, or recorded as blocked. */
static struct hv_error *stop_owner(struct owner *owner, bool *is_stable)
{
    struct hv_process *process = owner->exclusion->process;
    g_autoptr(GArray) tids = list_owner_threads(owner->exclusion, owner->task);
    HV_TRY(hv_process_stop_threads(process, tids, may_interrupt_owner, owner));
    HV_EACH (const int, tid, tids)
        *is_stable &=
            hv_process_is_stopped(process, *tid) || hv_process_record_blocked_thread(process, *tid);
    return nullptr;
}

static bool have_capabilities_changed(const struct exclusion *exclusion)
{
    const struct hv_runtime *runtime = exclusion->runtime;
    if (runtime->capabilities->len != exclusion->states->len)
        return true;
    for (unsigned i = 0; i < runtime->capabilities->len; i++) {
        struct hv_capability_state state =
            hv_capability_read_state(runtime, g_array_index(runtime->capabilities, hv_addr, i));
        if (memcmp(&state, &g_array_index(exclusion->states, struct hv_capability_state, i),
                   sizeof state) != 0)
            return true;
    }
    return hv_read_collection_count(runtime) != exclusion->collection_count;
}

/* Sets `*is_stable` if every capability is either free, or was recorded in `states` with an owner
 * that was stopped or blocked before that. */
static struct hv_error *run_stop_pass(struct exclusion *exclusion, bool *is_stable)
{
    const struct hv_runtime *runtime = exclusion->runtime;
    struct hv_process *process = exclusion->process;
    g_array_set_size(exclusion->states, 0);
    g_array_set_size(process->blocked_threads, 0);
    *is_stable = true;
    bool has_free_capability = false;
    HV_EACH (const hv_addr, capability, runtime->capabilities) {
        struct owner owner = {exclusion, *capability,
                              hv_capability_read_owner(runtime, *capability)};
        if (owner.task)
            HV_TRY(stop_owner(&owner, is_stable));
        struct hv_capability_state state = hv_capability_read_state(runtime, *capability);
        g_array_append_val(exclusion->states, state);
        *is_stable &= state.task == owner.task;
        has_free_capability |= !owner.task;
    }
    if (exclusion->stops_waiters && has_free_capability) {
        g_autoptr(GArray) tids = list_threads(process);
        HV_TRY(hv_process_stop_threads(process, tids, may_interrupt_waiter, exclusion));
    }
    exclusion->collection_count = hv_read_collection_count(runtime);
    *is_stable &= !have_capabilities_changed(exclusion);
    return nullptr;
}

static struct hv_error *stop_mutators(struct exclusion *exclusion)
{
    for (unsigned pass = 0; pass < MAX_STOP_PASS_COUNT; pass++) {
        bool is_stable;
        HV_TRY(run_stop_pass(exclusion, &is_stable));
        if (is_stable)
            return nullptr;
    }
    return hv_error_new(HV_TORN, "its capabilities kept changing owner");
}

/* A thread that is stepped can pass its capability to another, which is then stepped in turn. */
static struct hv_error *stop_at_entries(struct exclusion *exclusion)
{
    for (;;) {
        HV_TRY(stop_mutators(exclusion));
        if (!exclusion->step_count)
            return nullptr;
        unsigned previous_count = *exclusion->step_count;
        HV_TRY(hv_running_threads_advance_to_safepoint(exclusion->runtime, exclusion->step_count));
        if (*exclusion->step_count == previous_count)
            return nullptr;
    }
}

/* Detecting conflicts. */

/* Called by the workers of a copy, so that one that is already invalid ends early. */
static bool poll_conflict(void *data)
{
    struct exclusion *exclusion = data;
    int64_t now = g_get_monotonic_time();
    if (!exclusion->has_conflict && now >= exclusion->next_poll_time) {
        exclusion->next_poll_time = now + CONFLICT_POLL_MICROSECONDS;
        if (have_capabilities_changed(exclusion))
            exclusion->has_conflict = true;
    }
    return exclusion->has_conflict;
}

static bool detect_conflict(struct exclusion *exclusion)
{
    bool has_changed = exclusion->has_conflict || have_capabilities_changed(exclusion);
    if (hv_process_has_blocked_thread_run(exclusion->process))
        return true;
    /* The non-threaded runtime ran while the main thread did not, so another thread runs it. */
    exclusion->is_owner_unknown |=
        has_changed && !(exclusion->process->source.build.ways & HV_WAY_THREADED) &&
        g_array_index(exclusion->states, struct hv_capability_state, 0).task;
    return has_changed;
}

static struct hv_error *read_until_unmodified(void *data)
{
    struct exclusion *exclusion = data;
    struct hv_runtime *runtime = exclusion->runtime;
    struct hv_process *process = exclusion->process;
    for (unsigned conflict_count = 0; conflict_count < MAX_CONFLICT_COUNT; conflict_count++) {
        HV_TRY(stop_at_entries(exclusion));
        unsigned mismatch_count = runtime->mismatch_count;
        exclusion->has_conflict = false;
        exclusion->next_poll_time = g_get_monotonic_time() + CONFLICT_POLL_MICROSECONDS;
        process->copy_guard = (struct hv_copy_guard){poll_conflict, exclusion};
        HV_AUTO(hv_error) error = exclusion->read_heap(exclusion->user_data);
        process->copy_guard = (struct hv_copy_guard){};
        if (!runtime->capabilities->len || !detect_conflict(exclusion))
            return g_steal_pointer(&error);
        runtime->mismatch_count = mismatch_count;
        /* A thread that keeps waking would block again while it is stepped. */
        if (exclusion->stops_waiters)
            exclusion->step_count = nullptr;
        exclusion->stops_waiters = true;
    }
    return hv_error_new(HV_TORN, "a thread kept returning to Haskell code from a system call that "
                                 "cannot be interrupted safely");
}

/* The addresses of capabilities never change, so they can be found while the process runs. */
static struct hv_error *find_capabilities(struct hv_runtime *runtime)
{
    if (runtime->capabilities->len)
        return nullptr;
    HV_TRY(hv_process_refresh(runtime->program->source->process));
    hv_memory_invalidate(runtime->program->source->memory);
    HV_AUTO(hv_reader) reader = hv_reader_new(runtime->program);
    HV_AUTO(hv_error) error = hv_runtime_locate(runtime, reader);
    return runtime->capabilities->len ? nullptr : g_steal_pointer(&error);
}

static struct hv_error *run_on_tracer(void *data)
{
    HV_TRY(find_capabilities(((struct exclusion *)data)->runtime));
    return read_until_unmodified(data);
}

static struct hv_error *locate_on_tracer(void *runtime)
{
    return find_capabilities(runtime);
}

struct hv_error *hv_exclusion_locate_runtime(struct hv_runtime *runtime)
{
    return hv_process_pause(runtime->program->source->process, locate_on_tracer, runtime);
}

struct hv_error *hv_exclusion_run(struct hv_runtime *runtime, unsigned *step_count,
                                  hv_paused_fn *read_heap, void *user_data)
{
    struct hv_process *process = runtime->program->source->process;
    HV_TRY(hv_process_check_traceable(process));
    g_autoptr(GArray) states = g_array_new(false, false, sizeof(struct hv_capability_state));
    struct exclusion exclusion = {runtime,   process,   step_count,
                                  read_heap, user_data, .states = states};
    return hv_process_pause(process, run_on_tracer, &exclusion);
}
