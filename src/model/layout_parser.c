/* Parses the encoding that model/layout_table.h describes. The text is copied into the table's
 * arena and split there, so the layouts' strings need no further copy. */
#include "base/limits.h"
#include "model/layout_encoding.h"

struct parser {
    struct hv_layout_table *table;
    char *next_line, *text_end; /* There is an extra newline at `text_end`. */
    size_t line_number;
    uint64_t checksum, previous_checksum; /* With and without the current line. */
    char *rest;                           /* Of the current line; nullptr after the last line. */
    size_t indent;
    /* The elements of the arrays that are being read. Inner arrays are above outer ones. */
    GArray *fields, *constructors, *terms, *newtypes;
};

static void advance_line(struct parser *parser)
{
    parser->rest = nullptr;
    parser->indent = 0;
    while (parser->next_line < parser->text_end) {
        char *line = parser->next_line;
        char *newline = memchr(line, '\n', (size_t)(parser->text_end - line) + 1);
        parser->next_line = newline + 1;
        parser->line_number++;
        size_t length = (size_t)(newline - line) - (newline > line && newline[-1] == '\r');
        line[length] = '\0';
        if (length == 0 || line[0] == '#')
            continue;
        parser->previous_checksum = parser->checksum;
        parser->checksum = hv_layout_checksum_add_line(parser->checksum, line, length);
        parser->indent = strspn(line, " ");
        parser->rest = line + parser->indent;
        return;
    }
}

static bool is_at_level(const struct parser *parser, unsigned level)
{
    return parser->rest && parser->indent == 2 * (size_t)level;
}

/* "" at the end of the line. */
static char *read_word(struct parser *parser)
{
    char *word = parser->rest, *end = strchrnul(word, ' ');
    parser->rest = end + (*end == ' ');
    *end = '\0';
    return word;
}

static bool accept_keyword(struct parser *parser, const char *keyword)
{
    size_t length = strlen(keyword);
    if (strncmp(parser->rest, keyword, length) != 0 ||
        (parser->rest[length] != ' ' && parser->rest[length] != '\0'))
        return false;
    parser->rest += length + (parser->rest[length] == ' ');
    return true;
}

static struct hv_error *make_syntax_error(const char *expected)
{
    return hv_error_new(HV_BAD_DATA, "expected %s", expected);
}

static struct hv_error *parse_number(const char *word, uint32_t *out)
{
    uint64_t value = 0;
    const char *digit = word;
    for (; g_ascii_isdigit(*digit) && value <= UINT32_MAX; digit++)
        value = 10 * value + (uint64_t)(*digit - '0');
    if (digit == word || *digit || value > UINT32_MAX)
        return make_syntax_error("a 32-bit decimal number");
    *out = (uint32_t)value;
    return nullptr;
}

static struct hv_error *finish_line(struct parser *parser)
{
    if (*parser->rest)
        return make_syntax_error("the end of the line");
    advance_line(parser);
    return nullptr;
}

static struct hv_error *check_depth(unsigned depth)
{
    return depth <= HV_MAX_LAYOUT_DEPTH
               ? nullptr
               : hv_error_new(HV_LIMIT, "nesting is more than %u deep", HV_MAX_LAYOUT_DEPTH);
}

/* Moves the elements of `stack` from the index `start` on into the arena. */
static void *pop_array(struct parser *parser, GArray *stack, unsigned start, uint32_t *count)
{
    size_t element_bytes = g_array_get_element_size(stack);
    *count = stack->len - start;
    if (*count == 0)
        return nullptr;
    void *array = hv_layout_table_copy_bytes(parser->table, stack->data + start * element_bytes,
                                             *count * element_bytes);
    g_array_set_size(stack, start);
    return array;
}

// NOLINTBEGIN(misc-no-recursion): HV_MAX_LAYOUT_DEPTH bounds the nesting of a layout.
static struct hv_error *parse_term(struct parser *parser, unsigned depth, struct hv_type_term *out)
{
    char *word = read_word(parser), *slash = strrchr(word, '/');
    if (!slash && word[0] == '$') {
        out->kind = HV_TYPE_TERM_PARAMETER;
        return parse_number(word + 1, &out->parameter_index);
    }
    if (!slash)
        return strcmp(word, "?") == 0 ? nullptr : make_syntax_error("a type");
    HV_TRY(check_depth(depth));
    uint32_t argument_count;
    HV_TRY(parse_number(slash + 1, &argument_count));
    *slash = '\0';
    out->kind = HV_TYPE_TERM_CONSTRUCTOR;
    out->name = word;
    unsigned start = parser->terms->len;
    for (uint32_t i = 0; i < argument_count; i++) {
        struct hv_type_term argument = {};
        HV_TRY(parse_term(parser, depth + 1, &argument));
        g_array_append_val(parser->terms, argument);
    }
    out->arguments = pop_array(parser, parser->terms, start, &out->argument_count);
    return nullptr;
}

static struct hv_error *parse_location(struct parser *parser, struct hv_field *out)
{
    if (accept_keyword(parser, "pointer")) {
        out->kind = HV_FIELD_POINTER;
        return parse_number(read_word(parser), &out->pointer_index);
    }
    out->kind = accept_keyword(parser, "unpacked") ? HV_FIELD_UNPACKED
                : accept_keyword(parser, "void")   ? HV_FIELD_VOID
                : accept_keyword(parser, "sum")    ? HV_FIELD_SUM
                                                   : HV_FIELD_PRIMITIVE;
    if (out->kind == HV_FIELD_UNPACKED || out->kind == HV_FIELD_VOID)
        return nullptr;
    const char *name = read_word(parser);
    for (unsigned i = HV_PRIMITIVE_NONE + 1; i < HV_PRIMITIVE_COUNT; i++) {
        if (strcmp(name, hv_primitive_names[i]) == 0) {
            out->primitive = (enum hv_primitive)i;
            return parse_number(read_word(parser), &out->byte_offset);
        }
    }
    return make_syntax_error("a field's location");
}

static struct hv_error *parse_attributes(struct parser *parser, struct hv_field *out)
{
    out->label = accept_keyword(parser, "_") ? nullptr : read_word(parser);
    while (accept_keyword(parser, "newtype"))
        g_array_append_vals(parser->newtypes, &(const char *){read_word(parser)}, 1);
    out->newtypes = pop_array(parser, parser->newtypes, 0, &out->newtype_count);
    if (accept_keyword(parser, "type"))
        HV_TRY(parse_term(parser, 1, &out->type));
    if (accept_keyword(parser, "::")) {
        out->type_text = parser->rest;
        parser->rest = strchr(parser->rest, '\0');
    }
    return finish_line(parser);
}

static struct hv_error *parse_constructor(struct parser *parser, unsigned level,
                                          struct hv_constructor_layout *out);

static struct hv_error *parse_field(struct parser *parser, unsigned level, struct hv_field *out)
{
    HV_TRY(parse_location(parser, out));
    HV_TRY(parse_attributes(parser, out));
    unsigned start = parser->constructors->len;
    while (is_at_level(parser, level + 1)) {
        struct hv_constructor_layout constructor = {};
        HV_TRY(parse_constructor(parser, level + 1, &constructor));
        g_array_append_val(parser->constructors, constructor);
    }
    out->constructors = pop_array(parser, parser->constructors, start, &out->constructor_count);
    return nullptr;
}

static struct hv_error *parse_constructor_line(struct parser *parser,
                                               struct hv_constructor_layout *out)
{
    if (!accept_keyword(parser, "constructor"))
        return make_syntax_error("'constructor'");
    out->package = read_word(parser);
    out->module = read_word(parser);
    out->name = read_word(parser);
    HV_TRY(parse_number(read_word(parser), &out->tag));
    HV_TRY(parse_number(read_word(parser), &out->pointer_count));
    HV_TRY(parse_number(read_word(parser), &out->word_count));
    out->is_nullary = out->pointer_count == 0 && out->word_count == 0;
    out->is_infix = accept_keyword(parser, "infix");
    uint32_t precedence = 0;
    if (out->is_infix)
        HV_TRY(parse_number(read_word(parser), &precedence));
    out->precedence = (uint8_t)MIN(precedence, UINT8_MAX);
    return finish_line(parser);
}

static struct hv_error *parse_constructor(struct parser *parser, unsigned level,
                                          struct hv_constructor_layout *out)
{
    HV_TRY(check_depth(level / 2 + 1));
    HV_TRY(parse_constructor_line(parser, out));
    unsigned start = parser->fields->len;
    while (is_at_level(parser, level + 1) && accept_keyword(parser, "dictionary")) {
        struct hv_field dictionary = {.kind = HV_FIELD_POINTER};
        HV_TRY(parse_number(read_word(parser), &dictionary.pointer_index));
        HV_TRY(parse_attributes(parser, &dictionary));
        g_array_append_val(parser->fields, dictionary);
    }
    out->dictionaries = pop_array(parser, parser->fields, start, &out->dictionary_count);
    while (is_at_level(parser, level + 1)) {
        struct hv_field field = {};
        HV_TRY(parse_field(parser, level + 1, &field));
        g_array_append_val(parser->fields, field);
    }
    out->fields = pop_array(parser, parser->fields, start, &out->field_count);
    return nullptr;
}
// NOLINTEND(misc-no-recursion)

static struct hv_error *parse_outermost_constructor(struct parser *parser)
{
    size_t line_number = parser->line_number;
    struct hv_constructor_layout layout = {};
    HV_TRY(parse_constructor(parser, 0, &layout));
    struct hv_error *error = hv_constructor_layout_validate(&layout);
    if (error) {
        parser->line_number = line_number;
        return error;
    }
    struct hv_layout_table *table = parser->table;
    void *copy = hv_layout_table_copy_bytes(table, &layout, sizeof layout);
    g_ptr_array_add(table->layouts, copy);
    if (!g_hash_table_contains(table->layouts_by_name, copy))
        g_hash_table_add(table->layouts_by_name, copy);
    return nullptr;
}

static struct hv_error *parse_end(struct parser *parser)
{
    char checksum[17];
    g_snprintf(checksum, sizeof checksum, "%016" PRIx64, parser->previous_checksum);
    parser->table->has_checksum = *parser->rest;
    if (*parser->rest && strcmp(parser->rest, checksum) != 0)
        return hv_error_new(HV_BAD_DATA, "the checksum does not match the lines before it");
    advance_line(parser);
    return parser->rest ? make_syntax_error("nothing after 'end'") : nullptr;
}

static struct hv_error *parse_table(struct parser *parser)
{
    advance_line(parser);
    if (!is_at_level(parser, 0) || !accept_keyword(parser, HV_LAYOUT_FORMAT_NAME))
        return make_syntax_error("'" HV_LAYOUT_FORMAT_NAME "'");
    if (!accept_keyword(parser, HV_LAYOUT_FORMAT_VERSION))
        return hv_error_new(HV_UNSUPPORTED, "the format version is not " HV_LAYOUT_FORMAT_VERSION);
    HV_TRY(finish_line(parser));
    while (is_at_level(parser, 0)) {
        if (accept_keyword(parser, "end"))
            return parse_end(parser);
        if (accept_keyword(parser, "property")) {
            struct hv_layout_property property = {.name = read_word(parser)};
            property.value = parser->rest;
            g_array_append_val(parser->table->properties, property);
            advance_line(parser);
        } else {
            HV_TRY(parse_outermost_constructor(parser));
        }
    }
    return make_syntax_error(parser->rest ? "less indentation" : "'end'");
}

struct hv_error *hv_layout_table_append_text(struct hv_layout_table *table, const char *text,
                                             size_t size_bytes)
{
    if (size_bytes > HV_MAX_LAYOUT_TEXT_BYTES)
        return hv_error_new(HV_LIMIT, "the layouts take more than %u bytes",
                            HV_MAX_LAYOUT_TEXT_BYTES);
    if (size_bytes == 0 || memchr(text, '\0', size_bytes))
        return make_syntax_error("text");
    char *copy = memcpy(g_malloc(size_bytes + 1), text, size_bytes);
    copy[size_bytes] = '\n';
    g_ptr_array_add(table->allocations, copy);

    g_autoptr(GArray) fields = g_array_new(false, false, sizeof(struct hv_field));
    g_autoptr(GArray) constructors =
        g_array_new(false, false, sizeof(struct hv_constructor_layout));
    g_autoptr(GArray) terms = g_array_new(false, false, sizeof(struct hv_type_term));
    g_autoptr(GArray) newtypes = g_array_new(false, false, sizeof(const char *));
    struct parser parser = {
        .table = table,
        .next_line = copy,
        .text_end = copy + size_bytes,
        .fields = fields,
        .constructors = constructors,
        .terms = terms,
        .newtypes = newtypes,
    };
    struct hv_error *error = parse_table(&parser);
    return hv_error_prefix(error, "line %zu", parser.line_number);
}
