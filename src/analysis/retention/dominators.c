#include "analysis/retention/dominators.h"

#include "analysis/graph/heap_index.h"
#include "analysis/retention/entry_counts.h"
#include "analysis/selector/parser.h"
#include "base/text_format.h"
#include "model/memory_usage.h"

static constexpr size_t DEFAULT_MAX_ROWS = 1000;
static constexpr size_t DEFAULT_MAX_NODES = 30;
/** Without `min_retained` or `where`, a group needs 1/n of the heap to be drawn. */
static constexpr uint64_t MIN_BOX_DIVISOR = 200;

struct hv_percent hv_format_percent(uint64_t part, uint64_t total)
{
    struct hv_percent share = {"<1%"};
    unsigned percent = part >= total ? 100 : MIN(99, (unsigned)(100.0 * part / total + 0.5));
    if (percent)
        g_snprintf(share.text, sizeof share.text, "%u%%", percent);
    return share;
}

char *hv_format_entry_count(int64_t entry_count)
{
    g_autofree char *count = hv_format_count(entry_count);
    return g_strconcat(count, entry_count == 1 ? " entry" : " entries", nullptr);
}

static int compare_by_retained(const void *left, const void *right, void *data)
{
    const struct hv_dominator_group *groups = data;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = HV_COMPARE(groups[b].retained, groups[a].retained);
    return order ? order : HV_COMPARE(a, b);
}

static int compare_indices(const void *left, const void *right)
{
    return HV_COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* Returns the indices of the largest groups that pass the filters. With `options->tree` they are in
 * preorder, and include the ancestors of each match. */
static GArray *select_groups(const struct hv_dominator_groups *groups,
                             const struct hv_dominators_options *options, size_t max_count,
                             size_t *omitted_count)
{
    GArray *selected = g_array_new(false, false, sizeof(uint32_t));
    g_autofree bool *dominates_match = g_new0(bool, groups->count);
    for (uint32_t i = groups->count - 1; i > 0; i--) {
        const struct hv_dominator_group *group = &groups->groups[i];
        if (group->retained < options->min_retained || !(group->matches || dominates_match[i]))
            continue;
        dominates_match[group->parent] = options->tree;
        g_array_append_val(selected, i);
    }
    g_array_sort_with_data(selected, compare_by_retained, groups->groups);
    *omitted_count = selected->len - MIN(selected->len, max_count);
    g_array_set_size(selected, selected->len - *omitted_count);
    if (options->tree)
        g_array_sort(selected, compare_indices);
    return selected;
}

static struct hv_table *create_table(bool tree)
{
    return hv_table_new((const struct hv_column[]){
        {"retained", HV_VALUE_BYTES},
        {"share", HV_VALUE_TEXT},
        {"bytes", HV_VALUE_BYTES},
        {"count", HV_VALUE_COUNT},
        {"entries", HV_VALUE_COUNT},
        {"address", HV_VALUE_ADDRESS},
        {"field", HV_VALUE_TEXT, .detail = tree},
        {"key", HV_VALUE_TEXT, .detail = tree},
        {"source", HV_VALUE_TEXT, .detail = true},
        {"holder", HV_VALUE_TEXT, .detail = tree},
        {"with", HV_VALUE_TEXT, .detail = tree},
        {"depth", HV_VALUE_COUNT, .detail = true},
        {tree ? "tree" : nullptr, HV_VALUE_TEXT},
        {},
    });
}

static char *format_tree_line(const struct hv_dominator_group *group)
{
    GString *line = g_string_new(nullptr);
    g_autofree char *key =
        hv_referring_field_prefix_key(hv_referring_field_get_direct(group->field), group->key);
    g_string_printf(line, "%*s%s", 2 * (int)(group->depth - 1), "", key);
    hv_label_append_annotation(&group->example, line);
    return g_string_free(line, false);
}

static void add_row(struct hv_table *table, const struct hv_heap *heap,
                    const struct hv_dominator_groups *tree, uint32_t index)
{
    const struct hv_dominator_group *groups = tree->groups;
    const struct hv_dominator_group *group = &groups[index];
    g_autofree char *address = hv_heap_format_address(heap, group->example.addr);
    g_autofree char *line = format_tree_line(group);
    struct hv_percent share = hv_format_percent(group->retained, tree->total_bytes);
    HV_TABLE_ROW(table, {.number = group->retained}, {share.text}, {.number = group->bytes},
                 {.number = group->count}, {.number = group->entry_count}, {address},
                 {group->field.name}, {group->key}, {group->example.source},
                 {group->parent ? groups[group->parent].key : nullptr},
                 {group->example.other_kinds}, {.number = group->depth - 1}, {line});
}

uint64_t hv_scope_sum_foreign_bytes(const struct hv_scope *scope)
{
    uint64_t size_bytes = 0;
    HV_EACH (const struct hv_foreign_allocation, allocation,
             scope->heap->live->memory_usage->allocations)
        if (hv_live_get_heap_id(scope->live, allocation->owner) != HV_NO_ID)
            size_bytes += allocation->size_bytes;
    return size_bytes;
}

static void add_foreign_note(const struct hv_scope *scope, struct hv_table *table)
{
    uint64_t size_bytes = hv_scope_sum_foreign_bytes(scope);
    g_autofree char *size = hv_format_bytes((int64_t)size_bytes);
    if (size_bytes)
        hv_table_add_note(table, "These sizes include %s of C allocations; see 'heapvis memory'.",
                          size);
}

struct hv_table *hv_dominators_make_table(const struct hv_scope *scope,
                                          const struct hv_dominator_groups *groups,
                                          const struct hv_dominators_options *options)
{
    struct hv_table *table = create_table(options->tree);
    g_autoptr(GArray) selected =
        select_groups(groups, options, options->max_rows ? options->max_rows : DEFAULT_MAX_ROWS,
                      &table->omitted_row_count);
    HV_EACH (uint32_t, index, selected)
        add_row(table, scope->heap, groups, *index);

    hv_table_add_number(table, "closures", HV_VALUE_COUNT, groups->closure_count);
    hv_table_add_number(table, "bytes", HV_VALUE_BYTES, groups->groups[0].retained);
    hv_live_report_undecoded(scope->live, table);
    add_foreign_note(scope, table);
    if (groups->count == 1)
        hv_table_add_note(table, "The roots reach nothing in the heap; --static counts the rest.");
    else if (!selected->len)
        hv_table_add_note(table, "Nothing matches.");
    return table;
}

/* Returns the size of a container, or the number of closures of any other group, as a new string;
 * nullptr for a single closure. */
static char *format_multiplicity(const struct hv_dominator_group *group)
{
    if (group->entry_count != HV_NO_NUMBER)
        return hv_format_entry_count(group->entry_count);
    g_autofree char *count = hv_format_count(group->count);
    return group->count > 1 ? g_strconcat("× ", count, nullptr) : nullptr;
}

static uint32_t add_group_box(struct hv_diagram *diagram, const struct hv_heap *heap,
                              const struct hv_dominator_group *group, uint64_t total, GString *text)
{
    g_autofree char *size = hv_format_bytes(group->retained);
    g_autofree char *size_and_share =
        g_strdup_printf("%s, %s", size, hv_format_percent(group->retained, total).text);
    g_autofree char *times = format_multiplicity(group);
    uint32_t box = hv_label_add_box(&group->example, heap, group->bytes, diagram);
    hv_diagram_add_cell(diagram, (struct hv_cell){HV_CELL_VALUE, size_and_share, times});
    g_autofree char *line = format_tree_line(group);
    g_string_append_printf(text, "%s%s%s: %s\n", line, times ? " " : "", times ? times : "",
                           size_and_share);
    return box;
}

struct hv_diagram *hv_dominators_make_diagram(const struct hv_scope *scope,
                                              const struct hv_dominator_groups *groups,
                                              const struct hv_dominators_options *options)
{
    uint64_t total = groups->groups[0].retained;
    struct hv_dominators_options filters = *options;
    filters.tree = true;
    if (!filters.min_retained && !filters.where)
        filters.min_retained = total / MIN_BOX_DIVISOR;
    size_t omitted_count;
    g_autoptr(GArray) selected = select_groups(
        groups, &filters, (options->max_nodes ? options->max_nodes : DEFAULT_MAX_NODES) - 1,
        &omitted_count);

    struct hv_diagram *diagram = hv_diagram_new();
    g_autofree char *size = hv_format_bytes(total);
    g_autofree char *root_text = g_strconcat("roots: ", size, nullptr);
    hv_diagram_add_box(diagram, (struct hv_box){HV_BOX_ROOT});
    hv_diagram_add_cell(diagram, (struct hv_cell){HV_CELL_HEAD, root_text});
    g_autoptr(GString) text = g_string_new(nullptr);
    g_autofree uint32_t *boxes = g_new0(uint32_t, groups->count);
    HV_EACH (uint32_t, index, selected) {
        const struct hv_dominator_group *group = &groups->groups[*index];
        boxes[*index] = add_group_box(diagram, scope->heap, group, groups->total_bytes, text);
        g_autofree char *field =
            hv_referring_field_format(hv_referring_field_get_direct(group->field));
        hv_diagram_add_edge(diagram, (struct hv_diagram_edge){boxes[group->parent], boxes[*index],
                                                              HV_NO_CELL, field});
    }

    g_autofree char *omitted = hv_format_count(groups->count - 1 - selected->len);
    g_autoptr(GString) caption = g_string_new("Each box shows what it alone keeps alive.");
    if (selected->len < groups->count - 1)
        g_string_append_printf(caption, " Smaller holders, counted in the box that holds them: %s.",
                               omitted);
    diagram->title = "Dominators";
    diagram->text = hv_diagram_copy_string(diagram, text->str);
    diagram->caption = hv_diagram_copy_string(diagram, caption->str);
    return diagram;
}

struct hv_error *hv_dominators(struct hv_heap *heap, const struct hv_dominators_options *options,
                               struct hv_table **table, struct hv_diagram **diagram)
{
    struct hv_dominators_options arguments = HV_OPTIONS_READ(hv_dominators_options, options);
    HV_TRY(hv_heap_capture(heap)); /* The sizes of C allocations need the resident pages. */
    HV_AUTO(hv_scope) scope = nullptr;
    HV_TRY(hv_scope_open(heap, arguments.roots, arguments.where, arguments.statics, &scope));
    HV_AUTO(hv_spanning_tree) spanning = nullptr;
    HV_TRY(hv_index_get_dominators(scope, &spanning));
    HV_AUTO(hv_dominator_groups) groups = hv_dominator_groups_from_tree(spanning, scope->filter);
    hv_dominator_groups_count_entries(groups, spanning);
    if (table)
        *table = hv_dominators_make_table(scope, groups, &arguments);
    if (diagram)
        *diagram = hv_dominators_make_diagram(scope, groups, &arguments);
    return nullptr;
}
