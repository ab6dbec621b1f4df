/* Writes the encoding that model/layout_table.h describes. */
#include "base/hash.h"
#include "model/layout_encoding.h"

const char *const hv_primitive_names[HV_PRIMITIVE_COUNT] = {
    [HV_PRIMITIVE_NONE] = "",           [HV_PRIMITIVE_INT8] = "int8",
    [HV_PRIMITIVE_INT16] = "int16",     [HV_PRIMITIVE_INT32] = "int32",
    [HV_PRIMITIVE_INT64] = "int64",     [HV_PRIMITIVE_WORD8] = "word8",
    [HV_PRIMITIVE_WORD16] = "word16",   [HV_PRIMITIVE_WORD32] = "word32",
    [HV_PRIMITIVE_WORD64] = "word64",   [HV_PRIMITIVE_FLOAT] = "float",
    [HV_PRIMITIVE_DOUBLE] = "double",   [HV_PRIMITIVE_CHAR] = "char",
    [HV_PRIMITIVE_ADDRESS] = "address",
};

uint64_t hv_layout_checksum_add_line(uint64_t checksum, const char *line, size_t length)
{
    uint64_t word;
    size_t offset = 0;
    for (; offset + sizeof word <= length; offset += sizeof word) {
        memcpy(&word, line + offset, sizeof word);
        checksum = hv_hash_combine(checksum, word);
    }
    word = 0;
    memcpy(&word, line + offset, length - offset);
    return hv_hash_combine(hv_hash_combine(checksum, word), length);
}

// NOLINTBEGIN(misc-no-recursion): HV_MAX_LAYOUT_DEPTH bounds the nesting of a layout.
static void encode_term(const struct hv_type_term *term, GString *out)
{
    if (term->kind == HV_TYPE_TERM_CONSTRUCTOR)
        g_string_append_printf(out, " %s/%u", term->name, term->argument_count);
    else if (term->kind == HV_TYPE_TERM_PARAMETER)
        g_string_append_printf(out, " $%u", term->parameter_index);
    else
        g_string_append(out, " ?");
    for (uint32_t i = 0; i < term->argument_count; i++)
        encode_term(&term->arguments[i], out);
}

static void encode_location(const struct hv_field *field, bool is_dictionary, GString *out)
{
    if (field->kind == HV_FIELD_POINTER)
        g_string_append_printf(out, "%s %u", is_dictionary ? "dictionary" : "pointer",
                               field->pointer_index);
    else if (field->primitive)
        g_string_append_printf(out, "%s%s %u", field->kind == HV_FIELD_SUM ? "sum " : "",
                               hv_primitive_names[field->primitive], field->byte_offset);
    else
        g_string_append(out, field->kind == HV_FIELD_VOID ? "void" : "unpacked");
}

static void encode_constructor(const struct hv_constructor_layout *layout, int level, GString *out);

static void encode_field(const struct hv_field *field, bool is_dictionary, int level, GString *out)
{
    g_string_append_printf(out, "%*s", 2 * level, "");
    encode_location(field, is_dictionary, out);
    g_string_append_printf(out, " %s", field->label ? field->label : "_");
    for (uint32_t i = 0; i < field->newtype_count; i++)
        g_string_append_printf(out, " newtype %s", field->newtypes[i]);
    if (field->type.kind != HV_TYPE_TERM_UNKNOWN)
        encode_term(&field->type, g_string_append(out, " type"));
    if (field->type_text)
        g_string_append_printf(out, " :: %s", field->type_text);
    g_string_append_c(out, '\n');
    for (uint32_t i = 0; i < field->constructor_count; i++)
        encode_constructor(&field->constructors[i], level + 1, out);
}

static void encode_constructor(const struct hv_constructor_layout *layout, int level, GString *out)
{
    g_string_append_printf(out, "%*sconstructor %s %s %s %u %u %u", 2 * level, "", layout->package,
                           layout->module, layout->name, layout->tag, layout->pointer_count,
                           layout->word_count);
    if (layout->is_infix)
        g_string_append_printf(out, " infix %u", layout->precedence);
    g_string_append_c(out, '\n');
    for (uint32_t i = 0; i < layout->dictionary_count; i++)
        encode_field(&layout->dictionaries[i], true, level + 1, out);
    for (uint32_t i = 0; i < layout->field_count; i++)
        encode_field(&layout->fields[i], false, level + 1, out);
}
// NOLINTEND(misc-no-recursion)

static void encode_body(const struct hv_constructor_layout *const *layouts, size_t layout_count,
                        const struct hv_layout_property *properties, size_t property_count,
                        GString *out)
{
    g_string_append(out, HV_LAYOUT_FORMAT_NAME " " HV_LAYOUT_FORMAT_VERSION "\n");
    for (size_t i = 0; i < property_count; i++)
        g_string_append_printf(out, "property %s %s\n", properties[i].name, properties[i].value);
    for (size_t i = 0; i < layout_count; i++)
        encode_constructor(layouts[i], 0, out);
}

void hv_layouts_encode(const struct hv_constructor_layout *const *layouts, size_t layout_count,
                       GString *out)
{
    encode_body(layouts, layout_count, nullptr, 0, out);
    g_string_append(out, "end\n");
}

void hv_layouts_encode_file(const struct hv_constructor_layout *const *layouts, size_t layout_count,
                            const struct hv_layout_property *properties, size_t property_count,
                            GString *out)
{
    size_t start = out->len;
    encode_body(layouts, layout_count, properties, property_count, out);
    uint64_t checksum = 0;
    for (const char *line = out->str + start, *end; (end = strchr(line, '\n')); line = end + 1)
        checksum = hv_layout_checksum_add_line(checksum, line, (size_t)(end - line));
    g_string_append_printf(out, "end %016" PRIx64 "\n", checksum);
}
