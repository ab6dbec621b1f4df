#include "profile/eventlog/cost_centres.h"

#include "base/limits.h"

struct hv_cost_centres {
    GHashTable *by_id; /* struct hv_cost_centre */
    GStringChunk *strings;
};

struct hv_cost_centres *hv_cost_centres_new(void)
{
    struct hv_cost_centres *table = g_new(struct hv_cost_centres, 1);
    *table = (struct hv_cost_centres){g_hash_table_new_full(nullptr, nullptr, nullptr, g_free),
                                      g_string_chunk_new(4096)};
    return table;
}

void hv_cost_centres_free(struct hv_cost_centres *table)
{
    g_hash_table_unref(table->by_id);
    g_string_chunk_free(table->strings);
    g_free(table);
}

static const struct hv_cost_centre *insert_copy(struct hv_cost_centres *table, uint32_t id,
                                                const char *label, const char *module,
                                                const char *source)
{
    struct hv_cost_centre *centre = g_new(struct hv_cost_centre, 1);
    *centre = (struct hv_cost_centre){g_string_chunk_insert(table->strings, label),
                                      g_string_chunk_insert_const(table->strings, module),
                                      g_string_chunk_insert(table->strings, source)};
    g_hash_table_insert(table->by_id, GUINT_TO_POINTER(id), centre);
    return centre;
}

struct hv_error *hv_cost_centres_define(struct hv_cost_centres *table, struct hv_cursor *payload)
{
    uint32_t id = hv_cursor_read_be32(payload);
    const char *label = hv_event_read_string(payload);
    const char *module = hv_event_read_string(payload);
    const char *source = hv_event_read_string(payload);
    if (payload->overrun || g_hash_table_contains(table->by_id, GUINT_TO_POINTER(id)))
        return nullptr;
    if (g_hash_table_size(table->by_id) >= HV_MAX_COST_CENTRES)
        return hv_error_new(HV_LIMIT,
                            "the eventlog defines more than the limit of %u cost centres; check "
                            "that the file is not damaged",
                            HV_MAX_COST_CENTRES);
    insert_copy(table, id, label, module, source);
    return nullptr;
}

const struct hv_cost_centre *hv_cost_centres_get_frame(struct hv_cost_centres *table,
                                                       const char *stack, size_t index)
{
    struct hv_cursor frame = hv_cursor_make(stack + 1 + index * sizeof(uint32_t), sizeof(uint32_t));
    uint32_t id = hv_cursor_read_be32(&frame);
    const struct hv_cost_centre *centre = g_hash_table_lookup(table->by_id, GUINT_TO_POINTER(id));
    if (centre)
        return centre;
    g_autofree char *label = g_strdup_printf("[cost centre %" PRIu32 "]", id);
    return insert_copy(table, id, label, "", "");
}
