/* A map's grammar, broadcasting, cache and refusals. */
#include "tests/kernels/arrays.h"

#include <math.h>
#include <string.h>

static size_t broadcast_index(const millrace_array *out, const millrace_array *in, size_t index)
{
    size_t place = 0, stride = 1;
    for (uint32_t back = 1; back <= in->rank; back++) {
        place += index % out->shape[out->rank - back] % in->shape[in->rank - back] * stride;
        stride *= in->shape[in->rank - back];
        index /= out->shape[out->rank - back];
    }
    return place;
}

TEST(map_broadcasts_and_works_in_place_at_any_offset)
{
    const struct {
        millrace_dtype dtype;
        millrace_array out, a, b;
        uint64_t offset, a_offset;
    } cases[] = {
        {MILLRACE_F32, SHAPE(0, 3), SHAPE(3), SHAPE(0, 1), 0, 0},
        {MILLRACE_F32, NO_SHAPE, NO_SHAPE, NO_SHAPE, 1, 2},
        {MILLRACE_F32, SHAPE(270001), SHAPE(270001), NO_SHAPE, 1, 5},
        {MILLRACE_F32, SHAPE(33, 36), SHAPE(36), SHAPE(33, 1), 4, 8},
        {MILLRACE_F32, SHAPE(33, 36), SHAPE(36), SHAPE(33, 1), 0, 1},
        {MILLRACE_F64, SHAPE(33, 36), SHAPE(1, 36), SHAPE(33, 1), 1, 0},
        {MILLRACE_F16, SHAPE(1031), SHAPE(1031), SHAPE(1), 1, 0},
        {MILLRACE_BF16, SHAPE(5, 7, 2, 10), SHAPE(5, 1, 2, 10), SHAPE(7, 1, 1), 0, 0},
        {MILLRACE_I32, SHAPE(2, 3, 1, 5, 2, 3, 2, 3), SHAPE(2, 1, 1, 5, 1, 3, 1, 3),
         SHAPE(2, 3, 2, 1), 3, 0},
    };
    fixture f = fixture_open();
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        millrace_dtype dtype = cases[c].dtype, wide = dtype == MILLRACE_F64 ? dtype : MILLRACE_F32;
        if (!can_test_dtype(&f, dtype))
            continue;
        test_array out = array_random(&f, dtype, cases[c].out, cases[c].offset, -99, 99);
        test_array a = array_random(&f, dtype, cases[c].a, cases[c].a_offset, -99, 99);
        test_array b = array_random(&f, dtype, cases[c].b, 3, -99, 99);
        test_array wanted = array_random(&f, dtype, cases[c].out, 0, 0, 0);
        for (size_t i = 0; i < out.count; i++) {
            double sum = out.values[i] + 4 * a.values[broadcast_index(&out.array, &a.array, i)];
            sum = round_to(wide, sum) - b.values[broadcast_index(&out.array, &b.array, i)];
            wanted.values[i] = round_to(dtype, round_to(wide, sum));
        }
        const millrace_map_input inputs[] = {
            {"k", .value = 4}, {"a", a.array, 0}, {"out", out.array, 0}, {"b", b.array, 0}};
        OK(millrace_map(f.stream, out.array, "out + k * a - b", inputs, COUNT_OF(inputs)));
        array_get(&out);
        for (size_t i = 0; i < out.count; i++)
            expect_near(out.values[i], wanted.values[i], 0, "case", c * 1000000 + i);
        array_free(&out);
        array_free(&a);
        array_free(&b);
        array_free(&wanted);
    }
    fixture_close(&f);
}

TEST(map_follows_pythons_precedence_and_numpys_integers)
{
    static const struct {
        millrace_dtype dtype;
        const char *text;
        double wanted;
    } cases[] = {
        {MILLRACE_F32, "-2 ** 2 + 2 ** 3 ** 2 * 2 ** -1", 252},
        {MILLRACE_F32, " 20 - 3 - 21 / x / .5e1 * 5\n", 14},
        {MILLRACE_F32, "not x < 2 and 0 or x > 6 ? 0 ? 1 : 2 : 3", 2},
        {MILLRACE_F32, "min(inf, floor(pi))", 3},
        {MILLRACE_I32, "-x // 2 * 100 + -x % 3 * 10 + x % -3", -382},
        {MILLRACE_I32, "x // 0 + x % 0 + x ** -1 + (-1) ** -3 + abs(-x) * sign(-x)", -8},
        {MILLRACE_I32, "(-2147483647 - 1) // -1", INT32_MIN},
        {MILLRACE_U32, "max(x ** 12, 4) + 4294967295 // 2", 3103868960},
    };
    fixture f = fixture_open();
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        test_array out = array_random(&f, cases[c].dtype, NO_SHAPE, 0, 0, 0);
        OK(millrace_map(f.stream, out.array, cases[c].text, &(millrace_map_input){"x", .value = 7},
                        1));
        array_get(&out);
        expect_near(out.values[0], cases[c].wanted, 0, cases[c].text, 0);
        array_free(&out);
    }
    fixture_close(&f);
}

TEST(map_in_a_graph_takes_f32_scalars_for_f16_and_new_numbers_make_no_kernel)
{
    fixture f = fixture_open();
    f.stream = new_stream(&f, "recorded");
    millrace_dtype dtype = can_test_dtype(&f, MILLRACE_F16) ? MILLRACE_F16 : MILLRACE_F32;
    test_array x = array_random(&f, dtype, SHAPE(9), 1, 1, 1);
    test_array rr = array_random(&f, MILLRACE_F32, NO_SHAPE, 1, 3e6, 3e6);
    millrace_map_input inputs[] = {{"x", x.array, 0}, {"rr", rr.array, 0}, {"pq", .value = 1e6}};
    OK(millrace_map(f.stream, x.array, "x + rr / pq * x", inputs, 3));
    long pipelines = spy_live(VK_OBJECT_TYPE_PIPELINE);
    inputs[2].value = 3e6;
    OK(millrace_graph_begin(f.stream));
    OK(millrace_map(f.stream, x.array, "x + rr / pq * x", inputs, 3));
    millrace_graph graph = end_graph(f.stream);
    OK(millrace_graph_launch(f.stream, graph));
    OK(millrace_graph_launch(f.stream, graph));
    ck_assert_int_eq(spy_live(VK_OBJECT_TYPE_PIPELINE), pipelines);
    array_get(&x);
    for (size_t i = 0; i < x.count; i++)
        expect_near(x.values[i], 16, 0, "x", i);
    array_free(&x);
    array_free(&rr);
    fixture_close(&f);
}

TEST(map_takes_more_numbers_than_fit_in_the_push_values)
{
    static const char *const names[] = {"a", "b", "c", "d", "e", "f", "g", "h",
                                        "i", "j", "k", "l", "m", "n", "o", "p"};
    const char *sum = "a+b+c+d+e+f+g+h+i+j+k+l+m+n+o+p";
    fixture f = fixture_open();
    require_feature(&f, "shaderFloat64");
    test_array out = array_random(&f, MILLRACE_F64, SHAPE(3), 0, 0, 0);
    millrace_map_input inputs[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++)
        inputs[i] = (millrace_map_input){names[i], .value = 1};
    OK(millrace_map(f.stream, out.array, sum, inputs, COUNT_OF(inputs)));
    array_get(&out);
    expect_near(out.values[2], 16, 0, "sum", 2);
    array_free(&out);
    fixture_close(&f);
}

TEST(map_refuses_bad_expressions_by_column_and_misfits_by_name)
{
    static const char *const faults[][2] = {
        {"", "column 1 of the expression: expected a value, but it ends"},
        {"x + z", "column 5 of the expression: there is no input `z`"},
        {"2 * foo(x)", "column 5 of the expression: there is no function `foo`"},
        {"x; }", "column 2 of the expression: expected an operator, not `;`"},
        {"(x", "column 3 of the expression: expected `)`"},
        {"x ? 1", "expected `:`"},
        {"min()", "`min` takes 2 arguments"},
        {"min(x)", "is a reduction, which only evaluate has"},
        {"clamp(x, x, x, x)", "`clamp` takes 3 arguments"},
        {"0 < x < 1", "column 7 of the expression: comparisons do not chain"},
        {"x + \xc3\xa9", "not the byte 0xc3"},
    };
    fixture f = fixture_open();
    millrace_buffer buffer = new_words(&f, "both", WORDS, 0);
    millrace_array out = millrace_vector(buffer, MILLRACE_F32, 8);
    millrace_map_input x[] = {{"x", .value = 1}, {"x", .value = 2}};
    millrace_status compile = MILLRACE_ERROR_COMPILE, invalid = MILLRACE_ERROR_INVALID_ARGUMENT;
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        FAILS(millrace_map(f.stream, out, faults[i][0], x, 1), compile, faults[i][1]);
    char text[5000] = "";
    FAILS(millrace_map(f.stream, out, memset(text, '(', 100), x, 1), compile, "more than 64 deep");
    for (size_t i = 0; i < 1001; i++)
        text[i] = i % 2 ? '+' : 'x';
    FAILS(millrace_map(f.stream, out, text, x, 1), compile, "more than 256 operations");
    FAILS(millrace_map(f.stream, out, memset(text, ' ', 4097), x, 1), compile, "longer than 4096");
    FAILS(millrace_map(f.stream, out, "x", x, 2), invalid, "both named `x`");

    x[0].array = millrace_vector(buffer, MILLRACE_F32, 3);
    FAILS(millrace_map(f.stream, out, "x", x, 1), invalid,
          "`x` (f32 [3]) does not fit `out` (f32 [8])");
    x[0].array = millrace_element(buffer, MILLRACE_F32, 2);
    FAILS(millrace_map(f.stream, out, "x", x, 1), invalid, "overlaps `x`");
    out.dtype = MILLRACE_I32;
    FAILS(millrace_map(f.stream, out, "0.5", NULL, 0), compile, "i32 cannot hold 0.5");
    FAILS(millrace_map(f.stream, out, "1 / 2", NULL, 0), MILLRACE_ERROR_UNSUPPORTED, "use `//`");
    fixture_close(&f);
}

TEST(a_negative_number_beside_u32_wraps_where_its_sign_does_not_matter_and_is_refused_elsewhere)
{
    static const char *const refused[] = {"x > a",      "max(x, a)",       "x // (a + 1)",
                                          "x == a * 3", "x ** a",          "x % (-a - 3)",
                                          "x < -1",     "x > (x ? a : 0)", "x > min(1, 2) - 3"};
    fixture f = fixture_open();
    millrace_buffer result = new_words(&f, "result", WORDS, 0);
    millrace_array out = millrace_vector(result, MILLRACE_U32, WORDS), six = out;
    six.buffer = new_words(&f, "six", WORDS, 6);
    millrace_map_input inputs[] = {{"x", .array = six}, {"a", .value = 2}};
    OK(millrace_map(f.stream, out, refused[0], inputs, 2));
    EXPECT_WORDS(result, 1);
    inputs[1].value = -2;
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        FAILS(millrace_map(f.stream, out, refused[i], inputs, 2), MILLRACE_ERROR_INVALID_ARGUMENT,
              "depends on the sign of -");
    OK(millrace_map(f.stream, out, "x > -a ? x * a + a : -1", inputs, 2));
    EXPECT_WORDS(result, (uint32_t)-14);
    fixture_close(&f);
}
