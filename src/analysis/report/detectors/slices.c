/* Detects sparsely used memory: buffers that small slices retain, and pinned blocks. */
#include "analysis/report/detectors/holder.h"

#include "analysis/common/buffers.h"
#include "analysis/common/children.h"
#include "base/page_allocator.h"

/* A buffer or block is sparse if at most 1/n of it is in use. */
static constexpr uint64_t SPARSE_DIVISOR = 4;
static constexpr uint64_t MIN_BUFFER_BYTES = 256;

struct scan {
    const struct hv_live *live;
    const struct hv_kinds *kinds;
    enum hv_builtin
        *slice_builtins;  /* By kind: HV_BUILTIN_NONE unless it is a ByteString or Text. */
    uint64_t *used_bytes; /* By buffer id: the total length of its slices. */
    uint64_t *sliced;     /* The set of sliced buffers, and of the closures that box them. */
    uint64_t *shared;     /* The subset that closures other than slices refer to. */
    struct hv_counter_table *counters;
};

enum { COUNTER_SLICES, COUNTER_BUFFERS, COUNTER_COUNT };

static enum hv_builtin get_slice_builtin(const struct scan *scan, const struct hv_closure *closure)
{
    uint32_t kind = hv_kinds_lookup(scan->kinds, closure);
    return kind == HV_NO_KIND ? HV_BUILTIN_NONE : scan->slice_builtins[kind];
}

/* Returns the id of the buffer that `closure` is a slice of, or HV_NO_ID. */
static uint32_t find_buffer_id(const struct scan *scan, struct hv_reader *reader,
                               const struct hv_closure *closure, struct hv_buffer *out)
{
    enum hv_builtin builtin = get_slice_builtin(scan, closure);
    return builtin && hv_buffer_decode(reader, closure, builtin, out) &&
                   out->array_bytes >= MIN_BUFFER_BYTES
               ? hv_live_get_id(scan->live, out->array)
               : HV_NO_ID;
}

static void sum_slice_lengths(void *data, struct hv_pass pass)
{
    struct scan *scan = data;
    uint32_t id;
    for (struct hv_closure closure; hv_pass_next(&pass, &id, &closure);) {
        struct hv_buffer slice;
        uint32_t buffer = find_buffer_id(scan, pass.reader, &closure, &slice);
        if (buffer == HV_NO_ID)
            continue;
        __atomic_fetch_add(&scan->used_bytes[buffer], slice.size_bytes, __ATOMIC_RELAXED);
        hv_set_add(scan->sliced, buffer);
        uint32_t box = hv_live_get_id(scan->live, hv_untag(hv_closure_get_payload(&closure)[0]));
        if (box != HV_NO_ID)
            hv_set_add(scan->sliced, box);
    }
}

static void mark_shared(void *data, enum hv_pointer_kind pointer_kind, const uint64_t *slots,
                        size_t count, const struct hv_info *)
{
    struct scan *scan = data;
    for (size_t i = 0; hv_pointer_is_data(pointer_kind) && i < count; i++) {
        uint32_t id = hv_live_get_heap_id(scan->live, slots[i]);
        if (id != HV_NO_ID && hv_set_has(scan->sliced, id))
            hv_set_add(scan->shared, id);
    }
}

/* The part of a buffer that a Handle or a record with an unpacked ByteString uses is unknown. */
static void mark_other_references(void *data, struct hv_pass pass)
{
    struct scan *scan = data;
    uint32_t id;
    for (struct hv_closure closure; hv_pass_next(&pass, &id, &closure);)
        if (!get_slice_builtin(scan, &closure) && !hv_set_has(scan->sliced, id))
            hv_closure_visit_pointers(pass.reader, &closure, mark_shared, scan);
}

static void mark_shared_children(void *data, struct hv_pass pass)
{
    uint32_t id;
    for (struct hv_closure closure; hv_pass_next(&pass, &id, &closure);)
        hv_closure_visit_pointers(pass.reader, &closure, mark_shared, data);
}

static bool is_wasted(const struct scan *scan, uint32_t buffer, uint64_t size_bytes)
{
    return !hv_set_has(scan->shared, buffer) &&
           scan->used_bytes[buffer] <= size_bytes / SPARSE_DIVISOR;
}

static void count_wasted_buffers(void *data, struct hv_pass pass)
{
    struct scan *scan = data;
    struct hv_counter_table *counters = &scan->counters[pass.worker];
    uint32_t id;
    for (struct hv_closure closure; hv_pass_next(&pass, &id, &closure);) {
        struct hv_buffer slice;
        uint32_t buffer = find_buffer_id(scan, pass.reader, &closure, &slice);
        if (buffer != HV_NO_ID && is_wasted(scan, buffer, slice.array_bytes))
            hv_counter_merge(
                hv_counter_table_get(counters, COUNTER_SLICES, 0),
                (struct hv_counter){1, slice.size_bytes, slice.array_bytes, closure.addr});
        else if (closure.info->class == HV_CLASS_BYTES && hv_set_has(scan->sliced, id) &&
                 is_wasted(scan, id, hv_byte_array_get_length(&closure)))
            hv_counter_add(hv_counter_table_get(counters, COUNTER_BUFFERS, 0), closure.addr,
                           closure.size_words * 8);
    }
}

static struct hv_error *run_scan(const struct hv_scope *scope, struct scan *scan)
{
    const char *stage = "measuring slices";
    HV_TRY(hv_pass_run(scope, stage, sum_slice_lengths, scan));
    HV_TRY(hv_pass_run(scope, stage, mark_other_references, scan));
    struct hv_scope shared_scope = {scope->heap, scope->live, .filter = scan->shared};
    HV_TRY(hv_pass_run(&shared_scope, stage, mark_shared_children, scan));
    return hv_pass_run(scope, stage, count_wasted_buffers, scan);
}

/* Returns an upper bound on the total size of the byte arrays that are long enough to be wasted. */
static uint64_t estimate_buffer_bytes(const struct hv_detector_context *context)
{
    uint64_t size_bytes = 0;
    HV_EACH (const struct hv_kind_count, part, context->groups->parts) {
        const struct hv_dominator_group *group = &context->groups->groups[part->group];
        if (hv_spanning_tree_get_class(context->tree, part->kind) == HV_CLASS_BYTES &&
            hv_detector_get_retained_bytes(context, group->example.addr) >= MIN_BUFFER_BYTES)
            size_bytes += group->bytes;
    }
    return size_bytes;
}

/* Returns nullptr if the heap has no slices. */
static enum hv_builtin *classify_slice_kinds(const struct hv_kinds *kinds)
{
    g_autofree enum hv_builtin *slice_builtins = g_new0(enum hv_builtin, kinds->count);
    uint64_t slice_count = 0;
    for (uint32_t i = 0; i < kinds->count; i++) {
        enum hv_builtin builtin = hv_builtin_classify(kinds->kinds[i].info);
        if (hv_builtin_is_slice(builtin)) {
            slice_builtins[i] = builtin;
            slice_count += kinds->kinds[i].heap.count;
        }
    }
    return slice_count ? g_steal_pointer(&slice_builtins) : nullptr;
}

static void report_slices(struct hv_detector_context *context, struct hv_counter slices,
                          struct hv_counter buffers)
{
    struct hv_suspect *suspect =
        hv_detector_add_suspect(context, "slices", slices.example, slices.count, buffers.bytes);
    suspect->summary = hv_detector_format(
        context, "%s %s of %s in all %s %s in %s %s",
        hv_detector_format_count(context, slices.count), slices.count == 1 ? "slice" : "slices",
        hv_detector_format_bytes(context, slices.bytes), slices.count == 1 ? "holds" : "hold",
        hv_detector_format_bytes(context, buffers.bytes),
        hv_detector_format_count(context, buffers.count),
        buffers.count == 1 ? "buffer" : "buffers");
    suspect->advice = hv_detector_format(
        context,
        "take, drop, split and the like share their argument's whole buffer. Pass each slice "
        "through %s.copy before it is stored.",
        g_str_has_prefix(suspect->key, "Data.Text.") ? "Data.Text" : "Data.ByteString");
}

struct hv_error *hv_detect_slices(struct hv_detector_context *context, bool *explained)
{
    const struct hv_scope *scope = context->tree->scope;
    const struct hv_kinds *kinds = context->tree->kinds;
    g_autofree enum hv_builtin *slice_builtins = classify_slice_kinds(kinds);
    if (!slice_builtins || estimate_buffer_bytes(context) < context->min_bytes)
        return nullptr;
    size_t size_bytes = scope->live->count * sizeof(uint64_t);
    HV_AUTO_PAGES uint64_t *used_bytes = hv_pages_new(size_bytes, HV_PAGES_SPARSE);
    if (!used_bytes)
        return hv_pages_make_error(size_bytes, "measuring slices");
    g_autofree uint64_t *sliced = hv_set_new(scope->live);
    g_autofree uint64_t *shared = hv_set_new(scope->live);
    unsigned worker_count = scope->heap->worker_count;
    struct scan scan = {
        scope->live,
        kinds,
        slice_builtins,
        used_bytes,
        sliced,
        shared,
        hv_counter_table_new(worker_count, COUNTER_COUNT),
    };
    struct hv_error *error = run_scan(scope, &scan);
    struct hv_counter sums[COUNTER_COUNT] = {};
    g_autoptr(GArray) entries = hv_counter_table_finish(scan.counters, worker_count);
    HV_EACH (struct hv_counter_entry, entry, entries)
        sums[entry->first] = entry->counter;
    if (error || !sums[COUNTER_SLICES].count || sums[COUNTER_BUFFERS].bytes < context->min_bytes)
        return error;
    report_slices(context, sums[COUNTER_SLICES], sums[COUNTER_BUFFERS]);
    explained[hv_detector_find_group(context, sums[COUNTER_BUFFERS].example)] = true;
    return nullptr;
}

/* Counts the live closures in one block. Stops as soon as the block is not sparse. */
static struct hv_counter count_live_in_block(const struct hv_spanning_tree *spanning, hv_addr start)
{
    const struct hv_live *live = spanning->scope->live;
    struct hv_pass pass = {.reader = spanning->reader,
                           .slice = hv_live_get_range(live, start, start + HV_BLOCK_BYTES)};
    struct hv_counter live_closures = {};
    struct hv_closure closure;
    for (uint32_t id; live_closures.bytes <= HV_BLOCK_BYTES / SPARSE_DIVISOR &&
                      hv_pass_next(&pass, &id, &closure);)
        hv_counter_add(&live_closures, closure.addr, closure.size_words * 8);
    return live_closures;
}

void hv_detect_pinned_blocks(struct hv_detector_context *context)
{
    g_autoptr(GArray) examples = g_array_new(false, false, sizeof(hv_addr));
    struct hv_counter survivors = {};
    HV_EACH (struct hv_block_group, group, context->tree->scope->live->program->capture->groups) {
        if (!(group->flags & HV_BLOCK_PINNED) || group->block_count != 1)
            continue;
        struct hv_counter live_closures = count_live_in_block(context->tree, group->start);
        if (live_closures.count && live_closures.bytes <= HV_BLOCK_BYTES / SPARSE_DIVISOR) {
            hv_counter_merge(&survivors, live_closures);
            g_array_append_val(examples, live_closures.example);
        }
    }
    uint64_t bytes = (uint64_t)examples->len * HV_BLOCK_BYTES;
    if (!bytes || bytes < context->min_bytes)
        return;
    /* The first and last blocks are the most likely to contain unrelated arrays. */
    hv_addr example = g_array_index(examples, hv_addr, examples->len / 2);
    struct hv_suspect *suspect =
        hv_detector_add_suspect(context, "pinned", example, survivors.count, bytes);
    suspect->summary =
        hv_detector_format(context, "%s small pinned arrays of %s in all hold %s of blocks",
                           hv_detector_format_count(context, survivors.count),
                           hv_detector_format_bytes(context, survivors.bytes),
                           hv_detector_format_bytes(context, bytes));
    suspect->advice =
        "A pinned array never moves, so one that is alive keeps its whole block. Keep "
        "small, long-lived bytes in a ShortByteString or a Text, which are not pinned.";
}
