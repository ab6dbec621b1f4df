#include "ghc/types/snapshot_layouts.h"

#include "ghc/types/layouts.h"
#include "model/layout_table.h"

static const char INFO_PROPERTY[] = "info";
static const char ROOT_PROPERTY[] = "root";

static int compare_info_addresses(const void *left, const void *right)
{
    return HV_COMPARE((*(const struct hv_info *const *)left)->record.addr,
                      (*(const struct hv_info *const *)right)->record.addr);
}

struct encoder {
    GPtrArray *layouts;
    GHashTable *indices;    /* In `layouts`, by the address of a layout or of a root's type. */
    GArray *properties;     /* struct hv_layout_property */
    GPtrArray *allocations; /* Property values, and `struct root_layout`s. */
};

/* The encoding has types only in fields, so a root's type is wrapped in a constructor. */
struct root_layout {
    struct hv_constructor_layout layout;
    struct hv_field field;
};

static void add_layout(struct encoder *encoder, const void *key,
                       const struct hv_constructor_layout *layout)
{
    g_hash_table_insert(encoder->indices, (void *)key, GUINT_TO_POINTER(encoder->layouts->len));
    g_ptr_array_add(encoder->layouts, (void *)layout);
}

static void add_property(struct encoder *encoder, const char *name, uint64_t number,
                         const void *key)
{
    unsigned index = GPOINTER_TO_UINT(g_hash_table_lookup(encoder->indices, key));
    char *value = g_strdup_printf("%" PRIx64 " %u", number, index);
    g_ptr_array_add(encoder->allocations, value);
    g_array_append_vals(encoder->properties, &(struct hv_layout_property){name, value}, 1);
}

static void add_infos(struct encoder *encoder, const GPtrArray *infos)
{
    g_autoptr(GPtrArray) typed_infos = g_ptr_array_new();
    for (unsigned i = 0; i < infos->len; i++)
        if (hv_info_get_layout(infos->pdata[i]))
            g_ptr_array_add(typed_infos, infos->pdata[i]);
    g_ptr_array_sort(typed_infos, compare_info_addresses);
    for (unsigned i = 0; i < typed_infos->len; i++) {
        const struct hv_info *info = typed_infos->pdata[i];
        const struct hv_constructor_layout *layout = hv_info_get_layout(info);
        /* With -fdistinct-constructor-tables, many info tables share one layout. */
        if (!g_hash_table_contains(encoder->indices, layout))
            add_layout(encoder, layout, layout);
        add_property(encoder, INFO_PROPERTY, info->record.addr, layout);
    }
}

static void add_roots(struct encoder *encoder, const GArray *roots)
{
    for (unsigned i = 0; i < roots->len; i++) {
        const struct hv_type_term *type = g_array_index(roots, struct hv_root, i).type;
        if (!type)
            continue;
        if (!g_hash_table_contains(encoder->indices, type)) {
            struct root_layout *wrapper = g_new(struct root_layout, 1);
            *wrapper = (struct root_layout){
                {"heapvis", "Snapshot", "Root", .pointer_count = 1, .field_count = 1,
                 .fields = &wrapper->field},
                {.kind = HV_FIELD_POINTER, .type = *type},
            };
            g_ptr_array_add(encoder->allocations, wrapper);
            add_layout(encoder, type, &wrapper->layout);
        }
        add_property(encoder, ROOT_PROPERTY, i, type);
    }
}

void hv_snapshot_layouts_encode(const GPtrArray *infos, const GArray *roots, GArray *text)
{
    g_autoptr(GPtrArray) layouts = g_ptr_array_new();
    g_autoptr(GHashTable) indices = g_hash_table_new(nullptr, nullptr);
    g_autoptr(GArray) properties = g_array_new(false, false, sizeof(struct hv_layout_property));
    g_autoptr(GPtrArray) allocations = g_ptr_array_new_with_free_func(g_free);
    struct encoder encoder = {layouts, indices, properties, allocations};
    add_infos(&encoder, infos);
    add_roots(&encoder, roots);
    if (layouts->len == 0)
        return;

    g_autoptr(GString) encoded = g_string_new(nullptr);
    hv_layouts_encode_file((const struct hv_constructor_layout *const *)layouts->pdata,
                           layouts->len, (const struct hv_layout_property *)properties->data,
                           properties->len, encoded);
    g_array_append_vals(text, encoded->str, encoded->len);
}

struct snapshot_layouts {
    struct hv_layout_table *table;
    GHashTable *layouts_by_info_addr;
};

static void free_snapshot_layouts(void *data)
{
    struct snapshot_layouts *layouts = data;
    hv_layout_table_free(layouts->table);
    g_hash_table_unref(layouts->layouts_by_info_addr);
    g_free(layouts);
}

static const struct hv_constructor_layout *find_layout(void *data, const struct hv_info *info)
{
    const struct snapshot_layouts *layouts = data;
    const struct hv_constructor_layout *layout =
        g_hash_table_lookup(layouts->layouts_by_info_addr, GSIZE_TO_POINTER(info->record.addr));
    return layout && g_str_equal(layout->name, info->name) ? layout : nullptr;
}

static struct hv_error *read_property(struct snapshot_layouts *layouts,
                                      const struct hv_layout_property *property, GArray *roots)
{
    bool is_root = g_str_equal(property->name, ROOT_PROPERTY);
    if (!is_root && !g_str_equal(property->name, INFO_PROPERTY))
        return nullptr;
    g_auto(GStrv) words = g_strsplit(property->value, " ", 2);
    guint64 number, index;
    if (g_strv_length(words) != 2 ||
        !g_ascii_string_to_unsigned(words[0], 16, 0, UINT64_MAX, &number, nullptr) ||
        !g_ascii_string_to_unsigned(words[1], 10, 0, UINT64_MAX, &index, nullptr) ||
        index >= hv_layout_table_get_count(layouts->table))
        return hv_error_new(HV_BAD_DATA, "a property '%s' has an invalid number or layout index",
                            property->name);

    const struct hv_constructor_layout *layout = hv_layout_table_get(layouts->table, index);
    if (!is_root)
        return g_hash_table_insert(layouts->layouts_by_info_addr, GSIZE_TO_POINTER(number),
                                   (void *)layout)
                   ? nullptr
                   : hv_error_new(HV_BAD_DATA, "the info pointer 0x%" PRIx64 " has two layouts",
                                  number);
    if (number >= roots->len || layout->field_count != 1)
        return hv_error_new(HV_BAD_DATA, "the type of root %" PRIu64 " is invalid", number);
    g_array_index(roots, struct hv_root, number).type = &layout->fields->type;
    return nullptr;
}

static struct hv_error *parse_layouts(struct snapshot_layouts *layouts, struct hv_source *source)
{
    HV_TRY(hv_layout_table_parse(source->layout_text->data, source->layout_text->len,
                                 &layouts->table));
    if (!hv_layout_table_has_checksum(layouts->table))
        return hv_error_new(HV_BAD_DATA, "the checksum is missing");
    HV_EACH (const struct hv_layout_property, property,
             hv_layout_table_get_properties(layouts->table))
        HV_TRY(read_property(layouts, property, source->saved_roots));
    return nullptr;
}

void hv_program_add_snapshot_layouts(struct hv_program *program, const struct hv_monitor *monitor)
{
    struct hv_source *source = program->source;
    if (!source->layout_text || source->layout_text->len == 0)
        return;
    struct snapshot_layouts *layouts = g_new0(struct snapshot_layouts, 1);
    layouts->layouts_by_info_addr = g_hash_table_new(nullptr, nullptr);
    HV_AUTO(hv_error) error = parse_layouts(layouts, source);
    if (error) {
        hv_monitor_report_note(monitor, "the constructor layouts in %s are ignored: %s",
                               source->name, hv_error_message(error));
        HV_EACH (struct hv_root, root, source->saved_roots)
            root->type = nullptr;
        free_snapshot_layouts(layouts);
        return;
    }
    source->methods->read_capture(source, program->capture); /* It has a copy of the roots. */
    hv_program_set_layout_provider(program, HV_LAYOUT_PROVIDER_SNAPSHOT,
                                   (struct hv_layout_provider){.find = find_layout,
                                                               .free = free_snapshot_layouts,
                                                               .data = layouts});
}
