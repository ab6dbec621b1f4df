/* Each format of a diagram, as other programs read it: dot, xmllint, poppler and libpng. */
#include "base/limits.h"
#include "render/canvas/svg_ids.h"
#include "test/support/browser.h"
#include "test/support/diagrams.h"
#include "test/support/support.h"

#include <math.h>
#include <png.h>

static const char SPECIAL_TEXT[] = "<b>&amp; \"q\" | {a} \\N \\\\ ]]> --> </desc> \x1b[31m (%s)";
static const char PRINTABLE_SPECIAL_TEXT[] =
    "<b>&amp; \"q\" | {a} \\N \\\\ ]]> --> </desc> \\27[31m (%s)";

static struct hv_error *try_save(const struct hv_diagram *diagram, struct hv_style style,
                                 const char *path)
{
    enum hv_format format = HV_FORMAT_TEXT;
    assert_ok(hv_format_from_path(path, &format));
    style.size = sizeof style;
    return hv_diagram_save(diagram, &style, format, path);
}

static const char *save_diagram(const struct hv_diagram *diagram, struct hv_style style,
                                const char *name)
{
    const char *path = get_temp_path(name);
    assert_ok(try_save(diagram, style, path));
    return path;
}

#define SAVE(diagram, name, ...) \
    save_diagram(diagram, (struct hv_style){.size = 0, __VA_ARGS__}, name)

static const char *run_tool(const char *const *argv)
{
    struct run run = run_program(argv, nullptr);
    assert_string_equal(run.err, "");
    return get_output(run);
}

static const char *get_element_text(const char *path, const char *element)
{
    return run_tool(
        ARGS("xmllint", "--xpath", format_text("string(//*[local-name()='%s'])", element), path));
}

static png_image read_png_header(const char *path)
{
    png_image image = {.version = PNG_IMAGE_VERSION};
    assert_true(png_image_begin_read_from_file(&image, path));
    png_image_free(&image);
    return image;
}

static struct hv_diagram *make_special_text_diagram(void)
{
    struct hv_diagram *diagram = make_empty_diagram();
    hv_diagram_add_box(diagram,
                       (struct hv_box){HV_BOX_DATA, .name = SPECIAL_TEXT, .source = SPECIAL_TEXT});
    hv_diagram_add_cell(diagram,
                        (struct hv_cell){HV_CELL_HEAD, SPECIAL_TEXT, SPECIAL_TEXT, SPECIAL_TEXT});
    hv_diagram_add_cell(diagram, (struct hv_cell){HV_CELL_VALUE, "]"});
    hv_diagram_add_cell(diagram, (struct hv_cell){HV_CELL_VALUE, "a\n\nb\xff"});
    hv_diagram_add_edge(diagram, (struct hv_diagram_edge){0, 0, HV_NO_CELL, SPECIAL_TEXT});
    diagram->text = diagram->caption = hv_diagram_copy_string(diagram, SPECIAL_TEXT);
    return diagram;
}

static void test_output_is_deterministic_and_has_no_date(void **)
{
    g_auto(GStrv) formats = g_strsplit(HV_FORMAT_NAMES, "|", -1);
    for (char **format = formats; *format; format++) {
        size_t size = 0, second_size = 0;
        const char *name = format_text("heap.%s", *format);
        const char *first = read_file(SAVE(make_sample_diagram(), name, .legend = true), &size);
        const char *second =
            read_file(SAVE(make_sample_diagram(), name, .legend = true), &second_size);
        assert_int_equal(size, second_size);
        assert_memory_equal(first, second, size);
        assert_null(memmem(first, size, "CreationDate", strlen("CreationDate")));
    }
}

static void test_svg_title_and_description_are_escaped(void **)
{
    const char *path = SAVE(make_special_text_diagram(), "heap.svg");
    assert_contains(get_element_text(path, "title"), PRINTABLE_SPECIAL_TEXT);
    assert_contains(get_element_text(path, "desc"), PRINTABLE_SPECIAL_TEXT);
}

static const char *draw_box(const char *label)
{
    struct hv_diagram *diagram = make_empty_diagram();
    add_diagram_box(diagram, HV_BOX_DATA, label);
    return read_file(SAVE(diagram, "box.svg"), nullptr);
}

static const char *draw_flame_graph(const char *stacks)
{
    return get_output(heapvis("flame", write_temp_file("stacks.folded", stacks, -1), "-o", "-"));
}

static void test_inlined_svgs_resolve_their_own_ids(void **)
{
    const char *page =
        format_text("<!DOCTYPE html>%s%s%s%s", draw_box("Left False"), draw_box("Just True"),
                    draw_flame_graph("main;parse 3\n"), draw_flame_graph("main;check 3\n"));
    browser_open(format_text("file://%s", write_temp_file("inlined.html", page, -1)));
    assert_string_equal(
        browser_evaluate("$$('svg').filter(svg => svg.querySelector('use')).length"), "4");
    assert_string_equal(
        browser_evaluate("$$('use').filter(use => $(use.href.baseVal)?.ownerSVGElement !== "
                         "use.ownerSVGElement).length"),
        "0");
    assert_string_equal(
        browser_evaluate("$$('[id]').filter(one => $('#' + one.id) !== one).length"), "0");
}

static void test_svg_ids_are_independent_of_cairo_numbering(void **)
{
    g_autoptr(GString) first = g_string_new("<g id=\"clip1\"/><g clip-path=\"url(#clip1)\"/>");
    g_autoptr(GString) second = g_string_new("<g id=\"clip7\"/><g clip-path=\"url(#clip7)\"/>");
    hv_svg_rename_ids(first);
    hv_svg_rename_ids(second);
    assert_string_equal(first->str, second->str);
    assert_true(g_regex_match_simple("^<g id=\"(h[0-9a-f]+-0)\"/><g clip-path=\"url\\(#\\1\\)\"/>$",
                                     first->str, 0, 0));
}

static void test_svg_text_that_resembles_id_is_unchanged(void **)
{
    struct hv_diagram *diagram = make_sample_diagram();
    diagram->text = "url(#a) id=\"b\" href=\"#c\"";
    assert_contains(get_element_text(SAVE(diagram, "heap.svg"), "desc"), diagram->text);
}

static void test_pdf_text_is_extractable(void **)
{
    assert_contains(
        run_tool(ARGS("pdftotext", "-raw", SAVE(make_special_text_diagram(), "heap.pdf"), "-")),
        PRINTABLE_SPECIAL_TEXT);
}

static void test_json_contains_nodes_edges_text_and_caption(void **)
{
    const char *path = SAVE(make_sample_diagram(), "heap.json");
    const char *query = "[(.nodes, .edges | length), .nodes[6].label, .nodes[6].cells[5].target,"
                        " .edges[0], .caption]";
    assert_string_equal(run_tool(ARGS("jq", "-c", query, path)),
                        "[15,16,\"Entry \\\"ada\\\" • • • b9\",9,{\"from\":0,\"to\":1,\"cell\":2},"
                        "\"3 closures are omitted\"]\n");
    assert_contains(
        run_tool(ARGS("jq", "-r", ".text", SAVE(make_special_text_diagram(), "heap.json"))),
        PRINTABLE_SPECIAL_TEXT);
}

static void test_dot_escapes_special_text(void **)
{
    const char *drawn = get_temp_path("drawn.svg");
    run_tool(ARGS("dot", "-Tsvg", "-o", drawn, SAVE(make_special_text_diagram(), "heap.dot")));
    assert_contains(get_element_text(drawn, "text"), PRINTABLE_SPECIAL_TEXT);
    const char *all =
        run_tool(ARGS("xmllint", "--xpath", "//*[local-name()='text']/text()", drawn));
    assert_contains(all, "\n]\n");
    assert_int_equal(
        g_strv_length(add_cleanup((GDestroyNotify)g_strfreev, g_strsplit(all, "\\N \\\\ ", -1))),
        5);
}

static void test_dot_has_all_nodes_and_edges_and_no_warning(void **)
{
    for (uint32_t seed = 0; seed < 12; seed++) {
        struct hv_diagram *diagram =
            seed < 2 ? make_sample_diagram() : make_random_diagram(seed, seed);
        const char *path = SAVE(diagram, "heap.dot", .direction = HV_TOP_TO_BOTTOM + seed % 2,
                                .theme = seed % 3, .sizes = true);
        run_tool(ARGS("dot", "-Tsvg", path));
        assert_contains(run_tool(ARGS("gc", "-n", "-e", path)),
                        format_text(" %7u %7u ", diagram->boxes->len, diagram->edges->len));
    }
}

static void test_json_contains_layouts_labels_and_rows(void **)
{
    const char *query = "[.nodes[0, 1, 4].layout, .nodes[0].cells[3], .nodes[4].cells[1].row,"
                        " [.nodes[1].cells[].row], .nodes[2].label]";
    assert_string_equal(
        run_tool(ARGS("jq", "-c", query, SAVE(make_record_diagram(), "heap.json"))),
        "[\"record\",\"table\",null,{\"kind\":\"value\",\"text\":\"IORef\",\"label\":\"owner\","
        "\"row\":3},null,"
        "[0,1,1,2,2,3,3,4],\"Item sku = \\\"a-1\\\", price = 3.0, shop = •, maker = b4\"]\n");
}

static void test_field_labels_are_escaped_in_every_format(void **)
{
    struct hv_diagram *diagram = make_empty_diagram();
    add_diagram_record(diagram, "Record");
    hv_diagram_add_cell(diagram,
                        (struct hv_cell){HV_CELL_VALUE, "1", .label = SPECIAL_TEXT, .row = 1});
    const char *drawn = get_temp_path("drawn.svg");
    run_tool(ARGS("dot", "-Tsvg", "-o", drawn, SAVE(diagram, "heap.dot")));
    assert_contains(get_element_text(drawn, "svg"), PRINTABLE_SPECIAL_TEXT);
    assert_contains(run_tool(ARGS("pdftotext", "-raw", SAVE(diagram, "heap.pdf"), "-")),
                    PRINTABLE_SPECIAL_TEXT);
    assert_contains(
        run_tool(ARGS("jq", "-r", ".nodes[0].cells[1].label", SAVE(diagram, "heap.json"))),
        PRINTABLE_SPECIAL_TEXT);
    browser_open(format_text("file://%s", SAVE(diagram, "heap.html")));
    assert_contains(browser_evaluate("$('#scene').textContent"), PRINTABLE_SPECIAL_TEXT);
}

static void test_page_highlights_edge_of_hovered_row(void **)
{
    browser_open(format_text("file://%s", SAVE(make_record_diagram(), "heap.html")));
    browser_evaluate("$$('text').forEach(text => text.classList.add(`text-${text.textContent}`))");
    browser_hover(".text-stock");
    browser_wait_for_value("$$('.node.highlighted').map(node => node.dataset.name)", "b0,b1");
    browser_save_screenshot("record-row");
    browser_hover(".text-owner");
    browser_wait_for_value("$$('.node.highlighted').map(node => node.dataset.name)", "b0,b4");
    browser_hover(".text-Shop");
    browser_wait_for_value("$$('.edge.highlighted').length", "6");
}

/* Returns the alpha of the top left pixel, and the lowest red of any pixel that is not opaque. */
static void read_png_transparency(const char *path, uint8_t *corner_alpha, uint8_t *min_red)
{
    png_image image = {.version = PNG_IMAGE_VERSION};
    assert_true(png_image_begin_read_from_file(&image, path));
    image.format = PNG_FORMAT_RGBA;
    size_t size_bytes = 4 * (size_t)image.width * image.height;
    g_autofree uint8_t *pixels = g_malloc(size_bytes);
    assert_true(png_image_finish_read(&image, nullptr, pixels, 0, nullptr));
    *corner_alpha = pixels[3];
    *min_red = UINT8_MAX;
    for (size_t i = 0; i < size_bytes; i += 4)
        if (pixels[i + 3] > 32 && pixels[i + 3] < UINT8_MAX)
            *min_red = MIN(*min_red, pixels[i]);
}

static void test_transparent_png_has_no_dark_fringe(void **)
{
    struct hv_diagram *diagram = make_empty_diagram();
    add_diagram_box(diagram, HV_BOX_ROOT, "xs");
    uint8_t corner_alpha, min_red;
    read_png_transparency(
        SAVE(diagram, "clear.png", .theme = HV_THEME_DARK, .background = HV_BACKGROUND_NONE),
        &corner_alpha, &min_red);
    assert_int_equal(corner_alpha, 0);
    assert_in_range(min_red, 0xe0, 0xf0); /* The text is #e8edf4. */
}

static void test_pdf_has_caption_font_and_cjk_text(void **)
{
    struct hv_diagram *diagram = make_empty_diagram();
    add_diagram_box(diagram, HV_BOX_DATA, "Name 日本語 한국어");
    const char *path = SAVE(diagram, "cjk.pdf", .caption = "<Figure>", .font = "DejaVu Serif");
    const char *text = run_tool(ARGS("pdftotext", path, "-"));
    for (const char *const *word = ARGS("日本語", "한국어", "<Figure>"); *word; word++)
        assert_contains(text, *word);
    assert_contains(run_tool(ARGS("pdffonts", path)), "DejaVuSerif");

    HV_AUTO(hv_error) error = try_save(diagram, (struct hv_style){.font = "No Such Font"}, path);
    assert_contains(hv_error_message(error), "is not installed");
}

static void test_svg_text_is_searchable_over_its_glyphs(void **)
{
    struct hv_diagram *diagram = make_empty_diagram();
    add_diagram_box(diagram, HV_BOX_DATA, "WWWWWWWWWWWWWWWWWWWW");
    const char *svg = read_file(SAVE(diagram, "text.svg", .width = 110), nullptr);
    browser_open(format_text("file://%s", write_temp_file("text.html", strstr(svg, "<svg"), -1)));
    assert_string_equal(browser_evaluate("window.find('WWW') && getSelection().toString()"), "WWW");
    assert_string_equal(browser_evaluate("Math.abs($('text').getBoundingClientRect().right - "
                                         "$$('use').at(-1).getBoundingClientRect().right) < 2"),
                        "true");
}

static void test_addresses_are_omitted_by_default(void **)
{
    for (const char *const *name = ARGS("a.dot", "a.json", "a.html"); *name; name++) {
        assert_not_contains(read_file(SAVE(make_sample_diagram(), *name), nullptr), "0x4200");
        assert_contains(read_file(SAVE(make_sample_diagram(), *name, .addresses = true), nullptr),
                        "0x4200");
    }
}

static void test_scale_multiplies_png_size(void **)
{
    png_image plain = read_png_header(SAVE(make_sample_diagram(), "plain.png"));
    png_image large = read_png_header(SAVE(make_sample_diagram(), "large.png", .scale = 3));
    assert_int_equal(large.width, 3 * plain.width);
    assert_int_equal(large.height, 3 * plain.height);
}

static struct hv_diagram *make_list_diagram(int cell_count)
{
    struct hv_diagram *diagram = make_empty_diagram();
    for (int i = 1; i <= cell_count; i++)
        add_diagram_box(diagram, HV_BOX_DATA, i < cell_count ? format_text(": 1 @%d", i) : "[]");
    return diagram;
}

static void assert_fails(struct hv_error *failure, enum hv_code code, const char *advice)
{
    HV_AUTO(hv_error) error = failure;
    assert_int_equal(hv_error_code(error), code);
    assert_contains(hv_error_message(error), advice);
}

static void test_long_png_is_scaled_down_or_rejected(void **)
{
    const char *path = SAVE(make_list_diagram(700), "list.png");
    assert_in_range(read_png_header(path).height, 32000, HV_MAX_PNG_SIDE);
    assert_fails(try_save(make_list_diagram(1400), (struct hv_style){}, path), HV_LIMIT,
                 "write SVG or PDF");
    assert_in_range(read_png_header(path).height, 32000, HV_MAX_PNG_SIDE);
}

static void test_long_pdf_and_ps_are_scaled_to_max_page_size(void **)
{
    struct hv_diagram *list = make_list_diagram(700);
    const char *pdf = SAVE(list, "list.pdf");
    assert_contains(run_tool(ARGS("pdfinfo", pdf)), " x 14400 pts");
    assert_contains(run_tool(ARGS("pdftotext", pdf, "-")), "[]"); /* The last box is on the page. */
    assert_true(g_regex_match_simple("%%BoundingBox: 0 0 [0-9]+ 14400\n",
                                     read_file(SAVE(list, "list.ps"), nullptr), 0, 0));
    assert_fails(try_save(list, (struct hv_style){.scale = 1}, pdf), HV_LIMIT, "omit --scale");
}

static void test_small_pdf_has_min_page_size(void **)
{
    assert_contains(
        run_tool(ARGS("pdfinfo", SAVE(make_list_diagram(1), "small.pdf", .scale = 0.001))),
        " 3 x 3 pts");
}

static void test_long_png_resolution_fits_max_page_size(void **)
{
    size_t size = 0;
    const char *path = SAVE(make_list_diagram(400), "list.png");
    const char *bytes = read_file(path, &size);
    const uint8_t *chunk = memmem(bytes, size, "pHYs", 4);
    assert_non_null(chunk);
    double pixels_per_point = png_get_uint_32(chunk + 8) * 0.0254 / 72;
    assert_true(read_png_header(path).height > 16384);
    assert_in_range((int)(read_png_header(path).height / pixels_per_point), 14000, 14400);
}

static void test_png_write_failure_is_reported(void **)
{
    FILE *read_only = fopen(write_temp_file("read-only.png", "", 0), "r");
    struct hv_error *error =
        hv_diagram_write(make_sample_diagram(), nullptr, HV_FORMAT_PNG, read_only);
    fclose(read_only);
    assert_fails(error, HV_SYSTEM, "cannot write the PNG");
}

static void test_too_many_boxes_fail_before_layout(void **)
{
    assert_fails(try_save(make_list_diagram(HV_MAX_PICTURE_BOXES + 1), (struct hv_style){},
                          get_temp_path("a.svg")),
                 HV_LIMIT, "--max-nodes");
    assert_false(g_file_test(get_temp_path("a.svg"), G_FILE_TEST_EXISTS));
}

static void test_empty_diagram_supports_every_format(void **)
{
    g_auto(GStrv) formats = g_strsplit(HV_FORMAT_NAMES, "|", -1);
    for (char **format = formats; *format; format++)
        SAVE(make_empty_diagram(), format_text("empty.%s", *format));
    assert_contains(run_tool(ARGS("pdftotext", get_temp_path("empty.pdf"), "-")),
                    "nothing to draw");
}

static void test_extension_determines_format(void **)
{
    enum hv_format format = HV_FORMAT_TEXT;
    assert_ok(hv_format_from_path("a.b/heap.PNG", &format));
    assert_int_equal(format, HV_FORMAT_PNG);
    assert_fails(hv_format_from_path("heap.jpg", &format), HV_USAGE, "svg|png");
    assert_fails(hv_format_from_path("a.svg/heap", &format), HV_USAGE, "--format");
    assert_fails(hv_style_check(&HV_OPTIONS(hv_style, .scale = NAN)), HV_USAGE, "scale");
}

static void test_invalid_options_fail_before_source_is_read(void **)
{
    const char *missing = get_temp_path("missing.hvs");
    assert_run_fails(heapvis(missing, "--root", "sp:1", "-o", "heap.jpg"), 2, "format of heap.jpg");
    assert_run_fails(heapvis(missing, "--root", "sp:1", "--theme", "pink"), 2, "light|dark|print");
    assert_run_fails(heapvis(missing, "--root", "sp:1", "--scale", "0"), 2, "--scale");
    assert_run_fails(heapvis(missing, "--root", "sp:1", "-o", get_temp_path("no/heap.svg")), 3,
                     "cannot write");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_output_is_deterministic_and_has_no_date),
        TEST(test_svg_title_and_description_are_escaped),
        TEST(test_inlined_svgs_resolve_their_own_ids),
        TEST(test_svg_ids_are_independent_of_cairo_numbering),
        TEST(test_svg_text_that_resembles_id_is_unchanged),
        TEST(test_pdf_text_is_extractable),
        TEST(test_json_contains_nodes_edges_text_and_caption),
        TEST(test_dot_escapes_special_text),
        TEST(test_dot_has_all_nodes_and_edges_and_no_warning),
        TEST(test_json_contains_layouts_labels_and_rows),
        TEST(test_field_labels_are_escaped_in_every_format),
        TEST(test_page_highlights_edge_of_hovered_row),
        TEST(test_transparent_png_has_no_dark_fringe),
        TEST(test_pdf_has_caption_font_and_cjk_text),
        TEST(test_svg_text_is_searchable_over_its_glyphs),
        TEST(test_addresses_are_omitted_by_default),
        TEST(test_scale_multiplies_png_size),
        TEST(test_long_png_is_scaled_down_or_rejected),
        TEST(test_long_pdf_and_ps_are_scaled_to_max_page_size),
        TEST(test_small_pdf_has_min_page_size),
        TEST(test_long_png_resolution_fits_max_page_size),
        TEST(test_png_write_failure_is_reported),
        TEST(test_too_many_boxes_fail_before_layout),
        TEST(test_empty_diagram_supports_every_format),
        TEST(test_extension_determines_format),
        TEST(test_invalid_options_fail_before_source_is_read),
    };
    return cmocka_run_group_tests(tests, nullptr, browser_quit);
}
