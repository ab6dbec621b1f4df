/* A bounds-checked byte cursor for binary formats.
 *
 * A read past the end sets the sticky flag `overrun` and returns zero or nullptr, so a parser can
 * read a complete record and check once, before it uses any field. */
#ifndef HV_BASE_CURSOR_H
#define HV_BASE_CURSOR_H

#include "base/base.h"

#include <endian.h>

struct hv_cursor {
    const uint8_t *data;
    size_t size;
    size_t offset;
    bool overrun;
};

static inline struct hv_cursor hv_cursor_make(const void *data, size_t size)
{
    return (struct hv_cursor){.data = data, .size = size};
}

static inline size_t hv_cursor_get_remaining(const struct hv_cursor *cursor)
{
    return cursor->size - cursor->offset;
}

/** Consumes `count` unaligned items of `item_size` bytes. Returns nullptr on overrun. */
static inline const void *hv_cursor_read(struct hv_cursor *cursor, uint64_t count, size_t item_size)
{
    if (cursor->overrun || !cursor->data || count > hv_cursor_get_remaining(cursor) / item_size) {
        cursor->overrun = true;
        return nullptr;
    }
    cursor->offset += count * item_size;
    return cursor->data + cursor->offset - count * item_size;
}

#define HV_CURSOR_READER(name, type, convert)                          \
    static inline type hv_cursor_read_##name(struct hv_cursor *cursor) \
    {                                                                  \
        type value = 0;                                                \
        const void *bytes = hv_cursor_read(cursor, 1, sizeof value);   \
        if (bytes)                                                     \
            memcpy(&value, bytes, sizeof value);                       \
        return convert(value);                                         \
    }

HV_CURSOR_READER(u8, uint8_t, )
HV_CURSOR_READER(le16, uint16_t, le16toh)
HV_CURSOR_READER(le32, uint32_t, le32toh)
HV_CURSOR_READER(le64, uint64_t, le64toh)
HV_CURSOR_READER(be16, uint16_t, be16toh)
HV_CURSOR_READER(be32, uint32_t, be32toh)
HV_CURSOR_READER(be64, uint64_t, be64toh)

#endif
