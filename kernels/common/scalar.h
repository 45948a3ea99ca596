/* A millrace_scalar as scalar.glsl takes it. */
#ifndef KERNELS_COMMON_SCALAR_H
#define KERNELS_COMMON_SCALAR_H

#include "kernels/common/operand.h"

typedef struct scalar_push {
    uint32_t bits[2];
    uint32_t first;
    uint32_t source;
} scalar_push;

typedef struct bound_scalar {
    scalar_push push;
    millrace_arg arg;
    bool on_host;
    double value;
} bound_scalar;

/* Gives the bits of `value` in the dtype that `dtype` is computed in, if it fits. */
millrace_status scalar_encode(const char *name, double value, uint32_t dtype, uint32_t bits[2]);

/* For a kernel that computes on `like` and writes `out`, which the scalar must not lie in. One that
 * the host knows still needs an argument, and borrows that of `out`. */
millrace_status scalar_bind(bound_scalar *s, const traits *on, const char *name,
                            millrace_scalar given, const operand *like, const operand *out);

#endif
