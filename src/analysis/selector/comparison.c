#include "analysis/selector/comparison.h"

#include "analysis/selector/string_value.h"
#include "ghc/names/constructor_lookup.h"

static enum hv_ordering compare_numbers(long double value, long double literal)
{
    return value < literal    ? HV_LESS
           : value > literal  ? HV_GREATER
           : value == literal ? HV_EQUAL
                              : HV_UNORDERED;
}

/* As in Haskell, the literal is rounded to the type of a Float or Double. */
static enum hv_ordering compare_primitive(const struct hv_decoded_value *value,
                                          const struct hv_literal *literal)
{
    enum hv_primitive primitive = value->primitive;
    if (literal->kind !=
        (primitive == HV_PRIMITIVE_CHAR ? HV_LITERAL_CHARACTER : HV_LITERAL_NUMBER))
        return HV_UNORDERED;
    return compare_numbers(value->number, primitive == HV_PRIMITIVE_FLOAT ? (float)literal->number
                                          : primitive == HV_PRIMITIVE_DOUBLE
                                              ? (double)literal->number
                                              : literal->number);
}

/* A partly evaluated string is ordered if its evaluated prefix decides the result. */
static enum hv_ordering compare_string(struct hv_value_decoder *decoder, struct hv_closure value,
                                       enum hv_builtin builtin, const char *text)
{
    size_t length = strlen(text);
    GString *prefix = g_string_truncate(decoder->scratch, 0);
    enum hv_string_status status =
        hv_string_value_read(&decoder->cursor, value, builtin, length + 1, prefix);
    int difference = memcmp(prefix->str, text, MIN(prefix->len, length));
    if (difference || prefix->len > length)
        return difference < 0 ? HV_LESS : HV_GREATER;
    return status != HV_STRING_COMPLETE ? HV_UNORDERED : prefix->len < length ? HV_LESS : HV_EQUAL;
}

static bool has_name(const struct hv_constructor_layout *layout, const char *name)
{
    size_t module_length = strlen(layout->module);
    bool is_qualified =
        strncmp(name, layout->module, module_length) == 0 && name[module_length] == '.';
    return g_str_equal(is_qualified ? name + module_length + 1 : name, layout->name);
}

static bool is_constructor(const struct hv_path_value *value, const char *name)
{
    if (!value->field)
        return hv_constructor_matches(value->closure.info, name);
    const struct hv_constructor_layout *layout =
        hv_field_get_constructor(value->field, hv_closure_get_payload(&value->closure));
    return layout && has_name(layout, name);
}

enum hv_ordering hv_compare_with_literal(struct hv_value_decoder *decoder,
                                         const struct hv_path_value *value,
                                         const struct hv_literal *literal)
{
    if (literal->kind == HV_LITERAL_CONSTRUCTOR)
        return is_constructor(value, literal->text) ? HV_EQUAL : HV_UNORDERED;
    struct hv_decoded_value decoded = hv_value_decode(decoder, value);
    if (decoded.primitive)
        return compare_primitive(&decoded, literal);
    return decoded.closure.info && literal->kind == HV_LITERAL_STRING
               ? compare_string(decoder, decoded.closure, decoded.builtin, literal->text)
               : HV_UNORDERED;
}
