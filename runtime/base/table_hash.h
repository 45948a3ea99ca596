/* Hashes a key quickly, to pick its place in a table. Keys may collide, so compare them as well. */
#ifndef RUNTIME_BASE_TABLE_HASH_H
#define RUNTIME_BASE_TABLE_HASH_H

#include <stdint.h>
#include <string.h>

/* Returns a number of `bits` bits, which is from 1 to 32. */
static inline size_t table_hash(const void *key, size_t size, unsigned bits)
{
    const unsigned char *bytes = key;
    uint64_t hash = size;
    for (size_t done = 0; done < size; done += sizeof hash) {
        uint64_t word = 0;
        if (size - done >= sizeof word) /* A copy of a constant size is one load. */
            memcpy(&word, bytes + done, sizeof word);
        else
            memcpy(&word, bytes + done, size - done);
        hash = (hash ^ word ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return hash >> (64 - bits); /* The top bits of a product depend on all of the key's. */
}

#endif
