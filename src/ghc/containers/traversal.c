/* Loading closures for a container provider, and recording the entries and gaps that it finds. */
#include "base/limits.h"
#include "ghc/containers/provider.h"

static void set_status(struct hv_traversal *traversal, enum hv_container_status status)
{
    if (traversal->result.status == HV_CONTAINER_COMPLETE)
        traversal->result.status = status;
}

static bool visit_entry(struct hv_traversal *traversal, struct hv_container_entry entry)
{
    if (traversal->visit && !traversal->visit(traversal->data, &entry)) {
        set_status(traversal, HV_CONTAINER_TRUNCATED);
        traversal->is_stopped = true;
    }
    return !traversal->is_stopped;
}

void hv_traversal_add_entry(struct hv_traversal *traversal, struct hv_item key,
                            struct hv_item value)
{
    if (!traversal->is_stopped && visit_entry(traversal, (struct hv_container_entry){key, value}))
        traversal->result.entry_count++;
}

void hv_traversal_add_gap(struct hv_traversal *traversal, enum hv_container_status status,
                          hv_addr thunk)
{
    if (traversal->is_stopped)
        return;
    set_status(traversal, status);
    struct hv_item value = thunk ? hv_item_from_pointer(thunk) : (struct hv_item){};
    visit_entry(traversal, (struct hv_container_entry){.value = value, .gap = status});
    if (status != HV_CONTAINER_UNEVALUATED && status != HV_CONTAINER_MISSING)
        traversal->is_stopped = true;
}

void hv_traversal_check_count(struct hv_traversal *traversal, uint64_t stored_count)
{
    if (!traversal->result.status && traversal->result.entry_count != stored_count)
        hv_traversal_add_gap(traversal, HV_CONTAINER_MALFORMED, 0);
}

void hv_traversal_report_read(const struct hv_traversal *traversal,
                              const struct hv_closure *closure, hv_addr start, uint64_t size_bytes)
{
    const struct hv_container_reader *reader = traversal->reader;
    if (reader->on_read && size_bytes)
        reader->on_read(reader->data, closure, start, size_bytes);
}

static void report_closure(const struct hv_traversal *traversal, const struct hv_closure *closure)
{
    enum hv_class class = closure->info->class;
    uint64_t size_words = class == HV_CLASS_ARRAY || class == HV_CLASS_BYTES
                              ? (uint64_t)(hv_closure_get_body(closure).words - closure->words)
                              : closure->size_words;
    hv_traversal_report_read(traversal, closure, closure->addr, size_words * 8);
}

/* Reports the chain of indirections from `addr` to `value`, which is known to be finite. */
static void report_chain(const struct hv_traversal *traversal, hv_addr addr,
                         const struct hv_closure *value)
{
    struct hv_closure indirection;
    while (addr != value->addr && !hv_closure_load(traversal->reader->reader, addr, &indirection)) {
        report_closure(traversal, &indirection);
        addr = hv_untag(hv_closure_get_payload(&indirection)[0]);
    }
    report_closure(traversal, value);
}

static enum hv_container_status convert_decode_status(enum hv_decode_status status,
                                                      const struct hv_source *source)
{
    switch (status) {
    case HV_DECODE_MISSING:
        return HV_CONTAINER_MISSING;
    case HV_DECODE_MOVING:
        return HV_CONTAINER_LOCKED;
    case HV_DECODE_NO_INFO: /* A partial snapshot has zeros in place of the closures it omits. */
        return hv_source_has_capability(source, HV_CAP_FULL_HEAP) ? HV_CONTAINER_MALFORMED
                                                                  : HV_CONTAINER_MISSING;
    default:
        return HV_CONTAINER_MALFORMED;
    }
}

enum hv_container_status hv_traversal_peek_closure(struct hv_traversal *traversal, uint64_t pointer,
                                                   struct hv_closure *out)
{
    struct hv_reader *reader = traversal->reader->reader;
    uint64_t max_closure_count = traversal->reader->max_closure_count;
    if (traversal->is_stopped ||
        traversal->closure_count++ >= (max_closure_count ? max_closure_count : HV_MAX_CLOSURES))
        return HV_CONTAINER_TRUNCATED;

    /* A slice can be a small part of a large array, whose other pages need not be fetched. */
    uint64_t max_array_words = reader->max_array_words;
    reader->max_array_words = 1;
    enum hv_decode_status status = hv_closure_load_value(reader, hv_untag(pointer), out);
    reader->max_array_words = max_array_words;
    if (status)
        return convert_decode_status(status, reader->program->source);
    if (traversal->reader->on_read)
        report_chain(traversal, hv_untag(pointer), out);
    return HV_CONTAINER_COMPLETE;
}

/* A lazy pattern, as in readTQueue, leaves selector thunks that only the next collection removes.
 */
enum hv_container_status hv_traversal_peek_value(struct hv_traversal *traversal, uint64_t pointer,
                                                 struct hv_closure *out)
{
    struct hv_cycle_detector detector = {};
    for (;;) {
        enum hv_container_status status = hv_traversal_peek_closure(traversal, pointer, out);
        if (status)
            return status;
        const struct hv_info *info = out->info;
        if (info->record.type != HV_THUNK_SELECTOR)
            return info->class == HV_CLASS_THUNK || info->class == HV_CLASS_INDIRECTION
                       ? HV_CONTAINER_UNEVALUATED
                       : HV_CONTAINER_COMPLETE;

        struct hv_container_node selector = {
            .fields = {.pointers = hv_closure_get_payload(out), .pointer_count = 1}};
        uint32_t field_index = info->record.ptrs;
        struct hv_closure selectee;
        if (hv_cycle_detector_add(&detector, &selector) ||
            hv_traversal_peek_closure(traversal, selector.fields.pointers[0], &selectee) ||
            selectee.info->class != HV_CLASS_CONSTRUCTOR ||
            field_index >= selectee.info->record.ptrs)
            return HV_CONTAINER_UNEVALUATED;
        pointer = hv_closure_get_payload(&selectee)[field_index];
    }
}

bool hv_traversal_load_value(struct hv_traversal *traversal, uint64_t pointer,
                             struct hv_closure *out)
{
    enum hv_container_status status = hv_traversal_peek_value(traversal, pointer, out);
    if (status)
        hv_traversal_add_gap(traversal, status, status == HV_CONTAINER_UNEVALUATED ? out->addr : 0);
    return !status;
}

bool hv_traversal_match_node(struct hv_traversal *traversal,
                             const struct hv_container_constructor *table,
                             const struct hv_closure *closure, struct hv_container_node *out)
{
    const struct hv_info *info = closure->info;
    if (info->class != HV_CLASS_CONSTRUCTOR || !info->key)
        return false;
    struct hv_container_fields fields = hv_closure_get_fields(closure);
    struct hv_traversal_cache_entry *entry =
        &traversal->cache[info->index % G_N_ELEMENTS(traversal->cache)];
    if (entry->info != info || entry->table != table)
        *entry = (struct hv_traversal_cache_entry){
            info, table,
            hv_container_find_constructor(table, info->package, info->key, fields.pointer_count,
                                          fields.word_count)};
    if (entry->constructor)
        *out = (struct hv_container_node){entry->constructor->role, fields};
    return entry->constructor;
}

bool hv_traversal_load_node(struct hv_traversal *traversal,
                            const struct hv_container_constructor *table, uint64_t pointer,
                            struct hv_container_node *out)
{
    struct hv_closure closure;
    if (!hv_traversal_load_value(traversal, pointer, &closure))
        return false;
    if (hv_traversal_match_node(traversal, table, &closure, out))
        return true;
    hv_traversal_add_gap(traversal, HV_CONTAINER_MALFORMED, 0);
    return false;
}
