/* Many long slices can overlap, as the suffixes of a parser's input do, so reading each one would
 * take quadratic time. Passes read short slices directly, and sweep long ones in address order. */
#ifndef HV_ANALYSIS_COMMON_LONG_BUFFERS_H
#define HV_ANALYSIS_COMMON_LONG_BUFFERS_H

#include "analysis/common/buffers.h"
#include "analysis/common/leaves.h"

constexpr size_t HV_MAX_SHORT_BUFFER_BYTES = 512;

static inline bool hv_buffer_is_long(const struct hv_buffer *buffer)
{
    return buffer->size_bytes > HV_MAX_SHORT_BUFFER_BYTES;
}

struct hv_long_buffer {
    hv_addr start, end;
    enum hv_encoding encoding;
    bool is_string; /**< A Text or a ByteString, rather than a vector. */
    uint32_t id;    /**< The value itself, or the constructor that has it as a leaf. */
};

/** Returns the long ByteStrings, Texts and buffer leaves of the scope, whatever its `filter` and
 *  `statics`, as a new, sorted array of `struct hv_long_buffer`. */
[[nodiscard]] struct hv_error *hv_find_long_buffers(const struct hv_scope *scope,
                                                    const struct hv_builtin_table *builtins,
                                                    const struct hv_leaf_table *leaves,
                                                    GArray **out);

#endif
