/* What the layout table, its parser and its encoder share. Others use model/layout_table.h. */
#ifndef HV_MODEL_LAYOUT_ENCODING_H
#define HV_MODEL_LAYOUT_ENCODING_H

#include "model/layout_table.h"

#define HV_LAYOUT_FORMAT_NAME "heapvis-types"
#define HV_LAYOUT_FORMAT_VERSION "1"

struct hv_layout_table {
    GPtrArray *layouts;
    GHashTable *layouts_by_name; /**< A set of layouts, compared by package, module and name. */
    GArray *properties;          /**< struct hv_layout_property */
    bool has_checksum;

    GPtrArray *allocations; /**< The arena that holds the layouts and their strings. */
    uint8_t *free_start;
    size_t free_bytes;
};

/** Copies bytes into the table's arena, aligned for any of its structs. nullptr for 0 bytes. */
void *hv_layout_table_copy_bytes(struct hv_layout_table *table, const void *bytes,
                                 size_t size_bytes);

/** Checks the invariants of model/constructor_layout.h, and that the strings are printable. */
[[nodiscard]] struct hv_error *
hv_constructor_layout_validate(const struct hv_constructor_layout *layout);

/** Adds the layouts and properties of `text`. After a failure, some may have been added. */
[[nodiscard]] struct hv_error *hv_layout_table_append_text(struct hv_layout_table *table,
                                                           const char *text, size_t size_bytes);

/** The encoding's keywords, by enum hv_primitive. */
extern const char *const hv_primitive_names[HV_PRIMITIVE_COUNT];

/** Adds a line, without its line break, to a checksum that starts at 0. */
uint64_t hv_layout_checksum_add_line(uint64_t checksum, const char *line, size_t length);

#endif
