/* Text forms and diagrams that depend on constructor layouts, and logical views. */
#include "test/support/ghci.h"
#include "test/support/views.h"

#include "view/frames/identity.h"
#include "view/view.h"

#include <pty.h>
#include <unistd.h>

struct expectation {
    const char *name, *expected;
};

static struct run draw_root(const struct target *target, const char *name, const char *option)
{
    return heapvis("--pid", target->pid, "--root", get_target_root(target, name), option);
}

static const char *save_root(const struct target *target, const char *name, const char *option)
{
    const char *path = get_temp_path("root.hvs");
    get_output(heapvis("snapshot", "--pid", target->pid, "--root", get_target_root(target, name),
                       "-o", path, option));
    return path;
}

/* Each form is checked in the process, and in a partial snapshot with no other source of types. */
static void assert_text_forms(const struct target *target, const char *option,
                              const struct expectation *rows)
{
    for (; rows->name; rows++) {
        const char *expected = format_text("%s = %s\n", rows->name, rows->expected);
        struct run run = draw_root(target, rows->name, option);
        assert_string_equal(get_output(run), expected);
        assert_string_equal(run.err, "");
        run = heapvis(save_root(target, rows->name, option), "--no-types", option);
        assert_string_equal(get_output(run), expected);
    }
}

#define assert_forms(target, option, ...) \
    assert_text_forms(target, option, (const struct expectation[]){__VA_ARGS__, {}})

static void test_fields_have_labels_and_types(void **)
{
    assert_forms(
        target_start("plain/Records"), nullptr,
        {"item", "Item {sku = Text[0,5](\"sku-2\"), price = 3.0, grade = 'A', gift = True}"},
        {"account", "Account {age = 36, position = Point {x = -1, y = 0.5}, token = "
                    "ByteString[0,3](\"abc\"), balance = STRef MutVar#(42), handle = Ptr 0}"},
        {"small", "Small 80 (-2) 1.5"}, {"unlifted", "Unlifted (# 1,2.5 #) (# | 0.25 #)"},
        {"counter", "Counter 7"}, {"proof", "Same"},
        {"labelled", "Labelled $fShowChar {label = 'x'}"});
}

static void test_unboxed_elements_take_their_type_from_a_field(void **)
{
    struct target *target = target_start("plain/Records");
    assert_forms(
        target, nullptr,
        {"arrays",
         "Arrays {doubles = UArray[0,3](17.5,18.25,19.99), flags = UArray[0,3](True,False,True)}"},
        {"histogram", "Histogram {buckets = STUArray[0,2](1,2)}"},
        {"station", "Station {sensors = Series {samples = [Nothing,Just UArray[0,1](0.5)]}}"});
    struct run run = draw_root(target, "untyped", nullptr);
    assert_string_equal(get_output(run), "untyped = UArray[0,3](…)\n");
    assert_contains(run.err, "element type");
}

static void test_vectors_show_only_their_slice(void **)
{
    struct target *target = target_start("plain/Records");
    if (!strstr(target->startup_output, "vectors ")) {
        print_message("this GHC lacks the package vector\n");
        skip();
    }
    assert_forms(target, nullptr,
                 {"vectors", "Vectors {prices = Vector[1,3](17.5,18.25,19.99), stored = "
                             "Vector[0,2](-1,2), boxed = Vector[1,2](2,3), pairs = V_2 1 "
                             "Vector[0,1](1) Vector[0,1]('a'), members = Leaf 5 (L 5 ())}"});
    assert_forms(
        target, nullptr,
        {"samples", "Samples {levels = PrimArray[0,3](-1,2,300), weights = PrimArray[0,1](0.5)}"});
    assert_contains(get_output(draw_root(target, "vectors", "--logical")),
                    "boxed = Vector.fromList [2,3], pairs = V_2 1 (Vector.fromList [1]) "
                    "(Vector.fromList ['a']), members = HashSet.fromList [5]}");
}

static void test_path_can_end_at_an_unpacked_field(void **)
{
    struct target *target = target_start("plain/Records");
    static const struct expectation rows[] = {
        {"item/sku", "Text[0,5](\"sku-2\")"},
        {"item/price", "3.0"},
        {"account/position", "Point {x = -1, y = 0.5}"},
        {"account/position/y", "0.5"},
        {"arrays/flags", "UArray[0,3](True,False,True)"},
    };
    const char *path = get_temp_path("field.hvs");
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        const char *steps = strchr(rows[i].name, '/');
        const char *name = format_text("%.*s", (int)(steps - rows[i].name), rows[i].name);
        const char *root = format_text("x=%s%s", get_startup_value(target, name), steps);
        const char *expected = format_text("x = %s\n", rows[i].expected);
        assert_string_equal(get_output(heapvis("--pid", target->pid, "-r", root)), expected);
        get_output(heapvis("snapshot", "--pid", target->pid, "-r", root, "-o", path));
        assert_string_equal(get_output(heapvis(path)), expected);
    }
}

static void test_unknown_layout_is_reported_once(void **)
{
    struct target *target = target_start("plain/Records");
    struct run run = draw_root(target, "station", "--no-types");
    assert_contains(get_output(run), "station = Station (Series [");

    /* A copy has no interface files beside it. */
    size_t size_bytes;
    const char *executable = read_file(build_program("plain/Records"), &size_bytes);
    const char *copy = write_temp_file("Records", executable, (gssize)size_bytes);
    get_output(run_program(ARGS("chmod", "+x", copy), nullptr));
    target = target_launch(ARGS(copy));
    run = heapvis("--pid", target->pid, "-r", get_target_root(target, "counter"), "-r",
                  get_target_root(target, "labelled"));
    assert_string_equal(get_output(run),
                        "counter = Counter[7]\nlabelled = Labelled $fShowChar 'x'\n");
    assert_int_equal(count_occurrences(run.err, "\n"), 1);
    assert_contains(run.err, "--types");
    assert_string_equal(draw_root(target, "counter", "--raw").err, "");
    run = heapvis(save_root(target, "counter", nullptr));
    assert_string_equal(get_output(run), "counter = Counter[?]\n");
}

static void test_logical_view_shows_contents(void **)
{
    struct target *target = target_start("plain/Records");
    assert_forms(
        target, "--logical", {"map", "Map.fromList [(1,\"1\"),(2,\"2\")]"},
        {"item", "Item {sku = \"sku-2\", price = 3.0, grade = 'A', gift = True}"},
        {"nested", "Just (IntMap.fromList [(-1,Set.fromList ['a','b']),(2,Set.fromList [])])"},
        {"sequence", "Seq.fromList [1,2,3]"}, {"array", "listArray ('a','b') [1,2]"},
        {"mutable", "MVar MVar#(Map.fromList [(1,\"1\"),(2,\"2\")])"});
    assert_contains(get_output(draw_root(target, "lazymap", "--logical")), "[('k',t0");
    assert_contains(get_output(draw_root(target, "stream", "--logical")), "= \"foo\" <> t0");

    struct run run = heapvis("--pid", target->pid, "-r", get_target_root(target, "large"),
                             "--logical", "--max-nodes=3");
    assert_string_equal(get_output(run), "large = Map.fromList [(1,Just 1),(2,Just 2),(3,…),…]\n");
    assert_contains(run.err, "--max-nodes");
}

static void test_ghci_has_typed_and_logical_forms(void **)
{
    struct target *ghci = ghci_start();
    ghci_evaluate(ghci, ":set -XMagicHash\nimport GHC.Exts\nimport qualified Data.Set as Set\n"
                        "data T = T Int#\nlet t = T 5#; s = Set.singleton 'a'\nt `seq` s");
    assert_string_equal(ghci_evaluate(ghci, ":printHeap t"), "t = T 5");
    assert_string_equal(ghci_evaluate(ghci, ":view s"), "s = Bin 1 'a' Tip Tip");
    assert_string_equal(ghci_evaluate(ghci, ":setLogical"), "s = Set.fromList ['a']");
    assert_string_equal(ghci_evaluate(ghci, ":setLogical off"), "s = Bin 1 'a' Tip Tip");
    assert_contains(ghci_evaluate(ghci, ":setLogical 1"), "takes on or off");
}

/* Each row of the first closure's box as "label:cell|cell", with * for a pointer. */
static const char *format_rows(const struct hv_view *view)
{
    const struct hv_diagram *diagram = hv_view_diagram(view);
    const struct hv_box *box = hv_diagram_get_box(diagram, 1);
    GString *out = g_string_new(nullptr);
    for (uint32_t i = 0, row = 0; i < box->cell_count; i++) {
        const struct hv_cell *cell = hv_diagram_get_cell(diagram, box, i);
        g_string_append(out, cell->row != row ? " " : i ? "|" : "");
        if (cell->label)
            g_string_append_printf(out, "%s:", cell->label);
        g_string_append(out, cell->text ? cell->text : "*");
        row = cell->row;
    }
    return add_cleanup(g_free, g_string_free(out, false));
}

static void test_records_and_maps_are_boxes_with_rows(void **)
{
    struct target *target = target_start("plain/Records");
    struct hv_heap *heap = open_heap(target, 0);
    struct hv_view *view = open_view(
        heap, (struct hv_view_options){.roots = ARGS(get_target_root(target, "account"))});
    assert_int_equal(hv_diagram_get_box(hv_view_diagram(view), 1)->layout, HV_BOX_LAYOUT_RECORD);
    assert_string_equal(format_rows(view), "Account age:36 position.x:-1 position.y:0.5 "
                                           "token:ByteString[0,3](\"abc\") balance:* handle:Ptr 0");

    view =
        open_view(heap, (struct hv_view_options){.roots = ARGS(get_target_root(target, "wide"))});
    assert_string_equal(format_rows(view), "Wide 1:1 2:2 3:3 4:4 5:5 6:6 7:7 8:8 9:9 10:10 11:-11");

    view = open_view(heap, (struct hv_view_options){.roots = ARGS(get_target_root(target, "index")),
                                                    .logical = true});
    assert_string_equal(format_rows(view), "Map \"foo\"|*");
    assert_string_equal(hv_view_text(view), "index = Map.fromList [(\"foo\",Just \"foo\")]\n");

    view = open_view(heap, (struct hv_view_options){.roots = ARGS(get_target_root(target, "map")),
                                                    .logical = true});
    assert_int_equal(hv_diagram_get_box(hv_view_diagram(view), 1)->layout, HV_BOX_LAYOUT_TABLE);
    assert_string_equal(format_rows(view), "Map 1|\"1\" 2|\"2\"");

    view = open_view(heap, (struct hv_view_options){.roots = ARGS(get_target_root(target, "large")),
                                                    .logical = true});
    assert_true(g_str_has_suffix(format_rows(view), " 11|* 12|* …"));
    assert_string_equal(hv_view_diagram(view)->caption, "Left out: 988 elements");
}

static void test_frames_compare_elements_but_not_padding(void **)
{
    struct target *target = target_start("plain/Records");
    struct hv_heap *heap = open_heap(target, 0);
    struct hv_view_options options =
        HV_OPTIONS(hv_view_options, .roots = ARGS(get_target_root(target, "small"),
                                                  get_target_root(target, "histogram")));
    struct hv_view_diff_options diff_options = {
        add_cleanup((GDestroyNotify)hv_identities_free, hv_identities_new())};
    static const struct {
        const char *request;
        unsigned changed_count;
    } steps[] = {{"collect"}, {"collect", 0}, {"write", 1}};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        target_request(target, steps[i].request);
        struct hv_view *view;
        assert_ok(hv_view_open_next(heap, &options, &diff_options, &view));
        diff_options.previous = add_cleanup((GDestroyNotify)hv_view_close, view);
        unsigned changed_count = 0;
        HV_EACH (struct hv_box, box, hv_view_diagram(view)->boxes)
            changed_count += box->changed;
        if (i)
            assert_int_equal(changed_count, steps[i].changed_count);
    }
}

static const char *write_to_terminal(const struct hv_view *view, unsigned short column_count)
{
    int master, slave;
    struct termios attributes = {};
    cfmakeraw(&attributes);
    struct winsize size = {.ws_row = 24, .ws_col = column_count};
    assert_int_equal(openpty(&master, &slave, nullptr, &attributes, &size), 0);
    FILE *out = fdopen(slave, "w");
    hv_view_write_text(view, out);
    fclose(out);
    GString *text = g_string_new(nullptr);
    char buffer[1024];
    for (ssize_t count; (count = read(master, buffer, sizeof buffer)) > 0;)
        g_string_append_len(text, buffer, count);
    close(master);
    return add_cleanup(g_free, g_string_free(text, false));
}

static void test_terminal_gets_indented_lines(void **)
{
    struct target *target = target_start("plain/Records");
    struct hv_view *view =
        open_view(open_heap(target, 0), (struct hv_view_options){
                                            .roots = ARGS(get_target_root(target, "account"),
                                                          get_target_root(target, "small"),
                                                          get_target_root(target, "large")),
                                            .max_nodes = 9,
                                            .logical = true,
                                        });
    assert_string_equal(write_to_terminal(view, 200), hv_view_text(view));
    assert_string_equal(write_to_terminal(view, 40), "account = Account {\n"
                                                     "  age = 36,\n"
                                                     "  position = Point {x = -1, y = 0.5},\n"
                                                     "  token = \"abc\",\n"
                                                     "  balance = STRef MutVar#(42),\n"
                                                     "  handle = Ptr 0}\n"
                                                     "small = Small 80 (-2) 1.5\n"
                                                     "large = Map.fromList\n"
                                                     "  [(1,Just 1),(2,Just 2),(3,Just 3),\n"
                                                     "    (4,Just 4),(5,Just 5),(6,…),(7,…),\n"
                                                     "    (8,…),(9,…),…]\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_fields_have_labels_and_types),
        TEST(test_unboxed_elements_take_their_type_from_a_field),
        TEST(test_vectors_show_only_their_slice),
        TEST(test_path_can_end_at_an_unpacked_field),
        TEST(test_unknown_layout_is_reported_once),
        TEST(test_logical_view_shows_contents),
        TEST(test_ghci_has_typed_and_logical_forms),
        TEST(test_records_and_maps_are_boxes_with_rows),
        TEST(test_frames_compare_elements_but_not_padding),
        TEST(test_terminal_gets_indented_lines),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
