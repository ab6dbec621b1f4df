/* A stale variable or list head adds nothing false. Each collection copies every unfinished thread
 * and every WEAK of the generations that it collects, and so overwrites the previous header. */
#include "ghc/rts/collection_roots.h"

#include "ghc/closure/info_table.h"
#include "ghc/closure/thread.h"
#include "ghc/rts/c_variables.h"
#include "ghc/rts/forwarding.h"

struct list_search {
    const struct hv_runtime *runtime;
    struct hv_reader *reader;
    enum hv_type type;
    unsigned link_offset;
    GArray *elements;
    GHashTable *visited;    /* Addresses of originals and of copies. */
    GHashTable *thread_ids; /* Of `elements`. Two collector threads can both copy a TSO. */
};

/* A finalized weak pointer stays on its list. */
static bool is_element(const struct list_search *search, const struct hv_closure *closure)
{
    return closure->info->record.type == search->type ||
           (search->type == HV_WEAK && g_strcmp0(closure->info->name, "DEAD_WEAK") == 0);
}

static void add_element(struct list_search *search, const struct hv_closure *closure)
{
    enum hv_type type = closure->info->record.type;
    if (type == HV_WEAK ||
        (type == HV_TSO &&
         g_hash_table_add(search->thread_ids,
                          GSIZE_TO_POINTER(hv_thread_decode(search->reader, closure).id))))
        g_array_append_val(search->elements, closure->addr);
}

/* The copy of an element can be on another list than its original, so both links are followed. */
static void search_list(struct list_search *search, hv_addr head)
{
    struct hv_reader *reader = search->reader;
    g_autoptr(GArray) pending = g_array_append_val(g_array_new(false, false, sizeof head), head);
    while (pending->len) {
        hv_addr addr = hv_untag(g_array_index(pending, hv_addr, pending->len - 1));
        g_array_set_size(pending, pending->len - 1);
        if (!hv_reader_is_in_heap(reader, addr) ||
            !g_hash_table_add(search->visited, GSIZE_TO_POINTER(addr)))
            continue;
        hv_addr copy = hv_forwarding_resolve(reader, addr);
        struct hv_closure closure;
        if (hv_closure_load(reader, copy, &closure) || !is_element(search, &closure))
            continue;
        if (copy == addr)
            add_element(search, &closure);
        uint64_t link = 0;
        hv_memory_read_word(reader->program->source->memory, addr + search->link_offset, &link);
        g_array_append_val(pending, link);
        g_array_append_val(pending, copy);
    }
}

/* Searches the list at `offset` in each of `objects`, an array of hv_addr. */
static void search_lists(struct list_search *search, const GArray *objects, unsigned offset)
{
    HV_EACH (const hv_addr, object, objects)
        search_list(search, hv_runtime_read_field(search->runtime, *object, offset));
}

static bool points_to_element(const struct list_search *search, uint64_t word)
{
    struct hv_program *program = search->reader->program;
    uint64_t header;
    return word % 8 == 0 && hv_block_groups_find(program->capture->groups, word) &&
           hv_memory_read_word(program->source->memory, hv_forwarding_resolve(search->reader, word),
                               &header) &&
           hv_info_read_type(program, header) == search->type;
}

/* If `may_be_copying`, a variable can point to a copy that has a header but not yet all fields. */
static void search_c_variables(struct list_search *search, bool may_be_copying)
{
    HV_EACH (const struct hv_c_variables, variables, search->runtime->c_variables)
        for (size_t i = 0; i < variables->count; i++) {
            uint64_t word = variables->words[i];
            if (points_to_element(search, word) &&
                !(may_be_copying && hv_forwarding_is_recent_copy(search->reader->program, word)))
                search_list(search, word);
        }
}

void hv_collection_list_threads(const struct hv_runtime *runtime, struct hv_reader *reader,
                                GArray *addresses)
{
    const struct hv_layout *layout = &runtime->program->layout;
    g_autoptr(GHashTable) visited = g_hash_table_new(nullptr, nullptr);
    g_autoptr(GHashTable) ids = g_hash_table_new(nullptr, nullptr);
    struct list_search search = {runtime,   reader,  HV_TSO, layout->tso.global_link,
                                 addresses, visited, ids};
    search_lists(&search, runtime->generations, layout->generation.threads);
    search_lists(&search, runtime->generations, layout->generation.old_threads);
    search_c_variables(&search, hv_runtime_has_old_threads(runtime));
}

void hv_collection_list_weak_pointers(const struct hv_runtime *runtime, struct hv_reader *reader,
                                      GArray *addresses)
{
    const struct hv_layout *layout = &runtime->program->layout;
    g_autoptr(GHashTable) visited = g_hash_table_new(nullptr, nullptr);
    unsigned link_offset = 8 * (layout->header_words + HV_WEAK_LINK);
    struct list_search search = {runtime, reader, HV_WEAK, link_offset, addresses, visited};
    search_lists(&search, runtime->capabilities, layout->capability.weak_pointers);
    search_lists(&search, runtime->generations, layout->generation.weak_pointers);
    /* `old_weak_ptr_list` follows `old_threads`. */
    search_lists(&search, runtime->generations, layout->generation.old_threads + sizeof(hv_addr));
    search_c_variables(&search, true);
}
