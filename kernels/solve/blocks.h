/* Describes the same block of every matrix in a batch, which is what the dense solvers work on. */
#ifndef KERNELS_SOLVE_BLOCKS_H
#define KERNELS_SOLVE_BLOCKS_H

#include "kernels/common/call.h"

/* Where blocks lie in their binding, in elements. A negative stride wraps around. Matches
 * `placement` in blocks.glsl. */
typedef struct block_placement {
    uint32_t origin, row_stride, column_stride, matrix_stride;
} block_placement;

/* Pivots are blocks of one column, and statuses are blocks of one element. */
typedef struct blocks {
    const operand *whole; /* gives the dtype and the binding */
    block_placement at;
    uint32_t count, rows, columns;
} blocks;

/* The rows or columns from `begin` up to but not including `end`. */
typedef struct index_range {
    uint32_t begin, end;
} index_range;

static inline uint32_t blocks_dtype(const blocks *b)
{
    return b->whole->array.dtype;
}

blocks blocks_part(blocks b, index_range rows, index_range columns);
blocks blocks_transposed(blocks b);

/* Returns the blocks with their rows in the opposite order. */
blocks blocks_upside_down(blocks b);

/* Tells whether the blocks are row-major or column-major, so that a matrix product can take them.
 */
bool blocks_suit_products(const blocks *b);

/* Launches out -= a * b. All three must suit products. */
millrace_status blocks_subtract_product(const call *c, blocks out, blocks a, blocks b);

/* An update of the rows or columns `target` by the finished ones just before them, `source`. */
typedef struct block_update {
    index_range source, target;
} block_update;

/* Returns the update that is due when `done` of `order` rows or columns are finished. The blocks
 * that were finished must each start at a multiple of their side, which is a power of two.
 *
 * These are the updates of a recursion that halves the matrix, so most of the arithmetic is in a
 * few large products. No source is longer than `longest`, a power of two: one of that length
 * updates all the rest. */
block_update blocks_next_update(uint32_t done, uint32_t order, uint32_t longest);

#define NO_LONGEST_SOURCE (UINT32_C(1) << 31)

/* Returns how many elements a thread of a factorization keeps in registers. */
uint32_t blocks_thread_elements(const adapter_traits *traits, uint32_t dtype);

/* Returns the largest order that one launch factors. It is a power of two. */
uint32_t blocks_side(const adapter_traits *traits, uint32_t dtype);

enum {
    SMALLEST_SIDE = 4 /* smaller blocks share the pipelines for this side */
};

#endif
