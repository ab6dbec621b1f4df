/* A timeline of heap files. Only one is open at a time. */
#include "heap/heap.h"
#include "model/memory_usage.h"
#include "profile/recorder/bands.h"

struct sample {
    size_t path_index;
    int64_t capture_time_us; /* 0 if the file does not record it. */
    uint64_t resident_bytes; /* Likewise. */
    char *program_name;
    struct hv_bands *bands;
};

static void clear_sample(void *data)
{
    struct sample *sample = data;
    g_free(sample->program_name);
    hv_bands_free(sample->bands);
}

static uint64_t get_saved_resident_bytes(const struct hv_source *source)
{
    uint64_t bytes = 0;
    if (source->saved_memory_totals)
        HV_EACH (const struct hv_memory_totals, totals, source->saved_memory_totals)
            for (unsigned row = 0; totals->is_resident && row < HV_MEMORY_ROW_COUNT; row++)
                bytes += totals->bytes[row];
    return bytes;
}

static struct hv_error *append_sample(GArray *samples, const struct hv_heap_options *options,
                                      const struct hv_band_options *band_options)
{
    HV_AUTO(hv_heap) heap = nullptr;
    HV_TRY(hv_heap_open(options, &heap));
    const struct hv_source *source = heap->program->source;
    struct sample sample = {samples->len, source->capture_time_us};
    HV_TRY(hv_bands_measure(heap, band_options, &sample.bands));
    sample.resident_bytes = get_saved_resident_bytes(source);
    sample.program_name = g_strdup(source->program_name);
    g_array_append_val(samples, sample);
    return nullptr;
}

static int compare_capture_times(const void *left, const void *right)
{
    return HV_COMPARE(((const struct sample *)left)->capture_time_us,
                      ((const struct sample *)right)->capture_time_us);
}

/* Sorts `samples` by time, if each has one. */
static struct hv_timeline *make_timeline(GArray *samples)
{
    bool has_times = true;
    HV_EACH (const struct sample, sample, samples)
        has_times &= sample->capture_time_us > 0;
    if (has_times)
        g_array_sort(samples, compare_capture_times);
    const struct sample *first = &g_array_index(samples, struct sample, 0);
    struct hv_timeline *timeline = hv_timeline_new(first->program_name);
    HV_EACH (const struct sample, sample, samples)
        hv_bands_add_sample(sample->bands, sample > first ? sample[-1].bands : nullptr, timeline,
                            has_times ? (double)(sample->capture_time_us - first->capture_time_us) /
                                            G_USEC_PER_SEC
                                      : (double)sample->path_index,
                            sample->resident_bytes);
    if (!has_times)
        hv_timeline_add_note(timeline, "Not every file records when it was captured, so they are "
                                       "shown one second apart, in the order given.");
    return timeline;
}

struct hv_error *hv_timeline_read_heaps(const char *const *paths,
                                        const struct hv_heap_options *heap_options,
                                        const struct hv_band_options *bands,
                                        struct hv_timeline **timeline, size_t *peak_index)
{
    if (!paths || !*paths)
        return hv_error_new(HV_USAGE, "a timeline needs at least one heap file");
    struct hv_heap_options options = HV_OPTIONS_READ(hv_heap_options, heap_options);
    struct hv_band_options band_options = HV_OPTIONS_READ(hv_band_options, bands);
    options.size = sizeof options;
    options.pid = 0;
    options.socket = nullptr;
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(struct sample));
    g_array_set_clear_func(samples, clear_sample);
    for (; (options.path = *paths); paths++)
        HV_TRY(append_sample(samples, &options, &band_options));

    *timeline = make_timeline(samples);
    const struct sample *peak = &g_array_index(samples, struct sample, 0);
    HV_EACH (const struct sample, sample, samples)
        if (sample->bands->total_bytes > peak->bands->total_bytes)
            peak = sample;
    if (peak_index)
        *peak_index = peak->path_index;
    return nullptr;
}
