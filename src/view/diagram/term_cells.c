/* The cells of a node that has terms: a record's labelled rows, a map's table of keys and values,
 * and the inline fields or elements of anything else. */
#include "view/diagram/builder.h"

#include "model/constructor_layout.h"

/* A constructor with more unlabelled fields than this has a numbered row for each. */
static constexpr uint32_t MAX_INLINE_FIELD_COUNT = 10;

static bool has_slots(const struct hv_term *term)
{
    for (const struct hv_term *part = term; part < hv_term_get_end(term); part++)
        if (part->kind == HV_TERM_SLOT)
            return true;
    return false;
}

/* The declared type is the tooltip. */
static char *format_tooltip(const struct hv_term *term)
{
    const struct hv_field *field = term->field;
    if (!field || !field->type_text)
        return nullptr;
    return field->label ? g_strconcat(field->label, " :: ", field->type_text, nullptr)
                        : g_strdup(field->type_text);
}

/* A buffer that is a small part of its array is not counted in the box's size. */
static void account_arrays(struct hv_diagram_builder *builder, const struct hv_term *term)
{
    struct hv_box *box = hv_diagram_builder_get_current_box(builder);
    for (const struct hv_term *part = term; part < hv_term_get_end(term); part++) {
        if (part->kind == HV_TERM_ENTRIES) {
            box->bytes += hv_map_get_container(builder->map, part)->array_size_bytes;
        } else if (part->kind == HV_TERM_BUFFER) {
            const struct hv_buffer *buffer = &hv_map_get_term_buffer(builder->map, part)->buffer;
            box->bytes += hv_buffer_is_slice(buffer) ? 0 : buffer->array_size;
        }
    }
}

static char *format_detail(const struct hv_map *map, const struct hv_term *term)
{
    const struct hv_buffer *buffer =
        term->kind == HV_TERM_BUFFER ? &hv_map_get_term_buffer(map, term)->buffer : nullptr;
    return buffer && hv_buffer_is_slice(buffer) && !map->options.logical
               ? hv_buffer_format_array_size(buffer)
               : nullptr;
}

/* Whether a term can be one cell of text. The elements of a container have a cell each. */
static bool is_inline_term(const struct hv_diagram_builder *builder, uint32_t id,
                           const struct hv_term *term)
{
    bool has_entries = false;
    for (const struct hv_term *part = term; part < hv_term_get_end(term); part++) {
        has_entries |= part->kind == HV_TERM_ENTRIES;
        if (part->kind == HV_TERM_SLOT &&
            (has_entries || !hv_diagram_builder_is_inline_slot(builder, id, part->index)))
            return false;
    }
    return true;
}

char *hv_term_format_description(const struct hv_term *term)
{
    if (!term || term->kind != HV_TERM_CONSTRUCTOR)
        return nullptr;
    return g_strdup_printf("%s:%s.%s", term->layout->package, term->layout->module,
                           term->layout->name);
}

static void add_value_cell(struct hv_diagram_builder *builder, uint32_t id,
                           const struct hv_term *term)
{
    struct hv_formatter numeric = *builder->formatter;
    numeric.numeric_words = true;
    g_autofree char *text = hv_term_format(builder->formatter, id, term, HV_BOX_CHARACTERS);
    g_autofree char *numeric_text = hv_term_format(&numeric, id, term, HV_BOX_CHARACTERS);
    g_autofree char *tooltip = format_tooltip(term);
    g_autofree char *detail = format_detail(builder->map, term);
    g_autofree char *constructor = hv_term_format_description(term);
    for (const struct hv_term *part = term; part < hv_term_get_end(term); part++)
        if (part->kind == HV_TERM_SLOT)
            hv_diagram_builder_account_slot(builder, id, part->index);
    hv_diagram_builder_append_cell(
        builder, (struct hv_cell){
                     .kind = HV_CELL_VALUE,
                     .text = text,
                     .detail = detail,
                     .tooltip = tooltip,
                     .constructor = constructor,
                     .numeric_text = g_str_equal(text, numeric_text) ? nullptr : numeric_text,
                 });
}

static void add_head_cell(struct hv_diagram_builder *builder, enum hv_cell_kind kind,
                          const struct hv_term *term, const char *detail)
{
    hv_append_term_head(builder->map, term, hv_diagram_builder_reset_text(builder));
    hv_diagram_builder_add_cell(builder, kind, builder->text->str, detail);
}

bool hv_term_is_variable(const struct hv_term *term)
{
    static const char *const names[] = {"MVar", "STRef", "TVar", nullptr};
    return term->kind == HV_TERM_CONSTRUCTOR && term->size == 2 &&
           g_str_has_prefix(term->layout->module, "GHC.") &&
           g_strv_contains(names, term->layout->name);
}

/* An entry past the default count is still drawn if it points at a shared node. */
static bool is_entry_omitted(const struct hv_map *map, const struct hv_node *node,
                             const struct hv_term *entry, size_t index)
{
    bool has_target = !has_slots(entry), has_join = false;
    for (const struct hv_term *term = entry; term < hv_term_get_end(entry); term++) {
        uint32_t target =
            term->kind == HV_TERM_SLOT ? hv_map_get_slot(map, node, term->index)->node : HV_NO_NODE;
        has_target |= target != HV_NO_NODE || term->kind == HV_TERM_SCALAR;
        has_join |= target != HV_NO_NODE && hv_node_is_join(hv_map_get_node(map, target));
    }
    bool is_shortened = map->has_default_limit && !node->extra_depth;
    return !has_target || (is_shortened && index >= HV_DEFAULT_ROW_CELLS && !has_join);
}

static void start_row(struct hv_diagram_builder *builder, const char *label)
{
    builder->row++;
    builder->label = label;
}

/* Child `index` of `parent` is next. The cells of a nested term belong to the outermost field. */
static void set_position(struct hv_diagram_builder *builder, uint32_t id,
                         const struct hv_term *parent, uint32_t index)
{
    if (parent != hv_map_get_term(builder->map, hv_map_get_node(builder->map, id)))
        return;
    uint32_t dictionary_count =
        parent->kind == HV_TERM_CONSTRUCTOR ? parent->layout->dictionary_count : 0;
    builder->position = index < dictionary_count ? 0 : index - dictionary_count + 1;
}

static void add_omitted_entries(struct hv_diagram_builder *builder, uint64_t count, bool is_exact,
                                bool is_table)
{
    if (is_exact && !count)
        return;
    if (is_table)
        start_row(builder, nullptr);
    if (is_exact) {
        hv_diagram_builder_add_omitted_count(builder, count);
        return;
    }
    builder->omissions.elements += count;
    hv_diagram_builder_add_ellipsis(builder);
}

// NOLINTBEGIN(misc-no-recursion): terms have a bounded depth.

static void add_term(struct hv_diagram_builder *builder, uint32_t id, const struct hv_term *term);

static void add_entry(struct hv_diagram_builder *builder, uint32_t id, const struct hv_term *entry)
{
    bool is_pair = entry->kind == HV_TERM_TUPLE;
    if (!is_pair && (entry->kind != HV_TERM_GAP || entry->size == 1))
        add_term(builder, id, entry);
    else
        HV_EACH_CHILD_TERM(child, entry)
    add_term(builder, id, child);
}

static void add_entries(struct hv_diagram_builder *builder, uint32_t id, const struct hv_term *term,
                        bool is_table)
{
    const struct hv_term_container *container = hv_map_get_container(builder->map, term);
    const struct hv_node *node = hv_map_get_node(builder->map, id);
    uint64_t index = 0, omitted_count = 0;
    /* A gap stands for an unknown number of entries. */
    bool is_truncated = false, has_gap = false, has_omitted_gap = false;
    HV_EACH_CHILD_TERM(entry, term)
    {
        if (entry->kind == HV_TERM_GAP && entry->status == HV_CONTAINER_TRUNCATED) {
            is_truncated = true;
            break;
        }
        has_gap |= entry->kind == HV_TERM_GAP;
        if (is_entry_omitted(builder->map, node, entry, index++)) {
            omitted_count++;
            has_omitted_gap |= entry->kind == HV_TERM_GAP;
            continue;
        }
        add_omitted_entries(builder, omitted_count, !has_omitted_gap, is_table);
        omitted_count = 0;
        has_omitted_gap = false;
        if (is_table)
            start_row(builder, nullptr);
        add_entry(builder, id, entry);
    }
    if (is_truncated && container->entry_count > index)
        omitted_count += container->entry_count - index;
    add_omitted_entries(builder, omitted_count,
                        is_truncated ? container->is_count_exact && !has_gap : !has_omitted_gap,
                        is_table);
}

static void add_children(struct hv_diagram_builder *builder, uint32_t id,
                         const struct hv_term *term)
{
    if (term->kind == HV_TERM_ENTRIES) {
        add_entries(builder, id, term, false);
        return;
    }
    uint32_t index = 0;
    HV_EACH_CHILD_TERM(child, term)
    {
        set_position(builder, id, term, index++);
        if (term->kind == HV_TERM_FROM_LIST && child->kind == HV_TERM_ENTRIES)
            add_entries(builder, id, child, false);
        else
            add_term(builder, id, child);
    }
}

static void add_term(struct hv_diagram_builder *builder, uint32_t id, const struct hv_term *term)
{
    if (term->kind == HV_TERM_SLOT) {
        hv_diagram_builder_add_slot(builder, id, term->index);
    } else if (is_inline_term(builder, id, term)) {
        add_value_cell(builder, id, term);
    } else {
        /* A variable points at a box that is labelled with its type. */
        if (!hv_term_is_variable(term))
            add_head_cell(builder, HV_CELL_VALUE, term, nullptr);
        add_children(builder, id, term);
    }
}

/* The fields of an unpacked record are rows too, labelled "outer.inner". */
static void add_rows(struct hv_diagram_builder *builder, uint32_t id, const struct hv_term *record,
                     const char *prefix)
{
    uint32_t index = 0, dictionary_count = record->layout->dictionary_count;
    HV_EACH_CHILD_TERM(child, record)
    {
        set_position(builder, id, record, index);
        if (index++ < dictionary_count) {
            add_term(builder, id, child);
            continue;
        }
        g_autofree char *position = g_strdup_printf("%" PRIu32, index - dictionary_count);
        g_autofree char *label =
            g_strconcat(prefix, *prefix ? "." : "",
                        child->field->label ? child->field->label : position, nullptr);
        if (hv_term_is_record(child) && child->field->kind == HV_FIELD_UNPACKED &&
            !child->layout->dictionary_count) {
            add_rows(builder, id, child, label);
        } else {
            start_row(builder, label);
            add_term(builder, id, child);
        }
    }
}

// NOLINTEND(misc-no-recursion)

static void fill_logical_container(struct hv_diagram_builder *builder, uint32_t id,
                                   const struct hv_term *term, const struct hv_term *entries)
{
    const struct hv_term_container *container = hv_map_get_container(builder->map, entries);
    g_autofree char *count = hv_format_count((int64_t)container->entry_count);
    g_autofree char *detail =
        g_strdup_printf("%s%s %s", container->is_count_exact ? "" : "at least ", count,
                        container->entry_count == 1 ? "entry" : "entries");
    add_head_cell(builder, HV_CELL_HEAD, entries, detail);
    if (container->shape == HV_CONTAINER_MAP) {
        hv_diagram_builder_get_current_box(builder)->layout = HV_BOX_LAYOUT_TABLE;
        add_entries(builder, id, entries, true);
    } else {
        add_children(builder, id, term);
    }
}

void hv_diagram_builder_fill_terms(struct hv_diagram_builder *builder, uint32_t id)
{
    const struct hv_term *term = hv_map_get_term(builder->map, hv_map_get_node(builder->map, id));
    const struct hv_term *entries = hv_term_get_entries(term);
    account_arrays(builder, term);
    if (entries && builder->map->options.logical) {
        fill_logical_container(builder, id, term, entries);
    } else if (term->size == 1 && term->kind != HV_TERM_CONSTRUCTOR) {
        add_value_cell(builder, id, term);
    } else if (hv_term_is_record(term) || (term->kind == HV_TERM_CONSTRUCTOR &&
                                           term->layout->field_count > MAX_INLINE_FIELD_COUNT)) {
        hv_diagram_builder_get_current_box(builder)->layout = HV_BOX_LAYOUT_RECORD;
        add_head_cell(builder, HV_CELL_HEAD, term, nullptr);
        add_rows(builder, id, term, "");
    } else {
        add_head_cell(builder, HV_CELL_HEAD, term, nullptr);
        add_children(builder, id, term);
    }
}
