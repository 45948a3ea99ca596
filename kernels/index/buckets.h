/* Applies the updates of a scatter, with a result that depends only on their order in the list. */
#ifndef KERNELS_INDEX_BUCKETS_H
#define KERNELS_INDEX_BUCKETS_H

#include "kernels/sort/radix.h"

typedef struct updates {
    const operand *out;
    /* A place is an element of `bytes` bytes, counted from the lowest of `out`. That size may be a
     * part or a multiple of the size of its dtype. */
    uint32_t bytes;
    /* The keys are places, or UINT32_MAX for none, in scratch memory that may be overwritten. The
     * values are floats to add, or indices in the binding of `replacements`. */
    pairs list;
    bool may_overwrite_values;
    const operand *replacements; /* NULL to add */
} updates;

/* Launches the kernels. There must be at least one update and one place. */
millrace_status buckets_launch(call *c, const updates *u);

#endif
