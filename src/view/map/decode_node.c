/* Classifies a closure, and selects the pointers and words that its node shows. */
#include "view/map/builder.h"

#include "ghc/closure/initialized_ranges.h"
#include "ghc/closure/thread.h"
#include "ghc/closure/variable.h"
#include "ghc/ghci/compiler_heap.h"
#include "ghc/ghci/stopped_thread.h"
#include "ghc/types/layouts.h"

static struct hv_info_class classify_info(struct hv_map_builder *builder,
                                          const struct hv_info *info)
{
    if (builder->map->options.raw)
        return (struct hv_info_class){};
    if (info->index >= builder->info_classes->len)
        g_array_set_size(builder->info_classes, info->index + 1);
    struct hv_info_class *class =
        &g_array_index(builder->info_classes, struct hv_info_class, info->index);
    if (!class->is_initialized)
        *class = (struct hv_info_class){
            hv_builtin_classify(info),
            hv_info_is_container(info) && hv_map_shows_entries(builder->map, info), true};
    return *class;
}

enum hv_builtin hv_map_builder_get_builtin(struct hv_map_builder *builder,
                                           const struct hv_info *info)
{
    return classify_info(builder, info).builtin;
}

static bool has_no_fields(const struct hv_info *info)
{
    return info->class == HV_CLASS_CONSTRUCTOR && !info->record.ptrs &&
           (info->record.nullary || !info->record.nptrs);
}

bool hv_map_builder_is_small(struct hv_map_builder *builder, const struct hv_closure *closure)
{
    enum hv_builtin builtin = hv_map_builder_get_builtin(builder, closure->info);
    return hv_builtin_is_scalar(builtin) || builtin == HV_BUILTIN_NIL ||
           builtin == HV_BUILTIN_DICTIONARY || has_no_fields(closure->info);
}

bool hv_map_builder_is_plain(struct hv_map_builder *builder, const struct hv_info *info)
{
    switch (info->record.type) {
    case HV_FUN ... HV_FUN_0_2:
    case HV_THUNK ... HV_THUNK_0_2:
    case HV_MUT_VAR_CLEAN:
    case HV_MUT_VAR_DIRTY:
        return true;
    case HV_CONSTR ... HV_CONSTR_NOCAF:
        break;
    default:
        return false;
    }
    struct hv_info_class class = classify_info(builder, info);
    if (class.is_container || info->record.has_omitted_words ||
        hv_info_has_padding(info, hv_builtin_classify(info)))
        return false;
    if (class.builtin)
        return hv_builtin_is_scalar(class.builtin) || class.builtin == HV_BUILTIN_CONS ||
               class.builtin == HV_BUILTIN_TUPLE;
    const struct hv_constructor_layout *layout = hv_info_get_layout(info);
    return !has_no_fields(info) &&
           (layout ? hv_map_builder_has_plain_fields(builder, layout) : !info->record.nptrs);
}

static void add_word(struct hv_map *map, struct hv_node *node, uint64_t word)
{
    g_array_append_val(map->words, word);
    if (node->closure.info->record.has_omitted_words)
        hv_map_record_truncation(map, node, HV_CUT_UNSAVED_WORDS);
    node->word_count++;
}

static void add_slot(struct hv_map *map, struct hv_node *node, uint64_t pointer,
                     enum hv_slot_kind kind)
{
    struct hv_slot slot = {hv_untag(pointer), HV_NO_NODE, kind};
    g_array_append_val(map->slots, slot);
    node->slot_count++;
}

void hv_map_builder_record_reference(struct hv_map_builder *builder, uint64_t pointer)
{
    hv_addr addr = hv_untag(pointer);
    g_array_append_val(builder->map->referenced, addr);
}

void hv_map_record_truncation(struct hv_map *map, const struct hv_node *node, enum hv_cut reason)
{
    if (!node->over_limit)
        map->truncations |= reason;
}

size_t hv_map_get_max_slot_count(const struct hv_map *map, const struct hv_node *node)
{
    return MAX(map->options.max_nodes, node->extra_depth ? HV_DEFAULT_MAX_NODES : 0);
}

/* An array, a stack or a queue has at most `max_nodes` slots. Returns true, and records the
 * truncation, if the node has reached that limit. */
static bool check_slot_limit(struct hv_map *map, struct hv_node *node)
{
    if (node->slot_count < hv_map_get_max_slot_count(map, node))
        return false;
    node->has_omitted_slots = true;
    hv_map_record_truncation(map, node, HV_CUT_NODES);
    return true;
}

struct collector {
    struct hv_map *map;
    struct hv_node *node;
    bool is_variable_length;
    const uint64_t *argument; /**< The next unvisited argument of a PAP or AP. */
    struct hv_span frames;    /**< Unless it is empty, only the pointers in it are collected. */
};

/* The arguments that are not visited are the unboxed ones. */
static void collect_arguments_before(struct collector *collector, const uint64_t *end)
{
    for (; collector->argument < end; collector->argument++)
        add_word(collector->map, collector->node, *collector->argument);
}

static void collect_pointers(void *data, enum hv_pointer_kind kind, const uint64_t *slots,
                             size_t count, const struct hv_info *)
{
    struct collector *collector = data;
    struct hv_span frames = collector->frames;
    if (kind == HV_POINTER_SRT ||
        (frames.count && (slots < frames.words || slots >= frames.words + frames.count)))
        return;
    if (kind == HV_POINTER_ARGUMENT && collector->argument) {
        collect_arguments_before(collector, slots);
        collector->argument = slots + count;
    }
    for (size_t i = 0; i < count && !(collector->is_variable_length &&
                                      check_slot_limit(collector->map, collector->node));
         i++)
        if (slots[i] ||
            collector->node->kind == HV_NODE_ARRAY) /* A snapshot can lack an array's tail. */
            add_slot(collector->map, collector->node, slots[i], HV_SLOT_FIELD);
}

static void add_pointers(struct hv_map_builder *builder, struct hv_node *node,
                         struct collector *collector)
{
    collector->map = builder->map;
    collector->node = node;
    if (hv_closure_visit_stored_pointers(builder->reader, &node->closure, collect_pointers,
                                         collector)) {
        node->has_omitted_slots = builder->map->has_decode_error = true;
        collector->argument = nullptr;
        hv_map_record_truncation(builder->map, node, HV_CUT_MISSING);
    }
}

static void decode_fields(struct hv_map_builder *builder, struct hv_node *node)
{
    const struct hv_info *info = node->closure.info;
    add_pointers(builder, node, &(struct collector){});
    if (info->record.type == HV_THUNK_SELECTOR || info->class == HV_CLASS_INDIRECTION)
        return;
    uint64_t first = (uint64_t)info->payload_offset + info->record.ptrs;
    for (uint64_t i = first; i < MIN(first + info->record.nptrs, node->closure.size_words); i++)
        add_word(builder->map, node, node->closure.words[i]);
}

static bool is_bare_function(const struct hv_info *info)
{
    return info->record.type == HV_FUN_STATIC || info->record.type == HV_BCO;
}

/* A function without free variables names the application, and needs no node of its own. */
static void decode_application(struct hv_map_builder *builder, struct hv_node *node)
{
    struct hv_map *map = builder->map;
    struct hv_span arguments = hv_closure_get_body(&node->closure);
    hv_addr pointer = hv_untag(arguments.words[-1]);
    hv_map_builder_record_reference(builder, pointer);
    struct hv_closure function;
    if (!map->options.raw && !hv_map_builder_load(builder, pointer, &function) &&
        is_bare_function(function.info)) {
        g_array_append_val(map->callees, function);
        node->detail = map->callees->len;
        if (function.info->record.type == HV_BCO &&
            hv_map_builder_add_code(builder, node, &function))
            return;
    }

    struct collector collector = {.argument = arguments.words};
    add_pointers(builder, node, &collector);
    if (collector.argument)
        collect_arguments_before(&collector, arguments.words + arguments.count);
    if (node->detail && node->slot_count) {
        node->first_slot++;
        node->slot_count--;
    }
}

bool hv_map_builder_read_buffer(struct hv_map_builder *builder, const struct hv_node *node,
                                const struct hv_closure *closure, enum hv_builtin builtin)
{
    struct hv_map *map = builder->map;
    struct hv_node_buffer node_buffer = {.start = map->contents->len, .builtin = builtin};
    const struct hv_buffer *buffer = &node_buffer.buffer;
    if (!hv_buffer_decode(builder->reader, closure, builtin, &node_buffer.buffer))
        return false;

    bool is_number = hv_builtin_is_big_number(builtin);
    size_t *budget = is_number ? &builder->number_bytes : &builder->buffer_bytes;
    size_t limit = MAX(*budget, HV_MIN_READ_LENGTH);
    if (!is_number)
        limit = MIN(limit, builder->max_read_length << (buffer->encoding == HV_ENCODING_UTF16));
    /* A Handle's buffer contains the last data that it transferred, which can be secret. */
    node_buffer.redacted = !builtin && node->parent != HV_NO_NODE &&
                           hv_map_get_node(map, node->parent)->builtin == HV_BUILTIN_MALLOC_PTR;
    if (node_buffer.redacted)
        limit = 0;
    node_buffer.read_bytes = MIN(buffer->size_bytes, limit);
    if (is_number && buffer->size_bytes > limit)
        return false;
    node_buffer.missing = !hv_buffer_append(builder->reader, buffer, limit, map->contents);
    if (is_number && node_buffer.missing)
        return false;
    node_buffer.size = map->contents->len - node_buffer.start;
    if (node_buffer.read_bytes > HV_MIN_READ_LENGTH)
        *budget -= node_buffer.read_bytes;
    if (node_buffer.missing || (buffer->size_bytes > limit && !node_buffer.redacted))
        hv_map_record_truncation(map, node, node_buffer.missing ? HV_CUT_MISSING : HV_CUT_CONTENTS);

    g_array_append_val(map->buffers, node_buffer);
    return true;
}

static bool decode_buffer(struct hv_map_builder *builder, struct hv_node *node)
{
    struct hv_map *map = builder->map;
    if (!hv_map_builder_read_buffer(builder, node, &node->closure, node->builtin))
        return false;
    node->detail = map->buffers->len;
    node->kind = hv_builtin_is_big_number(node->builtin) ? HV_NODE_BIG_NUMBER : HV_NODE_BUFFER;
    if (node->builtin == HV_BUILTIN_BYTESTRING_CHUNK || node->builtin == HV_BUILTIN_TEXT_CHUNK)
        add_slot(map, node, hv_closure_get_payload(&node->closure)[1], HV_SLOT_FIELD);
    node->is_sharing_hidden = map->options.logical && node->builtin && !node->slot_count &&
                              hv_map_get_buffer(map, node)->size <= HV_MAX_INLINE_BUFFER_BYTES &&
                              node->kind == HV_NODE_BUFFER;
    return true;
}

/* A map that will be built again continues only to find more pending layouts. It can still double
 * in size, so the number of repetitions is logarithmic. */
static void request_layouts(struct hv_map_builder *builder, const struct hv_info *info)
{
    constexpr size_t MIN_FURTHER_NODES = 2000;
    struct hv_map *map = builder->map;
    if (map->options.is_repeated_for_layouts && has_no_fields(info)) {
        g_hash_table_add(map->assumed_nullary, (void *)info);
        return;
    }
    if (map->options.is_repeated_for_layouts && !map->needs_layouts)
        builder->remaining_nodes =
            MIN(builder->remaining_nodes, MAX(map->nodes->len, MIN_FURTHER_NODES));
    map->needs_layouts = true;
}

/* A string keeps its cells, and so does the rest of a list that was not shown as a container. */
static bool is_logical_list(struct hv_map_builder *builder, const struct hv_node *node)
{
    if (!builder->map->options.logical || node->field == &hv_list_tail_field)
        return false;
    builder->chars.rest = node->closure.addr;
    return !hv_char_cursor_next(&builder->chars, &(gunichar){0});
}

static bool decode_terms(struct hv_map_builder *builder, struct hv_node *node)
{
    struct hv_map *map = builder->map;
    const struct hv_info *info = node->closure.info;
    uint32_t term = map->terms->len + 1;
    bool has_notation = node->builtin == HV_BUILTIN_CONS || node->builtin == HV_BUILTIN_TUPLE;
    if (map->options.raw ||
        (has_notation && (node->builtin == HV_BUILTIN_TUPLE || !is_logical_list(builder, node))))
        return false;
    if (classify_info(builder, info).is_container &&
        hv_map_builder_add_container(builder, node, &node->closure, nullptr)) {
        node->kind = HV_NODE_CONTAINER;
    } else if (has_notation) {
        return false;
    } else if (!hv_map_builder_add_fields(builder, node)) {
        if (hv_info_is_layout_pending(info))
            request_layouts(builder, info);
        if (!map->untyped_info && info->package && *info->package && !has_no_fields(info))
            map->untyped_info = info;
        return false;
    }
    node->term = term;
    return true;
}

static void decode_constructor(struct hv_map_builder *builder, struct hv_node *node)
{
    const struct hv_info *info = node->closure.info;
    enum hv_builtin builtin = node->builtin = hv_map_builder_get_builtin(builder, info);
    if (hv_builtin_is_scalar(builtin)) {
        node->kind = HV_NODE_SCALAR;
        node->is_sharing_hidden = builder->map->options.logical;
        add_word(builder->map, node, hv_closure_get_payload(&node->closure)[0]);
        node->anonymous =
            hv_builtin_has_static_copy(builtin, hv_map_get_word(builder->map, node, 0));
    } else if (builtin == HV_BUILTIN_DICTIONARY) {
        node->kind = HV_NODE_DICTIONARY;
        node->anonymous = true;
    } else if (builtin == HV_BUILTIN_NIL || has_no_fields(info)) {
        node->anonymous = true;
        if (!builtin)
            decode_terms(builder, node);
    } else if (!(hv_builtin_has_buffer(builtin) && decode_buffer(builder, node)) &&
               !decode_terms(builder, node)) {
        node->kind = builtin == HV_BUILTIN_CONS    ? HV_NODE_CONS
                     : builtin == HV_BUILTIN_TUPLE ? HV_NODE_TUPLE
                                                   : HV_NODE_CONSTRUCTOR;
        decode_fields(builder, node);
        node->anonymous = builder->map->options.raw && node->word_count &&
                          hv_builtin_has_static_copy(hv_builtin_classify(info),
                                                     hv_map_get_word(builder->map, node, 0));
    }
}

/* Queue entries are primitive objects, and a constructor terminates the queue. A thread removed
 * from an MVar's queue leaves an indirection or a MSG_NULL, each with only a link. */
static void add_waiting_threads(struct hv_map_builder *builder, struct hv_node *node,
                                uint64_t queue, uint32_t thread_field, uint32_t link_field)
{
    struct hv_closure entry;
    for (size_t count = 0; count < builder->max_read_length; count++) {
        if (hv_map_builder_load(builder, hv_untag(queue), &entry))
            return;
        const struct hv_info_record *record = &entry.info->record;
        if ((record->type != HV_PRIM && record->type != HV_MUT_PRIM) || record->ptrs <= link_field)
            return;
        hv_map_builder_record_reference(builder, queue);
        const uint64_t *fields = hv_closure_get_payload(&entry);
        if (record->ptrs > thread_field) {
            if (check_slot_limit(builder->map, node))
                return;
            add_slot(builder->map, node, fields[thread_field], HV_SLOT_WAITING);
        }
        queue = fields[link_field];
    }
}

static bool is_runtime_constructor(struct hv_map_builder *builder, uint64_t pointer,
                                   const char *key)
{
    struct hv_closure closure;
    bool matches = !hv_map_builder_load(builder, hv_untag(pointer), &closure) &&
                   g_strcmp0(closure.info->key, key) == 0;
    if (matches)
        hv_map_builder_record_reference(builder, pointer);
    return matches;
}

/* StgMVar is a queue's head and tail, then the value, which is END_TSO_QUEUE if it is empty.
 * StgTVar is the value, then a queue. */
static void decode_mutable(struct hv_map_builder *builder, struct hv_node *node)
{
    struct hv_map *map = builder->map;
    const uint64_t *fields = hv_closure_get_payload(&node->closure);
    enum hv_type type = node->closure.info->record.type;
    bool is_mvar = type == HV_MVAR_CLEAN || type == HV_MVAR_DIRTY;
    if (map->options.raw || (!is_mvar && type != HV_TVAR) ||
        node->closure.size_words < node->closure.info->payload_offset + 3) {
        add_pointers(builder, node, &(struct collector){});
    } else if (is_mvar) {
        node->empty = is_runtime_constructor(builder, fields[2], "END_TSO_QUEUE");
        if (!node->empty)
            add_slot(map, node, fields[2], HV_SLOT_FIELD);
        add_waiting_threads(builder, node, fields[0], 1, 0);
    } else {
        add_slot(map, node, fields[0], HV_SLOT_FIELD);
        add_waiting_threads(builder, node, fields[1], 0, 1);
    }
}

/* Most of the heap is reachable from a thread, so only a root shows more than its id. */
static void decode_thread(struct hv_map_builder *builder, struct hv_node *node)
{
    struct hv_map *map = builder->map;
    struct hv_thread thread = hv_thread_decode(builder->reader, &node->closure);
    node->kind = HV_NODE_THREAD;
    node->anonymous = true;
    add_word(map, node, thread.id);
    if (!node->root)
        return;
    add_word(map, node, map->thread_states->len);
    g_ptr_array_add(map->thread_states, (void *)hv_thread_describe_state(&thread));
    if (!thread.finished && !map->options.omit_stacks)
        add_slot(map, node, thread.stack, HV_SLOT_FIELD);
}

static void decode_stack(struct hv_map_builder *builder, struct hv_node *node)
{
    struct collector collector = {.is_variable_length = true};
    if (!builder->map->options.raw)
        collector.frames = hv_stopped_thread_find_user_frames(builder->reader, &node->closure);
    add_pointers(builder, node, &collector);
}

bool hv_map_is_collapsible_handle(const struct hv_map *map, const struct hv_closure *closure)
{
    const struct hv_info *info = closure->info;
    return !map->options.raw &&
           (hv_info_is_handle(info) ||
            (info->key && g_str_has_suffix(info->key, ".IO.Handle.Types.Handle__")));
}

/* A thread that does I/O holds a Handle, whose buffers and codecs would fill its picture. */
static bool is_handle_on_stack(const struct hv_map *map, const struct hv_node *node)
{
    if (!hv_map_is_collapsible_handle(map, &node->closure))
        return false;
    while (node->parent != HV_NO_NODE)
        node = hv_map_get_node(map, node->parent);
    return node->kind == HV_NODE_THREAD;
}

static bool decode_running_thunk(struct hv_map_builder *builder, struct hv_node *node)
{
    struct hv_closure tso;
    hv_addr evaluator = hv_closure_find_evaluator(builder->reader, &node->closure);
    if (!evaluator || hv_closure_load(builder->reader, evaluator, &tso) ||
        tso.info->record.type != HV_TSO)
        return false;
    node->kind = HV_NODE_RUNNING;
    add_word(builder->map, node, hv_thread_decode(builder->reader, &tso).id);
    hv_map_builder_record_reference(builder, hv_closure_get_payload(&node->closure)[0]);
    hv_map_builder_record_reference(builder, evaluator);
    return true;
}

/* Removes the slots that point at the runtime's sentinel constructor `key`. */
static void drop_placeholders(struct hv_map_builder *builder, struct hv_node *node, const char *key)
{
    struct hv_map *map = builder->map;
    uint32_t kept_count = 0;
    for (uint32_t i = 0; i < node->slot_count; i++)
        if (map->options.raw ||
            !is_runtime_constructor(builder, hv_map_get_slot(map, node, i)->pointer, key))
            *hv_map_get_slot(map, node, kept_count++) = *hv_map_get_slot(map, node, i);
    node->slot_count = kept_count;
}

static enum hv_node_kind classify_node(enum hv_class class)
{
    switch (class) {
    case HV_CLASS_CONSTRUCTOR:
        return HV_NODE_CONSTRUCTOR;
    case HV_CLASS_FUNCTION:
        return HV_NODE_FUNCTION;
    case HV_CLASS_THUNK:
        return HV_NODE_THUNK;
    case HV_CLASS_MUTABLE:
        return HV_NODE_MUTABLE;
    case HV_CLASS_ARRAY:
        return HV_NODE_ARRAY;
    default:
        return HV_NODE_RUNTIME;
    }
}

static void decode_by_type(struct hv_map_builder *builder, struct hv_node *node)
{
    switch (node->closure.info->record.type) {
    case HV_FUN_STATIC: /* Its pointers are its SRT. */
    case HV_THUNK_STATIC:
    case HV_COMPACT_NFDATA:
        break;
    case HV_BCO:
        hv_map_builder_add_code(builder, node, &node->closure);
        break;
    case HV_AP:
    case HV_PAP:
        decode_application(builder, node);
        break;
    case HV_ARR_WORDS:
        decode_buffer(builder, node);
        break;
    case HV_TSO:
        decode_thread(builder, node);
        break;
    case HV_BLACKHOLE:
        if (builder->map->options.raw || !decode_running_thunk(builder, node))
            decode_fields(builder, node);
        break;
    case HV_AP_STACK:
        add_pointers(builder, node, &(struct collector){.is_variable_length = true});
        drop_placeholders(builder, node, "DUMMY_RET");
        break;
    case HV_WEAK:
        add_pointers(builder, node, &(struct collector){});
        drop_placeholders(builder, node, "NO_FINALIZER");
        break;
    case HV_STACK:
        decode_stack(builder, node);
        break;
    case HV_CONTINUATION:
    case HV_TREC_CHUNK:
    case HV_BLOCKING_QUEUE:
        add_pointers(builder, node, &(struct collector){.is_variable_length = true});
        break;
    default:
        decode_fields(builder, node);
    }
}

void hv_map_builder_decode_node(struct hv_map_builder *builder, struct hv_node *node)
{
    struct hv_map *map = builder->map;
    node->first_slot = map->slots->len;
    node->first_word = map->words->len;
    if (node->decode_status) {
        node->kind = HV_NODE_UNREADABLE;
        node->anonymous = map->has_decode_error = true;
        hv_map_record_truncation(map, node, HV_CUT_MISSING);
        return;
    }
    if (node->is_unpacked) {
        node->anonymous = true;
        node->term = map->terms->len + 1;
        hv_map_builder_add_field(builder, node, node->field);
        return;
    }
    node->kind = classify_node(node->closure.info->class);
    node->collapsed |= node->depth > 2 && !node->extra_depth && is_handle_on_stack(map, node);
    if (node->kind == HV_NODE_CONSTRUCTOR)
        decode_constructor(builder, node);
    else if (node->kind == HV_NODE_MUTABLE)
        decode_mutable(builder, node);
    else if (node->kind == HV_NODE_ARRAY)
        add_pointers(builder, node, &(struct collector){.is_variable_length = true});
    else
        decode_by_type(builder, node);
}
