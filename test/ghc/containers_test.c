/* Container providers, against the lengths and entries that test/programs/Containers.hs prints. */
#include "ghc/closure/builtin_constructors.h"
#include "ghc/containers/container.h"
#include "heap/heap.h"
#include "test/support/analysis_fixture.h"
#include "test/support/compiler.h"
#include "test/support/views.h"

/* A line of the program's output whose name starts with the type of a container. */
struct sample {
    const char *name, *root, *entries;
    uint64_t entry_count;
};

static GArray *parse_samples(const struct target *target)
{
    GArray *samples = add_cleanup((GDestroyNotify)g_array_unref,
                                  g_array_new(false, false, sizeof(struct sample)));
    g_auto(GStrv) lines = g_strsplit(target->startup_output, "\n", -1);
    for (char **line = lines; *line; line++) {
        char **words = add_cleanup((GDestroyNotify)g_strfreev, g_strsplit(*line, " ", 4));
        if (g_strv_length(words) == 4) {
            struct sample sample = {words[0], words[1], words[3], strtoull(words[2], nullptr, 10)};
            g_array_append_val(samples, sample);
        }
    }
    assert_true(samples->len >= 150);
    return samples;
}

static struct target *start_program(const char *way)
{
    return target_start(format_text("%s/Containers", way), "+RTS", "-I0");
}

/* conda-forge's GHC 8.10 has only its own libraries. CI installs the others for Debian's GHC. */
static void require_libraries(const struct target *target)
{
    if (strstr(target->startup_output, "vector-unit"))
        return;
    assert_false(g_getenv("CI") && ghc_version() >= 900);
    print_message("GHC %s lacks vector, primitive or unordered-containers\n", get_ghc_release());
    skip();
}

struct fixture {
    const struct target *target;
    struct hv_heap *heap;
    struct hv_container_reader reader;
};

static struct hv_error *store_root(void *data, struct hv_reader *, const GArray *roots,
                                   struct hv_inspection_status *)
{
    *(hv_addr *)data = g_array_index(roots, struct hv_root, 0).addr;
    return nullptr;
}

/* A snapshot stays readable outside an inspection, where a test can fail safely. */
static struct fixture open_snapshot(const struct target *target, const char *path)
{
    struct fixture fixture = {target};
    assert_ok(hv_heap_open(&HV_OPTIONS(hv_heap_options, .path = path), &fixture.heap));
    add_cleanup((GDestroyNotify)hv_heap_close, fixture.heap);
    fixture.reader.reader = add_cleanup(g_free, hv_reader_new(fixture.heap->program));
    return fixture;
}

static struct fixture open_fixture(void)
{
    struct target *target = start_program("plain");
    return open_snapshot(target, save_snapshot(target, "heap.hvs"));
}

static hv_addr find_root(const struct fixture *fixture, const char *name)
{
    const char *details = get_startup_value(fixture->target, name);
    const char *root = format_text("%.*s", (int)strcspn(details, " "), details);
    hv_addr addr = 0;
    assert_ok(hv_heap_inspect(
        fixture->heap,
        &(struct hv_inspection){.roots = ARGS(root), .inspect = store_root, .data = &addr}));
    return addr;
}

static struct hv_container match_root(const struct fixture *fixture, const char *name)
{
    struct hv_container container;
    assert_true(hv_container_match(&fixture->reader, find_root(fixture, name), &container));
    return container;
}

struct printer {
    struct hv_reader *reader;
    GString *text;
    uint64_t remaining_count;
};

static void append_item(const struct printer *printer, struct hv_item item)
{
    struct hv_closure closure;
    if (item.kind != HV_ITEM_POINTER)
        g_string_append_printf(printer->text, "%" PRId64, (int64_t)item.word);
    else if (!hv_closure_load_value(printer->reader, item.word, &closure) &&
             hv_builtin_classify(closure.info) == HV_BUILTIN_INT)
        g_string_append_printf(printer->text, "%" PRId64,
                               (int64_t)hv_closure_get_payload(&closure)[0]);
    else
        g_string_append_c(printer->text, '_');
}

static bool append_entry(void *data, const struct hv_container_entry *entry)
{
    struct printer *printer = data;
    if (printer->remaining_count-- == 0)
        return false;
    if (printer->text->len > 1)
        g_string_append_c(printer->text, ',');
    if (entry->gap) {
        g_string_append(printer->text, "...");
    } else if (entry->key.kind == HV_ITEM_NONE) {
        append_item(printer, entry->value);
    } else {
        g_string_append_c(printer->text, '(');
        append_item(printer, entry->key);
        g_string_append_c(printer->text, ',');
        append_item(printer, entry->value);
        g_string_append_c(printer->text, ')');
    }
    return true;
}

/* Formats the entries as `show` formats a list. A gap is "...", and anything but an Int is "_". */
static const char *format_entries(const struct hv_container_reader *reader,
                                  const struct hv_container *container, uint64_t max_count,
                                  struct hv_container_result *result)
{
    struct printer printer = {reader->reader, g_string_new("["), max_count};
    *result = hv_container_iterate(reader, container, append_entry, &printer);
    return add_cleanup(g_free, g_string_free(g_string_append_c(printer.text, ']'), false));
}

static void assert_result(struct hv_container_result result, enum hv_container_status status,
                          uint64_t entry_count)
{
    assert_int_equal(result.status, status);
    assert_int_equal(result.entry_count, entry_count);
}

/* Supplies what only a declared type can. */
static bool match_sample(const struct hv_container_reader *reader, const struct sample *sample,
                         hv_addr addr, struct hv_container *out)
{
    if (!hv_container_match(reader, addr, out))
        return false;
    if (g_str_has_prefix(sample->name, "HashSet"))
        hv_container_apply_type(out, "Data.HashSet.Internal.HashSet Int");
    if (out->is_unboxed)
        out->element_bits = strstr(sample->name, ".bits") ? 1 : 64;
    return true;
}

struct comparison {
    const GArray *samples;
    GPtrArray *descriptions;
};

static struct hv_error *describe_samples(void *data, struct hv_reader *reader, const GArray *roots,
                                         struct hv_inspection_status *)
{
    struct comparison *comparison = data;
    struct hv_container_reader container_reader = {reader};
    g_ptr_array_set_size(comparison->descriptions, 0);
    for (unsigned i = 0; i < roots->len; i++) {
        struct hv_container container;
        struct hv_container_result counted, visited;
        const char *description = "no match";
        if (match_sample(&container_reader, &g_array_index(comparison->samples, struct sample, i),
                         g_array_index(roots, struct hv_root, i).addr, &container)) {
            counted = hv_container_count(&container_reader, &container);
            const char *entries = format_entries(&container_reader, &container, -1, &visited);
            description =
                format_text("%s %d %d %" PRIu64 " %" PRIu64 " %s", container.name, counted.status,
                            visited.status, counted.entry_count, visited.entry_count, entries);
        }
        g_ptr_array_add(comparison->descriptions, (void *)description);
    }
    return nullptr;
}

static void assert_samples_match(struct hv_heap *heap, const GArray *samples)
{
    g_autoptr(GPtrArray) roots = g_ptr_array_new_null_terminated(0, nullptr, true);
    g_autoptr(GPtrArray) descriptions = g_ptr_array_new();
    HV_EACH (struct sample, sample, samples)
        g_ptr_array_add(roots, (void *)sample->root);
    assert_ok(hv_heap_inspect(heap, &(struct hv_inspection){
                                        .roots = (const char *const *)roots->pdata,
                                        .inspect = describe_samples,
                                        .data = &(struct comparison){samples, descriptions},
                                    }));
    assert_int_equal(descriptions->len, samples->len);
    for (unsigned i = 0; i < samples->len; i++) {
        const struct sample *sample = &g_array_index(samples, struct sample, i);
        const char *expected =
            format_text("%.*s 0 0 %" PRIu64 " %" PRIu64 " %s", (int)strcspn(sample->name, "."),
                        sample->name, sample->entry_count, sample->entry_count, sample->entries);
        if (strcmp(descriptions->pdata[i], expected) != 0)
            fail_msg("%s is\n%.300s\nand not\n%.300s", sample->name,
                     (const char *)descriptions->pdata[i], expected);
    }
}

static void assert_entries_equal_show(const char *way)
{
    struct target *target = start_program(way);
    GArray *samples = parse_samples(target);
    assert_samples_match(open_heap(target, 0), samples); /* With indirections. */
    assert_string_equal(target_request(target, ""), "collected");
    assert_samples_match(open_heap(target, 0), samples);

    for (unsigned i = samples->len; i-- > 0;) /* A snapshot lacks memory from malloc. */
        if (strstr(g_array_index(samples, struct sample, i).name, ".foreign"))
            g_array_remove_index(samples, i);
    assert_samples_match(open_snapshot(target, save_snapshot(target, "heap.hvs")).heap, samples);
}

static void test_entries_equal_show(void **)
{
    assert_entries_equal_show("plain");
}

static void test_entries_equal_show_in_stripped_program(void **)
{
    assert_entries_equal_show("stripped");
}

static void test_entries_equal_show_in_profiled_program(void **)
{
    assert_entries_equal_show("profiled");
}

static void test_other_constructor_does_not_match(void **)
{
    struct fixture fixture = open_fixture();
    struct hv_container container;
    struct hv_closure closure;
    hv_addr addr = find_root(&fixture, "not-a-container");
    assert_false(hv_container_match(&fixture.reader, addr, &container));
    assert_false(hv_container_match(&fixture.reader, 0, &container));
    assert_int_equal(hv_closure_load_value(fixture.reader.reader, addr, &closure), HV_DECODE_OK);
    assert_false(hv_info_is_container(closure.info));
}

static void test_unit_and_counts_must_match(void **)
{
    static const struct {
        const char *unit;
        uint32_t pointer_count;
        bool is_match;
    } cases[] = {
        {"containers-0.6.4.1", 4, true},
        {"containers-0.7-inplace", 4, true},
        {"containers-0.8", 4, true},
        {"containers-0.6.4.1", 5, false},
        {"containers-0.61", 4, false},
        {"containers-0.9", 4, false},
        {"containers-extra-0.6", 4, false},
        {"my-containers-0.6", 4, false},
        {"main", 4, false},
    };
    const uint64_t payload[6] = {};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct hv_container container;
        struct hv_container_fields fields = {payload, payload + 5, cases[i].pointer_count, 1};
        assert_int_equal(hv_container_match_unpacked(&(struct hv_container_reader){}, cases[i].unit,
                                                     "Data.Map.Internal.Bin", fields, &container),
                         cases[i].is_match);
    }
}

static void test_thunk_in_spine_is_a_gap(void **)
{
    struct fixture fixture = open_fixture();
    struct hv_container_result result;
    struct hv_container list = match_root(&fixture, "lazy-list");
    assert_string_equal(format_entries(&fixture.reader, &list, -1, &result), "[1,2,3,...]");
    assert_result(result, HV_CONTAINER_UNEVALUATED, 3);
    assert_result(hv_container_count(&fixture.reader, &list), HV_CONTAINER_UNEVALUATED, 3);

    struct hv_container broadcast = match_root(&fixture, "broadcast-channel");
    assert_result(hv_container_count(&fixture.reader, &broadcast), HV_CONTAINER_UNEVALUATED, 0);
}

static void test_stored_size_is_exact_despite_thunks(void **)
{
    struct fixture fixture = open_fixture();
    struct hv_container_result result;
    struct hv_container sequence = match_root(&fixture, "lazy-sequence");
    assert_result(hv_container_count(&fixture.reader, &sequence), HV_CONTAINER_COMPLETE, 100);
    assert_contains(format_entries(&fixture.reader, &sequence, -1, &result), "_,...,_");
    assert_int_equal(result.status, HV_CONTAINER_UNEVALUATED);

    struct hv_container queue = match_root(&fixture, "lazy-queue");
    assert_result(hv_container_count(&fixture.reader, &queue), HV_CONTAINER_COMPLETE, 4);
}

static void test_middle_of_sequence_does_not_match(void **)
{
    struct fixture fixture = open_fixture();
    struct hv_container sequence = match_root(&fixture, "Seq.8"), middle;
    assert_false(hv_container_match(&fixture.reader, sequence.root.fields.pointers[1], &middle));
}

static void test_cyclic_list_terminates(void **)
{
    struct fixture fixture = open_fixture();
    struct hv_container_result result;
    struct hv_container list = match_root(&fixture, "cyclic-list");
    assert_true(g_str_has_prefix(format_entries(&fixture.reader, &list, -1, &result), "[1,2,3,"));
    assert_int_equal(result.status, HV_CONTAINER_CYCLIC);
    assert_in_range(result.entry_count, 3, 9);
}

static void test_limits_truncate_iteration(void **)
{
    struct fixture fixture = open_fixture();
    struct hv_container_result result;
    struct hv_container sequence = match_root(&fixture, "shared-sequence");
    assert_result(hv_container_count(&fixture.reader, &sequence), HV_CONTAINER_COMPLETE,
                  UINT64_C(1) << 40);
    format_entries(&fixture.reader, &sequence, 2, &result);
    assert_in_range(result.entry_count, 1, 2);
    assert_int_not_equal(result.status, HV_CONTAINER_COMPLETE);

    struct hv_container list = match_root(&fixture, "list.8");
    format_entries(&fixture.reader, &list, 5, &result);
    assert_result(result, HV_CONTAINER_TRUNCATED, 5);
    fixture.reader.max_closure_count = 10;
    assert_result(hv_container_count(&fixture.reader, &list), HV_CONTAINER_TRUNCATED, 11);
}

static void test_channel_with_blocked_reader_is_empty(void **)
{
    struct fixture fixture = open_fixture();
    struct hv_container channel = match_root(&fixture, "idle-channel");
    assert_result(hv_container_count(&fixture.reader, &channel), HV_CONTAINER_COMPLETE, 0);
}

static void test_hash_map_count_is_independent_of_pointer_tag(void **)
{
    struct fixture fixture = open_fixture();
    require_libraries(fixture.target);
    hv_addr addr = find_root(&fixture, "large-hash-map");
    for (unsigned tag = 0; tag < 8; tag++) {
        struct hv_container map;
        assert_true(hv_container_match(&fixture.reader, addr | tag, &map));
        hv_container_apply_type(&map, "HashMap Int (HashSet Int)");
        assert_string_equal(map.name, "HashMap");
        assert_result(hv_container_count(&fixture.reader, &map), HV_CONTAINER_COMPLETE, 9758);
    }
}

static void test_unboxed_elements_need_a_size_that_fits(void **)
{
    struct fixture fixture = open_fixture();
    struct hv_container_result result;
    struct hv_container array = match_root(&fixture, "Array.bits.8");
    assert_string_equal(format_entries(&fixture.reader, &array, -1, &result), "[...]");
    assert_result(result, HV_CONTAINER_UNTYPED, 0);
    array.element_bits = 8;
    format_entries(&fixture.reader, &array, -1, &result);
    assert_result(result, HV_CONTAINER_MALFORMED, 0);

    require_libraries(fixture.target);
    struct hv_container tuples = match_root(&fixture, "tuple-vector");
    assert_result(hv_container_count(&fixture.reader, &tuples), HV_CONTAINER_COMPLETE, 5);
}

static void test_unpacked_vector_matches(void **)
{
    struct fixture fixture = open_fixture();
    require_libraries(fixture.target);
    struct hv_closure table;
    assert_false(hv_closure_load_value(fixture.reader.reader,
                                       find_root(&fixture, "unpacked-vector"), &table));
    const uint64_t *payload = hv_closure_get_payload(&table);
    struct hv_container vector;
    struct hv_container_result result;
    assert_true(hv_container_match_unpacked(
        &fixture.reader, get_startup_value(fixture.target, "vector-unit"), "Data.Vector.Vector",
        (struct hv_container_fields){payload, payload + 2, 1, 2}, &vector));
    assert_string_equal(format_entries(&fixture.reader, &vector, -1, &result), "[2,3,4]");
}

/* The words of the heap that a traversal reported, by their addresses in the local copy. */
struct read_log {
    const struct hv_reader *reader;
    GHashTable *words;
};

static void log_read(void *data, const struct hv_closure *, hv_addr start, uint64_t size_bytes)
{
    struct read_log *log = data;
    for (hv_addr addr = hv_untag(start); addr < start + size_bytes; addr += 8)
        if (hv_reader_is_in_heap(log->reader, addr))
            g_hash_table_add(log->words,
                             (void *)(log->reader->heap + (addr - log->reader->heap_start)));
}

static bool hash_entry(void *data, const struct hv_container_entry *entry)
{
    uint64_t *hash = data;
    *hash = ((*hash * 31 + entry->key.word) * 31 + entry->value.word) * 31 + entry->gap;
    return true;
}

/* A hash of all that the functions of container.h return for a sample. */
static uint64_t hash_sample(const struct hv_container_reader *reader, const struct sample *sample,
                            hv_addr addr)
{
    struct hv_container container;
    if (!match_sample(reader, sample, addr, &container))
        return 0;
    struct hv_container_result counted = hv_container_count(reader, &container);
    uint64_t hash = counted.entry_count * 8 + counted.status;
    hv_container_iterate(reader, &container, hash_entry, &hash);
    return hash;
}

static GHashTable *log_reads(struct hv_container_reader reader, const struct sample *sample,
                             hv_addr addr)
{
    struct read_log log = {reader.reader, g_hash_table_new(nullptr, nullptr)};
    reader.on_read = log_read;
    reader.data = &log;
    hash_sample(&reader, sample, addr);
    return add_cleanup((GDestroyNotify)g_hash_table_unref, log.words);
}

/* Zeroes every word of the heap that was not reported, as a partial snapshot does. */
static void test_reported_reads_suffice_to_repeat_traversal(void **)
{
    struct fixture fixture = open_fixture();
    const struct hv_reader *reader = fixture.reader.reader;
    const GArray *samples = parse_samples(fixture.target);
    g_autoptr(GHashTable) reported_words = g_hash_table_new(nullptr, nullptr);
    hv_addr *addrs = add_cleanup(g_free, g_new(hv_addr, samples->len));
    uint64_t *hashes = add_cleanup(g_free, g_new(uint64_t, samples->len));
    struct read_log log = {reader, reported_words};
    struct hv_container_reader logging_reader = {fixture.reader.reader, 0, log_read, &log};
    for (unsigned i = 0; i < samples->len; i++) {
        const struct sample *sample = &g_array_index(samples, struct sample, i);
        addrs[i] = find_root(&fixture, sample->name);
        hashes[i] = hash_sample(&logging_reader, sample, addrs[i]);
    }

    HV_EACH (struct hv_block_group, group, fixture.heap->program->capture->groups) {
        uint64_t *words = (void *)(reader->heap + (group->start - reader->heap_start));
        for (uint64_t i = 0; i < group->used_bytes / 8; i++)
            if (!g_hash_table_contains(reported_words, words + i))
                words[i] = 0;
    }
    for (unsigned i = 0; i < samples->len; i++)
        assert_int_equal(
            hash_sample(&fixture.reader, &g_array_index(samples, struct sample, i), addrs[i]),
            hashes[i]);
}

static void test_only_slice_of_vector_is_reported(void **)
{
    struct fixture fixture = open_fixture();
    require_libraries(fixture.target);
    struct sample sample = {"Vector.unboxed.4"};
    GHashTable *words = log_reads(fixture.reader, &sample, find_root(&fixture, sample.name));
    struct hv_container_slice slice = match_root(&fixture, sample.name).slice;
    const struct hv_reader *reader = fixture.reader.reader;
    const uint64_t *elements = (const void *)(reader->heap + (slice.base - reader->heap_start));
    for (uint64_t i = 0; i < slice.capacity_bytes / 8; i++)
        assert_int_equal(g_hash_table_contains(words, elements + i), i >= 3 && i < 3 + 9);
}

static void test_cycle_in_tree_is_malformed(void **)
{
    struct fixture fixture = open_fixture();
    for (const char *const *name = ARGS("Map.7", "IntMap.7", "IntSet.7", "Seq.7"); *name; name++) {
        struct hv_container tree = match_root(&fixture, *name);
        uint64_t *last = (uint64_t *)tree.root.fields.words - 1;
        for (uint64_t *child = last - 1; child <= last; child++) {
            uint64_t original = *child;
            *child = tree.addr;
            fixture.reader.max_closure_count = 100000;
            assert_int_equal(hv_container_iterate(&fixture.reader, &tree, nullptr, nullptr).status,
                             HV_CONTAINER_MALFORMED);
            *child = original;
        }
    }
}

/* Overwrites one word at a time with another word of the same container, or with a number. */
static void test_corrupt_word_never_crashes_or_hangs(void **)
{
    struct fixture fixture = open_fixture();
    GRand *random = add_cleanup((GDestroyNotify)g_rand_free, g_rand_new_with_seed(1));
    unsigned changed_count = 0;
    HV_EACH (struct sample, sample, parse_samples(fixture.target)) {
        if (!g_str_has_suffix(sample->name, ".5"))
            continue;
        hv_addr addr = find_root(&fixture, sample->name);
        uint64_t expected = hash_sample(&fixture.reader, sample, addr);
        unsigned word_count;
        uint64_t **words = add_cleanup(
            g_free,
            g_hash_table_get_keys_as_array(log_reads(fixture.reader, sample, addr), &word_count));
        for (int i = 0; i < get_repeat_count(500); i++) {
            uint64_t *word = words[g_rand_int_range(random, 0, word_count)], original = *word;
            *word = i % 4 ? *words[g_rand_int_range(random, 0, word_count)]
                          : (uint64_t)g_rand_int(random) << g_rand_int_range(random, 0, 64);
            changed_count += hash_sample(&fixture.reader, sample, addr) != expected;
            *word = original;
        }
    }
    assert_true(changed_count > 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(test_entries_equal_show),
        TEST(test_entries_equal_show_in_stripped_program),
        TEST(test_entries_equal_show_in_profiled_program),
        TEST(test_other_constructor_does_not_match),
        TEST(test_unit_and_counts_must_match),
        TEST(test_thunk_in_spine_is_a_gap),
        TEST(test_stored_size_is_exact_despite_thunks),
        TEST(test_middle_of_sequence_does_not_match),
        TEST(test_cyclic_list_terminates),
        TEST(test_limits_truncate_iteration),
        TEST(test_channel_with_blocked_reader_is_empty),
        TEST(test_hash_map_count_is_independent_of_pointer_tag),
        TEST(test_unboxed_elements_need_a_size_that_fits),
        TEST(test_unpacked_vector_matches),
        TEST(test_reported_reads_suffice_to_repeat_traversal),
        TEST(test_only_slice_of_vector_is_reported),
        TEST(test_cycle_in_tree_is_malformed),
        TEST(test_corrupt_word_never_crashes_or_hangs),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
