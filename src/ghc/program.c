#include "ghc/program.h"

#include "base/limits.h"
#include "ghc/closure/builtin_constructors.h"
#include "ghc/closure/info_table.h"
#include "ghc/detect_version.h"
#include "ghc/names/mangling.h"
#include "ghc/names/names.h"
#include "ghc/rts/blocks.h"
#include "ghc/synthetic_info.h"
#include "ghc/types/builtin_layouts.h"
#include "ghc/types/layout_resolver.h"
#include "target/elf/libdw_backend.h"
#include "target/elf/symbols.h"

struct hv_error *hv_program_open(struct hv_source *source, struct hv_program **out)
{
    HV_AUTO(hv_program) program = g_new0(struct hv_program, 1);
    program->source = source;
    program->capture = hv_capture_new();
    program->infos = g_ptr_array_new_with_free_func(g_free);
    program->infos_by_addr = g_hash_table_new(nullptr, nullptr);
    program->strings = g_string_chunk_new(16384);
    g_mutex_init(&program->lock);
    program->selector_values = g_hash_table_new(nullptr, nullptr);
    g_mutex_init(&program->selector_lock);
    program->layout_resolver = hv_layout_resolver_new();

    if (hv_source_has_capability(source, HV_CAP_RUNTIME))
        HV_TRY(hv_detect_build(source, &source->build, &program->runtime_bss));
    HV_TRY(hv_layout_select(&source->build, &program->layout));
    if (hv_source_has_capability(source, HV_CAP_RUNTIME)) {
        HV_TRY(hv_blocks_find_heap(source));
        HV_TRY(hv_libdw_load_backend());
        program->symbols = hv_symbols_new(source);
    } else {
        source->methods->read_capture(source, program->capture);
    }
    program->names = hv_names_new(program);
    hv_program_set_layout_provider(program, HV_LAYOUT_PROVIDER_BUILTIN,
                                   hv_builtin_layouts_make_provider(&source->build));
    *out = g_steal_pointer(&program);
    return nullptr;
}

void hv_program_close(struct hv_program *program)
{
    if (!program)
        return;
    g_clear_pointer(&program->names, hv_names_free);
    g_clear_pointer(&program->symbols, hv_symbols_free);
    g_clear_pointer(&program->layout_resolver, hv_layout_resolver_free);
    hv_program_invalidate_infos(program);
    g_ptr_array_unref(program->infos);
    g_hash_table_unref(program->infos_by_addr);
    g_string_chunk_free(program->strings);
    g_mutex_clear(&program->lock);
    g_hash_table_unref(program->selector_values);
    g_mutex_clear(&program->selector_lock);
    hv_capture_free(program->capture);
    hv_source_close(program->source);
    g_free(program);
}

void hv_program_invalidate_infos(struct hv_program *program)
{
    unsigned removed_count = program->source->memory->removed_immutable_count;
    if (!program->keeps_infos || program->has_mutable_infos ||
        program->removed_immutable_count != removed_count) {
        g_ptr_array_set_size(program->infos, 0);
        g_hash_table_remove_all(program->infos_by_addr);
        program->has_mutable_infos = false;
        program->removed_immutable_count = removed_count;
    }
    g_hash_table_remove_all(program->selector_values);
    g_clear_pointer(&program->constructor_names, g_array_unref);
    g_clear_pointer(&program->constants, g_array_unref);
}

static const char *intern_string(struct hv_program *program, const char *text, size_t length)
{
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)length);
    return g_string_chunk_insert_const(program->strings, valid);
}

/* "package:Data.Module.Name", where the name may be an operator with dots and colons in it. */
static void split_constructor(struct hv_program *program, struct hv_info *info)
{
    const char *description =
        intern_string(program, info->record.constructor, strlen(info->record.constructor));
    const char *colon = strchr(description, ':');
    const char *key = colon ? colon + 1 : description, *name = hv_skip_module_prefix(key);
    if (!name)
        name = key;
    info->record.constructor = description;
    info->package = intern_string(program, description, colon ? colon - description : 0);
    info->module = intern_string(program, key, name > key ? name - key - 1 : 0);
    info->name = name;
    info->key = key;
}

/* Sets the counts of the types whose layout the runtime hard-codes, and returns
 * whether closures of this type are all pointers and then words. */
static bool set_fixed_counts(struct hv_info_record *record)
{
    unsigned ptrs = 1, nptrs = 0;
    switch (record->type) {
    case HV_CONSTR ... HV_FUN_0_2:
    case HV_THUNK ... HV_THUNK_0_2:
    case HV_PRIM:
    case HV_MUT_PRIM:
    case HV_COMPACT_NFDATA:
        return true;
    case HV_IND:
    case HV_BLACKHOLE:
    case HV_MUT_VAR_CLEAN ... HV_MUT_VAR_DIRTY:
        break;
    case HV_IND_STATIC:
        nptrs = 2;
        break;
    case HV_MVAR_CLEAN ... HV_MVAR_DIRTY:
        ptrs = 3;
        break;
    case HV_TVAR:
        ptrs = 2;
        nptrs = 1;
        break;
    case HV_BLOCKING_QUEUE:
        ptrs = 4;
        break;
    default:
        return false;
    }
    record->ptrs = ptrs;
    record->nptrs = nptrs;
    return true;
}

/* A record may come from a file, so it gets the checks that a table in memory would. */
static bool is_valid_record(const struct hv_program *program, const struct hv_info_record *record)
{
    return record->type > HV_INVALID_OBJECT && record->type < program->layout.type_count &&
           record->ptrs <= HV_MAX_FIELDS && record->nptrs <= HV_MAX_FIELDS &&
           record->bitmap.size_words <= HV_MAX_FIELDS && record->srt % 8 == 0 &&
           (record->constructor || hv_type_get_class(record->type) != HV_CLASS_CONSTRUCTOR);
}

static void register_info(struct hv_program *program, struct hv_info *info)
{
    bool is_deferred = program->deferred_infos;
    info->index = is_deferred ? UINT32_MAX : program->infos->len;
    hv_layout_resolver_attach(program->layout_resolver, info);
    info->is_layout_pending &= !is_deferred;
    g_ptr_array_add(is_deferred ? program->deferred_infos : program->infos, info);
}

static struct hv_info *add_info(struct hv_program *program, const struct hv_info_record *record)
{
    size_t bitmap_bytes = record->bitmap.bits ? (record->bitmap.size_words + 63) / 64 * 8 : 0;
    struct hv_info *info = g_malloc0(sizeof *info + bitmap_bytes);
    info->record = *record;
    if (record->bitmap.bits)
        info->record.bitmap.bits = memcpy(info + 1, record->bitmap.bits, bitmap_bytes);
    info->class = hv_type_get_class(record->type);
    info->payload_offset = program->layout.header_words + (info->class == HV_CLASS_THUNK);
    if (set_fixed_counts(&info->record))
        info->size_words = info->payload_offset + info->record.ptrs + info->record.nptrs;
    if (info->class == HV_CLASS_CONSTRUCTOR)
        split_constructor(program, info);
    else
        info->record.constructor = nullptr;
    /* A boxed number may look like the next closure, or be the last of its module. */
    info->record.nullary &= info->class == HV_CLASS_CONSTRUCTOR && record->ptrs == 0 &&
                            !hv_builtin_is_scalar(hv_builtin_classify(info));
    register_info(program, info);
    return info;
}

void hv_program_set_shared(struct hv_program *program, bool is_shared)
{
    g_autoptr(GPtrArray) deferred_infos = g_steal_pointer(&program->deferred_infos);
    for (unsigned i = 0; deferred_infos && i < deferred_infos->len; i++)
        register_info(program, deferred_infos->pdata[i]);
    if (is_shared)
        program->deferred_infos = g_ptr_array_new();
}

const struct hv_info *hv_program_get_info(struct hv_program *program, hv_addr addr, hv_addr user,
                                          hv_addr stack)
{
    HV_LOCK(&program->lock);
    void *cached;
    if (g_hash_table_lookup_extended(program->infos_by_addr, (void *)addr, nullptr, &cached))
        return cached;

    struct hv_source *source = program->source;
    struct hv_info_record record = {};
    uint64_t small_bitmap;
    bool found = hv_source_has_capability(source, HV_CAP_RUNTIME)
                     ? hv_info_read(program, addr, user, &small_bitmap, &record)
                     : source->methods->get_info_record(source, addr, user, stack, &record);
    record.addr = addr;
    struct hv_info *info =
        found && is_valid_record(program, &record) ? add_info(program, &record) : nullptr;
    if (info && program->keeps_infos)
        program->has_mutable_infos |= !hv_memory_find_region(source->memory, addr)->is_immutable;
    /* Querying a source without HV_CAP_RUNTIME again may cost a round trip. */
    if (info || !hv_source_has_capability(source, HV_CAP_RUNTIME))
        g_hash_table_insert(program->infos_by_addr, (void *)addr, info);
    return info;
}

void hv_program_define_info(struct hv_program *program, const struct hv_info_record *record)
{
    HV_LOCK(&program->lock);
    if (!g_hash_table_contains(program->infos_by_addr, (void *)record->addr))
        g_hash_table_insert(program->infos_by_addr, (void *)record->addr,
                            add_info(program, record));
}
