/* The text of a filter as search terms. Term 0 is the whole text. If that is more than one word,
 * each word is a term too: a value's text form can contain the whole only if its names, numbers and
 * strings contain every word. Comparisons ignore case. */
#ifndef HV_SESSION_BROWSER_FILTER_TERMS_H
#define HV_SESSION_BROWSER_FILTER_TERMS_H

#include "base/base.h"

constexpr size_t HV_MAX_FILTER_CHARACTERS = 256;

/** A set of terms, with bit `i` for term `i`. */
typedef uint8_t hv_term_set;
constexpr unsigned HV_MAX_TERM_COUNT = 7;
constexpr hv_term_set HV_WHOLE_FILTER = 1;
/** Not a term: the row's cells can have text that the search index lacks. */
constexpr hv_term_set HV_HAS_OTHER_TEXT = 1 << HV_MAX_TERM_COUNT;

struct hv_filter_terms {
    struct hv_filter_term {
        char *text; /**< In lower case. */
        size_t length;
        bool starts_word, ends_word; /**< The filter has punctuation or a space on that side. */
    } terms[HV_MAX_TERM_COUNT];
    unsigned count;
    bool is_one_word;
};

/** `filter` must be valid UTF-8, and not empty. */
struct hv_filter_terms *hv_filter_terms_new(const char *filter);
void hv_filter_terms_free(struct hv_filter_terms *terms);

/** Returns whether a value that has the terms `found`, but not the whole filter, can have that in
 *  its text form. */
bool hv_filter_terms_allow_match(const struct hv_filter_terms *terms, hv_term_set found);

/** Converts `text` to lower case from the offset `start` on. Invalid UTF-8 is kept. */
void hv_text_convert_to_lower(GString *text, size_t start);

#endif
