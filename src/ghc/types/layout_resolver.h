/* The state behind ghc/types/layouts.h, for those that open a program and stop its target. */
#ifndef HV_GHC_TYPES_LAYOUT_RESOLVER_H
#define HV_GHC_TYPES_LAYOUT_RESOLVER_H

#include "ghc/program.h"

struct hv_layout_resolver *hv_layout_resolver_new(void);
void hv_layout_resolver_free(struct hv_layout_resolver *resolver);

/** Gives `info` the layout that is known without loading, or marks it as pending. A layout also
 *  corrects the record's `nullary`. */
void hv_layout_resolver_attach(const struct hv_layout_resolver *resolver, struct hv_info *info);

/** Applies `type_paths`, `no_types` and `monitor`. Until then, only providers are asked. Fails with
 *  HV_NOT_FOUND if a path does not exist. */
[[nodiscard]] struct hv_error *hv_program_configure_layouts(struct hv_program *program,
                                                            const struct hv_heap_options *options);

/** Lets the GHCi provider read what a later load needs of the target's memory, while the target is
 *  stopped. That may resolve further info tables, so it returns how many there were before. */
size_t hv_program_prefetch_layouts(struct hv_program *program);

/** Loads the cheapest group of pending layouts among the first `info_count` info tables: GHCi's own
 *  declarations, or else all but the compiler's, or else those. Repeat it while more are needed. */
[[nodiscard]] struct hv_error *hv_program_load_first_layouts(struct hv_program *program,
                                                             size_t info_count);

#endif
