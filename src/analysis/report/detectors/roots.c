/* Detects large numbers of stable pointers. Roots have no common dominator group, so their retained
 * sizes are summed here. */
#include "analysis/report/detectors/holder.h"

static constexpr uint64_t MIN_STABLE_POINTER_COUNT = 5000;

void hv_detect_stable_pointers(struct hv_detector_context *context)
{
    const struct hv_live *live = context->tree->scope->live;
    g_autofree uint64_t *seen = hv_set_new(live);
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(hv_addr));
    struct hv_counter counter = {};
    HV_EACH (struct hv_root, root, live->roots) {
        uint32_t id = root->kind == HV_ROOT_STABLE ? hv_live_get_id(live, root->addr) : HV_NO_ID;
        if (id < live->heap_count && hv_set_try_add(seen, id)) {
            hv_counter_add(&counter, root->addr,
                           hv_detector_get_retained_bytes(context, root->addr));
            g_array_append_val(values, root->addr);
        }
    }
    if (!hv_detector_is_numerous(context, &counter, MIN_STABLE_POINTER_COUNT))
        return;
    /* The first stable pointers belong to the runtime. */
    hv_addr example = g_array_index(values, hv_addr, values->len / 2);
    struct hv_suspect *suspect =
        hv_detector_add_suspect(context, "stable", example, counter.count, counter.bytes);
    suspect->summary = hv_detector_format(context, "%s stable pointers hold %s",
                                          hv_detector_format_count(context, counter.count),
                                          hv_detector_format_bytes(context, counter.bytes));
    suspect->advice = "Each newStablePtr needs its freeStablePtr, and each FunPtr from a "
                      "\"wrapper\" import its freeHaskellFunPtr.";
}
