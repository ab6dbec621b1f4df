#include "analysis/retention/retainers.h"

#include "analysis/graph/heap_index.h"
#include "analysis/selector/parser.h"
#include "base/text_format.h"
#include "ghc/closure/thread.h"
#include "heap/roots/root_spec.h"

static constexpr size_t DEFAULT_MAX_PATHS = 1000;
static constexpr size_t DEFAULT_MAX_DRAWN_PATHS = 5;
static constexpr size_t DEFAULT_MAX_NODES = 60;
static constexpr size_t MIN_NODE_COUNT = 4;

/* Targets */

struct selection {
    const struct hv_live *live;
    uint64_t *targets;
    uint64_t *fallback_roots;
    uint32_t unreachable_count;
};

/* The stable pointer or thread that the user names a value by is not a useful retainer of it. */
static bool is_runtime_root_spec(const struct hv_root *root)
{
    return g_str_has_prefix(root->spec, "sp:") || g_str_has_prefix(root->spec, "thread:") ||
           g_str_has_prefix(root->spec, "saved:");
}

static struct hv_error *select_named_values(void *data, struct hv_reader *reader,
                                            const GArray *roots, struct hv_inspection_status *)
{
    struct selection *selection = data;
    HV_EACH (struct hv_root, root, roots) {
        uint32_t id = hv_live_get_id(selection->live, root->addr);
        bool has_path = hv_root_has_path(root->spec);
        if (id != HV_NO_ID && !has_path && is_runtime_root_spec(root))
            hv_set_add(selection->fallback_roots, id);
        struct hv_closure value;
        bool by_address = !has_path && g_ascii_isdigit(root->spec[0]);
        if (!by_address && hv_closure_load_value(reader, root->addr, &value) == HV_DECODE_OK)
            id = hv_live_get_id(selection->live, value.addr);
        if (id == HV_NO_ID)
            selection->unreachable_count++;
        else
            hv_set_add(selection->targets, id);
    }
    return nullptr;
}

/* A constructor can have millions of values, which a selector matches much faster than roots do. */
static struct hv_error *select_constructor(const struct hv_scope *scope, const char *name,
                                           uint64_t *targets)
{
    g_autoptr(GString) text = g_string_new(name);
    g_string_replace(text, "\\", "\\\\", 0);
    g_string_append_c(g_string_prepend(text, "con:\""), '"');
    HV_AUTO(hv_selector) selector = nullptr;
    HV_TRY(hv_selector_parse(text->str, &selector));
    g_autofree uint64_t *matches = nullptr;
    HV_TRY(hv_selector_match(selector, scope, &matches));
    for (size_t i = 0; i <= scope->live->count / 64; i++)
        targets[i] |= matches[i];
    return nullptr;
}

static struct hv_error *select_targets(struct hv_heap *heap, const struct hv_scope *scope,
                                       const char *const *to, struct selection *selection)
{
    g_autoptr(GPtrArray) specs = g_ptr_array_new();
    for (; *to; to++) {
        HV_TRY(hv_root_check(*to));
        if (g_str_has_prefix(*to, "con:") && !hv_root_has_path(*to))
            HV_TRY(select_constructor(scope, *to + strlen("con:"), selection->targets));
        else
            g_ptr_array_add(specs, (char *)*to);
    }
    if (specs->len) {
        g_ptr_array_add(specs, nullptr);
        HV_TRY(hv_heap_inspect(heap,
                               &(struct hv_inspection){(const char *const *)specs->pdata, SIZE_MAX,
                                                       select_named_values, selection}));
    }
    for (size_t i = 0; scope->filter && i <= scope->live->count / 64; i++)
        selection->targets[i] &= scope->filter[i];
    return nullptr;
}

static bool contains_only_threads(const struct hv_scope *scope, const uint64_t *targets)
{
    for (size_t word = 0; word <= scope->live->count / 64; word++) {
        for (uint64_t bits = targets[word]; bits; bits &= bits - 1) {
            uint32_t id = 64 * word + __builtin_ctzll(bits);
            enum hv_type type = hv_index_load_closure(scope, id).info->record.type;
            if (type != HV_TSO && type != HV_STACK)
                return false;
        }
    }
    return true;
}

/* The collector reaches such a thread only through the closure that it is blocked on. */
static bool is_blocked_on_closure(const struct hv_thread *thread)
{
    switch (thread->why_blocked) {
    case HV_BLOCKED_ON_MVAR:
    case HV_BLOCKED_ON_MVAR_READ:
    case HV_BLOCKED_ON_IO_PORT:
    case HV_BLOCKED_ON_STM:
    case HV_BLOCKED_ON_BLACK_HOLE:
    case HV_BLOCKED_ON_THROW_TO:
        return !thread->finished;
    default:
        return false;
    }
}

static bool is_target(const struct hv_scope *scope, const uint64_t *targets, hv_addr addr)
{
    uint32_t id = hv_live_get_id(scope->live, addr);
    return id != HV_NO_ID && hv_set_has(targets, id);
}

/* Every thread is a root, so a query for threads or stacks would report each as its own retainer.
 * Adds the blocked ones to `fallback_roots`, so that their paths lead through the closure that they
 * are blocked on. */
static void defer_blocked_threads(const struct hv_scope *scope, const uint64_t *targets,
                                  uint64_t *fallback_roots)
{
    if (!contains_only_threads(scope, targets))
        return;
    struct hv_reader *reader = hv_index_get_reader(scope);
    HV_EACH (struct hv_root, root, scope->live->roots) {
        uint32_t id = hv_live_get_id(scope->live, root->addr);
        struct hv_closure tso;
        if (id == HV_NO_ID || hv_closure_load(reader, root->addr, &tso) != HV_DECODE_OK ||
            tso.info->record.type != HV_TSO)
            continue;
        struct hv_thread thread = hv_thread_decode(reader, &tso);
        if (is_blocked_on_closure(&thread) &&
            (hv_set_has(targets, id) || is_target(scope, targets, thread.stack)))
            hv_set_add(fallback_roots, id);
    }
}

/* Tables */

/* Formats a step on one line, which ends with how it refers to the next step. */
static char *format_step(const struct hv_path_step *step, const char *next_via)
{
    g_autofree char *key = hv_path_step_format_key(step);
    GString *text = g_string_new(key);
    g_autofree char *count = hv_format_count(step->count);
    if (step->count > 1)
        g_string_append_printf(text, " × %s", count);
    hv_label_append_annotation(&step->label, text);
    if (next_via)
        hv_annotation_append(text, "through %s", next_via);
    return g_string_free(text, false);
}

struct hv_table *hv_retainers_make_steps_table(const struct hv_heap *heap,
                                               const struct hv_path *path)
{
    struct hv_table *table = hv_table_new((const struct hv_column[]){
        {"address", HV_VALUE_ADDRESS},
        {"key", HV_VALUE_TEXT, .detail = true},
        {"field", HV_VALUE_TEXT, .detail = true},
        {"run", HV_VALUE_COUNT, .detail = true},
        {"via", HV_VALUE_TEXT, .detail = true},
        {"source", HV_VALUE_TEXT, .detail = true},
        {"text", HV_VALUE_TEXT},
        {},
    });
    HV_EACH (struct hv_path_step, step, path->steps) {
        g_autofree char *address = hv_heap_format_address(heap, step->label.addr);
        g_autofree char *text =
            format_step(step, step == hv_path_get_target(path) ? nullptr : step[1].via);
        HV_TABLE_ROW(table, {address}, {step->label.key}, {step->field.name},
                     {.number = step->count}, {step->via}, {step->label.source}, {text});
    }
    return table;
}

static struct hv_table *make_paths_table(const struct hv_scope *scope, const struct hv_paths *paths,
                                         uint32_t unreachable_count)
{
    struct hv_table *table = hv_table_new((const struct hv_column[]){
        {"count", HV_VALUE_COUNT},
        {"bytes", HV_VALUE_BYTES},
        {"value", HV_VALUE_TEXT},
        {"root", HV_VALUE_TEXT},
        {"steps", HV_VALUE_TABLE},
        {},
    });
    table->rows_name = "paths";
    table->omitted_row_count = paths->omitted_count;
    HV_EACH (struct hv_path, path, paths->paths)
        HV_TABLE_ROW(table, {.number = path->count}, {.number = path->bytes},
                     {hv_path_get_target(path)->label.key}, {path->root},
                     {.table = hv_retainers_make_steps_table(scope->heap, path)});
    hv_table_add_number(table, "closures", HV_VALUE_COUNT, paths->count);
    hv_table_add_number(table, "bytes", HV_VALUE_BYTES, paths->bytes);
    hv_live_report_undecoded(scope->live, table);
    if (unreachable_count)
        hv_table_add_note(table, "No path leads from the roots to %" PRIu32 " of the values named.",
                          unreachable_count);
    else if (!paths->count)
        hv_table_add_note(table, "Nothing that is alive matches.");
    return table;
}

/* Diagrams */

struct builder {
    const struct hv_heap *heap;
    struct hv_diagram *diagram;
    GHashTable *boxes; /* Maps the address of each non-target step to its box index plus 1. */
    GString *text;
};

static uint32_t find_step_box(const struct builder *builder, const struct hv_path_step *step)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(builder->boxes, &step->label.addr)) - 1;
}

/* Returns the length of the path's prefix that is already drawn. */
static unsigned count_drawn_steps(const struct builder *builder, const struct hv_path *path)
{
    unsigned shared_count = 0;
    while (shared_count < path->steps->len - 1 &&
           find_step_box(builder, &g_array_index(path->steps, struct hv_path_step, shared_count)) !=
               UINT32_MAX)
        shared_count++;
    return shared_count;
}

static uint32_t add_text_box(struct builder *builder, enum hv_box_kind kind, const char *text)
{
    uint32_t box = hv_diagram_add_box(builder->diagram, (struct hv_box){kind});
    hv_diagram_add_cell(builder->diagram, (struct hv_cell){HV_CELL_HEAD, text});
    return box;
}

/* The edge from a run is dashed, and labelled with the length of the run on this path. `step` is
 * that of the box `to`, or nullptr. */
static void add_run_edge(struct builder *builder, uint32_t from, uint32_t run_length,
                         const struct hv_path_step *step, uint32_t to)
{
    g_autoptr(GString) label = g_string_new(nullptr);
    g_autofree char *remaining = hv_format_count(run_length - 1);
    if (run_length > 1)
        hv_annotation_append(label, "%s more", remaining);
    if (step && step->via)
        hv_annotation_append(label, "%s", step->via);
    bool is_dashed = label->len > 0;
    g_autofree char *field =
        step ? hv_referring_field_format(hv_referring_field_get_direct(step->field)) : nullptr;
    if (field)
        hv_annotation_append(label, "%s", field);
    hv_diagram_add_edge(builder->diagram,
                        (struct hv_diagram_edge){from, to, HV_NO_CELL,
                                                 label->len ? label->str : nullptr,
                                                 .dashed = is_dashed});
}

static void add_size_cell(struct builder *builder, const struct hv_path *path)
{
    g_autofree char *size = hv_format_bytes(path->bytes);
    g_autofree char *count = hv_format_count(path->count);
    g_autofree char *times = path->count > 1 ? g_strconcat("× ", count, nullptr) : nullptr;
    hv_diagram_add_cell(builder->diagram, (struct hv_cell){HV_CELL_VALUE, size, times});
}

/* Draws the steps from index `first`, eliding `elided_count` of them in the middle. */
static void draw_path(struct builder *builder, const struct hv_path *path, unsigned first,
                      unsigned elided_count)
{
    const struct hv_path_step *steps = (void *)path->steps->data;
    unsigned count = path->steps->len, elision_start = first + (count - first - elided_count) / 3;
    uint32_t from = first ? find_step_box(builder, &steps[first - 1])
                          : add_text_box(builder, HV_BOX_ROOT, path->root);
    uint32_t run_length = first ? steps[first - 1].count : 1;
    for (unsigned i = first; i < count; i++) {
        if (elided_count && i == elision_start) {
            g_autofree char *text = g_strdup_printf("%u more steps", elided_count);
            uint32_t elision_box = add_text_box(builder, HV_BOX_ELIDED, text);
            add_run_edge(builder, from, run_length, nullptr, elision_box);
            from = elision_box, run_length = 1, i += elided_count;
        }
        uint32_t box =
            hv_label_add_box(&steps[i].label, builder->heap, steps[i].bytes, builder->diagram);
        if (i == count - 1)
            add_size_cell(builder, path);
        else
            g_hash_table_insert(builder->boxes, (void *)&steps[i].label.addr,
                                GUINT_TO_POINTER(box + 1));
        add_run_edge(builder, from, run_length, &steps[i], box);
        from = box, run_length = steps[i].count;
    }
    g_string_append(builder->text, path->root);
    for (unsigned i = 0; i < count; i++) {
        g_autofree char *key = hv_path_step_format_key(&steps[i]);
        g_string_append_printf(builder->text, " → %s", key);
    }
    g_string_append_c(builder->text, '\n');
}

struct hv_diagram *hv_retainers_make_diagram(const struct hv_heap *heap,
                                             const struct hv_paths *paths, size_t max_paths,
                                             size_t max_nodes)
{
    g_autoptr(GHashTable) boxes = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GString) text = g_string_new(nullptr);
    struct hv_diagram *diagram = hv_diagram_new();
    struct builder builder = {heap, diagram, boxes, text};
    max_nodes = max_nodes ? MAX(max_nodes, MIN_NODE_COUNT) : DEFAULT_MAX_NODES;
    size_t drawn_count = 0;
    for (; drawn_count < MIN(paths->paths->len, max_paths); drawn_count++) {
        const struct hv_path *path = &g_array_index(paths->paths, struct hv_path, drawn_count);
        unsigned shared_count = count_drawn_steps(&builder, path);
        size_t box_count = diagram->boxes->len + path->steps->len - shared_count + !shared_count;
        if (drawn_count && box_count > max_nodes)
            break;
        draw_path(&builder, path, shared_count,
                  box_count > max_nodes ? box_count - max_nodes + 1 : 0);
    }
    if (!drawn_count)
        add_text_box(&builder, HV_BOX_ELIDED, "no paths to show");

    size_t omitted_count = paths->paths->len + paths->omitted_count - drawn_count;
    g_autofree char *omitted = hv_format_count(omitted_count);
    g_autofree char *caption = g_strdup_printf("Paths not drawn: %s more.", omitted);
    diagram->title = "Retainers";
    diagram->text = hv_diagram_copy_string(diagram, text->str);
    diagram->caption = omitted_count ? hv_diagram_copy_string(diagram, caption) : nullptr;
    return diagram;
}

struct hv_error *hv_retainers_find_paths(const struct hv_scope *scope, const uint64_t *targets,
                                         size_t max_paths, struct hv_paths **out)
{
    g_autofree uint64_t *fallback_roots = hv_set_new(scope->live);
    defer_blocked_threads(scope, targets, fallback_roots);
    return hv_paths_find(
        scope, &(struct hv_path_query){targets, fallback_roots, .max_paths = max_paths}, out);
}

struct hv_error *hv_retainers(struct hv_heap *heap, const struct hv_retainers_options *options,
                              struct hv_table **table, struct hv_diagram **diagram)
{
    struct hv_retainers_options arguments = HV_OPTIONS_READ(hv_retainers_options, options);
    bool has_named_targets = arguments.to && *arguments.to;
    if (!has_named_targets && !arguments.where)
        return hv_error_new(HV_USAGE,
                            "no target was specified; pass a root (--to) or a selector (--where)");
    HV_AUTO(hv_scope) scope = nullptr;
    HV_TRY(hv_scope_open(heap, arguments.roots, arguments.where, arguments.statics, &scope));
    g_autofree uint64_t *targets = hv_set_new(scope->live);
    g_autofree uint64_t *fallback_roots = hv_set_new(scope->live);
    struct selection selection = {scope->live, targets, fallback_roots};
    if (has_named_targets)
        HV_TRY(select_targets(heap, scope, arguments.to, &selection));

    size_t max_drawn_paths = arguments.max_paths ? arguments.max_paths : DEFAULT_MAX_DRAWN_PATHS;
    struct hv_path_query query = {
        .targets = has_named_targets ? targets : scope->filter,
        .fallback_roots = fallback_roots,
        .max_paths = table && !arguments.max_paths ? DEFAULT_MAX_PATHS : max_drawn_paths,
    };
    defer_blocked_threads(scope, query.targets, fallback_roots);
    HV_AUTO(hv_paths) paths = nullptr;
    HV_TRY(hv_paths_find(scope, &query, &paths));
    if (table)
        *table = make_paths_table(scope, paths, selection.unreachable_count);
    if (diagram)
        *diagram = hv_retainers_make_diagram(heap, paths, max_drawn_paths, arguments.max_nodes);
    return nullptr;
}
