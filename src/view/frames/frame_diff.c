#include "view/frames/frame_diff.h"

#include "model/constructor_layout.h"
#include "view/map/node_index.h"

/** The relation of a node to its matched record. Only MATCH_SAME inherits a name. */
enum match_kind : uint8_t {
    MATCH_NONE,
    MATCH_SAME,        /**< The same closure. */
    MATCH_RESULT,      /**< The value to which that thunk was evaluated. */
    MATCH_REPLACEMENT, /**< Another closure, or an unidentified one, in the same field or root. */
};

struct frame_diff {
    struct hv_view_frame *frame;
    const struct hv_map *map;
    const struct hv_identities *identities;
    enum match_kind *kinds;  /**< By node. */
    bool *is_record_matched; /**< By record. */
    GArray *matched_ids;     /**< uint32_t: nodes, in the order of matching. */
};

static uint32_t mix_hash(uint32_t hash, uint64_t word)
{
    return (uint32_t)(((hash ^ word) * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
}

static uint32_t hash_term(uint32_t hash, const struct hv_map *map, const struct hv_term *term)
{
    if (term->kind == HV_TERM_SCALAR)
        return mix_hash(hash, term->word);
    if (term->kind == HV_TERM_LITERAL)
        return mix_hash(hash, g_str_hash(term->text));
    if (term->kind == HV_TERM_CONSTRUCTOR)
        return mix_hash(hash, term->layout->tag);
    if (term->kind == HV_TERM_ENTRIES && hv_map_get_container(map, term)->is_count_exact)
        return mix_hash(hash, hv_map_get_container(map, term)->entry_count);
    return hash;
}

static void add_buffer(struct hv_fingerprint *fingerprint, const struct hv_map *map,
                       const struct hv_node_buffer *node_buffer)
{
    fingerprint->value_hash = mix_hash(fingerprint->value_hash, node_buffer->buffer.size_bytes);
    fingerprint->contents_size += node_buffer->size;
    for (size_t i = 0; i < node_buffer->size; i++)
        fingerprint->contents_hash = mix_hash(fingerprint->contents_hash,
                                              (uint8_t)map->contents->str[node_buffer->start + i]);
}

/* The entries of a container count as contents, since the view's limits determine their number. */
static void add_terms(struct hv_fingerprint *fingerprint, const struct hv_map *map,
                      const struct hv_term *root)
{
    const struct hv_term *entries_end = root;
    for (const struct hv_term *term = root; term < hv_term_get_end(root); term++) {
        if (term < entries_end) {
            fingerprint->contents_size++;
            fingerprint->contents_hash = hash_term(fingerprint->contents_hash, map, term);
            continue;
        }
        fingerprint->value_hash = hash_term(fingerprint->value_hash, map, term);
        if (term->kind == HV_TERM_BUFFER)
            add_buffer(fingerprint, map, hv_map_get_term_buffer(map, term));
        else if (term->kind == HV_TERM_ENTRIES)
            entries_end = hv_term_get_end(term);
    }
}

/* The result does not depend on how much of the closure the view's limits include. */
static struct hv_fingerprint compute_fingerprint(const struct hv_map *map,
                                                 const struct hv_node *node)
{
    /* A mutable object's info table changes when it is marked dirty. */
    bool has_own_code =
        node->closure.info && (node->closure.info->class == HV_CLASS_CONSTRUCTOR ||
                               hv_node_get_name_prefix(node) != HV_NAME_PREFIX_DATA);
    uint32_t kind_hash = mix_hash(node->kind, has_own_code ? node->closure.info->record.addr : 0);
    struct hv_fingerprint fingerprint = {kind_hash, kind_hash};
    uint32_t *value_hash = &fingerprint.value_hash;
    if (node->kind == HV_NODE_MUTABLE) /* Its waiting threads have slots. */
        *value_hash = mix_hash(mix_hash(*value_hash, node->slot_count), node->empty);
    for (uint32_t i = 0; i < node->word_count; i++) {
        uint64_t word = hv_map_get_word(map, node, i);
        if (node->kind == HV_NODE_SCALAR)
            *value_hash =
                mix_hash(*value_hash, word << (64 - 8 * hv_builtin_get_size_bytes(node->builtin)));
        else if (!hv_map_word_is_address(map, word))
            *value_hash = mix_hash(*value_hash, word);
    }
    if (node->kind == HV_NODE_BUFFER || node->kind == HV_NODE_BIG_NUMBER)
        add_buffer(&fingerprint, map, hv_map_get_buffer(map, node));
    if (node->term)
        add_terms(&fingerprint, map, hv_map_get_term(map, node));
    return fingerprint;
}

static bool differ_in_value(const struct hv_fingerprint *a, const struct hv_fingerprint *b)
{
    return a->value_hash != b->value_hash ||
           (a->contents_size == b->contents_size && a->contents_hash != b->contents_hash);
}

/* Matching. */

static const struct hv_closure_record *get_record(const struct frame_diff *diff, uint32_t index)
{
    return hv_identities_get_record(diff->identities, index);
}

static const struct hv_closure_record *get_matched_record(const struct frame_diff *diff,
                                                          uint32_t id)
{
    return get_record(diff, diff->frame->attributes[id].record);
}

static bool has_same_kind(const struct frame_diff *diff, uint32_t id, uint32_t index)
{
    return diff->frame->attributes[id].fingerprint.kind_hash ==
           get_record(diff, index)->fingerprint.kind_hash;
}

static bool can_match(const struct frame_diff *diff, uint32_t id, uint32_t index)
{
    return id != HV_NO_NODE && index != HV_NO_RECORD && !diff->kinds[id] &&
           !diff->is_record_matched[index];
}

static void add_match(struct frame_diff *diff, uint32_t id, uint32_t index, enum match_kind kind)
{
    diff->kinds[id] = kind;
    diff->frame->attributes[id].record = index;
    diff->is_record_matched[index] = true;
    g_array_append_val(diff->matched_ids, id);
}

static uint32_t find_node(struct hv_node_index *ids, hv_addr addr)
{
    return addr ? hv_node_index_find(ids, addr) : HV_NO_NODE;
}

static void match_located_closures(struct frame_diff *diff, struct hv_node_index *ids)
{
    for (uint32_t index = 0; index < diff->identities->records->len; index++) {
        uint32_t id = find_node(ids, get_record(diff, index)->current_addr);
        if (can_match(diff, id, index) && has_same_kind(diff, id, index))
            add_match(diff, id, index, MATCH_SAME);
    }
}

/* A thunk that is running, was interrupted or threw is another kind of closure, but still a thunk.
 */
static void match_updated_thunks(struct frame_diff *diff, struct hv_node_index *ids)
{
    for (uint32_t index = 0; index < diff->identities->records->len; index++) {
        const struct hv_closure_record *record = get_record(diff, index);
        if (record->name_prefix != HV_NAME_PREFIX_THUNK)
            continue;
        uint32_t id = find_node(ids, record->current_addr);
        if (id == HV_NO_NODE)
            id = find_node(ids, record->result_addr);
        if (can_match(diff, id, index))
            add_match(diff, id, index,
                      hv_node_get_name_prefix(hv_map_get_node(diff->map, id)) ==
                              HV_NAME_PREFIX_THUNK
                          ? MATCH_SAME
                          : MATCH_RESULT);
    }
}

/* The slots of a container can come from a mutable array or variable. */
static bool has_immutable_slots(const struct hv_map *map, const struct hv_node *node)
{
    const struct hv_term *root = hv_map_get_term(map, node);
    for (uint32_t i = 0; root && i < root->size; i++)
        if (root[i].kind == HV_TERM_ENTRIES && hv_map_get_container(map, &root[i])->is_mutable)
            return false;
    return node->closure.info->class == HV_CLASS_CONSTRUCTOR;
}

/* Matches the targets of corresponding slots, from every match so far downwards. For MATCH_SAME it
 * goes only through constructors, since their fields never change. */
static void match_fields(struct frame_diff *diff, enum match_kind kind)
{
    for (guint next = 0; next < diff->matched_ids->len; next++) {
        uint32_t id = g_array_index(diff->matched_ids, uint32_t, next);
        const struct hv_node *node = hv_map_get_node(diff->map, id);
        if (!node->slot_count || !has_same_kind(diff, id, diff->frame->attributes[id].record) ||
            (kind == MATCH_SAME && !has_immutable_slots(diff->map, node)))
            continue;
        for (uint32_t i = 0; i < node->slot_count; i++) {
            uint32_t target = hv_view_frame_get_target(diff->frame, node, i);
            uint32_t index =
                hv_identities_get_target(diff->identities, get_matched_record(diff, id), i);
            if (!can_match(diff, target, index))
                continue;
            const struct hv_node *field = hv_map_get_node(diff->map, target);
            bool has_box = !field->anonymous || field->kind == HV_NODE_THREAD;
            if (has_box && (kind != MATCH_SAME || has_same_kind(diff, target, index)))
                add_match(diff, target, index, kind);
        }
    }
}

static void match_roots(struct frame_diff *diff)
{
    HV_EACH (const struct hv_map_root, root, diff->map->roots) {
        uint32_t index =
            GPOINTER_TO_UINT(g_hash_table_lookup(diff->identities->roots, root->name)) - 1;
        if (can_match(diff, root->node, index))
            add_match(diff, root->node, index, MATCH_REPLACEMENT);
    }
}

static void match_nodes(struct frame_diff *diff, bool has_same_roots)
{
    HV_AUTO(hv_node_index) ids = hv_node_index_new();
    for (uint32_t id = 0; id < diff->map->nodes->len; id++)
        if (!hv_map_get_node(diff->map, id)->anonymous)
            hv_node_index_add(ids, hv_map_get_node(diff->map, id)->closure.addr, id);
    match_located_closures(diff, ids);
    match_fields(diff, MATCH_SAME);
    match_updated_thunks(diff, ids);
    if (has_same_roots) {
        match_roots(diff);
        match_fields(diff, MATCH_REPLACEMENT);
    }
}

static void inherit_serials_and_names(const struct frame_diff *diff)
{
    struct hv_view_frame *frame = diff->frame;
    frame->serial_count = diff->identities->serial_count;
    memcpy(frame->formatter->counts, diff->identities->name_counts,
           sizeof frame->formatter->counts);
    for (uint32_t id = 0; id < diff->map->nodes->len; id++) {
        frame->attributes[id].serial =
            diff->kinds[id] ? get_matched_record(diff, id)->serial : ++frame->serial_count;
        if (diff->kinds[id] == MATCH_SAME) {
            frame->formatter->numbers[id] = get_matched_record(diff, id)->number;
            frame->formatter->buffer_numbers[id] = get_matched_record(diff, id)->buffer_number;
        }
    }
}

/* Changes. */

/* Whether the node is known to be a different closure from the one that it replaces. */
static bool is_proven_replacement(const struct frame_diff *diff, uint32_t id)
{
    return diff->kinds[id] == MATCH_REPLACEMENT && get_matched_record(diff, id)->current_addr;
}

static bool has_slot_changed(const struct frame_diff *diff, uint32_t id, uint32_t slot_index)
{
    uint32_t target =
        hv_view_frame_get_target(diff->frame, hv_map_get_node(diff->map, id), slot_index);
    uint32_t index =
        hv_identities_get_target(diff->identities, get_matched_record(diff, id), slot_index);
    if (target == HV_NO_NODE || index == HV_NO_RECORD)
        return false;
    const struct hv_node_attributes *attributes = &diff->frame->attributes[target];
    const struct hv_closure_record *record = get_record(diff, index);
    if (hv_map_get_node(diff->map, target)->anonymous || record->anonymous)
        return differ_in_value(&attributes->fingerprint, &record->fingerprint);
    return attributes->serial != record->serial ||
           (diff->kinds[id] == MATCH_SAME && is_proven_replacement(diff, target));
}

static bool has_matched_node_changed(const struct frame_diff *diff, uint32_t id)
{
    const struct hv_node *node = hv_map_get_node(diff->map, id);
    const struct hv_closure_record *record = get_matched_record(diff, id);
    if (record->hidden_frame_count)
        return false;
    if (differ_in_value(&diff->frame->attributes[id].fingerprint, &record->fingerprint) ||
        (record->number && is_proven_replacement(diff, id)))
        return true;
    for (uint32_t i = 0; i < node->slot_count; i++)
        if (has_slot_changed(diff, id, i))
            return true;
    return false;
}

static bool was_slot_hidden(const struct frame_diff *diff, uint32_t id, uint32_t slot_index)
{
    return diff->kinds[id] && has_same_kind(diff, id, diff->frame->attributes[id].record) &&
           hv_identities_get_target(diff->identities, get_matched_record(diff, id), slot_index) ==
               HV_NO_RECORD;
}

/* These options determine the nodes, slots and fingerprint that a closure has. */
static bool is_comparable(const struct frame_diff *diff)
{
    return diff->identities->is_logical == diff->map->options.logical &&
           diff->identities->is_raw == diff->map->options.raw;
}

/* An unmatched node is changed if a change made it reachable, but not if the previous frame only
 * truncated it. A parent's id is lower than its children's. */
static void find_changes(const struct frame_diff *diff, bool has_same_roots)
{
    struct hv_node_attributes *attributes = diff->frame->attributes;
    for (uint32_t id = 0; id < diff->map->nodes->len; id++) {
        const struct hv_node *node = hv_map_get_node(diff->map, id);
        if (!is_comparable(diff))
            attributes[id].changed |= diff->kinds[id] == MATCH_RESULT;
        else if (diff->kinds[id])
            attributes[id].changed = has_matched_node_changed(diff, id);
        else if (node->root)
            attributes[id].changed = has_same_roots && !node->anonymous;
        for (uint32_t i = 0; attributes[id].changed && i < node->slot_count; i++) {
            uint32_t target = hv_map_get_slot(diff->map, node, i)->node;
            if (target != HV_NO_NODE && !diff->kinds[target] &&
                hv_map_get_node(diff->map, target)->parent == id && !was_slot_hidden(diff, id, i))
                attributes[target].changed = !hv_map_get_node(diff->map, target)->anonymous;
        }
    }
}

void hv_frame_diff(struct hv_view_frame *frame, const struct hv_identities *identities,
                   bool has_same_roots)
{
    const struct hv_map *map = frame->map;
    for (uint32_t id = 0; id < map->nodes->len; id++)
        frame->attributes[id].fingerprint = compute_fingerprint(map, hv_map_get_node(map, id));

    g_autofree enum match_kind *kinds = g_new0(enum match_kind, map->nodes->len);
    g_autofree bool *is_record_matched = g_new0(bool, identities->records->len);
    g_autoptr(GArray) matched_ids = g_array_new(false, false, sizeof(uint32_t));
    struct frame_diff diff = {frame, map, identities, kinds, is_record_matched, matched_ids};
    match_nodes(&diff, has_same_roots);
    inherit_serials_and_names(&diff);
    find_changes(&diff, has_same_roots);
}
