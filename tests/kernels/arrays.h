/* Device arrays for the numeric kernels' tests, with their values as doubles on the host. Each lies
 * between guard bytes, so that a kernel's stray write fails the test. */
#ifndef TESTS_KERNELS_ARRAYS_H
#define TESTS_KERNELS_ARRAYS_H

#include "kernels/millrace_kernels.h"
#include "tests/support/fixture.h"

typedef struct test_array {
    millrace_array array;
    size_t count;
    double *values; /* exactly what the device holds, as of the last put or get */
} test_array;

#define SHAPE(...) \
    ((millrace_array){.rank = COUNT_OF(((uint64_t[]){__VA_ARGS__})), .shape = {__VA_ARGS__}})
#define NO_SHAPE ((millrace_array){.rank = 0})

/* Returns whether the device can compute with the dtype. If it cannot, the test's cases of that
 * dtype are reported as skipped. */
bool can_test_dtype(const fixture *f, millrace_dtype dtype);

/* The GPUs whose limits make the kernels take other paths, for a test that is repeated on each. */
typedef enum small_gpu {
    GPU_WITH_SUBGROUPS_OF_4, /* and at most 32 of them in a workgroup; only on lavapipe */
    GPU_OF_INTEL,            /* it has half the usual registers */
    GPU_ON_MOLTENVK,
    GPU_OF_RASPBERRY_PI,
    SMALL_GPU_COUNT
} small_gpu;

/* Opens a device that poses as one of them. The test runs on one path only. */
fixture open_small_gpu(small_gpu which);

bool is_integer(millrace_dtype dtype);

/* The largest relative error of one rounding to the dtype; 0 for integers. */
double unit_roundoff(millrace_dtype dtype);

/* The nearest value of a float dtype, or an integer wrapped into 32 bits. */
double round_to(millrace_dtype dtype, double value);

/* Makes an array that starts at element `offset` of its buffer, with seeded random values from
 * `low` up to `high`. The dtype is a float, i32 or u32. */
test_array array_random(const fixture *f, millrace_dtype dtype, millrace_array shape,
                        uint64_t offset, double low, double high);

/* Rounds `values`, and writes them to the device. */
void array_put(test_array *a);

/* Reads `values` from the device, and checks the guards. */
void array_get(test_array *a);
void array_free(test_array *a);

/* Passes if they are at most `bound` apart, equal, or both NaN. */
void expect_near(double got, double wanted, double bound, const char *what, size_t index);

#endif
