/* ghc-debug's requests and replies, as used by its socket and its snapshots. Lengths, counts and
 * ids are big-endian; addresses and copied memory are little-endian. */
#ifndef HV_TARGET_GHC_DEBUG_PROTOCOL_H
#define HV_TARGET_GHC_DEBUG_PROTOCOL_H

#include "base/cursor.h"

enum hv_debug_command : uint32_t {
    HV_DEBUG_VERSION = 1,
    HV_DEBUG_PAUSE = 2,
    HV_DEBUG_RESUME = 3,
    HV_DEBUG_ROOTS = 4,
    HV_DEBUG_CLOSURES = 5,
    HV_DEBUG_INFO_TABLES = 6,
    HV_DEBUG_FRAME_BITMAP = 7,
    HV_DEBUG_SAVED = 9,
    HV_DEBUG_CONSTRUCTOR = 11,
    HV_DEBUG_LOCATION = 12,
    HV_DEBUG_BLOCKS = 14,
    HV_DEBUG_BLOCK = 15,
    HV_DEBUG_ARGUMENT_BITMAP = 16,
    HV_DEBUG_SRT = 17,
    HV_DEBUG_COST_CENTRE_STACK = 18,
    HV_DEBUG_COST_CENTRE = 19,
    HV_DEBUG_INDEX_TABLE = 20,
    HV_DEBUG_MAIN_STACK = 21,
};

enum hv_debug_status : uint16_t {
    HV_DEBUG_DONE = 0,
    HV_DEBUG_MORE = 1,
    HV_DEBUG_UNAVAILABLE = 0x100,
    HV_DEBUG_ALREADY_PAUSED = 0x101,
    HV_DEBUG_NOT_PAUSED = 0x102,
    HV_DEBUG_NO_RESUME = 0x103,
    HV_DEBUG_BAD_FRAME = 0x104,
};

constexpr size_t HV_DEBUG_FRAME_HEADER_BYTES = 6;  /**< A length and a status. */
constexpr size_t HV_DEBUG_BLOCK_HEADER_BYTES = 14; /**< Flags, an address and a length. */
constexpr size_t HV_DEBUG_PROFILED_TABLE_BYTES = 32;

/* The size of the reply to HV_DEBUG_VERSION, from each release of ghc-debug on. */
constexpr size_t HV_DEBUG_VERSION_BYTES_0_2 = 4;
constexpr size_t HV_DEBUG_VERSION_BYTES_0_3 = 8;
constexpr size_t HV_DEBUG_VERSION_BYTES_0_6 = 10;

/** Describes what `command` requests, as in "the roots"; nullptr if it is unknown. */
const char *hv_debug_get_command_name(uint32_t command);

/** Reads the next `size_bytes` as a separate cursor. */
static inline struct hv_cursor hv_debug_read_slice(struct hv_cursor *cursor, uint64_t size_bytes)
{
    const void *bytes = hv_cursor_read(cursor, size_bytes, 1);
    return (struct hv_cursor){bytes, bytes ? size_bytes : 0, 0, !bytes};
}

/** The same for a length-prefixed blob. A bitmap is a blob with one byte per word. */
static inline struct hv_cursor hv_debug_read_blob(struct hv_cursor *cursor)
{
    return hv_debug_read_slice(cursor, hv_cursor_read_be32(cursor));
}

#endif
