/* What marking records, against a sequential recount of the live set. */
#include "heap/closure_flags.h"
#include "heap/closure_search.h"
#include "heap/heap.h"
#include "heap/site_counts.h"
#include "test/support/support.h"

#include <heapvis/memory_limit.h>

struct recount {
    const struct hv_live *live;
    struct hv_counter_table *sites;
    uint64_t *block_bytes;
    uint32_t *reference_counts; /* By id. */
    bool *is_weakly_referenced;
};

static void count_references(void *data, enum hv_pointer_kind kind, const uint64_t *slots,
                             size_t count, const struct hv_info *)
{
    const struct recount *recount = data;
    for (size_t i = 0; i < count; i++) {
        uint32_t id = hv_live_get_id(recount->live, hv_untag(slots[i]));
        if (id == HV_NO_ID)
            continue;
        recount->reference_counts[id]++;
        recount->is_weakly_referenced[id] |= !hv_pointer_is_strong(kind);
    }
}

static struct hv_closure load_closure(struct hv_reader *reader, const struct hv_live *live,
                                      uint32_t id)
{
    struct hv_closure closure;
    assert_int_equal(hv_closure_load(reader, hv_live_get_addr(live, id), &closure), HV_DECODE_OK);
    return closure;
}

static void recount_closures(struct recount *recount, struct hv_reader *reader)
{
    const struct hv_live *live = recount->live;
    HV_EACH (const struct hv_root, root, live->roots)
        count_references(recount, HV_POINTER_FIELD, &root->addr, 1, nullptr);
    HV_EACH (const struct hv_weak, weak, live->weaks)
        count_references(recount, HV_POINTER_FIELD, &weak->weak, 1, nullptr);
    for (uint32_t id = 0; id < live->count; id++) {
        struct hv_closure closure = load_closure(reader, live, id);
        hv_site_count_closure(recount->sites, reader, &closure);
        hv_closure_visit_pointers(reader, &closure, count_references, recount);
        if (id < live->heap_count)
            recount->block_bytes[(closure.addr - live->heap_start) / HV_BLOCK_BYTES] +=
                8 * closure.size_words;
    }
}

static void assert_marks_match_recount(const struct hv_live *live)
{
    size_t block_count = live->heap_bytes / HV_BLOCK_BYTES;
    g_autofree uint64_t *block_bytes = g_new0(uint64_t, block_count);
    g_autofree uint32_t *reference_counts = g_new0(uint32_t, live->count);
    g_autofree bool *is_weakly_referenced = g_new0(bool, live->count);
    struct recount recount = {live, hv_counter_table_new(1, 0), block_bytes, reference_counts,
                              is_weakly_referenced};
    HV_AUTO(hv_reader) reader = hv_reader_new(live->program);
    recount_closures(&recount, reader);

    g_autoptr(GArray) sites = hv_counter_table_finish(recount.sites, 1);
    assert_int_equal(live->sites->len, sites->len);
    assert_memory_equal(live->sites->data, sites->data,
                        sites->len * sizeof(struct hv_counter_entry));
    assert_memory_equal(live->block_bytes, block_bytes, block_count * sizeof *block_bytes);
    for (uint32_t id = 0; id < live->heap_count; id++) {
        struct hv_closure closure = load_closure(reader, live, id);
        assert_int_not_equal(reference_counts[id], 0);
        assert_int_equal(hv_closure_is_owned(live, closure.addr),
                         reference_counts[id] == 1 && !is_weakly_referenced[id]);
        uint64_t word = (closure.addr - live->heap_start) / 8;
        assert_int_equal(hv_closure_flags_swap(live->flags[word / 64]) >> word % 64 & 1,
                         hv_info_is_searchable(closure.info));
    }
}

static struct hv_heap *capture_heap(const struct target *target, unsigned thread_count)
{
    struct hv_heap *heap = open_heap(target, thread_count);
    assert_ok(hv_heap_capture(heap));
    return heap;
}

static void test_marks_match_recount_for_each_shape(void **)
{
    for (const char *const *shape = ARGS("varied", "accounts", "list", "pinned", "array"); *shape;
         shape++) {
        struct target *target = target_start("plain/Big", *shape, "300000");
        for (unsigned thread_count = 1; thread_count <= 9; thread_count *= 3)
            assert_marks_match_recount(capture_heap(target, thread_count)->live);
    }
}

static void test_marks_match_recount_with_cost_centres(void **)
{
    assert_marks_match_recount(capture_heap(target_start("profiled/Keepsake"), 2)->live);
}

static void remove_memory_limit(void *)
{
    hv_set_max_memory(0);
}

static void test_marks_match_recount_in_a_spilled_heap(void **)
{
    struct target *target = target_start("plain/Big", "varied", "300000");
    add_cleanup(remove_memory_limit, target);
    hv_set_max_memory(1 << 20);
    struct hv_heap *heap = capture_heap(target, 3);
    assert_non_null(heap->program->source->memory->heap->spill);
    assert_marks_match_recount(heap->live);
}

static bool is_searched_info(const void *searched, const struct hv_info *info)
{
    return info == searched;
}

static void add_address(const void *, struct hv_reader *, const struct hv_closure *closure,
                        GArray *addrs)
{
    g_array_append_vals(addrs, &closure->addr, 1);
}

static void test_search_finds_the_closures_of_each_info_table_in_order(void **)
{
    struct hv_heap *heap = capture_heap(target_start("plain/Big", "varied", "100000"), 2);
    const struct hv_live *live = heap->live;
    HV_AUTO(hv_reader) reader = hv_reader_new(live->program);
    g_autofree const struct hv_info **infos = g_new(const struct hv_info *, live->count);
    for (uint32_t id = 0; id < live->count; id++)
        infos[id] = load_closure(reader, live, id).info;
    HV_EACH (const struct hv_counter_entry, site, live->sites) {
        const struct hv_info *info = hv_site_get_info(live->program, site);
        g_autoptr(GArray) found = g_array_new(false, false, sizeof(hv_addr));
        g_autoptr(GArray) expected = g_array_new(false, false, sizeof(hv_addr));
        assert_ok(hv_closure_search_run(
            &(struct hv_closure_search){"searching", is_searched_info, add_address, info}, live, 2,
            nullptr, found));
        for (uint32_t id = 0; id < live->count; id++)
            if (infos[id] == info)
                g_array_append_vals(expected, &(hv_addr){hv_live_get_addr(live, id)}, 1);
        assert_int_equal(found->len, expected->len);
        assert_memory_equal(found->data, expected->data, found->len * sizeof(hv_addr));
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(test_marks_match_recount_for_each_shape),
        TEST(test_marks_match_recount_with_cost_centres),
        TEST(test_marks_match_recount_in_a_spilled_heap),
        TEST(test_search_finds_the_closures_of_each_info_table_in_order),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
