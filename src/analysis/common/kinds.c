#include "analysis/common/kinds.h"

const struct hv_origin *hv_closure_find_origin(struct hv_program *program,
                                               const struct hv_closure *closure)
{
    const struct hv_origin *origin = hv_names_find_origin(
        program->names, closure->info->record.addr, hv_closure_get_cost_centres(program, closure));
    /* DWARF and symbols locate a constructor's info table, not the allocation of the value. */
    return origin && (hv_info_is_code(closure->info) || origin->source == HV_ORIGIN_IPE ||
                      origin->source == HV_ORIGIN_COST_CENTRE)
               ? origin
               : nullptr;
}

/* The _CLEAN and _DIRTY suffixes are only the collector's write barrier state. */
static char *format_type_key(enum hv_type type)
{
    char *key = g_strdup(hv_type_get_name(type));
    if (g_str_has_suffix(key, "_CLEAN") || g_str_has_suffix(key, "_DIRTY"))
        *strrchr(key, '_') = '\0';
    return key;
}

char *hv_info_format_key(const struct hv_info *info, const struct hv_origin *origin,
                         bool by_info_table)
{
    if (info->class == HV_CLASS_CONSTRUCTOR && info->key)
        return g_strdup(info->key);
    bool has_name = origin && hv_info_is_code(info) &&
                    (hv_info_is_compiled(info) || origin->source == HV_ORIGIN_COST_CENTRE);
    g_autofree char *name = has_name ? hv_origin_format(origin) : nullptr;
    g_autofree char *key =
        name ? g_strconcat(info->class == HV_CLASS_THUNK ? "thunk " : "function ", name, nullptr)
             : format_type_key(info->record.type);
    if (by_info_table && hv_info_is_compiled(info) &&
        (!name || origin->source == HV_ORIGIN_NEAR_SYMBOL))
        return g_strdup_printf("%s info:0x%" PRIx64, key, info->record.addr);
    return g_steal_pointer(&key);
}

char *hv_closure_format_key(struct hv_program *program, const struct hv_closure *closure)
{
    const struct hv_info *info = closure->info;
    bool is_caf = info->record.type == HV_IND_STATIC || info->record.type == HV_THUNK_STATIC;
    if (is_caf || info->record.type == HV_FUN_STATIC) {
        g_autofree char *name =
            hv_origin_format(hv_names_find_static(program->names, closure->addr));
        if (name)
            return g_strconcat(is_caf ? "CAF " : "function ", name, nullptr);
    }
    return hv_info_format_key(
        info, hv_info_is_code(info) ? hv_closure_find_origin(program, closure) : nullptr, false);
}

char *hv_frame_format_name(struct hv_program *program, const struct hv_info *frame)
{
    enum hv_type type = frame->record.type;
    if (type != HV_RET_SMALL && type != HV_RET_BIG)
        return g_strdup(hv_type_get_name(type));
    char *name = hv_origin_format(hv_names_find_origin(program->names, frame->record.addr, 0));
    return name ? name
                : g_strdup_printf("%s info:0x%" PRIx64, hv_type_get_name(type), frame->record.addr);
}

struct site {
    struct hv_kind kind;
    hv_addr cost_centres, example;
};

/* By key, with the representative site of each kind first. */
static int compare_sites(const void *left, const void *right)
{
    const struct site *a = left, *b = right;
    if (a->kind.key != b->kind.key)
        return strcmp(a->kind.key, b->kind.key);
    return a->kind.heap.max != b->kind.heap.max ? HV_COMPARE(b->kind.heap.max, a->kind.heap.max)
                                                : HV_COMPARE(a->example, b->example);
}

static GArray *create_named_sites(struct hv_kinds *kinds, const GArray *entries, bool by_info_table)
{
    struct hv_program *program = kinds->program;
    GArray *sites = g_array_sized_new(false, false, sizeof(struct site), entries->len);
    HV_EACH (struct hv_counter_entry, entry, entries) {
        const struct hv_info *info = hv_site_get_info(program, entry);
        const struct hv_origin *origin =
            hv_info_is_code(info)
                ? hv_names_find_origin(program->names, info->record.addr, entry->second)
                : nullptr;
        g_autofree char *key = hv_info_format_key(info, origin, by_info_table);
        struct site site = {
            .kind = {g_string_chunk_insert_const(kinds->strings, key), info, origin,
                     hv_site_is_static(entry) ? (struct hv_counter){} : entry->counter},
            .cost_centres = entry->second,
            .example = entry->counter.example,
        };
        g_array_append_val(sites, site);
    }
    g_array_sort(sites, compare_sites);
    return sites;
}

static void assign_kinds(struct hv_kinds *kinds, const GArray *sites)
{
    bool is_profiled = kinds->program->layout.header_words > 1;
    kinds->kinds = g_new(struct hv_kind, sites->len);
    HV_EACH (struct site, site, sites) {
        if (kinds->count && kinds->kinds[kinds->count - 1].key == site->kind.key)
            hv_counter_merge(&kinds->kinds[kinds->count - 1].heap, site->kind.heap);
        else
            kinds->kinds[kinds->count++] = site->kind;
        const struct hv_info *info = site->kind.info;
        if (is_profiled && hv_info_is_code(info))
            *hv_counter_table_get(kinds->by_site, info->index, site->cost_centres) =
                (struct hv_counter){.count = 1, .example = kinds->count - 1};
        else
            kinds->by_info[info->index] = kinds->count - 1;
    }
}

struct hv_kinds *hv_kinds_new(const struct hv_live *live, bool by_info_table)
{
    struct hv_program *program = live->program;
    uint32_t info_count = program->infos->len;
    struct hv_kinds *kinds = g_new(struct hv_kinds, 1);
    *kinds = (struct hv_kinds){
        .program = program,
        .by_info = g_new(uint32_t, info_count),
        .info_count = info_count,
        .by_site = hv_counter_table_new(1, 0),
        .strings = g_string_chunk_new(4096),
    };
    for (uint32_t i = 0; i < info_count; i++)
        kinds->by_info[i] = HV_NO_KIND;
    g_autoptr(GArray) sites = create_named_sites(kinds, live->sites, by_info_table);
    assign_kinds(kinds, sites);
    return kinds;
}

void hv_kinds_free(struct hv_kinds *kinds)
{
    if (!kinds)
        return;
    g_free(kinds->kinds);
    g_free(kinds->by_info);
    hv_counter_table_free(kinds->by_site, 1);
    g_string_chunk_free(kinds->strings);
    g_free(kinds);
}

uint32_t hv_kinds_lookup_site(const struct hv_kinds *kinds, uint32_t info_index,
                              hv_addr cost_centres)
{
    const struct hv_counter *site =
        &hv_counter_table_probe(kinds->by_site, info_index, cost_centres)->counter;
    return site->count ? (uint32_t)site->example : HV_NO_KIND;
}
