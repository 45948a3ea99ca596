/* Specialization constants, and what they size. */
#include "tests/runtime/shader/shaders.h"

#include <math.h>

static const char typed[] = VERSION ALL_TYPES
    "layout(constant_id = 9) const bool B = true;   layout(constant_id = 1) const int I = -3;"
    "layout(constant_id = 2) const uint U = 7;      layout(constant_id = 3) const float F = 0.5;"
    "layout(constant_id = 4) const double D = 0.1lf; layout(constant_id = 5) const uint64_t L = "
    "1ul << 40;"
    "layout(constant_id = 6) const int8_t C = int8_t(-2); layout(constant_id = 7) const float16_t "
    "H = -1.5hf;"
    "layout(local_size_y_id = 0) in; layout(push_constant) uniform P { int I; } p; void main() {}";

TEST(constants_are_listed_by_id_with_their_defaults)
{
    static const struct {
        const char *name;
        uint32_t id, dtype;
        double value;
        uint64_t bits;
    } wanted[] = {{"", 0, MILLRACE_U32, 1, 1},
                  {"I", 1, MILLRACE_I32, -3, 0xFFFFFFFD},
                  {"U", 2, MILLRACE_U32, 7, 7},
                  {"F", 3, MILLRACE_F32, 0.5, 0x3F000000},
                  {"D", 4, MILLRACE_F64, 0.1, 0x3FB999999999999A},
                  {"L", 5, MILLRACE_U64, 0x1p40, 1ull << 40},
                  {"C", 6, MILLRACE_I8, -2, 0xFE},
                  {"H", 7, MILLRACE_F16, -1.5, 0xBE00},
                  {"B", 9, MILLRACE_BOOL32, 1, 1}};
    const millrace_reflection *found = reflect_glsl(typed);
    ck_assert_uint_eq(found->constant_count, COUNT_OF(wanted));
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        const millrace_constant_info *got = found->constants[i];
        ck_assert_str_eq(got->name, wanted[i].name);
        ck_assert(got->id == wanted[i].id && got->dtype == wanted[i].dtype);
        ck_assert_double_eq(got->value, wanted[i].value);
        ck_assert_uint_eq(got->bits, wanted[i].bits);
    }
}
END_TEST

TEST(a_value_is_converted_to_its_constants_type)
{
    static const struct {
        millrace_constant given;
        size_t index;
        uint64_t bits;
    } cases[] = {{{.name = "I", .value = -2147483648.0}, 1, 0x80000000},
                 {{.id = 2, .value = 4294967295.0}, 2, 0xFFFFFFFF},
                 {{.name = "F", .value = 0.1}, 3, 0x3DCCCCCD},
                 {{.name = "F", .value = -INFINITY}, 3, 0xFF800000},
                 {{.name = "D", .value = -2}, 4, 0xC000000000000000},
                 {{.name = "L", .use_bits = 1, .bits = UINT64_MAX}, 5, UINT64_MAX},
                 {{.name = "C", .value = -128}, 6, 0x80},
                 {{.name = "H", .value = 65519}, 7, 0x7BFF},
                 {{.name = "H", .value = 0x1p-24}, 7, 0x0001},
                 {{.name = "H", .value = 2049}, 7, 0x6800}, /* a tie goes to the even one */
                 {{.name = "H", .value = 1.9999}, 7, 0x4000},
                 {{.name = "B", .value = 0}, 8, 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const shader *code = build(KERNEL(.glsl = typed, CONSTANTS(cases[i].given)));
        ck_assert_uint_eq(code->reflection.constants[cases[i].index]->bits, cases[i].bits);
    }
}
END_TEST

TEST(a_value_that_does_not_fit_is_refused)
{
    static const millrace_constant cases[] = {{.name = "I", .value = 2147483648.0},
                                              {.name = "I", .value = 1.5},
                                              {.name = "I", .value = NAN},
                                              {.name = "U", .value = -1},
                                              {.name = "F", .value = 1e39},
                                              {.name = "L", .value = 0x1p64},
                                              {.name = "C", .value = -129},
                                              {.name = "H", .value = 65520},
                                              {.name = "B", .value = 2},
                                              {.name = "U", .use_bits = 1, .bits = 1ull << 32}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        FAILS(try_build(KERNEL(.glsl = typed, CONSTANTS(cases[i]))),
              MILLRACE_ERROR_INVALID_ARGUMENT, "not fit");
}
END_TEST

TEST(an_unknown_or_repeated_constant_is_refused)
{
    const millrace_status invalid = MILLRACE_ERROR_INVALID_ARGUMENT;
    FAILS(try_build(KERNEL(.glsl = typed, CONSTANTS({.name = "TILE"}))), invalid,
          "no constant \"TILE\"; the shader has id 0, \"I\" (id 1), \"U\" (id 2)");
    FAILS(try_build(KERNEL(.glsl = typed, CONSTANTS({.name = ""}))), invalid, "no constant \"\"");
    FAILS(try_build(KERNEL(.glsl = typed, CONSTANTS({.id = 8}))), invalid, "no constant with id 8");
    FAILS(try_build(KERNEL(.glsl = typed, CONSTANTS({.name = "U"}, {.id = 2}))), invalid, "twice");
}
END_TEST

TEST(a_named_constant_that_shares_the_workgroups_id_sets_both)
{
    const char *text =
        VERSION "layout(local_size_x_id = 0, local_size_y = 2) in;"
                "layout(constant_id = 0) const uint BLOCK = 32;"
                "shared float a[BLOCK]; shared float b[gl_WorkGroupSize.x * gl_WorkGroupSize.y];"
                "void main() { a[0] = b[0]; }";
    const millrace_reflection *found = reflect_glsl(text);
    ck_assert_uint_eq(found->constant_count, 1);
    ck_assert_str_eq(found->constants[0]->name, "BLOCK");
    ck_assert_uint_eq(found->constants[0]->bits, 32);
    ck_assert_uint_eq(found->group_size[0], 32);
    ck_assert_uint_eq(found->shared_size, 4 * (32 + 64));

    found = &build(KERNEL(.glsl = text, CONSTANTS({.name = "BLOCK", .value = 5})))->reflection;
    ck_assert_uint_eq(found->group_size[0], 5);
    ck_assert_uint_eq(found->shared_size, 4 * (5 + 10));
    FAILS(try_build(KERNEL(.glsl = text, CONSTANTS({.id = 0, .value = 0}))), MILLRACE_ERROR_COMPILE,
          "must be at least 1");
}
END_TEST

TEST(without_names_the_default_is_still_not_the_workgroups)
{
    const shader *code = build(assemble(
        "OpEntryPoint GLCompute %main \"main\" OpExecutionModeId %main LocalSizeId %x %one %y "
        "OpDecorate %x SpecId 4 OpDecorate %block SpecId 4 " ASSEMBLY_TYPES
        "%x = OpSpecConstant %uint 1 %block = OpSpecConstant %uint 48 "
        "%y = OpSpecConstantOp %uint IAdd %block %one " ASSEMBLY_FUNCTION("main", "")));
    ck_assert_uint_eq(code->reflection.group_size[0], 48);
    ck_assert_uint_eq(code->reflection.group_size[2], 49);
    ck_assert(code->needs.has[FEATURE_maintenance4]);
}
END_TEST

static const char sized[] = VERSION ALL_TYPES
    "layout(constant_id = 0) const int A = 1; layout(constant_id = 1) const uint U = 1;"
    "const ivec3 V = ivec3(A, 2, 3); shared float list[LENGTH]; void main() { list[0] = 1; }";

/* C computes the expected value from the same text. */
#define A (-7)
#define U 29u
#define SAME_IN_C(expression)     \
    {                             \
#expression, (expression) \
    }
static const struct {
    const char *text;
    uint64_t length;
} expressions[] = {SAME_IN_C(20 + A * 2 - -A / 2),
                   SAME_IN_C(U / 4u + U % 4u + 1u),
                   SAME_IN_C(9 + (A >> 1)),
                   SAME_IN_C((U << 3) ^ ((U >> 1) | 64u)),
                   SAME_IN_C((~A & 14) + 1),
                   SAME_IN_C(A<0 && U> 5u ? 3 : 4),
                   SAME_IN_C(A >= 0 || U <= 28u ? 5 : 6),
                   SAME_IN_C(!(U < 29u) ? 7 : 8),
                   SAME_IN_C(A == -7 ? (U != 29u ? 1 : 2) : 3),
                   SAME_IN_C((U - 30u) / 1000000000u),
                   {"int(int64_t(A) / 2l + 10l)", 7},
                   {"V.zxy.y + 10", 3},
                   {"(V * 2).x + 20", 6}};
#undef A
#undef U

TEST(expressions_of_constants_size_arrays)
{
    for (size_t i = 0; i < COUNT_OF(expressions); i++) {
        const shader *code =
            build(KERNEL(.glsl = sized, DEFINES({"LENGTH", expressions[i].text}),
                         CONSTANTS({.name = "A", .value = -7}, {.name = "U", .value = 29})));
        ck_assert_msg(code->reflection.shared_size == 4 * expressions[i].length, "%s gave %d bytes",
                      expressions[i].text, (int)code->reflection.shared_size);
    }
}
END_TEST

TEST(a_length_that_the_constants_make_impossible_is_refused)
{
    FAILS(try_build(
              KERNEL(.glsl = sized, DEFINES({"LENGTH", "A"}), CONSTANTS({.id = 0, .value = -1}))),
          MILLRACE_ERROR_COMPILE, "length A is -1");
    FAILS(try_build(KERNEL(.glsl = sized, DEFINES({"LENGTH", "8 / A"}),
                           CONSTANTS({.id = 0, .value = 0}))),
          MILLRACE_ERROR_COMPILE, "\"list\" has no size with these constants");
}
END_TEST

TEST(a_constant_sizes_an_array_of_descriptors)
{
    const char *text =
        VERSION "layout(constant_id = 0) const int N = 2;"
                "layout(binding = 0) buffer B { int x; } b[N + 1]; void main() { b[0].x = 1; }";
    ck_assert_uint_eq(
        build(KERNEL(.glsl = text, CONSTANTS({.name = "N", .value = 5})))->reflection.arg_count, 6);
}
END_TEST
