/* Detects a backlog in a Chan, TChan, TQueue or TBQueue.
 *
 * With -O, the constructor of a TQueue or TBQueue is usually never allocated: its TVars are free
 * variables of the transactions that use it. A long list in a TVar is therefore recognized by the
 * other TVars of a closure or stack frame that refers to it. */
#include "analysis/common/pass.h"
#include "analysis/graph/referrer_search.h"
#include "analysis/report/detectors/holder.h"
#include "ghc/closure/builtin_constructors.h"
#include "ghc/closure/variable.h"
#include "ghc/types/layouts.h"

static constexpr uint64_t MIN_ITEM_COUNT = 100;
/** A short TBQueue is often full by design. */
static constexpr uint64_t MIN_BOUNDED_ITEM_COUNT = 1000;
/** A queue has two lists, so either can be this fraction of a suspect. */
static constexpr uint64_t LIST_SIZE_DIVISOR = 4;

/** In ascending order of evidence. */
enum queue_type : uint8_t { QUEUE_NONE, QUEUE_UNBOUNDED, QUEUE_BOUNDED };

static void report_backlog(struct hv_detector_context *context, const char *type_name,
                           hv_addr example, struct hv_counter items, uint32_t group,
                           const char *cure)
{
    struct hv_suspect *suspect =
        hv_detector_add_suspect(context, "channel", example, items.count, items.bytes);
    suspect->contents = hv_detector_format_contents(context, group);
    suspect->summary = hv_detector_format(context, "a backlog of %s unread items in a %s holds %s",
                                          hv_detector_format_count(context, items.count), type_name,
                                          hv_detector_format_bytes(context, items.bytes));
    suspect->advice = hv_detector_format(
        context, "The reader of %s has stopped, or is slower than the writers. %s",
        hv_detector_format_with_field(context, type_name, group), cure);
}

/* Chan and TChan */

static bool detect_channel(struct hv_detector_context *context, uint32_t index)
{
    const struct hv_dominator_group *run = &context->groups->groups[index];
    for (uint32_t i = 0; run->retained >= context->min_bytes && i < run->part_count; i++) {
        const struct hv_kind_count *part = &run->parts[i];
        const char *key = context->tree->kinds->kinds[part->kind].key;
        bool is_stm = g_str_equal(key, "Control.Concurrent.STM.TChan.TCons");
        if (part->count < MIN_ITEM_COUNT ||
            !(is_stm || g_str_equal(key, "Control.Concurrent.Chan.ChItem")))
            continue;
        report_backlog(context, is_stm ? "TChan" : "Chan",
                       hv_spanning_tree_load_closure(context->tree, part->tree_index).addr,
                       (struct hv_counter){part->count, run->retained}, index,
                       is_stm ? "If only copies from dupTChan are read, create the channel with "
                                "newBroadcastTChan. Otherwise bound it with a TBQueue."
                              : "If only copies from dupChan are read, the original keeps every "
                                "item: use newBroadcastTChan. Otherwise bound it with a TBQueue.");
        return true;
    }
    return false;
}

/* TQueue and TBQueue */

/** A group of TVars that hold long lists. */
struct candidate {
    hv_addr variable; /**< The group's example. */
    uint32_t group, list_group;
    uint64_t item_count;
    enum queue_type type;
    hv_addr other_list; /**< The queue's other TVar of items, or 0. */
};

struct scan {
    const struct hv_detector_context *context;
    GArray *candidates;  /**< struct candidate */
    uint64_t *variables; /**< The set of the ids of their TVars. */
    GMutex lock;         /**< Protects `candidates`. */
};

/** The TVars that one closure or stack frame refers to. */
struct siblings {
    struct hv_reader *reader;
    hv_addr variable, other_list;
    const struct hv_info *frame;
    bool has_variable;
    unsigned list_count, number_count, natural_count;
};

static void classify_variable(struct siblings *siblings, hv_addr addr)
{
    struct hv_closure variable, value;
    if (hv_closure_load(siblings->reader, addr, &variable) != HV_DECODE_OK ||
        variable.info->record.type != HV_TVAR ||
        hv_closure_load_value(siblings->reader, hv_variable_get_contents(&variable), &value) !=
            HV_DECODE_OK)
        return;
    enum hv_builtin builtin = hv_builtin_classify(value.info);
    if (addr == siblings->variable) {
        siblings->has_variable = true;
    } else if (builtin == HV_BUILTIN_CONS || builtin == HV_BUILTIN_NIL ||
               value.info->class == HV_CLASS_THUNK) {
        siblings->list_count++;
        siblings->other_list = addr;
    } else if (hv_builtin_is_scalar(builtin)) {
        siblings->number_count++;
        siblings->natural_count += strstr(value.info->key, ".Natural.") != nullptr;
    }
}

static void classify_variables(void *data, enum hv_pointer_kind, const uint64_t *slots,
                               size_t count, const struct hv_info *frame)
{
    struct siblings *siblings = data;
    if (frame != siblings->frame && siblings->has_variable)
        return;
    if (frame != siblings->frame)
        *siblings = (struct siblings){siblings->reader, siblings->variable, .frame = frame};
    for (size_t i = 0; i < count; i++)
        classify_variable(siblings, hv_untag(slots[i]));
}

static enum queue_type get_type_by_name(const char *name)
{
    return g_str_equal(name, "TBQueue")  ? QUEUE_BOUNDED
           : g_str_equal(name, "TQueue") ? QUEUE_UNBOUNDED
                                         : QUEUE_NONE;
}

/* A reader uses both lists, and for a TBQueue a count. A writer uses one list and two counts. */
static enum queue_type infer_type(const struct hv_closure *referrer,
                                  const struct siblings *siblings)
{
    const struct hv_constructor_layout *layout = hv_info_get_layout(referrer->info);
    if (referrer->info->name && get_type_by_name(referrer->info->name))
        return get_type_by_name(referrer->info->name);
    for (uint32_t i = 0; layout && i < layout->pointer_count; i++) {
        const struct hv_field *field = hv_constructor_layout_find_pointer_field(layout, i);
        if (hv_untag(hv_closure_get_payload(referrer)[i]) == siblings->variable)
            return field && field->kind == HV_FIELD_UNPACKED
                       ? get_type_by_name(field->constructors->name)
                       : QUEUE_NONE;
    }
    if (siblings->natural_count || (siblings->list_count && siblings->number_count))
        return QUEUE_BOUNDED;
    return siblings->list_count ? QUEUE_UNBOUNDED : QUEUE_NONE;
}

struct referrer_search {
    struct scan *scan;
    struct hv_reader *reader;
    const struct hv_closure *closure;
};

static void inspect_referrer(const struct referrer_search *search, hv_addr variable)
{
    struct siblings siblings = {search->reader, variable};
    hv_closure_visit_pointers(search->reader, search->closure, classify_variables, &siblings);
    enum queue_type type = infer_type(search->closure, &siblings);
    HV_LOCK(&search->scan->lock);
    HV_EACH (struct candidate, candidate, search->scan->candidates) {
        if (candidate->variable != variable || !type)
            continue;
        candidate->type = MAX(candidate->type, type);
        if (siblings.list_count == 1)
            candidate->other_list = MAX(candidate->other_list, siblings.other_list);
    }
}

static void match_variables(void *data, enum hv_pointer_kind, const uint64_t *slots, size_t count,
                            const struct hv_info *)
{
    const struct referrer_search *search = data;
    for (size_t i = 0; i < count; i++) {
        uint32_t id = hv_live_get_heap_id(search->scan->context->tree->scope->live, slots[i]);
        if (id != HV_NO_ID && hv_set_has(search->scan->variables, id))
            inspect_referrer(search, hv_untag(slots[i]));
    }
}

static void find_referrers_in_slice(void *data, struct hv_pass pass)
{
    struct hv_closure closure;
    struct referrer_search search = {data, pass.reader, &closure};
    for (uint32_t id; hv_pass_next(&pass, &id, &closure);)
        if (closure.info->record.type == HV_STACK ||
            (closure.info->size_words && closure.info->record.ptrs > 1))
            hv_closure_visit_pointers(pass.reader, &closure, match_variables, &search);
}

static uint64_t count_cells(const struct hv_detector_context *context,
                            const struct hv_dominator_group *group)
{
    uint64_t count = 0;
    for (const struct hv_kind_count *part = group->parts;
         part && part < group->parts + group->part_count; part++)
        if (hv_builtin_classify(context->tree->kinds->kinds[part->kind].info) == HV_BUILTIN_CONS)
            count += part->count;
    return count;
}

/* The list to read from is a thunk until its first item is used. */
static struct candidate make_candidate(const struct hv_detector_context *context, uint32_t index)
{
    const struct hv_dominator_group *groups = context->groups->groups;
    uint32_t list = index + 1;
    while (list < groups[index].end && !count_cells(context, &groups[list]) &&
           groups[list].example.info->class == HV_CLASS_THUNK &&
           groups[list].count < MIN_ITEM_COUNT)
        list++;
    return (struct candidate){groups[index].example.addr, index, list,
                              list < groups[index].end ? count_cells(context, &groups[list]) : 0};
}

static void report_queue(struct hv_detector_context *context, const struct candidate *queue,
                         GArray *candidates, bool *explained)
{
    const struct hv_dominator_group *groups = context->groups->groups;
    const struct candidate *other = nullptr;
    HV_EACH (const struct candidate, candidate, candidates)
        other = candidate->variable == queue->other_list ? candidate : other;
    struct hv_counter items = {queue->item_count, groups[queue->list_group].retained};
    if (other)
        hv_counter_merge(
            &items, (struct hv_counter){other->item_count, groups[other->list_group].retained});
    bool is_bounded = queue->type == QUEUE_BOUNDED;
    if (items.count < (is_bounded ? MIN_BOUNDED_ITEM_COUNT : MIN_ITEM_COUNT) ||
        items.bytes < context->min_bytes)
        return;
    explained[queue->group] = explained[other ? other->group : queue->group] = true;
    report_backlog(context, is_bounded ? "TBQueue" : "TQueue",
                   groups[queue->list_group].example.addr, items, queue->list_group,
                   is_bounded ? "Lower the capacity that is passed to newTBQueue, so that the "
                                "writers block sooner, or add readers."
                              : "Use a TBQueue, which blocks the writers when it is full.");
}

struct hv_error *hv_detect_queues(struct hv_detector_context *context, bool *explained)
{
    const struct hv_scope *scope = context->tree->scope;
    const struct hv_dominator_group *groups = context->groups->groups;
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(struct candidate));
    for (uint32_t i = 1; i < context->groups->count;) {
        bool is_large = groups[i].retained >= context->min_bytes / LIST_SIZE_DIVISOR;
        explained[i] |= is_large && detect_channel(context, i);
        if (is_large && !explained[i] && groups[i].example.info->record.type == HV_TVAR) {
            struct candidate candidate = make_candidate(context, i);
            if (candidate.item_count >= MIN_ITEM_COUNT / LIST_SIZE_DIVISOR)
                g_array_append_val(candidates, candidate);
        }
        i = is_large && !explained[i] ? i + 1 : groups[i].end;
    }
    if (!candidates->len)
        return nullptr;

    g_autofree uint64_t *variables = hv_set_new(scope->live);
    g_autoptr(GArray) variable_ids = g_array_new(false, false, sizeof(uint32_t));
    HV_EACH (const struct candidate, candidate, candidates) {
        uint32_t id = hv_live_get_id(scope->live, candidate->variable);
        hv_set_add(variables, id);
        g_array_append_val(variable_ids, id);
    }
    g_autofree uint64_t *referrers = hv_dominator_tree_find_referrers(context->tree, variable_ids);
    struct hv_scope referrer_scope = {scope->heap, scope->live, scope->statics, referrers};
    struct scan scan = {context, candidates, variables};
    g_mutex_init(&scan.lock);
    struct hv_error *error =
        hv_pass_run(&referrer_scope, "finding queues", find_referrers_in_slice, &scan);
    g_mutex_clear(&scan.lock);
    HV_EACH (const struct candidate, candidate, candidates)
        if (!error && candidate->type && !explained[candidate->group])
            report_queue(context, candidate, candidates, explained);
    return error;
}
