#include "export/snapshot.h"

#include "ghc/names/names.h"
#include "ghc/types/layouts.h"
#include "target/elf/build_ids.h"

#include <heapvis/snapshot.h>

struct hv_catalog *hv_export_make_catalog(const struct hv_program *program, bool is_partial)
{
    struct hv_source *source = program->source;
    struct hv_catalog *catalog = hv_catalog_new();
    struct hv_catalog_summary summary = {source->build, program->capture->epoch, is_partial,
                                         source->missing_data_reason};
    g_array_append_val(catalog->summary, summary);
    /* An inspection reads a running process without capturing it. */
    bool is_inspection = is_partial && hv_source_has_capability(source, HV_CAP_LIVE_TARGET);
    struct hv_catalog_program identity = {
        source->program_name, is_inspection ? g_get_real_time() : source->capture_time_us};
    g_array_append_val(catalog->program, identity);
    hv_source_collect_build_ids(source, catalog->build_ids);
    return catalog;
}

struct hv_error *hv_export_load_layouts(struct hv_program *program, const GPtrArray *infos)
{
    return hv_program_load_layouts(program, (const struct hv_info *const *)infos->pdata,
                                   infos->len);
}

struct hv_info_record hv_export_make_record(struct hv_source *source, const struct hv_info *info)
{
    struct hv_info_record record = info->record, latest;
    /* A source that fetches argument bitmaps on demand has them by now. */
    if (source->methods->get_argument_bitmap &&
        source->methods->get_info_record(source, record.addr, 0, 0, &latest))
        record.bitmap = latest.bitmap;
    return record;
}

void hv_export_add_code_origins(struct hv_catalog *catalog, struct hv_names *names, hv_addr info,
                                hv_addr cost_centres)
{
    if (info)
        hv_catalog_add_origin(catalog->origins, info,
                              hv_names_find_origin(names, info, 0)
                                  ?: hv_names_find_application(names, info));
    if (cost_centres)
        hv_catalog_add_origin(catalog->origins, cost_centres,
                              hv_names_find_origin(names, 0, cost_centres));
}

struct save_request {
    struct hv_heap *heap;
    const struct hv_view_options *view; /* nullptr for a full snapshot. */
};

/* Reads the heap only after the file is open, so an unwritable path never stops the target. */
static struct hv_error *write_snapshot(FILE *out, void *data)
{
    const struct save_request *request = data;
    return hv_heap_check_result(
        request->heap, request->view ? hv_save_partial_snapshot(request->heap, request->view, out)
                                     : hv_save_full_snapshot(request->heap, out));
}

struct hv_error *hv_snapshot_save_view(struct hv_heap *heap, const struct hv_view_options *options,
                                       const char *path)
{
    struct hv_view_options view = HV_OPTIONS_READ(hv_view_options, options);
    view.size = sizeof view;
    if (!view.max_nodes)
        view.max_nodes = SIZE_MAX;
    return hv_file_write(path, true, write_snapshot, &(struct save_request){heap, &view});
}

struct hv_error *hv_snapshot_save(struct hv_heap *heap, const char *const *roots, const char *path)
{
    if ((roots && *roots) || !hv_source_has_capability(heap->program->source, HV_CAP_FULL_HEAP))
        return hv_snapshot_save_view(heap, &HV_OPTIONS(hv_view_options, .roots = roots), path);
    return hv_file_write(path, true, write_snapshot, &(struct save_request){heap});
}
