/* Block layouts. The expected offsets are worked out from the std140, std430 and scalar rules. */
#include "tests/runtime/shader/shaders.h"

/* A type as text: "name@offset:type" for members, "[count/stride]element" for lists. */
static void spell(const millrace_type *type, char *text, size_t size)
{
    static const char *const scalars[] = {"f32", "f64", "f16", "bf16", "i8",  "u8",  "i16",
                                          "u16", "i32", "u32", "i64",  "u64", "bool"};
    static const char *const lists[] = {
        [MILLRACE_TYPE_VECTOR] = "vec", [MILLRACE_TYPE_MATRIX] = "mat", [MILLRACE_TYPE_ARRAY] = ""};
    if (type->kind == MILLRACE_TYPE_SCALAR) {
        text_append(text, size, "%s", scalars[type->dtype]);
    } else if (type->kind == MILLRACE_TYPE_POINTER) {
        text_append(text, size, "*%s", type->name);
    } else if (type->kind == MILLRACE_TYPE_STRUCT) {
        for (size_t i = 0; i < type->member_count; i++) {
            text_append(text, size, "%s%s@%d:", i ? " " : "{", type->members[i]->name,
                        (int)type->members[i]->offset);
            spell(type->members[i]->type, text, size);
        }
        text_append(text, size, "}");
    } else {
        text_append(text, size, "%s[%d/%d]", lists[type->kind], (int)type->count,
                    (int)type->stride);
        spell(type->element, text, size);
    }
}

static const struct {
    const char *declaration;
    const char *layout;
    uint64_t size;
} blocks[] = {
    {"layout(binding = 0, std430) buffer B { float a; vec3 b; float c[2]; mat2 m; ivec2 rest[]; };",
     "{a@0:f32 b@16:vec[3/4]f32 c@28:[2/4]f32 m@40:mat[2/8]vec[2/4]f32 rest@56:[0/8]vec[2/4]i32}",
     56},
    {"layout(binding = 0, std140) uniform B { float a; vec3 b; float c[2]; mat2 m; };",
     "{a@0:f32 b@16:vec[3/4]f32 c@32:[2/16]f32 m@64:mat[2/16]vec[2/4]f32}", 88},
    {"layout(binding = 0, scalar) buffer B { uint8_t a; dvec3 b[2]; int8_t c; };",
     "{a@0:u8 b@8:[2/24]vec[3/8]f64 c@56:i8}", 57},
    {"layout(push_constant) uniform P { layout(row_major) mat2x3 r; mat2x3 c; layout(row_major) "
     "mat3x2 list[2]; };",
     "{r@0:mat[2/4]vec[3/8]f32 c@32:mat[2/16]vec[3/4]f32 list@64:[2/32]mat[3/4]vec[2/16]f32}", 124},
    {"struct Inner { vec2 v; uint n; }; struct Outer { int k; Inner inner[2]; };"
     "layout(push_constant) uniform P { float x; Outer o; uint grid[5][8]; float y; };",
     "{x@0:f32 o@8:{k@0:i32 inner@8:[2/16]{v@0:vec[2/4]f32 n@8:u32}} grid@48:[5/32][8/4]u32 "
     "y@208:f32}",
     212},
    {"layout(push_constant) uniform P { float16_t h; int16_t s; uint64_t big; uint16_t last; };",
     "{h@0:f16 s@2:i16 big@8:u64 last@16:u16}", 18},
    {"layout(buffer_reference) buffer Node; layout(buffer_reference) buffer Node { Node next; int "
     "value; };"
     "layout(push_constant) uniform P { int n; Node head; Node more[2]; };",
     "{n@0:i32 head@8:*Node more@16:[2/8]*Node}", 32},
    {"layout(push_constant) uniform P { layout(offset = 16) int late; };", "{late@16:i32}", 20},
};

TEST_REPEATED(a_block_has_the_layout_that_its_rules_give, COUNT_OF(blocks))
{
    const millrace_reflection *found =
        &build(KERNEL(.glsl = VERSION ALL_TYPES EXTENSION(EXT_buffer_reference)
                          EXTENSION(EXT_scalar_block_layout) "DECLARATION void main() {}",
                      DEFINES({"DECLARATION", blocks[_i].declaration})))
             ->reflection;
    const millrace_type *block = found->push ? found->push : found->resources[0]->type;
    char text[512] = "";
    spell(block, text, sizeof text);
    ck_assert_str_eq(text, blocks[_i].layout);
    ck_assert_uint_eq(block->size, blocks[_i].size);
    ck_assert_uint_eq(found->push_size, found->push ? blocks[_i].size : 0);
}
END_TEST

TEST(shared_memory_counts_the_used_variables_by_std430)
{
    const millrace_reflection *found = reflect_glsl(
        VERSION "struct S { vec3 v; bool b; float f; };"
                "shared bool flag; shared S list[3]; shared mat3 m; shared float unused[100];"
                "void main() { flag = true; list[0].f = 1; m[0][0] = 1; }");
    ck_assert_uint_eq(found->shared_size, 16 + 3 * 32 + 3 * 16);
}
END_TEST

TEST(shared_blocks_overlap)
{
    const millrace_reflection *found = reflect_glsl(VERSION EXTENSION(
        EXT_shared_memory_block) "shared A { float a[10]; }; shared B { vec4 b[4]; };"
                                 "void main() { a[0] = b[1].x; }");
    ck_assert_uint_eq(found->shared_size, 64);
}
END_TEST

static const struct {
    const char *members, *complaint;
} outgrown[] = {
    {"float list[N]; float after;",
     "\"list\" of \"B\" ends at byte 20, but \"after\" starts at 16"},
    {"layout(offset = 16) float after; layout(offset = 0) float list[N];",
     "\"after\" starts at 16"},
    {"S inner; float after;", "\"inner\" of \"B\" ends at byte 20"},
    {"S rows[];", "elements have 20 bytes, but lie 16 apart"},
    {"float before; float list[N];", NULL},
};

TEST_REPEATED(a_constant_may_not_grow_an_array_over_what_follows_it, COUNT_OF(outgrown))
{
    millrace_constant length = {.name = "N", .value = 3};
    const millrace_kernel_desc *desc =
        KERNEL(.glsl =
                   VERSION "layout(constant_id = 0) const int N = 4; struct S { float list[N]; };"
                           "layout(binding = 0) buffer B { MEMBERS }; void main() {}",
               DEFINES({"MEMBERS", outgrown[_i].members}), .constants = &length,
               .constant_count = 1);
    OK(try_build(desc));
    length.value = 5;
    if (outgrown[_i].complaint)
        FAILS(try_build(desc), MILLRACE_ERROR_COMPILE, outgrown[_i].complaint);
    else
        ck_assert_uint_eq(build(desc)->reflection.resources[0]->type->size, 24);
}
END_TEST
