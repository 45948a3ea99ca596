/* What millrace_gemv does around its product: mixed dtypes, the norm, the gate, and arrays that are
 * larger than a binding. The reference sums in long double. */
#include "tests/kernels/arrays.h"

#include <math.h>
#include <stdlib.h>

#define INVALID MILLRACE_ERROR_INVALID_ARGUMENT
#define F16 MILLRACE_F16
#define F32 MILLRACE_F32

typedef struct example {
    millrace_dtype dtype, x_dtype, weight_dtype, y_dtype;
    uint64_t y_count, x_count, offset;
    bool transposed, gated, normalises;
    double size, epsilon; /* x is up to `size`, or 1 if that is 0 */
} example;

typedef struct inputs {
    test_array a, gate, x, weight, bias, y;
} inputs;

typedef struct sum {
    double value, bound;
} sum;

/* Returns one element of the product with `matrix`, and the manual's bound on its error. */
static sum product_of(const example *e, const inputs *in, const test_array *matrix, size_t index,
                      long double factor)
{
    long double total = 0, magnitude = 0;
    for (size_t k = 0; k < e->x_count; k++) {
        size_t at = e->transposed ? k * e->y_count + index : index * e->x_count + k;
        long double term = factor * in->x.values[k] * matrix->values[at] *
                           (e->normalises ? in->weight.values[k] : 1);
        total += term;
        magnitude += fabsl(term);
    }
    /* Errors of random signs mostly cancel, and the worst case would hide a lost term. */
    double units = fmin((double)e->x_count, 40) + (e->normalises ? 72 : 4);
    return (sum){(double)total, units * unit_roundoff(e->dtype == MILLRACE_F64 ? e->dtype : F32) *
                                    (double)magnitude};
}

static void expect_result(const example *e, inputs *in)
{
    long double squares = 0;
    for (size_t k = 0; k < e->x_count; k++)
        squares += (long double)in->x.values[k] * in->x.values[k];
    long double factor = e->normalises ? 1 / sqrtl(squares / e->x_count + e->epsilon) : 1;
    sum *wanted = test_allocate(e->y_count * sizeof *wanted);
    for (size_t i = 0; i < e->y_count; i++) {
        sum p = product_of(e, in, &in->a, i, factor);
        wanted[i] = (sum){2 * p.value + 3 * in->y.values[i], 2 * p.bound};
        if (e->gated) {
            sum gate = product_of(e, in, &in->gate, i, factor);
            wanted[i].value -= fabs(gate.value) * in->bias.values[i] - in->y.values[i];
            wanted[i].bound += gate.bound;
        }
        wanted[i].bound += unit_roundoff(e->y_dtype) * 8 * (fabs(wanted[i].value) + 4);
    }
    array_get(&in->y);
    for (size_t i = 0; i < e->y_count; i++)
        expect_near(in->y.values[i], wanted[i].value, wanted[i].bound, "y", i);
    free(wanted);
}

static void check(const fixture *f, example e)
{
    if (!can_test_dtype(f, e.dtype))
        return;
    millrace_array shape = e.transposed ? SHAPE(e.x_count, e.y_count) : SHAPE(e.y_count, e.x_count);
    double size = e.size ? e.size : 1;
    inputs in = {array_random(f, e.dtype, shape, e.offset, -1, 1),
                 array_random(f, e.dtype, shape, 2 * e.offset, -1, 1),
                 array_random(f, e.x_dtype, SHAPE(e.x_count), e.offset, -size, size),
                 array_random(f, e.weight_dtype, SHAPE(e.x_count), 0, 0.5, 1),
                 array_random(f, e.y_dtype, SHAPE(e.y_count), 1, -1, 1),
                 array_random(f, e.y_dtype, SHAPE(e.y_count), 3, -1, 1)};
    const millrace_map_input named[] = {{"bias", in.bias.array, 0}, {"old", in.y.array, 0}};
    millrace_gemv_desc desc = {sizeof desc, .transpose_a = e.transposed, .norm_epsilon = e.epsilon};
    if (e.normalises) {
        desc.flags = MILLRACE_GEMV_RMS_NORM;
        desc.norm_weight = &in.weight.array;
    }
    if (e.gated) {
        desc.gate = &in.gate.array;
        desc.epilogue = (millrace_epilogue){"product - abs(gate) * bias + old", named, 2};
    }
    OK(millrace_gemv(f->stream, in.y.array, millrace_number(2), in.a.array, in.x.array,
                     millrace_number(3), &desc));
    expect_result(&e, &in);
    test_array *all[] = {&in.a, &in.gate, &in.x, &in.weight, &in.bias, &in.y};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        array_free(all[i]);
}

TEST(narrow_weights_multiply_f32_with_a_norm_and_a_gate)
{
    static const example examples[] = {
        {F16, F32, F16, F32, 37, 520, .gated = true, .normalises = true, .epsilon = 0.5},
        {MILLRACE_BF16, F32, F32, MILLRACE_BF16, 5, 67, .offset = 1, .normalises = true},
        {F16, F32, F16, F32, 24, 45, .transposed = true, .normalises = true},
        /* These sums are split. */
        {F16, F16, F32, F32, 2, 70004, .gated = true, .normalises = true},
    };
    fixture f = fixture_open();
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        check(&f, examples[i]);
    fixture_close(&f);
}

TEST(teams_add_up_without_subgroup_operations)
{
    test_disable("subgroupSizeControl");
    fixture f = fixture_open();
    check(&f, (example){F32, F32, F32, F32, 5, 300, .normalises = true});
    check(&f, (example){F32, F32, F32, F32, 10, 70, .transposed = true});
    fixture_close(&f);
}

TEST(an_epilogues_arrays_need_no_bindings_beside_the_eight_of_the_product)
{
    fixture f = open_small_gpu(GPU_OF_RASPBERRY_PI);
    check(&f, (example){F32, F32, F32, F32, 37, 520, .gated = true, .normalises = true});
    millrace_array a = millrace_matrix(new_words(&f, "a", 1, 0), F32, 1, 1);
    millrace_array x = millrace_vector(a.buffer, F32, 1);
    const millrace_map_input five[] = {
        {"p", x, 0}, {"q", x, 0}, {"r", x, 0}, {"s", x, 0}, {"t", x, 0}};
    FAILS(millrace_gemv(f.stream, millrace_vector(new_words(&f, "y", 1, 0), F32, 1),
                        millrace_number(1), a, x, millrace_number(0),
                        MILLRACE_DESC(millrace_gemv_desc, .epilogue = {"p+q+r+s+t", five, 5})),
          MILLRACE_ERROR_OUT_OF_RANGE,
          "5 arrays, and this device's limit (max_storage_buffers) leaves room for 4");
    fixture_close(&f);
}

TEST(every_mix_of_options_is_right_on_the_shapes_that_a_gpu_plans_differently)
{
    static const uint64_t shapes[][2] = {{768, 768},  {770, 2048},  {2048, 5632}, {300, 11008},
                                         {9001, 256}, {1023, 1021}, {20000, 12}};
    fixture f = fixture_open();
    if (f.info.kind == MILLRACE_ADAPTER_CPU) {
        fixture_close(&f);
        test_skip("its many pipelines need a GPU");
    }
    for (size_t i = 0; i < 4 * COUNT_OF(shapes); i++) {
        millrace_dtype dtype = i % 3 ? F16 : F32;
        check(&f, (example){dtype, F32, dtype, F32, shapes[i / 4][0], shapes[i / 4][1],
                            .transposed = i & 1, .gated = i & 2, .normalises = i % 5 < 3});
    }
    fixture_close(&f);
}

TEST(the_norm_takes_values_whose_squares_the_dtype_cannot_hold)
{
    static const double sizes[][2] = {{3e38, 1e-5},   {1e22, 0},  {1e9, 1e-5},  {1e-15, 0},
                                      {1e-19, 1e-37}, {1e-30, 0}, {1e-30, 1e-5}};
    fixture f = fixture_open();
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        check(&f, (example){F32, F32, F32, F32, 3, 40, .normalises = true, .size = sizes[i][0],
                            .epsilon = sizes[i][1]});
    const millrace_dtype f64 = MILLRACE_F64;
    for (int power = -290; power <= 310; power += 199)
        check(&f, (example){f64, f64, f64, f64, 3, 40, .normalises = true, .size = pow(10, power)});
    fixture_close(&f);
}

TEST(dense_products_reach_every_element_of_arrays_past_a_binding)
{
    static const example examples[] = {
        {F16, F32, F16, F32, 37, 520, .gated = true, .normalises = true},
        {F16, F32, F16, F32, 24, 1000, .transposed = true, .gated = true, .normalises = true},
        {F32, F32, F32, F32, 5003, 3, .transposed = true},
        {F32, F32, F32, F32, 1, 10007, .offset = 1},
        {F32, F32, F32, F32, 10007, 0, .offset = 1},
    };
    spy_fake_binding_limit(16384);
    fixture f = fixture_open();
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        check(&f, examples[i]);
    millrace_array x = millrace_vector(new_words(&f, "x", 5000, 0), F32, 5000);
    FAILS(millrace_gemv(f.stream, millrace_vector(new_words(&f, "y", 1, 0), F32, 1),
                        millrace_number(1), millrace_matrix(x.buffer, F32, 1, 5000), x,
                        millrace_number(0),
                        MILLRACE_DESC(millrace_gemv_desc, .flags = MILLRACE_GEMV_RMS_NORM)),
          MILLRACE_ERROR_OUT_OF_RANGE, "`x` (f32 [5000]) is too long to normalise");
    fixture_close(&f);
}

TEST(a_norm_or_a_gate_that_does_not_fit_is_refused_with_its_cause)
{
    fixture f = fixture_open();
    millrace_array a = millrace_matrix(new_words(&f, "a", WORDS, 0), F32, 2, 3), turned = a;
    millrace_array x = millrace_vector(a.buffer, F32, 3), pair = millrace_vector(a.buffer, F32, 2);
    millrace_array y = millrace_vector(new_words(&f, "y", WORDS, 0), F32, 2);
    millrace_array under_y = millrace_matrix(y.buffer, F32, 2, 3);
    turned.shape[0] = 3;
    turned.shape[1] = 2;
#define GEMV(...)                                                            \
    millrace_gemv(f.stream, y, millrace_number(1), a, x, millrace_number(0), \
                  MILLRACE_DESC(millrace_gemv_desc, __VA_ARGS__))
    const uint64_t norm = MILLRACE_GEMV_RMS_NORM;
    FAILS(GEMV(.flags = 2), MILLRACE_ERROR_UNSUPPORTED, "`flags` is 0x2");
    FAILS(GEMV(.norm_weight = &x), INVALID, "not the flag MILLRACE_GEMV_RMS_NORM");
    FAILS(GEMV(.flags = norm, .norm_weight = &pair), INVALID,
          "`norm_weight` (f32 [2]) does not fit");
    FAILS(GEMV(.flags = norm, .norm_epsilon = -1), INVALID, "`norm_epsilon` is -1");
    FAILS(GEMV(.gate = &a), INVALID, "`gate` needs an epilogue");
    FAILS(GEMV(.gate = &turned, .epilogue = {"gate"}), INVALID, "`gate` (f32 [3, 2]) does not fit");
    FAILS(GEMV(.gate = &under_y, .epilogue = {"gate"}), INVALID, "overlaps `gate`");
    a.dtype = x.dtype = y.dtype = MILLRACE_I32;
    FAILS(GEMV(.flags = norm), INVALID, "cannot be normalised");
    fixture_close(&f);
}
