/* The account of the resident set, against the kernel's figures and the sizes that
 * test/programs/Resident.hs allocates. */
#include "target/process/procfs.h"
#include "test/support/analysis_fixture.h"

static struct target *start_program(const char *mode)
{
    /* An idle collection would change the heap between two reads. */
    return target_start("stripped/Resident", mode, "+RTS", "-I0");
}

/* glibc adds a header of 8 bytes, and rounds up to a multiple of 16. */
static int64_t get_chunk_bytes(int64_t requested_bytes)
{
    return (requested_bytes + 8 + 15) / 16 * 16;
}

static int64_t get_row_bytes(const json_t *table, const char *key)
{
    return get_json_number(find_row_by_key(table, key), "bytes");
}

static int64_t read_kernel_bytes(const struct target *target, const char *field)
{
    g_autofree char *totals = hv_proc_read(target->id, "smaps_rollup", nullptr);
    return 1024 * g_ascii_strtoll(hv_proc_find_field(totals, field), nullptr, 10);
}

static void assert_within_percent(int64_t actual, int64_t expected, int64_t percent)
{
    assert_in_range(actual, expected - expected * percent / 100,
                    expected + expected * percent / 100);
}

/* Returns the table, having checked its total, and that little is left to `other`. */
static json_t *measure_memory(const struct target *target)
{
    json_t *table = run_analysis(target, "memory");
    int64_t total_bytes = 0;
    assert_int_equal(get_row_count(table), 12);
    for (size_t i = 0; i < get_row_count(table); i++)
        total_bytes += get_json_number(get_row(table, i), "bytes");
    assert_int_equal(total_bytes, get_json_number(table, "resident_bytes"));
    assert_within_percent(total_bytes, read_kernel_bytes(target, "Rss"), 1);
    return table;
}

/* `finalizer` is nullptr for the allocations that have none. */
static json_t *find_finalizer(const json_t *table, const char *finalizer)
{
    size_t index;
    json_t *row;
    json_array_foreach(json_object_get(table, "finalizers"), index,
                       row) if (g_strcmp0(json_string_value(json_object_get(row, "finalizer")),
                                          finalizer) == 0) return row;
    fail_msg("no allocation has the finalizer %s", finalizer ? finalizer : "(none)");
    return nullptr;
}

static json_t *list_suspects(const char *source)
{
    return json_object_get(parse_json_output(heapvis("report", source, "--json")), "suspects");
}

static json_t *get_only_suspect(const char *source, const char *kind)
{
    json_t *suspects = list_suspects(source);
    assert_int_equal(json_array_size(suspects), 1);
    assert_string_equal(get_json_text(json_array_get(suspects, 0), "kind"), kind);
    return json_array_get(suspects, 0);
}

static void assert_owner_allocations(const json_t *table)
{
    json_t *freed = find_finalizer(table, "free");
    assert_int_equal(get_json_number(freed, "count"), 402);
    assert_in_range(get_json_number(freed, "bytes") - 400 * get_chunk_bytes(20000), 2000000,
                    2000000 + 2 * sysconf(_SC_PAGESIZE));
    assert_int_equal(get_json_number(find_finalizer(table, "a Haskell action"), "bytes"),
                     200 * get_chunk_bytes(5000));
    /* The addresses in Ints do not count. The IO manager can add a few small allocations. */
    json_t *unfinalized = find_finalizer(table, nullptr);
    assert_in_range(get_json_number(unfinalized, "count"), 400, 410);
    assert_within_percent(get_json_number(unfinalized, "bytes"),
                          300 * get_chunk_bytes(10000) + 100 * get_chunk_bytes(1000), 1);
    /* A core also counts the allocations that the runtime has not touched. */
    assert_in_range(get_row_bytes(table, "malloc"), 100 * get_chunk_bytes(3000), 6000000);
}

static void test_allocations_are_sized_and_grouped_by_finalizer(void **)
{
    struct target *target = start_program("owners");
    json_t *table = measure_memory(target);
    assert_owner_allocations(table);
    assert_within_percent(get_row_bytes(table, "foreign"), 14100000, 2);

    json_t *suspect = get_only_suspect(format_pid_option(target), "foreign");
    assert_contains(get_json_text(suspect, "summary"), "with no finalizer");
    assert_contains(get_json_text(suspect, "advice"), "finalizerFree");
    assert_contains(get_json_text(suspect, "holder"), "Main.Owned");

    json_t *largest = get_row(run_analysis(target, "dominators"), 0);
    assert_within_percent(get_json_number(largest, "retained"), 14300000, 3);

    const char *report = get_output(heapvis("report", "--pid", target->pid));
    assert_contains(report, " MB in their C allocations.\n");
    assert_contains(report, "reachable closures");
    assert_null(strstr(report, "compact_unused"));
}

static void test_snapshot_and_core_report_what_they_know(void **)
{
    struct target *target = start_program("owners");
    const char *snapshot = save_snapshot(target, "live.hvs");
    json_t *running = measure_memory(target);
    json_t *saved = parse_json_output(heapvis("memory", snapshot, "--json"));
    assert_true(
        json_equal(json_object_get(saved, "finalizers"), json_object_get(running, "finalizers")));
    assert_within_percent(get_json_number(saved, "resident_bytes"),
                          get_json_number(running, "resident_bytes"), 1);
    assert_int_equal(
        get_json_number(parse_json_output(heapvis("dominators", snapshot, "--json")), "bytes"),
        get_json_number(run_analysis(target, "dominators"), "bytes"));

    get_output(run_program(ARGS("gcore", "-o", get_temp_path("core"), target->pid), nullptr));
    const char *core = get_temp_path(format_text("core.%d", target->id));
    json_t *dumped = parse_json_output(heapvis("memory", core, "--json"));
    assert_owner_allocations(dumped);
    assert_true(json_is_null(json_object_get(dumped, "resident_bytes")));
    assert_null(find_row_by_key(dumped, "returned"));
    assert_contains(get_output(heapvis("memory", core)), "which pages were resident");

    const char *old = get_output(heapvis("memory", "test/data/snapshots/whole.hvs"));
    assert_contains(old, "nursery");
    assert_contains(old, "does not record the C heap");
    assert_contains(get_output(heapvis("memory", "test/data/snapshots/part.hvs")), "only closures");
}

static void test_slices_of_c_buffers_fail_diff_and_are_suspects(void **)
{
    struct target *target = start_program("slices");
    json_t *freed = find_finalizer(measure_memory(target), "free");
    assert_int_equal(get_json_number(freed, "bytes"), 2500 * get_chunk_bytes(16384));
    assert_int_equal(get_json_number(freed, "slice_bytes"), 2500 * 16);
    const char *before = save_snapshot(target, "before.hvs");
    assert_contains(get_json_text(get_only_suspect(before, "foreign"), "advice"),
                    "Data.ByteString.copy");

    assert_string_equal(target_request(target, "more"), "ready");
    assert_int_equal(get_json_number(run_analysis(target, "diff", before), "foreign_bytes"),
                     2500 * get_chunk_bytes(16384));
    assert_run_fails(heapvis("diff", before, "--pid", target->pid, "--fail-over", "5M"), 1,
                     "over the limit");
    get_output(heapvis("diff", before, "--pid", target->pid, "--fail-over", "50M"));
}

static void test_other_allocator_gives_counts_and_slice_lengths(void **)
{
    struct target *target =
        target_launch(ARGS("env", "LD_PRELOAD=libjemalloc.so.2", build_program("stripped/Resident"),
                           "slices", "+RTS", "-I0"));
    json_t *table = measure_memory(target);
    json_t *freed = find_finalizer(table, "free");
    assert_int_equal(get_json_number(freed, "count"), 2500);
    assert_true(json_is_null(json_object_get(freed, "bytes")));
    assert_int_equal(get_row_bytes(table, "foreign"), 2500 * 16);

    json_t *suspects = list_suspects(format_pid_option(target));
    assert_string_equal(get_json_text(json_array_get(suspects, 0), "kind"), "malloc");
    assert_contains(get_json_text(json_array_get(suspects, 1), "summary"), "unknown size");
}

static void test_lost_and_freed_c_memory_are_distinguished(void **)
{
    struct target *lost = start_program("lost");
    assert_within_percent(get_row_bytes(measure_memory(lost), "malloc"), 40000000, 3);
    assert_contains(get_json_text(get_only_suspect(format_pid_option(lost), "malloc"), "summary"),
                    "4,000 × 10.0 kB");
    assert_contains(get_output(heapvis("report", "--pid", lost->pid)), "no matching free");

    struct target *freed = start_program("freed");
    assert_contains(get_json_text(get_only_suspect(format_pid_option(freed), "malloc"), "advice"),
                    "malloc_trim");
}

static void test_one_value_retains_compact_region(void **)
{
    struct target *target = start_program("region");
    /* Each element is three cons cells and two Ints. */
    assert_within_percent(get_row_bytes(measure_memory(target), "compact_unused"), 149000 * 104, 3);
    const char *snapshot = save_snapshot(target, "region.hvs");
    for (const char *const *source = ARGS(format_pid_option(target), snapshot); *source; source++) {
        assert_contains(get_json_text(get_only_suspect(*source, "compact"), "holder"),
                        "Main.Survivor");
        assert_run_fails(heapvis("census", *source, "--fail-over", "10M"), 1, "over the limit");
        get_output(heapvis("census", *source, "--fail-over", "20M"));
    }
}

static void test_released_memory_is_suspect_until_advice_is_followed(void **)
{
    struct target *target = start_program("spike");
    if (read_kernel_bytes(target, "Rss") < 32000000) {
        print_message("this GHC's runtime was built without MADV_FREE\n");
        skip();
    }
    json_t *table = measure_memory(target);
    assert_within_percent(get_row_bytes(table, "returned"), read_kernel_bytes(target, "LazyFree"),
                          2);
    assert_true(get_row_bytes(table, "returned") > 32000000);
    const char *flag = "--disable-delayed-os-memory-return";
    assert_contains(
        get_json_text(get_only_suspect(format_pid_option(target), "returned"), "advice"), flag);

    struct target *fixed = target_start("stripped/Resident", "spike", "+RTS", "-I0", flag);
    assert_int_equal(get_row_bytes(measure_memory(fixed), "returned"), 0);
    assert_int_equal(json_array_size(list_suspects(format_pid_option(fixed))), 0);
}

static void test_pinned_blocks_are_measured_and_drawn(void **)
{
    struct target *target = start_program("pinned");
    assert_within_percent(get_row_bytes(measure_memory(target), "pinned_unused"), 2500 * 4000, 10);
    const char *path = get_temp_path("memory.svg");
    get_output(heapvis("memory", "--pid", target->pid, "-o", path));
    const char *svg = read_file(path, nullptr);
    assert_contains(svg, ">Resident: ");
    assert_contains(svg, ">pinned_unused<");
    assert_contains(svg, "with live data<");
    assert_run_fails(heapvis("memory", "--pid", target->pid, "-o", get_temp_path("memory.dot")), 2,
                     "svg, png, pdf or ps");
}

/* Copying the heap maps the kernel's zero page over the untouched part of the nursery. */
static void test_untouched_nursery_is_not_resident(void **)
{
    struct target *target = target_start("stripped/Resident", "healthy", "+RTS", "-I0", "-A128m");
    json_t *table = measure_memory(target);
    assert_within_percent(get_row_bytes(table, "live"),
                          get_json_number(run_analysis(target, "census"), "bytes"), 2);
    assert_in_range(get_row_bytes(table, "nursery"), 1000000, 100000000);
    assert_true(get_row_bytes(table, "other") > 0);
    assert_int_equal(json_array_size(list_suspects(format_pid_option(target))), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_allocations_are_sized_and_grouped_by_finalizer),
        TEST(test_snapshot_and_core_report_what_they_know),
        TEST(test_slices_of_c_buffers_fail_diff_and_are_suspects),
        TEST(test_other_allocator_gives_counts_and_slice_lengths),
        TEST(test_lost_and_freed_c_memory_are_distinguished),
        TEST(test_one_value_retains_compact_region),
        TEST(test_released_memory_is_suspect_until_advice_is_followed),
        TEST(test_pinned_blocks_are_measured_and_drawn),
        TEST(test_untouched_nursery_is_not_resident),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
