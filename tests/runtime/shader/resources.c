/* Resources, their names and entry points. */
#include "tests/runtime/shader/shaders.h"

#include <spirv/unified1/spirv.h>

TEST(resources_are_ordered_by_set_and_binding_with_gaps_arrays_and_unused_ones)
{
    const millrace_reflection *found =
        reflect_glsl(VERSION "layout(set = 3, binding = 0) buffer C { float x; } c;"
                             "layout(set = 1, binding = 7) buffer B { float x; } b[3];"
                             "layout(set = 1, binding = 2) buffer A { float x; } a;"
                             "void main() { c.x = b[1].x; }");
    static const millrace_resource wanted[] = {
        {.name = "a", .set = 1, .binding = 2, .count = 1, .first_arg = 0},
        {.name = "b", .set = 1, .binding = 7, .count = 3, .first_arg = 1},
        {.name = "c", .set = 3, .binding = 0, .count = 1, .first_arg = 4}};
    ck_assert_uint_eq(found->resource_count, 3);
    ck_assert_uint_eq(found->arg_count, 5);
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        const millrace_resource *got = found->resources[i];
        ck_assert_str_eq(got->name, wanted[i].name);
        ck_assert(got->set == wanted[i].set && got->binding == wanted[i].binding);
        ck_assert(got->count == wanted[i].count && got->first_arg == wanted[i].first_arg);
        ck_assert_str_eq(got->names[1], "x");
    }
    ck_assert(!found->push && found->push_size == 0 && found->file_count == 0);
    ck_assert(found->group_size[0] == 1 && found->group_size[1] == 1 && found->group_size[2] == 1);
}
END_TEST

TEST(aliased_blocks_are_one_resource_with_every_name_and_access)
{
    const millrace_reflection *found =
        reflect_glsl(VERSION "layout(binding = 0) readonly buffer Floats { float data[]; };"
                             "layout(binding = 0) buffer Words { uint data[]; } words;"
                             "layout(binding = 1) buffer Pair { uint first, second; };"
                             "void main() { words.data[0] = uint(data[1]); }");
    ck_assert_uint_eq(found->arg_count, 2);
    const millrace_resource *merged = found->resources[0];
    ck_assert_str_eq(joined(merged->names, merged->name_count), "words data Words Floats");
    ck_assert_uint_eq(merged->access, MILLRACE_ACCESS_READ | MILLRACE_ACCESS_WRITE);
    ck_assert_str_eq(merged->type->name, "Words");
    ck_assert_str_eq(joined(found->resources[1]->names, found->resources[1]->name_count), "Pair");
}
END_TEST

TEST(every_kind_of_resource_is_told_apart)
{
    const shader *code =
        build(KERNEL(.glsl = VERSION "layout(binding = 0) buffer S { float x; } s;"
                                     "layout(binding = 1) uniform U { float x; } u;"
                                     "layout(binding = 2, r32ui) uniform uimageBuffer texels;"
                                     "layout(binding = 3) uniform samplerBuffer table;"
                                     "layout(binding = 4, rgba8i) uniform iimage2DArray layers;"
                                     "layout(binding = 5) uniform utexture3D volume;"
                                     "layout(binding = 6) uniform sampler filtering;"
                                     "layout(binding = 7) uniform samplerCube sky;"
                                     "layout(binding = 8) uniform writeonly image1D line;"
                                     "void main() {}"));
    static const struct {
        millrace_resource_kind kind;
        shader_image image;
    } wanted[] = {{.kind = MILLRACE_RESOURCE_STORAGE_BUFFER},
                  {.kind = MILLRACE_RESOURCE_UNIFORM_BUFFER},
                  {MILLRACE_RESOURCE_STORAGE_TEXEL_BUFFER,
                   {.dimension = SHADER_DIMENSION_BUFFER,
                    .format = SpvImageFormatR32ui,
                    .component = MILLRACE_U32}},
                  {MILLRACE_RESOURCE_UNIFORM_TEXEL_BUFFER, {.dimension = SHADER_DIMENSION_BUFFER}},
                  {MILLRACE_RESOURCE_STORAGE_IMAGE,
                   {.dimension = SHADER_DIMENSION_2D,
                    .arrayed = true,
                    .format = SpvImageFormatRgba8i,
                    .component = MILLRACE_I32}},
                  {MILLRACE_RESOURCE_SAMPLED_IMAGE,
                   {.dimension = SHADER_DIMENSION_3D, .component = MILLRACE_U32}},
                  {.kind = MILLRACE_RESOURCE_SAMPLER},
                  {MILLRACE_RESOURCE_IMAGE_AND_SAMPLER, {.dimension = SHADER_DIMENSION_CUBE}},
                  {MILLRACE_RESOURCE_STORAGE_IMAGE, {.dimension = SHADER_DIMENSION_1D}}};
    ck_assert_uint_eq(code->reflection.resource_count, COUNT_OF(wanted));
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        ck_assert_uint_eq(code->reflection.resources[i]->kind, wanted[i].kind);
        ck_assert_int_eq(code->reflection.resources[i]->type != NULL, i < 2);
        ck_assert_int_eq(code->images[i].dimension, wanted[i].image.dimension);
        ck_assert_int_eq(code->images[i].arrayed, wanted[i].image.arrayed);
        ck_assert_uint_eq(code->images[i].format, wanted[i].image.format);
        ck_assert_int_eq(code->images[i].component, wanted[i].image.component);
    }
}
END_TEST

TEST(a_sampler_and_an_image_on_one_binding_are_combined)
{
    const shader *code = build(
        KERNEL(.glsl = VERSION
               "layout(binding = 0) uniform sampler s; layout(binding = 0) uniform texture3D t;"
               "void main() { textureLod(sampler3D(t, s), vec3(0), 0); }"));
    ck_assert_uint_eq(code->reflection.arg_count, 1);
    ck_assert_uint_eq(code->reflection.resources[0]->kind, MILLRACE_RESOURCE_IMAGE_AND_SAMPLER);
    ck_assert_int_eq(code->images[0].dimension, SHADER_DIMENSION_3D);
}
END_TEST

TEST(bindings_that_no_launch_could_fill_are_refused)
{
    FAILS(try_build(KERNEL(.glsl = VERSION "layout(binding = 4) buffer A { int x; };"
                                           "layout(binding = 4) uniform B { int y; };"
                                           "void main() { x = y; }")),
          MILLRACE_ERROR_COMPILE, "binding 4 (\"\") is used as two kinds");
    FAILS(try_build(
              KERNEL(.glsl = VERSION EXTENSION(
                         EXT_nonuniform_qualifier) "layout(binding = 0) buffer A { int x; } all[];"
                                                   "void main() { all[gl_WorkGroupID.x].x = 1; }")),
          MILLRACE_ERROR_UNSUPPORTED, "(\"all\") is an array with no length");
}
END_TEST

/* As HLSL compilers write it: no names, BufferBlock, and a binding that differs by entry point. */
static const char two_entry_points[] =
    "OpCapability Shader OpMemoryModel Logical GLSL450 "
    "OpEntryPoint GLCompute %clear \"Clear\" OpEntryPoint GLCompute %peek \"Peek\" "
    "OpEntryPoint Vertex %draw \"Draw\" "
    "OpExecutionMode %clear LocalSize 64 2 1 OpExecutionMode %peek LocalSize 8 8 4 "
    "OpDecorate %Output BufferBlock OpMemberDecorate %Output 0 Offset 0 "
    "OpDecorate %Input Block OpMemberDecorate %Input 0 Offset 8 "
    "OpDecorate %output Binding 0 OpDecorate %input Binding 0 " ASSEMBLY_TYPES
    "%Output = OpTypeStruct %uint %Input = OpTypeStruct %uint "
    "%to_output = OpTypePointer Uniform %Output %to_input = OpTypePointer Uniform %Input "
    "%to_uint = OpTypePointer Uniform %uint %to_push = OpTypePointer PushConstant %Input "
    "%output = OpVariable %to_output Uniform %input = OpVariable %to_input Uniform "
    "%push = OpVariable %to_push PushConstant " ASSEMBLY_FUNCTION(
        "clear", "%x = OpAccessChain %to_uint %output %zero OpStore %x %zero")
        ASSEMBLY_FUNCTION("peek", "%y = OpLoad %Input %input %z = OpLoad %Input %push")
            ASSEMBLY_FUNCTION("draw", "");

TEST(each_entry_point_has_its_own_reflection)
{
    millrace_kernel_desc *desc = assemble(two_entry_points);
    FAILS(try_build(desc), MILLRACE_ERROR_INVALID_ARGUMENT, "one of \"Clear\", \"Peek\"");
    desc->entry = "Draw";
    FAILS(try_build(desc), MILLRACE_ERROR_INVALID_ARGUMENT, "no compute entry point \"Draw\"");

    desc->entry = "Clear";
    const millrace_reflection *clear = &build(desc)->reflection;
    ck_assert_str_eq(clear->entry, "Clear");
    ck_assert(clear->group_size[0] == 64 && clear->group_size[1] == 2 && !clear->push);
    ck_assert_str_eq(clear->resources[0]->name, "");
    ck_assert_str_eq(clear->resources[0]->type->members[0]->name, "");
    ck_assert_uint_eq(clear->resources[0]->kind, MILLRACE_RESOURCE_STORAGE_BUFFER);
    ck_assert_uint_eq(clear->resources[0]->access, MILLRACE_ACCESS_WRITE);

    desc->entry = "Peek";
    const millrace_reflection *peek = &build(desc)->reflection;
    ck_assert(peek->group_size[2] == 4 && peek->push_size == 12 && peek->arg_count == 1);
    ck_assert_uint_eq(peek->resources[0]->kind, MILLRACE_RESOURCE_UNIFORM_BUFFER);
    ck_assert_uint_eq(peek->resources[0]->access, MILLRACE_ACCESS_READ);
}
END_TEST

TEST(the_only_entry_point_need_not_be_called_main)
{
    const shader *code =
        build(assemble("OpEntryPoint GLCompute %f \"computeMain\" OpExecutionMode %f LocalSize 1 1 "
                       "1 " ASSEMBLY_TYPES ASSEMBLY_FUNCTION("f", "")));
    ck_assert_str_eq(code->reflection.entry, "computeMain");
    ck_assert_uint_eq(code->spirv_version, 0x10300);
}
END_TEST
