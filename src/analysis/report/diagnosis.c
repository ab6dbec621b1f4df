#include "analysis/report/diagnosis.h"

#include "analysis/common/build_advice.h"
#include "analysis/common/plain_terms.h"
#include "analysis/graph/heap_index.h"
#include "analysis/graph/referrer_search.h"
#include "analysis/retention/dominators.h"
#include "analysis/retention/entry_counts.h"
#include "analysis/retention/retainers.h"
#include "heap/memory/usage.h"
#include "target/origin.h"

static constexpr uint64_t DEFAULT_MIN_BYTES = 250000;
/** By default a suspect retains at least 1/n of the heap. */
static constexpr uint64_t DEFAULT_MIN_DIVISOR = 10;
static constexpr unsigned MAX_HOLDER_STEP_COUNT = 4;

static bool has_source_location(const struct hv_origin *origin)
{
    return origin && origin->file;
}

/* Returns the user code that a suspect applies, unless user code allocated it; or nullptr. Code on
 * its path does not qualify: that only uses it. */
static const struct hv_origin *find_nearest_code(const struct hv_suspect *suspect)
{
    return hv_origin_is_user_code(suspect->origin) ? nullptr : suspect->nearby_code;
}

static const struct hv_growth_detail *get_growth_detail(const struct hv_diagnosis *diagnosis,
                                                        unsigned index)
{
    return diagnosis->growth_details && index < diagnosis->growth_details->len
               ? &g_array_index(diagnosis->growth_details, struct hv_growth_detail, index)
               : nullptr;
}

/* Returns the closure to which the path of a finding is searched, or 0. For a field it is the
 * record, since a thread that shares the field's value can be closer to that value. */
static hv_addr get_search_target(const struct hv_finding *finding)
{
    return finding->growth && finding->growth->holder->record ? finding->growth->holder->record
                                                              : finding->suspect->example;
}

static void append_field_step(const struct hv_scope *scope, const struct hv_holder *holder,
                              GArray *steps, GStringChunk *strings)
{
    struct hv_closure value =
        hv_index_load_closure(scope, hv_live_get_id(scope->live, holder->example));
    struct hv_path_step step = {hv_label_make(hv_index_get_reader(scope), &value, strings),
                                .count = 1, .bytes = value.size_words * 8,
                                .field = {holder->field, .is_significant = true}};
    g_array_append_val(steps, step);
}

static struct hv_path make_finding_path(const struct hv_scope *scope,
                                        const struct hv_finding *finding, const GArray *found_paths,
                                        GStringChunk *strings)
{
    struct hv_path result = {finding->suspect->count, finding->suspect->bytes,
                             .steps = g_array_new(false, false, sizeof(struct hv_path_step))};
    HV_EACH (struct hv_path, path, found_paths) {
        if (hv_path_get_target(path)->label.addr == get_search_target(finding)) {
            result.root = path->root;
            g_array_append_vals(result.steps, path->steps->data, path->steps->len);
        }
    }
    if (finding->growth && finding->growth->holder->record)
        append_field_step(scope, finding->growth->holder, result.steps, strings);
    return result;
}

/* Sets the `path` of each finding. Releases `*dominators`, as the search can need as much memory.
 */
static struct hv_error *find_paths(struct hv_diagnosis *diagnosis, const struct hv_scope *scope,
                                   struct hv_spanning_tree **dominators,
                                   const uint64_t *suspect_threads)
{
    g_autofree uint64_t *targets = hv_set_new(scope->live);
    g_autoptr(GArray) target_ids = g_array_new(false, false, sizeof(uint32_t));
    HV_EACH (struct hv_finding, finding, diagnosis->findings) {
        if (finding->suspect->example) {
            uint32_t id = hv_live_get_id(scope->live, get_search_target(finding));
            hv_set_add(targets, id);
            g_array_append_val(target_ids, id);
        }
    }
    g_autofree uint64_t *retainers = hv_dominator_tree_find_retainers(*dominators, target_ids);
    g_clear_pointer(dominators, hv_spanning_tree_unref);
    struct hv_path_query query = {targets, suspect_threads, .per_target = true,
                                  .max_paths = SIZE_MAX, .retainers = retainers};
    HV_TRY(hv_paths_find(scope, &query, &diagnosis->paths));

    struct hv_paths *paths = diagnosis->paths;
    g_autoptr(GArray) found_paths = paths->paths;
    paths->paths = hv_path_array_new();
    HV_EACH (struct hv_finding, finding, diagnosis->findings) {
        if (finding->suspect->example) {
            struct hv_path path = make_finding_path(scope, finding, found_paths, paths->strings);
            g_array_append_val(paths->paths, path);
        }
    }
    const struct hv_path *path = (void *)paths->paths->data;
    HV_EACH (struct hv_finding, finding, diagnosis->findings)
        finding->path = finding->suspect->example ? path++ : nullptr;
    return nullptr;
}

/* Returns the build flags that would record the allocation site of the path's target, or
 * nullptr. */
static const char *get_build_advice(const struct hv_program *program,
                                    const struct hv_suspect *suspect, const struct hv_path *path)
{
    const struct hv_info *info = hv_path_get_target(path)->label.info;
    if (info->class == HV_CLASS_BYTES)
        return hv_get_build_advice_for_bytes();
    if (info->class == HV_CLASS_CONSTRUCTOR)
        return hv_get_build_advice_for_data(program);
    return has_source_location(find_nearest_code(suspect)) ? nullptr
                                                           : hv_get_build_advice_for_code(program);
}

static struct hv_error *add_findings(struct hv_diagnosis *diagnosis, const struct hv_scope *scope,
                                     struct hv_spanning_tree **dominators,
                                     const uint64_t *suspect_threads)
{
    HV_EACH (struct hv_suspect, suspect, diagnosis->suspects) {
        struct hv_finding finding = {suspect, .nearest_code = find_nearest_code(suspect),
                                     get_growth_detail(diagnosis, diagnosis->findings->len)};
        g_array_append_val(diagnosis->findings, finding);
    }
    HV_TRY(find_paths(diagnosis, scope, dominators, suspect_threads));
    HV_EACH (struct hv_finding, finding, diagnosis->findings) {
        /* The name of a holder locates it. */
        if (diagnosis->has_suspects && !diagnosis->build_advice && finding->path &&
            !finding->growth && !has_source_location(finding->suspect->origin))
            diagnosis->build_advice =
                get_build_advice(scope->live->program, finding->suspect, finding->path);
    }
    return nullptr;
}

/** The input of a diagnosis. */
struct request {
    const struct hv_scope *scope;
    const struct hv_holders *const *earlier;
    size_t earlier_count;
    uint64_t min_bytes;
};

static struct hv_error *rank_by_growth(struct hv_diagnosis *diagnosis,
                                       const struct request *request,
                                       struct hv_detector_context *context)
{
    uint16_t *holder_ids;
    HV_TRY(hv_holders_from_scope(request->scope, &holder_ids, &diagnosis->holders));
    g_autofree const struct hv_holders **series =
        g_new(const struct hv_holders *, request->earlier_count + 1);
    for (size_t i = 0; i < request->earlier_count; i++)
        series[i] = request->earlier[i];
    series[request->earlier_count] = diagnosis->holders;
    uint64_t min_bytes = request->min_bytes ? request->min_bytes : HV_MIN_GROWTH_BYTES;
    diagnosis->growth = hv_growth_new(series, request->earlier_count + 1, min_bytes);
    diagnosis->growth_details =
        hv_suspects_rank_by_growth(context, diagnosis->growth, holder_ids, min_bytes);
    hv_pages_free(holder_ids);
    return nullptr;
}

/* With earlier heaps, growth decides what is a suspect, and not its share of the heap. */
static uint64_t get_min_retained_bytes(const struct request *request, uint64_t heap_bytes)
{
    if (request->min_bytes)
        return request->min_bytes;
    return MAX(DEFAULT_MIN_BYTES, request->earlier_count ? 0 : heap_bytes / DEFAULT_MIN_DIVISOR);
}

static struct hv_error *build_diagnosis(const struct request *request, struct hv_diagnosis **out)
{
    const struct hv_scope *scope = request->scope;
    HV_AUTO(hv_spanning_tree) dominators = nullptr;
    HV_TRY(hv_index_get_dominators(scope, &dominators));
    HV_AUTO(hv_diagnosis) diagnosis = g_new(struct hv_diagnosis, 1);
    *diagnosis = (struct hv_diagnosis){
        .findings = g_array_new(false, false, sizeof(struct hv_finding)),
        .total_bytes = dominators->weights[0],
        .dominator_groups = hv_dominator_groups_from_tree(dominators, nullptr),
        .suspects = g_array_new(false, false, sizeof(struct hv_suspect)),
        .strings = g_string_chunk_new(1024),
    };
    hv_dominator_groups_count_entries(diagnosis->dominator_groups, dominators);
    uint64_t heap_bytes = dominators->weights[0];
    if (scope->live->is_full_heap)
        heap_bytes += MAX(hv_live_compute_block_overhead(scope->live), 0);

    g_autofree uint64_t *leaked_threads = hv_set_new(scope->live);
    struct hv_detector_context context = {
        .tree = dominators,
        .groups = diagnosis->dominator_groups,
        .min_bytes = get_min_retained_bytes(request, heap_bytes),
        .suspects = diagnosis->suspects,
        .suspect_threads = leaked_threads,
        .strings = diagnosis->strings,
    };
    if (scope->live->is_full_heap) {
        HV_TRY(hv_heap_get_memory_usage(scope->heap, &diagnosis->memory_usage));
        diagnosis->total_bytes = diagnosis->memory_usage->total_bytes;
    }
    HV_TRY(hv_suspects_find(&context));
    if (request->earlier_count)
        HV_TRY(rank_by_growth(diagnosis, request, &context));
    diagnosis->has_suspects = diagnosis->suspects->len > 0;
    if (!diagnosis->has_suspects && !request->earlier_count)
        hv_suspects_add_largest(&context);
    diagnosis->dominator_groups->total_bytes = diagnosis->total_bytes;
    HV_TRY(add_findings(diagnosis, scope, &dominators, leaked_threads));
    *out = g_steal_pointer(&diagnosis);
    return nullptr;
}

struct hv_error *hv_diagnosis_compare(const struct hv_scope *scope,
                                      const struct hv_holders *const *earlier, size_t earlier_count,
                                      uint64_t min_bytes, struct hv_diagnosis **out)
{
    return build_diagnosis(&(struct request){scope, earlier, earlier_count, min_bytes}, out);
}

struct hv_error *hv_diagnosis_new(const struct hv_scope *scope, uint64_t min_retained_bytes,
                                  struct hv_diagnosis **out)
{
    return hv_diagnosis_compare(scope, nullptr, 0, min_retained_bytes, out);
}

void hv_diagnosis_free(struct hv_diagnosis *diagnosis)
{
    if (!diagnosis)
        return;
    g_array_unref(diagnosis->findings);
    hv_dominator_groups_free(diagnosis->dominator_groups);
    hv_paths_free(diagnosis->paths);
    g_array_unref(diagnosis->suspects);
    g_clear_pointer(&diagnosis->growth_details, g_array_unref);
    g_clear_pointer(&diagnosis->growth, hv_growth_free);
    hv_holders_free(diagnosis->holders);
    g_string_chunk_free(diagnosis->strings);
    g_free(diagnosis);
}

/* Tables */

static struct hv_table *create_table(void)
{
    return hv_table_new((const struct hv_column[]){
        {"kind", HV_VALUE_TEXT},
        {"key", HV_VALUE_TEXT},
        {"count", HV_VALUE_COUNT},
        {"bytes", HV_VALUE_BYTES},
        {"share", HV_VALUE_TEXT},
        {"address", HV_VALUE_ADDRESS},
        {"summary", HV_VALUE_TEXT},
        {"root", HV_VALUE_TEXT},
        {"holder", HV_VALUE_TEXT},
        {"field", HV_VALUE_TEXT},
        {"entries", HV_VALUE_COUNT},
        {"source", HV_VALUE_TEXT},
        {"nearest", HV_VALUE_TEXT},
        {"contents", HV_VALUE_TEXT},
        {"advice", HV_VALUE_TEXT},
        {"entries_before", HV_VALUE_COUNT, .detail = true},
        {"growth_bytes", HV_VALUE_BYTES, .change = true, .detail = true},
        {"path", HV_VALUE_TEXT, .detail = true},
        {"shape", HV_VALUE_TEXT, .detail = true},
        {"steps", HV_VALUE_TABLE},
        {},
    });
}

/* Returns the last record field on the path, or nullptr. */
static const char *find_last_field(const struct hv_path *path)
{
    const char *name = nullptr;
    HV_EACH (struct hv_path_step, step, path->steps)
        name = step->field.is_significant ? step->field.name : name;
    return name;
}

/* Formats the path on one line: its root, its last steps before the target, and as many earlier
 * ones that a record field refers to. */
static char *format_holder(const struct hv_path *path)
{
    GString *text = g_string_new(nullptr);
    unsigned count = path->steps->len - 1, earlier_count = 0;
    bool is_eliding = false;
    for (unsigned i = count; i-- > 0;) {
        const struct hv_path_step *step = &g_array_index(path->steps, struct hv_path_step, i);
        bool is_shown = count - i <= MAX_HOLDER_STEP_COUNT ||
                        (hv_referring_field_get_direct(step->field).is_significant &&
                         earlier_count++ < MAX_HOLDER_STEP_COUNT);
        g_autofree char *key = is_shown ? hv_path_step_format_key(step) : g_strdup("…");
        if (is_shown || !is_eliding)
            g_string_prepend(g_string_prepend(text, key), " → ");
        is_eliding = !is_shown;
    }
    return g_string_free(g_string_prepend(text, path->root), false);
}

struct hv_table *hv_finding_make_steps_table(const struct hv_finding *finding,
                                             const struct hv_heap *heap)
{
    g_autoptr(GArray) no_steps = g_array_new(false, false, sizeof(struct hv_path_step));
    return hv_retainers_make_steps_table(
        heap, finding->path ? finding->path : &(struct hv_path){.steps = no_steps});
}

static void add_row(struct hv_table *table, const struct hv_finding *finding, uint64_t total_bytes,
                    const struct hv_heap *heap)
{
    static const struct hv_growth_detail no_growth = {.growth_bytes = HV_NO_NUMBER,
                                                      .entries_before = HV_NO_NUMBER};
    const struct hv_growth_detail *growth = finding->growth ? finding->growth : &no_growth;
    const struct hv_suspect *suspect = finding->suspect;
    const struct hv_path *path = finding->path;
    g_autofree char *address = path ? hv_heap_format_address(heap, suspect->example) : nullptr;
    g_autofree char *summary = hv_text_use_plain_terms(suspect->summary);
    g_autofree char *holder = path && !growth->name ? format_holder(path) : g_strdup(growth->name);
    const char *field = growth->holder ? growth->holder->field
                        : path         ? find_last_field(path)
                                       : nullptr;
    g_autofree char *source = hv_origin_format(suspect->origin);
    g_autofree char *nearest = hv_origin_format(finding->nearest_code);
    struct hv_percent share = hv_format_percent(suspect->bytes, total_bytes);
    HV_TABLE_ROW(table, {suspect->kind}, {suspect->key}, {.number = suspect->count},
                 {.number = suspect->bytes}, {share.text}, {address}, {summary},
                 {path ? path->root : nullptr}, {holder}, {field}, {.number = suspect->entry_count},
                 {source}, {nearest}, {suspect->contents}, {suspect->advice},
                 {.number = growth->entries_before}, {.number = growth->growth_bytes},
                 {growth->path}, {growth->shape_kind},
                 {.table = hv_finding_make_steps_table(finding, heap)});
}

static void add_rows(struct hv_table *table, const struct hv_diagnosis *diagnosis,
                     const struct hv_heap *heap)
{
    HV_EACH (struct hv_finding, finding, diagnosis->findings)
        add_row(table, finding, diagnosis->total_bytes, heap);
}

struct hv_table *hv_diagnosis_tabulate_suspects(const struct hv_diagnosis *diagnosis,
                                                const struct hv_heap *heap)
{
    struct hv_table *table = create_table();
    table->rows_name = "suspects";
    if (diagnosis->has_suspects)
        add_rows(table, diagnosis, heap);
    if (diagnosis->build_advice)
        hv_table_add_note(table, "%s", diagnosis->build_advice);
    return table;
}

struct hv_table *hv_diagnosis_tabulate_largest(const struct hv_diagnosis *diagnosis,
                                               const struct hv_heap *heap)
{
    struct hv_table *table = create_table();
    if (!diagnosis->has_suspects)
        add_rows(table, diagnosis, heap);
    return table;
}
