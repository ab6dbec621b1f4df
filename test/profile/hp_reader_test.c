/* Reading .hp files, and the tables of a timeline. */
#include "model/timeline.h"
#include "test/support/support.h"

#define HEADER \
    "JOB \"app \"\"x\"\"\"\nDATE \"Mon\"\nSAMPLE_UNIT \"seconds\"\nVALUE_UNIT \"bytes\"\n"
#define SAMPLES                                                                      \
    "BEGIN_SAMPLE 0.00\nEND_SAMPLE 0.00\n"                                           \
    "BEGIN_SAMPLE 0.25\nIO\t16\n(12)go/main 2\t100\nIO\t32\nEND_SAMPLE 0.25\n"       \
    "MARK 0.30\n"                                                                    \
    "BEGIN_SAMPLE 1.50\nEND_SAMPLE\t8\n(12)go/main 2\t5000000000\nEND_SAMPLE 1.50\n" \
    "BEGIN_SAMPLE 1.75\nEND_SAMPLE 1.75\n"

static const char EXPECTED_CSV[] = "time,key,bytes\n"
                                   "0.25,(12)go/main 2,100\n0.25,IO,48\n"
                                   "1.5,(12)go/main 2,5000000000\n1.5,END_SAMPLE,8\n";

#define run_timeline(input, ...) \
    run_program(ARGS(get_heapvis_path(), "timeline", "-", ##__VA_ARGS__), input)

static const char *replace_text(const char *text, const char *old, const char *replacement)
{
    GString *result = g_string_new(text);
    g_string_replace(result, old, replacement, 0);
    return add_cleanup(g_free, g_string_free(result, false));
}

static void test_json_has_peak_markers_and_nonempty_samples(void **)
{
    json_t *json = parse_json_output(run_timeline(HEADER SAMPLES, "--json"));
    assert_string_equal(json_string_value(json_object_get(json, "title")), "app \"x\"");
    assert_int_equal(get_json_number(json, "peak_bytes"), 5000000008);
    assert_true(json_real_value(json_object_get(json, "peak_time")) == 1.5);
    json_auto_t *markers = json_pack("[{sf ss}]", "time", 0.3, "text", "");
    assert_true(json_equal(json_object_get(json, "markers"), markers));
    json_t *samples = json_object_get(json, "samples");
    assert_int_equal(json_array_size(samples), 2);
    json_auto_t *first = json_pack("{sf si s[{ss si} {ss si}]}", "time", 0.25, "bytes", 148, "rows",
                                   "key", "(12)go/main 2", "bytes", 100, "key", "IO", "bytes", 48);
    assert_true(json_equal(json_array_get(samples, 0), first));
    assert_int_equal(json_array_size(json_object_get(json, "notes")), 0);
}

static void test_variants_give_equal_samples(void **)
{
    const char *const variants[] = {
        HEADER SAMPLES,
        SAMPLES,
        "\xef\xbb\xbf" HEADER SAMPLES,
        "JOB \"app 'first\nsecond'\"\n" SAMPLES,
        replace_text(HEADER SAMPLES, "\n", "\r\n"),
        replace_text(HEADER SAMPLES, "\n", " \n\n"),
        replace_text(HEADER SAMPLES, ".", ","),
        replace_text(HEADER SAMPLES, "IO\t", "  IO    "),
        replace_text(HEADER SAMPLES, "IO\t16\n", "IO\t16\nLAG\t-8\nVOID\t18446744073709551608\n"),
        replace_text(HEADER SAMPLES, "BEGIN_SAMPLE 1.75\nEND_SAMPLE 1.75\n", ""),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(variants); i++)
        assert_string_equal(get_output(run_timeline(variants[i], "--csv")), EXPECTED_CSV);
}

static void test_every_prefix_gives_its_complete_samples(void **)
{
    static const char text[] = HEADER SAMPLES;
    size_t first_end = strstr(text, "END_SAMPLE 0.25") - text + strlen("END_SAMPLE");
    size_t second_end = strstr(text, "END_SAMPLE 1.50") - text + strlen("END_SAMPLE");
    const char *misleading_end = strstr(text, "END_SAMPLE\t");
    for (size_t size = strlen("JOB"); size < sizeof text; size++) {
        /* A band with the name of a keyword is ambiguous until its size starts. */
        if (text + size >= misleading_end && text + size <= strchr(misleading_end, '8'))
            continue;
        HV_AUTO(hv_timeline) timeline = nullptr;
        const char *path = write_temp_file("prefix.hp", text, (gssize)size);
        assert_ok(hv_timeline_read(&HV_OPTIONS(hv_timeline_options, .path = path), &timeline));
        assert_int_equal(hv_timeline_get_sample_count(timeline),
                         (size >= first_end) + (size >= second_end));
    }
    assert_contains(get_output(run_timeline(HEADER SAMPLES "BEGIN_SAMPLE 2.00\nIO\t99")),
                    "truncated or still being written: 1 incomplete sample left out");
}

static void test_invalid_input_fails_with_its_cause(void **)
{
    const char *const cases[][2] = {
        {"", "standard input is empty"},
        {"main;work 12\n", "is no heap profile"},
        {"\x1f\x8b\x08", "is compressed; pipe it in, as in 'zcat FILE | heapvis timeline -'"},
        {"\xfd\x37zXZ", "xzcat"},
        {HEADER "BEGIN_SAMPLE soon\n", "line 5: expected a time in seconds, but found 'soon'"},
        {HEADER "BEGIN_SAMPLE nan\n", "expected a time"},
        {HEADER "BEGIN_SAMPLE 1\nIO\t1.5\nEND_SAMPLE 1\n", "line 6: expected a name and a number"},
        {HEADER SAMPLES HEADER, "a second profile starts here"},
        {"JOB \"a\"\nVALUE_UNIT \"words\"\n", "the unit is 'words'"},
        {"JOB \"a\"\rBEGIN_SAMPLE 0\r", "carriage return"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_run_fails(run_timeline(cases[i][0]), 3, cases[i][1]);
}

static void test_text_has_sparklines_in_requested_order(void **)
{
    GString *text = g_string_new(HEADER);
    for (int i = 0; i < 32; i++)
        g_string_append_printf(text,
                               "BEGIN_SAMPLE %d\nleak\t%d\nbig\t%d\n\033[2J\t1\nEND_SAMPLE %d\n", i,
                               (i / 4 + 1) * 100, i < 16 ? 5000 : 0, i);
    const char *input = add_cleanup(g_free, g_string_free(text, false));
    assert_string_equal(get_output(run_timeline(input)),
                        "  peak  at peak   growth  sparkline                         key\n"
                        "5.0 kB   5.0 kB  -5.0 kB  ████████████████                  big\n"
                        " 800 B    400 B   +764 B  ▁▁▁▁▂▂▂▂▃▃▃▃▄▄▄▄▅▅▅▅▆▆▆▆▇▇▇▇████  leak\n"
                        "   1 B      1 B      0 B  ████████████████████████████████  \\27[2J\n"
                        "\npeak: 5.4 kB, at: 12.00 s, samples: 32\n");
    const char *by_growth = get_output(run_timeline(input, "--sort", "growth", "--top", "1"));
    assert_contains(by_growth, "leak\n5.0 kB");
    assert_contains(by_growth, "(other) is 2 bands");
}

static void test_snapshot_is_read_from_standard_input(void **)
{
    g_autoptr(GDir) directory = g_dir_open("test/data/snapshots", 0, nullptr);
    const char *name;
    while (!g_str_has_suffix(name = g_dir_read_name(directory), ".hvs"))
        continue;
    const char *path = format_text("test/data/snapshots/%s", name);
    struct run piped = run_program(
        ARGS("sh", "-c", "cat \"$1\" | \"$0\" census -", get_heapvis_path(), path), nullptr);
    assert_string_equal(get_output(piped), get_output(heapvis("census", path)));
    assert_run_fails(run_program(ARGS(get_heapvis_path(), "census", "-"), "text"), 3,
                     "standard input is not a heapvis snapshot");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_json_has_peak_markers_and_nonempty_samples),
        TEST(test_variants_give_equal_samples),
        TEST(test_every_prefix_gives_its_complete_samples),
        TEST(test_invalid_input_fails_with_its_cause),
        TEST(test_text_has_sparklines_in_requested_order),
        TEST(test_snapshot_is_read_from_standard_input),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
