/* A table of constructor layouts, and the text encoding in which they are stored: the interface
 * reader's output, the cache, .hvtypes files, snapshots and the built-in table.
 *
 *     heapvis-types 1
 *     # data Item a = Show a => Item {age :: !Age, tags :: [a]}
 *     constructor main Main Item 0 2 1
 *       dictionary 0 _ :: Show a
 *       unpacked age newtype Age type GHC.Types.Int/0 :: Age
 *         constructor ghc-prim GHC.Types I# 0 0 1
 *           int64 16 _
 *       pointer 1 tags type GHC.Types.[]/1 $0 :: [a]
 *     end
 *
 * A line is indented by two spaces for each level, and is one of:
 *
 *     constructor PACKAGE MODULE NAME TAG POINTER_COUNT WORD_COUNT [infix PRECEDENCE]
 *     LOCATION LABEL [newtype NAME]... [type TERM] [:: TYPE_TEXT]
 *
 * LABEL is `_` for none. LOCATION is `dictionary INDEX`, `pointer INDEX`, `PRIMITIVE OFFSET`,
 * `void`, `unpacked` (one constructor follows) or `sum PRIMITIVE OFFSET` (its alternatives follow).
 * PRIMITIVE is int8, int16, int32, int64, word8, word16, word32, word64, float, double, char or
 * address. TERM is in prefix notation: `NAME/N` followed by N terms, `$INDEX`, or `?`.
 *
 * A line `property NAME VALUE` at the top level is metadata, for whoever reads the table. Empty
 * lines and lines that start with `#` are ignored, as is a carriage return before a newline. The
 * last line is `end [CHECKSUM]`, so that truncation and other damage are detected. */
#ifndef HV_MODEL_LAYOUT_TABLE_H
#define HV_MODEL_LAYOUT_TABLE_H

#include "model/constructor_layout.h"

/** Concurrent readers are safe while nothing is added. Layouts never move. */
struct hv_layout_table *hv_layout_table_new(void);
void hv_layout_table_free(struct hv_layout_table *table);
HV_DEFINE_AUTO(hv_layout_table, hv_layout_table_free)

/** Parses untrusted `text`, which it does not keep. Fails with HV_BAD_DATA, naming the line, with
 *  HV_UNSUPPORTED for another format version, or with HV_LIMIT. */
[[nodiscard]] struct hv_error *hv_layout_table_parse(const char *text, size_t size_bytes,
                                                     struct hv_layout_table **out);

/** Validates `layout` and adds a deep copy, in which `is_nullary` is set from the counts. `out` may
 *  be nullptr. Fails with HV_BAD_DATA or HV_LIMIT. Names need not be unique. */
[[nodiscard]] struct hv_error *hv_layout_table_add(struct hv_layout_table *table,
                                                   const struct hv_constructor_layout *layout,
                                                   const struct hv_constructor_layout **out);

/** Layouts are numbered in the order in which they were added or parsed. */
size_t hv_layout_table_get_count(const struct hv_layout_table *table);
const struct hv_constructor_layout *hv_layout_table_get(const struct hv_layout_table *table,
                                                        size_t index);

/** The first layout with these names, or nullptr. It takes constant time. */
const struct hv_constructor_layout *hv_layout_table_find(const struct hv_layout_table *table,
                                                         const char *package, const char *module,
                                                         const char *name);

/** A name may be repeated. A value is any bytes but line breaks. */
struct hv_layout_property {
    const char *name, *value;
};

/** An array of `struct hv_layout_property`, in order. */
const GArray *hv_layout_table_get_properties(const struct hv_layout_table *table);
/** The first value of the property `name`, or nullptr. */
const char *hv_layout_table_find_property(const struct hv_layout_table *table, const char *name);
/** Whether the table was parsed from text that has a checksum. Parsing has verified it. */
bool hv_layout_table_has_checksum(const struct hv_layout_table *table);

/** Appends the encoding of `layouts`, from the first line to `end`. Parsing keeps their order. */
void hv_layouts_encode(const struct hv_constructor_layout *const *layouts, size_t layout_count,
                       GString *out);
/** The same with properties, of which there may be none, and with a checksum. */
void hv_layouts_encode_file(const struct hv_constructor_layout *const *layouts, size_t layout_count,
                            const struct hv_layout_property *properties, size_t property_count,
                            GString *out);

#endif
