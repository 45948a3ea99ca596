/* Holds an array of a numeric check both on the device and as doubles on the host, and compares
 * results with their references. */
#ifndef CLI_SELFTEST_TENSOR_H
#define CLI_SELFTEST_TENSOR_H

#include "millrace_kernels.h"
#include "tools/cli/data/dtype.h"
#include "tools/cli/selftest/trial.h"

typedef struct tensor {
    millrace_array array; /* it has a buffer once it is sent */
    size_t count;
    double *values;  /* as they were sent */
    double *results; /* as they were read back; NULL until then */
} tensor;

#define TWO_PI 6.283185307179586

/* A shape of up to three axes, which ends at the first 0. */
#define SHAPE(...) ((const uint32_t[4]){__VA_ARGS__})

/* Returns random values of either sign, which may be changed until they are sent. Floats have
 * magnitudes from 0.5 to 1, so that no term of a sum is small enough to be lost unseen. Integers
 * are below 2^15, so that sums of their products wrap on the device and are exact in a double. */
tensor *tensor_random(trial *t, millrace_dtype dtype, const uint32_t *shape);

/* Returns an output whose every element is far from any right result. */
tensor *tensor_blank(trial *t, millrace_dtype dtype, const uint32_t *shape);

/* In the run with NaN and infinities, this puts some into the first lines of `length` elements that
 * lie `stride` apart: NaN; +inf; -inf; both infinities; and nothing but -inf. */
void tensor_spoil(trial *t, tensor *x, size_t length, size_t stride);

/* Returns the array on the device. The first call rounds the values to the dtype and sends them. */
millrace_array tensor_send(trial *t, tensor *x);

/* Does the same, and returns the view of all of the array. */
millrace_view tensor_view(trial *t, tensor *x);

/* Returns the array's elements after all queued work. It checks the bytes around them too. */
const double *tensor_results(trial *t, tensor *x);

/* Fails the check unless a result is `expected` stored in the dtype, give or take `error` before
 * that rounding. An integer must be exact. */
void tensor_expect(trial *t, tensor *x, size_t index, double expected, double error);

/* Fails the check unless the results are exactly the values, which a check may have changed since
 * it sent them. */
void tensor_expect_values(trial *t, tensor *x);

/* Returns the error of `count` roundings, relative to the operands, in the arithmetic of the
 * check's dtype. That is twice the manual's u for each, since Vulkan lets a device round toward 0,
 * and since a reference in doubles has its own error. */
double roundings(const trial *t, double count);

/* Returns the dtype of the sample's output. */
millrace_dtype output_dtype(const trial *t);

#endif
