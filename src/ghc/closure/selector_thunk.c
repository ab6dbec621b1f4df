/* Selectors combine in two ways. In a chain, the selected field is another selector; the collector
 * follows that to any length. In a nest, the selectee is another selector; it recurses into that to
 * a fixed depth. */
#include "ghc/closure/selector_thunk.h"

/* MAX_THUNK_SELECTOR_DEPTH in rts/sm/Evac.c. */
constexpr unsigned MAX_NESTING_DEPTH = 16;
/* The result of a chain is cached for one selector in this many, which keeps the total time linear
 * when every selector of the chain is live. */
constexpr unsigned CACHE_INTERVAL = 16;

static bool is_selector(const struct hv_closure *closure)
{
    return closure->info && closure->info->record.type == HV_THUNK_SELECTOR;
}

/* The compacting collector evaluates no selector in the blocks that it compacts. */
static bool is_compacted(const struct hv_reader *reader, hv_addr addr)
{
    const struct hv_block_group *group =
        hv_block_groups_find(reader->program->capture->groups, addr);
    return group && group->flags & HV_BLOCK_MARKED;
}

/* The closure that `pointer` leads to through indirections; its `info` is null if it is invalid. */
static struct hv_closure follow_pointer(struct hv_reader *reader, uint64_t pointer)
{
    struct hv_closure closure;
    return hv_closure_load_past_indirections(reader, hv_untag(pointer), &closure)
               ? (struct hv_closure){hv_untag(pointer)}
               : closure;
}

/* A result depends on the nesting depth, which goes above the 56 bits of a user-space address. */
static void *make_cache_key(hv_addr selector, unsigned depth)
{
    return GSIZE_TO_POINTER(selector ^ (uint64_t)depth << 56);
}

static bool find_cached_value(struct hv_program *program, const void *key, hv_addr *out)
{
    HV_LOCK(&program->selector_lock);
    void *value;
    if (!g_hash_table_lookup_extended(program->selector_values, key, nullptr, &value))
        return false;
    *out = GPOINTER_TO_SIZE(value);
    return true;
}

static void cache_value(struct hv_program *program, const GPtrArray *keys, hv_addr value)
{
    HV_LOCK(&program->selector_lock);
    for (unsigned i = 0; i < keys->len; i++)
        g_hash_table_insert(program->selector_values, keys->pdata[i], GSIZE_TO_POINTER(value));
}

// NOLINTBEGIN(misc-no-recursion): `depth` is at most MAX_NESTING_DEPTH.

static hv_addr evaluate_selector(struct hv_reader *reader, const struct hv_closure *selector,
                                 unsigned depth);

/* Replaces the selector `closure` with the field that it selects. False if the collector cannot. */
static bool select_field(struct hv_reader *reader, struct hv_closure *closure, unsigned depth)
{
    struct hv_closure selectee = follow_pointer(reader, hv_closure_get_payload(closure)[0]);
    if (is_selector(&selectee) && depth < MAX_NESTING_DEPTH)
        selectee = follow_pointer(reader, evaluate_selector(reader, &selectee, depth + 1));
    uint32_t field_index = closure->info->record.ptrs;
    if (!selectee.info || selectee.info->class != HV_CLASS_CONSTRUCTOR ||
        field_index >= selectee.info->record.ptrs || is_compacted(reader, closure->addr))
        return false;
    *closure = follow_pointer(reader, hv_closure_get_payload(&selectee)[field_index]);
    return true;
}

/* The end of the chain that starts at `selector`: a closure that is not a selector, or the first
 * selector that cannot be evaluated. 0 if the chain is cyclic, which Brent's algorithm detects. */
static hv_addr evaluate_selector(struct hv_reader *reader, const struct hv_closure *selector,
                                 unsigned depth)
{
    struct hv_closure current = *selector;
    if (!select_field(reader, &current, depth) || !is_selector(&current))
        return current.addr;

    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    hv_addr value = 0, checkpoint = 0;
    for (uint64_t step = 0; current.addr != checkpoint; step++) {
        void *key = make_cache_key(current.addr, depth);
        if (find_cached_value(reader->program, key, &value))
            break;
        if (step % CACHE_INTERVAL == 0)
            g_ptr_array_add(keys, key);
        if (!(step & (step + 1)))
            checkpoint = current.addr;
        if (!select_field(reader, &current, depth) || !is_selector(&current)) {
            value = current.addr;
            break;
        }
    }
    cache_value(reader->program, keys, value);
    return value;
}

// NOLINTEND(misc-no-recursion)

hv_addr hv_selector_thunk_evaluate(struct hv_reader *reader, const struct hv_closure *thunk)
{
    return evaluate_selector(reader, thunk, 0) ?: thunk->addr;
}

hv_addr hv_selector_thunk_get_referent(struct hv_reader *reader, const struct hv_closure *thunk)
{
    hv_addr value = evaluate_selector(reader, thunk, 0);
    return value == thunk->addr ? hv_untag(hv_closure_get_payload(thunk)[0]) : value;
}
