#include "analysis/memory/memory_table.h"

#include "analysis/memory/foreign_groups.h"
#include "analysis/retention/dominators.h"
#include "base/text_format.h"
#include "heap/live_set.h"
#include "heap/memory/usage.h"

#include <heapvis/memory.h>

/* C allocations get notes if they are at least 1/n of the total, or if their size is unknown. */
static constexpr uint64_t MIN_NOTED_DIVISOR = 100;
static constexpr unsigned MAX_NOTED_GROUP_COUNT = 5;

static void add_foreign_groups(struct hv_table *table, const struct hv_memory_usage *usage)
{
    struct hv_table *finalizers = hv_table_new((const struct hv_column[]){
        {"finalizer", HV_VALUE_TEXT},
        {"count", HV_VALUE_COUNT},
        {"bytes", HV_VALUE_BYTES},
        {"slice_bytes", HV_VALUE_BYTES},
        {},
    });
    g_autoptr(GArray) groups = hv_foreign_groups_new(usage->allocations);
    unsigned note_count = 0;
    HV_EACH (const struct hv_foreign_group, group, groups) {
        HV_TABLE_ROW(finalizers, {group->finalizer}, {.number = (int64_t)group->count},
                     {.number = group->is_size_exact ? (int64_t)group->size_bytes : HV_NO_NUMBER},
                     {.number = (int64_t)group->slice_bytes});
        g_autofree char *text = hv_foreign_group_format(group);
        if ((!group->is_size_exact ||
             group->resident_bytes >= usage->total_bytes / MIN_NOTED_DIVISOR) &&
            note_count++ < MAX_NOTED_GROUP_COUNT)
            hv_table_add_note(table, "foreign: %s.", text);
    }
    hv_table_add_field(table, (struct hv_column){"finalizers", HV_VALUE_TABLE},
                       (union hv_value){.table = finalizers});
}

static void add_source_notes(struct hv_table *table, const struct hv_memory_totals *totals)
{
    bool has_c_heap = hv_memory_row_is_known(totals, HV_MEMORY_FOREIGN);
    if (!hv_memory_row_is_known(totals, HV_MEMORY_FREE))
        hv_table_add_note(table, "This source has only closures. Read the process, or a whole "
                                 "snapshot of it, for the other rows.");
    else if (!totals->is_resident)
        hv_table_add_note(table,
                          "This source does not record %swhich pages were resident, so these are "
                          "sizes,\nand 'free' includes what the runtime has released.",
                          has_c_heap ? "" : "the C heap or ");
    if (has_c_heap && !totals->has_glibc_heap)
        hv_table_add_note(table, "The allocator is not glibc's, so 'foreign' has only what "
                                 "ByteStrings use,\nand the rest of the C heap can be in 'other'.");
    g_autofree char *swapped = hv_format_bytes((int64_t)totals->swapped_bytes);
    if (totals->swapped_bytes)
        hv_table_add_note(table, "Another %s is in swap.", swapped);
}

static struct hv_table *make_table(const struct hv_memory_usage *usage, uint64_t min_row_bytes)
{
    const struct hv_memory_totals *totals = &usage->totals;
    struct hv_table *table = hv_table_new((const struct hv_column[]){
        {"bytes", HV_VALUE_BYTES},
        {"share", HV_VALUE_TEXT},
        {"key", HV_VALUE_TEXT},
        {"description", HV_VALUE_TEXT},
        {},
    });
    for (enum hv_memory_row row = 0; row < HV_MEMORY_ROW_COUNT; row++)
        if (hv_memory_row_is_known(totals, row) && totals->bytes[row] >= min_row_bytes)
            HV_TABLE_ROW(table, {.number = (int64_t)totals->bytes[row]},
                         {totals->bytes[row]
                              ? hv_format_percent(totals->bytes[row], usage->total_bytes).text
                              : "0%"},
                         {hv_memory_row_get_key(row)}, {hv_memory_row_get_description(row)});

    bool is_resident = totals->is_resident;
    int64_t total_bytes = (int64_t)usage->total_bytes;
    hv_table_add_field(table,
                       (struct hv_column){"resident_bytes", HV_VALUE_BYTES, .detail = !is_resident},
                       (union hv_value){.number = is_resident ? total_bytes : HV_NO_NUMBER});
    hv_table_add_field(table,
                       (struct hv_column){"total_bytes", HV_VALUE_BYTES, .detail = is_resident},
                       (union hv_value){.number = total_bytes});
    hv_table_add_field(
        table, (struct hv_column){"swapped_bytes", HV_VALUE_BYTES, .detail = true},
        (union hv_value){.number = is_resident ? (int64_t)totals->swapped_bytes : HV_NO_NUMBER});
    add_foreign_groups(table, usage);
    add_source_notes(table, totals);
    return table;
}

struct hv_table *hv_memory_usage_make_table(const struct hv_memory_usage *usage)
{
    return make_table(usage, 0);
}

struct hv_table *hv_memory_usage_make_short_table(const struct hv_memory_usage *usage)
{
    return make_table(usage, 1);
}

struct hv_error *hv_memory_measure(struct hv_heap *heap, struct hv_table **out)
{
    HV_TRY(hv_heap_capture(heap));
    const struct hv_memory_usage *usage;
    HV_TRY(hv_heap_get_memory_usage(heap, &usage));
    *out = hv_memory_usage_make_table(usage);
    hv_live_report_undecoded(heap->live, *out);
    return nullptr;
}
