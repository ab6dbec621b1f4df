/* Names and lines of closures in real programs, against their source. */
#include "ghc/closure/info_table.h"
#include "ghc/names/names.h"
#include "heap/heap.h"
#include "target/elf/symbols.h"
#include "test/support/compiler.h"
#include "test/support/support.h"

#define SOURCE "test/programs/Named.hs"

struct fixture {
    struct target *target;
    struct hv_heap *heap;
    struct hv_names *names;
};

struct closure_ids {
    hv_addr addr, info, cost_centres;
};

static void open_fixture_heap(struct fixture *fixture)
{
    assert_ok(
        hv_heap_open(&HV_OPTIONS(hv_heap_options, .pid = fixture->target->id), &fixture->heap));
    add_cleanup((GDestroyNotify)hv_heap_close, fixture->heap);
    fixture->names = fixture->heap->program->names;
}

static struct fixture start_fixture(const char *path)
{
    struct fixture fixture = {.target = target_launch(ARGS(path))};
    open_fixture_heap(&fixture);
    return fixture;
}

static const char *build_named_program(const char *way)
{
    require_way(way);
    return build_program(format_text("%s/Named", way));
}

static const char *make_stripped_copy(const char *path)
{
    const char *copy = get_temp_path("stripped");
    get_output(run_program(ARGS("strip", "-o", copy, path), nullptr));
    return copy;
}

static struct hv_error *read_root(void *data, struct hv_reader *reader, const GArray *roots,
                                  struct hv_inspection_status *status)
{
    struct hv_closure closure;
    status->has_decode_error =
        hv_closure_load(reader, g_array_index(roots, struct hv_root, 0).addr, &closure);
    if (!status->has_decode_error)
        *(struct closure_ids *)data =
            (struct closure_ids){closure.addr, closure.info->record.addr,
                                 hv_closure_get_cost_centres(reader->program, &closure)};
    return nullptr;
}

static struct closure_ids find_closure(const struct fixture *fixture, const char *key)
{
    struct closure_ids closure_ids = {};
    struct hv_inspection inspection = {ARGS(get_startup_value(fixture->target, key)), 1, read_root,
                                       &closure_ids};
    assert_ok(hv_heap_inspect(fixture->heap, &inspection));
    assert_true(closure_ids.addr);
    return closure_ids;
}

static const struct hv_origin *find_origin(const struct fixture *fixture, const char *key)
{
    struct closure_ids closure_ids = find_closure(fixture, key);
    return hv_names_find_origin(fixture->heap->program->names, closure_ids.info,
                                closure_ids.cost_centres);
}

static const char *format_origin(const struct hv_origin *origin)
{
    assert_non_null(origin);
    return add_cleanup(g_free, hv_origin_format(origin));
}

/* The expected origin of `name`, on the source line that contains `marker`. */
static const char *format_expected_origin(const char *name, const char *marker)
{
    const char *text = read_file(SOURCE, nullptr), *end = strstr(text, marker);
    int line = 1;
    for (; text < end; text++)
        line += *text == '\n';
    return format_text("%s (" SOURCE ":%d)", name, line);
}

static hv_addr find_binding(const struct fixture *fixture, const char *qualified)
{
    hv_addr addr = 0;
    assert_ok(hv_names_find_binding(fixture->names, qualified, &addr));
    return addr;
}

static void assert_no_binding(const struct fixture *fixture, const char *qualified,
                              enum hv_code code)
{
    HV_AUTO(hv_error) error = hv_names_find_binding(fixture->names, qualified, &(hv_addr){});
    assert_int_equal(hv_error_code(error), code);
    assert_contains(hv_error_message(error), qualified);
}

static void assert_named_by_symbols(const char *way)
{
    struct fixture fixture = start_fixture(build_named_program(way));
    assert_string_equal(format_origin(find_origin(&fixture, "operator")), "Main.<+>");
    const struct hv_origin *words = find_origin(&fixture, "library");
    assert_string_equal(add_cleanup(g_free, hv_origin_format_short(words)), "words");
    assert_contains(words->module, "Data.OldList");
    assert_int_equal(find_binding(&fixture, "Main.<+>"), find_closure(&fixture, "operator").addr);
    assert_int_equal(find_binding(&fixture, format_text("%s.words", words->module)),
                     find_closure(&fixture, "library").addr);
}

static void test_exported_function_is_named_by_symbol(void **)
{
    assert_named_by_symbols("plain");
}

static void test_shared_library_symbols_are_read(void **)
{
    assert_named_by_symbols("dynamic");
}

static void test_matching_debug_file_is_read(void **)
{
    const char *program = make_stripped_copy(build_named_program("dwarf")),
               *debug = get_temp_path("names.debug");
    get_output(run_program(ARGS("objcopy", "--only-keep-debug", "--compress-debug-sections",
                                build_named_program("dwarf"), debug),
                           nullptr));
    get_output(run_program(ARGS("objcopy", "--add-gnu-debuglink", debug, program), nullptr));
    struct fixture unsplit = start_fixture(build_named_program("dwarf")),
                   split = start_fixture(program);
    assert_contains(format_origin(find_origin(&split, "thunk")), SOURCE);
    assert_string_equal(format_origin(find_origin(&split, "thunk")),
                        format_origin(find_origin(&unsplit, "thunk")));
    assert_int_equal(find_binding(&split, "Main.<+>"), find_closure(&split, "operator").addr);

    unlink(debug);
    get_output(run_program(
        ARGS("objcopy", "--only-keep-debug", build_named_program("plain"), debug), nullptr));
    struct fixture mismatched = start_fixture(program);
    assert_null(find_origin(&mismatched, "thunk"));
}

static void test_origin_from_next_symbol_is_marked_near(void **)
{
    struct fixture fixture = start_fixture(build_named_program("plain"));
    const struct hv_origin *origin = find_origin(&fixture, "thunk");
    assert_string_equal(format_origin(origin), "near Main.scale");
    assert_string_equal(add_cleanup(g_free, hv_origin_format_short(origin)), "near Main.scale");
}

static void test_stripped_program_has_no_names(void **)
{
    struct fixture fixture = start_fixture(make_stripped_copy(build_named_program("plain")));
    assert_null(find_origin(&fixture, "thunk"));
    assert_null(find_origin(&fixture, "operator"));
    assert_no_binding(&fixture, "Main.table", HV_NOT_FOUND);
}

static void test_binding_requires_full_module_name_and_export(void **)
{
    struct fixture fixture = start_fixture(build_named_program("plain"));
    assert_no_binding(&fixture, "ain.table", HV_USAGE);
    assert_no_binding(&fixture, "table", HV_USAGE);
    assert_no_binding(&fixture, "OldList.words", HV_NOT_FOUND);
    assert_no_binding(&fixture, "Main.missing", HV_NOT_FOUND);
}

static void test_deleted_executable_keeps_names(void **)
{
    const char *copy = get_temp_path("deleted");
    get_output(run_program(ARGS("cp", build_named_program("plain"), copy), nullptr));
    struct fixture fixture = {.target = target_launch(ARGS(copy))};
    assert_int_equal(unlink(copy), 0);
    open_fixture_heap(&fixture);
    assert_string_equal(format_origin(find_origin(&fixture, "operator")), "Main.<+>");
}

static void assert_thunk_location(const struct fixture *fixture, enum hv_origin_source source)
{
    const struct hv_origin *origin = find_origin(fixture, "thunk");
    assert_string_equal(format_origin(origin),
                        format_expected_origin("Main.scale", "-- the thunk"));
    assert_int_equal(origin->source, source);
}

static void test_dwarf_provides_binding_and_line(void **)
{
    struct fixture fixture = start_fixture(build_named_program("dwarf"));
    assert_thunk_location(&fixture, HV_ORIGIN_DWARF);
    assert_string_equal(
        format_origin(hv_names_find_static(fixture.names, find_binding(&fixture, "Main.table"))),
        format_expected_origin("Main.table", "-- the CAF"));
}

static void test_code_without_source_note_is_not_named_by_label(void **)
{
    struct fixture fixture = {.target = target_start("dwarf/Everything", "+RTS", "-T")};
    open_fixture_heap(&fixture);
    g_autoptr(GArray) symbols = hv_symbols_find_by_suffix(fixture.heap->program->symbols, "_info");
    unsigned located_count = 0;
    HV_EACH (const struct hv_symbol, symbol, symbols) {
        if (!g_str_has_prefix(symbol->name, "Main_"))
            continue;
        const struct hv_origin *origin = hv_names_find_code(fixture.names, symbol->addr);
        assert_non_null(origin);
        if (g_regex_match_simple("^(c[0-9]\\w{2}|L[0-9]+)$", origin->name, 0, 0))
            fail_msg("%s is called %s", symbol->name, origin->name);
        located_count += origin->line != 0;
    }
    assert_true(located_count);
}

static void test_cost_centres_are_read_when_stripped(void **)
{
    struct fixture fixture = start_fixture(make_stripped_copy(build_named_program("profiled")));
    assert_thunk_location(&fixture, HV_ORIGIN_COST_CENTRE);
}

static void test_info_table_map_is_read_when_stripped(void **)
{
    struct fixture fixture = start_fixture(make_stripped_copy(build_named_program("ipe")));
    assert_thunk_location(&fixture, HV_ORIGIN_IPE);
    assert_string_equal(find_origin(&fixture, "thunk")->type, "Int");
    assert_string_equal(
        hv_names_find_static(fixture.names, find_closure(&fixture, "operator").addr)->name, "<+>");
}

static void test_info_table_map_is_read_after_runtime_lookup(void **)
{
    struct fixture fixture = {
        .target = target_launch(ARGS(make_stripped_copy(build_named_program("ipe"))))};
    assert_string_equal(target_request(fixture.target, "look up"), "Just True");
    open_fixture_heap(&fixture);
    assert_thunk_location(&fixture, HV_ORIGIN_IPE);
}

static void test_code_address_resolves_to_function(void **)
{
    struct fixture fixture = start_fixture(build_named_program("plain"));
    hv_addr info = find_closure(&fixture, "operator").info;
    assert_string_equal(format_origin(hv_names_find_code(fixture.names, info + 4)), "Main.<+>");
    assert_null(hv_names_find_code(fixture.names, 8));
}

static void test_blocked_thread_has_runtime_frame_names(void **)
{
    struct target *target = target_start("plain/Everything", "+RTS", "-T");
    assert_contains(get_output(heapvis("threads", "--pid", target->pid, "--json")),
                    "stg_block_takemvar");
}

/* A constructor's own closure is a value of that constructor if it is nullary, and otherwise a
 * function. heapvis decides without symbols. */
static void assert_nullary_matches_symbols(const char *way)
{
    struct fixture fixture = start_fixture(build_named_program(way));
    struct hv_program *program = fixture.heap->program;
    g_autoptr(GArray) closures = hv_symbols_find_by_suffix(program->symbols, "_closure");
    unsigned nullary_count = 0;
    HV_EACH (const struct hv_symbol, closure, closures) {
        const hv_addr *word =
            hv_memory_get_constant_bytes(program->source->memory, closure->addr, 8);
        if (!word || hv_info_read_type(program, *word) != HV_CONSTR_0_1)
            continue;
        const char *table = hv_symbols_find_at(program->symbols, *word).name;
        int stem_length = (int)(strlen(closure->name) - strlen("_closure"));
        bool is_nullary =
            g_strcmp0(table, format_text("%.*s_con_info", stem_length, closure->name)) == 0;
        if (!is_nullary && !(table && strstr(table, "_TrNameS_")))
            continue;
        hv_program_invalidate_infos(program);
        if (hv_program_get_info(program, *word, closure->addr, 0)->record.nullary != is_nullary)
            fail_msg("%s is misclassified", closure->name);
        nullary_count += is_nullary;
    }
    assert_in_range(nullary_count, 30, 10000);
    const char *root = get_startup_value(fixture.target, "static");
    assert_contains(get_output(heapvis("--pid", fixture.target->pid, "--no-types", "--root", root)),
                    "(Empty,Unboxed[0],Unboxed[");
}

static void test_nullary_constructors_are_detected(void **)
{
    assert_nullary_matches_symbols("plain");
    assert_nullary_matches_symbols("dynamic");
    assert_nullary_matches_symbols("profiled");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_exported_function_is_named_by_symbol),
        TEST(test_shared_library_symbols_are_read),
        TEST(test_matching_debug_file_is_read),
        TEST(test_origin_from_next_symbol_is_marked_near),
        TEST(test_stripped_program_has_no_names),
        TEST(test_binding_requires_full_module_name_and_export),
        TEST(test_deleted_executable_keeps_names),
        TEST(test_dwarf_provides_binding_and_line),
        TEST(test_code_without_source_note_is_not_named_by_label),
        TEST(test_cost_centres_are_read_when_stripped),
        TEST(test_info_table_map_is_read_when_stripped),
        TEST(test_info_table_map_is_read_after_runtime_lookup),
        TEST(test_code_address_resolves_to_function),
        TEST(test_blocked_thread_has_runtime_frame_names),
        TEST(test_nullary_constructors_are_detected),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
