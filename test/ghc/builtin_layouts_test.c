/* The built-in table, against the interface files of $GHC and against stripped programs. */
#include "ghc/containers/container.h"
#include "ghc/types/builtin_layouts.h"
#include "heap/heap.h"
#include "model/layout_table.h"
#include "test/support/compiler.h"
#include "test/support/support.h"

#include <heapvis/visitor.h>

static struct hv_layout_provider make_provider(const char *release)
{
    char **parts = add_cleanup((GDestroyNotify)g_strfreev, g_strsplit(release, ".", -1));
    struct hv_build *build = add_cleanup(g_free, g_new0(struct hv_build, 1));
    build->version = strtoul(parts[0], nullptr, 10) * 100 + strtoul(parts[1], nullptr, 10);
    build->patch = strtoul(parts[2], nullptr, 10);
    struct hv_layout_provider provider = hv_builtin_layouts_make_provider(build);
    add_cleanup(provider.free, provider.data);
    return provider;
}

static const struct hv_constructor_layout *find_layout(struct hv_layout_provider provider,
                                                       const char *unit, const char *module,
                                                       const char *name)
{
    return provider.find(provider.data,
                         &(struct hv_info){.package = unit, .module = module, .name = name});
}

/* A release of a library can come with several compilers, and the table has it once. The encoding
 * therefore leaves out what depends on the compiler: the modules that define other types. */
static const char *encode_layout(const struct hv_constructor_layout *layout)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    hv_layouts_encode(&layout, 1, text);
    if (hv_package_is_wired_in(layout->package))
        return format_text("%s", text->str);
    g_autoptr(GRegex) regex =
        g_regex_new("(?<=  constructor )\\S+ \\S+| type .*| :: .*", 0, 0, nullptr);
    return add_cleanup(g_free, g_regex_replace_literal(regex, text->str, -1, 0, "", 0, nullptr));
}

static const char TABLE_PATH[] = "src/ghc/types/builtin/layouts.txt";

/* The table's first line lists the compilers that it was generated from. For any other, it has only
 * the constructors whose source is the same. */
static bool is_table_complete_for(const char *release)
{
    const char *table = read_file(TABLE_PATH, nullptr);
    return strstr(format_text("%.*s ", (int)strcspn(table, "\n"), table),
                  format_text(" %s ", release));
}

static void test_table_equals_interface_files(void **)
{
    const char *build_directory =
        format_text("%s/interface-reader", g_getenv("PROGRAMS") ?: "build/programs");
    const char *output = get_output(run_program(
        ARGS("src/ghc/types/builtin/read_interfaces.sh", g_getenv("GHC") ?: "ghc", build_directory),
        nullptr));
    struct hv_layout_provider provider = make_provider(get_ghc_release());
    bool is_complete = is_table_complete_for(get_ghc_release());
    size_t compared_count = 0;
    for (const char *end; (end = strstr(output, "\nend\n")); output = end) {
        end += strlen("\nend\n");
        struct hv_layout_table *table;
        assert_ok(hv_layout_table_parse(output, end - output, &table));
        add_cleanup((GDestroyNotify)hv_layout_table_free, table);
        for (size_t i = 0; i < hv_layout_table_get_count(table); i++) {
            const struct hv_constructor_layout *expected = hv_layout_table_get(table, i);
            const struct hv_constructor_layout *actual =
                find_layout(provider, expected->package, expected->module, expected->name);
            bool is_large_tuple = expected->name[0] == '(' && expected->field_count > 15;
            if (!actual && (!is_complete || is_large_tuple))
                continue;
            if (!actual)
                fail_msg("the table lacks %s:%s.%s; run 'make builtin-layouts'", expected->package,
                         expected->module, expected->name);
            assert_string_equal(encode_layout(actual), encode_layout(expected));
            compared_count++;
        }
    }
    assert_true(compared_count > 600);
}

/* This includes the records of compilers that are not installed. */
static void test_every_record_is_valid_and_can_be_found(void **)
{
    g_auto(GStrv) lines = g_strsplit(read_file(TABLE_PATH, nullptr), "\n", -1);
    size_t record_count = 0;
    for (char **line = lines; *line; line++) {
        if (!g_str_has_prefix(*line, "# ") || g_str_has_prefix(*line, "# - "))
            continue;
        g_auto(GStrv) words = g_strsplit(*line + 2, " ", -1);
        const char *package = words[2], *version = words[g_strv_length(words) - 1];
        bool is_wired_in = hv_package_is_wired_in(package);
        const char *release = is_wired_in                       ? version
                              : g_str_equal(words[3], "packed") ? "9.2.1"
                                                                : "9.0.2";
        const char *unit = is_wired_in ? package : format_text("%s-%s-4Hash", package, version);
        const struct hv_constructor_layout *layout =
            find_layout(make_provider(release), unit, words[0], words[1]);
        if (!layout) {
            fail_msg("no layout for '%s'", *line);
            return;
        }
        assert_string_equal(layout->package, unit);
        assert_string_equal(layout->name, words[1]);
        record_count++;
    }
    assert_true(record_count > 1000);
}

static void test_unchecked_release_has_no_layout(void **)
{
    struct hv_layout_provider provider = make_provider("9.6.6");
    assert_non_null(find_layout(provider, "containers-0.6.7", "Data.Map.Internal", "Bin"));
    for (const char *const *unit =
             ARGS("containers-0.6.7.1", "containers-0.6.9", "containers-0.6", "containers-0.9",
                  "containers", "containers-", "my-containers-0.6.7", "containers-x-0.6.7", "main",
                  "containers-0.6.7-\nend", "");
         *unit; unit++)
        assert_null(find_layout(provider, *unit, "Data.Map.Internal", "Bin"));

    assert_non_null(find_layout(provider, "base", "GHC.Maybe", "Just"));
    assert_null(find_layout(provider, "base-4.18.2.1", "GHC.Maybe", "Just"));
    assert_null(find_layout(provider, "base", "GHC.Maybe", "Jus"));
    assert_null(find_layout(provider, "base", "zzz", "Just"));
    assert_null(find_layout(make_provider("9.6.99"), "base", "GHC.Maybe", "Just"));
}

static void test_release_with_another_declaration_has_no_layout(void **)
{
    struct hv_layout_provider provider = make_provider("9.10.3");
    assert_non_null(find_layout(provider, "containers-0.7", "Data.IntMap.Internal", "Bin"));
    assert_null(find_layout(provider, "containers-0.8", "Data.IntMap.Internal", "Bin"));
    assert_non_null(find_layout(provider, "containers-0.8", "Data.Map.Internal", "Bin"));

    /* stm 2.5.2 changed TBQueue, and 2.5.3 changed it back. */
    const char *module = "Control.Concurrent.STM.TBQueue";
    assert_non_null(find_layout(provider, "stm-2.5.1.0", module, "TBQueue"));
    assert_null(find_layout(provider, "stm-2.5.2.1", module, "TBQueue"));
    assert_non_null(find_layout(provider, "stm-2.5.3.0", module, "TBQueue"));
}

static enum hv_primitive get_nanoseconds_primitive(const char *release)
{
    const struct hv_constructor_layout *layout =
        find_layout(make_provider(release), "time-1.12.2", "Data.Time.Clock.Internal.SystemTime",
                    "MkSystemTime");
    assert_non_null(layout);
    assert_string_equal(layout->fields[1].label, "systemNanoseconds");
    return layout->fields[1].constructors[0].fields[0].primitive;
}

static void test_sized_integer_depends_on_compiler(void **)
{
    assert_int_equal(get_nanoseconds_primitive("9.0.1"), HV_PRIMITIVE_WORD64);
    assert_int_equal(get_nanoseconds_primitive("9.2.1"), HV_PRIMITIVE_WORD32);
}

static void test_sub_word_fields_have_no_layout_from_10_0(void **)
{
    struct hv_layout_provider provider = make_provider("10.0.1");
    assert_null(find_layout(provider, "time-1.12.2", "Data.Time.Clock.Internal.SystemTime",
                            "MkSystemTime"));
    assert_non_null(find_layout(provider, "containers-0.8", "Data.Map.Internal", "Bin"));
}

struct capture {
    struct hv_program *program;
    GArray *addrs; /* Of the live closures. */
};

static bool append_addr(void *addrs, const struct hv_visited *closure)
{
    g_array_append_val(addrs, closure->addr);
    return true;
}

static struct capture capture_without_interfaces(const struct target *target)
{
    struct hv_heap *heap;
    assert_ok(
        hv_heap_open(&HV_OPTIONS(hv_heap_options, .pid = target->id, .no_types = true), &heap));
    add_cleanup((GDestroyNotify)hv_heap_close, heap);
    GArray *addrs =
        add_cleanup((GDestroyNotify)g_array_unref, g_array_new(false, false, sizeof(hv_addr)));
    assert_ok(hv_visit(
        heap, &HV_OPTIONS(hv_visitor, .statics = true, .closure = append_addr, .data = addrs)));
    return (struct capture){heap->program, addrs};
}

/* Each layout that the table has for a constructor of the program must fit its info table. */
static void assert_layouts_are_attached(struct hv_program *program, const char *const *keys)
{
    struct hv_layout_provider provider = hv_builtin_layouts_make_provider(&program->source->build);
    add_cleanup(provider.free, provider.data);
    g_autoptr(GHashTable) typed_keys = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < program->infos->len; i++) {
        const struct hv_info *info = program->infos->pdata[i];
        if (!info->key || !provider.find(provider.data, info))
            continue;
        if (!hv_info_get_layout(info))
            fail_msg("the layout of %s does not fit its info table", info->record.constructor);
        g_hash_table_add(typed_keys, (void *)info->key);
    }
    for (; *keys; keys++)
        if (!g_hash_table_contains(typed_keys, *keys))
            fail_msg("%s has no layout", *keys);
}

static void test_stripped_program_is_typed(void **)
{
    struct capture capture = capture_without_interfaces(target_start("stripped/Containers"));
    assert_layouts_are_attached(capture.program,
                                ARGS("Data.Map.Internal.Bin", "Data.Array.Base.UArray",
                                     "Control.Concurrent.STM.TBQueue.TBQueue"));
}

/* The size that each node of a Map or Set stores is independent of the traversal. */
static void assert_containers_are_well_formed(struct capture capture)
{
    struct hv_container_reader reader = {add_cleanup(g_free, hv_reader_new(capture.program))};
    uint64_t entry_count = 0;
    HV_EACH (hv_addr, addr, capture.addrs) {
        struct hv_container container;
        if (!hv_container_match(&reader, *addr, &container) || g_str_equal(container.name, "list"))
            continue;
        struct hv_container_result result =
            hv_container_iterate(&reader, &container, nullptr, nullptr);
        assert_int_not_equal(result.status, HV_CONTAINER_MALFORMED);
        assert_int_not_equal(result.status, HV_CONTAINER_MISSING);
        entry_count += result.entry_count;
    }
    assert_true(entry_count > 1000);
}

static void test_stripped_pandoc_is_typed(void **)
{
    const char *pandoc = g_getenv("PANDOC");
    if (!pandoc) {
        print_message("$PANDOC is not set: 'make test-matrix' runs this\n");
        skip();
    }
    const char *filter = "function Pandoc(d) print('ready') io.flush() io.read() return d end";
    const char *text = "---\ntitle: Title\n---\n# Part\n\nSome *text* &amp; :smile:.\n";
    struct capture capture = capture_without_interfaces(target_launch(
        ARGS(pandoc, write_temp_file("in.md", text, -1), "-f", "markdown+emoji", "-L",
             write_temp_file("wait.lua", filter, -1), "-o", "/dev/null", "-t", "html")));
    assert_layouts_are_attached(capture.program,
                                ARGS("Data.Map.Internal.Bin", "Data.Text.Internal.Text",
                                     "Data.Set.Internal.Bin", "GHC.Types.I#"));
    assert_containers_are_well_formed(capture);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(test_table_equals_interface_files),
        TEST(test_every_record_is_valid_and_can_be_found),
        TEST(test_unchecked_release_has_no_layout),
        TEST(test_release_with_another_declaration_has_no_layout),
        TEST(test_sized_integer_depends_on_compiler),
        TEST(test_sub_word_fields_have_no_layout_from_10_0),
        TEST(test_stripped_program_is_typed),
        TEST(test_stripped_pandoc_is_typed),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
