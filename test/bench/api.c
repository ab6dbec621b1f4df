/* Times the C API, as a program that links libheapvis sees it. Prints a label, a tab and the median
 * milliseconds for each call.
 *
 *     bench-api PID ROOT PROFILE */
#include <glib.h>
#include <heapvis/heapvis.h>
#include <stdlib.h>

static struct {
    int pid;
    const char *roots[2], *profile_path;
    struct hv_heap *heap;
    struct hv_profile *profile;
    FILE *null_stream;
} state;

static void abort_on_error(struct hv_error *error)
{
    if (error)
        g_error("%s", hv_error_message(error));
}

static void open_heap(void)
{
    hv_heap_close(state.heap);
    abort_on_error(hv_heap_open(&HV_OPTIONS(hv_heap_options, .pid = state.pid), &state.heap));
}

static void capture_heap(void)
{
    open_heap();
    abort_on_error(hv_heap_capture(state.heap));
}

static void draw_view(enum hv_format format)
{
    struct hv_view *view = nullptr;
    struct hv_view_options options =
        HV_OPTIONS(hv_view_options, .roots = state.roots, .text_only = format == HV_FORMAT_TEXT);
    abort_on_error(hv_view_open(state.heap, &options, &view));
    if (!options.text_only)
        abort_on_error(hv_diagram_write(hv_view_diagram(view), nullptr, format, state.null_stream));
    hv_view_close(view);
}

static void draw_text(void)
{
    draw_view(HV_FORMAT_TEXT);
}

static void draw_svg(void)
{
    draw_view(HV_FORMAT_SVG);
}

/* Defines a function that makes a call, whose result is `table`. */
#define TABLE_CALL(name, call)            \
    static void name(void)                \
    {                                     \
        struct hv_table *table = nullptr; \
        abort_on_error(call);             \
        hv_table_free(table);             \
    }

TABLE_CALL(run_census, hv_census(state.heap, nullptr, &table))
TABLE_CALL(run_types, hv_types(state.heap, nullptr, &table))
TABLE_CALL(run_threads, hv_threads(state.heap, nullptr, &table))
TABLE_CALL(run_find, hv_find(state.heap, &HV_OPTIONS(hv_find_options, .where = "con:Paid"), &table))
TABLE_CALL(run_dups, hv_dups(state.heap, nullptr, &table))
TABLE_CALL(run_dominators, hv_dominators(state.heap, nullptr, &table, nullptr))
TABLE_CALL(run_retainers,
           hv_retainers(state.heap, &HV_OPTIONS(hv_retainers_options, .where = "con:Paid"), &table,
                        nullptr))

static void make_report(void)
{
    struct hv_report *report = nullptr;
    abort_on_error(hv_report_new(state.heap, nullptr, &report));
    hv_report_free(report);
}

static void save_snapshot(void)
{
    abort_on_error(hv_snapshot_save(state.heap, nullptr, "/dev/null"));
}

static bool cancel_census(void *, const struct hv_table *, double)
{
    return false;
}

static void get_first_rows(void)
{
    struct hv_table *table = nullptr;
    hv_error_free(hv_census_incremental(state.heap,
                                        &HV_OPTIONS(hv_census_options, .by = HV_BY_GENERATION),
                                        cancel_census, nullptr, &table));
    hv_table_free(table);
}

/* Each thread has a cache line of its own. */
static uint64_t sums[64][8];

static bool add_closure(void *, const struct hv_visited *closure)
{
    sums[closure->worker][0] += closure->bytes;
    return true;
}

static bool add_reference(void *, const struct hv_visited *from, const struct hv_reference *to)
{
    sums[from->worker][1] += to->id;
    return true;
}

static void visit_closures(void)
{
    abort_on_error(hv_visit(state.heap, &HV_OPTIONS(hv_visitor, .closure = add_closure)));
}

static void visit_references(void)
{
    abort_on_error(hv_visit(state.heap, &HV_OPTIONS(hv_visitor, .reference = add_reference)));
}

static void visit_in_parallel(void)
{
    abort_on_error(hv_visit(state.heap,
                            &HV_OPTIONS(hv_visitor, .reference = add_reference, .parallel = true)));
}

static void fold_profile(void)
{
    abort_on_error(hv_profile_fold(&HV_OPTIONS(hv_profile_options, .path = state.profile_path),
                                   state.null_stream));
}

static void read_profile(void)
{
    hv_profile_free(state.profile);
    abort_on_error(hv_profile_read(&HV_OPTIONS(hv_profile_options, .path = state.profile_path),
                                   &state.profile));
}

static void write_flame(void)
{
    abort_on_error(hv_flame_write(
        state.profile, &HV_OPTIONS(hv_flame_options, .format = HV_FORMAT_SVG), state.null_stream));
}

static void measure_call(const char *label, void (*call)(void))
{
    int64_t durations[3];
    for (size_t run = 0; run < G_N_ELEMENTS(durations); run++) {
        int64_t start = g_get_monotonic_time();
        call();
        durations[run] = g_get_monotonic_time() - start;
    }
    int64_t median =
        CLAMP(durations[2], MIN(durations[0], durations[1]), MAX(durations[0], durations[1]));
    printf("%s\t%.3f\n", label, (double)median / G_TIME_SPAN_MILLISECOND);
}

int main(int argc, char **argv)
{
    g_return_val_if_fail(argc == 4, EXIT_FAILURE);
    state.pid = (int)g_ascii_strtoll(argv[1], nullptr, 10);
    state.roots[0] = argv[2];
    state.profile_path = argv[3];
    state.null_stream = fopen("/dev/null", "we");

    measure_call("hv_heap_open", open_heap);
    measure_call("hv_view_open, text, of the running process", draw_text);
    measure_call("  with hv_diagram_write, SVG", draw_svg);
    measure_call("hv_heap_open and hv_heap_capture", capture_heap);
    measure_call("hv_view_open, text, of the captured heap", draw_text);
    measure_call("hv_census", run_census);
    measure_call("hv_census_incremental by generation, to its first rows", get_first_rows);
    measure_call("hv_visit, each closure", visit_closures);
    measure_call("hv_visit, each reference", visit_references);
    measure_call("hv_visit, each reference, in parallel", visit_in_parallel);
    measure_call("hv_types", run_types);
    measure_call("hv_threads", run_threads);
    measure_call("hv_find", run_find);
    measure_call("hv_dups", run_dups);
    measure_call("hv_retainers", run_retainers);
    measure_call("hv_dominators", run_dominators);
    measure_call("hv_report_new", make_report);
    measure_call("hv_snapshot_save", save_snapshot);
    measure_call("hv_profile_fold", fold_profile);
    measure_call("hv_profile_read", read_profile);
    measure_call("hv_flame_write, SVG", write_flame);
    return EXIT_SUCCESS;
}
