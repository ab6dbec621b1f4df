/* The AArch64 table, on any host. The instructions are from GNU as. `make test-aarch64` runs real
 * programs. */
#include "arch/cpu.h"
#include "ghc/detect_version.h"
#include "ghc/layout.h"
#include "target/elf/program_files.h"
#include "test/support/snapshots.h"

#include <elf.h>

static const struct hv_arch *const ARCH = &hv_arch_aarch64;

/* Registers. */

/* Indices into struct user_pt_regs. */
enum { FP = 29, LR, SP, PC, PSTATE, REGISTER_COUNT };

constexpr hv_addr STACK = 0xffffd0000000;
constexpr uint64_t SIGNATURE_MASK = 0x007f000000000000;

/* Each register but the stack and frame pointers holds 100 plus its index. */
static struct hv_cpu make_cpu(hv_addr frame_pointer)
{
    uint64_t registers[REGISTER_COUNT];
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        registers[i] = i == SP ? STACK : i == FP ? frame_pointer : 100 + i;
    const uint64_t masks[] = {0, SIGNATURE_MASK};
    struct hv_cpu cpu = {.arch = hv_arch_find(EM_AARCH64)};
    assert_false(hv_cpu_load_register_set(&cpu, NT_PRSTATUS, registers, sizeof registers - 1));
    assert_true(hv_cpu_load_register_set(&cpu, NT_PRSTATUS, registers, sizeof registers));
    assert_true(hv_cpu_load_register_set(&cpu, NT_ARM_PAC_MASK, masks, sizeof masks));
    return cpu;
}

static void test_registers_are_read_by_role(void **)
{
    struct hv_cpu cpu = make_cpu(0);
    assert_int_equal(hv_cpu_get_register(&cpu, HV_REGISTER_C_SP), STACK);
    assert_int_equal(hv_cpu_get_register(&cpu, HV_REGISTER_PC), 132);
    assert_int_equal(hv_cpu_get_register(&cpu, HV_REGISTER_STG_BASE), 119);
    assert_int_equal(hv_cpu_get_register(&cpu, HV_REGISTER_STG_SP), 120);
    assert_int_equal(hv_cpu_get_register(&cpu, HV_REGISTER_STG_HP), 121);
    assert_int_equal(hv_cpu_get_register(&cpu, HV_REGISTER_STG_R1), 122);
    assert_int_equal(hv_cpu_get_system_call(&cpu), HV_SYSTEM_CALL_NONE);
}

static void test_system_call_is_inferred_from_code(void **)
{
    constexpr uint64_t SVC = 0xd4000001;
    constexpr uint64_t NOP = 0xd503201f;
    struct hv_cpu cpu = make_cpu(0);
    cpu.registers[8] = 98;
    ARCH->infer_system_call(cpu.registers, SVC << 32 | NOP);
    assert_int_equal(hv_cpu_get_system_call(&cpu), HV_SYSTEM_CALL_FUTEX);
    assert_int_equal(hv_cpu_get_register(&cpu, HV_REGISTER_SYSTEM_CALL_RESULT), -512);
    ARCH->infer_system_call(cpu.registers, NOP << 32 | SVC);
    assert_int_equal(hv_cpu_get_system_call(&cpu), HV_SYSTEM_CALL_FUTEX);
    assert_int_equal(hv_cpu_get_register(&cpu, HV_REGISTER_SYSTEM_CALL_RESULT), 100);
    ARCH->infer_system_call(cpu.registers, NOP << 32 | NOP);
    assert_int_equal(hv_cpu_get_system_call(&cpu), HV_SYSTEM_CALL_NONE);
}

/* Instructions. */

constexpr hv_addr TEXT = 0x400200;
constexpr hv_addr RODATA = 0x401010;
enum { VERSION_OFFSET = 0, WAY_OFFSET = 8, LABEL_OFFSET = 16, RODATA_BYTES = 24 };

static const uint32_t INSTRUCTIONS[] = {
    [0] = 0xb0000001,  /* adrp x1, version */
    [1] = 0x91004021,  /* add x1, x1, :lo12:version */
    [2] = 0xb0000000,  /* adrp x0, way */
    [3] = 0xb0000002,  /* adrp x2, label */
    [4] = 0xaa0403e3,  /* mov x3, x4 */
    [5] = 0x91006000,  /* add x0, x0, :lo12:way */
    [6] = 0x91008042,  /* add x2, x2, :lo12:label */
    [7] = 0x10006fe5,  /* adr x5, way */
    [8] = 0x97fffff8,  /* bl TEXT */
    [9] = 0xd63f0220,  /* blr x17 */
    [10] = 0x17fffff6, /* b TEXT */
    [11] = 0xd503245f, /* bti c */
    [12] = 0xf0fffff0, /* adrp x16, 0x3ff000 */
    [13] = 0xf9409611, /* ldr x17, [x16, #0x128] */
    [14] = 0x9104a210, /* add x16, x16, #0x128 */
    [15] = 0xd61f0220, /* br x17 */
};

static struct hv_machine_code slice_code(size_t first, size_t count)
{
    return (struct hv_machine_code){TEXT + 4 * first, (const void *)&INSTRUCTIONS[first],
                                    4 * count};
}

static void test_calls_are_decoded(void **)
{
    hv_addr callee;
    assert_true(ARCH->decode_call(slice_code(8, 1), &callee));
    assert_int_equal(callee, TEXT);
    assert_true(ARCH->decode_call(slice_code(9, 1), &callee));
    assert_int_equal(callee, 0);
    assert_false(ARCH->decode_call(slice_code(10, 1), &callee));
}

static void test_plt_entries_are_decoded_with_and_without_bti(void **)
{
    assert_int_equal(ARCH->decode_plt_entry(slice_code(11, 4)), 0x3ff128);
    assert_int_equal(ARCH->decode_plt_entry(slice_code(12, 4)), 0x3ff128);
    assert_int_equal(ARCH->decode_plt_entry(slice_code(0, 4)), 0);
}

static void test_interleaved_references_are_found(void **)
{
    assert_int_equal(ARCH->find_last_reference(slice_code(0, 8), RODATA + LABEL_OFFSET), 4 * 6);
    assert_int_equal(ARCH->find_last_reference(slice_code(0, 8), RODATA + WAY_OFFSET), 4 * 7);
    assert_int_equal(ARCH->find_last_reference(slice_code(0, 7), RODATA + WAY_OFFSET), 4 * 5);
    assert_int_equal(ARCH->find_last_reference(slice_code(0, 8), RODATA + 4096), -1);
    assert_int_equal(ARCH->find_last_reference(slice_code(1, 1), RODATA), -1);
}

/* The C stack. */

static void test_stg_run_frame_is_found_after_compiler_prologue(void **)
{
    /* From the threaded runtime of Debian's GHC 9.6.6. */
    static const uint32_t prologue[64] = {
        0xa9ba4ffe, 0xa90157f4, 0xa9025ff6, 0xa90367f8, 0xa9046ffa, 0xf9002bfc, 0xa9bf7bfd,
        0x910003fd, 0xa9bf47f0, 0xa9bf53f3, 0xa9bf5bf5, 0xa9bf63f7, 0xa9bf6bf9, 0xa9bf73fb,
        0x6dbf27e8, 0x6dbf2fea, 0x6dbf37ec, 0x6dbf3fee, 0xd14013ff, 0xaa0103f3, 0xd61f0000};
    struct hv_machine_code code = {TEXT, (const void *)prologue, ARCH->stg_run_prologue_bytes};
    hv_addr haskell_sp = STACK - 10 * 16 - 16384; /* The inline assembly's record is at STACK. */
    uint64_t record[] = {STACK + 256, TEXT};
    assert_int_equal(ARCH->find_stg_run_frame(code, (struct hv_frame_top){STACK + 8, record + 1}),
                     haskell_sp);
    uint64_t pushed_by_haskell[] = {STACK, TEXT};
    assert_int_equal(ARCH->find_stg_run_frame(
                         code, (struct hv_frame_top){haskell_sp - 8, pushed_by_haskell + 1}),
                     0);
    code.bytes = (const void *)&prologue[7];
    assert_int_equal(ARCH->find_stg_run_frame(code, (struct hv_frame_top){STACK + 8, record + 1}),
                     0);
}

static hv_addr find_return_address(hv_addr frame_pointer, const GArray *words)
{
    struct hv_cpu cpu = make_cpu(frame_pointer);
    hv_addr addresses[HV_MAX_RETURN_ADDRESSES];
    hv_cpu_list_return_addresses(&cpu, words, addresses);
    return addresses[0];
}

static void test_foreign_call_is_found_through_frame_records(void **)
{
    constexpr hv_addr BASE = 0xd00018;
    // clang-format off
    const uint64_t stack[] = {
        STACK + 32, 0x500, BASE, 1,                  /* An inner function's record, x19 and x20. */
        STACK + 80, 0x600 | SIGNATURE_MASK, BASE, 2, /* The same of the one that Haskell called. */
        BASE, 3,                                     /* Its local variables, which are stale. */
        STACK + 20000, 0x700,                        /* The record that Haskell code pushed. */
    };
    // clang-format on
    g_autoptr(GArray) words = g_array_new(false, false, sizeof *stack);
    g_array_append_vals(words, stack, G_N_ELEMENTS(stack));
    struct hv_cpu cpu = make_cpu(STACK);
    assert_int_equal(hv_cpu_find_saved_stg_sp(&cpu, words, BASE), 2);
    assert_int_equal(find_return_address(STACK, words), 0x600);
    assert_int_equal(find_return_address(STACK + 80, words), 100 + LR); /* In a leaf function. */
    assert_int_equal(find_return_address(STACK - 8, words), 100 + LR);
    g_array_index(words, uint64_t, 4) = STACK; /* A cycle. */
    assert_int_equal(find_return_address(STACK, words), 0x600);
}

/* Executables. */

struct executable {
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    Elf64_Shdr sections[5];
    uint32_t text[G_N_ELEMENTS(INSTRUCTIONS)];
    char rodata[RODATA_BYTES];
    char section_names[32];
};

/* The section whose contents are the member `field`. */
#define SECTION(name_offset, type, addr, field) \
    {name_offset,                               \
     type,                                      \
     0,                                         \
     addr,                                      \
     offsetof(struct executable, field),        \
     sizeof(((struct executable *)nullptr)->field)}

/* An executable whose only code is that with which a runtime prints its version and way. */
static const char *write_executable(const char *release, bool is_glibc)
{
    struct executable file = {
        .header = {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                   ET_EXEC,
                   EM_AARCH64,
                   EV_CURRENT,
                   .e_phoff = offsetof(struct executable, segment),
                   .e_shoff = offsetof(struct executable, sections),
                   .e_phentsize = sizeof(Elf64_Phdr),
                   .e_phnum = 1,
                   .e_shentsize = sizeof(Elf64_Shdr),
                   .e_shnum = is_glibc ? 5 : 4,
                   .e_shstrndx = 1},
        .segment = {PT_LOAD, PF_R | PF_X, .p_vaddr = 0x400000, .p_filesz = sizeof file},
        .sections = {{},
                     SECTION(0, SHT_STRTAB, 0, section_names),
                     SECTION(1, SHT_PROGBITS, TEXT, text),
                     SECTION(7, SHT_PROGBITS, RODATA, rodata),
                     SECTION(15, SHT_PROGBITS, 0, rodata)},
        .section_names = "\0.text\0.rodata\0.note.ABI-tag",
    };
    memcpy(file.text, INSTRUCTIONS, sizeof INSTRUCTIONS);
    g_strlcpy(file.rodata + VERSION_OFFSET, release, WAY_OFFSET);
    memcpy(file.rodata + WAY_OFFSET, "rts_thr\0RTS way", RODATA_BYTES - WAY_OFFSET);
    return write_temp_file("executable", &file, sizeof file);
}

static struct hv_error *detect_build(const char *path, struct hv_build *out)
{
    HV_AUTO(hv_source) source = nullptr;
    assert_ok(hv_program_files_open(path, &source));
    return hv_detect_build(source, out, &(struct hv_extent){});
}

static unsigned get_sparks_offset(const char *path)
{
    struct hv_build build;
    struct hv_layout layout;
    assert_ok(detect_build(path, &build));
    assert_ok(hv_layout_select(&build, &layout));
    return layout.capability.sparks;
}

/* 1312 is OFFSET_Capability_sparks in the DerivedConstants.h of Debian's GHC for arm64. */
static void test_capability_layout_depends_on_c_library(void **)
{
    assert_int_equal(get_sparks_offset(write_executable("9.6.6", true)), 1312);
    assert_int_equal(get_sparks_offset(write_executable("9.6.6", false)), 1304);
}

static void test_release_before_9_6_is_rejected(void **)
{
    HV_AUTO(hv_error) error = detect_build(write_executable("9.4.8", true), &(struct hv_build){});
    assert_int_equal(hv_error_code(error), HV_UNSUPPORTED);
    assert_contains(hv_error_message(error), "GHC 9.4.8 is not supported on AArch64");
}

/* The counts follow from test/programs/Keepsake.hs. */
static void test_snapshot_from_aarch64_opens(void **)
{
    const char *path = "test/data/snapshots/aarch64.hvs";
    json_t *info = parse_json_output(heapvis("info", path, "--json"));
    assert_string_equal(json_string_value(json_object_get(info, "ghc")), "9.6.6");
    assert_int_equal(get_json_number(info, "undecoded"), 0);
    json_t *census = parse_json_output(heapvis("census", path, "--json"));
    assert_int_equal(get_census_count(census, "Main.Order"), 3);
    assert_int_equal(get_census_count(census, "Main.Deep"), 300);
    assert_int_equal(get_census_count(census, "Main.Packed"), 60);
    assert_contains(get_output(heapvis(path, "--root", "Main.motto")), "\"a literal\"");
    assert_contains(get_output(heapvis("report", path)), "Deep");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_registers_are_read_by_role),
        TEST(test_system_call_is_inferred_from_code),
        TEST(test_calls_are_decoded),
        TEST(test_plt_entries_are_decoded_with_and_without_bti),
        TEST(test_interleaved_references_are_found),
        TEST(test_stg_run_frame_is_found_after_compiler_prologue),
        TEST(test_foreign_call_is_found_through_frame_records),
        TEST(test_capability_layout_depends_on_c_library),
        TEST(test_release_before_9_6_is_rejected),
        TEST(test_snapshot_from_aarch64_opens),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
