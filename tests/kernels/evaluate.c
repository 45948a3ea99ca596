/* How a formula's kernel walks through strided views, and reduces over their axes. */
#include "tests/kernels/arrays.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A view, and the array that it lies in. */
typedef struct test_view {
    test_array whole;
    millrace_view view;
} test_view;

typedef struct layout {
    uint64_t offset;
    int64_t strides[4];
} layout;

/* Returns the place in the whole array of the element for index `at` of `shape`, in row-major
 * order.
 */
static size_t place_of(const test_view *v, const millrace_array *shape, size_t at)
{
    int64_t place = (int64_t)(v->view.offset - v->whole.array.offset);
    for (uint32_t axis = shape->rank; axis-- > 0; at /= shape->shape[axis])
        place += (int64_t)(at % shape->shape[axis] % v->view.shape[axis]) * v->view.strides[axis];
    return (size_t)place;
}

/* Makes a view of small whole numbers, whose sums are exact in any order. An axis whose stride is 0
 * gets the length 1. */
static test_view new_view(const fixture *f, millrace_dtype dtype, millrace_array shape, layout l)
{
    test_view v = {.view = millrace_view_of(shape)};
    uint64_t below = 0, span = 1;
    for (uint32_t axis = 0; axis < shape.rank; axis++) {
        v.view.strides[axis] = l.strides[axis];
        v.view.shape[axis] = l.strides[axis] ? shape.shape[axis] : 1;
        uint64_t reach = (v.view.shape[axis] - 1) * (uint64_t)llabs(l.strides[axis]);
        span += reach;
        below += l.strides[axis] < 0 ? reach : 0;
    }
    v.whole = array_random(f, dtype, SHAPE(span), l.offset, -9, 9);
    for (size_t i = 0; i < span; i++)
        v.whole.values[i] = floor(v.whole.values[i]);
    array_put(&v.whole);
    v.view.buffer = v.whole.array.buffer;
    v.view.offset = v.whole.array.offset + below;
    v.view.dtype = dtype;
    return v;
}

static double *copy_of(const test_array *a)
{
    double *copy = malloc(a->count * sizeof *copy);
    ck_assert_ptr_nonnull(copy);
    return memcpy(copy, a->values, a->count * sizeof *copy);
}

/* Compares the whole array, so also the gaps between the view's elements. */
static void expect_and_free(test_view *v, double *wanted, const char *what)
{
    array_get(&v->whole);
    for (size_t i = 0; i < v->whole.count; i++) {
        if (v->whole.values[i] != wanted[i])
            expect_near(v->whole.values[i], wanted[i], 0, what, i);
    }
    free(wanted);
    array_free(&v->whole);
}

typedef struct walk {
    const char *what;
    millrace_array shape;
    layout out, x, y;
    layout sums; /* its axes with a stride of 0 are reduced */
    bool reduces;
} walk;

/* x is f32 and y is i32. The sums replace an input, and the launch is made `launches` times. */
static void check_walk(fixture *f, const walk *w, int launches)
{
    test_view x = new_view(f, MILLRACE_F32, w->shape, w->x),
              y = new_view(f, MILLRACE_I32, w->shape, w->y);
    test_view out = new_view(f, MILLRACE_F32, w->shape, w->out);
    test_view sums = new_view(f, MILLRACE_I32, w->shape, w->sums);
    double *wanted = copy_of(&out.whole), *wanted_sums = copy_of(&sums.whole);
    size_t count = 1;
    for (uint32_t axis = 0; axis < w->shape.rank; axis++)
        count *= w->shape.shape[axis];
    for (size_t i = 0; i < count; i++) {
        double term = 2 * x.whole.values[place_of(&x, &w->shape, i)] +
                      y.whole.values[place_of(&y, &w->shape, i)] + (double)(i % 5) -
                      (double)(i % w->shape.shape[w->shape.rank - 1] & 3);
        wanted[place_of(&out, &w->shape, i)] = term;
        wanted_sums[place_of(&sums, &w->shape, i)] += w->reduces * launches * term;
    }
    const millrace_variable outputs[] = {{"out", out.view, 0}, {"s", sums.view, 0}};
    const millrace_variable inputs[] = {
        {"x", x.view, 0}, {"y", y.view, 0}, {"k", .value = 2}, {"s", sums.view, 0}};
    OK(millrace_graph_begin(f->stream));
    OK(millrace_evaluate(f->stream, outputs, 1 + w->reduces,
                         "out = k * x + y + index() % 5 - (index(-1) & 3); s = s + sum(i32(out))",
                         inputs, 4));
    millrace_graph graph = end_graph(f->stream);
    for (int i = 0; i < launches; i++)
        OK(millrace_graph_launch(f->stream, graph));
    expect_and_free(&out, wanted, w->what);
    expect_and_free(&sums, wanted_sums, w->what);
    array_free(&x.whole);
    array_free(&y.whole);
}

static fixture open_with_own_stream(void)
{
    fixture f = fixture_open();
    f.stream = new_stream(&f, "recorder");
    return f;
}

TEST(a_formula_reads_and_writes_slices_transposes_and_broadcasts)
{
    const walk walks[] = {
        {"reversed", SHAPE(7, 5), {1, {-11, 2}}, {2, {1, -7}}, {0, {0, 3}}, .reduces = false},
        {"a stencil's rows",
         SHAPE(515, 510),
         {1, {512, 1}},
         {5, {516, 1}},
         {2, {512, 1}},
         .reduces = false},
        {"a transpose",
         SHAPE(2, 135, 250),
         {3, {34020, 252, 1}},
         {0, {1, 2, 271}},
         {0, {0, 1, 0}},
         .reduces = false},
    };
    fixture f = open_with_own_stream();
    for (size_t i = 0; i < COUNT_OF(walks); i++)
        check_walk(&f, &walks[i], 1);
    fixture_close(&f);
}

TEST(a_formula_reduces_over_any_axes_in_the_same_launch_and_again_in_each_replay)
{
    const walk walks[] = {
        {"all", SHAPE(70001), {0, {1}}, {1, {1}}, {0, {1}}, {3, {0}}, true},
        {"short rows", SHAPE(301, 7), {0, {7, 1}}, {0, {8, 1}}, {0, {0, -1}}, {1, {-2, 0}}, true},
        {"columns", SHAPE(900, 21), {0, {21, 1}}, {0, {21, 1}}, {0, {1, 0}}, {0, {0, 1}}, true},
        {"two of four",
         SHAPE(3, 40, 2, 50),
         {0, {4000, 100, 50, 1}},
         {0, {40, 1, 6000, 120}},
         {0, {0, 0, 1, 2}},
         {0, {1, 0, 3, 0}},
         true},
    };
    fixture f = open_with_own_stream();
    for (size_t i = 0; i < COUNT_OF(walks); i++)
        check_walk(&f, &walks[i], 2);
    fixture_close(&f);
}

TEST(a_formula_reduces_views_past_a_binding)
{
    const walk walks[] = {
        {"a long axis", SHAPE(9001), {0, {1}}, {1, {-1}}, {0, {1}}, {3, {0}}, true},
        {"columns",
         SHAPE(3, 5000),
         {0, {5000, 1}},
         {0, {-5001, 1}},
         {0, {0, 1}},
         {0, {0, 1}},
         true},
    };
    spy_fake_binding_limit(16384);
    fixture f = open_with_own_stream();
    for (size_t i = 0; i < COUNT_OF(walks); i++)
        check_walk(&f, &walks[i], 2);
    fixture_close(&f);
}

/* There the workgroups cannot combine their parts in the same launch. */
TEST(a_formula_reduces_on_moltenvk)
{
    const walk all = {"all", SHAPE(9001), {0, {1}}, {1, {1}}, {0, {1}}, {3, {0}}, true};
    fixture f = open_small_gpu(GPU_ON_MOLTENVK);
    f.stream = new_stream(&f, "recorder");
    check_walk(&f, &all, 2);
    fixture_close(&f);
}

TEST(other_strides_sizes_and_numbers_make_no_new_kernel)
{
    const walk first = {"first",     SHAPE(7, 5), {1, {11, 2}},
                        {2, {1, 7}}, {0, {9, 1}}, .reduces = false};
    const walk second = {"second",      SHAPE(9, 6),  {0, {-7, 1}},
                         {3, {-20, 3}}, {1, {1, -9}}, .reduces = false};
    fixture f = open_with_own_stream();
    check_walk(&f, &first, 1);
    long pipelines = spy_live(VK_OBJECT_TYPE_PIPELINE);
    check_walk(&f, &second, 1);
    ck_assert_int_eq(spy_live(VK_OBJECT_TYPE_PIPELINE), pipelines);
    fixture_close(&f);
}

TEST(a_long_sum_keeps_its_bound_and_its_bits_wherever_the_view_starts)
{
    enum {
        COUNT = 300000
    };
    fixture f = open_with_own_stream();
    test_array x = array_random(&f, MILLRACE_F32, SHAPE(COUNT), 0, 1, 2);
    test_array moved = array_random(&f, MILLRACE_F32, SHAPE(COUNT), 1, 0, 0);
    test_array sums = array_random(&f, MILLRACE_F32, SHAPE(2), 0, 0, 0);
    memcpy(moved.values, x.values, COUNT * sizeof *x.values);
    array_put(&moved);
    long double exact = 0;
    for (size_t i = 0; i < COUNT; i++)
        exact += x.values[i];
    for (uint64_t i = 0; i < 2; i++) {
        millrace_array sum =
            millrace_element(sums.array.buffer, MILLRACE_F32, sums.array.offset + i);
        OK(millrace_evaluate(
            f.stream, &(millrace_variable){"s", millrace_view_of(sum), 0}, 1, "sum(x)",
            &(millrace_variable){"x", millrace_view_of(i ? moved.array : x.array), 0}, 1));
    }
    array_get(&sums);
    expect_near(sums.values[0], (double)exact, 256 * unit_roundoff(MILLRACE_F32) * (double)exact,
                "sum", 0);
    expect_near(sums.values[1], sums.values[0], 0, "moved", 1);
    array_free(&x);
    array_free(&moved);
    array_free(&sums);
    fixture_close(&f);
}

static millrace_variable variable(const char *name, millrace_buffer buffer, uint64_t offset,
                                  millrace_array shape)
{
    shape.buffer = buffer;
    shape.offset = offset;
    shape.dtype = MILLRACE_U32;
    return (millrace_variable){name, millrace_view_of(shape), 0};
}

TEST(a_reduction_of_no_elements_gives_its_identity_or_is_refused)
{
    fixture f = open_with_own_stream();
    millrace_buffer results = new_words(&f, "results", WORDS, 9),
                    data = new_words(&f, "data", WORDS, 5);
    millrace_variable out = variable("out", results, 0, SHAPE(WORDS, 1));
    millrace_variable inputs[] = {variable("x", data, 0, SHAPE(WORDS, 0)),
                                  variable("y", data, 0, SHAPE(WORDS, 1))};
    OK(millrace_evaluate(f.stream, &out, 1,
                         "sum(x) + 2 * product(x) + 10 * any(x) + 20 * all(x) + y", inputs, 2));
    EXPECT_WORDS(results, 27);
    FAILS(millrace_evaluate(f.stream, &out, 1, "max(x)", inputs, 2),
          MILLRACE_ERROR_INVALID_ARGUMENT, "has no elements on a reduced axis");
    out = variable("out", results, 0, SHAPE(1, 0));
    OK(millrace_evaluate(f.stream, &out, 1, "max(x)", inputs, 2));
    EXPECT_WORDS(results, 27);
    fixture_close(&f);
}

TEST(outputs_that_replace_inputs_are_computed_from_their_old_values)
{
    fixture f = open_with_own_stream();
    millrace_buffer x = new_words(&f, "x", WORDS, 3), y = new_words(&f, "y", WORDS, 5);
    const millrace_variable both[] = {variable("x", x, 0, SHAPE(WORDS, 1)),
                                      variable("y", y, 0, SHAPE(WORDS, 1))};
    OK(millrace_evaluate(f.stream, both, 2, "t = x; x = y; y = t", both, 2));
    EXPECT_WORDS(x, 5);
    EXPECT_WORDS(y, 3);
    /* Over an axis of length 1, the reduced output has the shape of the other. */
    OK(millrace_evaluate(f.stream, both, 2, "x = x + 1; y = x + sum(y)", both, 2));
    EXPECT_WORDS(x, 6);
    EXPECT_WORDS(y, 9);
    FAILS(millrace_evaluate(f.stream, both, 1, "y // sum(y)", both, 2),
          MILLRACE_ERROR_INVALID_ARGUMENT, "has every axis of the inputs");
    fixture_close(&f);
}

TEST(a_formulas_kernel_is_labelled_by_its_first_output)
{
    static const char *const labels[] = {
        "twice u32", "a_name_that_has_all_of_the_forty_eight_bytes_too u32", "map u32"};
    fixture f = open_with_own_stream();
    millrace_buffer b = new_words(&f, "all", 12, 1);
    const millrace_variable x = variable("x", b, 0, SHAPE(4));
    const millrace_variable two[] = {variable("twice", b, 4, SHAPE(4)),
                                     variable("total", b, 8, SHAPE(1))};
    const millrace_variable longest =
        variable("a_name_that_has_all_of_the_forty_eight_bytes_too", b, 4, SHAPE(4));
    const millrace_profile *profile;
    OK(millrace_profile_begin());
    OK(millrace_evaluate(f.stream, two, 2, "total = sum(x); twice = 2 * x", &x, 1));
    OK(millrace_evaluate(f.stream, &longest, 1, "x", &x, 1));
    OK(millrace_map(f.stream, millrace_vector(b, MILLRACE_U32, 4), "7", NULL, 0));
    OK(millrace_profile_end(&profile));
    ck_assert_uint_eq(profile->row_count, COUNT_OF(labels));
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        size_t row = 0;
        while (row < profile->row_count && strcmp(profile->rows[row]->kernel, labels[i]) != 0)
            row++;
        ck_assert_msg(row < profile->row_count, "no kernel is labelled \"%s\"", labels[i]);
    }
    millrace_profile_free(profile);
    fixture_close(&f);
}

TEST(views_that_do_not_fit_a_formula_are_refused_by_name)
{
    fixture f = open_with_own_stream();
    millrace_buffer b = new_words(&f, "all", 256, 0);
    millrace_variable x = variable("x", b, 0, SHAPE(3, 4)),
                      full = variable("a", b, 20, SHAPE(3, 4));
    millrace_variable rows = variable("b", b, 40, SHAPE(3, 1)),
                      columns = variable("a", b, 60, SHAPE(4));
    millrace_variable repeated = full;
    repeated.view.strides[0] = 0;
    const struct {
        millrace_variable outputs[2];
        const char *text, *message;
    } cases[] = {
        {{variable("a", b, 20, SHAPE(3))}, "x", "`x` (u32 [3, 4]) does not fit `a` (u32 [3])"},
        {{rows}, "x", "`x` (u32 [3, 4]) does not fit `b` (u32 [3, 1])"},
        {{rows}, "sum(x) + x", "outside a reduction"},
        {{rows}, "sum(x) + index(1)", "`index`"},
        {{full}, "x - sum(x)", "has every axis of the inputs"},
        {{full, rows}, "b = sum(x); a = x - b", "`a` (u32 [3, 4]) does not fit `b` (u32 [3, 1])"},
        {{columns, rows}, "a = sum(x); b = sum(x)", "the same axes for all its outputs"},
        {{full}, "index(2)", "the views have 2 axes"},
        {{variable("a", b, 1, SHAPE(3, 4))}, "x", "overlaps `x`"},
        {{full, variable("b", b, 20, SHAPE(3, 4))}, "a = x; b = x", "overlaps `b`"},
        {{repeated}, "x", "may name an element twice"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        FAILS(millrace_evaluate(f.stream, cases[i].outputs, cases[i].outputs[1].name ? 2 : 1,
                                cases[i].text, &x, 1),
              MILLRACE_ERROR_INVALID_ARGUMENT, cases[i].message);
    FAILS(millrace_evaluate(f.stream, &full, 1, "x", &(millrace_variable){"x", .view.rank = 1}, 1),
          MILLRACE_ERROR_INVALID_ARGUMENT, "but no buffer");
    FAILS(millrace_evaluate(f.stream, NULL, 0, "x", &x, 1), MILLRACE_ERROR_INVALID_ARGUMENT,
          "no output");
    FAILS(millrace_evaluate(f.stream, cases[5].outputs, 2, "a = x", &x, 1), MILLRACE_ERROR_COMPILE,
          "without setting `b`");
    FAILS(millrace_evaluate(f.stream, cases[5].outputs, 2, "x", &x, 1), MILLRACE_ERROR_COMPILE,
          "which output");
    fixture_close(&f);
}

/* With no terms, a sum is right and a maximum is refused. The texts fill the thread's memory of
 * recent formulas several times over. */
TEST(many_long_formulas_are_never_taken_for_each_other)
{
    fixture f = open_with_own_stream();
    test_array out = array_random(&f, MILLRACE_F32, SHAPE(1), 0, 0, 1);
    millrace_variable y = {
        "y", millrace_view_of(millrace_matrix(out.array.buffer, MILLRACE_F32, 0, 1)), 0};
    millrace_variable x = {
        "x", millrace_view_of(millrace_matrix(out.array.buffer, MILLRACE_F32, 0, 0)), 0};
    char text[4000];
    for (int i = 0; i < 1000; i++) {
        int which = i / 2 % 98;
        snprintf(text, sizeof text, "%*s(x)", 3 + 40 * (which / 2), which % 2 ? "max" : "sum");
        ck_assert_int_eq(millrace_evaluate(f.stream, &y, 1, text, &x, 1),
                         which % 2 ? MILLRACE_ERROR_INVALID_ARGUMENT : MILLRACE_OK);
    }
    array_free(&out);
    fixture_close(&f);
}
