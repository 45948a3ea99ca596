/* The steps that the dense solvers are made of. Each works on a batch that is not empty.
 *
 * Matrices of an order above blocks_side() must suit products. A factorization of those works in
 * place, so its `a` must be its `out`. For any order, an `a` that is the same elements as `out`
 * must have the same `whole`. */
#ifndef KERNELS_SOLVE_STEPS_H
#define KERNELS_SOLVE_STEPS_H

#include "kernels/solve/blocks.h"

/* Factors the lower triangle of `a` as millrace_cholesky does. */
millrace_status cholesky_factor(const call *c, blocks out, blocks status, blocks a);

/* Factors `a` as millrace_lu does. */
millrace_status lu_factor(const call *c, blocks out, blocks pivots, blocks status, blocks a);

/* Exchanges the rows of x as all the steps of `pivots` did. */
millrace_status lu_permute(const call *c, blocks x, blocks pivots);

/* Sets each status to the number from 1 of the first row that has 0 or NaN on the diagonal of `a`,
 * or whose pivot is out of range. Either may be NULL, and with neither every status becomes 0. */
millrace_status triangular_check(const call *c, blocks status, const blocks *a,
                                 const blocks *pivots);

/* Replaces x with the solution of triangle * solution = x. `flags` are MILLRACE_TRIANGLE_... Unless
 * `status` is NULL, the solution is NaN for each matrix whose status is not 0. */
millrace_status triangular_solve(const call *c, blocks x, blocks triangle, uint32_t flags,
                                 const blocks *status);

#endif
