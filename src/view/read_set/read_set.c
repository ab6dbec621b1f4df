#include "view/read_set/read_set.h"

#include "base/limits.h"
#include "ghc/names/names.h"
#include "view/read_set/tracer.h"
#include "view/read_set/walk.h"
#include "view/text/node_format.h"

struct hv_read_set *hv_read_set_new(void)
{
    struct hv_read_set *read_set = g_new0(struct hv_read_set, 1);
    read_set->roots = g_array_new(false, false, sizeof(struct hv_root));
    read_set->words = hv_word_set_new();
    read_set->bytes = hv_extents_new();
    read_set->contents = hv_extents_new();
    read_set->zero_filled = hv_extents_new();
    read_set->addresses = g_array_new(false, false, sizeof(hv_addr));
    read_set->closures = g_array_new(false, false, sizeof(struct hv_closure));
    read_set->name_sources = g_array_new(false, false, sizeof(struct hv_closure));
    read_set->infos = g_ptr_array_new();
    read_set->origins = g_array_new(false, false, sizeof(struct hv_origin_use));
    return read_set;
}

void hv_read_set_free(struct hv_read_set *read_set)
{
    if (!read_set)
        return;
    g_array_unref(read_set->roots);
    hv_word_set_free(read_set->words);
    g_array_unref(read_set->bytes);
    g_array_unref(read_set->contents);
    g_array_unref(read_set->zero_filled);
    g_array_unref(read_set->addresses);
    g_array_unref(read_set->closures);
    g_array_unref(read_set->name_sources);
    g_ptr_array_unref(read_set->infos);
    g_array_unref(read_set->origins);
    g_clear_pointer(&read_set->bindings, g_hash_table_unref);
    g_free(read_set);
}

static void append_array(GArray *array, const GArray *other)
{
    g_array_append_vals(array, other->data, other->len);
}

static void unite_infos(GPtrArray *infos, const GPtrArray *other)
{
    g_autoptr(GHashTable) known = g_hash_table_new(nullptr, nullptr);
    for (unsigned i = 0; i < infos->len; i++)
        g_hash_table_add(known, infos->pdata[i]);
    for (unsigned i = 0; i < other->len; i++)
        if (!g_hash_table_contains(known, other->pdata[i]))
            g_ptr_array_add(infos, other->pdata[i]);
}

void hv_read_set_absorb(struct hv_read_set *read_set, struct hv_read_set *other)
{
    hv_word_set_add_all(read_set->words, other->words);
    hv_extents_unite(read_set->bytes, other->bytes);
    hv_extents_unite(read_set->contents, other->contents);
    append_array(read_set->zero_filled, other->zero_filled);
    append_array(read_set->addresses, other->addresses);
    append_array(read_set->closures, other->closures);
    append_array(read_set->name_sources, other->name_sources);
    unite_infos(read_set->infos, other->infos);
    read_set->at_limit |= other->at_limit;
    hv_read_set_free(other);
}

static int compare_infos(const void *left, const void *right)
{
    const struct hv_info *const *a = left, *const *b = right;
    return HV_COMPARE((*a)->record.addr, (*b)->record.addr);
}

static void trace_map(void *data, struct hv_reader *reader, const GArray *roots,
                      const struct hv_map *map)
{
    struct hv_read_set **read_set = data;
    hv_read_set_free(*read_set);
    HV_AUTO(hv_tracer) tracer = hv_tracer_new(reader, roots);
    hv_tracer_add_map(tracer, map);
    *read_set = hv_tracer_finish(tracer);
}

static void add_binding_origin(void *addr, void *origin, void *data)
{
    struct hv_read_set *read_set = data;
    struct hv_origin_use use = {GPOINTER_TO_SIZE(addr), .origin = origin};
    g_array_append_val(read_set->origins, use);
}

static void add_static_origin(struct hv_read_set *read_set, struct hv_program *program,
                              hv_addr addr)
{
    const struct hv_origin *origin = hv_memory_is_in_heap(program->source->memory, addr)
                                         ? nullptr
                                         : hv_names_find_static(program->names, addr);
    if (origin)
        add_binding_origin(GSIZE_TO_POINTER(addr), (void *)origin, read_set);
}

/* A closure is shown with its own name if it has one, and otherwise with that of its code. */
static void add_origins(struct hv_read_set *read_set, struct hv_program *program)
{
    HV_EACH (const struct hv_closure, closure, read_set->name_sources) {
        guint origin_count = read_set->origins->len;
        add_static_origin(read_set, program, closure->addr);
        struct hv_origin_use use = {.info = closure->info->record.addr,
                                    .cost_centres = hv_closure_get_cost_centres(program, closure)};
        if (read_set->origins->len == origin_count && closure->info->class != HV_CLASS_CONSTRUCTOR)
            g_array_append_val(read_set->origins, use);
    }
}

static struct hv_error *trace_view(struct hv_heap *heap, const struct hv_view_options *options,
                                   struct hv_read_set **out)
{
    HV_AUTO(hv_read_set) read_set = nullptr;
    HV_AUTO(hv_map) map = nullptr;
    HV_TRY(hv_map_inspect(heap, options, nullptr, trace_map, &read_set, &map));
    g_hash_table_foreach(map->bindings, add_binding_origin, read_set);
    HV_EACH (const struct hv_operand, operand, map->operands)
        add_static_origin(read_set, map->program, operand->addr);
    HV_EACH (struct hv_node, node, map->nodes) {
        const struct hv_closure *name_source = hv_node_get_name_source(map, node);
        if (name_source && name_source->info->record.type != HV_BCO)
            g_array_append_vals(read_set->name_sources, name_source, 1);
    }
    read_set->at_limit = map->truncations & HV_CUT_NODES && map->options.max_nodes == HV_MAX_NODES;
    read_set->bindings = g_steal_pointer(&map->bindings);
    *out = g_steal_pointer(&read_set);
    return nullptr;
}

static bool shows_all_closures(const struct hv_heap *heap, const struct hv_view_options *options)
{
    return options->max_nodes >= HV_MAX_NODES && !options->depth && !options->logical &&
           options->roots && *options->roots &&
           hv_source_has_capability(heap->program->source, HV_CAP_FULL_HEAP);
}

struct hv_error *hv_read_set_compute(struct hv_heap *heap, const struct hv_view_options *options,
                                     struct hv_read_set **out)
{
    struct hv_read_set *read_set = nullptr;
    if (shows_all_closures(heap, options))
        HV_TRY(hv_read_set_walk(heap, options, &read_set));
    if (!read_set)
        HV_TRY(trace_view(heap, options, &read_set));
    g_ptr_array_sort(read_set->infos, compare_infos);
    add_origins(read_set, heap->program);
    *out = read_set;
    return nullptr;
}
