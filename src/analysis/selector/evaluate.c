/* Evaluates a selector. Each test is one pass that yields a bit set; the operators combine sets. */
#include "analysis/common/kinds.h"
#include "analysis/graph/heap_index.h"
#include "analysis/selector/content_search.h"
#include "analysis/selector/field_search.h"
#include "ghc/names/constructor_lookup.h"
#include "heap/live_constants.h"

/* Whether the paths are equal, or one is a suffix of the other that starts after a slash. */
static bool is_same_file(const char *a, const char *b)
{
    const char *longer = strlen(a) > strlen(b) ? a : b, *shorter = longer == a ? b : a;
    size_t prefix_length = strlen(longer) - strlen(shorter);
    return strcmp(longer + prefix_length, shorter) == 0 &&
           (!prefix_length || longer[prefix_length - 1] == '/');
}

/* "containers" matches "containers-0.6.4.1". */
static bool is_package(const char *package, const char *name)
{
    if (!package || !g_str_has_prefix(package, name))
        return false;
    const char *rest = package + strlen(name);
    return !*rest || (*rest == '-' && g_ascii_isdigit(rest[1]));
}

static bool matches_origin(const struct hv_selector_term *term, const struct hv_info *info,
                           const struct hv_origin *origin)
{
    if (term->kind == HV_SELECT_KEY) {
        g_autofree char *key = hv_info_format_key(info, origin, false);
        return strstr(key, term->text);
    }
    if (term->kind == HV_SELECT_SOURCE)
        return origin && origin->file && is_same_file(origin->file, term->text) &&
               origin->line >= term->low && origin->line <= term->high;
    if (term->kind == HV_SELECT_MODULE)
        return g_strcmp0(info->module ? info->module
                         : origin     ? origin->module
                                      : nullptr,
                         term->text) == 0;
    return is_package(info->package ? info->package
                      : origin      ? origin->package
                                    : nullptr,
                      term->text);
}

static bool matches_site(const struct hv_selector_term *term, struct hv_program *program,
                         const struct hv_closure *closure)
{
    const struct hv_info *info = closure->info;
    switch (term->kind) {
    case HV_SELECT_CONSTRUCTOR:
        return hv_constructor_matches(info, term->text);
    case HV_SELECT_TYPE:
        return g_ascii_strncasecmp(hv_type_get_name(info->record.type), term->text,
                                   strlen(term->text)) == 0;
    case HV_SELECT_THUNK:
        return info->class == HV_CLASS_THUNK;
    case HV_SELECT_FUNCTION:
        return info->class == HV_CLASS_FUNCTION;
    case HV_SELECT_INFO:
        return info->record.addr == term->low;
    default:
        return matches_origin(term, info, hv_closure_find_origin(program, closure));
    }
}

struct test {
    const struct hv_selector_term *term;
    /** By worker and site: a count of 1 is a mismatch, and 2 is a match. */
    struct hv_counter_table *results;
    uint64_t *matches;
};

HV_INLINE bool matches_closure(const struct test *test, struct hv_reader *reader, unsigned worker,
                               hv_addr addr)
{
    const struct hv_selector_term *term = test->term;
    struct hv_closure closure;
    if (hv_closure_load(reader, addr, &closure) != HV_DECODE_OK ||
        (term->kind == HV_SELECT_BYTES && closure.info->class != HV_CLASS_BYTES))
        return false;
    if (term->kind >= HV_SELECT_BYTES) {
        uint64_t size = term->kind == HV_SELECT_BYTES ? hv_byte_array_get_length(&closure)
                                                      : 8 * closure.size_words;
        return size >= term->low && size <= term->high;
    }
    struct hv_counter *result =
        hv_counter_table_get(&test->results[worker], closure.info->index,
                             hv_closure_get_cost_centres(reader->program, &closure));
    if (G_UNLIKELY(!result->count)) {
        struct hv_closure copy = closure; /* So that the first can stay in registers. */
        result->count = 1 + matches_site(term, reader->program, &copy);
    }
    return result->count == 2;
}

/* A per-slice cache for tests that depend only on the info pointer, which avoids decoding. */
struct cached_result {
    hv_addr info_pointer;
    bool matches;
};

static void test_slice(void *data, struct hv_pass pass)
{
    const struct test *test = data;
    const struct hv_live live = *pass.slice.live; /* A copy can stay in registers. */
    pass.slice.live = &live;
    bool by_info = test->term->kind < HV_SELECT_BYTES && hv_pass_has_info_only_sites(&pass);
    struct cached_result cache[512] = {};
    uint64_t bits = 0; /* Accumulates one word of the set. */
    uint32_t id, word = 0;
    for (hv_addr addr; hv_pass_next_addr(&pass, &id, &addr);) {
        if (G_UNLIKELY(id / 64 != word)) {
            hv_set_add_word(test->matches, word, bits);
            word = id / 64;
            bits = 0;
        }
        hv_addr info_pointer = by_info ? hv_pass_get_words(&pass, addr)[0] : 0;
        struct cached_result *cached_result = &cache[info_pointer / 8 % G_N_ELEMENTS(cache)];
        if (G_UNLIKELY(!by_info || cached_result->info_pointer != info_pointer))
            *cached_result = (struct cached_result){
                info_pointer, matches_closure(test, pass.reader, pass.worker, addr)};
        bits |= (uint64_t)cached_result->matches << id % 64;
    }
    hv_set_add_word(test->matches, word, bits);
}

/* The tree is pinned, since another term or the command itself is likely to need it. */
static struct hv_error *test_retained_sizes(const struct hv_selector_term *term,
                                            const struct hv_scope *scope, uint64_t *matches)
{
    const struct hv_spanning_tree *dominators;
    HV_TRY(hv_index_pin_dominators(scope, &dominators));
    for (uint32_t id = 0; id < scope->live->count; id++) {
        uint32_t node = hv_tree_get_index(dominators->tree, id);
        uint64_t retained_bytes = node ? dominators->weights[node] : 0;
        if (retained_bytes >= term->low && retained_bytes <= term->high)
            hv_set_add(matches, id);
    }
    return nullptr;
}

static struct hv_error *run_test(const struct hv_selector_term *term, const struct hv_scope *scope,
                                 uint64_t *matches)
{
    if (term->kind == HV_SELECT_STRING)
        return hv_search_contents(scope, term->text, matches);
    if (term->kind == HV_SELECT_FIELD)
        return hv_search_fields(term, scope, matches);
    if (term->kind == HV_SELECT_RETAINED)
        return test_retained_sizes(term, scope, matches);
    unsigned worker_count = scope->heap->worker_count;
    struct test test = {term, hv_counter_table_new(worker_count, scope->live->program->infos->len),
                        matches};
    struct hv_error *error = hv_pass_run(scope, "selecting", test_slice, &test);
    hv_counter_table_free(test.results, worker_count);
    return error;
}

static void apply_operator(enum hv_selector_term_kind kind, GPtrArray *stack, size_t word_count)
{
    uint64_t *top = stack->pdata[stack->len - 1];
    if (kind == HV_SELECT_NOT) {
        for (size_t i = 0; i < word_count; i++)
            top[i] = ~top[i];
        return;
    }
    uint64_t *second = stack->pdata[stack->len - 2];
    for (size_t i = 0; i < word_count; i++)
        second[i] = kind == HV_SELECT_AND ? second[i] & top[i] : second[i] | top[i];
    g_ptr_array_remove_index(stack, stack->len - 1);
}

static void restrict_to_scope(const struct hv_scope *scope, uint64_t *set, size_t word_count)
{
    uint32_t end = scope->statics ? scope->live->count : scope->live->heap_count;
    set[end / 64] &= (UINT64_C(1) << end % 64) - 1;
    memset(set + end / 64 + 1, 0, (word_count - end / 64 - 1) * sizeof *set);
    for (size_t i = 0; scope->filter && i < word_count; i++)
        set[i] &= scope->filter[i];
}

static struct hv_error *check_term_names(const struct hv_selector *selector,
                                         const struct hv_selector_term *term,
                                         const struct hv_scope *scope)
{
    struct hv_program *program = scope->live->program;
    if (term->kind == HV_SELECT_FIELD)
        HV_TRY(hv_selector_check_labels(selector, term, program));
    const char *constructor = term->kind == HV_SELECT_CONSTRUCTOR            ? term->text
                              : term->literal.kind == HV_LITERAL_CONSTRUCTOR ? term->literal.text
                                                                             : nullptr;
    return constructor ? hv_constructor_check_name(program, constructor, &scope->heap->monitor)
                       : nullptr;
}

/* An unknown constructor or field is an error if nothing matched, and otherwise a warning. */
static struct hv_error *check_names(const struct hv_selector *selector,
                                    const struct hv_scope *scope, bool has_matches)
{
    HV_EACH (struct hv_selector_term, term, selector->terms) {
        HV_AUTO(hv_error) error = check_term_names(selector, term, scope);
        if (!error)
            continue;
        if (!has_matches)
            return g_steal_pointer(&error);
        hv_monitor_report_note(&scope->heap->monitor, "%s", hv_error_message(error));
    }
    return nullptr;
}

struct hv_error *hv_selector_match(const struct hv_selector *selector, const struct hv_scope *scope,
                                   uint64_t **out)
{
    size_t word_count = scope->live->count / 64 + 1;
    g_autoptr(GPtrArray) stack = g_ptr_array_new_with_free_func(g_free);
    HV_EACH (struct hv_selector_term, term, selector->terms) {
        if (term->kind >= HV_SELECT_NOT) {
            apply_operator(term->kind, stack, word_count);
            continue;
        }
        g_ptr_array_add(stack, hv_set_new(scope->live));
        HV_TRY(run_test(term, scope, stack->pdata[stack->len - 1]));
    }
    restrict_to_scope(scope, stack->pdata[0], word_count);
    HV_TRY(check_names(selector, scope, hv_set_count(scope->live, stack->pdata[0])));
    *out = g_ptr_array_steal_index(stack, 0);
    return nullptr;
}

struct hv_error *hv_scope_open(struct hv_heap *heap, const char *const *roots, const char *where,
                               bool statics, struct hv_scope **out)
{
    HV_AUTO(hv_selector) selector = nullptr;
    if (where)
        HV_TRY(hv_selector_parse(where, &selector));
    HV_AUTO(hv_scope) scope = g_new(struct hv_scope, 1);
    *scope = (struct hv_scope){heap, .statics = statics};
    HV_TRY(hv_heap_walk(heap, roots, &scope->live));
    if (statics && scope->live->is_full_heap) {
        HV_AUTO(hv_live) reachable = g_steal_pointer(&scope->live);
        HV_TRY(hv_live_add_constants(reachable, &scope->live));
    }
    if (selector)
        HV_TRY(hv_selector_match(selector, scope, &scope->filter));
    *out = g_steal_pointer(&scope);
    return nullptr;
}

void hv_scope_close(struct hv_scope *scope)
{
    if (!scope)
        return;
    if (scope->live)
        hv_live_unref(scope->live);
    g_free(scope->filter);
    g_free(scope);
}

void hv_scope_report_empty(const struct hv_scope *scope, struct hv_table *table)
{
    hv_table_add_note(table, "No closure matches.%s",
                      scope->statics ? "" : " Static ones, such as Nothing, need --static.");
}
