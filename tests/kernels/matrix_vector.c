/* millrace_gemv and millrace_spmv, against sums in long double. */
#include "tests/kernels/arrays.h"

#include <math.h>
#include <stdlib.h>

#define INVALID MILLRACE_ERROR_INVALID_ARGUMENT

static const millrace_dtype other_dtypes[][2] = {
    {MILLRACE_F64, MILLRACE_F64},   {MILLRACE_F16, MILLRACE_F16}, {MILLRACE_F16, MILLRACE_F32},
    {MILLRACE_BF16, MILLRACE_BF16}, {MILLRACE_I32, MILLRACE_I32}, {MILLRACE_U32, MILLRACE_U32}};

typedef struct example {
    millrace_dtype dtype, y_dtype;
    uint64_t rows, columns, gap, offset;
    bool transposed;
    bool whole; /* small whole numbers, whose sums are exact however long */
} example;

typedef struct reference {
    long double sum, magnitude;
    size_t terms;
} reference;

static test_array numbers(const fixture *f, const example *e, millrace_dtype dtype, uint64_t count)
{
    double high = is_integer(dtype) ? 20000 / sqrt((double)e->rows + (double)e->columns) * 8 : 2;
    test_array made =
        array_random(f, dtype, SHAPE(count), e->offset, e->whole ? 1 : -high, e->whole ? 3 : high);
    for (size_t i = 0; e->whole && i < count; i++)
        made.values[i] = floor(made.values[i]);
    array_put(&made);
    return made;
}

static void add_term(reference *r, millrace_dtype dtype, double a, double x)
{
    /* Read as signed, the products stay small, and wrap to the same bits. */
    long double term = is_integer(dtype)
                           ? (long double)round_to(MILLRACE_I32, a) * round_to(MILLRACE_I32, x)
                           : (long double)a * x;
    *r = (reference){r->sum + term, r->magnitude + fabsl(term), r->terms + 1};
}

/* y = 2 * sums + 3 * y, within the manual's bound. It frees both. */
static void expect_blend(const example *e, test_array *y, reference *sums)
{
    double unit = unit_roundoff(e->dtype == MILLRACE_F64 ? MILLRACE_F64 : MILLRACE_F32);
    for (size_t i = 0; i < y->count; i++) {
        sums[i].sum = 2 * sums[i].sum + 3.0L * y->values[i];
        sums[i].magnitude = 2 * sums[i].magnitude + 3 * fabs(y->values[i]);
    }
    array_get(y);
    for (size_t i = 0; i < y->count; i++) {
        double wanted = (double)sums[i].sum;
        double bound = (double)(sums[i].terms + 4) * unit * (double)sums[i].magnitude;
        bound += unit_roundoff(e->y_dtype) * (fabs(wanted) + bound + 0x1p-14);
        if (is_integer(e->dtype) || e->whole)
            expect_near(y->values[i], round_to(e->y_dtype, wanted), 0, "y", i);
        else
            expect_near(y->values[i], wanted, bound, "y", i);
    }
    array_free(y);
    free(sums);
}

static reference *no_sums(size_t count)
{
    return memset(test_allocate(count * sizeof(reference)), 0, count * sizeof(reference));
}

static void check_dense(const fixture *f, example e)
{
    uint64_t leading = e.columns + e.gap;
    test_array a = numbers(f, &e, e.dtype, e.rows * leading);
    test_array x = numbers(f, &e, e.dtype, e.transposed ? e.rows : e.columns);
    test_array y = numbers(f, &e, e.y_dtype, e.transposed ? e.columns : e.rows);
    reference *sums = no_sums(y.count);
    for (size_t i = 0; i < a.count; i++) {
        size_t row = i / leading, column = i % leading;
        if (column >= e.columns)
            a.values[i] = is_integer(e.dtype) ? 1 : NAN;
        else if (e.transposed)
            add_term(&sums[column], e.dtype, a.values[i], x.values[row]);
        else
            add_term(&sums[row], e.dtype, a.values[i], x.values[column]);
    }
    array_put(&a);
    millrace_array matrix = millrace_matrix(a.array.buffer, e.dtype, e.rows, e.columns);
    matrix.offset = e.offset;
    OK(millrace_gemv(f->stream, y.array, millrace_number(2), matrix, x.array, millrace_number(3),
                     MILLRACE_DESC(millrace_gemv_desc, .transpose_a = e.transposed,
                                   .leading_a = e.gap ? leading : 0)));
    expect_blend(&e, &y, sums);
    array_free(&a);
    array_free(&x);
}

TEST(dense_products_of_every_shape_are_right_both_ways)
{
    static const example examples[] = {
        {.rows = 0, .columns = 5},
        {.rows = 1, .columns = 1},
        {.rows = 130, .columns = 67, .offset = 1},
        {.rows = 130, .columns = 67, .gap = 1},
        {.rows = 256, .columns = 1024, .whole = true},
        {.rows = 70001, .columns = 3, .whole = true},
        {.rows = 2, .columns = 300001, .gap = 3, .whole = true},
    };
    fixture f = fixture_open();
    for (size_t i = 0; i < 2 * COUNT_OF(examples); i++) {
        example e = examples[i / 2];
        e.dtype = e.y_dtype = MILLRACE_F32;
        e.transposed = i % 2;
        check_dense(&f, e);
    }
    fixture_close(&f);
}

TEST(dense_products_take_every_dtype)
{
    fixture f = fixture_open();
    for (size_t i = 0; i < COUNT_OF(other_dtypes); i++) {
        const millrace_dtype *pair = other_dtypes[i];
        if (!can_test_dtype(&f, pair[0]))
            continue;
        check_dense(&f, (example){pair[0], pair[1], .rows = 9, .columns = 37, .offset = 1});
        check_dense(&f, (example){pair[0], pair[1], .rows = 700, .columns = 70, .gap = 2,
                                  .transposed = true});
    }
    fixture_close(&f);
}

/* Rows have up to `longest` entries, but for rows 3, 4 and the last, which have `outliers`. */
static void check_sparse(const fixture *f, example e, uint32_t longest, const uint32_t outliers[3])
{
    test_array starts = array_random(f, MILLRACE_I32, SHAPE(e.rows + 1), 1, 0, longest + 1);
    if (outliers) {
        starts.values[4] = outliers[0];
        starts.values[5] = outliers[1];
        starts.values[e.rows] = outliers[2];
    }
    starts.values[0] = 0;
    for (size_t row = 0; row < e.rows; row++)
        starts.values[row + 1] += starts.values[row];
    array_put(&starts);
    uint64_t entries = (uint64_t)starts.values[e.rows];
    test_array columns = array_random(f, MILLRACE_U32, SHAPE(entries), 2, 0, (double)e.columns);
    test_array values = numbers(f, &e, e.dtype, entries), x = numbers(f, &e, e.dtype, e.columns);
    test_array y = numbers(f, &e, e.y_dtype, e.rows);
    reference *sums = no_sums(e.rows);
    for (size_t row = 0; row < e.rows; row++) {
        for (size_t i = (size_t)starts.values[row]; i < (size_t)starts.values[row + 1]; i++)
            add_term(&sums[row], e.dtype, values.values[i], x.values[(size_t)columns.values[i]]);
    }
    OK(millrace_spmv(f->stream, y.array, millrace_number(2),
                     &(millrace_csr){starts.array, columns.array, values.array}, x.array,
                     millrace_number(3)));
    expect_blend(&e, &y, sums);
    array_free(&starts);
    array_free(&columns);
    array_free(&values);
    array_free(&x);
}

TEST(sparse_products_take_every_row_length_and_dtype)
{
    static const uint32_t sizes[][2] = {{0, 3},     {9, 0},    {1, 9},   {1001, 3},
                                        {1001, 10}, {301, 64}, {7, 5000}};
    fixture f = fixture_open();
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        check_sparse(&f, (example){MILLRACE_F32, MILLRACE_F32, sizes[i][0], 97, .offset = i},
                     sizes[i][1], NULL);
    for (size_t i = 0; i < COUNT_OF(other_dtypes); i++) {
        if (can_test_dtype(&f, other_dtypes[i][0]))
            check_sparse(&f,
                         (example){other_dtypes[i][0], other_dtypes[i][1], 301, 97, .offset = 1},
                         12, (const uint32_t[]){0, 900, 1});
    }
    fixture_close(&f);
}

TEST(a_row_of_a_million_entries_among_short_and_empty_ones_is_exact)
{
    fixture f = fixture_open();
    example e = {MILLRACE_F32, MILLRACE_F32, .rows = 600001, .columns = 1000, .whole = true};
    check_sparse(&f, e, 1, (const uint32_t[]){1000003, 5000, 777});
    e.rows = 6;
    check_sparse(&f, e, 1, (const uint32_t[]){0, 1000003, 0});
    fixture_close(&f);
}

TEST(sparse_products_reach_every_entry_of_a_matrix_past_a_binding)
{
    spy_fake_binding_limit(16384);
    fixture f = fixture_open();
    example e = {MILLRACE_F32, MILLRACE_F32, .rows = 301, .columns = 97, .whole = true};
    check_sparse(&f, e, 30, (const uint32_t[]){0, 9000, 1});
    fixture_close(&f);
}

static test_array vector_of(const fixture *f, millrace_dtype dtype, const double *values,
                            size_t count)
{
    test_array made = array_random(f, dtype, SHAPE(count), 0, 0, 1);
    memcpy(made.values, values, count * sizeof *values);
    array_put(&made);
    free(made.values);
    made.values = NULL;
    return made;
}

#define VECTOR(dtype, ...)                                                                         \
    vector_of(&f, dtype, (const double[]){__VA_ARGS__}, COUNT_OF(((const double[]){__VA_ARGS__}))) \
        .array

TEST(nan_and_infinity_count_unless_their_factor_is_zero)
{
    static const struct {
        double alpha, beta, old, wanted[3];
    } cases[] = {{1, 0, NAN, {INFINITY, NAN, 11}},
                 {0, 2, 4, {8, 8, 8}},
                 {0, 0, NAN, {0, 0, 0}},
                 {1, 1, -INFINITY, {NAN, NAN, -INFINITY}}};
    fixture f = fixture_open();
    millrace_csr a = {VECTOR(MILLRACE_U32, 0, 2, 4, 6), VECTOR(MILLRACE_U32, 0, 1, 0, 1, 0, 1),
                      VECTOR(MILLRACE_F32, 1, INFINITY, NAN, 1, 3, 4)};
    millrace_array dense = millrace_matrix(a.values.buffer, MILLRACE_F32, 3, 2),
                   x = VECTOR(MILLRACE_F32, 1, 2);
    test_array y = array_random(&f, MILLRACE_F32, SHAPE(3), 0, 0, 1);
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        y.values[0] = y.values[1] = y.values[2] = cases[i / 2].old;
        array_put(&y);
        millrace_scalar alpha = millrace_number_at(VECTOR(MILLRACE_F32, cases[i / 2].alpha), 1);
        millrace_scalar beta = millrace_number(cases[i / 2].beta);
        OK(i % 2 ? millrace_spmv(f.stream, y.array, alpha, &a, x, beta)
                 : millrace_gemv(f.stream, y.array, alpha, dense, x, beta, NULL));
        array_get(&y);
        for (size_t row = 0; row < 3; row++)
            expect_near(y.values[row], cases[i / 2].wanted[row], 0, "y", row);
    }
    array_free(&y);
    fixture_close(&f);
}

TEST(indices_out_of_range_spoil_only_their_own_rows)
{
    fixture f = fixture_open();
    millrace_csr a = {VECTOR(MILLRACE_I32, 0, 1, 3, -5, 2, 2000000000),
                      VECTOR(MILLRACE_I32, 1, -1, 2000000000), VECTOR(MILLRACE_F32, 3, 1, 1)};
    test_array y = array_random(&f, MILLRACE_F32, SHAPE(5), 1, 0, 1);
    millrace_array x = VECTOR(MILLRACE_F32, NAN, 1, 2);
    x.offset = 1;
    x.shape[0] = 2;
    OK(millrace_spmv(f.stream, y.array, millrace_number(1), &a, x, millrace_number(0)));
    array_get(&y);
    expect_near(y.values[0], 6, 0, "y", 0);
    for (size_t row = 0; row < y.count; row++)
        ck_assert_msg(!isnan(y.values[row]), "row %zu read outside x", row);
    array_free(&y);
    fixture_close(&f);
}

TEST(a_split_product_in_a_graph_gives_the_same_bits_and_reads_its_scalar_when_it_runs)
{
    fixture f = fixture_open();
    f.stream = new_stream(&f, "recorder");
    example e = {.rows = 1, .columns = 100000};
    test_array a = numbers(&f, &e, MILLRACE_F32, e.columns), y = numbers(&f, &e, MILLRACE_F32, 1);
    millrace_array row = millrace_matrix(a.array.buffer, MILLRACE_F32, 1, e.columns),
                   factor = VECTOR(MILLRACE_F32, 1);
    millrace_scalar alpha = millrace_number_at(factor, 1);
    OK(millrace_gemv(f.stream, y.array, alpha, row, a.array, millrace_number(0), NULL));
    array_get(&y);
    double direct = y.values[0];
    OK(millrace_graph_begin(f.stream));
    OK(millrace_gemv(f.stream, y.array, alpha, row, a.array, millrace_number(0), NULL));
    millrace_graph graph = end_graph(f.stream);
    for (int power = 1; power <= 2; power++) {
        OK(millrace_buffer_write(factor.buffer, 0, &(float){ldexpf(1, power)}, sizeof(float)));
        OK(millrace_graph_launch(f.stream, graph));
        array_get(&y);
        expect_near(y.values[0], ldexp(direct, power), 0, "y", 0);
    }
    array_free(&a);
    array_free(&y);
    fixture_close(&f);
}

TEST(products_that_do_not_fit_are_refused_naming_both_sides)
{
    fixture f = fixture_open();
    millrace_stream s = f.stream;
    millrace_scalar one = millrace_number(1);
    millrace_array two = VECTOR(MILLRACE_F32, 1, 2), three = VECTOR(MILLRACE_F32, 1, 2, 3),
                   out = VECTOR(MILLRACE_F32, 1, 2);
    millrace_array a = millrace_matrix(new_words(&f, "a", WORDS, 0), MILLRACE_F32, 2, 3);
    FAILS(millrace_gemv(s, out, one, a, two, one, NULL), INVALID,
          "`x` (f32 [2]) does not fit `a` (f32 [2, 3])");
    FAILS(millrace_gemv(s, out, one, a, two, one,
                        MILLRACE_DESC(millrace_gemv_desc, .transpose_a = 1)),
          INVALID, "`y` (f32 [2]) does not fit `a`");
    FAILS(millrace_gemv(s, out, one, a, VECTOR(MILLRACE_I32, 1, 2, 3), one, NULL), INVALID,
          "same dtype");
    FAILS(millrace_gemv(s, millrace_vector(a.buffer, MILLRACE_F32, 2), one, a, three, one, NULL),
          INVALID, "overlaps `a`");
    FAILS(millrace_gemv(s, out, one, a, a, one, NULL), INVALID, "is not a vector");

    millrace_csr sparse = {VECTOR(MILLRACE_U32, 0, 1, 2), VECTOR(MILLRACE_U32, 0, 1), two};
    FAILS(millrace_spmv(s, out, one, NULL, two, one), INVALID, "`a` is NULL");
    FAILS(millrace_spmv(s, out, one, &sparse, out, one), INVALID, "`y` (f32 [2]) overlaps `x`");
    FAILS(millrace_spmv(s, three, one, &sparse, two, one), INVALID,
          "`row_starts` (u32 [3]) does not fit `y` (f32 [3])");
    sparse.values = three;
    FAILS(millrace_spmv(s, out, one, &sparse, two, one), INVALID,
          "`columns` (u32 [2]) does not fit `values` (f32 [3])");
    fixture_close(&f);
}

TEST(a_product_may_write_beside_its_input_in_one_matrix_but_not_into_it)
{
    /* The left 2 x 2 block is the input. The top right receives y, and the bottom right a row. */
    float all[] = {1, 2, 0, 0, 3, 4, 0, 0};
    const float wanted[] = {1, 2, 5, 11, 3, 4, 7, 10};
    fixture f = fixture_open();
    millrace_buffer buffer = new_words(&f, "all", COUNT_OF(all), 0);
    OK(millrace_buffer_write(buffer, 0, all, sizeof all));
    millrace_array a = millrace_matrix(buffer, MILLRACE_F32, 2, 2);
    millrace_array x = millrace_vector(buffer, MILLRACE_F32, 2), y = x;
    millrace_scalar one = millrace_number(1), zero = millrace_number(0);
    for (y.offset = 5; y.offset >= 2; y.offset--) {
        millrace_status status = millrace_gemv(f.stream, y, one, a, x, zero,
                                               MILLRACE_DESC(millrace_gemv_desc, .leading_a = 4));
        ck_assert_int_eq(status, y.offset == 2 ? MILLRACE_OK : INVALID);
    }
    millrace_array row = millrace_matrix(buffer, MILLRACE_F32, 1, 2), out = row;
    const millrace_gemm_desc *block = MILLRACE_DESC(millrace_gemm_desc, .leading_b = 4);
    out.offset = 2;
    OK(millrace_gemm(f.stream, out, zero, row, a, one, block));
    out.offset = 3;
    FAILS(millrace_gemm(f.stream, out, one, row, a, zero, block), INVALID, "overlaps `b`");
    out.offset = 6;
    OK(millrace_gemm(f.stream, out, one, row, a, zero, block));
    OK(millrace_buffer_read(buffer, 0, all, sizeof all));
    ck_assert_mem_eq(all, wanted, sizeof all);
    fixture_close(&f);
}
