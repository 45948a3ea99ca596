/* The reference for matrix products, and the bounds on their errors. */
#include "tests/kernels/products.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

stored_matrices product_store(const fixture *f, millrace_dtype dtype, const product_case *c,
                              uint64_t batch, uint64_t rows, uint64_t columns)
{
    stored_matrices s = {.leading = columns + c->gap};
    s.stride = rows * s.leading + c->gap;
    double size = is_integer(dtype) ? 100 : 1;
    s.memory = array_random(f, dtype, SHAPE((batch ? batch : 1) * s.stride), c->offset,
                            dtype == MILLRACE_U32 ? 0 : -size, size);
    s.view = batch ? SHAPE(batch, rows, columns) : SHAPE(rows, columns);
    s.view.buffer = s.memory.array.buffer;
    s.view.dtype = dtype;
    s.view.offset = c->offset;
    return s;
}

static double element_of(const stored_matrices *s, uint64_t matrix, bool turned, uint64_t row,
                         uint64_t column)
{
    uint64_t place = turned ? column * s->leading + row : row * s->leading + column;
    return s->memory.values[(s->view.rank == 3 ? matrix * s->stride : 0) + place];
}

/* The arrays that an epilogue reads. BIAS_AND_GELU has only the first. */
enum {
    BIAS,
    SINGLE,
    COLUMN,
    MATRIX,
    FULL,
    EPILOGUE_ARRAYS
};

typedef struct product_run {
    const product_case *c;
    const stored_matrices *a, *b, *out;
    test_array arrays[EPILOGUE_ARRAYS];
    size_t array_count;
    char name[96]; /* for a failure's message */
    millrace_map_input inputs[EPILOGUE_ARRAYS + 2];
} product_run;

/* An exact value, and how far from it a result may be before it is rounded to the output's dtype.
 */
typedef struct expectation {
    long double value, bound;
} expectation;

static millrace_dtype computed_dtype(millrace_dtype dtype)
{
    return unit_roundoff(dtype) > unit_roundoff(MILLRACE_F32) ? MILLRACE_F32 : dtype;
}

static millrace_epilogue make_epilogue(const fixture *f, product_run *run)
{
    static const char *const names[] = {"bias", "single", "column", "matrix", "full"};
    const product_case *c = run->c;
    if (c->epilogue == NO_EPILOGUE)
        return (millrace_epilogue){0};
    const millrace_array shapes[] = {SHAPE(c->n), NO_SHAPE, SHAPE(c->m, 1), SHAPE(c->m, c->n),
                                     run->out->view};
    millrace_dtype dtype = (c->wide_a ? run->b : run->a)->view.dtype;
    double size = is_integer(dtype) ? 100 : 2;
    run->array_count = c->epilogue == BIAS_AND_GELU ? 1 : EPILOGUE_ARRAYS;
    for (size_t i = 0; i < run->array_count; i++) {
        run->arrays[i] = array_random(f, i == FULL ? computed_dtype(dtype) : dtype, shapes[i],
                                      c->offset, dtype == MILLRACE_U32 ? 0 : -size, size);
        run->inputs[i] = (millrace_map_input){names[i], run->arrays[i].array, 0};
    }
    if (c->epilogue == BIAS_AND_GELU)
        return (millrace_epilogue){"gelu(product + bias)", run->inputs, 1};
    run->inputs[EPILOGUE_ARRAYS] = (millrace_map_input){"old", run->out->view, 0};
    run->inputs[EPILOGUE_ARRAYS + 1] = (millrace_map_input){"shift", .value = 3};
    return (millrace_epilogue){"(product + bias) * column + matrix - full + old * single + shift",
                               run->inputs, COUNT_OF(run->inputs)};
}

static expectation expect_product(const product_run *run, uint64_t matrix, uint64_t row,
                                  uint64_t column, double old)
{
    const product_case *c = run->c;
    long double wanted = c->beta == 0 ? 0 : c->beta * (long double)old, size = fabsl(wanted);
    for (uint64_t i = 0; i < c->k && c->alpha != 0; i++) {
        long double term = (long double)c->alpha *
                           element_of(run->a, matrix, c->transpose_a, row, i) *
                           element_of(run->b, matrix, c->transpose_b, i, column);
        wanted += term;
        size += fabsl(term);
    }
    /* Long sums are held to the tighter bound that random terms keep. */
    double roundings = 2 * fmin((double)c->k, 4 * sqrt((double)c->k)) + 8;
    double share = roundings * unit_roundoff(computed_dtype(run->out->view.dtype));
    /* TF32 may drop up to 2^-10 of each factor. */
    if (c->tf32)
        share += 0x1p-9 * fmin(1, 8 / sqrt((double)c->k + 1));
    return (expectation){wanted, share * size};
}

static expectation expect_epilogue(const product_run *run, uint64_t matrix, uint64_t row,
                                   uint64_t column, double old, expectation product)
{
    const product_case *c = run->c;
    const test_array *in = run->arrays;
    double unit = unit_roundoff(computed_dtype(run->out->view.dtype));
    long double x = product.value + in[BIAS].values[column];
    long double bound = product.bound + 16 * unit * fabsl(x);
    if (c->epilogue == BIAS_AND_GELU) /* Its slope is at most 1.13. */
        return (expectation){x * erfcl(-x / sqrtl(2)) / 2, 1.2 * bound};
    long double others = in[MATRIX].values[row * c->n + column] -
                         in[FULL].values[(matrix * c->m + row) * c->n + column] +
                         (long double)old * in[SINGLE].values[0] + 3;
    /* Those others are at most 9 in all, and take five roundings. */
    return (expectation){x * in[COLUMN].values[row] + others, 2 * bound + 45 * unit};
}

static void check_element(const product_run *run, double old, size_t index)
{
    const stored_matrices *out = run->out;
    uint64_t matrix = index / out->stride, row = index % out->stride / out->leading;
    uint64_t column = index % out->stride % out->leading;
    if (row >= run->c->m || column >= run->c->n) {
        expect_near(out->memory.values[index], old, 0, "a gap in the product", index);
        return;
    }
    expectation wanted = expect_product(run, matrix, row, column, old);
    if (run->c->epilogue != NO_EPILOGUE)
        wanted = expect_epilogue(run, matrix, row, column, old, wanted);
    millrace_dtype dtype = out->view.dtype;
    double value = (double)wanted.value, least_normal = dtype == MILLRACE_F16 ? 0x1p-14 : 0;
    expect_near(out->memory.values[index], is_integer(dtype) ? round_to(dtype, value) : value,
                (double)wanted.bound + unit_roundoff(dtype) * (fabs(value) + least_normal),
                run->name, index);
}

void product_multiply_and_check(const fixture *f, const product_case *c, stored_matrices *a,
                                stored_matrices *b, stored_matrices *out)
{
    product_run run = {c, a, b, .out = out};
    snprintf(run.name, sizeof run.name,
             "the product of %" PRIu64 " x %" PRIu64 " by %" PRIu64 " x %" PRIu64, c->m, c->k, c->k,
             c->n);
    size_t count = out->memory.count;
    double *old =
        memcpy(test_allocate(count * sizeof *old), out->memory.values, count * sizeof *old);
    OK(millrace_gemm(f->stream, out->view, millrace_number(c->alpha), a->view, b->view,
                     millrace_number(c->beta),
                     MILLRACE_DESC(millrace_gemm_desc, c->transpose_a, c->transpose_b, a->leading,
                                   b->leading, out->leading, a->stride, b->stride, out->stride,
                                   c->tf32 ? MILLRACE_GEMM_TF32 : 0, make_epilogue(f, &run))));
    array_get(&out->memory);
    uint64_t step = 1 + 2 * (count * c->k / 20000000);
    for (size_t i = count; i > 0; i -= i < step ? i : step)
        check_element(&run, old[i - 1], i - 1);
    free(old);
    for (size_t i = 0; i < run.array_count; i++)
        array_free(&run.arrays[i]);
    array_free(&a->memory);
    array_free(&b->memory);
    array_free(&out->memory);
}

void product_run_case(const fixture *f, millrace_dtype dtype, const product_case *c)
{
    /* That epilogue has six arrays, and the finishing kernel four of its own. */
    if (c->epilogue == EVERY_KIND_OF_INPUT && f->info.max_storage_buffers < 10) {
        test_skip_case("an epilogue of six arrays: the device binds too few storage buffers");
        return;
    }
    millrace_dtype wide = computed_dtype(dtype);
    stored_matrices a = product_store(f, c->wide_a ? wide : dtype, c, c->batch,
                                      c->transpose_a ? c->k : c->m, c->transpose_a ? c->m : c->k);
    stored_matrices b = product_store(f, c->wide_b ? wide : dtype, c, c->batch == 3 ? 0 : c->batch,
                                      c->transpose_b ? c->n : c->k, c->transpose_b ? c->k : c->n);
    stored_matrices out = product_store(f, c->wide ? wide : dtype, c, c->batch, c->m, c->n);
    product_multiply_and_check(f, c, &a, &b, &out);
}

void product_run_cases(const typed_case *list, size_t count)
{
    fixture f = fixture_open();
    for (size_t i = 0; i < count; i++) {
        if (can_test_dtype(&f, list[i].dtype))
            product_run_case(&f, list[i].dtype, &list[i].c);
    }
    fixture_close(&f);
}
