#include "analysis/common/long_buffers.h"

#include "heap/closure_search.h"

struct collector {
    const struct hv_live *live;
    const struct hv_builtin_table *builtins;
    const struct hv_leaf_table *leaves;
};

static void add_if_long(const struct collector *collector, const struct hv_buffer *buffer,
                        bool is_string, hv_addr addr, GArray *buffers)
{
    if (!hv_buffer_is_long(buffer))
        return;
    struct hv_long_buffer entry = {buffer->addr, buffer->addr + buffer->size_bytes,
                                   buffer->encoding, is_string,
                                   hv_live_get_id(collector->live, addr)};
    g_array_append_val(buffers, entry);
}

/* Much faster than decoding, which reads the buffer's array. */
static bool can_be_long(const struct hv_leaf *leaf, const uint64_t *payload)
{
    return leaf->box
               ? hv_leaf_read_bits(leaf, payload) * leaf->element_bytes > HV_MAX_SHORT_BUFFER_BYTES
               : leaf->kind == HV_LEAF_VECTOR_POINTER;
}

/* A slice's last word is its length, in units of at most two bytes. */
static bool can_slice_be_long(const struct hv_closure *slice)
{
    return slice->words[slice->size_words - 1] > HV_MAX_SHORT_BUFFER_BYTES / 2;
}

static bool can_have_buffers(const void *data, const struct hv_info *info)
{
    const struct collector *collector = data;
    const struct hv_leaf_list *list = hv_leaf_table_get(collector->leaves, info);
    return hv_builtin_is_slice(hv_builtin_table_get(collector->builtins, info)) ||
           (list && list->has_buffers);
}

static void collect_buffers(const void *data, struct hv_reader *reader,
                            const struct hv_closure *closure, GArray *buffers)
{
    const struct collector *collector = data;
    enum hv_builtin builtin = hv_builtin_table_get(collector->builtins, closure->info);
    struct hv_buffer buffer;
    if (hv_builtin_is_slice(builtin) && can_slice_be_long(closure) &&
        hv_buffer_decode(reader, closure, builtin, &buffer))
        add_if_long(collector, &buffer, true, closure->addr, buffers);
    const struct hv_leaf_list *list = hv_leaf_table_get(collector->leaves, closure->info);
    if (!list || !list->has_buffers)
        return;
    struct hv_leaf_cursor cursor = hv_leaf_cursor_make(list, closure);
    for (const struct hv_leaf *leaf; (leaf = hv_leaf_cursor_next(&cursor));)
        if (can_be_long(leaf, cursor.payload) &&
            hv_leaf_decode_buffer(reader, leaf, cursor.payload, &buffer))
            add_if_long(collector, &buffer, leaf->kind == HV_LEAF_STRING, closure->addr, buffers);
}

static int compare_buffers(const void *left, const void *right)
{
    const struct hv_long_buffer *a = left, *b = right;
    return HV_COMPARE(a->start, b->start) ?: HV_COMPARE(b->end, a->end);
}

struct hv_error *hv_find_long_buffers(const struct hv_scope *scope,
                                      const struct hv_builtin_table *builtins,
                                      const struct hv_leaf_table *leaves, GArray **out)
{
    g_autoptr(GArray) buffers = g_array_new(false, false, sizeof(struct hv_long_buffer));
    HV_TRY(hv_closure_search_run(
        &(struct hv_closure_search){"finding buffers", can_have_buffers, collect_buffers,
                                    &(struct collector){scope->live, builtins, leaves}},
        scope->live, scope->heap->worker_count, &scope->heap->monitor, buffers));
    g_array_sort(buffers, compare_buffers);
    *out = g_steal_pointer(&buffers);
    return nullptr;
}
