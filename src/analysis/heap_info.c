/* Summary statistics of a captured heap, for the `info` command. */
#include "base/time_format.h"
#include "ghc/build_ways.h"
#include "ghc/rts/blocks.h"
#include "heap/heap.h"
#include "heap/live_set.h"
#include "model/table.h"
#include "target/ghc_debug/ghc_debug.h"
#include "target/memory_copy.h"
#include "target/process/process.h"

static int64_t count_roots(const struct hv_live *live, enum hv_root_kind kind)
{
    int64_t count = 0;
    HV_EACH (const struct hv_root, root, live->roots)
        count += root->kind == kind;
    return count;
}

struct hv_error *hv_heap_info(struct hv_heap *heap, struct hv_table **out)
{
    HV_TRY(hv_heap_capture(heap));
    const struct hv_source *source = heap->program->source;
    const struct hv_live *live = heap->live;
    int64_t closure_bytes = (int64_t)hv_live_sum_heap_bytes(live);
    g_autofree char *version = hv_build_format_version(&source->build);
    g_autofree char *ways = hv_build_format_ways(&source->build);
    g_autoptr(GArray) in_use = hv_blocks_get_extents(heap->program->capture->groups);

    struct hv_table *table = hv_table_new(nullptr);
    if (source->program_name)
        hv_table_add_text(table, "program", source->program_name);
    g_autofree char *time = hv_format_time(source->capture_time_us);
    if (time)
        hv_table_add_text(table, "time", time);
    hv_table_add_text(table, "ghc", version);
    hv_table_add_field(table, (struct hv_column){"ways", HV_VALUE_WORDS}, (union hv_value){ways});
    hv_table_add_number(table, "closures", HV_VALUE_COUNT, live->heap_count);
    hv_table_add_number(table, "live_bytes", HV_VALUE_BYTES,
                        closure_bytes + hv_live_compute_block_overhead(live));
    hv_table_add_number(table, "block_bytes", HV_VALUE_BYTES,
                        (int64_t)hv_extents_sum_bytes(in_use));
    hv_table_add_number(table, "static", HV_VALUE_COUNT, live->count - live->heap_count);
    hv_table_add_number(table, "threads", HV_VALUE_COUNT, count_roots(live, HV_ROOT_THREAD));
    if (hv_source_has_capability(source, HV_CAP_GC_STATE))
        hv_table_add_number(table, "collections", HV_VALUE_COUNT,
                            (int64_t)heap->program->capture->epoch);
    if (hv_source_has_capability(source, HV_CAP_LIVE_TARGET))
        hv_table_add_number(table, "stopped_us", HV_VALUE_COUNT,
                            source->process->paused_microseconds);
    hv_live_report_undecoded(live, table);
    *out = table;
    return nullptr;
}
