#include "profile/recorder/band_continuity.h"

/* The matching is quadratic, and a chart shows no more bands than this. */
constexpr unsigned MAX_MATCHED_ROW_COUNT = 200;
constexpr unsigned MAX_RENAMED_BAND_COUNT = 20; /* In one sample. Each sorts all the bands. */
constexpr uint64_t MAX_VALUE_GROWTH_FACTOR = 8; /* From one sample to the next. */
constexpr double MIN_SIMILARITY = 0.5;
constexpr double MIN_SHARED_VALUE_SIMILARITY = 0.75;

static double get_share(const struct hv_holder_row *row, const void *key)
{
    return (double)GPOINTER_TO_SIZE(g_hash_table_lookup(row->bytes_by_key, key)) /
           (double)row->bytes;
}

/* The share of their bytes that both rows have in closures of the same kinds. */
static double compare_contents(const struct hv_holder_row *row, const struct hv_holder_row *other)
{
    double similarity = 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, row->bytes_by_key);
    for (void *key; g_hash_table_iter_next(&iterator, &key, nullptr);)
        similarity += MIN(get_share(row, key), get_share(other, key));
    return similarity;
}

/* Two records that share a value get its bytes in turn, so the rows are nearly equal. */
static double compare_fields(const struct hv_holder_row *row, const struct hv_holder_row *previous,
                             uint64_t lost_bytes)
{
    if (row->step == previous->step)
        return 1;
    double size_ratio = (double)MIN(row->bytes, lost_bytes) / (double)MAX(row->bytes, lost_bytes);
    double similarity = size_ratio * compare_contents(row, previous);
    return previous->kind == HV_HOLDER_FIELD && similarity > MIN_SHARED_VALUE_SIMILARITY
               ? similarity
               : 0;
}

/* A thread has a value's bytes whenever its code refers only to the value's parts. A band that is
 * named "thunk" ends once the value has a better name. */
static double compare_values(const struct hv_holder_row *row, const struct hv_holder_row *previous)
{
    bool can_continue =
        (previous->kind == HV_HOLDER_VALUE || previous->kind == HV_HOLDER_THREADS) &&
        !g_str_equal(previous->name, "thunk") &&
        row->bytes / MAX_VALUE_GROWTH_FACTOR <= previous->bytes;
    return can_continue ? compare_contents(row, previous) : 0;
}

static uint64_t get_band_bytes(GHashTable *bytes_by_name, const char *name)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(bytes_by_name, name));
}

static void add_band_bytes(GHashTable *bytes_by_name, const char *name, uint64_t bytes)
{
    g_hash_table_insert(bytes_by_name, (char *)name,
                        GSIZE_TO_POINTER(get_band_bytes(bytes_by_name, name) + bytes));
}

/* `bytes_by_name` has the bytes that each band of `previous_rows` has in the new sample so far. */
static const struct hv_holder_row *find_predecessor(const struct hv_holder_row *row,
                                                    const GArray *previous_rows,
                                                    GHashTable *bytes_by_name)
{
    const struct hv_holder_row *best = nullptr;
    double best_similarity = MIN_SIMILARITY;
    for (unsigned i = 0; i < MIN(previous_rows->len, MAX_MATCHED_ROW_COUNT); i++) {
        const struct hv_holder_row *previous =
            &g_array_index(previous_rows, struct hv_holder_row, i);
        uint64_t kept_bytes = get_band_bytes(bytes_by_name, previous->name);
        if (kept_bytes > previous->bytes / 2)
            continue;
        double similarity = row->kind == HV_HOLDER_FIELD
                                ? compare_fields(row, previous, previous->bytes - kept_bytes)
                                : compare_values(row, previous);
        if (similarity > best_similarity) {
            best = previous;
            best_similarity = similarity;
        }
    }
    return best;
}

/* Fails if `new_key` has bytes in some sample. Otherwise the two bands exchange their keys. */
static bool try_rename_band(struct hv_timeline *timeline, const char *key, const char *new_key)
{
    uint32_t index = hv_timeline_intern_band(timeline, key, strlen(key));
    uint32_t other_index = hv_timeline_intern_band(timeline, new_key, strlen(new_key));
    if (hv_timeline_get_band(timeline, other_index)->peak_bytes)
        return false;
    hv_timeline_rename_band(timeline, index, new_key, nullptr);
    hv_timeline_rename_band(timeline, other_index, key, nullptr);
    hv_timeline_finish_renaming(timeline);
    return true;
}

void hv_holder_rows_continue_bands(GArray *rows, const GArray *previous_rows,
                                   struct hv_timeline *timeline)
{
    g_autoptr(GHashTable) bytes_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    HV_EACH (const struct hv_holder_row, previous, previous_rows)
        add_band_bytes(bytes_by_name, previous->name, 0);
    g_autoptr(GPtrArray) new_rows = g_ptr_array_new();
    HV_EACH (struct hv_holder_row, row, rows)
        if (g_hash_table_contains(bytes_by_name, row->name))
            add_band_bytes(bytes_by_name, row->name, row->bytes);
        else if (row->kind == HV_HOLDER_FIELD || row->kind == HV_HOLDER_VALUE)
            g_ptr_array_add(new_rows, row);

    for (unsigned i = 0; i < MIN(new_rows->len, MAX_MATCHED_ROW_COUNT); i++) {
        struct hv_holder_row *row = new_rows->pdata[i];
        const struct hv_holder_row *previous = find_predecessor(row, previous_rows, bytes_by_name);
        if (!previous)
            continue;
        if (timeline && i < MAX_RENAMED_BAND_COUNT && row->kind == HV_HOLDER_FIELD &&
            !get_band_bytes(bytes_by_name, previous->name) &&
            try_rename_band(timeline, previous->name, row->name)) {
            add_band_bytes(bytes_by_name, previous->name, previous->bytes);
            continue;
        }
        g_free(row->name);
        row->name = g_strdup(previous->name);
        add_band_bytes(bytes_by_name, row->name, row->bytes);
    }
}
