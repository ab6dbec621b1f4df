#include "analysis/report/report.h"

#include "analysis/common/plain_terms.h"
#include "analysis/graph/heap_index.h"
#include "analysis/holders/growth_table.h"
#include "analysis/memory/memory_table.h"
#include "analysis/report/diagnosis.h"
#include "analysis/retention/dominators.h"
#include "analysis/retention/retainers.h"
#include "analysis/selector/parser.h"
#include "base/text_format.h"
#include "base/time_format.h"
#include "target/origin.h"

#include <heapvis/census.h>
#include <heapvis/dups.h>
#include <heapvis/threads.h>

static constexpr size_t DEFAULT_MAX_ROWS = 10;
/** A row of the dominator tree retains at least 1/n of the heap. */
static constexpr uint64_t MIN_ROW_DIVISOR = 100;
static constexpr size_t MAX_FRAME_COUNT = 6;
static constexpr size_t MAX_DOMINATOR_BOXES = 16;

static void add_table(struct hv_report *report, const char *name, struct hv_table *table)
{
    hv_table_add_field(report->suspects, (struct hv_column){name, HV_VALUE_TABLE},
                       (union hv_value){.table = table});
}

static void add_section(struct hv_report *report, const char *name,
                        struct hv_report_section section)
{
    add_table(report, name, section.table);
    g_array_append_val(report->sections, section);
}

/* Replaces the runtime's terms in the boxes of `diagram`, and removes its title. */
static struct hv_diagram *adapt_diagram(struct hv_diagram *diagram)
{
    HV_EACH (struct hv_cell, cell, diagram->cells) {
        g_autofree char *text = hv_text_use_plain_terms(cell->text);
        g_autofree char *detail = hv_text_use_plain_terms(cell->detail);
        cell->text = hv_diagram_copy_string(diagram, text);
        cell->detail = hv_diagram_copy_string(diagram, detail);
    }
    diagram->text = hv_strings_move_into(diagram->strings, hv_text_use_plain_terms(diagram->text));
    diagram->title = nullptr;
    return diagram;
}

/* Leaves a column to JSON, so that the text fits its width. */
static void hide_column(struct hv_table *table, const char *name)
{
    HV_EACH (struct hv_column, column, table->columns)
        column->detail |= g_str_equal(column->name, name);
}

static void add_dominators(struct hv_report *report, const struct hv_scope *scope,
                           const struct hv_dominator_groups *groups, size_t max_rows)
{
    struct hv_dominators_options options = {
        .tree = true,
        .min_retained = max_rows == SIZE_MAX ? 0 : groups->groups[0].retained / MIN_ROW_DIVISOR,
        .max_rows = max_rows + MIN(max_rows, SIZE_MAX - max_rows),
        .max_nodes = MAX_DOMINATOR_BOXES};
    struct hv_diagram *diagram = adapt_diagram(hv_dominators_make_diagram(scope, groups, &options));
    struct hv_table *table = hv_dominators_make_table(scope, groups, &options);
    hide_column(table, "bytes");
    hide_column(table, "address");
    table->omitted_row_count = groups->count - 1 - hv_table_row_count(table);
    add_section(report, "dominators",
                (struct hv_report_section){"What holds the most", table, diagram});
}

/* Copies `text`, which can be nullptr, so that the report does not refer to the heap. */
static const char *copy_text(struct hv_report *report, const char *text)
{
    return hv_strings_move_into(report->strings, hv_text_use_plain_terms(text));
}

static char *format_title(const struct hv_diagnosis *diagnosis, const struct hv_finding *finding,
                          unsigned rank)
{
    const struct hv_suspect *suspect = finding->suspect;
    if (finding->growth)
        return g_strdup_printf("Suspect %u: %s", rank, suspect->summary);
    g_autofree char *label = diagnosis->has_suspects ? g_strdup_printf("Suspect %u", rank)
                                                     : g_strdup("Largest structure");
    return g_strdup_printf("%s: %s, %s of the total", label, suspect->summary,
                           hv_format_percent(suspect->bytes, diagnosis->total_bytes).text);
}

static void add_finding(struct hv_report *report, const struct hv_diagnosis *diagnosis,
                        const struct hv_finding *finding, const struct hv_heap *heap)
{
    const struct hv_suspect *suspect = finding->suspect;
    const struct hv_growth_detail *growth = finding->growth;
    g_autofree char *title = format_title(diagnosis, finding, report->findings->len + 1);
    g_autofree char *size = hv_format_bytes((int64_t)suspect->bytes);
    g_autofree char *size_and_share =
        g_strdup_printf("%s, %s of the total", size,
                        hv_format_percent(suspect->bytes, diagnosis->total_bytes).text);
    g_autofree char *source = hv_origin_format(suspect->origin);
    g_autofree char *nearest = hv_origin_format(finding->nearest_code);
    const char *unknown_source = finding->path && !growth ? "not recorded" : nullptr;
    struct hv_report_finding entry = {
        copy_text(report, title),
        {
            {"now", growth ? size_and_share : nullptr},
            {"what", growth ? growth->shape_summary : suspect->key},
            {"holding", suspect->contents},
            {"source", source ? source : unknown_source},
            {"nearest", nearest},
            {"held by", finding->path ? finding->path->root : nullptr,
             finding->path ? hv_finding_make_steps_table(finding, heap) : nullptr},
            {"advice", suspect->advice},
        },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(entry.items); i++)
        entry.items[i].text = copy_text(report, entry.items[i].text);
    g_array_append_val(report->findings, entry);
    if (growth)
        g_ptr_array_add(report->growth_lines, hv_text_use_plain_terms(suspect->summary));
}

static void add_growth(struct hv_report *report, const struct hv_growth *growth, size_t max_rows)
{
    struct hv_table *table = hv_growth_make_table(growth);
    hv_table_truncate(table, max_rows);
    hide_column(table, "container");
    add_section(report, "growth",
                (struct hv_report_section){"What grew", table, .has_own_totals = true});
    g_autofree char *interval = hv_growth_format_interval(growth);
    g_autofree char *before = hv_format_bytes((int64_t)growth->first->holders[0].bytes);
    bool has_foreign_bytes = growth->first->memory.bytes[HV_MEMORY_FOREIGN] > 0;
    /* After the size of the last heap, and before the total. */
    g_ptr_array_insert(
        report->headlines, (int)report->headlines->len - 1,
        g_strdup_printf("The first of %u heaps had %s%s%s%s%s.", growth->step_count + 1, before,
                        has_foreign_bytes ? " with its C allocations" : "", interval ? ", " : "",
                        interval ? interval : "", interval ? " earlier" : ""));
    if (growth->is_out_of_order)
        g_ptr_array_add(
            report->growth_lines,
            g_strdup("The heaps are not in the order of their capture; give the oldest first."));
}

static void add_identity(struct hv_report *report, const struct hv_source *source)
{
    g_autofree char *ghc = hv_build_format_version(&source->build);
    g_autofree char *time = hv_format_time(source->capture_time_us);
    hv_table_add_text(report->suspects, "program", source->program_name);
    hv_table_add_text(report->suspects, "ghc", ghc);
    hv_table_add_text(report->suspects, "time", time);
    GString *line = g_string_new(source->name);
    if (source->program_name)
        g_string_printf(line, "%s (%s)", source->program_name, source->name);
    g_string_append_printf(line, ", GHC %s%s%s", ghc, time ? ", " : "", time ? time : "");
    g_ptr_array_add(report->headlines, g_string_free(line, false));
}

/* The total that the roots retain has C allocations and pages that are not resident, whereas the
 * memory table's row `live` has neither. */
static char *format_size_headline(const struct hv_scope *scope,
                                  const struct hv_diagnosis *diagnosis)
{
    const struct hv_memory_usage *usage = diagnosis->memory_usage;
    uint64_t foreign_bytes = hv_scope_sum_foreign_bytes(scope);
    uint64_t closure_bytes = diagnosis->dominator_groups->groups[0].retained - foreign_bytes;
    uint64_t live_bytes =
        usage ? MIN(usage->totals.bytes[HV_MEMORY_LIVE], closure_bytes) : closure_bytes;
    g_autofree char *count = hv_format_count((int64_t)diagnosis->dominator_groups->closure_count);
    g_autofree char *size = hv_format_bytes((int64_t)closure_bytes);
    g_autofree char *live_size = hv_format_bytes((int64_t)live_bytes);
    g_autofree char *foreign_size = hv_format_bytes((int64_t)foreign_bytes);
    GString *line = g_string_new(nullptr);
    g_string_printf(line, "%s in %s closures", size, count);
    if (!g_str_equal(live_size, size))
        g_string_append_printf(line, " (%s %s)", live_size,
                               scope->statics ? "in the heap" : "resident");
    if (foreign_bytes)
        g_string_append_printf(line, ", and %s in their C allocations", foreign_size);
    return g_string_free(g_string_append_c(line, '.'), false);
}

static void add_totals(struct hv_report *report, const struct hv_scope *scope,
                       const struct hv_diagnosis *diagnosis)
{
    int64_t closure_count = (int64_t)diagnosis->dominator_groups->closure_count;
    int64_t bytes = (int64_t)diagnosis->dominator_groups->groups[0].retained;
    hv_table_add_number(report->suspects, "closures", HV_VALUE_COUNT, closure_count);
    hv_table_add_number(report->suspects, "bytes", HV_VALUE_BYTES, bytes);
    hv_table_add_number(report->suspects, "total_bytes", HV_VALUE_BYTES,
                        (int64_t)diagnosis->total_bytes);
    hv_live_report_undecoded(scope->live, report->suspects);
    g_autofree char *total = hv_format_bytes((int64_t)diagnosis->total_bytes);
    const struct hv_memory_usage *usage = diagnosis->memory_usage;
    bool is_resident = usage && usage->totals.is_resident;
    g_ptr_array_add(report->headlines, format_size_headline(scope, diagnosis));
    g_ptr_array_add(report->headlines, g_strdup_printf("All shares are of the total, %s%s.", total,
                                                       is_resident ? " of resident memory" : ""));
}

static struct hv_error *add_diagnosis(struct hv_report *report, const struct hv_scope *scope,
                                      const struct hv_report_options *options)
{
    HV_AUTO(hv_diagnosis) diagnosis = nullptr;
    HV_TRY(hv_diagnosis_compare(scope, options->earlier, options->earlier_count,
                                options->min_retained, &diagnosis));
    if (!diagnosis->has_suspects)
        report->no_suspects_message = diagnosis->growth
                                          ? "No leak suspects: no holder grew significantly."
                                          : "No leak suspects.";
    report->suspects = hv_diagnosis_tabulate_suspects(diagnosis, scope->heap);
    add_identity(report, scope->heap->program->source);
    add_totals(report, scope, diagnosis);
    if (diagnosis->memory_usage) {
        report->memory = (struct hv_report_section){
            "Memory", hv_memory_usage_make_short_table(diagnosis->memory_usage)};
        add_table(report, "memory", hv_memory_usage_make_table(diagnosis->memory_usage));
    }
    if (diagnosis->growth)
        add_growth(report, diagnosis->growth, options->max_rows);
    add_dominators(report, scope, diagnosis->dominator_groups, options->max_rows);
    add_table(report, "largest", hv_diagnosis_tabulate_largest(diagnosis, scope->heap));
    HV_EACH (struct hv_finding, finding, diagnosis->findings)
        add_finding(report, diagnosis, finding, scope->heap);
    report->paths =
        adapt_diagram(hv_retainers_make_diagram(scope->heap, diagnosis->paths, SIZE_MAX, 0));
    return nullptr;
}

/* The other tables */

static struct hv_error *add_census(struct hv_report *report, struct hv_heap *heap,
                                   const struct hv_report_options *options, bool thunks)
{
    struct hv_table *table;
    HV_TRY(hv_census(heap,
                     &HV_OPTIONS(hv_census_options, .roots = options->roots,
                                 .statics = options->statics, .thunks = thunks),
                     &table));
    hv_table_truncate(table, options->max_rows);
    hide_column(table, "example");
    if (!thunks)
        g_ptr_array_set_size(table->notes, 0); /* They explain totals that the report omits. */
    add_section(
        report, thunks ? "thunks" : "census",
        (struct hv_report_section){thunks ? "Thunks" : "Census", table, .has_own_totals = thunks});
    return nullptr;
}

static struct hv_error *add_tables(struct hv_report *report, struct hv_heap *heap,
                                   const struct hv_report_options *options)
{
    HV_TRY(add_census(report, heap, options, false));
    HV_TRY(add_census(report, heap, options, true));
    struct hv_table *table;
    HV_TRY(hv_dups(heap,
                   &HV_OPTIONS(hv_dups_options, .roots = options->roots,
                               .max_rows = options->max_rows, .hide_contents = !options->contents),
                   &table));
    add_section(report, "dups",
                (struct hv_report_section){"Duplicates", table, .has_own_totals = true});
    HV_TRY(hv_threads(heap,
                      &HV_OPTIONS(hv_threads_options, .roots = options->roots, .group = true,
                                  .max_rows = options->max_rows, .max_frames = MAX_FRAME_COUNT),
                      &table));
    add_section(report, "threads",
                (struct hv_report_section){"Threads", table, .has_own_totals = true});
    return nullptr;
}

struct hv_error *hv_report_new(struct hv_heap *heap, const struct hv_report_options *options,
                               struct hv_report **out)
{
    struct hv_report_options arguments = HV_OPTIONS_READ(hv_report_options, options);
    arguments.max_rows = arguments.max_rows ? arguments.max_rows : DEFAULT_MAX_ROWS;
    HV_TRY(hv_heap_capture(heap)); /* With the resident pages of the same moment. */
    HV_AUTO(hv_scope) scope = nullptr;
    HV_TRY(hv_scope_open(heap, arguments.roots, nullptr, arguments.statics, &scope));

    HV_AUTO(hv_report) report = g_new0(struct hv_report, 1);
    report->findings = g_array_new(false, false, sizeof(struct hv_report_finding));
    report->strings = g_string_chunk_new(1024);
    report->sections = g_array_new(false, false, sizeof(struct hv_report_section));
    report->growth_lines = g_ptr_array_new_with_free_func(g_free);
    report->headlines = g_ptr_array_new_with_free_func(g_free);
    report->has_contents = arguments.contents;
    /* It needs the most memory, so the others can reuse its pages. */
    HV_TRY(add_diagnosis(report, scope, &arguments));
    HV_TRY(add_tables(report, heap, &arguments));
    *out = g_steal_pointer(&report);
    return nullptr;
}

void hv_report_free(struct hv_report *report)
{
    if (!report)
        return;
    HV_EACH (struct hv_report_section, section, report->sections)
        hv_diagram_free(section->diagram);
    g_array_unref(report->sections);
    HV_EACH (struct hv_report_finding, finding, report->findings)
        for (size_t i = 0; i < G_N_ELEMENTS(finding->items); i++)
            hv_table_free(finding->items[i].steps);
    g_array_unref(report->findings);
    g_string_chunk_free(report->strings);
    hv_table_free(report->suspects);
    hv_table_free(report->memory.table);
    hv_diagram_free(report->paths);
    g_ptr_array_unref(report->growth_lines);
    g_ptr_array_unref(report->headlines);
    g_free(report);
}

const struct hv_table *hv_report_suspects(const struct hv_report *report)
{
    return report->suspects;
}

const struct hv_diagram *hv_report_diagram(const struct hv_report *report)
{
    return report->paths;
}
