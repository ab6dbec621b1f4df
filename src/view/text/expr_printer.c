/* Prints decompiled code as Haskell. */
#include "view/text/expr_printer.h"

#include "view/text/show_literal.h"

// NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it.

static constexpr unsigned MAX_DEPTH = 200;

static void print_expr(struct hv_expr_printer *printer, const struct hv_expr *expr,
                       enum hv_precedence context);

static void append_text(const struct hv_expr_printer *printer, const char *text)
{
    g_string_append(printer->out, text);
}

static void append_if(const struct hv_expr_printer *printer, bool condition, const char *text)
{
    append_text(printer, condition ? text : "");
}

/* `marker` is "?" for what is unknown, and an ellipsis for what is elided. */
static void append_omission(const struct hv_expr_printer *printer, const char *marker)
{
    append_text(printer, marker);
    printer->code_text->is_partial = true;
}

/* Simplification. */

/* The limbs of a large literal are evaluated first, and then used once more. */
static bool is_big_literal(const struct hv_expr_printer *printer, const struct hv_expr *expr)
{
    struct hv_expr_name name;
    expr = hv_expr_get_definition(expr);
    return expr->kind == HV_EXPR_APPLY &&
           hv_expr_find_name(&printer->scope, expr->children[0], &name) && name.is_in_base &&
           g_str_equal(name.text, "bigNatFromWordList#");
}

/* A local that is used once, or costs nothing to repeat, is printed where it is used. */
static bool is_let_bound(const struct hv_expr_printer *printer, const struct hv_expr *local)
{
    return local->use_count > 1 && hv_expr_get_definition(local)->child_count &&
           !hv_expr_is_dictionary(&printer->scope, local) && !is_big_literal(printer, local);
}

static bool is_transparent(const struct hv_expr_printer *printer, const struct hv_expr *expr)
{
    if (expr->kind == HV_EXPR_LOCAL)
        return !is_let_bound(printer, expr);
    if (expr->kind == HV_EXPR_CASE)
        return expr->child_count == 2 && expr->children[1]->child_count == 1 &&
               (is_big_literal(printer, expr->children[0]) ||
                hv_expr_is_dictionary(&printer->scope, expr->children[0]));
    for (uint32_t i = 0; expr->kind == HV_EXPR_LET && i < expr->child_count - 1; i++)
        if (is_let_bound(printer, expr->children[i]))
            return false;
    return expr->kind == HV_EXPR_LET || expr->kind == HV_EXPR_ALTERNATIVE;
}

const struct hv_expr *hv_expr_printer_resolve(const struct hv_expr_printer *printer,
                                              const struct hv_expr *expr)
{
    for (unsigned i = 0; i < MAX_DEPTH && is_transparent(printer, expr); i++)
        expr = hv_expr_get_body(expr);
    return expr;
}

static void mark_slot_used(const struct hv_expr_printer *printer, const struct hv_expr *expr)
{
    uint32_t slot = hv_expr_get_slot(&printer->scope, expr);
    if (slot != HV_NO_SLOT)
        printer->code_text->is_slot_used[slot] = true;
}

struct hv_call hv_expr_printer_get_call(const struct hv_expr_printer *printer,
                                        const struct hv_expr *expr)
{
    struct hv_call call = {expr, .arguments = g_ptr_array_new()};
    for (unsigned depth = 0; depth < MAX_DEPTH && call.function->kind == HV_EXPR_APPLY; depth++) {
        for (uint32_t i = call.function->child_count; i-- > 1;)
            g_ptr_array_insert(call.arguments, 0, call.function->children[i]);
        call.function = hv_expr_printer_resolve(printer, call.function->children[0]);
    }
    bool is_constructor = call.function->kind == HV_EXPR_CONSTRUCT;
    for (uint32_t i = 0; is_constructor && i < call.function->child_count; i++)
        g_ptr_array_insert(call.arguments, (int)i, call.function->children[i]);
    if (is_constructor || !call.arguments->len
            ? hv_expr_find_name(&printer->scope, call.function, &call.name)
            : hv_expr_find_function_name(&printer->scope, call.function, &call.name))
        mark_slot_used(printer, call.function);

    guint kept_count = 0;
    for (guint i = 0; i < call.arguments->len; i++) {
        const struct hv_expr *argument = hv_expr_printer_resolve(printer, call.arguments->pdata[i]);
        if (i < call.name.dictionary_count || hv_expr_is_dictionary(&printer->scope, argument))
            mark_slot_used(printer, argument);
        else
            call.arguments->pdata[kept_count++] = (void *)argument;
    }
    g_ptr_array_set_size(call.arguments, (int)kept_count);
    return call;
}

/* Names. */

/* A variable must not capture the name of a root or of a function. */
static bool is_name_taken(const struct hv_expr_printer *printer, const char *text)
{
    struct hv_expr_name name;
    for (guint i = 0; i < printer->code->operands->len; i++)
        if (hv_expr_find_function_name(&printer->scope, printer->code->operands->pdata[i], &name) &&
            g_str_equal(name.text, text))
            return true;
    return g_hash_table_contains(printer->formatter->root_names, text);
}

static void print_variable(struct hv_expr_printer *printer, const struct hv_expr *variable)
{
    static const char letters[] = "xyzwvu";
    constexpr uint32_t LETTER_COUNT = sizeof letters - 1;
    uint32_t *number = &printer->variable_numbers[variable->id];
    bool is_new = !*number;
    size_t start = printer->out->len;
    do {
        if (is_new)
            *number = ++printer->variable_count;
        g_string_append_c(g_string_truncate(printer->out, start),
                          letters[(*number - 1) % LETTER_COUNT]);
        if (*number > LETTER_COUNT)
            hv_show_unsigned(printer->out, (*number - 1) / LETTER_COUNT);
    } while (is_new && is_name_taken(printer, printer->out->str + start));
}

static void print_binder(struct hv_expr_printer *printer, const struct hv_expr *variable)
{
    if (variable->use_count)
        print_variable(printer, variable);
    else
        append_text(printer, "_");
}

static bool is_operator(const struct hv_expr_name *name)
{
    return name->text && hv_name_is_symbolic(name->text) &&
           !(*name->text == '$' && g_ascii_isalpha(name->text[1]));
}

static void print_name(const struct hv_expr_printer *printer, const struct hv_expr_name *name)
{
    append_if(printer, is_operator(name), "(");
    if (name->qualifier)
        g_string_append_printf(printer->out, "%s.", name->qualifier);
    hv_append_printable(printer->out, name->text);
    append_if(printer, is_operator(name), ")");
}

/* Operators. One of unknown fixity is parenthesised, and so is any operator in its operands. */

static enum hv_precedence get_operand_context(const struct hv_expr_name *name,
                                              enum hv_associativity side)
{
    return name->base ? name->base->precedence + (name->base->associativity != side)
                      : HV_PRECEDENCE_APPLICATION;
}

/* A section has only one of the operands. */
static void print_infix(struct hv_expr_printer *printer, const struct hv_expr_name *name,
                        const struct hv_expr *left, const struct hv_expr *right,
                        enum hv_precedence context)
{
    bool is_section = !left || !right;
    bool is_parenthesised = is_section || (name->base ? name->base->precedence : 0) < context;
    append_if(printer, is_parenthesised, "(");
    /* A lambda extends as far as it can, so no operand has the lowest precedence. */
    if (left)
        print_expr(printer, left, MAX(get_operand_context(name, HV_ASSOCIATIVITY_LEFT), 1));
    append_if(printer, left, " ");
    hv_append_printable(printer->out, name->text);
    append_if(printer, right, " ");
    if (right)
        print_expr(printer, right, MAX(get_operand_context(name, HV_ASSOCIATIVITY_RIGHT), 1));
    append_if(printer, is_parenthesised, ")");
}

/* Calls. */

static void print_elements(struct hv_expr_printer *printer, const GPtrArray *elements,
                           const char *opening, const char *closing)
{
    append_text(printer, opening);
    for (guint i = 0; i < elements->len; i++) {
        append_if(printer, i, ",");
        print_expr(printer, elements->pdata[i], HV_PRECEDENCE_LOWEST);
    }
    append_text(printer, closing);
}

static bool is_nil(const struct hv_expr_printer *printer, const struct hv_expr *expr)
{
    const struct hv_node *target = hv_expr_get_target(&printer->scope, expr);
    return target ? target->builtin == HV_BUILTIN_NIL
                  : expr->kind == HV_EXPR_CONSTRUCT &&
                        hv_builtin_classify(expr->info) == HV_BUILTIN_NIL;
}

static bool print_list(struct hv_expr_printer *printer, const struct hv_expr *list)
{
    g_autoptr(GPtrArray) elements = g_ptr_array_new();
    for (; list->kind == HV_EXPR_CONSTRUCT && list->child_count == 2 &&
           hv_builtin_classify(list->info) == HV_BUILTIN_CONS &&
           elements->len < printer->code->exprs->len;
         list = hv_expr_printer_resolve(printer, list->children[1]))
        g_ptr_array_add(elements, list->children[0]);
    if (!elements->len || !is_nil(printer, list))
        return false;
    mark_slot_used(printer, list);
    print_elements(printer, elements, "[", "]");
    return true;
}

static bool print_range(struct hv_expr_printer *printer, const struct hv_call *call)
{
    bool has_step =
        hv_call_matches(call, "enumFromThen", 2) || hv_call_matches(call, "enumFromThenTo", 3);
    if (!has_step && !hv_call_matches(call, "enumFrom", 1) &&
        !hv_call_matches(call, "enumFromTo", 2))
        return false;
    append_text(printer, "[");
    for (guint i = 0; i <= has_step; i++) {
        append_if(printer, i, ",");
        print_expr(printer, hv_call_get_argument(call, i), HV_PRECEDENCE_LOWEST);
    }
    /* After a constructor, the dots would be a qualified operator. */
    const struct hv_node *target =
        hv_expr_get_target(&printer->scope, hv_call_get_argument(call, has_step));
    const char *end = printer->out->str + printer->out->len;
    while (g_ascii_isdigit(end[-1]))
        end--;
    bool is_number = target ? target->kind == HV_NODE_SCALAR : *end && strchr("[,", end[-1]);
    append_text(printer, is_number ? ".." : " .. ");
    if (call->arguments->len > 1u + has_step)
        print_expr(printer, hv_call_get_argument(call, 1 + has_step), HV_PRECEDENCE_NEGATION + 1);
    append_text(printer, "]");
    return true;
}

static void print_atom(struct hv_expr_printer *printer, const struct hv_call *call,
                       enum hv_precedence context);

static void print_call(struct hv_expr_printer *printer, const struct hv_call *call,
                       enum hv_precedence context)
{
    size_t start = printer->out->len, argument_count = call->arguments->len;
    bool is_constructor = call->function->kind == HV_EXPR_CONSTRUCT;
    if (hv_expr_printer_append_literal(printer, call)) {
        if (context > HV_PRECEDENCE_LOWEST && printer->out->str[start] == '-')
            g_string_append_c(g_string_insert_c(printer->out, (gssize)start, '('), ')');
    } else if (print_list(printer, call->function) || print_range(printer, call)) {
        return;
    } else if (is_constructor && call->function->info->record.nptrs && argument_count) {
        append_omission(printer, "?"); /* Its payload is not in source order. */
    } else if (is_constructor && hv_builtin_classify(call->function->info) == HV_BUILTIN_TUPLE) {
        print_elements(printer, call->arguments, "(", ")");
    } else if (is_operator(&call->name) && (argument_count == 1 || argument_count == 2)) {
        print_infix(printer, &call->name, hv_call_get_argument(call, 0),
                    argument_count == 2 ? hv_call_get_argument(call, 1) : nullptr, context);
    } else {
        bool is_parenthesised = argument_count && context > HV_PRECEDENCE_APPLICATION;
        append_if(printer, is_parenthesised, "(");
        print_atom(printer, call, argument_count ? HV_PRECEDENCE_APPLICATION : context);
        for (size_t i = 0; i < argument_count; i++) {
            append_text(printer, " ");
            print_expr(printer, hv_call_get_argument(call, i), HV_PRECEDENCE_ATOM);
        }
        append_if(printer, is_parenthesised, ")");
    }
}

/* Binders. */

/* Prints `\x -> x * 2` as `(* 2)`, and `\x -> 2 * x` as `(2 *)`. */
static bool print_section(struct hv_expr_printer *printer, const struct hv_expr *parameter,
                          const struct hv_expr *body)
{
    HV_AUTO_CALL call = hv_expr_printer_get_call(printer, body);
    if (parameter->use_count != 1 || !is_operator(&call.name) || call.arguments->len != 2)
        return false;
    const struct hv_expr *left = hv_call_get_argument(&call, 0);
    const struct hv_expr *right = hv_call_get_argument(&call, 1);
    if (right != parameter && (left != parameter || g_str_equal(call.name.text, "-")))
        return false;
    print_infix(printer, &call.name, left == parameter ? nullptr : left,
                right == parameter ? nullptr : right, HV_PRECEDENCE_LOWEST);
    return true;
}

static void print_lambda(struct hv_expr_printer *printer, const struct hv_expr *lambda,
                         enum hv_precedence context)
{
    g_autoptr(GPtrArray) parameters = g_ptr_array_new();
    const struct hv_expr *body = lambda;
    for (unsigned depth = 0; depth < MAX_DEPTH && body->kind == HV_EXPR_LAMBDA; depth++) {
        for (uint32_t i = 0; i < body->child_count - 1; i++)
            if (!hv_expr_is_dictionary(&printer->scope, body->children[i]))
                g_ptr_array_add(parameters, body->children[i]);
        body = hv_expr_printer_resolve(printer, hv_expr_get_body(body));
    }
    if (!parameters->len) {
        print_expr(printer, body, context);
        return;
    }
    if (parameters->len == 1 && print_section(printer, parameters->pdata[0], body))
        return;
    append_text(printer, context > HV_PRECEDENCE_LOWEST ? "(\\" : "\\");
    for (guint i = 0; i < parameters->len; i++) {
        print_binder(printer, parameters->pdata[i]);
        append_text(printer, " ");
    }
    append_text(printer, "-> ");
    print_expr(printer, body, HV_PRECEDENCE_LOWEST);
    append_if(printer, context > HV_PRECEDENCE_LOWEST, ")");
}

static void print_let(struct hv_expr_printer *printer, const struct hv_expr *let)
{
    const char *separator = "let ";
    for (uint32_t i = 0; i < let->child_count - 1; i++) {
        if (!is_let_bound(printer, let->children[i]))
            continue;
        append_text(printer, separator);
        print_variable(printer, let->children[i]);
        append_text(printer, " = ");
        print_expr(printer, hv_expr_get_body(let->children[i]), HV_PRECEDENCE_LOWEST);
        separator = "; ";
    }
    append_text(printer, " in ");
    print_expr(printer, hv_expr_get_body(let), HV_PRECEDENCE_LOWEST);
}

/* Case expressions. Bytecode tests tags, so the constructors are known only from the scrutinee. */

/* Returns the constructor in the alternative's pattern, "_", or nullptr if it is not known. */
static const char *find_pattern_name(const struct hv_expr *alternative,
                                     const struct hv_base_constructor *constructors,
                                     const struct hv_info *info)
{
    uint32_t field_count = alternative->child_count - 1, match_count = 0;
    const struct hv_base_constructor *match = nullptr;
    for (unsigned tag = 0; constructors && constructors[tag].name; tag++) {
        if (alternative->tag_mask >> tag & 1) {
            match = &constructors[tag];
            match_count++;
        }
    }
    if (match_count > 1 && !field_count)
        return "_";
    if (match && (!field_count || field_count == match->field_count))
        return field_count || !match->field_count ? match->name : "_";
    bool is_only_alternative = alternative->tag_mask == (2u << HV_MAX_CASE_TAG) - 1;
    return is_only_alternative && info && !info->record.tag && !info->record.nptrs &&
                   info->record.ptrs == field_count
               ? info->name
               : nullptr;
}

static void print_alternative(struct hv_expr_printer *printer, const struct hv_expr *alternative,
                              const char *constructor)
{
    uint32_t field_count = alternative->child_count - 1;
    bool is_tuple = g_str_has_prefix(constructor, "(,");
    bool is_cons = g_str_equal(constructor, ":");
    if (!is_tuple && !is_cons)
        print_name(printer, &(struct hv_expr_name){constructor});
    for (uint32_t i = 0; i < field_count; i++) {
        append_text(printer, is_tuple ? (i ? "," : "(") : is_cons ? (i ? ":" : "") : " ");
        print_binder(printer, alternative->children[i]);
    }
    append_text(printer, is_tuple ? ") -> " : " -> ");
    print_expr(printer, hv_expr_get_body(alternative), HV_PRECEDENCE_LOWEST);
}

static void print_case(struct hv_expr_printer *printer, const struct hv_expr *expr)
{
    const struct hv_info *info;
    const struct hv_base_constructor *constructors =
        hv_expr_infer_constructors(&printer->scope, expr->children[0], &info);
    if (expr->children[0]->kind == HV_EXPR_VARIABLE)
        constructors = hv_expr_infer_parameter(&printer->scope, printer->code, expr->children[0]);
    uint32_t count = expr->child_count - 1, wildcard_count = 0;
    struct hv_expr *const *alternatives = expr->children + 1;
    const char *names[HV_MAX_CASE_TAG + 1] = {};
    bool is_known = count > 0;
    for (uint32_t i = 0; i < count; i++) {
        names[i] = find_pattern_name(alternatives[i], constructors, info);
        is_known &= names[i] && (wildcard_count += *names[i] == '_') <= 1;
    }

    bool is_if = is_known && count == 2 && g_strcmp0(names[0], "False") == 0;
    append_text(printer, is_if ? "if " : "case ");
    print_expr(printer, expr->children[0], HV_PRECEDENCE_LOWEST);
    if (is_if) {
        append_text(printer, " then ");
        print_expr(printer, alternatives[1], HV_PRECEDENCE_LOWEST);
        append_text(printer, " else ");
        print_expr(printer, alternatives[0], HV_PRECEDENCE_LOWEST);
    } else if (is_known) {
        const char *separator = " of {";
        for (uint32_t i = 0; i < 2 * count; i++) { /* A wildcard is last. */
            if ((*names[i % count] == '_') == (i >= count)) {
                append_text(printer, separator);
                print_alternative(printer, alternatives[i % count], names[i % count]);
                separator = "; ";
            }
        }
        append_text(printer, "}");
    } else {
        append_omission(printer, " of " HV_ELLIPSIS);
    }
}

/* Prints a case expression that only evaluates its scrutinee, or only selects a field of it. */
static bool print_trivial_case(struct hv_expr_printer *printer, const struct hv_expr *expr,
                               enum hv_precedence context)
{
    if (expr->child_count != 2 || expr->children[1]->tag_mask != (2u << HV_MAX_CASE_TAG) - 1)
        return false;
    const struct hv_expr *alternative = expr->children[1];
    const struct hv_expr *body = hv_expr_printer_resolve(printer, alternative);
    uint32_t field_count = alternative->child_count - 1, index = 0;
    while (index < field_count && alternative->children[index] != body)
        index++;
    if (field_count && index == field_count)
        return false;
    append_if(printer, context > HV_PRECEDENCE_APPLICATION, "(");
    const struct hv_info *info;
    hv_expr_infer_constructors(&printer->scope, expr->children[0], &info);
    if (field_count)
        hv_append_selector(printer->out, info, index);
    append_text(printer, field_count ? " " : "seq ");
    print_expr(printer, expr->children[0], HV_PRECEDENCE_ATOM);
    if (!field_count) {
        append_text(printer, " ");
        print_expr(printer, body, HV_PRECEDENCE_ATOM);
    }
    append_if(printer, context > HV_PRECEDENCE_APPLICATION, ")");
    return true;
}

/* Prints the function of a call. */
static void print_atom(struct hv_expr_printer *printer, const struct hv_call *call,
                       enum hv_precedence context)
{
    const struct hv_expr *expr = call->function;
    uint32_t slot = hv_expr_get_slot(&printer->scope, expr);
    if (call->name.text) {
        print_name(printer, &call->name);
    } else if (slot != HV_NO_SLOT) {
        /* The printer parenthesises a negative number only above the precedence of negation. */
        hv_code_text_add_gap(printer->code_text, slot,
                             context ? MAX(context, HV_PRECEDENCE_NEGATION + 1) : context);
    } else if (expr->kind == HV_EXPR_VARIABLE || expr->kind == HV_EXPR_LOCAL) {
        print_variable(printer, expr);
    } else if (expr->kind == HV_EXPR_LAMBDA) {
        print_lambda(printer, expr, context);
    } else if (expr->kind != HV_EXPR_LET && expr->kind != HV_EXPR_CASE) {
        append_omission(printer, "?");
    } else if (expr->kind == HV_EXPR_LET || !print_trivial_case(printer, expr, context)) {
        append_if(printer, context > HV_PRECEDENCE_LOWEST, "(");
        (expr->kind == HV_EXPR_LET ? print_let : print_case)(printer, expr);
        append_if(printer, context > HV_PRECEDENCE_LOWEST, ")");
    }
}

static void print_expr(struct hv_expr_printer *printer, const struct hv_expr *expr,
                       enum hv_precedence context)
{
    constexpr size_t MAX_TEXT_BYTES = 1 << 16;
    if (printer->depth == MAX_DEPTH || printer->out->len > MAX_TEXT_BYTES) {
        append_omission(printer, HV_ELLIPSIS);
        return;
    }
    HV_AUTO_CALL call = hv_expr_printer_get_call(printer, hv_expr_printer_resolve(printer, expr));
    printer->depth++;
    print_call(printer, &call, context);
    printer->depth--;
}

// NOLINTEND(misc-no-recursion)

void hv_code_text_append_expr(struct hv_code_text *code_text, const struct hv_formatter *formatter,
                              const struct hv_node *node, const struct hv_decompilation *code)
{
    g_autofree uint32_t *variable_numbers = g_new0(uint32_t, code->exprs->len);
    struct hv_expr_printer printer = {{formatter->map, node, formatter->expr_names},
                                      formatter,
                                      code,
                                      code_text,
                                      code_text->text,
                                      variable_numbers};
    g_autofree bool *dictionary_variables = hv_expr_find_dictionary_variables(&printer.scope, code);
    printer.scope.dictionary_variables = dictionary_variables;
    print_expr(&printer, code->result, HV_PRECEDENCE_LOWEST);
    for (guint i = 0; i < code->operands->len; i++)
        if (hv_expr_is_dictionary(&printer.scope, code->operands->pdata[i]))
            mark_slot_used(&printer, code->operands->pdata[i]);
}
