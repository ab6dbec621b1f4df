/* The timeline's bounded memory, and what stays exact when it thins its samples. */
#include "model/timeline.h"

#include "base/limits.h"
#include "model/band_selection.h"
#include "test/support/support.h"

static struct hv_timeline *make_timeline(void)
{
    return add_cleanup((GDestroyNotify)hv_timeline_free, hv_timeline_new("test"));
}

static void test_samples_up_to_limit_are_all_kept(void **)
{
    struct hv_timeline *timeline = make_timeline();
    for (size_t i = 0; i < HV_MAX_TIMELINE_SAMPLES; i++) {
        hv_timeline_add_bytes(timeline, "a", i + 1);
        hv_timeline_end_sample(timeline, (double)i, 0);
        hv_timeline_end_sample(timeline, (double)i, 0); /* Empty. */
    }
    assert_int_equal(hv_timeline_get_sample_count(timeline), HV_MAX_TIMELINE_SAMPLES);
    for (size_t i = 0; i < HV_MAX_TIMELINE_SAMPLES; i++)
        assert_int_equal(hv_timeline_get_sample(timeline, i).bytes, i + 1);
}

/* Sample i is at time i, so each one that is kept can be compared with the input. */
static void test_thinning_keeps_first_last_and_peak_samples(void **)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(17);
    for (int round = 0; round < 4; round++) {
        struct hv_timeline *timeline = make_timeline();
        size_t count = HV_MAX_TIMELINE_SAMPLES + g_rand_int_range(random, 1, 150000);
        g_autofree uint64_t *totals = g_new(uint64_t, count);
        size_t peak_index = 0;
        uint64_t band_peak = 0;
        for (size_t i = 0; i < count; i++) {
            uint64_t large = g_rand_int(random), small = g_rand_int_range(random, 1, 1 << 20);
            hv_timeline_add_bytes(timeline, "small", small);
            hv_timeline_add_bytes(timeline, "large", large);
            hv_timeline_end_sample(timeline, (double)i, 0);
            totals[i] = large + small;
            peak_index = totals[i] > totals[peak_index] ? i : peak_index;
            band_peak = MAX(band_peak, small);
        }
        size_t kept_count = hv_timeline_get_sample_count(timeline);
        assert_in_range(kept_count, HV_MAX_TIMELINE_SAMPLES / 2, HV_MAX_TIMELINE_SAMPLES);
        assert_int_equal(hv_timeline_get_sample(timeline, 0).time, 0);
        assert_int_equal(hv_timeline_get_sample(timeline, kept_count - 1).time, count - 1);
        assert_int_equal(hv_timeline_get_peak(timeline).time, peak_index);
        assert_int_equal(hv_timeline_get_band(timeline, 0)->peak_bytes, band_peak);
        bool has_peak = false;
        for (size_t i = 1; i < kept_count; i++) {
            struct hv_timeline_point sample = hv_timeline_get_sample(timeline, i);
            double gap = sample.time - hv_timeline_get_sample(timeline, i - 1).time;
            assert_in_range(gap, 1, 4 * count / (HV_MAX_TIMELINE_SAMPLES / 2));
            assert_int_equal(sample.bytes, totals[(size_t)sample.time]);
            has_peak |= (size_t)sample.time == peak_index;
        }
        assert_true(has_peak);

        g_autoptr(GPtrArray) selected = hv_time_series_select(&timeline->samples, 100);
        assert_int_equal(selected->len, 102);
        uint64_t selected_peak = 0;
        for (size_t i = 0; i < selected->len; i++)
            selected_peak =
                MAX(selected_peak, ((struct hv_series_point *)selected->pdata[i])->bytes);
        assert_int_equal(selected_peak, totals[peak_index]);
    }
}

static void test_samples_with_many_bands_are_thinned_earlier(void **)
{
    constexpr uint32_t band_count = 1000;
    struct hv_timeline *timeline = make_timeline();
    for (uint32_t band = 0; band < band_count; band++)
        hv_timeline_add_bytes(timeline, format_text("band %u", band), 0);
    for (int i = 0; i < 3000; i++) {
        for (uint32_t band = 0; band < band_count; band++)
            hv_timeline_add_band_bytes(timeline, band, 8);
        hv_timeline_end_sample(timeline, i, 0);
        assert_true(timeline->samples.entry_count <= HV_MAX_TIMELINE_ENTRIES + band_count);
    }
    assert_int_equal(timeline->samples.entry_count,
                     hv_timeline_get_sample_count(timeline) * band_count);
}

static void test_markers_are_sorted_and_thinned(void **)
{
    constexpr int count = 3 * HV_MAX_TIMELINE_MARKERS;
    struct hv_timeline *timeline = make_timeline();
    for (int i = 0; i < count; i++)
        hv_timeline_add_marker(timeline, i ^ 12, "marker");
    assert_int_equal(timeline->markers->len, count / 4);
    double previous_time = -1;
    HV_EACH (const struct hv_marker, marker, timeline->markers) {
        assert_true(marker->time > previous_time);
        previous_time = marker->time;
    }
    assert_true(previous_time > count - 16);
}

static void test_growth_is_rise_of_trend_line(void **)
{
    struct hv_timeline *timeline = make_timeline();
    for (int i = 0; i <= 100; i++) {
        hv_timeline_add_bytes(timeline, "constant", 50000);
        hv_timeline_add_bytes(timeline, "falling", 9000 - 20 * i);
        hv_timeline_add_bytes(timeline, "rising", 10 * i);
        hv_timeline_add_bytes(timeline, "spike", i == 50 ? 70000 : 0);
        hv_timeline_end_sample(timeline, 1e6 + i, 0);
    }
    HV_AUTO(hv_band_selection) selection = hv_band_selection_new(timeline, HV_BANDS_BY_GROWTH, 3);
    const struct hv_selected_band expected[] = {{"rising", .growth_bytes = 1000},
                                                {"spike"},
                                                {"constant"},
                                                {"(other)", .growth_bytes = -2000}};
    assert_int_equal(selection->bands->len, G_N_ELEMENTS(expected));
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        const struct hv_selected_band *band =
            &g_array_index(selection->bands, struct hv_selected_band, i);
        assert_string_equal(band->key, expected[i].key);
        assert_int_equal(band->growth_bytes, expected[i].growth_bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_samples_up_to_limit_are_all_kept),
        TEST(test_thinning_keeps_first_last_and_peak_samples),
        TEST(test_samples_with_many_bands_are_thinned_earlier),
        TEST(test_markers_are_sorted_and_thinned),
        TEST(test_growth_is_rise_of_trend_line),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
