#include "render/flame/flame.h"

#include "base/text_format.h"
#include "ghc/names/mangling.h"
#include "profile/readers/rounding.h"

#include <math.h>

static constexpr int DEFAULT_WIDTH = 1200;
static constexpr int MIN_WIDTH = 400;
static constexpr int MAX_WIDTH = 20000;
static constexpr hv_colour UNCHANGED_COLOUR = 0xe6e6e6;
static constexpr hv_colour INCREASE_COLOUR = 0xf2685a;
static constexpr hv_colour DECREASE_COLOUR = 0x5f9df0;

/* A hash of the name selects a colour between the two of its role, so that neighbours differ. */
static const struct {
    hv_colour from, to, grey;
    const char *meaning;
} ROLES[HV_ROLE_COUNT] = {
    [HV_ROLE_USER] = {0xf58a5c, 0xfbaa6c, 0xa8a8a8, "your code"},
    [HV_ROLE_LIBRARY] = {0xf4c452, 0xf9e08a, 0xc4c4c4, "other code"},
    [HV_ROLE_KERNEL] = {0x9ccf8a, 0xc2e3a4, 0xd8d8d8, "GHC's libraries"},
    [HV_ROLE_CAF] = {0x8fc4e8, 0xb4daf0, 0xb6b6b6, "CAF"},
    [HV_ROLE_RUNTIME] = {0xc3c7d4, 0xd8dbe3, 0xeaeaea, "runtime"},
    [HV_ROLE_DATA] = {0xf4c452, 0xf9e08a, 0xc4c4c4, "data"},
    [HV_ROLE_THUNK] = {0xf58a5c, 0xfbaa6c, 0xa8a8a8, "thunk"},
    [HV_ROLE_FUNCTION] = {0x9ccf8a, 0xc2e3a4, 0xd8d8d8, "function"},
    [HV_ROLE_STORAGE] = {0xc9a8e6, 0xdfc6f0, 0x9a9a9a, "array or mutable cell"},
};

static hv_colour get_role_colour(const struct hv_flame *flame, enum hv_role role, double fraction)
{
    return flame->options.theme == HV_THEME_PRINT
               ? ROLES[role].grey
               : hv_colour_interpolate(ROLES[role].from, ROLES[role].to, fraction);
}

/* `change` is from -1 to 1. The square root keeps small changes visible beside a large one. */
static hv_colour get_change_colour(const struct hv_flame *flame, double change)
{
    if (flame->options.theme == HV_THEME_PRINT)
        return hv_colour_interpolate(0xcccccc, change > 0 ? 0x8a8a8a : 0xf6f6f6,
                                     sqrt(fabs(change)));
    return hv_colour_interpolate(UNCHANGED_COLOUR, change > 0 ? INCREASE_COLOUR : DECREASE_COLOUR,
                                 sqrt(fabs(change)));
}

static uint64_t get_total(const struct hv_comparison *comparison, enum hv_comparison_side side)
{
    return comparison->profiles[side]->totals[HV_COUNT_ALL];
}

static enum hv_comparison_side get_larger_side(const struct hv_comparison *comparison)
{
    return hv_comparison_convert(comparison, HV_BEFORE, get_total(comparison, HV_BEFORE)) >
                   hv_comparison_convert(comparison, HV_AFTER, get_total(comparison, HV_AFTER))
               ? HV_BEFORE
               : HV_AFTER;
}

/* The change that gets the full colour, as a count of the larger side: half of its total. The scale
 * does not depend on the largest change, so two nearly equal profiles give a nearly grey graph. */
static int64_t get_saturation_count(const struct hv_comparison *comparison)
{
    return (get_total(comparison, get_larger_side(comparison)) + 1) / 2;
}

static int64_t get_count_before(const struct hv_comparison *comparison,
                                const struct hv_trie_line *bar)
{
    return bar ? comparison->counts_before[bar->node] : (int64_t)get_total(comparison, HV_BEFORE);
}

static int64_t get_count(const struct hv_flame *flame, const struct hv_trie_line *bar)
{
    return bar ? bar->inherited : (int64_t)flame->total;
}

/* Returns a value from -1 to 1. */
static double compute_change(const struct hv_flame *flame, const struct hv_trie_line *bar)
{
    const struct hv_comparison *comparison = flame->comparison;
    double change = hv_comparison_convert(comparison, HV_AFTER, get_count(flame, bar)) -
                    hv_comparison_convert(comparison, HV_BEFORE, get_count_before(comparison, bar));
    change /= hv_comparison_convert(comparison, get_larger_side(comparison),
                                    get_saturation_count(comparison));
    return CLAMP(change, -1, 1);
}

char *hv_flame_format_value(const struct hv_flame *flame, const struct hv_trie_line *bar)
{
    const struct hv_comparison *comparison = flame->comparison;
    int64_t count = get_count(flame, bar);
    if (!comparison)
        return g_strdup(hv_format_share(count, flame->total).text);
    g_autofree char *before =
        hv_comparison_format(comparison, HV_BEFORE, get_count_before(comparison, bar));
    g_autofree char *after = hv_comparison_format(comparison, HV_AFTER, count);
    return g_strconcat(before, " → ", after, nullptr);
}

hv_colour hv_flame_get_colour(const struct hv_flame *flame, const struct hv_trie_line *bar)
{
    if (flame->comparison)
        return get_change_colour(flame, compute_change(flame, bar));
    if (!bar)
        return get_role_colour(flame, HV_ROLE_RUNTIME, 1);
    const struct hv_trie_name *name = hv_trie_get_name(flame->profile, bar->name);
    return get_role_colour(flame, name->role, (g_str_hash(name->text) * 2654435761u >> 24) / 255.0);
}

char *hv_flame_shorten_name(const char *name)
{
    const char *word = name;
    while (!hv_skip_module_prefix(word) && g_ascii_islower(*word) && strchr(word, ' '))
        word = strchr(word, ' ') + 1;
    const char *rest = hv_skip_module_prefix(word);
    return rest ? g_strdup_printf("%.*s%s", (int)(word - name), name, rest) : g_strdup(name);
}

static void add_legend_entry(struct hv_flame *flame, hv_colour colour, const char *meaning)
{
    g_array_append_vals(flame->legend, &(struct hv_flame_legend_entry){colour, g_strdup(meaning)},
                        1);
}

static void describe_roles(struct hv_flame *flame)
{
    flame->subtitle = hv_unit_format_amount(flame->profile->unit, flame->total);
    unsigned role_mask = 0;
    HV_EACH (struct hv_trie_line, bar, flame->bars)
        role_mask |= 1u << hv_trie_get_name(flame->profile, bar->name)->role;
    for (enum hv_role role = 0; role < HV_ROLE_COUNT; role++)
        if (role_mask >> role & 1 && role_mask != 1u << role)
            add_legend_entry(flame, get_role_colour(flame, role, 0.5), ROLES[role].meaning);
}

/* "0.101 s", "5.6 MB retained" or "1,204 samples". */
static char *format_total(const struct hv_comparison *comparison, enum hv_comparison_side side)
{
    return comparison->unit == HV_COMPARE_SECONDS
               ? hv_comparison_format(comparison, side, get_total(comparison, side))
               : hv_unit_format_amount(comparison->profiles[side]->unit,
                                       get_total(comparison, side));
}

static void describe_changes(struct hv_flame *flame)
{
    const struct hv_comparison *comparison = flame->comparison;
    g_autofree char *before = format_total(comparison, HV_BEFORE);
    g_autofree char *after = format_total(comparison, HV_AFTER);
    g_autofree char *removed =
        hv_comparison_format(comparison, HV_BEFORE, comparison->removed_count);
    flame->subtitle =
        comparison->removed_count
            ? g_strdup_printf("%s → %s; stacks that are gone had %s", before, after, removed)
            : g_strdup_printf("%s → %s", before, after);

    g_autofree char *saturation = hv_comparison_format(comparison, get_larger_side(comparison),
                                                       get_saturation_count(comparison));
    g_autofree char *increase = g_strconcat("+", saturation, nullptr);
    g_autofree char *decrease = g_strconcat("-", saturation, nullptr);
    add_legend_entry(flame, get_change_colour(flame, 1), increase);
    add_legend_entry(flame, get_change_colour(flame, 0), "same");
    add_legend_entry(flame, get_change_colour(flame, -1), decrease);
}

static void clear_legend_entry(void *entry)
{
    g_free(((struct hv_flame_legend_entry *)entry)->meaning);
}

static void clear_flame(struct hv_flame *flame)
{
    g_free(flame->title);
    g_free(flame->subtitle);
    hv_comparison_free(flame->comparison);
    g_clear_pointer(&flame->bars, g_array_unref);
    g_clear_pointer(&flame->legend, g_array_unref);
}

struct hv_error *hv_flame_check(const struct hv_flame_options *caller_options)
{
    struct hv_flame_options options = HV_OPTIONS_READ(hv_flame_options, caller_options);
    if (options.format == HV_FORMAT_TEXT || options.format == HV_FORMAT_DOT ||
        options.format > HV_FORMAT_HTML)
        return hv_error_new(HV_USAGE, "a flame graph is svg, png, pdf, ps, html or json");
    if (options.width && (options.width < MIN_WIDTH || options.width > MAX_WIDTH))
        return hv_error_new(HV_USAGE, "--width takes from %d to %d pixels, not %d", MIN_WIDTH,
                            MAX_WIDTH, options.width);
    return hv_style_check(&HV_OPTIONS(hv_style, .theme = options.theme, .scale = options.scale));
}

static struct hv_error *check_not_empty(const struct hv_profile *profile)
{
    if (profile->totals[HV_COUNT_ALL])
        return nullptr;
    return hv_error_new(HV_NOT_FOUND, "there is nothing to draw: %s has no %s", profile->title,
                        hv_unit_get_name(profile->unit));
}

static char *format_title(const struct hv_profile *profile, const struct hv_flame_options *options)
{
    if (options->title)
        return hv_text_make_printable(options->title, false);
    return options->before ? g_strconcat(options->before->title, " → ", profile->title, nullptr)
                           : g_strdup(profile->title);
}

struct hv_error *hv_flame_write(const struct hv_profile *profile,
                                const struct hv_flame_options *caller_options, FILE *out)
{
    struct hv_flame_options options = HV_OPTIONS_READ(hv_flame_options, caller_options);
    HV_TRY(hv_flame_check(caller_options));
    if (options.before) {
        HV_TRY(hv_comparison_check_units(options.before, profile));
        HV_TRY(check_not_empty(options.before));
    }
    HV_TRY(check_not_empty(profile));
    HV_AUTO(hv_profile) absorbed_before = hv_profile_absorb_negative_remainders(options.before);
    HV_AUTO(hv_profile) absorbed = hv_profile_absorb_negative_remainders(profile);
    options.before = absorbed_before ?: options.before;
    profile = absorbed ?: profile;
    options.width = options.width ? options.width : DEFAULT_WIDTH;
    __attribute__((cleanup(clear_flame))) struct hv_flame flame = {
        profile, options, profile->totals[HV_COUNT_ALL], format_title(profile, &options)};
    if (options.format == HV_FORMAT_JSON) {
        hv_speedscope_write(profile, options.before, flame.title, out);
        return nullptr;
    }

    /* Counts in the names would keep the bars of two profiles from matching. */
    HV_AUTO(hv_profile) counted =
        options.before ? nullptr : hv_profile_copy_with_object_counts(profile);
    flame.profile = counted ?: profile;
    if (options.before) {
        flame.comparison = hv_comparison_new(options.before, profile, options.compare_shares);
        flame.profile = flame.comparison->profiles[HV_AFTER];
    }
    flame.bars = hv_trie_flatten(flame.profile, HV_COUNT_ALL, HV_LARGEST_FIRST);
    flame.legend = g_array_new(false, false, sizeof(struct hv_flame_legend_entry));
    g_array_set_clear_func(flame.legend, clear_legend_entry);
    if (flame.comparison)
        describe_changes(&flame);
    else
        describe_roles(&flame);
    if (options.format != HV_FORMAT_HTML)
        return hv_flame_write_picture(&flame, out);
    hv_flame_write_page(&flame, out);
    return nullptr;
}
