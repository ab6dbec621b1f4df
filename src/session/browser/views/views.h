/* The views of the browser. To add one, write an hv_open_view_fn and list it in views.c. */
#ifndef HV_SESSION_BROWSER_VIEWS_VIEWS_H
#define HV_SESSION_BROWSER_VIEWS_VIEWS_H

#include "session/browser/listing.h"

/** Opens the view that `location` names. `*out` is the shared pending listing until the background
 *  thread has done what the view needs. */
[[nodiscard]] struct hv_error *hv_browser_open_view(struct hv_browser_capture *capture,
                                                    const char *location, struct hv_listing **out);

/** Calls the function of a valid location's view, on this thread. */
[[nodiscard]] struct hv_error *hv_browser_run_view(struct hv_browser_capture *capture,
                                                   const char *location, struct hv_listing **out);

const struct hv_browser_link *hv_browser_list_tabs(const struct hv_browser_capture *capture);
/** Returns the locations to open in the background ahead of their use, ending with nullptr. */
const char *const *hv_browser_list_prefetched_views(const struct hv_browser_capture *capture);

/* overview.c */
hv_open_view_fn hv_open_overview, hv_open_memory_summary, hv_open_suspects;
/** Returns the key of the finding at `index` in a location, which `strings` owns. */
const char *hv_browser_format_finding_key(const struct hv_browser_capture *capture, size_t index,
                                          GStringChunk *strings);
/** Returns the name of a finding, which `strings` owns. */
const char *hv_finding_format_name(const struct hv_browser_capture *capture,
                                   const struct hv_finding *finding, GStringChunk *strings);

/* dominators.c. The argument is the id of a group. */
hv_open_view_fn hv_open_dominators, hv_open_descendant_groups;
void hv_browser_draw_dominators(struct hv_listing *listing, struct hv_browser_picture *picture);
[[nodiscard]] struct hv_error *hv_browser_find_group(const struct hv_browser_capture *capture,
                                                     const char *id, uint32_t *out);

/* closures.c */
hv_open_view_fn hv_open_instances; /**< The argument is a census key, or "@" and a group's id. */
hv_open_view_fn hv_open_matches;   /**< The argument is a selector. */
hv_open_view_fn hv_open_referrers; /**< The argument is a value's path. */
/** Adds the closures of hv_open_instances() to the set `ids`. `*name` is borrowed. */
[[nodiscard]] struct hv_error *hv_browser_select_instances(const struct hv_browser_capture *capture,
                                                           const char *argument, uint64_t *ids,
                                                           const char **name);

/* fields.c. The argument is a value's path. */
hv_open_view_fn hv_open_value;
struct hv_value_children;
/** Returns the children of the value at `path`, which its cached listing owns. */
[[nodiscard]] struct hv_error *hv_browser_get_children(struct hv_browser_capture *capture,
                                                       const char *path,
                                                       struct hv_value_children **out);

/* paths.c */
hv_open_view_fn hv_open_path;      /**< The argument is ignored references, and a value's path. */
hv_open_view_fn hv_open_suspect;   /**< The argument is a finding's key. */
hv_open_view_fn hv_open_retainers; /**< The argument is as for hv_open_instances(). */
hv_open_view_fn hv_open_duplicate_retainers, hv_open_thread_retainers; /**< An address. */

/* tables.c */
hv_open_view_fn hv_open_memory, hv_open_census, hv_open_thunks, hv_open_duplicates, hv_open_types,
    hv_open_threads, hv_open_frames, hv_open_roots, hv_open_growth, hv_open_query;

#endif
