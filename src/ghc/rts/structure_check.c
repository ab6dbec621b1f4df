#include "ghc/rts/structure_check.h"

#include "ghc/closure/thread.h"
#include "ghc/closure/variable.h"
#include "ghc/rts/capability.h"
#include "target/process/process.h"
#include "target/process/procfs.h"

/* In each generation. */
constexpr unsigned MAX_CHECKED_THREADS = 4;

/* Without the threaded runtime, a collection makes no blocking system call. A thread that sleeps
 * in one is not stopped, and so is not in `cpus`; nor need one be that a signal has stopped. */
static bool is_blocked_in_system_call(const struct hv_source *source)
{
    const GArray *cpus = source->cpus;
    HV_EACH (const struct hv_cpu, cpu, cpus) {
        enum hv_system_call call = hv_cpu_get_system_call(cpu);
        if (call == HV_SYSTEM_CALL_NONE || call == HV_SYSTEM_CALL_OTHER)
            return false;
    }
    return cpus->len || (source->process && hv_proc_read_state(source->process->live_tid) == 'S');
}

/* A collection owns every capability, and runs no Haskell code. */
bool hv_runtime_is_between_collections(const struct hv_runtime *runtime)
{
    bool has_owner = false;
    HV_EACH (const hv_addr, capability, runtime->capabilities) {
        if (hv_runtime_get_running_thread(runtime, *capability))
            return true;
        has_owner |= hv_capability_read_owner(runtime, *capability) != 0;
    }
    const struct hv_source *source = runtime->program->source;
    return source->build.ways & HV_WAY_THREADED ? !has_owner : is_blocked_in_system_call(source);
}

/* The runtime's lists end in a static constructor, such as END_TSO_QUEUE. A closure that is locked,
 * or that a core omits, is accepted. */
static bool is_list_link(struct hv_reader *reader, uint64_t pointer)
{
    struct hv_closure closure;
    switch (hv_closure_load(reader, hv_untag(pointer), &closure)) {
    case HV_DECODE_OK:
        return hv_reader_is_in_heap(reader, pointer) || closure.info->class == HV_CLASS_CONSTRUCTOR;
    case HV_DECODE_MOVING:
        return hv_reader_is_in_heap(reader, pointer);
    case HV_DECODE_MISSING:
        return hv_memory_find_region(reader->program->source->memory, pointer);
    default:
        return false;
    }
}

static bool is_list_end(struct hv_reader *reader, uint64_t pointer)
{
    return !hv_reader_is_in_heap(reader, pointer) && is_list_link(reader, pointer);
}

/* Descriptors fill the first blocks of a megablock (rts/storage/Block.h). */
static bool is_descriptor_pointer(const struct hv_reader *reader, hv_addr addr)
{
    constexpr uint64_t DESCRIPTOR_BYTES = 64;
    return hv_reader_is_in_heap(reader, addr) && addr % DESCRIPTOR_BYTES == 0 &&
           addr % HV_MEGABLOCK_BYTES < HV_MEGABLOCK_BYTES / HV_BLOCK_BYTES * DESCRIPTOR_BYTES;
}

/* A capability always has a nursery block, which is the first of its allocation blocks. */
static bool is_capability_valid(const struct hv_runtime *runtime, struct hv_reader *reader,
                                hv_addr capability)
{
    struct hv_capability_state state = hv_capability_read_state(runtime, capability);
    for (size_t i = 0; i < G_N_ELEMENTS(state.allocation_blocks); i++) {
        hv_addr descriptor = state.allocation_blocks[i].descriptor;
        if ((descriptor || i == 0) && !is_descriptor_pointer(reader, descriptor))
            return false;
    }
    unsigned inbox = runtime->program->layout.capability.inbox;
    return !inbox || is_list_link(reader, hv_runtime_read_field(runtime, capability, inbox));
}

/* The state says whether `block_info` is an MVar, so this detects renumbered states. */
static bool is_state_valid(struct hv_reader *reader, const struct hv_thread *thread)
{
    struct hv_closure blocker;
    if (thread->finished || !hv_reader_is_in_heap(reader, thread->blocked_on) ||
        hv_closure_load(reader, thread->blocked_on, &blocker))
        return true;
    return hv_info_is_mvar(blocker.info) == (thread->why_blocked == HV_BLOCKED_ON_MVAR ||
                                             thread->why_blocked == HV_BLOCKED_ON_MVAR_READ ||
                                             thread->why_blocked == HV_BLOCKED_ON_IO_PORT);
}

static bool is_thread_valid(const struct hv_runtime *runtime, struct hv_reader *reader,
                            const struct hv_closure *tso, const struct hv_thread *thread)
{
    const struct hv_layout *layout = &runtime->program->layout;
    const unsigned pointer_offsets[] = {layout->tso.link, layout->tso.trec, layout->tso.queues,
                                        layout->tso.blocked_exceptions};
    for (size_t i = 0; i < G_N_ELEMENTS(pointer_offsets); i++)
        if (!is_list_link(reader, tso->words[pointer_offsets[i] / 8]))
            return false;

    struct hv_closure stack, label;
    if (hv_closure_load(reader, thread->stack, &stack) == HV_DECODE_OK
            ? stack.info->record.type != HV_STACK
            : !hv_reader_is_in_heap(reader, thread->stack))
        return false;
    if (layout->tso.label &&
        !hv_closure_load(reader, hv_untag(tso->words[layout->tso.label / 8]), &label) &&
        label.info->class != HV_CLASS_BYTES)
        return false;
    /* A running thread sets `why_blocked` and `block_info` one after the other. */
    bool is_running = hv_runtime_get_running_thread(runtime, thread->capability) == tso->addr;
    return thread->id && !hv_reader_is_in_heap(reader, thread->id) && thread->has_known_state &&
           (is_running || is_state_valid(reader, thread));
}

static bool is_thread_list_valid(const struct hv_runtime *runtime, struct hv_reader *reader,
                                 hv_addr addr)
{
    for (unsigned i = 0; i < MAX_CHECKED_THREADS; i++) {
        if (!hv_reader_is_in_heap(reader, addr))
            return is_list_end(reader, addr);
        struct hv_closure tso;
        if (hv_closure_load(reader, addr, &tso))
            return is_list_link(reader, addr);
        if (tso.info->record.type != HV_TSO)
            return false;
        struct hv_thread thread = hv_thread_decode(reader, &tso);
        if (!is_thread_valid(runtime, reader, &tso, &thread))
            return false;
        addr = thread.next;
    }
    return true;
}

const char *hv_runtime_find_invalid_structure(const struct hv_runtime *runtime,
                                              struct hv_reader *reader)
{
    const struct hv_layout *layout = &runtime->program->layout;
    /* setNumCapabilities can be initializing any other. */
    if (!is_capability_valid(runtime, reader, g_array_index(runtime->capabilities, hv_addr, 0)))
        return "capabilities";
    HV_EACH (const hv_addr, generation, runtime->generations) {
        if (hv_runtime_read_field(runtime, *generation, layout->generation.old_blocks) ||
            !is_list_end(reader, hv_runtime_read_field(runtime, *generation,
                                                       layout->generation.old_threads)))
            return "generations";
        if (!is_thread_list_valid(
                runtime, reader,
                hv_runtime_read_field(runtime, *generation, layout->generation.threads)))
            return "threads";
    }
    return nullptr;
}
