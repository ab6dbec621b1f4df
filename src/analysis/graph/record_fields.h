/* Finds the record field that refers to each node of a spanning tree, so that path grouping can
 * keep the fields of a record apart.
 *
 * A record is a constructor with labels or with several pointers, unless it is a node of a
 * container. Fields are identified by name: the label, or else the position. */
#ifndef HV_ANALYSIS_GRAPH_RECORD_FIELDS_H
#define HV_ANALYSIS_GRAPH_RECORD_FIELDS_H

#include "analysis/common/scope.h"
#include "analysis/graph/graph.h"
#include "analysis/graph/path_grouping.h"

/** A field mark is a field id, or 0 for none, combined with these flags. Of several marks for one
 *  node, the largest is kept, so the result does not depend on scheduling. */
enum hv_field_mark_flag : uint32_t {
    HV_FIELD_MARK_LABEL = HV_MAX_FIELD_ID + 1, /**< The name is a label, and not a position. */
    /** The record is the node's parent. Only a label is recorded for any other referrer. */
    HV_FIELD_MARK_PARENT = HV_FIELD_MARK_LABEL << 1,
    /** Only in the mark of a pointer: its closure passes its own mark on. It is an indirection, a
     *  primitive variable or the box of one. */
    HV_FIELD_MARK_TRANSFER = HV_FIELD_MARK_PARENT << 1,
};

constexpr unsigned HV_FIELD_MARK_BITS = 19;
static_assert(HV_FIELD_MARK_TRANSFER >> (HV_FIELD_MARK_BITS - 1) == 1);

struct hv_record_fields {
    GPtrArray *names; /**< By field id, sorted. Element 0 is nullptr. */
    uint32_t info_count;
    struct hv_info_fields {
        uint32_t *marks;  /**< By pointer index; nullptr if all would be 0. */
        bool is_variable; /**< A primitive variable or its box. */
    } *by_info;
};

/** Loads the constructor layouts of `program`. Fails only if cancelled. */
[[nodiscard]] struct hv_error *hv_record_fields_new(struct hv_program *program,
                                                    struct hv_record_fields **out);
void hv_record_fields_free(struct hv_record_fields *fields);

/** Returns the marks of the pointers of a fixed-size closure, or nullptr. */
HV_INLINE const uint32_t *hv_record_fields_get_marks(const struct hv_record_fields *fields,
                                                     const struct hv_info *info)
{
    return G_LIKELY(info->index < fields->info_count) ? fields->by_info[info->index].marks
                                                      : nullptr;
}

/** Returns whether `info` is of a data constructor, and not one of the runtime's, such as an SRT.
 */
bool hv_info_has_fields(const struct hv_info *info);

/** Returns the interned name of the field that contains a pointer; nullptr for a class dictionary,
 *  and unless hv_info_has_fields(). Without a layout, it is the position among the pointers. */
const char *hv_info_get_field_name(const struct hv_info *info, uint32_t pointer_index);

/** The state that the workers of one pass share while they mark the nodes of a tree. */
struct hv_field_marker {
    const struct hv_record_fields *fields;
    const struct hv_live *live;
    const struct hv_tree *tree;
    uint32_t *marks;                     /**< The output, by tree index. Initially zero. */
    struct hv_mark_transfers *transfers; /**< By worker. */
    unsigned worker_count;
};

void hv_field_marker_init(struct hv_field_marker *marker, const struct hv_record_fields *fields,
                          const struct hv_scope *scope, const struct hv_tree *tree,
                          uint32_t *marks);

/** Records that the node `source` refers to the heap closure `target` through a pointer with
 * `mark`. Both are tree indices. Add the pointers of one closure from one worker, and in reverse,
 * so that the first of several fields with one target names it. */
void hv_field_marker_add_edge(const struct hv_field_marker *marker, unsigned worker,
                              uint32_t source, uint32_t target, uint32_t mark);

/** Completes `marks`, and releases the marker. */
void hv_field_marker_finish(struct hv_field_marker *marker);

constexpr unsigned HV_FIELD_BATCH_CAPACITY = 128;

/** One worker's queue of record pointers. Marking a target takes several dependent cache misses,
 *  which overlap when they are taken for a batch at a time. */
struct hv_field_batch {
    const struct hv_field_marker *marker;
    unsigned worker, count;
    struct hv_field_edge {
        uint64_t pointer;
        uint32_t source, mark;
    } edges[HV_FIELD_BATCH_CAPACITY];
};

/** Marks the targets of the queued pointers. Call it after the last hv_field_batch_add(). */
void hv_field_batch_flush(struct hv_field_batch *batch);

/** Queues the pointers of the node at `index`, which is `closure`. Call it for every node. */
HV_INLINE void hv_field_batch_add(struct hv_field_batch *batch, const struct hv_closure *closure,
                                  uint32_t index)
{
    const uint32_t *marks = hv_record_fields_get_marks(batch->marker->fields, closure->info);
    for (uint32_t i = marks ? closure->info->record.ptrs : 0; i-- > 0;) {
        batch->edges[batch->count++] =
            (struct hv_field_edge){hv_closure_get_payload(closure)[i], index, marks[i]};
        if (batch->count == HV_FIELD_BATCH_CAPACITY)
            hv_field_batch_flush(batch);
    }
}

#endif
