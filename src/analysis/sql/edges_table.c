/* The table `edges`: the reference graph of build_graph.h, with the field of each pointer.
 *
 * A scan by source decodes each source. A scan by target takes the sources from the reverse graph.
 * A closure of variable size, such as an array, has one row for each target other than itself, and
 * no field. Finding it as a referrer then takes constant time, however large it is. */
#include "analysis/graph/build_graph.h"
#include "analysis/graph/heap_index.h"
#include "analysis/sql/virtual_table.h"
#include "base/binary_search.h"

enum column { COLUMN_SOURCE_ID, COLUMN_TARGET_ID, COLUMN_FIELD };

static constexpr int SCAN_BY_TARGET = 1;
static constexpr uint32_t NO_POINTER_INDEX = UINT32_MAX;

struct edge {
    uint32_t target;
    uint32_t pointer_index; /**< In the source's payload; or NO_POINTER_INDEX. */
};

struct cursor {
    struct hv_sql_cursor base;
    struct hv_id_range sources, targets;

    /* For a scan by target. */
    const struct hv_reverse_graph *reverse; /**< nullptr in a scan by source. */
    uint32_t target;
    struct hv_id_range referrers; /**< The rest of the target's, in `reverse->sources`. */

    uint32_t source;
    const struct hv_info *source_info;
    GArray *edges; /**< struct edge: those of `source`. */
    uint32_t next_edge;
};

static bool plan_scan(const struct hv_sql_table *table, struct hv_sql_plan *plan)
{
    enum hv_sql_selectivity by_source = hv_sql_plan_use_comparisons(plan, COLUMN_SOURCE_ID);
    enum hv_sql_selectivity by_target = hv_sql_plan_use_comparisons(plan, COLUMN_TARGET_ID);
    if (by_target && by_target >= by_source)
        plan->flags = SCAN_BY_TARGET;
    else
        plan->index->orderByConsumed =
            hv_sql_plan_get_order(plan, COLUMN_SOURCE_ID) == HV_SQL_ASCENDING;
    enum hv_sql_selectivity selectivity = MAX(by_source, by_target);
    double edge_count = 2.0 * table->database->scope->live->count;
    plan->row_count = selectivity == HV_SQL_EQUALITY ? 2
                      : selectivity == HV_SQL_RANGE  ? edge_count / 4
                                                     : edge_count;
    return true;
}

static struct hv_error *start_scan(struct hv_sql_cursor *base, const struct hv_sql_scan *scan)
{
    struct cursor *cursor = (struct cursor *)base;
    const struct hv_scope *scope = base->database->scope;
    struct hv_id_range all_ids = {0, scope->live->count};
    *cursor = (struct cursor){
        *base,
        hv_sql_scan_narrow_range(scan, COLUMN_SOURCE_ID, all_ids),
        hv_sql_scan_narrow_range(scan, COLUMN_TARGET_ID, all_ids),
        .target = HV_NO_ID,
        .edges = cursor->edges ?: g_array_new(false, false, sizeof(struct edge)),
    };
    g_array_set_size(cursor->edges, 0);
    return scan->flags == SCAN_BY_TARGET ? hv_index_get_reverse_graph(scope, &cursor->reverse)
                                         : nullptr;
}

static void add_edge(struct cursor *cursor, hv_addr addr, uint32_t pointer_index)
{
    uint32_t target = addr ? hv_live_get_id(cursor->base.database->scope->live, addr) : HV_NO_ID;
    if (target != HV_NO_ID && (cursor->source_info->size_words || target != cursor->source))
        g_array_append_vals(cursor->edges, &(struct edge){target, pointer_index}, 1);
}

static void add_strong_edges(void *data, enum hv_pointer_kind pointer_kind, const uint64_t *slots,
                             size_t count, const struct hv_info *)
{
    struct cursor *cursor = data;
    if (pointer_kind == HV_POINTER_WEAK_KEY || pointer_kind == HV_POINTER_WEAK_VALUE)
        return;
    bool is_payload = pointer_kind == HV_POINTER_FIELD && cursor->source_info->size_words;
    for (size_t i = 0; i < count; i++)
        add_edge(cursor, hv_untag(slots[i]), is_payload ? (uint32_t)i : NO_POINTER_INDEX);
}

static void add_weak_edges(struct cursor *cursor, hv_addr key)
{
    const struct hv_database *database = cursor->base.database;
    GArray *weaks = database->scope->live->weaks;
    for (size_t i = hv_find_upper_bound(weaks, key - 1);
         i < weaks->len && g_array_index(weaks, struct hv_weak, i).key == key; i++) {
        struct hv_weak_edges weak_edges =
            hv_weak_get_edges(database->reader, &g_array_index(weaks, struct hv_weak, i));
        for (unsigned j = 0; j < weak_edges.count; j++)
            if (weak_edges.addrs[j] != key)
                add_edge(cursor, weak_edges.addrs[j], NO_POINTER_INDEX);
    }
}

static int compare_targets(const void *left, const void *right)
{
    return HV_COMPARE(((const struct edge *)left)->target, ((const struct edge *)right)->target);
}

static void remove_duplicate_targets(GArray *edges)
{
    g_array_sort(edges, compare_targets);
    struct edge *distinct = (struct edge *)(void *)edges->data;
    unsigned count = 0;
    HV_EACH (struct edge, edge, edges)
        if (!count || distinct[count - 1].target != edge->target)
            distinct[count++] = *edge;
    g_array_set_size(edges, count);
}

static void load_edges(struct cursor *cursor, uint32_t source)
{
    const struct hv_database *database = cursor->base.database;
    struct hv_closure closure = hv_index_load_closure(database->scope, source);
    cursor->source = source;
    cursor->source_info = closure.info;
    cursor->next_edge = 0;
    g_array_set_size(cursor->edges, 0);
    if (cursor->reverse && !closure.info->size_words) {
        if (source != cursor->target)
            g_array_append_vals(cursor->edges, &(struct edge){cursor->target, NO_POINTER_INDEX}, 1);
        return;
    }
    hv_closure_visit_pointers(database->reader, &closure, add_strong_edges, cursor);
    if (source < database->scope->live->heap_count)
        add_weak_edges(cursor, closure.addr);
    if (!closure.info->size_words)
        remove_duplicate_targets(cursor->edges);
}

/* Returns the index of the target's first referrer whose id is at least `source`. */
static uint32_t find_referrer(const struct cursor *cursor, uint32_t source)
{
    const struct hv_reverse_graph *reverse = cursor->reverse;
    uint32_t low = reverse->offsets[cursor->target], high = reverse->offsets[cursor->target + 1];
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (reverse->sources[middle] < source)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool load_next_source(struct cursor *cursor)
{
    if (!cursor->reverse) {
        if (cursor->sources.start >= cursor->sources.end)
            return false;
        load_edges(cursor, cursor->sources.start++);
    } else if (cursor->referrers.start < cursor->referrers.end) {
        load_edges(cursor, cursor->reverse->sources[cursor->referrers.start++]);
    } else {
        if (cursor->targets.start >= cursor->targets.end)
            return false;
        cursor->target = cursor->targets.start++;
        cursor->referrers = (struct hv_id_range){find_referrer(cursor, cursor->sources.start),
                                                 find_referrer(cursor, cursor->sources.end)};
        load_edges(cursor, cursor->target); /* The reverse graph has no self-references. */
    }
    return true;
}

static bool advance_cursor(struct hv_sql_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;
    do {
        while (cursor->next_edge < cursor->edges->len) {
            uint32_t index = cursor->next_edge++;
            uint32_t target = g_array_index(cursor->edges, struct edge, index).target;
            if (cursor->reverse && target != cursor->target)
                continue;
            base->row_id = (int64_t)((uint64_t)cursor->source << 32 |
                                     (cursor->source_info->size_words ? index : target));
            return true;
        }
    } while (load_next_source(cursor));
    return false;
}

static struct hv_error *read_column(struct hv_sql_cursor *base, int column, sqlite3_context *result)
{
    const struct cursor *cursor = (struct cursor *)base;
    struct edge edge = g_array_index(cursor->edges, struct edge, cursor->next_edge - 1);
    if (column != COLUMN_FIELD) {
        hv_sql_return_id(result, column == COLUMN_SOURCE_ID ? cursor->source : edge.target);
    } else if (edge.pointer_index != NO_POINTER_INDEX) {
        HV_TRY(hv_database_load_layouts(base->database));
        hv_sql_return_static_text(result,
                                  hv_info_get_field_name(cursor->source_info, edge.pointer_index));
    }
    return nullptr;
}

static void clear_cursor(struct hv_sql_cursor *base)
{
    g_clear_pointer(&((struct cursor *)base)->edges, g_array_unref);
}

const struct hv_sql_table_type hv_sql_edges = {
    .name = "edges",
    .columns = "source_id INTEGER, target_id INTEGER, field TEXT",
    .cursor_size = sizeof(struct cursor),
    .plan = plan_scan,
    .start = start_scan,
    .advance = advance_cursor,
    .read_column = read_column,
    .clear_cursor = clear_cursor,
};
