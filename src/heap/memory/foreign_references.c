/* The layouts are those of GHC.ForeignPtr:
 *
 *     data ForeignPtr a = ForeignPtr Addr# ForeignPtrContents
 *     data ForeignPtrContents = PlainForeignPtr !(IORef Finalizers) | ...
 *
 * The other constructors are for GHC's heap and for literals. */
#include "heap/memory/foreign_references.h"

#include "base/binary_search.h"
#include "base/radix_sort.h"
#include "ghc/closure/buffer_contents.h"
#include "heap/closure_search.h"
#include "heap/live_set.h"

enum role : uint8_t {
    ROLE_NONE,
    ROLE_CONTENTS, /**< PlainForeignPtr. */
    ROLE_PTR,
    ROLE_FOREIGN_PTR,
    ROLE_BYTESTRING,
    ROLE_CANDIDATE, /**< It has pointers and other words, so it can have an unpacked ForeignPtr. */
};

struct scan {
    const struct hv_live *live;
    const GArray *c_memory;
    struct hv_extent bounds; /**< Of `c_memory`. */
    const enum role *roles;  /**< By info table index. */
    uint32_t info_count;
};

/* base's modules moved to GHC.Internal in GHC 9.10. */
static bool is_base_constructor(const struct hv_info *info, const char *suffix, uint32_t ptrs,
                                uint32_t nptrs)
{
    return info->key && info->record.ptrs == ptrs && info->record.nptrs == nptrs &&
           (g_str_equal(info->package, "base") || g_str_equal(info->package, "ghc-internal")) &&
           g_str_has_suffix(info->key, suffix);
}

static enum role classify_info(const struct hv_info *info)
{
    if (is_base_constructor(info, ".ForeignPtr.PlainForeignPtr", 1, 0))
        return ROLE_CONTENTS;
    if (is_base_constructor(info, ".Ptr.Ptr", 0, 1))
        return ROLE_PTR;
    if (is_base_constructor(info, ".ForeignPtr.ForeignPtr", 1, 1))
        return ROLE_FOREIGN_PTR;
    enum hv_builtin builtin = hv_builtin_classify(info);
    if (builtin == HV_BUILTIN_BYTESTRING || builtin == HV_BUILTIN_BYTESTRING_CHUNK)
        return ROLE_BYTESTRING;
    return info->size_words && info->class <= HV_CLASS_THUNK && info->record.ptrs &&
                   info->record.nptrs
               ? ROLE_CANDIDATE
               : ROLE_NONE;
}

static enum role get_role(const struct scan *scan, const struct hv_info *info)
{
    return info->index < scan->info_count ? scan->roles[info->index] : ROLE_NONE;
}

HV_INLINE bool is_c_address(const struct scan *scan, uint64_t word)
{
    return word >= scan->bounds.start && word < scan->bounds.end &&
           word - scan->live->heap_start >= scan->live->heap_bytes &&
           hv_extents_contain(scan->c_memory, word, 1);
}

/* Returns the variable of the PlainForeignPtr at `pointer`, or 0 for any other closure. */
static hv_addr find_finalizers_variable(const struct scan *scan, struct hv_reader *reader,
                                        uint64_t pointer)
{
    struct hv_closure contents;
    if (hv_closure_load_value(reader, hv_untag(pointer), &contents) ||
        get_role(scan, contents.info) != ROLE_CONTENTS)
        return 0;
    hv_addr variable = hv_untag(hv_closure_get_payload(&contents)[0]);
    return hv_live_get_id(scan->live, variable) < scan->live->heap_count ? variable : 0;
}

static bool is_weak_key(const struct hv_live *live, hv_addr addr)
{
    size_t count = hv_find_upper_bound(live->weaks, addr);
    return count && g_array_index(live->weaks, struct hv_weak, count - 1).key == addr;
}

HV_NOINLINE static void add_address(const struct scan *scan, struct hv_reader *reader,
                                    struct hv_closure closure, uint64_t word, GArray *references)
{
    const struct hv_info_record *record = &closure.info->record;
    const uint64_t *payload = hv_closure_get_payload(&closure);
    enum role role = get_role(scan, closure.info);
    uint32_t variable_count = 0;
    hv_addr variable = 0;
    for (uint32_t i = 0; i < record->ptrs; i++) {
        hv_addr found = find_finalizers_variable(scan, reader, payload[i]);
        variable_count += found != 0;
        variable = found ?: variable;
    }
    if (role == ROLE_CANDIDATE && !variable_count)
        return;

    /* With several ForeignPtrs, only a layout would say which has which address. */
    struct hv_foreign_reference reference = {
        .addr = word,
        .referrer = closure.addr,
        .owner = variable_count == 1 ? variable : closure.addr,
        .kind = role == ROLE_PTR                    ? HV_FOREIGN_PTR
                : is_weak_key(scan->live, variable) ? HV_FOREIGN_HASKELL_FINALIZER
                                                    : HV_FOREIGN_UNFINALIZED,
    };
    struct hv_buffer slice;
    if (role == ROLE_BYTESTRING &&
        hv_buffer_decode(reader, &closure, HV_BUILTIN_BYTESTRING, &slice) &&
        hv_extents_contain(scan->c_memory, slice.addr, MAX(slice.size_bytes, 1))) {
        reference.addr = slice.addr;
        reference.slice_bytes = slice.size_bytes;
    }
    g_array_append_val(references, reference);
}

static bool can_have_address(const void *scan, const struct hv_info *info)
{
    return get_role(scan, info) > ROLE_CONTENTS;
}

static void add_addresses(const void *data, struct hv_reader *reader,
                          const struct hv_closure *closure, GArray *references)
{
    const struct scan *scan = data;
    const struct hv_info *info = closure->info;
    const uint64_t *words = hv_closure_get_payload(closure) + info->record.ptrs;
    uint32_t count = get_role(scan, info) == ROLE_CANDIDATE ? info->record.nptrs : 1;
    for (uint32_t i = 0; i < count; i++)
        if (G_UNLIKELY(is_c_address(scan, words[i])) && hv_reader_is_in_heap(reader, closure->addr))
            add_address(scan, reader, *closure, words[i], references);
}

/* StgCFinalizerList in rts/storage/Closures.h: a link, then the function, its argument, its
 * environment and a flag. A corrupt list can be cyclic. */
static void add_c_finalizers(const struct scan *scan, struct hv_reader *reader,
                             const struct hv_weak *weak, GArray *references)
{
    constexpr unsigned MAX_FINALIZER_COUNT = 64;
    struct hv_closure closure;
    if (hv_live_get_id(scan->live, weak->key) >= scan->live->heap_count ||
        hv_closure_load(reader, weak->weak, &closure) || !hv_weak_is_well_formed(&closure))
        return;
    uint64_t link = hv_closure_get_payload(&closure)[HV_WEAK_C_FINALIZERS];
    for (unsigned count = 0;
         count < MAX_FINALIZER_COUNT && !hv_closure_load(reader, hv_untag(link), &closure) &&
         closure.info->size_words && closure.info->record.ptrs == 1 &&
         closure.info->record.nptrs == 4;
         count++) {
        const uint64_t *fields = hv_closure_get_payload(&closure);
        struct hv_foreign_reference reference = {fields[2], .owner = weak->key,
                                                 .c_finalizer = fields[1],
                                                 .kind = HV_FOREIGN_C_FINALIZER};
        if (is_c_address(scan, reference.addr))
            g_array_append_val(references, reference);
        link = fields[0];
    }
}

/* Stable. It sorts pairs of an address and an index, since the items themselves are large. */
static GArray *sort_references(const GArray *references)
{
    size_t count = references->len;
    const struct hv_foreign_reference *items = (const void *)references->data;
    g_autofree uint64_t *pairs = g_new(uint64_t, 4 * count + 1);
    for (size_t i = 0; i < count; i++) {
        pairs[2 * i] = items[i].addr;
        pairs[2 * i + 1] = i;
    }
    hv_radix_sort(pairs, pairs + 2 * count, count, 2, UINT64_MAX);
    GArray *sorted = g_array_sized_new(false, false, sizeof *items, count);
    for (size_t i = 0; i < count; i++)
        g_array_append_vals(sorted, &items[pairs[2 * i + 1]], 1);
    return sorted;
}

struct hv_error *hv_find_foreign_references(const struct hv_heap *heap, const GArray *c_memory,
                                            GArray **out)
{
    const struct hv_live *live = heap->live;
    const GPtrArray *infos = live->program->infos;
    g_autofree enum role *roles = g_new(enum role, infos->len);
    for (unsigned i = 0; i < infos->len; i++)
        roles[i] = classify_info(infos->pdata[i]);
    struct scan scan = {live, c_memory, {}, roles, infos->len};
    if (c_memory->len)
        scan.bounds = (struct hv_extent){hv_extents_get(c_memory, 0)->start,
                                         hv_extents_get(c_memory, c_memory->len - 1)->end};
    g_autoptr(GArray) references = g_array_new(false, false, sizeof(struct hv_foreign_reference));
    HV_TRY(hv_closure_search_run(
        &(struct hv_closure_search){"measuring memory", can_have_address, add_addresses, &scan},
        live, heap->worker_count, &heap->monitor, references));
    HV_AUTO(hv_reader) reader = hv_reader_new(live->program);
    HV_EACH (const struct hv_weak, weak, live->weaks)
        add_c_finalizers(&scan, reader, weak, references);
    *out = sort_references(references);
    return nullptr;
}
