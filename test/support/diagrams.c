#include "test/support/diagrams.h"

#include "test/support/support.h"

#include <stdlib.h>

static void free_diagram(void *diagram)
{
    hv_diagram_free(diagram);
}

struct hv_diagram *make_empty_diagram(void)
{
    return add_cleanup(free_diagram, hv_diagram_new());
}

static void add_pointer(struct hv_diagram *diagram, struct hv_cell cell,
                        struct hv_diagram_edge edge)
{
    edge.from = diagram->boxes->len - 1;
    edge.from_cell = hv_diagram_add_cell(
        diagram, (struct hv_cell){HV_CELL_POINTER, .label = cell.label, .row = cell.row});
    hv_diagram_add_edge(diagram, edge);
}

static uint32_t add_box(struct hv_diagram *diagram, enum hv_box_kind kind,
                        enum hv_box_layout layout, const char *words)
{
    uint32_t index = diagram->boxes->len;
    hv_diagram_add_box(diagram, (struct hv_box){.kind = kind,
                                                .name = format_text("b%u", index),
                                                .address = format_text("0x42%08x", 24 * index),
                                                .bytes = 24,
                                                .identity = index + 1,
                                                .layout = layout});
    g_auto(GStrv) tokens = g_strsplit(words, " ", -1);
    uint32_t row = 0;
    for (char **word = tokens; *word; word++) {
        if (layout != HV_BOX_LAYOUT_INLINE && strcmp(*word, "|") == 0) {
            row++;
            continue;
        }
        struct hv_cell cell = {word == tokens ? HV_CELL_HEAD : HV_CELL_VALUE, *word, .row = row};
        char *separator = layout == HV_BOX_LAYOUT_RECORD ? strchr(*word, '=') : nullptr;
        if (separator) {
            *separator = '\0';
            cell.label = *word;
            cell.text = separator + 1;
        }
        uint32_t target = (uint32_t)strtoul(cell.text + 1, nullptr, 10);
        if (*cell.text == '~')
            hv_diagram_add_cell(diagram, (struct hv_cell){HV_CELL_REFERENCE, .target = target,
                                                          .label = cell.label, .row = row});
        else if (*cell.text == '@')
            add_pointer(diagram, cell, (struct hv_diagram_edge){.to = target});
        else
            hv_diagram_add_cell(diagram, cell);
    }
    return index;
}

uint32_t add_diagram_box(struct hv_diagram *diagram, enum hv_box_kind kind, const char *words)
{
    return add_box(diagram, kind, HV_BOX_LAYOUT_INLINE, words);
}

uint32_t add_diagram_record(struct hv_diagram *diagram, const char *words)
{
    return add_box(diagram, HV_BOX_DATA, HV_BOX_LAYOUT_RECORD, words);
}

uint32_t add_diagram_table(struct hv_diagram *diagram, const char *words)
{
    return add_box(diagram, HV_BOX_DATA, HV_BOX_LAYOUT_TABLE, words);
}

void add_diagram_root(struct hv_diagram *diagram, const char *name, uint32_t to)
{
    uint32_t from = hv_diagram_add_box(diagram, (struct hv_box){HV_BOX_ROOT});
    hv_diagram_add_cell(diagram, (struct hv_cell){HV_CELL_HEAD, name});
    hv_diagram_add_edge(diagram, (struct hv_diagram_edge){from, to, HV_NO_CELL});
}

struct hv_diagram *make_sample_diagram(void)
{
    struct hv_diagram *diagram = make_empty_diagram();
    add_diagram_box(diagram, HV_BOX_DATA, ": 0 @1");
    add_diagram_box(diagram, HV_BOX_DATA, ": 1 @2");
    add_diagram_box(diagram, HV_BOX_SHARED, ": 1 @3");
    add_diagram_box(diagram, HV_BOX_SHARED, ": 2 @4");
    add_diagram_box(diagram, HV_BOX_THUNK, "Thunk @2 @3");
    add_diagram_box(diagram, HV_BOX_MUTABLE, "MVar# @6 @10");
    add_diagram_box(diagram, HV_BOX_DATA, "Entry \"ada\" @2 @7 @8 ~9");
    add_diagram_box(diagram, HV_BOX_BYTES, "ByteString[6,5] \"world\"");
    add_diagram_box(diagram, HV_BOX_FUNCTION, "PAP 42 @11");
    add_diagram_box(diagram, HV_BOX_SHARED, ": 1 @9");
    add_diagram_box(diagram, HV_BOX_RUNTIME, "Thread 4");
    add_diagram_box(diagram, HV_BOX_ELIDED, "…");
    add_diagram_root(diagram, "fibs", 0);
    add_diagram_root(diagram, "cache", 5);
    add_diagram_root(diagram, "ones", 9);
    diagram->text = "fibs = 0:1:b0@(1:b1@(2:t0(b0,b1)))\nones = 1:ones\n";
    diagram->caption = "3 closures are omitted";
    return diagram;
}

struct hv_diagram *make_record_diagram(void)
{
    struct hv_diagram *diagram = make_empty_diagram();
    add_diagram_record(diagram,
                       "Shop | name=\"corner\" | stock=@1 | owner=IORef @4 | self=@0 | open=True");
    add_diagram_table(diagram, "Map | 1 @2 | @5 @3 | 300 Nothing | …");
    add_diagram_record(diagram, "Item | sku=\"a-1\" | price=3.0 | shop=@0 | maker=~4");
    add_diagram_record(diagram, "Item | sku=\"b-22\" | price=17.5 | shop=@0 | maker=@4");
    add_diagram_box(diagram, HV_BOX_THUNK, "Thunk 42");
    add_diagram_box(diagram, HV_BOX_DATA, "Just 7");
    add_diagram_root(diagram, "shop", 0);
    return diagram;
}

static bool is_one_in(GRand *random, int odds)
{
    return g_rand_int_range(random, 0, odds) == 0;
}

static const char *choose_random_text(GRand *random)
{
    static const char *const texts[] = {"1", "Just",       ":",       "\"λx → é\"",
                                        "",  "two\nlines", "-1234567"};
    if (is_one_in(random, 40))
        return add_cleanup(g_free, g_strnfill((gsize)g_rand_int_range(random, 20, 150), 'W'));
    return texts[g_rand_int_range(random, 0, G_N_ELEMENTS(texts))];
}

/* Adds a cell with the `label` and `row` of `cell`. */
static void add_random_cell(struct hv_diagram *diagram, GRand *random, uint32_t box_count,
                            struct hv_cell cell)
{
    struct hv_diagram_edge edge = {
        diagram->boxes->len - 1, (uint32_t)g_rand_int_range(random, 0, (int)box_count), HV_NO_CELL};
    edge.label = is_one_in(random, 8) ? choose_random_text(random) : nullptr;
    edge.dashed = is_one_in(random, 8);
    cell.kind = g_rand_int_range(random, 0, HV_CELL_POINTER);
    cell.target = edge.to;
    cell.text = choose_random_text(random);
    cell.detail = is_one_in(random, 6) ? choose_random_text(random) : nullptr;
    if (is_one_in(random, 10))
        cell.kind = HV_CELL_REFERENCE;

    if (is_one_in(random, 8))
        hv_diagram_add_edge(diagram, edge);
    if (is_one_in(random, 2))
        add_pointer(diagram, cell, edge);
    else
        hv_diagram_add_cell(diagram, cell);
}

static void add_random_rows(struct hv_diagram *diagram, GRand *random, uint32_t box_count,
                            enum hv_box_layout layout)
{
    uint32_t row_count = is_one_in(random, 30) ? 40 : g_rand_int_range(random, 0, 5);
    for (uint32_t row = 1; row <= row_count; row++) {
        bool is_record = layout == HV_BOX_LAYOUT_RECORD, is_elision = is_one_in(random, 8);
        int cell_count = is_elision ? 1 : !is_record ? 2 : is_one_in(random, 4) ? 3 : 1;
        for (int i = 0; i < cell_count; i++) {
            const char *label =
                is_record && !is_elision && i == 0 ? choose_random_text(random) : nullptr;
            add_random_cell(diagram, random, box_count,
                            (struct hv_cell){.label = label, .row = row});
        }
    }
}

struct hv_diagram *make_random_diagram(uint32_t seed, uint32_t box_count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct hv_diagram *diagram = make_empty_diagram();
    for (uint32_t i = 0; i < box_count; i++) {
        enum hv_box_layout layout =
            seed % 3 ? g_rand_int_range(random, 0, HV_BOX_LAYOUT_TABLE + 1) : HV_BOX_LAYOUT_INLINE;
        bool is_inline = layout == HV_BOX_LAYOUT_INLINE;
        add_box(diagram, g_rand_int_range(random, 0, HV_BOX_KIND_COUNT), layout,
                is_inline && is_one_in(random, 8) ? "" : "Node");
        for (int cell_count = g_rand_int_range(random, 0, is_inline ? 7 : 3); cell_count > 0;
             cell_count--)
            add_random_cell(diagram, random, box_count, (struct hv_cell){});
        if (!is_inline)
            add_random_rows(diagram, random, box_count, layout);
    }
    return diagram;
}
