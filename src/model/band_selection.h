/* The bands that an output shows: the first few in some order, and one for all the others. */
#ifndef HV_MODEL_BAND_SELECTION_H
#define HV_MODEL_BAND_SELECTION_H

#include "model/timeline.h"

struct hv_selected_band {
    const char *key, *source; /**< The timeline owns them. */
    uint64_t peak_bytes;      /**< For the merged band, among the samples that are kept. */
    int64_t growth_bytes;
    uint32_t band; /**< Its index in the timeline; unused for the merged band. */
};

struct hv_band_selection {
    GArray *bands;       /**< struct hv_selected_band, in order. The merged band is last. */
    size_t merged_count; /**< The number of bands in the merged band; 0 if there is none. */
    uint32_t *indexes;   /**< For each band of the timeline, its index in `bands`. */
};

struct hv_band_selection *hv_band_selection_new(const struct hv_timeline *timeline,
                                                enum hv_band_order order, size_t max_bands);
void hv_band_selection_free(struct hv_band_selection *selection);
HV_DEFINE_AUTO(hv_band_selection, hv_band_selection_free)

/** Stores the size of each selected band in `sample` in `bytes`, which has an element for each. */
void hv_band_selection_get_sizes(const struct hv_band_selection *selection,
                                 const struct hv_series_point *sample, uint64_t *bytes);

#endif
