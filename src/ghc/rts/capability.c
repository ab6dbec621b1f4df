#include "ghc/rts/capability.h"

#include "base/limits.h"
#include "target/memory_copy.h"
#include "target/process/procfs.h"
#include "target/process/pthread.h"

#include <sys/stat.h>

/* Byte offsets from fields that the layout table has (rts/Capability.h, stg/Regs.h). */
constexpr int IN_HASKELL_TO_RUNNING_TASK = -8;
constexpr int IN_HASKELL_TO_SUSPENDED_CALLS = 40;
constexpr int CURRENT_TSO_TO_CURRENT_NURSERY = 16;
constexpr int CURRENT_TSO_TO_CURRENT_ALLOC = 24;
constexpr int SPARKS_TO_IO_MANAGER = 56;
constexpr int BLOCK_DESCRIPTOR_FREE = 8;

/* InCall in rts/Task.h, which is the same from 8.10.1 to 9.14. */
struct in_call {
    hv_addr bound_thread, suspended_thread, capability;
    uint64_t status;
    hv_addr result, task, outer, previous, next;
};

/* Returns 0 if `addr` is unreadable. */
static uint64_t read_word(const struct hv_runtime *runtime, hv_addr addr)
{
    uint64_t word = 0;
    hv_source_read(runtime->program->source, addr, &word, sizeof word);
    return word;
}

static bool is_threaded(const struct hv_runtime *runtime)
{
    return runtime->program->source->build.ways & HV_WAY_THREADED;
}

static hv_addr get_in_haskell_address(const struct hv_runtime *runtime, hv_addr capability)
{
    return capability + runtime->program->layout.capability.in_haskell;
}

static hv_addr read_suspended_calls(const struct hv_runtime *runtime, hv_addr capability)
{
    return read_word(runtime,
                     get_in_haskell_address(runtime, capability) + IN_HASKELL_TO_SUSPENDED_CALLS);
}

hv_addr hv_capability_read_owner(const struct hv_runtime *runtime, hv_addr capability)
{
    if (is_threaded(runtime))
        return read_word(runtime,
                         get_in_haskell_address(runtime, capability) + IN_HASKELL_TO_RUNNING_TASK);
    /* A callback can run Haskell code, and the collector, inside a safe call. */
    return hv_runtime_get_running_thread(runtime, capability) ||
           !read_suspended_calls(runtime, capability) || hv_runtime_is_collecting(runtime);
}

struct hv_capability_state hv_capability_read_state(const struct hv_runtime *runtime,
                                                    hv_addr capability)
{
    const struct hv_layout *layout = &runtime->program->layout;
    struct hv_capability_state state = {
        .task = hv_capability_read_owner(runtime, capability),
        .running_tso = hv_runtime_get_running_thread(runtime, capability),
        .suspended_calls = read_suspended_calls(runtime, capability),
    };
    const unsigned block_offsets[G_N_ELEMENTS(state.allocation_blocks)] = {
        layout->capability.current_tso + CURRENT_TSO_TO_CURRENT_NURSERY,
        layout->capability.current_tso + CURRENT_TSO_TO_CURRENT_ALLOC,
        layout->capability.pinned_block,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(block_offsets); i++) {
        hv_addr descriptor = read_word(runtime, capability + block_offsets[i]);
        state.allocation_blocks[i].descriptor = descriptor;
        state.allocation_blocks[i].free_pointer =
            descriptor ? read_word(runtime, descriptor + BLOCK_DESCRIPTOR_FREE) : 0;
    }
    return state;
}

/* A Task of the threaded runtime starts with its pthread_t. */
int hv_task_get_tid(const struct hv_runtime *runtime, hv_addr task)
{
    struct hv_process *process = runtime->program->source->process;
    if (is_threaded(runtime))
        return hv_pthread_get_tid(process, read_word(runtime, task));
    return process->live_tid == process->pid ? process->pid : 0;
}

bool hv_is_capability_owner(const struct hv_runtime *runtime, int tid)
{
    HV_EACH (const hv_addr, capability, runtime->capabilities) {
        hv_addr task = hv_capability_read_owner(runtime, *capability);
        /* Read again, so that the result is as recent as possible. */
        if (task && hv_task_get_tid(runtime, task) == tid)
            return hv_capability_read_owner(runtime, *capability) == task;
    }
    return false;
}

uint64_t hv_read_collection_count(const struct hv_runtime *runtime)
{
    unsigned offset = runtime->program->layout.generation.collections;
    uint64_t count = 0;
    HV_EACH (const hv_addr, generation, runtime->generations)
        count += (uint32_t)read_word(runtime, *generation + offset);
    return count;
}

hv_addr hv_capability_find_caller(const struct hv_runtime *runtime, hv_addr capability, int tid)
{
    struct in_call call = {.next = read_suspended_calls(runtime, capability)};
    /* The list can be modified while it is read, so it need not terminate. */
    for (unsigned i = 0; i < HV_MAX_SAMPLE_CALLS && call.next; i++) {
        if (!hv_source_read(runtime->program->source, call.next, &call, sizeof call))
            break;
        if (hv_task_get_tid(runtime, call.task) == tid)
            return call.suspended_thread;
    }
    return 0;
}

/* Whether `fdinfo`, the text of /proc/PID/fdinfo for an epoll descriptor, lists the pipe `fd`. */
static bool is_pipe_registered(int pid, int fd, const char *fdinfo)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", pid, fd);
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISFIFO(status.st_mode))
        return false;
    g_autofree char *field = g_strdup_printf(" ino:%jx ", (uintmax_t)status.st_ino);
    return strstr(fdinfo, field);
}

/* Each I/O manager polls a control pipe (GHC.Event.Control), and its capability has the write end:
 * in io_manager_control_wr_fd, which later releases replace with a pointer to a CapIOManager that
 * starts with the descriptor. The kernel's list confirms either reading. */
bool hv_is_io_manager_fd(const struct hv_runtime *runtime, int epoll_fd)
{
    struct hv_process *process = runtime->program->source->process;
    if (g_hash_table_contains(process->io_manager_fds, GINT_TO_POINTER(epoll_fd)))
        return true;
    g_autofree char *name = g_strdup_printf("fdinfo/%d", epoll_fd);
    int tid = hv_proc_find_live_thread(process->pid);
    g_autofree char *fdinfo = is_threaded(runtime) ? hv_proc_read(tid, name, nullptr) : nullptr;
    if (!fdinfo)
        return false;
    unsigned offset = runtime->program->layout.capability.sparks + SPARKS_TO_IO_MANAGER;
    HV_EACH (const hv_addr, capability, runtime->capabilities) {
        uint64_t field = read_word(runtime, *capability + offset);
        if (is_pipe_registered(tid, (int)field, fdinfo) ||
            is_pipe_registered(tid, (int)read_word(runtime, field), fdinfo)) {
            g_hash_table_add(process->io_manager_fds, GINT_TO_POINTER(epoll_fd));
            return true;
        }
    }
    return false;
}
