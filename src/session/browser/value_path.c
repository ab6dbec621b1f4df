#include "session/browser/value_path.h"

#include "session/browser/address_tracker.h"
#include "session/browser/views/views.h"

/** Each step is resolved by a recursive call. */
static constexpr unsigned MAX_STEP_COUNT = 256;

// NOLINTBEGIN(misc-no-recursion): a tracked path does not start with an address.
static struct hv_error *resolve_earlier_address(struct hv_browser_capture *capture,
                                                const char *address, GStringChunk *strings,
                                                struct hv_named_value *out)
{
    const char *path = g_hash_table_lookup(capture->tracker->paths, address);
    if (!path)
        return hv_error_new(HV_NOT_FOUND,
                            "no value is at %s in this capture; a collection moves values, and no "
                            "path of fields and keys to it is known",
                            address);
    HV_TRY(hv_named_value_resolve(capture, path, strings, out));
    if (!out->value.field)
        g_hash_table_insert(capture->tracker->earlier_addresses,
                            GSIZE_TO_POINTER(out->value.closure.addr), g_strdup(address));
    return nullptr;
}

static struct hv_error *resolve_base(struct hv_browser_capture *capture, const char *base,
                                     GStringChunk *strings, struct hv_named_value *out)
{
    hv_addr addr;
    const char *name = nullptr;
    if (*base == '@') {
        uint32_t group;
        HV_TRY(hv_browser_find_group(capture, base + 1, &group));
        addr = capture->groups->groups[group].example.addr;
        name = capture->group_names->groups[group].name;
    } else {
        HV_AUTO(hv_error) error = hv_heap_resolve_address(&capture->view_heap, base, &addr);
        if (hv_error_code(error) == HV_NOT_FOUND && g_ascii_isdigit(*base))
            return resolve_earlier_address(capture, base, strings, out);
        if (error)
            return g_steal_pointer(&error);
        name = g_ascii_isdigit(*base) ? nullptr : g_string_chunk_insert(strings, base);
    }
    struct hv_closure closure;
    if (hv_closure_load(capture->reader, addr, &closure))
        return hv_error_new(HV_NOT_FOUND, "'%s' is not a closure", base);
    uint32_t id = hv_live_get_id(capture->scope->live, addr);
    if (!name && id != HV_NO_ID)
        name = hv_strings_move_into(
            strings, hv_closure_format_holding_field(capture->scope->live, capture->reader,
                                                     capture->reverse_graph, id, nullptr));
    *out = (struct hv_named_value){
        {closure},
        .name = name ? name : hv_browser_format_name(capture, &closure, strings),
        .field_steps = ""};
    return nullptr;
}

struct hv_error *hv_named_value_resolve(struct hv_browser_capture *capture, const char *path,
                                        GStringChunk *strings, struct hv_named_value *out)
{
    g_auto(GStrv) steps = g_strsplit(path, "/", MAX_STEP_COUNT + 1);
    if (!*path || g_strv_contains((const char *const *)steps, "") ||
        g_strv_length(steps) > MAX_STEP_COUNT)
        return hv_error_new(HV_USAGE, "'%s' is not a path of 1 to %u steps", path, MAX_STEP_COUNT);
    const char *slash = strrchr(path, '/');
    struct hv_named_value value = {};
    if (slash) {
        g_autofree char *parent_path = g_strndup(path, slash - path);
        struct hv_value_children *siblings;
        HV_TRY(hv_browser_get_children(capture, parent_path, &siblings));
        HV_TRY(hv_value_children_find(siblings, slash + 1, strings, &value));
    } else {
        HV_TRY(resolve_base(capture, path, strings, &value));
        if (g_ascii_isdigit(*path))
            hv_address_queue_add(&capture->tracker->opened, path);
    }
    value.path = g_string_chunk_insert(strings, path);
    *out = value;
    return nullptr;
}
// NOLINTEND(misc-no-recursion)

struct hv_error *hv_named_value_resolve_closure(struct hv_listing *listing, const char *path,
                                                struct hv_named_value *out, uint32_t *id)
{
    HV_TRY(hv_named_value_resolve(listing->capture, path, listing->strings, out));
    *id = hv_live_get_id(listing->capture->scope->live, out->value.closure.addr);
    if (*id == HV_NO_ID)
        return hv_error_new(HV_NOT_FOUND, "no root reaches %s", out->name);
    if (out->value.field)
        hv_listing_add_note(listing, "%s is unpacked, so this is about its %s.", out->name,
                            out->value.closure.info->name);
    hv_links_add_value(&listing->links, listing->strings, path);
    return nullptr;
}
