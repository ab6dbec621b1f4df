/* The dominator tree. A mutable variable and its contents are one row. */
#include "analysis/retention/dominators.h"
#include "session/browser/value.h"
#include "session/browser/views/views.h"

/** A group that retains 1/n of the heap starts expanded. */
static constexpr uint64_t EXPANDED_DIVISOR = 8;
/** Under an expanded row, a child is shown if it retains 1/n of what its parent does. */
static constexpr uint64_t PREVIEW_DIVISOR = 100;
static constexpr size_t MAX_PREVIEW_COUNT = 12;

struct group_listing {
    struct hv_listing listing;
    GArray *indices; /* uint32_t: the dominator group of each row. */
    bool is_flat;
};

static const struct hv_dominator_group *get_groups(const struct hv_browser_capture *capture)
{
    return capture->groups->groups;
}

struct hv_error *hv_browser_find_group(const struct hv_browser_capture *capture, const char *id,
                                       uint32_t *out)
{
    void *index;
    if (!g_hash_table_lookup_extended(capture->group_names->by_id, id, nullptr, &index))
        return hv_error_new(HV_NOT_FOUND, "this capture has no structure with the path of '%s'",
                            id);
    *out = GPOINTER_TO_UINT(index);
    return nullptr;
}

static void add_group_links(struct hv_links *links, GStringChunk *strings,
                            const struct hv_browser_capture *capture, uint32_t index)
{
    const struct hv_group_name *name = &capture->group_names->groups[index];
    const char *path = hv_strings_format(strings, "@%s", name->id);
    if (get_groups(capture)[index].head_count > 1) {
        hv_links_add(links, strings, "Instances", "instances", path);
        hv_links_add(links, strings, "Retainers", "retainers", path);
    } else {
        hv_links_add_value(links, strings, path);
    }
    if (get_groups(capture)[name->contents].end > name->contents + 1)
        hv_links_add(links, strings, "Dominators", "dominators", name->id);
}

static void read_group(struct hv_listing *listing, size_t row_index, struct hv_listing_row *row)
{
    const struct group_listing *groups = (struct group_listing *)listing;
    const struct hv_browser_capture *capture = listing->capture;
    uint32_t index = g_array_index(groups->indices, uint32_t, row_index);
    const struct hv_group_name *name = &capture->group_names->groups[index];
    const struct hv_dominator_group *group = &get_groups(capture)[index];
    const struct hv_dominator_group *contents = &get_groups(capture)[name->contents];

    row->key = name->id;
    row->cells[HV_COLUMN_NAME].text = name->name;
    hv_listing_row_set_size(row, capture, (int64_t)group->retained);
    if (capture->baseline)
        row->cells[HV_COLUMN_GROWTH].number =
            (int64_t)(group->retained - GPOINTER_TO_SIZE(g_hash_table_lookup(
                                            capture->baseline->retained_by_group, name->id)));
    row->cells[HV_COLUMN_ENTRIES].number = contents->entry_count;
    uint64_t count =
        hv_info_is_container(contents->example.info) ? contents->head_count : contents->count;
    row->cells[HV_COLUMN_COUNT].number = count > 1 ? (int64_t)count : HV_NO_NUMBER;
    struct hv_path_value example = {hv_browser_capture_load_closure(
        capture, hv_live_get_id(capture->scope->live, contents->example.addr))};
    row->cells[HV_COLUMN_VALUE].text =
        hv_strings_format(row->strings, "%s%s", contents->head_count > 1 ? "e.g. " : "",
                          hv_value_summarize(capture, &example, row->strings));

    add_group_links(&row->links, row->strings, capture, index);
    row->picture = hv_strings_format(row->strings, "value:@%s", name->id);
    if (contents->end > name->contents + 1)
        row->children = hv_strings_format(row->strings, "dominators:%s", name->id);
    row->is_expanded_by_default =
        !groups->is_flat && group->retained >= get_groups(capture)[0].retained / EXPANDED_DIVISOR;
}

void hv_browser_draw_dominators(struct hv_listing *listing, struct hv_browser_picture *picture)
{
    const struct hv_browser_capture *capture = listing->capture;
    picture->diagram = hv_dominators_make_diagram(capture->scope, capture->groups,
                                                  &HV_OPTIONS(hv_dominators_options));
}

static void clear_groups(struct hv_listing *listing)
{
    g_array_unref(((struct group_listing *)listing)->indices);
}

static struct group_listing *create_listing(struct hv_browser_capture *capture, uint32_t parent)
{
    static const struct hv_listing_methods methods = {read_group, hv_browser_draw_dominators,
                                                      clear_groups};
    g_autofree char *title =
        parent ? g_strconcat("Retained by ", capture->group_names->groups[parent].name, nullptr)
               : g_strdup("Dominators");
    struct group_listing *groups = hv_listing_new(sizeof *groups, &methods, capture, title);
    groups->indices = g_array_new(false, false, sizeof(uint32_t));
    return groups;
}

struct hv_error *hv_open_dominators(struct hv_browser_capture *capture, const char *id,
                                    struct hv_listing **out)
{
    uint32_t index;
    HV_TRY(hv_browser_find_group(capture, id, &index));
    struct group_listing *children = create_listing(capture, index);
    struct hv_listing *listing = &children->listing;
    const struct hv_dominator_group *groups = get_groups(capture);
    uint32_t parent = capture->group_names->groups[index].contents;
    size_t large_count = 0;
    for (uint32_t child = parent + 1; child < groups[parent].end; child = groups[child].end) {
        g_array_append_val(children->indices, child);
        listing->total_bytes += (int64_t)groups[child].retained;
        large_count += groups[child].retained >= groups[parent].retained / PREVIEW_DIVISOR;
    }
    listing->row_count = children->indices->len;
    listing->preview_count = CLAMP(large_count, 1, MAX_PREVIEW_COUNT);
    listing->flat_location = hv_strings_format(listing->strings, "descendants:%s", id);
    if (index)
        add_group_links(&listing->links, listing->strings, capture, index);
    else
        listing->picture = "dominators";
    *out = listing;
    return nullptr;
}

struct hv_error *hv_open_descendant_groups(struct hv_browser_capture *capture, const char *id,
                                           struct hv_listing **out)
{
    uint32_t ancestor;
    HV_TRY(hv_browser_find_group(capture, id, &ancestor));
    struct group_listing *descendants = create_listing(capture, ancestor);
    const struct hv_dominator_group *groups = get_groups(capture);
    const struct hv_group_names *names = capture->group_names;
    for (uint32_t i = 0; i < capture->groups->count; i++) {
        uint32_t index = names->by_retained[i], parent = groups[index].parent;
        if (index > ancestor && index < groups[ancestor].end &&
            names->groups[parent].contents == parent)
            g_array_append_val(descendants->indices, index);
    }
    descendants->is_flat = true;
    descendants->listing.row_count = descendants->indices->len;
    *out = &descendants->listing;
    return nullptr;
}
