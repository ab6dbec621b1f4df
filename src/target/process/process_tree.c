#include "target/process/process_tree.h"

#include "target/process/procfs.h"

struct process {
    int pid, parent_pid;
};

struct hv_process_tree {
    GArray *processes; /* struct process, sorted by pid, as /proc lists them. */
};

struct hv_process_tree *hv_process_tree_new(void)
{
    struct hv_process_tree *tree = g_new(struct hv_process_tree, 1);
    tree->processes = g_array_new(false, false, sizeof(struct process));
    return tree;
}

void hv_process_tree_free(struct hv_process_tree *tree)
{
    if (tree)
        g_array_unref(tree->processes);
    g_free(tree);
}

static int compare_pids(const void *left, const void *right)
{
    return HV_COMPARE(((const struct process *)left)->pid, ((const struct process *)right)->pid);
}

void hv_process_tree_refresh(struct hv_process_tree *tree)
{
    g_autoptr(GArray) previous = tree->processes;
    g_autoptr(GArray) pids = hv_proc_list_ids("/proc");
    tree->processes = g_array_sized_new(false, false, sizeof(struct process), pids->len);
    HV_EACH (const int, pid, pids) {
        struct process process = {*pid};
        unsigned index;
        if (g_array_binary_search(previous, &process, compare_pids, &index))
            process = g_array_index(previous, struct process, index);
        else
            process.parent_pid = (int)hv_proc_read_status_number(*pid, "PPid");
        g_array_append_val(tree->processes, process);
    }
}

GArray *hv_process_tree_list_children(const struct hv_process_tree *tree, int pid)
{
    GArray *children = g_array_new(false, false, sizeof(int));
    HV_EACH (const struct process, process, tree->processes)
        if (process->parent_pid == pid)
            g_array_append_val(children, process->pid);
    return children;
}
