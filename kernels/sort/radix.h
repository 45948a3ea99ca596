/* Launches a stable radix sort of operands that have been checked. */
#ifndef KERNELS_SORT_RADIX_H
#define KERNELS_SORT_RADIX_H

#include "kernels/common/call.h"

enum {
    RADIX_DIGIT_BITS = 8 /* of the keys, that each pass sorts by */
};

/* The keys of a sort, and any values that move with them. */
typedef struct pairs {
    operand keys, values;
} pairs;

typedef enum radix_result {
    RADIX_KEYS,   /* `out.keys` alone */
    RADIX_PAIRS,  /* and `out.values`, from `in.values`, which have 2, 4 or 8 bytes */
    RADIX_INDICES /* `out.values` alone: where each key was in its line, in 32 bits */
} radix_result;

/* The arrays have no gaps and are not empty. An output may be the same elements as its input. */
typedef struct radix_sort {
    radix_result result;
    pairs out, in;
    uint64_t line_length; /* each line of so many keys is sorted by itself */
    bool descending;
    /* Only these bits of the keys count, and any more that it takes to fill whole digits. With
     * `bits` of 0, all count. */
    uint32_t lowest_bit, bits;
} radix_sort;

millrace_status radix_sort_launch(call *c, const radix_sort *s);

#endif
