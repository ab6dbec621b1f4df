#include "ghc/rts/running_threads.h"

#include "ghc/closure/thread.h"
#include "ghc/rts/capability.h"
#include "ghc/rts/foreign_calls.h"
#include "target/process/process.h"

constexpr unsigned MAX_STEP_COUNT = 20;
constexpr int64_t STEP_TIMEOUT_MICROSECONDS = 5000; /* In one stop. */
constexpr uint64_t MAX_UNFRAMED_WORDS = 64;         /* On top of a stack. */
constexpr size_t NEARBY_WORDS = 24; /* Below Sp and Hp, and spilled to the C stack. */

static hv_addr get_stack_start(const struct hv_closure *stack)
{
    return stack->addr + 8 * ((uint64_t)stack->info->payload_offset + 2);
}

static hv_addr get_stack_end(const struct hv_closure *stack)
{
    return stack->addr + 8 * stack->size_words;
}

static struct hv_frame_cursor get_frames_from(struct hv_reader *reader,
                                              const struct hv_closure *stack, hv_addr top)
{
    struct hv_span span = {stack->words + (top - stack->addr) / 8,
                           (get_stack_end(stack) - top) / 8};
    return hv_frame_cursor_from_span(reader, top, span);
}

struct hv_frame_cursor hv_running_thread_get_frames(struct hv_reader *reader,
                                                    const struct hv_running_thread *running)
{
    return get_frames_from(reader, &running->stack, running->top);
}

/* Whether valid frames extend from `top` exactly to the one that ends the chunk. */
static bool is_valid_stack_top(struct hv_reader *reader, const struct hv_closure *stack,
                               hv_addr top)
{
    struct hv_frame_cursor cursor = get_frames_from(reader, stack, top);
    enum hv_type last = HV_INVALID_OBJECT;
    for (struct hv_frame frame; hv_frame_cursor_next(&cursor, &frame);
         hv_frame_cursor_skip_repeats(&cursor, &frame))
        last = frame.info->record.type;
    return !cursor.status && (last == HV_STOP_FRAME || last == HV_UNDERFLOW_FRAME);
}

static bool try_sp(struct hv_reader *reader, const struct hv_cpu *cpu, hv_addr sp,
                   struct hv_running_thread *running)
{
    const struct hv_closure *stack = &running->stack;
    if (sp % 8 || sp < get_stack_start(stack) || sp >= get_stack_end(stack))
        return false;
    hv_addr limit = MIN(get_stack_end(stack), sp + 8 * MAX_UNFRAMED_WORDS);
    for (hv_addr top = sp; top < limit; top += 8) {
        if (is_valid_stack_top(reader, stack, top)) {
            running->cpu = cpu;
            running->sp = sp;
            running->top = top;
            return true;
        }
    }
    return false;
}

/* The table of the code at whose entry a thread is stopped, or nullptr. Code can resemble a table,
 * so the info pointer must also be in the frame that is returned to, or the closure that is
 * entered. Only a static function is called with neither, and its table has more fields to
 * validate. */
static const struct hv_info *find_entry_info(struct hv_reader *reader, const struct hv_cpu *cpu)
{
    struct hv_source *source = reader->program->source;
    hv_addr pc = hv_cpu_get_register(cpu, HV_REGISTER_PC);
    hv_addr sp = hv_cpu_get_register(cpu, HV_REGISTER_STG_SP);
    hv_addr node = hv_untag(hv_cpu_get_register(cpu, HV_REGISTER_STG_R1));
    const struct hv_info *info = hv_reader_get_info(reader, pc, node, 0);
    if (!info || info->record.type == HV_FUN_STATIC)
        return info && !info->record.nptrs && info->record.tag - 1 < 6 ? info : nullptr;
    uint64_t stored_info = 0;
    source->methods->read(source, info->class == HV_CLASS_FRAME ? sp : node, &stored_info,
                          sizeof stored_info);
    return stored_info == pc ? info : nullptr;
}

/* C code, the interpreter included, keeps the stack pointer in any register or on its own stack.
 * There, a call from Haskell saves it before it reserves space that can contain stale values. */
static bool search_c_state(struct hv_reader *reader, const struct hv_cpu *cpu, hv_addr stg_base,
                           struct hv_running_thread *running)
{
    struct hv_register_values saved = hv_cpu_get_registers(cpu, HV_REGISTERS_CALLEE_SAVED);
    g_autoptr(GArray) words = g_array_new(false, false, sizeof(uint64_t));
    bool is_in_foreign_call = hv_foreign_call_read_stack(reader->program->source, cpu, words);
    if (is_in_foreign_call &&
        (try_sp(reader, cpu, hv_cpu_get_register(cpu, HV_REGISTER_STG_SP), running) ||
         try_sp(reader, cpu, hv_cpu_find_saved_stg_sp(cpu, words, stg_base), running)))
        return true;
    if (!is_in_foreign_call)
        g_array_prepend_vals(words, saved.values, saved.count);
    for (size_t i = 0; i < words->len; i++)
        if (try_sp(reader, cpu,
                   g_array_index(words, uint64_t, is_in_foreign_call ? words->len - 1 - i : i),
                   running))
            return true;
    return false;
}

static bool has_blocked_owner(const struct hv_source *source)
{
    return hv_source_has_capability(source, HV_CAP_LIVE_TARGET) &&
           source->process->blocked_threads->len;
}

struct pointer_check {
    struct hv_reader *reader;
    bool is_valid;
};

static void check_pointers(void *data, enum hv_pointer_kind, const uint64_t *slots, size_t count,
                           const struct hv_info *)
{
    struct pointer_check *check = data;
    struct hv_closure closure;
    for (size_t i = 0; i < count; i++)
        check->is_valid &= !hv_closure_load(check->reader, hv_untag(slots[i]), &closure);
}

/* Whether the frames from `top` on point only to closures. */
static bool are_pointers_valid(struct hv_reader *reader, const struct hv_closure *stack,
                               hv_addr top)
{
    g_autofree uint64_t *words = g_memdup2(stack->words, stack->size_words * sizeof *words);
    struct hv_closure copy = *stack;
    copy.words = words;
    ((uint64_t *)hv_closure_get_payload(&copy))[1] = top;
    struct pointer_check check = {reader, true};
    return !hv_closure_visit_pointers(reader, &copy, check_pointers, &check) && check.is_valid;
}

/* The registers of a thread that is left blocked in an unsafe foreign call cannot be read. The
 * longest run of valid frames contains its live ones, and can start with some that it has popped.
 */
static bool search_stack_chunk(struct hv_reader *reader, struct hv_running_thread *running)
{
    const struct hv_closure *stack = &running->stack;
    for (hv_addr top = get_stack_start(stack); top < get_stack_end(stack); top += 8) {
        if (is_valid_stack_top(reader, stack, top) && are_pointers_valid(reader, stack, top)) {
            running->sp = running->top = top;
            running->is_blocked = true;
            return true;
        }
    }
    return false;
}

/* The value of the base register in a thread that runs Haskell code on `capability`. */
static hv_addr get_stg_base(const struct hv_program *program, hv_addr capability)
{
    return capability + program->layout.capability.registers;
}

bool hv_running_thread_find(const struct hv_runtime *runtime, struct hv_reader *reader,
                            hv_addr capability, struct hv_running_thread *out)
{
    struct hv_closure tso;
    *out = (struct hv_running_thread){};
    if (hv_closure_load(reader, hv_untag(hv_runtime_get_running_thread(runtime, capability)),
                        &tso) ||
        tso.info->record.type != HV_TSO)
        return false;
    struct hv_thread thread = hv_thread_decode(reader, &tso);
    out->thread_id = thread.id;
    if (hv_closure_load(reader, thread.stack, &out->stack) ||
        out->stack.info->record.type != HV_STACK)
        return false;

    const GArray *cpus = reader->program->source->cpus;
    hv_addr stg_base = get_stg_base(reader->program, capability);
    HV_EACH (const struct hv_cpu, cpu, cpus) {
        if (hv_cpu_get_register(cpu, HV_REGISTER_STG_BASE) == stg_base &&
            try_sp(reader, cpu, hv_cpu_get_register(cpu, HV_REGISTER_STG_SP), out)) {
            out->at_safepoint = out->top == out->sp && find_entry_info(reader, cpu);
            return true;
        }
    }
    HV_EACH (const struct hv_cpu, cpu, cpus)
        if (search_c_state(reader, cpu, stg_base, out))
            return true;
    if (has_blocked_owner(reader->program->source))
        return search_stack_chunk(reader, out);
    /* The thread is entering or leaving Haskell code, so the saved stack pointer is valid. */
    return try_sp(reader, nullptr, hv_closure_get_payload(&out->stack)[1], out) &&
           out->top == out->sp;
}

/* A thread that has blocked or released its capability since it was resumed is left running. */
static bool is_running_owner(void *runtime, int tid, const struct hv_cpu *call)
{
    return !call && hv_is_capability_owner(runtime, tid);
}

struct hv_error *hv_running_threads_advance_to_safepoint(struct hv_runtime *runtime,
                                                         unsigned *step_count)
{
    struct hv_source *source = runtime->program->source;
    HV_AUTO(hv_reader) reader = hv_reader_new(runtime->program);
    int64_t deadline = g_get_monotonic_time() + STEP_TIMEOUT_MICROSECONDS;
    g_autoptr(GArray) tids = g_array_new(false, false, sizeof(int));
    for (; *step_count < MAX_STEP_COUNT && !hv_runtime_is_collecting(runtime); ++*step_count) {
        g_array_set_size(tids, 0);
        HV_EACH (const struct hv_cpu, cpu, source->cpus)
            if (!hv_cpu_is_in_system_call(cpu) && !find_entry_info(reader, cpu))
                g_array_append_val(tids, cpu->tid);
        if (!tids->len || source->process->is_group_stopped)
            break;
        if (g_get_monotonic_time() > deadline)
            return hv_error_new(HV_TORN, "a thread did not reach a function entry");
        HV_EACH (const int, tid, tids)
            HV_TRY(hv_process_step_thread(source->process, *tid, is_running_owner, runtime));
    }
    return nullptr;
}

static bool is_at_entry(struct hv_reader *reader, hv_addr capability)
{
    HV_EACH (const struct hv_cpu, cpu, reader->program->source->cpus)
        if (hv_cpu_get_register(cpu, HV_REGISTER_STG_BASE) ==
                get_stg_base(reader->program, capability) &&
            find_entry_info(reader, cpu))
            return true;
    return false;
}

bool hv_running_threads_are_at_safepoints(const struct hv_runtime *runtime)
{
    HV_AUTO(hv_reader) reader = hv_reader_new(runtime->program);
    HV_EACH (const hv_addr, capability, runtime->capabilities)
        if (hv_runtime_get_running_thread(runtime, *capability) &&
            !is_at_entry(reader, *capability))
            return false;
    return true;
}

static void add_candidates(struct hv_reader *reader, const struct hv_running_thread *running,
                           const uint64_t *words, size_t count, GArray *candidates)
{
    for (size_t i = 0; i < count; i++) {
        struct hv_root root = {HV_ROOT_REGISTER, hv_untag(words[i]), running->thread_id};
        if (hv_memory_find_region(reader->program->source->memory, root.addr))
            g_array_append_val(candidates, root);
    }
}

static void add_memory_candidates(struct hv_reader *reader, const struct hv_running_thread *running,
                                  hv_addr start, size_t count, GArray *candidates)
{
    struct hv_source *source = reader->program->source;
    g_autofree uint64_t *words = g_new0(uint64_t, count);
    source->methods->read(source, start, words, count * sizeof *words);
    add_candidates(reader, running, words, count, candidates);
}

static void add_registers(struct hv_reader *reader, const struct hv_running_thread *running,
                          GArray *candidates)
{
    const struct hv_cpu *cpu = running->cpu;
    if (running->at_safepoint) {
        struct hv_register_values arguments = hv_cpu_get_registers(cpu, HV_REGISTERS_STG_ARGUMENTS);
        const struct hv_info *entry = find_entry_info(reader, cpu);
        size_t count = entry->class == HV_CLASS_FRAME
                           ? arguments.count
                           : MIN(1 + entry->record.bitmap.size_words, arguments.count);
        size_t first = entry->record.type == HV_FUN_STATIC; /* R1 need not be set for one. */
        add_candidates(reader, running, arguments.values + first, count - first, candidates);
        /* The code that is about to run retains its CAFs. */
        add_candidates(reader, running, &(uint64_t){entry->record.srt}, 1, candidates);
        return;
    }
    struct hv_register_values general = hv_cpu_get_registers(cpu, HV_REGISTERS_STG_GENERAL);
    add_candidates(reader, running, general.values, general.count, candidates);
    const uint64_t nearby_bytes = 8 * NEARBY_WORDS;
    add_memory_candidates(reader, running, running->sp - nearby_bytes,
                          2 * NEARBY_WORDS + (running->top - running->sp) / 8, candidates);
    add_memory_candidates(reader, running,
                          hv_cpu_get_register(cpu, HV_REGISTER_STG_HP) + 8 - nearby_bytes,
                          NEARBY_WORDS, candidates);
    add_memory_candidates(reader, running, hv_cpu_get_register(cpu, HV_REGISTER_C_SP), NEARBY_WORDS,
                          candidates);
}

/* Haskell code spills its live registers to either stack before it calls C. */
static void add_spilled_words(struct hv_reader *reader, const struct hv_running_thread *running,
                              GArray *candidates)
{
    add_memory_candidates(reader, running, running->sp - 8 * NEARBY_WORDS, NEARBY_WORDS,
                          candidates);
    HV_EACH (const struct hv_blocked_thread, thread,
             reader->program->source->process->blocked_threads)
        add_memory_candidates(reader, running, thread->stack_pointer, 2 * NEARBY_WORDS, candidates);
}

struct hv_error *hv_running_threads_record_roots(const struct hv_runtime *runtime,
                                                 struct hv_reader *reader, GArray *candidates)
{
    HV_EACH (const hv_addr, capability, runtime->capabilities) {
        struct hv_running_thread running;
        if (!hv_runtime_get_running_thread(runtime, *capability))
            continue;
        if (!hv_running_thread_find(runtime, reader, *capability, &running))
            return hv_error_new(HV_TORN, "the stack of a running thread is incomplete");
        ((uint64_t *)hv_closure_get_payload(&running.stack))[1] = running.top;
        if (running.cpu)
            add_registers(reader, &running, candidates);
        else if (running.is_blocked)
            add_spilled_words(reader, &running, candidates);
    }
    return nullptr;
}
