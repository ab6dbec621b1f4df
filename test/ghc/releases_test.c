/* Differences between GHC's releases, on synthetic data: most of those compilers are
 * unavailable. */
#include "base/limits.h"
#include "ghc/closure/bytecode.h"
#include "ghc/closure/thread.h"
#include "ghc/layout.h"
#include "ghc/names/ipe.h"
#include "ghc/names/mangling.h"
#include "heap/heap.h"
#include "target/origin.h"
#include "test/support/compiler.h"
#include "test/support/support.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <zstd.h>

static GStringChunk *create_strings(void)
{
    return add_cleanup((GDestroyNotify)g_string_chunk_free, g_string_chunk_new(64));
}

static struct hv_layout select_layout(unsigned version, unsigned patch, unsigned ways)
{
    struct hv_layout layout;
    assert_ok(hv_layout_select(&(struct hv_build){version, patch, ways}, &layout));
    return layout;
}

/* The offsets are offsetof() in rts/Capability.h at each release's tag. */
static void test_capability_offsets_depend_on_patch_level(void **)
{
    static const unsigned rows[][5] = {
        {810, 1, 1144, 1160, 1288}, {900, 2, 1144, 1160, 1288}, {902, 5, 1144, 1168, 1296},
        {902, 6, 1152, 1176, 1304}, {904, 4, 1144, 1168, 1296}, {904, 8, 1152, 1176, 1304},
        {906, 1, 1144, 1168, 1296}, {906, 2, 1152, 1176, 1304}, {914, 1, 1152, 1176, 1304},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        struct hv_layout layout = select_layout(rows[i][0], rows[i][1], HV_WAY_THREADED);
        assert_int_equal(layout.capability.pinned_block, rows[i][2]);
        assert_int_equal(layout.capability.weak_pointers, rows[i][3]);
        assert_int_equal(layout.capability.sparks, rows[i][4]);
    }
}

static void test_tso_grows_in_9_14_2(void **)
{
    assert_int_equal(select_layout(912, 5, 0).tso.size, 136);
    assert_int_equal(select_layout(914, 1, 0).tso.size, 136);
    assert_int_equal(select_layout(914, 2, 0).tso.size, 144);
    assert_int_equal(select_layout(1000, 1, 0).tso.size, 144);
    assert_int_equal(select_layout(914, 2, 0).type_count, HV_ANN_FRAME + 1);
}

/* The numbers are those of rts/Constants.h at the tags of 9.12.5 and 9.14.2. */
static void test_why_blocked_is_renumbered_in_9_14_2(void **)
{
    static const struct {
        uint32_t old_value, new_value;
        const char *expected;
    } rows[] = {
        {0, 0, "runnable"},
        {1, 1, "blocked on an MVar"},
        {14, 2, "blocked reading an MVar"},
        {2, 3, "blocked on a thunk"},
        {12, 4, "blocked in throwTo"},
        {3, 5 | 16, "blocked on a read"},
        {4, 6 | 16, "blocked on a write"},
        {5, 7 | 16, "sleeping"},
        {6, 8, "blocked in STM"},
        {10, 9, "in a foreign call"},
        {11, 10, "in a foreign call"},
        {13, 11, "migrating"},
        {99, 99, "blocked"},
    };
    static const struct hv_build builds[] = {{912, 5}, {914, 1}, {914, 2}};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(builds); j++) {
            uint32_t value = j == 2 ? rows[i].new_value : rows[i].old_value;
            struct hv_thread thread = {.why_blocked =
                                           hv_thread_decode_why_blocked(&builds[j], value)};
            assert_string_equal(hv_thread_describe_state(&thread), rows[i].expected);
        }
    }
}

/* `why_blocked` is BlockedOnRead, 5, with or without BlockInfoForceNonClosure, 16. */
static struct hv_thread decode_reading_thread(uint32_t why_blocked, uint64_t block_info)
{
    struct hv_source source = {.build = {1000, 1}};
    struct hv_program program = {.source = &source, .layout = select_layout(1000, 1, 0)};
    uint64_t words[32] = {};
    words[program.layout.tso.why_blocked / 8] = why_blocked;
    words[program.layout.tso.block_info / 8] = block_info;
    struct hv_reader *reader = add_cleanup(g_free, g_new0(struct hv_reader, 1));
    reader->program = &program;
    return hv_thread_decode(reader, &(struct hv_closure){.words = words});
}

static void test_poll_io_manager_of_10_0_blocks_on_closure(void **)
{
    struct hv_thread selecting = decode_reading_thread(5 | 16, 7);
    assert_int_equal(selecting.descriptor, 7);
    assert_int_equal(selecting.blocked_on, 0);

    struct hv_thread polling = decode_reading_thread(5, 0x4200004000);
    assert_string_equal(hv_thread_describe_state(&polling), "blocked on a read");
    assert_int_equal(polling.descriptor, HV_NO_DESCRIPTOR);
    assert_int_equal(polling.blocked_on, 0x4200004000);
}

#define FIND_BREAK_INFO(...)                                     \
    hv_bytecode_find_break_info((const uint16_t[]){__VA_ARGS__}, \
                                G_N_ELEMENTS(((uint16_t[]){__VA_ARGS__})))

static void test_breakpoint_is_found_after_name_and_stack_check(void **)
{
    enum { STKCHECK = 1, PUSH_L = 2, BRK_FUN = 66, BCO_NAME = 88, LARGE = 0x8000 };
    assert_int_equal(FIND_BREAK_INFO(BRK_FUN, 7, 0), 7);
    assert_int_equal(FIND_BREAK_INFO(STKCHECK, 50, BRK_FUN, 7), 7);
    assert_int_equal(FIND_BREAK_INFO(BCO_NAME, 0, BRK_FUN, 7), 7);
    assert_int_equal(FIND_BREAK_INFO(BCO_NAME, 0, STKCHECK | LARGE, 0, 0, 1, 0, BRK_FUN, 7), 7);
    assert_int_equal(FIND_BREAK_INFO(BRK_FUN | LARGE, 0, 0, 1, 2), 0x10002);
    assert_int_equal(FIND_BREAK_INFO(STKCHECK, BRK_FUN, PUSH_L, 0), HV_NO_OPERAND);
    assert_int_equal(FIND_BREAK_INFO(STKCHECK, 50, BRK_FUN | LARGE, 0, 0), HV_NO_OPERAND);
}

static void test_release_without_layout_is_rejected(void **)
{
    static const struct {
        struct hv_build build;
        const char *name;
    } unknown[] = {
        {{808, 4}, "GHC 8.8.4 "},   {{913, 20250101}, "GHC 9.13.20250101 "},
        {{912, 0}, "GHC 9.12.0 "},  {{1000, 0}, "GHC 10.0.0 "},
        {{1002, 1}, "GHC 10.2.1 "},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(unknown); i++) {
        HV_AUTO(hv_error) error = hv_layout_select(&unknown[i].build, &(struct hv_layout){});
        assert_int_equal(hv_error_code(error), HV_UNSUPPORTED);
        assert_contains(hv_error_message(error), unknown[i].name);
    }
}

/* Starts a copy of `program` in which the string `from` is replaced by `to`, of the same length. */
static struct target *start_patched_program(const char *program, const char *from, const char *to)
{
    size_t size = 0, length = strlen(from) + 1;
    char *bytes = read_file(build_program(program), &size);
    for (char *match = bytes; (match = memmem(match, bytes + size - match, from, length)); match++)
        memcpy(match, to, length);
    const char *path = write_temp_file("altered", bytes, (gssize)size);
    assert_int_equal(chmod(path, 0700), 0);
    return target_launch(ARGS(path, "+RTS", "-T"));
}

static void assert_rejected(const struct target *target, const char *message)
{
    assert_run_fails(heapvis("info", "--pid", target->pid), 3, message);
    assert_run_fails(heapvis("--pid", target->pid, "--root", "sp:2"), 3, message);
}

static void test_unknown_version_is_rejected(void **)
{
    char *version = format_text("%s", get_ghc_release());
    version[0] = '7';
    assert_rejected(start_patched_program("plain/Named", get_ghc_release(), version), version);
}

static void test_unknown_way_is_rejected(void **)
{
    assert_rejected(start_patched_program("plain/Named", "rts_v", "rts_x"), "rts_x");
}

static void test_layout_mismatch_is_rejected(void **)
{
    static const char *const others[2][2] = {{"9.6.6", "9.0.2"}, {"9.10.3", "8.10.7"}};
    const char *other = others[strlen(get_ghc_release()) > 5][ghc_version() >= 906];
    assert_rejected(start_patched_program("threaded/Everything", get_ghc_release(), other),
                    format_text("are not laid out as in GHC %s; a patched", other));
}

static void write_word(const struct target *target, hv_addr addr, uint64_t word)
{
    HV_AUTO_FD memory = open(format_text("/proc/%d/mem", target->id), O_WRONLY);
    assert_int_equal(pwrite(memory, &word, sizeof word, (off_t)addr), sizeof word);
}

/* No such compiler exists for x86-64, so the test points a thread at the table that one would emit:
 * a code pointer, the layout and the type, in data. */
static void test_unregisterised_build_is_rejected(void **)
{
    struct target *target = target_start("threaded/Everything", "+RTS", "-T", "-I0");
    struct hv_heap *heap = nullptr;
    assert_ok(hv_heap_open(&HV_OPTIONS(hv_heap_options, .pid = target->id), &heap));
    add_cleanup((GDestroyNotify)hv_heap_close, heap);
    assert_ok(hv_heap_capture(heap));
    hv_addr table = heap->program->source->memory->heap->end - 64;
    write_word(target, table + 16, HV_TSO);
    HV_EACH (const struct hv_root, root, heap->program->capture->roots)
        if (root->kind == HV_ROOT_THREAD)
            write_word(target, root->addr, table);
    assert_rejected(target, "unregisterised");
}

/* Info-table maps, each laid out as in its release's rts/IPE.h. */

enum { CODE = 0x1000, INFO = 0x1018, TEXT = 0x2000, DATA = 0x3000, END = 0x4000 };
enum { INFOS = DATA + 0x100, ENTRIES = DATA + 0x200, STRINGS = DATA + 0x300 };

static const char strings[] = "go_info\0"
                              "15\0Int\0go\0A.B\0A/B.hs\0(7,1)-(8,2)\0unit\0A/B.hs:7:1-9";
enum {
    TABLE = 0,
    KIND = 8,
    TYPE = 11,
    LABEL = 15,
    MODULE = 18,
    PATH = 22,
    SPAN = 29,
    UNIT = 41,
    LOCATION = 46
};

#define PAIR(low, high) ((uint64_t)(high) << 32 | (low))
#define PUT(image, addr, ...)                                 \
    memcpy((image) + (addr), (const uint64_t[]){__VA_ARGS__}, \
           sizeof((const uint64_t[]){__VA_ARGS__}))

static uint8_t *create_image(void)
{
    uint8_t *image = add_cleanup(g_free, g_malloc0(END));
    memcpy(image + TEXT, strings, sizeof strings);
    memcpy(image + STRINGS, strings, sizeof strings);
    return image;
}

static bool find_entry(const uint8_t *image, unsigned version, unsigned patch,
                       struct hv_origin *out)
{
    HV_AUTO(hv_memory) memory = hv_memory_new(nullptr, nullptr);
    struct hv_region *region = nullptr;
    assert_ok(hv_memory_add(memory, &(struct hv_region){CODE, END, HV_REGION_READ}, &region));
    memcpy(hv_region_get_local_copy(region, CODE), image + CODE, END - CODE);
    hv_region_mark_present(region, CODE, END);
    HV_AUTO(hv_ipe) map =
        hv_ipe_scan(memory, &(struct hv_build){version, patch}, (struct hv_extent){CODE, TEXT},
                    (struct hv_section){DATA, END});
    assert_false(hv_ipe_find(map, INFO + 8, create_strings(), out));
    return hv_ipe_find(map, INFO, create_strings(), out);
}

static void assert_entry_is_found(const uint8_t *image, unsigned version, unsigned patch)
{
    struct hv_origin origin;
    assert_true(find_entry(image, version, patch, &origin));
    assert_string_equal(add_cleanup(g_free, hv_origin_format(&origin)), "A.B.go (A/B.hs:7)");
    assert_string_equal(origin.type, "Int");
}

static void test_ipe_9_2_is_read(void **)
{
    uint8_t *image = create_image();
    PUT(image, DATA + 8, INFO, TEXT + TABLE, TEXT + KIND, TEXT + TYPE, TEXT + LABEL, TEXT + MODULE,
        TEXT + LOCATION);
    assert_entry_is_found(image, 902, 8);
    assert_entry_is_found(image, 904, 2);
    assert_false(find_entry(image, 900, 2, &(struct hv_origin){}));
}

static void test_runtime_ipe_entries_are_ignored(void **)
{
    enum { CMM = TEXT + 0x100 };
    uint8_t *image = create_image();
    memcpy(image + CMM, "Cmm$ghc_1.cmm", sizeof "Cmm$ghc_1.cmm");
    PUT(image, DATA, INFO, TEXT + TABLE, TEXT + KIND, TEXT + TYPE, TEXT + LABEL, CMM,
        TEXT + LOCATION);
    assert_false(find_entry(image, 902, 5, &(struct hv_origin){}));
}

static void test_ipe_9_4_3_is_read(void **)
{
    uint8_t *image = create_image();
    PUT(image, DATA, 0, TEXT, 1, INFO, PAIR(TABLE, KIND), PAIR(TYPE, LABEL),
        PAIR(MODULE, LOCATION));
    assert_entry_is_found(image, 904, 3);
}

static void compress_buffer(uint8_t *bytes, size_t size)
{
    uint8_t compressed[0x100];
    size_t compressed_size = ZSTD_compress(compressed, sizeof compressed, bytes, size, 3);
    assert_false(ZSTD_isError(compressed_size));
    memcpy(bytes, compressed, compressed_size);
}

static void assert_detached_entry_is_found(uint8_t *image, size_t entry_bytes, unsigned version)
{
    PUT(image, INFOS, INFO);
    PUT(image, DATA, 0, false, 1, INFOS, ENTRIES, entry_bytes, STRINGS, sizeof strings,
        PAIR(UNIT, MODULE));
    assert_entry_is_found(image, version, 1);

    PUT(image, DATA + 8, true);
    compress_buffer(image + ENTRIES, entry_bytes);
    compress_buffer(image + STRINGS, sizeof strings);
    assert_entry_is_found(image, version, 1);

    struct hv_origin origin;
    image[STRINGS] ^= 1;
    assert_true(find_entry(image, version, 1, &origin));
    assert_null(hv_origin_format(&origin));

    image[STRINGS] ^= 1;
    PUT(image, DATA + 56, HV_MAX_IPE_BYTES + 1);
    assert_true(find_entry(image, version, 1, &origin));
    assert_null(hv_origin_format(&origin));
}

static void test_ipe_9_8_is_read_with_or_without_zstd(void **)
{
    uint8_t *image = create_image();
    PUT(image, ENTRIES, PAIR(TABLE, KIND), PAIR(TYPE, LABEL), PAIR(MODULE, PATH), PAIR(SPAN, 0));
    assert_detached_entry_is_found(image, 32, 908);
}

static void test_ipe_9_10_to_9_14_is_read_with_or_without_zstd(void **)
{
    uint8_t *image = create_image();
    PUT(image, ENTRIES, PAIR(TABLE, HV_THUNK), PAIR(TYPE, LABEL), PAIR(PATH, SPAN));
    assert_detached_entry_is_found(image, 24, 914);
}

/* A node has an id after its link, and each buffer follows a magic word. */
static void test_ipe_10_0_is_read_unless_its_section_is_removed(void **)
{
    constexpr size_t ENTRY_BYTES = 24;
    constexpr uint64_t MAGIC_WORD = 0x4950450049504500;
    uint8_t *image = create_image();
    PUT(image, ENTRIES - 8, MAGIC_WORD);
    PUT(image, STRINGS - 8, MAGIC_WORD);
    PUT(image, ENTRIES, PAIR(TABLE, HV_THUNK), PAIR(TYPE, LABEL), PAIR(PATH, SPAN));
    PUT(image, INFOS, INFO);
    PUT(image, DATA, 0, 42, false, 1, INFOS, ENTRIES - 8, ENTRY_BYTES, STRINGS - 8, sizeof strings,
        PAIR(UNIT, MODULE));
    assert_entry_is_found(image, 1000, 1);

    PUT(image, DATA + 16, true);
    compress_buffer(image + ENTRIES, ENTRY_BYTES);
    compress_buffer(image + STRINGS, sizeof strings);
    assert_entry_is_found(image, 1000, 1);

    PUT(image, STRINGS - 8, 0);
    assert_false(find_entry(image, 1000, 1, &(struct hv_origin){}));
}

/* Symbols and spans. */

static void test_symbol_splits_into_package_module_and_name(void **)
{
    static const char *const rows[][2] = {
        {"base_GHCziBase_zpzp_info", "base:GHC.Base.++"},
        {"Main_zdwgozq_closure", "main:Main.$wgo'"},
        {"ZCMain_main_info", "main:Main.main"},
        {"QuickCheckzm2zi14_TestziQuickCheck_z3bbU_info", "QuickCheck-2.14:Test.QuickCheck.λ"},
        {"ghczmprim_GHCziTuple_Z3T_con_info", "ghc-prim:GHC.Tuple.(,,)"},
        {"Main_go_s1Ab_info", "main:Main.go"},
        {"pkg_App_go_r2x_info", "pkg:App.go"},
        {"stg_BLACKHOLE_info"},
        {"s3zS_info"},
        {"malloc_info"},
        {"Main_zy_info"},
        {"_info"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        struct hv_origin origin = {};
        assert_int_equal(hv_demangle_symbol(rows[i][0], create_strings(), &origin),
                         rows[i][1] != nullptr);
        if (rows[i][1])
            assert_string_equal(format_text("%s:%s.%s", origin.package, origin.module, origin.name),
                                rows[i][1]);
    }
}

static void test_generated_binding_has_source_name(void **)
{
    static const char *const rows[][2] = {
        {"$w$sgo", "go"},
        {"$fld:App:catalog", "catalog"},
        {"$sel:catalog:App", "catalog"},
        {"$w$sel:catalog:App", "catalog"},
        {"$sinsert", "insert"},
        {"$fEqInt", "$fEqInt"},
        {"$", "$"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        assert_string_equal(hv_binding_get_source_name(rows[i][0], create_strings()), rows[i][1]);
}

static void test_z_encoding_round_trips(void **)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int iteration = 0; iteration < 2000; iteration++) {
        g_autoptr(GString) name = g_string_new(nullptr);
        for (int i = g_rand_int_range(random, 1, 12); i > 0; i--)
            g_string_append_unichar(name,
                                    g_rand_int_range(random, 1, iteration % 2 ? 128 : 0xd000));
        g_autofree char *encoded = hv_z_encode(name->str);
        g_autofree char *decoded = hv_z_decode(encoded);
        assert_string_equal(decoded, name->str);
    }
}

static void test_module_prefix_excludes_operator_dots(void **)
{
    assert_string_equal(hv_skip_module_prefix("Data.Function.."), ".");
    assert_string_equal(hv_skip_module_prefix("Data.Bits..&."), ".&.");
    assert_string_equal(hv_skip_module_prefix("Data.Map.Tip"), "Tip");
    assert_null(hv_skip_module_prefix("Main."));
}

static void test_span_parses_to_file_and_first_line(void **)
{
    static const char *const rows[][2] = {
        {"A.hs:31:1-33", "A.hs:31"},
        {"c:d/A.hs:(3,1)-(4,9)", "c:d/A.hs:3"},
        {"a:b.hs:5:2", "a:b.hs:5"},
        {":"},
        {"::"},
        {""},
        {"<no location info>"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        struct hv_origin origin = {};
        hv_origin_set_span(&origin, create_strings(), rows[i][0]);
        assert_int_equal(
            g_strcmp0(add_cleanup(g_free, hv_origin_format_location(&origin)), rows[i][1]), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_capability_offsets_depend_on_patch_level),
        TEST(test_tso_grows_in_9_14_2),
        TEST(test_why_blocked_is_renumbered_in_9_14_2),
        TEST(test_poll_io_manager_of_10_0_blocks_on_closure),
        TEST(test_breakpoint_is_found_after_name_and_stack_check),
        TEST(test_release_without_layout_is_rejected),
        TEST(test_unknown_version_is_rejected),
        TEST(test_unknown_way_is_rejected),
        TEST(test_layout_mismatch_is_rejected),
        TEST(test_unregisterised_build_is_rejected),
        TEST(test_ipe_9_2_is_read),
        TEST(test_runtime_ipe_entries_are_ignored),
        TEST(test_ipe_9_4_3_is_read),
        TEST(test_ipe_9_8_is_read_with_or_without_zstd),
        TEST(test_ipe_9_10_to_9_14_is_read_with_or_without_zstd),
        TEST(test_ipe_10_0_is_read_unless_its_section_is_removed),
        TEST(test_symbol_splits_into_package_module_and_name),
        TEST(test_generated_binding_has_source_name),
        TEST(test_z_encoding_round_trips),
        TEST(test_module_prefix_excludes_operator_dots),
        TEST(test_span_parses_to_file_and_first_line),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
