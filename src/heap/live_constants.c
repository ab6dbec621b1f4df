/* No constant points into the heap, so only the static closures change. */
#include "heap/live_constants.h"

#include "ghc/closure/constants.h"
#include "heap/roots/outermost.h"

static void push_pointers(void *stack, enum hv_pointer_kind, const uint64_t *slots, size_t count,
                          const struct hv_info *)
{
    g_array_append_vals(stack, slots, count);
}

/* The static closures of `base`, and those that are reachable from `constants`. */
static struct hv_static_set *collect_statics(const struct hv_live *base, GArray *constants)
{
    struct hv_static_set *statics = hv_static_set_new();
    struct hv_static_set_cache cache = {};
    hv_live_copy_statics(base, statics);
    HV_AUTO(hv_reader) reader = hv_reader_new(base->program);
    g_autoptr(GArray) stack = g_array_copy(constants);
    while (stack->len) {
        hv_addr addr = hv_untag(g_array_index(stack, uint64_t, --stack->len));
        struct hv_closure closure;
        if (!hv_reader_is_in_heap(reader, addr) && !hv_closure_load(reader, addr, &closure) &&
            hv_static_set_add(statics, &cache, addr))
            hv_closure_visit_pointers(reader, &closure, push_pointers, stack);
    }
    return statics;
}

struct hv_error *hv_live_add_constants(struct hv_live *base, struct hv_live **out)
{
    g_autoptr(GArray) added = g_array_new(false, false, sizeof(hv_addr));
    HV_AUTO(hv_reader) reader = hv_reader_new(base->program);
    HV_EACH (const hv_addr, addr, hv_program_get_constants(base->program)) {
        struct hv_closure closure;
        if (!hv_reader_is_in_heap(reader, *addr) && hv_live_get_id(base, *addr) == HV_NO_ID &&
            !hv_closure_load(reader, *addr, &closure))
            g_array_append_vals(added, addr, 1);
    }
    if (!added->len) {
        *out = hv_live_ref(base);
        return nullptr;
    }
    struct hv_live *live;
    HV_TRY(hv_live_replace_statics(base, collect_statics(base, added), &live));
    hv_live_filter_outermost(live, added);
    const char *name = hv_string_intern("the program's code");
    HV_EACH (const hv_addr, addr, added)
        g_array_append_vals(live->roots, &(struct hv_root){HV_ROOT_NAMED, *addr, 0, name, name}, 1);
    *out = live;
    return nullptr;
}
