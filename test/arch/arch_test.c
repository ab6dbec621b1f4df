/* The x86-64 table, on synthetic registers, instructions and C stacks. */
#include "ghc/rts/foreign_calls.h"
#include "test/support/support.h"

#include <elf.h>
#include <sys/syscall.h>

static const struct hv_arch *const ARCH = &hv_arch_x86_64;

constexpr hv_addr CODE = 0x400000;
constexpr hv_addr STG_RUN = CODE + 0x100;
constexpr hv_addr RETURN_ADDRESS = CODE + 5;
constexpr hv_addr STACK = 0x7ff000000000;
constexpr size_t STACK_WORDS = 8192;

static struct hv_cpu make_cpu(uint64_t sp)
{
    /* The register at index i of NT_PRSTATUS holds 100 + i. */
    enum { RSP_INDEX = 19, REGISTER_COUNT = 27 };
    uint64_t registers[REGISTER_COUNT];
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        registers[i] = i == RSP_INDEX ? sp : 100 + i;
    struct hv_cpu cpu = {.arch = ARCH};
    assert_false(hv_cpu_load_register_set(&cpu, NT_PRSTATUS, registers, sizeof registers - 1));
    assert_true(hv_cpu_load_register_set(&cpu, NT_PRSTATUS, registers, sizeof registers));
    assert_true(hv_cpu_load_register_set(&cpu, NT_FPREGSET, "", 0));
    return cpu;
}

static void test_table_is_found_by_elf_machine(void **)
{
    assert_ptr_equal(hv_arch_find(EM_X86_64), ARCH);
    assert_null(hv_arch_find(EM_386));
}

/* The indices are those of the System V ABI's <sys/reg.h>. */
static void test_registers_are_read_by_role(void **)
{
    struct hv_cpu cpu = make_cpu(7);
    assert_int_equal(hv_cpu_get_register(&cpu, HV_REGISTER_C_SP), 7);
    assert_int_equal(hv_cpu_get_register(&cpu, HV_REGISTER_PC), 116);
    assert_int_equal(hv_cpu_get_register(&cpu, HV_REGISTER_STG_BASE), 102);
    assert_int_equal(hv_cpu_get_register(&cpu, HV_REGISTER_STG_HP), 103);
    assert_int_equal(hv_cpu_get_register(&cpu, HV_REGISTER_STG_SP), 104);
    struct hv_register_values arguments = hv_cpu_get_registers(&cpu, HV_REGISTERS_STG_ARGUMENTS);
    const uint64_t expected[] = {105, 101, 113, 114, 109, 108};
    assert_int_equal(arguments.count, G_N_ELEMENTS(expected));
    assert_memory_equal(arguments.values, expected, sizeof expected);
}

static void test_blocked_system_call_is_parsed(void **)
{
    struct hv_cpu cpu;
    const char *text = format_text("%d 0x1 0x2 0x3 0x4 0x5 0x6 0x7ffc10 0x401000\n", SYS_recvfrom);
    assert_true(hv_cpu_parse_proc_syscall(42, text, &cpu));
    assert_int_equal(hv_cpu_get_system_call(&cpu), HV_SYSTEM_CALL_RECVFROM);
    assert_int_equal(hv_cpu_get_register(&cpu, HV_REGISTER_C_SP), 0x7ffc10);
    assert_int_equal(hv_cpu_get_register(&cpu, HV_REGISTER_PC), 0x401000);
    const uint64_t expected[] = {1, 2, 3, 4, 5, 6};
    struct hv_register_values arguments =
        hv_cpu_get_registers(&cpu, HV_REGISTERS_SYSTEM_CALL_ARGUMENTS);
    assert_memory_equal(arguments.values, expected, sizeof expected);
    assert_false(hv_cpu_parse_proc_syscall(42, "running\n", &cpu));
    assert_false(hv_cpu_parse_proc_syscall(42, "-1 0x7ffc10 0x401000\n", &cpu));
}

static void test_system_call_numbers_match_host_headers(void **)
{
    static const unsigned rows[][2] = {
        {SYS_read, HV_SYSTEM_CALL_READ},
        {SYS_readv, HV_SYSTEM_CALL_READ},
        {SYS_accept, HV_SYSTEM_CALL_ACCEPT},
        {SYS_accept4, HV_SYSTEM_CALL_ACCEPT},
        {SYS_recvmsg, HV_SYSTEM_CALL_RECVMSG},
        {SYS_wait4, HV_SYSTEM_CALL_WAIT},
        {SYS_waitid, HV_SYSTEM_CALL_WAIT},
        {SYS_rt_sigsuspend, HV_SYSTEM_CALL_PAUSE},
        {SYS_futex, HV_SYSTEM_CALL_FUTEX},
        {SYS_ppoll, HV_SYSTEM_CALL_POLL},
        {SYS_pselect6, HV_SYSTEM_CALL_SELECT},
        {SYS_epoll_pwait, HV_SYSTEM_CALL_EPOLL_WAIT},
        {SYS_epoll_pwait2, HV_SYSTEM_CALL_EPOLL_WAIT},
        {SYS_nanosleep, HV_SYSTEM_CALL_SLEEP},
        {SYS_clock_nanosleep, HV_SYSTEM_CALL_SLEEP},
        {SYS_restart_syscall, HV_SYSTEM_CALL_RESTART},
        {SYS_write, HV_SYSTEM_CALL_OTHER},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        assert_int_equal(hv_arch_classify_system_call(hv_arch_get_host(), rows[i][0]), rows[i][1]);
}

#define MACHINE_CODE(text) \
    ((struct hv_machine_code){CODE, (const uint8_t *)(text), sizeof(text) - 1})

static void test_calls_are_decoded(void **)
{
    hv_addr callee;
    assert_true(ARCH->decode_call(MACHINE_CODE("\xe8\xf0\xff\xff\xff"), &callee));
    assert_int_equal(callee, CODE + 5 - 16);
    assert_true(ARCH->decode_call(MACHINE_CODE("\x90\x90\x90\xff\xd3"), &callee));
    assert_int_equal(callee, 0);
    assert_false(ARCH->decode_call(MACHINE_CODE("\xe9\x00\x00\x00\x00"), &callee));
}

static void test_plt_entries_are_decoded_with_and_without_prefixes(void **)
{
    assert_int_equal(ARCH->decode_plt_entry(MACHINE_CODE("\xff\x25\x10\0\0\0..........")),
                     CODE + 22);
    assert_int_equal(
        ARCH->decode_plt_entry(MACHINE_CODE("\xf3\x0f\x1e\xfa\xf2\xff\x25\x10\0\0\0.....")),
        CODE + 27);
    assert_int_equal(ARCH->decode_plt_entry(MACHINE_CODE("\xf3\x0f\x1e\xfa\x55...........")), 0);
}

static void test_absolute_and_relative_references_are_found(void **)
{
    /* mov $0x401000,%edi; lea 0x20(%rip),%rsi */
    struct hv_machine_code code = MACHINE_CODE("\xbf\x00\x10\x40\x00\x48\x8d\x35\x20\0\0\0");
    assert_int_equal(ARCH->find_last_reference(code, 0x401000), 1);
    assert_int_equal(ARCH->find_last_reference(code, CODE + 12 + 0x20), 8);
    assert_int_equal(ARCH->find_last_reference(code, 0x123456), -1);
    assert_int_equal(ARCH->find_last_reference(MACHINE_CODE("\0\0\0"), 0), -1);
}

/* StgRun's frame. */

/* Assembled from rts/StgCRun.c, in 9.14.1 and in 9.14.2. */
static const char FIXED_PROLOGUE[22] = "\x48\x83\xec\x30\x48\x89\xe0\x48\x81\xec\x00\x40\x00\x00";
static const char ALIGNED_PROLOGUE[22] =
    "\x49\x89\xe3\x48\x83\xec\x38\x48\x83\xe4\xc0\x48\x89\xe0\x48\x81\xec\x08\x40\x00\x00";

struct stack_source {
    struct hv_source source;
    uint64_t words[STACK_WORDS];
};

static size_t read_stack(struct hv_source *source, hv_addr addr, void *buffer, size_t size)
{
    const struct stack_source *stack = (struct stack_source *)source;
    size_t offset = MIN(addr - STACK, sizeof stack->words);
    size = MIN(size, sizeof stack->words - offset);
    memcpy(buffer, (const char *)stack->words + offset, size);
    return size;
}

static void close_stack(struct hv_source *)
{
}

/* A zeroed stack, and code in which RETURN_ADDRESS follows a call to `prologue`. */
static struct stack_source *create_stack(const char *prologue)
{
    static const struct hv_source_methods methods = {.close = close_stack, .read = read_stack};
    struct stack_source *stack = hv_source_new(sizeof *stack, &methods, "stack", nullptr);
    add_cleanup((GDestroyNotify)hv_source_close, stack);
    stack->source.memory->arch = ARCH;
    struct hv_region *code = &(struct hv_region){CODE, CODE + HV_PAGE_BYTES, HV_REGION_EXECUTE};
    assert_ok(hv_memory_add(stack->source.memory, code, &code));
    memcpy(hv_region_get_local_copy(code, CODE),
           (uint8_t[]){0xe8, STG_RUN - RETURN_ADDRESS, 0, 0, 0}, 5);
    memcpy(hv_region_get_local_copy(code, STG_RUN), prologue, sizeof ALIGNED_PROLOGUE);
    hv_region_mark_present(code, code->start, code->end);
    return stack;
}

static void store_word(struct stack_source *stack, hv_addr addr, uint64_t word)
{
    stack->words[(addr - STACK) / 8] = word;
}

/* These do what a call to StgRun does, given rsp on entry, and return rsp for Haskell code. */

static hv_addr push_fixed_frame(struct stack_source *stack, hv_addr rsp)
{
    store_word(stack, rsp, RETURN_ADDRESS);
    return rsp - 48 - 16384;
}

static hv_addr push_aligned_frame(struct stack_source *stack, hv_addr rsp)
{
    store_word(stack, rsp, RETURN_ADDRESS);
    hv_addr rax = (rsp - 56) / 64 * 64;
    store_word(stack, rax + 48, rsp);
    return rax - 16392;
}

static void assert_call_depth(struct stack_source *stack, hv_addr haskell_sp, size_t depth_words)
{
    struct hv_cpu cpu = make_cpu(haskell_sp - 8 * depth_words);
    g_autoptr(GArray) words = g_array_new(false, false, sizeof(uint64_t));
    store_word(stack, haskell_sp - 8, depth_words);
    assert_true(hv_foreign_call_read_stack(&stack->source, &cpu, words));
    assert_int_equal(words->len, depth_words);
    if (depth_words)
        assert_int_equal(g_array_index(words, uint64_t, depth_words - 1), depth_words);
}

/* The depths put the return address at each position in a batch of reads, and the offsets are all
 * that the ABI allows for rsp on entry. */
static void assert_frames_are_found(const char *prologue, typeof(&push_fixed_frame) push_frame)
{
    for (hv_addr offset = 8; offset < 64; offset += 16) {
        struct stack_source *stack = create_stack(prologue);
        hv_addr haskell_sp = push_frame(stack, STACK + 8 * (STACK_WORDS - 64) + offset);
        for (size_t depth_words = 0; depth_words < 1100; depth_words++)
            assert_call_depth(stack, haskell_sp, depth_words);
    }
}

static void test_fixed_stg_run_frame_is_found(void **)
{
    assert_frames_are_found(FIXED_PROLOGUE, push_fixed_frame);
}

static void test_aligned_stg_run_frame_is_found(void **)
{
    assert_frames_are_found(ALIGNED_PROLOGUE, push_aligned_frame);
}

static void test_stale_return_address_is_skipped(void **)
{
    struct stack_source *stack = create_stack(ALIGNED_PROLOGUE);
    hv_addr entry_sp = STACK + 8 * (STACK_WORDS - 63);
    store_word(stack, entry_sp - 256, RETURN_ADDRESS);
    assert_call_depth(stack, push_aligned_frame(stack, entry_sp), 100);
}

static void test_stack_without_stg_run_is_returned_in_full(void **)
{
    struct stack_source *stack = create_stack((char[sizeof ALIGNED_PROLOGUE]){0x55});
    push_fixed_frame(stack, STACK + 8 * (STACK_WORDS - 63));
    struct hv_cpu cpu = make_cpu(STACK);
    g_autoptr(GArray) words = g_array_new(false, false, sizeof(uint64_t));
    assert_false(hv_foreign_call_read_stack(&stack->source, &cpu, words));
    assert_int_equal(words->len, STACK_WORDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_table_is_found_by_elf_machine),
        TEST(test_registers_are_read_by_role),
        TEST(test_blocked_system_call_is_parsed),
        TEST(test_system_call_numbers_match_host_headers),
        TEST(test_calls_are_decoded),
        TEST(test_plt_entries_are_decoded_with_and_without_prefixes),
        TEST(test_absolute_and_relative_references_are_found),
        TEST(test_fixed_stg_run_frame_is_found),
        TEST(test_aligned_stg_run_frame_is_found),
        TEST(test_stale_return_address_is_skipped),
        TEST(test_stack_without_stg_run_is_returned_in_full),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
