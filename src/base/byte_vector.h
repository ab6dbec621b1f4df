/* Vectors of 16 bytes. GCC's vector extensions provide their other operations. */
#ifndef HV_BASE_BYTE_VECTOR_H
#define HV_BASE_BYTE_VECTOR_H

#include "base/base.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef uint8_t hv_bytes16 __attribute__((vector_size(16)));

/** `address` can have any alignment. */
HV_INLINE hv_bytes16 hv_bytes16_load(const void *address)
{
    hv_bytes16 bytes;
    memcpy(&bytes, address, sizeof bytes);
    return bytes;
}

/** Bit i of the result is the high bit of byte i. */
HV_INLINE unsigned hv_bytes16_get_high_bits(hv_bytes16 bytes)
{
#ifdef __SSE2__
    return _mm_movemask_epi8((__m128i)bytes);
#else
    /* The multiplication shifts bit 8i + 7 of a word to bit 56 + i, with no carries. */
    constexpr uint64_t GATHER_FACTOR = 0x0002040810204081;
    typedef uint64_t words2 __attribute__((vector_size(16)));
    words2 words = (words2)(bytes & 0x80);
    return words[0] * GATHER_FACTOR >> 56 | words[1] * GATHER_FACTOR >> 56 << 8;
#endif
}

#endif
