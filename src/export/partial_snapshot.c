/* Writes a partial snapshot: only the memory that views of the given roots read. */
#include "base/limits.h"
#include "export/redaction.h"
#include "export/snapshot.h"
#include "ghc/types/layouts.h"
#include "ghc/types/snapshot_layouts.h"
#include "view/read_set/read_set.h"

/* Returns the pages that contain part of `read_set`, or an address that it refers to. */
static GArray *collect_pages(const struct hv_read_set *read_set)
{
    GArray *pages = hv_extents_new();
    const GArray *lists[] = {read_set->bytes, read_set->zero_filled};
    hv_word_set_list_pages(read_set->words, pages);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        HV_EACH (const struct hv_extent, extent, lists[i]) {
            struct hv_extent page_range = hv_extent_round(*extent, HV_PAGE_BYTES);
            hv_extents_add(pages, page_range.start, page_range.end);
        }
    }
    HV_EACH (const hv_addr, addr, read_set->addresses) {
        hv_addr page = *addr - *addr % HV_PAGE_BYTES;
        hv_extents_add(pages, page, page + HV_PAGE_BYTES);
    }
    hv_extents_merge(pages);
    return pages;
}

/* Clips each region to the span of its `pages`. Regions without any are omitted. */
static void add_regions(GArray *regions, const struct hv_memory *memory, const GArray *pages)
{
    for (size_t i = 0; i < memory->regions->len; i++) {
        const struct hv_region *region = memory->regions->pdata[i];
        struct hv_extent span = {UINT64_MAX, 0};
        HV_FOR_EACH_OVERLAP (run, pages, region->start, region->end)
            span = (struct hv_extent){MIN(span.start, hv_extents_get(pages, run)->start),
                                      hv_extents_get(pages, run)->end};
        if (!span.end)
            continue;
        if (region == memory->heap)
            span = hv_extent_round(span, HV_MEGABLOCK_BYTES);
        struct hv_region clipped = {MAX(span.start, region->start), MIN(span.end, region->end),
                                    region->flags};
        g_array_append_val(regions, clipped);
    }
}

static void add_records(struct hv_catalog *catalog, struct hv_program *program,
                        const struct hv_read_set *read_set, GHashTable *omitted_infos)
{
    hv_snapshot_layouts_encode(read_set->infos, read_set->roots, catalog->layout_text);
    g_array_append_vals(catalog->roots, read_set->roots->data, read_set->roots->len);
    g_array_unref(catalog->contents);
    catalog->contents = g_array_ref(read_set->contents);
    for (size_t i = 0; i < read_set->infos->len; i++) {
        struct hv_info_record record =
            hv_export_make_record(program->source, read_set->infos->pdata[i]);
        record.srt = 0;
        record.has_omitted_words |= g_hash_table_contains(omitted_infos, read_set->infos->pdata[i]);
        g_array_append_val(catalog->infos, record);
    }
    HV_EACH (const struct hv_origin_use, use, read_set->origins) {
        if (use->closure)
            hv_catalog_add_origin(catalog->bindings, use->closure, use->origin);
        else
            hv_export_add_code_origins(catalog, program->names, use->info, use->cost_centres);
    }
}

/* Names the first constructor whose words were omitted, or else says that they belong to code. */
static void report_omitted_words(const struct hv_monitor *monitor, const GPtrArray *infos,
                                 GHashTable *omitted_infos)
{
    for (unsigned i = 0; i < infos->len; i++) {
        const struct hv_info *info = infos->pdata[i];
        if (info->class == HV_CLASS_CONSTRUCTOR && g_hash_table_contains(omitted_infos, info)) {
            hv_monitor_report_note(
                monitor,
                "the unpacked fields of %s are not saved, because without its layout their padding "
                "cannot be removed; supply types with --types PATH, or save them with --raw",
                info->key);
            return;
        }
    }
    if (g_hash_table_size(omitted_infos))
        hv_monitor_report_note(monitor,
                               "the unboxed words of thunks and functions are not saved, because "
                               "their padding cannot be removed; save them with --raw");
}

struct hv_error *hv_save_partial_snapshot(struct hv_heap *heap,
                                          const struct hv_view_options *options, FILE *out)
{
    HV_AUTO(hv_read_set) read_set = nullptr;
    HV_TRY(hv_read_set_compute(heap, options, &read_set));
    if (read_set->at_limit)
        hv_monitor_report_note(
            &heap->monitor,
            "only the %u closures nearest to the roots can be shown, so only those are "
            "saved; for all of them, save the whole heap",
            HV_MAX_NODES);

    HV_TRY(hv_export_load_layouts(heap->program, read_set->infos));

    struct hv_source *source = heap->program->source;
    HV_AUTO(hv_catalog) catalog = hv_export_make_catalog(heap->program, true);
    g_autoptr(GArray) pages = collect_pages(read_set);
    add_regions(catalog->regions, source->memory, pages);
    g_autoptr(GArray) holes = nullptr;
    g_autoptr(GHashTable) omitted_infos =
        hv_read_set_find_stale_bytes(read_set, heap, options->raw, &holes);
    report_omitted_words(&heap->monitor, read_set->infos, omitted_infos);
    add_records(catalog, heap->program, read_set, omitted_infos);
    HV_AUTO(hv_writer) writer = hv_writer_new(out, catalog, heap->worker_count, &heap->monitor);
    HV_TRY(hv_writer_write_selection(
        writer, source->memory,
        (struct hv_memory_selection){read_set->bytes, pages, read_set->words, holes}));
    return hv_writer_finish(writer);
}
