/* The views that show the table of an analysis or a query. */
#include "session/browser/value.h"
#include "session/browser/views/views.h"

#include <heapvis/census.h>
#include <heapvis/dups.h>
#include <heapvis/query.h>
#include <heapvis/threads.h>
#include <heapvis/types.h>

/** For the tables that can have a row for each closure: duplicates and queries. */
static constexpr size_t MAX_COMPUTED_ROW_COUNT = 100000;
static constexpr size_t MAX_ROOT_TEXT_CHARACTERS = 120;

struct table_listing;
typedef void add_links_fn(const struct table_listing *listing, size_t index,
                          struct hv_listing_row *row);

struct table_listing {
    struct hv_listing listing;
    const struct hv_table *table;
    struct hv_table *owned_table; /* Or nullptr. */
    struct hv_column *columns;
    add_links_fn *add_links; /* Or nullptr. */
};

/* Returns nullptr unless the table has the column `name`, with numbers or else with text. */
static const union hv_value *find_cell(const struct hv_table *table, size_t index, const char *name,
                                       bool is_number)
{
    for (size_t i = 0; i < hv_table_column_count(table); i++) {
        const struct hv_column *column = hv_table_column(table, i);
        if (g_str_equal(column->name, name) && hv_value_is_number(column->type) == is_number)
            return &hv_table_get_row(table, index)[i];
    }
    return nullptr;
}

static const char *get_text(const struct hv_table *table, size_t index, const char *name)
{
    const union hv_value *cell = find_cell(table, index, name, false);
    return cell ? cell->text : nullptr;
}

static void read_table_row(struct hv_listing *listing, size_t index, struct hv_listing_row *row)
{
    const struct table_listing *table = (struct table_listing *)listing;
    row->table_cells = hv_table_get_row(table->table, index);
    if (table->add_links)
        table->add_links(table, index, row);
}

static void clear_table(struct hv_listing *listing)
{
    struct table_listing *table = (struct table_listing *)listing;
    hv_table_free(table->owned_table);
    g_free(table->columns);
}

static void add_summary(struct hv_listing *listing, const struct hv_table *table)
{
    g_autoptr(GString) summary = g_string_new(nullptr);
    HV_EACH (const struct hv_summary_field, field, table->fields) {
        g_autofree char *value = hv_column_is_shown(&field->column)
                                     ? hv_value_format(&field->column, field->value)
                                     : nullptr;
        if (value && !(g_str_equal(field->column.name, "undecoded") && !field->value.number))
            hv_annotation_append(summary, "%s: %s", field->column.name, value);
    }
    if (table->omitted_row_count)
        hv_annotation_append(summary, "smaller rows omitted: %zu", table->omitted_row_count);
    if (summary->len)
        hv_listing_add_note(listing, "%s", summary->str);
}

/* The browser takes no command-line options, so a clause that names one is removed. */
static void add_notes(struct hv_listing *listing, const struct hv_table *table)
{
    g_autoptr(GRegex) option_clause =
        g_regex_new(" \\(see --[^)]*\\)|;[^;.]* --[a-z][^.]*", 0, 0, nullptr);
    for (unsigned i = 0; i < table->notes->len; i++) {
        g_autofree char *note =
            g_regex_replace_literal(option_clause, table->notes->pdata[i], -1, 0, "", 0, nullptr);
        hv_listing_add_note(listing, "%s", note);
    }
}

/* Borrows `table`. */
static struct table_listing *create_listing(struct hv_browser_capture *capture, const char *title,
                                            const struct hv_table *table, add_links_fn *add_links)
{
    static const struct hv_listing_methods methods = {read_table_row, .clear = clear_table};
    struct table_listing *result = hv_listing_new(sizeof *result, &methods, capture, title);
    struct hv_listing *listing = &result->listing;
    result->table = table;
    result->add_links = add_links;
    listing->row_count = hv_table_row_count(table);
    listing->column_count = hv_table_column_count(table);
    listing->columns = result->columns =
        g_memdup2(table->columns->data, listing->column_count * sizeof(struct hv_column));
    return result;
}

/* For an analysis: it shows the summary and the notes, and links replace the addresses. */
static struct hv_listing *borrow_table(struct hv_browser_capture *capture, const char *title,
                                       const struct hv_table *table, add_links_fn *add_links)
{
    struct table_listing *result = create_listing(capture, title, table, add_links);
    struct hv_listing *listing = &result->listing;
    for (size_t i = 0; i < listing->column_count; i++)
        result->columns[i].detail |= result->columns[i].type == HV_VALUE_ADDRESS;
    add_summary(listing, table);
    add_notes(listing, table);
    return listing;
}

static struct hv_listing *take_table(struct hv_browser_capture *capture, const char *title,
                                     struct hv_table *table, add_links_fn *add_links)
{
    struct hv_listing *listing = borrow_table(capture, title, table, add_links);
    ((struct table_listing *)listing)->owned_table = table;
    return listing;
}

static void add_value_links(struct hv_listing_row *row, const char *path)
{
    if (!path)
        return;
    hv_links_add_value(&row->links, row->strings, path);
    row->picture = hv_strings_format(row->strings, "value:%s", path);
}

struct hv_error *hv_open_memory(struct hv_browser_capture *capture, const char *,
                                struct hv_listing **out)
{
    *out = borrow_table(capture, "Memory", capture->memory_table, nullptr);
    return nullptr;
}

static void add_kind_links(const struct table_listing *listing, size_t index,
                           struct hv_listing_row *row)
{
    row->key = get_text(listing->table, index, "key");
    row->share = (double)hv_table_cell(listing->table, index, "bytes")->number /
                 (double)MAX(listing->listing.capture->total_bytes, 1);
    hv_links_add(&row->links, row->strings, "Instances", "instances", row->key);
    hv_links_add(&row->links, row->strings, "Retainers", "retainers", row->key);
}

struct hv_error *hv_open_census(struct hv_browser_capture *capture, const char *,
                                struct hv_listing **out)
{
    *out = borrow_table(capture, "Census", capture->census, add_kind_links);
    return nullptr;
}

struct hv_error *hv_open_thunks(struct hv_browser_capture *capture, const char *,
                                struct hv_listing **out)
{
    struct hv_table *table;
    HV_TRY(hv_census(capture->heap,
                     &HV_OPTIONS(hv_census_options, .roots = capture->roots, .thunks = true),
                     &table));
    *out = take_table(capture, "Thunks", table, add_kind_links);
    return nullptr;
}

static void add_duplicate_links(const struct table_listing *listing, size_t index,
                                struct hv_listing_row *row)
{
    const char *address = get_text(listing->table, index, "address");
    hv_links_add(&row->links, row->strings, "Retainers", "duplicate-retainers", address);
    add_value_links(row, address);
}

struct hv_error *hv_open_duplicates(struct hv_browser_capture *capture, const char *,
                                    struct hv_listing **out)
{
    struct hv_table *table;
    HV_TRY(hv_dups(
        capture->heap,
        &HV_OPTIONS(hv_dups_options, .roots = capture->roots, .max_rows = MAX_COMPUTED_ROW_COUNT),
        &table));
    *out = take_table(capture, "Duplicates", table, add_duplicate_links);
    return nullptr;
}

static void add_example_links(const struct table_listing *listing, size_t index,
                              struct hv_listing_row *row)
{
    add_value_links(row, get_text(listing->table, index, "example"));
}

struct hv_error *hv_open_types(struct hv_browser_capture *capture, const char *,
                               struct hv_listing **out)
{
    struct hv_table *table;
    HV_TRY(hv_types(capture->heap, &HV_OPTIONS(hv_types_options, .roots = capture->roots), &table));
    *out = take_table(capture, "Pointers between types", table, add_example_links);
    return nullptr;
}

static const char *format_thread_id(const struct hv_table *threads, size_t index,
                                    GStringChunk *strings)
{
    return hv_strings_format(strings, "%" PRId64, hv_table_cell(threads, index, "id")->number);
}

static void add_thread_links(const struct table_listing *listing, size_t index,
                             struct hv_listing_row *row)
{
    row->key = format_thread_id(listing->table, index, row->strings);
    hv_links_add(&row->links, row->strings, "Stack", "frames", row->key);
    add_value_links(row, hv_strings_format(row->strings, "thread:%s", row->key));
    hv_links_add(&row->links, row->strings, "Retainers", "thread-retainers",
                 get_text(listing->table, index, "address"));
    const char *blocked_on = get_text(listing->table, index, "blocked_on");
    if (blocked_on)
        hv_links_add(&row->links, row->strings, "Blocked on", "referrers", blocked_on);
}

struct hv_error *hv_open_threads(struct hv_browser_capture *capture, const char *,
                                 struct hv_listing **out)
{
    struct hv_table *table;
    HV_TRY(hv_threads(capture->heap,
                      &HV_OPTIONS(hv_threads_options, .roots = capture->roots, .group = true),
                      &table));
    *out = take_table(capture, "Threads", table, add_thread_links);
    return nullptr;
}

struct hv_error *hv_open_frames(struct hv_browser_capture *capture, const char *thread_id,
                                struct hv_listing **out)
{
    struct hv_listing *listing;
    HV_TRY(hv_listing_get(capture, "threads", &listing));
    if (listing->is_pending) {
        *out = listing;
        return nullptr;
    }
    const struct hv_table *threads = ((struct table_listing *)listing)->table;
    g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
    for (size_t i = 0; i < hv_table_row_count(threads); i++) {
        if (g_str_equal(format_thread_id(threads, i, strings), thread_id)) {
            *out =
                borrow_table(capture, hv_strings_format(strings, "Stack of thread %s", thread_id),
                             hv_table_cell(threads, i, "frames")->table, nullptr);
            return nullptr;
        }
    }
    return hv_error_new(HV_NOT_FOUND, "no row of this capture's threads has the id %s", thread_id);
}

static void add_root_links(const struct table_listing *listing, size_t index,
                           struct hv_listing_row *row)
{
    const char *root = get_text(listing->table, index, "root");
    bool is_numbered = g_str_has_prefix(root, "sp:") || g_str_has_prefix(root, "thread:");
    add_value_links(
        row, is_numbered && !strchr(root, '/') ? root : get_text(listing->table, index, "address"));
}

struct hv_error *hv_open_roots(struct hv_browser_capture *capture, const char *,
                               struct hv_listing **out)
{
    struct hv_table *table;
    HV_TRY(hv_heap_roots(capture->heap, MAX_ROOT_TEXT_CHARACTERS, true, &table));
    *out = take_table(capture, "Roots", table, add_root_links);
    return nullptr;
}

static void add_holder_links(const struct table_listing *listing, size_t index,
                             struct hv_listing_row *row)
{
    const struct hv_browser_capture *capture = listing->listing.capture;
    const char *path = get_text(listing->table, index, "path");
    for (uint32_t i = 1; path && i < capture->holders->count; i++) {
        const struct hv_holder *holder = &capture->holders->holders[i];
        g_autofree char *holder_path = holder->example && g_str_has_suffix(path, holder->step)
                                           ? hv_holder_format_path(capture->holders, i)
                                           : nullptr;
        if (holder_path && g_str_equal(holder_path, path) &&
            hv_holder_get_entries(holder) ==
                hv_table_cell(listing->table, index, "entries")->number) {
            add_value_links(row, hv_browser_format_path(capture, holder->example, row->strings));
            return;
        }
    }
}

struct hv_error *hv_open_growth(struct hv_browser_capture *capture, const char *,
                                struct hv_listing **out)
{
    if (!capture->baseline || !capture->baseline->holders)
        return hv_error_new(HV_NOT_FOUND, "growth needs two captures; update first");
    HV_TRY(hv_browser_capture_find_holders(capture));
    const struct hv_holders *const series[] = {capture->baseline->holders, capture->holders};
    struct hv_table *table;
    HV_TRY(hv_holders_diff(series, G_N_ELEMENTS(series), &table));
    *out = take_table(capture, "Growth since the last capture", table, add_holder_links);
    return nullptr;
}

/* A row of a query opens the closure that the first of these columns names. */
static void add_query_links(const struct table_listing *listing, size_t index,
                            struct hv_listing_row *row)
{
    static const char *const names[] = {"closure_id", "id", "target_id", "source_id"};
    const struct hv_browser_capture *capture = listing->listing.capture;
    const struct hv_live *live = capture->scope->live;
    const char *path = get_text(listing->table, index, "address");
    for (size_t i = 0; !path && i < G_N_ELEMENTS(names); i++) {
        const union hv_value *id = find_cell(listing->table, index, names[i], true);
        if (id && id->number >= 0 && id->number < live->heap_count)
            path =
                hv_browser_format_path(capture, hv_live_get_addr(live, id->number), row->strings);
    }
    add_value_links(row, path);
}

struct hv_error *hv_open_query(struct hv_browser_capture *capture, const char *sql,
                               struct hv_listing **out)
{
    struct hv_table *table;
    HV_TRY(hv_query(
        capture->heap, sql,
        &HV_OPTIONS(hv_query_options, .roots = capture->roots, .max_rows = MAX_COMPUTED_ROW_COUNT),
        &table));
    struct table_listing *result = create_listing(capture, "Query", table, add_query_links);
    result->owned_table = table;
    if (hv_table_field(table, "has_more")->number)
        hv_listing_add_note(
            &result->listing,
            "These are the first %zu rows; add a WHERE or an OFFSET for the others.",
            MAX_COMPUTED_ROW_COUNT);
    *out = &result->listing;
    return nullptr;
}
