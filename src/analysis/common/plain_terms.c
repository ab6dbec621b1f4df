#include "analysis/common/plain_terms.h"

/* A `type` that ends in "_" is a prefix. */
static bool matches_type(const char *word, const char *type)
{
    return *word == *type &&
           (g_str_has_suffix(type, "_") ? g_str_has_prefix(word, type) : g_str_equal(word, type));
}

static const char *find_term(const char *word)
{
    static const struct {
        const char *type, *term;
    } terms[] = {
        {"MUT_VAR", "IORef"},
        {"GHC.STRef.STRef", "IORef"},
        {"MVAR", "MVar"},
        {"TVAR", "TVar"},
        {"TSO", "thread"},
        {"STACK", "stack"},
        {"ARR_WORDS", "byte array"},
        {"MUT_ARR_PTRS", "mutable array"},
        {"MUT_ARR_PTRS_FROZEN", "array"},
        {"SMALL_MUT_ARR_PTRS", "small mutable array"},
        {"SMALL_MUT_ARR_PTRS_FROZEN", "small array"},
        {"TREC_CHUNK", "STM log"},
        {"MUT_PRIM", "runtime object"},
        {"PRIM", "runtime object"},
        {"ATOMICALLY_FRAME", "atomically"},
        {"CATCH_FRAME", "catch"},
        {"UPDATE_FRAME", "thunk update"},
        {"STOP_FRAME", "start of the thread"},
        {"SRT_", "constants of the code"},
        {"WEAK", "weak pointer"},
        {"PAP", "partial application"},
        {"AP_STACK", "suspended computation"},
        {"COMPACT_NFDATA", "compact region"},
        {"IND_STATIC", "CAF"},
        {"THUNK_SELECTOR", "selector thunk"},
        {"THUNK", "thunk"},
        {"THUNK_", "thunk"},
        {"FUN", "function"},
        {"FUN_", "function"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(terms); i++)
        if (matches_type(word, terms[i].type))
            return terms[i].term;
    return nullptr;
}

bool hv_keys_have_same_term(const char *a, const char *b)
{
    if (g_str_equal(a, b))
        return true;
    const char *term = strchr(a, ' ') || strchr(b, ' ') ? nullptr : find_term(a);
    return term && g_strcmp0(term, find_term(b)) == 0;
}

static bool is_name_character(char character)
{
    return g_ascii_isalnum(character) || character == '_' || character == '\'';
}

char *hv_text_use_plain_terms(const char *text)
{
    if (!text)
        return nullptr;
    GString *result = g_string_new(nullptr);
    while (*text) {
        size_t length = 0;
        while (is_name_character(text[length]) ||
               (length && text[length] == '.' && is_name_character(text[length + 1])))
            length++;
        g_autofree char *word = g_strndup(text, MAX(length, 1));
        const char *term = find_term(word);
        g_string_append(result, term ? term : word);
        text += MAX(length, 1);
    }
    return g_string_free(result, false);
}
