#include "session/browser/page.h"

#include "base/text_format.h"
#include "session/browser/address_tracker.h"
#include "session/browser/row_order.h"
#include "session/browser/value_path.h"

/** How long one call filters and sorts. */
static constexpr int64_t TIME_SLICE_US = 50000;
/** Rows at this depth are opened as views of their own, which also bounds the recursion. */
static constexpr unsigned MAX_DEPTH = 40;
/** A selected row that has moved further is not followed. Reading that many takes about a second.
 */
static constexpr size_t MAX_SELECTION_DISTANCE = 20000;
static constexpr int DIGEST_LENGTH = 10;

struct page_builder {
    struct hv_browser_page *page;
    const struct hv_browser_state *state;
    struct hv_listing *listing; /* The top-level one. */
    GStringChunk *row_strings;
    int64_t deadline_us;
};

struct hv_browser_state *hv_browser_state_new(const char *location)
{
    struct hv_browser_state *state = g_new0(struct hv_browser_state, 1);
    state->location = g_strdup(location);
    return state;
}

void hv_browser_state_free(struct hv_browser_state *state)
{
    if (!state)
        return;
    g_free(state->location);
    g_free(state->filter);
    g_free(state->sort_column);
    g_free(state->selected_id);
    g_clear_pointer(&state->expansions, g_hash_table_unref);
    g_free(state);
}

void hv_browser_state_set_expanded(struct hv_browser_state *state, const char *row_id,
                                   bool is_expanded)
{
    if (!state->expansions)
        state->expansions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    g_hash_table_insert(state->expansions, g_strdup(row_id), GINT_TO_POINTER(is_expanded));
}

static bool is_row_expanded(const struct hv_browser_state *state, const char *row_id,
                            bool is_expanded_by_default)
{
    void *value;
    return state->expansions &&
                   g_hash_table_lookup_extended(state->expansions, row_id, nullptr, &value)
               ? value != nullptr
               : is_expanded_by_default;
}

static const char *copy_location(struct hv_browser_page *page, const char *location)
{
    return location ? hv_strings_move_into(page->strings, g_utf8_make_valid(location, -1))
                    : nullptr;
}

static const char *copy_text(struct hv_browser_page *page, const char *text)
{
    return hv_strings_move_into(page->strings, hv_text_make_printable(text, false));
}

static const struct hv_browser_link *copy_links(struct hv_browser_page *page,
                                                const struct hv_links *links)
{
    struct hv_links *copy = g_memdup2(links, sizeof *links);
    g_ptr_array_add(page->allocations, copy);
    for (struct hv_browser_link *link = copy->items; link->label; link++)
        link->location = copy_location(page, link->location);
    return copy->items;
}

static const char *const *format_cells(const struct page_builder *builder,
                                       const union hv_value *values)
{
    const struct hv_column *columns = builder->listing->columns;
    const char **cells = g_new(const char *, builder->page->columns->len);
    g_ptr_array_add(builder->page->allocations, cells);
    for (size_t i = 0, count = 0; i < builder->listing->column_count; i++)
        if (hv_column_is_shown(&columns[i]))
            cells[count++] = hv_strings_move_into(builder->page->strings,
                                                  hv_value_format(&columns[i], values[i]));
    return cells;
}

/* The id of a nested row starts with that of its top-level row. */
static const char *make_row_id(GStringChunk *strings, const char *parent_id, const char *key)
{
    g_autofree char *path = g_strconcat(parent_id, "/", key, nullptr);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_MD5, path, -1);
    return hv_strings_format(strings, "%.*s%.*s", DIGEST_LENGTH, parent_id, DIGEST_LENGTH, digest);
}

static const char *get_row_key(const struct hv_listing_row *row, size_t index)
{
    return row->key ? row->key : hv_strings_format(row->strings, "%zu", index);
}

/* Adds a row under a tree's row, with a link to `location` unless that is nullptr. */
static void add_placeholder_row(const struct page_builder *builder, const char *parent_id,
                                unsigned depth, const char *text, const char *location,
                                int64_t bytes)
{
    struct hv_browser_page *page = builder->page;
    struct hv_listing_row source = hv_listing_row_make(builder->row_strings);
    source.cells[HV_COLUMN_NAME].text = text;
    source.cells[HV_COLUMN_RETAINED].number = bytes;
    struct hv_links links = {{{location ? "Show all" : nullptr, location}}};
    struct hv_browser_row row = {make_row_id(page->strings, parent_id, ""),
                                 format_cells(builder, source.cells), depth, .share = -1,
                                 copy_links(page, &links)};
    g_array_append_val(page->rows, row);
}

static struct hv_error *select_rows(const struct page_builder *builder, struct hv_listing *listing,
                                    const char *filter, struct hv_row_selection *out)
{
    struct hv_row_criteria criteria = {filter, builder->state->sort_column,
                                       builder->state->is_descending};
    HV_TRY(hv_listing_select_rows(listing, criteria, builder->deadline_us, out));
    builder->page->progress = MIN(builder->page->progress, out->progress);
    builder->page->is_pending |= listing->is_pending;
    return nullptr;
}

static int64_t add_row(const struct page_builder *builder, struct hv_listing *listing, size_t index,
                       const char *parent_id, unsigned depth);

// NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds the nesting of rows.
static void add_children(const struct page_builder *builder, const char *location,
                         const char *parent_id, unsigned depth)
{
    struct hv_listing *listing;
    HV_AUTO(hv_error) error = hv_listing_get(builder->listing->capture, location, &listing);
    if (error) {
        add_placeholder_row(builder, parent_id, depth, hv_error_message(error), nullptr,
                            HV_NO_NUMBER);
        return;
    }
    /* In a cycle it is the top-level listing, whose filtered order must stay cached. */
    struct hv_row_selection selection = {listing->row_count};
    if (listing != builder->listing)
        hv_error_free(select_rows(builder, listing, nullptr, &selection));
    size_t count = MIN(selection.count, listing->preview_count);
    if (count + 1 == selection.count)
        count++;
    /* A descendant can continue the sort of this listing, which invalidates `selection`. */
    g_autofree size_t *indices = g_new(size_t, count);
    for (size_t i = 0; i < count; i++)
        indices[i] = hv_row_selection_get_index(&selection, i);
    int64_t omitted_bytes = listing->total_bytes;
    for (size_t i = 0; i < count; i++)
        omitted_bytes -= add_row(builder, listing, indices[i], parent_id, depth);
    if (count < listing->row_count) {
        g_autofree char *omitted = hv_format_count((int64_t)(listing->row_count - count));
        add_placeholder_row(builder, parent_id, depth,
                            hv_strings_format(builder->row_strings, "… %s more", omitted), location,
                            listing->total_bytes ? omitted_bytes : HV_NO_NUMBER);
    }
}

/* Adds the row with its expanded descendants, and returns its retained size, or 0. */
static int64_t add_row(const struct page_builder *builder, struct hv_listing *listing, size_t index,
                       const char *parent_id, unsigned depth)
{
    struct hv_browser_page *page = builder->page;
    struct hv_listing_row source = hv_listing_read_row(listing, index, builder->row_strings);
    struct hv_browser_row row = {
        .id = make_row_id(page->strings, parent_id, get_row_key(&source, index)),
        .cells = format_cells(builder, hv_listing_row_get_cells(&source)),
        .depth = depth,
        .is_heading = source.is_heading,
        .is_expandable = source.children && depth < MAX_DEPTH,
        .share = source.share,
        .links = copy_links(page, &source.links),
        .picture = copy_location(page, source.picture),
    };
    if (!depth && source.key && g_str_has_prefix(source.key, "0x"))
        hv_address_queue_add(&listing->capture->tracker->shown, source.key);
    row.is_expanded =
        row.is_expandable && is_row_expanded(builder->state, row.id, source.is_expanded_by_default);
    g_array_append_val(page->rows, row);
    if (row.is_expanded)
        add_children(builder, source.children, row.id, row.depth + 1);
    return MAX(source.cells[HV_COLUMN_RETAINED].number, 0);
}
// NOLINTEND(misc-no-recursion)

static bool contains_selection(const struct page_builder *builder, size_t index)
{
    g_autoptr(GStringChunk) strings = g_string_chunk_new(1024);
    struct hv_listing_row row = hv_listing_read_row(builder->listing, index, strings);
    return g_str_has_prefix(builder->state->selected_id,
                            make_row_id(strings, "", get_row_key(&row, index)));
}

/* If the selected row was named by an earlier address, resolving that gives it the same id again.
 */
static void resolve_selected_address(const struct page_builder *builder)
{
    struct hv_browser_capture *capture = builder->listing->capture;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, capture->tracker->paths);
    for (void *address; g_hash_table_iter_next(&iterator, &address, nullptr);)
        if (g_str_has_prefix(builder->state->selected_id,
                             make_row_id(builder->row_strings, "", address)))
            hv_error_free(hv_named_value_resolve(capture, address, builder->row_strings,
                                                 &(struct hv_named_value){}));
}

/* Returns the offset of a page that has the selected row, searching outwards from `offset`; or
 * `offset` if the row is not found. */
static size_t follow_selection(const struct page_builder *builder,
                               const struct hv_row_selection *selection, size_t offset,
                               size_t max_row_count)
{
    if (selection->count && hv_browser_capture_has_parts(builder->listing->capture, HV_PART_VALUES))
        resolve_selected_address(builder);
    for (size_t distance = 0; distance < MIN(selection->count, MAX_SELECTION_DISTANCE);
         distance++) {
        /* A position before the first row wraps around, and so is out of range. */
        const size_t positions[] = {offset + distance, offset - distance - 1};
        for (size_t i = 0; i < G_N_ELEMENTS(positions); i++) {
            size_t position = positions[i];
            if (position < selection->count &&
                contains_selection(builder, hv_row_selection_get_index(selection, position)))
                return position - offset < max_row_count ? offset : position;
        }
    }
    return offset;
}

static struct hv_browser_page *create_page(const struct hv_listing *listing)
{
    struct hv_browser_page *page = g_new(struct hv_browser_page, 1);
    *page = (struct hv_browser_page){
        .columns = g_array_new(false, false, sizeof(struct hv_column)),
        .rows = g_array_new(false, false, sizeof(struct hv_browser_row)),
        .notes = g_ptr_array_new(),
        .progress = 1,
        .strings = g_string_chunk_new(4096),
        .allocations = g_ptr_array_new_with_free_func(g_free),
    };
    page->title = copy_text(page, listing->title);
    page->links = copy_links(page, &listing->links);
    page->picture = copy_location(page, listing->picture);
    for (size_t i = 0; i < listing->column_count; i++) {
        struct hv_column column = listing->columns[i];
        column.name = copy_text(page, column.name);
        if (hv_column_is_shown(&column))
            g_array_append_val(page->columns, column);
    }
    for (unsigned i = 0; i < listing->notes->len; i++) {
        g_autofree char *note = g_strdelimit(g_strdup(listing->notes->pdata[i]), "\n", ' ');
        g_ptr_array_add(page->notes, (char *)copy_text(page, note));
    }
    return page;
}

struct hv_error *hv_browser_page_new(struct hv_browser_capture *capture,
                                     const struct hv_browser_state *state, size_t max_row_count,
                                     struct hv_browser_page **out)
{
    struct hv_listing *listing;
    HV_TRY(hv_listing_get(capture, state->location, &listing));
    HV_AUTO(hv_browser_page) page = create_page(listing);
    if (state->filter && *state->filter && listing->flat_location)
        HV_TRY(hv_listing_get(capture, listing->flat_location, &listing));

    g_autoptr(GStringChunk) row_strings = g_string_chunk_new(4096);
    struct page_builder builder = {page, state, listing, row_strings,
                                   g_get_monotonic_time() + TIME_SLICE_US};
    struct hv_row_selection selection;
    HV_TRY(select_rows(&builder, listing, state->filter, &selection));
    page->match_count = selection.count;
    page->total_count = listing->row_count;
    page->offset = state->offset < selection.count
                       ? state->offset
                       : selection.count - MIN(selection.count, max_row_count);
    if (state->follows_selection && state->selected_id && *state->selected_id)
        page->offset = follow_selection(&builder, &selection, page->offset, max_row_count);
    size_t end = page->offset + MIN(max_row_count, selection.count - page->offset);
    for (size_t position = page->offset; position < end; position++)
        add_row(&builder, listing, hv_row_selection_get_index(&selection, position), "", 0);
    *out = g_steal_pointer(&page);
    return nullptr;
}

void hv_browser_page_free(struct hv_browser_page *page)
{
    if (!page)
        return;
    g_array_unref(page->columns);
    g_array_unref(page->rows);
    g_ptr_array_unref(page->notes);
    g_string_chunk_free(page->strings);
    g_ptr_array_unref(page->allocations);
    g_free(page);
}
