/* One capture of the browser, and the parts of its index.
 *
 * A background thread (scheduler.h) builds the parts, and then runs every analysis. The browser's
 * thread reads only the parts in `parts`, which are immutable. From HV_PART_TREE on it also reads
 * closures, through `reader` and `view_heap`, and never through analysis/graph/heap_index.h. */
#ifndef HV_SESSION_BROWSER_CAPTURE_H
#define HV_SESSION_BROWSER_CAPTURE_H

#include "analysis/graph/heap_index.h"
#include "analysis/report/diagnosis.h"
#include "session/browser/group_names.h"
#include "session/browser/ranking.h"

#include <stdatomic.h>

/** A part implies those before it. */
enum hv_capture_part : uint8_t {
    HV_PART_MEMORY = 1,
    HV_PART_TREE = 2,
    HV_PART_SUSPECTS = 4,
    HV_PART_VALUES = 8,
    HV_ALL_PARTS = 15,
};

struct hv_browser_capture {
    unsigned serial; /**< Starts at 1, and increases with each update. */
    char *time;      /**< Or nullptr. */
    struct hv_heap_options source;
    const char *const *roots;
    bool is_updatable, has_named_roots;
    bool is_baseline; /**< Of the capture that replaces it. */
    struct hv_heap *heap;
    struct hv_heap view_heap; /**< A second handle of `heap`, only for inspections. */
    struct hv_scope *scope;
    struct hv_reader *reader;
    struct hv_scheduler *scheduler;
    /** Of the last capture that was indexed; nullptr for the first. */
    struct hv_browser_baseline *baseline;
    GHashTable *listings; /**< The cache of listing.h, by location. */
    struct hv_listing *pending_listing;
    struct hv_search_cache *search_cache;
    struct hv_address_tracker *tracker; /**< An update moves it to the next capture. */
    /** The capture that this one replaces, until the background thread has closed it. */
    struct hv_browser_capture *_Atomic previous;

    atomic_uint built_parts; /**< Set by the background thread. */
    unsigned parts;          /**< Their value at the last hv_scheduler_collect(). */

    /* HV_PART_MEMORY */
    struct hv_table *memory_table, *census;
    uint64_t total_bytes; /**< The denominator of shares: the total of `memory_table`. */

    /* HV_PART_TREE */
    const struct hv_spanning_tree *dominators;
    const struct hv_reverse_graph *reverse_graph;
    struct hv_dominator_groups *groups;
    struct hv_group_names *group_names;
    uint64_t *root_set;

    /* HV_PART_VALUES */
    struct hv_ranking *by_kind;  /**< All closures, by their kind in `dominators`. */
    struct hv_ranking *by_group; /**< The heads of each dominator group, by its path group. */
    GHashTable *entries;         /**< From hv_entries_preload(). */

    /* HV_PART_SUSPECTS */
    struct hv_diagnosis *diagnosis;

    struct hv_holders *holders; /**< See hv_browser_capture_find_holders(). */
};

/** What growth is measured against. It does not refer to a heap. */
struct hv_browser_baseline {
    GHashTable *retained_by_group; /**< By the group's id. */
    struct hv_holders *holders;    /**< For the background thread. nullptr if they failed. */
    struct hv_table *memory_table;
};

/** Returns a capture with no heap, whose background thread has not started. */
struct hv_browser_capture *hv_browser_capture_new(const struct hv_heap_options *source,
                                                  const char *const *roots);
/** Captures the heap, on either thread. */
[[nodiscard]] struct hv_error *hv_browser_capture_load(struct hv_browser_capture *capture);
/** Cancels the background thread, and waits for it. */
void hv_browser_capture_close(struct hv_browser_capture *capture);
HV_DEFINE_AUTO(hv_browser_capture, hv_browser_capture_close)

/** Makes `previous` the baseline of `capture`, and takes ownership of it. If its index is
 *  incomplete, its own baseline is used instead. Its own `previous` must be nullptr. */
void hv_browser_capture_replace(struct hv_browser_capture *capture,
                                struct hv_browser_capture *previous);

/* These two are for the thread that runs analyses. */

/** Closes `previous`. Then builds the parts, and adds each to `built_parts` as soon as it is
 * complete. */
[[nodiscard]] struct hv_error *hv_browser_capture_build_parts(struct hv_browser_capture *capture);
/** Sets `holders`, unless it is set. */
[[nodiscard]] struct hv_error *hv_browser_capture_find_holders(struct hv_browser_capture *capture);

static inline bool hv_browser_capture_has_parts(const struct hv_browser_capture *capture,
                                                unsigned parts)
{
    return (capture->parts & parts) == parts;
}

/** Decodes the live closure `id`. */
struct hv_closure hv_browser_capture_load_closure(const struct hv_browser_capture *capture,
                                                  uint32_t id);

/** Returns the index in `dominators` of the closure at `addr`; 0 if it is not in scope. */
static inline uint32_t hv_browser_capture_find_node(const struct hv_browser_capture *capture,
                                                    hv_addr addr)
{
    uint32_t id = hv_live_get_id(capture->scope->live, addr);
    return id == HV_NO_ID ? 0 : hv_tree_get_index(capture->dominators->tree, id);
}

/** Returns the number of references to the heap closure at `addr`; 0 for any other closure. */
static inline uint32_t hv_browser_capture_count_referrers(const struct hv_browser_capture *capture,
                                                          hv_addr addr)
{
    uint32_t id = hv_live_get_heap_id(capture->scope->live, addr);
    const uint32_t *offsets = capture->reverse_graph->offsets;
    return id == HV_NO_ID ? 0 : offsets[id + 1] - offsets[id];
}

#endif
