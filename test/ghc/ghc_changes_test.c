/* make ghc-changes, on synthetic source trees. */
#include "test/support/support.h"

/* Creates the trees $1/old and $1/new with the same text in each listed file, runs `edit` in the
 * new one, and compares them. */
static struct run compare_after_edit(const char *edit)
{
    const char *script =
        "for path in $(grep -o '^[a-z][^ ]*' src/ghc/layouts/ghc_sources.txt); do\n"
        "    mkdir -p \"$1/old/${path%/*}\"; echo 'int first;' > \"$1/old/$path\"\n"
        "done\n"
        "cp -r \"$1/old\" \"$1/new\"; (cd \"$1/new\"; eval \"$2\")\n"
        "MAKEFLAGS= make -s ghc-changes GHC_SOURCE=\"$1/new\" FROM=\"$1/old\"";
    return run_program(ARGS("bash", "-ec", script, "-", get_temp_path("with space"), edit),
                       nullptr);
}

static void test_code_changes_are_listed_and_comments_are_ignored(void **)
{
    const char *output = get_output(
        compare_after_edit("echo 'int second;' >> rts/include/rts/storage/TSO.h; rm rts/Task.h\n"
                           "printf '/* A\\n comment. */\\nint  first; // B\\n' > rts/Capability.h\n"
                           "echo '-- A comment.' >> compiler/GHC/Cmm/Info.hs"));
    assert_contains(output, "=== rts/include/rts/storage/TSO.h (check src/ghc/layout.c, ");
    assert_contains(output, "\n int first;\n+int second;\n");
    assert_contains(output, "=== rts/Task.h (check src/ghc/rts/capability.c)\nIt is missing");
    assert_contains(output, "\n2 of ");
}

static void test_other_directory_is_rejected(void **)
{
    assert_run_fails(compare_after_edit("rm -r rts"), 2, "is neither a source directory of GHC");
}

static void test_listed_dependents_exist(void **)
{
    get_output(run_program(
        ARGS("sh", "-c", "ls -d $(grep -o ' src/[^ ]*' src/ghc/layouts/ghc_sources.txt)"),
        nullptr));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_code_changes_are_listed_and_comments_are_ignored),
        TEST(test_other_directory_is_rejected),
        TEST(test_listed_dependents_exist),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
