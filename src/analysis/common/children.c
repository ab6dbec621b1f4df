#include "analysis/common/children.h"

void hv_pointer_resolver_load_static(const struct hv_pointer_resolver *resolver, hv_addr addr,
                                     struct hv_static_child *out)
{
    *out = (struct hv_static_child){addr, hv_live_get_static_id(resolver->live, addr)};
    struct hv_closure value;
    if (out->id != HV_NO_ID &&
        hv_closure_load_value(resolver->reader, addr, &value) == HV_DECODE_OK)
        out->value = value;
}

struct summary {
    struct hv_pointer_resolver *resolver;
    GString *text;
    unsigned count;
};

static char *format_short_name(struct hv_program *program, const struct hv_closure *closure)
{
    const struct hv_info *info = closure->info;
    if (info->name)
        return g_strdup(info->name);
    if (!hv_info_is_compiled(info))
        return hv_info_format_key(info, nullptr, false);
    if (info->class == HV_CLASS_THUNK)
        return g_strdup("thunk");
    const struct hv_origin *origin = hv_closure_find_origin(program, closure);
    g_autofree char *name = origin && origin->source != HV_ORIGIN_NEAR_SYMBOL
                                ? hv_origin_format_short(origin)
                                : nullptr;
    return g_strjoin(" ", "function", name, nullptr);
}

static void append_child_names(void *data, enum hv_pointer_kind pointer_kind, const uint64_t *slots,
                               size_t count, const struct hv_info *)
{
    constexpr unsigned MAX_NAME_COUNT = 4;
    struct summary *summary = data;
    struct hv_closure child;
    for (size_t i = 0;
         hv_pointer_is_data(pointer_kind) && i < count && summary->count <= MAX_NAME_COUNT; i++) {
        if (!hv_child_load(summary->resolver, slots[i], &child))
            continue;
        g_autofree char *name = format_short_name(summary->resolver->reader->program, &child);
        g_string_append(summary->text, summary->count ? ", " : "");
        g_string_append(summary->text, summary->count++ < MAX_NAME_COUNT ? name : "…");
    }
}

char *hv_children_format_summary(struct hv_pointer_resolver *resolver,
                                 const struct hv_closure *closure)
{
    struct summary summary = {resolver, g_string_new(nullptr)};
    hv_closure_visit_pointers(resolver->reader, closure, append_child_names, &summary);
    return g_string_free(summary.text, false);
}

/* Keeps the lowest kinds, sorted, so that the result does not depend on the element order. */
void hv_child_signature_add_unordered(struct hv_child_signature *signature, uint32_t kind)
{
    uint32_t position = 0;
    while (position < signature->count && signature->children[position] < kind)
        position++;
    if (kind == HV_NO_KIND ||
        (position < signature->count && signature->children[position] == kind))
        return;
    if (signature->count == HV_MAX_SIGNATURE_CHILDREN)
        signature->truncated = true;
    else
        signature->count++;
    if (position == HV_MAX_SIGNATURE_CHILDREN)
        return;
    memmove(&signature->children[position + 1], &signature->children[position],
            (signature->count - position - 1) * sizeof *signature->children);
    signature->children[position] = kind;
}

static const char *get_kind_key(const struct hv_child_signature *signature, uint32_t kind)
{
    return kind == HV_NO_KIND ? "?" : signature->kinds->kinds[kind].key;
}

char *hv_child_signature_format(const struct hv_child_signature *signature)
{
    GString *key = g_string_new(get_kind_key(signature, signature->parent));
    const char *open = signature->ordered ? "[" : "{", *close = signature->ordered ? "]" : "}";
    for (uint32_t i = 0; i < signature->count; i++)
        g_string_append_printf(key, "%s%s", i ? ", " : open,
                               get_kind_key(signature, signature->children[i]));
    if (signature->count)
        g_string_append_printf(key, "%s%s", signature->truncated ? ", …" : "", close);
    return g_string_free(key, false);
}
