/* Each kind of ROOT, and each error in resolving one. */
#include "heap/roots/root_spec.h"
#include "target/process/procfs.h"
#include "test/support/views.h"

#include <heapvis/heap.h>

static const char ORDERS[] = "[Order 1 \"1\",Order 2 \"2\",Order 3 \"3\"]";

static const char *show_root(const struct target *target, const char *root)
{
    return get_output(heapvis("--pid", target->pid, "--root", root));
}

/* The address that `heapvis roots` prints for a root. */
static const char *get_root_address(const struct target *target, const char *root)
{
    const json_t *table = parse_json_output(heapvis("roots", "--pid", target->pid, "--json"));
    const json_t *rows = json_object_get(table, "rows");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (g_str_equal(json_string_value(json_object_get(row, "root")), root))
            return json_string_value(json_object_get(row, "address"));
    }
    fail_msg("%s is not listed", root);
    return "";
}

static void assert_unresolved(const struct target *target, const char *root, const char *message)
{
    const char *picture = get_temp_path("heap.svg");
    assert_run_fails(heapvis("--pid", target->pid, "--root", root, "-o", picture), 3, message);
    assert_false(g_file_test(picture, G_FILE_TEST_EXISTS));
}

static void test_each_root_kind_resolves(void **)
{
    struct target *target = target_start("threaded/Quiet", "+RTS", "-I0");
    const char *orders = get_startup_value(target, "orders"),
               *diver = get_startup_value(target, "diver");
    assert_string_equal(show_root(target, orders), format_text("%s = %s\n", orders, ORDERS));
    assert_string_equal(show_root(target, format_text("x == y=%s", orders)),
                        format_text("x == y = %s\n", ORDERS));
    assert_string_equal(show_root(target, "Main.kept"), "Main.kept = [1000,2000,3000]\n");
    assert_contains(show_root(target, diver), format_text("thread %s", diver + strlen("thread:")));
    assert_string_equal(show_root(target, "o=con:Order"), show_root(target, "o=con:Main.Order"));
    for (int i = 1; i <= 3; i++)
        assert_contains(show_root(target, "con:Order"), format_text(" = Order %d \"%d\"\n", i, i));
}

static void test_address_is_valid_until_collection(void **)
{
    struct target *target = target_start("plain/Quiet");
    const char *orders = get_startup_value(target, "orders"),
               *address = get_root_address(target, orders);
    uint64_t addr = g_ascii_strtoull(address, nullptr, 16);
    const char *expected = format_text("root = %s\n", ORDERS);
    assert_string_equal(show_root(target, address), expected);
    assert_string_equal(show_root(target, format_text("0x%" PRIx64, addr + 2)), expected);
    assert_unresolved(target, format_text("0x%" PRIx64, addr + 8), "middle of a closure");

    target_request(target, "gc");
    assert_unresolved(target, address, "take a snapshot");
    assert_contains(show_root(target, orders), ORDERS);
}

static int64_t count_context_switches(const struct target *target)
{
    g_autoptr(GArray) tids = hv_proc_list_ids(format_text("/proc/%d/task", target->id));
    int64_t switch_count = 0;
    HV_EACH (const int, tid, tids)
        switch_count += hv_proc_read_status_number(*tid, "voluntary_ctxt_switches");
    return switch_count;
}

static bool is_idle(const struct target *target)
{
    int64_t previous_count = count_context_switches(target);
    g_usleep(G_USEC_PER_SEC / 5);
    return count_context_switches(target) == previous_count;
}

/* Waking it would trigger an idle collection, which invalidates every address. */
static void test_idle_program_is_read_without_waking(void **)
{
    struct target *target = target_start("threaded/Quiet", "+RTS", "-I0.02");
    WAIT_UNTIL(is_idle(target));
    int64_t previous_count = count_context_switches(target);
    const char *address = get_root_address(target, get_startup_value(target, "orders"));
    assert_int_equal(
        get_json_number(parse_json_output(heapvis("info", "--pid", target->pid, "--json")),
                        "stopped_us"),
        0);
    assert_contains(show_root(target, address), ORDERS);
    assert_int_equal(count_context_switches(target), previous_count);
}

static void test_constructor_root_does_not_freeze_heap_handle(void **)
{
    struct target *stock = target_start("plain/Stock");
    struct hv_heap *heap = open_heap(stock, 0);
    struct hv_view_options leaks = {.roots = ARGS("con:Leak"), .text_only = true};
    target_request(stock, "leak 2");
    assert_int_equal(count_occurrences(hv_view_text(open_view(heap, leaks)), "= Leak "), 2);
    target_request(stock, "leak 3");
    assert_int_equal(count_occurrences(hv_view_text(open_view(heap, leaks)), "= Leak "), 5);
}

static void test_missing_root_error_names_cause(void **)
{
    struct target *target = target_start("plain/Quiet");
    assert_unresolved(target, "0x10", "not mapped");
    assert_unresolved(target, "0x4300000000", "not mapped");
    assert_unresolved(target, "0xffffffffffffffff", "not mapped");
    assert_unresolved(target, get_startup_value(target, "freed"), "has been freed");
    assert_unresolved(target, "sp:99999999999", "never made");
    assert_unresolved(target, "Main.nothing", "exported");
    assert_unresolved(target, "Main.dropped", "has been collected");
    assert_unresolved(target, "thread:999", "no such thread");
    assert_unresolved(target, "con:Ordre", "Main.Order");
    assert_unresolved(target, "saved:0", "saveClosures");
    assert_string_equal(target_request(target, "gc"), "ok");
}

static void test_malformed_root_is_usage_error(void **)
{
    for (const char *const *root = ARGS("", "42", "0x", "0xg", "0x10@", "0x10@x", "sp:", "sp:-1",
                                        "con:", "cache", "x=", "=sp:1", "0x10000000000000000");
         *root; root++)
        assert_run_fails(heapvis("absent.hvs", "--root", *root), 2, "is not a root");
}

static void test_named_root_round_trips(void **)
{
    static const char *const fragments[] = {"x",   " ", "==", "f", "(", "é",
                                            "<&>", "'", ":",  "1", "\""};
    static const char *const roots[] = {"0x42001f0030@7", "sp:23",   "App.cache", "thread:4",
                                        "con::=",         "saved:0", "A.B.>>="};
    GRand *random = add_cleanup((GDestroyNotify)g_rand_free, g_rand_new_with_seed(3));
    for (int i = 0; i < 2000; i++) {
        g_autoptr(GString) name = g_string_new("n");
        for (int length = g_rand_int_range(random, 0, 8); length > 0; length--)
            g_string_append(name, fragments[g_rand_int_range(random, 0, G_N_ELEMENTS(fragments))]);
        const char *root = roots[g_rand_int_range(random, 0, G_N_ELEMENTS(roots))];
        g_autoptr(GArray) specs = nullptr;
        assert_ok(hv_root_specs_parse(ARGS(format_text("%s=%s", name->str, root)), &specs));
        assert_string_equal(g_array_index(specs, struct hv_root_spec, 0).name, name->str);
        assert_string_equal(g_array_index(specs, struct hv_root_spec, 0).text, root);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_each_root_kind_resolves),
        TEST(test_address_is_valid_until_collection),
        TEST(test_idle_program_is_read_without_waking),
        TEST(test_constructor_root_does_not_freeze_heap_handle),
        TEST(test_missing_root_error_names_cause),
        TEST(test_malformed_root_is_usage_error),
        TEST(test_named_root_round_trips),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
