/* Checks a constructor layout that comes from a file or from a target. */
#include "base/limits.h"
#include "model/layout_encoding.h"

/* Valid UTF-8, not empty, and with no character that could steer a terminal. */
static bool is_printable(const char *text, bool allows_spaces)
{
    if (!text || !*text || strnlen(text, HV_MAX_NAME_BYTES + 1) > HV_MAX_NAME_BYTES)
        return false;
    for (; *text; text = g_utf8_next_char(text)) {
        while (*text > ' ' && *text < 0x7f)
            text++;
        if (!*text)
            break;
        gunichar character = g_utf8_get_char_validated(text, -1);
        if (character == ' ' ? !allows_spaces
                             : !g_unichar_validate(character) || !g_unichar_isgraph(character))
            return false;
    }
    return true;
}

// NOLINTBEGIN(misc-no-recursion): HV_MAX_LAYOUT_DEPTH bounds the nesting of a layout.
static bool is_valid_term(const struct hv_type_term *term, unsigned depth)
{
    if (term->kind != HV_TYPE_TERM_CONSTRUCTOR)
        return term->kind <= HV_TYPE_TERM_PARAMETER && term->argument_count == 0;
    if (depth > HV_MAX_LAYOUT_DEPTH || !is_printable(term->name, false))
        return false;
    for (uint32_t i = 0; i < term->argument_count; i++)
        if (!is_valid_term(&term->arguments[i], depth + 1))
            return false;
    return true;
}

static bool has_valid_attributes(const struct hv_field *field)
{
    for (uint32_t i = 0; i < field->newtype_count; i++)
        if (!is_printable(field->newtypes[i], false))
            return false;
    return (!field->label ||
            (is_printable(field->label, false) && strcmp(field->label, "_") != 0)) &&
           (!field->type_text || is_printable(field->type_text, true)) &&
           is_valid_term(&field->type, 1);
}

static bool has_valid_location(const struct hv_field *field,
                               const struct hv_constructor_layout *outermost)
{
    if (field->primitive >= HV_PRIMITIVE_COUNT)
        return false;
    uint64_t start = field->byte_offset, size = hv_primitive_get_size_bytes(field->primitive);
    uint64_t pointer_bytes = 8 * (uint64_t)outermost->pointer_count;
    bool is_in_words = size && start % size == 0 && start >= pointer_bytes &&
                       start + size <= pointer_bytes + 8 * (uint64_t)outermost->word_count;
    switch (field->kind) {
    case HV_FIELD_POINTER:
        return !size && !field->constructor_count &&
               field->pointer_index < outermost->pointer_count;
    case HV_FIELD_PRIMITIVE:
        return is_in_words && !field->constructor_count;
    case HV_FIELD_UNPACKED:
        return !size && field->constructor_count == 1;
    case HV_FIELD_SUM:
        return is_in_words && field->constructor_count > 0;
    case HV_FIELD_VOID:
        return !size && !field->constructor_count;
    }
    return false;
}

static struct hv_error *validate_constructor(const struct hv_constructor_layout *layout,
                                             const struct hv_constructor_layout *outermost,
                                             unsigned depth)
{
    if (depth > HV_MAX_LAYOUT_DEPTH)
        return hv_error_new(HV_LIMIT, "constructors are unpacked more than %u deep",
                            HV_MAX_LAYOUT_DEPTH);
    if (!is_printable(layout->package, false) || !is_printable(layout->module, false) ||
        !is_printable(layout->name, false))
        return hv_error_new(HV_BAD_DATA, "a constructor's name is not printable");
    if (layout->pointer_count > HV_MAX_FIELDS || layout->word_count > HV_MAX_FIELDS ||
        layout->precedence > 9 || (layout->is_infix && layout->field_count != 2))
        return hv_error_new(HV_BAD_DATA, "the counts or the fixity of %s are invalid",
                            layout->name);
    for (uint32_t i = 0; i < layout->dictionary_count; i++) {
        const struct hv_field *field = &layout->dictionaries[i];
        if (field->kind != HV_FIELD_POINTER || !has_valid_location(field, outermost) ||
            !has_valid_attributes(field))
            return hv_error_new(HV_BAD_DATA, "dictionary %u of %s is invalid", i + 1, layout->name);
    }
    for (uint32_t i = 0; i < layout->field_count; i++) {
        const struct hv_field *field = &layout->fields[i];
        if (!has_valid_location(field, outermost) || !has_valid_attributes(field) ||
            !field->label != !layout->fields[0].label)
            return hv_error_new(HV_BAD_DATA, "field %u of %s is invalid", i + 1, layout->name);
        for (uint32_t j = 0; j < field->constructor_count; j++)
            HV_TRY(validate_constructor(&field->constructors[j], outermost, depth + 1));
    }
    return nullptr;
}
// NOLINTEND(misc-no-recursion)

struct pointer_coverage {
    uint32_t count;
    bool *is_covered; /* By pointer index. If it is nullptr, duplicates are counted too. */
};

static void count_pointer(void *data, const struct hv_field *field)
{
    struct pointer_coverage *coverage = data;
    if (field->kind != HV_FIELD_POINTER)
        return;
    coverage->count += !coverage->is_covered || !coverage->is_covered[field->pointer_index];
    if (coverage->is_covered)
        coverage->is_covered[field->pointer_index] = true;
}

/* The first pass keeps the allocation proportional to the layout, whatever count it claims. */
static bool covers_every_pointer(const struct hv_constructor_layout *layout)
{
    struct pointer_coverage coverage = {};
    hv_constructor_layout_visit_leaves(layout, nullptr, count_pointer, &coverage);
    if (coverage.count < layout->pointer_count)
        return false;
    g_autofree bool *is_covered = g_new0(bool, layout->pointer_count);
    coverage = (struct pointer_coverage){0, is_covered};
    hv_constructor_layout_visit_leaves(layout, nullptr, count_pointer, &coverage);
    return coverage.count == layout->pointer_count;
}

struct hv_error *hv_constructor_layout_validate(const struct hv_constructor_layout *layout)
{
    HV_TRY(validate_constructor(layout, layout, 1));
    if (!covers_every_pointer(layout))
        return hv_error_new(HV_BAD_DATA, "a pointer of %s belongs to no field", layout->name);
    return nullptr;
}
