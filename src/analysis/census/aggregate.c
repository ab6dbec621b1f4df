#include "analysis/census/aggregate.h"

#include "analysis/common/build_advice.h"
#include "analysis/common/children.h"
#include "analysis/graph/heap_index.h"
#include "analysis/selector/parser.h"
#include "base/text_format.h"
#include "ghc/rts/segments.h"
#include "heap/memory/block_usage.h"
#include "heap/memory/usage.h"

#include <stdatomic.h>

struct hv_aggregation {
    struct hv_scope *scope;
    enum hv_census_by by;
    bool thunks, examples, is_filtered;
    const struct hv_kinds *kinds; /**< For HV_BY_CHILDREN. */
    const GArray *allocations;    /**< For the option `foreign`, if the source records them. */

    /** One table for each worker, keyed by info table and by a second word that depends on `by`.
     *  Workers hold `lock` for reading; summing the tables holds it for writing. */
    struct hv_counter_table *counters;
    GRWLock lock;
    GMutex turnstile; /**< Workers lock it between slices, which prevents writer starvation. */
    atomic_uint done_count, total_count;
    atomic_bool finished;
};

struct hv_error *hv_aggregation_new(struct hv_heap *heap, const struct hv_census_options *options,
                                    struct hv_aggregation **out)
{
    if ((unsigned)options->by > HV_BY_CHILDREN)
        return hv_error_new(HV_USAGE, "invalid census option `by`: %u", (unsigned)options->by);
    HV_AUTO(hv_scope) scope = nullptr;
    HV_TRY(hv_scope_open(heap, options->roots, options->where, options->statics, &scope));
    const struct hv_kinds *kinds = nullptr;
    if (options->by == HV_BY_CHILDREN)
        kinds = hv_index_get_kinds(scope, options->thunks);
    const GArray *allocations = nullptr;
    if (options->foreign && hv_heap_records_foreign_allocations(heap))
        HV_TRY(hv_heap_get_foreign_allocations(heap, &allocations));

    struct hv_aggregation *aggregation = g_new0(struct hv_aggregation, 1);
    aggregation->by =
        options->thunks && options->by == HV_BY_CONSTRUCTOR ? HV_BY_INFO : options->by;
    aggregation->thunks = options->thunks;
    aggregation->examples = options->examples || options->thunks;
    aggregation->is_filtered =
        (options->roots && *options->roots) || options->where || options->thunks;
    aggregation->kinds = kinds;
    aggregation->allocations = allocations;
    aggregation->counters =
        hv_counter_table_new(heap->worker_count, 2 * (size_t)heap->program->infos->len);
    aggregation->total_count = scope->statics ? scope->live->count : scope->live->heap_count;
    aggregation->scope = g_steal_pointer(&scope);
    g_rw_lock_init(&aggregation->lock);
    g_mutex_init(&aggregation->turnstile);
    *out = aggregation;
    return nullptr;
}

void hv_aggregation_free(struct hv_aggregation *aggregation)
{
    if (!aggregation)
        return;
    hv_counter_table_free(aggregation->counters, aggregation->scope->heap->worker_count);
    hv_scope_close(aggregation->scope);
    g_rw_lock_clear(&aggregation->lock);
    g_mutex_clear(&aggregation->turnstile);
    g_free(aggregation);
}

HV_INLINE void count_closure(struct hv_counter_table *counters, const struct hv_closure *closure,
                             uint64_t detail)
{
    hv_counter_add(hv_counter_table_get(counters, closure->info->index, detail), closure->addr,
                   8 * closure->size_words);
}

static unsigned get_generation(const struct hv_program *program, hv_addr addr)
{
    const struct hv_block_group *group = hv_block_groups_find(program->capture->groups, addr);
    return group ? group->generation : HV_NO_GENERATION;
}

static void count_by_generation(struct hv_counter_table *counters, struct hv_pass pass)
{
    hv_addr block = 0;
    uint64_t generation = HV_NO_GENERATION;
    struct hv_closure closure;
    for (uint32_t id; hv_pass_next(&pass, &id, &closure);) {
        if (closure.addr / HV_BLOCK_BYTES != block) {
            block = closure.addr / HV_BLOCK_BYTES;
            generation = 2 * get_generation(pass.reader->program, closure.addr) +
                         hv_reader_is_in_heap(pass.reader, closure.addr);
        }
        count_closure(counters, &closure, generation);
    }
}

static void count_by_site(struct hv_counter_table *counters, struct hv_pass pass)
{
    struct hv_closure closure;
    for (uint32_t id; hv_pass_next(&pass, &id, &closure);)
        hv_site_count_closure(counters, pass.reader, &closure);
}

static void count_by_children(const struct hv_aggregation *aggregation,
                              struct hv_counter_table *counters, struct hv_pass pass)
{
    struct hv_pointer_resolver resolver = {pass.reader, aggregation->scope->live};
    struct hv_child_signature signature = {&resolver, aggregation->kinds};
    struct hv_closure closure;
    for (uint32_t id; hv_pass_next(&pass, &id, &closure);)
        if (!aggregation->thunks || closure.info->class == HV_CLASS_THUNK)
            count_closure(counters, &closure, hv_child_signature_read(&signature, &closure));
}

static void count_slice(void *data, struct hv_pass pass)
{
    struct hv_aggregation *aggregation = data;
    struct hv_counter_table *counters = &aggregation->counters[pass.worker];
    g_mutex_lock(&aggregation->turnstile);
    g_rw_lock_reader_lock(&aggregation->lock);
    g_mutex_unlock(&aggregation->turnstile);
    if (aggregation->by == HV_BY_CHILDREN)
        count_by_children(aggregation, counters, pass);
    else if (aggregation->by == HV_BY_GENERATION)
        count_by_generation(counters, pass);
    else
        count_by_site(counters, pass);
    aggregation->done_count += pass.slice.end_id - pass.slice.next_id;
    g_rw_lock_reader_unlock(&aggregation->lock);
}

static void copy_site_counts(struct hv_aggregation *aggregation)
{
    g_rw_lock_writer_lock(&aggregation->lock);
    HV_EACH (const struct hv_counter_entry, entry, aggregation->scope->live->sites)
        if (aggregation->scope->statics || !hv_site_is_static(entry))
            *hv_counter_table_get(aggregation->counters, entry->first, entry->second) =
                entry->counter;
    g_rw_lock_writer_unlock(&aggregation->lock);
}

struct hv_error *hv_aggregation_run(struct hv_aggregation *aggregation)
{
    if (!aggregation->scope->filter && aggregation->by != HV_BY_CHILDREN &&
        aggregation->by != HV_BY_GENERATION)
        copy_site_counts(aggregation);
    else
        HV_TRY(hv_pass_run(aggregation->scope, "counting", count_slice, aggregation));
    aggregation->finished = true;
    return nullptr;
}

double hv_aggregation_get_progress(struct hv_aggregation *aggregation)
{
    if (!aggregation)
        return 0;
    return aggregation->finished ? 1 : aggregation->done_count / MAX(1.0, aggregation->total_count);
}

static GArray *sum_counters(struct hv_aggregation *aggregation)
{
    HV_LOCK(&aggregation->turnstile);
    g_rw_lock_writer_lock(&aggregation->lock);
    GArray *entries =
        hv_counter_table_sum(aggregation->counters, aggregation->scope->heap->worker_count);
    g_rw_lock_writer_unlock(&aggregation->lock);
    return entries;
}

/* Strips the version and hash, which change between builds, from a unit id. No component of a
 * package name is numeric. */
static char *parse_package_name(const char *unit)
{
    for (const char *dash = strchr(unit, '-'); dash; dash = strchr(dash + 1, '-'))
        if (strspn(dash + 1, "0123456789.") == strcspn(dash + 1, "-"))
            return g_strndup(unit, dash - unit);
    return g_strdup(unit);
}

static char *format_owner_key(struct hv_program *program, const struct hv_closure *closure,
                              bool package)
{
    const struct hv_info *info = closure->info;
    const char *owner = package ? info->package : info->module;
    const struct hv_origin *origin = owner ? nullptr : hv_closure_find_origin(program, closure);
    if (origin && (hv_info_is_compiled(info) || origin->source == HV_ORIGIN_COST_CENTRE))
        owner = package ? origin->package : origin->module;
    if (!owner || !*owner)
        return g_strdup(hv_info_is_compiled(info) ? "(unknown)" : "(runtime)");
    g_autofree char *name = package ? parse_package_name(owner) : g_strdup(owner);
    return g_strconcat(origin && origin->source == HV_ORIGIN_NEAR_SYMBOL ? "near " : "", name,
                       nullptr);
}

static char *format_generation_key(struct hv_reader *reader, hv_addr addr)
{
    unsigned generation = get_generation(reader->program, addr);
    if (generation == HV_NO_GENERATION)
        return g_strdup(hv_reader_is_in_heap(reader, addr) ? "(unknown)" : "static");
    return g_strdup_printf("generation %u", generation);
}

/* Returns the key of all closures that share a counter with `closure`. */
static char *format_row_key(const struct hv_aggregation *aggregation,
                            struct hv_pointer_resolver *resolver, const struct hv_closure *closure)
{
    struct hv_program *program = resolver->reader->program;
    switch (aggregation->by) {
    case HV_BY_TYPE:
        return g_strdup(hv_type_get_name(closure->info->record.type));
    case HV_BY_MODULE:
    case HV_BY_PACKAGE:
        return format_owner_key(program, closure, aggregation->by == HV_BY_PACKAGE);
    case HV_BY_SOURCE: {
        char *location = hv_origin_format_location(hv_closure_find_origin(program, closure));
        return location ? location : g_strdup("(unknown)");
    }
    case HV_BY_GENERATION:
        return format_generation_key(resolver->reader, closure->addr);
    case HV_BY_CHILDREN: {
        struct hv_child_signature signature = {resolver, aggregation->kinds};
        hv_child_signature_read(&signature, closure);
        return hv_child_signature_format(&signature);
    }
    default:
        return hv_info_format_key(closure->info, hv_closure_find_origin(program, closure),
                                  aggregation->by == HV_BY_INFO);
    }
}

struct row {
    char *key;
    struct hv_counter counter;
};

static void free_row(void *row)
{
    g_free(((struct row *)row)->key);
    g_free(row);
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
    return a->counter.bytes != b->counter.bytes ? HV_COMPARE(b->counter.bytes, a->counter.bytes)
                                                : strcmp(a->key, b->key);
}

struct rows {
    GPtrArray *items;
    struct hv_counter total;
    uint64_t unlocated_count; /**< Closures without a source location, which a rebuild could add. */
};

static void collect_rows(struct hv_aggregation *aggregation, struct hv_pointer_resolver *resolver,
                         struct rows *rows)
{
    struct hv_reader *reader = resolver->reader;
    g_autoptr(GHashTable) by_key = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) entries = sum_counters(aggregation);
    HV_EACH (struct hv_counter_entry, entry, entries) {
        struct hv_closure closure;
        if (hv_closure_load(reader, entry->counter.example, &closure) != HV_DECODE_OK ||
            (aggregation->thunks && closure.info->class != HV_CLASS_THUNK))
            continue;
        g_autofree char *key = format_row_key(aggregation, resolver, &closure);
        struct row *row = g_hash_table_lookup(by_key, key);
        if (!row) {
            row = g_new0(struct row, 1);
            row->key = g_steal_pointer(&key);
            g_hash_table_insert(by_key, row->key, row);
            g_ptr_array_add(rows->items, row);
        }
        hv_counter_merge(&row->counter, entry->counter);
        hv_counter_merge(&rows->total, entry->counter);
        if (aggregation->thunks || aggregation->by == HV_BY_SOURCE) {
            const struct hv_origin *origin = hv_closure_find_origin(reader->program, &closure);
            bool is_located = origin && (origin->file || origin->source == HV_ORIGIN_IPE);
            rows->unlocated_count += is_located ? 0 : entry->counter.count;
        }
    }
    g_ptr_array_sort(rows->items, compare_rows);
}

static void add_overhead(const struct hv_scope *scope, struct hv_table *table)
{
    const struct hv_live *live = scope->live;
    int64_t overhead = hv_live_compute_block_overhead(live);
    hv_table_add_field(table, (struct hv_column){"block_overhead", HV_VALUE_BYTES, .detail = true},
                       (union hv_value){.number = overhead});
    int64_t compact_bytes = (int64_t)hv_live_measure_compact_unused(live);
    hv_table_add_field(table, (struct hv_column){"compact_unused", HV_VALUE_BYTES, .detail = true},
                       (union hv_value){.number = compact_bytes});
    g_autofree char *compact_size = hv_format_bytes(compact_bytes);
    if (compact_bytes)
        hv_table_add_note(table, "They keep another %s of compact regions alive.", compact_size);
    overhead -= compact_bytes;
    g_autofree char *size = hv_format_bytes(ABS(overhead));
    /* The non-moving collector counts whole slots too, so its figure is not known. */
    if (overhead && !hv_segments_count_size_classes(live->program->capture->groups))
        hv_table_add_note(table, "The runtime counts %s %s, since it counts pinned blocks whole%s",
                          size, overhead > 0 ? "more" : "less",
                          overhead > 0 ? " (see --blocks)." : ", and only once they are full.");
}

static bool is_in_scope(const struct hv_scope *scope, hv_addr addr)
{
    uint32_t id = hv_live_get_id(scope->live, addr);
    return id != HV_NO_ID && (!scope->filter || hv_set_has(scope->filter, id));
}

static void add_foreign_bytes(const struct hv_aggregation *aggregation, struct hv_table *table)
{
    uint64_t size_bytes = 0;
    HV_EACH (const struct hv_foreign_allocation, allocation, aggregation->allocations)
        if (is_in_scope(aggregation->scope, allocation->owner) ||
            is_in_scope(aggregation->scope, allocation->referrer))
            size_bytes += allocation->size_bytes;
    hv_table_add_number(table, "foreign_bytes", HV_VALUE_BYTES, (int64_t)size_bytes);
}

static void add_advice(const struct hv_aggregation *aggregation, const struct rows *rows,
                       struct hv_table *table)
{
    const struct hv_program *program = aggregation->scope->live->program;
    g_autofree char *count = hv_format_count((int64_t)rows->unlocated_count);
    if (!rows->total.count && aggregation->thunks)
        hv_table_add_note(table, "There are no thunks.");
    else if (!rows->total.count)
        hv_scope_report_empty(aggregation->scope, table);
    else if (rows->unlocated_count > rows->total.count / 2)
        hv_table_add_note(table, "%s of these have no known line. %s", count,
                          aggregation->thunks ? hv_get_build_advice_for_code(program)
                                              : hv_get_build_advice_for_data(program));
}

static void add_row(const struct hv_aggregation *aggregation, struct hv_pointer_resolver *resolver,
                    const struct row *row, struct hv_table *table)
{
    if (!aggregation->examples) {
        HV_TABLE_ROW(table, {.number = row->counter.count}, {.number = row->counter.bytes},
                     {.number = row->counter.max}, {row->key});
        return;
    }
    const struct hv_origin *origin = nullptr;
    g_autofree char *children = nullptr;
    struct hv_closure thunk;
    if (aggregation->thunks && !hv_closure_load(resolver->reader, row->counter.example, &thunk)) {
        origin = hv_closure_find_origin(resolver->reader->program, &thunk);
        children = hv_children_format_summary(resolver, &thunk);
    }
    g_autofree char *example =
        hv_heap_format_address(aggregation->scope->heap, row->counter.example);
    HV_TABLE_ROW(table, {.number = row->counter.count}, {.number = row->counter.bytes},
                 {.number = row->counter.max}, {example}, {row->key}, {children},
                 {origin ? origin->type : nullptr});
}

static void add_rows(struct hv_aggregation *aggregation, struct rows *rows, struct hv_table *table)
{
    HV_AUTO(hv_reader) reader = hv_reader_new(aggregation->scope->live->program);
    struct hv_pointer_resolver resolver = {reader, aggregation->scope->live};
    collect_rows(aggregation, &resolver, rows);
    for (unsigned i = 0; i < rows->items->len; i++)
        add_row(aggregation, &resolver, rows->items->pdata[i], table);
}

static struct hv_table *create_table(bool examples, bool thunks)
{
    struct hv_column columns[8] = {
        {"count", HV_VALUE_COUNT},
        {"bytes", HV_VALUE_BYTES},
        {"max", HV_VALUE_BYTES, .detail = thunks},
    };
    struct hv_column *next = columns + 3;
    if (examples)
        *next++ = (struct hv_column){"example", HV_VALUE_ADDRESS};
    *next++ = (struct hv_column){"key", HV_VALUE_TEXT};
    if (thunks) {
        *next++ = (struct hv_column){"holds", HV_VALUE_TEXT};
        *next++ = (struct hv_column){"type", HV_VALUE_TEXT};
    }
    return hv_table_new(columns);
}

struct hv_table *hv_aggregation_make_table(struct hv_aggregation *aggregation)
{
    bool finished = aggregation && aggregation->finished;
    struct hv_table *table =
        create_table(aggregation && aggregation->examples, aggregation && aggregation->thunks);
    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(free_row);
    struct rows rows = {items};
    if (aggregation)
        add_rows(aggregation, &rows, table);
    hv_table_add_number(table, "closures", HV_VALUE_COUNT, (int64_t)rows.total.count);
    hv_table_add_number(table, "bytes", HV_VALUE_BYTES, (int64_t)rows.total.bytes);
    if (aggregation)
        hv_live_report_undecoded(aggregation->scope->live, table);
    else
        hv_table_add_number(table, "undecoded", HV_VALUE_COUNT, 0);
    if (finished && !aggregation->is_filtered)
        add_overhead(aggregation->scope, table);
    if (finished && aggregation->allocations)
        add_foreign_bytes(aggregation, table);
    if (finished)
        add_advice(aggregation, &rows, table);
    return table;
}
