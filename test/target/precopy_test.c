/* The pre-copy to a spill file, against a mock process whose memory is an array. */
#include "target/precopy.h"
#include "test/support/support.h"

constexpr hv_addr HEAP_START = 0x4200000000;
constexpr size_t PAGE_COUNT = 2048; /* Twice the staging buffer. */
constexpr size_t HEAP_BYTES = PAGE_COUNT * HV_PAGE_BYTES;
constexpr unsigned WORKER_COUNT = 3;

struct mock {
    struct hv_source source;
    uint8_t bytes[HEAP_BYTES];
};

static size_t read_mock(struct hv_source *source, hv_addr addr, void *buffer, size_t size_bytes)
{
    memcpy(buffer, ((struct mock *)source)->bytes + (addr - HEAP_START), size_bytes);
    return size_bytes;
}

static void close_mock(struct hv_source *)
{
}

static struct mock *create_mock(void)
{
    static const struct hv_source_methods methods = {.close = close_mock, .read = read_mock};
    struct mock *mock = hv_source_new(sizeof *mock, &methods, "mock", nullptr);
    struct hv_region heap = {HEAP_START, HEAP_START + HEAP_BYTES, HV_REGION_HEAP};
    assert_ok(hv_memory_add(mock->source.memory, &heap, nullptr));
    return add_cleanup((GDestroyNotify)hv_source_close, mock);
}

/* Each page is included with the given probability. */
static GArray *choose_extents(GRand *random, double probability)
{
    GArray *extents = add_cleanup((GDestroyNotify)g_array_unref, hv_extents_new());
    for (hv_addr addr = HEAP_START; addr < HEAP_START + HEAP_BYTES; addr += HV_PAGE_BYTES)
        if (g_rand_double(random) < probability)
            hv_extents_add(extents, addr, addr + HV_PAGE_BYTES);
    return extents;
}

/* Flips a bit in each chosen page, or occasionally zeroes it, like a hole in the file. */
static void modify_pages(struct mock *mock, GRand *random, double probability)
{
    for (uint8_t *page = mock->bytes; page < mock->bytes + HEAP_BYTES; page += HV_PAGE_BYTES) {
        if (g_rand_double(random) >= probability)
            continue;
        if (g_rand_int_range(random, 0, 10) == 0)
            memset(page, 0, HV_PAGE_BYTES);
        else
            page[g_rand_int_range(random, 0, HV_PAGE_BYTES)] ^= 1;
    }
}

static void assert_copy_matches(struct mock *mock, const GArray *extents)
{
    for (size_t offset = 0; offset < HEAP_BYTES; offset += HV_PAGE_BYTES) {
        const void *page =
            hv_memory_get_bytes(mock->source.memory, HEAP_START + offset, HV_PAGE_BYTES);
        assert_int_equal(!!page, hv_extents_contain(extents, HEAP_START + offset, HV_PAGE_BYTES));
        assert_true(!page || memcmp(page, mock->bytes + offset, HV_PAGE_BYTES) == 0);
    }
}

static void test_copy_has_the_contents_at_the_stop(void **)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct mock *mock = create_mock();
    struct hv_source *source = &mock->source;
    struct hv_region *heap = source->memory->heap;
    for (int epoch = 0; epoch < 6; epoch++) {
        modify_pages(mock, random, 1);
        assert_ok(hv_precopy_write(source, heap, choose_extents(random, 0.9), WORKER_COUNT));
        modify_pages(mock, random, 0.1);
        /* A stop that is abandoned must leave no trace. */
        assert_ok(hv_precopy_stage_changes(source, heap, choose_extents(random, 1), WORKER_COUNT));
        modify_pages(mock, random, 0.1);
        const GArray *extents = choose_extents(random, 0.9);
        assert_ok(hv_precopy_stage_changes(source, heap, extents, WORKER_COUNT));
        assert_ok(hv_precopy_commit(heap));
        assert_copy_matches(mock, extents);
    }
}

static void test_repeated_overflow_writes_during_the_stop(void **)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    struct mock *mock = create_mock();
    struct hv_source *source = &mock->source;
    struct hv_region *heap = source->memory->heap;
    const GArray *extents = choose_extents(random, 1);
    for (int attempt = 0; attempt < 3; attempt++) {
        assert_ok(hv_precopy_write(source, heap, extents, WORKER_COUNT));
        source->memory->needs_precopy = false;
        modify_pages(mock, random, 1);
        HV_AUTO(hv_error) error = hv_precopy_stage_changes(source, heap, extents, WORKER_COUNT);
        assert_int_equal(hv_error_code(error), attempt < 2 ? HV_TORN : 0);
        assert_int_equal(source->memory->needs_precopy, attempt < 2);
    }
    assert_ok(hv_precopy_commit(heap));
    assert_copy_matches(mock, extents);
}

static void test_write_to_local_copy_during_the_stop_is_kept(void **)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    struct mock *mock = create_mock();
    struct hv_region *heap = mock->source.memory->heap;
    const GArray *extents = choose_extents(random, 1);
    assert_ok(hv_precopy_write(&mock->source, heap, extents, WORKER_COUNT));
    mock->bytes[0] = 1;
    assert_ok(hv_precopy_stage_changes(&mock->source, heap, extents, WORKER_COUNT));
    *hv_region_get_local_copy(heap, HEAP_START) = mock->bytes[0] = 2;
    hv_region_mark_present(heap, HEAP_START, HEAP_START + HV_PAGE_BYTES);
    assert_ok(hv_precopy_commit(heap));
    assert_copy_matches(mock, extents);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_copy_has_the_contents_at_the_stop),
        TEST(test_repeated_overflow_writes_during_the_stop),
        TEST(test_write_to_local_copy_during_the_stop_is_kept),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
