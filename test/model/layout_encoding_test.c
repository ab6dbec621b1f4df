/* Constructor layouts as data: their encoding, its validation, and the queries on them. */
#include "base/limits.h"
#include "model/layout_table.h"
#include "test/support/support.h"

static const char *read_sample(void)
{
    return read_file("test/fuzz/corpus/layouts/every-kind", nullptr);
}

static struct hv_layout_table *parse_table(const char *text)
{
    struct hv_layout_table *table = nullptr;
    assert_ok(hv_layout_table_parse(text, strlen(text), &table));
    return add_cleanup((GDestroyNotify)hv_layout_table_free, table);
}

static const struct hv_constructor_layout *get_sample_layout(const char *name)
{
    return hv_layout_table_find(parse_table(read_sample()), "main", "Main", name);
}

static const char *encode_layout(const struct hv_constructor_layout *layout)
{
    GString *text = g_string_new(nullptr);
    hv_layouts_encode_file(&layout, 1, &(struct hv_layout_property){"ghc", "9.6.6"}, 1, text);
    return add_cleanup(g_free, g_string_free(text, false));
}

static void test_encoding_reproduces_its_input(void **)
{
    const char *sample = read_sample(), *start = strstr(sample, "property");
    const char *item =
        format_text("%.*s", (int)(strstr(sample, "constructor main Main :+") - start), start);
    const struct hv_constructor_layout *copy;
    assert_ok(
        hv_layout_table_add(parse_table("heapvis-types 1\nend"), get_sample_layout("Item"), &copy));
    assert_contains(encode_layout(copy), item);
    assert_contains(encode_layout(get_sample_layout(":+")), ":+ 0 1 1 infix 6\n");
}

static void test_carriage_returns_keep_checksum(void **)
{
    const char *text = encode_layout(get_sample_layout("Item"));
    g_autoptr(GString) converted = g_string_new(text);
    g_string_replace(converted, "\n", "\r\n", 0);
    struct hv_layout_table *table = parse_table(converted->str);
    assert_true(hv_layout_table_has_checksum(table));
    assert_string_equal(hv_layout_table_find_property(table, "ghc"), "9.6.6");
    assert_string_equal(encode_layout(hv_layout_table_get(table, 0)), text);
}

static bool is_accepted_with_checksum(const char *text, size_t size_bytes)
{
    HV_AUTO(hv_layout_table) table = nullptr;
    HV_AUTO(hv_error) error = hv_layout_table_parse(text, size_bytes, &table);
    return !error && hv_layout_table_has_checksum(table);
}

static void test_every_truncation_and_bit_flip_is_detected(void **)
{
    g_autofree char *text = g_strdup(encode_layout(get_sample_layout("Item")));
    size_t size_bytes = strlen(text) - 1; /* The last line break is optional. */
    assert_true(is_accepted_with_checksum(text, size_bytes));
    for (size_t offset = 0; offset < size_bytes; offset++) {
        assert_false(is_accepted_with_checksum(text, offset));
        for (int bit = 0; bit < 8; bit++) {
            text[offset] ^= (char)(1 << bit);
            assert_false(is_accepted_with_checksum(text, size_bytes));
            text[offset] ^= (char)(1 << bit);
        }
    }
}

static void assert_rejected(const char *body, enum hv_code code, const char *message)
{
    const char *text = format_text("heapvis-types 1\n%s\nend\n", body);
    HV_AUTO(hv_error) error =
        hv_layout_table_parse(text, strlen(text), &(struct hv_layout_table *){nullptr});
    assert_int_equal(hv_error_code(error), code);
    assert_contains(hv_error_message(error), message);
}

static void test_invalid_layouts_are_rejected(void **)
{
    static const char *const fields[] = {
        "pointer 1 _",    /* Past the pointers. */
        "word64 0 _",     /* On a pointer. */
        "word64 16 _",    /* Past the payload. */
        "word32 10 _",    /* Misaligned. */
        "unpacked _",     /* With no constructor. */
        "sum word64 8 _", /* With no alternative. */
        "word8 8 label",  /* Beside a field with no label. */
        "word8 8 _ :: \033[2J",
        "word8 8 _ :: \xe2\x80\xae", // NOLINT(misc-misleading-bidirectional)
        "word8 8 _ type \xff/0",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        assert_rejected(format_text("constructor p M C 0 1 1\n  pointer 0 _\n  %s", fields[i]),
                        HV_BAD_DATA, "line 2: field 2 of C is invalid");
    assert_rejected("constructor p M C 0 2 0\n  pointer 0 _\n  pointer 0 _", HV_BAD_DATA,
                    "belongs to no field");
    assert_rejected("constructor p M C 0 4294967296 0", HV_BAD_DATA, "32-bit");
    assert_rejected("constructor p M C 0 1 0\n  pointer 0 _ type T/4294967295", HV_BAD_DATA,
                    "line 3: expected a type");
}

static void test_nesting_is_bounded(void **)
{
    g_autoptr(GString) term = g_string_new("constructor p M C 0 1 0\n  pointer 0 _ type");
    g_autoptr(GString) nested = g_string_new(nullptr);
    for (int depth = 0; depth <= (int)HV_MAX_LAYOUT_DEPTH; depth++) {
        g_string_append(term, " T/1");
        g_string_append_printf(nested, "%*sconstructor p M C 0 0 0\n%*sunpacked _\n", 4 * depth, "",
                               4 * depth + 2, "");
    }
    assert_rejected(term->str, HV_LIMIT, "nesting");
    assert_rejected(nested->str, HV_LIMIT, "nesting");
}

static void append_range(void *text, uint32_t start_byte, uint32_t end_byte)
{
    g_string_append_printf(text, "[%u,%u)", start_byte, end_byte);
}

static const char *format_ranges(const struct hv_constructor_layout *layout, const void *payload)
{
    GString *text = g_string_new(nullptr);
    hv_constructor_layout_visit_initialized_ranges(layout, payload, append_range, text);
    return add_cleanup(g_free, g_string_free(text, false));
}

static void test_initialized_ranges_follow_sum_selector(void **)
{
    const struct hv_constructor_layout *item = get_sample_layout("Item");
    assert_string_equal(format_ranges(item, (uint64_t[7]){[4] = 1}),
                        "[0,24)[24,32)[32,40)[40,41)[48,52)");
    assert_string_equal(format_ranges(item, (uint64_t[7]){[4] = 2}), "[0,24)[24,32)[32,40)");
    assert_null(hv_field_get_constructor(&item->fields[2], (uint64_t[7]){[4] = 3}));
    assert_null(hv_field_get_constructor(&item->fields[2], (uint64_t[7]){}));
    assert_string_equal(format_ranges(get_sample_layout("Blank"), (uint64_t[1]){}), "");
    assert_true(hv_constructor_layout_has_padding(get_sample_layout(":+")));
    assert_false(hv_constructor_layout_has_padding(item->fields[0].constructors));
}

static void test_fields_are_found_by_pointer_label_and_position(void **)
{
    const struct hv_constructor_layout *item = get_sample_layout("Item");
    assert_null(hv_constructor_layout_get_pointer_label(item, 0));
    assert_string_equal(hv_constructor_layout_get_pointer_label(item, 1), "tags");
    assert_string_equal(hv_constructor_layout_get_pointer_label(item, 2), "shape");
    assert_string_equal(hv_constructor_layout_get_pointer_label(get_sample_layout(":+"), 0), "1");
    assert_ptr_equal(hv_constructor_layout_find_field(item, "tags"), &item->fields[1]);
    assert_ptr_equal(hv_constructor_layout_find_field(item, "4"), &item->fields[3]);
    assert_null(hv_constructor_layout_find_field(item, "0"));
    assert_null(hv_constructor_layout_find_field(item, "5"));
}

static void test_only_nullary_layout_matches_padding_word(void **)
{
    assert_true(hv_constructor_layout_matches(get_sample_layout("Blank"), 0, 1, 2));
    assert_false(hv_constructor_layout_matches(get_sample_layout("Blank"), 0, 1, 1));
    assert_false(hv_constructor_layout_matches(get_sample_layout("Blank"), 0, 2, 2));
    assert_false(hv_constructor_layout_matches(get_sample_layout(":+"), 1, 2, 0));
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        TEST(test_encoding_reproduces_its_input),
        TEST(test_carriage_returns_keep_checksum),
        TEST(test_every_truncation_and_bit_flip_is_detected),
        TEST(test_invalid_layouts_are_rejected),
        TEST(test_nesting_is_bounded),
        TEST(test_initialized_ranges_follow_sum_selector),
        TEST(test_fields_are_found_by_pointer_label_and_position),
        TEST(test_only_nullary_layout_matches_padding_word),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
