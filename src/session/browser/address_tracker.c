/* All paths are found together. Backward searches mark the closures between the roots and the
 * targets, and then one forward traversal names the children that are marked. */
#include "session/browser/address_tracker.h"

#include "session/browser/container_nodes.h"
#include "session/browser/path_search.h"
#include "session/browser/value_path.h"
#include "session/browser/views/views.h"

#include <time.h>

static constexpr unsigned MAX_QUEUE_LENGTH = 500;
/** No further backward search starts after this much CPU time. */
static constexpr clock_t MAX_SEARCH_TICKS = CLOCKS_PER_SEC;

struct hv_address_tracker *hv_address_tracker_new(void)
{
    struct hv_address_tracker *tracker = g_new0(struct hv_address_tracker, 1);
    tracker->paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    tracker->earlier_addresses = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    return tracker;
}

void hv_address_tracker_free(struct hv_address_tracker *tracker)
{
    if (!tracker)
        return;
    g_queue_clear_full(&tracker->opened, g_free);
    g_queue_clear_full(&tracker->shown, g_free);
    g_hash_table_unref(tracker->paths);
    g_hash_table_unref(tracker->earlier_addresses);
    g_free(tracker);
}

void hv_address_queue_add(GQueue *queue, const char *address)
{
    GList *link = g_queue_find_custom(queue, address, (GCompareFunc)strcmp);
    g_queue_push_tail(queue, link ? link->data : g_strdup(address));
    if (link)
        g_queue_delete_link(queue, link);
    if (queue->length > MAX_QUEUE_LENGTH)
        g_free(g_queue_pop_head(queue));
}

struct search {
    struct hv_browser_capture *capture;
    GStringChunk *strings;
    uint64_t *marked;    /* The ids on the paths. The traversal removes those that it names. */
    GHashTable *targets; /* By hv_addr: the closure's path, or nullptr. */
    size_t unnamed_count;
    GPtrArray *pending; /* The paths whose children have yet to be visited. */
};

static void name_target(struct search *search, hv_addr addr, const char *path)
{
    void *known_path;
    if (g_hash_table_lookup_extended(search->targets, GSIZE_TO_POINTER(addr), nullptr,
                                     &known_path) &&
        !known_path) {
        g_hash_table_insert(search->targets, GSIZE_TO_POINTER(addr), (char *)path);
        search->unnamed_count--;
    }
}

static void add_path(struct search *search, hv_addr addr, const char *path)
{
    name_target(search, addr, path);
    if (!g_ptr_array_find_with_equal_func(search->pending, path, g_str_equal, nullptr))
        g_ptr_array_add(search->pending, (char *)path);
}

/* Starts the traversal at the last closure of `ids` that has a dominator group to itself, and is
 * not inside a container, where its id would depend on the other entries; or else at their root. */
static void add_base(struct search *search, const GArray *ids)
{
    const struct hv_browser_capture *capture = search->capture;
    const struct hv_live *live = capture->scope->live;
    hv_addr addr = hv_live_get_addr(live, g_array_index(ids, uint32_t, 0));
    const struct hv_root *root = hv_live_find_root(live, addr);
    const char *path =
        root && (root->kind == HV_ROOT_THREAD || root->kind == HV_ROOT_STABLE)
            ? hv_strings_format(search->strings, "%s:%" PRIu64,
                                root->kind == HV_ROOT_THREAD ? "thread" : "sp", root->number)
            : nullptr;
    HV_EACH (const uint32_t, id, ids) {
        struct hv_closure closure = hv_browser_capture_load_closure(capture, *id);
        uint32_t group = hv_browser_find_own_group(capture, closure.addr);
        if (group) {
            addr = closure.addr;
            path =
                hv_strings_format(search->strings, "@%s", capture->group_names->groups[group].id);
        }
        if (hv_info_is_container(closure.info) || closure.info->class == HV_CLASS_ARRAY ||
            (!group && *id < live->heap_count && closure.info->class == HV_CLASS_CONSTRUCTOR))
            break;
    }
    if (path)
        add_path(search, addr, path);
}

/* Returns the hv_addr of the target; 0 if `address` is not of a live closure. */
static hv_addr add_target(struct search *search, const char *address)
{
    struct hv_browser_capture *capture = search->capture;
    hv_addr addr;
    HV_AUTO(hv_error) error = hv_heap_resolve_address(&capture->view_heap, address, &addr);
    struct hv_path_value value = {};
    if (error || hv_closure_load(capture->reader, addr, &value.closure))
        return 0;
    addr = hv_value_get_contents(capture->reader, value).closure.addr;
    uint32_t id = hv_live_get_id(capture->scope->live, addr);
    if (id == HV_NO_ID)
        return 0;
    if (g_hash_table_contains(search->targets, GSIZE_TO_POINTER(addr)))
        return addr;
    g_hash_table_insert(search->targets, GSIZE_TO_POINTER(addr), nullptr);
    search->unnamed_count++;
    g_autoptr(GArray) ids = hv_path_search_find_ids(capture, id, search->marked);
    HV_EACH (const uint32_t, path_id, ids)
        hv_set_add(search->marked, *path_id);
    if (ids->len)
        add_base(search, ids);
    return addr;
}

/* Returns whether the traversal continues at `value`, which is true once for each marked closure.
 */
static bool take_mark(struct search *search, const struct hv_path_value *value)
{
    if (value->field)
        return hv_value_get_retained_size(search->capture, value) != HV_NO_NUMBER;
    uint32_t id = value->closure.info
                      ? hv_live_get_id(search->capture->scope->live, value->closure.addr)
                      : HV_NO_ID;
    if (id == HV_NO_ID || !hv_set_has(search->marked, id))
        return false;
    search->marked[id / 64] &= ~(UINT64_C(1) << id % 64);
    return true;
}

struct node_naming {
    struct search *search;
    struct hv_value_children *children;
};

static bool name_node(void *data, hv_addr node, struct hv_container_node_position position)
{
    const struct node_naming *naming = data;
    struct search *search = naming->search;
    if (g_hash_table_contains(search->targets, GSIZE_TO_POINTER(node))) {
        struct hv_value_child entry =
            hv_value_children_get(naming->children, position.entry_index, search->strings);
        name_target(
            search, node,
            hv_strings_format(search->strings, "%s^%zu", entry.value.path, position.height));
    }
    return search->unnamed_count;
}

static void visit_children(struct search *search, const char *path)
{
    struct hv_value_children *children;
    HV_AUTO(hv_error) error = hv_browser_get_children(search->capture, path, &children);
    for (size_t i = 0; !error && search->unnamed_count && i < children->count; i++) {
        hv_value_children_load(children, i + 1);
        struct hv_row_subject subject =
            hv_value_children_get_subject(children, search->capture->reader, i);
        if (take_mark(search, &subject.value))
            add_path(search, subject.value.field ? 0 : subject.value.closure.addr,
                     hv_value_children_get(children, i, search->strings).value.path);
        if (take_mark(search, &subject.key))
            add_path(search, subject.key.closure.addr,
                     hv_value_children_get(children, i, search->strings).key_path);
    }
    const struct hv_container *container =
        error ? nullptr : hv_value_children_get_container(children);
    if (container && search->unnamed_count)
        hv_container_visit_nodes(search->capture->reader, container, name_node,
                                 &(struct node_naming){search, children});
}

/* Returns a new array of the tracker's addresses, the most important first. */
static GPtrArray *list_addresses(const struct hv_address_tracker *tracker)
{
    GPtrArray *addresses = g_ptr_array_new_with_free_func(g_free);
    for (const GList *opened = tracker->opened.tail, *shown = tracker->shown.tail; opened || shown;
         opened = g_list_previous(opened), shown = g_list_previous(shown)) {
        if (opened)
            g_ptr_array_add(addresses, g_strdup(opened->data));
        if (shown)
            g_ptr_array_add(addresses, g_strdup(shown->data));
    }
    return addresses;
}

void hv_address_tracker_find_paths(struct hv_address_tracker *tracker,
                                   struct hv_browser_capture *capture)
{
    g_autoptr(GPtrArray) addresses = list_addresses(tracker);
    g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
    g_autofree uint64_t *marked = hv_set_new(capture->scope->live);
    g_autoptr(GHashTable) targets = g_hash_table_new(nullptr, nullptr);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    struct search search = {capture, strings, marked, targets, .pending = pending};

    g_autofree hv_addr *addrs = g_new0(hv_addr, addresses->len);
    clock_t start = clock();
    for (unsigned i = 0; i < addresses->len && (i < 2 || clock() - start < MAX_SEARCH_TICKS); i++)
        if (!g_hash_table_contains(tracker->paths, addresses->pdata[i]))
            addrs[i] = add_target(&search, addresses->pdata[i]);
    while (pending->len && search.unnamed_count)
        visit_children(&search, g_ptr_array_steal_index(pending, pending->len - 1));

    g_autoptr(GHashTable) earlier_paths = tracker->paths;
    tracker->paths = g_hash_table_new_similar(earlier_paths);
    for (unsigned i = 0; i < addresses->len; i++) {
        const char *path = g_hash_table_lookup(earlier_paths, addresses->pdata[i])
                               ?: g_hash_table_lookup(targets, GSIZE_TO_POINTER(addrs[i]));
        if (path)
            g_hash_table_insert(tracker->paths, g_strdup(addresses->pdata[i]), g_strdup(path));
    }
    g_hash_table_remove_all(tracker->earlier_addresses);
}
