/* Diagrams of real values: elisions, arrays, references, captions and series of frames. */
#include "test/support/views.h"

#include "view/frames/identity.h"
#include "view/view.h"

struct expectation {
    const char *name, *expected;
};

/* Each box as "cell|cell", with * for a pointer, and a space between boxes. */
static const char *format_boxes(const struct hv_view *view)
{
    const struct hv_diagram *diagram = hv_view_diagram(view);
    GString *out = g_string_new(nullptr);
    HV_EACH (struct hv_box, box, diagram->boxes)
        for (uint32_t i = 0; i < box->cell_count; i++) {
            struct hv_cell cell =
                g_array_index(diagram->cells, struct hv_cell, box->first_cell + i);
            g_string_append_printf(out, "%s%s", i ? "|" : " ", cell.text ? cell.text : "*");
        }
    return add_cleanup(g_free, g_string_free(out, false));
}

static const char *draw_root(const struct target *target, const char *name, size_t max_nodes)
{
    return format_boxes(
        open_view(open_heap(target, 0), (struct hv_view_options){
                                            .roots = ARGS(get_target_root(target, name)),
                                            .max_nodes = max_nodes,
                                        }));
}

static void test_long_lists_are_elided_between_their_ends(void **)
{
    struct target *target = target_start("plain/Forms");
    const char *first = ":|1|* :|2|* :|3|* :|4|* :|5|* :|6|*";
    assert_string_equal(draw_root(target, "thousand", 0),
                        format_text(" thousand %s 993 more cells :|1000|[]", first));
    assert_string_equal(draw_root(target, "endless", 0),
                        format_text(" endless %s at least 9,994 more cells", first));
    assert_string_equal(draw_root(target, "ring", 0),
                        format_text(" ring %s 993 more cells :|1000|*", first));
    assert_contains(draw_root(target, "thousand", 100), " :|97|* 902 more cells :|1000|[]");
    assert_int_equal(count_occurrences(draw_root(target, "thousand", 1000), " :|"), 1000);
    assert_contains(draw_root(target, "chain", 0), " 493 more thunks ");
    assert_contains(draw_root(target, "tenthousand", 0), " 9,993 more cells :|10000|[]");
    assert_contains(draw_root(target, "channel", 0), " more closures ChItem|200|*");
    assert_contains(draw_root(target, "manychunks", 0),
                    " 393 more closures Chunk[0,8]|\"chunk400\"|Empty");
    const char *joined = draw_root(target, "joined", 0);
    assert_contains(joined, " 393 more cells ");
    assert_contains(joined, " 294 more cells ");
    assert_contains(joined, " b0|:|1|* 498 more cells :|500|[]");
}

static void test_strings_slices_and_references_are_compact(void **)
{
    struct target *target = target_start("plain/Forms");
    assert_contains(draw_root(target, "constructors", 0), " (,)|1|\"fo\"");
    assert_string_equal(draw_root(target, "suffixes", 0),
                        " suffixes (,)|*|* \"ab\" ++|* b0|\"cd\"");
    assert_int_equal(count_occurrences(draw_root(target, "longstring", 0), " "), 2);
    assert_contains(draw_root(target, "slices", 0),
                    " b0|ByteArray#[22] ByteString[6,6]|\"world,\"|*");
    assert_int_equal(count_occurrences(draw_root(target, "fan", 201), " :|b0|"), 199);
}

static void test_array_budget_goes_to_visible_elements(void **)
{
    const char *boxes = draw_root(target_start("plain/Forms"), "records", 0);
    assert_int_equal(count_occurrences(boxes, "…"), 1);
    assert_contains(boxes, " Just|12");
}

static void test_caption_lists_omissions(void **)
{
    struct target *target = target_start("plain/Forms");
    struct hv_heap *heap = open_heap(target, 0);
    static const struct expectation rows[] = {
        {"tree", "none"},
        {"thousand", "Left out: 993 folded closures"},
        {"endless", "Left out: at least 9,994 folded closures"},
        {"records", "Left out: 188 elements"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        struct hv_view_options options = {.roots = ARGS(get_target_root(target, rows[i].name))};
        const char *caption = hv_view_diagram(open_view(heap, options))->caption;
        assert_string_equal(caption ? caption : "none", rows[i].expected);
    }
    struct hv_view_options shallow = {.roots = ARGS(get_target_root(target, "tree")), .depth = 1};
    assert_contains(hv_view_diagram(open_view(heap, shallow))->caption, "past depth 1");
}

static unsigned count_shared_boxes(const struct hv_view *view)
{
    unsigned shared_count = 0;
    HV_EACH (struct hv_box, box, hv_view_diagram(view)->boxes)
        shared_count += box->kind == HV_BOX_SHARED;
    return shared_count;
}

static void test_only_heap_pointers_make_a_box_shared(void **)
{
    struct target *target = target_start("plain/Forms");
    struct hv_heap *heap = open_heap(target, 0);
    const char *list = get_target_root(target, "thousand");
    const char *alias = format_text("alias=%s", get_startup_value(target, "thousand"));
    struct hv_view *view = open_view(heap, (struct hv_view_options){.roots = ARGS(list, alias)});
    assert_int_equal(count_shared_boxes(view), 0);
    assert_contains(hv_view_text(view), "\nalias = thousand\n");

    /* The third box is the second cell of the list. */
    view = open_view(heap, (struct hv_view_options){.roots = ARGS(list)});
    const char *rest =
        format_text("rest=%s", hv_diagram_get_box(hv_view_diagram(view), 2)->address);
    view = open_view(heap, (struct hv_view_options){.roots = ARGS(list, rest)});
    assert_int_equal(count_shared_boxes(view), 0);
    assert_contains(hv_view_text(view), "thousand = 1:rest\nrest = 2:3:");

    view = open_view(heap,
                     (struct hv_view_options){.roots = ARGS(get_target_root(target, "suffixes"))});
    assert_int_equal(count_shared_boxes(view), 1);
}

static const char *draw_several_roots(const struct target *target, const char *format)
{
    /* JSON contains the numeric address in a Ptr. */
    const char *last = g_str_equal(format, "json") ? "tree" : "pointer";
    return get_output(
        heapvis("--pid", target->pid, "--sizes", "--format", format, "-r",
                get_target_root(target, "map"), "-r", get_target_root(target, "slices"), "-r",
                get_target_root(target, "markup"), "-r", get_target_root(target, "gate"), "-r",
                get_target_root(target, "joined"), "-r", get_target_root(target, last)));
}

static void test_output_is_independent_of_addresses(void **)
{
    struct target *one = target_start("plain/Forms");
    struct target *other = target_start("plain/Forms", "+RTS", "-A64k", "-G3");
    target_request(other, "collect");
    for (const char *const *format = ARGS("txt", "dot", "svg", "json"); *format; format++) {
        const char *file = draw_several_roots(one, *format);
        assert_string_equal(file, draw_several_roots(other, *format));
        assert_not_contains(file, "\x1b");
        assert_null(g_utf8_strchr(file, -1, 0x202e)); /* RIGHT-TO-LEFT OVERRIDE */
    }
}

static const char *save_snapshot(const struct target *target, const char *name)
{
    const char *path = get_temp_path("root.hvs");
    get_output(heapvis("snapshot", "--max-nodes=150", "--pid", target->pid, "-r",
                       get_target_root(target, name), "-o", path));
    return path;
}

static void test_read_set_reproduces_the_diagram(void **)
{
    struct target *target = target_start("plain/Forms");
    const char *const *names =
        ARGS("big", "lists", "pointer", "dictionary", "slices", "literal", "unicode", "manychunks",
             "longarray", "weak", "foreign", "channel", "gate", "flag", "running", "suspended",
             "fan", "endless", "tenthousand", "records", "joined", "ring", "chain");
    for (; *names; names++)
        assert_string_equal(
            get_output(heapvis(save_snapshot(target, *names), "--max-nodes=150", "--format=json")),
            get_output(heapvis("--pid", target->pid, "-r", get_target_root(target, *names),
                               "--max-nodes=150", "--format=json")));
}

static void test_counted_only_nodes_are_not_saved(void **)
{
    struct target *target = target_start("plain/Forms");
    struct run run = heapvis(save_snapshot(target, "manychunks"), "--max-nodes=1000");
    assert_contains(get_output(run), "(\"chunk150\",…)");
    assert_contains(run.err, "holds only what was shown");
    run = heapvis(save_snapshot(target, "longarray"), "--max-nodes=1000");
    assert_int_equal(count_occurrences(get_output(run), "42,"), HV_DEFAULT_MAX_NODES);
    assert_contains(run.out, "42,…)");
}

static const struct hv_box *get_box(const struct hv_view *view, guint index)
{
    return &g_array_index(hv_view_diagram(view)->boxes, struct hv_box, index);
}

static struct hv_view *open_next_frame(struct hv_heap *heap, const char *const *roots,
                                       struct hv_view_diff_options diff_options)
{
    struct hv_view *view;
    assert_ok(hv_view_open_next(heap, &HV_OPTIONS(hv_view_options, .roots = roots), &diff_options,
                                &view));
    return add_cleanup((GDestroyNotify)hv_view_close, view);
}

static struct hv_identities *start_series(void)
{
    return add_cleanup((GDestroyNotify)hv_identities_free, hv_identities_new());
}

static void test_address_identifies_a_closure_until_a_collection(void **)
{
    struct target *target = target_start("plain/Forms", "+RTS", "-A64m");
    struct hv_heap *heap = open_heap(target, 0);
    const char *const *roots =
        ARGS(get_target_root(target, "thunk"), get_target_root(target, "unfinished"));
    struct hv_identities *series = start_series();
    target_request(target, "collect");
    struct hv_view *first = open_next_frame(heap, roots, (struct hv_view_diff_options){series});
    assert_int_equal(hv_view_get_thunks(first)->len, 2);

    target_request(target, "force");
    struct hv_view *forced =
        open_next_frame(heap, roots, (struct hv_view_diff_options){series, first});
    assert_string_equal(hv_view_text(forced), "thunk = 3000\nunfinished = 1:(-2):t1(1000)\n");
    assert_int_equal(get_box(forced, 2)->identity, get_box(first, 2)->identity);
    assert_true(get_box(forced, 2)->changed);
    assert_false(get_box(forced, 3)->changed);

    /* Nothing proves that this thunk was t1, so it gets a new name. */
    target_request(target, "collect");
    struct hv_view *moved =
        open_next_frame(heap, roots, (struct hv_view_diff_options){series, forced});
    assert_string_equal(hv_view_text(moved), "thunk = 3000\nunfinished = 1:(-2):t2(1000)\n");
    for (guint index = 0; index < hv_view_diagram(moved)->boxes->len; index++) {
        assert_int_equal(get_box(moved, index)->identity, get_box(forced, index)->identity);
        assert_false(get_box(moved, index)->changed);
    }
}

static void test_boxes_collapse_and_elisions_expand(void **)
{
    struct target *target = target_start("plain/Forms");
    struct hv_heap *heap = open_heap(target, 0);
    const char *const *roots = ARGS(get_target_root(target, "thousand"));
    struct hv_identities *series = start_series();
    struct hv_view *view = open_next_frame(heap, roots, (struct hv_view_diff_options){series});
    view = open_next_frame(
        heap, roots,
        (struct hv_view_diff_options){series, view, .expand = get_box(view, 7)->identity});
    const char *expanded = format_boxes(view);
    assert_contains(expanded, " :|29|* 970 more cells ");
    view = open_next_frame(
        heap, roots,
        (struct hv_view_diff_options){series, view, .collapse = get_box(view, 2)->identity});
    assert_string_equal(format_boxes(view), " thousand :|1|* :|…|…");
    view = open_next_frame(
        heap, roots,
        (struct hv_view_diff_options){series, view, .expand = get_box(view, 2)->identity});
    assert_string_equal(format_boxes(view), expanded);
    HV_EACH (struct hv_box, box, hv_view_diagram(view)->boxes)
        assert_false(box->changed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_long_lists_are_elided_between_their_ends),
        TEST(test_strings_slices_and_references_are_compact),
        TEST(test_array_budget_goes_to_visible_elements),
        TEST(test_caption_lists_omissions),
        TEST(test_only_heap_pointers_make_a_box_shared),
        TEST(test_output_is_independent_of_addresses),
        TEST(test_read_set_reproduces_the_diagram),
        TEST(test_counted_only_nodes_are_not_saved),
        TEST(test_address_identifies_a_closure_until_a_collection),
        TEST(test_boxes_collapse_and_elisions_expand),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
