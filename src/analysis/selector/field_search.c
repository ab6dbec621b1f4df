#include "analysis/selector/field_search.h"

#include "analysis/selector/comparison.h"
#include "ghc/names/constructor_lookup.h"
#include "ghc/types/layouts.h"

constexpr size_t MAX_SUGGESTION_COUNT = 3;

static bool has_first_field(const struct hv_selector_term *term, const struct hv_info *info)
{
    const struct hv_constructor_layout *layout = hv_info_get_layout(info);
    return layout && hv_constructor_layout_find_field(layout, term->steps[0]);
}

static bool follow_steps(char *const *steps, struct hv_reader *reader, struct hv_path_value *value)
{
    for (; *steps; steps++)
        if (hv_path_follow_step(reader, value, *steps))
            return false;
    return true;
}

bool hv_selector_follow_path(const struct hv_selector_term *term, struct hv_reader *reader,
                             struct hv_closure closure, struct hv_path_value *out)
{
    *out = (struct hv_path_value){closure};
    return has_first_field(term, closure.info) && follow_steps(term->steps, reader, out);
}

struct search {
    const struct hv_selector_term *term;
    const struct hv_builtin_table *builtins;
    const bool *has_field; /**< By info table index, for as many as `builtins` has. */
    uint64_t *matches;
};

static void search_slice(void *data, struct hv_pass pass)
{
    const struct search *search = data;
    const struct hv_selector_term *term = search->term;
    g_autoptr(GString) scratch = g_string_new(nullptr);
    struct hv_value_decoder decoder = {{pass.reader}, search->builtins, scratch};
    struct hv_closure closure;
    for (uint32_t id; hv_pass_next(&pass, &id, &closure);) {
        uint32_t index = closure.info->index;
        if (index >= search->builtins->count || !search->has_field[index])
            continue;
        struct hv_path_value value = {closure};
        if (follow_steps(term->steps, pass.reader, &value) &&
            (!term->literal.kind ||
             hv_compare_with_literal(&decoder, &value, &term->literal) & term->orderings))
            hv_set_add(search->matches, id);
    }
}

struct hv_error *hv_search_fields(const struct hv_selector_term *term, const struct hv_scope *scope,
                                  uint64_t *matches)
{
    struct hv_program *program = scope->live->program;
    HV_TRY(hv_program_load_all_layouts(program));
    g_autofree struct hv_builtin_table *builtins = hv_builtin_table_new(program);
    g_autofree bool *has_field = g_new(bool, builtins->count);
    for (uint32_t i = 0; i < builtins->count; i++)
        has_field[i] = has_first_field(term, program->infos->pdata[i]);
    return hv_pass_run(scope, "comparing fields", search_slice,
                       &(struct search){term, builtins, has_field, matches});
}

// NOLINTNEXTLINE(misc-no-recursion): HV_MAX_LAYOUT_DEPTH bounds the depth.
static void collect_labels(const struct hv_constructor_layout *layout, GHashTable *labels)
{
    for (const struct hv_field *field = layout->fields;
         field && field < layout->fields + layout->field_count; field++) {
        if (field->label)
            g_hash_table_add(labels, (char *)field->label);
        for (uint32_t i = 0; i < field->constructor_count; i++)
            collect_labels(&field->constructors[i], labels);
    }
}

static int compare_distances(const void *left, const void *right, void *requested)
{
    size_t left_distance = hv_name_compute_distance(requested, left);
    size_t right_distance = hv_name_compute_distance(requested, right);
    return HV_COMPARE(left_distance, right_distance) ?: strcmp(left, right);
}

static char *describe_unknown_label(GHashTable *labels, const char *step)
{
    GString *text = g_string_new(nullptr);
    g_string_printf(text, "no live constructor is known to have a field '%s'", step);
    g_autoptr(GList) sorted =
        g_list_sort_with_data(g_hash_table_get_keys(labels), compare_distances, (void *)step);
    size_t count = 0;
    for (const GList *label = sorted; label && count < MAX_SUGGESTION_COUNT; label = label->next)
        g_string_append_printf(text, "%s%s", count++ ? ", " : "; the nearest fields are ",
                               (const char *)label->data);
    return g_string_free(text, false);
}

char *hv_path_describe_unknown_label(char *const *steps, struct hv_program *program)
{
    g_autoptr(GHashTable) labels = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < program->infos->len; i++) {
        const struct hv_info *info = program->infos->pdata[i];
        if (hv_info_get_layout(info))
            collect_labels(hv_info_get_layout(info), labels);
    }
    for (char *const *step = steps; *step; step++) {
        if (g_ascii_isdigit(**step) || g_hash_table_contains(labels, *step))
            continue;
        for (unsigned i = 0; i < program->infos->len; i++)
            hv_program_report_unknown_layout(program, program->infos->pdata[i]);
        return describe_unknown_label(labels, *step);
    }
    return nullptr;
}

struct hv_error *hv_selector_check_labels(const struct hv_selector *selector,
                                          const struct hv_selector_term *term,
                                          struct hv_program *program)
{
    g_autofree char *problem = hv_path_describe_unknown_label(term->steps, program);
    return problem ? hv_selector_make_error(selector, HV_NOT_FOUND, term->location, problem)
                   : nullptr;
}
