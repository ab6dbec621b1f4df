/* Snapshot export: all live closures (full_snapshot.c), or the read set of some roots
 * (partial_snapshot.c). snapshot.c has the shared code. */
#ifndef HV_EXPORT_SNAPSHOT_H
#define HV_EXPORT_SNAPSHOT_H

#include "heap/heap.h"
#include "target/snapshot/writer.h"

#include <heapvis/view.h>

/** Each writes a complete file to `out`. */
[[nodiscard]] struct hv_error *hv_save_full_snapshot(struct hv_heap *heap, FILE *out);
[[nodiscard]] struct hv_error *
hv_save_partial_snapshot(struct hv_heap *heap, const struct hv_view_options *options, FILE *out);

/** Returns a catalog with only the summary and the build ids. The caller frees it. */
struct hv_catalog *hv_export_make_catalog(const struct hv_program *program, bool is_partial);

/** Loads the layouts of `infos`, an array of `const struct hv_info *`. The target must not be
 * stopped. */
[[nodiscard]] struct hv_error *hv_export_load_layouts(struct hv_program *program,
                                                      const GPtrArray *infos);

/** Returns the record of `info`, with any argument bitmap that the source has fetched since. */
struct hv_info_record hv_export_make_record(struct hv_source *source, const struct hv_info *info);

/** Adds the origins of an info pointer and of a cost-centre stack. Either can be 0. */
void hv_export_add_code_origins(struct hv_catalog *catalog, struct hv_names *names, hv_addr info,
                                hv_addr cost_centres);

#endif
