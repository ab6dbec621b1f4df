/* The threads among the roots, grouped by where they wait. */
#ifndef HV_ANALYSIS_HOLDERS_THREAD_GROUPS_H
#define HV_ANALYSIS_HOLDERS_THREAD_GROUPS_H

#include "analysis/common/scope.h"

struct hv_thread_group {
    const char *name; /**< Interned: "threads in Main.serve (Main.hs:12)". It need not be unique. */
    uint32_t thread_count;
};

struct hv_grouped_thread {
    uint64_t number; /**< The id that the runtime gave it. */
    hv_addr addr;
    uint32_t id;
    uint16_t group;
};

struct hv_thread_groups {
    /** struct hv_thread_group. The threads that are not blocked are one group, which also takes any
     *  that would exceed 1,000 groups. */
    GArray *groups;
    GArray *threads; /**< struct hv_grouped_thread, oldest first. Each occurs once. */
};

struct hv_thread_groups *hv_thread_groups_new(const struct hv_scope *scope);
void hv_thread_groups_free(struct hv_thread_groups *groups);
HV_DEFINE_AUTO(hv_thread_groups, hv_thread_groups_free)

#endif
