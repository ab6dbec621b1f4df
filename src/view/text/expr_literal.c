/* Recognizes the code that the compiler generates for literals. */
#include "view/text/expr_printer.h"

#include "view/text/show_literal.h"

#include <stdckdint.h>

static enum hv_builtin classify_scalar(const struct hv_expr *expr)
{
    if (expr->kind != HV_EXPR_CONSTRUCT || expr->child_count != 1 ||
        expr->children[0]->kind != HV_EXPR_WORD)
        return HV_BUILTIN_NONE;
    enum hv_builtin builtin = hv_builtin_classify(expr->info);
    return hv_builtin_is_scalar(builtin) ? builtin : HV_BUILTIN_NONE;
}

static bool append_string(const struct hv_expr_printer *printer, const struct hv_call *call)
{
    const char *string =
        hv_call_matches(call, "unpackCString#", 1) || hv_call_matches(call, "unpackCStringUtf8#", 1)
            ? hv_call_get_argument(call, 0)->string
            : nullptr;
    if (!string)
        return false;
    /* GHC encodes NUL as two bytes, which are not valid UTF-8. The literal is cut there. */
    const char *end;
    g_utf8_validate(string, (gssize)MIN(strlen(string), HV_MAX_LITERAL_BYTES), &end);
    if (!printer->formatter->contents) {
        g_string_append(printer->out, "\"" HV_ELLIPSIS "\"");
        return true;
    }
    hv_show_string(printer->out, string, end - string, true, SIZE_MAX);
    g_string_append(printer->out, *end ? HV_ELLIPSIS : "");
    return true;
}

/* Appends the words of a list of boxed literals to `out`. */
static bool read_word_list(const struct hv_expr *list, GArray *out)
{
    for (list = hv_expr_get_definition(list);
         list->kind == HV_EXPR_CONSTRUCT && list->child_count == 2 &&
         out->len < HV_MAX_LITERAL_BYTES;
         list = hv_expr_get_definition(list->children[1])) {
        if (!classify_scalar(list->children[0]))
            return false;
        g_array_append_val(out, list->children[0]->children[0]->word);
    }
    return out->len && !list->child_count;
}

/* From GHC 9.0 it is a constructor around `bigNatFromWordList#`, most significant word first. */
static bool append_big_number(const struct hv_expr_printer *printer, const struct hv_expr *expr)
{
    if (expr->kind != HV_EXPR_CONSTRUCT || expr->child_count != 1 ||
        !hv_builtin_is_big_number(hv_builtin_classify(expr->info)))
        return false;
    HV_AUTO_CALL call =
        hv_expr_printer_get_call(printer, hv_expr_get_definition(expr->children[0]));
    g_autoptr(GArray) words = g_array_new(false, false, sizeof(uint64_t));
    if (!hv_call_matches(&call, "bigNatFromWordList#", 1) ||
        !read_word_list(hv_call_get_argument(&call, 0), words))
        return false;
    g_autofree uint64_t *limbs = g_new(uint64_t, words->len);
    for (guint i = 0; i < words->len; i++)
        limbs[i] = g_array_index(words, uint64_t, words->len - 1 - i);
    if (hv_builtin_classify(expr->info) == HV_BUILTIN_BIG_NEGATIVE)
        g_string_append_c(printer->out, '-');
    hv_show_magnitude(printer->out, limbs, words->len);
    return true;
}

/* A literal of up to 15 digits is the shortest decimal that reads as its Double. */
static bool append_fraction(const struct hv_expr_printer *printer, const struct hv_call *ratio)
{
    constexpr int64_t MAX_EXACT_DIGITS = 999'999'999'999'999;
    if (!hv_call_matches(ratio, ":%", 2) || !classify_scalar(hv_call_get_argument(ratio, 0)) ||
        !classify_scalar(hv_call_get_argument(ratio, 1)))
        return false;
    int64_t numerator = (int64_t)hv_call_get_argument(ratio, 0)->children[0]->word;
    int64_t denominator = (int64_t)hv_call_get_argument(ratio, 1)->children[0]->word;
    if (denominator <= 0 || denominator > MAX_EXACT_DIGITS)
        return false;
    int64_t scaled = numerator;
    while (scaled % denominator)
        if (ckd_mul(&scaled, scaled, 10))
            return false;
    if (scaled / denominator > MAX_EXACT_DIGITS || scaled / denominator < -MAX_EXACT_DIGITS)
        return false;
    double value = (double)numerator / (double)denominator;
    uint64_t word;
    memcpy(&word, &value, sizeof word);
    hv_show_scalar(printer->out, HV_BUILTIN_DOUBLE, word);
    return true;
}

static bool append_constant(const struct hv_expr_printer *printer, const struct hv_call *call)
{
    enum hv_builtin builtin = classify_scalar(call->function);
    if (builtin)
        hv_append_scalar(printer->formatter, builtin, call->function->children[0]->word,
                         printer->out);
    return builtin || append_string(printer, call) || append_big_number(printer, call->function);
}

/* The same for a constant that is converted to an overloaded type. */
static bool append_overloaded(const struct hv_expr_printer *printer, const struct hv_call *call)
{
    bool is_fraction = hv_call_matches(call, "fromRational", 1);
    if (!is_fraction && !hv_call_matches(call, "fromInteger", 1) &&
        !hv_call_matches(call, "fromString", 1))
        return append_constant(printer, call);
    HV_AUTO_CALL constant = hv_expr_printer_get_call(printer, hv_call_get_argument(call, 0));
    return is_fraction ? append_fraction(printer, &constant) : append_constant(printer, &constant);
}

bool hv_expr_printer_append_literal(const struct hv_expr_printer *printer,
                                    const struct hv_call *call)
{
    if (!hv_call_matches(call, "negate", 1))
        return append_overloaded(printer, call);
    HV_AUTO_CALL magnitude = hv_expr_printer_get_call(printer, hv_call_get_argument(call, 0));
    size_t start = printer->out->len;
    g_string_append_c(printer->out, '-');
    if (append_overloaded(printer, &magnitude) && g_ascii_isdigit(printer->out->str[start + 1]))
        return true;
    g_string_truncate(printer->out, start);
    return false;
}
