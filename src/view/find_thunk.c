/* The search for assertNoThunks. It covers what an unlimited view would show, so unlike the census
 * of thunks it includes a CAF in a field, and excludes what a function's code references. */
#include "base/text_format.h"
#include "model/constructor_layout.h"
#include "target/origin.h"
#include "view/text/node_format.h"
#include "view/view.h"

#include <heapvis/session.h>

/* A larger value is searched in a copy of the heap, so that the process is not stopped for long. */
static constexpr size_t MAX_LIVE_NODES = 50000;

static struct hv_node *find_nearest_thunk(const struct hv_map *map)
{
    HV_EACH (struct hv_node, node, map->nodes)
        if (hv_node_get_name_prefix(node) == HV_NAME_PREFIX_THUNK)
            return node;
    return nullptr;
}

/* Returns the child of `term` that contains slot `index`, and its position from 1. */
static const struct hv_term *find_child(const struct hv_term *term, uint32_t index,
                                        uint32_t *position)
{
    *position = 0;
    HV_EACH_CHILD_TERM(child, term)
    {
        ++*position;
        for (const struct hv_term *part = child; part < hv_term_get_end(child); part++)
            if (part->kind == HV_TERM_SLOT && part->index == index)
                return child;
    }
    return nullptr;
}

static void append_slot_name(const struct hv_map *map, const struct hv_node *node, uint32_t index,
                             GString *out)
{
    const struct hv_term *term = hv_map_get_term(map, node);
    uint32_t position = 0;
    const struct hv_term *child = term ? find_child(term, index, &position) : nullptr;
    if (child && term->kind == HV_TERM_ENTRIES)
        g_string_append_printf(out, "element %" PRIu32, position - 1);
    else if (child && child->field && child->field->label)
        hv_append_printable(g_string_append(out, "field "), child->field->label);
    else if (child && position > term->layout->dictionary_count)
        g_string_append_printf(out, "field %" PRIu32, position - term->layout->dictionary_count);
    else
        g_string_append_printf(out, "pointer %" PRIu32, index + 1);
}

/* "field sessions of App", "field 2 of Bin", or without a layout "pointer 2 of Bin". */
static char *format_step(const struct hv_formatter *formatter, const struct hv_node *node)
{
    const struct hv_map *map = formatter->map;
    struct hv_node *parent = hv_map_get_node(map, node->parent);
    uint32_t index = 0;
    while (index + 1 < parent->slot_count &&
           hv_map_get_slot(map, parent, index)->node != (uint32_t)(node - hv_map_get_node(map, 0)))
        index++;
    if (parent->kind == HV_NODE_CONS)
        return g_strdup(index ? "the tail of a list" : "the head of a list");
    GString *step = g_string_new(nullptr);
    append_slot_name(map, parent, index, step);
    g_string_append(step, " of ");
    hv_append_node_head(formatter, parent, step);
    return g_string_free(step, false);
}

/* Appends one line for each run of equal steps, from the thunk up to its root. */
static void append_path(const struct hv_formatter *formatter, const struct hv_node *node,
                        GString *out)
{
    g_autofree char *last = nullptr;
    for (size_t run_length = 0;;
         node = hv_map_get_node(formatter->map, node->parent), run_length++) {
        g_autofree char *step = node->parent == HV_NO_NODE ? nullptr : format_step(formatter, node);
        if (last && g_strcmp0(step, last) != 0) {
            g_string_append_printf(out, "  in %s", last);
            if (run_length > 1)
                g_string_append_printf(out, ", %zu times over", run_length);
            g_string_append_c(out, '\n');
            run_length = 0;
        }
        if (!step)
            return;
        g_free(last);
        last = g_steal_pointer(&step);
    }
}

static char *describe_thunk(const struct hv_map *map, struct hv_node *thunk)
{
    HV_AUTO(hv_formatter) formatter = hv_formatter_new(map);
    const struct hv_closure *name_source = hv_node_get_name_source(map, thunk);
    g_autofree char *origin =
        name_source ? hv_origin_format(hv_map_find_origin(map, name_source, &(bool){false}))
                    : nullptr;
    g_autofree char *printable_origin = origin ? hv_text_make_printable(origin, false) : nullptr;
    GString *out = g_string_new(thunk->root ? "the value is a thunk" : "the value holds a thunk");
    g_string_append_printf(out, "%s%s\n", printable_origin ? ": " : "",
                           printable_origin ? printable_origin : "");
    append_path(formatter, thunk, out);
    return g_string_free(out, false);
}

struct hv_error *hv_heap_nearest_thunk(struct hv_heap *heap, const char *const *roots, char **out)
{
    struct hv_view_options options =
        HV_OPTIONS(hv_view_options, .roots = roots, .max_nodes = MAX_LIVE_NODES, .text_only = true);
    HV_AUTO(hv_map) map = nullptr;
    HV_TRY(hv_map_inspect(heap, &options, nullptr, nullptr, nullptr, &map));
    if (!find_nearest_thunk(map) && map->truncations & HV_CUT_NODES) {
        g_clear_pointer(&map, hv_map_free);
        HV_TRY(hv_heap_capture(heap));
        options.max_nodes = SIZE_MAX;
        HV_TRY(hv_map_inspect(heap, &options, nullptr, nullptr, nullptr, &map));
    }
    struct hv_node *thunk = find_nearest_thunk(map);
    if (!thunk && map->truncations & HV_CUT_NODES)
        return hv_error_new(HV_LIMIT,
                            "the value has over %zu closures; check it with 'heapvis thunks "
                            "--root ROOT --fail-over 0'",
                            map->options.max_nodes);
    if (!thunk && map->truncations & HV_CUT_MISSING)
        return hv_error_new(HV_BAD_DATA, "some of the value could not be decoded");
    *out = thunk ? describe_thunk(map, thunk) : nullptr;
    return nullptr;
}
