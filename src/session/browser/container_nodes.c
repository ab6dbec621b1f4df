/* An iteration reads each node before the first entry below it. */
#include "session/browser/container_nodes.h"

struct node_visit {
    hv_container_node_fn *visit;
    void *data;
    bool is_search_tree;
    size_t entry_index;
    GArray *stack; /* The hv_addr of the nodes that have been read, and have no position yet. */
};

static hv_addr get_top(const GArray *stack)
{
    return stack->len ? g_array_index(stack, hv_addr, stack->len - 1) : 0;
}

static void push_node(void *data, const struct hv_closure *closure, hv_addr, uint64_t)
{
    GArray *stack = ((struct node_visit *)data)->stack;
    if (closure && closure->info->class != HV_CLASS_INDIRECTION && !closure->info->record.nullary &&
        closure->addr != get_top(stack))
        g_array_append_vals(stack, &closure->addr, 1);
}

static bool pop_nodes(void *data, const struct hv_container_entry *entry)
{
    struct node_visit *visit = data;
    if (entry->value.kind == HV_ITEM_NONE)
        return true;
    size_t count = visit->is_search_tree ? MIN(visit->stack->len, 1) : visit->stack->len;
    for (size_t height = 0; height < count; height++) {
        if (!visit->visit(visit->data, get_top(visit->stack),
                          (struct hv_container_node_position){visit->entry_index, height}))
            return false;
        g_array_set_size(visit->stack, visit->stack->len - 1);
    }
    visit->entry_index++;
    return true;
}

void hv_container_visit_nodes(struct hv_reader *reader, const struct hv_container *container,
                              hv_container_node_fn *visit, void *data)
{
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof(hv_addr));
    if (container->addr)
        g_array_append_vals(stack, &container->addr, 1);
    struct node_visit state = {
        visit, data, g_str_equal(container->name, "Map") || g_str_equal(container->name, "Set"),
        .stack = stack};
    hv_container_iterate(&(struct hv_container_reader){reader, 0, push_node, &state}, container,
                         pop_nodes, &state);
}

struct node_search {
    struct hv_container_node_position position;
    hv_addr node;
};

static bool match_position(void *data, hv_addr node, struct hv_container_node_position position)
{
    struct node_search *search = data;
    if (position.entry_index == search->position.entry_index &&
        position.height == search->position.height)
        search->node = node;
    return position.entry_index <= search->position.entry_index;
}

hv_addr hv_container_find_node(struct hv_reader *reader, const struct hv_container *container,
                               struct hv_container_node_position position)
{
    struct node_search search = {position};
    hv_container_visit_nodes(reader, container, match_position, &search);
    return search.node;
}
