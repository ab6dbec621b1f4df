/* The .hvs format: the samples in test/data/snapshots must always open, and any corruption must be
 * detected. These tests need no GHC. */
#include "base/limits.h"
#include "heap/heap.h"
#include "target/snapshot/catalog.h"
#include "target/snapshot/container.h"
#include "test/support/snapshots.h"

#include <fcntl.h>
#include <heapvis/view.h>

#define FULL_SAMPLE "test/data/snapshots/whole.hvs"
#define PARTIAL_SAMPLE "test/data/snapshots/part.hvs"
#define CONVERTED_SAMPLE "test/data/snapshots/converted.hvs"
#define TYPED_SAMPLE "test/data/snapshots/typed.hvs"
#define OMITTED_SAMPLE "test/data/snapshots/omitted.hvs"

static void test_full_sample_opens(void **)
{
    json_t *info = parse_json_output(heapvis("info", FULL_SAMPLE, "--json"));
    assert_string_equal(json_string_value(json_object_get(info, "ghc")), "9.0.2");
    assert_int_equal(get_json_number(info, "undecoded"), 0);
    assert_int_equal(get_json_number(info, "threads"), 2);
    json_t *census = parse_json_output(heapvis("census", FULL_SAMPLE, "--json"));
    assert_int_equal(get_census_count(census, "Main.Order"), 3);
    assert_int_equal(get_census_count(census, "Main.Deep"), 300);
    assert_int_equal(get_census_count(census, "Main.Packed"), 60);
    assert_string_equal(
        get_output(heapvis(FULL_SAMPLE, "-r", "Main.motto", "-r", "sp:25", "-r", "sp:30")),
        "Main.motto = ByteString[0,9](\"a literal\")\n"
        "sp:25 = ByteString[0,8](\"malloced\")\n"
        "sp:30 = MVar MVar#(empty,thread 2)\n");
}

static void test_partial_sample_opens(void **)
{
    assert_string_equal(get_output(heapvis(PARTIAL_SAMPLE)),
                        "orders = Bin 3 2 (Order[2] \"2\") (Bin 1 1 (Order[1] \"1\") Tip Tip) "
                        "(Bin 1 3 (Order[3] \"3\") Tip Tip)\n"
                        "slice = ByteString[13,6](\"public\")\n"
                        "gate = MVar MVar#(empty,thread 2)\n");
    assert_string_equal(get_output(heapvis(PARTIAL_SAMPLE, "--root", "again=sp:24")),
                        "again = ByteString[13,6](\"public\")\n");
    assert_run_fails(heapvis(PARTIAL_SAMPLE, "--root", "sp:25"), 3, "saved from other roots");
}

static void test_sample_with_source_locations_opens(void **)
{
    json_t *census = parse_json_output(heapvis("census", CONVERTED_SAMPLE, "--json"));
    assert_int_equal(get_census_count(census, "function Main.main (Shapes.hs:46)"), 1000);
    assert_string_equal(get_output(heapvis(CONVERTED_SAMPLE, "--root", "p=saved:6")),
                        "p = f0<add3>(1000)\n");
}

static const char TYPED_TEXT[] = "sensors = Sensor {channel = 1, serial = 10, celsius = 0.5}:";

static void test_sample_with_layouts_opens_typed(void **)
{
    const char *text = get_output(heapvis(TYPED_SAMPLE));
    assert_contains(text, TYPED_TEXT);
    assert_contains(text, "samples = Sample (Fine 1.0):");
}

static void test_sample_with_omitted_words_shows_them_as_unknown(void **)
{
    assert_contains(get_output(heapvis(OMITTED_SAMPLE)), "sensors = Sensor[?,?,?]:");
}

/* Corruption. */

/* Returns the text of `roots` and the info table count; nullptr if the file is rejected. */
static char *summarize_snapshot(const char *path, const char *const *roots)
{
    HV_AUTO(hv_heap) heap = nullptr;
    struct hv_view *view = nullptr;
    struct hv_view_options options = HV_OPTIONS(hv_view_options, .roots = roots, .text_only = true);
    HV_AUTO(hv_error) error =
        hv_heap_open(&HV_OPTIONS(hv_heap_options, .path = path, .threads = 1), &heap);
    if (error || (error = hv_view_open(heap, &options, &view)) || (error = hv_heap_capture(heap))) {
        assert_true(hv_error_code(error) == HV_BAD_DATA || hv_error_code(error) == HV_UNSUPPORTED);
        hv_view_close(view);
        return nullptr;
    }
    char *summary =
        g_strdup_printf("%s%u info tables", hv_view_text(view), heap->program->infos->len);
    hv_view_close(view);
    return summary;
}

static const char *copy_sample(const char *sample, size_t *size_bytes)
{
    const char *bytes = read_file(sample, size_bytes);
    return write_temp_file("copy.hvs", bytes, (gssize)*size_bytes);
}

static void test_truncated_file_is_rejected(void **)
{
    size_t size_bytes;
    const char *path = copy_sample(FULL_SAMPLE, &size_bytes);
    while (size_bytes-- > 0) {
        assert_int_equal(truncate(path, (off_t)size_bytes), 0);
        assert_null(summarize_snapshot(path, ARGS("sp:23")));
        if (size_bytes == 1000 || size_bytes == 3)
            assert_run_fails(heapvis("census", path), 3, "truncated");
    }
}

static void assert_corruption_is_detected(const char *sample, const char *const *roots,
                                          size_t stride)
{
    size_t size_bytes;
    const char *path = copy_sample(sample, &size_bytes),
               *expected = add_cleanup(g_free, summarize_snapshot(path, roots));
    assert_non_null(expected);
    HV_AUTO_FD file = open(path, O_RDWR);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = get_repeat_count(1); round > 0; round--) {
        for (off_t offset = round % (off_t)stride; offset < (off_t)size_bytes;
             offset += (off_t)stride) {
            uint8_t byte;
            assert_int_equal(pread(file, &byte, 1, offset), 1);
            uint8_t changed = byte ^ g_rand_int_range(random, 1, 256);
            assert_int_equal(pwrite(file, &changed, 1, offset), 1);
            g_autofree char *summary = summarize_snapshot(path, roots);
            assert_string_equal(summary ? summary : expected, expected);
            assert_int_equal(pwrite(file, &byte, 1, offset), 1);
        }
    }
}

static void test_changed_byte_is_rejected_or_harmless(void **)
{
    assert_corruption_is_detected(PARTIAL_SAMPLE, nullptr, 1);
    assert_corruption_is_detected(FULL_SAMPLE, ARGS("sp:23", "sp:27"), 61);
}

static void test_trailing_bytes_are_rejected(void **)
{
    size_t size_bytes;
    const char *bytes = read_file(PARTIAL_SAMPLE, &size_bytes);
    assert_run_fails(heapvis(write_temp_file("longer.hvs", bytes, (gssize)size_bytes + 1)), 3,
                     "damaged");
}

/* Newer formats. */

static void test_newer_format_version_is_rejected(void **)
{
    size_t size_bytes;
    char *bytes = read_file(PARTIAL_SAMPLE, &size_bytes);
    bytes[16] = 2;
    assert_run_fails(heapvis(write_temp_file("newer.hvs", bytes, (gssize)size_bytes)), 3,
                     "format 2");
}

/* Copies `sample`, with `catalog` as its last frame. */
static const char *write_with_catalog(const char *sample, GBytes *catalog)
{
    size_t size_bytes;
    const char *bytes = read_file(sample, &size_bytes), *path = get_temp_path("edited.hvs");
    g_autoptr(GArray) frames = nullptr;
    assert_ok(hv_hvs_split(bytes, size_bytes, &frames));
    g_array_set_size(frames, frames->len - 1);
    FILE *out = fopen(path, "w");
    assert_non_null(out);
    struct hv_hvs_output output = hv_hvs_begin(out);
    HV_EACH (const struct hv_hvs_frame, frame, frames) {
        g_autoptr(GBytes) frame_bytes = g_bytes_new_static(frame->bytes, frame->size);
        hv_hvs_write_frame(&output, frame_bytes);
    }
    hv_hvs_write_frame(&output, catalog);
    hv_hvs_end(&output);
    assert_int_equal(fclose(out), 0);
    return path;
}

/* The same for `contents`, an edited result of decompress_snapshot(). */
static const char *write_with_contents(const char *sample, const GString *contents)
{
    const char *catalog = memmem(contents->str, contents->len, "STRS", 4);
    ZSTD_CCtx *context = nullptr;
    g_autoptr(GBytes) frame =
        hv_hvs_compress(&context, catalog, contents->str + contents->len - catalog, 0);
    ZSTD_freeCCtx(context);
    return write_with_catalog(sample, frame);
}

static const char *write_with_section(const char *tag)
{
    GString *contents = decompress_snapshot(PARTIAL_SAMPLE);
    g_string_append_len(g_string_append(contents, tag), "\1\0\0\0\2\0\0\0\0\0\0\0hi", 14);
    return write_with_contents(PARTIAL_SAMPLE, contents);
}

static void test_only_optional_unknown_section_is_skipped(void **)
{
    assert_string_equal(get_output(heapvis(write_with_section("note"))),
                        get_output(heapvis(PARTIAL_SAMPLE)));
    assert_run_fails(heapvis(write_with_section("NOTE")), 3, "'NOTE'");
}

static void test_oversized_catalog_is_rejected(void **)
{
    struct __attribute__((packed)) {
        uint32_t magic;
        uint8_t descriptor; /* One segment, whose size follows in eight bytes. */
        uint64_t size_bytes;
    } header = {ZSTD_MAGICNUMBER, 0xe0, HV_MAX_CATALOG_BYTES + 1};
    g_autoptr(GBytes) frame = g_bytes_new(&header, sizeof header);
    assert_run_fails(heapvis(write_with_catalog(PARTIAL_SAMPLE, frame)), 3,
                     "exceeds the size limit");
}

/* Corruption that precedes compression, so that the frame's checksum is valid. */

static char *find_text(const GString *contents, const char *text)
{
    char *match = memmem(contents->str, contents->len, text, strlen(text));
    assert_non_null(match);
    return match;
}

static void test_corrupt_layouts_are_ignored_with_note(void **)
{
    GString *contents = decompress_snapshot(TYPED_SAMPLE);
    find_text(contents, "celsius")[0] = 'k';
    struct run run = heapvis(write_with_contents(TYPED_SAMPLE, contents));
    assert_contains(get_output(run), "sensors = Sensor[");
    assert_contains(run.err, "edited.hvs are ignored");
    assert_contains(run.err, "checksum");
}

static void test_changed_layout_byte_never_gives_wrong_name(void **)
{
    GString *contents = decompress_snapshot(TYPED_SAMPLE);
    const char *typed = add_cleanup(g_free, summarize_snapshot(TYPED_SAMPLE, nullptr));
    char *start = find_text(contents, "heapvis-types"), *end = contents->str + contents->len;
    *start ^= 1;
    const char *untyped = add_cleanup(
        g_free, summarize_snapshot(write_with_contents(TYPED_SAMPLE, contents), nullptr));
    *start ^= 1;
    assert_contains(untyped, "Sensor[");

    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (char *byte = start; byte < end; byte++) {
        char mask = (char)(1 << g_rand_int_range(random, 0, 8));
        *byte ^= mask;
        g_autofree char *summary =
            summarize_snapshot(write_with_contents(TYPED_SAMPLE, contents), nullptr);
        *byte ^= mask;
        assert_non_null(summary);
        if (!g_str_equal(summary, typed))
            assert_string_equal(summary, untyped);
    }
}

static void test_omitted_words_of_unknown_info_are_rejected(void **)
{
    GString *contents = decompress_snapshot(OMITTED_SAMPLE);
    constexpr size_t SECTION_HEADER_BYTES = 16;
    find_text(contents, "OMIT")[SECTION_HEADER_BYTES] ^= 1;
    assert_run_fails(heapvis(write_with_contents(OMITTED_SAMPLE, contents)), 3, "its section OMIT");
}

/* Components. */

static void test_pointer_packing_round_trips(void **)
{
    constexpr size_t WORD_COUNT = 5000;
    const hv_addr chunk = UINT64_C(0x4200100000);
    uint64_t words[WORD_COUNT], packed[WORD_COUNT];
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (size_t i = 0; i < WORD_COUNT; i++)
        packed[i] = words[i] =
            (uint64_t)g_rand_int_range(random, 0x41, 0x44) << 32 | g_rand_int(random);
    hv_hvs_pack_pointers(packed, WORD_COUNT, chunk);
    assert_memory_not_equal(packed, words, sizeof words);
    hv_hvs_unpack_pointers(packed, WORD_COUNT, chunk);
    assert_memory_equal(packed, words, sizeof words);
}

/* Adds random ranges of addresses below 64, and returns them as a bit set. */
static uint64_t add_random_extents(GRand *random, GArray *extents)
{
    uint64_t bits = 0;
    for (int count = g_rand_int_range(random, 0, 8); count > 0; count--) {
        hv_addr start = g_rand_int_range(random, 0, 52),
                size_bytes = g_rand_int_range(random, 0, 12);
        hv_extents_add(extents, start, start + size_bytes);
        bits |= ((UINT64_C(1) << size_bytes) - 1) << start;
    }
    hv_extents_merge(extents);
    return bits;
}

static void test_extents_match_bit_set_model(void **)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int round = 0; round < 2000; round++) {
        g_autoptr(GArray) extents = hv_extents_new();
        g_autoptr(GArray) holes = hv_extents_new();
        uint64_t bits = add_random_extents(random, extents);
        g_autoptr(GArray) others = hv_extents_new();
        bits |= add_random_extents(random, others);
        hv_extents_unite(extents, others);
        bits &= ~add_random_extents(random, holes);
        hv_extents_subtract(extents, holes);
        assert_true(hv_extents_are_disjoint(extents));
        assert_int_equal(hv_extents_sum_bytes(extents), __builtin_popcountll(bits));
        for (hv_addr addr = 0; addr < 64; addr++)
            assert_int_equal(hv_extents_contain(extents, addr, 2), (bits >> addr & 3) == 3);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_full_sample_opens),
        TEST(test_partial_sample_opens),
        TEST(test_sample_with_source_locations_opens),
        TEST(test_sample_with_layouts_opens_typed),
        TEST(test_sample_with_omitted_words_shows_them_as_unknown),
        TEST(test_truncated_file_is_rejected),
        TEST(test_changed_byte_is_rejected_or_harmless),
        TEST(test_trailing_bytes_are_rejected),
        TEST(test_newer_format_version_is_rejected),
        TEST(test_only_optional_unknown_section_is_skipped),
        TEST(test_oversized_catalog_is_rejected),
        TEST(test_corrupt_layouts_are_ignored_with_note),
        TEST(test_changed_layout_byte_never_gives_wrong_name),
        TEST(test_omitted_words_of_unknown_info_are_rejected),
        TEST(test_pointer_packing_round_trips),
        TEST(test_extents_match_bit_set_model),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
