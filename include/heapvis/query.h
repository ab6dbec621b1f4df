/* SQL queries over a heap. SQLite runs them on virtual tables, so nothing is copied:
 *
 *     closures           id, address, key, type, module, source, bytes, retained, dominator
 *     static_closures    the same for static closures; all_closures has both
 *     edges              source_id, target_id, field
 *     roots, threads     as hv_heap_roots() and hv_threads() return them, with closure_id
 *     entries(id)        the key and value of each entry of a container
 *
 * The functions are field(id, path), field_id(id, path), text(id), entry_count(id) and
 * root_id(root). docs/sql.md describes them all.
 *
 * Both calls capture the heap, load SQLite on first use, and fail with HV_CANCELLED if the heap's
 * monitor cancels. The indexes that a query builds are kept until the heap is closed. */
#ifndef HEAPVIS_QUERY_H
#define HEAPVIS_QUERY_H

#include <heapvis/heap.h>

struct hv_query_options {
    size_t size;
    const char *const *roots; /**< The tables have only what is reachable from these. */
    size_t first_row;         /**< The number of rows to skip. */
    size_t max_rows;          /**< The default is all. */
};

/** Runs one read-only statement. The field "has_more" is 1 if `max_rows` stopped it, and else 0.
 *
 *  A column of integers has the type HV_VALUE_ID, one of other numbers HV_VALUE_DECIMAL, and any
 *  other is text, with blobs as x'00ff'. A repeated column name gets a suffix: "key:1".
 *
 *  An invalid statement fails with HV_USAGE and the error's position. */
HV_API HV_MUST_USE struct hv_error *hv_query(struct hv_heap *heap, const char *sql,
                                             const struct hv_query_options *options,
                                             struct hv_table **out);

/** Writes the tables to `path` as an indexed SQLite database with mode 0600; "-" is standard
 *  output. The database is built in $TMPDIR first. Of the options, only `roots` applies. */
HV_API HV_MUST_USE struct hv_error *
hv_query_export(struct hv_heap *heap, const struct hv_query_options *options, const char *path);

#endif
