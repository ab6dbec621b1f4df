#include "analysis/graph/record_fields.h"

#include "analysis/graph/merge_rules.h"
#include "ghc/closure/variable.h"
#include "ghc/containers/container.h"
#include "ghc/types/layouts.h"

/** The fields of a larger constructor are not kept apart, as naming them takes quadratic time. */
static constexpr uint32_t MAX_RECORD_POINTER_COUNT = 1024;

enum transfer_mark : uint32_t {
    MARK_FROM_INDIRECTION = HV_FIELD_MARK_TRANSFER,
    MARK_FROM_BOX,
    MARK_FROM_VARIABLE,
};

bool hv_info_has_fields(const struct hv_info *info)
{
    return info->class == HV_CLASS_CONSTRUCTOR && info->module && *info->module;
}

const char *hv_info_get_field_name(const struct hv_info *info, uint32_t pointer_index)
{
    if (!hv_info_has_fields(info))
        return nullptr;
    const struct hv_constructor_layout *layout = hv_info_get_layout(info);
    if (layout)
        return hv_constructor_layout_get_pointer_label(layout, pointer_index);
    g_autofree char *position = g_strdup_printf("%" PRIu32, pointer_index + 1);
    return hv_string_intern(position);
}

static bool is_record(const struct hv_info *info)
{
    if (!hv_info_has_fields(info) || !info->record.ptrs ||
        info->record.ptrs > MAX_RECORD_POINTER_COUNT)
        return false;
    const struct hv_constructor_layout *layout = hv_info_get_layout(info);
    bool has_labels = layout && layout->field_count && layout->fields[0].label;
    return (has_labels || info->record.ptrs > 1) && !hv_info_is_container(info) &&
           !hv_key_is_container_node(info->key);
}

static int compare_names(const void *left, const void *right)
{
    return g_strcmp0(*(const char *const *)left, *(const char *const *)right);
}

/* Sorted, because the order of the info tables differs between runs. */
static GPtrArray *collect_names(const struct hv_program *program)
{
    g_autoptr(GHashTable) distinct = g_hash_table_new(nullptr, nullptr);
    g_hash_table_add(distinct, nullptr);
    for (uint32_t index = 0; index < program->infos->len; index++) {
        const struct hv_info *info = program->infos->pdata[index];
        for (uint32_t i = is_record(info) ? info->record.ptrs : 0; i-- > 0;)
            g_hash_table_add(distinct, (char *)hv_info_get_field_name(info, i));
    }
    GPtrArray *names = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, distinct);
    for (void *name; g_hash_table_iter_next(&iterator, &name, nullptr);)
        g_ptr_array_add(names, name);
    g_ptr_array_sort(names, compare_names);
    g_ptr_array_set_size(names, (int)MIN(names->len, HV_MAX_FIELD_ID + 1));
    return names;
}

static uint32_t *create_record_marks(const GPtrArray *names, const struct hv_info *info)
{
    uint32_t *marks = g_new0(uint32_t, info->record.ptrs);
    for (uint32_t i = 0; i < info->record.ptrs; i++) {
        const char *name = hv_info_get_field_name(info, i);
        void **found = bsearch(&name, names->pdata, names->len, sizeof name, compare_names);
        if (name && found)
            marks[i] = (uint32_t)(found - names->pdata) | HV_FIELD_MARK_PARENT |
                       (g_ascii_isdigit(*name) ? 0 : HV_FIELD_MARK_LABEL);
    }
    return marks;
}

static uint32_t *create_transfer_marks(const struct hv_info *info, uint32_t pointer_index,
                                       enum transfer_mark mark)
{
    if (!info->size_words || pointer_index >= info->record.ptrs)
        return nullptr;
    uint32_t *marks = g_new0(uint32_t, info->record.ptrs);
    marks[pointer_index] = mark;
    return marks;
}

static struct hv_info_fields classify_info(const GPtrArray *names, const struct hv_info *info)
{
    if (hv_info_is_variable(info))
        return (struct hv_info_fields){
            create_transfer_marks(info, hv_variable_get_contents_index(info), MARK_FROM_VARIABLE),
            true};
    if (hv_info_is_variable_box(info))
        return (struct hv_info_fields){create_transfer_marks(info, 0, MARK_FROM_BOX), true};
    if (info->record.type == HV_IND || info->record.type == HV_BLACKHOLE)
        return (struct hv_info_fields){create_transfer_marks(info, 0, MARK_FROM_INDIRECTION)};
    return (struct hv_info_fields){is_record(info) ? create_record_marks(names, info) : nullptr};
}

struct hv_error *hv_record_fields_new(struct hv_program *program, struct hv_record_fields **out)
{
    HV_TRY(hv_program_load_all_layouts(program));
    struct hv_record_fields *fields = g_new(struct hv_record_fields, 1);
    *fields = (struct hv_record_fields){collect_names(program), program->infos->len,
                                        g_new0(struct hv_info_fields, program->infos->len)};
    for (uint32_t index = 0; index < fields->info_count; index++)
        fields->by_info[index] = classify_info(fields->names, program->infos->pdata[index]);
    *out = fields;
    return nullptr;
}

void hv_record_fields_free(struct hv_record_fields *fields)
{
    if (!fields)
        return;
    for (uint32_t index = 0; index < fields->info_count; index++)
        g_free(fields->by_info[index].marks);
    g_free(fields->by_info);
    g_ptr_array_unref(fields->names);
    g_free(fields);
}

/** The node `target` gets the mark of the node `source`. Both are tree indices. */
struct transfer {
    uint32_t source, target;
    uint32_t mark; /**< Used while the transfers are applied. */
};

/** Arrays of `struct transfer`, which are applied after the pass, when the records have marked
 *  their children. A child of a variable or a box needs none, as its group is below its parent's.
 */
struct hv_mark_transfers {
    GArray *from_wrappers;  /**< From indirections and boxes. */
    GArray *from_variables; /**< From primitive variables. */
};

/** The mark of a primitive variable whose parent is its box. It names no field. */
static constexpr uint32_t MARK_BOXED = HV_FIELD_MARK_PARENT;

void hv_field_marker_init(struct hv_field_marker *marker, const struct hv_record_fields *fields,
                          const struct hv_scope *scope, const struct hv_tree *tree, uint32_t *marks)
{
    unsigned worker_count = scope->heap->worker_count;
    struct hv_mark_transfers *transfers = g_new(struct hv_mark_transfers, worker_count);
    for (unsigned i = 0; i < worker_count; i++)
        transfers[i] =
            (struct hv_mark_transfers){g_array_new(false, false, sizeof(struct transfer)),
                                       g_array_new(false, false, sizeof(struct transfer))};
    *marker = (struct hv_field_marker){fields, scope->live, tree, marks, transfers, worker_count};
}

/** Records that the node `source` refers to the node `target` through the field `mark`. */
static void mark_node(const struct hv_field_marker *marker, uint32_t source, uint32_t target,
                      uint32_t mark)
{
    uint32_t *slot = &marker->marks[target];
    if (G_LIKELY(marker->tree->parents[target] == source && mark & HV_FIELD_MARK_PARENT)) {
        __atomic_store_n(slot, mark, __ATOMIC_RELAXED); /* No other worker has a larger mark. */
    } else if (mark & HV_FIELD_MARK_LABEL) {
        mark &= ~HV_FIELD_MARK_PARENT;
        for (uint32_t old = __atomic_load_n(slot, __ATOMIC_RELAXED); old < mark;)
            if (__atomic_compare_exchange_n(slot, &old, mark, true, __ATOMIC_RELAXED,
                                            __ATOMIC_RELAXED))
                break;
    }
}

void hv_field_marker_add_edge(const struct hv_field_marker *marker, unsigned worker,
                              uint32_t source, uint32_t target, uint32_t mark)
{
    const struct hv_mark_transfers *transfers = &marker->transfers[worker];
    if (G_LIKELY(!(mark & HV_FIELD_MARK_TRANSFER)))
        mark_node(marker, source, target, mark);
    else if (mark == MARK_FROM_INDIRECTION || marker->tree->parents[target] != source)
        g_array_append_vals(mark == MARK_FROM_VARIABLE ? transfers->from_variables
                                                       : transfers->from_wrappers,
                            &(struct transfer){source, target}, 1);
    else if (mark == MARK_FROM_BOX)
        mark_node(marker, source, target, MARK_BOXED);
}

void hv_field_batch_flush(struct hv_field_batch *batch)
{
    const struct hv_field_marker *marker = batch->marker;
    const struct hv_tree tree = *marker->tree;
    const struct hv_field_edge *edges = batch->edges;
    uint32_t targets[HV_FIELD_BATCH_CAPACITY]; /* Ids, and then tree indices. */
    for (unsigned i = 0; i < batch->count; i++) {
        targets[i] = hv_live_get_heap_id(marker->live, edges[i].pointer);
        __builtin_prefetch(&tree.indices[targets[i] == HV_NO_ID ? 0 : targets[i]]);
    }
    for (unsigned i = 0; i < batch->count; i++) {
        targets[i] = targets[i] == HV_NO_ID ? 0 : hv_tree_get_index(&tree, targets[i]);
        __builtin_prefetch(&tree.parents[targets[i]]);
        __builtin_prefetch(&marker->marks[targets[i]]);
    }
    for (unsigned i = 0; i < batch->count; i++)
        if (targets[i])
            hv_field_marker_add_edge(marker, batch->worker, edges[i].source, targets[i],
                                     edges[i].mark);
    batch->count = 0;
}

static int compare_transfers(const void *left, const void *right)
{
    return HV_COMPARE(((const struct transfer *)left)->source,
                      ((const struct transfer *)right)->source);
}

/* Parents first, so that a mark follows a chain such as an indirection to a box. */
static void transfer_from_wrappers(const struct hv_field_marker *marker, GArray *transfers)
{
    g_array_sort(transfers, compare_transfers);
    HV_EACH (struct transfer, transfer, transfers)
        mark_node(marker, transfer->source, transfer->target, marker->marks[transfer->source]);
}

/* All marks are read before any is written, so the order of `transfers` has no effect. */
static void transfer_from_variables(const struct hv_field_marker *marker, GArray *transfers)
{
    HV_EACH (struct transfer, transfer, transfers) {
        transfer->mark = marker->marks[transfer->source];
        if (transfer->mark == MARK_BOXED)
            transfer->mark = marker->marks[marker->tree->parents[transfer->source]];
    }
    HV_EACH (struct transfer, transfer, transfers)
        mark_node(marker, transfer->source, transfer->target, transfer->mark);
}

void hv_field_marker_finish(struct hv_field_marker *marker)
{
    g_autofree struct hv_mark_transfers *transfers = g_steal_pointer(&marker->transfers);
    g_autoptr(GArray) from_wrappers = transfers[0].from_wrappers;
    g_autoptr(GArray) from_variables = transfers[0].from_variables;
    for (unsigned i = 1; i < marker->worker_count; i++) {
        g_autoptr(GArray) wrappers = transfers[i].from_wrappers;
        g_autoptr(GArray) variables = transfers[i].from_variables;
        g_array_append_vals(from_wrappers, wrappers->data, wrappers->len);
        g_array_append_vals(from_variables, variables->data, variables->len);
    }
    transfer_from_wrappers(marker, from_wrappers);
    transfer_from_variables(marker, from_variables);
}
