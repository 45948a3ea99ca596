/* Runs one matrix product on random data, and checks it against sums in long double. */
#ifndef TESTS_KERNELS_PRODUCTS_H
#define TESTS_KERNELS_PRODUCTS_H

#include "tests/kernels/arrays.h"

typedef enum product_epilogue {
    NO_EPILOGUE,
    BIAS_AND_GELU, /* gelu(product + bias), with a bias for each column; for floats only */
    /* Arithmetic with a number, a single element, a column, one matrix for the whole batch, a full
     * array in the dtype that is computed in, and the output itself. */
    EVERY_KIND_OF_INPUT
} product_epilogue;

typedef struct product_case {
    uint64_t m, n, k;
    bool transpose_a, transpose_b;
    uint64_t offset, gap; /* before each array, and after each row */
    uint64_t batch;       /* 0: none. With 3, `b` is one matrix that serves all three */
    double alpha, beta;
    bool wide, wide_a, wide_b; /* for a narrow dtype, the output or that input is f32 */
    bool tf32;                 /* permits TF32, and widens the bound to suit it */
    product_epilogue epilogue;
} product_case;

/* Matrices with gaps, in an array that covers the gaps too. */
typedef struct stored_matrices {
    test_array memory;
    millrace_array view;
    uint64_t leading, stride;
} stored_matrices;

/* Makes the case's inputs, multiplies them, and checks the output and its gaps. Of a large product
 * it checks evenly spaced elements. */
void product_run_case(const fixture *f, millrace_dtype dtype, const product_case *c);

typedef struct typed_case {
    millrace_dtype dtype;
    product_case c;
} typed_case;

/* Opens a device, and runs each case whose dtype it has. */
void product_run_cases(const typed_case *list, size_t count);

/* The two halves of product_run_case, for a test that changes the data in between. The second frees
 * the three arrays. */
stored_matrices product_store(const fixture *f, millrace_dtype dtype, const product_case *c,
                              uint64_t batch, uint64_t rows, uint64_t columns);
void product_multiply_and_check(const fixture *f, const product_case *c, stored_matrices *a,
                                stored_matrices *b, stored_matrices *out);

#endif
