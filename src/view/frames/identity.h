/* The identities of closures over a series of frames.
 *
 * A collection moves closures, so an address identifies one only until the next collection. Under
 * GHCi a pin, which is a StablePtr, tracks it across collections. A closure that cannot be located
 * either way is treated as new, so a name is never reused for another closure.
 *
 * The table contains no pointer into a map or a heap, so it can outlive both. */
#ifndef HV_VIEW_FRAMES_IDENTITY_H
#define HV_VIEW_FRAMES_IDENTITY_H

#include "view/text/node_format.h"

constexpr uint32_t HV_NO_RECORD = UINT32_MAX;

/** Hashes of a closure's non-pointer contents, which are stable across collections. */
struct hv_fingerprint {
    uint32_t kind_hash;     /**< Of its node kind, and its constructor or code. */
    uint32_t value_hash;    /**< Of that and its unpacked words. */
    uint32_t contents_hash; /**< Of the first `contents_size` bytes of its buffer. */
    size_t contents_size;
};

struct hv_closure_record {
    hv_addr addr; /**< As of the last frame; 0 if the closure has no identity. */
    uint64_t pin; /**< Or 0. */
    struct hv_fingerprint fingerprint;
    uint32_t serial;                     /**< As in `struct hv_node_attributes`. */
    uint32_t number, buffer_number;      /**< As in `struct hv_formatter`. */
    uint32_t first_target, target_count; /**< In `targets`. */
    uint32_t hidden_frame_count;         /**< Consecutive frames that have not shown it. */
    enum hv_name_prefix name_prefix;
    bool anonymous, is_static, needs_pin;

    /* Set by hv_identities_locate(). */
    hv_addr current_addr; /**< 0 if that is unknown. */
    hv_addr result_addr;  /**< For a thunk: the same, past any indirections. */
    bool is_evaluated;    /**< It was a thunk, and is now a value. */
};

struct hv_identities {
    /** struct hv_closure_record: one for each node of the last frame, by node id, and then one for
     *  each named closure that is absent from the frame but can still be live. */
    GArray *records;
    GArray *targets;   /**< uint32_t: the record that each slot led to, or HV_NO_RECORD. */
    GHashTable *roots; /**< The index of each root's record, from 1, by interned name. */
    uint32_t name_counts[HV_NAME_PREFIX_COUNT];
    uint32_t serial_count;
    bool is_logical, is_raw; /**< The options of the last frame. */
    /** The address space and its collection count, for which each `addr` is valid. */
    uint64_t address_space, collection_count;
    GArray *released_pins; /**< uint64_t: pins that are no longer needed, for the owner to free. */
};

struct hv_identities *hv_identities_new();
/** Frees no pin: call hv_identities_reset() first. */
void hv_identities_free(struct hv_identities *identities);
HV_DEFINE_AUTO(hv_identities, hv_identities_free)
/** Ends the series: releases every pin, and restarts names from 0. */
void hv_identities_reset(struct hv_identities *identities);

/** Finds the current address of each record's closure. It reads the heap, so it is an
 *  hv_on_map_fn, whose `data` is a `struct hv_identities`. */
void hv_identities_locate(void *data, struct hv_reader *reader, const GArray *roots,
                          const struct hv_map *map);

struct hv_view_frame;

/** Makes `frame`, whose closures have all been named, the last frame. */
void hv_identities_store(struct hv_identities *identities, const struct hv_view_frame *frame);

static inline struct hv_closure_record *
hv_identities_get_record(const struct hv_identities *identities, uint32_t index)
{
    return &g_array_index(identities->records, struct hv_closure_record, index);
}

/** The record that a slot of `record` led to; HV_NO_RECORD if the frame did not show it. */
static inline uint32_t hv_identities_get_target(const struct hv_identities *identities,
                                                const struct hv_closure_record *record,
                                                uint32_t slot_index)
{
    return slot_index < record->target_count
               ? g_array_index(identities->targets, uint32_t, record->first_target + slot_index)
               : HV_NO_RECORD;
}

#endif
