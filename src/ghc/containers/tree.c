/* The depth-first traversal that tree-shaped containers share. */
#include "ghc/containers/provider.h"

/* The deepest valid tree is a HashMap's, with 13 levels of 32 children. A tree that needs more
 * than this is cyclic or corrupt. */
constexpr size_t MAX_TASKS = 1024;

struct task {
    uint64_t key, pointer;
    unsigned state;
    bool is_entry;
};

struct hv_tree_cursor {
    struct hv_traversal *traversal;
    size_t task_count;
    struct task *tasks;
};

static void push_task(struct hv_tree_cursor *cursor, struct task task)
{
    if (cursor->task_count < MAX_TASKS)
        cursor->tasks[cursor->task_count++] = task;
    else
        hv_traversal_add_gap(cursor->traversal, HV_CONTAINER_MALFORMED, 0);
}

void hv_tree_cursor_push_subtree(struct hv_tree_cursor *cursor, uint64_t pointer, unsigned state)
{
    push_task(cursor, (struct task){.pointer = pointer, .state = state});
}

void hv_tree_cursor_push_entry(struct hv_tree_cursor *cursor, uint64_t key, uint64_t value)
{
    push_task(cursor, (struct task){.key = key, .pointer = value, .is_entry = true});
}

void hv_traversal_walk_tree(struct hv_traversal *traversal, const struct hv_tree_type *type,
                            const struct hv_container_node *root)
{
    struct task tasks[MAX_TASKS];
    struct hv_tree_cursor cursor = {traversal, 0, tasks};
    struct hv_cycle_detector detector = {};
    type->expand(traversal, &cursor, root, 0);
    while (cursor.task_count && !traversal->is_stopped) {
        struct task task = tasks[--cursor.task_count];
        struct hv_container_node node;
        if (task.is_entry) {
            struct hv_item key = task.key ? hv_item_from_pointer(task.key) : (struct hv_item){};
            hv_traversal_add_entry(traversal, key, hv_item_from_pointer(task.pointer));
        } else if (hv_traversal_load_node(traversal, type->nodes, task.pointer, &node)) {
            if (!type->allows_sharing && hv_cycle_detector_add(&detector, &node))
                hv_traversal_add_gap(traversal, HV_CONTAINER_MALFORMED, 0);
            else
                type->expand(traversal, &cursor, &node, task.state);
        }
    }
}
