/* An order of closures in which most children precede their parents, and yet the heap is read a
 * block at a time.
 *
 * The collector copies a closure before its children, and fills each block upwards, so a block is
 * read downwards. Blocks are not allocated in address order, so their order is found on the way: a
 * block is suspended when one of its closures needs a child in a block that no worker has claimed.
 */
#ifndef HV_ANALYSIS_DUPLICATES_BLOCK_ORDER_H
#define HV_ANALYSIS_DUPLICATES_BLOCK_ORDER_H

#include "heap/live_set.h"

/** The closures of a block that remain: those with ids from `first_id` up to `end_id`. */
struct hv_block_cursor {
    uint32_t first_id, end_id;
    size_t word;   /**< An index in the live set's `bits`. */
    uint64_t bits; /**< Those of that word that remain. */
};

/** One worker's progress through one range of blocks. */
struct hv_block_order {
    const struct hv_live *live;
    uint8_t *is_claimed; /**< By block. All workers share it, and skip the blocks that are set. */
    size_t first_block, end_block;
    GArray *suspended; /**< A stack of `struct hv_block_cursor`. */
};

/** The number of ranges. */
size_t hv_block_order_get_job_count(const struct hv_live *live);

/** Job 0 has the last range, which tends to have the children of the others. Release the result
 *  with hv_block_order_release(). */
struct hv_block_order hv_block_order_make(const struct hv_live *live, uint8_t *is_claimed,
                                          size_t job);
void hv_block_order_release(struct hv_block_order *order);

/** Returns the last suspended block, or else claims the range's next one. It is empty at the end.
 */
struct hv_block_cursor hv_block_order_next(struct hv_block_order *order);

/** Suspends `cursor` and returns the block of the live closure at `addr`, which is in the heap,
 *  unless that block is claimed. It then returns an empty cursor. */
struct hv_block_cursor hv_block_order_descend(struct hv_block_order *order,
                                              struct hv_block_cursor cursor, hv_addr addr);

HV_INLINE bool hv_block_cursor_is_empty(struct hv_block_cursor cursor)
{
    return cursor.first_id == cursor.end_id;
}

/** The address of the last remaining closure, whose id is `end_id - 1`. */
HV_INLINE hv_addr hv_block_cursor_peek(struct hv_block_cursor *cursor, const struct hv_live *live)
{
    while (!cursor->bits)
        cursor->bits = live->bits[--cursor->word];
    return live->heap_start + 8 * (64 * cursor->word + 63 - __builtin_clzll(cursor->bits));
}

/** Removes the closure that hv_block_cursor_peek() returned. */
HV_INLINE void hv_block_cursor_pop(struct hv_block_cursor *cursor)
{
    cursor->bits ^= UINT64_C(1) << (63 - __builtin_clzll(cursor->bits));
    cursor->end_id--;
}

#endif
