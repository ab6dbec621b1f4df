/* glibc's heap. The input is the start of two mappings: the brk area, and one that is aligned for a
 * thread's arena. */
#include "target/malloc_heap.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

constexpr hv_addr MAPPING_ALIGNMENT = 64 << 20;
constexpr size_t MAPPING_BYTES = 4 * HV_PAGE_BYTES;

struct input_source {
    struct hv_source source;
    uint8_t bytes[MAPPING_BYTES];
};

static size_t read_input(struct hv_source *source, hv_addr addr, void *buffer, size_t size_bytes)
{
    size_t offset = MIN(addr % MAPPING_ALIGNMENT, MAPPING_BYTES);
    size_bytes = MIN(size_bytes, MAPPING_BYTES - offset);
    memcpy(buffer, ((struct input_source *)source)->bytes + offset, size_bytes);
    return size_bytes;
}

static void close_input(struct hv_source *)
{
}

struct traversal {
    struct hv_malloc_heap *heap;
    hv_addr previous_end;
};

static void check_chunk(void *data, struct hv_extent chunk, bool)
{
    struct traversal *traversal = data;
    g_assert_cmpuint(chunk.start, >=, traversal->previous_end);
    g_assert_cmpuint(chunk.end, >, chunk.start);
    g_assert_true(
        hv_extents_contain(traversal->heap->extents, chunk.start, chunk.end - chunk.start));
    traversal->previous_end = chunk.end;
    struct hv_extent found;
    if (hv_malloc_heap_find_chunk(traversal->heap, chunk.start + 16, &found))
        g_assert_cmpuint(found.end, ==, chunk.end);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct hv_source_methods methods = {.close = close_input, .read = read_input};
    struct input_source *input = hv_source_new(sizeof *input, &methods, "input", nullptr);
    HV_AUTO(hv_source) source = &input->source;
    if (size)
        memcpy(input->bytes, data, MIN(size, MAPPING_BYTES));
    for (hv_addr start = MAPPING_ALIGNMENT; start <= 2 * MAPPING_ALIGNMENT;
         start += MAPPING_ALIGNMENT) {
        struct hv_region region = {start, start + MAPPING_BYTES, HV_REGION_READ | HV_REGION_WRITE};
        hv_error_free(hv_memory_add(source->memory, &region, nullptr));
    }
    HV_AUTO(hv_malloc_heap) heap = hv_malloc_heap_open(source);
    hv_malloc_heap_visit_chunks(heap, check_chunk, &(struct traversal){heap});
    return 0;
}
