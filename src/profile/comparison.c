#include "profile/comparison.h"

#include "analysis/census/moved_lines.h"
#include "base/text_format.h"
#include "ghc/build_identity.h"

static const char *describe_measure(const struct hv_profile *profile)
{
    return profile->unit == HV_UNIT_RETAINED    ? "a heap"
           : profile->unit == HV_UNIT_ALLOCATED ? "an allocation profile"
                                                : "a time profile";
}

struct hv_error *hv_comparison_check_units(const struct hv_profile *before,
                                           const struct hv_profile *after)
{
    if (strcmp(describe_measure(before), describe_measure(after)) == 0)
        return nullptr;
    return hv_error_new(HV_USAGE,
                        "cannot compare %s, %s, with %s, %s; give two heaps, or two profiles of "
                        "one measure",
                        before->title, describe_measure(before), after->title,
                        describe_measure(after));
}

struct renaming {
    GRegex *caf_number;
    GHashTable *moved_names; /* From hv_moved_lines_match(), or nullptr. */
};

/* GHC renumbers the CAFs that it generates in each build, so "CAF:main11" and "CAF:lvl_r1WM" become
 * "CAF:main" and "CAF:lvl". */
static char *normalize_name(const char *text, void *user_data)
{
    const struct renaming *renaming = user_data;
    const char *moved =
        renaming->moved_names ? g_hash_table_lookup(renaming->moved_names, text) : nullptr;
    return g_regex_replace(renaming->caf_number, moved ?: text, -1, 0, "\\1", 0, nullptr);
}

static GPtrArray *list_names(const struct hv_profile *profile)
{
    GPtrArray *names = g_ptr_array_sized_new(profile->names->len);
    HV_EACH (const struct hv_trie_name, name, profile->names)
        g_ptr_array_add(names, (char *)name->text);
    return names;
}

/* Returns nullptr for two heaps of one build. Other profiles have no build identity. */
static GHashTable *match_moved_names(const struct hv_profile *before,
                                     const struct hv_profile *after)
{
    if (after->unit == HV_UNIT_RETAINED &&
        !hv_build_identities_conflict(before->build_identity, after->build_identity))
        return nullptr;
    g_autoptr(GPtrArray) old_names = list_names(before);
    g_autoptr(GPtrArray) new_names = list_names(after);
    return hv_moved_lines_match(old_names, new_names);
}

static void match_paths(struct hv_comparison *comparison)
{
    const struct hv_profile *before = comparison->profiles[HV_BEFORE];
    const struct hv_profile *after = comparison->profiles[HV_AFTER];
    g_autofree int64_t *inherited_before = hv_trie_compute_inherited(before, HV_COUNT_ALL);
    g_autofree int64_t *inherited_after = hv_trie_compute_inherited(after, HV_COUNT_ALL);
    g_autofree uint32_t *matches = g_new0(uint32_t, after->nodes->len);
    comparison->counts_before = g_new0(int64_t, after->nodes->len);
    comparison->removed_count = before->totals[HV_COUNT_ALL];
    for (uint32_t i = HV_TRIE_ROOT + 1; i < after->nodes->len; i++) {
        const struct hv_trie_node *node = hv_trie_get_node(after, i);
        uint32_t parent = matches[node->parent];
        if (inherited_after[i] && (parent != HV_TRIE_ROOT || node->parent == HV_TRIE_ROOT))
            matches[i] = hv_trie_find(before, parent, hv_trie_get_name(after, node->name)->text);
        if (matches[i] != HV_TRIE_ROOT) {
            comparison->counts_before[i] = inherited_before[matches[i]];
            comparison->removed_count -= hv_trie_get_node(before, matches[i])->local[HV_COUNT_ALL];
        }
    }
}

struct hv_comparison *hv_comparison_new(const struct hv_profile *before,
                                        const struct hv_profile *after, bool compare_shares)
{
    g_autoptr(GRegex) caf_number =
        g_regex_new("(\\bCAF:\\S+?)\\d*(_[rs][[:alnum:]]{2,6})?$", 0, 0, nullptr);
    g_autoptr(GHashTable) moved_names = match_moved_names(before, after);
    struct hv_comparison *comparison = g_new0(struct hv_comparison, 1);
    comparison->profiles[HV_BEFORE] = hv_profile_copy_renamed(
        before, normalize_name, &(struct renaming){caf_number, moved_names});
    comparison->profiles[HV_AFTER] =
        hv_profile_copy_renamed(after, normalize_name, &(struct renaming){caf_number});
    comparison->unit = compare_shares                                          ? HV_COMPARE_SHARES
                       : hv_unit_is_bytes(after->unit)                         ? HV_COMPARE_BYTES
                       : before->tick_microseconds && after->tick_microseconds ? HV_COMPARE_SECONDS
                                                                               : HV_COMPARE_COUNTS;
    match_paths(comparison);
    return comparison;
}

void hv_comparison_free(struct hv_comparison *comparison)
{
    if (!comparison)
        return;
    hv_profile_free(comparison->profiles[HV_BEFORE]);
    hv_profile_free(comparison->profiles[HV_AFTER]);
    g_free(comparison->counts_before);
    g_free(comparison);
}

double hv_comparison_convert(const struct hv_comparison *comparison, enum hv_comparison_side side,
                             int64_t count)
{
    const struct hv_profile *profile = comparison->profiles[side];
    if (comparison->unit == HV_COMPARE_SECONDS)
        return (double)count * profile->tick_microseconds / G_USEC_PER_SEC;
    return comparison->unit == HV_COMPARE_SHARES ? (double)count / profile->totals[HV_COUNT_ALL]
                                                 : (double)count;
}

/* With milliseconds, or with microseconds if the tick interval is not a multiple of those. */
static char *format_seconds(double seconds, uint64_t tick_microseconds)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(digits, sizeof digits, tick_microseconds % 1000 ? "%.6f" : "%.3f", seconds);
    return g_strconcat(digits, " s", nullptr);
}

char *hv_comparison_format(const struct hv_comparison *comparison, enum hv_comparison_side side,
                           int64_t count)
{
    const struct hv_profile *profile = comparison->profiles[side];
    switch (comparison->unit) {
    case HV_COMPARE_SECONDS:
        return format_seconds(hv_comparison_convert(comparison, side, count),
                              profile->tick_microseconds);
    case HV_COMPARE_BYTES:
        return hv_format_bytes(count);
    case HV_COMPARE_SHARES:
        return g_strdup(hv_format_share(count, profile->totals[HV_COUNT_ALL]).text);
    default:
        return hv_format_count(count);
    }
}
