#include "analysis/holders/root_steps.h"

#include "analysis/common/label.h"
#include "analysis/common/plain_terms.h"
#include "ghc/closure/variable.h"
#include "ghc/containers/container.h"

char *hv_user_code_format_location(const struct hv_origin *origin)
{
    if (!origin || !hv_origin_is_user_code(origin))
        return nullptr;
    g_autofree char *name = hv_origin_format(origin);
    return g_strconcat(origin->source == HV_ORIGIN_NEAR_SYMBOL ? "" : "in ", name, nullptr);
}

char *hv_value_format_location(struct hv_program *program, const struct hv_info *code,
                               const struct hv_holder *referrer)
{
    char *location = hv_user_code_format_location(
        code ? hv_names_find_origin(program->names, code->record.addr, 0) : nullptr);
    if (location)
        return location;
    return g_strconcat("of ",
                       referrer->kind == HV_HOLDER_THREADS ? "a thread"
                       : referrer->kind == HV_HOLDER_CAFS  ? "an unnamed CAF"
                                                           : referrer->step,
                       nullptr);
}

struct hv_root_step hv_root_get_step(const struct hv_root *root)
{
    switch (root->kind) {
    case HV_ROOT_NAMED:
        return (struct hv_root_step){HV_HOLDER_BINDING, root->name};
    case HV_ROOT_STABLE:
        return (struct hv_root_step){HV_HOLDER_ROOTS, hv_string_intern("stable pointers")};
    case HV_ROOT_SPARK:
        return (struct hv_root_step){HV_HOLDER_ROOTS, hv_string_intern("sparks")};
    default:
        return (struct hv_root_step){HV_HOLDER_ROOTS, hv_string_intern("the runtime")};
    }
}

struct hv_root_step hv_caf_get_step(struct hv_program *program, const struct hv_closure *caf)
{
    const struct hv_origin *origin = hv_names_find_static(program->names, caf->addr);
    g_autofree char *name = origin && origin->name && origin->source != HV_ORIGIN_NEAR_SYMBOL
                                ? hv_origin_format_qualified(origin)
                                : nullptr;
    return name ? (struct hv_root_step){HV_HOLDER_BINDING, hv_string_intern(name)}
                : (struct hv_root_step){HV_HOLDER_CAFS, hv_string_intern("unnamed CAFs")};
}

const char *hv_value_get_step(struct hv_reader *reader, const struct hv_closure *value)
{
    struct hv_closure variable;
    if (hv_info_is_variable_box(value->info) &&
        hv_closure_load(reader, hv_variable_get_contents(value), &variable) == HV_DECODE_OK)
        value = &variable;
    struct hv_container container;
    if (hv_container_match(&(struct hv_container_reader){reader}, value->addr, &container))
        return hv_string_intern(container.name);
    if (value->info->class == HV_CLASS_CONSTRUCTOR && value->info->name)
        return hv_string_intern(value->info->name);
    if (value->info->class == HV_CLASS_THUNK)
        return hv_string_intern("thunk");
    g_autofree char *key = hv_info_format_key(value->info, nullptr, false);
    g_autofree char *term = hv_text_use_plain_terms(key);
    return hv_string_intern(term);
}
