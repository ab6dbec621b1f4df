/* Lists of closures: the values of a kind or group, the matches of a selector, and referrers. */
#include "analysis/selector/parser.h"
#include "session/browser/value_path.h"
#include "session/browser/views/views.h"

struct closure_listing {
    struct hv_listing listing;
    const uint32_t *items; /* Tree indices; for referrers, ids. */
    GArray *matches;       /* The owner of `items`, or nullptr. */
    hv_addr target;        /* What referrers refer to. */
};

static void read_instance(struct hv_listing *listing, size_t index, struct hv_listing_row *row)
{
    const struct hv_browser_capture *capture = listing->capture;
    uint32_t node = ((struct closure_listing *)listing)->items[index];
    hv_listing_row_set_closure(row, capture, capture->dominators->nodes[node].id);
}

static int64_t get_instance_size(struct hv_listing *listing, size_t index)
{
    return (int64_t)
        listing->capture->dominators->weights[((struct closure_listing *)listing)->items[index]];
}

static struct hv_row_subject get_instance_subject(const struct hv_listing *listing,
                                                  struct hv_reader *reader, size_t index)
{
    const struct hv_browser_capture *capture = listing->capture;
    uint32_t id =
        capture->dominators->nodes[((const struct closure_listing *)listing)->items[index]].id;
    return (struct hv_row_subject){
        .value = {hv_live_load_closure(capture->scope->live, reader, id)}};
}

static void clear_instances(struct hv_listing *listing)
{
    g_clear_pointer(&((struct closure_listing *)listing)->matches, g_array_unref);
}

static const struct hv_listing_methods instance_methods = {read_instance, .clear = clear_instances,
                                                           get_instance_size, get_instance_subject};

struct instances {
    const uint32_t *nodes;
    uint32_t count;
    const char *name;
};

static struct instances get_bucket(const struct hv_ranking *ranking, uint32_t bucket,
                                   const char *name)
{
    const uint32_t *offsets = &ranking->offsets[bucket];
    return (struct instances){ranking->nodes + offsets[0], offsets[1] - offsets[0], name};
}

static struct hv_error *find_instances(const struct hv_browser_capture *capture,
                                       const char *argument, struct instances *out)
{
    if (*argument == '@') {
        uint32_t group;
        HV_TRY(hv_browser_find_group(capture, argument + 1, &group));
        *out = get_bucket(capture->by_group, capture->groups->groups[group].path_group,
                          capture->group_names->groups[group].name);
        return nullptr;
    }
    const struct hv_kinds *kinds = capture->dominators->kinds;
    for (uint32_t kind = 0; kind < kinds->count; kind++) {
        if (g_str_equal(kinds->kinds[kind].key, argument)) {
            *out = get_bucket(capture->by_kind, kind, kinds->kinds[kind].key);
            return nullptr;
        }
    }
    return hv_error_new(HV_NOT_FOUND, "this capture has no %s", argument);
}

struct hv_error *hv_browser_select_instances(const struct hv_browser_capture *capture,
                                             const char *argument, uint64_t *ids, const char **name)
{
    struct instances instances;
    HV_TRY(find_instances(capture, argument, &instances));
    for (uint32_t i = 0; i < instances.count; i++)
        hv_set_add(ids, capture->dominators->nodes[instances.nodes[i]].id);
    *name = instances.name;
    return nullptr;
}

struct hv_error *hv_open_instances(struct hv_browser_capture *capture, const char *argument,
                                   struct hv_listing **out)
{
    struct instances instances;
    HV_TRY(find_instances(capture, argument, &instances));
    g_autofree char *title = g_strconcat("Instances of ", instances.name, nullptr);
    struct closure_listing *closures =
        hv_listing_new(sizeof *closures, &instance_methods, capture, title);
    struct hv_listing *listing = *out = &closures->listing;
    closures->items = instances.nodes;
    listing->row_count = instances.count;
    hv_links_add(&listing->links, listing->strings, "Instances", "instances", argument);
    hv_links_add(&listing->links, listing->strings, "Retainers", "retainers", argument);
    return nullptr;
}

/* Adds the tree index of each closure in the set `ids` to `nodes`, and marks its kind. */
static void mark_nodes(const struct hv_browser_capture *capture, const uint64_t *ids,
                       uint64_t *nodes, bool *has_kind)
{
    const struct hv_spanning_tree *dominators = capture->dominators;
    for (size_t word = 0; word * 64 < capture->scope->live->count; word++) {
        for (uint64_t bits = ids[word]; bits; bits &= bits - 1) {
            uint32_t node = hv_tree_get_index(dominators->tree, word * 64 + __builtin_ctzll(bits));
            nodes[node / 64] |= UINT64_C(1) << node % 64;
            has_kind[dominators->nodes[node].kind] = true;
        }
    }
}

/* Returns a new array of the tree indices of `ids`. It reads only the kinds that have any. */
static GArray *rank_closures(const struct hv_browser_capture *capture, const uint64_t *ids)
{
    g_autofree uint64_t *nodes = g_new0(uint64_t, capture->dominators->tree->count / 64 + 1);
    g_autofree bool *has_kind = g_new0(bool, capture->dominators->static_kind + 1);
    mark_nodes(capture, ids, nodes, has_kind);
    GArray *ranked = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t kind = 0; kind < capture->dominators->kinds->count; kind++) {
        struct instances instances = get_bucket(capture->by_kind, kind, nullptr);
        for (uint32_t i = 0; has_kind[kind] && i < instances.count; i++)
            if (hv_set_has(nodes, instances.nodes[i]))
                g_array_append_val(ranked, instances.nodes[i]);
    }
    return ranked;
}

/* The rows are by kind, and then by descending retained size. */
struct hv_error *hv_open_matches(struct hv_browser_capture *capture, const char *selector,
                                 struct hv_listing **out)
{
    HV_AUTO(hv_scope) scope = nullptr;
    HV_TRY(hv_scope_open(capture->heap, capture->roots, selector, false, &scope));
    struct closure_listing *closures =
        hv_listing_new(sizeof *closures, &instance_methods, capture, selector);
    closures->matches = rank_closures(capture, scope->filter);
    closures->items = (void *)closures->matches->data;
    closures->listing.row_count = closures->matches->len;
    *out = &closures->listing;
    return nullptr;
}

/* A referrer expands to its own referrers. */
static void read_referrer(struct hv_listing *listing, size_t index, struct hv_listing_row *row)
{
    const struct closure_listing *referrers = (struct closure_listing *)listing;
    const struct hv_browser_capture *capture = listing->capture;
    uint32_t id = referrers->items[index];
    hv_listing_row_set_closure(row, capture, id);
    const char **name = &row->cells[HV_COLUMN_NAME].text;
    struct hv_closure referrer = hv_browser_capture_load_closure(capture, id);
    const char *field = hv_closure_find_field_name(&referrer, referrers->target);
    if (field)
        *name = hv_strings_format(row->strings, "%s%s%s", *name,
                                  g_ascii_isdigit(*field) ? "#" : ".", field);
    if (hv_set_has(capture->root_set, id))
        *name = hv_strings_format(row->strings, "%s (a root)", *name);
    const uint32_t *offsets = &capture->reverse_graph->offsets[id];
    row->children = offsets[0] < offsets[1]
                        ? hv_strings_format(row->strings, "referrers:%s", row->key)
                        : nullptr;
}

static struct hv_row_subject get_referrer_subject(const struct hv_listing *listing,
                                                  struct hv_reader *reader, size_t index)
{
    const struct hv_browser_capture *capture = listing->capture;
    uint32_t id = ((const struct closure_listing *)listing)->items[index];
    return (struct hv_row_subject){
        .value = {hv_live_load_closure(capture->scope->live, reader, id)},
        .has_other_text = hv_set_has(capture->root_set, id)};
}

struct hv_error *hv_open_referrers(struct hv_browser_capture *capture, const char *path,
                                   struct hv_listing **out)
{
    static const struct hv_listing_methods methods = {read_referrer,
                                                      .get_subject = get_referrer_subject};
    struct closure_listing *referrers = hv_listing_new(sizeof *referrers, &methods, capture, "");
    HV_AUTO(hv_listing) listing = &referrers->listing;
    struct hv_named_value target;
    uint32_t id;
    HV_TRY(hv_named_value_resolve_closure(listing, path, &target, &id));
    const uint32_t *offsets = &capture->reverse_graph->offsets[id];
    referrers->target = target.value.closure.addr;
    referrers->items = capture->reverse_graph->sources + offsets[0];
    listing->row_count = offsets[1] - offsets[0];
    listing->title = hv_strings_format(listing->strings, "Referrers of %s", target.name);
    if (hv_set_has(capture->root_set, id))
        hv_listing_add_note(listing, "It is a root.");
    *out = g_steal_pointer(&listing);
    return nullptr;
}
