/* The input is the text encoding of constructor layouts, as in a .hvtypes file. Whatever parses
 * must stay inside its payload, and must survive being encoded and parsed again. */
#include "model/layout_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void overwrite_range(void *payload, uint32_t start_byte, uint32_t end_byte)
{
    memset((uint8_t *)payload + start_byte, 0, end_byte - start_byte);
}

static void use_layout(const struct hv_constructor_layout *layout)
{
    g_autofree uint64_t *payload = g_new0(uint64_t, layout->pointer_count + layout->word_count);
    hv_constructor_layout_visit_initialized_ranges(layout, nullptr, overwrite_range, payload);
    hv_constructor_layout_visit_initialized_ranges(layout, payload, overwrite_range, payload);
    hv_constructor_layout_has_padding(layout);
    hv_constructor_layout_find_pointer_field(layout, 0);
}

static char *encode_table(const struct hv_layout_table *table)
{
    g_autoptr(GPtrArray) layouts = g_ptr_array_new();
    for (size_t i = 0; i < hv_layout_table_get_count(table); i++) {
        use_layout(hv_layout_table_get(table, i));
        g_ptr_array_add(layouts, (void *)hv_layout_table_get(table, i));
    }
    GString *text = g_string_new(nullptr);
    hv_layouts_encode_file((const struct hv_constructor_layout *const *)layouts->pdata,
                           layouts->len, nullptr, 0, text);
    return g_string_free(text, false);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    HV_AUTO(hv_layout_table) table = nullptr;
    HV_AUTO(hv_error) error = hv_layout_table_parse((const char *)data, size, &table);
    if (error)
        return 0;
    g_autofree char *text = encode_table(table);
    HV_AUTO(hv_layout_table) copy = nullptr;
    g_assert_null(hv_layout_table_parse(text, strlen(text), &copy));
    g_autofree char *copy_text = encode_table(copy);
    g_assert_cmpstr(copy_text, ==, text);
    return 0;
}
