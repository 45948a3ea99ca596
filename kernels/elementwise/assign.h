/* Copies views, for the calls whose kernels need another layout or dtype than their caller gave. */
#ifndef KERNELS_ELEMENTWISE_ASSIGN_H
#define KERNELS_ELEMENTWISE_ASSIGN_H

#include "kernels/common/strided.h"

/* Does what millrace_assign does, as a step of another call. The views may have any size. The
 * caller has checked that x broadcasts to `out`, and that they are apart or the same. */
millrace_status assign_launch(call *c, const strided *out, const strided *x);

/* Gives x as a row-major view with no gaps. That is x itself if it is one, and otherwise a
 * temporary copy, which has the name of x. */
millrace_status assign_to_dense(call *c, const strided *x, strided *dense);

#endif
