/* Lists the values that keep the most memory alive in a Haskell program, and how each one starts.
 *
 *     cc largest.c $(pkg-config --cflags --libs heapvis) -o largest
 *     ./largest PID
 *     ./largest heap.hvs */
#include <heapvis/heapvis.h>
#include <inttypes.h>
#include <stdlib.h>

static struct hv_error *print_row(struct hv_heap *heap, const struct hv_table *table, size_t row)
{
    const char *roots[] = {hv_table_cell(table, row, "address")->text, NULL};
    struct hv_view_options options =
        HV_OPTIONS(hv_view_options, .roots = roots, .max_nodes = 4, .text_only = true);
    struct hv_view *view = NULL;
    HV_TRY(hv_view_open(heap, &options, &view));
    printf("%s keeps %" PRId64 " bytes alive:\n    %s", hv_table_cell(table, row, "key")->text,
           hv_table_cell(table, row, "retained")->number, hv_view_text(view));
    hv_view_close(view);
    return NULL;
}

static struct hv_error *print_largest(struct hv_heap *heap)
{
    struct hv_table *table = NULL;
    HV_TRY(hv_dominators(heap, &HV_OPTIONS(hv_dominators_options, .max_rows = 10), &table, NULL));
    struct hv_error *error = NULL;
    for (size_t row = 0; !error && row < hv_table_row_count(table); row++)
        error = print_row(heap, table, row);
    hv_table_free(table);
    return error;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "Usage: %s PID|FILE\n", argv[0]);
        return 2;
    }
    char *end = NULL;
    int pid = (int)strtol(argv[1], &end, 10);
    struct hv_heap_options source = *end ? HV_OPTIONS(hv_heap_options, .path = argv[1])
                                         : HV_OPTIONS(hv_heap_options, .pid = pid);
    struct hv_heap *heap = NULL;
    struct hv_error *error = hv_heap_open(&source, &heap);
    if (!error)
        error = print_largest(heap);
    hv_heap_close(heap);
    if (!error)
        return 0;
    fprintf(stderr, "%s: %s\n", argv[0], hv_error_message(error));
    hv_error_free(error);
    return 1;
}
