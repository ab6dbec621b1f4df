#include "analysis/graph/merge_rules.h"

/** Kind groups: containers with several constructors, and unnamed code. */
enum kind_group {
    KIND_GROUP_INT_MAP,
    KIND_GROUP_INT_SET,
    KIND_GROUP_SEQUENCE,
    KIND_GROUP_HASH_MAP,
    KIND_GROUP_FINGER_TREE,
    KIND_GROUP_UNNAMED_THUNKS,
    KIND_GROUP_UNNAMED_FUNCTIONS,
    KIND_GROUP_NONE
};

static enum kind_group get_container_kind_group(const char *key)
{
    static const char *const module_prefixes[] = {
        [KIND_GROUP_INT_MAP] = "Data.IntMap.",         [KIND_GROUP_INT_SET] = "Data.IntSet.",
        [KIND_GROUP_SEQUENCE] = "Data.Sequence.",      [KIND_GROUP_HASH_MAP] = "Data.HashMap.",
        [KIND_GROUP_FINGER_TREE] = "Data.FingerTree.",
    };
    for (enum kind_group group = 0; group < G_N_ELEMENTS(module_prefixes); group++)
        if (g_str_has_prefix(key, module_prefixes[group]))
            return group;
    return KIND_GROUP_NONE;
}

bool hv_key_is_container_node(const char *key)
{
    return get_container_kind_group(key) != KIND_GROUP_NONE;
}

static bool has_approximate_name(const struct hv_kind *kind)
{
    return kind->origin && kind->origin->source == HV_ORIGIN_NEAR_SYMBOL;
}

/* The approximate name of a library function adds nothing to the constructors around it. */
static bool has_useful_name(const struct hv_kind *kind)
{
    if (has_approximate_name(kind) && kind->origin->module &&
        hv_module_is_library(kind->origin->module))
        return false;
    return g_str_has_prefix(kind->key, "thunk ") || g_str_has_prefix(kind->key, "function ");
}

/* Info tables near one symbol are distinct, adjacent kinds that print identically. */
static bool have_same_approximate_name(const struct hv_kind *a, const struct hv_kind *b)
{
    return has_approximate_name(a) && has_approximate_name(b) && a->info->class == b->info->class &&
           !g_strcmp0(a->origin->name, b->origin->name) &&
           !g_strcmp0(a->origin->module, b->origin->module);
}

static enum kind_group get_kind_group(const struct hv_kind *kind)
{
    if (hv_info_is_code(kind->info) && !has_useful_name(kind))
        return kind->info->class == HV_CLASS_THUNK ? KIND_GROUP_UNNAMED_THUNKS
                                                   : KIND_GROUP_UNNAMED_FUNCTIONS;
    return get_container_kind_group(kind->key);
}

/* Returns the other kind group whose runs `kind` continues. A HashMap's branches are arrays. */
static enum kind_group get_host_kind_group(const struct hv_kind *kind)
{
    if (get_kind_group(kind) == KIND_GROUP_UNNAMED_FUNCTIONS)
        return KIND_GROUP_UNNAMED_THUNKS;
    return g_str_equal(kind->key, "SMALL_MUT_ARR_PTRS_FROZEN") ? KIND_GROUP_HASH_MAP
                                                               : KIND_GROUP_NONE;
}

static enum hv_merge_policy get_merge_policy(const struct hv_kind *kind)
{
    switch (kind->info->class) {
    case HV_CLASS_INDIRECTION:
        return HV_MERGE_LINK;
    case HV_CLASS_THUNK:
        return has_useful_name(kind) && !has_approximate_name(kind) ? HV_MERGE_PLAIN
                                                                    : HV_MERGE_LAZY;
    case HV_CLASS_CONSTRUCTOR:
        return hv_module_is_library(kind->key) ? HV_MERGE_CONTAINER : HV_MERGE_PLAIN;
    default:
        return HV_MERGE_CONTAINER;
    }
}

struct hv_merge_rule *hv_merge_rules_new(const struct hv_spanning_tree *spanning,
                                         bool separate_code)
{
    const struct hv_kinds *kinds = spanning->kinds;
    uint32_t representatives[KIND_GROUP_NONE + 1] = {[0 ... KIND_GROUP_NONE] = HV_NO_KIND};
    for (uint32_t kind = 0; kind < kinds->count; kind++)
        representatives[get_kind_group(&kinds->kinds[kind])] = kind;
    representatives[KIND_GROUP_NONE] = HV_NO_KIND;

    struct hv_merge_rule *rules = g_new(struct hv_merge_rule, spanning->static_kind + 1);
    for (uint32_t kind = 0; kind < kinds->count; kind++) {
        enum kind_group kind_group = get_kind_group(&kinds->kinds[kind]);
        uint32_t representative =
            kind_group == KIND_GROUP_NONE ? kind : representatives[kind_group];
        if (kind && have_same_approximate_name(&kinds->kinds[kind - 1], &kinds->kinds[kind]))
            representative = rules[kind - 1].kind_group;
        uint32_t host = representatives[get_host_kind_group(&kinds->kinds[kind])];
        rules[kind] = (struct hv_merge_rule){get_merge_policy(&kinds->kinds[kind]), representative,
                                             host == HV_NO_KIND ? representative : host};
    }
    uint32_t caf_kind = spanning->caf_kind, static_kind = spanning->static_kind;
    rules[caf_kind] = (struct hv_merge_rule){HV_MERGE_BARRIER, caf_kind, caf_kind};
    rules[static_kind] = (struct hv_merge_rule){
        separate_code ? HV_MERGE_CONTAINER : HV_MERGE_HIDDEN, static_kind, static_kind};
    return rules;
}
