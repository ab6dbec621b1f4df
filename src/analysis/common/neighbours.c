#include "analysis/common/neighbours.h"

#include "ghc/closure/variable.h"

struct search {
    struct hv_reader *reader;
    bool is_heap_only;
    struct hv_neighbours neighbours;
};

bool hv_neighbours_contain(const struct hv_neighbours *neighbours, hv_addr addr)
{
    for (unsigned i = 0; i < neighbours->count; i++)
        if (neighbours->addrs[i] == addr)
            return true;
    return false;
}

static void add_neighbours(void *data, enum hv_pointer_kind, const uint64_t *slots, size_t count,
                           const struct hv_info *)
{
    struct search *search = data;
    struct hv_neighbours *neighbours = &search->neighbours;
    for (size_t i = 0; i < MIN(count, HV_MAX_NEIGHBOURS); i++) {
        hv_addr addr = hv_untag(slots[i]);
        if (neighbours->count < HV_MAX_NEIGHBOURS && addr &&
            (!search->is_heap_only || hv_reader_is_in_heap(search->reader, addr)) &&
            !hv_neighbours_contain(neighbours, addr))
            neighbours->addrs[neighbours->count++] = addr;
    }
}

static struct hv_neighbours search_from(struct hv_reader *reader, hv_addr addr, bool is_heap_only)
{
    struct search search = {reader, is_heap_only, {{addr}, 1}};
    const struct hv_neighbours *neighbours = &search.neighbours;
    for (unsigned i = 0; i < neighbours->count && neighbours->count < HV_MAX_NEIGHBOURS; i++) {
        struct hv_closure closure;
        if (hv_closure_load(reader, neighbours->addrs[i], &closure) != HV_DECODE_OK ||
            closure.info->record.type == HV_TSO)
            continue;
        if (closure.info->class != HV_CLASS_MUTABLE)
            hv_closure_visit_pointers(reader, &closure, add_neighbours, &search);
        else if (is_heap_only && hv_info_is_variable(closure.info))
            add_neighbours(&search, HV_POINTER_FIELD,
                           &(uint64_t){hv_variable_get_contents(&closure)}, 1, nullptr);
    }
    return search.neighbours;
}

struct hv_neighbours hv_find_neighbours(struct hv_reader *reader, hv_addr addr)
{
    return search_from(reader, addr, false);
}

struct hv_neighbours hv_find_heap_neighbours(struct hv_reader *reader, hv_addr addr)
{
    return search_from(reader, addr, true);
}
