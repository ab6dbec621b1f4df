#include "base/text_format.h"
#include "session/browser/page.h"
#include "session/browser/scheduler.h"
#include "session/browser/search_cache.h"
#include "session/browser/views/views.h"
#include "target/process/process.h"
#include "view/view.h"

#include <heapvis/snapshot.h>

struct hv_browser {
    struct hv_heap_options source;
    struct hv_browser_capture *capture;
    struct hv_browser_capture *next_capture; /* It is being loaded; or nullptr. */
    struct hv_error *update_error;           /* Of the last poll. */
    char *program_name, *source_name;        /* Printable. */
    char *last_location;                     /* Of the last page. */
    double idle_progress;
    unsigned version;
    bool has_pending_page; /* One was read since `version` changed. */
    unsigned change_count; /* Of the background thread, at the last poll. */
};

static void start_background(struct hv_browser *browser)
{
    hv_scheduler_start(browser->capture->scheduler,
                       hv_browser_list_prefetched_views(browser->capture));
    browser->change_count = 0;
    browser->idle_progress = 1;
    browser->version++;
}

struct hv_error *hv_browser_open(const struct hv_heap_options *source, const char *const *roots,
                                 struct hv_browser **out)
{
    HV_AUTO(hv_browser) browser = g_new0(struct hv_browser, 1);
    browser->source = HV_OPTIONS_READ(hv_heap_options, source);
    browser->source.size = sizeof browser->source;
    browser->capture = hv_browser_capture_new(&browser->source, roots);
    HV_TRY(hv_browser_capture_load(browser->capture));
    const struct hv_source *opened = browser->capture->heap->program->source;
    browser->program_name =
        opened->program_name ? hv_text_make_printable(opened->program_name, false) : nullptr;
    browser->source_name = hv_text_make_printable(opened->name, false);
    start_background(browser);
    *out = g_steal_pointer(&browser);
    return nullptr;
}

void hv_browser_close(struct hv_browser *browser)
{
    if (!browser)
        return;
    hv_browser_capture_close(browser->next_capture);
    hv_browser_capture_close(browser->capture);
    hv_error_free(browser->update_error);
    g_free(browser->program_name);
    g_free(browser->source_name);
    g_free(browser->last_location);
    g_free(browser);
}

static bool has_program_exited(const struct hv_browser *browser)
{
    const struct hv_process *process = browser->capture->heap->program->source->process;
    HV_AUTO(hv_error) error = process ? hv_process_check_alive(process) : nullptr;
    return error;
}

static struct hv_error *check_updatable(const struct hv_browser *browser)
{
    if (!browser->capture->is_updatable)
        return hv_error_new(HV_USAGE, "%s is a file, so there is nothing to update",
                            browser->source_name);
    if (has_program_exited(browser))
        return hv_error_new(HV_NOT_FOUND, "%s has exited, so this is its last capture",
                            browser->source_name);
    return nullptr;
}

/* Takes ownership of `capture`. */
static void replace_capture(struct hv_browser *browser, struct hv_browser_capture *capture)
{
    hv_scheduler_collect(browser->capture->scheduler);
    hv_browser_capture_replace(capture, browser->capture);
    browser->capture = capture;
    start_background(browser);
}

struct hv_error *hv_browser_update(struct hv_browser *browser)
{
    HV_TRY(check_updatable(browser));
    while (browser->capture->previous)
        hv_scheduler_wait(browser->capture->scheduler);
    HV_AUTO(hv_browser_capture) capture =
        hv_browser_capture_new(&browser->source, browser->capture->roots);
    HV_TRY(hv_browser_capture_load(capture));
    replace_capture(browser, g_steal_pointer(&capture));
    return nullptr;
}

struct hv_error *hv_browser_start_update(struct hv_browser *browser)
{
    HV_TRY(check_updatable(browser));
    if (browser->next_capture || browser->capture->previous)
        return nullptr;
    browser->next_capture = hv_browser_capture_new(&browser->source, browser->capture->roots);
    hv_scheduler_start_load(browser->next_capture->scheduler);
    return nullptr;
}

/* Finishes a background update whose load has ended. */
static struct hv_error *poll_update(struct hv_browser *browser)
{
    if (!browser->next_capture || hv_scheduler_get_status(browser->next_capture->scheduler).stage)
        return nullptr;
    HV_AUTO(hv_browser_capture) capture = g_steal_pointer(&browser->next_capture);
    HV_TRY(hv_scheduler_finish_load(capture->scheduler));
    replace_capture(browser, g_steal_pointer(&capture));
    return nullptr;
}

void hv_browser_cancel(struct hv_browser *browser)
{
    hv_scheduler_cancel((browser->next_capture ?: browser->capture)->scheduler,
                        browser->last_location);
}

void hv_browser_wait(struct hv_browser *browser)
{
    struct hv_scheduler *scheduler = browser->capture->scheduler;
    while (hv_scheduler_get_status(scheduler).stage)
        hv_scheduler_wait(scheduler);
    hv_scheduler_collect(scheduler);
}

struct hv_browser_status hv_browser_poll_status(struct hv_browser *browser)
{
    hv_error_free(browser->update_error);
    browser->update_error = poll_update(browser);
    const struct hv_browser_capture *capture = browser->capture;
    hv_scheduler_collect(capture->scheduler);
    struct hv_scheduler_status jobs = hv_scheduler_get_status(capture->scheduler);
    /* Only a pending page becomes out of date, and a new version resets the page's picture. */
    if (jobs.change_count != browser->change_count && browser->has_pending_page) {
        browser->has_pending_page = false;
        browser->version++;
    }
    browser->change_count = jobs.change_count;
    if (browser->next_capture)
        jobs = (struct hv_scheduler_status){"capturing", -1, .can_cancel = true};
    bool has_exited = has_program_exited(browser);
    return (struct hv_browser_status){
        .program = browser->program_name,
        .source = browser->source_name,
        .capture_time = capture->time,
        .can_update = capture->is_updatable && !has_exited,
        .has_exited = has_exited,
        .can_cancel = jobs.can_cancel,
        .capture_serial = capture->serial,
        .update_error = browser->update_error ? hv_error_message(browser->update_error) : nullptr,
        .has_named_roots = capture->has_named_roots,
        .stage = jobs.stage,
        .fraction = jobs.fraction,
        .idle_progress = browser->idle_progress,
        .version = browser->version,
    };
}

/* Returns the listing that a filter of the last page would apply to, or nullptr. */
static struct hv_listing *find_shown_listing(const struct hv_browser *browser)
{
    struct hv_listing *listing =
        g_hash_table_lookup(browser->capture->listings, browser->last_location ?: "");
    if (listing && listing->flat_location)
        hv_error_free(hv_listing_get(browser->capture, listing->flat_location, &listing));
    return listing;
}

void hv_browser_run_idle_work(struct hv_browser *browser)
{
    struct hv_scheduler *scheduler = browser->capture->scheduler;
    bool is_busy = browser->next_capture || hv_scheduler_get_status(scheduler).stage;
    hv_scheduler_collect(scheduler);
    browser->idle_progress =
        is_busy ? 1 : hv_search_cache_prefetch(browser->capture, find_shown_listing(browser));
}

struct hv_error *hv_browser_save_snapshot(struct hv_browser *browser, const char *path)
{
    struct hv_scheduler *scheduler = browser->capture->scheduler;
    /* Only the build of the index cannot be repeated. */
    for (struct hv_scheduler_status jobs;
         (jobs = hv_scheduler_get_status(scheduler)).stage && !jobs.can_cancel;)
        hv_scheduler_wait(scheduler);
    hv_scheduler_stop(scheduler);
    return hv_snapshot_save(browser->capture->heap, nullptr, path);
}

const struct hv_browser_link *hv_browser_get_tabs(const struct hv_browser *browser)
{
    return hv_browser_list_tabs(browser->capture);
}

struct hv_error *hv_browser_read_page(struct hv_browser *browser,
                                      const struct hv_browser_state *state, size_t max_row_count,
                                      struct hv_browser_page **out)
{
    /* A sort that spans several calls needs its listings to stay cached. */
    if (g_strcmp0(browser->last_location, state->location) != 0) {
        hv_listing_trim_cache(browser->capture);
        g_free(browser->last_location);
        browser->last_location = g_strdup(state->location);
    }
    hv_scheduler_collect(browser->capture->scheduler);
    HV_TRY(hv_browser_page_new(browser->capture, state, max_row_count, out));
    browser->has_pending_page |= (*out)->is_pending;
    return nullptr;
}

/* The overview is never pending, but its picture needs the tree. */
static struct hv_error *wait_for_listing(struct hv_browser_capture *capture, const char *location,
                                         struct hv_listing **out)
{
    for (;; hv_scheduler_wait(capture->scheduler)) {
        hv_scheduler_collect(capture->scheduler);
        HV_TRY(hv_listing_get(capture, location, out));
        if (!hv_browser_capture_has_parts(capture, HV_PART_TREE))
            HV_TRY(hv_scheduler_check_parts(capture->scheduler));
        else if (!(*out)->is_pending)
            return nullptr;
    }
}

struct hv_error *hv_browser_get_picture(struct hv_browser *browser, const char *location,
                                        struct hv_browser_picture **out)
{
    struct hv_listing *listing;
    HV_TRY(wait_for_listing(browser->capture, location, &listing));
    if (!listing->picture || !listing->methods->draw)
        return hv_error_new(HV_NOT_FOUND, "the view '%s' has no picture", listing->title);
    struct hv_browser_picture *picture = g_new(struct hv_browser_picture, 1);
    *picture = (struct hv_browser_picture){hv_text_make_printable(listing->title, false),
                                           &browser->capture->view_heap};
    listing->methods->draw(listing, picture);
    *out = picture;
    return nullptr;
}

void hv_browser_picture_free(struct hv_browser_picture *picture)
{
    if (!picture)
        return;
    g_free(picture->title);
    g_strfreev(picture->roots);
    hv_diagram_free(picture->diagram);
    g_free(picture);
}

struct hv_error *hv_browser_write_picture(struct hv_browser *browser, const char *location,
                                          const struct hv_view_options *view_options,
                                          const struct hv_style *style, enum hv_format format,
                                          FILE *out)
{
    HV_AUTO(hv_browser_picture) picture = nullptr;
    HV_TRY(hv_browser_get_picture(browser, location, &picture));
    if (picture->diagram)
        return hv_diagram_write(picture->diagram, style, format, out);
    struct hv_view_options options = HV_OPTIONS_READ(hv_view_options, view_options);
    options.size = sizeof options;
    options.roots = (const char *const *)picture->roots;
    HV_AUTO(hv_view) view = nullptr;
    HV_TRY(hv_view_open(picture->heap, &options, &view));
    return hv_diagram_write(hv_view_diagram(view), style, format, out);
}
