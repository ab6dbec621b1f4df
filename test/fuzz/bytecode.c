/* The decompiler and the printer of expressions, on mutated bytecode from a real GHCi. The input is
 * a list of pairs of 16-bit numbers: an index into the code of all the BCOs, and its new value. */
#include "ghc/closure/bytecode.h"
#include "base/cursor.h"
#include "heap/heap.h"
#include "heap/live_set.h"
#include "view/view.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Returns a pointer to each 16-bit unit of code, in the heap's local copy. */
static GPtrArray *collect_units(const struct hv_live *live)
{
    GPtrArray *units = g_ptr_array_new();
    HV_AUTO(hv_reader) reader = hv_reader_new(live->program);
    for (uint32_t id = 0; id < live->heap_count; id++) {
        struct hv_closure closure;
        struct hv_bytecode bytecode;
        if (hv_closure_load(reader, hv_live_get_addr(live, id), &closure) != HV_DECODE_OK ||
            closure.info->record.type != HV_BCO || !hv_bytecode_decode(reader, &closure, &bytecode))
            continue;
        for (hv_addr addr = bytecode.code.start; addr < bytecode.code.end; addr += sizeof(uint16_t))
            g_ptr_array_add(units, (void *)hv_memory_get_bytes(live->program->source->memory, addr,
                                                               sizeof(uint16_t)));
    }
    return units;
}

static struct hv_heap *open_sample(void)
{
    struct hv_heap *heap = nullptr;
    g_assert_null(hv_heap_open(
        &HV_OPTIONS(hv_heap_options, .path = "test/data/snapshots/bytecode.hvs", .threads = 1),
        &heap));
    g_assert_null(hv_heap_capture(heap));
    return heap;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct hv_heap *heap;
    static GPtrArray *units;
    if (!heap) {
        heap = open_sample();
        units = collect_units(heap->live);
    }
    g_autofree uint16_t *original_values = g_new(uint16_t, units->len);
    for (guint i = 0; i < units->len; i++)
        original_values[i] = *(uint16_t *)units->pdata[i];
    struct hv_cursor in = hv_cursor_make(data, size);
    for (uint32_t pair; pair = hv_cursor_read_le32(&in), !in.overrun;)
        *(uint16_t *)units->pdata[(pair & UINT16_MAX) % units->len] = pair >> 16;

    HV_AUTO(hv_view) view = nullptr;
    g_assert_null(hv_view_open(heap, nullptr, &view));
    g_assert_true(g_utf8_validate(hv_view_text(view), -1, nullptr));
    g_assert_true(size || strstr(hv_view_text(view), "t2{t0 - 3}"));

    for (guint i = 0; i < units->len; i++)
        *(uint16_t *)units->pdata[i] = original_values[i];
    return 0;
}
