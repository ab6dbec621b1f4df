/* Retainers, dominators and the report on a mutated real heap. The input is a list of pairs of
 * 16-bit numbers, each of which copies one word of a live closure over another. */
#include "analysis/common/pass.h"
#include "analysis/report/report.h"
#include "base/cursor.h"

#include <heapvis/retainers.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The first few words of each closure, so that large buffers do not receive all the mutations. */
static GPtrArray *collect_words(const struct hv_live *live)
{
    constexpr uint64_t MAX_WORD_COUNT = 16;
    GPtrArray *words = g_ptr_array_new();
    HV_AUTO(hv_reader) reader = hv_reader_new(live->program);
    struct hv_closure closure;
    for (uint32_t id = 0; id < live->heap_count; id++)
        if (hv_closure_load(reader, hv_live_get_addr(live, id), &closure) == HV_DECODE_OK)
            for (uint64_t i = 0; i < MIN(closure.size_words, MAX_WORD_COUNT); i++)
                g_ptr_array_add(words, (uint64_t *)&closure.words[i]);
    return words;
}

static struct hv_error *mutate_heap(struct hv_heap *heap, const uint8_t *data, size_t size)
{
    HV_TRY(hv_heap_capture(heap));
    g_autoptr(GPtrArray) words = collect_words(heap->live);
    struct hv_cursor in = hv_cursor_make(data, size);
    for (uint32_t pair; pair = hv_cursor_read_le32(&in), !in.overrun;)
        *(uint64_t *)words->pdata[(pair >> 16) % words->len] =
            *(uint64_t *)words->pdata[(pair & UINT16_MAX) % words->len];
    g_clear_pointer(&heap->live, hv_live_unref);
    return hv_live_walk(heap->program, heap->program->capture->roots, 1, nullptr, &heap->live);
}

static struct hv_error *run_analyses(const uint8_t *data, size_t size)
{
    HV_AUTO(hv_heap) heap = nullptr;
    HV_TRY(hv_heap_open(
        &HV_OPTIONS(hv_heap_options, .path = "test/data/snapshots/whole.hvs", .threads = 1),
        &heap));
    HV_TRY(mutate_heap(heap, data, size));
    HV_AUTO(hv_report) report = nullptr;
    HV_TRY(hv_report_new(heap, &HV_OPTIONS(hv_report_options, .min_retained = 1), &report));
    HV_AUTO(hv_table) paths = nullptr;
    HV_AUTO(hv_diagram) diagram = nullptr;
    HV_TRY(hv_retainers(
        heap, &HV_OPTIONS(hv_retainers_options, .where = "size>0", .max_nodes = size % 16), &paths,
        &diagram));

    /* Every closure is in one row, and has one path. */
    g_assert_cmpint(hv_table_field(report->suspects, "closures")->number, ==,
                    heap->live->heap_count);
    g_assert_cmpint(hv_table_field(paths, "closures")->number, ==, heap->live->heap_count);
    return nullptr;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    HV_AUTO(hv_error) error = run_analyses(data, size);
    if (error)
        g_error("%s", hv_error_message(error));
    return 0;
}
