#include "profile/recorder/bands.h"

#include "analysis/holders/holders.h"
#include "model/table.h"
#include "profile/recorder/band_continuity.h"

void hv_bands_free(struct hv_bands *bands)
{
    if (!bands)
        return;
    hv_table_free(bands->census);
    g_clear_pointer(&bands->holder_rows, g_array_unref);
    g_free(bands);
}

HV_DEFINE_AUTO(hv_bands, hv_bands_free)

static struct hv_error *measure_census(struct hv_heap *heap, enum hv_census_by by,
                                       struct hv_bands *bands)
{
    HV_TRY(hv_census(heap, &HV_OPTIONS(hv_census_options, .by = by), &bands->census));
    bands->total_bytes = hv_table_field(bands->census, "bytes")->number;
    return nullptr;
}

static struct hv_error *measure_holders(struct hv_heap *heap, struct hv_bands *bands)
{
    HV_AUTO(hv_holders) holders = nullptr;
    HV_TRY(hv_holders_new(heap, nullptr, &holders));
    bands->holder_rows = hv_holders_make_rows(holders);
    bands->total_bytes = holders->holders[0].bytes;
    return nullptr;
}

struct hv_error *hv_bands_measure(struct hv_heap *heap, const struct hv_band_options *options,
                                  struct hv_bands **out)
{
    HV_AUTO(hv_bands) bands = g_new0(struct hv_bands, 1);
    HV_TRY(options->by_holder ? measure_holders(heap, bands)
                              : measure_census(heap, options->by, bands));
    *out = g_steal_pointer(&bands);
    return nullptr;
}

void hv_bands_add_sample(struct hv_bands *bands, const struct hv_bands *previous,
                         struct hv_timeline *timeline, double time, uint64_t resident_bytes)
{
    if (bands->census) {
        for (size_t row = 0; row < hv_table_row_count(bands->census); row++)
            hv_timeline_add_bytes(timeline, hv_table_cell(bands->census, row, "key")->text,
                                  hv_table_cell(bands->census, row, "bytes")->number);
    } else {
        bool is_peak = bands->total_bytes > hv_timeline_get_peak(timeline).bytes;
        if (previous)
            hv_holder_rows_continue_bands(bands->holder_rows, previous->holder_rows,
                                          is_peak ? timeline : nullptr);
        HV_EACH (const struct hv_holder_row, row, bands->holder_rows)
            hv_timeline_add_bytes(timeline, row->name, row->bytes);
    }
    hv_timeline_end_sample(timeline, time, resident_bytes);
}
