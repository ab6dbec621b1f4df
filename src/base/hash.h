/* A fast, non-cryptographic hash of 64-bit words or of bytes. */
#ifndef HV_BASE_HASH_H
#define HV_BASE_HASH_H

#include "base/base.h"

/** Mixes `word` into `hash` by a folded 128-bit multiplication. */
HV_INLINE uint64_t hv_hash_combine(uint64_t hash, uint64_t word)
{
    unsigned __int128 product = (unsigned __int128)(hash ^ word ^ UINT64_C(0x2d358dccaa6c78a5)) *
                                UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

HV_INLINE uint64_t hv_hash_bytes(const char *bytes, size_t size)
{
    uint64_t hash = size, word = 0;
    if (size < sizeof word) {
        for (size_t i = 0; i < size; i++)
            word = word << CHAR_BIT | (uint8_t)bytes[i];
        return hv_hash_combine(hash, word);
    }
    for (size_t offset = 0; offset < size; offset += sizeof word) {
        memcpy(&word, bytes + MIN(offset, size - sizeof word), sizeof word);
        hash = hv_hash_combine(hash, word);
    }
    return hash;
}

#endif
