#include "view/read_set/tracer.h"

#include "ghc/closure/bytecode.h"
#include "ghc/closure/initialized_ranges.h"
#include "ghc/closure/stack.h"
#include "ghc/names/ghci_linker.h"
#include "ghc/types/layouts.h"
#include "model/constructor_layout.h"
#include "view/text/node_format.h"

static void add_extent(GArray *extents, hv_addr start, uint64_t size_bytes)
{
    hv_extents_add(extents, start, start + size_bytes);
}

static void keep_words(struct hv_tracer *tracer, hv_addr addr, uint64_t first, uint64_t count)
{
    hv_word_set_add_range(tracer->read_set->words, addr + 8 * first, count);
}

static void keep_field(struct hv_tracer *tracer, const struct hv_closure *closure, unsigned offset,
                       unsigned size_bytes)
{
    add_extent(tracer->read_set->bytes, closure->addr + offset, size_bytes);
}

enum info_state : uint8_t { INFO_UNSEEN, INFO_HAS_NO_PADDING, INFO_MAY_HAVE_PADDING };

static enum info_state keep_info(struct hv_tracer *tracer, const struct hv_info *info)
{
    if (info->index >= tracer->info_states->len)
        g_array_set_size(tracer->info_states, info->index + 1);
    enum info_state *state = &g_array_index(tracer->info_states, enum info_state, info->index);
    if (*state == INFO_UNSEEN) {
        g_ptr_array_add(tracer->read_set->infos, (void *)info);
        enum hv_builtin builtin = hv_builtin_classify(info);
        bool may_have_padding = hv_info_get_layout(info) || hv_builtin_is_slice(builtin)
                                    ? hv_info_has_padding(info, builtin)
                                    : info->record.nptrs || !info->size_words;
        *state = may_have_padding ? INFO_MAY_HAVE_PADDING : INFO_HAS_NO_PADDING;
    }
    return *state;
}

void hv_tracer_add_reference(struct hv_tracer *tracer, uint64_t pointer)
{
    hv_addr addr = hv_untag(pointer);
    if (hv_tracer_is_mapped(tracer, addr) && hv_word_set_add(tracer->referenced, addr))
        g_array_append_val(tracer->pending, addr);
}

/* Keeps what decoding needs: the closure's header, and the words that determine its size. */
static void keep_header(struct hv_tracer *tracer, const struct hv_closure *closure)
{
    const struct hv_layout *layout = &tracer->reader->program->layout;
    const struct hv_info *info = closure->info;
    keep_info(tracer, info);
    keep_words(tracer, closure->addr, 0, layout->header_words);
    if (closure->addr % HV_PAGE_BYTES + 8 * closure->size_words > HV_PAGE_BYTES)
        add_extent(tracer->read_set->zero_filled, closure->addr, 8 * closure->size_words);
    if (info->record.type == HV_TSO)
        keep_field(tracer, closure, layout->tso.id, layout->tso.id_bytes);
    else if (info->class == HV_CLASS_BYTES)
        keep_words(tracer, closure->addr, info->payload_offset, 1);
    else if (info->class == HV_CLASS_ARRAY)
        keep_words(tracer, closure->addr, 0, hv_closure_get_body(closure).words - closure->words);
}

static void keep_payload_words(struct hv_tracer *tracer, const struct hv_closure *closure)
{
    uint64_t first = closure->info->payload_offset;
    keep_words(tracer, closure->addr, first, closure->size_words - MIN(first, closure->size_words));
}

static void keep_payload(struct hv_tracer *tracer, const struct hv_closure *closure)
{
    keep_payload_words(tracer, closure);
    if (keep_info(tracer, closure->info) == INFO_MAY_HAVE_PADDING)
        g_array_append_vals(tracer->read_set->closures, closure, 1);
}

/* The pointer array contains only addresses. keep_decompilation() keeps the literals. */
static void keep_bytecode(struct hv_tracer *tracer, const struct hv_closure *bco)
{
    struct hv_bytecode code;
    keep_payload(tracer, bco);
    if (!hv_bytecode_decode(tracer->reader, bco, &code))
        return;
    for (int field = 0; field < 3; field++)
        hv_tracer_add_reference(tracer, hv_closure_get_payload(bco)[field]);
    g_array_append_val(tracer->read_set->bytes, code.code);
    keep_words(tracer, code.pointers_addr, 0, code.pointers.count);
}

/* For a closure that is not a node, the view uses at most its pointers, and no data words. */
static void keep_referenced(struct hv_tracer *tracer, hv_addr addr)
{
    struct hv_closure closure;
    if (hv_closure_load(tracer->reader, addr, &closure))
        return;
    const struct hv_info *info = closure.info;
    keep_header(tracer, &closure);
    if (info->class == HV_CLASS_INDIRECTION) {
        keep_payload(tracer, &closure);
        hv_tracer_add_reference(tracer, hv_closure_get_payload(&closure)[0]);
    } else if (info->record.type == HV_BCO) {
        keep_bytecode(tracer, &closure);
    } else if (info->class == HV_CLASS_CONSTRUCTOR || info->record.type == HV_PRIM ||
               info->record.type == HV_MUT_PRIM) {
        keep_words(tracer, addr, info->payload_offset, info->record.ptrs);
    } else if (info->record.type == HV_BLOCKING_QUEUE ||
               ((info->record.type == HV_AP || info->record.type == HV_PAP) &&
                !hv_closure_get_body(&closure).count)) {
        keep_payload(tracer, &closure);
    } else if (info->record.type == HV_AP || info->record.type == HV_PAP) {
        keep_words(tracer, addr, info->payload_offset, 1); /* Its size. */
    }
}

static void keep_contents(struct hv_tracer *tracer, hv_addr start, uint64_t size_bytes)
{
    add_extent(tracer->read_set->contents, start, size_bytes);
}

static void keep_decompilation(struct hv_tracer *tracer, const struct hv_decompilation *code)
{
    HV_EACH (const hv_addr, addr, code->bcos)
        hv_tracer_add_reference(tracer, *addr);
    HV_EACH (const hv_addr, addr, code->globals)
        hv_tracer_add_reference(tracer, *addr);
    HV_EACH (const struct hv_extent, extent, code->literals)
        keep_contents(tracer, extent->start, extent->end - extent->start);
    for (guint i = 0; i < code->exprs->len; i++) {
        const struct hv_expr *expr = code->exprs->pdata[i];
        if (expr->kind == HV_EXPR_CONSTRUCT)
            keep_info(tracer, expr->info);
    }
}

/* GHCi's linker is followed through pointers, and the index in a lazy reference. */
static void keep_linked(void *addr, void *, void *data)
{
    struct hv_tracer *tracer = data;
    struct hv_closure closure;
    hv_tracer_add_reference(tracer, GPOINTER_TO_SIZE(addr));
    if (hv_closure_load_value(tracer->reader, GPOINTER_TO_SIZE(addr), &closure))
        return;
    if (closure.info->class == HV_CLASS_ARRAY || hv_linker_may_be_reference(&closure))
        keep_payload_words(tracer, &closure);
    else if (closure.info->size_words)
        keep_words(tracer, closure.addr, closure.info->payload_offset, closure.info->record.ptrs);
    if (hv_linker_may_be_reference(&closure))
        g_array_append_vals(tracer->read_set->origins,
                            &(struct hv_origin_use){.info = closure.info->record.addr}, 1);
}

/* A frame's unboxed and dead words are not shown. */
static void keep_frames(struct hv_tracer *tracer, const struct hv_closure *closure)
{
    /* A STACK starts with its size and flags, and then its stack pointer. */
    uint64_t fixed_words =
        closure->info->record.type == HV_STACK
            ? 2
            : hv_closure_get_body(closure).words - hv_closure_get_payload(closure);
    keep_words(tracer, closure->addr, closure->info->payload_offset, fixed_words);

    struct hv_frame_cursor frames = hv_frame_cursor_from_closure(tracer->reader, closure);
    for (struct hv_frame frame; hv_frame_cursor_next(&frames, &frame);) {
        keep_info(tracer, frame.info);
        keep_words(tracer, frame.addr, 0, frame.bitmap_offset);
        if (frame.info->record.type == HV_RET_FUN || frame.info->record.type == HV_RET_BCO)
            hv_tracer_add_reference(tracer, frame.words[frame.bitmap_offset - 1]);
        for (uint32_t i = 0; i < frame.bitmap.size_words; i++)
            if (hv_bitmap_is_pointer(&frame.bitmap, i))
                keep_words(tracer, frame.addr, frame.bitmap_offset + i, 1);
        if (hv_frame_get_next_chunk(&frame))
            keep_words(tracer, frame.addr, frame.size_words - 1, 1);
    }
}

static void keep_thread_state(struct hv_tracer *tracer, const struct hv_closure *tso)
{
    const struct hv_layout *layout = &tracer->reader->program->layout;
    keep_field(tracer, tso, layout->tso.stack, 8);
    keep_field(tracer, tso, layout->tso.what_next, 2);
    keep_field(tracer, tso, layout->tso.why_blocked, layout->tso.why_blocked_bytes);
}

static void keep_buffer(struct hv_tracer *tracer, const struct hv_node_buffer *node_buffer)
{
    if (!node_buffer->missing)
        keep_contents(tracer, node_buffer->buffer.addr, node_buffer->read_bytes);
    if (!node_buffer->builtin)
        return;
    hv_tracer_add_reference(tracer, node_buffer->buffer.owner_pointer);
    if (node_buffer->buffer.array)
        hv_tracer_add_reference(tracer, node_buffer->buffer.array);
}

/* Of an array, it keeps the elements that were read and no others. */
static void keep_container_read(struct hv_tracer *tracer, const struct hv_container_read *read)
{
    const struct hv_closure *closure = &read->closure;
    enum hv_class class = closure->info ? closure->info->class : HV_CLASS_BYTES;
    if (closure->info)
        keep_header(tracer, closure);
    if (class == HV_CLASS_BYTES || class == HV_CLASS_ARRAY) {
        if (read->start != closure->addr)
            keep_contents(tracer, read->start, read->size_bytes);
    } else {
        keep_payload(tracer, closure);
        hv_word_set_add(tracer->contents, closure->addr);
    }
}

static void keep_body(struct hv_tracer *tracer, const struct hv_node *node)
{
    const struct hv_closure *closure = &node->closure;
    const struct hv_info *info = closure->info;
    if (node->kind == HV_NODE_SCALAR)
        keep_field(tracer, closure, 8 * info->payload_offset,
                   hv_builtin_get_size_bytes(node->builtin));
    else if (node->kind == HV_NODE_ARRAY)
        keep_words(tracer, closure->addr, hv_closure_get_body(closure).words - closure->words,
                   node->slot_count);
    else if (node->kind == HV_NODE_THREAD && node->root)
        keep_thread_state(tracer, closure);
    else if (info->record.type == HV_BCO)
        keep_bytecode(tracer, closure);
    else if (hv_type_has_frames(info->record.type))
        keep_frames(tracer, closure);
    else if (info->class != HV_CLASS_BYTES && (!node->anonymous || node->word_count) &&
             node->kind != HV_NODE_THREAD)
        keep_payload(tracer, closure);
}

/* Keeps the words that determine its size, and its link. */
static void keep_counted_node(struct hv_tracer *tracer, const struct hv_node *node)
{
    const struct hv_closure *closure = &node->closure;
    keep_words(tracer, closure->addr, closure->info->payload_offset,
               hv_closure_get_body(closure).words - hv_closure_get_payload(closure));
    if (node->slot_count)
        keep_words(tracer, closure->addr, hv_map_find_slot_word(tracer->map, node, 0), 1);
}

struct field_tracer {
    struct hv_tracer *tracer;
    hv_addr payload_addr;
};

static void keep_leaf(void *data, const struct hv_field *leaf)
{
    const struct field_tracer *field_tracer = data;
    if (leaf->kind == HV_FIELD_POINTER)
        keep_words(field_tracer->tracer, field_tracer->payload_addr, leaf->pointer_index, 1);
    else
        keep_contents(field_tracer->tracer, field_tracer->payload_addr + leaf->byte_offset,
                      hv_primitive_get_size_bytes(leaf->primitive));
}

/* Whether every field that a root's path can select is saved. */
static bool has_all_fields(const struct hv_node *node)
{
    const struct hv_info *info = node->closure.info;
    return info->size_words && (!node->anonymous || node->word_count) &&
           (info->class != HV_CLASS_CONSTRUCTOR || !info->record.nptrs || hv_info_get_layout(info));
}

static void keep_node(struct hv_tracer *tracer, const struct hv_node *node)
{
    const struct hv_map *map = tracer->map;
    keep_header(tracer, &node->closure);
    if (node->kind == HV_NODE_COUNTED_ONLY) {
        keep_counted_node(tracer, node);
    } else if (node->is_unpacked) {
        hv_addr payload_addr =
            node->closure.addr + 8 * (uint64_t)node->closure.info->payload_offset;
        hv_node_visit_field_leaves(node, keep_leaf, &(struct field_tracer){tracer, payload_addr});
    } else {
        keep_body(tracer, node);
        hv_word_set_add(tracer->contents, node->closure.addr);
        if (has_all_fields(node))
            hv_word_set_add_range(tracer->fillers, node->closure.addr, node->closure.size_words);
    }
    for (uint32_t i = 0; hv_node_has_unpacked_words(node) && i < node->word_count; i++) {
        uint64_t word = hv_map_get_word(map, node, i);
        if (hv_map_word_is_address(map, word))
            g_array_append_val(tracer->read_set->addresses, word);
    }
    /* The indirections between each slot and its target. */
    for (uint32_t i = 0; i < node->slot_count; i++) {
        const struct hv_slot *slot = hv_map_get_slot(map, node, i);
        if (slot->node != HV_NO_NODE &&
            slot->pointer != hv_map_get_node(map, slot->node)->closure.addr)
            hv_tracer_add_reference(tracer, slot->pointer);
    }
}

struct hv_tracer *hv_tracer_new(struct hv_reader *reader, const GArray *roots)
{
    struct hv_tracer tracer = {
        .read_set = hv_read_set_new(),
        .reader = reader,
        .contents = hv_word_set_new(),
        .fillers = hv_word_set_new(),
        .referenced = hv_word_set_new(),
        .pending = g_array_new(false, false, sizeof(hv_addr)),
        .info_states = g_array_new(false, true, sizeof(enum info_state)),
    };
    g_array_append_vals(tracer.read_set->roots, roots->data, roots->len);
    HV_EACH (struct hv_root, root, roots)
        hv_tracer_add_reference(&tracer, root->addr);
    return g_memdup2(&tracer, sizeof tracer);
}

void hv_tracer_free(struct hv_tracer *tracer)
{
    if (!tracer)
        return;
    hv_read_set_free(tracer->read_set);
    hv_word_set_free(tracer->contents);
    hv_word_set_free(tracer->fillers);
    hv_word_set_free(tracer->referenced);
    g_array_unref(tracer->pending);
    g_array_unref(tracer->info_states);
    g_free(tracer);
}

void hv_tracer_add_map(struct hv_tracer *tracer, const struct hv_map *map)
{
    tracer->map = map;
    HV_EACH (hv_addr, addr, map->referenced)
        hv_tracer_add_reference(tracer, *addr);
    g_hash_table_foreach(map->linked, keep_linked, tracer);
    HV_EACH (struct hv_node, node, map->nodes)
        if (!node->decode_status)
            keep_node(tracer, node);
    for (guint i = 0; i < map->decompilations->len; i++)
        keep_decompilation(tracer, map->decompilations->pdata[i]);
    HV_EACH (struct hv_node_buffer, node_buffer, map->buffers)
        keep_buffer(tracer, node_buffer);
    HV_EACH (struct hv_container_read, read, map->container_reads)
        keep_container_read(tracer, read);
    HV_EACH (struct hv_term, term, map->terms)
        if (hv_map_is_address_term(map, term))
            g_array_append_val(tracer->read_set->addresses, term->word);
    for (guint i = 0; i < tracer->pending->len; i++)
        keep_referenced(tracer, g_array_index(tracer->pending, hv_addr, i));
    g_array_set_size(tracer->pending, 0);
}

struct hv_read_set *hv_tracer_finish(struct hv_tracer *tracer)
{
    struct hv_read_set *read_set = tracer->read_set;
    hv_extents_merge(read_set->bytes);
    hv_extents_merge(read_set->contents);
    hv_word_set_add_all(read_set->words, tracer->contents);
    hv_extents_unite(read_set->bytes, read_set->contents);
    hv_word_set_add_all(tracer->contents, tracer->fillers);
    hv_word_set_merge_into(tracer->contents, read_set->contents);
    return g_steal_pointer(&tracer->read_set);
}
