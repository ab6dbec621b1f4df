/* Detects the format of a timeline's file. */
#include "profile/eventlog/eventlog.h"
#include "profile/eventlog/heap_samples.h"
#include "profile/readers/reader.h"
#include "profile/timeline/hp_reader.h"

static struct hv_error *detect_and_read(struct hv_line_reader *input, struct hv_timeline *timeline)
{
    HV_TRY(hv_input_check_encoding(input, "timeline"));
    if (hv_eventlog_has_magic(input->unread))
        return hv_eventlog_read_heap_samples(input, timeline);
    if (hv_string_view_is_empty(input->unread))
        return hv_error_new(HV_BAD_DATA,
                            "%s is empty; GHC's runtime buffers its output, so try again when the "
                            "program has run for longer",
                            input->name);
    if (hv_row_reader_is_unknown_binary(input->unread))
        return hv_error_new(HV_UNSUPPORTED,
                            "%s is a binary file, and no eventlog; give a .hp file, an eventlog, "
                            "or the paths of snapshots",
                            input->name);
    return hv_hp_read(input, timeline);
}

/* Adds advice if the file lacks samples, or names for its bands. */
static void add_advice(struct hv_timeline *timeline, const char *name)
{
    if (!timeline->samples.added_count)
        hv_timeline_add_note(timeline,
                             "%s has no heap samples; run the program with +RTS -hT, and if it is "
                             "brief add -i0.001",
                             name);
    bool has_addresses = false;
    HV_EACH (const struct hv_band, band, timeline->bands)
        has_addresses |= hv_band_parse_address(band) != 0;
    if (has_addresses)
        hv_timeline_add_note(timeline, "a band named 0x… is an info table; for its name, build its "
                                       "package with -finfo-table-map and give the eventlog");
}

struct hv_error *hv_timeline_read(const struct hv_timeline_options *user_options,
                                  struct hv_timeline **out)
{
    struct hv_timeline_options options = HV_OPTIONS_READ(hv_timeline_options, user_options);
    HV_AUTO(hv_line_reader) input = nullptr;
    HV_TRY(hv_line_reader_open(options.path, &options.monitor, &input));
    g_autofree char *title = g_path_get_basename(input->name);
    HV_AUTO(hv_timeline) timeline = hv_timeline_new(title);
    HV_AUTO(hv_error) error = detect_and_read(input, timeline);
    if (input->failure || error)
        return input->failure ? g_steal_pointer(&input->failure) : g_steal_pointer(&error);
    add_advice(timeline, input->name);
    *out = g_steal_pointer(&timeline);
    return nullptr;
}
