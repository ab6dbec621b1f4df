/* The layouts that the interface reader reports, against the values in test/programs/Layouts.hs. */
#include "test/support/compiler.h"
#include "test/support/layouts.h"

static struct typed_value read_value(const struct target *target, const char *name)
{
    struct typed_value value = read_typed_value(HV_OPTIONS(hv_heap_options, .pid = target->id),
                                                get_startup_value(target, name));
    assert_string_equal(value.notes, "");
    return value;
}

static void check_values(const char *program)
{
    const struct target *target = target_start(program);
    assert_string_equal(read_value(target, "sized").text,
                        "(Sized (W8# 255) (W32# 70000) (I8# -2) (I16# -300) (I# -5) (F# 1.5) "
                        "(C# λ) (D# 2.25) (I32# -7) (W16# 9) (Ptr 64))");
    const char *nested = read_value(target, "nested").text;
    assert_contains(nested, "(Nested age=(I# 41) origin=(Point x=(I# 1) tags=* y=(W8# 2)) "
                            "cell=(STRef *) name=(Text (");
    assert_contains(nested, "*) (I# 0) (I# 3)) index=*)");
    assert_contains(read_value(target, "map").text, "(Bin (I# 1) * * * *)");
    assert_string_equal(read_value(target, "unboxed").text,
                        "(Unboxed ((#,#) 3 4.5) ((#|_#) 11) void z)");
    assert_string_equal(read_value(target, "operator").text, "(:+ (I# 14) (Instance (D# 0.25)))");
}

static void test_values_in_plain_program(void **)
{
    check_values("plain/Layouts");
}

static void test_values_in_profiled_program(void **)
{
    check_values("profiled/Layouts");
}

static void test_values_in_dynamic_program(void **)
{
    check_values("dynamic/Layouts");
}

static void test_values_in_stripped_program(void **)
{
    check_values("stripped/Layouts");
}

static void test_sum_is_unpacked_from_ghc_9_6(void **)
{
    const struct target *target = target_start("plain/Layouts");
    bool is_unpacked = ghc_version() >= 906;
    assert_string_equal(read_value(target, "circle").text,
                        is_unpacked ? "(Holder (Circle (W8# 200) (F# 0.5)) (I# 6))"
                                    : "(Holder * (I# 6))");
    assert_string_equal(read_value(target, "label").text,
                        is_unpacked ? "(Holder (Label * (I# 8)) (I# 7))" : "(Holder * (I# 7))");
}

static void test_dictionaries_and_proofs_are_not_fields(void **)
{
    const struct target *target = target_start("plain/Layouts");
    struct typed_value constrained = read_value(target, "constrained");
    assert_string_equal(constrained.text, "(Constrained (I# 12) *)");
    assert_int_equal(constrained.layout->dictionary_count, 2);
    assert_string_equal(constrained.layout->dictionaries[0].type_text, "Show b");
    assert_null(hv_constructor_layout_get_pointer_label(constrained.layout, 0));
    assert_string_equal(hv_constructor_layout_get_pointer_label(constrained.layout, 2), "2");

    struct typed_value refined = read_value(target, "refined");
    assert_string_equal(refined.text, "(Refined (I# 13))");
    assert_int_equal(refined.layout->dictionary_count, 0);
    assert_false(refined.layout->is_nullary);
    assert_true(read_value(target, "proof").layout->is_nullary);
}

static void test_types_newtypes_and_fixity(void **)
{
    const struct target *target = target_start("plain/Layouts");
    const struct hv_constructor_layout *nested = read_value(target, "nested").layout;
    const struct hv_field *age = hv_constructor_layout_find_field(nested, "age");
    assert_string_equal(age->type_text, "Age");
    assert_int_equal(age->newtype_count, 1);
    assert_string_equal(age->newtypes[0], "Age");
    assert_string_equal(age->type.name, "GHC.Types.Int");

    const struct hv_field *index = hv_constructor_layout_find_field(nested, "5");
    assert_string_equal(index->type_text, "Map String a");
    assert_string_equal(index->type.name, "Data.Map.Internal.Map");
    assert_string_equal(index->type.arguments[0].arguments[0].name, "GHC.Types.Char");
    assert_int_equal(index->type.arguments[1].kind, HV_TYPE_TERM_PARAMETER);
    assert_int_equal(index->type.arguments[1].parameter_index, 0);

    const struct hv_constructor_layout *infix = read_value(target, "operator").layout;
    assert_true(infix->is_infix);
    assert_int_equal(infix->precedence, 6);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        TEST(test_values_in_plain_program),      TEST(test_values_in_profiled_program),
        TEST(test_values_in_dynamic_program),    TEST(test_values_in_stripped_program),
        TEST(test_sum_is_unpacked_from_ghc_9_6), TEST(test_dictionaries_and_proofs_are_not_fields),
        TEST(test_types_newtypes_and_fixity),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
