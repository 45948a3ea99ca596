/* The forms that public shaders come in. */
#include "tests/streams/launcher/field_shaders/runner.h"
#include "tests/support/folder.h"

TEST(glsl_runs_as_people_write_it)
{
    enter_folder();
    fixture f = fixture_open();
    write_text("a/twice.h", "// Doubles.\n # pragma once\n#include \"../a/twice.h\"\nuint "
                            "twice(uint x) { return 2 * x; }");
    write_text("a/list.h", "/*\n#pragma once\n*/ + 1\n");
    write_text("b/plain.glsl",
               "/*\n#version 100\n*/\n#include <twice.h>\n#include \"twice.h\"\n" RESULT
               "const uint two = 0\n#include <list.h>\n#include <list.h>\n;"
               "void main() { for (uint i = 0; i < 64; i++) result[i] = MIX(twice(i), two); }");
    EXPECT_RUN(&f,
               KERNEL(.file = "b/plain.glsl", FOLDERS("a"), DEFINES({"MIX(x, y)", "(3 * x + y)"})),
               2, 6);
    EXPECT_RUN(&f, KERNEL(GLSL(EXTENSION(EXT_debug_printf), "debugPrintfEXT(\"%u\", result[i]++)")),
               1, 1);
    fixture_close(&f);
}

#define GROUPED(application)                                                                       \
    "OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main \"blend\" "    \
    "%thread "                                                                                     \
    "OpExecutionMode %main LocalSize 64 1 1 OpSource !11 1 OpName %in_set \"in_set\" "             \
    "OpDecorate %thread BuiltIn LocalInvocationIndex OpDecorate %words ArrayStride 4 "             \
    "OpDecorate %block Block OpDecorate %to Binding 1 OpDecorate %from Binding 4 "                 \
    "OpDecorate %in_set DescriptorSet 3 OpDecorate %in_set Restrict %in_set = OpDecorationGroup "  \
    "OpDecorate %at_start Offset 0 %at_start = OpDecorationGroup "                                 \
    "OpGroupMemberDecorate %at_start %block 0 " application " " ASSEMBLY_TYPES                     \
    "%words = OpTypeRuntimeArray %uint %block = OpTypeStruct %words "                              \
    "%to_block = OpTypePointer StorageBuffer %block %to_word = OpTypePointer StorageBuffer %uint " \
    "%to_input = OpTypePointer Input %uint %thread = OpVariable %to_input Input "                  \
    "%to = OpVariable %to_block StorageBuffer %from = OpVariable %to_block "                       \
    "StorageBuffer " ASSEMBLY_FUNCTION(                                                            \
        "main", "%i = OpLoad %uint %thread %source = OpAccessChain %to_word %from %zero %i "       \
                "%value = OpLoad %uint %source %target = OpAccessChain %to_word %to %zero %i "     \
                "OpStore %target %value")

TEST(spirv_with_decoration_groups_and_slangs_language_number_runs)
{
    fixture f = fixture_open();
    const millrace_kernel_desc *desc = assemble(GROUPED("OpGroupDecorate %in_set %to %from"));
    EXPECT_RUN(&f, desc, 100, 1);
    ck_assert_uint_eq(build(desc)->reflection.resources[1]->set, 3);
    FAILS(try_build(assemble(GROUPED("OpGroupDecorate %block %to"))), MILLRACE_ERROR_COMPILE,
          "is not a decoration group");
    fixture_close(&f);
}

#ifndef MILLRACE_NO_GLSL

#include <shaderc/shaderc.h>

TEST(optimised_hlsl_with_no_names_and_its_own_entry_point_runs)
{
    static const char text[] = "RWStructuredBuffer<uint> result : register(u0);"
                               "ByteAddressBuffer given : register(t1, space1);"
                               "cbuffer Settings : register(b0, space2) { uint scale; };"
                               "[[vk::constant_id(2)]] const uint extra = 0;"
                               "[numthreads(64, 1, 1)] void CSMain(uint3 id : SV_DispatchThreadID)"
                               "{ result[id.x] = given.Load(4 * id.x) * scale + extra; }";
    shaderc_compiler_t compiler = shaderc_compiler_initialize();
    shaderc_compile_options_t options = shaderc_compile_options_initialize();
    shaderc_compile_options_set_source_language(options, shaderc_source_language_hlsl);
    shaderc_compile_options_set_optimization_level(options, shaderc_optimization_level_performance);
    shaderc_compilation_result_t compiled = shaderc_compile_into_spv(
        compiler, text, strlen(text), shaderc_compute_shader, "scale.hlsl", "CSMain", options);
    ck_assert_msg(shaderc_result_get_length(compiled) > 0, "%s",
                  shaderc_result_get_error_message(compiled));

    fixture f = fixture_open();
    const millrace_kernel_desc *desc =
        KERNEL(.spirv = shaderc_result_get_bytes(compiled),
               .spirv_size = shaderc_result_get_length(compiled), CONSTANTS({.id = 2, .value = 7}));
    ck_assert_str_eq(build(desc)->reflection.resources[0]->name, "");
    EXPECT_RUN(&f, desc, 20007, 200);
    fixture_close(&f);
    shaderc_result_release(compiled);
    shaderc_compile_options_release(options);
    shaderc_compiler_release(compiler);
}

#else

TEST(optimised_hlsl_with_no_names_and_its_own_entry_point_runs)
{
    test_skip("it needs shaderc, which this build lacks");
}

#endif
