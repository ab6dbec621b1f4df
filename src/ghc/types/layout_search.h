/* Looks for layouts in files: those that the user names, EXE.hvtypes, and the interface files that
 * are found without help. It checks that each file belongs to the program. */
#ifndef HV_GHC_TYPES_LAYOUT_SEARCH_H
#define HV_GHC_TYPES_LAYOUT_SEARCH_H

#include "model/constructor_layout.h"
#include "target/source.h"

struct hv_layout_search;

struct hv_layout_query {
    const char *package, *module, *name;
    /** The info table that the layout must match, or nullptr. */
    const struct hv_info_record *record;
    const struct hv_constructor_layout *layout; /**< The result. It lives as long as the search. */
    /** The first reason, other than absence, why a location gave no layout; or nullptr. The caller
     *  frees it. */
    char *failure;
    bool is_undeclared; /**< Its module was read completely, and has no such data constructor. */
};

enum hv_search_scope : uint8_t {
    HV_SEARCH_SUPPLIED,   /**< The type paths, and then EXE.hvtypes. */
    HV_SEARCH_TYPE_PATHS, /**< The type paths alone. */
    HV_SEARCH_DISCOVERED, /**< Around the executable, and in its compiler's package databases. */
};

/** Reads nothing yet, but fails with HV_NOT_FOUND if one of `type_paths` does not exist. That array
 *  is null-terminated, or nullptr. `snapshot_path` may be nullptr. `source` must outlive the
 * search. */
[[nodiscard]] struct hv_error *hv_layout_search_new(struct hv_source *source,
                                                    const char *const *type_paths,
                                                    const char *snapshot_path,
                                                    const struct hv_monitor *monitor,
                                                    struct hv_layout_search **out);
void hv_layout_search_free(struct hv_layout_search *search);
HV_DEFINE_AUTO(hv_layout_search, hv_layout_search_free)

/** Answers the `queries`, of `struct hv_layout_query`, that have no layout yet. It fails only with
 *  HV_CANCELLED. */
[[nodiscard]] struct hv_error *hv_layout_search_run(struct hv_layout_search *search,
                                                    enum hv_search_scope scope, GArray *queries);

/** An empty array of queries that frees their failures. */
GArray *hv_layout_queries_new(void);

#endif
