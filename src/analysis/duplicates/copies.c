#include "analysis/duplicates/copies.h"

#include "analysis/common/long_buffers.h"
#include "analysis/duplicates/fingerprint.h"
#include "analysis/graph/graph_array.h"

/* The structures whose cache misses overlap. */
constexpr size_t BATCH_SIZE = 64;

struct structure {
    hv_addr addr;
    uint32_t id;
};

/* A repeated part flags its own parts when the pass reaches it. Any other is added to `pending`:
 * the arrays of equal vectors can differ, for example. */
HV_INLINE void flag_parts(const struct hv_values *values, struct hv_pointer_resolver *resolver,
                          struct structure parent, GArray *pending)
{
    struct hv_closure closure;
    if (hv_closure_load_live(resolver->reader, parent.addr, &closure))
        return;
    struct hv_span fields = hv_value_get_fields(&closure);
    for (uint64_t i = 0; i < fields.count; i++) {
        if (!hv_closure_is_owned(values->live, hv_untag(fields.words[i])))
            continue;
        struct hv_value_child child = hv_values_get_child(values, resolver, fields.words[i]);
        if (!hv_values_get_part_weight(values, parent.id, child))
            continue;
        hv_values_set_flag(values, child.id, HV_VALUE_PART);
        if (!hv_values_has_flag(values, child.id, HV_VALUE_REPEATED))
            g_array_append_vals(pending, &(struct structure){child.addr, child.id}, 1);
    }
}

/* Stores the next repeated structures of the slice, and prefetches them. Returns their number. */
static size_t select_repeated_structures(const struct hv_values *values, struct hv_pass *pass,
                                         struct structure selected[static BATCH_SIZE])
{
    struct hv_slice slice = pass->slice;
    const struct hv_live *live = values->live;
    size_t count = 0;
    uint32_t id;
    for (uint64_t offset;
         count < BATCH_SIZE && hv_slice_next_offset(&slice, live->bits, &id, &offset);) {
        selected[count] = (struct structure){live->heap_start + offset, id};
        count += hv_values_has_flag(values, id, HV_VALUE_REPEATED);
    }
    pass->slice = slice;
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(pass->reader->heap + (selected[i].addr - live->heap_start) + 8);
    return count;
}

static void flag_parts_in_slice(void *data, struct hv_pass pass)
{
    const struct hv_values values = *(const struct hv_values *)data;
    struct hv_pointer_resolver resolver = {pass.reader, values.live};
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(struct structure));
    struct structure selected[BATCH_SIZE] = {};
    for (size_t count; (count = select_repeated_structures(&values, &pass, selected));) {
        for (size_t i = 0; i < count; i++)
            flag_parts(&values, &resolver, selected[i], pending);
        while (pending->len) {
            struct structure parent = g_array_index(pending, struct structure, pending->len - 1);
            g_array_set_size(pending, pending->len - 1);
            flag_parts(&values, &resolver, parent, pending);
        }
    }
}

static struct hv_error *allocate_values(struct hv_values *values, unsigned worker_count)
{
    const struct hv_graph_array arrays[] = {
        {sizeof *values->fingerprints, &values->fingerprints},
        {sizeof *values->weights, &values->weights},
        {sizeof *values->flags, &values->flags},
        {},
    };
    return hv_graph_allocate_arrays(values->live->count, arrays, worker_count, nullptr);
}

static struct hv_error *compute_values(const struct hv_scope *scope, struct hv_copies *copies)
{
    struct hv_program *program = scope->live->program;
    g_autofree struct hv_builtin_table *builtins = hv_builtin_table_new(program);
    g_autoptr(GArray) long_buffers = nullptr;
    HV_TRY(hv_find_long_buffers(scope, builtins, copies->leaves, &long_buffers));
    g_autoptr(GArray) long_ranges = hv_list_long_ranges(long_buffers);
    struct hv_buffer_hasher buffers = {program->source->memory, long_ranges};
    g_autofree struct hv_hash_rule *rules = hv_hash_rules_new(program, builtins, copies->leaves);
    return hv_compute_fingerprints(scope->heap, &(struct hv_hasher){copies->values,
                                                                    copies->leaves,
                                                                    buffers,
                                                                    rules,
                                                                    builtins->count,
                                                                    copies->buffer_leaves,
                                                                    {.live = scope->live}});
}

struct hv_error *hv_copies_new(const struct hv_scope *scope, unsigned classes,
                               struct hv_copies **out)
{
    HV_AUTO(hv_copies) copies = g_new(struct hv_copies, 1);
    *copies = (struct hv_copies){
        {scope->live, scope->filter},
        .buffer_leaves = g_array_new(false, false, sizeof(struct hv_buffer_leaf)),
    };
    struct hv_values *values = &copies->values;
    HV_TRY(allocate_values(values, scope->heap->worker_count));
    HV_TRY(hv_leaf_table_new(scope->live->program, &copies->leaves));
    HV_TRY(compute_values(scope, copies));
    HV_TRY(hv_partitions_new(scope->heap, values, classes, &copies->partitions));
    if (classes & 1 << HV_VALUE_CLASS_STRUCTURE)
        HV_TRY(hv_pass_run(&(struct hv_scope){scope->heap, scope->live}, "finding parts",
                           flag_parts_in_slice, values));
    *out = g_steal_pointer(&copies);
    return nullptr;
}

void hv_copies_free(struct hv_copies *copies)
{
    if (!copies)
        return;
    hv_pages_free(copies->values.fingerprints);
    hv_pages_free(copies->values.weights);
    hv_pages_free(copies->values.flags);
    hv_leaf_table_free(copies->leaves);
    g_array_unref(copies->buffer_leaves);
    hv_partitions_free(copies->partitions);
    g_free(copies);
}
