/* The difference between censuses. Rows are matched by key, which contains no address. */
#include "analysis/census/moved_lines.h"
#include "ghc/build_identity.h"

#include <heapvis/census.h>

/** The values of one key across the censuses. */
struct key_history {
    const char *key;
    int64_t first_count, first_bytes; /**< In the first census. */
    int64_t count, bytes;             /**< In the latest. */
    int64_t previous_bytes;           /**< In the census before the latest. */
    int64_t growth_count;             /**< The number of steps in which `bytes` increased. */
};

struct history {
    GPtrArray *keys;    /**< struct key_history */
    GHashTable *by_key; /**< The same elements, by key. */
    size_t census_count;
};

static int64_t get_number(const struct hv_table *table, size_t row, const char *column)
{
    return hv_table_cell(table, row, column)->number;
}

static int64_t get_field_delta(const struct hv_table *first, const struct hv_table *last,
                               const char *name)
{
    return hv_table_field(last, name)->number - hv_table_field(first, name)->number;
}

/* Transfers the history of each key that an edit has moved to its new key. Returns their count. */
static size_t follow_moved_lines(struct history *history)
{
    g_autoptr(GPtrArray) old_keys = g_ptr_array_new();
    g_autoptr(GPtrArray) new_keys = g_ptr_array_new();
    for (unsigned i = 0; i < history->keys->len; i++) {
        const struct key_history *key_history = history->keys->pdata[i];
        if (key_history->previous_bytes)
            g_ptr_array_add(old_keys, (char *)key_history->key);
        if (key_history->bytes)
            g_ptr_array_add(new_keys, (char *)key_history->key);
    }
    g_autoptr(GHashTable) matches = hv_moved_lines_match(old_keys, new_keys);

    /* A key can be both a source and a destination, so all sources are detached first. */
    g_autoptr(GArray) detached = g_array_new(false, false, sizeof(struct key_history));
    for (unsigned i = 0; i < old_keys->len; i++) {
        if (!g_hash_table_contains(matches, old_keys->pdata[i]))
            continue;
        struct key_history *old = g_hash_table_lookup(history->by_key, old_keys->pdata[i]);
        g_array_append_vals(detached, old, 1);
        *old = (struct key_history){old->key, .count = old->count, .bytes = old->bytes};
    }
    HV_EACH (const struct key_history, old, detached) {
        struct key_history *new =
            g_hash_table_lookup(history->by_key, g_hash_table_lookup(matches, old->key));
        new->first_count += old->first_count;
        new->first_bytes += old->first_bytes;
        new->previous_bytes = old->previous_bytes;
        new->growth_count = old->growth_count;
    }
    return detached->len;
}

static void read_rows(struct history *history, const struct hv_table *census)
{
    for (size_t row = 0; row < hv_table_row_count(census); row++) {
        const char *key = hv_table_cell(census, row, "key")->text;
        struct key_history *key_history = g_hash_table_lookup(history->by_key, key);
        if (!key_history) {
            key_history = g_new0(struct key_history, 1);
            key_history->key = key;
            g_hash_table_insert(history->by_key, (char *)key, key_history);
            g_ptr_array_add(history->keys, key_history);
        }
        key_history->count += get_number(census, row, "count");
        key_history->bytes += get_number(census, row, "bytes");
    }
}

/* Returns the number of keys whose source line moved. */
static size_t add_census(struct history *history, const struct hv_table *census, bool is_rebuilt)
{
    for (unsigned i = 0; i < history->keys->len; i++) {
        struct key_history *key_history = history->keys->pdata[i];
        key_history->previous_bytes = key_history->bytes;
        key_history->count = key_history->bytes = 0;
    }
    history->census_count++;
    read_rows(history, census);
    size_t moved_count = is_rebuilt ? follow_moved_lines(history) : 0;
    for (unsigned i = 0; i < history->keys->len; i++) {
        struct key_history *key_history = history->keys->pdata[i];
        if (history->census_count == 1) {
            key_history->first_count = key_history->count;
            key_history->first_bytes = key_history->bytes;
        } else {
            key_history->growth_count += key_history->bytes > key_history->previous_bytes;
        }
    }
    return moved_count;
}

static int compare_growth(const void *left, const void *right, void *data)
{
    const struct key_history *a = *(struct key_history *const *)left,
                             *b = *(struct key_history *const *)right;
    int64_t step_count = (int64_t)((const struct history *)data)->census_count - 1;
    if ((a->growth_count == step_count) != (b->growth_count == step_count))
        return a->growth_count == step_count ? -1 : 1;
    int order = HV_COMPARE(b->bytes - b->first_bytes, a->bytes - a->first_bytes);
    return order ? order : strcmp(a->key, b->key);
}

static struct hv_table *make_table(struct history *history)
{
    struct hv_table *table = hv_table_new((const struct hv_column[]){
        {"count", HV_VALUE_COUNT, .change = true},
        {"bytes", HV_VALUE_BYTES, .change = true},
        {"now", HV_VALUE_BYTES},
        {"grew", HV_VALUE_COUNT, .detail = history->census_count == 2},
        {"key", HV_VALUE_TEXT},
        {},
    });
    g_ptr_array_sort_with_data(history->keys, compare_growth, history);
    for (unsigned i = 0; i < history->keys->len; i++) {
        const struct key_history *key_history = history->keys->pdata[i];
        int64_t count = key_history->count - key_history->first_count;
        int64_t bytes = key_history->bytes - key_history->first_bytes;
        if (count || bytes)
            HV_TABLE_ROW(table, {.number = count}, {.number = bytes},
                         {.number = key_history->bytes}, {.number = key_history->growth_count},
                         {key_history->key});
    }
    return table;
}

/* Adds the change in a size that is not in any row. Returns whether it is known and not 0. */
static bool add_size_change(struct hv_table *table, const struct hv_table *first,
                            const struct hv_table *last, const char *name)
{
    if (!hv_table_field(first, name) || !hv_table_field(last, name))
        return false;
    int64_t change = get_field_delta(first, last, name);
    hv_table_add_field(table,
                       (struct hv_column){name, HV_VALUE_BYTES, .change = true, .detail = !change},
                       (union hv_value){.number = change});
    return change;
}

static bool is_complete_census(const struct hv_table *table)
{
    return !table->omitted_row_count && hv_table_field(table, "closures") &&
           hv_table_field(table, "bytes") && hv_table_field(table, "undecoded") &&
           (!hv_table_row_count(table) || hv_table_cell(table, 0, "max"));
}

struct hv_error *hv_census_diff(const struct hv_table *const *censuses, size_t count,
                                struct hv_table **out)
{
    if (count < 2)
        return hv_error_new(HV_USAGE, "a diff needs at least two heaps, but got %zu", count);
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new(g_str_hash, g_str_equal);
    struct history history = {keys, by_key};
    size_t moved_count = 0;
    int64_t undecoded_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_complete_census(censuses[i]))
            return hv_error_new(HV_USAGE, "table %zu is not a census with all its rows", i + 1);
        bool is_rebuilt = i > 0 && hv_build_identities_conflict(censuses[i - 1]->build_identity,
                                                                censuses[i]->build_identity);
        moved_count += add_census(&history, censuses[i], is_rebuilt);
        undecoded_count += hv_table_field(censuses[i], "undecoded")->number;
    }

    struct hv_table *table = make_table(&history);
    const struct hv_table *first = censuses[0], *last = censuses[count - 1];
    hv_table_add_field(table, (struct hv_column){"closures", HV_VALUE_COUNT, .change = true},
                       (union hv_value){.number = get_field_delta(first, last, "closures")});
    hv_table_add_field(table, (struct hv_column){"bytes", HV_VALUE_BYTES, .change = true},
                       (union hv_value){.number = get_field_delta(first, last, "bytes")});
    bool has_foreign_change = add_size_change(table, first, last, "foreign_bytes");
    bool has_compact_change = add_size_change(table, first, last, "compact_unused");
    hv_table_add_field(table,
                       (struct hv_column){"undecoded", HV_VALUE_COUNT, .detail = !undecoded_count},
                       (union hv_value){.number = undecoded_count});
    if (!hv_table_row_count(table))
        hv_table_add_note(table, has_foreign_change || has_compact_change ? "No closures changed."
                                                                          : "Nothing changed.");
    else if (count > 2)
        hv_table_add_note(table, "What grew in all %zu steps comes first.", count - 1);
    if (moved_count)
        hv_table_add_note(table,
                          "Lines that seem to have moved within their binding were matched: "
                          "%zu of them.",
                          moved_count);
    *out = table;
    return nullptr;
}
