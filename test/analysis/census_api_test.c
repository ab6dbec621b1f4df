/* The C API: the blocking, incremental and asynchronous census, diffs, and the visitor. */
#include "model/table.h"
#include "test/support/analysis_fixture.h"

#include <heapvis/census.h>
#include <heapvis/visitor.h>
#include <stdatomic.h>

/* Its heap takes several megablocks. */
static struct target *start_large_target(void)
{
    struct target *stock = target_start("plain/Stock");
    target_request(stock, "leak 200000");
    return stock;
}

/* This census takes a pass after the capture, so it has partial results. */
#define BY_GENERATION (&HV_OPTIONS(hv_census_options, .by = HV_BY_GENERATION))

static struct hv_table *run_blocking_census(struct hv_heap *heap)
{
    struct hv_table *table = nullptr;
    assert_ok(hv_census(heap, BY_GENERATION, &table));
    return free_table_at_teardown(table);
}

static int64_t get_closure_count(const struct hv_table *table)
{
    return hv_table_field(table, "closures")->number;
}

static void assert_fails(struct hv_error *error, enum hv_code code)
{
    assert_int_equal(hv_error_code(add_cleanup((GDestroyNotify)hv_error_free, error)), code);
}

struct updates {
    int count;
    int64_t first, last;
    double fraction;
    bool cancel;
};

static bool record_update(void *data, const struct hv_table *partial, double fraction)
{
    struct updates *updates = data;
    assert_true(get_closure_count(partial) >= updates->last && fraction >= updates->fraction);
    updates->last = get_closure_count(partial);
    updates->first = updates->count++ ? updates->first : updates->last;
    updates->fraction = fraction;
    return !updates->cancel;
}

static void test_incremental_census_converges_to_blocking_census(void **)
{
    struct hv_heap *heap = open_heap(start_large_target(), 1);
    struct updates updates = {};
    struct hv_table *table = nullptr;
    assert_ok(hv_census_incremental(heap, BY_GENERATION, record_update, &updates, &table));
    assert_string_equal(format_table_as_json(free_table_at_teardown(table)),
                        format_table_as_json(run_blocking_census(heap)));
    assert_in_range(updates.first, 1, get_closure_count(table) - 1);
    assert_int_equal(updates.last, get_closure_count(table));
    assert_true(updates.fraction == 1);
}

static void test_incremental_census_can_be_cancelled(void **)
{
    struct hv_heap *heap = open_heap(start_large_target(), 1);
    const struct hv_census_options *options[] = {nullptr, BY_GENERATION};
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        struct updates updates = {.cancel = true};
        struct hv_table *table = nullptr;
        assert_fails(hv_census_incremental(heap, options[i], record_update, &updates, &table),
                     HV_CANCELLED);
        assert_null(table);
        assert_int_equal(updates.count, 1);
    }
    assert_true(get_closure_count(run_blocking_census(heap)) > 400000);
}

static void test_polled_job_equals_blocking_census(void **)
{
    struct hv_heap *heap = open_heap(start_large_target(), 3);
    struct hv_census_job *job = nullptr;
    assert_ok(hv_census_start(heap, BY_GENERATION, &job));
    double fraction = 0;
    int64_t counted = 0;
    for (bool is_finished = false; !is_finished; g_usleep(500)) {
        is_finished = hv_census_poll(job, &fraction);
        HV_AUTO(hv_table) partial = hv_census_partial(job);
        assert_true(get_closure_count(partial) >= counted);
        counted = get_closure_count(partial);
    }
    struct hv_table *table = nullptr;
    assert_ok(hv_census_finish(job, &table));
    assert_true(fraction == 1);
    assert_int_equal(counted, get_closure_count(free_table_at_teardown(table)));
    assert_string_equal(format_table_as_json(table),
                        format_table_as_json(run_blocking_census(heap)));
}

/* Blocks a job partway through counting. */
struct gate {
    struct hv_census_job *_Atomic job;
    atomic_bool is_reached, is_open;
};

static bool wait_at_gate(void *data, const char *stage, double)
{
    struct gate *gate = data;
    double counted = 0;
    while (!gate->job)
        g_usleep(100);
    hv_census_poll(gate->job, &counted);
    gate->is_reached = gate->is_reached || (g_str_equal(stage, "counting") && counted > 0);
    while (gate->is_reached && !gate->is_open)
        g_usleep(100);
    return true;
}

static void test_job_has_partial_result_and_can_be_cancelled(void **)
{
    struct gate gate = {.is_open = false};
    struct hv_heap *heap = nullptr;
    assert_ok(hv_heap_open(&HV_OPTIONS(hv_heap_options, .pid = start_large_target()->id,
                                       .threads = 1, .monitor = {wait_at_gate, .data = &gate}),
                           &heap));
    add_cleanup((GDestroyNotify)hv_heap_close, heap);
    struct hv_census_job *job = nullptr;
    assert_ok(hv_census_start(heap, BY_GENERATION, &job));
    gate.job = job;
    WAIT_UNTIL(gate.is_reached);
    double fraction = 0;
    assert_false(hv_census_poll(job, &fraction));
    assert_true(fraction > 0 && fraction < 1);
    assert_in_range(get_closure_count(free_table_at_teardown(hv_census_partial(job))), 1, 400000);
    hv_census_cancel(job);
    gate.is_open = true;
    assert_fails(hv_census_finish(job, nullptr), HV_CANCELLED);
}

static void test_job_copies_and_validates_options(void **)
{
    struct hv_heap *heap = open_heap(target_start("plain/Stock"), 2);
    char where[] = "con:Order";
    struct hv_census_job *job = nullptr;
    assert_ok(hv_census_start(heap, &HV_OPTIONS(hv_census_options, .where = where), &job));
    where[0] = '?';
    struct hv_table *table = nullptr;
    assert_ok(hv_census_finish(job, &table));
    assert_int_equal(get_closure_count(free_table_at_teardown(table)), 300);
    assert_ok(hv_census_start(heap, &HV_OPTIONS(hv_census_options, .where = where), &job));
    assert_fails(hv_census_finish(job, &table), HV_USAGE);
}

/* A synthetic census in which each closure has 16 bytes. A count of 0 omits its key. */
static struct hv_table *make_census(const char *const *keys, const int64_t *counts)
{
    struct hv_table *table = hv_table_new((const struct hv_column[]){{"count", HV_VALUE_COUNT},
                                                                     {"bytes", HV_VALUE_BYTES},
                                                                     {"max", HV_VALUE_BYTES},
                                                                     {"key"},
                                                                     {}});
    int64_t total = 0;
    for (; *keys; keys++, total += *counts++)
        if (*counts)
            HV_TABLE_ROW(table, {.number = *counts}, {.number = 16 * *counts}, {.number = 16},
                         {*keys});
    hv_table_add_number(table, "closures", HV_VALUE_COUNT, total);
    hv_table_add_number(table, "bytes", HV_VALUE_BYTES, 16 * total);
    hv_table_add_number(table, "undecoded", HV_VALUE_COUNT, 0);
    /* Censuses with different totals count as different builds. */
    table->build_identity = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(table->build_identity, format_text("build id"),
                        format_text("%" PRId64, total));
    return free_table_at_teardown(table);
}

static void test_diff_matches_moved_lines(void **)
{
    const struct hv_table *censuses[] = {
        make_census(ARGS("thunk M.go (M.hs:9)", "thunk M.go (M.hs:10)"), (int64_t[]){5, 70}),
        make_census(ARGS("thunk M.go (M.hs:13)", "thunk M.go (M.hs:12)"), (int64_t[]){100, 5}),
    };
    struct hv_table *diff = nullptr;
    assert_ok(hv_census_diff(censuses, 2, &diff));
    assert_int_equal(hv_table_row_count(free_table_at_teardown(diff)), 1);
    assert_string_equal(hv_table_cell(diff, 0, "key")->text, "thunk M.go (M.hs:13)");
    assert_int_equal(hv_table_cell(diff, 0, "count")->number, 30);
}

static void test_diff_rows_sum_to_total(void **)
{
    constexpr int KEY_COUNT = 8;
    constexpr int MAX_CENSUS_COUNT = 5;
    const char *const *keys =
        ARGS("A", "B", "thunk f (F.hs:1)", "thunk f (F.hs:2)", "thunk f (F.hs:3)",
             "thunk f (F.hs:4)", "thunk g (F.hs:1)", "thunk g (F.hs:2)");
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int round = 0; round < get_repeat_count(300); round++) {
        const struct hv_table *censuses[MAX_CENSUS_COUNT];
        int length = g_rand_int_range(random, 2, MAX_CENSUS_COUNT + 1);
        for (int i = 0; i < length; i++) {
            int64_t counts[KEY_COUNT];
            for (int key = 0; key < KEY_COUNT; key++)
                counts[key] = g_rand_boolean(random) ? g_rand_int_range(random, 1, 9) : 0;
            censuses[i] = make_census(keys, counts);
        }
        struct hv_table *diff = nullptr;
        assert_ok(hv_census_diff(censuses, length, &diff));
        int64_t change = 0;
        for (size_t row = 0; row < hv_table_row_count(diff); row++)
            change += hv_table_cell(diff, row, "count")->number;
        assert_int_equal(change, get_closure_count(free_table_at_teardown(diff)));
        assert_int_equal(change,
                         get_closure_count(censuses[length - 1]) - get_closure_count(censuses[0]));
    }
}

static void test_diff_rejects_truncated_census(void **)
{
    struct hv_table *truncated = make_census(ARGS("A", "B"), (int64_t[]){2, 1}), *diff = nullptr;
    hv_table_truncate(truncated, 1);
    assert_fails(hv_census_diff((const struct hv_table *[]){truncated, truncated}, 2, &diff),
                 HV_USAGE);
}

struct visit_stats {
    uint32_t id_count;
    const char **keys; /**< By id. */
    atomic_long closures, bytes, frames, references[HV_REFERENCE_WEAK_VALUE + 1];
    atomic_uint argument_id; /**< The id of a PAP's argument. */
    long max_closure_count;  /**< Closures to visit, or 0 for all. */
};

static bool begin_visit(void *data, uint32_t id_count, uint32_t, unsigned)
{
    struct visit_stats *stats = data;
    stats->id_count = id_count;
    stats->keys = add_cleanup(g_free, g_new0(const char *, id_count));
    return true;
}

static bool record_closure(void *data, const struct hv_visited *closure)
{
    struct visit_stats *stats = data;
    stats->keys[closure->id] = g_intern_string(closure->key);
    stats->bytes += (long)closure->bytes;
    return ++stats->closures != stats->max_closure_count;
}

static bool record_frame(void *data, const struct hv_visited *,
                         const struct hv_visited_frame *frame)
{
    ((struct visit_stats *)data)->frames += !g_str_equal(frame->type, "UNDERFLOW_FRAME");
    return true;
}

static bool record_reference(void *data, const struct hv_visited *, const struct hv_reference *to)
{
    struct visit_stats *stats = data;
    stats->references[to->kind]++;
    if (to->kind == HV_REFERENCE_ARGUMENT)
        stats->argument_id = to->id;
    return true;
}

static void run_visitor(struct hv_heap *heap, struct hv_visitor visitor, struct visit_stats *stats)
{
    visitor.begin = begin_visit;
    visitor.closure = record_closure;
    visitor.frame = record_frame;
    visitor.reference = record_reference;
    visitor.data = stats;
    assert_ok(hv_visit(heap, &visitor));
}

static void test_visitor_totals_match_census(void **)
{
    struct hv_heap *heap = open_heap(start_large_target(), 4);
    struct hv_table *census = run_blocking_census(heap);
    for (int parallel = 0; parallel < 2; parallel++) {
        struct visit_stats stats = {};
        run_visitor(heap, HV_OPTIONS(hv_visitor, .parallel = parallel), &stats);
        assert_int_equal(stats.closures, get_closure_count(census));
        assert_int_equal(stats.bytes, hv_table_field(census, "bytes")->number);
        int leak_count = 0;
        for (uint32_t id = 0; id < stats.id_count; id++)
            leak_count += g_strcmp0(stats.keys[id], "Main.Leak") == 0;
        assert_int_equal(leak_count, 200000);
    }
}

static void test_visitor_reports_fields_frames_arguments_and_srts(void **)
{
    struct target *stock = target_start("plain/Stock");
    struct hv_heap *heap = open_heap(stock, 1);
    struct visit_stats orders = {}, partial = {}, deep = {};
    run_visitor(heap, HV_OPTIONS(hv_visitor, .roots = ARGS(get_startup_value(stock, "orders"))),
                &orders);
    assert_int_equal(orders.references[HV_REFERENCE_FIELD], 900);

    run_visitor(heap, HV_OPTIONS(hv_visitor, .roots = ARGS(get_startup_value(stock, "partial"))),
                &partial);
    assert_int_equal(partial.references[HV_REFERENCE_ARGUMENT], 1);
    assert_string_equal(partial.keys[partial.argument_id], "Main.Argument");

    run_visitor(heap, HV_OPTIONS(hv_visitor, .where = "type:STACK"), &deep);
    assert_in_range(deep.frames, 10000, 10200);
    assert_true(deep.references[HV_REFERENCE_FRAME] >= 10000);
    assert_true(deep.references[HV_REFERENCE_SRT] > 0);
}

static void test_visitor_can_stop_early(void **)
{
    struct visit_stats stats = {.max_closure_count = 10};
    run_visitor(open_heap(start_large_target(), 2), HV_OPTIONS(hv_visitor), &stats);
    assert_int_equal(stats.closures, 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_incremental_census_converges_to_blocking_census),
        TEST(test_incremental_census_can_be_cancelled),
        TEST(test_polled_job_equals_blocking_census),
        TEST(test_job_has_partial_result_and_can_be_cancelled),
        TEST(test_job_copies_and_validates_options),
        TEST(test_diff_matches_moved_lines),
        TEST(test_diff_rows_sum_to_total),
        TEST(test_diff_rejects_truncated_census),
        TEST(test_visitor_totals_match_census),
        TEST(test_visitor_reports_fields_frames_arguments_and_srts),
        TEST(test_visitor_can_stop_early),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
