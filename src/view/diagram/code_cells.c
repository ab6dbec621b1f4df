#include "view/diagram/code_cells.h"

#include "view/text/code_text.h"

static constexpr size_t MAX_HEAD_CHARACTERS = 60;

bool hv_diagram_builder_fill_code(struct hv_diagram_builder *builder, uint32_t id,
                                  const char *detail)
{
    const struct hv_code_text *code = hv_formatter_get_code_text(builder->formatter, id);
    if (!code)
        return false;
    g_autofree char *expression = hv_node_format_expression(builder->formatter, id);
    g_autofree char *head = hv_text_truncate(expression, MAX_HEAD_CHARACTERS);
    bool is_truncated = !g_str_equal(head, expression);
    hv_diagram_builder_append_cell(builder,
                                   (struct hv_cell){HV_CELL_HEAD, head, *detail ? detail : nullptr,
                                                    is_truncated ? expression : nullptr});

    const struct hv_node *node = hv_map_get_node(builder->map, id);
    hv_append_node_words(builder->map, node, builder->formatter->numeric_words,
                         hv_diagram_builder_reset_text(builder));
    if (builder->text->len)
        hv_diagram_builder_add_cell(builder, HV_CELL_WORD, builder->text->str, nullptr);
    g_autofree bool *is_added = g_new0(bool, node->slot_count);
    HV_EACH (const struct hv_code_gap, gap, code->gaps) {
        if (is_added[gap->slot])
            continue;
        is_added[gap->slot] = true;
        const struct hv_node *target = hv_printer_get_target(builder->map, node, gap->slot);
        bool is_in_head = gap->offset <= code->expression_end && !is_truncated && target;
        if (is_in_head && hv_diagram_builder_is_inline_slot(builder, id, gap->slot))
            hv_diagram_builder_account_slot(builder, id, gap->slot);
        else if (!is_in_head || !hv_node_is_literal_operand(node, target))
            hv_diagram_builder_add_slot(builder, id, gap->slot);
    }
    return true;
}
