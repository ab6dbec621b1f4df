/* The drawing options of GHCi's :export. */
#include "test/support/ghci.h"

static void test_export_takes_drawing_options(void **)
{
    struct target *ghci = ghci_start();
    const char *dark = get_temp_path("a b.dot"), *text = get_temp_path("xs.txt");
    ghci_evaluate(ghci, "let xs = [1,2,3::Int]\nsum xs\n:view xs");
    assert_ghci_output(ghci, format_text(":export %s --direction LR --theme=dark", dark), "");
    assert_contains(read_file(dark, nullptr), "rankdir=LR");

    assert_ghci_output(ghci, format_text(":export \"%s\" --depth 1", text), "");
    assert_string_equal(read_file(text, nullptr), "xs = 1:…\n");
    assert_ghci_output(ghci, format_text(":export %s", text), "");
    assert_string_equal(read_file(text, nullptr), "xs = [1,2,3]\n");

    assert_contains(ghci_evaluate(ghci, ":export x.svg --colour"), "unknown drawing option");
    assert_contains(ghci_evaluate(ghci, ":export x.svg --depth"), "missing N after --depth");
    assert_contains(ghci_evaluate(ghci, ":export x.svg --raw=1"), "--raw takes no value");
    assert_contains(ghci_evaluate(ghci, ":export x.svg --raw 1"), "expected a drawing option");
    assert_contains(ghci_evaluate(ghci, ":export --raw"), "missing file name");
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(test_export_takes_drawing_options)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
