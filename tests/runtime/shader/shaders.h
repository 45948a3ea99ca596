/* Builds the shaders of these tests. What it returns is released when the test ends. */
#ifndef TESTS_RUNTIME_SHADER_SHADERS_H
#define TESTS_RUNTIME_SHADER_SHADERS_H

#include "runtime/base/status.h"
#include "runtime/shader/shader.h"
#include "tests/support/test.h"

#define KERNEL(...) MILLRACE_DESC(millrace_kernel_desc, __VA_ARGS__)
#define VERSION "#version 450\n"
#define EXTENSION(name) "#extension GL_" #name " : require\n"
#define ALL_TYPES EXTENSION(EXT_shader_explicit_arithmetic_types)

#define LIST(member, count, type, ...) \
    .member = (type[]){__VA_ARGS__}, .count = sizeof((type[]){__VA_ARGS__}) / sizeof(type)
#define CONSTANTS(...) LIST(constants, constant_count, millrace_constant, __VA_ARGS__)
#define DEFINES(...) LIST(defines, define_count, millrace_define, __VA_ARGS__)
#define FOLDERS(...) LIST(include_folders, include_folder_count, const char *, __VA_ARGS__)

/* SPIR-V assembly: the start of a module with an entry point %main, and the usual types. */
#define ASSEMBLY_HEAD                                                                 \
    "OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main " \
    "\"main\" OpExecutionMode %main LocalSize 1 1 1\n"
#define ASSEMBLY_TYPES                                                          \
    "%void = OpTypeVoid %action = OpTypeFunction %void %uint = OpTypeInt 32 0 " \
    "%bool = OpTypeBool %zero = OpConstant %uint 0 %one = OpConstant %uint 1\n"
#define ASSEMBLY_FUNCTION(name, body)                                           \
    "%" name " = OpFunction %void None %action %" name "_start = OpLabel " body \
    " OpReturn OpFunctionEnd\n"

/* The test is skipped if the description needs the GLSL compiler and the build has none. */
const shader *build(const millrace_kernel_desc *desc);
millrace_status try_build(const millrace_kernel_desc *desc);
const millrace_reflection *reflect_glsl(const char *text);

/* Returns a description of the assembled module, which the test may change. */
millrace_kernel_desc *assemble(const char *text);

/* SPIRV-Tools finds no fault in the shader's module. */
void expect_valid(const shader *code);

const millrace_resource *resource_named(const millrace_reflection *reflection, const char *name);

/* Joins the names with spaces. The result lasts until the next call. */
const char *joined(const char *const *names, size_t count);

#endif
