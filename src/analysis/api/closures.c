/* The public API for single closures, on top of the heap index. */
#include "analysis/graph/build_graph.h"
#include "analysis/graph/heap_index.h"
#include "analysis/selector/parser.h"
#include "ghc/types/layouts.h"

#include <heapvis/closures.h>

/* A live closure, in the scope of the whole heap. The scope borrows the heap's live set. */
struct lookup {
    struct hv_scope scope;
    struct hv_closure closure;
    uint32_t id;
};

static struct hv_error *find_closure(struct hv_heap *heap, hv_addr addr, struct lookup *out)
{
    HV_TRY(hv_heap_capture(heap));
    struct hv_scope scope = {heap, heap->live};
    uint32_t id = hv_live_get_id(scope.live, hv_untag(addr));
    if (id == HV_NO_ID)
        return hv_error_new(HV_NOT_FOUND, "no live closure starts at address 0x%" PRIx64, addr);
    *out = (struct lookup){scope, hv_index_load_closure(&scope, id), id};
    return nullptr;
}

static struct hv_closure_record make_record(const struct hv_live *live,
                                            const struct hv_kinds *kinds, uint32_t id,
                                            const struct hv_closure *closure)
{
    const struct hv_info *info = closure->info;
    struct hv_closure_record record = {
        .addr = closure->addr,
        .info = info->record.addr,
        .key = kinds->kinds[hv_kinds_lookup(kinds, closure)].key,
        .type = hv_type_get_name(info->record.type),
        .bytes = 8 * closure->size_words,
        .words = closure->words,
        .is_static = id >= live->heap_count,
    };
    if (info->class == HV_CLASS_BYTES) {
        record.data = hv_closure_get_body(closure).words;
        record.data_bytes = hv_byte_array_get_length(closure);
    } else if ((info->class == HV_CLASS_CONSTRUCTOR || hv_info_is_compiled(info)) &&
               !info->record.has_omitted_words) {
        struct hv_span payload = hv_closure_get_body(closure);
        uint64_t pointer_count = MIN(info->record.ptrs, payload.count);
        record.data = payload.words + pointer_count;
        record.data_bytes = 8 * (payload.count - pointer_count);
    }
    return record;
}

struct hv_error *hv_heap_get_closure(struct hv_heap *heap, hv_addr addr,
                                     struct hv_closure_record *out)
{
    struct lookup lookup;
    HV_TRY(find_closure(heap, addr, &lookup));
    const struct hv_kinds *kinds = hv_index_get_kinds(&lookup.scope, false);
    *out = make_record(lookup.scope.live, kinds, lookup.id, &lookup.closure);
    return nullptr;
}

/* Counts the fields, and stores them unless `fields` is nullptr. */
struct field_list {
    const struct hv_live *live;
    const struct hv_info *info;
    struct hv_reference *fields;
    size_t count;
};

static void append_fields(void *data, enum hv_pointer_kind pointer_kind, const uint64_t *slots,
                          size_t count, const struct hv_info *)
{
    struct field_list *list = data;
    for (size_t i = 0; i < count; i++) {
        if (!hv_untag(slots[i]))
            continue;
        if (list->fields) {
            struct hv_reference *field = &list->fields[list->count];
            *field = hv_reference_make(list->live, pointer_kind, hv_untag(slots[i]));
            if (pointer_kind == HV_POINTER_FIELD)
                field->label = hv_info_get_field_name(list->info, i);
        }
        hv_reference_make(list->live, pointer_kind, hv_untag(slots[i]));
        list->count++;
    }
}

struct hv_error *hv_heap_list_fields(struct hv_heap *heap, hv_addr addr,
                                     struct hv_reference **fields, size_t *count)
{
    struct lookup lookup;
    HV_TRY(find_closure(heap, addr, &lookup));
    struct hv_reader *reader = hv_index_get_reader(&lookup.scope);
    HV_TRY(hv_program_load_layouts(heap->program, &lookup.closure.info, 1));
    struct field_list list = {lookup.scope.live, lookup.closure.info};
    hv_closure_visit_pointers(reader, &lookup.closure, append_fields, &list);
    list.fields = calloc(list.count + 1, sizeof *list.fields);
    if (!list.fields)
        return hv_error_new(HV_NO_MEMORY, "cannot allocate a list of %zu fields", list.count);
    list.count = 0;
    hv_closure_visit_pointers(reader, &lookup.closure, append_fields, &list);
    *fields = list.fields;
    *count = list.count;
    return nullptr;
}

struct hv_error *hv_heap_list_referrers(struct hv_heap *heap, hv_addr addr, hv_addr **referrers,
                                        size_t *count)
{
    struct lookup lookup;
    HV_TRY(find_closure(heap, addr, &lookup));
    const struct hv_reverse_graph *reverse;
    HV_TRY(hv_index_get_reverse_graph(&lookup.scope, &reverse));
    const uint32_t *sources = reverse->sources + reverse->offsets[lookup.id];
    size_t source_count = reverse->offsets[lookup.id + 1] - reverse->offsets[lookup.id];
    hv_addr *addresses = calloc(source_count + 1, sizeof *addresses);
    if (!addresses)
        return hv_error_new(HV_NO_MEMORY, "cannot allocate a list of %zu referrers", source_count);
    for (size_t i = 0; i < source_count; i++)
        addresses[i] = hv_live_get_addr(lookup.scope.live, sources[i]);
    *referrers = addresses;
    *count = source_count;
    return nullptr;
}

struct hv_error *hv_heap_get_retained_size(struct hv_heap *heap, hv_addr addr,
                                           uint64_t *retained_bytes, hv_addr *dominator)
{
    struct lookup lookup;
    HV_TRY(find_closure(heap, addr, &lookup));
    const struct hv_spanning_tree *dominators;
    HV_TRY(hv_index_pin_dominators(&lookup.scope, &dominators));
    uint32_t node = hv_tree_get_index(dominators->tree, lookup.id);
    uint32_t parent = node ? dominators->tree->parents[node] : 0;
    *retained_bytes = node ? dominators->weights[node] : 0;
    *dominator = parent ? hv_live_get_addr(lookup.scope.live, dominators->nodes[parent].id) : 0;
    return nullptr;
}

struct hv_closure_cursor {
    struct hv_scope *scope;
    const struct hv_kinds *kinds;
    struct hv_pass pass; /* The position in the current slice. */
    size_t next_slice;
};

struct hv_error *hv_closure_cursor_open(struct hv_heap *heap,
                                        const struct hv_closure_cursor_options *options,
                                        struct hv_closure_cursor **out)
{
    struct hv_closure_cursor_options filter = HV_OPTIONS_READ(hv_closure_cursor_options, options);
    HV_AUTO(hv_scope) scope = nullptr;
    HV_TRY(hv_scope_open(heap, filter.roots, filter.where, filter.statics, &scope));
    const struct hv_kinds *kinds = hv_index_get_kinds(scope, false);
    struct hv_pass pass = {
        .reader = hv_index_get_reader(scope), .slice = {scope->live}, .filter = scope->filter};
    *out = g_new(struct hv_closure_cursor, 1);
    **out = (struct hv_closure_cursor){g_steal_pointer(&scope), kinds, pass};
    return nullptr;
}

bool hv_closure_cursor_next(struct hv_closure_cursor *cursor, struct hv_closure_record *out)
{
    const struct hv_live *live = cursor->scope->live;
    uint32_t id;
    struct hv_closure closure;
    while (!hv_pass_next(&cursor->pass, &id, &closure)) {
        if (cursor->next_slice == hv_live_get_slice_count(live, cursor->scope->statics))
            return false;
        cursor->pass.slice = hv_live_get_slice(live, cursor->next_slice++);
    }
    *out = make_record(live, cursor->kinds, id, &closure);
    return true;
}

void hv_closure_cursor_close(struct hv_closure_cursor *cursor)
{
    if (!cursor)
        return;
    hv_scope_close(cursor->scope);
    g_free(cursor);
}
