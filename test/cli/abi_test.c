/* The binary interface that programs built with heapvis 0.1.0 rely on. */
#include "test/support/support.h"

#include <heapvis/heapvis.h>

/* An options struct as 0.1.0 had it: the end of its last member, then and now. */
struct released_struct {
    const char *name;
    size_t members_end;
    size_t current_members_end;
};

#define DESCRIBE(type, last_member, members_end) \
    {#type, members_end, offsetof(struct type, last_member) + sizeof((struct type){}.last_member)}

static void test_released_members_keep_their_offsets(void **)
{
    static const struct released_struct structs[] = {
        DESCRIBE(hv_census_options, examples, 33),
        DESCRIBE(hv_dominators_options, max_nodes, 56),
        DESCRIBE(hv_dups_options, hide_contents, 41),
        DESCRIBE(hv_eval_options, monitor, 96),
        DESCRIBE(hv_find_options, max_rows, 40),
        DESCRIBE(hv_flame_options, scale, 48),
        DESCRIBE(hv_heap_options, monitor, 72),
        DESCRIBE(hv_profile_options, monitor, 72),
        DESCRIBE(hv_report_options, max_rows, 40),
        DESCRIBE(hv_retainers_options, max_nodes, 56),
        DESCRIBE(hv_sample_options, monitor, 56),
        DESCRIBE(hv_server_options, port, 36),
        DESCRIBE(hv_style, scale, 32),
        DESCRIBE(hv_threads_options, max_frames, 48),
        DESCRIBE(hv_types_options, max_nodes, 40),
        DESCRIBE(hv_view_options, text_only, 34),
        DESCRIBE(hv_visitor, data, 72),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(structs); i++)
        if (structs[i].current_members_end != structs[i].members_end)
            fail_msg("the members of %s end at %zu, expected %zu", structs[i].name,
                     structs[i].current_members_end, structs[i].members_end);
}

/* An old caller's tail padding is within its `size`, and can hold any value. */
static void test_added_members_are_beyond_released_padding(void **)
{
    assert_true(offsetof(struct hv_census_options, foreign) >= 40);
    assert_true(offsetof(struct hv_view_options, source_directory) >= 40);
    assert_true(offsetof(struct hv_view_options, numeric_words) >= 40);
    assert_true(offsetof(struct hv_view_options, logical) >= 40);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_released_members_keep_their_offsets),
        TEST(test_added_members_are_beyond_released_padding),
    };
    return cmocka_run_group_tests_name("abi", tests, nullptr, nullptr);
}
