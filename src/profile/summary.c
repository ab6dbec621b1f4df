/* A trie's hot spots and its tree, as text and as tables. */
#include "profile/trie.h"

#include "model/table.h"
#include "profile/readers/rounding.h"

/* Deeper rows print their depth as a number, so that the text size is linear in the tree size. */
constexpr uint32_t MAX_INDENTED_DEPTH = 100;

struct hot_spot {
    const char *text;
    uint32_t name;
    int64_t local;
};

static int compare_hot_spots(const void *left, const void *right)
{
    const struct hot_spot *a = left, *b = right;
    return HV_COMPARE(ABS(b->local), ABS(a->local)) ?: strcmp(a->text, b->text);
}

/* The names with the most local samples, wherever they occur. A remainder ranks by magnitude. */
static GArray *find_hot_spots(const struct hv_profile *profile, enum hv_count count,
                              size_t max_count)
{
    g_autofree int64_t *sums = g_new0(int64_t, profile->names->len + 1);
    HV_EACH (struct hv_trie_node, node, profile->nodes)
        sums[node->name] += node->local[count];
    GArray *spots = g_array_new(false, false, sizeof(struct hot_spot));
    for (uint32_t name = 0; name < profile->names->len; name++) {
        struct hot_spot spot = {hv_trie_get_name(profile, name)->text, name, sums[name]};
        if (spot.local)
            g_array_append_val(spots, spot);
    }
    g_array_sort(spots, compare_hot_spots);
    return g_array_set_size(spots, MIN(spots->len, max_count));
}

/* Keeps only the hot spots and their ancestors. Their counts are unchanged. */
static void prune_to_hot_spots(const struct hv_profile *profile, const GArray *spots, GArray *lines)
{
    g_autofree bool *is_hot = g_new0(bool, profile->names->len + 1);
    HV_EACH (struct hot_spot, spot, spots)
        is_hot[spot->name] = true;
    g_autofree bool *is_kept = g_new0(bool, profile->nodes->len);
    for (size_t i = lines->len; i-- > 0;) {
        const struct hv_trie_line *line = &g_array_index(lines, struct hv_trie_line, i);
        is_kept[line->node] |= is_hot[line->name];
        is_kept[hv_trie_get_node(profile, line->node)->parent] |= is_kept[line->node];
    }
    size_t kept_count = 0;
    HV_EACH (struct hv_trie_line, line, lines)
        if (is_kept[line->node])
            g_array_index(lines, struct hv_trie_line, kept_count++) = *line;
    g_array_set_size(lines, kept_count);
}

static GArray *list_tree_lines(const struct hv_profile *profile, enum hv_count count,
                               enum hv_profile_report report, const GArray *spots)
{
    GArray *lines = hv_trie_flatten(profile, count, HV_LARGEST_FIRST);
    if (report == HV_PROFILE_MINI)
        prune_to_hot_spots(profile, spots, lines);
    return lines;
}

/* Converting shares to counts leaves remainders of a few bytes, even where the shares add up. */
static bool is_negligible_remainder(const char *name, int64_t count, uint64_t total)
{
    return strcmp(name, HV_ROUNDING_LABEL) == 0 &&
           strcmp(hv_format_share(ABS(count), total).text, "0.00%") == 0;
}

static void print_hot_spots(const GArray *spots, uint64_t total, FILE *out)
{
    fputs("\n  local  hot spot\n", out);
    HV_EACH (struct hot_spot, spot, spots)
        if (!is_negligible_remainder(spot->text, spot->local, total))
            fprintf(out, "%7s  %s\n", hv_format_share(spot->local, total).text, spot->text);
}

static void print_tree(const struct hv_profile *profile, const GArray *lines, uint64_t total,
                       FILE *out)
{
    fputs("\ninherited    local  name\n", out);
    HV_EACH (struct hv_trie_line, line, lines) {
        const char *name = hv_trie_get_name(profile, line->name)->text;
        if (line->local == line->inherited && is_negligible_remainder(name, line->local, total))
            continue;
        fprintf(out, "%9s  %7s  %*s", hv_format_share(line->inherited, total).text,
                hv_format_share(line->local, total).text,
                2 * (int)MIN(line->depth, MAX_INDENTED_DEPTH), "");
        if (line->depth > MAX_INDENTED_DEPTH)
            fprintf(out, "[%" PRIu32 "] ", line->depth);
        fprintf(out, "%s\n", name);
    }
}

static void print_count(const struct hv_profile *profile, enum hv_count count,
                        enum hv_profile_report report, size_t hot_spots, FILE *out)
{
    uint64_t total = profile->totals[count];
    if (total == 0)
        return;
    g_autoptr(GArray) spots = find_hot_spots(profile, count, hot_spots);
    if (report != HV_PROFILE_MINI)
        print_hot_spots(spots, total, out);
    if (report != HV_PROFILE_HOT) {
        g_autoptr(GArray) lines = list_tree_lines(profile, count, report, spots);
        print_tree(profile, lines, total, out);
    }
}

void hv_profile_print(const struct hv_profile *profile, enum hv_profile_report report,
                      size_t hot_spots, FILE *out)
{
    g_autofree char *total_text =
        hv_unit_format_amount(profile->unit, profile->totals[HV_COUNT_ALL]);
    fprintf(out, "%s\n", total_text);
    print_count(profile, HV_COUNT_ALL, report, hot_spots, out);
    if (!profile->has_wakeups)
        return;
    g_autofree char *wakeups =
        hv_unit_format_amount(profile->unit, profile->totals[HV_COUNT_WAKEUPS]);
    if (profile->totals[HV_COUNT_WAKEUPS])
        fprintf(out, "\nWakeups: %s came after a wait\n", wakeups);
    else
        fputs("\nThere were no wakeups.\n", out);
    print_count(profile, HV_COUNT_WAKEUPS, report, hot_spots, out);
}

struct hv_table *hv_profile_table(const struct hv_profile *profile, enum hv_count count,
                                  enum hv_profile_report report, size_t hot_spots)
{
    enum hv_value_type type = hv_unit_is_bytes(profile->unit) ? HV_VALUE_BYTES : HV_VALUE_COUNT;
    const struct hv_column spot_columns[] = {{"name", HV_VALUE_TEXT}, {"local", type}, {}};
    const struct hv_column tree_columns[] = {
        {"depth", HV_VALUE_ID}, {"name", HV_VALUE_TEXT}, {"inherited", type}, {"local", type}, {}};
    struct hv_table *table = hv_table_new(report == HV_PROFILE_HOT ? spot_columns : tree_columns);
    hv_table_add_text(table, "unit", hv_unit_get_name(profile->unit));
    hv_table_add_number(table, "total", type, profile->totals[count]);

    g_autoptr(GArray) spots = find_hot_spots(profile, count, hot_spots);
    if (report == HV_PROFILE_HOT) {
        HV_EACH (struct hot_spot, spot, spots)
            HV_TABLE_ROW(table, {.text = spot->text}, {.number = spot->local});
        return table;
    }
    g_autoptr(GArray) lines = list_tree_lines(profile, count, report, spots);
    HV_EACH (struct hv_trie_line, line, lines)
        HV_TABLE_ROW(table, {.number = line->depth},
                     {.text = hv_trie_get_name(profile, line->name)->text},
                     {.number = line->inherited}, {.number = line->local});
    return table;
}
