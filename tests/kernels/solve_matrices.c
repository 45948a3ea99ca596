/* Lays out the dense solvers' test matrices, and computes the residuals of their results. */
#include "tests/kernels/solve_matrices.h"

#include <math.h>
#include <stdlib.h>

enum {
    OFFSET = 4,
    GAP = 77 /* the value of what lies between a view's elements */
};

matrix_batch batch_random(const fixture *f, millrace_dtype dtype, millrace_array shape,
                          uint32_t own_axes, matrix_layout layout)
{
    uint32_t rank = shape.rank, batch_rank = rank - own_axes;
    matrix_batch m = {.view = millrace_view_of(shape),
                      .batch_rank = batch_rank,
                      .count = 1,
                      .rows = own_axes > 0 ? shape.shape[batch_rank] : 1,
                      .columns = own_axes > 1 ? shape.shape[batch_rank + 1] : 1};
    uint64_t size = layout == SCATTERED ? 2 : 1, offset = OFFSET + layout;
    for (uint32_t back = 0; back < rank; back++) {
        bool is_swapped = layout == COLUMN_MAJOR && own_axes == 2 && back < 2;
        uint32_t axis = rank - 1 - (is_swapped ? 1 - back : back);
        m.view.strides[axis] = (int64_t)size;
        size *= shape.shape[axis] + (layout == COLUMN_MAJOR && back == 0);
        m.count *= axis < batch_rank ? shape.shape[axis] : 1;
    }
    m.memory = array_random(f, dtype, SHAPE(size), offset, is_integer(dtype) ? 100 : -1,
                            is_integer(dtype) ? 200 : 1);
    m.view.buffer = m.memory.array.buffer;
    m.view.offset = offset;
    m.view.dtype = dtype;
    if (layout == SCATTERED && rank > 0 && size > 0)
        OK(millrace_view_slice(&m.view, 0, -1, shape.shape[0], -1));
    batch_put(&m);
    return m;
}

double *batch_at(const matrix_batch *m, size_t matrix, size_t row, size_t column)
{
    const millrace_view *v = &m->view;
    int64_t index = (int64_t)(v->offset - m->memory.array.offset) +
                    (int64_t)row * v->strides[m->batch_rank] +
                    (int64_t)column * v->strides[m->batch_rank + 1];
    for (uint32_t axis = m->batch_rank; axis-- > 0; matrix /= v->shape[axis])
        index += (int64_t)(matrix % v->shape[axis]) * v->strides[axis];
    return &m->memory.values[index];
}

/* Returns a flag for each element of the memory, which is set if the view has that element. */
static bool *mark_elements(const matrix_batch *m)
{
    bool *is_element = test_allocate(m->memory.count + 1);
    for (size_t i = 0; i < m->count * m->rows * m->columns; i++)
        is_element[batch_at(m, i / m->columns / m->rows, i / m->columns % m->rows, i % m->columns) -
                   m->memory.values] = true;
    return is_element;
}

void batch_put(matrix_batch *m)
{
    bool *is_element = mark_elements(m);
    for (size_t i = 0; i < m->memory.count; i++)
        m->memory.values[i] = is_element[i] ? m->memory.values[i] : GAP;
    free(is_element);
    array_put(&m->memory);
}

void batch_get(matrix_batch *m)
{
    array_get(&m->memory);
    bool *is_element = mark_elements(m);
    for (size_t i = 0; i < m->memory.count; i++) {
        if (!is_element[i])
            expect_near(m->memory.values[i], GAP, 0, "gap", i);
    }
    free(is_element);
}

void batches_free(matrix_batch *const *batches)
{
    for (; *batches; batches++)
        array_free(&(*batches)->memory);
}

static bool is_read(size_t row, size_t column, uint32_t flags)
{
    if (row == column)
        return !(flags & MILLRACE_TRIANGLE_UNIT_DIAGONAL);
    return (row < column) == ((flags & MILLRACE_TRIANGLE_UPPER) != 0);
}

void batch_make_triangular(matrix_batch *m, uint32_t flags)
{
    size_t n = m->rows;
    for (size_t i = 0; i < m->count * n * n; i++) {
        size_t row = i / n % n, column = i % n;
        double *element = batch_at(m, i / n / n, row, column);
        *element =
            is_read(row, column, flags) ? *element / sqrt((double)n) + 3 * (row == column) : NAN;
    }
    batch_put(m);
}

void expect_all_nan(const matrix_batch *m, size_t matrix)
{
    for (size_t i = 0; i < m->rows * m->columns; i++)
        expect_near(*batch_at(m, matrix, i / m->columns, i % m->columns), NAN, 0, "failed", i);
}

/* A sum of products, and the sum of their magnitudes. */
typedef struct sum {
    long double value, size;
} sum;

static void add_product(sum *s, long double x, long double y)
{
    s->value += x * y;
    s->size += fabsl(x * y);
}

/* Checks that a sum is `wanted`, to within `multiple` times the manual's e and the sum's size. */
static void expect_residual(const matrix_batch *a, sum s, double wanted, double multiple, size_t i)
{
    double e = 2 * ((double)a->rows + 4) * unit_roundoff(a->view.dtype);
    expect_near((double)(s.value - wanted), 0, multiple * e * (double)s.size, "residual", i);
}

static double lower_at(const matrix_batch *m, size_t matrix, size_t row, size_t column,
                       uint32_t flags)
{
    bool is_upper = flags & MILLRACE_TRIANGLE_UPPER;
    return *batch_at(m, matrix, is_upper ? column : row, is_upper ? row : column);
}

void expect_cholesky(const matrix_batch *out, const matrix_batch *a, size_t matrix, uint32_t flags)
{
    for (size_t n = a->rows, i = 0; i < n * n; i++) {
        size_t row = i / n, column = i % n;
        if (column > row) {
            expect_near(lower_at(out, matrix, row, column, flags), 0, 0, "other triangle", i);
            continue;
        }
        sum s = {0, 0};
        for (size_t k = 0; k <= column; k++)
            add_product(&s, lower_at(out, matrix, row, k, flags),
                        lower_at(out, matrix, column, k, flags));
        expect_residual(a, s, lower_at(a, matrix, row, column, flags), 1, i);
        if (row == column)
            ck_assert(lower_at(out, matrix, row, row, flags) > 0);
    }
}

/* Returns the row of `a` that the exchanges bring to `row`. */
static size_t source_row(const matrix_batch *pivots, size_t matrix, size_t row)
{
    for (size_t step = pivots->rows; step-- > 0;) {
        size_t pivot = (size_t)*batch_at(pivots, matrix, step, 0);
        row = row == step ? pivot : row == pivot ? step : row;
    }
    return row;
}

void expect_lu(const matrix_batch *lu, const matrix_batch *pivots, const matrix_batch *a,
               size_t matrix)
{
    size_t n = a->rows;
    for (size_t row = 0; row < n; row++) {
        double pivot = *batch_at(pivots, matrix, row, 0);
        ck_assert(pivot >= (double)row && pivot < (double)n);
    }
    for (size_t row = 0; row < n; row++) {
        size_t source = source_row(pivots, matrix, row);
        for (size_t column = 0; column < n; column++) {
            sum s = {0, 0};
            for (size_t k = 0; k <= row && k <= column; k++)
                add_product(&s, k == row ? 1 : *batch_at(lu, matrix, row, k),
                            *batch_at(lu, matrix, k, column));
            expect_residual(a, s, *batch_at(a, matrix, source, column), 1, row * n + column);
            if (column < row)
                expect_near(*batch_at(lu, matrix, row, column), 0, 1, "L", row * n + column);
        }
    }
}

/* Returns the matrix of `in` that is broadcast to a matrix of `out`. */
static size_t broadcast_matrix(const matrix_batch *in, const matrix_batch *out, size_t matrix)
{
    size_t found = 0, stride = 1;
    for (uint32_t back = 1; back <= in->batch_rank; back++) {
        uint64_t length = in->view.shape[in->batch_rank - back];
        found += matrix % length * stride;
        stride *= length;
        matrix /= out->view.shape[out->batch_rank - back];
    }
    return found;
}

void expect_triangular_solution(const matrix_batch *x, const matrix_batch *a, const matrix_batch *b,
                                size_t matrix, uint32_t flags)
{
    size_t of_a = broadcast_matrix(a, x, matrix), of_b = broadcast_matrix(b, x, matrix);
    for (size_t i = 0; i < x->rows * x->columns; i++) {
        size_t row = i / x->columns, column = i % x->columns;
        sum s = {0, 0};
        for (size_t k = 0; k < a->rows; k++)
            add_product(&s, is_read(row, k, flags) ? *batch_at(a, of_a, row, k) : row == k,
                        *batch_at(x, matrix, k, column));
        expect_residual(a, s, *batch_at(b, of_b, row, column), 1, i);
    }
}

void expect_solution(const matrix_batch *x, const matrix_batch *a, const matrix_batch *b,
                     size_t matrix, const matrix_batch *lu, const matrix_batch *pivots)
{
    size_t of_a = broadcast_matrix(a, x, matrix), of_b = broadcast_matrix(b, x, matrix);
    size_t n = a->rows;
    sum *upper = test_allocate((n + 1) * sizeof *upper); /* U times a column of x */
    for (size_t column = 0; column < x->columns; column++) {
        for (size_t row = 0; row < n; row++) {
            upper[row] = (sum){0, 0};
            for (size_t k = row; k < n; k++)
                add_product(&upper[row], *batch_at(lu, of_a, row, k),
                            *batch_at(x, matrix, k, column));
            size_t source = source_row(pivots, of_a, row);
            sum product = {0, 0}, bound = upper[row];
            for (size_t k = 0; k < row; k++)
                add_product(&bound, *batch_at(lu, of_a, row, k), upper[k].size);
            for (size_t k = 0; k < n; k++)
                add_product(&product, *batch_at(a, of_a, source, k),
                            *batch_at(x, matrix, k, column));
            expect_residual(a, (sum){product.value, bound.size}, *batch_at(b, of_b, source, column),
                            3, source * x->columns + column);
        }
    }
    free(upper);
}
