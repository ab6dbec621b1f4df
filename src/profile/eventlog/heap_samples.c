#include "profile/eventlog/heap_samples.h"

#include "profile/eventlog/cost_centres.h"
#include "profile/eventlog/provenance.h"

/* Capabilities from this one on share a series, as does the global buffer. */
constexpr size_t LAST_CAPABILITY = 255;

struct heap_reader {
    struct hv_timeline *timeline;
    struct hv_eventlog *eventlog;
    struct hv_cost_centres *centres;
    struct hv_provenance *provenance;
    /* The capability that runs a collection logs its gauges, so only each capability's readings
     * arrive in order. These arrays have a struct hv_time_series for each. */
    GArray *heap_sizes, *live_sizes;
    bool is_in_sample;
    double sample_time;
    uint64_t skipped_bytes_at_begin; /* The eventlog's count when the sample began. */
};

static double convert_to_seconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / 1e9;
}

static void end_sample(struct heap_reader *reader, bool is_complete)
{
    if (reader->is_in_sample && is_complete &&
        reader->eventlog->skipped_bytes == reader->skipped_bytes_at_begin)
        hv_timeline_end_sample(reader->timeline, reader->sample_time, 0);
    hv_timeline_discard_sample(reader->timeline);
    reader->is_in_sample = false;
}

/* Before GHC 8.10 a sample has no end event, and lasts until the next one begins. */
static bool has_implicit_ends(const struct heap_reader *reader)
{
    return !hv_eventlog_declares(reader->eventlog, HV_EVENT_HEAP_SAMPLE_END);
}

static void begin_sample(struct heap_reader *reader, uint64_t nanoseconds)
{
    end_sample(reader, has_implicit_ends(reader));
    reader->is_in_sample = true;
    reader->sample_time = convert_to_seconds(nanoseconds);
    reader->skipped_bytes_at_begin = reader->eventlog->skipped_bytes;
}

/* A stack's band is keyed by a NUL, which no other key contains, and the encoded stack. It is named
 * at the end, since a cost centre can be defined after its first use. */
static void read_row(const struct heap_reader *reader, struct hv_event *event)
{
    struct hv_cursor *payload = &event->payload;
    hv_cursor_read_u8(payload); /* The number of the profile. */
    uint64_t bytes = hv_cursor_read_be64(payload);
    char stack_key[2 + HV_EVENT_MAX_STACK_DEPTH * sizeof(uint32_t)];
    struct hv_string_view key;
    if (event->type == HV_EVENT_HEAP_SAMPLE_STACK) {
        struct hv_string_view stack = hv_event_read_stack(payload);
        stack_key[0] = '\0';
        key.start = stack_key;
        key.end = mempcpy(stack_key + 1, stack.start, hv_string_view_get_size(stack));
    } else {
        key = hv_string_view_make(hv_event_read_string(payload));
    }
    /* -hb can compute a negative size. */
    if (payload->overrun || bytes > INT64_MAX)
        return;
    uint32_t band =
        hv_timeline_intern_band(reader->timeline, key.start, hv_string_view_get_size(key));
    hv_timeline_add_band_bytes(reader->timeline, band, bytes);
}

/* Names a stack as a .hp file does, innermost first, but in full and with the first module. */
static void name_stack_band(const struct heap_reader *reader, uint32_t band, const char *stack)
{
    size_t depth = (uint8_t)*stack;
    g_autoptr(GString) key = g_string_new(depth ? "" : "MAIN");
    const char *source = "";
    for (size_t i = 0; i < depth; i++) {
        const struct hv_cost_centre *centre = hv_cost_centres_get_frame(reader->centres, stack, i);
        bool is_qualified = *centre->module && (i == 0 || g_str_equal(centre->label, "CAF"));
        g_string_append_printf(key, "%s%s%s%s", i ? "/" : "", is_qualified ? centre->module : "",
                               is_qualified ? "." : "", centre->label);
        source = i ? source : centre->source;
    }
    bool is_location = *source && *source != '<'; /* Not <built-in> or <entire-module>. */
    hv_timeline_rename_band(reader->timeline, band, key->str, is_location ? source : nullptr);
}

static void read_gauge(GArray *series_by_capability, struct hv_event *event)
{
    hv_cursor_read_be32(&event->payload); /* The capability set. */
    uint64_t bytes = hv_cursor_read_be64(&event->payload);
    size_t capability = MIN(event->capability, LAST_CAPABILITY);
    while (series_by_capability->len <= capability) {
        struct hv_time_series series;
        hv_time_series_init(&series);
        g_array_append_val(series_by_capability, series);
    }
    if (!event->payload.overrun)
        hv_time_series_add(&g_array_index(series_by_capability, struct hv_time_series, capability),
                           (struct hv_series_point){convert_to_seconds(event->nanoseconds), bytes});
}

static int compare_times(const void *a, const void *b)
{
    return HV_COMPARE(((const struct hv_timeline_point *)a)->time,
                      ((const struct hv_timeline_point *)b)->time);
}

/* Returns the readings of all capabilities as struct hv_timeline_point, in order of time. */
static GArray *merge_readings(GArray *series_by_capability)
{
    GArray *readings = g_array_new(false, false, sizeof(struct hv_timeline_point));
    HV_EACH (const struct hv_time_series, series, series_by_capability)
        HV_EACH (const struct hv_series_point, point, series->points)
            g_array_append_vals(readings, &(struct hv_timeline_point){point->time, point->bytes},
                                1);
    g_array_sort(readings, compare_times);
    return readings;
}

static void add_gauges(const struct heap_reader *reader)
{
    struct hv_timeline *timeline = reader->timeline;
    g_autoptr(GArray) heap_sizes = merge_readings(reader->heap_sizes);
    HV_EACH (const struct hv_timeline_point, point, heap_sizes)
        hv_timeline_add_reading(timeline, HV_GAUGE_HEAP_SIZE, point->time, point->bytes);

    bool has_samples = timeline->samples.added_count;
    g_autoptr(GArray) live_sizes = merge_readings(reader->live_sizes);
    HV_EACH (const struct hv_timeline_point, point, live_sizes) {
        if (has_samples) {
            hv_timeline_add_reading(timeline, HV_GAUGE_LIVE, point->time, point->bytes);
        } else {
            hv_timeline_add_bytes(timeline, "(live)", point->bytes);
            hv_timeline_end_sample(timeline, point->time, 0);
        }
    }
    if (!has_samples && timeline->samples.added_count)
        hv_timeline_add_note(timeline,
                             "%s has no heap profile, so this is the total after each major "
                             "collection; for bands, run the program with +RTS -l -hT",
                             reader->eventlog->input->name);
}

static void read_marker(const struct heap_reader *reader, const struct hv_event *event)
{
    g_autofree char *text = g_strndup((const char *)event->payload.data, event->payload.size);
    hv_timeline_add_marker(reader->timeline, convert_to_seconds(event->nanoseconds), text);
}

static void read_arguments(const struct heap_reader *reader, struct hv_cursor *payload)
{
    hv_cursor_read_be32(payload); /* The capability set. */
    g_autofree char *program = g_path_get_basename(hv_event_read_string(payload));
    GString *title = g_string_new(program);
    while (!payload->overrun && hv_cursor_get_remaining(payload))
        g_string_append(g_string_append_c(title, ' '), hv_event_read_string(payload));
    g_free(reader->timeline->title);
    reader->timeline->title = g_string_free(title, false);
}

static struct hv_error *read_event(struct heap_reader *reader, struct hv_event *event)
{
    switch (event->type) {
    case HV_EVENT_HEAP_SAMPLE_BEGIN:
        begin_sample(reader, event->nanoseconds);
        break;
    case HV_EVENT_BIOGRAPHY_SAMPLE_BEGIN:     /* Logged at exit, with the time of its census. */
        hv_cursor_read_be64(&event->payload); /* The era. */
        begin_sample(reader, hv_cursor_read_be64(&event->payload));
        break;
    case HV_EVENT_HEAP_SAMPLE_STACK:
    case HV_EVENT_HEAP_SAMPLE_STRING:
        read_row(reader, event);
        break;
    case HV_EVENT_HEAP_SAMPLE_END:
        end_sample(reader, true);
        break;
    case HV_EVENT_HEAP_SIZE:
        read_gauge(reader->heap_sizes, event);
        break;
    case HV_EVENT_HEAP_LIVE:
        read_gauge(reader->live_sizes, event);
        break;
    case HV_EVENT_USER_MARKER:
        read_marker(reader, event);
        break;
    case HV_EVENT_PROGRAM_ARGS:
        read_arguments(reader, &event->payload);
        break;
    case HV_EVENT_COST_CENTRE:
        return hv_cost_centres_define(reader->centres, &event->payload);
    case HV_EVENT_INFO_PROVENANCE:
        return hv_provenance_add(reader->provenance, &event->payload);
    default:
        break;
    }
    return nullptr;
}

static void clear_series(void *series)
{
    hv_time_series_deinit(series);
}

static GArray *make_series_array(void)
{
    GArray *array = g_array_new(false, false, sizeof(struct hv_time_series));
    g_array_set_clear_func(array, clear_series);
    return array;
}

struct hv_error *hv_eventlog_read_heap_samples(struct hv_line_reader *input,
                                               struct hv_timeline *timeline)
{
    HV_AUTO(hv_eventlog) eventlog = nullptr;
    HV_TRY(hv_eventlog_open(input, &eventlog));
    HV_AUTO(hv_cost_centres) centres = hv_cost_centres_new();
    HV_AUTO(hv_provenance) provenance = hv_provenance_new();
    g_autoptr(GArray) heap_sizes = make_series_array();
    g_autoptr(GArray) live_sizes = make_series_array();
    struct heap_reader reader = {timeline, eventlog, centres, provenance, heap_sizes, live_sizes};
    for (struct hv_event event; hv_eventlog_next(eventlog, &event);)
        HV_TRY(read_event(&reader, &event));
    end_sample(&reader, has_implicit_ends(&reader) && eventlog->is_complete);

    g_autofree char *damage = hv_eventlog_describe_damage(eventlog);
    if (damage)
        hv_timeline_add_note(timeline, "%s", damage);
    add_gauges(&reader);
    for (uint32_t i = 0; i < timeline->bands->len; i++) {
        const struct hv_band *band = hv_timeline_get_band(timeline, i);
        if (band->key_size && !*band->key)
            name_stack_band(&reader, i, band->key + 1);
    }
    HV_TRY(hv_provenance_name_bands(provenance, timeline));
    hv_timeline_finish_renaming(timeline);
    return nullptr;
}
