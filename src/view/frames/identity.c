#include "view/frames/identity.h"

#include "base/limits.h"
#include "target/process/process.h"
#include "view/frames/frame.h"

struct hv_identities *hv_identities_new()
{
    struct hv_identities *identities = g_new0(struct hv_identities, 1);
    identities->records = g_array_new(false, false, sizeof(struct hv_closure_record));
    identities->targets = g_array_new(false, false, sizeof(uint32_t));
    identities->roots = g_hash_table_new(g_str_hash, g_str_equal);
    identities->released_pins = g_array_new(false, false, sizeof(uint64_t));
    return identities;
}

void hv_identities_free(struct hv_identities *identities)
{
    if (!identities)
        return;
    g_array_unref(identities->records);
    g_array_unref(identities->targets);
    g_hash_table_unref(identities->roots);
    g_array_unref(identities->released_pins);
    g_free(identities);
}

static void clear_records(struct hv_identities *identities)
{
    HV_EACH (const struct hv_closure_record, record, identities->records)
        if (record->pin)
            g_array_append_vals(identities->released_pins, &record->pin, 1);
    g_array_set_size(identities->records, 0);
    g_array_set_size(identities->targets, 0);
    g_hash_table_remove_all(identities->roots);
}

void hv_identities_reset(struct hv_identities *identities)
{
    clear_records(identities);
    memset(identities->name_counts, 0, sizeof identities->name_counts);
}

/* Locating closures. */

/* A process keeps its addresses when it is reopened. A file can have been replaced. */
static uint64_t get_address_space(const struct hv_source *source)
{
    return hv_source_has_capability(source, HV_CAP_LIVE_TARGET) ? (uint64_t)source->process->pid
                                                                : (uintptr_t)source;
}

/* A CAF that a collection did not reach keeps a dangling pointer, so it cannot be followed. */
static bool is_address_valid(const struct hv_identities *identities,
                             const struct hv_closure_record *record,
                             const struct hv_program *program)
{
    return identities->address_space == get_address_space(program->source) &&
           (identities->collection_count == program->capture->epoch ||
            (record->is_static && record->name_prefix != HV_NAME_PREFIX_THUNK));
}

void hv_identities_locate(void *data, struct hv_reader *reader, const GArray *,
                          const struct hv_map *)
{
    struct hv_identities *identities = data;
    const struct hv_program *program = reader->program;
    g_autoptr(GHashTable) pinned_addresses = nullptr;
    HV_EACH (struct hv_closure_record, record, identities->records) {
        if (record->pin && !pinned_addresses)
            pinned_addresses = hv_capture_index_stable_pointers(program->capture);
        if (record->pin)
            record->current_addr = GPOINTER_TO_SIZE(
                g_hash_table_lookup(pinned_addresses, GSIZE_TO_POINTER(record->pin)));
        else
            record->current_addr = is_address_valid(identities, record, program) ? record->addr : 0;

        struct hv_closure result;
        bool has_result = record->name_prefix == HV_NAME_PREFIX_THUNK && record->current_addr &&
                          !hv_closure_load_value(reader, record->current_addr, &result);
        record->result_addr = has_result ? result.addr : 0;
        record->is_evaluated = has_result && (result.info->class == HV_CLASS_CONSTRUCTOR ||
                                              result.info->class == HV_CLASS_FUNCTION);
    }
}

/* Storing a frame. */

static bool has_identity(const struct hv_node *node)
{
    return !node->anonymous && node->kind != HV_NODE_COUNTED_ONLY;
}

/* A pin keeps its closure alive, so weakly reachable closures and runtime objects get none. The
 * cells of a string are located from its first cell. */
static bool needs_pin(const struct hv_map *map, const struct hv_node *node, bool is_weakly_reached)
{
    if (hv_node_get_name_prefix(node) == HV_NAME_PREFIX_THUNK)
        return true;
    bool is_inside_string = node->parent != HV_NO_NODE &&
                            hv_map_get_node(map, node->parent)->string && !hv_node_is_join(node);
    return has_identity(node) && node->kind != HV_NODE_RUNTIME && !is_weakly_reached &&
           !is_inside_string;
}

/* By node: whether the path by which it was first reached contains a weak pointer. */
static bool *find_weakly_reached(const struct hv_map *map)
{
    bool *is_weakly_reached = g_new0(bool, map->nodes->len);
    for (uint32_t id = 0; id < map->nodes->len; id++) {
        uint32_t parent = hv_map_get_node(map, id)->parent;
        is_weakly_reached[id] =
            parent != HV_NO_NODE &&
            (is_weakly_reached[parent] ||
             hv_map_get_node(map, parent)->closure.info->record.type == HV_WEAK);
    }
    return is_weakly_reached;
}

/* A node that is the closure of a record takes ownership of that record's pin. */
static uint64_t transfer_pin(struct hv_identities *identities, const struct hv_view_frame *frame,
                             uint32_t id)
{
    uint32_t index = frame->attributes[id].record;
    if (index == HV_NO_RECORD)
        return 0;
    struct hv_closure_record *record = hv_identities_get_record(identities, index);
    uint64_t pin =
        record->current_addr == hv_map_get_node(frame->map, id)->closure.addr ? record->pin : 0;
    if (pin)
        record->pin = 0;
    return pin;
}

static void add_node_records(struct hv_identities *identities, const struct hv_view_frame *frame,
                             GArray *records)
{
    const struct hv_map *map = frame->map;
    g_autofree bool *is_weakly_reached = find_weakly_reached(map);
    uint32_t target_count = 0;
    for (uint32_t id = 0; id < map->nodes->len; id++) {
        const struct hv_node *node = hv_map_get_node(map, id);
        struct hv_closure_record record = {
            .addr = has_identity(node) ? node->closure.addr : 0,
            .fingerprint = frame->attributes[id].fingerprint,
            .serial = frame->attributes[id].serial,
            .number = frame->formatter->numbers[id],
            .buffer_number = frame->formatter->buffer_numbers[id],
            .first_target = target_count,
            .target_count = node->slot_count,
            .name_prefix = hv_node_get_name_prefix(node),
            .anonymous = node->anonymous,
            .is_static = !hv_map_is_in_heap(map, node->closure.addr),
            .needs_pin = needs_pin(map, node, is_weakly_reached[id]),
        };
        record.pin = record.needs_pin ? transfer_pin(identities, frame, id) : 0;
        target_count += node->slot_count;
        g_array_append_val(records, record);
    }
}

static bool hides_closures(const struct hv_map *map)
{
    HV_EACH (const struct hv_node, node, map->nodes)
        if (node->collapsed)
            return true;
    return map->truncations & (HV_CUT_NODES | HV_CUT_DEPTH);
}

/* A named closure that is absent from a frame keeps its name if it reappears. A pin retains its
 * closure, so it is released as soon as a complete frame proves that no root reaches it. */
static void add_hidden_records(struct hv_identities *identities, const struct hv_view_frame *frame,
                               GArray *records)
{
    g_autofree bool *is_matched = g_new0(bool, identities->records->len);
    for (uint32_t id = 0; id < frame->map->nodes->len; id++)
        if (frame->attributes[id].record != HV_NO_RECORD)
            is_matched[frame->attributes[id].record] = true;

    bool is_complete = !hides_closures(frame->map);
    for (uint32_t index = 0; index < identities->records->len; index++) {
        struct hv_closure_record *record = hv_identities_get_record(identities, index);
        if (is_matched[index] || !(record->number || record->buffer_number) ||
            !record->current_addr || record->is_evaluated || (record->pin && is_complete) ||
            record->hidden_frame_count == HV_MAX_HISTORY_FRAMES)
            continue;
        struct hv_closure_record hidden = *record;
        hidden.addr = record->current_addr;
        hidden.target_count = 0;
        hidden.hidden_frame_count++;
        g_array_append_val(records, hidden);
        record->pin = 0;
    }
}

void hv_identities_store(struct hv_identities *identities, const struct hv_view_frame *frame)
{
    const struct hv_map *map = frame->map;
    GArray *records =
        g_array_sized_new(false, false, sizeof(struct hv_closure_record), map->nodes->len);
    add_node_records(identities, frame, records);
    add_hidden_records(identities, frame, records);
    clear_records(identities);
    g_array_unref(identities->records);
    identities->records = records;

    HV_EACH (const struct hv_node, node, map->nodes)
        for (uint32_t index = 0; index < node->slot_count; index++) {
            uint32_t id = hv_view_frame_get_target(frame, node, index);
            uint32_t target = id == HV_NO_NODE ? HV_NO_RECORD : id;
            g_array_append_val(identities->targets, target);
        }
    HV_EACH (const struct hv_map_root, root, map->roots)
        g_hash_table_insert(identities->roots, (void *)root->name,
                            GUINT_TO_POINTER(root->node + 1));
    memcpy(identities->name_counts, frame->formatter->counts, sizeof identities->name_counts);
    identities->serial_count = frame->serial_count;
    identities->is_logical = map->options.logical;
    identities->is_raw = map->options.raw;
    identities->address_space = get_address_space(map->program->source);
    identities->collection_count = map->program->capture->epoch;
}
