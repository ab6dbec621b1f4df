#include "analysis/holders/holders.h"

#include "analysis/common/label.h"
#include "analysis/graph/heap_index.h"
#include "analysis/holders/assignment.h"
#include "analysis/selector/parser.h"
#include "ghc/closure/variable.h"
#include "ghc/containers/container.h"
#include "heap/memory/usage.h"

#include <stdckdint.h>

/** The most variables, boxes and wrappers between a holder and its container. */
static constexpr unsigned MAX_WRAPPER_COUNT = 8;
/** Counting reads about one closure for each n bytes of a holder, plus the minimum for each value.
 *  Containers that share a spine would otherwise take quadratic time. */
static constexpr uint64_t BYTES_PER_READ = 4;
static constexpr uint64_t MIN_READ_COUNT = 64;

/* Sizes */

static void add_kind(struct hv_holders *holders, uint32_t index, const char *key, uint64_t bytes)
{
    char *stored_key = g_string_chunk_insert_const(holders->strings, key);
    size_t key_bytes = GPOINTER_TO_SIZE(g_hash_table_lookup(holders->bytes_by_key, key));
    g_hash_table_insert(holders->bytes_by_key, stored_key, GSIZE_TO_POINTER(key_bytes + bytes));

    struct hv_holder *holder = &holders->holders[index];
    holder->own_bytes += bytes;
    struct hv_holder_kind_size kind = {stored_key, bytes};
    for (unsigned i = 0; i < HV_HOLDER_KIND_COUNT; i++) {
        struct hv_holder_kind_size displaced = holder->kinds[i];
        if (kind.bytes > displaced.bytes) {
            holder->kinds[i] = kind;
            kind = displaced;
        }
    }
}

static void add_closures(struct hv_holders *holders, const struct hv_assignment *assignment)
{
    g_autoptr(GArray) entries = hv_counter_table_sum(assignment->sizes, 1);
    HV_EACH (struct hv_counter_entry, entry, entries) {
        uint32_t kind = entry->second - 1;
        add_kind(holders, entry->first,
                 kind == HV_NO_KIND ? "unknown" : assignment->kinds->kinds[kind].key,
                 entry->counter.bytes);
        holders->closure_count += entry->counter.count;
    }
}

static struct hv_error *add_process_memory(struct hv_holders *holders, const struct hv_scope *scope,
                                           const uint16_t *holder_ids)
{
    const struct hv_memory_usage *usage;
    HV_TRY(hv_heap_get_memory_usage(scope->heap, &usage));
    if (scope->live->is_full_heap)
        holders->memory = usage->totals;
    g_autofree uint64_t *foreign_bytes = g_new0(uint64_t, holders->count);
    HV_EACH (struct hv_foreign_allocation, allocation, usage->allocations) {
        uint32_t id = hv_live_get_heap_id(scope->live, allocation->owner);
        if (id != HV_NO_ID)
            foreign_bytes[holder_ids[id]] += allocation->size_bytes;
    }
    for (uint32_t i = 1; i < holders->count; i++)
        if (foreign_bytes[i])
            add_kind(holders, i, "C allocations", foreign_bytes[i]);
    return nullptr;
}

static void sum_subtrees(struct hv_holders *holders)
{
    for (uint32_t i = holders->count; i-- > 0;) {
        struct hv_holder *holder = &holders->holders[i];
        holder->bytes += holder->own_bytes;
        if (i)
            holders->holders[holder->parent].bytes += holder->bytes;
    }
}

/* Entries */

enum value_match { VALUE_IS_CONTAINER, VALUE_IS_OTHER, VALUE_IS_UNEVALUATED };

static enum value_match match_value(const struct hv_container_reader *reader, hv_addr pointer,
                                    struct hv_container *out)
{
    for (unsigned i = 0; i < MAX_WRAPPER_COUNT; i++) {
        if (hv_container_match(reader, pointer, out))
            return VALUE_IS_CONTAINER;
        struct hv_closure value;
        if (hv_closure_load_value(reader->reader, hv_untag(pointer), &value) != HV_DECODE_OK ||
            value.info->class == HV_CLASS_THUNK)
            return VALUE_IS_UNEVALUATED;
        if (hv_info_is_variable(value.info) || hv_info_is_variable_box(value.info))
            pointer = hv_variable_get_contents(&value);
        else if (!g_strcmp0(value.info->name, "Just") && value.info->record.ptrs == 1)
            pointer = hv_closure_get_payload(&value)[0];
        else
            break;
    }
    return VALUE_IS_OTHER;
}

static void add_entries(struct hv_reader *reader, struct hv_holder *holder, hv_addr pointer)
{
    uint64_t read_count = holder->bytes / BYTES_PER_READ;
    if (holder->entry_count == HV_NO_NUMBER || (uint64_t)holder->entry_count > read_count)
        read_count = 0;
    struct hv_container_reader container_reader = {reader, read_count + MIN_READ_COUNT};
    struct hv_container container;
    enum value_match match = match_value(&container_reader, pointer, &container);
    if (match == VALUE_IS_CONTAINER)
        holder->container = hv_string_intern(container.name);
    if (match == VALUE_IS_OTHER || holder->entry_count == HV_NO_NUMBER)
        return;
    struct hv_container_result result = {.status = HV_CONTAINER_UNEVALUATED};
    if (match == VALUE_IS_CONTAINER)
        result = hv_container_count(&container_reader, &container);
    if (result.status != HV_CONTAINER_COMPLETE ||
        ckd_add(&holder->entry_count, holder->entry_count, result.entry_count))
        holder->entry_count = HV_NO_NUMBER;
}

static void count_entries(struct hv_holders *holders, const struct hv_assignment *assignment,
                          struct hv_reader *reader)
{
    for (uint32_t i = 0; i < holders->count; i++)
        if (holders->holders[i].instance_count > HV_MAX_HOLDER_VALUE_COUNT)
            holders->holders[i].entry_count = HV_NO_NUMBER;
    HV_EACH (struct hv_holder_value, value, assignment->values)
        add_entries(reader, &holders->holders[value->holder], value->pointer);
    for (uint32_t i = 0; i < holders->count; i++)
        if (!holders->holders[i].container)
            holders->holders[i].entry_count = HV_NO_NUMBER;
}

static void mark_unique_steps(struct hv_holders *holders)
{
    g_autoptr(GHashTable) first_by_step = g_hash_table_new(nullptr, nullptr);
    for (struct hv_holder *holder = holders->holders + 1;
         holder < holders->holders + holders->count; holder++) {
        struct hv_holder *first = g_hash_table_lookup(first_by_step, holder->step);
        holder->is_step_unique = !first;
        if (first)
            first->is_step_unique = false;
        else
            g_hash_table_insert(first_by_step, (char *)holder->step, holder);
    }
}

struct hv_error *hv_holders_from_scope(const struct hv_scope *scope, uint16_t **holder_ids,
                                       struct hv_holders **out)
{
    HV_AUTO(hv_holders) holders = g_new(struct hv_holders, 1);
    *holders = (struct hv_holders){
        .undecoded_count = scope->live->undecoded,
        .capture_time_us = scope->live->program->source->capture_time_us,
        .bytes_by_key = g_hash_table_new(g_str_hash, g_str_equal),
        .strings = g_string_chunk_new(4096),
    };
    HV_AUTO(hv_assignment) assignment = nullptr;
    HV_TRY(hv_assignment_new(scope, holders->strings, &assignment));
    holders->count = assignment->holders->len;
    holders->holders = g_array_steal(assignment->holders, nullptr);
    add_closures(holders, assignment);
    HV_TRY(add_process_memory(holders, scope, assignment->holder_ids));
    sum_subtrees(holders);
    count_entries(holders, assignment, hv_index_get_reader(scope));
    mark_unique_steps(holders);
    if (holder_ids)
        *holder_ids = g_steal_pointer(&assignment->holder_ids);
    *out = g_steal_pointer(&holders);
    return nullptr;
}

struct hv_error *hv_holders_new(struct hv_heap *heap, const struct hv_holders_options *options,
                                struct hv_holders **out)
{
    HV_AUTO(hv_scope) scope = nullptr;
    HV_TRY(hv_scope_open(heap, HV_OPTIONS_READ(hv_holders_options, options).roots, nullptr, false,
                         &scope));
    return hv_holders_from_scope(scope, nullptr, out);
}

void hv_holders_free(struct hv_holders *holders)
{
    if (!holders)
        return;
    g_free(holders->holders);
    g_hash_table_unref(holders->bytes_by_key);
    g_string_chunk_free(holders->strings);
    g_free(holders);
}

/* Names */

static bool identifies_holder(const struct hv_holder *holder)
{
    return holder->is_step_unique && holder->instance_count == 1 && holder->constructor &&
           !hv_module_is_library(holder->constructor) && !g_ascii_isdigit(*holder->field);
}

static char *format_steps(const struct hv_holders *holders, uint32_t index, bool is_complete)
{
    GString *text = g_string_new(holders->holders[index].step);
    for (const struct hv_holder *holder = &holders->holders[index];
         holder->parent && (is_complete || !identifies_holder(holder));) {
        holder = &holders->holders[holder->parent];
        g_string_prepend(g_string_prepend(text, " → "), holder->step);
    }
    return g_string_free(text, false);
}

char *hv_holder_format_path(const struct hv_holders *holders, uint32_t index)
{
    return format_steps(holders, index, true);
}

char *hv_holder_format_name(const struct hv_holders *holders, uint32_t index)
{
    return format_steps(holders, index, false);
}

char *hv_holder_format_located_name(const struct hv_holders *holders, uint32_t index)
{
    g_autofree char *name = hv_holder_format_name(holders, index);
    return g_strjoin(" ", name, holders->holders[index].location, nullptr);
}

/* Rows */

static void clear_row(void *data)
{
    struct hv_holder_row *row = data;
    g_free(row->name);
    g_hash_table_unref(row->bytes_by_key);
}

static void add_kinds_to_row(struct hv_holder_row *row, const struct hv_holder *holder)
{
    for (unsigned i = 0; i < HV_HOLDER_KIND_COUNT && holder->kinds[i].key; i++) {
        char *key = (char *)hv_string_intern(holder->kinds[i].key);
        size_t bytes = GPOINTER_TO_SIZE(g_hash_table_lookup(row->bytes_by_key, key));
        g_hash_table_insert(row->bytes_by_key, key,
                            GSIZE_TO_POINTER(bytes + holder->kinds[i].bytes));
    }
}

static int compare_rows(const void *left, const void *right)
{
    const struct hv_holder_row *a = left, *b = right;
    return a->bytes != b->bytes ? HV_COMPARE(b->bytes, a->bytes) : strcmp(a->name, b->name);
}

/* Returns for each holder the index of the holder whose row includes it. */
static uint32_t *find_row_holders(const struct hv_holders *holders)
{
    uint32_t *row_holders = g_new0(uint32_t, holders->count);
    for (uint32_t i = 1; i < holders->count; i++) {
        uint32_t parent = holders->holders[i].parent;
        bool is_in_entries =
            parent && (holders->holders[i].instance_count > 1 ||
                       holders->holders[parent].container || row_holders[parent] != parent);
        row_holders[i] = is_in_entries ? row_holders[parent] : i;
    }
    return row_holders;
}

GArray *hv_holders_make_rows(const struct hv_holders *holders)
{
    g_autofree uint32_t *row_holders = find_row_holders(holders);
    g_autofree uint64_t *bytes = g_new0(uint64_t, holders->count);
    for (uint32_t i = 1; i < holders->count; i++)
        bytes[row_holders[i]] += holders->holders[i].own_bytes;

    GArray *rows = g_array_sized_new(false, false, sizeof(struct hv_holder_row), holders->count);
    g_array_set_clear_func(rows, clear_row);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree struct hv_holder_row **rows_by_holder =
        g_new0(struct hv_holder_row *, holders->count);
    for (uint32_t i = 1; i < holders->count; i++) {
        if (!bytes[i])
            continue;
        const struct hv_holder *holder = &holders->holders[i];
        g_autofree char *name = hv_holder_format_name(holders, i);
        struct hv_holder_row *row = g_hash_table_lookup(by_name, name);
        if (!row) {
            struct hv_holder_row new_row = {g_steal_pointer(&name), .kind = holder->kind,
                                            holder->step, g_hash_table_new(nullptr, nullptr)};
            g_array_append_val(rows, new_row);
            row = &g_array_index(rows, struct hv_holder_row, rows->len - 1);
            g_hash_table_insert(by_name, row->name, row); /* The array has its final capacity. */
        }
        rows_by_holder[i] = row;
        row->bytes += bytes[i];
        if (row->entry_count == HV_NO_NUMBER || holder->entry_count == HV_NO_NUMBER ||
            ckd_add(&row->entry_count, row->entry_count, holder->entry_count))
            row->entry_count = HV_NO_NUMBER;
    }
    for (uint32_t i = 1; i < holders->count; i++)
        if (rows_by_holder[row_holders[i]])
            add_kinds_to_row(rows_by_holder[row_holders[i]], &holders->holders[i]);
    g_array_sort(rows, compare_rows);
    return rows;
}
