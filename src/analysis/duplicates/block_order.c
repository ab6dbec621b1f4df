#include "analysis/duplicates/block_order.h"

constexpr size_t WORDS_PER_BLOCK = HV_BLOCK_BYTES / (64 * 8);
/* Workers in nearby blocks need each other's children, so a range is long. */
constexpr size_t BLOCKS_PER_JOB = 32 * HV_MEGABLOCK_BYTES / HV_BLOCK_BYTES;

size_t hv_block_order_get_job_count(const struct hv_live *live)
{
    return (live->heap_bytes / HV_BLOCK_BYTES + BLOCKS_PER_JOB - 1) / BLOCKS_PER_JOB;
}

struct hv_block_order hv_block_order_make(const struct hv_live *live, uint8_t *is_claimed,
                                          size_t job)
{
    size_t end_block = live->heap_bytes / HV_BLOCK_BYTES - job * BLOCKS_PER_JOB;
    return (struct hv_block_order){live, is_claimed, end_block - MIN(end_block, BLOCKS_PER_JOB),
                                   end_block,
                                   g_array_new(false, false, sizeof(struct hv_block_cursor))};
}

void hv_block_order_release(struct hv_block_order *order)
{
    g_array_unref(order->suspended);
}

static struct hv_block_cursor claim_block(const struct hv_block_order *order, size_t block)
{
    if (__atomic_load_n(&order->is_claimed[block], __ATOMIC_RELAXED) ||
        __atomic_exchange_n(&order->is_claimed[block], true, __ATOMIC_RELAXED))
        return (struct hv_block_cursor){};
    size_t end_word = (block + 1) * WORDS_PER_BLOCK;
    const uint32_t *ranks = order->live->ranks;
    return (struct hv_block_cursor){ranks[end_word - WORDS_PER_BLOCK], ranks[end_word], end_word};
}

struct hv_block_cursor hv_block_order_next(struct hv_block_order *order)
{
    GArray *suspended = order->suspended;
    struct hv_block_cursor cursor = {};
    if (suspended->len) {
        cursor = g_array_index(suspended, struct hv_block_cursor, suspended->len - 1);
        g_array_set_size(suspended, suspended->len - 1);
    }
    while (hv_block_cursor_is_empty(cursor) && order->first_block < order->end_block)
        cursor = claim_block(order, --order->end_block);
    return cursor;
}

struct hv_block_cursor hv_block_order_descend(struct hv_block_order *order,
                                              struct hv_block_cursor cursor, hv_addr addr)
{
    struct hv_block_cursor claimed =
        claim_block(order, (addr - order->live->heap_start) / HV_BLOCK_BYTES);
    if (!hv_block_cursor_is_empty(claimed))
        g_array_append_val(order->suspended, cursor);
    return claimed;
}
