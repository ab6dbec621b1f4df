#include "analysis/report/detectors/activity.h"

#include "analysis/report/detectors/holder.h"
#include "ghc/closure/thread.h"

static bool load_thread(struct hv_reader *reader, hv_addr addr, struct hv_thread *out)
{
    struct hv_closure tso;
    if (hv_closure_load(reader, addr, &tso) != HV_DECODE_OK || tso.info->record.type != HV_TSO)
        return false;
    *out = hv_thread_decode(reader, &tso);
    return true;
}

static bool is_computing(const struct hv_thread *thread)
{
    return !thread->finished &&
           (thread->why_blocked == HV_NOT_BLOCKED || thread->why_blocked == HV_BLOCKED_ON_WRITE);
}

/* An idle IO manager is in a foreign call. A server always has a thread that waits otherwise. */
static bool is_batch_program(const struct hv_spanning_tree *spanning)
{
    bool has_computing_thread = false;
    HV_EACH (const struct hv_root, root, spanning->scope->live->roots) {
        struct hv_thread thread;
        if (root->kind != HV_ROOT_THREAD || !load_thread(spanning->reader, root->addr, &thread))
            continue;
        if (is_computing(&thread))
            has_computing_thread = true;
        else if (thread.why_blocked != HV_BLOCKED_ON_CALL &&
                 thread.why_blocked != HV_BLOCKED_ON_INTERRUPTIBLE_CALL)
            return false;
    }
    return has_computing_thread;
}

static bool is_in_register(const struct hv_live *live, hv_addr addr)
{
    HV_EACH (const struct hv_root, root, live->roots)
        if (root->kind == HV_ROOT_REGISTER && root->addr == addr)
            return true;
    return false;
}

enum hv_activity hv_detector_get_activity(const struct hv_detector_context *context, uint32_t index)
{
    const struct hv_spanning_tree *spanning = context->tree;
    const struct hv_dominator_group *groups = context->groups->groups;
    while (groups[index].parent) {
        index = groups[index].parent;
        const struct hv_label *holder = &groups[index].example;
        struct hv_thread thread;
        if (load_thread(spanning->reader, holder->addr, &thread))
            return is_computing(&thread) ? HV_ACTIVITY_IN_USE : HV_ACTIVITY_AT_REST;
        if (holder->info->class == HV_CLASS_MUTABLE ||
            (holder->info->class == HV_CLASS_ARRAY && !hv_info_is_frozen_array(holder->info)))
            return HV_ACTIVITY_AT_REST;
        if (spanning->nodes[hv_detector_get_tree_index(context, holder->addr)].kind ==
            spanning->caf_kind)
            return HV_ACTIVITY_CONSTANT;
    }
    return is_in_register(spanning->scope->live, groups[index].example.addr) ||
                   is_batch_program(spanning)
               ? HV_ACTIVITY_IN_USE
               : HV_ACTIVITY_AT_REST;
}
