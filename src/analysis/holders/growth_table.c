#include "analysis/holders/growth_table.h"

struct row {
    const struct hv_holders *holders;
    uint32_t index;
    struct hv_holder_change change;
    int64_t entries_before, entries;
    bool always_grew;
};

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    int order = HV_COMPARE(b->always_grew, a->always_grew);
    return order ? order : HV_COMPARE(b->change.growth_bytes, a->change.growth_bytes);
}

static GArray *collect_rows(const struct hv_growth *growth)
{
    GArray *rows = g_array_new(false, false, sizeof(struct row));
    for (uint32_t i = 1; i < growth->last->count; i++) {
        const struct hv_holder_change *change = &growth->changes[i];
        struct row row = {growth->last,
                          i,
                          *change,
                          hv_growth_get_entries_before(growth, i),
                          hv_holder_get_entries(&growth->last->holders[i]),
                          change->growing_step_count == growth->step_count};
        if (change->cause == i && change->growth_bytes)
            g_array_append_val(rows, row);
    }
    for (uint32_t i = 1; i < growth->first->count; i++) {
        struct row row = {growth->first, i,
                          .change = {.growth_bytes = -(int64_t)growth->removed_bytes[i]},
                          hv_holder_get_entries(&growth->first->holders[i]), HV_NO_NUMBER};
        if (growth->removed_bytes[i])
            g_array_append_val(rows, row);
    }
    g_array_sort(rows, compare_rows); /* The sort is stable. */
    return rows;
}

static void add_change(struct hv_table *table, const char *name, enum hv_value_type type,
                       uint64_t before, uint64_t after)
{
    hv_table_add_field(table, (struct hv_column){name, type, .change = true},
                       (union hv_value){.number = (int64_t)(after - before)});
}

struct hv_table *hv_growth_make_table(const struct hv_growth *growth)
{
    struct hv_table *table = hv_table_new((const struct hv_column[]){
        {"bytes", HV_VALUE_BYTES, .change = true},
        {"now", HV_VALUE_BYTES},
        {"grew", HV_VALUE_COUNT, .detail = growth->step_count == 1},
        {"entries_before", HV_VALUE_COUNT},
        {"entries", HV_VALUE_COUNT},
        {"container", HV_VALUE_TEXT},
        {"key", HV_VALUE_TEXT},
        {"path", HV_VALUE_TEXT, .detail = true},
        {},
    });
    g_autoptr(GArray) rows = collect_rows(growth);
    HV_EACH (struct row, row, rows) {
        g_autofree char *name = hv_holder_format_located_name(row->holders, row->index);
        g_autofree char *path = hv_holder_format_path(row->holders, row->index);
        HV_TABLE_ROW(table, {.number = row->change.growth_bytes}, {.number = row->change.bytes},
                     {.number = row->change.growing_step_count}, {.number = row->entries_before},
                     {.number = row->entries}, {row->holders->holders[row->index].container},
                     {name}, {path});
    }
    const struct hv_holders *first = growth->first, *last = growth->last;
    add_change(table, "closures", HV_VALUE_COUNT, first->closure_count, last->closure_count);
    add_change(table, "bytes", HV_VALUE_BYTES, first->holders[0].bytes, last->holders[0].bytes);
    int64_t compact_growth = (int64_t)(last->memory.bytes[HV_MEMORY_COMPACT_UNUSED] -
                                       first->memory.bytes[HV_MEMORY_COMPACT_UNUSED]);
    hv_table_add_field(table,
                       (struct hv_column){"compact_unused", HV_VALUE_BYTES, .change = true,
                                          .detail = !compact_growth},
                       (union hv_value){.number = compact_growth});
    int64_t undecoded_count = (int64_t)(first->undecoded_count + last->undecoded_count);
    hv_table_add_field(table,
                       (struct hv_column){"undecoded", HV_VALUE_COUNT, .detail = !undecoded_count},
                       (union hv_value){.number = undecoded_count});
    if (!rows->len)
        hv_table_add_note(table, "Nothing changed.");
    else if (growth->step_count > 1)
        hv_table_add_note(table, "What grew in all %u steps comes first.", growth->step_count);
    return table;
}

struct hv_error *hv_holders_diff(const struct hv_holders *const *series, size_t count,
                                 struct hv_table **out)
{
    if (count < 2)
        return hv_error_new(HV_USAGE, "a diff needs at least two heaps, but got %zu", count);
    HV_AUTO(hv_growth) growth = hv_growth_new(series, count, 1);
    *out = hv_growth_make_table(growth);
    return nullptr;
}
