/* A value as a tree of its fields or entries. */
#include "session/browser/value_path.h"
#include "session/browser/views/views.h"

struct value_listing {
    struct hv_listing listing;
    struct hv_named_value value;
    struct hv_value_children children;
};

static void read_child(struct hv_listing *listing, size_t index, struct hv_listing_row *row)
{
    struct value_listing *parent = (struct value_listing *)listing;
    struct hv_value_child child = hv_value_children_get(&parent->children, index, row->strings);
    row->key = child.key;
    row->cells[HV_COLUMN_NAME].text = child.label;
    if (child.text)
        row->cells[HV_COLUMN_VALUE].text = child.text;
    else
        hv_listing_row_set_value(row, listing->capture, &child.value.value, child.value.path);
    if (child.key_path)
        hv_links_add(&row->links, row->strings, "Key", "value", child.key_path);
}

static int64_t get_child_size(struct hv_listing *listing, size_t index)
{
    struct hv_path_value child =
        hv_value_children_get_value(&((struct value_listing *)listing)->children, index);
    return child.closure.info ? hv_value_get_retained_size(listing->capture, &child) : HV_NO_NUMBER;
}

static struct hv_row_subject get_child_subject(const struct hv_listing *listing,
                                               struct hv_reader *reader, size_t index)
{
    return hv_value_children_get_subject(&((const struct value_listing *)listing)->children, reader,
                                         index);
}

static void load_children(struct hv_listing *listing, size_t row_count)
{
    hv_value_children_load(&((struct value_listing *)listing)->children, row_count);
}

static void draw_value(struct hv_listing *listing, struct hv_browser_picture *picture)
{
    const struct hv_named_value *value = &((struct value_listing *)listing)->value;
    picture->roots = g_new0(char *, 2);
    picture->roots[0] =
        g_strdup_printf("%s=0x%" PRIx64 "%s", picture->title, value->value.closure.addr,
                        value->value.field ? value->field_steps : "");
}

static void clear_value(struct hv_listing *listing)
{
    struct value_listing *parent = (struct value_listing *)listing;
    hv_value_children_clear(&parent->children);
}

struct hv_error *hv_open_value(struct hv_browser_capture *capture, const char *path,
                               struct hv_listing **out)
{
    static const struct hv_listing_methods methods = {
        read_child, draw_value, clear_value, get_child_size, get_child_subject, load_children};
    struct value_listing *parent = hv_listing_new(sizeof *parent, &methods, capture, "");
    HV_AUTO(hv_listing) listing = &parent->listing;
    GStringChunk *strings = listing->strings;
    HV_TRY(hv_named_value_resolve(capture, path, strings, &parent->value));
    hv_value_children_init(&parent->children, capture, parent->value);
    listing->title = parent->value.name;
    listing->row_count = parent->children.count;
    listing->picture = hv_strings_format(strings, "value:%s", path);
    hv_links_add_value(&listing->links, strings, path);
    if (!listing->row_count)
        hv_listing_add_note(listing, "%s",
                            hv_value_summarize(capture, &parent->value.value, strings));
    if (parent->children.status)
        hv_listing_add_note(listing, "The entries are incomplete because %s.",
                            hv_container_status_describe(parent->children.status));
    *out = g_steal_pointer(&listing);
    return nullptr;
}

struct hv_error *hv_browser_get_children(struct hv_browser_capture *capture, const char *path,
                                         struct hv_value_children **out)
{
    g_autofree char *location = g_strconcat(HV_LOCATION_VALUE, path, nullptr);
    struct hv_listing *listing;
    HV_TRY(hv_listing_get(capture, location, &listing));
    *out = &((struct value_listing *)listing)->children;
    return nullptr;
}
