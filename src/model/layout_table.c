#include "model/layout_encoding.h"

static guint hash_names(const void *key)
{
    const struct hv_constructor_layout *layout = key;
    return (g_str_hash(layout->package) * 31 + g_str_hash(layout->module)) * 31 +
           g_str_hash(layout->name);
}

static gboolean have_equal_names(const void *left_key, const void *right_key)
{
    const struct hv_constructor_layout *left = left_key, *right = right_key;
    return strcmp(left->name, right->name) == 0 && strcmp(left->module, right->module) == 0 &&
           strcmp(left->package, right->package) == 0;
}

struct hv_layout_table *hv_layout_table_new(void)
{
    struct hv_layout_table *table = g_new0(struct hv_layout_table, 1);
    table->layouts = g_ptr_array_new();
    table->layouts_by_name = g_hash_table_new(hash_names, have_equal_names);
    table->properties = g_array_new(false, false, sizeof(struct hv_layout_property));
    table->allocations = g_ptr_array_new_with_free_func(g_free);
    return table;
}

void hv_layout_table_free(struct hv_layout_table *table)
{
    if (!table)
        return;
    g_ptr_array_unref(table->layouts);
    g_hash_table_unref(table->layouts_by_name);
    g_array_unref(table->properties);
    g_ptr_array_unref(table->allocations);
    g_free(table);
}

void *hv_layout_table_copy_bytes(struct hv_layout_table *table, const void *bytes,
                                 size_t size_bytes)
{
    constexpr size_t CHUNK_STEP_BYTES = 512; /* Chunks grow, since most tables are one module's. */
    if (size_bytes == 0)
        return nullptr;
    size_t aligned_bytes = (size_bytes + alignof(void *) - 1) & -alignof(void *);
    if (aligned_bytes > table->free_bytes) {
        table->free_bytes = MAX(aligned_bytes, CHUNK_STEP_BYTES * table->allocations->len);
        table->free_start = g_malloc(table->free_bytes);
        g_ptr_array_add(table->allocations, table->free_start);
    }
    void *copy = memcpy(table->free_start, bytes, size_bytes);
    table->free_start += aligned_bytes;
    table->free_bytes -= aligned_bytes;
    return copy;
}

struct hv_error *hv_layout_table_parse(const char *text, size_t size_bytes,
                                       struct hv_layout_table **out)
{
    HV_AUTO(hv_layout_table) table = hv_layout_table_new();
    HV_TRY(hv_layout_table_append_text(table, text, size_bytes));
    *out = g_steal_pointer(&table);
    return nullptr;
}

/* The copy is made through the encoding, so whatever is in a table can be saved and read back. */
struct hv_error *hv_layout_table_add(struct hv_layout_table *table,
                                     const struct hv_constructor_layout *layout,
                                     const struct hv_constructor_layout **out)
{
    HV_TRY(hv_constructor_layout_validate(layout));
    g_autoptr(GString) text = g_string_new(nullptr);
    hv_layouts_encode(&layout, 1, text);
    HV_TRY(hv_layout_table_append_text(table, text->str, text->len));
    if (out)
        *out = table->layouts->pdata[table->layouts->len - 1];
    return nullptr;
}

size_t hv_layout_table_get_count(const struct hv_layout_table *table)
{
    return table->layouts->len;
}

const struct hv_constructor_layout *hv_layout_table_get(const struct hv_layout_table *table,
                                                        size_t index)
{
    return table->layouts->pdata[index];
}

const struct hv_constructor_layout *hv_layout_table_find(const struct hv_layout_table *table,
                                                         const char *package, const char *module,
                                                         const char *name)
{
    return g_hash_table_lookup(table->layouts_by_name,
                               &(struct hv_constructor_layout){package, module, name});
}

const GArray *hv_layout_table_get_properties(const struct hv_layout_table *table)
{
    return table->properties;
}

const char *hv_layout_table_find_property(const struct hv_layout_table *table, const char *name)
{
    HV_EACH (const struct hv_layout_property, property, table->properties)
        if (strcmp(property->name, name) == 0)
            return property->value;
    return nullptr;
}

bool hv_layout_table_has_checksum(const struct hv_layout_table *table)
{
    return table->has_checksum;
}
