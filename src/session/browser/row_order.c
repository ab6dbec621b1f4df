#include "session/browser/row_order.h"

#include "base/radix_sort.h"
#include "session/browser/row_filter.h"

/** The number of rows between two reads of the clock. */
static constexpr size_t BATCH_ROW_COUNT = 32;
/** While a sort is incomplete, this many rows are kept in order. */
static constexpr size_t PREVIEW_ROW_COUNT = 200;
/** A sort gets this long even if its filter has used the time slice. */
static constexpr int64_t MIN_SORT_TIME_US = 10000;
static constexpr size_t NO_COLUMN = SIZE_MAX;

struct hv_ordered_row {
    union {
        uint64_t rank; /* For a number: ascending in the requested direction. */
        const char *text;
    };
    uint64_t index;
};

struct hv_row_order {
    char *filter_text;
    struct hv_row_filter *filter; /* nullptr for an empty text. */
    size_t column;                /* Or NO_COLUMN. */
    enum hv_value_type type;
    bool is_descending, is_sorted;
    GArray *rows; /* Those that have been read for the sort. */
    GStringChunk *sort_keys;
};

void hv_row_order_free(struct hv_row_order *order)
{
    if (!order)
        return;
    g_free(order->filter_text);
    hv_row_filter_free(order->filter);
    g_array_unref(order->rows);
    g_string_chunk_free(order->sort_keys);
    g_free(order);
}

/* A share is text, and has the order of the first size. */
static size_t find_sort_column(const struct hv_listing *listing, const char *name)
{
    for (size_t i = 0; name && !listing->has_fixed_order && i < listing->column_count; i++) {
        const struct hv_column *column = &listing->columns[i];
        if (g_str_equal(name, "share") ? column->type == HV_VALUE_BYTES
                                       : g_str_equal(name, column->name))
            return i;
    }
    return NO_COLUMN;
}

static int compare_rows(const void *left, const void *right, void *data)
{
    const struct hv_row_order *order = data;
    const struct hv_ordered_row *a = left, *b = right;
    int result = hv_value_is_numeric(order->type) ? HV_COMPARE(a->rank, b->rank)
                 : order->is_descending           ? strverscmp(b->text, a->text)
                                                  : strverscmp(a->text, b->text);
    return result ? result : HV_COMPARE(a->index, b->index);
}

/* Returns an integer with the order of the number in `text`; HV_NO_NUMBER for nullptr. */
static int64_t rank_decimal(const char *text)
{
    if (!text)
        return HV_NO_NUMBER;
    double number = g_ascii_strtod(text, nullptr);
    int64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits < 0 ? -(bits & INT64_MAX) : bits;
}

static struct hv_ordered_row make_ordered_row(struct hv_row_order *order, union hv_value value,
                                              size_t index)
{
    if (!hv_value_is_numeric(order->type))
        return (struct hv_ordered_row){
            .text = g_string_chunk_insert(order->sort_keys, value.text ? value.text : ""), index};
    int64_t number = order->type == HV_VALUE_DECIMAL ? rank_decimal(value.text) : value.number;
    uint64_t rank = (uint64_t)number ^ UINT64_C(1) << 63;
    /* Empty cells are last in both directions. */
    return (struct hv_ordered_row){
        .rank = number == HV_NO_NUMBER || order->is_descending ? ~rank : rank, index};
}

/* Moves the last row into the sorted prefix, if it belongs there. */
static void update_preview(struct hv_row_order *order)
{
    struct hv_ordered_row *rows = (void *)order->rows->data;
    for (size_t i = order->rows->len - 1; i > 0;) {
        size_t previous = MIN(i, PREVIEW_ROW_COUNT) - 1;
        if (compare_rows(&rows[previous], &rows[i], order) < 0)
            return;
        struct hv_ordered_row row = rows[i];
        rows[i] = rows[previous];
        rows[i = previous] = row;
    }
}

static void sort_rows(struct hv_row_order *order)
{
    size_t count = order->rows->len;
    if (!hv_value_is_numeric(order->type)) {
        g_array_sort_with_data(order->rows, compare_rows, order);
        return;
    }
    g_autofree uint64_t *scratch = g_new(uint64_t, 2 * count);
    uint64_t *items = (void *)order->rows->data, varying_bits = 0;
    for (size_t i = 0; i < count; i++)
        varying_bits |= items[2 * i] ^ items[0];
    hv_radix_sort(items, scratch, count, 2, varying_bits);
}

static union hv_value read_sort_key(struct hv_listing *listing, size_t column, size_t index,
                                    GStringChunk *strings)
{
    if (listing->methods->get_size && column == HV_COLUMN_RETAINED)
        return (union hv_value){.number = listing->methods->get_size(listing, index)};
    struct hv_listing_row row = hv_listing_read_row(listing, index, strings);
    return hv_listing_row_get_cells(&row)[column];
}

static void set_sort(struct hv_row_order *order, const struct hv_listing *listing, size_t column,
                     bool is_descending)
{
    if (order->column == column && order->is_descending == is_descending)
        return;
    order->column = column;
    order->is_descending = is_descending;
    order->type = column == NO_COLUMN ? HV_VALUE_TEXT : listing->columns[column].type;
    g_array_set_size(order->rows, 0);
    g_string_chunk_clear(order->sort_keys);
    order->is_sorted = false;
}

/* Replaces the listing's order unless it has the filter `text`. */
static struct hv_error *set_filter(struct hv_listing *listing, const char *text)
{
    if (listing->order && g_str_equal(listing->order->filter_text, text))
        return nullptr;
    g_clear_pointer(&listing->order, hv_row_order_free);
    struct hv_row_filter *filter = nullptr;
    if (*text)
        HV_TRY(hv_row_filter_new(listing, text, &filter));
    listing->order = g_new(struct hv_row_order, 1);
    *listing->order = (struct hv_row_order){
        .filter_text = g_strdup(text),
        .filter = filter,
        .column = NO_COLUMN,
        .rows = g_array_new(false, false, sizeof(struct hv_ordered_row)),
        .sort_keys = g_string_chunk_new(4096),
    };
    return nullptr;
}

static void read_batch(struct hv_listing *listing, const struct hv_row_selection *unsorted)
{
    struct hv_row_order *order = listing->order;
    g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
    size_t end = MIN(order->rows->len + BATCH_ROW_COUNT, unsorted->count);
    while (order->rows->len < end) {
        size_t index = hv_row_selection_get_index(unsorted, order->rows->len);
        struct hv_ordered_row row =
            make_ordered_row(order, read_sort_key(listing, order->column, index, strings), index);
        g_array_append_val(order->rows, row);
        update_preview(order);
    }
}

static struct hv_row_selection continue_sort(struct hv_listing *listing,
                                             struct hv_row_selection unsorted, int64_t deadline_us)
{
    struct hv_row_order *order = listing->order;
    do
        read_batch(listing, &unsorted);
    while (order->rows->len < unsorted.count && g_get_monotonic_time() < deadline_us);
    size_t count = order->rows->len;
    double progress =
        unsorted.progress * (count < unsorted.count ? (double)count / (double)unsorted.count : 1);
    if (progress == 1 && !order->is_sorted && count > PREVIEW_ROW_COUNT)
        sort_rows(order);
    order->is_sorted = progress == 1;
    return (struct hv_row_selection){count, progress, (void *)order->rows->data};
}

struct hv_error *hv_listing_select_rows(struct hv_listing *listing, struct hv_row_criteria criteria,
                                        int64_t deadline_us, struct hv_row_selection *out)
{
    g_autofree char *filter_text = g_utf8_make_valid(criteria.filter ? criteria.filter : "", -1);
    size_t column = find_sort_column(listing, criteria.sort_column);
    *out = (struct hv_row_selection){listing->row_count, 1};
    if (!listing->row_count || (!*filter_text && column == NO_COLUMN))
        return nullptr;
    HV_TRY(set_filter(listing, filter_text));
    struct hv_row_filter *filter = listing->order->filter;
    if (filter) {
        HV_TRY(hv_row_filter_continue(filter, deadline_us));
        struct hv_row_matches matches = hv_row_filter_get_matches(filter);
        *out = (struct hv_row_selection){matches.count,
                                         (double)matches.decided_count / (double)listing->row_count,
                                         .filter = filter};
        deadline_us = MAX(deadline_us, g_get_monotonic_time() + MIN_SORT_TIME_US);
    }
    set_sort(listing->order, listing, column, criteria.is_descending);
    if (column != NO_COLUMN)
        *out = continue_sort(listing, *out, deadline_us);
    return nullptr;
}

size_t hv_row_selection_get_index(const struct hv_row_selection *selection, size_t position)
{
    return selection->rows     ? selection->rows[position].index
           : selection->filter ? hv_row_filter_get_match(selection->filter, position)
                               : position;
}
