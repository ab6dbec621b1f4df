/* A recursive-descent parser for selectors:
 *
 *     disjunction = conjunction {"or" conjunction}
 *     conjunction = unary {"and" unary}
 *     unary       = "not" unary | "(" disjunction ")" | test
 *
 * include/heapvis/find.h lists the tests. */
#include "analysis/selector/ast.h"
#include "base/limits.h"
#include "base/text_format.h"
#include "heap/roots/field_path.h"

#include <heapvis/find.h>
#include <heapvis/size.h>
#include <math.h>

struct parser {
    const char *cursor;
    unsigned depth, test_count;
    struct hv_selector *selector;
};

struct hv_error *hv_selector_make_error(const struct hv_selector *selector, enum hv_code code,
                                        const char *location, const char *problem)
{
    g_autofree char *excerpt = hv_text_format_excerpt(selector->text, location);
    return hv_error_new(code, "bad selector at character %ld: %s\n%s",
                        g_utf8_pointer_to_offset(selector->text, location) + 1, problem, excerpt);
}

static struct hv_error *make_syntax_error(const struct parser *parser, const char *location,
                                          const char *problem)
{
    return hv_selector_make_error(parser->selector, HV_USAGE, location, problem);
}

static void emit_term(struct parser *parser, struct hv_selector_term term)
{
    g_array_append_val(parser->selector->terms, term);
}

static void skip_spaces(struct parser *parser)
{
    while (g_ascii_isspace(*parser->cursor))
        parser->cursor++;
}

static bool accept_prefix(struct parser *parser, const char *prefix)
{
    bool found = strncmp(parser->cursor, prefix, strlen(prefix)) == 0;
    parser->cursor += found ? strlen(prefix) : 0;
    return found;
}

static bool accept_word(struct parser *parser, const char *word)
{
    skip_spaces(parser);
    size_t length = strlen(word);
    return strncmp(parser->cursor, word, length) == 0 && !g_ascii_isalnum(parser->cursor[length]) &&
           accept_prefix(parser, word);
}

/* Whether `text`, after a backslash, is an escape that g_strcompress() maps to a non-NUL byte. */
static bool is_escape(const char *text)
{
    unsigned byte = 0;
    for (int i = 0; i < 3 && text[i] >= '0' && text[i] <= '7'; i++)
        byte = 8 * byte + (text[i] - '0');
    return byte ? byte <= UINT8_MAX : *text && strchr("\"\\bfnrtv", *text);
}

static struct hv_error *parse_quoted(struct parser *parser, char **out)
{
    const char *start = parser->cursor++;
    for (; *parser->cursor != '"'; parser->cursor++) {
        if (!*parser->cursor)
            return make_syntax_error(parser, start, "this quotation mark is never closed");
        if (*parser->cursor == '\\' && !is_escape(++parser->cursor))
            return make_syntax_error(
                parser, parser->cursor - 1,
                "expected an escape such as \\\", \\\\, \\n or one from \\1 to \\377");
    }
    g_autofree char *escaped = g_strndup(start + 1, parser->cursor++ - start - 1);
    *out = g_strcompress(escaped);
    return nullptr;
}

/* The word can contain balanced parentheses, as the names of tuples do. Outside of them it also
 * ends at any of `delimiters`. */
static char *parse_bare_word(struct parser *parser, const char *delimiters)
{
    const char *start = parser->cursor;
    for (size_t open_count = 0; *parser->cursor && !g_ascii_isspace(*parser->cursor);
         parser->cursor++) {
        if ((!open_count && strchr(delimiters, *parser->cursor)) ||
            (*parser->cursor == ')' && !open_count--))
            break;
        open_count += *parser->cursor == '(';
    }
    return g_strndup(start, parser->cursor - start);
}

static struct hv_error *parse_value(struct parser *parser, struct hv_selector_term *term)
{
    const char *start = parser->cursor;
    g_autofree char *value = nullptr;
    if (*start == '"')
        HV_TRY(parse_quoted(parser, &value));
    else
        value = parse_bare_word(parser, "");
    if (!value || !*value)
        return make_syntax_error(parser, start, "expected a value");
    term->text = g_string_chunk_insert(parser->selector->strings, value);
    return nullptr;
}

/* Returns HV_UNORDERED if there is no operator. */
static enum hv_ordering parse_operator(struct parser *parser)
{
    skip_spaces(parser);
    enum hv_ordering orderings = accept_prefix(parser, "<")   ? HV_LESS
                                 : accept_prefix(parser, ">") ? HV_GREATER
                                                              : HV_UNORDERED;
    orderings |= accept_prefix(parser, "=") ? HV_EQUAL : HV_UNORDERED;
    skip_spaces(parser);
    return orderings;
}

static struct hv_error *parse_size_comparison(struct parser *parser, struct hv_selector_term *term)
{
    enum hv_ordering orderings = parse_operator(parser);
    if (!orderings)
        return make_syntax_error(parser, parser->cursor, "expected one of =, <, <=, > and >=");
    bool is_less = orderings & HV_LESS, is_equal = orderings & HV_EQUAL;
    const char *start = parser->cursor;
    g_autofree char *text = parse_bare_word(parser, "");
    uint64_t size;
    if (!hv_size_parse(text, &size))
        return make_syntax_error(parser, start, "expected a size such as 4096, 500k or 1.5G");
    if (is_less && !is_equal && !size)
        return make_syntax_error(parser, start, "nothing is smaller than 0");
    term->low = is_less ? 0 : size + !is_equal;
    term->high = orderings & HV_GREATER ? UINT64_MAX : size - !is_equal;
    return nullptr;
}

static struct hv_error *parse_character(struct parser *parser, struct hv_literal *out)
{
    static const char letters[] = "'\"\\0bfnrtv", values[] = "'\"\\\0\b\f\n\r\t\v";
    const char *start = parser->cursor, *text = start + 1;
    const char *letter = *text == '\\' && text[1] ? strchr(letters, text[1]) : nullptr;
    const char *end = letter ? text + 2 : *text && *text != '\\' ? g_utf8_next_char(text) : "";
    if (*end != '\'')
        return make_syntax_error(parser, start,
                                 "expected one character in quotes, as in 'a' or '\\n'");
    *out = (struct hv_literal){HV_LITERAL_CHARACTER,
                               letter ? (gunichar)values[letter - letters] : g_utf8_get_char(text)};
    parser->cursor = end + 1;
    return nullptr;
}

/* An integer is exact, so its magnitude must fit in 64 bits. */
static bool parse_number(const char *text, long double *out)
{
    const char *digits = text + (*text == '-');
    bool is_hex = g_str_has_prefix(digits, "0x");
    if (is_hex || !strpbrk(digits, ".eE")) {
        guint64 magnitude = 0;
        bool is_valid = g_ascii_string_to_unsigned(digits + 2 * is_hex, is_hex ? 16 : 10, 0,
                                                   UINT64_MAX, &magnitude, nullptr);
        *out = digits == text ? magnitude : -(long double)magnitude;
        return is_valid;
    }
    char *end;
    *out = g_ascii_strtod(text, &end);
    return !*end && isfinite(*out);
}

static struct hv_error *parse_literal(struct parser *parser, struct hv_selector_term *term)
{
    const char *start = parser->cursor;
    struct hv_literal *literal = &term->literal;
    if (*start == '\'')
        return parse_character(parser, literal);
    g_autofree char *text = nullptr;
    if (*start == '"')
        HV_TRY(parse_quoted(parser, &text));
    else
        text = parse_bare_word(parser, "");
    literal->text = g_string_chunk_insert(parser->selector->strings, text);

    if (*start == '"') {
        literal->kind = HV_LITERAL_STRING;
    } else if (g_ascii_isdigit(text[*text == '-'])) {
        literal->kind = HV_LITERAL_NUMBER;
        if (!parse_number(text, &literal->number))
            return make_syntax_error(
                parser, start,
                "expected a number such as -3, 0xff or 1.5e30; an integer can have 64 bits");
    } else if (*text && (g_unichar_isupper(g_utf8_get_char(text)) || strchr("([:", *text))) {
        literal->kind = HV_LITERAL_CONSTRUCTOR;
        if (term->orderings != HV_EQUAL)
            return make_syntax_error(
                parser, start,
                "a constructor can be compared only with =; put a string in double quotes");
    } else {
        return make_syntax_error(
            parser, start,
            "expected a number, a constructor, a character as in 'a', or a string as in \"a\"");
    }
    return nullptr;
}

static struct hv_error *parse_field_test(struct parser *parser, struct hv_selector_term *term)
{
    term->location = parser->cursor;
    g_autofree char *path = parse_bare_word(parser, "<=>");
    g_auto(GStrv) steps = hv_path_split(path);
    if (!steps)
        return make_syntax_error(
            parser, term->location,
            "expected a field's label or position, or a path such as owner/name");
    term->orderings = parse_operator(parser);
    if (term->orderings)
        HV_TRY(parse_literal(parser, term));
    term->steps = g_steal_pointer(&steps);
    return nullptr;
}

static bool is_closure_type(const char *prefix)
{
    for (enum hv_type type = 0; type < HV_TYPE_COUNT; type++)
        if (g_ascii_strncasecmp(hv_type_get_name(type), prefix, strlen(prefix)) == 0)
            return true;
    return false;
}

/* Removes a ":LINE" suffix from a file name, and sets the line range. */
static void split_line_number(struct parser *parser, struct hv_selector_term *term)
{
    const char *colon = strrchr(term->text, ':');
    term->high = UINT64_MAX;
    if (colon && g_ascii_string_to_unsigned(colon + 1, 10, 1, UINT32_MAX, &term->low, nullptr)) {
        term->high = term->low;
        term->text =
            g_string_chunk_insert_len(parser->selector->strings, term->text, colon - term->text);
    }
}

static struct hv_error *parse_argument(struct parser *parser, struct hv_selector_term *term)
{
    const char *start = parser->cursor;
    HV_TRY(parse_value(parser, term));
    if (term->kind == HV_SELECT_TYPE && !is_closure_type(term->text))
        return make_syntax_error(parser, start,
                                 "expected a closure type such as ARR_WORDS, MVAR or THUNK");
    if (term->kind == HV_SELECT_INFO &&
        !(g_str_has_prefix(term->text, "0x") &&
          g_ascii_string_to_unsigned(term->text + 2, 16, 0, UINT64_MAX, &term->low, nullptr)))
        return make_syntax_error(parser, start, "expected an info pointer such as 0x4a3b20");
    if (term->kind == HV_SELECT_SOURCE)
        split_line_number(parser, term);
    return nullptr;
}

static struct hv_error *parse_test(struct parser *parser, struct hv_selector_term *term)
{
    static const char *const prefixes[] = {
        [HV_SELECT_CONSTRUCTOR] = "con:", [HV_SELECT_TYPE] = "type:",
        [HV_SELECT_INFO] = "info:",       [HV_SELECT_SOURCE] = "source:",
        [HV_SELECT_MODULE] = "module:",   [HV_SELECT_PACKAGE] = "package:",
        [HV_SELECT_KEY] = "key:",         [HV_SELECT_STRING] = "string:",
        [HV_SELECT_FIELD] = "field:",
    };
    static const char *const words[G_N_ELEMENTS(prefixes)] = {
        [HV_SELECT_THUNK] = "thunk", [HV_SELECT_FUNCTION] = "function", [HV_SELECT_BYTES] = "bytes",
        [HV_SELECT_SIZE] = "size",   [HV_SELECT_RETAINED] = "retained",
    };
    for (term->kind = 0; term->kind < G_N_ELEMENTS(prefixes); term->kind++) {
        if (prefixes[term->kind] && accept_prefix(parser, prefixes[term->kind]))
            return term->kind == HV_SELECT_FIELD ? parse_field_test(parser, term)
                                                 : parse_argument(parser, term);
        if (words[term->kind] && accept_word(parser, words[term->kind]))
            return term->kind >= HV_SELECT_BYTES ? parse_size_comparison(parser, term) : nullptr;
    }
    term->kind = HV_SELECT_CONSTRUCTOR;
    if (g_unichar_isupper(g_utf8_get_char(parser->cursor)))
        return parse_value(parser, term);
    return make_syntax_error(
        parser, parser->cursor,
        "expected con:, type:, info:, source:, module:, package:, key:, string:, field:, "
        "bytes, size, retained, thunk or function");
}

// NOLINTBEGIN(misc-no-recursion): parse_unary() bounds the depth.

static struct hv_error *parse_disjunction(struct parser *parser);

static struct hv_error *parse_unary(struct parser *parser)
{
    if (++parser->depth > HV_MAX_SELECTOR_DEPTH)
        return hv_error_new(HV_LIMIT, "a selector may nest only %u deep", HV_MAX_SELECTOR_DEPTH);
    if (accept_word(parser, "not")) {
        HV_TRY(parse_unary(parser));
        emit_term(parser, (struct hv_selector_term){HV_SELECT_NOT});
    } else if (accept_prefix(parser, "(")) {
        HV_TRY(parse_disjunction(parser));
        if (!accept_prefix(parser, ")"))
            return make_syntax_error(parser, parser->cursor, "expected 'and', 'or' or ')'");
    } else {
        if (++parser->test_count > HV_MAX_SELECTOR_TESTS)
            return hv_error_new(HV_LIMIT, "a selector may have only %u tests",
                                HV_MAX_SELECTOR_TESTS);
        struct hv_selector_term term = {};
        HV_TRY(parse_test(parser, &term));
        emit_term(parser, term);
    }
    parser->depth--;
    return nullptr;
}

static struct hv_error *parse_conjunction(struct parser *parser)
{
    HV_TRY(parse_unary(parser));
    while (accept_word(parser, "and")) {
        HV_TRY(parse_unary(parser));
        emit_term(parser, (struct hv_selector_term){HV_SELECT_AND});
    }
    return nullptr;
}

static struct hv_error *parse_disjunction(struct parser *parser)
{
    HV_TRY(parse_conjunction(parser));
    while (accept_word(parser, "or")) {
        HV_TRY(parse_conjunction(parser));
        emit_term(parser, (struct hv_selector_term){HV_SELECT_OR});
    }
    return nullptr;
}

// NOLINTEND(misc-no-recursion)

static void clear_term(void *term)
{
    g_strfreev(((struct hv_selector_term *)term)->steps);
}

struct hv_error *hv_selector_parse(const char *text, struct hv_selector **out)
{
    HV_AUTO(hv_selector) selector = g_new(struct hv_selector, 1);
    selector->terms = g_array_new(false, false, sizeof(struct hv_selector_term));
    g_array_set_clear_func(selector->terms, clear_term);
    selector->strings = g_string_chunk_new(64);
    selector->text = g_string_chunk_insert(selector->strings, text);
    struct parser parser = {selector->text, .selector = selector};
    const char *valid_end;
    if (!g_utf8_validate(text, -1, &valid_end))
        return hv_error_new(HV_USAGE,
                            "bad selector at byte %td: it is not UTF-8; write other bytes in "
                            "quotes, as in \"\\377\"",
                            valid_end - text + 1);
    HV_TRY(parse_disjunction(&parser));
    if (*parser.cursor)
        return make_syntax_error(&parser, parser.cursor, "expected 'and', 'or' or the end");
    *out = g_steal_pointer(&selector);
    return nullptr;
}

void hv_selector_free(struct hv_selector *selector)
{
    if (!selector)
        return;
    g_array_unref(selector->terms);
    g_string_chunk_free(selector->strings);
    g_free(selector);
}

struct hv_error *hv_selector_check(const char *selector)
{
    HV_AUTO(hv_selector) parsed = nullptr;
    return hv_selector_parse(selector, &parsed);
}
