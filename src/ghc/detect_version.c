/* Reads what `+RTS --info` would print, without running it.
 *
 * Every runtime has printRtsInfo() (rts/RtsUtils.c), which prints its version and then the label
 * "RTS way" and its way. A linker can merge and reorder those strings, so they are found through
 * the code: the function that refers to the label refers to both, a few instructions apart. The
 * runtime is linked after all Haskell code, so searches run backwards. */
#include "ghc/detect_version.h"

#include "ghc/layout.h"
#include "target/elf/module.h"

static const char WAY_LABEL[] = "RTS way";
static const char WAY_PREFIX[] = "rts_";

constexpr size_t SEARCH_STEP_BYTES = 64 << 10;
constexpr size_t SEARCH_RADIUS_BYTES = 104; /* Three calls, in an unoptimized runtime. */
constexpr size_t MAX_VALUE_BYTES = 32;

struct runtime_info {
    const char *version, *way;
};

/* The offset of the last occurrence of the label that starts before `limit`, or -1. */
static ptrdiff_t find_label(const struct hv_section *strings, size_t limit)
{
    size_t size = strings->end - strings->start;
    while (limit > 0) {
        size_t start = limit - MIN(limit, SEARCH_STEP_BYTES);
        const uint8_t *end = strings->bytes + MIN(size, limit + sizeof WAY_LABEL - 1);
        const uint8_t *last = nullptr;
        for (const uint8_t *match = strings->bytes + start;
             (match = memmem(match, end - match, WAY_LABEL, sizeof WAY_LABEL)); match++)
            last = match;
        if (last)
            return last - strings->bytes;
        limit = start;
    }
    return -1;
}

static const char *get_short_string(const struct hv_section *strings, hv_addr addr)
{
    if (addr < strings->start || addr >= strings->end)
        return nullptr;
    const char *text = (const char *)strings->bytes + (addr - strings->start);
    return memchr(text, 0, MIN(strings->end - addr, MAX_VALUE_BYTES)) ? text : nullptr;
}

/* "9.6.6", or "9.14.0.20250819" before a release. */
static bool parse_version(const char *text, struct hv_build *build)
{
    if (text[strspn(text, "0123456789.")])
        return false;
    g_auto(GStrv) parts = g_strsplit(text, ".", 0);
    guint64 major = 0, minor = 0, patch = 0;
    if (g_strv_length(parts) < 3 ||
        !g_ascii_string_to_unsigned(parts[0], 10, 1, 99, &major, nullptr) ||
        !g_ascii_string_to_unsigned(parts[1], 10, 0, 99, &minor, nullptr) ||
        !g_ascii_string_to_unsigned(parts[2], 10, 0, UINT32_MAX, &patch, nullptr))
        return false;
    build->version = major * 100 + minor;
    build->patch = patch;
    return true;
}

static void classify_string(const char *text, struct runtime_info *info)
{
    if (!text)
        return;
    if (g_str_has_prefix(text, WAY_PREFIX))
        info->way = text;
    else if (parse_version(text, &(struct hv_build){}))
        info->version = text;
}

/* The part of the section `text` between two offsets. */
static struct hv_machine_code slice_code(const struct hv_section *text, size_t start, size_t end)
{
    return (struct hv_machine_code){text->start + start, text->bytes + start, end - start};
}

static bool read_nearby_strings(const struct hv_arch *arch, const struct hv_section *text,
                                const struct hv_section *strings, size_t offset,
                                struct runtime_info *out)
{
    size_t start = offset - MIN(offset, SEARCH_RADIUS_BYTES);
    size_t end = MIN(offset + SEARCH_RADIUS_BYTES, text->end - text->start);
    g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(hv_addr));
    arch->list_references(slice_code(text, start, end), addresses);
    *out = (struct runtime_info){};
    HV_EACH (const hv_addr, addr, addresses)
        classify_string(get_short_string(strings, *addr), out);
    return out->version && out->way;
}

static bool search_label_references(const struct hv_arch *arch, const struct hv_section *text,
                                    const struct hv_section *strings, hv_addr label,
                                    struct runtime_info *out)
{
    ptrdiff_t offset = (ptrdiff_t)(text->end - text->start);
    while ((offset = arch->find_last_reference(slice_code(text, 0, offset), label)) >= 0)
        if (read_nearby_strings(arch, text, strings, offset, out))
            return true;
    return false;
}

static bool read_runtime_info(const struct hv_module *module, struct runtime_info *out)
{
    constexpr int MAX_LABEL_COUNT = 16; /* Each false match costs a pass over the code. */
    const struct hv_arch *arch = hv_elf_get_arch(module->elf);
    struct hv_section text = hv_module_get_section(module, ".text");
    struct hv_section strings = hv_module_get_section(module, ".rodata");
    if (!text.bytes || !strings.bytes)
        return false;
    ptrdiff_t label = (ptrdiff_t)(strings.end - strings.start);
    for (int i = 0; i < MAX_LABEL_COUNT && (label = find_label(&strings, label)) >= 0; i++)
        if (search_label_references(arch, &text, &strings, strings.start + label, out))
            return true;
    return false;
}

/* "rts_thr_debug_p" */
static struct hv_error *parse_ways(const char *text, unsigned *out)
{
    static const struct {
        const char *tag;
        unsigned way;
    } way_tags[] = {
        {"v"}, /* Vanilla. */
        {"l"}, /* With the event log, which changes no layout. */
        {"thr", HV_WAY_THREADED},
        {"p", HV_WAY_PROFILED},
        {"dyn", HV_WAY_DYNAMIC},
        {"debug", HV_WAY_DEBUG},
    };
    g_auto(GStrv) tags = g_strsplit(text + strlen(WAY_PREFIX), "_", 0);
    for (char **tag = tags; *tag; tag++) {
        size_t i = 0;
        while (i < G_N_ELEMENTS(way_tags) && strcmp(way_tags[i].tag, *tag) != 0)
            i++;
        if (i == G_N_ELEMENTS(way_tags))
            return hv_error_new(HV_UNSUPPORTED,
                                "the runtime way %s is not supported; link the program with the "
                                "plain, threaded, profiled or debug runtime",
                                text);
        *out |= way_tags[i].way;
    }
    return nullptr;
}

/* glibc's startup code puts the note in every executable, even a static one. A library names its
 * dependency. The other C library that GHC supports is musl. */
static unsigned detect_mutex_bytes(const struct hv_module *module)
{
    constexpr unsigned MUSL_MUTEX_BYTES = 40;
    static const char GLIBC_NAME[] = "libc.so.6";
    struct hv_section names = hv_module_get_section(module, ".dynstr");
    bool is_glibc = hv_module_get_section(module, ".note.ABI-tag").bytes ||
                    (names.bytes &&
                     memmem(names.bytes, names.end - names.start, GLIBC_NAME, sizeof GLIBC_NAME));
    return is_glibc ? hv_elf_get_arch(module->elf)->glibc_mutex_bytes : MUSL_MUTEX_BYTES;
}

static struct hv_error *check_architecture(const struct hv_arch *arch, const struct hv_build *build)
{
    if (build->version >= arch->min_ghc_version)
        return nullptr;
    g_autofree char *release = hv_build_format_version(build);
    return hv_error_new(
        HV_UNSUPPORTED, "GHC %s is not supported on %s; build the program with %u.%u or later",
        release, arch->name, arch->min_ghc_version / 100, arch->min_ghc_version % 100);
}

static struct hv_error *parse_build(const struct hv_module *module, const struct runtime_info *info,
                                    struct hv_build *build, struct hv_extent *runtime_bss)
{
    struct hv_build detected = {.mutex_bytes = detect_mutex_bytes(module)};
    parse_version(info->version, &detected);
    HV_TRY(check_architecture(hv_elf_get_arch(module->elf), &detected));
    HV_TRY(parse_ways(info->way, &detected.ways));
    HV_TRY(hv_layout_select(&detected, &(struct hv_layout){}));
    struct hv_section bss = hv_module_get_section(module, ".bss");
    *build = detected;
    *runtime_bss = (struct hv_extent){bss.start, bss.end};
    return nullptr;
}

/* GHC's runtime library if that is loaded. Otherwise every module, which puts the executable first
 * and still finds a runtime that is linked into some other library. */
static GPtrArray *list_candidates(const struct hv_memory *memory)
{
    GPtrArray *candidates = g_ptr_array_new();
    for (guint i = 0; i < memory->regions->len; i++) {
        struct hv_region *region = memory->regions->pdata[i];
        if (!hv_region_is_module(region))
            continue;
        bool is_runtime = g_str_has_prefix(strrchr(region->path, '/'), "/libHSrts");
        if (is_runtime)
            g_ptr_array_set_size(candidates, 0);
        g_ptr_array_add(candidates, region);
        if (is_runtime)
            break;
    }
    return candidates;
}

struct hv_error *hv_detect_build(struct hv_source *source, struct hv_build *build,
                                 struct hv_extent *runtime_bss)
{
    g_autoptr(GPtrArray) candidates = list_candidates(source->memory);
    const char *unreadable_path = nullptr;
    for (guint i = 0; i < candidates->len; i++) {
        const struct hv_region *region = candidates->pdata[i];
        HV_AUTO(hv_module) module = hv_module_open(source, region);
        struct runtime_info info;
        if (module && read_runtime_info(module, &info))
            return parse_build(module, &info, build, runtime_bss);
        if (!module && i == 0)
            unreadable_path = region->path;
    }
    if (unreadable_path)
        return hv_error_new(HV_NOT_FOUND, "cannot read %s as the %s program behind %s%s",
                            unreadable_path, source->memory->arch->name, source->name,
                            hv_source_has_capability(source, HV_CAP_LIVE_TARGET)
                                ? ""
                                : "; if it has moved, give it with --exe");
    return hv_error_new(HV_UNSUPPORTED,
                        "%s is not a GHC program; `heapvis ps` lists those that are", source->name);
}
