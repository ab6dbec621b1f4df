#include "analysis/report/detectors/holder.h"

#include "ghc/closure/builtin_constructors.h"
#include "ghc/containers/container.h"

uint32_t hv_detector_get_tree_index(const struct hv_detector_context *context, hv_addr addr)
{
    uint32_t id = addr ? hv_live_get_id(context->tree->scope->live, addr) : HV_NO_ID;
    return id == HV_NO_ID ? 0 : hv_tree_get_index(context->tree->tree, id);
}

uint64_t hv_detector_get_retained_bytes(const struct hv_detector_context *context, hv_addr addr)
{
    uint32_t index = hv_detector_get_tree_index(context, addr);
    return index ? context->tree->weights[index] : 0;
}

uint32_t hv_detector_find_group(const struct hv_detector_context *context, hv_addr addr)
{
    uint32_t path_group = context->tree->group_ids[hv_detector_get_tree_index(context, addr)];
    uint32_t index = 0;
    while (context->groups->groups[index].path_group != path_group)
        index++;
    return index;
}

struct hv_tree_edge hv_detector_find_holder(const struct hv_detector_context *context, hv_addr addr)
{
    const struct hv_spanning_tree *spanning = context->tree;
    uint32_t index = hv_detector_get_tree_index(context, addr);
    for (uint32_t parent; (parent = spanning->tree->parents[index]); index = parent) {
        enum hv_class class = hv_spanning_tree_get_class(spanning, spanning->nodes[parent].kind);
        if (class != HV_CLASS_THUNK && class != HV_CLASS_INDIRECTION)
            break;
    }
    return hv_tree_edge_find(spanning, index);
}

const char *hv_detector_get_container_name(const struct hv_detector_context *context,
                                           const struct hv_dominator_group *group)
{
    struct hv_container container;
    return group->example.info && hv_info_is_container(group->example.info) &&
                   hv_container_match(&(struct hv_container_reader){context->tree->reader},
                                      group->example.addr, &container)
               ? container.name
               : nullptr;
}

const char *hv_dominator_group_get_sequence_name(const struct hv_dominator_group *group)
{
    switch (hv_builtin_classify(group->example.info)) {
    case HV_BUILTIN_CONS:
        return "list";
    case HV_BUILTIN_BYTESTRING_CHUNK:
        return "lazy ByteString";
    case HV_BUILTIN_TEXT_CHUNK:
        return "lazy Text";
    default:
        return nullptr;
    }
}

const char *hv_detector_format_with_field(const struct hv_detector_context *context,
                                          const char *noun, uint32_t index)
{
    const struct hv_dominator_group *groups = context->groups->groups;
    for (; index; index = groups[index].parent) {
        struct hv_referring_field field = groups[index].field;
        if (field.is_significant && !g_ascii_isdigit(*field.name))
            return hv_detector_format(context, "the %s in the field %s", noun, field.name);
    }
    return hv_detector_format(context, "the %s", noun);
}

const char *hv_detector_format_container(const struct hv_detector_context *context, uint32_t index)
{
    const struct hv_dominator_group *groups = context->groups->groups;
    for (; index; index = groups[index].parent) {
        const char *name = hv_detector_get_container_name(context, &groups[index]);
        if (name)
            return hv_detector_format_with_field(context, name, index);
    }
    return nullptr;
}
