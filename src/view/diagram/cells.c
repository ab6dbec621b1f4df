/* The cells of a node's box: its head, its inline values and its pointers. */
#include "view/diagram/builder.h"

#include "target/origin.h"
#include "view/diagram/code_cells.h"
#include "view/diagram/elision.h"
#include "view/text/show_literal.h"

static constexpr size_t SMALL_NUMBER_BYTES = 8;

uint32_t hv_diagram_builder_append_cell(struct hv_diagram_builder *builder, struct hv_cell cell)
{
    cell.row = builder->row;
    cell.position = builder->position;
    cell.label = g_steal_pointer(&builder->label);
    return hv_diagram_add_cell(builder->diagram, cell);
}

void hv_diagram_builder_add_cell(struct hv_diagram_builder *builder, enum hv_cell_kind kind,
                                 const char *text, const char *detail)
{
    hv_diagram_builder_append_cell(builder, (struct hv_cell){kind, text, detail});
}

void hv_diagram_builder_add_ellipsis(struct hv_diagram_builder *builder)
{
    hv_diagram_builder_add_cell(builder, HV_CELL_VALUE, HV_ELLIPSIS, nullptr);
    builder->omissions.truncated = true;
}

void hv_diagram_builder_add_edge(struct hv_diagram_builder *builder, struct hv_diagram_edge edge)
{
    edge.from = builder->diagram->boxes->len - 1;
    if (edge.from_cell != HV_NO_CELL)
        edge.from_cell =
            hv_diagram_builder_append_cell(builder, (struct hv_cell){.kind = HV_CELL_POINTER});
    hv_diagram_add_edge(builder->diagram, edge);
}

/* Adds a node's size and `changed` flag to the current box. Static closures use no heap, and
 * neither do small values that the next collection replaces with static ones. */
static void account_node(struct hv_diagram_builder *builder, uint32_t id, bool is_own)
{
    const struct hv_node *node = hv_map_get_node(builder->map, id);
    if (!is_own && node->anonymous)
        return;
    if (!node->is_unpacked && (is_own || hv_map_is_in_heap(builder->map, node->closure.addr)))
        hv_diagram_builder_get_current_box(builder)->bytes += node->closure.size_words * 8;
    if (node->kind == HV_NODE_BIG_NUMBER ||
        (node->kind == HV_NODE_BUFFER && builder->map->options.logical && node->builtin))
        hv_diagram_builder_get_current_box(builder)->bytes +=
            hv_map_get_buffer(builder->map, node)->buffer.array_size;
    hv_diagram_builder_get_current_box(builder)->changed |= builder->frame->attributes[id].changed;
}

/* Returns the number of string cells in one box, and sets `*rest` to the node after them. */
static size_t measure_string_run(const struct hv_map *map, const struct hv_node *cell, size_t limit,
                                 uint32_t *rest)
{
    size_t length = 0;
    do {
        *rest = hv_map_get_slot(map, cell, 1)->node;
        cell = hv_map_get_node(map, *rest);
    } while (++length < limit && cell->string && !hv_node_is_join(cell));
    return length;
}

static void account_string(struct hv_diagram_builder *builder, uint32_t id, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        const struct hv_node *cell = hv_map_get_node(builder->map, id);
        if (i)
            account_node(builder, id, false);
        account_node(builder, hv_map_get_slot(builder->map, cell, 0)->node, false);
        id = hv_map_get_slot(builder->map, cell, 1)->node;
    }
}

static bool is_literal(const struct hv_map *map, const struct hv_node *node)
{
    return node->kind == HV_NODE_BUFFER && hv_buffer_is_literal(map, hv_map_get_buffer(map, node));
}

static bool is_inline_value(const struct hv_map *map, const struct hv_node *node)
{
    if (node->anonymous)
        return node->kind != HV_NODE_THREAD;
    if (hv_node_is_join(node))
        return false;
    if (node->string) {
        uint32_t rest;
        measure_string_run(map, node, HV_MAX_INLINE_STRING_LENGTH, &rest);
        return !hv_map_get_node(map, rest)->string;
    }
    if (is_literal(map, node))
        return node->is_sharing_hidden;
    return node->kind == HV_NODE_SCALAR ||
           (node->kind == HV_NODE_BIG_NUMBER &&
            hv_map_get_buffer(map, node)->size <= SMALL_NUMBER_BYTES);
}

static bool is_number(const struct hv_node *node)
{
    return node->kind == HV_NODE_SCALAR || node->kind == HV_NODE_BIG_NUMBER;
}

static void account_inline_value(struct hv_diagram_builder *builder, uint32_t id)
{
    const struct hv_node *node = hv_map_get_node(builder->map, id);
    if (node->string)
        account_string(builder, id,
                       measure_string_run(builder->map, node, SIZE_MAX, &(uint32_t){0}));
    account_node(builder, id, false);
}

bool hv_diagram_builder_is_inline_slot(const struct hv_diagram_builder *builder, uint32_t id,
                                       uint32_t index)
{
    const struct hv_map *map = builder->map;
    const struct hv_slot *slot = hv_map_get_slot(map, hv_map_get_node(map, id), index);
    return slot->node != HV_NO_NODE && slot->kind == HV_SLOT_FIELD &&
           is_inline_value(map, hv_map_get_node(map, slot->node));
}

void hv_diagram_builder_account_slot(struct hv_diagram_builder *builder, uint32_t id,
                                     uint32_t index)
{
    account_inline_value(
        builder, hv_map_get_slot(builder->map, hv_map_get_node(builder->map, id), index)->node);
}

static void add_small_value(struct hv_diagram_builder *builder, uint32_t id)
{
    struct hv_node *node = hv_map_get_node(builder->map, id);
    GString *text = hv_diagram_builder_reset_text(builder);
    if (node->string) {
        uint32_t rest;
        size_t length = measure_string_run(builder->map, node, SIZE_MAX, &rest);
        hv_append_node_string(builder->formatter, node, 0, length, SIZE_MAX, text);
    } else if (is_number(node) || is_literal(builder->map, node)) {
        hv_append_node_value(builder->formatter, node, SIZE_MAX, text);
    } else if (node->term) {
        g_autofree char *term_text =
            hv_term_format(builder->formatter, id, hv_map_get_term(builder->map, node), SIZE_MAX);
        g_string_append(text, term_text);
    } else {
        hv_append_node_head(builder->formatter, node, text);
        hv_append_node_words(builder->map, node, builder->formatter->numeric_words, text);
    }
    account_inline_value(builder, id);
    const struct hv_info *info = node->closure.info;
    hv_diagram_builder_append_cell(
        builder,
        (struct hv_cell){HV_CELL_VALUE, text->str,
                         .constructor = info && info->key ? info->record.constructor : nullptr});
}

void hv_diagram_builder_add_value(struct hv_diagram_builder *builder, uint32_t id,
                                  struct hv_diagram_edge edge)
{
    if (is_inline_value(builder->map, hv_map_get_node(builder->map, id))) {
        add_small_value(builder, id);
        return;
    }
    edge.to = hv_diagram_builder_get_box(builder, id);
    hv_diagram_builder_add_edge(builder, edge);
}

void hv_diagram_builder_add_slot(struct hv_diagram_builder *builder, uint32_t id, uint32_t index)
{
    const struct hv_slot *slot =
        hv_map_get_slot(builder->map, hv_map_get_node(builder->map, id), index);
    const struct hv_elision *elision = g_hash_table_lookup(builder->elisions, GUINT_TO_POINTER(id));
    if (elision && hv_map_get_node(builder->map, id)->chain_slot == index)
        hv_diagram_builder_add_edge(
            builder, (struct hv_diagram_edge){
                         .to = hv_diagram_builder_reserve_box(builder, HV_BOX_OF_ELISION, id),
                         .dashed = true});
    else if (slot->node == HV_NO_NODE ||
             hv_map_get_node(builder->map, slot->node)->kind == HV_NODE_COUNTED_ONLY)
        hv_diagram_builder_add_ellipsis(builder);
    else
        hv_diagram_builder_add_value(
            builder, slot->node,
            (struct hv_diagram_edge){
                .label = slot->kind == HV_SLOT_WAITING ? "waiting" : nullptr,
                .dashed = slot->kind == HV_SLOT_WAITING || slot->kind == HV_SLOT_BYTECODE,
            });
}

static bool is_element_omitted(const struct hv_map *map, const struct hv_node *node, uint32_t index)
{
    uint32_t id = hv_map_get_slot(map, node, index)->node;
    return id == HV_NO_NODE || (index >= hv_map_get_row_length(map, node) &&
                                !hv_node_is_join(hv_map_get_node(map, id)));
}

void hv_diagram_builder_add_omitted_count(struct hv_diagram_builder *builder, uint64_t count)
{
    g_autofree char *number = hv_format_count((int64_t)count);
    g_autofree char *detail = g_strconcat(number, " more", nullptr);
    if (count)
        hv_diagram_builder_add_cell(builder, HV_CELL_VALUE, HV_ELLIPSIS, detail);
    builder->omissions.elements += count;
}

static void add_numbered_slot(struct hv_diagram_builder *builder, uint32_t id, uint32_t index)
{
    builder->position = index + 1;
    hv_diagram_builder_add_slot(builder, id, index);
    builder->position = 0;
}

static void add_elements(struct hv_diagram_builder *builder, uint32_t id)
{
    const struct hv_node *node = hv_map_get_node(builder->map, id);
    uint64_t omitted_count = 0;
    for (uint32_t index = 0; index < node->slot_count; index++) {
        if (is_element_omitted(builder->map, node, index)) {
            omitted_count++;
            continue;
        }
        hv_diagram_builder_add_omitted_count(builder, omitted_count);
        add_numbered_slot(builder, id, index);
        omitted_count = 0;
    }
    if (node->kind == HV_NODE_ARRAY)
        hv_diagram_builder_add_omitted_count(
            builder, omitted_count + hv_closure_get_body(&node->closure).count - node->slot_count);
    else if (node->has_omitted_slots)
        hv_diagram_builder_add_ellipsis(builder);
    else
        hv_diagram_builder_add_omitted_count(builder, omitted_count);
}

static void add_slots(struct hv_diagram_builder *builder, uint32_t id)
{
    const struct hv_node *node = hv_map_get_node(builder->map, id);
    if (hv_node_is_row(node))
        add_elements(builder, id);
    else
        for (uint32_t index = 0; index < node->slot_count; index++)
            add_numbered_slot(builder, id, index);
}

/* The type of a word is unknown, so the tooltip lists the other interpretations. */
static void add_words(struct hv_diagram_builder *builder, const struct hv_node *node)
{
    bool numeric = builder->formatter->numeric_words;
    g_autoptr(GString) tooltip = g_string_new(nullptr);
    for (uint32_t i = 0; i < node->word_count; i++) {
        uint64_t word = hv_map_get_word(builder->map, node, i);
        if (node->closure.info->record.has_omitted_words ||
            (!numeric && hv_map_word_is_address(builder->map, word)))
            continue;
        hv_show_signed(g_string_append(tooltip, tooltip->len ? "\n" : ""), (int64_t)word);
        hv_show_scalar(g_string_append(tooltip, " as a Double: "), HV_BUILTIN_DOUBLE, word);
        if (word <= 0x10ffff)
            hv_show_scalar(g_string_append(tooltip, ", as a Char: "), HV_BUILTIN_CHAR, word);
    }
    g_autoptr(GString) numbers = g_string_new(nullptr);
    hv_append_node_words(builder->map, node, true, numbers);
    hv_append_node_words(builder->map, node, numeric, hv_diagram_builder_reset_text(builder));
    hv_diagram_builder_append_cell(
        builder,
        (struct hv_cell){
            .kind = HV_CELL_WORD,
            .text = builder->text->str,
            .tooltip = tooltip->len ? tooltip->str : nullptr,
            .numeric_text = g_string_equal(numbers, builder->text) ? nullptr : numbers->str,
        });
}

static void fill_string(struct hv_diagram_builder *builder, uint32_t id)
{
    const struct hv_node *node = hv_map_get_node(builder->map, id);
    uint32_t rest;
    size_t length = measure_string_run(builder->map, node, SIZE_MAX, &rest);
    bool is_continued = hv_map_get_node(builder->map, rest)->string;
    hv_append_node_string(builder->formatter, node, 0, length, HV_BOX_CHARACTERS,
                          hv_diagram_builder_reset_text(builder));
    g_string_append(builder->text, is_continued ? " ++" : "");
    g_autofree char *detail =
        length > HV_BOX_CHARACTERS ? hv_format_quantity(length, "character") : nullptr;
    hv_diagram_builder_add_cell(builder, HV_CELL_HEAD, builder->text->str, detail);
    account_string(builder, id, length);
    if (is_continued)
        hv_diagram_builder_add_edge(
            builder, (struct hv_diagram_edge){.to = hv_diagram_builder_get_box(builder, rest)});
}

struct hv_shared_buffer *hv_diagram_builder_find_buffer(const struct hv_diagram_builder *builder,
                                                        const struct hv_node *node)
{
    return g_hash_table_lookup(
        builder->buffers, GSIZE_TO_POINTER(hv_map_get_buffer(builder->map, node)->buffer.owner));
}

/* Text over-allocates its buffers, so a moderately larger array does not imply a slice. */
bool hv_buffer_is_slice(const struct hv_buffer *buffer)
{
    return buffer->array_bytes > (buffer->offset ? 0 : 2 * buffer->size_bytes + 32);
}

char *hv_buffer_format_array_size(const struct hv_buffer *buffer)
{
    g_autofree char *size = hv_format_quantity(buffer->array_bytes, "byte");
    return g_strconcat("of ", size, nullptr);
}

static void fill_buffer(struct hv_diagram_builder *builder, uint32_t id)
{
    struct hv_node *node = hv_map_get_node(builder->map, id);
    const struct hv_buffer *buffer = &hv_map_get_buffer(builder->map, node)->buffer;
    struct hv_shared_buffer *shared_buffer =
        node->builtin ? hv_diagram_builder_find_buffer(builder, node) : nullptr;
    bool is_shared = shared_buffer && (shared_buffer->slice_count > 1 || shared_buffer->node);

    g_autofree char *detail = hv_buffer_format_array_size(buffer);
    hv_append_node_head(builder->formatter, node, hv_diagram_builder_reset_text(builder));
    hv_diagram_builder_add_cell(builder, HV_CELL_HEAD, builder->text->str,
                                !is_shared && hv_buffer_is_slice(buffer) ? detail : nullptr);
    hv_append_node_value(builder->formatter, node, HV_BOX_CHARACTERS,
                         hv_diagram_builder_reset_text(builder));
    if (builder->text->len)
        hv_diagram_builder_add_cell(builder, HV_CELL_VALUE, builder->text->str, nullptr);

    if (is_shared && !shared_buffer->box)
        shared_buffer->box =
            1 + (shared_buffer->node
                     ? hv_diagram_builder_get_box(builder, shared_buffer->node - 1)
                     : hv_diagram_builder_reserve_box(builder, HV_BOX_OF_BUFFER, id));
    if (is_shared)
        hv_diagram_builder_add_edge(
            builder, (struct hv_diagram_edge){.to = shared_buffer->box - 1, .dashed = true});
    else if (node->builtin)
        hv_diagram_builder_get_current_box(builder)->bytes += buffer->array_size;
    add_slots(builder, id);
}

/* "scale/3 Main.hs:12". */
static void append_detail(struct hv_diagram_builder *builder, struct hv_node *node, GString *detail)
{
    const struct hv_closure *name_source = hv_node_get_name_source(builder->map, node);
    bool has_label = hv_append_node_label(builder->formatter, node, true, detail);
    if (has_label && node->kind == HV_NODE_FUNCTION && name_source->info->record.tag)
        g_string_append_printf(detail, "/%" PRIu32, name_source->info->record.tag);
    if (builder->map->options.raw && node->kind == HV_NODE_THUNK &&
        node->closure.info->record.type == HV_THUNK_SELECTOR)
        g_string_append_printf(detail, "field %" PRIu32, node->closure.info->record.ptrs);

    bool is_static;
    const struct hv_origin *origin =
        name_source ? hv_map_find_origin(builder->map, name_source, &is_static) : nullptr;
    if (origin && !hv_diagram_builder_get_current_box(builder)->module)
        hv_diagram_builder_get_current_box(builder)->module =
            hv_diagram_copy_string(builder->diagram, origin->module);
    g_autofree char *source = hv_origin_format_location(origin);
    if (!source)
        return;
    g_autofree char *short_source = g_path_get_basename(source);
    hv_diagram_builder_get_current_box(builder)->source =
        hv_diagram_copy_string(builder->diagram, source);
    if (!g_str_has_suffix(detail->str, short_source))
        g_string_append_printf(detail, "%s%s", has_label ? " " : "", short_source);
}

static void fill_closure(struct hv_diagram_builder *builder, uint32_t id)
{
    struct hv_node *node = hv_map_get_node(builder->map, id);
    g_autoptr(GString) detail = g_string_new(nullptr);
    append_detail(builder, node, detail);
    if (hv_diagram_builder_fill_code(builder, id, detail->str))
        return;
    if (is_number(node) || is_literal(builder->map, node))
        hv_append_node_value(builder->formatter, node, HV_BOX_CHARACTERS,
                             hv_diagram_builder_reset_text(builder));
    else
        hv_append_node_head(builder->formatter, node, hv_diagram_builder_reset_text(builder));
    hv_diagram_builder_add_cell(builder, HV_CELL_HEAD, builder->text->str,
                                detail->len ? detail->str : nullptr);

    if (hv_node_has_unpacked_words(node) && node->word_count)
        add_words(builder, node);
    if (node->empty)
        hv_diagram_builder_add_cell(builder, HV_CELL_VALUE, "empty", nullptr);
    add_slots(builder, id);
}

void hv_diagram_builder_fill_box(struct hv_diagram_builder *builder, uint32_t id)
{
    const struct hv_node *node = hv_map_get_node(builder->map, id);
    account_node(builder, id, true);
    if (node->string)
        fill_string(builder, id);
    else if (node->term)
        hv_diagram_builder_fill_terms(builder, id);
    else if (node->kind == HV_NODE_BUFFER && !is_literal(builder->map, node))
        fill_buffer(builder, id);
    else
        fill_closure(builder, id);
}
