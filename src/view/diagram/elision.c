#include "view/diagram/elision.h"

/* Under the default limit, a run of more than LONG_RUN cells shows only its FIRST_CELLS. */
static constexpr uint32_t LONG_RUN = 20;
static constexpr uint32_t FIRST_CELLS = 6;

/* An elision adds three boxes: itself, the last cell, and that cell's tail. */
static constexpr uint32_t ELISION_BOX_COUNT = 3;

/* Returns the next cell if it can be elided, or HV_NO_NODE. */
static uint32_t get_next_in_run(const struct hv_map *map, uint32_t id)
{
    const struct hv_node *cell = hv_map_get_node(map, id);
    if (cell->chain_slot == HV_NO_CHAIN_SLOT)
        return HV_NO_NODE;
    uint32_t next = hv_map_get_slot(map, cell, cell->chain_slot)->node;
    return hv_map_get_node(map, next)->parent != id || hv_node_is_join(hv_map_get_node(map, next))
               ? HV_NO_NODE
               : next;
}

static uint32_t count_kept_cells(const struct hv_map *map, const GArray *run)
{
    uint32_t within_budget_count = 0, expanded_count = 1;
    for (guint i = 0; i < run->len; i++) {
        const struct hv_node *cell = hv_map_get_node(map, g_array_index(run, uint32_t, i));
        within_budget_count += !cell->over_limit;
        expanded_count = cell->extra_depth && !cell->over_limit ? i + 1 : expanded_count;
    }
    uint32_t kept_count = within_budget_count;
    if (within_budget_count < run->len)
        kept_count -= MIN(kept_count, ELISION_BOX_COUNT);
    if (map->has_default_limit && run->len > LONG_RUN)
        kept_count = MIN(kept_count, FIRST_CELLS);
    return MAX(kept_count, expanded_count);
}

static const struct hv_node *get_run_cell(const struct hv_map *map, const GArray *run,
                                          uint32_t index)
{
    return hv_map_get_node(map, g_array_index(run, uint32_t, index));
}

static const char *choose_noun(const struct hv_map *map, const GArray *run, uint32_t kept_count)
{
    bool are_cells = true, are_thunks = true;
    for (uint32_t i = 0; i < kept_count; i++) {
        are_cells &= get_run_cell(map, run, i)->kind == HV_NODE_CONS;
        are_thunks &= get_run_cell(map, run, i)->kind == HV_NODE_THUNK;
    }
    return are_cells ? "cell" : are_thunks ? "thunk" : "closure";
}

static void elide_run(const struct hv_map *map, const GArray *run, GHashTable *elisions)
{
    uint32_t kept_count = count_kept_cells(map, run);
    const struct hv_node *end = get_run_cell(map, run, run->len - 1);
    bool shows_end = end->kind != HV_NODE_COUNTED_ONLY;
    if (run->len < kept_count + shows_end + (end->over_limit ? 1 : 2))
        return;
    struct hv_elision elision = {run->len - kept_count - shows_end,
                                 choose_noun(map, run, kept_count), HV_NO_NODE};
    if (shows_end)
        elision.last = g_array_index(run, uint32_t, run->len - 1);
    else if (end->chain_slot != HV_NO_CHAIN_SLOT)
        elision.last = hv_map_get_slot(map, end, end->chain_slot)->node;
    g_hash_table_insert(elisions, GUINT_TO_POINTER(g_array_index(run, uint32_t, kept_count - 1)),
                        g_memdup2(&elision, sizeof elision));
}

GHashTable *hv_map_find_elisions(const struct hv_map *map)
{
    GHashTable *elisions = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    g_autofree bool *is_in_run = g_new0(bool, map->nodes->len);
    g_autoptr(GArray) run = g_array_new(false, false, sizeof(uint32_t));
    /* An unshared cell has a higher id than its parent, so each run is first reached at its
     * start. */
    for (uint32_t first = 0; first < map->nodes->len; first++) {
        g_array_set_size(run, 0);
        for (uint32_t id = first; id != HV_NO_NODE && !is_in_run[id];
             id = get_next_in_run(map, id)) {
            is_in_run[id] = true;
            g_array_append_val(run, id);
        }
        if (run->len)
            elide_run(map, run, elisions);
    }
    return elisions;
}
