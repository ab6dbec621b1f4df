#include "ghc/ghci/fixity.h"

#include "ghc/ghci/compiler_heap.h"

constexpr int DEFAULT_PRECEDENCE = 9;

/* `entry` is `(OccName, Fixity)` or `FixItem OccName Fixity`. A Fixity ends with its boxed
 * precedence and its direction. */
static int read_precedence(struct hv_reader *reader, const struct hv_closure *entry)
{
    struct hv_closure fixity, precedence;
    if (!hv_closure_load_field(reader, entry, 1, &fixity) ||
        !hv_closure_is_named(&fixity, "Fixity") ||
        !hv_closure_load_field(reader, &fixity, fixity.info->record.ptrs - 2, &precedence) ||
        !hv_closure_is_named(&precedence, "I#") || hv_closure_get_word(&precedence, 0) > 9)
        return HV_UNKNOWN_PRECEDENCE;
    return (int)hv_closure_get_word(&precedence, 0);
}

struct context_search {
    struct hv_reader *reader;
    uint64_t unique;
    int precedence;
};

static void match_unique(void *data, const struct hv_closure *tip)
{
    struct context_search *search = data;
    struct hv_closure item;
    if (hv_closure_get_word(tip, 0) == search->unique)
        search->precedence = hv_closure_load_field(search->reader, tip, 0, &item)
                                 ? read_precedence(search->reader, &item)
                                 : HV_UNKNOWN_PRECEDENCE;
}

/* An IntMap is spine-strict, so absence from an evaluated one means the default. */
static int find_in_context(struct hv_reader *reader, const struct hv_closure *context,
                           const struct hv_closure *name)
{
    constexpr uint32_t IC_FIX_ENV = 6;
    static const char *const maps[] = {"Bin", "Tip", "Nil", nullptr};
    struct hv_closure map;
    if (!hv_closure_load_field(reader, context, IC_FIX_ENV, &map))
        return HV_UNKNOWN_PRECEDENCE;
    struct context_search search = {reader, hv_closure_get_word(name, 0),
                                    hv_closure_is_one_of(&map, maps) ? DEFAULT_PRECEDENCE
                                                                     : HV_UNKNOWN_PRECEDENCE};
    hv_compiler_visit_map(reader, map.addr, match_unique, &search);
    return search.precedence;
}

static bool is_fixity_list(struct hv_reader *reader, const struct hv_closure *interface,
                           uint32_t index)
{
    struct hv_closure part;
    return hv_closure_load_field(reader, interface, index, &part) &&
           hv_closure_is_named(&part, ":") && hv_closure_load_field(reader, &part, 0, &part) &&
           hv_closure_load_field(reader, &part, 1, &part) && hv_closure_is_named(&part, "Fixity");
}

/* `mi_fixities` is identified by its elements. Fingerprinting the interface has evaluated it. */
static int find_in_interface(struct hv_reader *reader, const struct hv_closure *interface,
                             const struct hv_closure *name)
{
    uint32_t index = 0;
    while (index < interface->info->record.ptrs && !is_fixity_list(reader, interface, index))
        index++;
    if (index == interface->info->record.ptrs)
        return DEFAULT_PRECEDENCE;
    g_autoptr(GArray) entries = hv_closure_load_list_field(reader, interface, index);
    const char *text = hv_compiler_read_name(reader, name);
    if (!entries || !text)
        return HV_UNKNOWN_PRECEDENCE;
    HV_EACH (const struct hv_closure, entry, entries) {
        struct hv_closure key;
        if (hv_closure_load_field(reader, entry, 0, &key) &&
            hv_compiler_read_name(reader, &key) == text)
            return read_precedence(reader, entry);
    }
    return DEFAULT_PRECEDENCE;
}

int hv_compiler_find_precedence(struct hv_reader *reader, const struct hv_closure *scope,
                                const struct hv_closure *name)
{
    return hv_closure_is_named(scope, "InteractiveContext")
               ? find_in_context(reader, scope, name)
               : find_in_interface(reader, scope, name);
}
