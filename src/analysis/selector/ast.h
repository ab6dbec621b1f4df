/* A parsed selector: terms in postfix order. parser.c builds it, and evaluate.c evaluates it. */
#ifndef HV_ANALYSIS_SELECTOR_AST_H
#define HV_ANALYSIS_SELECTOR_AST_H

#include "analysis/selector/parser.h"

enum hv_selector_term_kind {
    /* These depend only on a closure's info table and cost-centre stack. */
    HV_SELECT_CONSTRUCTOR,
    HV_SELECT_TYPE,
    HV_SELECT_THUNK,
    HV_SELECT_FUNCTION,
    HV_SELECT_INFO,
    HV_SELECT_SOURCE,
    HV_SELECT_MODULE,
    HV_SELECT_PACKAGE,
    HV_SELECT_KEY,

    HV_SELECT_BYTES,
    HV_SELECT_SIZE,
    HV_SELECT_RETAINED,
    HV_SELECT_STRING,
    HV_SELECT_FIELD,

    HV_SELECT_NOT,
    HV_SELECT_AND,
    HV_SELECT_OR,
};

/** The result of a comparison. An operator is the set of results that satisfy it. */
enum hv_ordering : uint8_t {
    HV_UNORDERED = 0, /**< A thunk, a NaN, or a value of another type. */
    HV_LESS = 1,
    HV_EQUAL = 2,
    HV_GREATER = 4,
};

enum hv_literal_kind : uint8_t {
    HV_LITERAL_NONE,
    HV_LITERAL_NUMBER,
    HV_LITERAL_CHARACTER,
    HV_LITERAL_STRING,
    HV_LITERAL_CONSTRUCTOR,
};

struct hv_literal {
    enum hv_literal_kind kind;
    long double number; /**< Exact for any 64-bit integer. For a character, its code point. */
    const char *text;   /**< A string, or a constructor's name. */
};

struct hv_selector_term {
    enum hv_selector_term_kind kind;
    const char *text;
    uint64_t low, high; /**< The inclusive range of matching sizes, info pointers or lines. */

    /* For HV_SELECT_FIELD. */
    const char *location;       /**< Of the path, in the selector's `text`. */
    char **steps;               /**< The path, null-terminated. */
    enum hv_ordering orderings; /**< The operator. */
    struct hv_literal literal;
};

struct hv_selector {
    const char *text;
    GArray *terms; /**< struct hv_selector_term */
    GStringChunk *strings;
};

/** Creates an error that quotes the selector around `location`, with a caret below that. */
[[nodiscard]] struct hv_error *hv_selector_make_error(const struct hv_selector *selector,
                                                      enum hv_code code, const char *location,
                                                      const char *problem);

#endif
