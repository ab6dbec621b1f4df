#include "profile/launch/program_search.h"

#include "ghc/rts/heap_reservation.h"
#include "profile/launch/wrappers.h"
#include "target/process/procfs.h"

/* The parent of a process is cached, so a reused pid could form a cycle. */
constexpr unsigned MAX_TREE_DEPTH = 64;
constexpr unsigned CURRENT_PROGRAM_WEIGHT = 2;

struct search {
    struct hv_process_tree *tree;
    const struct hv_running_program *current;
    struct hv_running_program best;
    uint64_t best_weight;
};

static void add_candidate(struct search *search, int pid, const char *executable, unsigned factor)
{
    uint64_t weight = factor * hv_proc_read_resident_bytes(pid);
    if (weight <= search->best_weight)
        return;
    g_free(search->best.executable);
    search->best = (struct hv_running_program){pid, g_strdup(executable)};
    search->best_weight = weight;
}

/* `wrapper_arguments` is the command line of the nearest wrapper above `pid`, or nullptr. */
// NOLINTNEXTLINE(misc-no-recursion): MAX_TREE_DEPTH bounds it.
static void visit_process(struct search *search, int pid, const char *const *wrapper_arguments,
                          unsigned depth)
{
    g_autofree char *executable = hv_proc_read_executable_path(pid);
    if (pid == search->current->pid && g_strcmp0(executable, search->current->executable) == 0) {
        add_candidate(search, pid, executable, CURRENT_PROGRAM_WEIGHT);
        return;
    }
    g_auto(GStrv) command_line = hv_proc_read_arguments(pid);
    const char *const *arguments = (const char *const *)command_line;
    /* The command line is empty during an exec. */
    if (executable && arguments && *arguments) {
        if (hv_is_wrapper(executable, arguments)) {
            wrapper_arguments = arguments;
        } else if (wrapper_arguments &&
                   hv_is_build_step(executable, arguments, wrapper_arguments)) {
            /* `cabal test` and `stack test` run a test suite through Setup. */
            if (!g_strv_contains(arguments, "test") && !g_strv_contains(arguments, "bench"))
                return;
        } else if (hv_has_heap_reservation(pid)) {
            /* An exec since the first read could have made it a wrapper or a build step. */
            g_autofree char *latest_executable = hv_proc_read_executable_path(pid);
            if (g_strcmp0(latest_executable, executable) == 0)
                add_candidate(search, pid, executable, 1);
            return;
        }
    } else if (executable) {
        return;
    }
    if (depth == 0)
        hv_process_tree_refresh(search->tree);
    g_autoptr(GArray) children = hv_process_tree_list_children(search->tree, pid);
    HV_EACH (const int, child, children)
        if (depth < MAX_TREE_DEPTH)
            visit_process(search, *child, wrapper_arguments, depth + 1);
}

void hv_program_search_update(struct hv_process_tree *tree, int command_pid,
                              struct hv_running_program *program)
{
    struct search search = {tree, program};
    visit_process(&search, command_pid, nullptr, 0);
    g_free(program->executable);
    *program = search.best;
}
