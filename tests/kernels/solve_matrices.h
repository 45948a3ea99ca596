/* Batches of matrices in several layouts for the dense solvers' tests, and checks of the solvers'
 * results by their residuals in long double. */
#ifndef TESTS_KERNELS_SOLVE_MATRICES_H
#define TESTS_KERNELS_SOLVE_MATRICES_H

#include "tests/kernels/arrays.h"

typedef enum matrix_layout {
    ROW_MAJOR,
    COLUMN_MAJOR, /* with a gap after each column */
    SCATTERED     /* every other element, with the first axis reversed */
} matrix_layout;

/* A view within a guarded array. Its matrices are numbered in row-major order of the batch. */
typedef struct matrix_batch {
    test_array memory;
    millrace_view view;
    uint32_t batch_rank;
    size_t count, rows, columns;
} matrix_batch;

/* Makes random matrices, of which the last `own_axes` axes of `shape` are the rows and columns: 2,
 * or 1 for vectors, or 0 for one element each. */
matrix_batch batch_random(const fixture *f, millrace_dtype dtype, millrace_array shape,
                          uint32_t own_axes, matrix_layout layout);

/* Returns where the host keeps an element. batch_put and batch_get move them all. */
double *batch_at(const matrix_batch *m, size_t matrix, size_t row, size_t column);

void batch_put(matrix_batch *m);

/* Also checks that nothing between the elements has changed. */
void batch_get(matrix_batch *m);

/* Frees the batches up to a NULL. */
void batches_free(matrix_batch *const *batches);
#define FREE_BATCHES(...) batches_free((matrix_batch *[]){__VA_ARGS__, NULL})

/* Adds to each diagonal, and writes NaN where a solver with these MILLRACE_TRIANGLE_... flags must
 * not read. The matrices are then positive definite, and their triangles are well conditioned. */
void batch_make_triangular(matrix_batch *m, uint32_t flags);

void expect_all_nan(const matrix_batch *m, size_t matrix);

/* These check one matrix of a result against the manual's bound. */
void expect_cholesky(const matrix_batch *out, const matrix_batch *a, size_t matrix, uint32_t flags);
void expect_lu(const matrix_batch *lu, const matrix_batch *pivots, const matrix_batch *a,
               size_t matrix);
void expect_triangular_solution(const matrix_batch *x, const matrix_batch *a, const matrix_batch *b,
                                size_t matrix, uint32_t flags);

/* `lu` and `pivots` are the factors of `a`, which the bound depends on. */
void expect_solution(const matrix_batch *x, const matrix_batch *a, const matrix_batch *b,
                     size_t matrix, const matrix_batch *lu, const matrix_batch *pivots);

#endif
