/* ghc-debug snapshots: a real one, compared with ghc-debug's own results, and generated ones. */
#include "ghc/closure/stack.h"
#include "heap/heap.h"
#include "test/support/snapshots.h"

static void assert_sample_census(const char *path)
{
    json_t *census = parse_json_output(heapvis("census", path, "--json"));
    assert_int_equal(get_census_count(census, "Main.Node"), 100);
    assert_int_equal(get_census_count(census, "Main.Person"), 20);
    assert_int_equal(get_census_count(census, "Main.Needle"), 1);
    assert_int_equal(get_json_number(census, "undecoded"), 0);
}

static void test_sample_counts_match_its_source(void **)
{
    const char *sample = get_ghc_debug_sample_path();
    assert_sample_census(sample);
    /* GHC gave the thunks a module but no span; the closures of `bump i` that they apply have one.
     */
    json_t *thunks = json_array_get(
        json_object_get(parse_json_output(heapvis("thunks", sample, "--json")), "rows"), 0);
    assert_int_equal(get_json_number(thunks, "count"), 1000);
    assert_contains(json_string_value(json_object_get(thunks, "key")), "Main");
    assert_contains(get_output(heapvis("census", sample, "--root", "saved:0")), "Shapes.hs:46");
}

static void test_saved_objects_are_drawn(void **)
{
    const char *sample = get_ghc_debug_sample_path();
    assert_string_equal(
        get_output(heapvis(sample, "--root", "ring=saved:3", "--root", "big=saved:5", "--root",
                           "pap=saved:6", "--root", "ref=saved:8")),
        "ring = 1001:1002:ring\n"
        "big = -1606938044258990275541962092341162602522202993782792835301376\n"
        "pap = f0<add3>(1000)\n"
        "ref = STRef MutVar#(125.0)\n");
    assert_contains(get_output(heapvis(sample, "--root", "saved:1")),
                    "(Node[1] Leaf (Node[2] Leaf Leaf))");
    assert_contains(get_output(heapvis(sample, "--root", "saved:2", "--format", "svg")), "photo1");
    assert_run_fails(heapvis(sample, "--root", "saved:9"), 3, "saved:9");
}

static void test_roots_have_available_names(void **)
{
    const char *sample = get_ghc_debug_sample_path();
    assert_contains(get_output(heapvis(sample, "--root", "thread:TimerManager")), "thread 3<");
    assert_contains(get_output(heapvis("retainers", sample, "--to", "con:Needle")),
                    "saved object 2");
    assert_contains(get_output(heapvis("find", sample, "con:Needle")), "Needle[7,");
    assert_run_fails(heapvis(sample, "--root", "sp:1"), 3, "only by address");
}

/* ghc-debug's traversal rules, on heapvis's decoder. */

struct walk {
    struct hv_reader *reader;
    GHashTable *seen;
    GArray *pending;
};

static void enqueue_closure(struct walk *walk, hv_addr addr)
{
    addr = hv_untag(addr);
    if (addr && g_hash_table_add(walk->seen, GSIZE_TO_POINTER(addr)))
        g_array_append_val(walk->pending, addr);
}

struct visit_context {
    struct walk *walk;
    const uint64_t *ignored;
};

static void enqueue_slots(void *data, enum hv_pointer_kind kind, const uint64_t *slots,
                          size_t count, const struct hv_info *frame)
{
    const struct visit_context *visit_context = data;
    if (frame && (kind == HV_POINTER_SRT || frame->record.type == HV_UNDERFLOW_FRAME))
        return;
    for (const uint64_t *slot = slots; slot < slots + count; slot++)
        if (slot != visit_context->ignored)
            enqueue_closure(visit_context->walk, *slot);
}

static void follow_ghc_debug_edges(struct walk *walk, const struct hv_closure *closure)
{
    const struct hv_layout *layout = &walk->reader->program->layout;
    struct visit_context visit_context = {walk};
    if (closure->info->record.type == HV_TSO) {
        visit_context.ignored = closure->words + layout->tso.block_info / 8;
        enqueue_closure(walk, closure->words[layout->tso.global_link / 8]);
    } else if (closure->info->record.type == HV_WEAK) {
        enqueue_closure(walk, closure->words[closure->size_words - 1]);
    }
    assert_int_equal(
        hv_closure_visit_stored_pointers(walk->reader, closure, enqueue_slots, &visit_context),
        HV_DECODE_OK);
}

static uint64_t get_ghc_debug_size(const struct hv_closure *closure)
{
    switch (closure->info->record.type) {
    case HV_TSO:
        return 124;
    case HV_THUNK_STATIC:
        return 8;
    case HV_IND_STATIC:
    case HV_CONSTR_0_1:
        return 16;
    case HV_MUT_ARR_PTRS_CLEAN ... HV_MUT_ARR_PTRS_FROZEN_CLEAN:
        return 24 + 8 * hv_closure_get_body(closure).count;
    default:
        return 8 * closure->size_words;
    }
}

static void test_traversal_matches_ghc_debug_closures(void **)
{
    HV_AUTO(hv_heap) heap = nullptr;
    assert_ok(
        hv_heap_open(&HV_OPTIONS(hv_heap_options, .path = get_ghc_debug_sample_path()), &heap));
    HV_AUTO(hv_reader) reader = hv_reader_new(heap->program);
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(hv_addr));
    struct walk walk = {reader, seen, pending};
    HV_EACH (struct hv_root, root, heap->program->capture->roots)
        enqueue_closure(&walk, root->addr);

    const char *expected =
        format_text("\n%s", read_file("test/data/ghc-debug/closures.tsv", nullptr));
    for (size_t i = 0; i < pending->len; i++) {
        struct hv_closure closure;
        assert_int_equal(hv_closure_load(reader, g_array_index(pending, hv_addr, i), &closure), 0);
        const char *row = format_text("\n%#" PRIx64 "\t%" PRIu64 "\t", closure.addr,
                                      get_ghc_debug_size(&closure));
        if (!strstr(expected, row))
            fail_msg("ghc-debug has no %s%s", hv_type_get_name(closure.info->record.type), row);
        follow_ghc_debug_edges(&walk, &closure);
    }
    g_auto(GStrv) rows = g_strsplit(g_strstrip((char *)expected), "\n", 0);
    assert_int_equal(pending->len, g_strv_length(rows));
}

static void test_file_converts_to_hvs(void **)
{
    const char *sample = get_ghc_debug_sample_path(), *saved = get_temp_path("shapes.hvs");
    get_output(heapvis("snapshot", sample, "-o", saved));
    for (const char *const *command = ARGS("census", "thunks", "roots", "threads"); *command;
         command++)
        assert_string_equal(get_output(heapvis(*command, saved, "--json")),
                            get_output(heapvis(*command, sample, "--json")));
}

static const char *export_with_mock(const struct target *target, const char *version_bytes)
{
    const char *path = get_temp_path("keepsake.snapshot");
    get_output(run_program(ARGS(get_mock_stub_path(), "--pid", target->pid, "--export", path,
                                "--version-bytes", version_bytes),
                           nullptr));
    return path;
}

static void test_absent_bytes_are_shown_as_missing(void **)
{
    struct target *target = target_start("plain/Keepsake");
    const char *snapshot = export_with_mock(target, "10");
    struct run run = heapvis(snapshot, "--root", "Main.motto");
    assert_run_fails(run, 3, "Main.motto");
    const char *roots = get_output(heapvis("roots", snapshot));
    assert_contains(roots, "(\"public\")");
    assert_contains(roots, "ByteString[0,8](<missing>)");
    assert_not_contains(roots, "\\NUL");
}

static void test_files_of_older_releases_open(void **)
{
    const char *path = get_temp_path("old.snapshot"), *sample = get_ghc_debug_sample_path();
    get_output(run_program(
        ARGS(get_mock_stub_path(), "--file", sample, "--export", path, "--version-bytes", "8"),
        nullptr));
    assert_sample_census(path);
    get_output(run_program(
        ARGS(get_mock_stub_path(), "--file", sample, "--export", path, "--version-bytes", "4"),
        nullptr));
    HV_AUTO(hv_heap) heap = nullptr;
    assert_ok(hv_heap_open(&HV_OPTIONS(hv_heap_options, .path = path), &heap));
    assert_int_equal(heap->program->source->build.version, 902);
}

/* Copies the sample, with the first bytes that match `from` changed to `to`. */
static const char *write_edited_sample(const void *from, const void *to, size_t length)
{
    size_t size_bytes;
    char *bytes = read_file(get_ghc_debug_sample_path(), &size_bytes),
         *match = memmem(bytes, size_bytes, from, length);
    assert_non_null(match);
    memcpy(match, to, length);
    return write_temp_file("edited.snapshot", bytes, size_bytes);
}

static void test_undecoded_closures_are_reported(void **)
{
    /* The requests for the Needle's info table, and for the static closure of Leaf. */
    const char *requests[] = {"\0\0\0\6\0\1\x60\x71\x41\0", "\0\0\0\5\0\1\xa0\xcf\xdb\0"};
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
        char *modified = add_cleanup(g_free, g_memdup2(requests[i], 10));
        modified[9] = 0x10;
        const char *path = write_edited_sample(requests[i], modified, 10);
        assert_int_equal(
            get_json_number(parse_json_output(heapvis("census", path, "--json")), "undecoded"), 1);
        assert_contains(get_output(heapvis("census", path)), "ghc-debug's own walk");
    }
}

static void test_corrupt_entry_error_names_offset(void **)
{
    const char start[] = "\0\0\0\0\0\0\0\0\0\0\x0c\x40\0\0\0\x0e\0\0\0\6";
    assert_run_fails(heapvis("census", write_edited_sample(start, "\0\0\0\1", 4)), 3, "format 1");
    assert_run_fails(heapvis("census", write_edited_sample(start + 16, "\0\0\0\x63", 4)), 3,
                     "byte 12 (request 99) is of an unknown kind");
    assert_run_fails(
        heapvis("census", write_edited_sample("\0\0\0\x10\0\0", "\xff\xff\xff\xff\0\0", 6)), 3,
        "byte 12 runs past the end");
}

static void test_distant_block_is_rejected(void **)
{
    const char *path = write_edited_sample("\0\xd0\x1d\0\x42\0\0\0\0\0\x10\0",
                                           "\0\xd0\x1d\0\xf2\0\0\0\0\0\x10\0", 12);
    assert_run_fails(heapvis("census", path), 3, "too far apart");
}

static void test_truncated_file_is_rejected(void **)
{
    size_t size_bytes;
    const char *bytes = read_file(get_ghc_debug_sample_path(), &size_bytes);
    const char *path = write_temp_file("cut.snapshot", bytes, size_bytes);
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (size_t length = size_bytes - 1; length > 0;
         length -= 1 + g_rand_int(random) % (length / 50 + 1)) {
        assert_int_equal(truncate(path, length), 0);
        struct hv_heap *heap;
        HV_AUTO(hv_error) error = hv_heap_open(&HV_OPTIONS(hv_heap_options, .path = path), &heap);
        assert_int_equal(hv_error_code(error), HV_BAD_DATA);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_sample_counts_match_its_source),
        TEST(test_saved_objects_are_drawn),
        TEST(test_roots_have_available_names),
        TEST(test_traversal_matches_ghc_debug_closures),
        TEST(test_file_converts_to_hvs),
        TEST(test_absent_bytes_are_shown_as_missing),
        TEST(test_files_of_older_releases_open),
        TEST(test_undecoded_closures_are_reported),
        TEST(test_corrupt_entry_error_names_offset),
        TEST(test_distant_block_is_rejected),
        TEST(test_truncated_file_is_rejected),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
