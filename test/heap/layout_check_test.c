/* A real program is read with a layout table that is deliberately wrong. */
#include "ghc/rts/layout_check.h"
#include "heap/heap.h"
#include "heap/walk_check.h"
#include "test/support/support.h"

#include <heapvis/view.h>
#include <signal.h>
#include <sys/wait.h>

static void assert_mismatch(struct hv_error *error, const char *structure_name, const char *change)
{
    add_cleanup((GDestroyNotify)hv_error_free, error);
    const char *message = error ? hv_error_message(error) : "no error";
    if (hv_error_code(error) != HV_UNSUPPORTED || !strstr(message, "are not laid out as in GHC") ||
        !g_str_has_prefix(message, format_text("the %s of ", structure_name)))
        fail_msg("%s: expected a mismatch of the %s, got: %s", change, structure_name, message);
}

#define SHIFT(field, delta_bytes, structure_name) \
    {#field " by " #delta_bytes, offsetof(struct hv_layout, field), delta_bytes, structure_name}

/* Each field lands on a neighbour of another kind, in every release of the matrix. */
static const struct shift {
    const char *description;
    size_t field_offset;
    int delta_bytes;
    const char *structure_name;
} SHIFTS[] = {
    SHIFT(tso.size, 8, "threads"),
    SHIFT(tso.size, -8, "threads"),
    SHIFT(tso.stack, -8, "threads"),
    SHIFT(tso.global_link, 8, "threads"),
    SHIFT(tso.what_next, -4, "threads"),
    SHIFT(tso.trec, -8, "threads"),
    SHIFT(tso.queues, 8, "threads"),
    SHIFT(capability.current_tso, -8, "capabilities"),
    SHIFT(generation.threads, -8, "threads"),
    SHIFT(generation.old_threads, 8, "generations"),
};

static void assert_shifts_are_rejected(const struct target *target)
{
    for (const struct shift *shift = SHIFTS; shift < SHIFTS + G_N_ELEMENTS(SHIFTS); shift++) {
        struct hv_heap *heap = open_heap(target, 0);
        G_STRUCT_MEMBER(unsigned, &heap->program->layout, shift->field_offset) +=
            shift->delta_bytes;
        assert_mismatch(hv_heap_capture(heap), shift->structure_name, shift->description);
    }
}

static bool is_checked_by_capture(struct hv_heap *heap)
{
    assert_ok(hv_heap_capture(heap));
    return heap->runtime->layout_check->generation_count;
}

static struct target *start_idle(const char *program)
{
    struct target *target = target_start(program, "+RTS", "-T", "-I0");
    WAIT_UNTIL(is_checked_by_capture(open_heap(target, 0)));
    return target;
}

static void test_wrong_offset_is_rejected_with_threaded_runtime(void **)
{
    assert_shifts_are_rejected(start_idle("threaded/Everything"));
}

static void test_wrong_offset_is_rejected_with_plain_runtime(void **)
{
    assert_shifts_are_rejected(start_idle("plain/Everything"));
}

static void test_wrong_offset_is_rejected_by_view(void **)
{
    struct hv_heap *heap = open_heap(start_idle("threaded/Everything"), 0);
    heap->program->layout.generation.threads -= 8;
    struct hv_view *view = nullptr;
    assert_mismatch(hv_view_open(heap, &HV_OPTIONS(hv_view_options, .roots = ARGS("sp:2")), &view),
                    "threads", "generation.threads by -8");
}

/* Applies `flags`, as a release that renumbered them would be read, to a finished capture. */
static void assert_changed_flags_are_rejected(const struct target *target, uint32_t flags,
                                              bool is_set)
{
    struct hv_heap *heap = open_heap(target, 0);
    assert_true(is_checked_by_capture(heap));
    HV_EACH (struct hv_block_group, group, heap->program->capture->groups)
        group->flags = is_set ? group->flags | flags : group->flags & ~flags;
    struct hv_error *error;
    while (hv_error_code(error = hv_live_check_layout(heap->live, heap->runtime)) == HV_TORN)
        hv_error_free(error);
    assert_mismatch(error, "block counts", "flags");
}

static void test_wrong_block_flags_contradict_block_counts(void **)
{
    struct target *target = start_idle("threaded/Everything");
    assert_changed_flags_are_rejected(target, HV_BLOCK_LARGE, false);
    assert_changed_flags_are_rejected(target, HV_BLOCK_LARGE, true);
    assert_changed_flags_are_rejected(target, HV_BLOCK_COMPACT, true);
}

/* A stopped process stays in one state, so a false mismatch would persist. */
static void test_randomly_stopped_program_has_no_mismatch(void **)
{
    for (const char *const *option = ARGS("-A64k", "-G3", "-c", "--nonmoving-gc"); *option;
         option++) {
        struct target *target = target_start("threaded/Busy", "+RTS", "-N2", *option);
        for (int i = 0; i < get_repeat_count(3); i++) {
            target_request(target, "progress");
            g_usleep(i * 700 % 5000);
            kill(target->id, SIGSTOP);
            assert_int_equal(waitpid(target->id, nullptr, WUNTRACED), target->id);
            struct run run = heapvis("info", "--pid", target->pid);
            kill(target->id, SIGCONT);
            assert_not_contains(run.err, "; a patched");
        }
        assert_string_equal(target_request(target, "stop"), "right");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_wrong_offset_is_rejected_with_threaded_runtime),
        TEST(test_wrong_offset_is_rejected_with_plain_runtime),
        TEST(test_wrong_offset_is_rejected_by_view),
        TEST(test_wrong_block_flags_contradict_block_counts),
        TEST(test_randomly_stopped_program_has_no_mismatch),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
