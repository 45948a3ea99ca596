/* Which data fits which block. The offsets and strides in these cases are worked out by hand, from
 * "Offset and Stride Assignment" in the Vulkan specification. */
#include "runtime/base/dtype.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <string.h>

typedef struct sample {
    millrace_dtype dtype;
    uint64_t shape[4];   /* ends at a 0 */
    const char *message; /* a part of it; NULL if the data fits */
} sample;

/* As a dtype, this makes a sample plain bytes, whose size is its shape. */
#define RAW MILLRACE_BOOL32
#define F32 MILLRACE_F32
#define SAMPLES(...) (const sample[]){__VA_ARGS__}, COUNT_OF(((sample[]){__VA_ARGS__}))

static const millrace_reflection *reflect_block(const char *declaration, const char *use)
{
    char glsl[1024];
    snprintf(glsl, sizeof glsl,
             "#version 450\n#extension GL_EXT_scalar_block_layout : require\n"
             "layout(binding = 1) buffer Out { float result; };\n"
             "#define IN(rules) layout(binding = 0, rules)\n"
             "%s\nvoid main() { result = float(%s); }",
             declaration, use);
    const millrace_reflection *found;
    OK(millrace_reflect(MILLRACE_DESC(millrace_kernel_desc, .glsl = glsl), &found));
    return found;
}

static void expect_verdicts(const char *declaration, const char *use, const sample *samples,
                            size_t count)
{
    const millrace_reflection *found = reflect_block(declaration, use);
    for (const sample *each = samples; each < samples + count; each++) {
        bool is_raw = each->dtype == RAW;
        millrace_data_desc data = {sizeof data, is_raw ? 1 : dtype_bytes(each->dtype),
                                   is_raw ? NULL : each->shape, 0, each->dtype};
        while (each->shape[data.rank])
            data.size *= each->shape[data.rank++];
        millrace_status status = millrace_resource_check(found->resources[0], &data);
        const char *said = status == MILLRACE_OK ? "it fits" : millrace_last_error();
        ck_assert_msg(strstr(said, each->message ? each->message : "it fits"), "%s, sample %td: %s",
                      declaration, each - samples, said);
        ck_assert_int_eq(status, each->message ? MILLRACE_ERROR_INVALID_ARGUMENT : MILLRACE_OK);
    }
    millrace_reflection_free(found);
}

TEST(data_that_is_shorter_than_its_block_does_not_fit)
{
    expect_verdicts("IN(std140) uniform B { vec4 a, b; };", "b.w",
                    SAMPLES({RAW, {16}, "has 16 bytes, but the shader's block needs 32"},
                            {F32, {7}, "needs 32"}, {RAW, {32}, NULL}, {F32, {99}, NULL}));
    expect_verdicts("IN(std140) uniform B { float a[4]; };", "a[3]",
                    SAMPLES({RAW, {16}, "needs 52; pad the data"}, {RAW, {52}, NULL},
                            {F32, {4}, "lie 4 bytes apart, but the shader's lie 16"},
                            {F32, {16}, NULL}, {F32, {4, 4}, NULL}));
    expect_verdicts("IN(std430) buffer B { mat3 m; };", "m[2].z",
                    SAMPLES({F32, {3, 3}, "needs 44"}, {F32, {3, 4}, NULL}));
    expect_verdicts("struct S { float a; vec3 b; }; IN(std430) buffer B { uint n; S s; };", "s.b.z",
                    SAMPLES({RAW, {20}, "needs 44; pad"}, {RAW, {44}, NULL}));
    expect_verdicts("IN(std430) buffer B { uvec2 n; vec4 v[]; };", "v[0].x",
                    SAMPLES({RAW, {4}, "needs 8"}, {RAW, {8}, NULL}, {RAW, {16}, NULL},
                            {RAW, {8 + 32}, "from byte 16, so it ends inside one; pad"},
                            {RAW, {16 + 32}, NULL}));
    expect_verdicts("IN(std430) buffer B { mat4 m[]; };", "m[0][0].x",
                    SAMPLES({RAW, {36}, "needs 64"}, {RAW, {64}, NULL}));
}

TEST(packed_data_does_not_fit_a_padded_array)
{
    const char *twelve = "lie 12 bytes apart, but the shader's lie 16";
    expect_verdicts("IN(std430) buffer B { vec3 p[]; };", "p[0].x",
                    SAMPLES({F32, {4, 3}, twelve}, {F32, {2, 4, 3}, twelve},
                            {F32, {2, 6}, "rows lie 24 bytes apart"},
                            {RAW, {60}, "60 bytes, but the shader's elements of 12 bytes lie 16"},
                            {F32, {15}, "ends inside one"}, {F32, {3, 4}, NULL},
                            {F32, {5, 3, 4}, NULL}, {F32, {12}, NULL}, {RAW, {48}, NULL}));
    expect_verdicts("IN(std140) buffer B { float p[]; };", "p[0]",
                    SAMPLES({F32, {4}, "lie 4 bytes apart"}, {F32, {8, 8}, "lie 4 bytes apart"},
                            {RAW, {20}, "ends inside one"}, {F32, {5, 4}, NULL}));
    expect_verdicts("IN(std430) buffer B { mat3 m[]; };", "m[0][0].x",
                    SAMPLES({F32, {4, 3, 3}, "lie 36 bytes apart, but the shader's lie 48"},
                            {F32, {4, 9}, "lie 36 bytes"}, {F32, {4, 3, 4}, NULL},
                            {RAW, {4096}, NULL}));
    expect_verdicts("struct S { vec3 p, v; }; struct T { S s[8]; }; IN(std430) buffer B { T t; };",
                    "t.s[0].p.x",
                    SAMPLES({F32, {16, 2, 3}, "lie 24 bytes apart, but the shader's lie 32"},
                            {F32, {8, 7}, "rows lie 28"}, {F32, {8, 2, 4}, NULL}));
}

TEST(rows_fit_an_unpadded_array_unless_they_are_other_vectors_or_records)
{
    expect_verdicts(
        "IN(scalar) buffer B { vec3 p[]; };", "p[0].x",
        SAMPLES({F32, {3, 4}, "rows lie 16 bytes apart, but the shader's elements lie 12"},
                {F32, {4, 3}, NULL}, {RAW, {1024}, NULL}));
    expect_verdicts("IN(std430) buffer B { vec4 p[]; };", "p[0].x",
                    SAMPLES({F32, {4, 3}, "rows lie 12"}, {F32, {5}, "ends inside one"},
                            {F32, {2, 10}, NULL}, {F32, {8, 1}, NULL}, {F32, {8}, NULL}));
    expect_verdicts("struct S { vec4 a, b; }; IN(std430) buffer B { S s[]; };", "s[0].a.x",
                    SAMPLES({F32, {8, 7}, "rows lie 28"}, {F32, {7, 8}, NULL}));
}

TEST(a_dtype_fits_if_any_member_may_hold_it)
{
    expect_verdicts(
        "struct S { vec3 p; uint id; }; IN(std430) buffer B { S s[]; };", "s[0].id",
        SAMPLES({MILLRACE_F64, {4, 4}, "is f64, but the shader reads its bytes as f32 and u32"},
                {F32, {4, 4}, NULL}, {MILLRACE_I32, {4, 4}, NULL}, {MILLRACE_U8, {64}, NULL}));
    expect_verdicts("IN(std430) buffer B { uint w[]; };", "w[0]",
                    SAMPLES({F32, {4}, "as u32"}, {MILLRACE_F16, {2, 3}, NULL},
                            {MILLRACE_F16, {3}, "ends inside one"}, {MILLRACE_U8, {5, 3}, NULL}));
    expect_verdicts("IN(std430) buffer B { float x[]; };", "x[0]",
                    SAMPLES({MILLRACE_U8, {4, 4}, "is u8"}, {RAW, {16}, NULL}));
}

TEST(complex_data_fits_its_parts_and_bools_fit_bytes)
{
    expect_verdicts("IN(std430) buffer B { float x[]; };", "x[0]",
                    SAMPLES({MILLRACE_C64, {3, 5}, NULL}, {MILLRACE_C128, {4}, "is c128"},
                            {MILLRACE_BOOL, {8}, "is bool"}));
    expect_verdicts("IN(std430) buffer B { vec2 z[]; };", "z[0].x",
                    SAMPLES({MILLRACE_C64, {7}, NULL}, {MILLRACE_C64, {5, 3}, NULL}));
    expect_verdicts("IN(std140) buffer B { vec2 z[]; };", "z[0].x",
                    SAMPLES({MILLRACE_C64, {8}, "lie 8 bytes apart, but the shader's lie 16"}));
    expect_verdicts("IN(std430) buffer B { dvec2 z[]; };", "z[0].x",
                    SAMPLES({MILLRACE_C128, {3}, NULL}, {MILLRACE_C64, {4}, "is c64"}));
    expect_verdicts("#extension GL_EXT_shader_8bit_storage : require\n"
                    "IN(std430) buffer B { uint8_t b[]; };",
                    "uint(b[0])", SAMPLES({MILLRACE_BOOL, {3, 5}, NULL}));
}

TEST(data_needs_to_fit_only_one_of_the_blocks_that_are_used)
{
    const char *both = "IN(std430) buffer A { vec3 p[]; }; IN(std430) buffer B { float x[]; };";
    expect_verdicts(both, "p[0].x + x[0]", SAMPLES({F32, {5, 3}, NULL}));
    expect_verdicts(both, "p[0].x", SAMPLES({F32, {5, 3}, "lie 12 bytes apart"}));
    expect_verdicts(both, "0", SAMPLES({MILLRACE_F64, {5, 3}, NULL}));
}

TEST(a_description_that_contradicts_itself_is_refused)
{
    const millrace_reflection *found = reflect_block("IN(std430) buffer B { float x[]; };", "x[0]");
    millrace_data_desc data = {sizeof data, 8, (uint64_t[]){3}, 1, F32};
    FAILS(millrace_resource_check(found->resources[0], &data), MILLRACE_ERROR_OUT_OF_RANGE,
          "`size` is 8");
    data.dtype = 99;
    FAILS(millrace_resource_check(found->resources[0], &data), MILLRACE_ERROR_OUT_OF_RANGE,
          "`dtype` is 99");
    FAILS(millrace_resource_check(NULL, &data), MILLRACE_ERROR_INVALID_ARGUMENT, "`resource`");
    millrace_reflection_free(found);
}
