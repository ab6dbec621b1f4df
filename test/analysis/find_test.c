/* find and its selectors, on test/programs/Stock.hs. */
#include "base/limits.h"
#include "test/support/analysis_fixture.h"

#include <heapvis/find.h>
#include <heapvis/visitor.h>
#include <sys/stat.h>

static int64_t count_matches(struct hv_heap *heap, const char *selector)
{
    struct hv_table *table = nullptr;
    assert_ok(
        hv_find(heap, &HV_OPTIONS(hv_find_options, .where = selector, .max_rows = 1), &table));
    return hv_table_field(free_table_at_teardown(table), "closures")->number;
}

static void test_selector_counts_match_source(void **)
{
    struct hv_heap *heap = open_heap(target_start("plain/Stock"), 0);
    static const struct {
        const char *selector;
        int64_t count;
    } cases[] = {
        {"Order", 300},
        {"con:Main.Order", 300},
        {"con::+", 2},
        {"(con:\":+\")", 2},
        {"key:Main.Cust", 3},
        {"Order or Customer and size=16", 300},
        {"(Order or Customer) and size=24", 303},
        {"not not Customer", 3},
        {"module:Main and size>=32 and type:constr", 42},
        {"package:text and not thunk and not function", 7},
        {"type:TVAR", 1},
        {"bytes=12345", 1},
        {"bytes > 12k and bytes<=12345", 1},
        {"bytes>12345 and bytes<13k", 0},
        {"bytes=1k", 4},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        if (count_matches(heap, cases[i].selector) != cases[i].count)
            fail_msg("%s matches %" PRId64, cases[i].selector,
                     count_matches(heap, cases[i].selector));
}

static void test_string_selector_searches_every_string_type(void **)
{
    struct hv_heap *heap = open_heap(target_start("plain/Stock"), 0);
    assert_int_equal(count_matches(heap, "string:\"cate Str\""), 10);
    assert_int_equal(count_matches(heap, "string:naïve"), 1);
    assert_int_equal(count_matches(heap, "string:\"Text, café\" and Text"), 7);
    assert_int_equal(count_matches(heap, "string:\"cate Byte\" and not type:ARR_WORDS"), 5);
    assert_int_equal(count_matches(heap, "string:\"\\375\\376\\377\" and bytes=12345"), 1);
    assert_int_equal(count_matches(heap, "string:nowhere"), 0);
    /* The slices that start at 100, 200 and so on, up to the pin at 3,000. */
    assert_int_equal(count_matches(heap, "string:hpinh and package:bytestring"), 29);
    assert_int_equal(count_matches(heap, "string:pinh and package:bytestring"), 30);
}

static void test_string_selector_matches_shared_tail_and_cycle(void **)
{
    struct hv_heap *heap = open_heap(target_start("plain/Stock"), 0);
    assert_int_equal(count_matches(heap, "string:\"head and\""), 1);
    assert_int_equal(count_matches(heap, "string:\"shared tail\""), 2);
    assert_int_equal(count_matches(heap, "string:\"round round\""), 1);
}

static void test_random_strings_match_haskell_oracle(void **)
{
    for (int seed = 1; seed <= get_repeat_count(3); seed++) {
        struct target *stock = target_start("plain/Stock", format_text("%d", seed));
        json_t *found = run_analysis(stock, "find", make_root_option(stock, "strings"),
                                     "--string=cab", "--top=1");
        assert_int_equal(get_json_number(found, "closures"), get_startup_number(stock, "with-cab"));
    }
}

/* A random selector, and for each combination of the simple tests, whether it matches. */
static const char *const simple_tests[] = {"type:CONSTR", "size>=24", "key:Main.", "size<40"};
constexpr unsigned COMBINATION_COUNT = 1 << G_N_ELEMENTS(simple_tests);

enum precedence { OR, AND, NOT };

// NOLINTNEXTLINE(misc-no-recursion)
static unsigned generate_selector(GRand *random, int depth, enum precedence outer, GString *text)
{
    if (!depth) {
        unsigned test = g_rand_int_range(random, 0, G_N_ELEMENTS(simple_tests)), truth_table = 0;
        g_string_append(text, simple_tests[test]);
        for (unsigned combination = 0; combination < COMBINATION_COUNT; combination++)
            truth_table |= (combination >> test & 1) << combination;
        return truth_table;
    }
    enum precedence precedence = g_rand_int_range(random, OR, NOT + 1);
    g_string_append(text, precedence == NOT ? "not " : precedence < outer ? "(" : "");
    unsigned left = generate_selector(random, g_rand_int_range(random, 0, depth), precedence, text);
    if (precedence == NOT)
        return ~left;
    g_string_append(text, precedence == AND ? " and " : " or ");
    unsigned right = generate_selector(random, depth - 1, precedence, text);
    g_string_append(text, precedence < outer ? ")" : "");
    return precedence == AND ? left & right : left | right;
}

static bool count_combination(void *counts, const struct hv_visited *closure)
{
    ((int64_t *)counts)[g_str_has_prefix(closure->type, "CONSTR") | (closure->bytes >= 24) << 1 |
                        !!strstr(closure->key, "Main.") << 2 | (closure->bytes < 40) << 3]++;
    return true;
}

static void test_random_selectors_match_truth_tables(void **)
{
    struct hv_heap *heap = open_heap(target_start("plain/Stock"), 1);
    int64_t counts[COMBINATION_COUNT] = {};
    assert_ok(
        hv_visit(heap, &HV_OPTIONS(hv_visitor, .closure = count_combination, .data = counts)));
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int round = 0; round < get_repeat_count(100); round++) {
        g_autoptr(GString) text = g_string_new(nullptr);
        unsigned truth_table = generate_selector(random, 4, OR, text);
        int64_t expected = 0;
        for (unsigned combination = 0; combination < COMBINATION_COUNT; combination++)
            expected += truth_table >> combination & 1 ? counts[combination] : 0;
        if (count_matches(heap, text->str) != expected)
            fail_msg("%s does not match %" PRId64, text->str, expected);
    }
}

static void test_rows_are_sorted_by_size_and_usable_as_roots(void **)
{
    struct target *stock = target_start("plain/Stock");
    json_t *found = run_analysis(stock, "find", "--min-bytes=9k", "--where=bytes<13k");
    assert_int_equal(get_json_number(get_row(found, 0), "bytes"), 16 + 12352);
    assert_string_equal(get_json_text(get_row(found, 0), "key"), "ARR_WORDS");

    found = run_analysis(stock, "find", "--con=Customer", "--con=Branch", "--top=43");
    assert_int_equal(get_json_number(found, "closures"), 45);
    assert_int_equal(get_json_number(found, "left_out"), 2);
    json_t *customer = get_row(found, 42);
    assert_string_equal(get_json_text(customer, "key"), "Main.Customer");
    assert_contains(
        get_output(heapvis("--pid", stock->pid, "--root", get_json_text(customer, "address"))),
        get_json_text(customer, "text"));
}

static void test_byte_array_is_quoted_only_with_text_prefix(void **)
{
    struct target *stock = target_start("plain/Stock");
    find_row(run_analysis(stock, "find", make_root_option(stock, "chunks")), "text",
             "ByteArray#[4](\"two \")");
    find_row(run_analysis(stock, "find", "bytes=6003"), "text", "hhh\"…)");
    find_row(run_analysis(stock, "find", "bytes=12345"), "text", "ByteArray#[12345](0x000102");
}

static void test_single_operand_is_file_or_selector(void **)
{
    const char *file = save_snapshot(target_start("plain/Stock"), "heap.hvs");
    assert_contains(get_output(heapvis("find", file)), "STACK");
    assert_contains(get_output(heapvis("find", file, "Order")), "closures: 300");
    const char *setting = format_text("HEAPVIS_TARGET=%s", file);
    assert_contains(get_output(run_program(
                        ARGS("env", setting, get_heapvis_path(), "find", "Main.Order"), nullptr)),
                    "closures: 300");
    assert_contains(get_output(heapvis("find", "Order", file)), "closures: 300");
    assert_run_fails(heapvis("find", "missing.hvs"), 3, "missing.hvs");
}

static void test_dump_writes_byte_array_with_mode_0600(void **)
{
    struct target *stock = target_start("plain/Stock");
    get_output(
        heapvis("find", "--pid", stock->pid, "bytes=12345", "--dump", get_temp_path("blob")));
    size_t size = 0;
    const char *blob = read_file(get_temp_path("blob"), &size);
    assert_int_equal(size, 12345);
    for (size_t i = 0; i < size; i++)
        assert_int_equal((uint8_t)blob[i], i % 256);
    get_output(heapvis("find", "--pid", stock->pid, make_root_option(stock, "blob"), "--dump",
                       get_temp_path("box")));
    assert_memory_equal(read_file(get_temp_path("box"), nullptr), blob, size);
    struct stat status;
    assert_int_equal(stat(get_temp_path("blob"), &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
}

static struct run run_dump(const struct target *stock, const char *argument)
{
    return heapvis("find", "--pid", stock->pid, argument, "--dump=-");
}

static void test_dump_writes_only_complete_strings(void **)
{
    struct target *stock = target_start("plain/Stock");
    assert_string_equal(get_output(run_dump(stock, make_root_option(stock, "string"))),
                        "one naïve needle");
    assert_string_equal(get_output(run_dump(stock, make_root_option(stock, "chunks"))),
                        "two chunks");
    const char *text = get_json_text(get_row(run_analysis(stock, "find", "Text"), 0), "address");
    assert_string_equal(get_output(run_dump(stock, format_text("--root=%s", text))),
                        "duplicate Text, café");

    assert_run_fails(run_dump(stock, "Text"), 3, "7 closures match");
    assert_run_fails(run_dump(stock, "bytes=54321"), 3, "no closure matches");
    assert_run_fails(run_dump(stock, make_root_option(stock, "orders")), 3, "only a byte array");
    for (const char *const *name = ARGS("ring", "unfinished"); *name; name++) {
        struct run run = run_dump(stock, make_root_option(stock, *name));
        assert_run_fails(run, 3, "cyclic or partly unevaluated");
        assert_string_equal(run.out, "");
    }
}

static void test_unknown_constructor_suggests_nearest_names(void **)
{
    struct target *stock = target_start("plain/Stock");
    assert_run_fails(heapvis("find", "--pid", stock->pid, "Ordre"), 3,
                     "nearest names are Main.Order");
    assert_run_fails(heapvis("find", "--pid", stock->pid, "Cust"), 3, "names are Main.Customer");
    struct run run = heapvis("find", "--pid", stock->pid, "Customer or Ordre");
    assert_contains(get_output(run), "closures: 3");
    assert_contains(run.err, "Main.Order");
}

static void test_empty_result_has_note(void **)
{
    struct target *stock = target_start("plain/Stock");
    assert_contains(get_output(heapvis("find", "--pid", stock->pid, "Twig")),
                    "No closure matches.");
    assert_int_equal(get_row_count(run_analysis(stock, "find", "Twig", "--static")), 1);
}

static void test_syntax_error_has_position(void **)
{
    static const struct {
        const char *selector;
        int position;
    } cases[] = {
        {"", 1},
        {"colour:red", 1},
        {"con:", 5},
        {"Order and", 10},
        {"Order Customer", 7},
        {"(Order", 7},
        {"Order)", 6},
        {"bytes 4", 7},
        {"size>lots", 6},
        {"size<0", 6},
        {"type:BLOB", 6},
        {"info:4a3b", 6},
        {"string:\"open", 8},
        {"string:\"a\\0b\"", 10},
        {"string:\"\\x41\"", 9},
        {"string:é or ?", 13},
        {"retained", 9},
        {"field:", 7},
        {"field:a//b=1", 7},
        {"field:a=", 9},
        {"field:a = open", 11},
        {"field:a>Open", 9},
        {"field:a='xy'", 9},
        {"field:a='", 9},
        {"field:a=1x", 9},
        {"field:a=18446744073709551616", 9},
        {"field:a=1e999", 9},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        HV_AUTO(hv_error) error = hv_selector_check(cases[i].selector);
        assert_int_equal(hv_error_code(error), HV_USAGE);
        assert_contains(hv_error_message(error),
                        format_text("at character %d:", cases[i].position));
    }
    assert_run_fails(heapvis("find", "none.hvs", "Order nand thunk"), 2,
                     "    Order nand thunk\n          ^");
}

static void test_selector_over_limits_is_rejected(void **)
{
    g_autoptr(GString) wide = g_string_new("thunk");
    for (unsigned i = 0; i < HV_MAX_SELECTOR_TESTS; i++)
        g_string_append(wide, " or thunk");
    g_autofree char *deep = g_strnfill(1000000, '(');
    HV_AUTO(hv_error) too_wide = hv_selector_check(wide->str);
    HV_AUTO(hv_error) too_deep = hv_selector_check(deep);
    assert_int_equal(hv_error_code(too_wide), HV_LIMIT);
    assert_int_equal(hv_error_code(too_deep), HV_LIMIT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_selector_counts_match_source),
        TEST(test_string_selector_searches_every_string_type),
        TEST(test_string_selector_matches_shared_tail_and_cycle),
        TEST(test_random_strings_match_haskell_oracle),
        TEST(test_random_selectors_match_truth_tables),
        TEST(test_rows_are_sorted_by_size_and_usable_as_roots),
        TEST(test_byte_array_is_quoted_only_with_text_prefix),
        TEST(test_single_operand_is_file_or_selector),
        TEST(test_dump_writes_byte_array_with_mode_0600),
        TEST(test_dump_writes_only_complete_strings),
        TEST(test_unknown_constructor_suggests_nearest_names),
        TEST(test_empty_result_has_note),
        TEST(test_syntax_error_has_position),
        TEST(test_selector_over_limits_is_rejected),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
