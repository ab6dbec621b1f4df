#include "session/browser/value.h"

#include "ghc/closure/variable.h"
#include "ghc/types/layouts.h"
#include "session/browser/address_tracker.h"
#include "view/text/node_format.h"

static constexpr size_t MAX_SUMMARY_CHARACTERS = 120;
static constexpr size_t MAX_SUMMARY_NODE_COUNT = 12;
static constexpr size_t MAX_LONG_FORM_NODE_COUNT = 10000;
/** A row shows the size of a container that it can count by reading this many closures. */
static constexpr uint64_t MAX_ROW_COUNTING_COST = 1000;

struct hv_path_value hv_value_get_contents(struct hv_reader *reader, struct hv_path_value value)
{
    struct hv_path_value contents = value;
    return hv_path_dereference(reader, &contents) ? value : contents;
}

const struct hv_constructor_layout *hv_value_get_layout(const struct hv_path_value *value)
{
    return value->field
               ? hv_field_get_constructor(value->field, hv_closure_get_payload(&value->closure))
               : hv_info_get_layout(value->closure.info);
}

static char *format_line(struct hv_reader *reader, const struct hv_path_value *value,
                         bool is_summary, struct hv_map_boundary boundary)
{
    if (value->closure.info->record.type == HV_STACK) /* One line of it would say nothing. */
        return g_strdup("");
    g_autoptr(GArray) roots = g_array_new(false, false, sizeof(struct hv_root));
    struct hv_root root = {HV_ROOT_NAMED, value->closure.addr, .name = "", .field = value->field,
                           .type = value->type};
    g_array_append_val(roots, root);
    struct hv_map_options options = {is_summary ? MAX_SUMMARY_NODE_COUNT : MAX_LONG_FORM_NODE_COUNT,
                                     .numeric_words = true,
                                     .logical = true,
                                     .terse = is_summary,
                                     .omit_stacks = true,
                                     .boundary = boundary};
    HV_AUTO(hv_map) map = hv_map_build(reader, roots, &options);
    return hv_map_format_line(map, is_summary ? MAX_SUMMARY_CHARACTERS : 0, true);
}

char *hv_value_format_line(struct hv_reader *reader, const struct hv_path_value *value)
{
    return format_line(reader, value, true, (struct hv_map_boundary){});
}

struct peer_search {
    const struct hv_browser_capture *capture;
    const struct hv_info *row_info;
};

static bool is_in_variable(const struct hv_map *map, const struct hv_node *node)
{
    while (node->parent != HV_NO_NODE) {
        node = hv_map_get_node(map, node->parent);
        if (hv_info_is_variable(node->closure.info) || hv_info_is_variable_box(node->closure.info))
            return true;
    }
    return false;
}

static bool is_field_of_peer(const void *data, const struct hv_map *map, const struct hv_node *node)
{
    const struct peer_search *search = data;
    if (node->parent == HV_NO_NODE)
        return false;
    const struct hv_node *record = hv_map_get_node(map, node->parent);
    uint32_t referrer_count =
        hv_browser_capture_count_referrers(search->capture, record->closure.addr);
    return hv_value_is_peer(record->closure.info, referrer_count, search->row_info) &&
           is_in_variable(map, record);
}

char *hv_value_format_long_line(const struct hv_browser_capture *capture, struct hv_reader *reader,
                                const struct hv_path_value *value, const struct hv_info *row_info)
{
    return format_line(
        reader, value, false,
        (struct hv_map_boundary){is_field_of_peer, &(struct peer_search){capture, row_info}});
}

const char *hv_value_summarize(const struct hv_browser_capture *capture,
                               const struct hv_path_value *value, GStringChunk *strings)
{
    return hv_strings_move_into(strings, hv_value_format_line(capture->reader, value));
}

uint32_t hv_browser_find_own_group(const struct hv_browser_capture *capture, hv_addr addr)
{
    uint32_t node = hv_browser_capture_find_node(capture, addr);
    uint32_t index = capture->group_names->by_path_group[capture->dominators->group_ids[node]];
    const struct hv_dominator_group *group = &capture->groups->groups[index];
    return group->example.addr == addr && group->head_count == 1 ? index : 0;
}

const char *hv_browser_format_path(const struct hv_browser_capture *capture, hv_addr addr,
                                   GStringChunk *strings)
{
    const char *earlier_address =
        g_hash_table_lookup(capture->tracker->earlier_addresses, GSIZE_TO_POINTER(addr));
    if (earlier_address)
        return g_string_chunk_insert(strings, earlier_address);
    uint32_t group = hv_browser_find_own_group(capture, addr);
    return group ? hv_strings_format(strings, "@%s", capture->group_names->groups[group].id)
                 : hv_strings_move_into(strings, hv_heap_format_address(capture->heap, addr));
}

bool hv_value_match_container(struct hv_reader *reader, const struct hv_path_value *value,
                              uint64_t words[static HV_MAX_BOXED_WORDS], struct hv_container *out)
{
    struct hv_container_reader container_reader = {reader};
    return value->field
               ? hv_field_match_container(&container_reader, value->field,
                                          hv_closure_get_payload(&value->closure), words, out)
               : hv_container_match(&container_reader, value->closure.addr, out);
}

struct hv_container_result hv_browser_count_entries(const struct hv_browser_capture *capture,
                                                    const struct hv_container *container,
                                                    uint64_t max_closure_count)
{
    uint32_t index = container->addr ? hv_browser_find_own_group(capture, container->addr) : 0;
    const struct hv_dominator_group *group = &capture->groups->groups[index];
    if (index && group->entry_count != HV_NO_NUMBER)
        return (struct hv_container_result){group->entry_count};
    return hv_container_count(&(struct hv_container_reader){capture->reader, max_closure_count},
                              container);
}

struct size_sum {
    const struct hv_browser_capture *capture;
    const uint64_t *payload;
    int64_t bytes;
};

static void add_retained_size(struct size_sum *sum, hv_addr addr)
{
    uint32_t node = hv_browser_capture_find_node(sum->capture, addr);
    if (node && sum->capture->dominators->weights[node])
        sum->bytes = MAX(sum->bytes, 0) + (int64_t)sum->capture->dominators->weights[node];
}

static void add_field_size(void *data, const struct hv_field *field)
{
    struct size_sum *sum = data;
    if (field->kind == HV_FIELD_POINTER)
        add_retained_size(sum, hv_untag(sum->payload[field->pointer_index]));
}

int64_t hv_value_get_retained_size(const struct hv_browser_capture *capture,
                                   const struct hv_path_value *value)
{
    struct size_sum sum = {capture, hv_closure_get_payload(&value->closure), HV_NO_NUMBER};
    if (!value->field)
        add_retained_size(&sum, value->closure.addr);
    else if (hv_value_get_layout(value))
        hv_constructor_layout_visit_leaves(hv_value_get_layout(value), sum.payload, add_field_size,
                                           &sum);
    return sum.bytes;
}

static void count_pointers(void *count, enum hv_pointer_kind, const uint64_t *slots,
                           size_t slot_count, const struct hv_info *)
{
    *(size_t *)count += slot_count && *slots;
}

/* For a value that is no container. A boxed number has a field, but its row shows all of it. */
static bool has_children(struct hv_reader *reader, const struct hv_path_value *value)
{
    const struct hv_constructor_layout *layout = hv_value_get_layout(value);
    const struct hv_info *info = value->closure.info;
    if (layout)
        return layout->field_count > 1 ||
               (layout->field_count && layout->fields[0].kind != HV_FIELD_PRIMITIVE);
    if (value->field)
        return false;
    if (info->class == HV_CLASS_BYTES)
        return hv_byte_array_get_length(&value->closure);
    if (!info->size_words || info->record.ptrs)
        return true;
    size_t count = 0;
    hv_closure_visit_stored_pointers(reader, &value->closure, count_pointers, &count);
    return count;
}

void hv_links_add_value(struct hv_links *links, GStringChunk *strings, const char *path)
{
    hv_links_add(links, strings, "Value", "value", path);
    hv_links_add(links, strings, "Referrers", "referrers", path);
    hv_links_add(links, strings, "Paths", "path", path);
}

void hv_listing_row_set_value(struct hv_listing_row *row, const struct hv_browser_capture *capture,
                              const struct hv_path_value *value, const char *path)
{
    hv_listing_row_set_size(row, capture, hv_value_get_retained_size(capture, value));
    row->cells[HV_COLUMN_VALUE].text = hv_value_summarize(capture, value, row->strings);
    hv_links_add_value(&row->links, row->strings, path);
    row->picture = hv_strings_format(row->strings, "value:%s", path);

    struct hv_path_value contents = hv_value_get_contents(capture->reader, *value);
    uint64_t words[HV_MAX_BOXED_WORDS];
    struct hv_container container;
    bool is_expandable = has_children(capture->reader, &contents);
    if (hv_value_match_container(capture->reader, &contents, words, &container)) {
        struct hv_container_result result =
            hv_browser_count_entries(capture, &container, MAX_ROW_COUNTING_COST);
        if (result.status == HV_CONTAINER_COMPLETE)
            row->cells[HV_COLUMN_ENTRIES].number = (int64_t)result.entry_count;
        is_expandable = result.status != HV_CONTAINER_COMPLETE || result.entry_count;
    }
    row->children = is_expandable ? row->picture : nullptr;
}

const char *hv_browser_format_name(const struct hv_browser_capture *capture,
                                   const struct hv_closure *closure, GStringChunk *strings)
{
    struct hv_label label = hv_label_make(capture->reader, closure, strings);
    return hv_strings_move_into(strings, hv_label_format_name(capture->reader, &label));
}

void hv_listing_row_set_closure(struct hv_listing_row *row,
                                const struct hv_browser_capture *capture, uint32_t id)
{
    struct hv_path_value value = {hv_browser_capture_load_closure(capture, id)};
    row->key = hv_browser_format_path(capture, value.closure.addr, row->strings);
    row->cells[HV_COLUMN_NAME].text = hv_browser_format_name(capture, &value.closure, row->strings);
    hv_listing_row_set_value(row, capture, &value, row->key);
}
