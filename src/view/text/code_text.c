/* Chooses the best description of a node's code, and lists the free variables that it omits. */
#include "view/text/code_text.h"

#include "ghc/names/names.h"
#include "view/text/expr_scope.h"
#include "view/text/source_form.h"

void hv_code_text_unref(struct hv_code_text *code_text)
{
    if (!code_text || !g_ref_count_dec(&code_text->reference_count))
        return;
    g_string_free(code_text->text, true);
    g_array_unref(code_text->gaps);
    g_free(code_text->is_slot_used);
    g_free(code_text);
}

HV_DEFINE_AUTO(hv_code_text, hv_code_text_unref)

static struct hv_code_text *new_code_text(struct hv_formatter *formatter,
                                          const struct hv_node *node)
{
    if (!formatter->expr_names)
        formatter->expr_names = g_new0(struct hv_expr_name_cache, 1);
    struct hv_code_text *code_text = g_new(struct hv_code_text, 1);
    *code_text =
        (struct hv_code_text){.text = g_string_new("{"),
                              .gaps = g_array_new(false, false, sizeof(struct hv_code_gap)),
                              .is_slot_used = g_new0(bool, node->slot_count)};
    g_ref_count_init(&code_text->reference_count);
    return code_text;
}

void hv_code_text_add_gap(struct hv_code_text *code_text, uint32_t slot, enum hv_precedence context)
{
    struct hv_code_gap gap = {code_text->text->len, slot, context};
    g_array_append_val(code_text->gaps, gap);
    code_text->is_slot_used[slot] = true;
}

void hv_append_selector(GString *out, const struct hv_info *info, uint32_t index)
{
    if (info && info->record.ptrs == 2 && index < 2 &&
        hv_builtin_classify(info) == HV_BUILTIN_TUPLE)
        g_string_append(out, index ? "snd" : "fst");
    else
        g_string_append_printf(out, "#%" PRIu32, index + 1);
}

static void append_selection(struct hv_code_text *code_text, const struct hv_map *map,
                             const struct hv_node *node)
{
    const struct hv_node *selectee = hv_printer_get_target(map, node, 0);
    hv_append_selector(code_text->text, selectee ? selectee->closure.info : nullptr,
                       node->closure.info->record.ptrs);
    g_string_append_c(code_text->text, ' ');
    hv_code_text_add_gap(code_text, 0, HV_PRECEDENCE_ATOM);
}

static bool is_application_thunk(const struct hv_map *map, const struct hv_node *node)
{
    const struct hv_info_record *record = &node->closure.info->record;
    return record->type >= HV_THUNK && record->type <= HV_THUNK_0_2 && node->slot_count &&
           hv_names_find_application(map->program->names, record->addr);
}

static void append_application(struct hv_code_text *code_text, const struct hv_formatter *formatter,
                               const struct hv_node *node)
{
    HV_AUTO(hv_decompilation) call = hv_decompilation_make_call(0, node->slot_count);
    hv_code_text_append_expr(code_text, formatter, node, call);
}

/* The source is preferred only to an expression that is incomplete. */
static struct hv_code_text *describe_interpreted(struct hv_formatter *formatter,
                                                 const struct hv_node *node)
{
    HV_AUTO(hv_code_text) decoded = new_code_text(formatter, node);
    hv_code_text_append_expr(decoded, formatter, node,
                             hv_map_get_node_code(formatter->map, node)->decompilation);
    HV_AUTO(hv_code_text) source = decoded->is_partial ? new_code_text(formatter, node) : nullptr;
    return source && hv_code_text_append_breakpoint(source, formatter, node)
               ? g_steal_pointer(&source)
               : g_steal_pointer(&decoded);
}

static struct hv_code_text *describe_opaque(struct hv_formatter *formatter, struct hv_node *node)
{
    const struct hv_map *map = formatter->map;
    bool is_selector = node->closure.info->record.type == HV_THUNK_SELECTOR && node->slot_count;
    bool is_application = is_application_thunk(map, node);
    bool is_undecoded = node->is_interpreted && !hv_node_get_name_source(map, node);
    if (!is_selector && !is_application && !is_undecoded && !map->options.source_directory)
        return nullptr;
    HV_AUTO(hv_code_text) code_text = new_code_text(formatter, node);
    if (is_selector)
        append_selection(code_text, map, node);
    else if (is_application)
        append_application(code_text, formatter, node);
    else if (is_undecoded)
        g_string_append_c(code_text->text, '?');
    else if (!hv_code_text_append_mapped_span(code_text, formatter, node))
        return nullptr;
    return g_steal_pointer(&code_text);
}

static void finish_code_text(struct hv_code_text *code_text, const struct hv_formatter *formatter,
                             const struct hv_node *node)
{
    const struct hv_map *map = formatter->map;
    code_text->expression_end = code_text->text->len;
    g_string_append_c(code_text->text, '}');
    hv_append_node_words(map, node, formatter->numeric_words, code_text->text);
    char separator = '(';
    for (uint32_t slot = 0; slot < node->slot_count; slot++) {
        const struct hv_node *target = hv_printer_get_target(map, node, slot);
        /* A constructor with no fields in a branch that is not shown retains nothing. */
        if (code_text->is_slot_used[slot] ||
            (node->code && target && target->anonymous && target->kind != HV_NODE_SCALAR &&
             target->kind != HV_NODE_THREAD))
            continue;
        g_string_append_c(code_text->text, separator);
        hv_code_text_add_gap(code_text, slot, HV_PRECEDENCE_LOWEST);
        separator = ',';
    }
    if (separator == ',')
        g_string_append_c(code_text->text, ')');
}

static bool are_texts_equal(const struct hv_code_text *a, const struct hv_code_text *b)
{
    if (!g_string_equal(a->text, b->text) || a->gaps->len != b->gaps->len ||
        a->expression_end != b->expression_end || a->is_partial != b->is_partial)
        return false;
    const struct hv_code_gap *other = (const void *)b->gaps->data;
    HV_EACH (const struct hv_code_gap, gap, a->gaps) {
        if (gap->offset != other->offset || gap->slot != other->slot ||
            gap->context != other->context)
            return false;
        other++;
    }
    return true;
}

/* The thunks of a chain have one text. Takes ownership of `code_text`. */
static struct hv_code_text *share_code_text(struct hv_formatter *formatter,
                                            struct hv_code_text *code_text)
{
    struct hv_code_text *last = formatter->last_code_text;
    if (!last || !are_texts_equal(last, code_text))
        return formatter->last_code_text = code_text;
    hv_code_text_unref(code_text);
    g_ref_count_inc(&last->reference_count);
    return last;
}

const struct hv_code_text *hv_formatter_get_code_text(struct hv_formatter *formatter, uint32_t id)
{
    struct hv_node *node = hv_map_get_node(formatter->map, id);
    if (formatter->map->options.raw ||
        (node->kind != HV_NODE_THUNK && node->kind != HV_NODE_FUNCTION))
        return nullptr;
    struct hv_code_text *code_text =
        g_hash_table_lookup(formatter->code_texts, GUINT_TO_POINTER(id));
    if (code_text)
        return code_text;
    code_text =
        node->code ? describe_interpreted(formatter, node) : describe_opaque(formatter, node);
    if (code_text) {
        finish_code_text(code_text, formatter, node);
        code_text = share_code_text(formatter, code_text);
        g_hash_table_insert(formatter->code_texts, GUINT_TO_POINTER(id), code_text);
    }
    return code_text;
}
