#include "session/browser/filter_terms.h"

void hv_text_convert_to_lower(GString *text, size_t start)
{
    uint8_t all_bits = 0;
    for (char *cursor = text->str + start, *end = text->str + text->len; cursor < end; cursor++) {
        all_bits |= (uint8_t)*cursor;
        *cursor = (char)(*cursor >= 'A' && *cursor <= 'Z' ? *cursor - 'A' + 'a' : *cursor);
    }
    if (all_bits <= 127)
        return;
    g_autoptr(GString) lower = g_string_sized_new(text->len - start);
    for (const char *cursor = text->str + start, *end = text->str + text->len; cursor < end;) {
        gunichar character =
            (uint8_t)*cursor > 127 ? g_utf8_get_char_validated(cursor, end - cursor) : 0;
        if (character && g_unichar_validate(character)) {
            g_string_append_unichar(lower, g_unichar_tolower(character));
            cursor = g_utf8_next_char(cursor);
        } else {
            g_string_append_c(lower, *cursor++);
        }
    }
    g_string_append_len(g_string_truncate(text, start), lower->str, (gssize)lower->len);
}

static void add_term(struct hv_filter_terms *terms, const GString *filter, const char *start,
                     size_t length)
{
    terms->terms[terms->count++] =
        (struct hv_filter_term){g_strndup(start, length), length, start > filter->str,
                                start + length < filter->str + filter->len};
}

static bool starts_with_alnum(const char *text)
{
    return g_unichar_isalnum(g_utf8_get_char(text));
}

/* A text form never separates two values with only one of these, so "3.5" is one word. */
static bool starts_with_connector(const char *text)
{
    return *text && strchr(".-_@/", *text) && starts_with_alnum(text + 1);
}

static size_t measure_word(const char *text)
{
    const char *end = text;
    while (starts_with_alnum(end) || (end > text && starts_with_connector(end)))
        end = g_utf8_next_char(end);
    return end - text;
}

struct hv_filter_terms *hv_filter_terms_new(const char *filter)
{
    g_autoptr(GString) text = g_string_new(filter);
    hv_text_convert_to_lower(text, 0);
    struct hv_filter_terms *terms = g_new0(struct hv_filter_terms, 1);
    add_term(terms, text, text->str, text->len);
    terms->is_one_word = measure_word(text->str) == text->len;
    for (const char *cursor = text->str;
         !terms->is_one_word && *cursor && terms->count < HV_MAX_TERM_COUNT;) {
        size_t length = measure_word(cursor);
        /* A word that starts with an escape, such as \ESC, is only in the text form. */
        if (length && (cursor == text->str || cursor[-1] != '\\'))
            add_term(terms, text, cursor, length);
        cursor = length ? cursor + length : g_utf8_next_char(cursor);
    }
    return terms;
}

void hv_filter_terms_free(struct hv_filter_terms *terms)
{
    for (unsigned i = 0; i < terms->count; i++)
        g_free(terms->terms[i].text);
    g_free(terms);
}

bool hv_filter_terms_allow_match(const struct hv_filter_terms *terms, hv_term_set found)
{
    hv_term_set words = (1 << terms->count) - 1 - HV_WHOLE_FILTER;
    return !terms->is_one_word && (found & words) == words;
}
