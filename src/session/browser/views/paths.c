/* Paths from the roots: to one value, to a suspect, and to all the closures of a row. Each path is
 * a heading that names its root, followed by its steps. */
#include "analysis/common/plain_terms.h"
#include "analysis/retention/retainers.h"
#include "analysis/selector/row_selection.h"
#include "session/browser/path_search.h"
#include "session/browser/value_path.h"
#include "session/browser/views/views.h"

static constexpr size_t MAX_PATH_COUNT = 100;
static constexpr unsigned MAX_IGNORED_REFERENCE_COUNT = 256;
static constexpr size_t MAX_DRAWN_PATH_COUNT = 10;

struct path_row {
    const struct hv_path *path;
    const struct hv_path_step *step; /* nullptr for the heading. */
    const char *next_path; /* The argument that ignores the step's reference, or nullptr. */
};

struct path_listing {
    struct hv_listing listing;
    struct hv_paths *paths;
    GArray *rows;
};

static void read_path_row(struct hv_listing *listing, size_t index, struct hv_listing_row *row)
{
    const struct hv_browser_capture *capture = listing->capture;
    const struct path_row *item =
        &g_array_index(((struct path_listing *)listing)->rows, struct path_row, index);
    const struct hv_path_step *step = item->step;
    uint64_t count = step ? step->count : item->path->count;
    row->cells[HV_COLUMN_COUNT].number = count > 1 ? (int64_t)count : HV_NO_NUMBER;
    if (!step) {
        row->is_heading = true;
        row->cells[HV_COLUMN_NAME].text =
            hv_strings_format(row->strings, "From %s", item->path->root);
        return;
    }
    hv_listing_row_set_closure(row, capture,
                               hv_live_get_id(capture->scope->live, step->label.addr));
    row->key = nullptr;
    g_autofree char *name = hv_referring_field_prefix_key(
        hv_referring_field_get_direct(step->field), row->cells[HV_COLUMN_NAME].text);
    row->cells[HV_COLUMN_NAME].text = hv_strings_format(
        row->strings, "%s%s%s", name, step->via ? ", through " : "", step->via ? step->via : "");
    if (item->next_path)
        hv_links_add(&row->links, row->strings, "Ignore this reference", "path", item->next_path);
}

static void draw_paths(struct hv_listing *listing, struct hv_browser_picture *picture)
{
    picture->diagram = hv_retainers_make_diagram(
        listing->capture->heap, ((struct path_listing *)listing)->paths, MAX_DRAWN_PATH_COUNT, 0);
}

static void clear_paths(struct hv_listing *listing)
{
    struct path_listing *paths = (struct path_listing *)listing;
    hv_paths_free(paths->paths);
    g_array_unref(paths->rows);
}

static struct path_listing *create_listing(struct hv_browser_capture *capture)
{
    static const struct hv_listing_methods methods = {read_path_row, draw_paths, clear_paths};
    struct path_listing *paths = hv_listing_new(sizeof *paths, &methods, capture, "");
    paths->rows = g_array_new(false, false, sizeof(struct path_row));
    paths->listing.has_fixed_order = true;
    return paths;
}

static struct hv_paths *create_paths(void)
{
    struct hv_paths *paths = g_new(struct hv_paths, 1);
    *paths = (struct hv_paths){hv_path_array_new(), .strings = g_string_chunk_new(256)};
    return paths;
}

/* Makes the rows of `paths->paths`. The listing's location is "`view`:`argument`". */
static void add_rows(struct path_listing *paths, const char *view, const char *argument)
{
    HV_EACH (const struct hv_path, path, paths->paths->paths) {
        g_array_append_vals(paths->rows, &(struct path_row){path}, 1);
        HV_EACH (const struct hv_path_step, step, path->steps)
            g_array_append_vals(paths->rows, &(struct path_row){path, step}, 1);
    }
    paths->listing.row_count = paths->rows->len;
    if (paths->rows->len)
        paths->listing.picture = hv_strings_format(paths->listing.strings, "%s:%s", view, argument);
}

/* Parses a prefix of "!SERIAL-SOURCE-TARGET;" items, and returns the rest of `argument`. Ids are
 * valid in one capture, so the items of any other are skipped. */
static const char *parse_ignored_references(const struct hv_browser_capture *capture,
                                            const char *argument, GArray *references)
{
    while (*argument == '!') {
        uint32_t numbers[3];
        for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
            numbers[i] = *argument ? g_ascii_strtoull(argument + 1, (char **)&argument, 10) : 0;
        argument += *argument == ';';
        if (numbers[0] == capture->serial)
            g_array_append_vals(references, &(struct hv_edge_ids){numbers[1], numbers[2]}, 1);
    }
    return argument;
}

struct hv_error *hv_open_path(struct hv_browser_capture *capture, const char *argument,
                              struct hv_listing **out)
{
    struct path_listing *paths = create_listing(capture);
    HV_AUTO(hv_listing) listing = &paths->listing;
    g_autoptr(GArray) ignored = g_array_new(false, false, sizeof(struct hv_edge_ids));
    const char *value_path = parse_ignored_references(capture, argument, ignored);
    if (ignored->len > MAX_IGNORED_REFERENCE_COUNT)
        return hv_error_new(HV_LIMIT, "a path can ignore at most %u references",
                            MAX_IGNORED_REFERENCE_COUNT);
    struct hv_named_value target;
    uint32_t id;
    HV_TRY(hv_named_value_resolve_closure(listing, value_path, &target, &id));
    listing->title = hv_strings_format(listing->strings, "Path to %s", target.name);

    paths->paths = create_paths();
    g_autoptr(GArray) references = hv_path_search_run(capture, id, ignored, paths->paths);
    add_rows(paths, "path", argument);
    /* Row 0 is the heading, and row 1 the root. */
    for (unsigned i = 0; i < references->len; i++) {
        struct hv_edge_ids edge = g_array_index(references, struct hv_edge_ids, i);
        g_array_index(paths->rows, struct path_row, i + 2).next_path =
            hv_strings_format(listing->strings, "!%u-%" PRIu32 "-%" PRIu32 ";%s", capture->serial,
                              edge.source, edge.target, argument);
    }
    const char *noun = ignored->len == 1 ? "reference" : "references";
    if (!listing->row_count)
        hv_listing_add_note(listing,
                            "No path remains: without the %u ignored %s, it would be collected.",
                            ignored->len, noun);
    else if (ignored->len)
        hv_listing_add_note(listing, "This is the shortest path without the %u ignored %s.",
                            ignored->len, noun);
    else
        hv_listing_add_note(listing,
                            "This is the shortest path. Ignore a reference to see the next one.");
    *out = g_steal_pointer(&listing);
    return nullptr;
}

static void describe_finding(struct hv_listing *listing, const struct hv_finding *finding)
{
    const struct hv_suspect *suspect = finding->suspect;
    g_autofree char *summary = hv_text_use_plain_terms(suspect->summary);
    g_autofree char *source = hv_origin_format(suspect->origin);
    g_autofree char *nearest_code = hv_origin_format(finding->nearest_code);
    const char *const items[][2] = {
        {"", summary},
        {"Allocated by: ", source},
        {"Nearest code: ", nearest_code},
        {"Holds: ", suspect->contents},
        {"", suspect->advice},
        {"", listing->capture->diagnosis->build_advice},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(items); i++)
        if (items[i][1])
            hv_listing_add_note(listing, "%s%s", items[i][0], items[i][1]);
}

struct hv_error *hv_open_suspect(struct hv_browser_capture *capture, const char *key,
                                 struct hv_listing **out)
{
    struct path_listing *paths = create_listing(capture);
    HV_AUTO(hv_listing) listing = &paths->listing;
    const GArray *findings = capture->diagnosis->findings;
    size_t index = 0;
    while (index < findings->len &&
           !g_str_equal(hv_browser_format_finding_key(capture, index, listing->strings), key))
        index++;
    if (index == findings->len)
        return hv_error_new(HV_NOT_FOUND, "this capture has no suspect '%s'", key);
    const struct hv_finding *finding = &g_array_index(findings, struct hv_finding, index);
    listing->title = hv_strings_format(listing->strings, "Suspect: %s",
                                       hv_finding_format_name(capture, finding, listing->strings));
    describe_finding(listing, finding);
    paths->paths = create_paths();
    if (finding->path) {
        g_array_ref(finding->path->steps);
        g_array_append_vals(paths->paths->paths, finding->path, 1);
    }
    add_rows(paths, "suspect", key);
    *out = g_steal_pointer(&listing);
    return nullptr;
}

static struct hv_error *open_retainers(struct hv_browser_capture *capture, const uint64_t *targets,
                                       const char *name, const char *view, const char *argument,
                                       struct hv_listing **out)
{
    struct path_listing *paths = create_listing(capture);
    HV_AUTO(hv_listing) listing = &paths->listing;
    HV_TRY(hv_retainers_find_paths(capture->scope, targets, MAX_PATH_COUNT, &paths->paths));
    listing->title = hv_strings_format(listing->strings, "Retainers of %s", name);
    add_rows(paths, view, argument);
    hv_listing_add_note(listing,
                        "Values with similar paths share one, whose heading has their count.");
    if (paths->paths->omitted_count)
        hv_listing_add_note(listing, "Paths to less memory are omitted: %zu.",
                            paths->paths->omitted_count);
    *out = g_steal_pointer(&listing);
    return nullptr;
}

struct hv_error *hv_open_retainers(struct hv_browser_capture *capture, const char *argument,
                                   struct hv_listing **out)
{
    g_autofree uint64_t *targets = hv_set_new(capture->scope->live);
    const char *name;
    HV_TRY(hv_browser_select_instances(capture, argument, targets, &name));
    HV_TRY(open_retainers(capture, targets, name, "retainers", argument, out));
    hv_links_add(&(*out)->links, (*out)->strings, "Instances", "instances", argument);
    hv_links_add(&(*out)->links, (*out)->strings, "Retainers", "retainers", argument);
    return nullptr;
}

static struct hv_error *open_row_retainers(struct hv_browser_capture *capture,
                                           hv_select_row_fn *select_row, const char *name,
                                           const char *view, const char *address,
                                           struct hv_listing **out)
{
    hv_addr example;
    HV_TRY(hv_heap_resolve_address(capture->heap, address, &example));
    uint32_t id = hv_live_get_id(capture->scope->live, example);
    if (id == HV_NO_ID)
        return hv_error_new(HV_NOT_FOUND, "no live closure has the address %s", address);
    g_autofree uint64_t *targets = hv_set_new(capture->scope->live);
    HV_TRY(select_row(capture->scope, id, targets));
    return open_retainers(capture, targets, name, view, address, out);
}

struct hv_error *hv_open_duplicate_retainers(struct hv_browser_capture *capture,
                                             const char *address, struct hv_listing **out)
{
    return open_row_retainers(capture, hv_select_dups_row, "the copies", "duplicate-retainers",
                              address, out);
}

struct hv_error *hv_open_thread_retainers(struct hv_browser_capture *capture, const char *address,
                                          struct hv_listing **out)
{
    return open_row_retainers(capture, hv_select_threads_row, "the threads", "thread-retainers",
                              address, out);
}
