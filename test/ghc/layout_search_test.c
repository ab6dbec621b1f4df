/* Which files supply a program's layouts, and which must not. Each test builds its own program. */
#include "test/support/compiler.h"
#include "test/support/layouts.h"

#include <sys/stat.h>

static const char ITEM[] = "(Item price=(Price euros=(I# 1) cents=(I# 2)) count=(I# 3))";

/* Runs a shell script in the test's directory, and returns its output. */
static const char *run_script(const char *script)
{
    return get_output(run_program(
        ARGS("sh", "-ec", format_text("cd \"$0\"; GHC=${GHC:-ghc}\n%s", script), get_temp_path("")),
        nullptr));
}

static void write_sources(void)
{
    build_program("plain/Layouts"); /* It skips the test if there is no GHC. */
    run_script("mkdir -p src/Shop app");
    write_temp_file("src/Shop/Price.hs",
                    "module Shop.Price where\n"
                    "data Price = Price {euros :: !Int, cents :: !Int}\n",
                    -1);
    write_temp_file("app/Server.hs",
                    "import Foreign\nimport Shop.Price\nimport System.IO\n"
                    "data Item = Item {price :: {-# UNPACK #-} !Price, count :: !Int}\n"
                    "main = do\n"
                    "  _ <- newStablePtr $! Item (Price 1 2) 3\n"
                    "  _ <- newStablePtr $! Price 4 5\n"
                    "  putStrLn \"ready\" >> hFlush stdout >> isEOF\n",
                    -1);
}

/* The executable is bin/server, and its interface files are in bin/server.o. */
static void build_server(void)
{
    write_sources();
    run_script("mkdir bin; $GHC -v0 -O -isrc -outputdir bin/server.o app/Server.hs -o bin/server");
}

static struct hv_heap_options start_server(const char *relative_path)
{
    return HV_OPTIONS(hv_heap_options,
                      .pid = target_launch(ARGS(get_temp_path(relative_path)))->id);
}

static void assert_typed(struct hv_heap_options options)
{
    struct typed_value item = read_typed_value(options, "con:Item");
    assert_string_equal(item.notes, "");
    assert_string_equal(item.text, ITEM);
    assert_string_equal(read_typed_value(options, "con:Price").text,
                        "(Price euros=(I# 4) cents=(I# 5))");
}

static void assert_unknown(struct hv_heap_options options, const char *cause)
{
    struct typed_value item = read_typed_value(options, "con:Item");
    assert_string_equal(item.text, "unknown");
    assert_contains(item.notes, cause);
    assert_string_equal(strchr(item.notes, '\n'), "\n");
}

struct saved_variable {
    const char *name;
    char *value;
};

static void restore_variable(void *data)
{
    g_autofree struct saved_variable *saved = data;
    if (saved->value)
        g_setenv(saved->name, saved->value, true);
    else
        g_unsetenv(saved->name);
    g_free(saved->value);
}

static void set_variable(const char *name, const char *value)
{
    struct saved_variable saved = {name, g_strdup(g_getenv(name))};
    add_cleanup(restore_variable, g_memdup2(&saved, sizeof saved));
    g_setenv(name, value, true);
}

static void test_main_interface_is_found_under_its_source_name(void **)
{
    write_sources();
    run_script("$GHC -v0 -O -isrc app/Server.hs -o server");
    struct hv_heap_options options = start_server("server");
    assert_typed(options);

    /* With other labels, the code is the same, so neither interface can be ruled out. */
    run_script("mkdir other; sed s/count/total/ app/Server.hs > other/Server.hs\n"
               "$GHC -v0 -O -c -isrc other/Server.hs; touch -r app/Server.hi other/Server.hi");
    assert_unknown(options, "no interface file was found");
}

/* Recent versions of Cabal give an executable a unit of its own, where GHC accepts that. */
static void test_cabal_output_directory_and_unit(void **)
{
    write_sources();
    run_script(format_text("$GHC -v0 -O -isrc %s -outputdir server-tmp app/Server.hs -o server",
                           ghc_version() >= 906 ? "-this-unit-id shop-0.1-inplace-server" : ""));
    assert_typed(start_server("server"));
}

static void write_package_description(void)
{
    write_sources();
    write_temp_file("shop.cabal",
                    "cabal-version: 2.2\nname: shop\nversion: 0.1\n"
                    "common all\n  build-depends: base\n  default-language: Haskell2010\n"
                    "library\n  import: all\n  exposed-modules: Shop.Price\n  hs-source-dirs: src\n"
                    "executable server\n  import: all\n  main-is: Server.hs\n"
                    "  hs-source-dirs: app\n  build-depends: shop\n",
                    -1);
}

/* The build tools support a narrow range of compilers, so these two tests use the one on $PATH. */
static void test_cabal_project(void **)
{
    require_program("cabal");
    write_package_description();
    const char *built =
        run_script("mkdir bin cabal; : > cabal/config; export CABAL_DIR=$PWD/cabal\n"
                   "cabal build -v0 --offline; built=$(find dist-newstyle -type f -name server)\n"
                   "cp $built bin/renamed; printf %s $built");
    assert_typed(start_server(built));
    assert_typed(start_server("bin/renamed"));

    run_script("mkdir -p moved/project; mv dist-newstyle moved/project");
    struct hv_heap_options options = start_server("bin/renamed");
    options.type_paths = ARGS(get_temp_path("moved/project"));
    assert_typed(options);
}

static void test_stack_project(void **)
{
    require_program("stack");
    write_package_description();
    set_variable("STACK_ROOT", get_temp_path("stack-root"));
    run_script("printf 'resolver: ghc-%s\\nsystem-ghc: true\\ninstall-ghc: false\\n' "
               "$(ghc --numeric-version) > stack.yaml; stack --silent build");
    static const char FIND[] = "printf %%s $(find .stack-work/%s -type f -name server)";
    assert_typed(start_server(run_script(format_text(FIND, "install"))));
    assert_typed(start_server(run_script(format_text(FIND, "dist"))));
}

static void test_type_paths_and_no_types(void **)
{
    build_server();
    run_script("mv bin/server.o interfaces");
    struct hv_heap_options options = start_server("bin/server");
    assert_unknown(options, "no interface file was found");
    options.type_paths = ARGS(get_temp_path("src"), get_temp_path("interfaces"));
    assert_typed(options);

    options.no_types = true;
    struct typed_value item = read_typed_value(options, "con:Item");
    assert_string_equal(item.text, "unknown");
    assert_string_equal(item.notes, "");

    const char *pid = format_text("%d", options.pid);
    assert_run_fails(heapvis("info", "--pid", pid, "--types", get_temp_path("absent")), 3,
                     "cannot read types from");
    assert_run_fails(heapvis("info", "--pid", pid, "--types", ".", "--no-types"), 2, "only one of");
}

static void test_stale_foreign_and_damaged_interfaces_are_rejected(void **)
{
    build_server();
    struct hv_heap_options options = start_server("bin/server");
    assert_typed(options);
    const char *restore = "rm -r bin/server.o; cp -a original bin/server.o\n";
    run_script("cp -a bin/server.o original");

    /* The counts stay equal, and Main.hi is not rewritten. */
    run_script("sed -i 's/euros :: !Int, cents/cents :: !Int, euros/' src/Shop/Price.hs\n"
               "$GHC -v0 -O -c -outputdir bin/server.o src/Shop/Price.hs");
    assert_unknown(options, "Price.hi is newer than the executable");

    run_script(format_text("%s"
                           "sed -i 's/count/other/; s/2) 3/2) . length =<< getLine/; s/$! Item/. "
                           "Item/' app/Server.hs\n"
                           "$GHC -v0 -O -c -outputdir bin/server.o -ibin/server.o app/Server.hs\n"
                           "touch -r original/Main.hi bin/server.o/Main.hi",
                           restore));
    assert_unknown(options, "Main.hi belongs to another program or build");

    run_script(format_text("%s"
                           "truncate -s 200 bin/server.o/Main.hi\n"
                           "touch -r original/Main.hi bin/server.o/Main.hi",
                           restore));
    assert_unknown(options, "Main");

    run_script(format_text("%scp -p original/Shop/Price.hi bin/server.o/Main.hi", restore));
    assert_unknown(options, "cannot read");

    run_script(restore);
    assert_typed(options);
}

static void test_layout_with_other_counts_is_rejected(void **)
{
    build_server();
    struct hv_heap_options options = start_server("bin/server");
    run_script(
        "$GHC -v0 -O0 -fforce-recomp -c -outputdir bin/server.o -ibin/server.o app/Server.hs\n"
        "rm bin/server.o/Main.o; touch -r bin/server bin/server.o/Main.hi");
    assert_unknown(options, "declares it differently from the program");
}

static void test_types_file_needs_no_compiler(void **)
{
    build_server();
    const char *exe = get_temp_path("bin/server");
    assert_contains(heapvis("extract-types", exe).err, "saved the layouts of");
    run_script("strip bin/server; cp bin/server.hvtypes original.hvtypes");
    struct hv_heap_options options = start_server("bin/server");
    set_variable("HEAPVIS_GHC", get_temp_path("absent"));
    assert_typed(options);

    run_script("sed 's/$/\\r/' original.hvtypes > bin/server.hvtypes");
    assert_typed(options);
    run_script("sed 's/ euros / pence /' original.hvtypes > bin/server.hvtypes");
    assert_unknown(options, "the checksum does not match");
    run_script("head -n 20 original.hvtypes > bin/server.hvtypes");
    assert_unknown(options, "server.hvtypes is damaged");
    run_script("rm bin/server.hvtypes");
    assert_unknown(options, "$HEAPVIS_GHC");
    assert_run_fails(heapvis("extract-types", exe), 3, "$HEAPVIS_GHC");
    options.type_paths = ARGS(get_temp_path("original.hvtypes"));
    assert_typed(options);
}

static void test_types_file_of_other_build_is_rejected(void **)
{
    write_sources();
    run_script("build() { $GHC -v0 -O -isrc -optl-Wl,--build-id=none -outputdir $1.o app/Server.hs "
               "-o $1; }\n"
               "build old; sed -i 's/2) 3/2) 4/; s/ready/ready\\\\n/' app/Server.hs; build new; rm "
               "-r new.o");
    get_output(heapvis("extract-types", get_temp_path("old"), "-o", get_temp_path("new.hvtypes")));
    assert_unknown(start_server("new"), "was extracted from another program or build");
}

static void test_types_of_dynamic_libraries_are_extracted(void **)
{
    const char *text =
        get_output(heapvis("extract-types", build_program("dynamic/Layouts"), "-o", "-"));
    assert_contains(text, "\nconstructor main Main Sized ");
    assert_contains(text, " Data.Map.Internal Bin ");
    assert_run_fails(heapvis("extract-types", "/bin/sh"), 3, "not a GHC program");
}

static unsigned count_lines(const char *text)
{
    unsigned count = 0;
    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

static void test_cache_is_shared_private_and_repaired(void **)
{
    build_server();
    /* A compiler that logs its runs, and files beside the target that must not be used. */
    run_script(
        "printf '#!/bin/sh\\necho \"$1\" >> %s/log; exec %s \"$@\"\\n' \"$PWD\" \"$GHC\" > "
        "wrapper\n"
        "printf '#!/bin/sh\\ntouch %s/executed\\n' \"$PWD\" > bin/ghc; chmod +x wrapper bin/ghc\n"
        "echo invalid > \"bin/.ghc.environment.$(uname -m)-linux-$($GHC --numeric-version)\"");
    set_variable("HEAPVIS_GHC", get_temp_path("wrapper"));
    set_variable("XDG_CACHE_HOME", get_temp_path("cache"));
    const char *const *extract = ARGS("env", "-C", get_temp_path("bin"), get_heapvis_path(),
                                      "extract-types", "server", "-o", "-");
    struct job first = job_start(extract, nullptr), second = job_start(extract, nullptr);
    const char *expected = get_output(job_finish(first));
    assert_string_equal(get_output(job_finish(second)), expected);
    assert_int_equal(count_lines(run_script("grep -v -e --info log")), 1);
    assert_string_equal(run_script("test ! -e executed; find cache/heapvis -perm /077"), "");

    run_script("for entry in cache/heapvis/layouts-*; do sed -i 's/ euros / pence /' $entry; done");
    assert_string_equal(get_output(run_program(extract, nullptr)), expected);

    /* With a warm cache, neither the compiler nor the reader is needed. */
    run_script(": > log; rm cache/heapvis/reader-*");
    assert_string_equal(get_output(run_program(extract, nullptr)), expected);
    assert_string_equal(run_script("cat log"), "");

    assert_int_equal(chmod(get_temp_path("cache/heapvis"), 0777), 0);
    assert_unknown(start_server("bin/server"), "another user can write to");
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        TEST(test_main_interface_is_found_under_its_source_name),
        TEST(test_cabal_output_directory_and_unit),
        TEST(test_cabal_project),
        TEST(test_stack_project),
        TEST(test_type_paths_and_no_types),
        TEST(test_stale_foreign_and_damaged_interfaces_are_rejected),
        TEST(test_layout_with_other_counts_is_rejected),
        TEST(test_types_file_needs_no_compiler),
        TEST(test_types_file_of_other_build_is_rejected),
        TEST(test_types_of_dynamic_libraries_are_extracted),
        TEST(test_cache_is_shared_private_and_repaired),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
