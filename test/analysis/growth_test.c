/* Holders, their growth between heaps, and the presentation of a report. The tests read snapshots
 * of test/programs/Growing.hs. */
#include "test/support/support.h"

#include "analysis/common/plain_terms.h"
#include "analysis/holders/holders.h"
#include "heap/live_set.h"
#include "test/support/analysis_fixture.h"

#include <glib/gstdio.h>

/** Snapshots after one, two and three steps of growth, and after one more that is steady. */
enum heap { FIRST, SECOND, THIRD, STEADY, HEAP_COUNT };

static char *snapshot_paths[HEAP_COUNT];

static const char *get_snapshot(enum heap heap)
{
    if (snapshot_paths[heap])
        return snapshot_paths[heap];
    struct target *target = target_start("threaded/Growing");
    for (enum heap i = 0; i < HEAP_COUNT; i++) {
        target_request(target, i == STEADY ? "steady" : "grow");
        close(g_file_open_tmp("heapvis-growth-XXXXXX.hvs", &snapshot_paths[i], nullptr));
        get_output(heapvis("snapshot", "--pid", target->pid, "-o", snapshot_paths[i]));
    }
    return snapshot_paths[heap];
}

static int remove_snapshots(void **)
{
    for (enum heap i = 0; i < HEAP_COUNT && snapshot_paths[i]; i++) {
        g_unlink(snapshot_paths[i]);
        g_free(snapshot_paths[i]);
    }
    return 0;
}

#define list_suspects(...) \
    json_object_get(parse_json_output(heapvis("report", "--json", __VA_ARGS__)), "suspects")

/* Returns the only suspect whose summary starts with `prefix`. */
static json_t *find_suspect(const json_t *suspects, const char *prefix)
{
    json_t *found = nullptr;
    for (size_t i = 0; i < json_array_size(suspects); i++) {
        if (g_str_has_prefix(get_json_text(json_array_get(suspects, i), "summary"), prefix)) {
            assert_null(found);
            found = json_array_get(suspects, i);
        }
    }
    for (size_t i = 0; !found && i < json_array_size(suspects); i++)
        print_error("%s\n", get_json_text(json_array_get(suspects, i), "summary"));
    if (!found)
        fail_msg("no summary starts with '%s'", prefix);
    return found;
}

/* Growth */

static void test_each_growing_holder_is_one_suspect(void **)
{
    static const struct {
        const char *prefix;
        int64_t entries_per_step;
    } holders[] = {
        {"App.sessions: Map, ", 10000},
        {"App.events: TQueue, ", 8000},
        {"App.rooms → Room.history: 10 × list, ", 10000},
        {"TVar ", 3000},
        {"IORef ", 4000},
        {"threads ", 400},
        {"App.replies: TChan, ", 3000},
        {"App.total: thunks, "},
        {"Traffic.received: thunks, "},
        {"Traffic.sent: thunks, "},
    };
    json_t *suspects = list_suspects(get_snapshot(FIRST), get_snapshot(SECOND));
    for (size_t i = 0; i < G_N_ELEMENTS(holders); i++) {
        json_t *suspect = find_suspect(suspects, holders[i].prefix);
        assert_string_equal(get_json_text(suspect, "kind"), "growth");
        if (!holders[i].entries_per_step)
            continue;
        assert_int_equal(get_json_number(suspect, "entries_before"), holders[i].entries_per_step);
        assert_int_equal(get_json_number(suspect, "entries"), 2 * holders[i].entries_per_step);
    }
    assert_int_equal(json_array_size(suspects), G_N_ELEMENTS(holders));
    for (size_t i = 1; i < json_array_size(suspects); i++)
        assert_true(get_json_number(json_array_get(suspects, i - 1), "growth_bytes") >=
                    get_json_number(json_array_get(suspects, i), "growth_bytes"));

    json_t *thunks = find_suspect(suspects, "App.total");
    assert_string_equal(get_json_text(thunks, "shape"), "thunks");
    assert_contains(get_json_text(thunks, "advice"), "modifyIORef'");
    for (const char *const *field = ARGS("received", "sent"); *field; field++)
        assert_contains(
            get_json_text(find_suspect(suspects, format_text("Traffic.%s", *field)), "advice"),
            format_text("The field %s of Main.Traffic is lazy", *field));
    assert_contains(get_json_text(find_suspect(suspects, "App.replies"), "advice"),
                    "newBroadcastTChan");
}

static void test_variable_shared_with_threads_is_under_its_record(void **)
{
    json_t *suspect = json_array_get(list_suspects(get_snapshot(FIRST), get_snapshot(SECOND)), 0);
    assert_string_equal(get_json_text(suspect, "holder"), "App.sessions");
    assert_string_equal(get_json_text(suspect, "field"), "sessions");
    /* A Bin, its key, a Session and a Just, which shares the key or has its own. */
    assert_in_range(get_json_number(suspect, "growth_bytes"), 10000 * 104, 10000 * 120);
    json_t *steps = json_object_get(suspect, "steps");
    size_t step_count = json_array_size(steps);
    assert_string_equal(get_json_text(json_array_get(steps, step_count - 2), "key"), "Main.App");
    assert_string_equal(get_json_text(json_array_get(steps, step_count - 1), "field"), "sessions");
}

static void test_steady_shapes_are_dropped(void **)
{
    assert_true(json_array_size(list_suspects(get_snapshot(STEADY))) > 0);
    assert_int_equal(json_array_size(list_suspects(get_snapshot(THIRD), get_snapshot(STEADY))), 0);
    assert_int_equal(json_array_size(list_suspects(get_snapshot(SECOND), get_snapshot(FIRST))), 0);
}

static void test_heaps_out_of_order_get_warning(void **)
{
    assert_contains(get_output(heapvis("report", get_snapshot(SECOND), get_snapshot(FIRST))),
                    "give the oldest first");
    assert_not_contains(get_output(heapvis("report", get_snapshot(FIRST), get_snapshot(SECOND))),
                        "give the oldest first");
}

static void test_holder_that_stopped_growing_is_dropped(void **)
{
    find_suspect(list_suspects(get_snapshot(FIRST), get_snapshot(SECOND), get_snapshot(THIRD)),
                 "App.sessions: Map, 10,000 → 30,000 entries");
    assert_int_equal(json_array_size(list_suspects(get_snapshot(SECOND), get_snapshot(THIRD),
                                                   get_snapshot(STEADY))),
                     0);
}

static void test_newly_evaluated_table_follows_growing_holder(void **)
{
    struct target *target = target_start("plain/LateTable");
    const char *snapshot = get_temp_path("before.hvs");
    get_output(heapvis("snapshot", "--pid", target->pid, "-o", snapshot));
    assert_string_equal(target_request(target, "visit"), "Just 100000000");
    const json_t *suspects = list_suspects(snapshot, "--pid", target->pid);
    assert_ptr_equal(find_suspect(suspects, "Main.visits: Map, 5,000 → 10,000 entries"),
                     json_array_get(suspects, 0));
    assert_contains(
        get_json_text(find_suspect(suspects, "Main.squares: Map, 20,000 entries"), "advice"),
        "was not in the earlier heap");
}

static void test_min_retained_sets_minimum_growth(void **)
{
    assert_int_equal(json_array_size(list_suspects(get_snapshot(FIRST), get_snapshot(SECOND),
                                                   "--min-retained", "1M")),
                     1);
}

static void test_running_program_is_last_heap(void **)
{
    const char *first = get_snapshot(FIRST);
    struct target *target = target_start("threaded/Growing");
    target_request(target, "grow");
    target_request(target, "grow");
    find_suspect(list_suspects(first, "--pid", target->pid),
                 "App.sessions: Map, 10,000 → 20,000 entries");
    const char *text = get_output(heapvis("report", "--pid", target->pid, "--interval", "0.01"));
    assert_contains(text, "The first of 2 heaps");
    assert_contains(text, "No leak suspects");
}

static void test_invalid_options_are_refused(void **)
{
    assert_run_fails(heapvis("report", "a.hvs", "--interval", "1"), 2, "give --pid");
    assert_run_fails(heapvis("report", "--pid", "1", "--interval", "0"), 2, "above 0");
    assert_run_fails(heapvis("diff", "a.hvs", "b.hvs", "--by", "holder", "--thunks"), 2,
                     "--by holder");
}

/* Holders */

static void test_diff_by_holder_accounts_for_every_byte(void **)
{
    const char *first = get_snapshot(FIRST), *last = get_snapshot(STEADY);
    json_t *census = parse_json_output(heapvis("diff", first, last, "--json"));
    json_t *diff = parse_json_output(heapvis("diff", first, last, "--json", "--by", "holder"));
    int64_t row_bytes = 0;
    for (size_t i = 0; i < get_row_count(diff); i++)
        row_bytes += get_json_number(get_row(diff, i), "bytes");
    assert_int_equal(row_bytes, get_json_number(census, "bytes"));
    assert_int_equal(get_json_number(diff, "closures"), get_json_number(census, "closures"));
    assert_string_equal(get_json_text(get_row(diff, 0), "key"), "App.sessions");
    assert_int_equal(get_json_number(get_row(diff, 0), "entries"), 30000);
    assert_int_equal(heapvis("diff", first, last, "--by", "holder", "--fail-over", "1M").status, 1);
}

static void test_holders_have_every_closure(void **)
{
    HV_AUTO(hv_heap) heap = nullptr;
    assert_ok(hv_heap_open(&HV_OPTIONS(hv_heap_options, .path = get_snapshot(FIRST)), &heap));
    HV_AUTO(hv_holders) holders = nullptr;
    assert_ok(hv_holders_new(heap, nullptr, &holders));
    assert_int_equal(holders->closure_count, heap->live->heap_count);

    g_autoptr(GArray) rows = hv_holders_make_rows(holders);
    uint64_t row_bytes = 0;
    int64_t catalog_entry_count = 0;
    HV_EACH (struct hv_holder_row, row, rows) {
        row_bytes += row->bytes;
        assert_not_contains(row->name, "Handle__");
        catalog_entry_count += g_str_equal(row->name, "App.catalog") ? row->entry_count : 0;
    }
    assert_int_equal(row_bytes, holders->holders[0].bytes);
    assert_int_equal(catalog_entry_count, 20000);
}

/* Presentation */

static void test_text_opens_with_growth_and_fits_width(void **)
{
    const char *text =
        get_output(heapvis("report", get_snapshot(FIRST), get_snapshot(SECOND), "--top", "0"));
    assert_true(g_regex_match_simple(
        "^App.sessions: Map, 10,000 → 20,000 entries, \\+1\\.. MB in [0-9.]+ s\n", text, 0, 0));
    assert_true(
        g_regex_match_simple("\nGrowing \\(.*\\), GHC [0-9.]+,\\s+20..-..-..T", text, 0, 0));
    assert_true(strstr(text, "\nMemory\n") < strstr(text, "\nSuspect 1: "));
    for (const char *const *word = ARGS("MUT_VAR", "TSO", "STACK", "--blocks"); *word; word++)
        assert_not_contains(text, *word);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        assert_in_range(g_utf8_strlen(*line, -1), 0, 100);
}

static void test_all_shares_are_of_one_total(void **)
{
    json_t *report = parse_json_output(heapvis("report", "--json", get_snapshot(SECOND)));
    json_t *memory = parse_json_output(heapvis("memory", "--json", get_snapshot(SECOND)));
    int64_t total_bytes = get_json_number(report, "total_bytes");
    assert_int_equal(total_bytes, get_json_number(memory, "resident_bytes"));
    static const char *const tables[][2] = {
        {"memory", "bytes"}, {"suspects", "bytes"}, {"dominators", "retained"}};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        json_t *row = json_array_get(json_object_get(report, tables[i][0]), 0);
        int64_t percent = 100 * get_json_number(row, tables[i][1]) / total_bytes;
        assert_in_range(g_ascii_strtoll(get_json_text(row, "share"), nullptr, 10), percent,
                        percent + 1);
    }
}

static void test_plain_terms_replace_only_closure_types(void **)
{
    g_autofree char *text = hv_text_use_plain_terms("TSO → STACK; Main.STACK[MUT_VAR, THUNK_1_0].");
    assert_string_equal(text, "thread → stack; Main.STACK[IORef, thunk].");
    assert_true(hv_keys_have_same_term("THUNK_1_0", "THUNK"));
    assert_false(hv_keys_have_same_term("THUNK_1_0", "THUNK_SELECTOR"));
    assert_false(hv_keys_have_same_term("THUNK_1_0 info:0x10", "THUNK_1_0 info:0x20"));
}

static void test_flame_graph_has_bar_for_each_wait_site(void **)
{
    const char *page = get_output(heapvis("flame", get_snapshot(SECOND), "--format", "html"));
    for (const char *const *count = ARGS("300", "800"); *count; count++)
        assert_true(g_regex_match_simple(format_text("\"threads[^\"]* \\([^\"]+ %s\\)\"", *count),
                                         page, 0, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_each_growing_holder_is_one_suspect),
        TEST(test_variable_shared_with_threads_is_under_its_record),
        TEST(test_steady_shapes_are_dropped),
        TEST(test_heaps_out_of_order_get_warning),
        TEST(test_holder_that_stopped_growing_is_dropped),
        TEST(test_newly_evaluated_table_follows_growing_holder),
        TEST(test_min_retained_sets_minimum_growth),
        TEST(test_running_program_is_last_heap),
        TEST(test_invalid_options_are_refused),
        TEST(test_diff_by_holder_accounts_for_every_byte),
        TEST(test_holders_have_every_closure),
        TEST(test_text_opens_with_growth_and_fits_width),
        TEST(test_all_shares_are_of_one_total),
        TEST(test_plain_terms_replace_only_closure_types),
        TEST(test_flame_graph_has_bar_for_each_wait_site),
    };
    return cmocka_run_group_tests(tests, nullptr, remove_snapshots);
}
