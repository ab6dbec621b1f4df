/* Adds what the nodes of heap maps show to a read set. It looks up no names, so the target can be
 * stopped. */
#ifndef HV_VIEW_READ_SET_TRACER_H
#define HV_VIEW_READ_SET_TRACER_H

#include "view/map/map.h"
#include "view/read_set/read_set.h"

struct hv_tracer {
    struct hv_read_set *read_set;
    struct hv_reader *reader;
    const struct hv_map *map;     /**< The one that is being traced. */
    struct hv_word_set *contents; /**< Whole words for the read set's `contents` and `words`. */
    /** Of shown closures, for `contents` only. With them, adjacent closures are a single extent. */
    struct hv_word_set *fillers;
    struct hv_word_set *referenced;
    const struct hv_region *last_region; /**< The cache of hv_tracer_is_mapped(). */
    GArray *pending;                     /**< hv_addr: the queue of referenced closures. */
    GArray *info_states;                 /**< By the index of the info table. */
};

/** Starts a read set of `roots`, an array of `struct hv_root`. */
struct hv_tracer *hv_tracer_new(struct hv_reader *reader, const GArray *roots);
void hv_tracer_free(struct hv_tracer *tracer);
HV_DEFINE_AUTO(hv_tracer, hv_tracer_free)

/** Whether a pointer is worth a bit in a word set. A corrupt one could cost a whole bitmap. */
HV_INLINE bool hv_tracer_is_mapped(struct hv_tracer *tracer, hv_addr addr)
{
    if (hv_reader_is_in_heap(tracer->reader, addr))
        return true;
    const struct hv_region *region = tracer->last_region;
    if (!region || addr < region->start || addr >= region->end)
        tracer->last_region = hv_memory_find_region(tracer->reader->program->source->memory, addr);
    return tracer->last_region;
}

void hv_tracer_add_map(struct hv_tracer *tracer, const struct hv_map *map);
/** Adds a closure that is read, but need not be shown: an indirection, for example. */
void hv_tracer_add_reference(struct hv_tracer *tracer, uint64_t pointer);

/** Adds the header of a closure that hv_map_builder_is_plain() accepts, and its first
 *  `payload_word_count` words. Some traced map must have another closure with its info table. */
HV_INLINE void hv_tracer_add_plain_closure(struct hv_tracer *tracer,
                                           const struct hv_closure *closure,
                                           uint64_t payload_word_count)
{
    uint64_t header_words = tracer->reader->program->layout.header_words;
    uint64_t payload_offset = closure->info->payload_offset;
    if (payload_offset == header_words &&
        header_words + payload_word_count == closure->size_words) {
        hv_word_set_add_range(tracer->contents, closure->addr, closure->size_words);
        return;
    }
    /* A thunk's word of padding, or the rest of the payload, is omitted. */
    hv_word_set_add_range(tracer->contents, closure->addr, header_words);
    hv_word_set_add_range(tracer->contents, closure->addr + 8 * payload_offset, payload_word_count);
    hv_word_set_add_range(tracer->fillers, closure->addr, closure->size_words);
}

/** Returns the read set, which the caller then owns. Its `name_sources` have no origins yet. */
struct hv_read_set *hv_tracer_finish(struct hv_tracer *tracer);

#endif
