#include "analysis/report/detectors/thunk_advice.h"

#include "analysis/common/children.h"
#include "analysis/report/detectors/holder.h"
#include "ghc/closure/builtin_constructors.h"

/* Returns the map type that has the constructor `key`, or nullptr. */
static const char *find_map_type(const char *key)
{
    static const char *const types[] = {"Map", "IntMap", "HashMap"};
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        g_autofree char *prefix = g_strdup_printf("Data.%s.", types[i]);
        if (g_str_has_prefix(key, prefix))
            return types[i];
    }
    return nullptr;
}

static const char *format_constructor_cure(const struct hv_detector_context *context,
                                           const struct hv_tree_edge *edge, uint32_t group)
{
    const struct hv_info *info = edge->parent.info;
    const char *map_type = find_map_type(info->key);
    if (map_type)
        return hv_detector_format(context,
                                  "The values of %s are lazy. Write them with Data.%s.Strict; fmap "
                                  "and the other instances stay lazy.",
                                  hv_detector_format_with_field(context, map_type, group),
                                  map_type);
    enum hv_builtin builtin = hv_builtin_classify(info);
    if (builtin == HV_BUILTIN_CONS)
        return hv_detector_format(context,
                                  "Evaluating %s does not evaluate its %s. Force them with ($!) or "
                                  "deepseq before the list is stored.",
                                  hv_detector_format_with_field(context, "list", group),
                                  edge->pointer_index ? "later cells" : "elements");
    if (builtin == HV_BUILTIN_TUPLE)
        return hv_detector_format(context,
                                  "Evaluating %s does not evaluate its components. Give them bang "
                                  "patterns, or use a data type with strict fields.",
                                  hv_detector_format_with_field(context, "tuple", group));
    const char *field = hv_info_get_field_name(info, edge->pointer_index);
    if (!field)
        return nullptr;
    return hv_detector_format(
        context, "%s %s of %s is lazy. %s", g_ascii_isdigit(*field) ? "Field" : "The field", field,
        info->key,
        hv_module_is_library(info->key) && !g_str_equal(info->package, "main")
            ? "Evaluate the value with ($!) before the constructor is applied to it."
            : "Make it strict with (!), or evaluate the value before it is stored.");
}

static const char *format_variable_cure(const struct hv_detector_context *context,
                                        const struct hv_tree_edge *edge, uint32_t group)
{
    struct hv_closure value;
    bool is_selector =
        hv_closure_load_value(context->tree->reader, edge->child, &value) == HV_DECODE_OK &&
        value.info->record.type == HV_THUNK_SELECTOR;
    const char *noun = "IORef", *cure = "modifyIORef', atomicModifyIORef', or writeIORef and ($!)";
    if (edge->parent.info->record.type == HV_TVAR)
        noun = "TVar", cure = "modifyTVar', or writeTVar and ($!)";
    else if (edge->parent.info->record.type <= HV_MVAR_DIRTY)
        noun = "MVar", cure = "($!) in putMVar, or in the action that is passed to modifyMVar_";
    else if (is_selector)
        cure = "atomicModifyIORef'";
    return hv_detector_format(context, "Evaluate each value before it is stored in %s: use %s.",
                              hv_detector_format_with_field(context, noun, group), cure);
}

static const char *format_cure(const struct hv_detector_context *context, hv_addr thunk)
{
    struct hv_tree_edge edge = hv_detector_find_holder(context, thunk);
    const struct hv_info *holder = edge.status == HV_TREE_EDGE_ABSENT ? nullptr : edge.parent.info;
    uint32_t group = holder ? hv_detector_find_group(context, edge.parent.addr) : 0;
    const char *cure = nullptr;
    if (holder && hv_info_has_fields(holder))
        cure = format_constructor_cure(context, &edge, group);
    else if (holder && holder->class == HV_CLASS_MUTABLE)
        cure = format_variable_cure(context, &edge, group);
    else if (holder && holder->class == HV_CLASS_ARRAY)
        cure = hv_detector_format(context,
                                  "The elements of %s are lazy. Evaluate each with ($!) as it is "
                                  "written, or use an unboxed array.",
                                  hv_detector_format_with_field(context, "array", group));
    else if (holder && (holder->class == HV_CLASS_FUNCTION || holder->record.type == HV_STACK))
        cure = "A local variable holds the value. Evaluate it where it is bound: with a bang "
               "pattern, or for an accumulator with foldl' or modify'.";
    return cure ? cure : "Evaluate the value where it is made, with a bang pattern or ($!).";
}

static bool has_exact_name(const struct hv_origin *origin)
{
    return origin && origin->source != HV_ORIGIN_NEAR_SYMBOL;
}

void hv_suspect_set_thunk_advice(const struct hv_detector_context *context,
                                 struct hv_suspect *suspect)
{
    suspect->advice = format_cure(context, suspect->example);
    if (has_exact_name(suspect->origin) && hv_origin_is_user_code(suspect->origin) &&
        suspect->origin->name) {
        g_autofree char *name = hv_origin_format_qualified(suspect->origin);
        suspect->advice =
            hv_detector_format(context, "%s The code to change is in %s.", suspect->advice, name);
    }
    struct hv_closure thunk;
    if (has_exact_name(suspect->origin) ||
        hv_closure_load(context->tree->reader, suspect->example, &thunk) != HV_DECODE_OK)
        return;
    g_autofree struct hv_pointer_resolver *resolver = g_new0(struct hv_pointer_resolver, 1);
    resolver->reader = context->tree->reader;
    resolver->live = context->tree->scope->live;
    const char *children =
        hv_strings_move_into(context->strings, hv_children_format_summary(resolver, &thunk));
    if (!suspect->contents && *children)
        suspect->contents = children;
    /* That a link refers to the next one does not help to identify it. */
    if (*children && !g_str_equal(children, "thunk"))
        suspect->advice =
            hv_detector_format(context, "%s The thunk has no exact name; it refers to (%s).",
                               suspect->advice, children);
}
