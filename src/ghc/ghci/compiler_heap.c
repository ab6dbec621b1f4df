#include "ghc/ghci/compiler_heap.h"

#include "base/limits.h"
#include "ghc/closure/selector_thunk.h"
#include "ghc/closure/thread.h"

bool hv_closure_load_field(struct hv_reader *reader, const struct hv_closure *closure,
                           uint32_t index, struct hv_closure *out)
{
    if (!closure->info->size_words || index >= closure->info->record.ptrs ||
        hv_closure_load_value(reader, hv_untag(hv_closure_get_payload(closure)[index]), out))
        return false;
    if (out->info->record.type != HV_THUNK_SELECTOR)
        return true;
    hv_addr referent = hv_selector_thunk_get_referent(reader, out);
    return referent == hv_untag(hv_closure_get_payload(out)[0]) ||
           !hv_closure_load_value(reader, referent, out);
}

GArray *hv_closure_load_list(struct hv_reader *reader, const struct hv_closure *list)
{
    g_autoptr(GArray) elements = g_array_new(false, false, sizeof(struct hv_closure));
    struct hv_closure cell = *list, element;
    while (elements->len < HV_MAX_FIELDS && hv_closure_is_named(&cell, ":") &&
           hv_closure_load_field(reader, &cell, 0, &element)) {
        g_array_append_val(elements, element);
        if (!hv_closure_load_field(reader, &cell, 1, &cell))
            return nullptr;
    }
    return hv_closure_is_named(&cell, "[]") ? g_steal_pointer(&elements) : nullptr;
}

GArray *hv_closure_load_list_field(struct hv_reader *reader, const struct hv_closure *closure,
                                   uint32_t index)
{
    struct hv_closure list;
    return hv_closure_load_field(reader, closure, index, &list)
               ? hv_closure_load_list(reader, &list)
               : nullptr;
}

uint64_t hv_closure_get_word(const struct hv_closure *closure, uint32_t index)
{
    const struct hv_info *info = closure->info;
    uint64_t word_index = (uint64_t)info->payload_offset + info->record.ptrs + index;
    return info->size_words && word_index < closure->size_words ? closure->words[word_index] : 0;
}

/* A FastString's words are its unique and its length in characters. Its bytes are a byte array in
 * the first pointer, or in GHC 8.10 an unpacked ByteString. */
static struct hv_extent find_fast_string_bytes(struct hv_reader *reader,
                                               const struct hv_closure *string)
{
    enum { ADDRESS = 2, OFFSET, LENGTH };
    if (reader->program->source->build.version < 900) {
        hv_addr start = hv_closure_get_word(string, ADDRESS) + hv_closure_get_word(string, OFFSET);
        return (struct hv_extent){start, start + hv_closure_get_word(string, LENGTH)};
    }
    struct hv_closure array;
    if (!hv_closure_load_field(reader, string, 0, &array) || array.info->class != HV_CLASS_BYTES)
        return (struct hv_extent){};
    hv_addr start = hv_byte_array_get_addr(&array);
    return (struct hv_extent){start, start + hv_byte_array_get_length(&array)};
}

const char *hv_compiler_read_fast_string(struct hv_reader *reader, const struct hv_closure *string)
{
    if (!hv_closure_is_named(string, "FastString"))
        return nullptr;
    struct hv_extent extent = find_fast_string_bytes(reader, string);
    uint64_t size_bytes = extent.end - extent.start;
    if (!size_bytes || size_bytes > HV_MAX_NAME_BYTES)
        return nullptr;
    g_autofree char *text = g_strndup(
        hv_memory_get_bytes(reader->program->source->memory, extent.start, size_bytes), size_bytes);
    return hv_string_intern(text);
}

/* A Name's pointers are its sort, its OccName and its SrcSpan. */
const char *hv_compiler_read_name(struct hv_reader *reader, const struct hv_closure *name)
{
    struct hv_closure part = *name;
    if (hv_closure_is_named(name, "Name") && !hv_closure_load_field(reader, name, 1, &part))
        return nullptr;
    return hv_closure_is_named(&part, "OccName") && hv_closure_load_last_field(reader, &part, &part)
               ? hv_compiler_read_fast_string(reader, &part)
               : nullptr;
}

const char *hv_compiler_read_module(struct hv_reader *reader, const struct hv_closure *name)
{
    struct hv_closure part;
    return hv_closure_is_named(name, "Name") && hv_closure_load_field(reader, name, 0, &part) &&
                   hv_closure_load_field(reader, &part, 0, &part) &&
                   hv_closure_is_named(&part, "Module") &&
                   hv_closure_load_last_field(reader, &part, &part)
               ? hv_compiler_read_fast_string(reader, &part)
               : nullptr;
}

struct search {
    struct hv_reader *reader;
    GHashTable *seen;
    GArray *queue; /* hv_addr */
};

static void enqueue_pointers(void *data, enum hv_pointer_kind kind, const uint64_t *slots,
                             size_t count, const struct hv_info *)
{
    struct search *search = data;
    for (size_t i = 0; i < count && kind != HV_POINTER_SRT; i++) {
        hv_addr addr = hv_untag(slots[i]);
        if (hv_reader_is_in_heap(search->reader, addr) &&
            g_hash_table_add(search->seen, GSIZE_TO_POINTER(addr)))
            g_array_append_val(search->queue, addr);
    }
}

bool hv_compiler_search(struct hv_reader *reader, hv_addr start, size_t max_count,
                        hv_search_fn *visit, void *data)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    g_autoptr(GArray) queue = g_array_new(false, false, sizeof(hv_addr));
    struct search search = {reader, seen, queue};
    enqueue_pointers(&search, HV_POINTER_FIELD, &start, 1, nullptr);
    for (size_t i = 0; i < MIN(queue->len, max_count); i++) {
        struct hv_closure closure;
        if (hv_closure_load_value(reader, g_array_index(queue, hv_addr, i), &closure))
            continue;
        enum hv_search_action action = visit(data, &closure);
        if (action == HV_SEARCH_STOP)
            return true;
        if (action == HV_SEARCH_EXPAND)
            hv_closure_visit_pointers(reader, &closure, enqueue_pointers, &search);
    }
    return false;
}

/* rts/TopHandler.c keeps a weak pointer to the main thread, in one of the first stable pointers. */
static hv_addr find_main_stack(struct hv_reader *reader)
{
    constexpr uint64_t MAX_STABLE_POINTER = 64;
    HV_EACH (const struct hv_root, root, reader->program->capture->roots) {
        struct hv_closure weak, key;
        if (root->kind == HV_ROOT_STABLE && root->number < MAX_STABLE_POINTER &&
            !hv_closure_load(reader, root->addr, &weak) && weak.info->record.type == HV_WEAK &&
            !hv_closure_load(reader, hv_untag(hv_closure_get_payload(&weak)[HV_WEAK_KEY]), &key) &&
            key.info->record.type == HV_TSO)
            return hv_thread_decode(reader, &key).stack;
    }
    return 0;
}

struct session_search {
    hv_search_fn *visit;
    void *data;
};

static enum hv_search_action visit_session(void *data, const struct hv_closure *closure)
{
    static const char *const wrappers[] = {"Session", "STRef", "MVar",   "Just", "HscEnv",
                                           "Interp",  "(,)",   "Tuple2", nullptr};
    const struct session_search *search = data;
    enum hv_search_action action = search->visit(search->data, closure);
    const struct hv_info *info = closure->info;
    bool is_wrapper = info->class == HV_CLASS_MUTABLE || info->class == HV_CLASS_THUNK ||
                      info->record.type == HV_STACK || hv_closure_is_one_of(closure, wrappers);
    return action == HV_SEARCH_SKIP && is_wrapper ? HV_SEARCH_EXPAND : action;
}

bool hv_compiler_search_session(struct hv_reader *reader, size_t max_count, hv_search_fn *visit,
                                void *data)
{
    return hv_compiler_search(reader, find_main_stack(reader), max_count, visit_session,
                              &(struct session_search){visit, data});
}

bool hv_compiler_leads_to_home_modules(const struct hv_closure *closure)
{
    static const char *const parents[] = {
        "UnitEnv", "UnitEnvGraph", "HomeUnitEnv", "HPT",         "UDFM",
        "Bin",     "Tip",          "TaggedVal",   "HomeModInfo", nullptr,
    };
    return hv_closure_is_one_of(closure, parents);
}

struct map_search {
    hv_map_entry_fn *visit;
    void *data;
};

static enum hv_search_action visit_map(void *data, const struct hv_closure *closure)
{
    const struct map_search *search = data;
    if (hv_closure_is_named(closure, "Tip"))
        search->visit(search->data, closure);
    return hv_closure_is_named(closure, "Bin") || closure->info->class == HV_CLASS_THUNK
               ? HV_SEARCH_EXPAND
               : HV_SEARCH_SKIP;
}

void hv_compiler_visit_map(struct hv_reader *reader, hv_addr map, hv_map_entry_fn *visit,
                           void *data)
{
    hv_compiler_search(reader, map, 2 * HV_MAX_GHCI_NAMES, visit_map,
                       &(struct map_search){visit, data});
}
