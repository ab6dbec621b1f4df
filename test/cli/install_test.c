/* make install, make uninstall and make deb. */
#include "test/support/support.h"

/* Runs a script. $1 is a temporary directory whose name contains a space. */
static const char *run_shell(const char *script)
{
    return get_output(
        run_program(ARGS("bash", "-ec", script, "-", get_temp_path("with space")), nullptr));
}

static const char *run_make(const char *arguments)
{
    const char *build = add_cleanup(g_free, g_path_get_dirname(get_heapvis_path()));
    return run_shell(format_text("umask 077; MAKEFLAGS= make -s BUILD=\"$(realpath "
                                 "--relative-base=. '%s')\" %s",
                                 build, arguments));
}

static void test_staged_install_is_complete_and_uninstall_removes_it(void **)
{
    run_make("install DESTDIR=\"$1\" PREFIX=/opt/hv");
    const char *files = run_shell("cd \"$1\"/opt/hv; find . ! -type d");
    for (const char *const *name = ARGS(
             "bin/heapvis", "lib/libheapvis.so", "lib/libheapvis.so.0", "lib/pkgconfig/heapvis.pc",
             "lib/heapvis.d/Heapvis.hs", "lib/heapvis.d/paint_backend.so",
             "include/heapvis/heapvis.h", "share/man/man1/heapvis.1", "bin/heapvis-pandoc",
             "share/man/man1/heapvis-pandoc.1", "share/bash-completion/completions/heapvis",
             "share/zsh/site-functions/_heapvis", "share/fish/vendor_completions.d/heapvis.fish");
         *name; name++)
        assert_contains(files, format_text("./%s\n", *name));
    assert_contains(run_shell("\"$1\"/opt/hv/bin/heapvis --version"), hv_version());

    /* All files are world-readable, and none refers to the staging directory or the clone. */
    assert_string_equal(run_shell("find \"$1\"/opt/hv ! -perm -o+r -o -perm -u+x ! -perm -o+x"),
                        "");
    assert_string_equal(run_shell("! grep -rIlF -e \"$1\" -e \"$PWD/\" \"$1\""), "");
    assert_string_equal(run_shell("! find \"$1\" -type f -exec readelf -d {} + 2>/dev/null |"
                                  "grep PATH | grep -F -e \"$1\" -e \"$PWD/\""),
                        "");

    run_make("uninstall DESTDIR=\"$1\" PREFIX=/opt/hv");
    assert_string_equal(run_shell("find \"$1\" ! -type d -o -name 'heapvis*'"), "");
}

static void test_installation_works_from_another_directory(void **)
{
    struct target *shop = target_start("dwarf/Shop");
    target_request(shop, "grow");
    run_make("install PREFIX=\"$1\"");
    const char *out = run_shell(
        format_text("cp examples/largest.c \"$1\"; cd \"$1\"; unset HEAPVIS\n"
                    "bin/heapvis eval -e 'let xs = \"shared\"' '(xs, xs)' -o eval.png\n"
                    "PATH= bin/heapvis --pid %s --root App.cache -o live.png\n"
                    "head -qc 4 eval.png live.png\n"
                    "flags=$(PKG_CONFIG_PATH=lib/pkgconfig pkg-config --cflags --libs heapvis)\n"
                    "eval cc -std=c11 -Wall -Werror largest.c \"$flags\" -o largest\n"
                    "./largest %s",
                    shop->pid, shop->pid));
    assert_contains(out, "\x89PNG\x89PNG");
    assert_contains(out, "App.Cache keeps ");
}

static void test_library_exports_only_public_functions(void **)
{
    assert_contains(run_shell("readelf -d \"${HEAPVIS%/*}\"/libheapvis.so"), "[libheapvis.so.0]");
    const char *exported =
        run_shell("nm -Dj --defined-only \"${HEAPVIS%/*}\"/libheapvis.so | sort");
    assert_contains(exported, "hv_heap_open\n");
    assert_string_equal(exported,
                        run_shell("cc -Iinclude -fsyntax-only -aux-info \"$1\" -xc "
                                  "include/heapvis/heapvis.h\n"
                                  "grep -oP 'extern [^(]*\\b\\Khv_\\w+(?= \\()' \"$1\" | sort"));
}

static void test_umbrella_header_includes_all_headers(void **)
{
    assert_string_equal(
        run_shell("grep -oP '#include <heapvis/\\K[^>]*' include/heapvis/heapvis.h"),
        run_shell("LC_ALL=C ls include/heapvis | grep -vx heapvis.h"));
}

static void test_fold_loads_no_graphics_library(void **)
{
    const char *loaded =
        run_shell("LD_DEBUG=files $HEAPVIS fold test/data/profiles/plain-902-pa.prof "
                  "2>&1 >/dev/null | grep 'calling init'");
    assert_contains(loaded, "libheapvis");
    for (const char *const *name = ARGS("cairo", "pango", "fontconfig", "cgraph", "gvc", "httpd");
         *name; name++)
        assert_not_contains(loaded, *name);
}

static void test_build_rejects_old_compiler_and_clean_needs_none(void **)
{
    /* Its preprocessor expands __GNUC__ to 15. */
    const char *compiler = write_temp_file("old-cc", "echo 15", -1);
    const char *command =
        format_text("MAKEFLAGS= make BUILD='%s' CC='sh %s'", get_temp_path("build"), compiler);
    assert_run_fails(run_program(ARGS("sh", "-c", command), nullptr), 2, "is not GCC 16 or later");
    run_shell(format_text("%s clean", command));
    const char *commands = run_shell(format_text("%s -n deps", command));
    assert_contains(commands, "--no-install-recommends gcc-16;");
    assert_not_contains(commands, " gcc ");
}

static void test_package_depends_on_backend_libraries(void **)
{
    run_make("deb DEB_DIRECTORY=\"${1%/*}\"");
    const char *depends = run_shell("dpkg-deb --field \"${1%/*}\"/*.deb Depends");
    for (const char *const *name =
             ARGS("libglib2.0", "libcairo2", "libpango", "libgvc6", "libdw1", "libmicrohttpd",
                  "libncursesw", "libsqlite3", "fonts-dejavu-core");
         *name; name++)
        assert_contains(depends, *name);
    assert_not_contains(depends, "ghc");
    const char *contents = run_shell("dpkg-deb --contents \"${1%/*}\"/*.deb");
    assert_contains(contents, "root/root");
    assert_contains(contents, "/usr/share/doc/heapvis/docs/library.md");
    assert_contains(contents, "/heapvis-pandoc.1.gz -> heapvis.1.gz");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_staged_install_is_complete_and_uninstall_removes_it),
        TEST(test_installation_works_from_another_directory),
        TEST(test_library_exports_only_public_functions),
        TEST(test_umbrella_header_includes_all_headers),
        TEST(test_fold_loads_no_graphics_library),
        TEST(test_build_rejects_old_compiler_and_clean_needs_none),
        TEST(test_package_depends_on_backend_libraries),
    };
    return cmocka_run_group_tests_name("install", tests, nullptr, nullptr);
}
