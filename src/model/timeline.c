#include "model/timeline.h"

#include "base/hash.h"
#include "base/limits.h"

#include <math.h>

constexpr size_t INITIAL_SLOT_COUNT = 256;

struct hv_timeline *hv_timeline_new(const char *title)
{
    struct hv_timeline *timeline = g_new(struct hv_timeline, 1);
    *timeline = (struct hv_timeline){
        .title = g_strdup(title),
        .bands = g_array_new(false, false, sizeof(struct hv_band)),
        .markers = g_array_new(false, false, sizeof(struct hv_marker)),
        .notes = g_ptr_array_new_with_free_func(g_free),
        .marker_stride = 1,
        .pending = g_array_new(false, false, sizeof(struct hv_band_entry)),
        .strings = g_string_chunk_new(4096),
        .band_slots = g_new0(uint32_t, INITIAL_SLOT_COUNT),
        .band_slot_count = INITIAL_SLOT_COUNT,
    };
    hv_time_series_init(&timeline->samples);
    for (size_t gauge = 0; gauge < HV_GAUGE_COUNT; gauge++)
        hv_time_series_init(&timeline->gauges[gauge]);
    return timeline;
}

void hv_timeline_free(struct hv_timeline *timeline)
{
    if (!timeline)
        return;
    hv_time_series_deinit(&timeline->samples);
    for (size_t gauge = 0; gauge < HV_GAUGE_COUNT; gauge++)
        hv_time_series_deinit(&timeline->gauges[gauge]);
    HV_EACH (struct hv_marker, marker, timeline->markers)
        g_free(marker->text);
    g_array_unref(timeline->markers);
    g_array_unref(timeline->bands);
    g_array_unref(timeline->pending);
    g_ptr_array_unref(timeline->notes);
    g_string_chunk_free(timeline->strings);
    g_free(timeline->band_slots);
    g_free(timeline->title);
    g_free(timeline);
}

/* The slot that has this key, or else the empty one where it belongs. */
static uint32_t *find_slot(const struct hv_timeline *timeline, const char *key, size_t key_size)
{
    for (uint64_t position = hv_hash_bytes(key, key_size);; position++) {
        uint32_t *slot = &timeline->band_slots[position & (timeline->band_slot_count - 1)];
        if (!*slot)
            return slot;
        const struct hv_band *band = hv_timeline_get_band(timeline, *slot - 1);
        if (band->key_size == key_size && memcmp(band->key, key, key_size) == 0)
            return slot;
    }
}

static void rebuild_slots(struct hv_timeline *timeline, size_t slot_count)
{
    g_free(timeline->band_slots);
    timeline->band_slot_count = slot_count;
    timeline->band_slots = g_new0(uint32_t, slot_count);
    uint32_t position = 0;
    HV_EACH (const struct hv_band, band, timeline->bands)
        *find_slot(timeline, band->key, band->key_size) = ++position;
}

uint32_t hv_timeline_intern_band(struct hv_timeline *timeline, const char *key, size_t key_size)
{
    key_size = MIN(key_size, HV_MAX_NAME_BYTES);
    uint32_t *slot = find_slot(timeline, key, key_size);
    if (!*slot && timeline->bands->len >= HV_MAX_TIMELINE_BANDS) {
        key = HV_OTHER_BAND_KEY;
        key_size = strlen(key);
        slot = find_slot(timeline, key, key_size);
    }
    if (*slot)
        return *slot - 1;
    struct hv_band band = {g_string_chunk_insert_len(timeline->strings, key, (gssize)key_size),
                           key_size};
    *slot = g_array_append_val(timeline->bands, band)->len;
    if (timeline->bands->len > timeline->band_slot_count / 4)
        rebuild_slots(timeline, 2 * timeline->band_slot_count);
    return timeline->bands->len - 1;
}

void hv_timeline_rename_band(struct hv_timeline *timeline, uint32_t index, const char *key,
                             const char *source)
{
    struct hv_band *band = hv_timeline_get_band(timeline, index);
    band->key_size = strnlen(key, HV_MAX_NAME_BYTES);
    band->key = g_string_chunk_insert_len(timeline->strings, key, band->key_size);
    band->source = source ? g_string_chunk_insert(timeline->strings, source) : nullptr;
}

static int compare_by_key_and_peak(const void *left, const void *right)
{
    const struct hv_band *a = *(struct hv_band *const *)left, *b = *(struct hv_band *const *)right;
    return strcmp(a->key, b->key) ?: HV_COMPARE(b->peak_bytes, a->peak_bytes);
}

void hv_timeline_finish_renaming(struct hv_timeline *timeline)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_sized_new(timeline->bands->len);
    HV_EACH (struct hv_band, band, timeline->bands)
        g_ptr_array_add(sorted, band);
    g_ptr_array_sort(sorted, compare_by_key_and_peak);
    for (size_t i = 1, first = 0; i < sorted->len; i++) {
        struct hv_band *band = sorted->pdata[i];
        if (strcmp(band->key, ((struct hv_band *)sorted->pdata[first])->key) != 0) {
            first = i;
            continue;
        }
        g_autofree char *key = g_strdup_printf("%s #%zu", band->key, i - first + 1);
        band->key = g_string_chunk_insert(timeline->strings, key);
        band->key_size = strlen(key);
    }
    rebuild_slots(timeline, timeline->band_slot_count);
}

hv_addr hv_band_parse_address(const struct hv_band *band)
{
    guint64 address;
    return g_str_has_prefix(band->key, "0x") &&
                   g_ascii_string_to_unsigned(band->key + 2, 16, 0, UINT64_MAX, &address, nullptr)
               ? address
               : 0;
}

static uint64_t add_saturating(uint64_t sum, uint64_t bytes)
{
    return sum + MIN(bytes, INT64_MAX - sum);
}

void hv_timeline_add_band_bytes(struct hv_timeline *timeline, uint32_t index, uint64_t bytes)
{
    if (!bytes)
        return;
    struct hv_band *band = hv_timeline_get_band(timeline, index);
    if (!band->pending_position)
        band->pending_position =
            g_array_append_vals(timeline->pending, &(struct hv_band_entry){.band = index}, 1)->len;
    struct hv_band_entry *entry =
        &g_array_index(timeline->pending, struct hv_band_entry, band->pending_position - 1);
    entry->bytes = add_saturating(entry->bytes, bytes);
}

void hv_timeline_add_bytes(struct hv_timeline *timeline, const char *key, uint64_t bytes)
{
    hv_timeline_add_band_bytes(timeline, hv_timeline_intern_band(timeline, key, strlen(key)),
                               bytes);
}

void hv_timeline_discard_sample(struct hv_timeline *timeline)
{
    HV_EACH (const struct hv_band_entry, entry, timeline->pending)
        hv_timeline_get_band(timeline, entry->band)->pending_position = 0;
    g_array_set_size(timeline->pending, 0);
}

void hv_timeline_end_sample(struct hv_timeline *timeline, double time, uint64_t resident_bytes)
{
    if (resident_bytes)
        hv_timeline_add_reading(timeline, HV_GAUGE_RESIDENT, time, resident_bytes);
    if (!timeline->pending->len)
        return;
    struct hv_series_point sample = {
        .time = time,
        .resident_bytes = MIN(resident_bytes, INT64_MAX),
        .entries = (struct hv_band_entry *)timeline->pending->data,
        .entry_count = timeline->pending->len,
    };
    HV_EACH (const struct hv_band_entry, entry, timeline->pending)
        sample.bytes = add_saturating(sample.bytes, entry->bytes);

    /* Relative to the first sample, so that the sums stay well conditioned. */
    double elapsed = hv_time_series_add(&timeline->samples, sample);
    elapsed -= hv_time_series_get_point(&timeline->samples, 0)->time;
    timeline->time_sum += elapsed;
    timeline->squared_time_sum += elapsed * elapsed;
    HV_EACH (const struct hv_band_entry, entry, timeline->pending) {
        struct hv_band *band = hv_timeline_get_band(timeline, entry->band);
        band->peak_bytes = MAX(band->peak_bytes, entry->bytes);
        band->byte_sum += (double)entry->bytes;
        band->byte_time_sum += (double)entry->bytes * elapsed;
    }
    hv_timeline_discard_sample(timeline);
}

void hv_timeline_add_reading(struct hv_timeline *timeline, enum hv_gauge gauge, double time,
                             uint64_t bytes)
{
    hv_time_series_add(&timeline->gauges[gauge],
                       (struct hv_series_point){time, MIN(bytes, INT64_MAX)});
}

/* Keeps every second marker. */
static void thin_markers(struct hv_timeline *timeline)
{
    struct hv_marker *markers = (struct hv_marker *)(void *)timeline->markers->data;
    size_t count = timeline->markers->len / 2;
    for (size_t i = 0; i < count; i++) {
        g_free(markers[2 * i + 1].text);
        markers[i] = markers[2 * i];
    }
    g_array_set_size(timeline->markers, count);
    timeline->marker_stride *= 2;
}

void hv_timeline_add_marker(struct hv_timeline *timeline, double time, const char *text)
{
    static_assert(HV_MAX_TIMELINE_MARKERS % 2 == 0);
    if (timeline->added_marker_count++ % timeline->marker_stride)
        return;
    if (timeline->markers->len == HV_MAX_TIMELINE_MARKERS)
        thin_markers(timeline);
    struct hv_marker marker = {time > 0 ? MIN(time, HV_MAX_TIMELINE_SECONDS) : 0,
                               g_strndup(text, strnlen(text, HV_MAX_NAME_BYTES))};
    size_t index = timeline->markers->len;
    while (index &&
           g_array_index(timeline->markers, struct hv_marker, index - 1).time > marker.time)
        index--;
    g_array_insert_val(timeline->markers, index, marker);
}

void hv_timeline_add_note(struct hv_timeline *timeline, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(timeline->notes, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

size_t hv_timeline_get_sample_count(const struct hv_timeline *timeline)
{
    return timeline->samples.points->len;
}

struct hv_timeline_point hv_timeline_get_sample(const struct hv_timeline *timeline, size_t index)
{
    const struct hv_series_point *sample = hv_time_series_get_point(&timeline->samples, index);
    return (struct hv_timeline_point){sample->time, sample->bytes};
}

struct hv_timeline_point hv_timeline_get_peak(const struct hv_timeline *timeline)
{
    return (struct hv_timeline_point){timeline->samples.peak.time, timeline->samples.peak.bytes};
}

int64_t hv_timeline_get_band_growth(const struct hv_timeline *timeline, uint32_t index)
{
    const struct hv_band *band = hv_timeline_get_band(timeline, index);
    double mean_time = timeline->time_sum / (double)MAX(timeline->samples.added_count, 1);
    double time_variation = timeline->squared_time_sum - timeline->time_sum * mean_time;
    if (time_variation <= 0)
        return 0;
    double slope = (band->byte_time_sum - band->byte_sum * mean_time) / time_variation;
    double duration =
        hv_timeline_get_sample(timeline, hv_timeline_get_sample_count(timeline) - 1).time -
        hv_timeline_get_sample(timeline, 0).time;
    double limit = (double)MIN(band->peak_bytes, INT64_MAX / 2);
    return llround(CLAMP(slope * duration, -limit, limit));
}
