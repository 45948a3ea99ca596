/* Millrace's numeric kernels. They use the runtime through <millrace.h>, and live in its library.
 *
 * What holds for every function that takes a stream:
 * - It is stream work: it waits for nothing, obeys the ordering rule, and can be recorded in a
 *   graph. Its pipelines are made on first use. It may be called from any thread.
 * - The output comes first. Any size works, 0 included, at any element offset.
 * - f16 and bf16 are computed in f32 and rounded once, to the nearest. Integers wrap. NaN and the
 *   infinities behave as in NumPy. The same input on the same device gives the same bits.
 * - Result: INVALID_ARGUMENT, naming both sides, for shapes or dtypes that do not fit and for an
 *   output that overlaps an input where that is not allowed; OUT_OF_RANGE for an array outside its
 *   buffer, or past max_storage_binding in a call that cannot cut its work into pieces (the manual
 *   lists those); UNSUPPORTED for a dtype that the device lacks. */
#ifndef MILLRACE_KERNELS_H
#define MILLRACE_KERNELS_H

#include "millrace.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Arrays and scalars --------------------------------------------------------------------- */

#define MILLRACE_MAX_RANK 8

/* Row-major elements with no gaps. An array of rank 0 is one element. */
typedef struct millrace_array {
    millrace_buffer buffer;
    uint64_t offset; /* in elements */
    uint32_t dtype;  /* a millrace_dtype */
    uint32_t rank;
    uint64_t shape[MILLRACE_MAX_RANK];
} millrace_array;

/* Returns the first `count` elements of a buffer. */
MILLRACE_API millrace_array millrace_vector(millrace_buffer buffer, millrace_dtype dtype,
                                            uint64_t count);

/* Returns the matrix at the start of a buffer. */
MILLRACE_API millrace_array millrace_matrix(millrace_buffer buffer, millrace_dtype dtype,
                                            uint64_t rows, uint64_t columns);

/* Returns one element of a buffer, as an array of rank 0. */
MILLRACE_API millrace_array millrace_element(millrace_buffer buffer, millrace_dtype dtype,
                                             uint64_t index);

/* A factor such as alpha. With no buffer, it is `value`. With a buffer, it is `value` times the
 * element at `offset`, which is read when the work runs. That element has the dtype of the call's
 * inputs, or is f32 where they are f16 or bf16. */
typedef struct millrace_scalar {
    double value;
    millrace_buffer buffer;
    uint64_t offset; /* in elements */
    uint32_t dtype;  /* a millrace_dtype */
    uint32_t reserved;
} millrace_scalar;

/* Returns a scalar that the host knows. */
MILLRACE_API millrace_scalar millrace_number(double value);

/* Returns the scalar that is `factor` times the first element of `array`. */
MILLRACE_API millrace_scalar millrace_number_at(millrace_array array, double factor);

/* ---- Element-wise --------------------------------------------------------------------------- */
/* An output may be the very same elements as an input. */

/* y += alpha * x. */
MILLRACE_CHECKED millrace_status millrace_axpy(millrace_stream stream, millrace_array y,
                                               millrace_scalar alpha, millrace_array x);

/* out = alpha * x. */
MILLRACE_CHECKED millrace_status millrace_scale(millrace_stream stream, millrace_array out,
                                                millrace_scalar alpha, millrace_array x);

/* Converts x to the dtype of `out`. */
MILLRACE_CHECKED millrace_status millrace_cast(millrace_stream stream, millrace_array out,
                                               millrace_array x);

/* A named input of an expression. It is `array`, or if that has no buffer, the number `value`.
 * Changing the number does not compile a new kernel. */
typedef struct millrace_map_input {
    const char *name;
    millrace_array array;
    double value;
} millrace_map_input;

/* Computes an expression such as "a * x + max(y, 0)" for each element, in one cached kernel. The
 * arrays have one dtype, and broadcast to the shape of `out` as in NumPy.
 * Returns COMPILE with the column of a fault in the expression. */
MILLRACE_CHECKED millrace_status millrace_map(millrace_stream stream, millrace_array out,
                                              const char *expression,
                                              const millrace_map_input *inputs, size_t input_count);

/* ---- Reductions, scans and sorting ---------------------------------------------------------- */

/* Given as an axis, this treats the array as one flat vector. Other axes count from 0 for the
 * first, or from -1 for the last. */
#define MILLRACE_ALL_AXES INT32_MIN

typedef enum millrace_reduction {
    MILLRACE_REDUCE_SUM,
    MILLRACE_REDUCE_MIN,
    MILLRACE_REDUCE_MAX,
    MILLRACE_REDUCE_ARGMIN, /* the first such index, as u32 or i32 */
    MILLRACE_REDUCE_ARGMAX,
    MILLRACE_REDUCE_NORM /* Euclidean */
} millrace_reduction;

/* Reduces x along an axis. `out` has the shape of x without that axis, or with a 1 there, and the
 * dtype of x, or f32 for f16 and bf16. The axis may be empty only for a sum or a norm. */
MILLRACE_CHECKED millrace_status millrace_reduce(millrace_stream stream, millrace_array out,
                                                 millrace_reduction reduction, millrace_array x,
                                                 int32_t axis);

/* The sum of x * y along an axis, with `out` as for millrace_reduce. */
MILLRACE_CHECKED millrace_status millrace_dot(millrace_stream stream, millrace_array out,
                                              millrace_array x, millrace_array y, int32_t axis);

enum {
    MILLRACE_SCAN_EXCLUSIVE = 1 << 0 /* each sum leaves out its own element */
};

/* Computes the prefix sums of x along an axis. `out` may be x. `flags` is 0 or
 * MILLRACE_SCAN_EXCLUSIVE. */
MILLRACE_CHECKED millrace_status millrace_scan(millrace_stream stream, millrace_array out,
                                               millrace_array x, int32_t axis, uint32_t flags);

enum {
    MILLRACE_SORT_DESCENDING = 1 << 0
};

/* Sorts a vector, stably, with NaN as the largest. `out` may be `keys`. `flags` is 0 or
 * MILLRACE_SORT_DESCENDING. */
MILLRACE_CHECKED millrace_status millrace_sort(millrace_stream stream, millrace_array out,
                                               millrace_array keys, uint32_t flags);

/* Sorts as millrace_sort does, and moves each value with its key. `out_values` may be `values`. */
MILLRACE_CHECKED millrace_status millrace_sort_pairs(millrace_stream stream, millrace_array out,
                                                     millrace_array out_values, millrace_array keys,
                                                     millrace_array values, uint32_t flags);

/* Counts the elements of x in equal bins from `low` to `high`, the last bin closed, as NumPy does.
 * `out` is a u32 or i32 vector with one element for each bin. */
MILLRACE_CHECKED millrace_status millrace_histogram(millrace_stream stream, millrace_array out,
                                                    millrace_array x, double low, double high);

/* ---- Linear algebra ------------------------------------------------------------------------- */
/* As in BLAS: with a beta of 0 the output's old values do not count, not even NaN, and with an
 * alpha of 0 neither do the inputs'. No output may overlap an input. */

/* Exchanges the last two axes of x. */
MILLRACE_CHECKED millrace_status millrace_transpose(millrace_stream stream, millrace_array out,
                                                    millrace_array x);

/* Since 1.1. An expression in millrace_map's language, such as "gelu(product + bias)", that a
 * product applies to each element before it rounds and stores it. `product` names alpha * sum +
 * beta * the old output. The arrays among the inputs broadcast to the output's shape, and one may
 * be the very same elements as the output. */
typedef struct millrace_epilogue {
    const char *expression; /* NULL: none */
    const millrace_map_input *inputs;
    size_t input_count;
} millrace_epilogue;

enum {
    /* Since 1.1. The product is with x / sqrt(mean(x * x) + norm_epsilon) * norm_weight. */
    MILLRACE_GEMV_RMS_NORM = 1 << 0
};

typedef struct millrace_gemv_desc {
    size_t struct_size;
    uint64_t transpose_a; /* non-zero: the product is with the transpose of `a` */
    uint64_t leading_a;   /* elements from one row of `a` to the next; 0: no gaps */
    /* Since 1.1. */
    uint64_t flags; /* MILLRACE_GEMV_... */
    millrace_epilogue epilogue;
    const millrace_array *norm_weight; /* a vector as long as x, or NULL */
    double norm_epsilon;
    /* A second matrix with the dtype, shape and leading dimension of `a`, or NULL. Its product with
     * the same vector is named `gate` in the epilogue, as in "silu(gate) * product". */
    const millrace_array *gate;
} millrace_gemv_desc;

/* y = alpha * a * x + beta * y. Each of x, y and the norm's weight has the dtype of `a`, or may be
 * f32 if that is f16 or bf16. `desc` may be NULL. */
MILLRACE_CHECKED millrace_status millrace_gemv(millrace_stream stream, millrace_array y,
                                               millrace_scalar alpha, millrace_array a,
                                               millrace_array x, millrace_scalar beta,
                                               const millrace_gemv_desc *desc);

enum {
    /* Since 1.1. Lets tensor cores multiply f32 inputs as TF32, with 10 bits of fraction. */
    MILLRACE_GEMM_TF32 = 1 << 0
};

/* Shapes are those of the matrices as they are stored. Distances are in elements; 0: no gaps. */
typedef struct millrace_gemm_desc {
    size_t struct_size;
    uint32_t transpose_a; /* non-zero: the product is with the transpose of `a` */
    uint32_t transpose_b;
    uint64_t leading_a, leading_b, leading_out; /* from one row to the next */
    uint64_t stride_a, stride_b, stride_out;    /* from one matrix of a batch to the next */
    /* Since 1.1. */
    uint64_t flags; /* MILLRACE_GEMM_... */
    millrace_epilogue epilogue;
} millrace_gemm_desc;

/* out = alpha * a * b + beta * out. Axes before the last two make a batch; an input with one matrix
 * serves the whole batch. `out` has the inputs' dtype, or is f32 for f16 and bf16. Since 1.1, one
 * input may be f32 where the other is f16 or bf16, and `out` then has either dtype. `desc` may be
 * NULL. */
MILLRACE_CHECKED millrace_status millrace_gemm(millrace_stream stream, millrace_array out,
                                               millrace_scalar alpha, millrace_array a,
                                               millrace_array b, millrace_scalar beta,
                                               const millrace_gemm_desc *desc);

/* Gives the name of the way in which millrace_gemm multiplies large f16 matrices on an adapter, and
 * the reason for it. Both are static strings. */
MILLRACE_CHECKED millrace_status millrace_matrix_path(uint32_t adapter_index, const char **name,
                                                      const char **reason);

/* A sparse matrix in compressed rows. The indices are u32 or i32 vectors, counted from 0. */
typedef struct millrace_csr {
    millrace_array row_starts; /* one more than there are rows */
    millrace_array columns;
    millrace_array values;
} millrace_csr;

/* y = alpha * a * x + beta * y, for a sparse `a`. Indices out of range give wrong numbers, but
 * cause no access outside the arrays. */
MILLRACE_CHECKED millrace_status millrace_spmv(millrace_stream stream, millrace_array y,
                                               millrace_scalar alpha, const millrace_csr *a,
                                               millrace_array x, millrace_scalar beta);

/* ---- Rows ----------------------------------------------------------------------------------- */
/* These work along the last axis. `out` may be x. A weight or a bias is a vector of that axis's
 * length, or NULL. `out` has the dtype of x; since 1.1, it may be f16 or bf16 if x is f32. */

/* out = exp(x - max(x)) / sum(exp(x - max(x))). */
MILLRACE_CHECKED millrace_status millrace_softmax(millrace_stream stream, millrace_array out,
                                                  millrace_array x);

/* out = (x - mean) / sqrt(variance + epsilon) * weight + bias. */
MILLRACE_CHECKED millrace_status millrace_layer_norm(millrace_stream stream, millrace_array out,
                                                     millrace_array x, const millrace_array *weight,
                                                     const millrace_array *bias, double epsilon);

/* out = x / sqrt(mean(x * x) + epsilon) * weight. */
MILLRACE_CHECKED millrace_status millrace_rms_norm(millrace_stream stream, millrace_array out,
                                                   millrace_array x, const millrace_array *weight,
                                                   double epsilon);

/* ---- Random numbers ------------------------------------------------------------------------- */
/* Element i depends only on `seed` and `counter` + i, so a sequence can be made in parts. */

/* Fills `out` with uniform random numbers from `low` up to, but not including, `high`. */
MILLRACE_CHECKED millrace_status millrace_random_uniform(millrace_stream stream, millrace_array out,
                                                         uint64_t seed, uint64_t counter,
                                                         double low, double high);

/* Fills `out`, which has a float dtype, with normal random numbers of the given mean and standard
 * deviation. */
MILLRACE_CHECKED millrace_status millrace_random_normal(millrace_stream stream, millrace_array out,
                                                        uint64_t seed, uint64_t counter,
                                                        double mean, double deviation);

#ifdef __cplusplus
}
#endif

#endif
