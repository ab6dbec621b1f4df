/* Detects a CAF that unrolls: a top-level value that grows as it is evaluated, such as a list, a
 * pipeline of a streaming library, or a search tree. */
#include "analysis/report/detectors/holder.h"
#include "ghc/closure/builtin_constructors.h"
#include "ghc/containers/container.h"

/** In closures. */
static constexpr uint64_t MIN_RUN_LENGTH = 5000;
/** The most closures between a CAF and the run. */
static constexpr uint64_t MAX_WRAPPER_COUNT = 100;
/** Later pointers of a closure are not followed. */
static constexpr uint32_t MAX_FIELD_COUNT = 16;

/* Maps the address of each CAF's value to the CAF. The CAF need not dominate its value, which a
 * stack can also refer to. */
static GHashTable *index_cafs_by_value(const struct hv_spanning_tree *spanning)
{
    const struct hv_live *live = spanning->scope->live;
    GHashTable *cafs = g_hash_table_new(nullptr, nullptr);
    for (uint32_t id = live->count; id-- > live->heap_count;) {
        uint32_t index = hv_tree_get_index(spanning->tree, id);
        hv_addr caf = hv_live_get_addr(live, id);
        struct hv_closure value;
        if (index && spanning->nodes[index].kind == spanning->caf_kind &&
            hv_closure_load_value(spanning->reader, caf, &value) == HV_DECODE_OK)
            g_hash_table_insert(cafs, GSIZE_TO_POINTER(value.addr), GSIZE_TO_POINTER(caf));
    }
    return cafs;
}

/* Returns the CAF whose value is the group at `index`, or contains it immutably; or 0. */
static hv_addr find_caf(const struct hv_dominator_group *groups, GHashTable *cafs, uint32_t index)
{
    for (uint64_t wrapper_count = 0; index && wrapper_count <= MAX_WRAPPER_COUNT;) {
        const struct hv_label *example = &groups[index].example;
        hv_addr caf = GPOINTER_TO_SIZE(g_hash_table_lookup(cafs, GSIZE_TO_POINTER(example->addr)));
        if (caf || (example->info->class != HV_CLASS_CONSTRUCTOR &&
                    example->info->class != HV_CLASS_FUNCTION))
            return caf;
        index = groups[index].parent;
        wrapper_count += groups[index].count;
    }
    return 0;
}

/** What a pointer field has been seen to refer to. */
enum field_use : uint8_t { FIELD_RECURSES = 1, FIELD_IS_LAZY = 2 };

struct shape {
    uint64_t depth;
    /** A field through which the structure recurses is a thunk somewhere, so it can grow. */
    bool is_unfinished;
};

struct pending_node {
    hv_addr addr;
    uint64_t depth;
};

static struct shape measure_shape(const struct hv_detector_context *context,
                                  const struct hv_dominator_group *run)
{
    const struct hv_spanning_tree *spanning = context->tree;
    g_autofree uint64_t *visited = hv_set_new(spanning->scope->live);
    g_autofree uint8_t (*field_uses)[MAX_FIELD_COUNT] =
        g_malloc0_n(spanning->kinds->count, sizeof *field_uses);
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof(struct pending_node));
    g_array_append_vals(stack, &(struct pending_node){run->example.addr, 1}, 1);
    struct shape shape = {};
    while (stack->len && !shape.is_unfinished) {
        struct pending_node node = g_array_index(stack, struct pending_node, --stack->len);
        shape.depth = MAX(shape.depth, node.depth);
        uint32_t kind = spanning->nodes[hv_detector_get_tree_index(context, node.addr)].kind;
        struct hv_closure closure, child;
        if (kind >= spanning->kinds->count ||
            hv_closure_load(spanning->reader, node.addr, &closure) != HV_DECODE_OK ||
            !closure.info->size_words)
            continue;
        for (uint32_t i = 0; i < MIN(closure.info->record.ptrs, MAX_FIELD_COUNT); i++) {
            hv_addr addr = hv_untag(hv_closure_get_payload(&closure)[i]);
            if (hv_closure_load_value(spanning->reader, addr, &child) != HV_DECODE_OK)
                continue;
            uint32_t index = hv_detector_get_tree_index(context, child.addr);
            if (child.info->class == HV_CLASS_THUNK) {
                field_uses[kind][i] |= FIELD_IS_LAZY;
            } else if (spanning->group_ids[index] == run->path_group &&
                       hv_set_try_add(visited, spanning->nodes[index].id)) {
                field_uses[kind][i] |= FIELD_RECURSES;
                g_array_append_vals(stack, &(struct pending_node){child.addr, node.depth + 1}, 1);
            }
            shape.is_unfinished |= field_uses[kind][i] == (FIELD_RECURSES | FIELD_IS_LAZY);
        }
    }
    return shape;
}

static void report_caf(struct hv_detector_context *context, hv_addr caf, uint32_t index,
                       bool is_list)
{
    const struct hv_dominator_group *run = &context->groups->groups[index];
    struct hv_suspect *suspect = hv_detector_add_suspect(
        context, "caf", caf, is_list ? run->parts[0].count : run->count, run->retained);
    const char *size = hv_detector_format_bytes(context, suspect->bytes);
    const char *count = hv_detector_format_count(context, suspect->count);
    suspect->summary =
        is_list
            ? hv_detector_format(context, "a CAF holds %s in a list of %s cells", size, count)
            : hv_detector_format(context, "a CAF has unrolled to %s in %s closures such as %s",
                                 size, count, context->tree->kinds->kinds[run->parts[0].kind].key);
    suspect->contents = hv_detector_format_contents(context, index);
    suspect->advice = hv_detector_format(
        context,
        "A top-level value keeps all of itself that has been evaluated, for as long as any code "
        "that may still run refers to it. Make the %s where it is used, from an argument; "
        "-fno-full-laziness stops GHC from floating it to the top level.",
        is_list ? "list" : "value");
}

/* A table, such as a Map, has a strict spine and a logarithmic depth. */
static bool detect_caf(struct hv_detector_context *context, GHashTable *cafs, uint32_t index)
{
    const struct hv_dominator_group *run = &context->groups->groups[index];
    const struct hv_info *info = run->example.info;
    bool is_list = hv_builtin_classify(info) == HV_BUILTIN_CONS;
    if (!run->part_count || run->count / run->head_count < MIN_RUN_LENGTH ||
        (!is_list && hv_info_is_container(info)) ||
        hv_spanning_tree_get_class(context->tree, run->parts[0].kind) == HV_CLASS_MUTABLE)
        return false;
    hv_addr caf = find_caf(context->groups->groups, cafs, index);
    if (!caf)
        return false;
    if (!is_list || !g_hash_table_contains(cafs, GSIZE_TO_POINTER(run->example.addr))) {
        struct shape shape = measure_shape(context, run);
        if (!shape.is_unfinished && (is_list || shape.depth < MIN_RUN_LENGTH))
            return false;
    }
    report_caf(context, caf, index, is_list);
    return true;
}

void hv_detect_cafs(struct hv_detector_context *context, bool *explained)
{
    const struct hv_dominator_group *groups = context->groups->groups;
    g_autoptr(GHashTable) cafs = index_cafs_by_value(context->tree);
    for (uint32_t i = 1; i < context->groups->count;) {
        bool is_large = groups[i].retained >= context->min_bytes;
        explained[i] = explained[i] || (is_large && detect_caf(context, cafs, i));
        i = is_large && !explained[i] ? i + 1 : groups[i].end;
    }
}
