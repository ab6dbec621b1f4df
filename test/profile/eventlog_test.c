/* Reading eventlogs. Real ones are compared with the .hp and .prof files of the same run; the files
 * in test/data/timelines are from test/programs/Pipeline.hs. Synthetic ones cover the framing. */
#include "profile/eventlog/eventlog.h"

#include "model/timeline.h"
#include "test/support/support.h"

#define DATA "test/data/timelines/pipeline-"

static json_t *read_timeline(const char *path)
{
    return parse_json_output(heapvis("timeline", path, "--json"));
}

/* The value of `member` in each element of the array `name`, separated by spaces. */
static const char *join_members(const json_t *json, const char *name, const char *member)
{
    GString *text = g_string_new(nullptr);
    const json_t *array = json_object_get(json, name);
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *value = json_object_get(json_array_get(array, i), member);
        if (json_is_string(value))
            g_string_append_printf(text, "%s ", json_string_value(value));
        else
            g_string_append_printf(text, "%.12g ", json_number_value(value));
    }
    return add_cleanup(g_free, g_strchomp(g_string_free(text, false)));
}

/* Returns the eventlog's timeline. */
static json_t *assert_samples_equal_hp_file(const char *stem)
{
    json_t *timeline = read_timeline(format_text("%s.eventlog", stem));
    json_t *expected = read_timeline(format_text("%s.hp", stem));
    assert_true(json_array_size(json_object_get(expected, "samples")) >= 24);
    assert_string_equal(join_members(timeline, "samples", "bytes"),
                        join_members(expected, "samples", "bytes"));
    assert_string_equal(join_members(timeline, "markers", "text"), "load index report");
    return timeline;
}

/* Runs the profiled program in the temporary directory, and returns the stem of its files. */
static const char *run_pipeline(const char *options)
{
    const char *program = add_cleanup(free, realpath(build_program("profiled/Pipeline"), nullptr));
    get_output(run_program(
        ARGS("sh", "-c", "cd \"$1\" && exec \"$0\" $2", program, get_temp_path(""), options),
        nullptr));
    return get_temp_path("Pipeline");
}

static void test_each_breakdown_equals_hp_file(void **)
{
    /* -i0 takes a census in every collection. */
    const char *const cases[][2] = {{"-hc", "Main.loadOrders/"},
                                    {"-hm", "Main"},
                                    {"-hy", "Order"},
                                    {"-hd", "LogEntry"},
                                    {"-hr", "SYSTEM"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_t *timeline = assert_samples_equal_hp_file(
            run_pipeline(format_text("100 +RTS -l -i0 %s", cases[i][0])));
        assert_contains(join_members(timeline, "bands", "key"), cases[i][1]);
        assert_true(json_array_size(json_object_get(timeline, "heap_size")) >= 24);
        assert_true(json_array_size(json_object_get(timeline, "live")) >= 24);
        assert_int_equal(json_array_size(json_object_get(timeline, "notes")), 0);
    }
}

static void test_log_without_heap_profile_shows_live_bytes(void **)
{
    json_t *timeline = read_timeline(format_text("%s.eventlog", run_pipeline("100 +RTS -l")));
    assert_string_equal(join_members(timeline, "bands", "key"), "(live)");
    assert_true(json_array_size(json_object_get(timeline, "samples")) >= 24);
}

static void test_time_samples_equal_prof_file(void **)
{
    const char *eventlog = DATA "902-P.eventlog";
    const char *folded = format_text("\n%s", get_output(heapvis("fold", eventlog)));
    g_auto(GStrv) expected = g_strsplit(get_output(heapvis("fold", DATA "902-P.prof")), "\n", 0);
    size_t compared_count = 0;
    for (char **line = expected; *line; line++) {
        if (g_str_has_prefix(*line, "MAIN;main")) {
            assert_contains(folded, format_text("\n%s\n", *line));
            compared_count++;
        }
    }
    assert_true(compared_count > 0);
    assert_contains(get_output(heapvis("tree", eventlog)), "runPhase");
    assert_contains(get_output(heapvis("flame", eventlog)), "runPhase");
    assert_run_fails(heapvis("fold", "--alloc", eventlog), 3, "not allocation");
}

/* GHC 9.6 also declares a wrong size for these events. The largest sample has 12,000 orders of 32
 * bytes. */
static void test_info_table_bands_have_source_lines(void **)
{
    json_t *timeline = assert_samples_equal_hp_file(DATA "966-hi");
    json_auto_t *bands = json_pack("{sO}", "rows", json_object_get(timeline, "bands"));
    json_t *band = find_row_by_key(bands, "Order in Main.loadOrders (Pipeline.hs:20:21-69)");
    assert_int_equal(get_json_number(band, "peak_bytes"), 12000 * 32);
    assert_string_equal(json_string_value(json_object_get(band, "source")), "Pipeline.hs:20:21-69");
    assert_contains(get_output(heapvis("timeline", DATA "966-hi.hp")), "give the eventlog");
    assert_run_fails(heapvis("tree", DATA "966-hi.eventlog"), 3, "no time samples");
}

static void test_biography_samples_have_census_times(void **)
{
    json_t *timeline = assert_samples_equal_hp_file(DATA "966-hb");
    const json_t *first = json_array_get(json_object_get(timeline, "samples"), 0);
    const json_t *index_marker = json_array_get(json_object_get(timeline, "markers"), 1);
    assert_true(json_real_value(json_object_get(first, "time")) <
                json_real_value(json_object_get(index_marker, "time")));
}

static void test_truncated_log_gives_its_complete_samples(void **)
{
    size_t size;
    const char *bytes = read_file(DATA "966-hb.eventlog", &size);
    HV_AUTO(hv_timeline) complete = nullptr;
    assert_ok(hv_timeline_read(&HV_OPTIONS(hv_timeline_options, .path = DATA "966-hb.eventlog"),
                               &complete));
    size_t header_size = (const char *)memmem(bytes, size, "datb", 4) + 4 - bytes, count = 0;
    for (size_t length = 4; length < size; length += 61) {
        HV_AUTO(hv_timeline) timeline = nullptr;
        const char *path = write_temp_file("prefix", bytes, (gssize)length);
        HV_AUTO(hv_error) error =
            hv_timeline_read(&HV_OPTIONS(hv_timeline_options, .path = path), &timeline);
        assert_int_equal(hv_error_code(error), length < header_size ? HV_BAD_DATA : 0);
        if (error)
            continue;
        assert_contains(timeline->notes->pdata[0], "is truncated");
        count = hv_timeline_get_sample_count(timeline);
        for (size_t i = 0; i < count; i++)
            assert_int_equal(hv_timeline_get_sample(timeline, i).bytes,
                             hv_timeline_get_sample(complete, i).bytes);
    }
    assert_true(count + 1 >= hv_timeline_get_sample_count(complete));
}

/* Synthetic logs. */

constexpr int VARIABLE = UINT16_MAX;
enum { FUTURE_FIXED_EVENT = 900, FUTURE_VARIABLE_EVENT, UNDECLARED_EVENT };

static void append_number(GString *log, size_t size, uint64_t value)
{
    while (size--)
        g_string_append_c(log, (char)(value >> (8 * size)));
}

/* The header has no HV_EVENT_HEAP_SAMPLE_END, as before GHC 8.10. */
static GString *begin_log(void)
{
    static const int types[][2] = {
        {HV_EVENT_BLOCK_MARKER, 14},      {HV_EVENT_HEAP_SIZE, 12},
        {HV_EVENT_HEAP_SAMPLE_BEGIN, 8},  {HV_EVENT_HEAP_SAMPLE_STACK, VARIABLE},
        {HV_EVENT_COST_CENTRE, VARIABLE}, {HV_EVENT_TIME_SAMPLE, VARIABLE},
        {FUTURE_FIXED_EVENT, 3},          {FUTURE_VARIABLE_EVENT, VARIABLE}};
    GString *log = g_string_new("hdrbhetb");
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        g_string_append_len(log, "etb", 4);
        append_number(log, 2, types[i][0]);
        append_number(log, 2, types[i][1]);
        g_string_append_len(log, "\0\0\0\4name\0\0\0\1xete", 17);
    }
    return g_string_append(log, "hetehdredatb");
}

static const char *save_log(GString *log)
{
    g_autoptr(GString) owned = g_string_append(log, "\xff\xff");
    return write_temp_file("synthetic.eventlog", owned->str, (gssize)owned->len);
}

static void append_event(GString *log, int type, uint64_t seconds)
{
    append_number(log, 2, type);
    append_number(log, 8, seconds * 1000000000);
}

/* `payload` is a string literal. */
#define APPEND_VARIABLE_EVENT(log, type, payload)                            \
    (append_event(log, type, 0), append_number(log, 2, sizeof(payload) - 1), \
     g_string_append_len(log, payload, sizeof(payload) - 1))

static void append_block(GString *log, int capability, size_t content_size)
{
    append_event(log, HV_EVENT_BLOCK_MARKER, 0);
    append_number(log, 4, 24 + content_size);
    append_number(log, 8, 0);
    append_number(log, 2, capability);
}

/* A sample of type `type` whose stack has the ids from 1, outermost, to `depth`. */
static void append_stack(GString *log, int type, uint64_t bytes, int depth)
{
    size_t prefix_size = type == HV_EVENT_TIME_SAMPLE ? 4 : 1;
    append_event(log, type, 0);
    append_number(log, 2, prefix_size + 9 + 4 * (size_t)depth);
    append_number(log, prefix_size, 0);
    append_number(log, 8, bytes);
    for (append_number(log, 1, depth); depth > 0; depth--)
        append_number(log, 4, depth);
}

static void append_sample(GString *log, uint64_t seconds, uint64_t bytes, int depth)
{
    append_event(log, HV_EVENT_HEAP_SAMPLE_BEGIN, seconds);
    append_number(log, 8, 0);
    append_stack(log, HV_EVENT_HEAP_SAMPLE_STACK, bytes, depth);
}

static void test_unknown_events_are_skipped_and_late_definitions_apply(void **)
{
    GString *log = begin_log();
    append_sample(log, 1, 300, 2);
    append_event(log, FUTURE_FIXED_EVENT, 1);
    g_string_append(log, "\xff\xff\xff");
    APPEND_VARIABLE_EVENT(log, FUTURE_VARIABLE_EVENT, "\xff\xff\0\xa2");
    append_sample(log, 2, 200, 0);
    append_sample(log, 3, 100, 1);
    APPEND_VARIABLE_EVENT(log, HV_EVENT_COST_CENTRE, "\0\0\0\2go\0App\0App.hs:3:1\0\0");
    json_t *timeline = read_timeline(save_log(log));
    assert_string_equal(join_members(timeline, "samples", "time"), "1 2 3");
    assert_string_equal(join_members(timeline, "bands", "key"),
                        "App.go/[cost centre 1] MAIN [cost centre 1]");
    assert_int_equal(json_array_size(json_object_get(timeline, "notes")), 0);
}

static void test_bands_with_equal_names_are_numbered_by_size(void **)
{
    GString *log = begin_log();
    APPEND_VARIABLE_EVENT(log, HV_EVENT_COST_CENTRE, "\0\0\0\1MAIN\0\0Small.hs:1\0\0");
    append_sample(log, 1, 100, 1);
    append_sample(log, 2, 200, 0);
    assert_string_equal(join_members(read_timeline(save_log(log)), "bands", "key"), "MAIN MAIN #2");
}

static void test_damaged_block_is_skipped_with_its_sample(void **)
{
    GString *log = begin_log();
    append_sample(log, 1, 300, 0);
    append_sample(log, 2, 200, 0);
    append_block(log, 0, 10);
    append_event(log, UNDECLARED_EVENT, 2);
    append_sample(log, 3, 100, 0);
    const char *path = save_log(log);
    assert_string_equal(join_members(read_timeline(path), "samples", "bytes"), "300 100");
    assert_contains(get_output(heapvis("timeline", path)), "is damaged: 10 bytes skipped");
}

static void test_readings_of_capabilities_are_merged_by_time(void **)
{
    GString *log = begin_log();
    const int readings[][2] = {{1, 2}, {1, 4}, {0, 1}, {0, 3}}; /* Capability, time. */
    for (size_t i = 0; i < G_N_ELEMENTS(readings); i++) {
        append_block(log, readings[i][0], 22);
        append_event(log, HV_EVENT_HEAP_SIZE, readings[i][1]);
        append_number(log, 4, 0);
        append_number(log, 8, 10 * (uint64_t)readings[i][1]);
    }
    json_t *timeline = read_timeline(save_log(log));
    assert_string_equal(join_members(timeline, "heap_size", "time"), "1 2 3 4");
    assert_string_equal(join_members(timeline, "heap_size", "bytes"), "10 20 30 40");
}

static void test_stack_of_maximum_depth_is_marked_truncated(void **)
{
    GString *log = begin_log();
    APPEND_VARIABLE_EVENT(log, HV_EVENT_COST_CENTRE,
                          "\0\0\0\1"
                          "a\0Main\0\0\0");
    APPEND_VARIABLE_EVENT(log, HV_EVENT_COST_CENTRE,
                          "\0\0\0\2"
                          "b\0Main\0\0\0");
    const int depths[] = {2, 255, 0, 1, 2};
    for (size_t i = 0; i < G_N_ELEMENTS(depths); i++)
        append_stack(log, HV_EVENT_TIME_SAMPLE, i, depths[i]);
    assert_contains(get_output(heapvis("fold", "--no-annotations", save_log(log))),
                    "MAIN 1\nMAIN;a 1\nMAIN;a;b 2\nMAIN;[truncated];a;b;[cost centre 3];");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_each_breakdown_equals_hp_file),
        TEST(test_log_without_heap_profile_shows_live_bytes),
        TEST(test_time_samples_equal_prof_file),
        TEST(test_info_table_bands_have_source_lines),
        TEST(test_biography_samples_have_census_times),
        TEST(test_truncated_log_gives_its_complete_samples),
        TEST(test_unknown_events_are_skipped_and_late_definitions_apply),
        TEST(test_bands_with_equal_names_are_numbered_by_size),
        TEST(test_damaged_block_is_skipped_with_its_sample),
        TEST(test_readings_of_capabilities_are_merged_by_time),
        TEST(test_stack_of_maximum_depth_is_marked_truncated),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
