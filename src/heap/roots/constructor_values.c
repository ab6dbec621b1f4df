#include "heap/roots/constructor_values.h"

#include "ghc/names/constructor_lookup.h"
#include "heap/closure_search.h"
#include "heap/live_constants.h"
#include "heap/roots/outermost.h"

static bool has_name(const void *name, const struct hv_info *info)
{
    return hv_constructor_matches(info, name);
}

static void add_value(const void *, struct hv_reader *, const struct hv_closure *closure,
                      GArray *values)
{
    g_array_append_vals(values, &closure->addr, 1);
}

static struct hv_error *find_values(const struct hv_heap *heap, const char *name, GArray *values)
{
    HV_AUTO(hv_live) live = nullptr;
    HV_TRY(hv_live_add_constants(heap->live, &live));
    HV_TRY(hv_closure_search_run(&(struct hv_closure_search){nullptr, has_name, add_value, name},
                                 live, heap->worker_count, nullptr, values));
    hv_live_filter_outermost(live, values);
    return nullptr;
}

/* A shared program has two threads, and can have constants that the search cannot yet find. */
static void cache_values(struct hv_live *live, const char *name, GArray *values)
{
    if (live->program->deferred_infos)
        return;
    if (!live->constructor_values)
        live->constructor_values =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    g_hash_table_insert(live->constructor_values, g_strdup(name), g_array_ref(values));
}

struct hv_error *hv_heap_get_constructor_values(const struct hv_heap *heap, const char *name,
                                                GArray **out)
{
    GHashTable *cache = heap->live->constructor_values;
    GArray *cached = cache ? g_hash_table_lookup(cache, name) : nullptr;
    g_autoptr(GArray) values =
        cached ? g_array_ref(cached) : g_array_new(false, false, sizeof(hv_addr));
    if (!cached) {
        HV_TRY(find_values(heap, name, values));
        cache_values(heap->live, name, values);
    }
    *out = g_steal_pointer(&values);
    return nullptr;
}
