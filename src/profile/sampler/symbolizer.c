#include "profile/sampler/symbolizer.h"

#include "ghc/names/mangling.h"
#include "ghc/names/names.h"
#include "target/elf/call_sites.h"
#include "target/origin.h"

/* Where in a sample an address was found. */
enum address_kind { ADDRESS_FRAME, ADDRESS_CODE, ADDRESS_CALL, ADDRESS_KIND_COUNT };

struct hv_symbolizer {
    struct hv_program *program;
    struct hv_profile *profile;
    const char *const *user_modules;
    struct hv_call_sites *call_sites;
    GHashTable *caches[ADDRESS_KIND_COUNT]; /* From an address to its struct hv_location. */
};

struct hv_symbolizer *hv_symbolizer_new(struct hv_program *program, struct hv_profile *profile,
                                        const char *const *user_modules)
{
    struct hv_symbolizer symbolizer = {
        program, profile, user_modules,
        hv_call_sites_new(program->source->memory, program->symbols)};
    for (int address_kind = 0; address_kind < ADDRESS_KIND_COUNT; address_kind++)
        symbolizer.caches[address_kind] = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    return g_memdup2(&symbolizer, sizeof symbolizer);
}

void hv_symbolizer_free(struct hv_symbolizer *symbolizer)
{
    for (int address_kind = 0; address_kind < ADDRESS_KIND_COUNT; address_kind++)
        g_hash_table_unref(symbolizer->caches[address_kind]);
    hv_call_sites_free(symbolizer->call_sites);
    g_free(symbolizer);
}

static uint32_t intern_name(struct hv_symbolizer *symbolizer, const char *text)
{
    return hv_trie_intern(symbolizer->profile, text,
                          hv_role_from_name(hv_string_view_make(text), symbolizer->user_modules));
}

/* A `capi` import is called through a function named "ghc_wrapper:0:package:Module:import". */
static uint32_t intern_c_symbol(struct hv_symbolizer *symbolizer, const char *symbol)
{
    g_autofree char *wrapper =
        g_str_has_prefix(symbol, "ghczuwrapperZC") ? hv_z_decode(symbol) : nullptr;
    return intern_name(symbolizer, wrapper ? strrchr(wrapper, ':') + 1 : symbol);
}

/* Cabal puts "inplace" in the ids of the packages of the project that it is building. */
static enum hv_role get_package_role(const char *package, enum hv_role default_role)
{
    static const char *const ghc_packages[] = {"base",       "ghc-internal", "ghc-prim",
                                               "ghc-bignum", "integer-gmp",  nullptr};
    if (!package || default_role == HV_ROLE_USER)
        return default_role;
    if (g_str_equal(package, "main") || strstr(package, "-inplace"))
        return HV_ROLE_USER;
    return g_strv_contains(ghc_packages, package) ? HV_ROLE_KERNEL : default_role;
}

static struct hv_location locate_by_origin(struct hv_symbolizer *symbolizer,
                                           const struct hv_origin *origin)
{
    g_autofree char *qualified = hv_origin_format_qualified(origin);
    const char *text = qualified ? qualified : origin->module;
    enum hv_role role = get_package_role(
        origin->package, hv_role_from_name(hv_string_view_make(text), symbolizer->user_modules));
    return (struct hv_location){
        HV_HASKELL, origin->source == HV_ORIGIN_NEAR_SYMBOL ? HV_NAME_GUESSED : HV_NAME_EXACT,
        hv_trie_intern(symbolizer->profile, text, role)};
}

/* Haskell code is named by its file offset. For an instruction pointer the last two hex digits are
 * omitted, which groups nearby instructions. */
static struct hv_location locate_by_file(struct hv_symbolizer *symbolizer, hv_addr addr,
                                         enum address_kind address_kind, bool has_unwind_info)
{
    struct hv_memory *memory = symbolizer->program->source->memory;
    const struct hv_region *region = hv_memory_find_region(memory, addr);
    if (!region || !region->path) { /* The kernel's own library, or code that GHCi has loaded. */
        const char *start =
            region ? hv_memory_get_constant_bytes(memory, region->start, SELFMAG) : nullptr;
        bool is_c = start && memcmp(start, ELFMAG, SELFMAG) == 0;
        return (struct hv_location){is_c ? HV_C : HV_HASKELL, HV_NAME_MISSING,
                                    intern_name(symbolizer, is_c ? "in vdso" : "in loaded code")};
    }
    g_autofree char *file = g_path_get_basename(region->path);
    bool is_c = has_unwind_info || (strstr(file, ".so") && !g_str_has_prefix(file, "libHS"));
    uint64_t offset = addr - region->start + region->offset;
    g_autofree char *text = is_c ? g_strdup_printf("in %s", file)
                            : address_kind == ADDRESS_CODE
                                ? g_strdup_printf("%s+%#" PRIx64 "xx", file, offset >> 8)
                                : g_strdup_printf("%s+%#" PRIx64, file, offset);
    return (struct hv_location){is_c ? HV_C : HV_HASKELL, HV_NAME_MISSING,
                                intern_name(symbolizer, text)};
}

static struct hv_location find_location(struct hv_symbolizer *symbolizer, hv_addr addr,
                                        enum address_kind address_kind)
{
    const char *symbol = hv_symbols_find_at(symbolizer->program->symbols, addr).name;
    if (symbol && g_str_has_prefix(symbol, "stg_"))
        return (struct hv_location){HV_CMM, HV_NAME_EXACT, intern_name(symbolizer, symbol)};

    struct hv_names *names = symbolizer->program->names;
    const struct hv_origin *origin =
        address_kind == ADDRESS_FRAME ? hv_names_find_origin(names, addr, 0) : nullptr;
    if (!origin || !origin->module)
        origin = hv_names_find_code(names, addr);
    bool has_unwind_info = address_kind != ADDRESS_FRAME &&
                           hv_call_sites_has_unwind_info(symbolizer->call_sites, addr);
    if (origin && origin->module && !(has_unwind_info && origin->source == HV_ORIGIN_NEAR_SYMBOL))
        return locate_by_origin(symbolizer, origin);
    return symbol ? (struct hv_location){HV_C, HV_NAME_EXACT, intern_c_symbol(symbolizer, symbol)}
                  : locate_by_file(symbolizer, addr, address_kind, has_unwind_info);
}

static const struct hv_location *get_cached_location(struct hv_symbolizer *symbolizer, hv_addr addr,
                                                     enum address_kind address_kind)
{
    struct hv_location *location =
        g_hash_table_lookup(symbolizer->caches[address_kind], GSIZE_TO_POINTER(addr));
    if (location)
        return location;
    location = g_new(struct hv_location, 1);
    *location = find_location(symbolizer, addr, address_kind);
    const char *callee = address_kind == ADDRESS_CALL
                             ? hv_call_sites_find_callee(symbolizer->call_sites, addr)
                             : nullptr;
    location->callee = callee ? intern_c_symbol(symbolizer, callee) : HV_NO_NAME;
    g_hash_table_insert(symbolizer->caches[address_kind], GSIZE_TO_POINTER(addr), location);
    return location;
}

const struct hv_location *hv_symbolize_frame(struct hv_symbolizer *symbolizer, hv_addr info)
{
    return get_cached_location(symbolizer, info, ADDRESS_FRAME);
}

const struct hv_location *hv_symbolize_code(struct hv_symbolizer *symbolizer, hv_addr ip)
{
    return get_cached_location(symbolizer, ip, ADDRESS_CODE);
}

const struct hv_location *hv_symbolize_call(struct hv_symbolizer *symbolizer, uint64_t word)
{
    return hv_is_return_address(symbolizer->program->source->memory, word)
               ? get_cached_location(symbolizer, word, ADDRESS_CALL)
               : nullptr;
}
