#include "ghc/closure/variable.h"

/** In StgMVar, the value follows the head and the tail of the queue of blocked threads. */
static constexpr unsigned MVAR_VALUE_INDEX = 2;
static constexpr unsigned MAX_WRAPPER_COUNT = 4;

unsigned hv_variable_get_contents_index(const struct hv_info *info)
{
    return hv_info_is_mvar(info) ? MVAR_VALUE_INDEX : 0;
}

bool hv_info_is_variable(const struct hv_info *info)
{
    enum hv_type type = info->record.type;
    bool has_variable_type = type == HV_MUT_VAR_CLEAN || type == HV_MUT_VAR_DIRTY ||
                             type == HV_TVAR || hv_info_is_mvar(info);
    return has_variable_type && info->record.ptrs > hv_variable_get_contents_index(info);
}

/* GHC 9.10 moved them to ghc-internal, and renamed their modules. */
bool hv_constructor_is_variable_box(const char *package, const char *name)
{
    static const char *const names[] = {"STRef", "MVar", "TVar", nullptr};
    return g_strv_contains(names, name) &&
           (g_str_equal(package, "base") || g_str_equal(package, "ghc-internal"));
}

bool hv_info_is_variable_box(const struct hv_info *info)
{
    return info->name && info->record.ptrs == 1 &&
           hv_constructor_is_variable_box(info->package, info->name);
}

bool hv_info_is_handle(const struct hv_info *info)
{
    return info->key && info->record.ptrs >= 2 &&
           (g_str_has_suffix(info->key, ".IO.Handle.Types.FileHandle") ||
            g_str_has_suffix(info->key, ".IO.Handle.Types.DuplexHandle"));
}

hv_addr hv_variable_get_contents(const struct hv_closure *variable)
{
    const uint64_t *payload = hv_closure_get_payload(variable);
    return hv_untag(payload[hv_variable_get_contents_index(variable->info)]);
}

static struct hv_span get_wrapped_words(const struct hv_closure *closure)
{
    const struct hv_info *info = closure->info;
    if (info->record.type == HV_PAP)
        return hv_closure_get_body(closure);
    bool is_wrapper =
        info->size_words && (info->class == HV_CLASS_CONSTRUCTOR ||
                             info->class == HV_CLASS_FUNCTION || info->class == HV_CLASS_THUNK);
    return (struct hv_span){hv_closure_get_payload(closure), is_wrapper ? info->record.ptrs : 0};
}

bool hv_closure_load_unwrapped(struct hv_reader *reader, uint64_t pointer, struct hv_closure *out)
{
    for (unsigned i = 0; hv_closure_load_value(reader, hv_untag(pointer), out) == HV_DECODE_OK;
         i++) {
        struct hv_span wrapped = get_wrapped_words(out);
        if (wrapped.count != 1 || i == MAX_WRAPPER_COUNT)
            return true;
        pointer = wrapped.words[0];
    }
    return false;
}
