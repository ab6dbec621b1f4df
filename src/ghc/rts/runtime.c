#include "ghc/rts/runtime.h"

#include "ghc/closure/thread.h"
#include "ghc/rts/blocks.h"
#include "ghc/rts/c_variables.h"
#include "ghc/rts/collection_roots.h"
#include "ghc/rts/forwarding.h"
#include "ghc/rts/globals.h"
#include "ghc/rts/layout_check.h"
#include "ghc/rts/nonmoving_roots.h"
#include "ghc/rts/segments.h"
#include "target/memory_copy.h"

constexpr unsigned MAX_GENERATION_COUNT = 1024;
constexpr uint64_t MAX_SPARK_COUNT = 1 << 28;

struct hv_runtime *hv_runtime_new(struct hv_program *program)
{
    struct hv_runtime *runtime = g_new0(struct hv_runtime, 1);
    runtime->program = program;
    runtime->layout_check = g_new0(struct hv_layout_check, 1);
    runtime->generations = g_array_new(false, false, sizeof(hv_addr));
    runtime->capabilities = g_array_new(false, false, sizeof(hv_addr));
    runtime->c_variables = g_array_new(false, false, sizeof(struct hv_c_variables));
    return runtime;
}

void hv_runtime_free(struct hv_runtime *runtime)
{
    if (!runtime)
        return;
    g_array_unref(runtime->generations);
    g_array_unref(runtime->capabilities);
    g_array_unref(runtime->c_variables);
    g_free(runtime->layout_check);
    g_free(runtime);
}

uint64_t hv_runtime_read_field(const struct hv_runtime *runtime, hv_addr object, unsigned offset)
{
    uint64_t value = 0;
    hv_source_read(runtime->program->source, object + offset, &value, sizeof value);
    return value;
}

static bool is_in_heap(const struct hv_runtime *runtime, hv_addr addr)
{
    return hv_memory_is_in_heap(runtime->program->source->memory, addr);
}

/* A mismatch is transient while the runtime starts, exits or modifies the structure. If it
 * persists, the layout table is wrong for this program. */
static struct hv_error *report_mismatch(struct hv_runtime *runtime, const char *structure_name)
{
    constexpr unsigned MAX_MISMATCH_COUNT = 40;
    return hv_runtime_make_mismatch_error(runtime, structure_name,
                                          ++runtime->mismatch_count >= MAX_MISMATCH_COUNT);
}

/* A collection starts by moving the threads and blocks of each collected generation to its `old_`
 * lists (prepare_collected_gen in rts/sm/GC.c), which are empty again when it ends. */
bool hv_runtime_is_collecting(const struct hv_runtime *runtime)
{
    unsigned offset = runtime->program->layout.generation.old_blocks;
    HV_EACH (const hv_addr, generation, runtime->generations)
        if (hv_runtime_read_field(runtime, *generation, offset))
            return true;
    return hv_runtime_has_old_threads(runtime);
}

bool hv_runtime_has_old_threads(const struct hv_runtime *runtime)
{
    unsigned offset = runtime->program->layout.generation.old_threads;
    HV_EACH (const hv_addr, generation, runtime->generations)
        if (is_in_heap(runtime, hv_runtime_read_field(runtime, *generation, offset)))
            return true;
    return false;
}

/* The offset of a generation's int `mark` (rts/storage/GC.h). It follows three 32-bit counters and,
 * in the threaded runtime, a word-aligned lock; the int `compact` and `old_blocks` follow it. */
static unsigned get_mark_offset(const struct hv_program *program)
{
    return program->source->build.ways & HV_WAY_THREADED
               ? program->layout.generation.old_blocks - 2 * sizeof(int32_t)
               : program->layout.generation.collections + 3 * sizeof(uint32_t);
}

/* Nothing records that compact() in rts/sm/Compact.c has started, and by its end few headers show
 * it. But it starts after the `old_threads` are emptied, and ends before the `old_blocks` are. */
bool hv_runtime_is_compacting(const struct hv_runtime *runtime)
{
    if (!runtime->generations->len)
        return false;
    const struct hv_program *program = runtime->program;
    hv_addr oldest = g_array_index(runtime->generations, hv_addr, runtime->generations->len - 1);
    unsigned compact_offset = get_mark_offset(program) + sizeof(int32_t);
    return (uint32_t)hv_runtime_read_field(runtime, oldest, compact_offset) &&
           hv_runtime_read_field(runtime, oldest, program->layout.generation.old_blocks) &&
           !hv_runtime_has_old_threads(runtime);
}

hv_addr hv_runtime_get_running_thread(const struct hv_runtime *runtime, hv_addr capability)
{
    const struct hv_layout *layout = &runtime->program->layout;
    bool in_haskell =
        (uint8_t)hv_runtime_read_field(runtime, capability, layout->capability.in_haskell);
    return in_haskell ? hv_runtime_read_field(runtime, capability, layout->capability.current_tso)
                      : 0;
}

/* Each has its number first, and points to the next in their array; the oldest, to itself. */
static struct hv_error *find_generations(struct hv_runtime *runtime)
{
    const struct hv_layout *layout = &runtime->program->layout;
    hv_addr generation = hv_blocks_find_first_generation(runtime->program->source);
    for (unsigned number = 0; number < MAX_GENERATION_COUNT; number++) {
        hv_addr next = hv_runtime_read_field(runtime, generation, layout->generation.next);
        if (!next || (uint32_t)hv_runtime_read_field(runtime, generation, 0) != number ||
            (next != generation && next != generation + layout->generation.size))
            break;
        g_array_append_val(runtime->generations, generation);
        if (next == generation)
            return nullptr;
        generation = next;
    }
    g_array_set_size(runtime->generations, 0);
    return report_mismatch(runtime, "generations");
}

/* In an unregisterised build, an info pointer points to data: a code pointer, then the table. */
static struct hv_error *check_tables_next_to_code(struct hv_runtime *runtime, hv_addr tso)
{
    const struct hv_program *program = runtime->program;
    hv_addr info = hv_runtime_read_field(runtime, tso, 0);
    if ((uint32_t)hv_runtime_read_field(runtime, info, program->layout.info_table_bytes) != HV_TSO)
        return nullptr;
    return hv_error_new(HV_UNSUPPORTED,
                        "%s was built by an unregisterised GHC, or one without tables next to "
                        "code, which heapvis cannot read; build it with an ordinary GHC",
                        program->source->name);
}

static struct hv_error *load_thread(struct hv_runtime *runtime, struct hv_reader *reader,
                                    hv_addr addr, struct hv_thread *out)
{
    struct hv_closure tso;
    enum hv_decode_status status = hv_closure_load(reader, addr, &tso);
    if (status == HV_DECODE_MISSING)
        return hv_error_new(HV_TORN, "the memory of a thread at 0x%" PRIx64 " is missing", addr);
    if (status || tso.info->record.type != HV_TSO) {
        HV_TRY(check_tables_next_to_code(runtime, addr));
        return report_mismatch(runtime, "threads");
    }
    *out = hv_thread_decode(reader, &tso);
    return nullptr;
}

/* One thread is enough to validate the layout. A C program that calls Haskell can have none. */
static struct hv_error *check_thread_layout(struct hv_runtime *runtime, struct hv_reader *reader)
{
    HV_EACH (const hv_addr, generation, runtime->generations) {
        hv_addr first = hv_runtime_read_field(runtime, *generation,
                                              runtime->program->layout.generation.threads);
        if (!is_in_heap(runtime, first))
            continue;
        struct hv_thread thread = {};
        HV_TRY(load_thread(runtime, reader, first, &thread));
        HV_EACH (const hv_addr, capability, runtime->capabilities)
            if (*capability == thread.capability)
                return nullptr;
        return report_mismatch(runtime, "threads");
    }
    return nullptr;
}

/* Only the non-moving collector gives a capability an update remembered set
 * (rts/sm/NonMovingMark.c). */
static void detect_collector(struct hv_runtime *runtime)
{
    unsigned offset = runtime->program->layout.capability.remembered_set;
    HV_EACH (const hv_addr, capability, runtime->capabilities)
        if (!runtime->is_nonmoving &&
            is_in_heap(runtime, hv_runtime_read_field(runtime, *capability, offset)))
            runtime->is_nonmoving = true;
}

struct hv_error *hv_runtime_locate(struct hv_runtime *runtime, struct hv_reader *reader)
{
    if (!runtime->generations->len)
        HV_TRY(find_generations(runtime));
    hv_globals_find_capabilities(reader, runtime->capabilities);
    detect_collector(runtime);
    if (!hv_runtime_is_collecting(runtime))
        HV_TRY(check_thread_layout(runtime, reader));
    return runtime->capabilities->len ? nullptr : report_mismatch(runtime, "capabilities");
}

struct hv_error *hv_runtime_check_collector(const struct hv_runtime *runtime)
{
    if (hv_runtime_is_compacting(runtime))
        return hv_error_new(HV_TORN, "its collector is compacting the heap (+RTS -c, or near the "
                                     "limit of +RTS -M)");
    if (!runtime->is_in_collection && hv_runtime_is_collecting(runtime))
        return hv_error_new(HV_TORN, "it is collecting garbage");
    return nullptr;
}

struct hv_error *hv_runtime_read(struct hv_runtime *runtime, struct hv_reader *reader)
{
    struct hv_capture *capture = runtime->program->capture;
    if (runtime->is_in_collection)
        hv_c_variables_read(runtime->program->source, runtime->c_variables);
    capture->epoch = 0;
    HV_EACH (const hv_addr, generation, runtime->generations) {
        runtime->major_collections = (uint32_t)hv_runtime_read_field(
            runtime, *generation, runtime->program->layout.generation.collections);
        capture->epoch += runtime->major_collections;
    }
    runtime->has_threads = false;
    g_array_set_size(capture->roots, 0);
    if (!hv_globals_read_stable_pointers(reader, capture->roots))
        return report_mismatch(runtime, "stable pointers");
    hv_globals_read_retained_cafs(reader, capture->roots);
    return hv_layout_check_run(runtime, reader);
}

static void add_root(struct hv_runtime *runtime, enum hv_root_kind kind, uint64_t pointer,
                     uint64_t number)
{
    struct hv_root root = {kind, hv_untag(pointer), number};
    g_array_append_val(runtime->program->capture->roots, root);
}

static int compare_root_numbers(const void *left, const void *right)
{
    return HV_COMPARE(((const struct hv_root *)left)->number,
                      ((const struct hv_root *)right)->number);
}

/* A list with more cells than fit in the heap is cyclic. */
static bool is_list_cyclic(const struct hv_reader *reader, uint64_t cell_count)
{
    return cell_count > reader->heap_bytes / 48;
}

/* Appends the TSOs of the generations' lists, and stops after more than `max_count`. */
static struct hv_error *list_threads(struct hv_runtime *runtime, struct hv_reader *reader,
                                     uint64_t max_count, GArray *addresses)
{
    HV_EACH (const hv_addr, generation, runtime->generations) {
        hv_addr addr = hv_runtime_read_field(runtime, *generation,
                                             runtime->program->layout.generation.threads);
        for (struct hv_thread thread = {}; is_in_heap(runtime, addr) && addresses->len <= max_count;
             addr = thread.next) {
            if (is_list_cyclic(reader, addresses->len + 1))
                return report_mismatch(runtime, "threads");
            HV_TRY(load_thread(runtime, reader, addr, &thread));
            g_array_append_val(addresses, addr);
        }
    }
    return nullptr;
}

/* An unreachable blocked thread is a root too: the collector wakes it with an exception. */
struct hv_error *hv_runtime_add_threads(struct hv_runtime *runtime, struct hv_reader *reader,
                                        uint64_t max_count)
{
    if (runtime->has_threads || (runtime->is_nonmoving && !runtime->program->capture->groups->len))
        return nullptr;
    g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(hv_addr));
    if (runtime->is_in_collection)
        hv_collection_list_threads(runtime, reader, addresses);
    else
        HV_TRY(list_threads(runtime, reader, max_count, addresses));
    if (addresses->len > max_count)
        return nullptr;
    GArray *roots = runtime->program->capture->roots;
    unsigned first = roots->len;
    HV_EACH (const hv_addr, addr, addresses) {
        struct hv_thread thread = {};
        HV_TRY(load_thread(runtime, reader, *addr, &thread));
        if (!thread.finished)
            add_root(runtime, HV_ROOT_THREAD, *addr, thread.id);
    }
    if (runtime->is_nonmoving)
        hv_nonmoving_add_threads(reader);
    qsort(&g_array_index(roots, struct hv_root, first), roots->len - first, sizeof(struct hv_root),
          compare_root_numbers);
    runtime->has_threads = true;
    return nullptr;
}

static struct hv_error *add_weak_list(struct hv_runtime *runtime, struct hv_reader *reader,
                                      hv_addr addr)
{
    struct hv_closure weak;
    for (uint64_t count = 0; addr; addr = hv_untag(hv_closure_get_payload(&weak)[HV_WEAK_LINK])) {
        if (is_list_cyclic(reader, ++count) || hv_closure_load(reader, hv_untag(addr), &weak) ||
            !hv_weak_is_well_formed(&weak))
            return report_mismatch(runtime, "weak pointers");
        if (weak.info->record.type == HV_WEAK)
            add_root(runtime, HV_ROOT_WEAK, addr, 0);
    }
    return nullptr;
}

static struct hv_error *add_weak_pointers(struct hv_runtime *runtime, struct hv_reader *reader)
{
    const struct hv_layout *layout = &runtime->program->layout;
    if (runtime->is_in_collection) {
        g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(hv_addr));
        hv_collection_list_weak_pointers(runtime, reader, addresses);
        HV_EACH (const hv_addr, addr, addresses)
            add_root(runtime, HV_ROOT_WEAK, *addr, 0);
        return nullptr;
    }
    HV_EACH (const hv_addr, generation, runtime->generations)
        HV_TRY(add_weak_list(
            runtime, reader,
            hv_runtime_read_field(runtime, *generation, layout->generation.weak_pointers)));
    HV_EACH (const hv_addr, capability, runtime->capabilities)
        HV_TRY(add_weak_list(
            runtime, reader,
            hv_runtime_read_field(runtime, *capability, layout->capability.weak_pointers)));
    return nullptr;
}

/* The collector drops a spark once it has been evaluated (pruneSparkQueue in rts/Sparks.c). */
static struct hv_error *add_sparks(struct hv_runtime *runtime, struct hv_reader *reader,
                                   hv_addr pool)
{
    enum { SIZE = 0, TOP = 16, BOTTOM = 24 }; /* rts/WSDeque.h */
    uint64_t size = hv_runtime_read_field(runtime, pool, SIZE);
    int64_t top = (int64_t)hv_runtime_read_field(runtime, pool, TOP);
    int64_t bottom = (int64_t)hv_runtime_read_field(runtime, pool, BOTTOM);
    if (!size || size & (size - 1) || size > MAX_SPARK_COUNT || top < 0 ||
        (bottom > top && (uint64_t)(bottom - top) > size))
        return report_mismatch(runtime, "sparks");
    hv_addr elements =
        hv_runtime_read_field(runtime, pool, runtime->program->layout.spark_elements);
    for (uint64_t pointer; top < bottom; top++) {
        if (!hv_memory_read_word(runtime->program->source->memory,
                                 elements + 8 * (top & (size - 1)), &pointer))
            return report_mismatch(runtime, "sparks");
        struct hv_closure spark;
        hv_addr addr = hv_forwarding_resolve(reader, hv_untag(pointer));
        if (!hv_closure_load(reader, addr, &spark) && spark.info->class == HV_CLASS_THUNK)
            add_root(runtime, HV_ROOT_SPARK, addr, 0);
    }
    return nullptr;
}

static struct hv_error *add_capability_roots(struct hv_runtime *runtime, struct hv_reader *reader,
                                             hv_addr capability)
{
    const struct hv_layout *layout = &runtime->program->layout;
    if (layout->capability.sparks)
        HV_TRY(add_sparks(runtime, reader,
                          hv_runtime_read_field(runtime, capability, layout->capability.sparks)));
    hv_addr inbox = layout->capability.inbox
                        ? hv_runtime_read_field(runtime, capability, layout->capability.inbox)
                        : 0;
    if (is_in_heap(runtime, inbox))
        add_root(runtime, HV_ROOT_RUNTIME, inbox, 0);

    hv_addr pinned = hv_runtime_read_field(runtime, capability, layout->capability.pinned_block);
    const struct hv_block_group *filling =
        pinned ? hv_block_groups_find(runtime->program->capture->groups,
                                      hv_runtime_read_field(runtime, pinned, 0))
               : nullptr;
    if (filling)
        ((struct hv_block_group *)filling)->flags |= HV_BLOCK_FILLING;
    return nullptr;
}

/* Sets BF_MARKED as prepare_collected_gen in rts/sm/GC.c will, under +RTS -c or near +RTS -M. */
static void flag_marked_groups(const struct hv_runtime *runtime)
{
    unsigned oldest_index = runtime->generations->len - 1;
    hv_addr oldest = g_array_index(runtime->generations, hv_addr, oldest_index);
    if (!(uint32_t)hv_runtime_read_field(runtime, oldest, get_mark_offset(runtime->program)))
        return;
    HV_EACH (struct hv_block_group, group, runtime->program->capture->groups)
        if (group->generation == oldest_index &&
            !(group->flags & (HV_BLOCK_LARGE | HV_BLOCK_COMPACT)))
            group->flags |= HV_BLOCK_MARKED;
}

/* By default, the non-moving collector of 8.10 evaluates no selector thunk (mark_closure in
 * rts/sm/NonMovingMark.c), just as the compacting collector evaluates none in a marked block. */
static void flag_marked_segments(const struct hv_program *program)
{
    if (program->source->build.version >= 900)
        return;
    HV_EACH (struct hv_block_group, group, program->capture->groups)
        if (hv_block_group_is_segment(group))
            group->flags |= HV_BLOCK_MARKED;
}

struct hv_error *hv_runtime_add_remaining_roots(struct hv_runtime *runtime,
                                                struct hv_reader *reader)
{
    HV_TRY(hv_runtime_add_threads(runtime, reader, UINT64_MAX));
    HV_TRY(add_weak_pointers(runtime, reader));
    HV_EACH (const hv_addr, capability, runtime->capabilities)
        HV_TRY(add_capability_roots(runtime, reader, *capability));
    if (runtime->is_nonmoving) {
        hv_nonmoving_add_weak_pointers(reader);
        flag_marked_segments(runtime->program);
    } else {
        flag_marked_groups(runtime);
    }
    runtime->mismatch_count = 0;
    return nullptr;
}
