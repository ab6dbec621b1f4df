#include "ghc/build_identity.h"

#include "ghc/names/names.h"
#include "target/elf/build_ids.h"

static void add_build_ids(GHashTable *identity, struct hv_source *source)
{
    g_autoptr(GArray) build_ids = g_array_new(false, false, sizeof(struct hv_build_id));
    hv_source_collect_build_ids(source, build_ids);
    HV_EACH (const struct hv_build_id, id, build_ids)
        if (id->module && id->hex)
            g_hash_table_insert(identity, g_strconcat("build id ", id->module, nullptr),
                                g_strdup(id->hex));
}

/* Detects an edit that changes the size of the code. The runtime has one info table for each of
 * these types, and a static link puts it after the program's code. ASLR preserves page offsets. */
static void add_runtime_table_offset(GHashTable *identity, const struct hv_info_record *record)
{
    if (record->type == HV_TSO || record->type == HV_STACK || record->type == HV_ARR_WORDS)
        g_hash_table_insert(identity, g_strdup(hv_type_get_name(record->type)),
                            g_strdup_printf("%" PRIu64, record->addr % HV_PAGE_BYTES));
}

/* Detects an edit that leaves an info table at its offset but changes its line, such as an inserted
 * comment. The size of the mapping distinguishes the executable from its libraries. */
static void add_source_line(GHashTable *identity, struct hv_program *program, hv_addr info)
{
    const struct hv_region *region = hv_memory_find_region(program->source->memory, info);
    const struct hv_origin *origin =
        region ? hv_names_find_origin(program->names, info, 0) : nullptr;
    if (origin && origin->file && origin->line)
        g_hash_table_insert(identity,
                            g_strdup_printf("line %" PRIx64 "/%" PRIx64 " %d %s %s",
                                            info - region->start, region->end - region->start,
                                            origin->source, origin->name ?: "", origin->file),
                            g_strdup_printf("%" PRIu32, origin->line));
}

GHashTable *hv_build_identity_create(struct hv_program *program)
{
    GHashTable *identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    add_build_ids(identity, program->source);
    for (size_t i = 0; i < program->infos->len; i++) {
        const struct hv_info *info = program->infos->pdata[i];
        add_runtime_table_offset(identity, &info->record);
        if (info->class == HV_CLASS_THUNK || info->class == HV_CLASS_FUNCTION)
            add_source_line(identity, program, info->record.addr);
    }
    return identity;
}

static gboolean has_other_value(void *key, void *value, void *other_identity)
{
    const char *other_value = g_hash_table_lookup(other_identity, key);
    return other_value && strcmp(value, other_value) != 0;
}

bool hv_build_identities_conflict(GHashTable *left, GHashTable *right)
{
    return left && right && g_hash_table_find(left, has_other_value, right);
}
