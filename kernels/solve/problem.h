/* Checks the arguments of the dense solvers, which all take some of the same five views. */
#ifndef KERNELS_SOLVE_PROBLEM_H
#define KERNELS_SOLVE_PROBLEM_H

#include "kernels/common/strided.h"

/* The views as the caller gave them. Those that a call does not take are NULL. */
typedef struct solver_arguments {
    const millrace_view *out, *status, *a, *pivots, *b;
    const char *a_name;
    uint32_t flags, known_flags;
} solver_arguments;

/* The checked views, each with a row axis and a column axis after those of its batch. A status or
 * pivots that the caller did not give have a shape and a dtype, but no buffer. */
typedef struct problem {
    strided out, status, a, pivots, b;
    uint32_t folded_axes; /* the batch axes of `out` along which `a` is broadcast */
    bool out_is_a;
} problem;

/* With `b`, any pivots are an input. Without it they are an output, and `out` is like `a`. */
millrace_status problem_init(problem *p, const call *c, const solver_arguments *given);

static inline bool problem_has(const strided *view)
{
    return view->o.array.buffer.id != 0;
}

#endif
