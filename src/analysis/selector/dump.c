/* Writing the contents of one byte array, ByteString, Text or String to a file. */
#include "analysis/common/kinds.h"
#include "analysis/common/leaves.h"
#include "analysis/selector/field_search.h"
#include "analysis/selector/string_value.h"
#include "base/text_format.h"

#include <heapvis/find.h>

/* The closures that were selected, and the first of them. */
struct matches {
    uint32_t count;
    struct hv_root first;
};

static struct hv_error *record_roots(void *data, struct hv_reader *, const GArray *roots,
                                     struct hv_inspection_status *)
{
    struct matches *matches = data;
    matches->count = roots->len;
    if (roots->len)
        matches->first = g_array_index(roots, struct hv_root, 0);
    return nullptr;
}

/* With no selector the roots themselves match, and their paths can end at unpacked fields. */
static struct hv_error *find_matches(struct hv_heap *heap, const struct hv_find_options *options,
                                     struct matches *out)
{
    if (!options->where) {
        HV_TRY(hv_heap_capture(heap));
        return hv_heap_inspect(heap, &(struct hv_inspection){options->roots, SIZE_MAX, record_roots,
                                                             out, .accepts_fields = true});
    }
    HV_AUTO(hv_scope) scope = nullptr;
    HV_TRY(hv_scope_open(heap, options->roots, options->where, options->statics, &scope));
    out->count = hv_set_count(scope->live, scope->filter);
    for (uint32_t id = 0; out->count && !out->first.addr; id++)
        if (hv_set_has(scope->filter, id))
            out->first.addr = hv_live_get_addr(scope->live, id);
    return nullptr;
}

static struct hv_error *check_single_match(uint32_t count)
{
    if (!count)
        return hv_error_new(HV_NOT_FOUND, "no closure matches, so there is nothing to write");
    if (count == 1)
        return nullptr;
    g_autofree char *count_text = hv_format_count(count);
    return hv_error_new(HV_NOT_FOUND,
                        "%s closures match, and only one can be written; narrow the selector, "
                        "or give one address as the root and no selector",
                        count_text);
}

static enum hv_string_status read_value(struct hv_reader *reader, const struct hv_path_value *value,
                                        GString *out)
{
    struct hv_char_cursor cursor = {reader};
    if (!value->field)
        return hv_string_value_read(&cursor, value->closure,
                                    hv_builtin_classify(value->closure.info), SIZE_MAX, out);
    const uint64_t *payload = hv_closure_get_payload(&value->closure);
    const struct hv_constructor_layout *layout = hv_field_get_constructor(value->field, payload);
    struct hv_boxed_constructor box;
    uint64_t words[HV_MAX_BOXED_WORDS];
    if (!layout || !hv_boxed_constructor_init(layout, &box))
        return HV_STRING_OTHER_TYPE;
    return hv_string_value_read(&cursor, hv_boxed_constructor_load(&box, payload, words),
                                box.builtin, SIZE_MAX, out);
}

/* The last `field:` test with no comparison that applies to the match selects that field. */
static bool select_named_field(const GArray *terms, struct hv_reader *reader,
                               struct hv_path_value *value)
{
    for (size_t i = terms ? terms->len : 0; i-- > 0;) {
        const struct hv_selector_term *term = &g_array_index(terms, struct hv_selector_term, i);
        struct hv_path_value field;
        if (term->kind == HV_SELECT_FIELD && !term->literal.kind &&
            hv_selector_follow_path(term, reader, value->closure, &field)) {
            *value = field;
            return true;
        }
    }
    return false;
}

static bool contains_any_needle(const GArray *terms, const GString *contents)
{
    for (size_t i = 0; terms && i < terms->len; i++) {
        const struct hv_selector_term *term = &g_array_index(terms, struct hv_selector_term, i);
        if (term->kind == HV_SELECT_STRING &&
            memmem(contents->str, contents->len, term->text, strlen(term->text)))
            return true;
    }
    return false;
}

/* Selects a record's only unpacked Text or ByteString, or else the only one that a `string:` test
 * matches. `value` is unchanged if it has none. */
static struct hv_error *select_unpacked_string(const GArray *terms, struct hv_reader *reader,
                                               struct hv_path_value *value)
{
    HV_AUTO(hv_leaf_table) table = nullptr;
    HV_TRY(hv_leaf_table_new(reader->program, &table));
    struct hv_leaf_cursor cursor =
        hv_leaf_cursor_make(hv_leaf_table_get(table, value->closure.info), &value->closure);
    g_autoptr(GString) contents = g_string_new(nullptr);
    const struct hv_field *matching = nullptr;
    size_t string_count = 0, match_count = 0;
    for (const struct hv_leaf *leaf; (leaf = hv_leaf_cursor_next(&cursor));) {
        if (leaf->kind != HV_LEAF_STRING)
            continue;
        string_count++;
        value->field = leaf->field;
        read_value(reader, value, g_string_truncate(contents, 0));
        if (contains_any_needle(terms, contents) && !match_count++)
            matching = leaf->field;
    }
    if (match_count == 1)
        value->field = matching;
    else if (string_count > 1)
        return hv_error_new(HV_NOT_FOUND,
                            "%s has %zu unpacked Texts or ByteStrings, and only one can be "
                            "written; add 'and field:NAME' to the selector, or /NAME to the root",
                            value->closure.info->key, string_count);
    return nullptr;
}

static struct hv_error *make_read_error(struct hv_program *program,
                                        const struct hv_path_value *value,
                                        enum hv_string_status status)
{
    if (status == HV_STRING_MISSING)
        return hv_error_new(HV_FAULT, "the contents of 0x%" PRIx64 " are missing from the source",
                            value->closure.addr);
    if (status != HV_STRING_OTHER_TYPE)
        return hv_error_new(HV_NOT_FOUND,
                            "the value is cyclic or partly unevaluated, so it cannot be written "
                            "completely; draw it to see the evaluated part");
    g_autofree char *key = hv_closure_format_key(program, &value->closure);
    return hv_error_new(
        HV_NOT_FOUND, "that is a %s; only a byte array, ByteString, Text or String can be written",
        value->field ? value->field->type_text ?: "field of another type" : key);
}

/* `where` is the selector, or nullptr. */
static struct hv_error *read_contents(struct hv_program *program, const char *where,
                                      const struct hv_root *match, GString *out)
{
    HV_AUTO(hv_selector) selector = nullptr;
    if (where)
        HV_TRY(hv_selector_parse(where, &selector));
    const GArray *terms = selector ? selector->terms : nullptr;
    HV_AUTO(hv_reader) reader = hv_reader_new(program);
    struct hv_path_value value = {.field = match->field};
    enum hv_decode_status decode_status =
        hv_closure_load_value(reader, match->addr, &value.closure);
    if (decode_status)
        return hv_error_new(HV_BAD_DATA, "cannot read 0x%" PRIx64 " because %s", match->addr,
                            hv_decode_status_describe(decode_status));

    bool is_named = value.field || select_named_field(terms, reader, &value);
    enum hv_string_status status = read_value(reader, &value, out);
    if (status == HV_STRING_OTHER_TYPE && !is_named) {
        HV_TRY(select_unpacked_string(terms, reader, &value));
        status = read_value(reader, &value, out);
    }
    return status ? make_read_error(program, &value, status) : nullptr;
}

static struct hv_error *write_contents(FILE *out, void *data)
{
    const GString *contents = data;
    fwrite(contents->str, 1, contents->len, out);
    return nullptr;
}

struct hv_error *hv_find_dump(struct hv_heap *heap, const struct hv_find_options *options,
                              const char *path)
{
    struct hv_find_options resolved_options = HV_OPTIONS_READ(hv_find_options, options);
    if (!resolved_options.where && !(resolved_options.roots && *resolved_options.roots))
        return hv_error_new(HV_USAGE, "give a selector or a root, to say what is to be written");
    struct matches matches = {};
    HV_TRY(find_matches(heap, &resolved_options, &matches));
    HV_TRY(check_single_match(matches.count));
    g_autoptr(GString) contents = g_string_new(nullptr);
    HV_TRY(read_contents(heap->program, resolved_options.where, &matches.first, contents));
    return hv_file_write(path, true, write_contents, contents);
}
