#include "model/band_selection.h"

static int compare_bands(const void *left, const void *right, void *order)
{
    const struct hv_selected_band *a = left, *b = right;
    if (*(enum hv_band_order *)order == HV_BANDS_BY_GROWTH && a->growth_bytes != b->growth_bytes)
        return HV_COMPARE(b->growth_bytes, a->growth_bytes);
    return a->peak_bytes != b->peak_bytes ? HV_COMPARE(b->peak_bytes, a->peak_bytes)
                                          : strcmp(a->key, b->key);
}

/* Replaces the bands from index `first` on with one. */
static void merge_bands(struct hv_band_selection *selection, const struct hv_timeline *timeline,
                        size_t first)
{
    double growth_bytes = 0;
    for (size_t i = first; i < selection->bands->len; i++)
        growth_bytes +=
            (double)g_array_index(selection->bands, struct hv_selected_band, i).growth_bytes;
    selection->merged_count = selection->bands->len - first;
    g_array_set_size(selection->bands, first + 1);

    struct hv_selected_band merged = {HV_OTHER_BAND_KEY};
    g_autofree uint64_t *sizes = g_new(uint64_t, first + 1);
    HV_EACH (const struct hv_series_point, sample, timeline->samples.points) {
        hv_band_selection_get_sizes(selection, sample, sizes);
        merged.peak_bytes = MAX(merged.peak_bytes, sizes[first]);
    }
    double limit = (double)MIN(merged.peak_bytes, INT64_MAX / 2);
    merged.growth_bytes = (int64_t)CLAMP(growth_bytes, -limit, limit);
    g_array_index(selection->bands, struct hv_selected_band, first) = merged;
}

struct hv_band_selection *hv_band_selection_new(const struct hv_timeline *timeline,
                                                enum hv_band_order order, size_t max_bands)
{
    struct hv_band_selection *selection = g_new0(struct hv_band_selection, 1);
    selection->bands = g_array_new(false, false, sizeof(struct hv_selected_band));
    selection->indexes = g_new0(uint32_t, timeline->bands->len);
    for (uint32_t i = 0; i < timeline->bands->len; i++) {
        const struct hv_band *band = hv_timeline_get_band(timeline, i);
        struct hv_selected_band selected = {band->key, band->source, band->peak_bytes,
                                            hv_timeline_get_band_growth(timeline, i), i};
        if (band->peak_bytes)
            g_array_append_val(selection->bands, selected);
    }
    g_array_sort_with_data(selection->bands, compare_bands, &order);

    size_t rank = 0;
    HV_EACH (const struct hv_selected_band, selected, selection->bands) {
        selection->indexes[selected->band] = MIN(rank, max_bands);
        rank++;
    }
    if (selection->bands->len > max_bands)
        merge_bands(selection, timeline, max_bands);
    return selection;
}

void hv_band_selection_free(struct hv_band_selection *selection)
{
    g_array_unref(selection->bands);
    g_free(selection->indexes);
    g_free(selection);
}

void hv_band_selection_get_sizes(const struct hv_band_selection *selection,
                                 const struct hv_series_point *sample, uint64_t *bytes)
{
    memset(bytes, 0, selection->bands->len * sizeof *bytes);
    for (uint32_t i = 0; i < sample->entry_count; i++) {
        uint64_t *sum = &bytes[selection->indexes[sample->entries[i].band]];
        *sum = MIN(*sum + sample->entries[i].bytes, INT64_MAX);
    }
}
