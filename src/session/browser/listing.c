#include "session/browser/listing.h"

#include "analysis/retention/dominators.h"
#include "session/browser/row_order.h"
#include "session/browser/search_cache.h"
#include "session/browser/views/views.h"

static constexpr unsigned MAX_CACHED_LISTING_COUNT = 256;
static constexpr size_t DEFAULT_PREVIEW_COUNT = 30;

#define TREE_COLUMNS(hides_growth)                                                     \
    {                                                                                  \
        [HV_COLUMN_NAME] = {"name", HV_VALUE_TEXT},                                    \
        [HV_COLUMN_RETAINED] = {"retained", HV_VALUE_BYTES},                           \
        [HV_COLUMN_SHARE] = {"share", HV_VALUE_DECIMAL},                               \
        [HV_COLUMN_GROWTH] = {"growth", HV_VALUE_BYTES, .change = true, hides_growth}, \
        [HV_COLUMN_ENTRIES] = {"entries", HV_VALUE_COUNT},                             \
        [HV_COLUMN_COUNT] = {"count", HV_VALUE_COUNT},                                 \
        [HV_COLUMN_VALUE] = {"value", HV_VALUE_TEXT},                                  \
    }

static const struct hv_column tree_columns[] = TREE_COLUMNS(true);
static const struct hv_column tree_columns_with_growth[] = TREE_COLUMNS(false);

void *hv_listing_new(size_t size_bytes, const struct hv_listing_methods *methods,
                     struct hv_browser_capture *capture, const char *title)
{
    struct hv_listing *listing = g_malloc0(size_bytes);
    *listing = (struct hv_listing){
        .methods = methods,
        .capture = capture,
        .strings = g_string_chunk_new(256),
        .columns = capture->baseline ? tree_columns_with_growth : tree_columns,
        .column_count = HV_TREE_COLUMN_COUNT,
        .preview_count = DEFAULT_PREVIEW_COUNT,
        .notes = g_ptr_array_new(),
    };
    listing->title = g_string_chunk_insert(listing->strings, title);
    return listing;
}

void hv_listing_free(struct hv_listing *listing)
{
    if (!listing)
        return;
    if (listing->methods->clear)
        listing->methods->clear(listing);
    hv_search_cache_evict(listing);
    hv_row_order_free(listing->order);
    g_ptr_array_unref(listing->notes);
    g_string_chunk_free(listing->strings);
    g_free(listing);
}

struct hv_error *hv_listing_get(struct hv_browser_capture *capture, const char *location,
                                struct hv_listing **out)
{
    struct hv_listing *listing = g_hash_table_lookup(capture->listings, location);
    if (!listing) {
        HV_TRY(hv_browser_open_view(capture, location, &listing));
        if (!listing->is_pending)
            g_hash_table_insert(capture->listings, g_strdup(location), listing);
    }
    *out = listing;
    return nullptr;
}

struct hv_listing *hv_listing_get_pending(struct hv_browser_capture *capture)
{
    static const struct hv_listing_methods methods = {};
    if (!capture->pending_listing) {
        capture->pending_listing =
            hv_listing_new(sizeof(struct hv_listing), &methods, capture, "Analysing…");
        capture->pending_listing->is_pending = true;
    }
    return capture->pending_listing;
}

static gboolean is_unpinned(void *, void *listing, void *)
{
    return !((struct hv_listing *)listing)->is_pinned;
}

void hv_listing_trim_cache(struct hv_browser_capture *capture)
{
    if (g_hash_table_size(capture->listings) > MAX_CACHED_LISTING_COUNT)
        g_hash_table_foreach_remove(capture->listings, is_unpinned, nullptr);
}

void hv_listing_add_note(struct hv_listing *listing, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(listing->notes, g_string_chunk_insert(listing->strings, note));
}

struct hv_listing_row hv_listing_row_make(GStringChunk *strings)
{
    struct hv_listing_row row = {strings, .share = -1};
    for (size_t i = 0; i < HV_TREE_COLUMN_COUNT; i++)
        if (hv_value_is_number(tree_columns[i].type))
            row.cells[i].number = HV_NO_NUMBER;
    return row;
}

struct hv_listing_row hv_listing_read_row(struct hv_listing *listing, size_t index,
                                          GStringChunk *strings)
{
    struct hv_listing_row row = hv_listing_row_make(strings);
    listing->methods->read_row(listing, index, &row);
    return row;
}

char *hv_listing_join_cells(struct hv_listing *listing, size_t index, const char *separator)
{
    g_autoptr(GStringChunk) strings = g_string_chunk_new(1024);
    struct hv_listing_row row = hv_listing_read_row(listing, index, strings);
    GString *text = g_string_new(nullptr);
    for (size_t i = 0; i < listing->column_count; i++) {
        const struct hv_column *column = &listing->columns[i];
        if (!hv_column_is_shown(column) ||
            (listing->methods->get_subject && column->type != HV_VALUE_TEXT))
            continue;
        g_autofree char *cell = hv_value_format(column, hv_listing_row_get_cells(&row)[i]);
        g_string_append(g_string_append(text, cell), separator);
    }
    return g_string_free(text, false);
}

void hv_listing_row_set_size(struct hv_listing_row *row, const struct hv_browser_capture *capture,
                             int64_t bytes)
{
    row->cells[HV_COLUMN_RETAINED].number = bytes;
    uint64_t total_bytes = capture->total_bytes;
    if (bytes <= 0 || !total_bytes)
        return;
    row->share = MIN(1, (double)bytes / (double)total_bytes);
    row->cells[HV_COLUMN_SHARE].text =
        g_string_chunk_insert(row->strings, hv_format_percent(bytes, total_bytes).text);
}

void hv_links_add(struct hv_links *links, GStringChunk *strings, const char *label,
                  const char *view, const char *argument)
{
    size_t count = 0;
    while (links->items[count].label)
        count++;
    g_assert(count < HV_MAX_LINK_COUNT);
    links->items[count] = (struct hv_browser_link){
        label, argument ? hv_strings_format(strings, "%s:%s", view, argument) : view};
}

const char *hv_strings_format(GStringChunk *strings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert(strings, text);
}
