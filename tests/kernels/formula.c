/* The dtypes of a formula's values, and its operations on each. The expected values are NumPy's. */
#include "runtime/base/dtype.h"
#include "tests/kernels/arrays.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* An input of each dtype, named after it, and the number `k`. */
static size_t name_inputs(millrace_variable *inputs, const char *text)
{
    size_t count = 0;
    for (uint32_t dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        if (strstr(text, dtype_name(dtype)))
            inputs[count++] = (millrace_variable){dtype_name(dtype), .view = {{1}, .dtype = dtype}};
    }
    inputs[count++] = (millrace_variable){.name = "k"};
    return count;
}

TEST(values_are_promoted_as_the_manual_says)
{
    static const char *const cases[][2] = {
        {"i8 + u8", "i16"},
        {"u32 + i8", "i64"},
        {"i64 * u32", "i64"},
        {"u16 - u8", "u16"},
        {"i64 + f16", "f16"},
        {"f16 + bf16", "f32"},
        {"f64 * c64", "c128"},
        {"i32 + c64", "c64"},
        {"u8 * 2 + k", "u8"},
        {"u8 * 2.0", "f32"},
        {"i32 / 2", "f32"},
        {"sqrt(i8) + 0 * f64", "f64"},
        {"f16 * (2 * pi)", "f16"},
        {"f64 * 1j", "c128"},
        {"abs(c128)", "f64"},
        {"f32 > k", "bool"},
        {"bool32 & bool", "bool"},
        {"bool + bool", "i32"},
        {"bool * k", "f32"},
        {"(i8 > 0) * k + u16", "u16"},
        {"bool ? 1 : i16", "i16"},
        {"index() * u8", "i32"},
        {"u32 & (1 << 32) - 1", "u32"},
        {"i64 < 2 ** 63 - 1", "bool"},
        {"sum(u8)", "u32"},
        {"sum(f32 > 0)", "i32"},
        {"max(i8)", "i8"},
        {"any(c64)", "bool"},
        {"t = 2 * k; a = t * f64; t * i8", "i8"},
    };
    millrace_variable inputs[DTYPE_COUNT];
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *text = cases[i][0];
        millrace_dtype dtype;
        bool is_reduced;
        OK(millrace_formula_result(text, inputs, name_inputs(inputs, text), "out", &dtype,
                                   &is_reduced));
        ck_assert_msg(strcmp(dtype_name(dtype), cases[i][1]) == 0, "%s is %s", text,
                      dtype_name(dtype));
        ck_assert(is_reduced ==
                  (strstr(text, "sum") || strstr(text, "max") || strstr(text, "any")));
    }
}

TEST(operations_that_a_dtype_lacks_are_refused_by_column)
{
    static const struct {
        const char *text, *message;
        millrace_status status;
    } cases[] = {
        {"f32 & 1", "column 5 of the expression: there is no `&` for f32",
         MILLRACE_ERROR_UNSUPPORTED},
        {"c64 < 1", "there is no `<` for c64", MILLRACE_ERROR_UNSUPPORTED},
        {"u64 + i8", "no dtype holds both u64 and i8", MILLRACE_ERROR_UNSUPPORTED},
        {"f64(c64)", "c64 does not fit in f64", MILLRACE_ERROR_INVALID_ARGUMENT},
        {"u8 > -1", "depends on the sign of -1", MILLRACE_ERROR_INVALID_ARGUMENT},
        {"i8 + 128", "column 6 of the expression: i8 cannot hold 128", MILLRACE_ERROR_COMPILE},
        {"i64 + 9223372036854775808", "i64 cannot hold", MILLRACE_ERROR_COMPILE},
        {"f64 / (1 << 53)", "i32 cannot hold 9007199254740992", MILLRACE_ERROR_COMPILE},
        {"u8 < 200 + 100", "u8 cannot hold 300", MILLRACE_ERROR_COMPILE},
        {"sum(f32 - max(f32))", "cannot use another's result", MILLRACE_ERROR_COMPILE},
        {"t = f32 t", "expected an operator or `;`", MILLRACE_ERROR_COMPILE},
        {"a=k*k; a=a*a*a*a; a=a*a*a*a; a=a*a*a*a; a=a*a*a*a; a", "more than 256",
         MILLRACE_ERROR_COMPILE},
    };
    millrace_variable inputs[DTYPE_COUNT];
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        FAILS(millrace_formula_result(cases[i].text, inputs, name_inputs(inputs, cases[i].text),
                                      "out", NULL, NULL),
              cases[i].status, cases[i].message);
}

typedef union element {
    int8_t i8;
    uint8_t u8;
    int16_t i16;
    uint16_t u16;
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    uint64_t u64;
    float f32[2];
    double f64[2];
} element;

typedef struct named_element {
    const char *text; /* an input's name, or an output's expression */
    millrace_dtype dtype;
    element value;
} named_element;

static millrace_variable place_element(const char *name, millrace_buffer buffer, size_t nth,
                                       millrace_dtype dtype)
{
    uint64_t offset = nth * sizeof(element) / dtype_bytes(dtype);
    return (millrace_variable){name, millrace_view_of(millrace_element(buffer, dtype, offset)), 0};
}

/* Computes up to eight outputs in one formula, and compares their bytes. */
static void check_outputs(const fixture *f, const named_element *given, size_t input_count,
                          const named_element *wanted, size_t output_count)
{
    static const char *const names[] = {"o0", "o1", "o2", "o3", "o4", "o5", "o6", "o7"};
    millrace_variable inputs[8] = {{"k", .value = 3}}, outputs[8];
    millrace_buffer in = new_words(f, "inputs", 32, 0), out = new_words(f, "outputs", 32, 0);
    char text[1024] = "";
    for (size_t i = 0; i < input_count; i++) {
        inputs[i + 1] = place_element(given[i].text, in, i, given[i].dtype);
        OK(millrace_buffer_write(in, i * sizeof(element), &given[i].value, sizeof(element)));
    }
    for (size_t i = 0, length = 0; i < output_count; i++) {
        outputs[i] = place_element(names[i], out, i, wanted[i].dtype);
        length +=
            (size_t)snprintf(text + length, sizeof text - length, "o%zu = %s;", i, wanted[i].text);
    }
    OK(millrace_evaluate(f->stream, outputs, output_count, text, inputs, input_count + 1));
    for (size_t i = 0; i < output_count; i++) {
        uint8_t got[sizeof(element)], zeros[sizeof(element)] = {0};
        size_t size = dtype_bytes(wanted[i].dtype);
        OK(millrace_buffer_read(out, i * sizeof got, got, sizeof got));
        ck_assert_msg(memcmp(got, &wanted[i].value, size) == 0, "%s is wrong", wanted[i].text);
        ck_assert_mem_eq(got + size, zeros, sizeof got - size);
    }
}

#define CHECK_OUTPUTS(f, given, wanted) \
    check_outputs(f, given, COUNT_OF(given), wanted, COUNT_OF(wanted))

static fixture open_with(const char *feature, const char *other)
{
    fixture f = fixture_open();
    require_feature(&f, feature);
    require_feature(&f, other);
    if (f.info.max_storage_buffers < 16)
        test_skip("the device binds too few buffers");
    return f;
}

TEST(short_integers_wrap_at_each_step_and_floats_saturate_into_them)
{
    const named_element given[] = {{"a", MILLRACE_I8, {.i8 = -100}},
                                   {"b", MILLRACE_U8, {.u8 = 200}},
                                   {"t", MILLRACE_BOOL, {.u8 = 2}},
                                   {"x", MILLRACE_F32, {.f32 = {-1e10F}}}};
    const named_element wanted[] = {
        {"(a + a) // 2 + -128", MILLRACE_I32, {.i32 = -100}},
        {"a * b", MILLRACE_I16, {.i16 = -20000}},
        {"(b << 1 >> 2 | 3 ^ 1 & 5) + (b << 40) + (a >> 40)", MILLRACE_U16, {.u16 = 37}},
        {"~t", MILLRACE_BOOL, {.u8 = 0}},
        {"t + t + ~b", MILLRACE_U8, {.u8 = 57}},
        {"x", MILLRACE_I8, {.i8 = -128}},
        {"u32(-x) - u8(x) - i16(x * nan) + u8(2.9)", MILLRACE_BOOL32, {.u32 = 1}},
        {"f16(2049 + 0 * x) + o1 / 8", MILLRACE_F32, {.f32 = {-452}}},
    };
    fixture f = open_with("storageBuffer8BitAccess", "storageBuffer16BitAccess");
    require_feature(&f, "shaderInt64");
    CHECK_OUTPUTS(&f, given, wanted);
    fixture_close(&f);
}

TEST(long_integers_and_complex_numbers_keep_every_bit)
{
    const named_element given[] = {{"a", MILLRACE_U64, {.u64 = UINT64_C(0x8000000000000001)}},
                                   {"n", MILLRACE_I32, {.i32 = -7}},
                                   {"z", MILLRACE_C64, {.f32 = {3, 4}}},
                                   {"x", MILLRACE_F64, {.f64 = {0.1}}}};
    const named_element wanted[] = {
        {"a * 0x9e3779b97f4a7c15 + k", MILLRACE_U64, {.u64 = UINT64_C(0x1e3779b97f4a7c18)}},
        {"i64(n) ** 21 // 10 + (-9223372036854775808 < i64(a))",
         MILLRACE_I64,
         {.i64 = INT64_C(-55854586408328400)}},
        {"u64(n)", MILLRACE_U64, {.u64 = UINT64_MAX - 6}},
        {"x * 1e20", MILLRACE_I64, {.i64 = INT64_MAX}},
        {"z * conj(z + 1j) - n", MILLRACE_C64, {.f32 = {36, -3}}},
        {"complex(x, k) + z / 2j", MILLRACE_C128, {.f64 = {2.1, 1.5}}},
        {"x * (2 * pi) + abs(z) - 5", MILLRACE_F64, {.f64 = {0.1 * (2 * M_PI) + 5 - 5}}},
        {"sum(n * 300000000) + sum(z != 3 + 4j)", MILLRACE_I32, {.i32 = -2100000000}},
    };
    fixture f = open_with("shaderInt64", "shaderFloat64");
    CHECK_OUTPUTS(&f, given, wanted);
    fixture_close(&f);
}

TEST(a_negative_integer_keeps_its_sign_when_it_is_widened_to_64_bits)
{
    const named_element given[] = {{"a", MILLRACE_I64, {.i64 = 15}},
                                   {"n", MILLRACE_I32, {.i32 = -7}}};
    const named_element wanted[] = {{"a // n", MILLRACE_I64, {.i64 = -3}},
                                    {"a % n", MILLRACE_I64, {.i64 = -6}},
                                    {"abs(i64(n))", MILLRACE_I64, {.i64 = 7}},
                                    {"sign(i64(n))", MILLRACE_I64, {.i64 = -1}},
                                    {"n >> 5 * a", MILLRACE_I64, {.i64 = -1}}};
    fixture f = open_with("shaderInt64", "shaderInt64");
    CHECK_OUTPUTS(&f, given, wanted);
    fixture_close(&f);
}

/* Such a formula is compiled with only a part of the math library. */
TEST(algebraic_functions_work_without_a_transcendental_one_beside_them)
{
    const named_element given[] = {{"x", MILLRACE_F32, {.f32 = {4}}},
                                   {"z", MILLRACE_C64, {.f32 = {3, 4}}}};
    const named_element algebraic[] = {
        {"round(sqrt(x) + 2 * rsqrt(x) + cbrt(2 * x) + hypot(x, 3))", MILLRACE_F32, {.f32 = {10}}},
        {"x / 2 + x // 3 + x % 3 + fmod(x, 3) + fma(x, x, 1)", MILLRACE_F32, {.f32 = {22}}},
        {"fmin(x, nan) + fmax(x, 5) + fdim(x, 1) + ldexp(x, 2)", MILLRACE_F32, {.f32 = {28}}},
        {"copysign(nextafter(x, 5), -sign(x))", MILLRACE_F32, {.f32 = {-0x1.000002p2F}}},
        {"floor(x) + ceil(x) + trunc(x) + abs(x) + signbit(x)", MILLRACE_F32, {.f32 = {16}}},
        {"isnan(x) + isinf(x) + isfinite(x) + isfinite(z)", MILLRACE_I32, {.i32 = 2}},
        {"round(sqrt(z) + 5 * sign(z) + z * z / z + abs(z))", MILLRACE_C64, {.f32 = {13, 9}}},
    };
    const named_element of_a_real[] = {{"arg(x)", MILLRACE_F32, {.f32 = {0}}}};
    fixture f = fixture_open();
    if (f.info.max_storage_buffers < 16)
        test_skip("the device binds too few buffers");
    CHECK_OUTPUTS(&f, given, algebraic);
    CHECK_OUTPUTS(&f, given, of_a_real);
    fixture_close(&f);
}

TEST(a_sum_with_a_name_keeps_its_dtype_whichever_output_takes_it_first)
{
    fixture f = fixture_open();
    millrace_buffer x = new_words(&f, "x", WORDS, (1 << 24) + 1),
                    exact = new_words(&f, "exact", WORDS, 0);
    millrace_variable outputs[] = {
        place_element("a", new_words(&f, "a", WORDS, 0), 0, MILLRACE_F32),
        {"b", millrace_view_of(millrace_element(exact, MILLRACE_I32, 0)), 0}};
    millrace_variable input = place_element("x", x, 0, MILLRACE_I32);
    OK(millrace_evaluate(f.stream, outputs, 2, "t = sum(x); a = t; b = t", &input, 1));
    int32_t got;
    OK(millrace_buffer_read(exact, 0, &got, sizeof got));
    ck_assert_int_eq(got, (1 << 24) + 1);
    fixture_close(&f);
}

TEST(each_reduction_spreads_nan_or_adds_in_its_outputs_dtype_as_numpy_does)
{
    static const char *const names[] = {"total", "all_positive", "spread", "worst", "both"};
    fixture f = open_with("shaderInt64", "shaderFloat64");
    test_array x = array_random(&f, MILLRACE_I32, SHAPE(3001), 1, 1e9, 2e9);
    test_array results = array_random(&f, MILLRACE_F64, SHAPE(5), 0, 0, 0);
    x.values[2222] = 5;
    x.values[17] = INT32_MAX;
    array_put(&x);
    double total = 0;
    for (size_t i = 0; i < x.count; i++)
        total += x.values[i];
    millrace_variable outputs[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++)
        outputs[i] =
            (millrace_variable){names[i],
                                millrace_view_of(millrace_element(
                                    results.array.buffer, MILLRACE_F64, results.array.offset + i)),
                                0};
    OK(millrace_evaluate(f.stream, outputs, COUNT_OF(outputs),
                         "total = sum(x); all_positive = all(x > 0) + 2 * any(x < 5);"
                         "spread = max(x) - min(x); worst = max(x == 5 ? nan : 1.0);"
                         "both = imag(product(index() < 3 ? 1 + 1j : 1))",
                         &(millrace_variable){"x", millrace_view_of(x.array), 0}, 1));
    array_get(&results);
    const double wanted[] = {total, 1, INT32_MAX - 5, NAN, 2};
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        expect_near(results.values[i], wanted[i], 0, names[i], i);
    array_free(&x);
    array_free(&results);
    fixture_close(&f);
}
