/* Markdown follows CommonMark's rules for fenced and indented code, in list items and block
 * quotes, so that a block that is only quoted in another code block is never run. */
#include "session/document/blocks.h"

#include "base/limits.h"

static constexpr size_t TAB_COLUMNS = 4;
static constexpr size_t CODE_INDENT_COLUMNS = 4;
static constexpr size_t MIN_FENCE_LENGTH = 3;
static constexpr size_t MAX_LIST_NUMBER_DIGITS = 9;

/* A position in a null-terminated line. */
struct position {
    const char *text;
    size_t column;
};

struct fence {
    char character; /* '\0' outside a fenced code block. */
    size_t length, column, container_column, quote_depth;
};

struct parser {
    GArray *statements;
    unsigned line_number;
    unsigned block_line_number; /* Of the open figure block's first line; 0 outside one. */
    bool is_first_statement;
    GString *group; /* The lines since ":{", or nullptr. */
    unsigned group_line_number;
    struct fence fence;
    GArray *list_columns; /* size_t: the content column of each open list item. */
};

static void skip_indent(struct position *position, size_t max_column)
{
    for (; position->column < max_column && (*position->text == ' ' || *position->text == '\t');
         position->text++)
        position->column +=
            *position->text == ' ' ? 1 : TAB_COLUMNS - position->column % TAB_COLUMNS;
}

static void advance_position(struct position *position, size_t length)
{
    position->text += length;
    position->column += length;
}

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

/* Statements. */

static struct hv_error *add_statement(struct parser *parser, const char *text, unsigned line_number)
{
    if (strlen(text) > HV_MAX_COMMAND_BYTES)
        return hv_error_new(
            HV_LIMIT, "a statement can have at most %u bytes; move it to a file, and load that",
            HV_MAX_COMMAND_BYTES);
    if (parser->statements->len == HV_MAX_DOCUMENT_STATEMENTS)
        return hv_error_new(HV_LIMIT, "a document can have at most %u statements; split it",
                            HV_MAX_DOCUMENT_STATEMENTS);
    struct hv_statement statement = {g_strdup(text), line_number, parser->is_first_statement};
    g_array_append_val(parser->statements, statement);
    parser->is_first_statement = false;
    return nullptr;
}

static struct hv_error *add_block_line(struct parser *parser, const char *line)
{
    if (!g_utf8_validate(line, -1, nullptr))
        return hv_error_new(HV_BAD_DATA, "the line is not valid UTF-8");
    const char *stripped = skip_spaces(line);
    if (parser->group) {
        g_string_append_printf(parser->group, "\n%s", line);
        if (strcmp(stripped, ":}") != 0)
            return nullptr;
        g_autoptr(GString) group = g_steal_pointer(&parser->group);
        return add_statement(parser, group->str, parser->group_line_number);
    }
    if (strcmp(stripped, ":{") == 0) {
        parser->group = g_string_new(stripped);
        parser->group_line_number = parser->line_number;
        return nullptr;
    }
    return *stripped ? add_statement(parser, stripped, parser->line_number) : nullptr;
}

static void open_block(struct parser *parser)
{
    parser->block_line_number = parser->line_number;
    parser->is_first_statement = true;
}

static struct hv_error *close_block(struct parser *parser)
{
    parser->block_line_number = 0;
    if (!parser->group)
        return nullptr;
    parser->line_number = parser->group_line_number;
    return hv_error_new(HV_BAD_DATA, "':{' has no ':}' in its block");
}

static struct hv_error *make_unclosed_error(struct parser *parser)
{
    parser->line_number = parser->block_line_number;
    return hv_error_new(HV_BAD_DATA, "the heapvis block is not closed");
}

/* Haskell. */

static struct hv_error *parse_haskell_line(struct parser *parser, const char *line)
{
    const char *stripped = skip_spaces(line);
    if (parser->block_line_number)
        return strcmp(stripped, "-}") == 0 ? close_block(parser) : add_block_line(parser, line);
    if (g_str_has_prefix(stripped, "{-") && strcmp(skip_spaces(stripped + 2), "heapvis") == 0)
        open_block(parser);
    return nullptr;
}

/* Markdown. */

/* Skips up to `max_depth` block quote markers, and returns their number. Columns restart after
 * each. */
static size_t skip_quote_markers(struct position *position, size_t max_depth)
{
    size_t depth = 0;
    for (; depth < max_depth && *skip_spaces(position->text) == '>'; depth++) {
        const char *content = skip_spaces(position->text) + 1;
        *position = (struct position){content + (*content == ' ')};
    }
    return depth;
}

static size_t get_list_marker_length(const char *text)
{
    size_t digit_count = strspn(text, "0123456789");
    const char *mark = text + digit_count;
    bool is_marker = *mark && digit_count <= MAX_LIST_NUMBER_DIGITS &&
                     strchr(digit_count ? ".)" : "-+*", *mark) && g_ascii_isspace(mark[1]);
    return is_marker ? digit_count + 1 : 0;
}

static size_t get_container_column(const struct parser *parser)
{
    const GArray *columns = parser->list_columns;
    return columns->len ? g_array_index(columns, size_t, columns->len - 1) : 0;
}

/* Accepts "heapvis" as the first word, and pandoc's "{#id .heapvis}". */
static bool is_figure_info_string(const char *info)
{
    g_auto(GStrv) words = g_strsplit_set(info, " \t{}", -1);
    return *info == '{' ? g_strv_contains((const char *const *)words, ".heapvis")
                        : g_strcmp0(words[0], "heapvis") == 0;
}

static struct hv_error *parse_fenced_line(struct parser *parser, const char *line,
                                          bool *is_consumed)
{
    struct fence *fence = &parser->fence;
    struct position content = {line};
    bool is_in_quote = skip_quote_markers(&content, fence->quote_depth) == fence->quote_depth;
    struct position start = content;
    skip_indent(&start, SIZE_MAX);
    *is_consumed = is_in_quote && (!*start.text || start.column >= fence->container_column);
    if (!*is_consumed) { /* The end of its container also ends a code block. */
        fence->character = '\0';
        return parser->block_line_number ? make_unclosed_error(parser) : nullptr;
    }
    size_t length = strspn(start.text, (char[]){fence->character, '\0'});
    if (length >= fence->length && !start.text[length] &&
        start.column < fence->container_column + CODE_INDENT_COLUMNS) {
        fence->character = '\0';
        return close_block(parser);
    }
    skip_indent(&content, fence->column);
    return parser->block_line_number ? add_block_line(parser, content.text) : nullptr;
}

static void parse_unfenced_line(struct parser *parser, const char *line)
{
    struct position position = {line};
    size_t quote_depth = 0;
    for (size_t marker_length = 1; marker_length;) {
        skip_indent(&position, SIZE_MAX);
        if (!*position.text)
            return;
        while (position.column < get_container_column(parser))
            g_array_set_size(parser->list_columns, parser->list_columns->len - 1);
        if (position.column >= get_container_column(parser) + CODE_INDENT_COLUMNS)
            return;
        if (skip_quote_markers(&position, 1)) {
            quote_depth++;
        } else if ((marker_length = get_list_marker_length(position.text))) {
            advance_position(&position, marker_length);
            size_t column = position.column + 1;
            skip_indent(&position, SIZE_MAX);
            if (position.column < column + CODE_INDENT_COLUMNS)
                column = position.column;
            g_array_append_val(parser->list_columns, column);
        }
    }
    char character = *position.text;
    size_t length = strspn(position.text, character == '~' ? "~" : "`");
    const char *info = skip_spaces(position.text + length);
    if (length < MIN_FENCE_LENGTH || (character == '`' && strchr(info, '`')))
        return;
    parser->fence = (struct fence){character, length, position.column, get_container_column(parser),
                                   quote_depth};
    if (is_figure_info_string(info))
        open_block(parser);
}

static struct hv_error *parse_markdown_line(struct parser *parser, const char *line)
{
    bool is_consumed = false;
    if (parser->fence.character)
        HV_TRY(parse_fenced_line(parser, line, &is_consumed));
    if (!is_consumed)
        parse_unfenced_line(parser, line);
    return nullptr;
}

static struct hv_error *parse_lines(struct parser *parser, const char *text, const char *end,
                                    enum hv_document_syntax syntax)
{
    static struct hv_error *(*const line_parsers[])(struct parser *, const char *) = {
        [HV_DOCUMENT_MARKDOWN] = parse_markdown_line,
        [HV_DOCUMENT_HASKELL] = parse_haskell_line,
        [HV_DOCUMENT_BLOCK] = add_block_line,
    };
    while (text < end) {
        const char *line_end = memchr(text, '\n', end - text) ?: end;
        parser->line_number++;
        if (memchr(text, '\0', line_end - text))
            return hv_error_new(HV_BAD_DATA, "the line has a NUL byte; save the file as UTF-8");
        g_autofree char *line = g_strchomp(g_strndup(text, line_end - text));
        HV_TRY(line_parsers[syntax](parser, line));
        text = line_end + (line_end < end);
    }
    return parser->block_line_number ? make_unclosed_error(parser) : close_block(parser);
}

static void clear_statement(void *statement)
{
    g_free(((struct hv_statement *)statement)->text);
}

struct hv_error *hv_document_parse(const char *name, const char *text, size_t size,
                                   enum hv_document_syntax syntax, GArray **out)
{
    static constexpr char BYTE_ORDER_MARK[] = {'\xef', '\xbb', '\xbf'};
    const char *end = text + size;
    if (size >= sizeof BYTE_ORDER_MARK &&
        memcmp(text, BYTE_ORDER_MARK, sizeof BYTE_ORDER_MARK) == 0)
        text += sizeof BYTE_ORDER_MARK;
    g_autoptr(GArray) statements = g_array_new(false, false, sizeof(struct hv_statement));
    g_array_set_clear_func(statements, clear_statement);
    g_autoptr(GArray) list_columns = g_array_new(false, false, sizeof(size_t));
    struct parser parser = {statements, .is_first_statement = true, .list_columns = list_columns};
    struct hv_error *error = parse_lines(&parser, text, end, syntax);
    if (parser.group)
        g_string_free(parser.group, true);
    if (error)
        return hv_error_prefix(error, "%s:%u", name, parser.line_number);
    *out = g_steal_pointer(&statements);
    return nullptr;
}
