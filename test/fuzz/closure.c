/* The input is one byte that selects a build, followed by segments of a program's memory. The
 * target searches it for the runtime, and decodes every word as a closure. */
#include "ghc/closure/closure.h"

#include "ghc/closure/info_table.h"
#include "ghc/closure/selector_thunk.h"
#include "ghc/closure/thread.h"
#include "ghc/decompiler/decompiler.h"
#include "ghc/rts/blocks.h"
#include "ghc/rts/runtime.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    CODE = 0x1000,
    DATA = 0x2000,
    HEAP = HV_MEGABLOCK_BYTES,
    DESCRIPTORS = HEAP + 0x100,
    BLOCK = HEAP + 4 * HV_BLOCK_BYTES,
    SEGMENT_BYTES = 1536,
};

/* A source without HV_CAP_RUNTIME, so it needs no executable, that decodes real info tables. */
struct image {
    struct hv_source source;
    struct hv_program *program;
    uint64_t small_bitmap;
};

static bool read_info_record(struct hv_source *source, hv_addr info, hv_addr user, hv_addr,
                             struct hv_info_record *out)
{
    struct image *image = (struct image *)source;
    return hv_info_read(image->program, info, user, &image->small_bitmap, out);
}

static size_t read_memory(struct hv_source *source, hv_addr addr, void *buffer, size_t size)
{
    const void *bytes = hv_memory_get_bytes(source->memory, addr, size);
    if (bytes)
        memcpy(buffer, bytes, size);
    return bytes ? size : 0;
}

static void close_image(struct hv_source *)
{
}

static void add_region(struct hv_memory *memory, hv_addr start, hv_addr end, unsigned flags)
{
    struct hv_region *region = nullptr;
    if (hv_memory_add(memory, &(struct hv_region){start, end, HV_REGION_READ | flags}, &region))
        g_assert_not_reached();
    hv_region_mark_present(region, start, MIN(end, BLOCK + HV_BLOCK_BYTES));
}

static void read_empty_capture(struct hv_source *, struct hv_capture *)
{
}

static struct hv_program *open_image(const uint8_t *data, size_t size)
{
    static const struct hv_source_methods methods = {.close = close_image,
                                                     .read = read_memory,
                                                     .read_capture = read_empty_capture,
                                                     .get_info_record = read_info_record};
    static const struct hv_build builds[] = {{810, 1}, {900, 2}, {906, 6}, {914, 1}};
    static const hv_addr segments[] = {CODE, BLOCK, DATA, DESCRIPTORS};

    struct image *image = hv_source_new(sizeof *image, &methods, "input", nullptr);
    struct hv_memory *memory = image->source.memory;
    image->source.capabilities = HV_CAP_FULL_HEAP | HV_CAP_GC_STATE | HV_CAP_ROOT_KINDS;
    image->source.build = builds[data[0] % G_N_ELEMENTS(builds)];
    image->source.build.ways = data[0] >> 4;
    add_region(memory, CODE, CODE + HV_PAGE_BYTES, HV_REGION_EXECUTE);
    add_region(memory, DATA, DATA + HV_PAGE_BYTES, HV_REGION_WRITE);
    add_region(memory, HEAP, HEAP + HV_MEGABLOCK_BYTES, HV_REGION_WRITE | HV_REGION_HEAP);
    for (size_t i = 0, at = 1; i < G_N_ELEMENTS(segments) && at < size; i++, at += SEGMENT_BYTES)
        memcpy(hv_region_get_local_copy(hv_memory_find_region(memory, segments[i]), segments[i]),
               data + at, MIN(size - at, SEGMENT_BYTES));
    if (hv_program_open(&image->source, &image->program))
        g_assert_not_reached();
    image->program->runtime_bss = (struct hv_extent){DATA, DATA + SEGMENT_BYTES};
    return image->program;
}

/* A sanitizer cannot see past the end of a closure, so that is checked here. */
static void assert_within(const struct hv_closure *closure, const uint64_t *words, uint64_t count)
{
    g_assert(words >= closure->words);
    g_assert_cmpuint(count, <=, closure->size_words);
    g_assert_cmpuint((uint64_t)(words - closure->words), <=, closure->size_words - count);
}

static void check_pointers(void *closure, enum hv_pointer_kind kind, const uint64_t *slots,
                           size_t count, const struct hv_info *)
{
    if (kind != HV_POINTER_SRT)
        assert_within(closure, slots, count);
}

static void decode_closure(struct hv_reader *reader, hv_addr addr)
{
    struct hv_closure closure;
    hv_closure_load_value(reader, addr, &closure);
    if (hv_closure_load(reader, addr, &closure))
        return;
    g_assert(hv_memory_get_bytes(reader->program->source->memory, addr,
                                 8 * (uint64_t)closure.info->payload_offset));
    struct hv_span body = hv_closure_get_body(&closure);
    assert_within(&closure, body.words, body.count);
    hv_closure_visit_stored_pointers(reader, &closure, check_pointers, &closure);
    if (closure.info->record.type == HV_THUNK_SELECTOR)
        (void)hv_selector_thunk_get_referent(reader, &closure);
    if (closure.info->record.type == HV_BCO)
        hv_decompilation_free(hv_decompile(reader, &closure, addr / 8 % 2));
    if (closure.info->record.type == HV_TSO) {
        struct hv_thread thread = hv_thread_decode(reader, &closure);
        g_assert(hv_thread_describe_state(&thread));
        g_free(hv_thread_read_label(reader, &closure));
    }
}

static struct hv_error *find_roots(struct hv_reader *reader)
{
    struct hv_source *source = reader->program->source;
    HV_AUTO(hv_runtime) runtime = hv_runtime_new(reader->program);
    HV_TRY(hv_blocks_read(source, HEAP, HEAP + HV_MEGABLOCK_BYTES, false,
                          reader->program->capture->groups));
    HV_TRY(hv_runtime_locate(runtime, reader));
    HV_TRY(hv_runtime_read(runtime, reader));
    return hv_runtime_add_remaining_roots(runtime, reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    HV_AUTO(hv_program) program = open_image(data, size);
    HV_AUTO(hv_reader) reader = hv_reader_new(program);
    for (hv_addr offset = 0; offset < SEGMENT_BYTES; offset += 8) {
        decode_closure(reader, BLOCK + offset);
        decode_closure(reader, DATA + offset);
    }
    hv_error_free(find_roots(reader));
    return 0;
}
