#include "session/browser/views/views.h"

#include "analysis/selector/parser.h"
#include "session/browser/scheduler.h"

/** Where a view's function runs. */
enum view_mode : uint8_t {
    DIRECT,     /* On the browser's thread. It runs no analysis. */
    BACKGROUND, /* On the background thread. It uses neither `reader` nor the cache of listings. */
};

static const struct view {
    const char *name;
    hv_open_view_fn *open;
    unsigned required_parts;
    enum view_mode mode;
} views[] = {
    {"overview", hv_open_overview},
    {"memory-summary", hv_open_memory_summary, HV_PART_MEMORY},
    {"memory", hv_open_memory, HV_PART_MEMORY},
    {"census", hv_open_census, HV_PART_MEMORY},
    {"dominators", hv_open_dominators, HV_PART_TREE},
    {"descendants", hv_open_descendant_groups, HV_PART_TREE},
    {"instances", hv_open_instances, HV_PART_VALUES},
    {"value", hv_open_value, HV_PART_VALUES},
    {"referrers", hv_open_referrers, HV_PART_VALUES},
    {"path", hv_open_path, HV_PART_VALUES},
    {"suspects", hv_open_suspects, HV_PART_SUSPECTS},
    {"suspect", hv_open_suspect, HV_PART_SUSPECTS},
    {"frames", hv_open_frames, HV_ALL_PARTS},
    {"find", hv_open_matches, HV_ALL_PARTS, BACKGROUND},
    {"retainers", hv_open_retainers, HV_ALL_PARTS, BACKGROUND},
    {"duplicate-retainers", hv_open_duplicate_retainers, HV_ALL_PARTS, BACKGROUND},
    {"thread-retainers", hv_open_thread_retainers, HV_ALL_PARTS, BACKGROUND},
    {"thunks", hv_open_thunks, HV_ALL_PARTS, BACKGROUND},
    {"dups", hv_open_duplicates, HV_ALL_PARTS, BACKGROUND},
    {"types", hv_open_types, HV_ALL_PARTS, BACKGROUND},
    {"threads", hv_open_threads, HV_ALL_PARTS, BACKGROUND},
    {"roots", hv_open_roots, HV_ALL_PARTS, BACKGROUND},
    {"growth", hv_open_growth, HV_ALL_PARTS, BACKGROUND},
    {"query", hv_open_query, HV_ALL_PARTS, BACKGROUND},
};

#define TABS                                                                                      \
    {"Overview", "overview"}, {"Dominators", "dominators"}, {"Census", "census"},                 \
        {"Thunks", "thunks"}, {"Duplicates", "dups"}, {"Threads", "threads"}, {"Types", "types"}, \
        {"Roots", "roots"}

const struct hv_browser_link *hv_browser_list_tabs(const struct hv_browser_capture *capture)
{
    static const struct hv_browser_link tabs[] = {TABS, {}};
    static const struct hv_browser_link tabs_with_growth[] = {TABS, {"Growth", "growth"}, {}};
    return capture->baseline ? tabs_with_growth : tabs;
}

/* The quickest are first. */
const char *const *hv_browser_list_prefetched_views(const struct hv_browser_capture *capture)
{
    static const char *const locations[] = {"growth", "roots", "threads", "thunks",
                                            "types",  "dups",  nullptr};
    return capture->baseline ? locations : locations + 1;
}

static struct hv_error *find_view(const char *location, const struct view **out)
{
    size_t length = strcspn(location, ":");
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
        if (strncmp(views[i].name, location, length) == 0 && !views[i].name[length]) {
            *out = &views[i];
            return nullptr;
        }
    }
    return hv_error_new(HV_NOT_FOUND, "there is no view named '%.*s'", (int)length, location);
}

static const char *get_argument(const char *location)
{
    const char *colon = strchr(location, ':');
    return colon ? colon + 1 : "";
}

struct hv_error *hv_browser_run_view(struct hv_browser_capture *capture, const char *location,
                                     struct hv_listing **out)
{
    const struct view *view;
    HV_TRY(find_view(location, &view));
    return view->open(capture, get_argument(location), out);
}

struct hv_error *hv_browser_open_view(struct hv_browser_capture *capture, const char *location,
                                      struct hv_listing **out)
{
    const struct view *view;
    HV_TRY(find_view(location, &view));
    /* A syntax error is reported at once, while an interface still shows its prompt. */
    HV_AUTO(hv_selector) selector = nullptr;
    if (view->open == hv_open_matches)
        HV_TRY(hv_selector_parse(get_argument(location), &selector));

    struct hv_listing *listing = nullptr;
    if (!hv_browser_capture_has_parts(capture, view->required_parts)) {
        HV_TRY(hv_scheduler_check_parts(capture->scheduler));
    } else if (view->mode == BACKGROUND) {
        HV_TRY(hv_scheduler_take_listing(capture->scheduler, location, &listing));
    } else {
        HV_TRY(view->open(capture, get_argument(location), &listing));
    }
    if (listing && view->mode == BACKGROUND && !strchr(location, ':'))
        listing->is_pinned = true;
    *out = listing ?: hv_listing_get_pending(capture);
    return nullptr;
}
